"""The table of what was measured on the scan, with what was not."""

from dataclasses import dataclass

from emad.catalogue.structures import CORTEX, IMAGING
from emad.core.evidence import Evidence
from emad.core.report import Report, Share

_NEVER_ASSESSED = ("microbleeds", "infarcts", "masses")
_DEFINITIONS = {
    "hippocampal_occupancy": "Occupancy is hippocampus / (hippocampus + temporal horn).",
    "hippocampal_asymmetry": "Asymmetry is 200 × (left − right) / (left + right).",
    "white_matter_lesions": "Lesions are as T1 shows them, which is less than FLAIR does.",
    "evans_index": "The Evans index is the width of the frontal horns over the skull's inner width.",
}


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
    rows: list[VolumeRow]  # none without a scan
    definitions: str
    not_assessed: str

    @property
    def listed(self) -> list[VolumeRow]:
        """The entorhinal cortex can be found in the viewer, but its volume is too unsure to be judged by."""
        return [row for row in self.rows if row.items[0].measure != "entorhinal_cortex"]

    @property
    def has_sides(self) -> bool:
        return any(len(row.items) > 1 for row in self.rows)


def volume_table(report: Report) -> VolumeTable:
    imaging = [item for item in report.evidence if item.group == "imaging"]
    measured = {item.measure for item in imaging}
    totals = report.scan.volumes if report.scan else {}
    rows = [
        VolumeRow(measure.name, [item for item in imaging if item.measure == measure.id], totals.get(measure.id))
        for measure in IMAGING.values()
        if measure.id in measured
    ]
    definitions = " ".join(words for measure, words in _DEFINITIONS.items() if measure in measured)
    return VolumeTable(rows, definitions, _not_assessed(measured))


def _not_assessed(measured: set[str]) -> str:
    """An older model folder, or a mask that was drawn with one, has no cortex and no lesions."""
    names = [f"the {IMAGING[name].name.lower()}" for name in CORTEX if name not in measured]
    if len(names) == len(CORTEX):
        names = ["cortical regions"]
    if "white_matter_lesions" not in measured:
        names.append("white-matter lesions")
    *others, last = *names, *_NEVER_ASSESSED
    return f"Not assessed by emad: {', '.join(others)} and {last}."
