"""The charts of a report: a value against its cut-off or its norm, and its course over all of a person's visits."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from emad.catalogue import measure_and_side
from emad.catalogue.measure import Number
from emad.catalogue.variables import VARIABLES
from emad.clinical.carrying import own_visit
from emad.clinical.items import is_users_own
from emad.core.evidence import Evidence, Items
from emad.core.report import Centiles, Course, Report, Scale
from emad.outputs.flow_sheet import Verdict, verdicts
from emad.outputs.shapes import INK, LINE, SOFT, STATUS_COLOURS, Area, Chart, Dot, Key, Label, Line, Shape, box, swatch

CLEAR, GREY_ZONE, BEYOND = "#d9dfe7", "#f5c84c", "#d9776d"
PERCENTILE_BAND, PERCENTILE_INK, NOISE_BAND = "#dbe8f6", "#3b6596", "#e6e9ee"
GAUGE_KEY: Key = [(swatch(CLEAR), "normal"), (swatch(GREY_ZONE), "borderline"), (swatch(BEYOND), "abnormal")]
WIDTH, HEIGHT = 175, 112
LEFT, RIGHT, TOP, BOTTOM = 27, 150, 8, 95
_INSET = 10  # between the ends of the axis and the first and last visit
_SCORES = "Each on its whole scale. Grey is measurement noise about the first value; the dashed line is the cut-off"
_VOLUMES = "In mL, not from zero. Blue is the 5th to 95th percentile at each age; grey is measurement noise"
Axis = Callable[[float], float]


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


def gauges(report: Report) -> dict[str, Chart]:
    scales = report.charts.scales
    return {item.id: _gauge(item, scales[item.id]) for item in report.evidence if item.id in scales}


def _gauge(item: Evidence, scale: Scale) -> Chart:
    """A bar with its ends and limits. The value points at it from above, so that it hides no zone."""
    left, right, top, bottom = 24, 186, 10, 18
    half_step = _step(item) / 2  # each possible score has a stretch of the bar, so the first and the last have a zone
    x = _linear_axis(scale.span[0] - half_step, scale.span[1] + half_step, left, right)
    edge, borderline = _zones(item, scale, half_step)
    value, colour = x(float(item.value)), STATUS_COLOURS[item.status]
    shapes: list[Shape] = [
        box(left, top, right, bottom, CLEAR),
        box(left if scale.worse == "low" else right, top, x(edge), bottom, BEYOND),
    ]
    if borderline:
        low, high = (min(max(x(limit), left), right) for limit in (min(borderline), max(borderline)))
        shapes.append(box(low, top, high, bottom, GREY_ZONE))
    least, most = (f"{end:.0f}" if abs(end) >= 100 else f"{end:.3g}" for end in scale.span)
    shapes += [Label((left - 4, bottom - 0.5), least, "end"), Label((right + 4, bottom - 0.5), most, "start")]
    shapes += _limits(scale, x, top, bottom)
    shapes.append(Area([(value - 5, 1), (value + 5, 1), (value, top)], colour))
    if item.bound:
        shapes.append(Label((value + (11 if item.bound == ">" else -11), 8), item.bound, colour=colour))
    return Chart(220, 32, f"{item.name} of {item.value_text}, on a scale of {least} to {most}; {item.cutoff}", shapes)


def _step(item: Evidence) -> float:
    """Between neighbouring scores; zero for a continuous value."""
    values = None if is_users_own(item) else VARIABLES[item.id].values
    if not isinstance(values, Number):
        return 0
    return values.only[1] - values.only[0] if values.only else values.step or 0


def _zones(item: Evidence, scale: Scale, half_step: float) -> tuple[float, list[float]]:
    """Where the abnormal zone begins, and the places that the borderline zone must reach."""
    value, cutoff = float(item.value), scale.cutoff
    best, worst = scale.span if scale.worse == "high" else scale.span[::-1]
    worse_by = half_step if scale.worse == "high" else -half_step
    edge = cutoff
    if cutoff == worst or (value == cutoff and item.status == "abnormal"):
        edge -= worse_by
    elif cutoff in (best, value):
        edge += worse_by
    ends = zip(scale.borderline or (), (-half_step, half_step), strict=False)
    borderline = [edge if limit == cutoff else limit + outwards for limit, outwards in ends]
    if item.status == "borderline" and not (borderline and min(borderline) <= value <= max(borderline)):
        reach = half_step or abs(worst - best) / 50  # another value has weakened this one
        borderline += [edge, value - reach, value + reach]
    return edge, borderline


def _limits(scale: Scale, x: Axis, top: float, bottom: float) -> list[Shape]:
    """The cut-off or, where it is one end of the borderline zone, both ends. Close numbers are moved apart."""
    limits = sorted(set(scale.borderline)) if scale.borderline and scale.cutoff in scale.borderline else [scale.cutoff]
    texts = [f"{limit:g}" for limit in limits]
    needed = 3 * len("".join(texts)) + 5 if len(limits) > 1 else 0
    apart = max(needed - (x(limits[-1]) - x(limits[0])), 0) / 2
    shapes: list[Shape] = []
    for limit, text, shift in zip(limits, texts, (-apart, apart), strict=False):
        shapes.append(Line([(x(limit), bottom - 2), (x(limit), bottom + 3)], INK, 0.8))
        shapes.append(Label((x(limit) + shift, bottom + 12), text, colour=INK))
    return shapes


def curves(report: Report) -> dict[str, Chart]:
    """Each measure that has a percentile, against those of healthy people by age."""
    items = {item.id: item for item in report.evidence}
    return {name: _curve(name, report.charts.curves, items) for name in report.charts.curves}


def _curve(name: str, norms: dict[str, Centiles], items: Items) -> Chart:
    """The two sides of a structure share their vertical axis."""
    item, centiles, age = items[name], norms[name], float(items["age"].value)
    sides = _both_sides(name, norms)
    heights = [value for side in sides for value in (*norms[side].p5, *norms[side].p95, float(items[side].value))]
    x = _linear_axis(min(centiles.ages[0], age), max(centiles.ages[-1], age), LEFT, RIGHT)
    y, grid = _vertical_axis(heights)
    low, middle, high = _lines(list(map(x, centiles.ages)), (centiles.p5, centiles.p50, centiles.p95), y)
    shapes = [Area(low + high[::-1], PERCENTILE_BAND), *grid, Line(middle, "#4a78ad", dashed=True)]
    shapes += [_percentile_label(low, "5"), _percentile_label(high, "95")]
    if min(low[-1][1] - middle[-1][1], middle[-1][1] - high[-1][1]) > 10:  # there is room between them
        shapes.append(_percentile_label(middle, "50"))
    decades = range(math.ceil(centiles.ages[0] / 10) * 10, int(centiles.ages[-1]) + 1, 10)
    shapes += [Label((x(decade), HEIGHT - 4), str(decade)) for decade in decades or [round(age)]]
    shapes.append(Label((RIGHT + 8, HEIGHT - 4), "age", "start"))
    shapes.append(Dot((x(age), y(float(item.value))), STATUS_COLOURS[item.status]))
    return Chart(WIDTH, HEIGHT, f"{item.name} of {item.value_text} at age {age:g}, {item.percentile_text}", shapes)


def course_panels(report: Report) -> list[CoursePanel]:
    latest = {item.id: item for visit in (*report.history, own_visit(report)) for item in visit.evidence}
    found = verdicts(report)
    notable = notable_measures([*latest.values(), *(verdict.change for verdict in found.values())])
    scores, volumes = CoursePanel("Scores over time", _SCORES, []), CoursePanel("Volumes over time", _VOLUMES, [])
    for name, course in report.charts.courses.items():
        caption = f"{course.points[0].value:g} to {course.points[-1].value:g} {course.unit}".strip()
        panel = volumes if latest[name].group == "imaging" else scores
        stands_out = panel is scores or latest[name].measure in notable
        panel.plots.append(CoursePlot(course.name, caption, _course_chart(report, name), found.get(name), stands_out))
    return [panel for panel in (scores, volumes) if panel.plots]


def change_plots(report: Report) -> dict[str, Chart]:
    """For each change and trend, the course that it was computed from."""
    changes = {item.id: item.derived_from[0] for item in report.evidence if item.group == "change"}
    return {change: _course_chart(report, name) for change, name in changes.items() if name in report.charts.courses}


def notable_measures(items: Iterable[Evidence]) -> set[str]:
    """The measures whose plots come first, on both sides. The hippocampus's always do."""
    return {"hippocampus", *(item.measure for item in items if item.status in ("borderline", "abnormal"))}


