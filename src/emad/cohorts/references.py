"""The report that a decoder should write on a record: the cohort's own, or else one by rule."""

from collections.abc import Collection, Sequence
from functools import lru_cache

from emad.case import Case
from emad.clinical.assessment import Assessment
from emad.cohorts.records import Record, ReportSentence
from emad.core.evidence import Evidence
from emad.language.draft import completed, reference_draft
from emad.language.free.spelling import spelled
from emad.language.free.terms import Term, terms
from emad.language.layout import SECTIONS, Line
from emad.language.topics import TOPICS
from emad.model.config import NetworkConfig


def reference_of(
    record: Record,
    case: Case,
    target: Assessment,
    network: NetworkConfig,
) -> tuple[list[Line], list[Line]]:
    """The reference, and the sentences that a grounder may learn from, since their evidence is known.

    `case` has all of the record's evidence, and `target` only what the decoder is shown. The decoder could only guess
    at the rest, so sentences on it are left out. A section that the cohort's report then lacks is written by rule.
    """
    by_rule = list(reference_draft(target).values())
    if network.reader == "free":
        by_rule = [Line(line.section, completed(line.text, target), line.evidence) for line in by_rule]
    if not record.report:
        return by_rule, by_rule
    hidden = [item for item in case.evidence if item.id not in target.items]
    own = [each for each in record.report if not _tells_of(each, hidden, target, network.withheld)]
    lines = [Line(each.section, each.text, each.evidence or ()) for each in own]
    annotated = [line for line, each in zip(lines, own, strict=True) if each.evidence is not None]
    lacking = set(SECTIONS) - {line.section for line in lines}
    return lines + [line for line in by_rule if line.section in lacking], annotated or by_rule


def _tells_of(
    sentence: ReportSentence, hidden: Sequence[Evidence], target: Assessment, withheld: Collection[str]
) -> bool:
    """Whether it cites, names or quotes hidden evidence, or speaks of another visit, which no decoder is shown."""
    if not {*withheld, *(item.id for item in hidden)}.isdisjoint(sentence.evidence or ()):
        return True
    found = _terms(sentence.text)
    shown = {item.measure for item in target.items.values()}
    hidden_measures = {*withheld, *(item.measure for item in hidden)} - shown
    numbers = {term.quantity.value for term in found if term.quantity}
    hidden_values = {item.value for item in hidden} - {item.value for item in target.items.values()}
    if not hidden_values.isdisjoint(numbers):  # "she scored 22", or a name that the reader does not know
        return True
    for term in found:
        if term.meaning in hidden_measures or (term.kind, term.meaning) == ("time", "earlier"):
            return True
        if term.kind == "subject" and term.meaning in TOPICS:  # "screening gave 22"
            within = [item for item in hidden if item.measure in TOPICS[term.meaning]]
            is_all_hidden = shown.isdisjoint(TOPICS[term.meaning]) and term.meaning != "cognition"
            if any(is_all_hidden or item.value in numbers for item in within):
                return True
    return False


@lru_cache(maxsize=2**16)
def _terms(sentence: str) -> tuple[Term, ...]:
    return tuple(terms(spelled(sentence), {}))
