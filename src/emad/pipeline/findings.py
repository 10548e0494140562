"""What a reader must be told whatever the decoder writes: conflicts, and what to supply."""

from collections.abc import Iterator

from emad.clinical.assessment import Assessment
from emad.clinical.biomarkers import deciding
from emad.clinical.staging import Items
from emad.clinical.variables import CSF
from emad.core.evidence import Finding
from emad.core.scan import Scan
from emad.core.visit import Visit
from emad.narrative.conclusions import WORDINGS, chosen

SAME_AGE_YEARS = 1.5  # ages are rounded down, and the scan may be months from the visit


def clinical_findings(case: Assessment, trained_ages: tuple[float, float] | None) -> Iterator[Finding]:
    """`trained_ages` is given where the person's age lies outside them."""
    for key in case.conflicts:
        yield _conflict(chosen(WORDINGS[key], None))
    items = case.items
    csf = [items[name] for name in CSF if name in items]
    if csf and "csf_assay" not in items:
        yield _warning("CSF values are unrated, because cut-offs belong to an assay. Supply csf_assay.")
    elif any(item.marker and item.cutoff_source is None and not item.derived_from for item in csf):
        assay = items["csf_assay"].value
        yield _warning(f"CSF values by {assay} vary between laboratories and are unrated. Supply yours with --cutoffs.")
    elif any(item.id == "csf_abeta42" for item in deciding(items, "A")):
        yield from _doubts_about_abeta42(items)
    if "plasma_ptau217" in items and items["plasma_ptau217"].cutoff_source is None:
        yield _warning("Plasma p-tau217 is unrated. Supply plasma_assay, and your laboratory's cut-off with --cutoffs.")
    if "no_norms" in case.circumstances:
        why = next(item.cutoff for item in items.values() if item.labels)
        yield _warning(f"Volumes have no percentile, because {why}.")
    if trained_ages:
        message = (
            f"The model was trained on ages {trained_ages[0]:g} to {trained_ages[1]:g}, so it gives no estimate here."
        )
        yield Finding(severity="info", message=message)


def _doubts_about_abeta42(items: Items) -> Iterator[Finding]:
    """Aβ42 alone is also low in people who make little amyloid of any kind, which only a ratio shows."""
    if "csf_abeta42_40" in items:
        yield _warning(
            "Aβ42/40 is unrated, so Aβ42 alone speaks for CSF amyloid. A cut-off for the ratio would outrank it."
        )
    for ratio in (items[name] for name in ("csf_ptau181_abeta42", "csf_ttau_abeta42") if name in items):
        if {ratio.status, items["csf_abeta42"].status} == {"normal", "abnormal"}:
            alone = items["csf_abeta42"].status
            yield _conflict(f"CSF Aβ42, which decides A, is {alone}, and {ratio.name} is {ratio.status}.")


def missing(case: Assessment) -> tuple[str, ...]:
    groups = {item.group for item in case.items.values()}
    absent = {
        "age": "age" not in case.items,
        "a cognitive test": "cognition" not in groups,
        "CDR or FAQ": "function" not in groups,
        "MRI": "imaging" not in groups,
        "a rated amyloid test": case.biomarkers.A == "unknown",
        "a rated tau test": case.biomarkers.T == "unknown",
    }
    return tuple(name for name, holds in absent.items() if holds)


def header_findings(scan: Scan, visit: Visit) -> list[Finding]:
    """A header that contradicts the values may mean that scan and row are different people's."""
    differences = []
    if scan.age is not None and visit.age is not None and abs(scan.age - visit.age) > SAME_AGE_YEARS:
        differences.append(f"age {scan.age:.0f}, and the clinical values {visit.age:g}")
    if scan.sex and visit.sex and scan.sex != visit.sex:
        differences.append(f"sex {scan.sex}, and the clinical values {visit.sex}")
    return [_warning(f"The scan's header gives {each}. Check that they are one person's.") for each in differences]


def _conflict(message: str) -> Finding:
    return Finding(severity="warning", message=f"Conflicting evidence: {message}", about="conflict")


def _warning(message: str) -> Finding:
    return Finding(severity="warning", message=message)
