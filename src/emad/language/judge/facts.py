"""Rulings on what needs no cut-off: the person, the history, APOE, A/T/N, the stage, the cause and any conclusion.

A sentence in the wording of a conclusion is true if the criteria reach that conclusion.
"""

import re
from collections.abc import Callable
from dataclasses import replace

from emad.catalogue.measure import AtnGroup, Choice
from emad.catalogue.variables import EITHER_ELECSYS, VARIABLES
from emad.clinical.assessment import Assessment
from emad.clinical.causes import ALZHEIMERS, ALZHEIMERS_CAUSES, FRAMEWORK_NAMES, NOT_ALZHEIMERS
from emad.clinical.conclusion import Conclusion
from emad.clinical.items import ids, in_group, present, rated
from emad.clinical.scores import is_amnestic, staging_evidence
from emad.clinical.truth import Truth, all_of, negated_if
from emad.language.judge.ruling import Ruling
from emad.language.read.claims import Claim, Predicate
from emad.language.topics import members, name_of
from emad.language.write.conclusions import LISTED_ANSWERS, is_worded_as, listed_features, plain_wording

MARKERS: dict[str, AtnGroup] = {"A": "A", "T": "T", "N": "N"}
_CDR_OF_SEVERITY = {"mild": 1, "moderate": 2, "severe": 3}
_WEIGHTIEST_FIRST = ("cdr", "cdr_sb", "faq", "mmse", "moca")
_IS_NOT_ALZHEIMERS = ("alzheimers_change", "alzheimers_and_other_change", "iwg_not_met", "iwg_at_risk", "core_negative")
# Each takes the person's two APOE alleles, as digits in order, and the digits that the sentence names.
_APOE_FACTS: dict[str, Callable[[list[str], str], bool]] = {
    "genotype": lambda alleles, named: alleles == sorted(named),
    "carrier": lambda alleles, named: named in alleles,
    "one_copy": lambda alleles, named: alleles.count(named) == 1,
    "two_copies": lambda alleles, named: alleles.count(named) == 2,
    "heterozygous": lambda alleles, _: alleles[0] != alleles[1],
    "homozygous": lambda alleles, _: alleles[0] == alleles[1],
    "genetic_risk": lambda alleles, _: "4" in alleles,
    "protective": lambda alleles, _: "2" in alleles and "4" not in alleles,
    "usual_risk": lambda alleles, _: alleles == ["3", "3"],
}
FACTS = ("is", "pronoun", "relative", "severity", "provisional", "confidence", "assay", "discordant", *_APOE_FACTS)

# A conclusion that repeats one answer of the history is named for the variable and the answer.
_ANSWERS = {
    f"{row.id}_{word}": (row.id, word)
    for row in VARIABLES.values()
    if isinstance(row.values, Choice)
    for word in row.values.words
}
_NEEDS_APOE = ("apoe_carrier", "apoe_non_carrier")
_DIGITS = re.compile(r"\d+(?:\.\d+)?")


def rule_fact(said: Predicate, subject: str, assessment: Assessment) -> Ruling:
    ruling = _rule_as_asserted(said, subject, assessment)
    if said.stance == "unknown":
        return replace(ruling, truth=ruling.truth is None)
    if said.stance == "unproven":
        return replace(ruling, truth=ruling.truth is not True)
    if said.stance == "unrecorded" and not ruling.evidence:
        return replace(ruling, truth=True)
    return replace(ruling, truth=negated_if(ruling.truth, said.negated))


