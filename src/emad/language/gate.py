"""The gate: from the decoder's draft to sentences that are all true, keep to the house style and leave nothing out.

The judge decides truth. The rules here only refuse true sentences that could mislead, such as "the MMSE is normal".
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from emad.catalogue.variables import SCREENING_TESTS
from emad.clinical.assessment import Assessment
from emad.clinical.causes import ALZHEIMERS, ALZHEIMERS_CAUSES
from emad.clinical.conclusion import Conclusion
from emad.clinical.items import ids, in_group, rated
from emad.core.evidence import PERCENTILE_LIMITS, Evidence, Items
from emad.core.report import Section, Sentence
from emad.language.judge import check_reading, items_of
from emad.language.judge.facts import reached
from emad.language.judge.ruling import Verdict
from emad.language.read.claims import (
    COMPARISONS,
    CONCLUDING_SUBJECTS,
    TRENDS,
    Claim,
    Predicate,
    Quantity,
    Reader,
    named_stage,
)
from emad.language.read.closed import read_closed
from emad.language.topics import TOPICS, subject_of
from emad.language.write.draft import Fact, Line, completed, parsed
from emad.language.write.outline import Entry, Statement, outline, worded
from emad.language.write.phrases import filled, is_abnormal_either_way

Ground = Callable[[Sequence[str]], list[list[str]]]  # sentences to the evidence ids that each is grounded to
_BEYOND_PERCENTILES = dict(zip(PERCENTILE_LIMITS, "≤≥", strict=True))
_NO_RATING = ("done", "symmetric", *COMPARISONS)
_ABSENCES = {"mri": "no_scan", "biomarkers": "no_biomarkers"}


@dataclass(frozen=True)
class _Written:
    sentence: Sentence
    says: frozenset[Fact]


def release(draft: str, assessment: Assessment, ground: Ground, reader: Reader = read_closed) -> list[Sentence]:
    """The draft's sentences that pass, with whatever they leave unsaid stated by rule, in the order of the outline."""
    entries = outline(assessment)
    written = list(_by_model(parsed(draft), assessment, ground, reader))
    said = {fact for each in written for fact in each.says}
    written += [_by_rule(entry, said, assessment.items) for entry in entries if not _facts_of(entry) <= said]
    places = {fact: place for place, entry in enumerate(entries) for fact in _facts_of(entry)}

    def order(each: _Written) -> tuple[bool, int]:
        """A true sentence that the outline has no place for ends the Reasoning."""
        return each.sentence.section != "Reasoning", min(places.get(fact, len(entries)) for fact in each.says)

    return [each.sentence for each in sorted(written, key=order)]


def _by_model(lines: Sequence[Line], assessment: Assessment, ground: Ground, reader: Reader) -> Iterator[_Written]:
    """A sentence stands if it passes, is grounded to all that it names, and repeats nothing."""
    texts = [completed(line.text, assessment) for line in lines]
    said: set[Fact] = set()
    for line, text, grounded in zip(lines, texts, ground(texts) if texts else [], strict=True):
        result = screen(text, line.section, assessment, reader)
        named = [fact for fact in result.says if isinstance(fact, str)]
        linked = set(named) <= set(grounded) and (not result.evidence or not set(result.evidence).isdisjoint(grounded))
        if result.passes and linked and said.isdisjoint(result.says):
            said |= result.says
            yield _written(Line(line.section, text, result.evidence), "model", result.says)


def _by_rule(entry: Entry, said: set[Fact], items: Items) -> _Written:
    if isinstance(entry, Statement):
        entry = replace(entry, items=[item for item in entry.items if item.id not in said])
    return _written(Line(entry.section, filled(worded(entry, items), items), entry.evidence), "rule", _facts_of(entry))


def _facts_of(entry: Entry) -> frozenset[Fact]:
    return frozenset([entry] if isinstance(entry, Conclusion) else entry.evidence)


def _written(line: Line, author: Literal["model", "rule"], says: frozenset[Fact]) -> _Written:
    drawn = min((fact for fact in says if isinstance(fact, Conclusion)), key=lambda fact: fact.topic, default=None)
    section, topic = (drawn.section, drawn.topic) if drawn else (line.section, None)
    sentence = Sentence(text=line.text, evidence=line.evidence, author=author, section=section, topic=topic)
    return _Written(sentence, says)


@dataclass(frozen=True)
class Screened:
    refusal: str = ""  # why a report may not say it; empty if it may
    evidence: tuple[str, ...] = ()  # all that bears it out
    says: frozenset[Fact] = frozenset()
    verdict: Verdict = "supported"  # of its truth

    @property
    def passes(self) -> bool:
        return not self.refusal