def _course_chart(report: Report, name: str) -> Chart:
    """The two sides of a structure share their vertical axis."""
    courses = report.charts.courses
    course, points = courses[name], courses[name].points
    heights = [height for side in _both_sides(name, courses) for height in _heights(courses[side])]
    y, grid = _vertical_axis(heights, course.span)
    places = _places(course)
    shapes = _band(course, places, y) + grid
    if course.cutoff is not None:
        level = y(course.cutoff)
        shapes.append(Line([(LEFT, level), (RIGHT, level)], STATUS_COLOURS["abnormal"], 0.7, dashed=True))
    dots = [(place, y(point.value)) for place, point in zip(places, points, strict=True)]
    shapes.append(Line(dots, INK, 1.3))
    shapes += [Dot(dot, STATUS_COLOURS[point.status], 3.2) for dot, point in zip(dots, points, strict=True)]
    shapes += [Line([(place, BOTTOM), (place, BOTTOM + 3)], SOFT, 0.7) for place in places]
    for place, point, word in ((places[0], points[0], "first"), (places[-1], points[-1], "last")):
        shapes.append(Label((place, HEIGHT - 3), f"{point.date:%Y-%m}" if point.date else word))
    listed = ", ".join(f"{point.value:g} on {point.date or 'an unknown date'}" for point in points)
    return Chart(WIDTH, HEIGHT, f"{course.name}: {listed}", shapes)


