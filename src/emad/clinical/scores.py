"""The clinical findings of a visit: decline, cognition, amnesia, daily function and severity."""

from typing import Literal

from emad.catalogue.variables import LAWTON, MEMORY_TESTS
from emad.clinical.change import declining_scores
from emad.clinical.items import abnormal, ids, in_group, present, rated, reported, score, standard, word
from emad.core.evidence import Evidence, Items
from emad.core.report import Severity

Cognition = Literal["normal", "borderline", "impaired", "marked"]
Function = Literal["kept", "doubtful", "lost"]

# For each scale: the score from which function is doubtful, and the score from which it is lost.
FUNCTION_LIMITS = {"cdr": (1, 1), "cdr_sb": (3, 4.5), "faq": (6, 9)}
BOX_BANDS = {3: 16, 2: 9.5, 1: 4.5, 0.5: 0.5, 0: 0}  # the least sum of boxes for each CDR: O'Bryant et al. 2008
# The least score in mild and in moderate dementia: NICE TA217 for the MMSE, and their equivalents on the MoCA.
SEVERITY_LIMITS = {"mmse": (21, 10), "moca": (14, 3)}
LITTLE_SCHOOLING_UNDER_YEARS = 9
MOST_FAQ_IN_MILD_DEMENTIA = 20  # emad's own figure


def has_decline(items: Items) -> bool:
    """By the history or, unless the history denies it, by falling scores or a change in behaviour."""
    if answer := word(items, "decline"):
        return answer == "yes"
    return bool(declining_scores(items) or reported(items, "behaviour_change"))


def is_amnestic(items: Items) -> bool | None:
    """Whether memory is the leading complaint. None if the history does not say."""
    if presentation := word(items, "presentation"):
        return presentation == "memory"
    return {"yes": True, "no": False, None: None}[word(items, "amnestic")]


def leading_symptom(items: Items) -> tuple[str, ...]:
    """The item that `is_amnestic` went by."""
    return ids(present(items, ("presentation", "amnestic")))[:1]


def rated_tests(items: Items) -> list[Evidence]:
    return rated(in_group(items, "cognition"))


def staging_scores(items: Items) -> list[Evidence]:
    return [*rated_tests(items), *in_group(items, "function")]


def staging_evidence(items: Items) -> tuple[str, ...]:
    return ids(staging_scores(items))


def cognition(items: Items) -> Cognition | None:
    """The worst test counts. None without a rated test."""
    tests = rated_tests(items)
    if any(test.marked for test in tests):
        return "marked"
    if impaired_tests(items):
        return "impaired"
    if any(test.status != "normal" for test in tests):
        return "borderline"
    return "normal" if tests else None


def impaired_tests(items: Items) -> list[Evidence]:
    return [] if lone_low_test(items) else abnormal(rated_tests(items))


def lone_low_test(items: Items) -> Evidence | None:
    """One impaired test that nothing else bears out, as many healthy people have. It counts as borderline."""
    tests = rated_tests(items)
    low, normal = abnormal(tests), ids(test for test in tests if test.status == "normal")
    if len(low) != 1 or not normal or len(normal) != len(tests) - 1:
        return None
    is_doubted = low[0].id not in MEMORY_TESTS or not set(normal).isdisjoint(MEMORY_TESTS)
    is_well = function(items) == "kept" and not has_decline(items)
    return low[0] if low[0].near_limit and is_doubted and is_well else None


def failed_memory_tests(items: Items) -> tuple[str, ...]:
    return ids(test for test in impaired_tests(items) if test.id in MEMORY_TESTS)


def amnesia(items: Items) -> tuple[str, ...]:
    """The evidence of an amnestic presentation: the history, or a failed memory test that it does not deny."""
    return () if is_amnestic(items) is False else (*leading_symptom(items), *failed_memory_tests(items))


