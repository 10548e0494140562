"""The one line at the top of every output: the stage or its range, the cause, and the flags."""

from collections.abc import Sequence
from dataclasses import dataclass

from emad.clinical.assessment import Assessment
from emad.clinical.causes import ALZHEIMERS_CAUSES
from emad.clinical.choice import likeliest
from emad.clinical.course import SHORT_STAGES
from emad.core.report import Biomarkers, Diagnosis, Flag, Stage

_STAGES: dict[Stage, str] = {"CN": "normal cognition", "MCI": "mild cognitive impairment", "Dementia": "dementia"}
_RANGES = {
    ("CN", "MCI"): "normal cognition or MCI",
    ("MCI", "Dementia"): "cognitive impairment: MCI or dementia",
    ("CN", "MCI", "Dementia"): "stage open: normal cognition, MCI or dementia",
    (): "stage undetermined",
}
_COURSES = {
    "stage_progressed": "Progressed from {before} since {since}",
    "declining": "Declining since {since}",
    "atrophy_progressing": "Atrophy advancing since {since}",
    "stage_improved": "Improved from {before} since {since}",
}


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
        names = tuple(flag.name for flag in flags)
        return cls(
            stage[0].upper() + stage[1:], _qualifier(diagnosis), _cause(diagnosis, biomarkers), diagnosis.course, names
        )

    def __str__(self) -> str:
        qualifier = f" ({self.qualifier})" if self.qualifier else ""
        flags = f". Flagged: {', '.join(self.flags)}" if self.flags else ""
        course = f". {self.course}" if self.course else ""
        return f"{self.stage}{qualifier}, {self.cause}{course}{flags}"


def course_of(case: Assessment) -> str:
    """The gravest thing that has happened since an earlier visit, or else an improvement of the stage."""
    reached = {conclusion.name: conclusion for conclusion in reversed(case.on("course"))}  # the first of each
    return next((words.format_map(reached[name].words) for name, words in _COURSES.items() if name in reached), "")


def _stage(diagnosis: Diagnosis) -> str:
    if diagnosis.stage == "Undetermined":
        return _RANGES.get(diagnosis.allowed, _RANGES[()])
    return f"{diagnosis.severity} dementia" if diagnosis.severity else _STAGES[diagnosis.stage]


def _qualifier(diagnosis: Diagnosis) -> str:
    parts = ["provisional"] if diagnosis.provisional else []
    if diagnosis.stage == "Undetermined" and diagnosis.shares:
        parts.append(f"the model leans towards {SHORT_STAGES[likeliest(diagnosis.shares)]}")
    if set(diagnosis.conflicts) - {"other_cause", "amyloid_disagrees"}:
        parts.append("the scores conflict")
    if "other_cause" in diagnosis.conflicts:
        parts.append("another possible cause is recorded")
    return "; ".join(parts)


def _cause(diagnosis: Diagnosis, biomarkers: Biomarkers) -> str:
    if diagnosis.cause == "core_discordant" or "amyloid_disagrees" in diagnosis.conflicts:
        return "with biomarkers that disagree"
    if biomarkers.A == "negative":
        return "without biomarker support for Alzheimer's disease"
    if biomarkers.A == "borderline":
        return "with borderline amyloid"
    if biomarkers.A == "unknown":
        return "cause not established" if "CN" not in diagnosis.allowed else "amyloid status unknown"
    if diagnosis.stage == "CN":
        return "at risk: amyloid is positive"
    if diagnosis.cause in ALZHEIMERS_CAUSES:
        return "with biomarkers of Alzheimer's disease"
    return "with positive amyloid, a marker of Alzheimer's pathology"
