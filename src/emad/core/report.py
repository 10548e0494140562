"""The schema of report.json: the report, its parts and chart data, and its terms, such as stages and criteria."""

import datetime
from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, field_serializer

from emad.catalogue.measure import Direction, Side
from emad.core.evidence import Evidence, Finding, Items, Status
from emad.core.scan import DistortionCorrection

Stage = Literal["CN", "MCI", "Dementia"]
STAGES: tuple[Stage, ...] = get_args(Stage)
ReportedStage = Stage | Literal["Undetermined"]
Confidence = Literal["low", "moderate", "high"]
Marker = Literal["positive", "negative", "borderline", "unknown"]
Section = Literal["Reasoning", "Diagnosis", "Confidence"]
Framework = Literal["nia-aa-2018", "nia-aa-2011", "aa-2024", "iwg-2", "iwg-2024"]
Severity = Literal["mild", "moderate", "severe"]
PatternId = Literal["medial_temporal", "posterior", "frontotemporal", "one_sided", "diffuse"]
Certainty = Literal["possible", "probable"]
CauseNote = Literal["by_blood_test", "cleared", "csf_not_rated"]
Topic = Literal[
    "urgent", "stage", "leaning", "cause", "pattern", "flag", "caveat", "conflict", "course", "next_step", "confidence",
    "history", "circumstance", "change", "summary", "biology",
]  # fmt: skip
ReaderName = Literal["closed", "free"]  # the first reads only emad's own wordings, and the second any prose
NOTICE = "Research software, not a medical device. Not for diagnosis or treatment."


