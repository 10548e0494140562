"""The decoder's draft: its format and slots, its reference for a case, and which reader reads what it states.

It has three tagged sections, and a sentence a line. Each fact has one wording. Values, and the evidence that a
conclusion quotes, stay open as slots.


It has the findings, A/T/N, the stage, the cause and the confidence, each after what it rests on.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import get_args

from emad.clinical.assessment import Assessment
from emad.clinical.biomarkers import MARKER_OF_STATUS
from emad.clinical.conclusion import Conclusion
from emad.clinical.flags import LEADING_FLAGS
from emad.clinical.items import is_users_own, rated
from emad.clinical.remarks import MARKER_NAMES
from emad.clinical.staging import CN, DEMENTIA, MCI, Allowed
from emad.core.evidence import Evidence
from emad.core.report import STAGES, Biomarkers, Marker, ReaderName, Section, Stage
from emad.language.read.claims import Claim, Predicate, Reader, named_stage
from emad.language.read.closed import read_closed
from emad.language.write.conclusions import every_conclusion, open_wording, plain_wording
from emad.language.write.outline import Statement, outline
from emad.language.write.phrases import chosen, clause, filled

Fact = str | Conclusion  # an evidence item that is reported, by its id, or a conclusion that is drawn

SECTIONS: tuple[Section, ...] = get_args(Section)
_SENTENCE = r"(?!<)(?:(?!</?[A-Za-z]+>).)+"  # it holds no tag, though it may quote a result such as >1700

DECODER_TOPICS = ("summary", "biology", "stage", "leaning", "cause", "confidence")
# What follows a prompt when the decoder is asked for the likeliest stage alone.
STAGE_ANSWERS = tuple(
    f"<Diagnosis>\n{open_wording(Conclusion('leaning', 'likeliest', stage=stage))}\n" for stage in STAGES
)
_RANGES: dict[str, Allowed] = {
    "normal_or_mci": CN + MCI,
    "subjective_or_mci": CN + MCI,
    "mci_or_dementia": MCI + DEMENTIA,
    "acute_impairment": MCI + DEMENTIA,
    "any_stage": STAGES,
}
_MARKER_SUMMARIES: dict[Conclusion, tuple[str, Marker]] = {
    Conclusion("biology", "neurodegeneration"): ("N", "positive"),
    **{
        Conclusion("summary", f"{name}_{status}"): (group, status)
        for group, name in MARKER_NAMES.items()
        for status in MARKER_OF_STATUS.values()
    },
}


@dataclass(frozen=True)
class Line:
    section: Section
    text: str
    evidence: tuple[str, ...] = ()


def rendered(lines: Iterable[Line]) -> str:
    lines = list(lines)
    texts = {section: "".join(f"{line.text}\n" for line in lines if line.section == section) for section in SECTIONS}
    return "".join(f"<{section}>\n{text}</{section}>\n" for section, text in texts.items())


def is_well_formed(text: str) -> bool:
    """A case may have nothing to reason from."""
    least = {"Reasoning": "*", "Diagnosis": "+", "Confidence": "+"}
    return bool(re.fullmatch("".join(rf"<{s}>\n(?:{_SENTENCE}\n){least[s]}</{s}>\n" for s in SECTIONS), text))


def parsed(text: str) -> list[Line]:
    """The sentences of a draft, however ill-formed. Each belongs to the section opened last."""
    section, lines = SECTIONS[0], []
    for row in text.splitlines():
        section = next((each for each in SECTIONS if row == f"<{each}>"), section)
        if row.strip() and not row.startswith("<"):
            lines.append(Line(section, row.strip()))
    return lines


def reference_draft(assessment: Assessment) -> dict[Fact, Line]:
    """What a decoder should write on the case, by the fact that each line states. Silence on a marker means unknown."""
    own = [each for each in assessment.conclusions if _is_the_decoders(each)]
    on_scores = [each for each in own if is_on_scores(each)]
    findings = _findings(assessment)
    scores = [item for item in findings if item.group in ("cognition", "function", "behaviour")]
    facts: list[Evidence | Conclusion] = [*scores, *on_scores, *findings[len(scores) :]]
    facts += [each for each in own if each not in on_scores]
    lines: dict[Fact, Line] = {}
    for fact in facts:
        if isinstance(fact, Evidence):
            lines[fact.id] = Line("Reasoning", "".join(finding_phrases(fact)), (fact.id,))
        else:
            lines[fact] = Line(fact.own_section, open_wording(fact), fact.evidence)
    return lines


def _is_the_decoders(conclusion: Conclusion) -> bool:
    """Not a cause that a flag gives, nor a framework's term for positive markers without impairment."""
    is_by_rule = conclusion.name in LEADING_FLAGS or conclusion.name.startswith(("preclinical", "asymptomatic"))
    return conclusion.topic in DECODER_TOPICS and not is_by_rule


