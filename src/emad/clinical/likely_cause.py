"""The Impression's cause, and what speaks against it. `causes` has the verdict of the chosen framework."""

from collections.abc import Iterator

from emad.clinical import biomarkers
from emad.clinical.atrophy import hippocampal_ratings
from emad.clinical.biomarkers import amyloid, tau
from emad.clinical.causes import SHORT_OF_ALZHEIMERS
from emad.clinical.conclusion import Conclusion
from emad.clinical.flags import Picture
from emad.clinical.items import abnormal, ids, in_group, present, word
from emad.clinical.scores import amnesia, impaired_tests
from emad.clinical.staging import CN, Allowed
from emad.clinical.symptoms import is_amnestic
from emad.clinical.treatment import TREATMENT, is_treated
from emad.core.evidence import Items
from emad.core.report import AtrophyPattern, CauseNote, Flag

LEADING_FLAGS = ("lewy_body", "frontotemporal")
ALZHEIMERS = ("alzheimers", "typical_alzheimers", "treated", "cleared")  # the causes that put it down to that disease
NOT_ALZHEIMERS = ("not_alzheimers", "less_likely", "no_pathology")


def leading_flags(case: Picture, flags: tuple[Flag, ...]) -> list[Flag]:
    """Those that are the likely cause of an impairment."""
    probable = [flag for flag in flags if flag.id in LEADING_FLAGS and flag.certainty == "probable"]
    return probable if case.staging.is_impaired else []


def amyloid_as_cause(
    case: Picture, stages: Allowed, verdict: Conclusion, *, has_other_cause: bool
) -> Conclusion | None:
    """What part Alzheimer's disease plays. None where nothing is known of it, and nothing else needs explaining."""
    items, result = case.evidence, amyloid(case.evidence)
    if result.status == "positive":
        return _with_positive_amyloid(case, stages, verdict, has_other_cause)
    if result.status == "negative":
        name = "no_pathology" if stages == CN else "not_alzheimers" if result.strong else "less_likely"
        return Conclusion("cause", name, result.evidence)
    if result.status == "borderline":
        return Conclusion("cause", "disputed" if result.discordant else "borderline", result.evidence)
    if has_other_cause or not case.staging.is_impaired or case.staging.acute or biomarkers.has_prion_profile(items):
        return None
    signs = signs_of_alzheimers(case.items)
    return Conclusion("cause", "suspected" if signs else "unknown", ids(present(items, signs)))


def _with_positive_amyloid(case: Picture, stages: Allowed, verdict: Conclusion, has_other_cause: bool) -> Conclusion:
    items = case.evidence
    markers, taus = amyloid(items).evidence, tau(items)
    if has_other_cause:
        return Conclusion("cause", "co_pathology", markers)
    if is_treated(items) and stages != CN:  # treatment is given only for impairment
        cleared = ids(biomarkers.cleared_pet(items))
        return Conclusion("cause", "cleared" if cleared else "treated", (TREATMENT, *cleared), quoted=cleared)
    if stages == CN:
        return Conclusion("cause", "at_risk", markers)
    if not case.staging.is_impaired or case.staging.acute or biomarkers.has_prion_profile(items):
        return Conclusion("cause", "pathology", markers)
    if taus.status == "negative":
        return Conclusion("cause", "without_tau", (*markers, *taus.evidence))
    if verdict.name in SHORT_OF_ALZHEIMERS:
        return Conclusion("cause", "short_of_criteria", markers)
    markers += taus.evidence if taus.status == "positive" else ()
    if typical := _typical(case.items):
        return Conclusion("cause", "typical_alzheimers", (*markers, *ids(present(items, typical))), quoted=markers)
    return Conclusion("cause", "alzheimers", markers)


def signs_of_alzheimers(items: Items) -> tuple[str, ...]:
    """Those that point to it whatever the amyloid."""
    return (*_typical(items), *(["fdg_pet"] if word(items, "fdg_pet") == "temporoparietal" else []))


