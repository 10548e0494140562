"""The stages that tests, function and history allow, by the tables under "Stage" in docs/criteria.md."""

import re

from oracle import change
from oracle.change import SCREENING
from oracle.chart import once

CN, MCI, DEMENTIA = "CN", "MCI", "Dementia"
ORDER = (CN, MCI, DEMENTIA)
ANY, IMPAIRED = {CN, MCI, DEMENTIA}, {MCI, DEMENTIA}
MEMORY = ("logical_memory_delayed", "craft_story_delayed", "ravlt_immediate")
# The highest score that is marked, impaired and borderline, and how far each falls after 8 years of school or fewer.
LIMITS = {"mmse": (20, 23, 26), "moca": (13, 22, 25), "ace3": (58, 82, 87), "rudas": (-1, 22, 22)}
FALL = {"mmse": 3, "moca": 3, "ace3": 10, "rudas": 0}
MARKED_WITH_LITTLE_SCHOOL = {"mmse": 13, "moca": 6, "ace3": 35}  # a score under this
WITHOUT_CDR = {
    "normal": {"kept": {CN}, "unknown": ANY, "doubtful": set(), "lost": set()},
    "borderline": {"kept": {CN, MCI}, "unknown": ANY, "doubtful": IMPAIRED, "lost": {DEMENTIA}},
    "impaired": {"kept": {MCI}, "unknown": IMPAIRED, "doubtful": IMPAIRED, "lost": {DEMENTIA}},
    "marked": {"kept": IMPAIRED, "unknown": IMPAIRED, "doubtful": IMPAIRED, "lost": {DEMENTIA}},
}
NORMAL_TESTS_WITH_DECLINE = {"kept": {CN, MCI}, "unknown": ANY, "doubtful": IMPAIRED, "lost": IMPAIRED}
LAWTON = ("iadl", "iadl_of_5")
# The best scores at which function is doubtful and lost.
FUNCTION = {"cdr": (1, 1), "cdr_sb": (3, 4.5), "faq": (6, 9), "iadl": (7, 4), "iadl_of_5": (4, 2)}
SCALES = (*FUNCTION, "independent")
SEVERITIES = ("mild", "moderate", "severe")
SEVERITY_BANDS = {"mmse": (21, 10), "moca": (14, 3)}  # the least scores that are mild and moderate


def in_words(stages):
    words = {CN: "normal cognition", MCI: "MCI", DEMENTIA: "dementia"}
    return "open" if len(stages) == 3 else " or ".join(words[stage] for stage in ORDER if stage in stages)


def screening_result(chart, name):
    """The status of a screening test, and whether it is marked. A simulated or a user's cut-off is taken as given."""
    item, score = chart.items[name], chart.value(name)
    if item["cutoff_source"] and not re.search(r"et al\.|emad's own", item["cutoff_source"]):
        return item["status"], item["marked"]
    school = int(chart.value("education_years")) if chart.has("education_years") else 12
    marked, impaired, borderline = (limit - (FALL[name] if school <= 8 else 0) for limit in LIMITS[name])
    if name == "mmse" and school >= 16:
        impaired = 26
    if name in MARKED_WITH_LITTLE_SCHOOL and school <= 4:
        marked = impaired = MARKED_WITH_LITTLE_SCHOOL[name] - 1
    return "abnormal" if score <= impaired else "borderline" if score <= borderline else "normal", score <= marked


def _level_as_rated(chart, name):
    item = chart.items[name]
    status, marked = screening_result(chart, name) if name in SCREENING else (item["status"], item["marked"])
    return "marked" if marked else "impaired" if status == "abnormal" else status


@once
def lone_test(chart):
    """The one impaired test that counts as borderline, in a list."""
    tests = chart.rated(chart.group("cognition"))
    low = [name for name in tests if _level_as_rated(chart, name) != "normal"]
    if len(low) != 1 or len(tests) < 2 or _level_as_rated(chart, low[0]) != "impaired":
        return []
    is_corroborated = has_declined(chart) or {scale_level(chart, name) for name in chart.given(SCALES)} != {"kept"}
    lacks_a_second = low[0] in MEMORY and len(chart.rated(MEMORY)) < 2
    return low if chart.items[low[0]]["near_limit"] and not is_corroborated and not lacks_a_second else []


def tests_at(chart, *levels):
    """The rated tests that count as "normal", "borderline", "impaired" or "marked"."""
    return [name for name, level in _test_levels(chart).items() if level in levels]


@once
def _test_levels(chart):
    levels = {name: _level_as_rated(chart, name) for name in chart.rated(chart.group("cognition"))}
    return levels | dict.fromkeys(lone_test(chart), "borderline")


def worst_test(chart):
    return next((level for level in reversed(WITHOUT_CDR) if tests_at(chart, level)), None)


def impaired_tests(chart):
    return tests_at(chart, "impaired", "marked")


def has_declined(chart):
    if chart.has("decline"):
        return chart.value("decline") == "yes"
    return bool(change.declining(chart) or chart.affirmed(["behaviour_change"]))