def screen(sentence: str, section: Section, assessment: Assessment, reader: Reader) -> Screened:
    """Whether a sentence may stand in this section of the case's report, and if so what it reports."""
    reading = reader(sentence, assessment.items)
    checked = check_reading(sentence, reading, assessment)
    if checked.verdict != "supported":
        return Screened(checked.reason, verdict=checked.verdict)
    if reading.claims[0].conclusion:
        conclusion = reached(reading.claims[0], assessment)
        if conclusion is None or section not in (conclusion.section, conclusion.own_section):
            return Screened(f"it is not what the criteria conclude in the {section} section")
        return Screened(evidence=conclusion.evidence, says=frozenset([conclusion]))
    claims = [claim for claim in reading.claims if not claim.background and not claim.says("pronoun")]
    if any(_is_of_other_visits(claim, assessment) for claim in claims):
        return Screened("what comes from other visits is told in its set wording, with its date")
    statements = [claim for claim in claims if claim.subject not in TOPICS]
    faults = (fault for claim in statements for fault in _statement_faults(claim, assessment))
    if fault := next(faults, None) or _conclusion_fault(claims, assessment):
        return Screened(fault)
    if drawn := [conclusion for conclusion in _drawn_conclusions(claims, assessment) if conclusion.section == section]:
        return _screen_drawn(drawn, claims, assessment)
    if section != "Reasoning":
        return Screened(f"it is not a conclusion of the {section} section")
    return _screen_statements(claims, assessment)


def _screen_drawn(drawn: Sequence[Conclusion], claims: Sequence[Claim], assessment: Assessment) -> Screened:
    """Conclusions in free prose. They may give their grounds, which the Reasoning must still report."""
    grounds = [c for c in claims if c.subject not in CONCLUDING_SUBJECTS and not c.says("done")]
    cited = [_summarised(c, assessment) if c.subject in TOPICS else ids(items_of(c, assessment)) for c in grounds]
    if not all(cited):
        return Screened("it sums up what no result shows")
    # Scores give the stage, and biomarkers the cause. Age and sex only say whom the sentence is about.
    fitting = {*(name for each in drawn for name in each.evidence), *ids(in_group(assessment.items, "person"))}
    if any(fitting.isdisjoint(names) for names in cited):
        return Screened("it gives a ground that the conclusion does not rest on")
    evidence = dict.fromkeys(name for names in (*(each.evidence for each in drawn), *cited) for name in names)
    return Screened(evidence=tuple(evidence), says=frozenset(drawn))


def _screen_statements(claims: Sequence[Claim], assessment: Assessment) -> Screened:
    statements = [claim for claim in claims if claim.subject not in TOPICS]
    reported = ids(item for claim in statements for item in items_of(claim, assessment))
    summarised = [_summarised(claim, assessment) for claim in claims if claim.subject in TOPICS]
    if not reported or any(set(names).isdisjoint(reported) for names in summarised):
        return Screened("it sums up without reporting a result that shows it")
    if name := next(_without_result(claims, assessment), None):
        return Screened(f"it names {name} without its result")
    evidence = dict.fromkeys([*reported, *(name for names in summarised for name in names)])
    return Screened(evidence=tuple(evidence), says=frozenset(reported))


def _without_result(claims: Sequence[Claim], assessment: Assessment) -> Iterator[str]:
    """A sentence replaces the rule's, so it must rate each result that it names.

    A value alone will do where nothing named is amiss. "FAQ 2 and MMSE 20 abnormal" is read as rating the MMSE
    alone, and a person may read it as rating both.
    """
    rating = [claim for claim in claims if any(said.meaning not in _NO_RATING for said in claim.predicates)]
    with_rating = {item.id for claim in rating for item in items_of(claim, assessment)}
    named = [(claim, item) for claim in claims if claim.subject not in TOPICS for item in items_of(claim, assessment)]
    is_amiss = any(item.status in ("abnormal", "borderline") for _, item in named)
    for claim, item in named:
        if item.id not in with_rating and (not claim.numbers or (is_amiss and item.group != "person")):
            yield item.id


def _is_of_other_visits(claim: Claim, assessment: Assessment) -> bool:
    if claim.since_earlier or claim.says(*TRENDS):
        return True
    return claim.subject not in TOPICS and any(item.earlier for item in items_of(claim, assessment))


def _summarised(claim: Claim, assessment: Assessment) -> tuple[str, ...]:
    """What a summary rests on. Tests that are not impaired do not show that there is no impairment."""
    if claim.subject == "A":
        is_outright = not any(predicate.negated for predicate in claim.predicates)
        is_clear = assessment.biomarkers.A in ("positive", "negative")
        is_status = claim.says("normal", "abnormal", "borderline")
        return assessment.marker("A").evidence if is_status and (is_outright or is_clear) else ()
    if claim.subject == "testing" and claim.predicates != (Predicate("abnormal"),):
        return ()
    return ids(rated(items_of(claim, assessment)))