def _rule_as_asserted(said: Predicate, subject: str, assessment: Assessment) -> Ruling:
    match said.meaning:
        case "is" if subject == "stage":
            return _rule_stage(said.value, assessment)
        case "is" if subject == "cause":
            reason = "the biomarkers are " + ", ".join(f"{group} {state}" for group, state in assessment.biomarkers)
            return Ruling(_is_cause(said.value, assessment), reason, assessment.cause.evidence)
        case "is" if subject in MARKERS:
            marker = assessment.marker(MARKERS[subject])
            is_untested = marker.status == "unknown" and said.value != "unknown"
            truth = None if is_untested else marker.status == said.value
            return Ruling(truth, f"{name_of(subject)} is {marker.status}", marker.evidence)
        case "is":
            return _rule_answer(subject, said.value, assessment)
        case "pronoun":  # it can be wrong, but it is no claim that needs evidence
            ruling = _rule_answer("sex", said.value, assessment)
            return ruling if ruling.truth is False else Ruling(True, "")
        case "relative":  # the report does not say which relative it was
            return _rule_value("family_history", assessment, lambda answer: None if answer == "yes" else False)
        case "severity":
            return _rule_value("cdr", assessment, lambda cdr: max(float(cdr), 1) == _CDR_OF_SEVERITY[said.value])
        case "provisional":
            is_provisional = assessment.staging.provisional
            return Ruling(is_provisional, f"the stage is {'' if is_provisional else 'not '}provisional")
        case "confidence":
            level = assessment.confidence
            return Ruling(level == said.value, f"confidence is {level}", stage_evidence(assessment))
        case "assay":
            return _rule_value(subject, assessment, lambda assay: _is_assay(assay, said.value))
        case "discordant":
            return _rule_discordant(said.value.split(), assessment)
    holds = _APOE_FACTS[said.meaning]
    return _rule_value("apoe", assessment, lambda genotype: holds(re.findall("[234]", genotype), said.value))


def _rule_value(name: str, assessment: Assessment, test: Callable[[str], Truth]) -> Ruling:
    item = assessment.items.get(name)
    return Ruling.on(test(str(item.value)), [item]) if item else Ruling.absent(name)


def _rule_answer(name: str, answer: str, assessment: Assessment) -> Ruling:
    """The leading symptom also says whether the presentation is amnestic."""
    if name == "amnestic" and name not in assessment.items and "presentation" in assessment.items:
        return Ruling.on(is_amnestic(assessment.items) == (answer == "yes"), [assessment.items["presentation"]])
    return _rule_value(name, assessment, lambda value: value == answer)


def _rule_stage(stage: str, assessment: Assessment) -> Ruling:
    """A range bears out none of its stages, and contradicts those outside it."""
    reason = f"the stage is {' or '.join(assessment.stages) or assessment.stage}"
    is_open = assessment.stage != stage and (not assessment.stages or stage in assessment.stages)
    return Ruling(None if is_open else assessment.stage == stage, reason, stage_evidence(assessment))


def stage_evidence(assessment: Assessment) -> tuple[str, ...]:
    """The scores behind the stage: first those that point its way."""
    status = "normal" if assessment.stage == "CN" else "abnormal"
    scores = present(assessment.items, (*_WEIGHTIEST_FIRST, *staging_evidence(assessment.items)))
    return ids(sorted(scores, key=lambda item: item.status != status))


def _is_cause(cause: str, assessment: Assessment) -> Truth:
    markers, is_alzheimers = assessment.biomarkers, assessment.cause.name in ALZHEIMERS_CAUSES
    if cause not in ("alzheimers", "non_alzheimers"):  # the continuum, or its pathologic change
        return {"positive": True, "negative": False}.get(markers.A)
    if is_alzheimers:
        return cause == "alzheimers"
    if cause == "alzheimers":
        return False if assessment.cause.name in _IS_NOT_ALZHEIMERS or markers.A == "negative" else None
    # Another pathology is shown by tau or neurodegeneration without amyloid. Normal markers do not exclude it.
    return True if markers.A == "negative" and "positive" in (markers.T, markers.N) else None


def _is_assay(assay: str, named: str) -> Truth:
    """An Elecsys of either generation is an Elecsys. A record without the generation cannot tell which it was."""
    if assay.startswith("elecsys") and named.endswith("elecsys"):
        return True
    return None if assay == EITHER_ELECSYS and "elecsys" in named else assay.lower() in named


def _rule_discordant(subjects: list[str], assessment: Assessment) -> Ruling:
    named = {item.id: item for subject in subjects for item in members(subject, None, assessment.items)}
    results = rated(named.values())
    statuses = {item.status for item in results}
    if len(results) < 2 or "borderline" in statuses:
        return Ruling.absent("two clear results to compare")
    return Ruling.on(len(statuses) > 1, results)


def reached(claim: Claim, assessment: Assessment) -> Conclusion | None:
    """The criteria's own conclusion that the claim words, with the very evidence that it rests on."""
    same = (each for each in assessment.conclusions if each == claim.conclusion)
    return next((each for each in same if is_worded_as(claim.wording, each, assessment.items)), None)