def amnestic(chart):
    """True, False, or None where the history does not say."""
    if chart.has("presentation"):
        return chart.value("presentation") == "memory"
    return chart.value("amnestic") == "yes" if chart.has("amnestic") else None


def scale_level(visit, name):
    if name == "independent":
        return "kept" if visit.value(name) == "yes" else "lost"
    doubtful, lost = (change.worsening(name, limit, visit.value(name)) >= 0 for limit in FUNCTION[name])
    return "lost" if lost else "doubtful" if doubtful else "kept"


def low_lawton(chart):
    return [name for name in chart.given(LAWTON) if scale_level(chart, name) != "kept"]


def function_at(chart, *levels):
    """The measures by which function is "kept", "doubtful" or "lost"."""
    found = {name: scale_level(chart, name) for name in chart.given(SCALES)}
    if not impaired_tests(chart):
        found |= dict.fromkeys(low_lawton(chart), "doubtful" if has_declined(chart) else "not counted")
    return [name for name, level in found.items() if level in levels]


def kept_function(chart):
    """A global CDR of 0.5 takes no side."""
    return [name for name in function_at(chart, "kept") if (name, chart.value(name)) != ("cdr", 0.5)]


@once
def function(chart):
    if function_at(chart, "lost") and kept_function(chart):
        return "doubtful"
    return next((level for level in ("lost", "doubtful", "kept") if function_at(chart, level)), "unknown")


def rating(visit):
    """The CDR, or what its sum of boxes stands for."""
    if visit.has("cdr") or not visit.has("cdr_sb"):
        return visit.value("cdr")
    bands = ((0, 0), (0.5, 0.5), (1, 4.5), (2, 9.5), (3, 16))
    return max(rating for rating, least in bands if visit.value("cdr_sb") >= least)


def is_subjective(chart):
    has_more_than_a_complaint = (
        change.declining(chart)
        or chart.affirmed(["behaviour_change"])
        or chart.value("presentation") not in (None, "memory")
    )
    tests_well = worst_test(chart) == "normal" and bool(chart.rated(MEMORY)) and function(chart) == "kept"
    return chart.value("decline") == "yes" and tests_well and not has_more_than_a_complaint


def is_rated_demented(chart):
    return chart.within("cdr", 1, 3) or chart.within("cdr_sb", 4.5, 18)


def is_dementia_in_doubt(chart):
    in_doubt = chart.value("other_cause") == "yes" or chart.within("gds15", 11, 15)
    return (in_doubt or (rating(chart) == 0.5 and not impaired_tests(chart))) and not is_rated_demented(chart)


@once
def by_scores(chart):
    """The stages that this visit's scores and history allow."""
    if chart.affirmed(["delirium"]):
        return set()
    allowed = _without_rating(chart) if rating(chart) is None else _with_rating(chart, rating(chart))
    return IMPAIRED if allowed == {DEMENTIA} and is_dementia_in_doubt(chart) else allowed


def _with_rating(chart, cdr):
    test, daily = worst_test(chart), function(chart)
    if cdr == 0:
        return set() if test == "marked" or (test == "impaired" and has_declined(chart)) or daily != "kept" else {CN}
    if daily == "lost" or is_rated_demented(chart):
        return {DEMENTIA}
    if is_subjective(chart):
        return {CN, MCI}
    low_mmse_alone = chart.within("mmse", 0, 23) and chart.group("function") == ["cdr"]
    return IMPAIRED if daily == "doubtful" or test == "marked" or low_mmse_alone else {MCI}


def _without_rating(chart):
    test, daily = worst_test(chart), function(chart)
    if test is None or chart.value("onset") == "sudden":
        return set()
    allowed = (NORMAL_TESTS_WITH_DECLINE if test == "normal" and has_declined(chart) else WITHOUT_CDR[test])[daily]
    return allowed - IMPAIRED if chart.value("decline") == "no" else allowed


def clinicians_stage(chart):
    return None if chart.affirmed(["delirium"]) else chart.value("clinical_stage")


def own_stages(chart):
    """Before earlier visits narrow them."""
    if not (stage := clinicians_stage(chart)):
        return by_scores(chart)
    return set() if stage == CN and (tests_at(chart, "marked") or by_scores(chart) == {DEMENTIA}) else {stage}


def own_severity(chart):
    """Of a dementia, by this visit's scores; None where it is withheld."""
    bands = [sum(chart.value(name) < least for least in SEVERITY_BANDS[name]) for name in chart.given(SEVERITY_BANDS)]
    if rating(chart) is not None:
        band = max(int(rating(chart)) - 1, 0)
    elif bands and not chart.within("education_years", 0, 8.99) and chart.value("presentation") != "language":
        band = bands[0]
    else:
        return None
    is_belied = 2 in bands or (rating(chart) is None and chart.within("faq", 21, 30))
    return None if band == 0 and is_belied else SEVERITIES[band]
