"""A person's earlier visits, and which of their scans compare with a new one."""

from emad.clinical.carrying import own_visit, visit_name
from emad.core.evidence import Finding
from emad.core.report import EarlierVisit, History, Report

SAME_HEAD = 0.08  # head size does not change in adults, and is measured to a few percent


def history_through(report: Report) -> History:
    """All that the report knew, and then its own visit."""
    return (*report.history, own_visit(report))


def with_comparable_scans(history: History, scan: EarlierVisit) -> tuple[History, list[Finding]]:
    """The history without the volumes that cannot be compared with those of `scan`, and the warnings about that."""
    kept, warnings = [], []
    for earlier in history:
        if "icv" in earlier.items and (why := _why_not_comparable(earlier, scan)):
            warnings.append(f"Volumes are not compared with those of {visit_name(earlier.date)}: {why}")
            clinical = tuple(item for item in earlier.evidence if item.group != "imaging")
            earlier = earlier.model_copy(update={"evidence": clinical})
        kept.append(earlier)
    if any(earlier.mask_edited and "icv" in earlier.items for earlier in kept):
        warnings.append("An earlier scan's mask was edited, so a change in volume may come from the editing.")
    return tuple(kept), [Finding(severity="warning", message=message) for message in warnings]


def _why_not_comparable(earlier: EarlierVisit, scan: EarlierVisit) -> str | None:
    if earlier.segmenter != scan.segmenter:
        return "they were measured by another segmenter. Give that visit its scan again."
    if scan.distortion_correction and earlier.distortion_correction not in (None, scan.distortion_correction):
        return (
            "the two scans differ in distortion correction, which changes their volumes. "
            "Give series with the same correction."
        )
    then, now = earlier.items["icv"], scan.items["icv"]
    if not (then.doubt or now.doubt) and abs(float(now.value) / float(then.value) - 1) > SAME_HEAD:
        return "head size differs between the scans. Check that they show one person."
    return None
