"""The next steps, in the order of a work-up: NICE guideline NG97, and Frisoni et al. 2024, PMID 38365381.

The syndrome comes first, then structural imaging, and biomarkers last. An urgent flag has its own step.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

from emad.catalogue.variables import AMYLOID_PET, CSF, EITHER_ELECSYS, MEMORY_TESTS
from emad.clinical import biomarkers
from emad.clinical.biomarkers import PLASMA_AMYLOID_RANKS, amyloid, unrated_csf
from emad.clinical.change import declining_scores
from emad.clinical.conclusion import Conclusion
from emad.clinical.flags import URGENT, Picture
from emad.clinical.items import abnormal, ids, in_group, present, rated, word
from emad.clinical.likely_cause import LEADING_FLAGS, signs_of_alzheimers
from emad.clinical.scores import function_by_scale, global_cdr, rated_tests, staging_evidence
from emad.clinical.staging import CN
from emad.clinical.symptoms import has_decline
from emad.core.evidence import Items
from emad.core.report import Flag

Step = tuple[str, tuple[str, ...]]  # its name, and the evidence that calls for it
MOST_STEPS = 3
_CAUSE_IS_NAMED_BY = (*LEADING_FLAGS, "late")


def urgent_steps(case: Picture, flags: Sequence[Flag]) -> dict[str, Conclusion]:
    """By flag. The MRI for symptoms of ARIA also serves for rapid decline."""
    steps = {flag.id: Conclusion("urgent", f"{flag.id}_step", flag.evidence) for flag in flags if flag.id in URGENT}
    if "aria" in steps and case.staging.acute:
        steps.pop("rapid_decline", None)
    elif "aria" in steps:
        steps["aria"] = Conclusion("urgent", "silent_aria_step", steps["aria"].evidence)
    if "prion_profile" in steps:
        steps.pop("rapid_decline", None)
    return steps


def next_steps(
    case: Picture, flags: Sequence[Flag], conflicts: Sequence[Conclusion], *, has_unread_cells: bool
) -> Conclusion | None:
    """During an acute illness the routine work-up waits."""
    raised = {flag.id: flag for flag in flags}
    if has_unread_cells:  # what a step would ask for may be among them
        steps: list[Step] = [("unread", ())]
    elif case.staging.acute or "prion_profile" in raised:
        steps = []
    else:
        steps = list(islice(_steps(case, raised, conflicts), MOST_STEPS))
    if not steps:
        return None
    evidence = tuple(dict.fromkeys(name for _, names in steps for name in names))
    return Conclusion("next_step", "several" if len(steps) > 1 else "one", evidence, steps=tuple(dict(steps)))


def _steps(case: Picture, raised: dict[str, Flag], conflicts: Sequence[Conclusion]) -> Iterator[Step]:
    items, is_impaired = case.evidence, case.staging.is_impaired
    if "hydrocephalus" in raised:  # it can be treated, whatever the stage
        yield "hydrocephalus", raised["hydrocephalus"].evidence
    if conflicts:
        yield "review", conflicts[0].evidence
    yield from islice(_to_name_the_syndrome(case), 1 if is_impaired else 2)
    if (is_impaired or raised.keys() & set(LEADING_FLAGS)) and "rapid_decline" not in raised:  # its step has an MRI
        yield from _to_see_the_brain(case)
    if "depression" in raised:
        yield "mood", raised["depression"].evidence
    yield from _to_rate_what_was_given(items)
    if is_impaired and not case.is_severe and "rapid_decline" not in raised:  # a treatable cause is sought first
        yield from _to_find_the_cause(case, raised)
    if "young_onset" in raised and word(items, "family_history") == "yes":  # Goldman et al. 2011, PMID 21577118
        yield "genetics", ("family_history",)
    if "amyloid_angiopathy" in raised and "aria" not in raised:
        yield "microbleeds", raised["amyloid_angiopathy"].evidence
    if "vascular" in raised:
        yield "vascular", raised["vascular"].evidence
    is_well = case.staging.allowed == CN and not has_decline(items) and not abnormal(biomarkers.amyloid_results(items))
    if rated_tests(items) and not is_well and not case.is_severe and raised.keys().isdisjoint(URGENT):
        yield "follow_up", staging_evidence(items)


def _to_name_the_syndrome(case: Picture) -> Iterator[Step]:
    items, allowed = case.evidence, case.staging.allowed
    scores, has_memory_test = staging_evidence(items), bool(rated(present(items, MEMORY_TESTS)))
    if not rated_tests(items) and not case.is_severe:
        yield "test", scores
    is_open = len(allowed) > 1
    if is_open and set(function_by_scale(items)) <= {"cdr"}:
        yield "function", scores
    if is_open and "CN" in allowed and word(items, "decline") is None and not declining_scores(items):
        yield "history", scores
    if "CN" in allowed and (is_open or has_decline(items) or declining_scores(items)) and not has_memory_test:
        yield "neuropsychology", scores
    if is_open and global_cdr(items) is None:
        yield "rating", scores


def _to_see_the_brain(case: Picture) -> Iterator[Step]:
    items = case.evidence
    if in_group(items, "radiology"):  # ratings say nothing of the ventricles
        is_unexplained = amyloid(items).status != "positive" and "evans_index" not in case.items
        if word(items, "gait_disorder") == "yes" and is_unexplained:
            yield "hydrocephalus", ("gait_disorder",)
    elif not in_group(case.items, "imaging"):
        yield "scan", staging_evidence(items)
    elif in_doubt := ids(item for item in in_group(items, "imaging") if item.doubt and item.marker):
        yield "scan_review", in_doubt


def _to_rate_what_was_given(items: Items) -> Iterator[Step]:
    result = amyloid(items)
    if result.status == "borderline" and word(items, "csf_assay") == EITHER_ELECSYS:
        yield "elecsys_generation", ("csf_assay",)
    if result.status == "positive" or (result.status == "negative" and result.strong and not unrated_csf(items)):
        return
    unrated = dict[str, tuple[str, ...]]()
    for assay, names in (("csf_assay", CSF), ("plasma_assay", PLASMA_AMYLOID_RANKS)):
        results = [item for item in present(items, names) if item.id != "csf_abeta40"]
        if results and all(item.status == "unrated" and item.cutoff_source is None for item in results):
            unrated["cutoffs" if assay in items or results[0].assay else assay] = ids(results)
    yield from unrated.items()


def _to_find_the_cause(case: Picture, raised: dict[str, Flag]) -> Iterator[Step]:
    """A possible flag asks for its own test, and only a probable one ends the search."""
    items, result = case.evidence, amyloid(case.evidence)
    for name, test in (("lewy_body", "dat_scan"), ("frontotemporal", "fdg_pet")):
        if name in raised and raised[name].certainty == "possible" and test not in items:
            yield test, raised[name].evidence
    is_named = any(flag.id in _CAUSE_IS_NAMED_BY and flag.certainty == "probable" for flag in raised.values())
    is_doubted = result.status == "negative" and not result.strong and signs_of_alzheimers(case.items)
    if result.status == "borderline" or is_doubted:
        yield from _to_confirm(items, result.evidence)
    elif result.status == "unknown" and not is_named and not any(_to_rate_what_was_given(items)):
        blood_would_do = not rated(present(items, PLASMA_AMYLOID_RANKS)) and not abnormal(present(items, ["egfr"]))
        yield "amyloid" if blood_would_do else "amyloid_without_blood", staging_evidence(items)


def _to_confirm(items: Items, evidence: tuple[str, ...]) -> Iterator[Step]:
    """By a strong test that has not been tried."""
    tried = {
        "csf": any(biomarkers.is_strong(item, items) for item in biomarkers.csf_results(items)),
        "pet": bool(rated(present(items, AMYLOID_PET))),
    }
    if untried := [name for name, is_tried in tried.items() if not is_tried]:
        yield f"confirm_by_{'_or_'.join(untried)}", evidence