def has_subjective_decline(items: Items) -> bool:
    """Decline is felt, and nothing shows it: Jessen et al. 2014, PMC4317324."""
    has_normal_tests = cognition(items) == "normal" and bool(rated(present(items, MEMORY_TESTS)))
    has_other_signs = word(items, "behaviour_change") == "yes" or word(items, "presentation") not in (None, "memory")
    is_unseen = has_normal_tests and function(items) == "kept" and not has_other_signs and not declining_scores(items)
    return word(items, "decline") == "yes" and is_unseen


def function(items: Items) -> Function | None:
    """The worst scale counts, unless another contradicts it. None if nothing measures it."""
    if disagreeing_scales(items):
        return "doubtful"
    levels = function_by_scale(items).values()
    worst_first: tuple[Function, ...] = ("lost", "doubtful", "kept")
    return next((level for level in worst_first if level in levels), None)


def function_by_scale(items: Items) -> dict[str, Function]:
    levels: dict[str, Function] = {}
    for name, (doubtful, lost) in FUNCTION_LIMITS.items():
        if (points := score(items, name)) is not None:
            levels[name] = "lost" if points >= lost else "doubtful" if points >= doubtful else "kept"
    if independent := word(items, "independent"):
        levels["independent"] = "kept" if independent == "yes" else "lost"
    # Lawton's scale also counts tasks that a person never did, or that the body prevents, so a low score needs support.
    for scale in standard(items, LAWTON):
        if scale.status == "normal":
            levels[scale.id] = "kept"
        elif abnormal(rated_tests(items)):
            levels[scale.id] = "lost" if scale.status == "abnormal" else "doubtful"
        elif has_decline(items):
            levels[scale.id] = "doubtful"
    return levels


def scales_that_show(level: Function, items: Items) -> tuple[str, ...]:
    """A global CDR of 0.5 covers both MCI and very mild dementia, so it takes no side."""
    names = (name for name, found in function_by_scale(items).items() if found == level)
    return tuple(name for name in names if (name, items[name].value) != ("cdr", 0.5))


def disagreeing_scales(items: Items) -> tuple[str, ...]:
    lost, kept = scales_that_show("lost", items), scales_that_show("kept", items)
    return (*lost, *kept) if lost and kept else ()


def low_lawton(items: Items) -> list[Evidence]:
    return [scale for scale in standard(items, LAWTON) if scale.status != "normal"]


def global_cdr(items: Items) -> float | None:
    """As given, or else by the bands of its sum of boxes."""
    cdr, boxes = score(items, "cdr"), score(items, "cdr_sb")
    if cdr is not None or boxes is None:
        return cdr
    return next(rating for rating, least in BOX_BANDS.items() if boxes >= least)


def is_rated_dementia(items: Items) -> bool:
    """Whether the CDR or its sum of boxes is itself in the range of dementia."""
    levels = function_by_scale(items)
    return "lost" in (levels.get("cdr"), levels.get("cdr_sb"))


def severity(items: Items) -> Severity | None:
    """How severe a dementia would be: by the CDR, or else by a screening test. Never mild beside a severe score."""
    grades, cdr = _severity_by_test(items), global_cdr(items)
    if cdr is not None:
        grades.insert(0, "severe" if cdr == 3 else "moderate" if cdr == 2 else "mild")
    if not grades:
        return None
    is_very_dependent = cdr is None and (score(items, "faq") or 0) > MOST_FAQ_IN_MILD_DEMENTIA
    return None if grades[0] == "mild" and ("severe" in grades or is_very_dependent) else grades[0]


def _severity_by_test(items: Items) -> list[Severity]:
    """The bands assume some schooling, and no aphasia."""
    schooling = score(items, "education_years")
    has_little_schooling = schooling is not None and schooling < LITTLE_SCHOOLING_UNDER_YEARS
    if has_little_schooling or word(items, "presentation") == "language":
        return []
    return [
        "mild" if points >= mild else "moderate" if points >= moderate else "severe"
        for name, (mild, moderate) in SEVERITY_LIMITS.items()
        if (points := score(items, name)) is not None
    ]
