"""What the page and the PDF both say of a report: its values chosen, ordered and worded for a reader."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from emad.catalogue.structures import CORTEX, IMAGING
from emad.clinical.assessment import Assessment
from emad.clinical.causes import FRAMEWORK_NAMES
from emad.clinical.items import present
from emad.clinical.reported_stage import shares_among
from emad.clinical.staging import SHORT_STAGES
from emad.core.evidence import GRAVEST_FIRST, AtnGroup, Evidence, Finding
from emad.core.report import Report, Section, Sentence, Share, Stage
from emad.language.write.headline import Headline
from emad.outputs.flow_sheet import SIGNS, FlowSheet, flow_sheet

GROUP_NAMES = {
    "cognition": "Cognitive tests",
    "function": "Rating and daily function",
    "behaviour": "Mood and behaviour",
    "radiology": "Radiologist's ratings",
    "biomarker": "Biomarkers",
    "genetics": "Genetics",
    "history": "History",
    "person": "Age, sex and education",
    "imaging": "MRI",
}
QUALITY_NAMES = {"passed": "Checks passed", "doubtful": "Doubtful"}
DRIVERS_NOTE = "The model was run again without each kind of evidence. It reads nothing that is not listed here."
_DRIVER_NAMES = GROUP_NAMES | {"function": "Daily function", "change": "Change since earlier visits"}
_STRENGTHS = {20: "Strongly", 8: "Moderately", 1: "Slightly"}  # by the least effect, in percentage points
_MARKERS: dict[AtnGroup, str] = {"A": "Amyloid", "T": "Tau", "N": "Neurodegeneration"}
_WEIGHTIEST = ("imaging", "cognition", "biomarker", "function", "radiology", "behaviour", "history")
_DEFINITIONS = {
    "hippocampal_occupancy": "Occupancy is hippocampus / (hippocampus + temporal horn).",
    "hippocampal_asymmetry": "Asymmetry is 200 × (left − right) / (left + right).",
    "white_matter_lesions": "Lesions are as T1 shows them, which is less than FLAIR does.",
    "evans_index": "The Evans index is the width of the frontal horns over the skull's inner width.",
}


@dataclass(frozen=True)
class Marker:
    symbol: str  # such as A+
    name: str
    status: str
    items: list[Evidence]  # those that bear it out

    @property
    def grounds(self) -> str:
        return ", ".join(f"{item.name} {dated_value(item)}" for item in self.items)


@dataclass(frozen=True)
class VolumeRow:
    name: str
    items: list[Evidence]  # left and right, or one for both
    total: Share | None

    @property
    def total_text(self) -> str:
        """Empty for a single value, which is its own total."""
        if self.total is None or len(self.items) == 1:
            return ""
        return f"{self.total.volume_ml:.{0 if self.total.volume_ml >= 100 else 2}f}"

    @property
    def share_text(self) -> str:
        if self.total is None:
            return ""
        return f"{self.total.percent_of_icv:.{1 if self.total.percent_of_icv >= 10 else 2}f}"


@dataclass(frozen=True)
class VolumeTable:
    """What was measured on the scan, and what was not."""

    rows: dict[str, VolumeRow]  # by measure; none without a scan

    @property
    def listed(self) -> list[VolumeRow]:
        """The entorhinal cortex can be found in the viewer, but its volume is too unsure to be judged by."""
        return [row for measure, row in self.rows.items() if measure != "entorhinal_cortex"]

    @property
    def has_sides(self) -> bool:
        return any(len(row.items) > 1 for row in self.rows.values())

    @property
    def definitions(self) -> str:
        return " ".join(words for measure, words in _DEFINITIONS.items() if measure in self.rows)

    @property
    def not_assessed(self) -> str:
        """An older model folder, or a mask that was drawn with one, has no cortex and no lesions."""
        names = [f"the {IMAGING[name].name.lower()}" for name in CORTEX if name not in self.rows]
        if len(names) == len(CORTEX):
            names = ["cortical regions"]
        if "white_matter_lesions" not in self.rows:
            names.append("white-matter lesions")
        return f"Not assessed by emad: {', '.join([*names, 'microbleeds', 'infarcts'])} and masses."


@dataclass(frozen=True)
class ReportView:
    report: Report

    @cached_property
    def items(self) -> dict[str, Evidence]:
        return {item.id: item for item in self.report.evidence}

    @property
    def person(self) -> list[str]:
        told = [self.items[name].value_text for name in ("age", "sex") if name in self.items]
        return [*told, *([f"visit of {self.report.date}"] if self.report.date else [])]

    @property
    def title(self) -> str:
        """Tells this report from others, in a browser's tabs, a PDF reader and a file's name."""
        known = [str(part) for part in (self.report.id, self.report.date) if part]
        return " ".join([*known, "emad report"])

    @cached_property
    def headline(self) -> Headline:
        return Headline.of(self.report.diagnosis, self.report.biomarkers, self.report.flags)

    @cached_property
    def flow_sheet(self) -> FlowSheet | None:
        return flow_sheet(self.report)

    @cached_property
    def volumes(self) -> VolumeTable:
        totals = self.report.scan.volumes if self.report.scan else {}
        rows = {}
        for measure in IMAGING.values():
            if items := [item for item in self.group("imaging") if item.measure == measure.id]:
                rows[measure.id] = VolumeRow(measure.name, items, totals.get(measure.id))
        return VolumeTable(rows)

    @property
    def shares(self) -> dict[Stage, float]:
        """Empty unless the scores allow several stages and the model could read them."""
        return self.report.diagnosis.shares or {}

    @property
    def shares_note(self) -> str:
        diagnosis = self.report.diagnosis
        note = "The model's estimate among the stages that the scores allow."
        if diagnosis.shares_without_scan:
            note += " The scan is left out, since it cannot make a stage milder."
        if diagnosis.plausible is None:
            return f"{note} It is not calibrated."
        names = ", ".join(self.items[name].name for name in diagnosis.uncalibrated)
        return f"{note} It is not calibrated for {names}." if names else note

    @cached_property
    def drivers(self) -> dict[str, str]:
        """How each kind of evidence moved the estimate that the report shows, if it shows one. The strongest first."""
        diagnosis = self.report.diagnosis
        if not diagnosis.shares:
            return {}
        estimates = {driver.without: driver.probabilities for driver in diagnosis.drivers}
        if diagnosis.shares_without_scan:
            others = [driver for driver in diagnosis.drivers if driver.without != "imaging"]
            estimates = {driver.without: driver.without_scan for driver in others if driver.without_scan}
        mildest = diagnosis.allowed[0]
        towards_graver = {
            group: round(100 * (shares_among(diagnosis.allowed, estimate)[mildest] - diagnosis.shares[mildest]))
            for group, estimate in estimates.items()
        }
        ranked = sorted(towards_graver.items(), key=lambda pair: -abs(pair[1]))
        return {self._driver_name(group): _effect(diagnosis.allowed, points) for group, points in ranked}

    def _driver_name(self, group: str) -> str:
        """The kind of evidence, with the scores that the model read."""
        if group not in ("cognition", "function", "behaviour"):
            return _DRIVER_NAMES.get(group, group)
        read = [item.name for item in self.group(group) if item.id not in self.report.diagnosis.withheld]
        return f"{_DRIVER_NAMES[group]} ({', '.join(read)})"

    @cached_property
    def markers(self) -> list[Marker]:
        case = Assessment.of_report(self.report)
        markers = []
        for group, name in _MARKERS.items():
            result = case.marker(group)
            items = _gravest_first(present(self.items, result.evidence))
            markers.append(Marker(group + SIGNS[result.status], name, result.status, items))
        return markers

    @property
    def key_findings(self) -> list[Evidence]:
        """Three rated items: the gravest, and from as many kinds of evidence as can be."""
        seen: Counter[str] = Counter()
        ranks = {}
        decisive = [item for marker in self.markers for item in marker.items if item.status != "unrated"]
        rated = [item for item in self.report.evidence if item.status != "unrated" and item.group != "change"]
        others = [item for item in rated if item not in decisive]
        for item in _gravest_first(decisive + others):
            ranks[item.id] = (GRAVEST_FIRST.index(item.status), seen[item.group], _WEIGHTIEST.index(item.group))
            seen[item.group] += 1
        return [self.items[name] for name in sorted(ranks, key=ranks.__getitem__)[:3]]

    @property
    def quality(self) -> str:
        scan = self.report.scan
        if scan is None:
            return "Not recorded" if "icv" in self.items else "No scan"
        return QUALITY_NAMES[scan.quality] + (", mask edited" if scan.edited else "")

    @property
    def scan_caution(self) -> str:
        """What must be said wherever the scan's measurements are shown; mostly nothing."""
        if (scan := self.report.scan) is None:
            return ""
        cautions = {"The scan is doubtful.": scan.quality == "doubtful", "The mask was edited.": scan.edited}
        return " ".join(caution for caution, applies in cautions.items() if applies)

    @property
    def missing(self) -> str:
        listed = ", ".join(self.report.missing)
        return listed and f"{listed[0].upper()}{listed[1:]}."

    @property
    def unread(self) -> str:
        return ", ".join(self.report.unread)

    @property
    def warnings(self) -> list[Finding]:
        """With the conflicts, where the Impression does not state them, as that of an earlier release does not."""
        states_conflicts = any(sentence.topic == "conflict" for sentence in self.impression)
        return self.findings("warning", None) if states_conflicts else self.findings("warning", None, "conflict")

    def findings(self, severity: str, *about: str | None) -> list[Finding]:
        return [each for each in self.report.findings if each.severity == severity and each.about in about]

    def section(self, name: Section) -> list[Sentence]:
        return [sentence for sentence in self.report.sentences if sentence.section == name]

    @property
    def urgent(self) -> list[Sentence]:
        return [sentence for sentence in self.section("Diagnosis") if sentence.topic == "urgent"]

    @property
    def impression(self) -> list[Sentence]:
        return [sentence for sentence in self.section("Diagnosis") if sentence.topic != "urgent"]

    @property
    def remarks(self) -> list[str]:
        """For paper: the reasoning that no table holds."""
        return [sentence.text for sentence in self.section("Reasoning") if not self._repeats_a_table(sentence)]

    def _repeats_a_table(self, sentence: Sentence) -> bool:
        cited = {self.items[name].group for name in sentence.evidence}
        is_on_what_is_missing = sentence.topic == "circumstance" and not cited
        return sentence.topic in (None, "summary", "history", "change") or cited == {"change"} or is_on_what_is_missing

    @property
    def clinical(self) -> dict[str, list[Evidence]]:
        names = {group: name for group, name in GROUP_NAMES.items() if group != "imaging"}
        return {name: self.group(group) for group, name in names.items() if self.group(group)}

    def group(self, group: str) -> list[Evidence]:
        return [item for item in self.report.evidence if item.group == group]

    @property
    def provenance(self) -> list[tuple[str, str]]:
        made = self.report.provenance
        parts = {"Criteria": FRAMEWORK_NAMES[self.report.diagnosis.criteria], "Norms": made.norms, "emad": made.emad}
        return [(name, text) for name, text in parts.items() if text]


