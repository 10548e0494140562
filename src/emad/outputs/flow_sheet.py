"""The table that a follow-up opens with: a column for each visit, and a row for what was found at them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from emad.clinical.carrying import visit_name
from emad.clinical.change import is_of_volume, last_changes, trends
from emad.clinical.course import own_visit
from emad.clinical.staging import stage_words
from emad.core.evidence import Evidence
from emad.core.report import Biomarkers, EarlierVisit, Report

MOST_COLUMNS = 6
SIGNS = {"positive": "+", "negative": "−", "borderline": "±", "unknown": "?"}
NOT_MEASURED = "–"


@dataclass(frozen=True)
class FlowRow:
    name: str
    cells: list[str]
    change: Evidence | None = None  # what is made of them


@dataclass(frozen=True)
class FlowSheet:
    title: str
    remark: str
    dates: list[str]
    rows: list[FlowRow]


def flow_sheet(report: Report) -> FlowSheet | None:
    """With many visits, it has the first and the latest ones. The plots have them all."""
    if not report.history:
        return None
    visits = [*report.history, own_visit(report)]
    shown = visits if len(visits) <= MOST_COLUMNS else [visits[0], *visits[1 - MOST_COLUMNS :]]
    remark = f"{len(visits)} visits" + (
        "" if shown is visits else f"; the first and the last {MOST_COLUMNS - 1} are shown"
    )
    dates = [str(visit.date or "No date") for visit in shown]
    return FlowSheet(f"Since {visit_name(visits[0].date)}", remark, dates, list(_rows(report, shown)))


def _rows(report: Report, visits: Sequence[EarlierVisit]) -> Iterator[FlowRow]:
    """Every score that has a trend, and the volumes that have changed."""
    stages = [stage_words(visit.stages) for visit in visits]
    yield FlowRow("Stage", [stage[0].upper() + stage[1:] for stage in stages])
    profiles = [_profile(visit.biomarkers) for visit in visits]
    if len(set(profiles)) > 1:
        yield FlowRow("A / T / N", profiles)
    if "cdr" in report.charts.courses:
        yield FlowRow("CDR", [_cell(report, visit, "cdr") for visit in visits])
    items = {item.id: item for item in report.evidence}
    verdicts = {change.derived_from[0]: change for change in [*last_changes(items), *trends(items)]}
    for name, change in verdicts.items():
        if not is_of_volume(change):
            yield FlowRow(items[name].name, [_cell(report, visit, name) for visit in visits], change)
        elif change.status != "normal":
            yield FlowRow(f"{items[name].name}, mL", [_cell(report, visit, name) for visit in visits], change)


def _profile(markers: Biomarkers | None) -> str:
    return " ".join(group + SIGNS[status] for group, status in markers) if markers else NOT_MEASURED


def _cell(report: Report, visit: EarlierVisit, name: str) -> str:
    """A value that played no part in the trend is in brackets."""
    if (item := visit.items.get(name)) is None:
        return NOT_MEASURED
    course = report.charts.courses.get(name)
    is_compared = course and any((point.date, point.value) == (visit.date, item.value) for point in course.points)
    return f"{item.value:g}" if is_compared else f"({item.value:g})"
