"""The flow sheet of visits, and the plots over time that go with it."""

from dataclasses import replace

import pytest

from emad.outputs.charts import course_panels
from emad.outputs.flow_sheet import flow_sheet
from emad.outputs.page import page
from emad.outputs.shapes import Label
from emad.outputs.view_model import status_text
from emad.pipeline.history import history_through
from emad.readers.tables.table_visits import read_visit


def last_report(reporter, *visits, scans=()):
    """The visits are a year apart, from 2021. The first ones have the scans."""
    history = ()
    for year, values in enumerate(visits):
        visit, _ = read_visit(None, None, f"id=a sex=male age={70 + year} date={2021 + year}-03-04 {values}".split())
        report = reporter.report(visit, scans[year] if year < len(scans) else None, history, ())
        history = history_through(report)
    return report


def rows(report):
    return {row.name: row for row in flow_sheet(report).rows}


def shrunk(measured, share):
    volumes = measured.volumes
    return replace(measured, volumes=volumes | {"hippocampus_left": share * volumes["hippocampus_left"]})


def test_every_score_that_was_ever_measured_stays_with_its_trend(reporter):
    report = last_report(reporter, "mmse=29 gds15=4", "mmse=26", "mmse=22", "faq=9")
    found = rows(report)
    assert (found["MMSE"].cells, found["GDS-15"].cells) == (["29", "26", "22", "–"], ["4", "–", "–", "–"])
    verdict = found["MMSE"].verdict
    assert (verdict.change.value, verdict.change.status, verdict.period) == (-3.5, "abnormal", "until 2023-03-04")
    assert course_panels(report)[0].plots[0].verdict == verdict
    assert page(report, None).count("until 2023-03-04") == 2  # in the table, and over the plot


def test_a_volume_that_changed_stays_after_a_visit_without_a_scan(reporter, measured):
    found = rows(last_report(reporter, "mmse=29", "mmse=28", "mmse=28", scans=(measured, shrunk(measured, 0.88))))
    (name,) = [name for name in found if name.endswith("mL")]
    row = found[name]
    assert (name, row.cells[-1], row.verdict.period) == ("Left hippocampus, mL", "–", "until 2022-03-04")
    assert (row.verdict.change.value, row.verdict.change.status) == (pytest.approx(-12, abs=0.3), "abnormal")


def test_a_fall_after_a_rise_is_shown_and_not_the_flat_trend(reporter):
    report = last_report(reporter, "mmse=22", "mmse=28", "mmse=29", "mmse=23")
    verdict = rows(report)["MMSE"].verdict
    assert (verdict.change.value, status_text(verdict.change), verdict.period) == (-6, "▼ abnormal", "since 2023-03-04")
    assert course_panels(report)[0].plots[0].verdict == verdict


def test_a_rating_that_changed_has_a_row(reporter):
    found = rows(last_report(reporter, "mmse=26 microbleeds=1 fazekas=1", "mmse=26 microbleeds=11 fazekas=1"))
    assert found["Microbleeds"].cells == ["1", "11"] and "Fazekas grade" not in found


def test_a_value_in_brackets_has_its_reason(reporter):
    report = last_report(reporter, "mmse=27", "mmse=15 delirium=yes", "mmse=26")
    assert rows(report)["MMSE"].cells == ["27", "(15)", "26"]
    assert "taken in delirium (2022-03-04)" in page(report, None)
    assert flow_sheet(last_report(reporter, "mmse=27", "mmse=26")).key == ""


def test_left_and_right_are_plotted_over_time_side_by_side_on_one_axis(reporter, measured):
    report = last_report(reporter, "", "", "", scans=(measured, shrunk(measured, 0.85), shrunk(measured, 0.7)))
    left, right, *_ = course_panels(report)[-1].plots
    assert (left.title, right.title) == ("Left hippocampus", "Right hippocampus")
    ticks = [
        [each for each in plot.chart.shapes if isinstance(each, Label) and each.anchor == "end"]
        for plot in (left, right)
    ]
    assert ticks[0] and ticks[0] == ticks[1]
