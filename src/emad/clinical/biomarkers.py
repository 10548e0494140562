"""The status of amyloid, tau and neurodegeneration (A/T/N) from the results, and the check for prion-like CSF.

Untested is never negative, and results that disagree are never settled in silence.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from emad.catalogue.measure import AtnGroup
from emad.catalogue.structures import CORTEX
from emad.catalogue.variables import AMYLOID_PET, CSF, EITHER_ELECSYS, STORED_ASSAYS
from emad.clinical.atrophy import has_region_in_doubt
from emad.clinical.items import abnormal, earlier_scan, ids, is_users_own, measured, present, rated, standard, word
from emad.clinical.staging import staging
from emad.clinical.treatment import TREATMENT, is_treated
from emad.core.evidence import Evidence, Items, Status
from emad.core.report import History, Marker

# Each specimen's results, in the order in which they decide it. The first is the laboratory's own reading.
CSF_AMYLOID_RANKS = ("csf_amyloid", "csf_abeta42_40", "csf_ptau181_abeta42", "csf_ttau_abeta42", "csf_abeta42")
PLASMA_AMYLOID_RANKS = ("plasma_amyloid", "plasma_ptau217_abeta42", "plasma_ptau217")
STRONG_RESULTS = (*AMYLOID_PET, "csf_amyloid", "csf_abeta42_40", "csf_ptau181_abeta42")  # and Aβ42 above its range
# The top of each assay's measuring range, in pg/mL.
ABETA42_RANGE = {"elecsys1": 1700, "elecsys2": 2500, EITHER_ELECSYS: 2500}
TOTAL_TAU_RANGE = dict.fromkeys(ABETA42_RANGE, 1300)
PRION_TOTAL_TAU, PRION_RATIO = 1400, 25  # Skillbäck et al. 2014, PMID 24566866
MARKER_OF_STATUS: dict[Status, Marker] = {"abnormal": "positive", "borderline": "borderline", "normal": "negative"}


@dataclass(frozen=True)
class MarkerResult:
    status: Marker
    evidence: tuple[str, ...] = ()  # only the items that bear the status out
    discordant: bool = False  # it is borderline because results disagree
    strong: bool = False  # for amyloid: it rests on a strong result


def amyloid(items: Items) -> MarkerResult:
    """A. Strong results outrank weak ones. Among equals, clear beats borderline, and disagreement gives borderline."""
    results = [result for result in specimen_results(items) if counts(result, items)]
    if is_treated(items):  # treatment needs proven amyloid, and clearing it does not undo the disease
        positive = (name for result in results if result.status == "positive" for name in result.evidence)
        return MarkerResult("positive", (TREATMENT, *positive), strong=True)
    if not results:
        return MarkerResult("unknown")
    deciding = [each for each in results if each.strong] or results
    deciding = [each for each in deciding if each.status != "borderline"] or deciding
    deciding = [each for each in deciding if each.status != "positive" or not _against(each, items)] or deciding
    cited = tuple(name for each in deciding for name in each.evidence)
    found = MarkerResult(deciding[0].status, cited, strong=deciding[0].strong)
    if any(each.status != found.status for each in deciding):
        return MarkerResult("borderline", cited, discordant=True, strong=found.strong)
    if against := ids(_against(found, items)):
        return MarkerResult("borderline", cited + against, discordant=True, strong=found.strong)
    return found


def specimen_results(items: Items) -> list[MarkerResult]:
    """One result for CSF and one for blood; and one for each reading of a PET, and each marker of a user's own."""
    others = [[item] for item in rated_markers(items, "A") if item.id not in CSF_AMYLOID_RANKS or is_users_own(item)]
    specimens = [csf_results(items), *others, blood_results(items)]
    return [specimen_result(results, items) for results in specimens if results]


def specimen_result(results: Sequence[Evidence], items: Items) -> MarkerResult:
    """The first result decides. If it is borderline, the next clear one can make it positive, and never negative."""
    first, clear = results[0], [item for item in results if item.status != "borderline"]
    deciding = [first, *abnormal(clear[:1])]
    return MarkerResult(MARKER_OF_STATUS[deciding[-1].status], ids(deciding), strong=is_strong(first, items))


def counts(result: MarkerResult, items: Items) -> bool:
    """A blood test counts only in a person who is known to be impaired."""
    return not is_by_blood(result) or staging(items).is_impaired or items[result.evidence[0]].impaired_before


def is_by_blood(result: MarkerResult) -> bool:
    return bool(result.evidence) and set(result.evidence) <= set(PLASMA_AMYLOID_RANKS)


def is_strong(result: Evidence, items: Items) -> bool:
    if result.id == "csf_abeta42":
        return result.status == "normal" and _is_above_range(result, ABETA42_RANGE, items)
    return result.id in STRONG_RESULTS


