"""The verdict on each passage of a letter, in a clinician's words, and what of the record the letter leaves out."""

from dataclasses import dataclass, replace

from emad.clinical.assessment import Assessment
from emad.core.errors import EmadError
from emad.core.evidence import Evidence
from emad.language.judge.ruling import Checked, Ruling, verdict_on
from emad.language.read.claims import CONCLUDING_SUBJECTS, Claim, Predicate, Quantity, Reading
from emad.language.topics import name_of
from emad.letters.passages import Passage, passages
from emad.letters.reader import LetterReader, gives_result
from emad.letters.rulings import LetterJudge
from emad.letters.times import ANY_VISIT

MAX_SENTENCES = 5000
_MOST_WORDS = 28  # of a sentence in which words alone can be contradicted
_VALUES = {
    "CN": "normal cognition", "Dementia": "dementia", "alzheimers": "Alzheimer's disease",
    "continuum": "Alzheimer's pathology", "alzheimers_change": "Alzheimer's pathologic change",
    "non_alzheimers": "other than Alzheimer's disease",
}  # fmt: skip
# Any other meaning is its own word. {} stands for the predicate's value.
_MEANINGS = {
    "is": "{}", "severity": "{} dementia", "assay": "{}",
    "confidence": "held with {} confidence", "carrier": "an ε{} carrier", "one_copy": "one copy of ε{}",
    "two_copies": "two copies of ε{}", "genetic_risk": "a risk", "usual_risk": "of usual risk",
    "fell": "lower than before", "rose": "higher than before", "worsened": "worse than before",
    "improved": "better than before", "stable": "unchanged", "alone": "affected on one side alone",
    "under_cutoff": "below its cut-off", "over_cutoff": "above its cut-off", "near_cutoff": "near its cut-off",
    "low_edge": "low normal", "high_edge": "high normal", "under_median": "below average",
    "over_median": "above average", "smaller": "smaller than the other side", "larger": "larger than the other side",
    "worse": "worse than the other side", "better": "better than the other side",
}  # fmt: skip


@dataclass(frozen=True)
class CheckedLetter:
    text: str
    sentences: tuple[Checked, ...]
    omitted: tuple[Evidence, ...]  # the report's abnormal findings that no sentence speaks of
    compared: tuple[Evidence, ...]  # the report's results that a sentence was checked against
    results: int  # how many the report has

    @property
    def passes(self) -> bool:
        return all(sentence.verdict in ("supported", "not_checked") for sentence in self.sentences)

    @property
    def coverage(self) -> str:
        """So that silence is not taken for approval."""
        return f"Checked on {len(self.compared)} of the record's {self.results} result{'s' * (self.results != 1)}."


def check_text(text: str, assessment: Assessment) -> CheckedLetter:
    found = passages(text)
    if len(found) > MAX_SENTENCES:
        raise EmadError(f"The letter is over the limit of {MAX_SENTENCES} sentences. Give one person's letter.")
    return _check_passages(found, text, assessment)


def check_sentence(sentence: str, assessment: Assessment) -> Checked:
    """One sentence, as if it were a whole letter."""
    checked = _check_passages([Passage(sentence, (0, len(sentence)))], sentence, assessment).sentences
    return checked[0] if checked else Checked(sentence, (), "not_checked", "it is a title")


def _check_passages(found: list[Passage], text: str, assessment: Assessment) -> CheckedLetter:
    reader = LetterReader(assessment)
    readings = [(passage, reader.read(passage)) for passage in found]  # a title sets the context of what follows
    readings = [(passage, reading) for passage, reading in readings if not passage.is_title]
    judge = LetterJudge(assessment, [claim for _, reading in readings for claim in reading.claims])
    checked, mentioned, compared = [], set[str](), set[str]()
    for passage, reading in readings:
        ruled = [pair for claim in reading.claims for pair in judge.ruled(claim)]
        checked.append(_verdict(passage, reading, ruled, assessment))
        # To give the stage or the cause is not to mention the results behind it.
        named = {
            name for claim, ruling in ruled if claim.subject not in CONCLUDING_SUBJECTS for name in ruling.evidence
        }
        mentioned |= named
        compared |= named if checked[-1].verdict != "not_checked" else set()
    results = [item for item in assessment.items.values() if item.group not in ("change", "history", "person")]
    # A ratio is not left out if the letter gives what it is made from.
    left_out = (item for item in assessment.items.values() if mentioned.isdisjoint((item.id, *item.derived_from)))
    omitted = tuple(item for item in left_out if item.status == "abnormal" and item.group != "change")
    compared_results = tuple(item for item in results if item.id in compared)
    return CheckedLetter(text, tuple(checked), omitted, compared_results, len(results))


