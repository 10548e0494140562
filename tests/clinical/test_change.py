"""Change since earlier visits: its noise bands, trends, rapid loss, implausible volumes, and how it is told."""

from datetime import date, timedelta

import pytest
from clinical.builders import rated
from clinical.courses import followed, visits_of
from language.samples import sample_of

from emad.clinical.assessment import Assessment
from emad.clinical.change import IMPLAUSIBLE_CHANGE, changes, implausible_volumes, years_between
from emad.core.evidence import Evidence
from emad.core.report import EarlierVisit

START = date(2020, 1, 1)


def item(name, value):
    if name.startswith(("hippocampus", "lateral_ventricle", "brain")):
        return Evidence(id=name, name=name, group="imaging", value=value, unit="mL", status="normal", labels=(17,))
    return rated(**{name: value})[name]


def day(years):
    return None if years is None else START + timedelta(days=round(365.25 * years + 0.01))


def over(name, values, years):
    """The evidence on change at the last of these visits, by id."""
    history = [
        EarlierVisit(date=day(at), evidence=[item(name, value)]) for value, at in zip(values, years, strict=True)
    ]
    return {each.id: each for each in changes(history[:-1], history[-1].evidence, history[-1].date)}


def change(name, before, after, years=1.0):
    return over(name, [before, after], [0, years])[f"{name}_change"]


@pytest.mark.parametrize(
    ("name", "before", "noise", "worse", "better"),
    [
        ("mmse", 26, 24, 23, 29),
        ("moca", 24, 21, 20, 28),
        ("adas13", 20, 23.7, 24, 16),
        ("cdr_sb", 2, 2.5, 3, 1),
        ("faq", 5, 7, 8, 2),
        ("hippocampus_left", 4, 3.81, 3.79, 4.21),
        ("lateral_ventricle_right", 20, 22, 22.1, 17.9),
        ("brain", 1000, 950, 949, 1051),
    ],
)
def test_only_a_worsening_beyond_noise_is_abnormal(name, before, noise, worse, better):
    found = [change(name, before, after, None) for after in (noise, worse, better)]
    way, back = ("low", "high") if worse < before else ("high", "low")
    assert [(each.status, each.direction) for each in found] == [("normal", None), ("abnormal", way), ("normal", back)]


@pytest.mark.parametrize(("name", "before", "after"), [("hippocampus_left", 4, 3.8), ("adas13", 10.1, 13.8)])
def test_a_change_of_exactly_the_noise_is_no_change(name, before, after):
    assert change(name, before, after).direction is None


@pytest.mark.parametrize(
    ("name", "before", "after", "years", "text"),
    [
        ("mmse", 28, 22, 2, "-3 points a year"),
        ("mmse", 28, 25, 0.5, "-6 points a year"),
        ("mmse", 28, 25, 0.4, "-3 points"),
        ("mmse", 28, 25, 0, "-3 points"),
        ("mmse", 28, 25, None, "-3 points"),
        ("faq", 2, 5, 3, "+1 point a year"),
        ("hippocampus_left", 4, 3.6, 2, "-5% a year"),
        ("brain", 1000, 999.9, 1, "0% a year"),
    ],
)
def test_change_is_yearly_unless_the_interval_is_short_or_unknown(name, before, after, years, text):
    assert change(name, before, after, years).value_text == text


def test_noise_is_judged_on_the_whole_change():
    assert change("mmse", 28, 24, years=4).status == "abnormal"
    assert change("mmse", 28, 26, years=0.5).status == "normal"


def test_only_what_both_visits_measured_is_compared():
    before, after = rated(age=70, mmse=28, moca=25), rated(age=71, mmse=27, faq=3)
    found = changes([EarlierVisit(evidence=tuple(before.values()))], after.values(), None)
    assert [(each.id, each.derived_from) for each in found] == [("mmse_change", ("mmse",)), ("mmse_trend", ("mmse",))]


def test_an_interval_needs_both_dates():
    assert years_between(date(2020, 1, 1), date(2024, 1, 1)) == 4
    assert years_between(None, date(2024, 1, 1)) is None


def test_a_loss_that_ageing_could_explain_is_borderline():
    assert [change("hippocampus_left", 4, 3.7, years).status for years in (1, 6)] == ["abnormal", "borderline"]