def _against(found: MarkerResult, items: Items) -> list[Evidence]:
    """The results that put a clear status in doubt."""
    if found.status == "negative" and found.strong:
        return [item for item in abnormal(csf_results(items)) if is_strong(item, items)]
    if found.status == "negative":
        warnings = rated(present(items, ("csf_ptau181", "tau_pet", *PLASMA_AMYLOID_RANKS)))
        return [*abnormal(csf_results(items)), *(item for item in warnings if item.status != "normal")]
    if found.status == "positive" and found.evidence == ("csf_abeta42",):  # all CSF proteins can be low together
        return [item for item in present(items, ["csf_ptau181"]) if item.status == "normal"]
    return []


def csf_results(items: Items) -> list[Evidence]:
    """Those that can decide A, the strong ones first."""
    if has_prion_profile(items):
        return []
    results = rated(standard(items, CSF_AMYLOID_RANKS))
    if _has_very_high_tau(items) and "csf_ptau181" not in items:  # a prion profile cannot be excluded
        results = [item for item in results if item.id != "csf_ttau_abeta42"]
    return sorted(results, key=lambda item: not is_strong(item, items))


def blood_results(items: Items) -> list[Evidence]:
    """A number needs two cut-offs, since a single one is for triage."""
    results = [] if has_prion_profile(items) else rated(present(items, PLASMA_AMYLOID_RANKS))
    return [item for item in results if item.id == "plasma_amyloid" or len(item.limits) > 1]


def unrated_csf(items: Items) -> list[Evidence]:
    """CSF values that were supplied, where none of them could decide A."""
    if csf_results(items) or has_prion_profile(items):
        return []
    given = [item for item in present(items, CSF) if item.marker and not item.derived_from]
    return [item for item in given if item.status == "unrated" and not item.lapsed]


def cleared_pet(items: Items) -> list[Evidence]:
    """After treatment, a negative PET shows clearance."""
    scans = present(items, AMYLOID_PET)
    return [] if abnormal(scans) or not is_treated(items) else [item for item in scans if item.status == "normal"]


def tau(items: Items) -> MarkerResult:
    """T. Tau PET outranks the fluids."""
    results = rated_markers(items, "T")
    return _worst([item for item in results if item.id == "tau_pet"] or results)


def neurodegeneration(items: Items, history: History) -> MarkerResult:
    """N. Any abnormal marker makes it positive. Only a look at the brain, with no part in doubt, makes it negative.

    Of the cortex only atrophy counts: many healthy people have a borderline lobe, and normal lobes exclude little.
    N does not rest on an earlier scan, and neither is it negative against one.
    """
    results = [*rated_markers(items, "N"), *abnormal(measured(items, *CORTEX))]
    result, scan = _worst(results), earlier_scan(items, history)
    was_read = any(item.group == "radiology" or item.id == "fdg_pet" for item in results)
    was_measured = any(item.group == "imaging" for item in results) and not has_region_in_doubt(items)
    had_atrophy = scan and abnormal(measured(scan.items, "hippocampus", *CORTEX))
    may_be_negative = (was_read or was_measured) and not had_atrophy
    return result if result.status != "negative" or may_be_negative else MarkerResult("unknown")


def has_prion_profile(items: Items) -> bool:
    """Total tau far out of proportion to p-tau, which also makes the ratios to Aβ42 meaningless."""
    total, phosphorylated = items.get("csf_ttau"), items.get("csf_ptau181")
    if total is None or phosphorylated is None or total.bound == "<" or phosphorylated.bound == ">":
        return False
    if (total.earlier, total.date) != (phosphorylated.earlier, phosphorylated.date):  # two samples
        return False
    return _has_very_high_tau(items) and float(total.value) > PRION_RATIO * float(phosphorylated.value)


def _has_very_high_tau(items: Items) -> bool:
    total = items.get("csf_ttau")
    if total is None or total.bound == "<":
        return False
    return float(total.value) > PRION_TOTAL_TAU or _is_above_range(total, TOTAL_TAU_RANGE, items)


def rated_markers(items: Items, group: AtnGroup) -> list[Evidence]:
    return rated(item for item in items.values() if item.marker == group)


def _worst(results: Sequence[Evidence]) -> MarkerResult:
    for status, marker in MARKER_OF_STATUS.items():
        if supporting := ids(item for item in results if item.status == status):
            return MarkerResult(marker, supporting)
    return MarkerResult("unknown")


def _is_above_range(item: Evidence, tops: dict[str, int], items: Items) -> bool:
    """For an assay whose range is not known here, a result censored at the lowest known top counts."""
    assay = (item.assay if item.earlier else word(items, "csf_assay")) or ""
    top = tops.get(STORED_ASSAYS.get(assay, assay))
    if item.bound == ">":
        return float(item.value) >= min(tops.values())
    return item.bound is None and top is not None and float(item.value) > top
