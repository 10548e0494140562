"""The person's own brain, with each region coloured by its percentile, so that a pattern shows at a glance."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from emad.catalogue.measure import SIDES, Side
from emad.catalogue.structures import LOBES, REGIONS, STRUCTURES
from emad.core.evidence import Evidence
from emad.core.report import Report
from emad.outputs.brain import Brain
from emad.outputs.projection import Projection, project
from emad.outputs.shapes import SOFT, Chart, Key, Line, Picture, Point, Shape, Tag, swatch
from emad.outputs.slices import jpeg

# A percentile is graded by its region's own limits, so that the picture never disagrees with the text. Each colour is
# darker than the next, so they can be told apart without colour vision or colour ink.
ABNORMAL, BORDERLINE, WORST_TENTH, NORMAL = "#a3201c", "#e5822e", "#f5d678", "#eef4fb"
TITLE = "The brain, by percentile (P)"
KEY: Key = [
    (swatch(ABNORMAL), "abnormal"),
    (swatch(BORDERLINE), "borderline"),
    (swatch(WORST_TENTH), "normal, but in the worst tenth"),
    (swatch(NORMAL), "normal"),
    (swatch(None), "not rated"),
]

# Each with its name in the picture. A later one is drawn over an earlier one.
_DEEP = {
    "lateral_ventricle": "Ventricle",
    "entorhinal_cortex": "Entorhinal",
    "amygdala": "Amygdala",
    "hippocampus": "Hippocampus",
}
_PANEL_WIDTH, _HEIGHT, _LINE_HEIGHT = 176, 124, 13


@dataclass(frozen=True)
class Hemisphere:
    title: str
    chart: Chart


def percentile_map(report: Report, brain: Brain) -> list[Hemisphere]:
    """The left and the right. Where the sides are a guess, one of them stands for both, with their totals."""
    if report.scan and not report.scan.sides_known:
        return [Hemisphere("Both sides together", _chart(brain, _items(report, None), "left"))]
    return [Hemisphere(f"{side.title()} hemisphere", _chart(brain, _items(report, side), side)) for side in SIDES]


def colour_of(item: Evidence) -> str | None:
    if item.percentile is None:
        return None
    if item.status != "normal":
        return ABNORMAL if item.status == "abnormal" else BORDERLINE
    from_worse_end = 100 - item.percentile if STRUCTURES[item.measure].worse == "high" else item.percentile
    return WORST_TENTH if from_worse_end <= 10 else NORMAL


def _items(report: Report, side: Side | None) -> dict[str, Evidence]:
    """By measure."""
    volumes = [item for item in report.evidence if item.labels and item.side == side]
    return {item.measure: item for item in volumes if item.measure in (*LOBES, *_DEEP)}


def _chart(brain: Brain, items: Mapping[str, Evidence], side: Side) -> Chart:
    """The surface is on the outer side, and the deep structures are beside it, enlarged. Both face outwards."""
    if items.keys().isdisjoint(LOBES):
        shapes = list(_deep(brain, items, side, _PANEL_WIDTH / 2))
    else:
        outer, inner = (0, _PANEL_WIDTH) if side == "left" else (_PANEL_WIDTH, 0)
        shapes = [*_surface(brain, items, side, outer), *_deep(brain, items, side, inner)]
    description = "; ".join(f"{item.name}: {item.percentile_text or 'not rated'}" for item in items.values())
    return Chart(2 * _PANEL_WIDTH, _HEIGHT, description, shapes)


def _surface(brain: Brain, items: Mapping[str, Evidence], side: Side, left: float) -> Iterator[Shape]:
    size = (_PANEL_WIDTH, _HEIGHT)
    view = project(brain, {name: _labels(name, side) for name in LOBES if name in items}, side, size, layered=False)
    yield _picture(view, items, (left, 0), size)
    for name in view.names:
        if centre := view.centre(name):
            across = min(max(centre[0], 24), _PANEL_WIDTH - 24)
            lines = [STRUCTURES[name].name.removesuffix(" cortex"), _percentile(items[name]) or "not rated"]
            yield _tag(items[name], (left + across, centre[1] - 2), lines)


def _deep(brain: Brain, items: Mapping[str, Evidence], side: Side, left: float) -> Iterator[Shape]:
    """These are too small to hold their names, which stand around them, each with a line to its structure."""
    size = (_PANEL_WIDTH - 40, _HEIGHT - 2 * _LINE_HEIGHT - 2)
    corner = (left + (30 if side == "left" else 10), _LINE_HEIGHT)
    view = project(brain, {name: _labels(name, side) for name in _DEEP if name in items}, side, size, layered=True)
    yield _picture(view, items, corner, size)
    from_front_and_top = {
        "lateral_ventricle": (100, 9),
        "amygdala": (42, 0.53 * _HEIGHT),
        "entorhinal_cortex": (34, _HEIGHT - 3),
        "hippocampus": (126, _HEIGHT - 3),
    }
    for name in view.names:
        from_front, down = from_front_and_top[name]
        across = left + (from_front if side == "left" else _PANEL_WIDTH - from_front)
        if centre := view.centre(name):
            target = (corner[0] + centre[0], corner[1] + centre[1])
            yield Line([(across, down + 3 if target[1] > down else down - 10), target], SOFT, 0.6)
        yield _tag(items[name], (across, down), [f"{_DEEP[name]} {_percentile(items[name])}".strip()])


def _labels(measure: str, side: Side) -> tuple[int, ...]:
    return REGIONS[STRUCTURES[measure].evidence_id(side)]


def _picture(view: Projection, items: Mapping[str, Evidence], corner: Point, size: tuple[int, int]) -> Picture:
    return Picture(corner, *size, jpeg(view.painted({name: colour_of(items[name]) for name in view.names})))


def _percentile(item: Evidence) -> str:
    """With a P, or "Ventricle 3" would read as the third ventricle."""
    return "" if item.percentile is None else f"P{item.percentile:g}"


def _tag(item: Evidence, at: Point, lines: list[str]) -> Tag:
    return Tag(at, lines, item.id, bold=item.status == "abnormal")