def rule_conclusion(claim: Claim, claimed: Conclusion, assessment: Assessment) -> Ruling:
    if conclusion := reached(claim, assessment):
        return Ruling(True, "the criteria reach this conclusion", conclusion.evidence)
    if claimed.name in _ANSWERS:
        return _rule_answer(*_ANSWERS[claimed.name], assessment)
    if claimed.name in LISTED_ANSWERS:
        return _rule_features(claim, claimed, assessment)
    is_bare = claimed.topic == "stage" and is_worded_as(claim.wording, claimed, {})  # no severity or leading symptom
    if same := [each for each in assessment.conclusions if each == claimed]:
        if is_bare:
            return Ruling(True, "the criteria reach this conclusion", same[0].evidence)
        return _rule_misquoted(claim, same[0], assessment)
    if claimed.topic == "stage" and claimed.stage:
        # To be consistent with a stage needs only the stage. To meet its criteria, or to be provisional, needs more.
        ruling = _rule_stage(claimed.stage, assessment)
        if (claimed.name == "consistent" and is_bare) or ruling.truth is False:
            return ruling
        return _not_reached(claimed, assessment, is_decided=False)
    if claimed.topic == "biology":
        return _rule_biology(claim, claimed, assessment)
    if claimed.name in _NEEDS_APOE and "apoe" in assessment.items:
        return Ruling.on(False, [assessment.items["apoe"]])
    return _not_reached(claimed, assessment, is_decided=_is_decided(claimed, assessment))


def _is_decided(claimed: Conclusion, assessment: Assessment) -> bool:
    """Whether the evidence shows a conclusion to be false. A flag or a next step is a judgement, and never is."""
    if claimed.name in _NEEDS_APOE:
        return False
    if claimed.name == "no_scan" and not in_group(assessment.items, "imaging"):
        return False  # a radiologist's ratings may be of a CT
    if claimed.topic == "pattern":
        return assessment.atrophy_pattern is not None
    if claimed.topic == "cause":  # it is false only if amyloid itself is the other way
        said = "positive" if claimed.name in ALZHEIMERS else "negative" if claimed.name in NOT_ALZHEIMERS else None
        return {said, assessment.biomarkers.A} == {"positive", "negative"}
    if claimed.topic == "circumstance":
        return not assessment.unread
    return claimed.topic in ("stage", "confidence", "conflict")


def _not_reached(claimed: Conclusion, assessment: Assessment, *, is_decided: bool) -> Ruling:
    """Its reason is what the criteria conclude in its place."""
    truth = False if is_decided else None
    instead = {"biology": [assessment.cause], "circumstance": []}.get(claimed.topic, assessment.on(claimed.topic))
    if not instead:
        return Ruling(truth, "the criteria do not reach this conclusion")
    return Ruling(truth, f'the criteria conclude "{plain_wording(instead[0], assessment.items)}"', instead[0].evidence)


def _rule_misquoted(claim: Claim, conclusion: Conclusion, assessment: Assessment) -> Ruling:
    """Other numbers are false. Other words may be true, but were not read."""
    plain = plain_wording(conclusion, assessment.items)
    said, right = _DIGITS.findall(claim.wording), _DIGITS.findall(plain)
    has_wrong_number = len(said) == len(right) and said != right
    return Ruling(False if has_wrong_number else None, f'the criteria conclude "{plain}"', conclusion.evidence)


def _rule_features(claim: Claim, claimed: Conclusion, assessment: Assessment) -> Ruling:
    answer = LISTED_ANSWERS[claimed.name]
    rulings = [_rule_answer(name, answer, assessment) for name in listed_features(claim.wording, claimed)]
    cited = tuple(name for ruling in rulings for name in ruling.evidence)
    return Ruling(all_of(*(each.truth for each in rulings)), "; ".join(each.reason for each in rulings), cited)


def _rule_biology(claim: Claim, claimed: Conclusion, assessment: Assessment) -> Ruling:
    """What another set of criteria concludes of the same evidence is true too."""
    for framework in FRAMEWORK_NAMES:
        if conclusion := reached(claim, replace(assessment, framework=framework, stored_cause=None)):
            return Ruling(True, f"{FRAMEWORK_NAMES[framework]} would conclude this", conclusion.evidence)
    if claimed.name == "outside_continuum" and assessment.biomarkers.A == "negative":
        return Ruling(True, "A is negative", assessment.marker("A").evidence)
    return _not_reached(claimed, assessment, is_decided=assessment.biomarkers.A != "unknown")
