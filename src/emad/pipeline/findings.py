"""A report's warnings and notes on the values, the scan and earlier visits, and its list of what is missing.

None of them depends on what the decoder writes.
"""

import datetime
from collections.abc import Iterator, Sequence

from emad.catalogue.structures import LOBES
from emad.catalogue.variables import CSF, EITHER_ELECSYS
from emad.clinical.assessment import Assessment
from emad.clinical.biomarkers import PLASMA_AMYLOID_RANKS, has_prion_profile
from emad.clinical.change import SHORTEST_INTERVAL_YEARS, last_changes, years_between
from emad.clinical.items import in_group, is_users_own, measured, present, rated, word
from emad.core.errors import Code
from emad.core.evidence import Evidence, Finding, Items
from emad.core.scan import SAME_VISIT_DAYS, Subject
from emad.core.visit import Visit
from emad.language.write.conclusions import plain_wording

SAME_AGE_YEARS = 1.5  # ages are rounded down, and the scan may be months from the visit


def clinical_findings(assessment: Assessment, trained_ages: tuple[float, float] | None) -> Iterator[Finding]:
    """`trained_ages` is given where the person's age lies outside them."""
    for conflict in assessment.on("conflict"):
        message = f"Conflicting evidence: {plain_wording(conflict, assessment.items)}"
        yield Finding(severity="warning", message=message, about="conflict", evidence=conflict.evidence)
    yield from _csf_findings(assessment)
    yield from _plasma_findings(assessment)
    yield from _nfl_findings(assessment)
    if any(each.name in ("no_norms", "beyond_norms") for each in assessment.on("circumstance")):
        why = next(item.cutoff for item in in_group(assessment.items, "imaging") if item.marker and not item.doubt)
        yield _warning(f"Volumes have no percentile, because {why}.")
    elif any(item.status == "unrated" and not item.doubt for item in measured(assessment.items, *LOBES)):
        yield _warning(
            "The lobes are not rated, because these norms do not cover them, so atrophy of the cortex would be missed. "
            "Measure the controls again with this version of emad, and refit the norms."
        )
    if trained_ages:
        youngest, oldest = trained_ages
        yield _note(f"The model was trained on ages {youngest:g} to {oldest:g}, so it gives no estimate here.")


def _csf_findings(assessment: Assessment) -> Iterator[Finding]:
    items = assessment.items
    csf, ratio = [item for item in present(items, CSF) if not item.earlier], items.get("csf_abeta42_40")
    if word(items, "csf_assay") == EITHER_ELECSYS and any(item.status == "borderline" for item in csf):
        yield _input_warning(
            "The two generations of the Elecsys differ in their cut-offs, and a value near either is borderline. "
            "Give csf_assay as elecsys1 or elecsys2."
        )
    if csf and "csf_assay" not in items:
        yield _input_warning("CSF values are unrated, because cut-offs belong to an assay. Supply csf_assay.")
    elif lacking := [item.name for item in csf if item.marker and not item.cutoff_source and not item.derived_from]:
        names, assay = ", ".join(lacking), items["csf_assay"].value
        yield _input_warning(
            f"There is no default cut-off by {assay} for {names}. Supply your laboratory's cut-off.", "give_cutoffs"
        )
    elif assessment.marker("A").evidence == ("csf_abeta42",) and ratio and ratio.cutoff_source is None:
        yield _input_warning(
            "Aβ42/40 is unrated, so Aβ42 alone speaks for CSF amyloid. A cut-off for the ratio would outrank it."
        )


def _plasma_findings(assessment: Assessment) -> Iterator[Finding]:
    results = [item for item in present(assessment.items, PLASMA_AMYLOID_RANKS) if not item.earlier]
    if results and all(item.status == "unrated" and item.cutoff_source is None for item in results):
        yield _input_warning(
            "Plasma p-tau217 is unrated. Supply plasma_assay (lumipulse or alzpath), or another assay's cut-offs.",
            "give_cutoffs",
        )
    elif rated(results) and assessment.biomarkers.A == "unknown" and not has_prion_profile(assessment.items):
        yield _warning(
            "The blood test does not decide amyloid status. It does so only in a person who is known to be impaired, "
            "and with two cut-offs."
        )