def is_on_scores(conclusion: Conclusion) -> bool:
    """Whether it sums up the tests or daily function, and not a marker."""
    return conclusion.topic == "summary" and conclusion not in _MARKER_SUMMARIES


def finding_phrases(item: Evidence) -> tuple[str, str]:
    """The two halves of a finding's line, such as "The MMSE ({mmse})" and " is impaired."."""
    name, said = map(chosen, clause([item], values=True))
    return name[0].upper() + name[1:], f" {said}."


def _findings(assessment: Assessment) -> list[Evidence]:
    """Each rated result that a report states. Of the volumes, only the hippocampi and any that is abnormal."""
    stated_by_rule = {item.id for entry in outline(assessment) if isinstance(entry, Statement) for item in entry.items}
    found = rated(item for item in assessment.items.values() if item.id in stated_by_rule)
    own = [item for item in found if not is_users_own(item)]
    return [item for item in own if item.group != "imaging" or item.marker or item.status == "abnormal"]


@cache
def open_conclusions() -> dict[str, Conclusion]:
    """Those that a decoder can draw, by their line."""
    return {open_wording(each): each for each in every_conclusion() if _is_the_decoders(each)}


def completed(line: str, assessment: Assessment) -> str:
    """With its slots filled. Those of a conclusion that the criteria do not reach stay open, and fail the check."""
    drawn = open_conclusions().get(line)
    reached = next((each for each in assessment.conclusions if each == drawn), None) if drawn else None
    return plain_wording(reached, assessment.items) if reached else filled(line, assessment.items)


@dataclass(frozen=True)
class Stated:
    """What a draft concludes, before any check."""

    allowed: Allowed | None  # None unless its Diagnosis gives exactly one stage or range
    likeliest: Stage | None
    biomarkers: Biomarkers


@lru_cache(maxsize=1024)
def stated(draft: str, reader: Reader) -> Stated:
    ranges: set[Allowed] = set()
    markers: dict[str, Marker] = dict.fromkeys(MARKER_NAMES, "unknown")
    likeliest = None
    for line in parsed(draft):
        for claim in _claims(line.text, reader):
            drawn = claim.conclusion
            if marker := _marker(claim):
                markers[marker[0]] = marker[1]
            elif drawn and drawn.topic == "leaning":
                likeliest = drawn.stage
            elif drawn and drawn.topic == "stage" and line.section == "Diagnosis":
                ranges.add((drawn.stage,) if drawn.stage else _RANGES.get(drawn.name, ()))
            elif (stage := named_stage(claim)) and line.section == "Diagnosis":
                ranges.add((stage,))
    return Stated(ranges.pop() if len(ranges) == 1 else None, likeliest, Biomarkers.model_validate(markers))


@lru_cache(maxsize=8192)
def _claims(line: str, reader: Reader) -> tuple[Claim, ...]:
    if drawn := open_conclusions().get(line):
        return (Claim(drawn.topic, conclusion=drawn),)
    return reader(line, {}).claims


def _marker(claim: Claim) -> tuple[str, Marker] | None:
    """In its set wording, or in free prose."""
    if claim.conclusion:
        return _MARKER_SUMMARIES.get(claim.conclusion)
    said = [status for meaning, status in MARKER_OF_STATUS.items() if Predicate(meaning) in claim.predicates]
    return (claim.subject, said[0]) if said and claim.subject in MARKER_NAMES else None


def reader_named(name: ReaderName) -> Reader:
    if name == "closed":
        return read_closed
    from emad.language.read.free.reader import read_prose  # here, so that only a decoder of prose loads its vocabulary

    return read_prose
