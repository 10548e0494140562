"""What has changed since earlier visits, and whether that makes this visit acute."""

from datetime import date

from oracle.chart import once

SCREENING = ("mmse", "moca", "ace3", "rudas")
# A change up to this many points is noise.
NOISE = {"mmse": 2, "moca": 3, "ace3": 7, "rudas": 2, "adas13": 3.7, "cdr_sb": 0.5, "faq": 2, "iadl": 1, "iadl_of_5": 1}
CROSSWALK, CROSSWALK_NOISE = "crosswalk_change", 3
RISES_WITH_DISEASE = ("adas13", "cdr", "faq", "trails", "lateral_ventricle", "temporal_horn", "white_matter_lesions")


def years(before, after):
    """Between two ISO dates, or None."""
    return (date.fromisoformat(after) - date.fromisoformat(before)).days / 365.25 if before and after else None


def worsening(name, before, after):
    return round((after - before) * (1 if name.startswith(RISES_WITH_DISEASE) else -1), 6)


def changes(chart):
    return [name for name in chart.group("change") if name != "rapid_loss"]


def measured(chart, name):
    return chart.items[name]["derived_from"][0]


def of_volumes(chart):
    return [name for name in changes(chart) if chart.items[measured(chart, name)]["group"] == "imaging"]


def of_scores(chart):
    return [name for name in changes(chart) if name not in of_volumes(chart)]


def has_improved(chart, name):
    item, measure = chart.items[name], measured(chart, name)
    if name == CROSSWALK:
        return item["value"] > CROSSWALK_NOISE
    is_better = worsening(measure, item["prior_value"], chart.value(measure)) < 0
    return item["status"] == "normal" and bool(item["direction"]) and is_better


@once
def declining(chart):
    return [] if chart.affirmed(["delirium"]) else chart.having("abnormal", of_scores(chart))


def without_delirium(chart):
    return [visit for visit in chart.history if not visit.affirmed(["delirium"])]


@once
def rapid_losses(chart):
    """Each date since which 6 MMSE points a year or their equivalent were lost, with the points."""
    if chart.affirmed(["delirium"]):
        return []
    found, tested = [], [visit for visit in without_delirium(chart) if test_pairs(visit, chart)]
    for visit in tested:
        interval = years(visit.date, chart.date)
        if interval is not None and (interval <= 13 / 12 or visit is tested[-1]):
            losses = [points_lost(visit, chart, pair) for pair in test_pairs(visit, chart)]
            found += [(visit.date, lost) for lost in losses if lost >= 6 * max(1, interval - 1 / 12)]
    return found


def test_pairs(visit, chart):
    """The screening tests that two visits share, or else the MMSE of one and the MoCA of the other."""
    then, now = visit.given(SCREENING), chart.given(SCREENING)
    return [(test, test) for test in then if test in now] or swapped_tests(visit, chart)


def swapped_tests(visit, chart):
    then, now = visit.given(["mmse", "moca"]), chart.given(["mmse", "moca"])
    return [(then[0], now[0])] if len(then) == len(now) == 1 and then != now else []


def points_lost(visit, chart, pair):
    return round(_as_mmse(pair[0], visit.value(pair[0])) - _as_mmse(pair[1], chart.value(pair[1])), 1)


def _as_mmse(test, score):
    """The MoCA by Fasnacht et al. 2022."""
    if test != "moca":
        return 0.3 * score if test == "ace3" else score
    if score <= 18:
        return score + 7
    return max(mmse for least, mmse in ((19, 25), (20, 26), (21, 27), (23, 28), (25, 29), (27, 30)) if score >= least)


def rapid_decline(chart):
    return ["rapid_loss"] * bool(rapid_losses(chart)) + chart.saying("onset", "subacute")


def last_value(chart, name):
    return next((visit.value(name) for visit in reversed(chart.history) if visit.has(name)), None)


def was_treated(chart):
    return any(visit.affirmed(["anti_amyloid_treatment"]) for visit in (*chart.history, chart))


def is_on_treatment(chart):
    """Unless a "no" ended it over six months ago."""
    ended = []
    for visit in (*chart.history, chart):
        if visit.new(["anti_amyloid_treatment"]):
            ended = [] if visit.affirmed(["anti_amyloid_treatment"]) else [*ended, visit.date]
    return was_treated(chart) and not (ended and (years(ended[0], chart.date) or 0) > 0.5)


def _acute_illness(chart):
    return chart.affirmed(["delirium"]) + chart.saying("onset", "sudden")


@once
def aria_symptoms(chart):
    signs = chart.affirmed(chart.new(["gait_disorder", "hallucinations"]))
    new = [name for name in signs if chart.history and last_value(chart, name) != "yes"]
    return _acute_illness(chart) + rapid_decline(chart) + new if is_on_treatment(chart) else []


def new_microbleeds(chart):
    before = last_value(chart, "microbleeds")
    are_more = chart.new(["microbleeds"]) and chart.value("microbleeds") > (4 if before is None else before)
    return ["microbleeds"] if are_more and is_on_treatment(chart) else []


def is_acute(chart):
    return bool(_acute_illness(chart) or aria_symptoms(chart))
