"""What does not fit: conflicts, where values contradict one another, and caveats, which qualify a conclusion."""

from collections.abc import Iterator, Sequence

from emad.catalogue.variables import CDR, SCREENING_TESTS
from emad.clinical import biomarkers, scores
from emad.clinical.atrophy import hippocampal_atrophy, hippocampal_ratings
from emad.clinical.causes import ALZHEIMERS
from emad.clinical.change import declining_scores
from emad.clinical.conclusion import Conclusion
from emad.clinical.flags import Picture
from emad.clinical.items import abnormal, having, ids, in_group, present, score, word
from emad.clinical.staging import CN, allowed_without_cdr, clinicians_stage, stage_words, staging_by_scores
from emad.clinical.treatment import is_treated
from emad.core.evidence import Items
from emad.core.report import AtrophyPattern

# By the CDR's scoring rules, no pattern of boxes outside these sums gives that rating.
POSSIBLE_BOXES = {0: (0, 3), 0.5: (0.5, 15), 1: (2.5, 15.5), 2: (7, 15), 3: (10, 18)}
_FAZEKAS_GRADES = {"normal": (0, 1), "borderline": (2,), "abnormal": (3,)}  # by the status of the lesion volume


def clinical_conflicts(items: Items) -> list[Conclusion]:
    """Those that bear on the stage."""
    return [*_with_clinician(items), *(Conclusion("conflict", name, cited) for name, cited in _among_scores(items))]


def _with_clinician(items: Items) -> Iterator[Conclusion]:
    stated, allowed = clinicians_stage(items), staging_by_scores(items).allowed
    if stated and allowed and stated[0] not in allowed:
        words = {"before": stage_words(stated), "now": stage_words(allowed)}
        cited = scores.staging_evidence(items)
        yield Conclusion("conflict", "clinician_disagrees", ("clinical_stage", *cited), words=words, quoted=cited)
    elif stated == CN and (marked := ids(test for test in scores.rated_tests(items) if test.marked)):
        yield Conclusion("conflict", "normal_with_marked_test", ("clinical_stage", *marked), quoted=marked)


