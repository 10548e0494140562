"""The verdict on each passage of a letter, and the abnormal findings that the letter leaves out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from emad.catalogue import MEASURES
from emad.clinical.assessment import Assessment
from emad.clinical.causes import Truth
from emad.clinical.items import abnormal, present
from emad.core.errors import EmadError
from emad.core.evidence import Evidence, Items
from emad.language.checker import Checked, verdict_on
from emad.language.claims import PRESENT, Claim, Setting
from emad.language.free.vocabulary import FINDINGS
from emad.language.judge.ruling import Ruling
from emad.language.judge.visits import judge_in_time
from emad.language.letter.certainty import LOOSE_TOPICS
from emad.language.letter.dating import EARLIER
from emad.language.letter.layout import Passage, passages
from emad.language.letter.reader import LetterReader, PassageReading
from emad.language.letter.results import ANY_VISIT
from emad.language.letter.wording import worded
from emad.language.topics import TOPICS, members

# A letter is where the history is told, so a report that lacks these casts no doubt on it.
_NARRATIVE = (
    *(row.id for row in MEASURES.values() if row.group in ("history", "person")),
    "memory", "cognition", "function", "history", "comparison",
)  # fmt: skip
_SUMMARIES = ("stage", "cognition", "cause")  # to give one of these is not to mention the results behind it
_BLOOD = (*TOPICS["plasma"], "plasma", "nfl")
MAX_SENTENCES = 5000
_SURE = 0.75  # the grounder's probability

# For each sentence, the measures that it is about, with their probabilities. None of them means "nothing".
Grounder = Callable[[Sequence[str]], Sequence[Mapping[str, float]]]


@dataclass(frozen=True)
class CheckedLetter:
    text: str
    sentences: tuple[Checked, ...]
    omitted: tuple[Evidence, ...]  # the report's abnormal findings that no sentence speaks of

    @property
    def passes(self) -> bool:
        return all(sentence.verdict in ("supported", "not_checked") for sentence in self.sentences)


def check_text(text: str, case: Assessment, grounder: Grounder | None = None) -> CheckedLetter:
    found = passages(text)
    if len(found) > MAX_SENTENCES:
        raise EmadError(f"The letter is over the limit of {MAX_SENTENCES} sentences. Give one person's letter.")
    return _check_passages(found, text, case, grounder)


def check_sentence(sentence: str, case: Assessment, grounder: Grounder | None = None) -> Checked:
    """One sentence, as if it were a whole letter."""
    checked = _check_passages([Passage(sentence, (0, len(sentence)))], sentence, case, grounder).sentences
    return checked[0] if checked else Checked(sentence, (), "not_checked", "it is a title")


def _check_passages(found: list[Passage], text: str, case: Assessment, grounder: Grounder | None) -> CheckedLetter:
    reader, checked, mentioned = LetterReader(case), [], set[str]()
    topics = grounder([passage.text for passage in found]) if grounder else [None] * len(found)
    for passage, about in zip(found, topics, strict=True):
        reading = reader.read(passage, _likely_subject(about or {}, case))
        if passage.is_title:
            continue
        if about == {}:
            reading = _without_doubtful_words(reading)
        claims = [_doubted_if_ambiguous(claim, reading.claims, case) for claim in reading.claims]
        ruled = [(claim, ruling) for claim in claims for ruling in _rulings(claim, case)]
        checked.append(_verdict(passage, reading, [ruling for _, ruling in ruled], case))
        mentioned.update(name for claim, ruling in ruled if claim.subject not in _SUMMARIES for name in ruling.evidence)
    return CheckedLetter(text, tuple(checked), _omitted(mentioned, case))


def _likely_subject(about: Mapping[str, float], case: Assessment) -> str | None:
    """The grounder's first choice, if it is sure of it and the report holds it as a number."""
    best = max(about, key=about.__getitem__, default=None)
    is_held = any(item.measure == best and not isinstance(item.value, str) for item in case.items.values())
    return best if best and is_held and best not in _NARRATIVE and about[best] >= _SURE else None


def _without_doubtful_words(reading: PassageReading) -> PassageReading:
    """For a passage that the grounder finds to be about nothing. What was read with certainty, and numbers, stand."""
    claims = tuple(
        claim for claim in reading.claims if claim.setting.certain or claim.subject not in ("stage", "cause")
    )
    return replace(reading, claims=claims, unread=reading.unread if claims or reading.foreign else ())


def _doubted_if_ambiguous(claim: Claim, claims: tuple[Claim, ...], case: Assessment) -> Claim:
    """A result is not contradicted if the sentence has another reading that is true.

    One is that it tells of an earlier visit. Another is that a second number beside the same test is its result.
    """
    if claim.setting.when or not (claim.numbers or claim.subject == "stage"):
        return claim
    readings = [
        replace(other, setting=PRESENT)
        for other in claims
        if other.subject == claim.subject and other.setting.when == ANY_VISIT
    ]
    if claim.setting.may_be_past:
        readings.append(replace(claim, setting=Setting(EARLIER)))
    if any(all(ruling.truth for ruling in judge_in_time(reading, case)) for reading in readings):
        return replace(claim, setting=replace(claim.setting, certain=False))
    return claim