@pytest.mark.parametrize(
    ("scores", "slope", "status"),
    [
        ([28, 27, 25, 23, 21], -1.8, "abnormal"),
        ([28, 27, 29, 28, 26], -0.3, "borderline"),
        ([28, 27, 28, 28, 27], -0.1, "normal"),
        ([25, 29, 28, 26, 24], -0.5, "borderline"),
        ([28, 28, 28, 28, 28, 28, 28, 28, 25], -0.2, "borderline"),
        ([20, 29, 25], 2.5, "normal"),
    ],
    ids=str,
)
def test_a_trend_is_the_slope_and_is_judged_from_the_first_visit_too(scores, slope, status):
    trend = over("mmse", scores, range(len(scores)))["mmse_trend"]
    assert (trend.value, trend.status, trend.prior_value, trend.date) == (slope, status, scores[0], START)


@pytest.mark.parametrize(
    ("before", "after", "years", "lost"),
    [
        ({"mmse": 28}, {"mmse": 22}, 1.05, 6),
        ({"mmse": 28}, {"mmse": 23}, 0.3, None),
        ({"mmse": 28}, {"mmse": 22}, 1.5, None),
        ({"mmse": 28}, {"mmse": 15}, 2, 13),
        ({"mmse": 28}, {"mmse": 15}, None, None),
        ({"moca": 27}, {"moca": 20}, 1, None),
        ({"moca": 24}, {"moca": 15}, 1, 6),
        ({"mmse": 28}, {"moca": 14}, 1, 7),
        ({"mmse": 28, "moca": 17}, {"moca": 14}, 1, None),
        ({"ace3": 85}, {"ace3": 65}, 1, 6),
        ({"mmse": 28, "delirium": True}, {"mmse": 20}, 1, None),
    ],
    ids=str,
)
def test_six_mmse_points_in_a_year_or_their_equivalent_are_a_rapid_loss(before, after, years, lost):
    found = changes(
        [EarlierVisit(date=START, evidence=tuple(rated(**before).values()))], rated(**after).values(), day(years)
    )
    assert [-each.value for each in found if each.id == "rapid_loss"] == ([lost] if lost else [])


@pytest.mark.parametrize(
    ("name", "volumes", "doubted"),
    [
        ("hippocampus_left", [3, 3.4], [1]),
        ("hippocampus_left", [3, 2], [1]),
        ("hippocampus_left", [3, 2.5], []),
        ("lateral_ventricle_left", [20, 40], [1]),
        ("lateral_ventricle_left", [20, 15], [1]),
        ("hippocampus_left", [3, 9, 2.9], [1]),
        ("hippocampus_left", [0.7, 3, 2.9], [1]),
    ],
    ids=str,
)
def test_a_change_too_large_to_be_real_is_a_doubt_and_spoils_no_later_scan(name, volumes, doubted):
    history = []
    for year, volume in enumerate(volumes):
        now = item(name, volume)
        if implausible_volumes(history, [now], day(year)):
            now = now.model_copy(update={"doubt": IMPLAUSIBLE_CHANGE})
        found = changes(history, [now], day(year))
        history.append(EarlierVisit(date=day(year), evidence=[now]))
    assert [year for year, visit in enumerate(history) if visit.evidence[0].doubt] == doubted
    assert {each.status for each in found} == {"unrated" if now.doubt else "normal" if doubted else "abnormal"}


def test_each_decline_is_told_from_the_visit_that_it_is_counted_from():
    history = (
        EarlierVisit(date=day(0), evidence=[item("mmse", 29)]),
        EarlierVisit(date=day(2), evidence=[item("mmse", 26), item("faq", 1)]),
    )
    now = [item("mmse", 23), item("faq", 9)]
    case = Assessment.of([*now, *changes(history, now, day(4))], "nia-aa-2018", history=history)
    told = [each.text for each in sample_of(case).sentences if "there is decline" in each.text]
    assert [(text[19:29], "MMSE" in text, "FAQ" in text) for text in told] == [
        (str(day(0)), True, False),
        (str(day(2)), False, True),
    ]


@pytest.mark.parametrize(("before", "after"), [(10, 13.7), (11.1, 14.8), (14.8, 11.1)])
def test_a_course_with_a_change_of_exactly_the_noise_is_stable(before, after):
    """In floating point, 14.8 - 11.1 is just over the ADAS-Cog's 3.7."""
    *_, last = followed(visits_of(f"mmse=26 adas13={before}", f"mmse=26 adas13={after}"))
    assert [conclusion.name for conclusion in last.on("course")] == ["stable"]
