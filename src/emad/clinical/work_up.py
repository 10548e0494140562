"""The next step, in the order of a work-up: NICE guideline NG97, and Frisoni et al. 2024, PMID 38365381.

What is urgent comes first, then the syndrome, then structural imaging, and biomarkers last.
"""

from collections.abc import Iterator, Sequence

from emad.catalogue.variables import AMYLOID_PET, CSF, MEMORY_TESTS
from emad.clinical.biomarkers import PLASMA_AMYLOID_RANKS, amyloid
from emad.clinical.change import declining_scores
from emad.clinical.conclusion import Conclusion
from emad.clinical.flags import URGENT
from emad.clinical.items import ids, in_group, present, rated, word
from emad.clinical.scores import function_by_scale, global_cdr, rated_tests, severity, staging_evidence
from emad.clinical.staging import Staging
from emad.core.evidence import Items
from emad.core.report import Flag

Step = tuple[str, tuple[str, ...]]  # its name, and the evidence that calls for it
_CAUSE_IS_NAMED_BY = ("lewy_body", "frontotemporal", "late")


def next_step(
    items: Items,
    staging: Staging,
    flags: Sequence[Flag],
    conflicts: Sequence[Conclusion],
    *,
    has_unread_cells: bool,
    imaged_before: bool,
) -> Conclusion | None:
    name, evidence = next(_steps(items, staging, flags, conflicts, imaged_before), (None, ()))
    if name is None:
        return None
    if has_unread_cells and name not in URGENT:  # what the step would ask for may be among them
        return Conclusion("next_step", "unread")
    return Conclusion("next_step", name, evidence)


def _steps(
    items: Items, staging: Staging, flags: Sequence[Flag], conflicts: Sequence[Conclusion], imaged_before: bool
) -> Iterator[Step]:
    raised = {flag.id: flag.evidence for flag in flags}
    yield from ((name, raised[name]) for name in URGENT if name in raised)
    if "hydrocephalus" in raised:  # it can be treated, whatever the stage
        yield "hydrocephalus", raised["hydrocephalus"]
    if disputed := [each for each in conflicts if each.name != "other_cause"]:
        yield "review", disputed[0].evidence
    if "depression" in raised and staging.is_impaired:
        yield "mood", raised["depression"]
    yield from _to_name_the_syndrome(items, staging)
    yield from _to_rate_what_was_given(items)
    if not staging.is_impaired:
        return
    if not in_group(items, "radiology"):
        if not in_group(items, "imaging") and not imaged_before:
            yield "scan", staging_evidence(items)
        elif in_doubt := ids(item for item in in_group(items, "imaging") if item.doubt and item.marker):
            yield "scan_review", in_doubt
    is_severe = "Dementia" in staging.allowed and severity(items) == "severe"
    if not is_severe and not raised.keys() & set(_CAUSE_IS_NAMED_BY):
        yield from _to_find_the_cause(items)


def _to_name_the_syndrome(items: Items, staging: Staging) -> Iterator[Step]:
    scores = staging_evidence(items)
    if not rated_tests(items):
        yield "test", scores
    if staging.provisional and staging.allowed != ("CN",):
        yield "function", scores
    declining = ids(declining_scores(items))
    if declining and staging.allowed == ("CN",) and not rated(present(items, MEMORY_TESTS)):
        yield "neuropsychology", declining
    if len(staging.allowed) < 2:
        return
    if "CN" in staging.allowed and word(items, "decline") is None and not declining:
        yield "history", scores
    if "CN" in staging.allowed and not rated(present(items, MEMORY_TESTS)):
        yield "neuropsychology", scores
    if global_cdr(items) is None:
        yield "rating", scores
    if set(function_by_scale(items)) == {"cdr"}:
        yield "function", scores


def _to_rate_what_was_given(items: Items) -> Iterator[Step]:
    if amyloid(items).status in ("positive", "negative"):
        return
    for assay, names in (("csf_assay", CSF), ("plasma_assay", PLASMA_AMYLOID_RANKS)):
        results = [item for item in present(items, names) if item.id != "csf_abeta40"]
        if results and all(item.cutoff_source is None for item in results):
            yield "cutoffs" if assay in items or results[0].assay else assay, ids(results)


def _to_find_the_cause(items: Items) -> Iterator[Step]:
    result = amyloid(items)
    has_pet = bool(present(items, AMYLOID_PET))
    if result.status == "unknown":
        yield "amyloid", staging_evidence(items)
    elif result.status == "borderline" and not present(items, CSF):
        yield "csf" if has_pet else "amyloid", result.evidence
    elif result.status == "borderline" and not has_pet:
        yield "pet", result.evidence
