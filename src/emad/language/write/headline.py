"""The one line at the top of every output: what is urgent, the stage or its range, the cause, course and flags."""

from collections.abc import Sequence
from dataclasses import dataclass

from emad.clinical.assessment import Assessment
from emad.clinical.flags import LEADING_FLAGS, URGENT
from emad.clinical.reported_stage import likeliest
from emad.clinical.staging import SHORT_STAGES
from emad.core.report import Biomarkers, CauseNote, Diagnosis, Flag, Marker, Stage

_STAGES: dict[Stage, str] = {"CN": "normal cognition", "MCI": "mild cognitive impairment", "Dementia": "dementia"}
_RANGES = {
    ("CN", "MCI"): "normal cognition or MCI",
    ("MCI", "Dementia"): "cognitive impairment: MCI or dementia",
    ("CN", "MCI", "Dementia"): "stage open: normal cognition, MCI or dementia",
    (): "stage undetermined",
}
_CAUSES = {
    "lewy_body": "likely due to Lewy body disease",
    "frontotemporal": "pointing to frontotemporal degeneration",
    "alzheimers": "likely due to Alzheimer's disease",
    "typical_alzheimers": "likely due to Alzheimer's disease",
    "treated": "with treated Alzheimer's disease",
    "cleared": "with treated Alzheimer's disease",
    "without_tau": "with positive amyloid but negative tau",
    "at_risk": "at risk: amyloid is positive",
    "disputed": "with biomarkers that disagree",
    "suspected": "Alzheimer's disease suspected, amyloid status unknown",
}
_BY_AMYLOID: dict[Marker, str] = {
    "positive": "with positive amyloid, a marker of Alzheimer's pathology",
    "negative": "without biomarker support for Alzheimer's disease",
    "borderline": "with borderline amyloid",
    "unknown": "amyloid status unknown",
}
_NOTES: dict[CauseNote, str] = {
    "by_blood_test": "by blood test",
    "cleared": "amyloid cleared",
    "csf_not_rated": "CSF supplied and not rated",
}
_COURSES = {
    "stage_progressed": "Progressed from {before} since {since}",
    "declining": "Declining since {since}",
    "atrophy_progressing": "Atrophy advancing since {since}",
    "loss_within_norms": "Losing volume since {since}",
    "stage_improved": "Improved from {before} since {since}",
    "stable": "Stable since {since}",
}
_NOT_OF_THE_SCORES = (
    "other_cause",
    "amyloid_disagrees",
    "reading_contradicted",
    "presentation_disagrees",
    "fazekas_contradicted",
)


@dataclass(frozen=True)
class Headline:
    stage: str
    qualifier: str  # what limits the stage, and the way that the model leans; often empty
    cause: str
    course: str  # what has changed since earlier visits; often empty
    flags: tuple[str, ...]  # those that are neither urgent nor the cause
    urgent: tuple[str, ...] = ()  # the flags that come before the stage

    @classmethod
    def of(cls, diagnosis: Diagnosis, biomarkers: Biomarkers, flags: Sequence[Flag]) -> "Headline":
        stage = _stage(diagnosis)
        urgent = tuple(flag.name for flag in flags if flag.id in URGENT)
        others = [flag for flag in flags if flag.id not in (*URGENT, diagnosis.likely_cause)]
        names = tuple(f"possible {flag.name}" if flag.certainty == "possible" else flag.name for flag in others)
        cause = _cause(diagnosis, biomarkers.A)
        return cls(stage[0].upper() + stage[1:], _qualifier(diagnosis), cause, diagnosis.course, names, urgent)

    def __str__(self) -> str:
        urgent = f"Urgent: {', '.join(self.urgent)}. " if self.urgent else ""
        qualifier = f" ({self.qualifier})" if self.qualifier else ""
        flags = f". Flagged: {', '.join(self.flags)}" if self.flags else ""
        course = f". {self.course}" if self.course else ""
        return f"{urgent}{self.stage}{qualifier}, {self.cause}{course}{flags}"


def course_of(assessment: Assessment) -> str:
    """The gravest thing that has happened since an earlier visit, or else that it is better or the same."""
    reached = {conclusion.name: conclusion for conclusion in reversed(assessment.on("course"))}  # the first of each
    if "earlier_decline" in reached or assessment.on("urgent"):
        reached.pop("stable", None)
    return next((words.format_map(reached[name].words) for name, words in _COURSES.items() if name in reached), "")


def _stage(diagnosis: Diagnosis) -> str:
    if diagnosis.subjective:
        return "normal cognition with subjective decline" if diagnosis.stage == "CN" else "subjective decline or MCI"
    if diagnosis.stage == "Undetermined":
        return _RANGES.get(diagnosis.allowed, _RANGES[()])
    if diagnosis.acute and "clinician_disagrees" not in diagnosis.conflicts:
        return f"scores in the range of {_STAGES[diagnosis.stage]}"
    return f"{diagnosis.severity} dementia" if diagnosis.severity else _STAGES[diagnosis.stage]


def _qualifier(diagnosis: Diagnosis) -> str:
    parts = ["provisional"] if diagnosis.provisional else []
    if diagnosis.acute and diagnosis.allowed:
        parts.append("during an acute illness")
    if diagnosis.stage == "Undetermined" and diagnosis.shares:
        parts.append(f"the model leans towards {SHORT_STAGES[likeliest(diagnosis.shares)]}")
    if set(diagnosis.conflicts) - set(_NOT_OF_THE_SCORES):
        parts.append("the scores conflict")
    if "other_cause" in diagnosis.conflicts:
        parts.append("another possible cause is recorded")
    return "; ".join(parts)


def _cause(diagnosis: Diagnosis, amyloid: Marker) -> str:
    """A report that 0.3.0 stored has no likely cause, and goes by its amyloid."""
    cause = _CAUSES.get(diagnosis.likely_cause, _BY_AMYLOID[amyloid])
    if amyloid == "unknown" and diagnosis.likely_cause not in _CAUSES and "CN" not in diagnosis.allowed:
        cause = "cause not established"
    if diagnosis.likely_cause == "at_risk" and "cleared" in diagnosis.cause_notes:
        cause = "at risk: amyloid was positive"
    if diagnosis.likely_cause in LEADING_FLAGS:
        if amyloid != "positive":
            return cause
        cause += ", with Alzheimer's co-pathology"
    notes = [_NOTES[note] for note in diagnosis.cause_notes]
    if "reading_contradicted" in diagnosis.conflicts:
        notes.append("the laboratory's reading and its numbers conflict")
    return f"{cause} ({'; '.join(notes)})" if notes else cause