def _rulings(claim: Claim, case: Assessment) -> list[Ruling]:
    rulings = list(judge_in_time(claim, case))
    if not all(ruling.truth for ruling in rulings) and (raised := _raised_despite_kidneys(claim, case)):
        as_measured = list(judge_in_time(claim, replace(case, items={**case.items, **raised})))
        rulings = as_measured if all(ruling.truth for ruling in as_measured) else rulings
    return [_explained(ruling, claim) for ruling in rulings if _counts(ruling.truth, claim, case)]


def _raised_despite_kidneys(claim: Claim, case: Assessment) -> Items:
    """A blood marker that is borderline only for a low eGFR is over its cut-off, and a letter may call it raised."""
    if claim.subject not in _BLOOD or not abnormal(present(case.items, ("egfr",))):
        return {}
    return {
        item.id: item.model_copy(update={"status": "abnormal"})
        for item in members(claim.subject, None, case.items)
        if item.status == "borderline"
        and (item.value == "positive" or (item.limits and float(item.value) > item.limits[0]))
    }


def _counts(truth: Truth, claim: Claim, case: Assessment) -> bool:
    """Whether a ruling bears on the verdict. Otherwise the words were not about the report's evidence after all."""
    when, certain = claim.setting.when, claim.setting.certain
    if claim.says("pronoun", "relative"):  # these can be wrong, but are no finding
        return truth is False and certain
    if claim.subject in ("testing", "history", "screening") and claim.says("settled", "rated"):
        return False  # what tests can and cannot establish
    if truth:
        return True
    if when == ANY_VISIT:
        return not _is_a_cutoff_or_change(claim, case)
    if when and when.visits == "earlier" and not when.periods and not claim.numbers:
        return False  # "she was previously independent" may be of a time before any visit
    if truth is None:
        is_past_diagnosis = claim.subject in _SUMMARIES and when is not None
        return not (claim.subject in _NARRATIVE or is_past_diagnosis) and (certain or bool(claim.numbers))
    is_vague = claim.subject in LOOSE_TOPICS or (claim.subject in FINDINGS and not claim.numbers)
    return certain or not is_vague


def _is_a_cutoff_or_change(claim: Claim, case: Assessment) -> bool:
    """What else a second number beside a result can be, if no visit had it."""
    readings = (
        replace(claim, numbers=tuple(replace(number, role=role) for number in claim.numbers), setting=PRESENT)
        for role in ("limit", "change")
    )
    return any(ruling.truth for reading in readings for ruling in judge_in_time(reading, case))


def _explained(ruling: Ruling, claim: Claim) -> Ruling:
    if ruling.truth is not False:
        return ruling
    record = ruling.reason.replace("; ", " and ")
    if claim.setting.certain:
        return replace(ruling, reason=f"the letter says {worded(claim)}, but in the record {record}")
    return Ruling(None, f"the letter may be saying {worded(claim)}, but in the record {record}", ruling.evidence)


def _verdict(passage: Passage, reading: PassageReading, ruled: list[Ruling], case: Assessment) -> Checked:
    rulings = ruled + [Ruling(None, reason) for reason in reading.unread]
    if not any(ruling.reason for ruling in rulings):
        return Checked(passage.text, (), "not_checked", _why_not_checked(reading), passage.span)
    if reading.foreign:
        rulings.append(Ruling(None, f"the report holds nothing on {_quoted(reading.foreign)}"))
    checked = verdict_on(passage.text, rulings)
    # A change that was worked out here, or a result of an earlier visit alone, is no item of the report.
    evidence = (name if name in case.items else name.removesuffix("_change") for name in checked.evidence)
    cited = tuple(dict.fromkeys(name for name in evidence if name in case.items))
    return replace(checked, evidence=cited, span=passage.span)


def _why_not_checked(reading: PassageReading) -> str:
    if reading.asides:
        return f"it is about {' and '.join(reading.asides)}"
    if reading.foreign:
        return f"emad does not assess {_quoted(reading.foreign)}"
    if any(claim.subject in _NARRATIVE and not claim.says("pronoun") for claim in reading.claims):
        return "it tells history that the report does not hold"
    return "it claims nothing about the report's evidence"


def _quoted(words: Iterable[str]) -> str:
    return ", ".join(f'"{word}"' for word in dict.fromkeys(words))


def _omitted(mentioned: set[str], case: Assessment) -> tuple[Evidence, ...]:
    """A ratio or a change is not left out if the letter gives what it is made from."""
    return tuple(
        item
        for item in case.items.values()
        if item.status == "abnormal" and item.group != "change" and mentioned.isdisjoint((item.id, *item.derived_from))
    )