def _statement_faults(claim: Claim, assessment: Assessment) -> Iterator[str]:
    items = items_of(claim, assessment)
    if not items:
        yield f"the evidence holds no {claim.subject}"
    for item in items:
        if subject_of(item) != claim.subject or bool(item.side) != bool(claim.side):
            yield f"it does not name {item.id} exactly"
        if item.doubt:
            yield f"{item.id} is in doubt because of {item.doubt}"
        yield from filter(None, (_predicate_fault(predicate, item) for predicate in claim.predicates))
    for number in claim.numbers:
        if number.role not in ("limit", "gap") and not any(_is_exact(number, item) for item in items):
            yield f"{number.digits} is not the value as the evidence gives it"


def _predicate_fault(predicate: Predicate, item: Evidence) -> str | None:
    meaning, negated = predicate.meaning, predicate.negated
    is_passed_screen = item.id in SCREENING_TESTS and item.status == "normal"
    if is_passed_screen and (meaning, negated) != ("over_cutoff", False):
        return f"{item.id} is a screening test, and shows only that it is above its cut-off"
    if meaning == "over_cutoff" and not is_passed_screen:
        return f"{item.id} is {item.status}, which its cut-off alone does not say"
    if meaning == "rated":
        return None if negated else f"it does not say how {item.id} is rated"
    if negated and item.group in ("history", "genetics"):  # "no family history", "not a carrier"
        return None
    if negated:  # "not abnormal" is said only of the normal, and "not normal" of the abnormal
        is_opposite = item.status == ("abnormal" if meaning == "normal" else "normal")
        return None if is_opposite else f"{item.id} is {item.status}, which a denial does not say"
    if meaning in ("low", "high") and (item.status != "abnormal" or is_abnormal_either_way(item)):
        return f"{item.id} is {item.status}, which a direction does not say"
    return None


def _is_exact(number: Quantity, item: Evidence) -> bool:
    if number.unit == "percentile":
        return (number.value, number.relation) == (item.percentile, _BEYOND_PERCENTILES.get(number.value, ""))
    return (number.value, number.relation) == (item.value, item.bound or "")


def _drawn_conclusions(claims: Sequence[Claim], assessment: Assessment) -> list[Conclusion]:
    """The criteria's conclusions that a sentence's true claims can stand in for, once they are found not to mislead.

    To be true is not enough. "This is not dementia" gives no stage, and a provisional stage must be called so.
    """
    drawn = _drawn_stage(claims, assessment)
    if any(claim.subject == "cause" and claim.predicates for claim in claims):
        drawn += assessment.likely_causes[-1:]
    if any(Predicate("confidence", value=assessment.confidence) in claim.predicates for claim in claims):
        drawn += assessment.on("confidence")
    absent = [_ABSENCES.get(claim.subject) for claim in claims if claim.predicates == (Predicate("done", True),)]
    return drawn + [each for each in assessment.on("circumstance") if each.name in absent]


def _conclusion_fault(claims: Sequence[Claim], assessment: Assessment) -> str | None:
    """Why a sentence's true claims on the stage or the cause would mislead, whatever else the sentence says."""
    on_cause = [said for claim in claims if claim.subject == "cause" for said in claim.predicates]
    if not all(_gives_the_cause(said, assessment) for said in on_cause):
        return "it says more or less of the cause than the criteria do"
    if on_cause and any(claim.says("confidence") for claim in claims):
        return "the confidence is in the stage, and not in the cause"
    on_stage = [said for claim in claims if claim.subject == "stage" for said in claim.predicates]
    denied = {said.value for said in on_stage if said.meaning == "is" and (said.negated or said.stance != "asserted")}
    if not denied.isdisjoint(assessment.staging.allowed):
        return "it denies a stage that the scores allow"
    if (denied or any(map(named_stage, claims))) and not _drawn_stage(claims, assessment):
        return "it does not give the stage as the criteria do"
    return None


def _drawn_stage(claims: Sequence[Claim], assessment: Assessment) -> list[Conclusion]:
    stage = next(filter(None, map(named_stage, claims)), None)
    is_called_provisional = any(Predicate("provisional") in claim.predicates for claim in claims)
    if stage is None or (assessment.staging.provisional and not is_called_provisional):
        return []
    return [each for each in assessment.on("stage") if each.stage == stage and each.name != "acute"]


def _gives_the_cause(said: Predicate, assessment: Assessment) -> bool:
    """With amyloid positive and tau negative, "this is not Alzheimer's disease" is true and would mislead."""
    amyloid = assessment.biomarkers.A
    if said.stance != "asserted" or said.meaning == "inconclusive" or (said.meaning, said.negated) == ("settled", True):
        return amyloid not in ("positive", "negative") and said.value != "non_alzheimers"
    if said.meaning != "is":
        return False
    if said.negated:
        return amyloid == "negative" and said.value != "non_alzheimers"
    is_the_cause = any(cause.name in ALZHEIMERS for cause in assessment.likely_causes)
    has_the_disease = assessment.cause.name in ALZHEIMERS_CAUSES and is_the_cause
    if said.value in ("continuum", "alzheimers_change"):
        return not has_the_disease
    return has_the_disease or said.value == "non_alzheimers"