class _Record(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Driver(_Record):
    """The estimate as it would be had one group of evidence not been given."""

    without: str  # cognition, function, imaging, person, history, change, biomarker or genetics
    probabilities: dict[Stage, float]
    without_scan: dict[Stage, float] | None = None  # had the scan not been given either; None where there is none


class Biomarkers(_Record):
    A: Marker
    T: Marker
    N: Marker


class DecoderDiagnosis(_Record):
    """What the decoder itself concluded from this visit, before any check."""

    allowed: tuple[Stage, ...]
    biomarkers: Biomarkers
    probabilities: dict[Stage, float]  # of the stage that it finds likeliest; not calibrated


class Diagnosis(_Record):
    stage: ReportedStage
    probabilities: dict[Stage, float] | None  # the model's own estimate, before the criteria
    allowed: tuple[Stage, ...]  # the stages that the scores leave open
    provisional: bool  # daily function is not known
    confidence: Confidence  # in the stage
    criteria: Framework
    cause: str  # what the biomarkers say under those criteria; docs/criteria.md lists the values
    likely_cause: str = ""  # the Impression's cause, by name; empty where it gives none
    cause_notes: tuple[CauseNote, ...] = ()  # what the headline adds to that
    acute: bool = False  # the scores were taken during what may be an acute illness
    subjective: bool = False  # decline is felt, and no test shows it
    summary: str = ""  # one line with the stage or its range, the cause and the flags
    course: str = ""  # the part of that line on what has changed since earlier visits
    severity: Severity | None = None  # of dementia
    shares: dict[Stage, float] | None = None  # where several stages are allowed: the estimate over those alone
    shares_without_scan: bool = False  # the scan made the estimate milder, so it was left out of `shares`
    disputed: bool = False  # the estimate strongly disagrees with the one allowed stage
    conflicts: tuple[str, ...] = ()  # by name; `findings` words them
    plausible: tuple[Stage, ...] | None = None  # the estimate's conformal set; none for an uncalibrated model
    drivers: tuple[Driver, ...] = ()
    withheld: tuple[str, ...] = ()  # the evidence that the estimate was made without
    uncalibrated: tuple[str, ...] = ()  # the scores in it that no real people of all three stages had
    decoder: DecoderDiagnosis | None = None  # None with a model folder of 0.3.0 or earlier

    @property
    def confidence_text(self) -> str:
        return "provisional" if self.provisional and self.stage != "Undetermined" else self.confidence


class Flag(_Record):
    """A sign of something other than Alzheimer's disease."""

    id: str
    name: str
    evidence: tuple[str, ...]
    source: str
    certainty: Certainty = "probable"
    from_last_scan: bool = False  # it also rests on an earlier visit's scan, which `history` has


class AtrophyPattern(_Record):
    """Which regions of the brain stand out as atrophied."""

    id: PatternId
    name: str
    side: Side | None = None  # of a one-sided pattern
    evidence: tuple[str, ...]


class Sentence(_Record):
    text: str
    evidence: tuple[str, ...]
    author: Literal["model", "rule"]
    section: Section
    topic: Topic | None = None  # of the conclusion that it draws; None if it only reports results


class Share(_Record):
    volume_ml: float
    percent_of_icv: float


class ScanSummary(_Record):
    quality: Literal["passed", "doubtful"]  # doubtful where a finding about the scan is a warning
    sides_known: bool
    spacing_mm: tuple[float, ...]
    distortion_correction: DistortionCorrection | None = None  # None where the scan's header does not say
    edited: bool  # the volumes are those of a mask that the user corrected
    edited_in_place: bool = False  # the labels.nii.gz in this folder is the user's own file, and not a copy of it
    volumes: dict[str, Share]  # by evidence id; a paired structure's bare name is the total of both sides


class Provenance(_Record):
    emad: str
    model: str  # checksum of the network that wrote the text
    reader: ReaderName = "closed"  # which reader checked the sentences that the network wrote
    segmenter: str | None = None  # checksum; volumes compare only between reports with the same one
    cortex_segmenter: str | None = None  # the same for the lobes and white-matter lesions
    norms: str | None = None
    scan: str | None = None  # checksum of its voxels
    inputs: str | None = None  # checksum of the scan, the values and the settings
    files: dict[str, str] = {}  # checksum of each file beside the page, by name


class EarlierVisit(_Record):
    """What a later report keeps of a visit."""

    date: datetime.date | None = None
    stages: tuple[Stage, ...] = ()  # the stage, or else its range
    allowed: tuple[Stage, ...] | None = None  # before the model's choice; None if a release up to 0.3.0 stored it
    acute: bool = False
    biomarkers: Biomarkers | None = None
    evidence: tuple[Evidence, ...]  # without its changes, and the results that it had from visits before it
    segmenter: str | None = None
    distortion_correction: DistortionCorrection | None = None
    mask_edited: bool = False
    unread: tuple[str, ...] = ()

    @property
    def items(self) -> Items:
        return {item.id: item for item in self.evidence}

    @property
    def allowed_stages(self) -> tuple[Stage, ...]:
        return self.stages if self.allowed is None else self.allowed

    @property
    def is_acute(self) -> bool:
        """Releases up to 0.3.0 did not store it."""
        signs = (("delirium", "yes"), ("onset", "sudden"))
        return self.acute or any((item.id, item.value) in signs for item in self.evidence)

    @field_serializer("evidence")
    def _without_defaults(self, evidence: tuple[Evidence, ...]) -> list[dict[str, Any]]:
        """Each later report repeats these items, so they are kept short."""
        return [item.model_dump(mode="json", exclude_defaults=True) for item in evidence]


History = tuple[EarlierVisit, ...]  # the first visit first


class _ChartRecord(_Record):
    """What a value is drawn against. These are clinical values, so a report carries them and a page only draws them."""

    model_config = ConfigDict(allow_inf_nan=False)


class Centiles(_ChartRecord):
    """A measure among healthy people of this person's sex and head size, at each of `ages`."""

    ages: tuple[float, ...]
    p5: tuple[float, ...]
    p50: tuple[float, ...]
    p95: tuple[float, ...]


class Scale(_ChartRecord):
    """A score or a biomarker's range, with its cut-off."""

    span: tuple[float, float]
    cutoff: float
    worse: Direction
    borderline: tuple[float, float] | None


class Trend(_ChartRecord):
    """A measure at the prior visit and at this one."""

    dates: tuple[datetime.date | None, datetime.date | None]
    values: tuple[float, float]
    noise: tuple[float, float]  # a second value between these is no change
    ageing: float | None  # as far as noise and ageing together could take it


class CoursePoint(_ChartRecord):
    date: datetime.date | None
    value: float
    status: Status  # as it was rated at that visit
    band: tuple[float, float, float] | None = None  # the 5th, 50th and 95th percentile at the person's age then


class Course(_ChartRecord):
    """A score or a volume at each visit that measured it."""

    name: str
    unit: str
    points: tuple[CoursePoint, ...]
    span: tuple[float, float] | None = None  # of a score: its whole scale
    cutoff: float | None = None
    noise: tuple[float, float] | None = None  # a value between these is no change from the first


class Charts(_ChartRecord):
    """Each by evidence id."""

    curves: dict[str, Centiles] = {}
    scales: dict[str, Scale] = {}
    trends: dict[str, Trend] = {}
    courses: dict[str, Course] = {}


class Report(_Record):
    schema_version: Literal[1] = 1
    notice: str = NOTICE
    id: str | None = None
    date: datetime.date | None = None
    diagnosis: Diagnosis
    biomarkers: Biomarkers
    flags: tuple[Flag, ...] = ()  # the most urgent first
    atrophy_pattern: AtrophyPattern | None = None
    evidence: tuple[Evidence, ...]
    sentences: tuple[Sentence, ...]
    findings: tuple[Finding, ...]
    missing: tuple[str, ...] = ()  # the kinds of evidence that the report lacks
    unread: tuple[str, ...] = ()  # the headers of this person's filled cells that were not read
    scan: ScanSummary | None = None
    history: History = ()
    charts: Charts = Charts()
    provenance: Provenance
