"""The next steps, in the order of a work-up: NICE guideline NG97, and Frisoni et al. 2024, PMID 38365381.

The syndrome comes first, then structural imaging, and biomarkers last. An urgent flag has its own step.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

from emad.catalogue.variables import AMYLOID_PET, CSF, EITHER_ELECSYS, MEMORY_TESTS
from emad.clinical import biomarkers
from emad.clinical.biomarkers import PLASMA_AMYLOID_RANKS, unrated_csf
from emad.clinical.causes import signs_of_alzheimers
from emad.clinical.change import declining_scores
from emad.clinical.conclusion import Conclusion
from emad.clinical.flags import LEADING_FLAGS, URGENT, Picture
from emad.clinical.items import abnormal, ids, in_group, present, rated, word
from emad.clinical.scores import function_by_scale, global_cdr, has_decline, rated_tests, staging_evidence
from emad.clinical.staging import CN

Step = tuple[str, tuple[str, ...]]  # its name, and the evidence that calls for it
MOST_STEPS = 3
_CAUSE_IS_NAMED_BY = (*LEADING_FLAGS, "late")


def urgent_step(case: Picture, flag: str) -> list[Conclusion]:
    """The MRI for symptoms of ARIA, or for a prion profile, also serves for rapid decline."""
    has_mri = "prion_profile" in case.flags or ("aria" in case.flags and case.staging.acute)
    if flag == "rapid_decline" and has_mri:
        return []
    name = "silent_aria" if flag == "aria" and not case.staging.acute else flag
    return [Conclusion("urgent", f"{name}_step", case.flags[flag].evidence)]


def next_steps(case: Picture, conflicts: Sequence[Conclusion], *, has_unread_cells: bool) -> list[Conclusion]:
    """One conclusion that lists them, if there are any. During an acute illness the routine work-up waits."""
    steps: list[Step] = []
    if has_unread_cells:  # what a step would ask for may be among them
        steps = [("unread", ())]
    elif not case.staging.acute and "prion_profile" not in case.flags:
        steps = list(islice(_steps(case, conflicts), MOST_STEPS))
    if not steps:
        return []
    evidence = tuple(dict.fromkeys(name for _, names in steps for name in names))
    return [Conclusion("next_step", "several" if len(steps) > 1 else "one", evidence, steps=tuple(dict(steps)))]


def _steps(case: Picture, conflicts: Sequence[Conclusion]) -> Iterator[Step]:
    items, raised, is_impaired = case.items, case.flags, case.staging.is_impaired
    if "hydrocephalus" in raised:  # it can be treated, whatever the stage
        yield "hydrocephalus", raised["hydrocephalus"].evidence
    if to_review := [conflict for conflict in conflicts if conflict.name != "other_cause"]:
        yield "review", to_review[0].evidence
    yield from islice(_to_name_the_syndrome(case), 1 if is_impaired else 2)
    if (is_impaired or raised.keys() & set(LEADING_FLAGS)) and "rapid_decline" not in raised:  # its step has an MRI
        yield from _to_see_the_brain(case)
    if "depression" in raised:
        yield "mood", raised["depression"].evidence
    yield from _to_rate_what_was_given(case)
    if is_impaired and not case.is_severe and "rapid_decline" not in raised:  # a treatable cause is sought first
        yield from _to_find_the_cause(case)
    if "young_onset" in raised and word(items, "family_history") == "yes":  # Goldman et al. 2011, PMID 21577118
        yield "genetics", ("family_history",)
    if "amyloid_angiopathy" in raised and "aria" not in raised:
        yield "microbleeds", raised["amyloid_angiopathy"].evidence
    if "vascular" in raised:
        yield "vascular", raised["vascular"].evidence
    amyloid_results = biomarkers.rated_markers(items, "A") + present(items, PLASMA_AMYLOID_RANKS)
    is_well = case.staging.allowed == CN and not has_decline(items) and not abnormal(amyloid_results)
    if rated_tests(items) and not is_well and not case.is_severe and raised.keys().isdisjoint(URGENT):
        yield "follow_up", staging_evidence(items)


def _to_name_the_syndrome(case: Picture) -> Iterator[Step]:
    items, allowed = case.items, case.staging.allowed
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
    items = case.items
    if in_group(items, "radiology"):  # ratings say nothing of the ventricles
        is_unexplained = case.amyloid.status != "positive" and "evans_index" not in case.with_last_scan
        if word(items, "gait_disorder") == "yes" and is_unexplained:
            yield "hydrocephalus", ("gait_disorder",)
    elif not in_group(case.with_last_scan, "imaging"):
        yield "scan", staging_evidence(items)
    elif in_doubt := ids(item for item in in_group(items, "imaging") if item.doubt and item.marker):
        yield "scan_review", in_doubt


def _to_rate_what_was_given(case: Picture) -> Iterator[Step]:
    items, result = case.items, case.amyloid
    if result.status == "borderline" and word(items, "csf_assay") == EITHER_ELECSYS:
        yield "elecsys_generation", ("csf_assay",)
    if result.status == "positive" or (result.status == "negative" and result.strong and not unrated_csf(items)):
        return
    unrated: dict[str, tuple[str, ...]] = {}
    for assay, names in (("csf_assay", CSF), ("plasma_assay", PLASMA_AMYLOID_RANKS)):
        results = [item for item in present(items, names) if item.id != "csf_abeta40"]
        if results and all(item.status == "unrated" and item.cutoff_source is None for item in results):
            unrated["cutoffs" if assay in items or results[0].assay else assay] = ids(results)
    yield from unrated.items()


def _to_find_the_cause(case: Picture) -> Iterator[Step]:
    """A possible flag asks for its own test, and only a probable one ends the search."""
    items, raised, result = case.items, case.flags, case.amyloid
    for name, test in (("lewy_body", "dat_scan"), ("frontotemporal", "fdg_pet")):
        if name in raised and raised[name].certainty == "possible" and test not in items:
            yield test, raised[name].evidence
    is_named = any(flag.id in _CAUSE_IS_NAMED_BY and flag.certainty == "probable" for flag in raised.values())
    is_doubted = result.status == "negative" and not result.strong and signs_of_alzheimers(case)
    if result.status == "borderline" or is_doubted:  # confirm it by a strong test that has not been tried
        strong_csf = [item for item in biomarkers.csf_results(items) if biomarkers.is_strong(item, items)]
        results = {"csf": strong_csf, "pet": rated(present(items, AMYLOID_PET))}
        if untried := [test for test in results if not results[test]]:
            yield f"confirm_by_{'_or_'.join(untried)}", result.evidence
    elif result.status == "unknown" and not is_named and not any(_to_rate_what_was_given(case)):
        blood_would_do = not rated(present(items, PLASMA_AMYLOID_RANKS)) and not abnormal(present(items, ["egfr"]))
        yield "amyloid" if blood_would_do else "amyloid_without_blood", staging_evidence(items)
