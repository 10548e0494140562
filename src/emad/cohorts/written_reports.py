"""A cohort's own written reports: matched to visits, and split into sentences with sections and evidence labels."""

import re
from pathlib import Path

from emad.catalogue import MEASURES, measure_and_side
from emad.cohorts.dropped import Dropped
from emad.cohorts.records import ReportSentence
from emad.cohorts.studies.visits import CohortBuilder, StudyVisit
from emad.core.errors import ClinicalError, EmadError
from emad.core.report import Section
from emad.language.read.claims import named_stage
from emad.language.read.free.reader import read_free
from emad.letters.files import read_text
from emad.letters.passages import passages
from emad.readers.tables.fields import Value

MAX_SENTENCES = 60
_SUFFIXES = (".txt", ".md", ".docx", ".pdf")
_SECTIONS: dict[str, Section] = {
    **dict.fromkeys(("reasoning", "findings", "results", "history"), "Reasoning"),
    **dict.fromkeys(("diagnosis", "impression", "conclusion", "conclusions", "opinion"), "Diagnosis"),
    "confidence": "Confidence",
}
_HEADING = re.compile(rf"({'|'.join(_SECTIONS)})\s*(?::\s*|$)", re.IGNORECASE)
_LABELS = re.compile(r"\s*\[evidence:([^\]]*)\]", re.IGNORECASE)
_LABELS_AFTER_STOP = re.compile(r"([.!?])([ \t]*\[evidence:[^\]]*\])\.?", re.IGNORECASE)


def read_reports(cohort: CohortBuilder, folder: Path | None) -> dict[StudyVisit, tuple[ReportSentence, ...]]:
    """Each visit's report: the file in `folder` that is named after the visit, or else its table's `report` cell."""
    texts = {visit: visit.values["report"] for visit in cohort.visits if "report" in visit.values}
    if folder is not None:
        texts |= _files(cohort, folder)
    reports = {}
    for visit, (text, place) in texts.items():
        try:
            reports[visit] = report_sentences(text)
        except ValueError as why:
            cohort.dropped.append(Dropped("report", visit.person, place, str(why)))
    return reports


def report_sentences(text: str) -> tuple[ReportSentence, ...]:
    """A `ValueError` says why the text cannot be a reference."""
    sentences, heading = [], None
    for passage in passages(_LABELS_AFTER_STOP.sub(r"\2\1", text)):
        sentence = _LABELS.sub("", passage.text)
        if opening := _HEADING.match(sentence):
            heading = _SECTIONS[opening[1].lower()]
            if heading != "Confidence":  # "Confidence: low" is a sentence as well
                sentence = sentence[opening.end() :]
        if not passage.is_title:
            labels = _LABELS.search(passage.text)
            evidence = None if labels is None else _evidence(labels[1])
            sentences.append(ReportSentence(section=_section(sentence, heading), text=sentence, evidence=evidence))
    if not 0 < len(sentences) <= MAX_SENTENCES:
        raise ValueError(f"It has {len(sentences)} sentences, and a report needs 1 to {MAX_SENTENCES}.")
    return tuple(sentences)


def _section(sentence: str, heading: Section | None) -> Section:
    """Without a heading, a sentence that names the stage or the cause belongs to the Diagnosis."""
    claims = read_free(sentence, {}).claims
    if conclusion := next((claim.conclusion for claim in claims if claim.conclusion), None):
        return conclusion.section
    if any(named_stage(claim) or claim.subject == "cause" for claim in claims):
        return heading or "Diagnosis"
    if any(claim.says("confidence") for claim in claims):
        return "Confidence"
    return heading or "Reasoning"


def _evidence(labels: str) -> tuple[str, ...]:
    names = tuple(name for name in re.findall(r"[^\s,;]+", labels.lower()) if name != "none")
    if unknown := [name for name in names if measure_and_side(name)[0] not in MEASURES]:
        raise ValueError(f"Its label {unknown[0][:40]} is no id of evidence, such as mmse or hippocampus_left.")
    return names


def _files(cohort: CohortBuilder, folder: Path) -> dict[StudyVisit, Value]:
    files: dict[StudyVisit, Path] = {}
    for path in sorted(path for path in folder.glob("*") if path.suffix.lower() in _SUFFIXES):
        try:
            visit, _ = cohort.visit_named(path.stem)
            if visit.is_empty:
                raise LookupError(f"{visit.id} has no value, label or scan.")
        except LookupError as why:
            cohort.dropped.append(Dropped("report", "", path.name, str(why)))
            continue
        if files.setdefault(visit, path) != path:
            raise ClinicalError(f"{files[visit].name} and {path.name} are reports of one visit. Keep one.")
    if not files:
        example = min(visit.id for visit in cohort.visits)
        raise ClinicalError(f"{folder} has a report for no visit. Name each after its visit, as {example}.txt.")
    texts = {}
    for visit, path in files.items():
        try:
            texts[visit] = Value(read_text(path), path.name)
        except EmadError as why:
            cohort.dropped.append(Dropped("report", visit.person, path.name, str(why)))
    return texts