def _nfl_findings(assessment: Assessment) -> Iterator[Finding]:
    nfl = assessment.items.get("plasma_nfl")
    if nfl and nfl.status == "unrated" and not nfl.earlier and not is_users_own(nfl):
        yield _input_warning(
            "Plasma NfL is unrated, because its limits need the age and hold for the Simoa assay alone. "
            "Give plasma_assay as simoa, or your laboratory's cut-off.",
            "give_cutoffs",
        )


def missing(assessment: Assessment) -> tuple[str, ...]:
    """What was supplied is never called missing, and a cell that was not read could hold anything."""
    if assessment.unread:
        return ()
    items = assessment.items
    markers = {item.marker for item in items.values()}
    absent = {
        "age": "age" not in items,
        "a cognitive test": not in_group(items, "cognition"),
        "a measure of daily function": not in_group(items, "function"),
        "MRI": not in_group(items, "imaging") and not in_group(items, "radiology"),
        "an amyloid test": "A" not in markers and not present(items, PLASMA_AMYLOID_RANKS),
        "a tau test": "T" not in markers,
    }
    return tuple(name for name, holds in absent.items() if holds)


def header_findings(subject: Subject, visit: Visit) -> list[Finding]:
    """A scan whose header does not fit its visit may be another person's, or another year's."""
    differences = []
    if subject.age is not None and visit.age is not None and abs(subject.age - visit.age) > SAME_AGE_YEARS:
        differences.append(f"age {subject.age:.0f}, and the clinical values {visit.age:g}")
    if subject.sex and visit.sex and subject.sex != visit.sex:
        differences.append(f"sex {subject.sex}, and the clinical values {visit.sex}")
    messages = (f"The scan's header gives {each}. Check that they are one person's." for each in differences)
    return [*map(scan_warning, messages), *date_findings(subject.date, visit.date, "header")]


def date_findings(scanned: datetime.date | None, visited: datetime.date | None, told_by: str) -> list[Finding]:
    """Research data often has shifted dates, so the scan itself is not put in doubt."""
    if scanned is None or visited is None or abs((scanned - visited).days) <= SAME_VISIT_DAYS:
        return []
    months = round(abs((scanned - visited).days) / 30.44)
    side = "after" if scanned > visited else "before"
    message = f"By its {told_by}, the scan was taken {months} months {side} the visit. Check that it is this visit's."
    return [_input_warning(message)]


def history_findings(visit: Visit, items: Items, implausible: Sequence[Evidence]) -> Iterator[Finding]:
    """For a visit that has earlier ones."""
    if implausible:
        names = ", ".join(item.name.lower() for item in implausible)
        yield scan_warning(
            f"The change since the last scan is too large to be real, so these are not rated: {names}. "
            "Check the outlines on both scans, and that they show one person."
        )
    intervals = [years_between(change.date, visit.date) for change in last_changes(items)]
    if not intervals:
        yield _note("No score or volume of this visit can be compared with an earlier one.")
    elif None in intervals:
        yield _warning("Change is given in all and not a year, because a visit has no date.")
    elif any(years is not None and years < SHORTEST_INTERVAL_YEARS for years in intervals):
        yield _note("A change over less than six months is given in all, and not a year.")
    if visit.id is None:
        yield _warning("Neither report has an id, so it cannot be confirmed that the prior one is the same person's.")


def _note(message: str) -> Finding:
    return Finding(severity="info", message=message)


def scan_warning(message: str) -> Finding:
    return Finding(severity="warning", message=message, about="scan")


def _warning(message: str) -> Finding:
    return Finding(severity="warning", message=message)


def _input_warning(message: str, code: Code | None = None) -> Finding:
    return Finding(severity="warning", message=message, about="input", code=code)
