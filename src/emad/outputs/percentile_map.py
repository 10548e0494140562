"""The person's own brain from each side, with each region coloured by its percentile, so that a pattern shows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from PIL import Image, ImageColor

from emad.catalogue.measure import SIDES, Side
from emad.catalogue.structures import LOBES, REGIONS, STRUCTURES
from emad.core.evidence import Evidence
from emad.core.report import Report
from emad.outputs.shapes import SOFT, Chart, Key, Line, Picture, Point, Shape, Tag, swatch
from emad.outputs.slices import Brain, enlarged, jpeg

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

_PANEL_WIDTH, _HEIGHT, _LINE_HEIGHT = 176, 124, 13
# Each with its name, and where that stands from the front and the top. A later one is drawn over an earlier one.
_DEEP = {
    "lateral_ventricle": ("Ventricle", 100, 9),
    "entorhinal_cortex": ("Entorhinal", 34, _HEIGHT - 3),
    "amygdala": ("Amygdala", 42, 0.53 * _HEIGHT),
    "hippocampus": ("Hippocampus", 126, _HEIGHT - 3),
}
PIXELS_PER_POINT = 2  # sharp on a dense screen and on paper
_HATCH_PIXELS = 9  # from one line to the next
_SPECK_MM2 = 12  # a smaller patch of a part, as seen from the side, does not widen the view


def percentile_map(report: Report, brain: Brain) -> dict[str, Chart]:
    """Each hemisphere, by its title. Where the sides are a guess, one of them stands for both, with their totals."""
    if report.scan and not report.scan.sides_known:
        return {"Both sides together": _hemisphere(brain, _items(report, None), "left")}
    return {f"{side.title()} hemisphere": _hemisphere(brain, _items(report, side), side) for side in SIDES}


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


def _hemisphere(brain: Brain, items: Mapping[str, Evidence], side: Side) -> Chart:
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
    view = _project(brain, [name for name in LOBES if name in items], side, size, layered=False)
    yield Picture((left, 0), *size, view.painted(items))
    for name in view.names:
        if centre := view.centre(name):
            across = min(max(centre[0], 24), _PANEL_WIDTH - 24)
            lines = [STRUCTURES[name].name.removesuffix(" cortex"), _percentile(items[name]) or "not rated"]
            yield _tag(items[name], (left + across, centre[1] - 2), lines)


def _deep(brain: Brain, items: Mapping[str, Evidence], side: Side, left: float) -> Iterator[Shape]:
    """These are too small to hold their names, which stand around them, each with a line to its structure."""
    size = (_PANEL_WIDTH - 40, _HEIGHT - 2 * _LINE_HEIGHT - 2)
    corner = (left + (30 if side == "left" else 10), _LINE_HEIGHT)
    view = _project(brain, [name for name in _DEEP if name in items], side, size, layered=True)
    yield Picture(corner, *size, view.painted(items))
    for name in view.names:
        title, from_front, down = _DEEP[name]
        across = left + (from_front if side == "left" else _PANEL_WIDTH - from_front)
        if centre := view.centre(name):
            target = (corner[0] + centre[0], corner[1] + centre[1])
            yield Line([(across, down + 3 if target[1] > down else down - 10), target], SOFT, 0.6)
        yield _tag(items[name], (across, down), [f"{title} {_percentile(items[name])}".strip()])


def _percentile(item: Evidence) -> str:
    """With a P, or "Ventricle 3" would read as the third ventricle."""
    return "" if item.percentile is None else f"P{item.percentile:g}"


def _tag(item: Evidence, at: Point, lines: list[str]) -> Tag:
    return Tag(at, lines, item.id, bold=item.status == "abnormal")


@dataclass(frozen=True)
class _Projection:
    """Parts of a mask as shaded solids. Rows run downwards.

    The front is on the left from the head's left, and on the right from its right.
    """

    names: list[str]
    parts: np.ndarray  # at each pixel: the place in `names` of the part that is seen, from 1; or 0
    light: np.ndarray  # at each pixel: 1 where the surface faces the eye, and less on slopes and in sulci

    def centre(self, name: str) -> Point | None:
        """In points: a place well inside what is seen of a part. None if nothing of it is."""
        seen = self.parts[::PIXELS_PER_POINT, ::PIXELS_PER_POINT] == self.names.index(name) + 1
        if not seen.any():
            return None
        inwardness = scipy.ndimage.uniform_filter(seen.astype(np.float32), 31, mode="constant") * seen
        places = np.argwhere(inwardness >= 0.9 * inwardness.max())
        down, across = places[np.linalg.norm(places - places.mean(0), axis=1).argmin()].tolist()
        return across, down

    def painted(self, items: Mapping[str, Evidence]) -> bytes:
        """A JPEG on white, with a line around each part. A part that is not rated is hatched."""
        fills = [colour_of(items[name]) for name in self.names]
        palette = np.array([ImageColor.getrgb(fill or "white") for fill in ("white", *fills)], np.float32)
        is_hatched = np.array([False, *(fill is None for fill in fills)]).take(self.parts)
        light = np.where(is_hatched | (self.parts == 0), np.float32(1), self.light)
        pixels = (palette.take(self.parts, axis=0) * light[..., None]).astype(np.uint8)
        down, across = np.ogrid[: pixels.shape[0], : pixels.shape[1]]
        pixels[is_hatched & ((down + across) % _HATCH_PIXELS < 2)] = 165
        is_border = (self.parts != np.roll(self.parts, 1, 0)) | (self.parts != np.roll(self.parts, 1, 1))
        pixels[is_border] = ImageColor.getrgb(SOFT)
        return jpeg(Image.fromarray(pixels))


def _project(brain: Brain, names: list[str], side: Side, size: tuple[int, int], *, layered: bool) -> _Projection:
    """The view from `side` of these structures on that side, centred in a picture of `size` points.

    A part hides what lies behind it or, if they are `layered`, the parts that come before it.
    """
    depths = np.stack([_depth_mm(brain, REGIONS[STRUCTURES[name].evidence_id(side)], side) for name in names])
    is_hit = np.isfinite(depths)
    front = len(depths) - 1 - is_hit[::-1].argmax(0) if layered else depths.argmin(0)
    seen = np.where(is_hit.any(0), front + 1, 0)
    spacing_mm = brain.labels.grid.spacing_mm[[2, 1]]
    light = _light(np.take_along_axis(depths, front[None], 0)[0], spacing_mm)
    width, height = (PIXELS_PER_POINT * length for length in size)
    extent = _extent(seen > 0, spacing_mm, width, height)

    def in_picture(values: np.ndarray) -> np.ndarray:
        return np.asarray(enlarged(values.astype(np.float32), extent, (width, height), Image.Resampling.BILINEAR))

    # Each part's share of a pixel is enlarged by itself, so that its outline comes out smooth.
    numbers, greatest = np.zeros((height, width), np.uint8), np.zeros((height, width), np.float32)
    for number in range(len(names) + 1):
        share = in_picture(scipy.ndimage.gaussian_filter((seen == number).astype(np.float32), 0.9 / spacing_mm))
        numbers[share > greatest] = number
        greatest = np.maximum(greatest, share)
    return _Projection(names, numbers, in_picture(light))


def _depth_mm(brain: Brain, labels: Sequence[int], side: Side) -> np.ndarray:
    """How far each line of sight goes before it meets one of the labels; infinite if it meets none."""
    voxels = brain.labels.voxels
    depth = np.full(voxels.shape[1:], np.inf, np.float32)
    for label in labels:
        if box := brain.box((label,)):
            inside = voxels[box] == label
            if side == "left":
                steps = box[0].start + inside.argmax(0)
            else:
                steps = len(voxels) - box[0].stop + inside[::-1].argmax(0)
            depth[box[1:]] = np.minimum(depth[box[1:]], np.where(inside.any(0), steps, np.inf))
    upright = depth.T[::-1] * brain.labels.grid.spacing_mm[0]
    return upright[:, ::-1] if side == "left" else upright


def _light(depth_mm: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """Gentle, so that a colour can still be matched with its key."""
    is_hit = np.isfinite(depth_mm)

    def smoothed(reach_mm: float) -> np.ndarray:
        total, weight = (
            scipy.ndimage.gaussian_filter(each.astype(np.float32), reach_mm / spacing_mm)
            for each in (np.where(is_hit, depth_mm, 0), is_hit)
        )
        return total / np.maximum(weight, 1e-6)

    surface = smoothed(0.9)
    slope = np.hypot(*np.gradient(surface, *spacing_mm))
    sunken_mm = (surface - smoothed(3)).clip(0, 3)
    return 0.86 + 0.14 / np.hypot(1, slope) - 0.05 * sunken_mm


def _extent(is_seen: np.ndarray, spacing_mm: np.ndarray, width: int, height: int) -> np.ndarray:
    """The left, top, right and bottom of a box of the picture's shape that holds all that is seen."""
    patches, _ = scipy.ndimage.label(is_seen)
    is_large = np.bincount(patches.ravel()) * spacing_mm.prod() >= _SPECK_MM2
    places = np.argwhere(is_seen & is_large[patches])
    if not len(places):
        return np.array([0, 0, *is_seen.shape[::-1]])
    start, stop = places.min(0) - 2, places.max(0) + 3
    mm_per_pixel = ((stop - start) * spacing_mm / (height, width)).max()
    half = mm_per_pixel * np.array([height, width]) / spacing_mm / 2
    (top, left), (bottom, right) = (start + stop) / 2 - half, (start + stop) / 2 + half
    return np.array([left, top, right, bottom])
