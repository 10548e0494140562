"""A value against its norm or its cut-off."""

import math
from collections.abc import Callable, Iterable, Sequence

from emad.catalogue import measure_and_side
from emad.catalogue.measure import Number
from emad.catalogue.variables import VARIABLES
from emad.clinical.items import is_users_own
from emad.core.charts import Centiles, Scale
from emad.core.evidence import Evidence
from emad.core.report import Report
from emad.outputs.shapes import INK, LINE, SOFT, STATUS_COLOURS, Area, Chart, Dot, Key, Label, Line, Shape, box, swatch

BAND, CLEAR, GREY_ZONE, BEYOND = "#dbe8f6", "#d9dfe7", "#f5c84c", "#d9776d"
GAUGE_KEY: Key = [(swatch(CLEAR), "normal"), (swatch(GREY_ZONE), "borderline"), (swatch(BEYOND), "abnormal")]
WIDTH, HEIGHT = 175, 112
LEFT, RIGHT, TOP, BOTTOM = 27, 150, 8, 95
Axis = Callable[[float], float]


def gauges(report: Report) -> dict[str, Chart]:
    scales = report.charts.scales
    return {item.id: _gauge(item, scales[item.id]) for item in report.evidence if item.id in scales}


def curves(report: Report) -> dict[str, Chart]:
    """The two sides of a structure share their vertical axis."""
    items, lines = {item.id: item for item in report.evidence}, report.charts.curves
    drawn = {}
    for name, centiles in lines.items():
        pair = both_sides(name, lines)
        heights = [value for each in pair for value in (*lines[each].p5, *lines[each].p95, float(items[each].value))]
        drawn[name] = _curve(items[name], centiles, float(items["age"].value), heights)
    return drawn


def both_sides(name: str, names: Iterable[str]) -> list[str]:
    return [other for other in names if measure_and_side(other)[0] == measure_and_side(name)[0]]


def standing_out(items: Iterable[Evidence]) -> set[str]:
    """The measures whose plots come first, on both sides. The hippocampus's always do."""
    return {"hippocampus", *(item.measure for item in items if item.status in ("borderline", "abnormal"))}


def _gauge(item: Evidence, scale: Scale) -> Chart:
    """A bar with its ends and limits. The value points at it from above, so that it hides no zone."""
    left, right, top, bottom = 24, 186, 10, 18
    half_step = _step(item) / 2  # each possible score has a stretch of the bar, so the first and the last have a zone
    x = linear_axis(scale.span[0] - half_step, scale.span[1] + half_step, left, right)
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


def _curve(item: Evidence, centiles: Centiles, age: float, heights: Sequence[float]) -> Chart:
    x = linear_axis(min(centiles.ages[0], age), max(centiles.ages[-1], age), LEFT, RIGHT)
    y, shapes = vertical_axis(heights)
    low, middle, high = (
        [(x(at), y(value)) for at, value in zip(centiles.ages, line, strict=True)]
        for line in (centiles.p5, centiles.p50, centiles.p95)
    )
    shapes = [Area(low + high[::-1], BAND), *shapes, Line(middle, "#4a78ad", dashed=True)]
    named = {"5": low, "95": high} | (
        {"50": middle} if min(low[-1][1] - middle[-1][1], middle[-1][1] - high[-1][1]) > 10 else {}
    )
    shapes += [Label((RIGHT + 3, line[-1][1] + 3), name, "start", "#3b6596") for name, line in named.items()]
    decades = range(math.ceil(centiles.ages[0] / 10) * 10, int(centiles.ages[-1]) + 1, 10)
    shapes += [Label((x(decade), HEIGHT - 4), str(decade)) for decade in decades or [round(age)]]
    shapes.append(Label((RIGHT + 8, HEIGHT - 4), "age", "start"))
    shapes.append(Dot((x(age), y(float(item.value))), STATUS_COLOURS[item.status]))
    return Chart(WIDTH, HEIGHT, f"{item.name} of {item.value_text} at age {age:g}, {item.percentile_text}", shapes)


def vertical_axis(values: Sequence[float], span: tuple[float, float] | None = None) -> tuple[Axis, list[Shape]]:
    """An axis over a whole scale or else one that holds the values, and its grid. No value is below zero."""
    margin = 0.06 * (max(values) - min(values)) or 1
    low, high = span or (max(min(values) - margin, 0), max(values) + margin)
    power = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if (high - low) / (power * factor) <= 5)
    y = linear_axis(low, high, BOTTOM, TOP)
    shapes: list[Shape] = [Line([(LEFT, BOTTOM), (RIGHT, BOTTOM)], SOFT, 0.7)]
    for tick in (step * count for count in range(math.ceil(low / step), math.floor(high / step) + 1)):
        shapes.append(Line([(LEFT, y(tick)), (RIGHT, y(tick))], LINE, 0.5))
        shapes.append(Label((LEFT - 4, y(tick) + 3), f"{tick:g}", "end"))
    return y, shapes


def linear_axis(low: float, high: float, start: float, end: float) -> Axis:
    return lambda value: round(start + (end - start) * ((value - low) / (high - low) if high > low else 0.5), 1)
