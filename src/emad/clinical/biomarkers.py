"""A, T and N from the evidence. Untested is never negative."""

from collections.abc import Iterable
from dataclasses import dataclass

from emad.catalogue.measure import AtnGroup
from emad.catalogue.variables import AMYLOID_PET
from emad.clinical.atrophy import cortical_atrophy, has_region_in_doubt
from emad.clinical.items import ids, present, rated, word
from emad.clinical.staging import CN, staging
from emad.core.evidence import Evidence, Items, Status
from emad.core.report import Marker

CSF_AMYLOID_RANKS = ("csf_abeta42_40", "csf_ptau181_abeta42", "csf_ttau_abeta42", "csf_abeta42")
PLASMA_AMYLOID_RANKS = ("plasma_ptau217_abeta42", "plasma_ptau217")
# The top of each assay's measuring range, in pg/mL.
ABETA42_RANGE = {"elecsys": 1700, "elecsys2": 2500}
TOTAL_TAU_RANGE = {"elecsys": 1300, "elecsys2": 1300}
PRION_TOTAL_TAU, PRION_RATIO = 1400, 25  # Skillbäck et al. 2014, PMID 24566866
_MARKER_OF: dict[Status, Marker] = {"abnormal": "positive", "borderline": "borderline", "normal": "negative"}


@dataclass(frozen=True)
class MarkerResult:
    status: Marker
    evidence: tuple[str, ...] = ()  # only the items that bear the status out
    discordant: bool = False  # it is borderline because clear results disagree


def marker_result(items: Items, group: AtnGroup) -> MarkerResult:
    return {"A": amyloid, "T": tau, "N": neurodegeneration}[group](items)


def amyloid(items: Items) -> MarkerResult:
    """CSF and PET rank alike. A blood test counts only without them, and only in an impaired person."""
    others = [item for item in _marking(items, "A") if item.id not in CSF_AMYLOID_RANKS]
    results = [*csf_amyloid(items), *others]
    if is_treated(items):  # treatment needs proven amyloid, and clearing it does not undo the disease
        return MarkerResult("positive", ("anti_amyloid_treatment", *ids(r for r in results if r.status == "abnormal")))
    if not results and not has_prion_profile(items):
        results = [item for item in plasma_amyloid(items) if _is_of_impaired_person(item, items)]
    clear = [item for item in results if item.status != "borderline"]
    if len({item.status for item in clear}) > 1:
        return MarkerResult("borderline", ids(clear), discordant=True)
    return _worst(clear or results)


def tau(items: Items) -> MarkerResult:
    results = _marking(items, "T")
    return _worst([item for item in results if item.id == "tau_pet"] or results)


def neurodegeneration(items: Items) -> MarkerResult:
    """Any abnormal marker makes it positive. Only a look at the brain, with no part in doubt, makes it negative.

    Of the cortex only atrophy counts: many healthy people have a borderline lobe, and normal lobes exclude little.
    """
    results = [*_marking(items, "N"), *cortical_atrophy(items)]
    result = _worst(results)
    was_read = any(item.group == "radiology" or item.id == "fdg_pet" for item in results)
    was_measured = any(item.group == "imaging" for item in results) and not has_region_in_doubt(items)
    return MarkerResult("unknown") if result.status == "negative" and not (was_read or was_measured) else result


def amyloid_results(items: Items) -> list[Evidence]:
    """Of every kind, whether or not they decide A."""
    return [item for item in items.values() if item.marker == "A" or item.id in PLASMA_AMYLOID_RANKS]


def csf_amyloid(items: Items) -> list[Evidence]:
    """The one result that speaks for the CSF, if any does."""
    if has_prion_profile(items):
        return []
    abeta42 = items.get("csf_abeta42")
    if abeta42 and abeta42.status == "normal" and _is_above_range(abeta42, ABETA42_RANGE, items):
        return [abeta42]
    results = rated(present(items, CSF_AMYLOID_RANKS))
    if _has_very_high_tau(items) and "csf_ptau181" not in items:  # a prion profile cannot be excluded
        results = [item for item in results if item.id != "csf_ttau_abeta42"]
    return _best_ranked(results)


def plasma_amyloid(items: Items) -> list[Evidence]:
    """The one result that speaks for the blood, if any does."""
    return _best_ranked(item for item in rated(present(items, PLASMA_AMYLOID_RANKS)) if _has_two_cutoffs(item))


def has_prion_profile(items: Items) -> bool:
    """Total tau far out of proportion to p-tau, which also makes the ratios to Aβ42 meaningless."""
    total, phosphorylated = items.get("csf_ttau"), items.get("csf_ptau181")
    if total is None or phosphorylated is None or total.bound == "<" or phosphorylated.bound == ">":
        return False
    if (total.earlier, total.date) != (phosphorylated.earlier, phosphorylated.date):  # two samples
        return False
    return _has_very_high_tau(items) and float(total.value) > PRION_RATIO * float(phosphorylated.value)


def is_treated(items: Items) -> bool:
    return word(items, "anti_amyloid_treatment") == "yes"


def cleared_pet(items: Items) -> list[Evidence]:
    """After treatment, a negative PET shows clearance."""
    return [item for item in present(items, AMYLOID_PET) if item.status == "normal" and is_treated(items)]


def _has_very_high_tau(items: Items) -> bool:
    total = items.get("csf_ttau")
    if total is None or total.bound == "<":
        return False
    return float(total.value) > PRION_TOTAL_TAU or _is_above_range(total, TOTAL_TAU_RANGE, items)


def _marking(items: Items, group: AtnGroup) -> list[Evidence]:
    return rated(item for item in items.values() if item.marker == group)


def _best_ranked(results: Iterable[Evidence]) -> list[Evidence]:
    """A borderline result yields to a clear one of a lower rank."""
    return sorted(results, key=lambda item: item.status == "borderline")[:1]


def _worst(results: list[Evidence]) -> MarkerResult:
    for status, marker in _MARKER_OF.items():
        if supporting := ids(item for item in results if item.status == status):
            return MarkerResult(marker, supporting)
    return MarkerResult("unknown")


def _is_of_impaired_person(blood_test: Evidence, items: Items) -> bool:
    """Where this visit leaves the question open, the earlier ones answer it."""
    now = staging(items)
    return now.is_impaired or (blood_test.impaired_before and now.allowed != CN)


def _has_two_cutoffs(item: Evidence) -> bool:
    return len(item.limits) > 1


def _is_above_range(item: Evidence, tops: dict[str, int], items: Items) -> bool:
    """For an assay whose range is not known here, a result censored at the lowest known top counts."""
    assay = item.assay if item.earlier else word(items, "csf_assay")
    top = tops.get(assay or "")
    if item.bound == ">":
        return float(item.value) >= min(tops.values())
    return item.bound is None and top is not None and float(item.value) > top