def percent(share: float) -> str:
    """A model is never certain."""
    return "<1%" if share < 0.01 else ">99%" if share > 0.99 else f"{100 * share:.0f}%"


def dated_value(item: Evidence) -> str:
    """The value, with its date if it is from an earlier visit."""
    return f"{item.value_text} (from {item.date_text})" if item.earlier else item.value_text


def status_text(item: Evidence) -> str:
    """The status with a sign, which points the way that an abnormal value lies. Empty where none could apply."""
    if item.lapsed:
        return "lapsed"
    if item.group == "change" and item.status == "normal":
        return "beyond noise" if item.direction else "within noise"
    if item.status == "unrated" and (item.cutoff is None or item.group == "genetics"):
        return ""
    if item.value == item.status:  # as for a DaT scan
        return ""
    sign = {"abnormal": {"low": "▼", "high": "▲", None: "!"}[item.direction], "borderline": "◆"}.get(item.status)
    return f"{sign} {item.status}" if sign else item.status


def _effect(allowed: tuple[Stage, ...], points_towards_graver: int) -> str:
    size = abs(points_towards_graver)
    if not size:
        return "No effect"
    mildest, *others = (SHORT_STAGES[stage] for stage in allowed)
    graver = " or ".join(others)
    towards, away = (graver, mildest) if points_towards_graver > 0 else (mildest, graver)
    strength = next(word for least, word in _STRENGTHS.items() if size >= least)
    unit = "percentage point" if size == 1 else "percentage points"
    return f"{strength} towards {towards} rather than {away}, by {size} {unit}"


def _gravest_first(items: list[Evidence]) -> list[Evidence]:
    """Among volumes of one status, the smaller hippocampus leads; otherwise the report's order holds."""

    def rank(item: Evidence) -> tuple[int, bool, float]:
        is_hippocampus = item.marker == "N" and item.group == "imaging"
        return GRAVEST_FIRST.index(item.status), not is_hippocampus, (item.percentile or 0) if is_hippocampus else 0

    return sorted(items, key=rank)
