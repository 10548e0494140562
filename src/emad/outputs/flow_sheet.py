"""The flow sheet: a table with a column for each visit, and each measure's values and rated change in a row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from emad.clinical.carrying import own_visit, visit_name
from emad.clinical.change import changes, not_repeated, trends
from emad.clinical.items import ids, present, word
from emad.clinical.staging import stage_words
from emad.core.evidence import GRAVEST_FIRST, Evidence
from emad.core.report import Biomarkers, EarlierVisit, Report

MOST_COLUMNS = 6
SIGNS = {"positive": "+", "negative": "−", "borderline": "±", "unknown": "?"}
NOT_MEASURED = "–"
_ROW_GROUPS = ("cognition", "function", "behaviour", "radiology", "imaging")


@dataclass(frozen=True)
class Verdict:
    """What is made of a measure's values."""

    change: Evidence
    period: str  # empty for the trend over all visits up to this one
    is_evidence: bool  # of this report, and not of an earlier visit


@dataclass(frozen=True)
class FlowRow:
    name: str
    cells: list[str]
    verdict: Verdict | None = None


@dataclass(frozen=True)
class FlowSheet:
    title: str
    remark: str
    dates: list[str]
    rows: list[FlowRow]
    key: str  # why values are in brackets, if any are


def flow_sheet(report: Report) -> FlowSheet | None:
    """With many visits, it has the first and the latest ones. The plots have them all."""
    if not report.history:
        return None
    visits = [*report.history, own_visit(report)]
    shown, remark = visits, f"{len(visits)} visits"
    if len(visits) > MOST_COLUMNS:
        shown = [visits[0], *visits[1 - MOST_COLUMNS :]]
        remark += f"; the first and the last {MOST_COLUMNS - 1} are shown"
    dates = [str(visit.date or "No date") for visit in shown]
    found = verdicts(report)
    measures = _measures(visits, found)
    rows = [*_conclusions(shown)]
    for item in measures:
        name = item.name if item.unit in ("", "points") else f"{item.name}, {item.unit}"
        rows.append(FlowRow(name, [_cell(report, visit, item.id) for visit in shown], found.get(item.id)))
    reasons = []
    for date, visit in zip(dates, shown, strict=True):
        for item in present(visit.items, ids(measures)):
            if why := _why_not_compared(report, visit, item):
                reasons.append(f"{why} ({date})")
    key = f"Values in brackets are not compared: {'; '.join(dict.fromkeys(reasons))}." if reasons else ""
    return FlowSheet(f"Since {visit_name(visits[0].date)}", remark, dates, rows, key)


def verdicts(report: Report) -> dict[str, Verdict]:
    """By the id of what was measured: its trend, unless a later change is graver, as a fall after a rise is."""
    items = {item.id: item for item in report.evidence}
    found: dict[str, Verdict] = {}
    own = [item for item in report.evidence if item.group == "change"]
    for visit, moved in [(None, own), *not_repeated(report.history, items), *_last_scans(report)]:
        over_all_visits = trends({item.id: item for item in [*(visit or report).evidence, *moved]})
        for change in sorted(moved, key=lambda each: (GRAVEST_FIRST.index(each.status), each not in over_all_visits)):
            since = "" if change in over_all_visits else f"since {change.date_text}"
            until = f"until {visit.date or 'it was last measured'}" if visit else ""
            found.setdefault(change.derived_from[0], Verdict(change, f"{since} {until}".strip(), visit is None))
    return found


def _last_scans(report: Report) -> Iterator[tuple[EarlierVisit, list[Evidence]]]:
    """For each volume: the last earlier visit that measured it, with its change and trend up to then."""
    for name in report.charts.courses:
        visits = [visit for visit in report.history if _is_plotted(report, visit, name)]
        if visits and (last := visits[-1]).items[name].group == "imaging":
            yield last, changes(visits[:-1], [last.items[name]], last.date)


def _measures(visits: Sequence[EarlierVisit], found: dict[str, Verdict]) -> list[Evidence]:
    """Every score that was ever measured, and the radiologist's ratings and the volumes that have changed."""

    def has_a_row(item: Evidence) -> bool:
        if item.group == "imaging":
            change = found[item.id].change if item.id in found else None
            return bool(change and (change.direction or change.doubt))
        if item.group == "radiology":
            return any(visit.items.get(item.id, item).value != item.value for visit in visits)
        return item.group in _ROW_GROUPS

    latest = {item.id: item for visit in visits for item in visit.evidence if not isinstance(item.value, str)}
    return sorted(filter(has_a_row, latest.values()), key=lambda item: _ROW_GROUPS.index(item.group))


def _conclusions(visits: Sequence[EarlierVisit]) -> Iterator[FlowRow]:
    stages = [stage_words(visit.stages) + " (acute illness)" * visit.is_acute for visit in visits]
    yield FlowRow("Stage", [stage[0].upper() + stage[1:] for stage in stages])
    profiles = [_profile(visit.biomarkers) for visit in visits]
    if len(set(profiles)) > 1:
        yield FlowRow("A / T / N", profiles)


def _profile(markers: Biomarkers | None) -> str:
    return " ".join(group + SIGNS[status] for group, status in markers) if markers else NOT_MEASURED


def _cell(report: Report, visit: EarlierVisit, name: str) -> str:
    if (item := visit.items.get(name)) is None:
        return NOT_MEASURED
    value = f"{item.bound or ''}{item.value:g}"
    return f"({value})" if _why_not_compared(report, visit, item) else value


def _why_not_compared(report: Report, visit: EarlierVisit, item: Evidence) -> str | None:
    if item.group == "radiology" or _is_plotted(report, visit, item.id):
        return None
    if item.group == "imaging":
        return f"in doubt for {item.doubt}" if item.doubt else "from a scan that does not compare with the latest"
    return "taken in delirium" if word(visit.items, "delirium") == "yes" else None


def _is_plotted(report: Report, visit: EarlierVisit, name: str) -> bool:
    item, course = visit.items.get(name), report.charts.courses.get(name)
    return bool(item and course and any((each.date, each.value) == (visit.date, item.value) for each in course.points))