def _heights(course: Course) -> list[float]:
    around = [edge for point in course.points for edge in point.band or ()] or list(course.noise or ())
    return [*(point.value for point in course.points), *around]


def _places(course: Course) -> list[float]:
    """By date, or evenly where the dates do not tell the visits apart."""
    times = [point.date.toordinal() for point in course.points if point.date]
    if len(times) < len(course.points) or times[0] == times[-1]:
        times = list(range(len(course.points)))
    return list(map(_linear_axis(times[0], times[-1], LEFT + _INSET, RIGHT - _INSET), times))


def _band(course: Course, places: Sequence[float], y: Axis) -> list[Shape]:
    """The percentiles at each visit or, without them, the measurement noise."""
    if percentiles := [point.band for point in course.points if point.band]:
        low, middle, high = _lines(places, zip(*percentiles, strict=True), y)
        labels = [_percentile_label(low, "5"), _percentile_label(high, "95")]
        return [Area(low + high[::-1], PERCENTILE_BAND), Line(middle, PERCENTILE_INK, 0.7, dashed=True), *labels]
    if course.noise is None:
        return []
    least, most = course.span or course.noise
    return [box(LEFT, y(max(course.noise[0], least)), RIGHT, y(min(course.noise[1], most)), NOISE_BAND)]


def _lines(places: Sequence[float], series: Iterable[Sequence[float]], y: Axis) -> list[list[tuple[float, float]]]:
    return [[(place, y(value)) for place, value in zip(places, values, strict=True)] for values in series]


def _percentile_label(line: list[tuple[float, float]], percentile: str) -> Label:
    return Label((RIGHT + 3, line[-1][1] + 3), percentile, "start", PERCENTILE_INK)


def _both_sides(name: str, names: Iterable[str]) -> list[str]:
    return [other for other in names if measure_and_side(other)[0] == measure_and_side(name)[0]]


def _vertical_axis(values: Sequence[float], span: tuple[float, float] | None = None) -> tuple[Axis, list[Shape]]:
    """An axis over a whole scale or else one that holds the values, and its grid. No value is below zero."""
    margin = 0.06 * (max(values) - min(values)) or 1
    low, high = span or (max(min(values) - margin, 0), max(values) + margin)
    power = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if (high - low) / (power * factor) <= 5)
    y = _linear_axis(low, high, BOTTOM, TOP)
    shapes: list[Shape] = [Line([(LEFT, BOTTOM), (RIGHT, BOTTOM)], SOFT, 0.7)]
    for tick in (step * count for count in range(math.ceil(low / step), math.floor(high / step) + 1)):
        shapes.append(Line([(LEFT, y(tick)), (RIGHT, y(tick))], LINE, 0.5))
        shapes.append(Label((LEFT - 4, y(tick) + 3), f"{tick:g}", "end"))
    return y, shapes


def _linear_axis(low: float, high: float, start: float, end: float) -> Axis:
    return lambda value: round(start + (end - start) * ((value - low) / (high - low) if high > low else 0.5), 1)
