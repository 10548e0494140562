"""Each score and each volume, plotted over all of a person's visits."""

from collections.abc import Sequence
from dataclasses import dataclass

from emad.clinical.course import own_visit
from emad.core.charts import Course
from emad.core.report import Report
from emad.outputs.charts import (
    BAND,
    BOTTOM,
    HEIGHT,
    LEFT,
    RIGHT,
    WIDTH,
    Axis,
    both_sides,
    linear_axis,
    standing_out,
    vertical_axis,
)
from emad.outputs.flow_sheet import Verdict, verdicts
from emad.outputs.shapes import INK, SOFT, STATUS_COLOURS, Area, Chart, Dot, Label, Line, Shape, box

NOISE_BAND, PERCENTILE_INK = "#e6e9ee", "#3b6596"
_INSET = 10  # between the ends of the axis and the first and last visit
_SCORES = "Each on its whole scale. Grey is measurement noise about the first value; the dashed line is the cut-off"
_VOLUMES = "In mL, not from zero. Blue is the 5th to 95th percentile at each age; grey is measurement noise"


@dataclass(frozen=True)
class CoursePlot:
    title: str
    caption: str  # the first and the last value, in the unit of the axis
    chart: Chart
    verdict: Verdict | None
    stands_out: bool  # otherwise it is shown on request, or where there is room


@dataclass(frozen=True)
class CoursePanel:
    title: str
    remark: str
    plots: list[CoursePlot]


def course_panels(report: Report) -> list[CoursePanel]:
    latest = {item.id: item for visit in (*report.history, own_visit(report)) for item in visit.evidence}
    found, scores, volumes = verdicts(report), list[CoursePlot](), list[CoursePlot]()
    notable = standing_out([*latest.values(), *(verdict.change for verdict in found.values())])
    for name, course in report.charts.courses.items():
        caption = f"{course.points[0].value:g} to {course.points[-1].value:g} {course.unit}".strip()
        stands_out = latest[name].group != "imaging" or latest[name].measure in notable
        plot = CoursePlot(course.name, caption, _chart(report, name), found.get(name), stands_out)
        (volumes if latest[name].group == "imaging" else scores).append(plot)
    panels = [CoursePanel("Scores over time", _SCORES, scores), CoursePanel("Volumes over time", _VOLUMES, volumes)]
    return [panel for panel in panels if panel.plots]


def change_plots(report: Report) -> dict[str, Chart]:
    """For each change and trend, the course that it was computed from."""
    changes = {item.id: item.derived_from[0] for item in report.evidence if item.group == "change"}
    return {change: _chart(report, name) for change, name in changes.items() if name in report.charts.courses}


def _heights(course: Course) -> list[float]:
    around = [edge for point in course.points for edge in point.band or ()] or list(course.noise or ())
    return [*(point.value for point in course.points), *around]


def _chart(report: Report, name: str) -> Chart:
    """The two sides of a structure share their vertical axis."""
    courses = report.charts.courses
    course, points = courses[name], courses[name].points
    bands = [point.band for point in points if point.band]
    y, grid = vertical_axis(
        [each for side in both_sides(name, courses) for each in _heights(courses[side])], course.span
    )
    places = _places(course)
    shapes = _percentile_band(places, bands, y) if bands else _noise_band(course, y)
    shapes += grid
    if course.cutoff is not None:
        shapes.append(
            Line([(LEFT, y(course.cutoff)), (RIGHT, y(course.cutoff))], STATUS_COLOURS["abnormal"], 0.7, True)
        )
    dots = [(place, y(point.value)) for place, point in zip(places, points, strict=True)]
    shapes.append(Line(dots, INK, 1.3))
    shapes += [Dot(dot, STATUS_COLOURS[point.status], 3.2) for dot, point in zip(dots, points, strict=True)]
    shapes += [Line([(place, BOTTOM), (place, BOTTOM + 3)], SOFT, 0.7) for place in places]
    for place, point, word in ((places[0], points[0], "first"), (places[-1], points[-1], "last")):
        shapes.append(Label((place, HEIGHT - 3), f"{point.date:%Y-%m}" if point.date else word))
    listed = ", ".join(f"{point.value:g} on {point.date or 'an unknown date'}" for point in points)
    return Chart(WIDTH, HEIGHT, f"{course.name}: {listed}", shapes)


def _places(course: Course) -> list[float]:
    """By date, or evenly where the dates do not tell the visits apart."""
    times = [point.date.toordinal() for point in course.points if point.date]
    if len(times) < len(course.points) or times[0] == times[-1]:
        times = list(range(len(course.points)))
    return list(map(linear_axis(times[0], times[-1], LEFT + _INSET, RIGHT - _INSET), times))


def _percentile_band(places: Sequence[float], bands: Sequence[tuple[float, float, float]], y: Axis) -> list[Shape]:
    low, middle, high = (
        [(place, y(value)) for place, value in zip(places, line, strict=True)] for line in zip(*bands, strict=True)
    )
    labels = [
        Label((RIGHT + 3, line[-1][1] + 3), name, "start", PERCENTILE_INK) for name, line in (("5", low), ("95", high))
    ]
    return [Area(low + high[::-1], BAND), Line(middle, PERCENTILE_INK, 0.7, dashed=True), *labels]


def _noise_band(course: Course, y: Axis) -> list[Shape]:
    if course.noise is None:
        return []
    (low, high), (least, most) = course.noise, course.span or course.noise
    return [box(LEFT, y(max(low, least)), RIGHT, y(min(high, most)), NOISE_BAND)]