def _among_scores(items: Items) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The name and the evidence of each conflict among the scores and the history."""
    cdr, boxes, tests = scores.global_cdr(items), score(items, "cdr_sb"), scores.rated_tests(items)
    rating = ids(present(items, CDR))[:1]
    scales = {name: level for name, level in scores.function_by_scale(items).items() if name not in rating}
    not_kept = tuple(name for name, level in scales.items() if level != "kept")
    impaired = ids(scores.impaired_tests(items))

    if cdr == 0 and (impaired or not_kept):
        yield "normal_rating", rating + impaired + not_kept
    if cdr != 0 and (disagreeing := scores.disagreeing_scales(items)):
        yield "function_disagrees", disagreeing
    # A screening test can be normal in mild dementia, and not beyond it.
    normal_screening = ids(test for test in present(items, SCREENING_TESTS) if test.status == "normal")
    if cdr is not None and cdr >= 2 and normal_screening:
        yield "advanced_rating_with_normal_test", rating + normal_screening
    if "cdr" in items and cdr is not None and boxes is not None:
        least, most = POSSIBLE_BOXES[cdr]
        if not least <= boxes <= most:
            yield "impossible_boxes", CDR

    if cdr is None and scores.cognition(items) == "normal" and not allowed_without_cdr("normal", items):
        yield "impaired_function_with_normal_tests", not_kept + ids(tests)
    if cdr != 0 and scores.cognition(items) == "marked" and scores.function(items) == "kept" and scales:
        yield "marked_test_with_kept_function", (*ids(test for test in tests if test.marked), *scales)

    signs = (*impaired, *(rating if cdr else ()), *not_kept)
    if word(items, "decline") == "no" and signs:
        yield "no_decline", ("decline", *signs)
    if word(items, "decline") == "no" and (declining := declining_scores(items)):
        yield "no_decline_with_measured_decline", ("decline", *ids(declining))
    if "presentation" in items and word(items, "amnestic") == ("no" if scores.is_amnestic(items) else "yes"):
        yield "presentation_disagrees", ("presentation", "amnestic")
    if word(items, "other_cause") == "yes":
        yield "other_cause", ("other_cause",)


def amyloid_conflicts(case: Picture) -> Iterator[Conclusion]:
    items, result = case.items, case.amyloid
    if result.discordant:
        yield Conclusion("conflict", "amyloid_disagrees", result.evidence)
    for reading, *numbers in filter(None, (biomarkers.csf_results(items), biomarkers.blood_results(items))):
        if reading.id not in ("csf_amyloid", "plasma_amyloid") or not numbers:
            continue
        by_numbers = biomarkers.specimen_result(numbers, items)
        is_named = result.discordant and set(by_numbers.evidence) <= set(result.evidence)
        if {reading.value, by_numbers.status} == {"positive", "negative"} and not is_named:
            yield Conclusion("conflict", "reading_contradicted", (reading.id, *by_numbers.evidence))


def imaging_conflicts(items: Items) -> Iterator[Conclusion]:
    """T1 shows less than the FLAIR that a grade is read on, so the two conflict only two grades apart."""
    grade, volume = items.get("fazekas"), items.get("white_matter_lesions")
    if not (grade and volume and volume.status in _FAZEKAS_GRADES) or grade.earlier or volume.earlier:
        return
    if all(abs(float(grade.value) - each) >= 2 for each in _FAZEKAS_GRADES[volume.status]):
        yield Conclusion("conflict", "fazekas_contradicted", (grade.id, volume.id))


def caveats(case: Picture, causes: Sequence[Conclusion], pattern: AtrophyPattern | None) -> Iterator[Conclusion]:
    """What was given less weight, and what speaks against the first of the likely causes or against the stage."""
    items = case.items
    if not is_treated(items):
        yield from _results_not_followed(case)
    if lapsed := ids(item for item in items.values() if item.lapsed and not item.derived_from):
        yield Conclusion("caveat", "amyloid_lapsed", lapsed)
    blood = present(items, (*biomarkers.PLASMA_AMYLOID_RANKS, "plasma_nfl"))
    weakened = ids(item for item in blood if item.status == "borderline" and not item.earlier)
    if weakened and abnormal(present(items, ["egfr"])):
        yield Conclusion("caveat", "kidneys", ("egfr", *weakened), quoted=weakened)
    if word(items, "presentation") == "language" and scores.impaired_tests(items):
        yield Conclusion("caveat", "aphasia", ("presentation",))

    if case.amyloid.status == "negative":
        raised_tau = ids(abnormal(present(items, biomarkers.tau(items).evidence)))
        if against := raised_tau + having(items, "fdg_pet", "temporoparietal"):
            yield Conclusion("caveat", "despite_negative_amyloid", against)
        if unrated := ids(biomarkers.unrated_csf(items)):
            yield Conclusion("caveat", "csf_not_rated", unrated)

    if causes and causes[0].name in ALZHEIMERS:
        if word(items, "presentation") == "visuospatial":
            yield Conclusion("caveat", "posterior_presentation", ("presentation",))
        if word(items, "fdg_pet") in ("frontotemporal", "occipital", "other"):
            yield Conclusion("caveat", "atypical_metabolism", ("fdg_pet",))
        if scores.is_amnestic(items) is not False and (spared := _spared_hippocampi(case)):
            is_posterior = pattern is not None and pattern.id == "posterior"
            yield Conclusion("caveat", "hippocampal_sparing" if is_posterior else "no_atrophy", spared)

    own = staging_by_scores(items).allowed
    if case.staging.carried_from and own and set(own).isdisjoint(case.staging.allowed):
        yield Conclusion("caveat", "milder_scores", scores.staging_evidence(items), words={"now": stage_words(own)})


def _results_not_followed(case: Picture) -> Iterator[Conclusion]:
    result = case.amyloid
    for each in biomarkers.specimen_results(case.items):
        differs = each.status not in ("borderline", result.status) and set(each.evidence).isdisjoint(result.evidence)
        if differs or result.status == "unknown":
            name = f"overruled_{each.status}" if biomarkers.counts(each, case.items) else "blood_test_needs_impairment"
            yield Conclusion("caveat", name, each.evidence)


def _spared_hippocampi(case: Picture) -> tuple[str, ...]:
    """Their ratings, if all are normal and current, and neither has been seen to be small or to shrink."""
    ratings = hippocampal_ratings(case.items)
    is_normal = all(item.status == "normal" for item in ratings) and not hippocampal_atrophy(case.with_last_scan)
    is_current = not any(item.earlier for item in ratings) and not any(item.doubt for item in case.items.values())
    changes = [item for item in in_group(case.items, "change") if item.measure == "hippocampus"]
    return ids(ratings) if is_normal and is_current and all(item.status == "normal" for item in changes) else ()