def _typical(items: Items) -> tuple[str, ...]:
    memory, atrophy = amnesia(items), ids(abnormal(hippocampal_ratings(items)))
    return (*memory, *atrophy) if memory and atrophy else ()


def cause_notes(items: Items) -> tuple[CauseNote, ...]:
    result = amyloid(items)
    notes: dict[CauseNote, object] = {
        "by_blood_test": biomarkers.is_by_blood(result),
        "cleared": biomarkers.cleared_pet(items),
        "csf_not_rated": result.status == "negative" and biomarkers.unrated_csf(items),
    }
    return tuple(note for note, holds in notes.items() if holds)


def caveats(case: Picture, cause: Conclusion | None, pattern: AtrophyPattern | None) -> Iterator[Conclusion]:
    """What speaks against the cause, or was given less weight."""
    items = case.evidence
    result, name = amyloid(items), cause.name if cause else ""
    if not is_treated(items):
        yield from _results_not_followed(items)
    if lapsed := ids(item for item in items.values() if item.lapsed and not item.derived_from):
        yield Conclusion("caveat", "amyloid_lapsed", lapsed)
    if weakened := _raised_beside_poor_kidneys(items):
        yield Conclusion("caveat", "kidneys", ("egfr", *weakened), quoted=weakened)
    if word(items, "presentation") == "language" and impaired_tests(items):
        yield Conclusion("caveat", "aphasia", ("presentation",))
    metabolism = word(items, "fdg_pet")
    if result.status == "negative":
        raised = [*abnormal(present(items, tau(items).evidence))]
        if against := ids([*raised, *present(items, ["fdg_pet"] if metabolism == "temporoparietal" else [])]):
            yield Conclusion("caveat", "despite_negative_amyloid", against)
        if unrated := ids(biomarkers.unrated_csf(items)):
            yield Conclusion("caveat", "csf_not_rated", unrated)
    if name in ALZHEIMERS:
        if word(items, "presentation") == "visuospatial":
            yield Conclusion("caveat", "posterior_presentation", ("presentation",))
        if metabolism in ("frontotemporal", "occipital", "other"):
            yield Conclusion("caveat", "atypical_metabolism", ("fdg_pet",))
        has_been_small = abnormal(hippocampal_ratings(case.items))  # also on the last scan
        if is_amnestic(items) is not False and not has_been_small and (spared := _spared_hippocampi(items)):
            is_posterior = pattern is not None and pattern.id == "posterior"
            yield Conclusion("caveat", "hippocampal_sparing" if is_posterior else "no_atrophy", spared)


def _results_not_followed(items: Items) -> Iterator[Conclusion]:
    result = amyloid(items)
    for voice in biomarkers.specimen_results(items):
        differs = voice.status not in ("borderline", result.status) and set(voice.evidence).isdisjoint(result.evidence)
        if differs or result.status == "unknown":
            name = f"overruled_{voice.status}" if biomarkers.counts(voice, items) else "blood_test_needs_impairment"
            yield Conclusion("caveat", name, voice.evidence)


def _raised_beside_poor_kidneys(items: Items) -> tuple[str, ...]:
    markers = present(
        items, (*biomarkers.PLASMA_AMYLOID_RANKS, "plasma_nfl") if abnormal(present(items, ["egfr"])) else ()
    )
    return ids(item for item in markers if item.status == "borderline" and not item.earlier)


def _spared_hippocampi(items: Items) -> tuple[str, ...]:
    """Their ratings, if all are normal and current, and neither has been seen to shrink."""
    ratings = hippocampal_ratings(items)
    is_current = not any(item.earlier for item in ratings) and not any(item.doubt for item in items.values())
    moves = [item for item in in_group(items, "change") if item.measure == "hippocampus"]
    is_shrinking = any(move.status != "normal" for move in moves)
    return ids(ratings) if {item.status for item in ratings} == {"normal"} and is_current and not is_shrinking else ()
