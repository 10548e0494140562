"""What the page and the PDF both say of a report: its values chosen, ordered and worded for a reader."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from emad.clinical.biomarkers import deciding
from emad.clinical.causes import FRAMEWORK_NAMES
from emad.core.evidence import AtnGroup, Evidence, Finding
from emad.core.report import STAGES, Report, Sentence, Share, Stage
from emad.core.structures import PAIRED, SIDES

STAGE_NAMES = {"CN": "Normal cognition", "MCI": "Mild cognitive impairment", "Dementia": "Dementia"}
GROUP_NAMES = {
    "cognition": "Cognitive tests",
    "function": "Rating and daily function",
    "biomarker": "Biomarkers",
    "genetics": "Genetics",
    "history": "History",
    "person": "Age, sex and education",
    "imaging": "MRI",
    "change": "Change since the prior report",
}
NOT_ASSESSED = "Not assessed: motion, white-matter lesions, microbleeds, infarcts, masses and cortical regions."
_MARKERS: dict[AtnGroup, str] = {"A": "Amyloid", "T": "Tau", "N": "Neurodegeneration"}
_UNREAD = {"biomarker": "biomarkers", "genetics": "genes", "history": "family history", "change": "change"}
_SIGNS = {"positive": "+", "negative": "−", "borderline": "±", "unknown": "?"}
_STATUSES = ("abnormal", "borderline", "normal", "unrated")
_WEIGHTIEST = ("imaging", "cognition", "biomarker", "change", "function", "history")


@dataclass(frozen=True)
class Marker:
    symbol: str  # such as A+
    name: str
    status: str
    items: list[Evidence]  # those that decide it


@dataclass(frozen=True)
class Structure:
    """A row of the table of volumes."""

    name: str
    items: list[Evidence]  # left and right, or one for both
    total: Share | None

    @property
    def total_text(self) -> str:
        return f"{self.total.volume_ml:.{0 if self.total.volume_ml >= 100 else 2}f}" if self.total else ""

    @property
    def share_text(self) -> str:
        return f"{self.total.percent_of_icv:.{1 if self.total.percent_of_icv >= 10 else 2}f}" if self.total else ""


@dataclass(frozen=True)
class Digest:
    report: Report

    @cached_property
    def items(self) -> dict[str, Evidence]:
        return {item.id: item for item in self.report.evidence}

    @property
    def person(self) -> list[str]:
        told = [self.items[name].value_text for name in ("age", "sex") if name in self.items]
        return [*told, *([f"visit of {self.report.date}"] if self.report.date else [])]

    @property
    def stage(self) -> str:
        return STAGE_NAMES.get(self.report.diagnosis.stage, self.report.diagnosis.stage)

    @property
    def stage_heading(self) -> str:
        if self.report.diagnosis.stage == "Undetermined":
            return "Stage"
        return "Stage consistent with" + " (provisional)" * self.report.diagnosis.provisional

    @property
    def probabilities(self) -> dict[Stage, float] | None:
        """An undetermined case shows none."""
        return None if self.report.diagnosis.stage == "Undetermined" else self.report.diagnosis.probabilities

    @property
    def estimate_note(self) -> str:
        diagnosis = self.report.diagnosis
        if diagnosis.plausible is None:
            return "The model's uncalibrated estimate, before the criteria."
        unread = {_UNREAD.get(self.items[name].group, self.items[name].name): None for name in diagnosis.withheld}
        note = "The model's estimate, before the criteria" + (f" and without {', '.join(unread)}" if unread else "")
        if diagnosis.uncalibrated:
            names = ", ".join(self.items[name].name for name in diagnosis.uncalibrated)
            return f"{note}. Plausible: {', '.join(diagnosis.plausible)}. Not calibrated for {names}."
        return f"{note}. Plausible at 90%: {', '.join(diagnosis.plausible)}."

    @property
    def drivers(self) -> list[tuple[str, dict[Stage, float], str]]:
        """Each estimate's name, its probabilities and how far the stage's own moved; the largest move first."""
        diagnosis, whole = self.report.diagnosis, self.probabilities
        if not whole or not diagnosis.drivers or diagnosis.stage == "Undetermined":
            return []
        shown = round(100 * whole[diagnosis.stage])
        moves = [(each, round(100 * each.probabilities[diagnosis.stage]) - shown) for each in diagnosis.drivers]
        rows = [("The estimate", whole, "")]
        for driver, move in sorted(moves, key=lambda pair: -abs(pair[1])):
            name = GROUP_NAMES.get(driver.without, driver.without)
            moved = f"{move:+} pp".replace("-", "−") if move else "none"
            rows.append((f"Without {name if name.isupper() else name.lower()}", driver.probabilities, moved))
        return rows

    @property
    def markers(self) -> list[Marker]:
        statuses = dict(self.report.biomarkers)
        return [
            Marker(group + _SIGNS[statuses[group]], name, statuses[group], _gravest_first(deciding(self.items, group)))
            for group, name in _MARKERS.items()
        ]

    @property
    def key_findings(self) -> list[Evidence]:
        """Three rated items: the gravest, and from as many kinds of evidence as can be."""
        seen: Counter[str] = Counter()
        ranks = {}
        decisive = [item for marker in self.markers for item in marker.items]
        others = [item for item in self.report.evidence if item.status != "unrated" and item not in decisive]
        for item in _gravest_first(decisive + others):
            ranks[item.id] = (_STATUSES.index(item.status), seen[item.group], _WEIGHTIEST.index(item.group))
            seen[item.group] += 1
        return [self.items[name] for name in sorted(ranks, key=ranks.__getitem__)[:3]]

    @property
    def tally(self) -> str:
        counts: Counter[str] = Counter(item.status for item in self.report.evidence if item.status != "unrated")
        if not counts:
            return "No value could be rated."
        listed = ", ".join(f"{counts[status]} {status}" for status in _STATUSES if counts[status])
        return f"Of {counts.total()} rated value{'s' * (counts.total() > 1)}: {listed}."

    @property
    def quality(self) -> str:
        scan = self.report.scan
        if scan is None:
            return "Not recorded" if "icv" in self.items else "No scan"
        return {"passed": "Checks passed", "doubtful": "Doubtful"}[scan.quality] + ", mask edited" * scan.edited

    @property
    def missing(self) -> str:
        listed = ", ".join(self.report.missing)
        return f"{listed[:1].upper()}{listed[1:]}." if listed else "Nothing essential."

    @property
    def conflicts(self) -> list[str]:
        found = [finding.message for finding in self.report.findings if finding.about == "conflict"]
        return [message.removeprefix("Conflicting evidence: ") for message in found]

    def findings(self, severity: str, *about: str | None) -> list[Finding]:
        return [each for each in self.report.findings if each.severity == severity and each.about in about]

    @property
    def sections(self) -> dict[str, list[Sentence]]:
        """The conclusion before the reasoning."""
        sentences = self.report.sentences
        return {
            "Impression": [each for each in sentences if each.section != "Reasoning"],
            "Reasoning": [each for each in sentences if each.section == "Reasoning"],
        }

    @property
    def clinical(self) -> dict[str, list[Evidence]]:
        names = {group: name for group, name in GROUP_NAMES.items() if group not in ("imaging", "change")}
        return {name: self.group(group) for group, name in names.items() if self.group(group)}

    def group(self, group: str) -> list[Evidence]:
        return [item for item in self.report.evidence if item.group == group]

    @property
    def structures(self) -> list[Structure]:
        shares, rows = self.report.scan.volumes if self.report.scan else {}, []
        for name in (*PAIRED, "hippocampal_occupancy", "hippocampal_asymmetry", "brain", "icv"):
            if items := [
                self.items[each] for each in (*(f"{name}_{side}" for side in SIDES), name) if each in self.items
            ]:
                words = items[0].name if name in ("brain", "icv") else name.replace("_", " ").capitalize()
                rows.append(Structure(words, items, shares.get(name)))
        return rows

    @property
    def formulas(self) -> str:
        asymmetry = " Asymmetry is 200 × (left − right) / (left + right)." * ("hippocampal_asymmetry" in self.items)
        return f"Occupancy is hippocampus / (hippocampus + temporal horn).{asymmetry}"

    @property
    def provenance(self) -> list[tuple[str, str]]:
        made = self.report.provenance
        parts = {
            "Criteria": FRAMEWORK_NAMES[self.report.diagnosis.criteria],
            "emad": made.emad,
            "Model": made.model,
            "Segmenter": made.segmenter,
            "Norms": made.norms,
            "Scan checksum": made.scan,
            "Inputs checksum": made.inputs,
        }
        return [(name, text) for name, text in parts.items() if text]

    @property
    def stages(self) -> tuple[Stage, ...]:
        return STAGES


def percent(share: float) -> str:
    """A model is never certain."""
    return "<1%" if share < 0.01 else ">99%" if share > 0.99 else f"{100 * share:.0f}%"


def status_text(item: Evidence) -> str:
    """The status with a sign, which points the way that an abnormal value lies. Empty where none could apply."""
    if item.status == "unrated" and (item.cutoff is None or item.group == "genetics"):
        return ""
    sign = {"abnormal": {"low": "▼", "high": "▲", None: "!"}[item.direction], "borderline": "◆"}.get(item.status)
    return f"{sign} {item.status}" if sign else item.status


def _gravest_first(items: list[Evidence]) -> list[Evidence]:
    """Among volumes of one status, the smaller hippocampus leads; otherwise the report's order holds."""

    def rank(item: Evidence) -> tuple[int, bool, float]:
        is_hippocampus = item.marker == "N" and item.group == "imaging"
        return _STATUSES.index(item.status), not is_hippocampus, (item.percentile or 0) if is_hippocampus else 0

    return sorted(items, key=rank)