def _verdict(passage: Passage, reading: Reading, ruled: list[tuple[Claim, Ruling]], assessment: Assessment) -> Checked:
    """What may be wrong, and could not be read with certainty, raises no alarm. But its sentence is not supported."""
    rulings, is_in_doubt = [], bool(reading.unread)
    for claim, ruling in ruled:
        clash = f"{_worded(claim)}, but in the record {ruling.reason.replace('; ', ' and ')}"
        is_not_held = ruling.truth is None and (not ruling.evidence or (claim.setting.when and claim.numbers))
        if ruling.truth:
            rulings.append(ruling)
        elif _may_be_misread(claim, passage, ruled):
            is_in_doubt |= bool(ruling.evidence)
        elif ruling.truth is False and claim.setting.certain:
            rulings.append(replace(ruling, reason=f"the letter says {clash}"))
        elif ruling.truth is False and claim.numbers and gives_result(claim):
            rulings.append(Ruling(None, f"the letter may be saying {clash}", ruling.evidence))
        elif is_not_held and gives_result(claim):
            rulings.append(ruling)
        else:
            is_in_doubt |= ruling.truth is False or bool(ruling.evidence and (claim.numbers or claim.says("assay")))
    checked = verdict_on(passage.text, rulings)
    if not any(ruling.reason for ruling in rulings) or (is_in_doubt and checked.verdict == "supported"):
        return Checked(passage.text, (), "not_checked", _why_not_checked(reading, is_in_doubt), passage.span)
    # A change that was worked out here, or a result of an earlier visit alone, is no item of the report.
    evidence = (name if name in assessment.items else name.removesuffix("_change") for name in checked.evidence)
    cited = tuple(dict.fromkeys(name for name in evidence if name in assessment.items))
    return replace(checked, evidence=cited, span=passage.span)


def _may_be_misread(claim: Claim, passage: Passage, ruled: list[tuple[Claim, Ruling]]) -> bool:
    """Words in a long sentence are too easily said of something else. So is a second number beside a true one."""
    if not claim.numbers:
        return len(passage.text.split()) > _MOST_WORDS and not claim.says("genotype")
    true_ones = [other for other, ruling in ruled if ruling.truth and other != claim and not passage.statements]
    return claim.setting.when == ANY_VISIT or _kind_of_value(claim) in map(_kind_of_value, true_ones)


def _kind_of_value(claim: Claim) -> object:
    kinds = {(number.unit == "percentile", number.relation) for number in claim.numbers}
    return claim.subject, claim.side, claim.setting.when, kinds


def _why_not_checked(reading: Reading, is_in_doubt: bool) -> str:
    if is_in_doubt and reading.claims:
        return "it could not be read with certainty"
    if reading.asides:
        return f"it is about {' and '.join(reading.asides)}"
    return "it claims nothing that the record can settle"


def _worded(claim: Claim) -> str:
    """As in "MMSE was 27/30 (June 2022)"."""
    if claim.conclusion:
        return f'"{claim.wording.removesuffix(".")}"'
    side = claim.compared_side or claim.side
    name = name_of(claim.subject) + (f" ({side.replace(',', ' and ').replace('both', 'both sides')})" if side else "")
    said = ", ".join([*map(_number, claim.numbers), *map(_predicate, claim.predicates)])
    when, since = claim.setting.when, claim.setting.since
    if when:
        return f"{name} was {said} ({when.words})"
    return f"{name} is {said}" + (f" ({since.words})" if since and claim.since_earlier else "")


def _number(number: Quantity) -> str:
    relation = f"{number.relation} " if number.relation else ""
    if number.unit == "percentile":
        return f"at percentile {relation}{number.digits}"
    top = f"/{number.top:g}" if number.top else ""
    unit = {"": "", "age": " years", "%": "%"}.get(number.unit, f" {number.unit}")
    change = "changed by " if number.role == "change" else ""
    return f"{change}{relation}{number.value:g}{top}{unit}{' a year' if number.rate else ''}"


def _predicate(said: Predicate) -> str:
    if said.stance in ("unknown", "unproven"):
        return "not known"
    if said.meaning == "genotype":
        words = "/".join(f"ε{digit}" for digit in said.value)
    else:
        words = _MEANINGS.get(said.meaning, said.meaning).format(_VALUES.get(said.value, said.value))
    if not said.negated:
        return words
    return "no" if words == "yes" else f"not {words}"
