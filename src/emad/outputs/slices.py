"""The brain as it may be shown, and slices of it with the mask outlined. The patient's left is on the right."""

import io
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy  # its submodules load when they are first used
from PIL import Image, ImageDraw, ImageFont

from emad.catalogue.measure import SIDES, Structure
from emad.catalogue.structures import OTHER_BRAIN, OTHER_CSF, REGIONS, SEGMENTS, STRUCTURES, THROUGHOUT_THE_BRAIN
from emad.core.volume import Grid, Volume, bounding_box

Colour = tuple[int, int, int]
MOST_VOXELS = 2_400_000  # inside the skull; with these, the page stays under 8 MB
_DEEP_VOXELS = 5  # of the points so far inside a region, the most central is shown
COLOURS = {label: structure.colour for structure in SEGMENTS for label in structure.labels}
NARROWEST_MM = 80  # enough of the surroundings to tell where one is
MARGIN = 1.15
# The RAS axis through each plane, and the letters at the picture's two sides.
PLANES = {"Coronal": (1, ("R", "L")), "Axial": (2, ("R", "L")), "Sagittal": (0, ("A", "P"))}
_STILL_PIXELS = {"Coronal": 360, "Axial": 200, "Sagittal": 200}  # the page shows the coronal slice largest
_THUMBNAIL_PIXELS = 360
# The cortex and lesions have pictures of their own, and would clutter the overview.
OVERVIEW_STRUCTURES = tuple(row for row in STRUCTURES.values() if row.id not in THROUGHOUT_THE_BRAIN)
_OUTER_STRUCTURES = tuple(STRUCTURES[name] for name in THROUGHOUT_THE_BRAIN)


@dataclass(frozen=True)
class Place:
    """Of a region, in voxels."""

    point: tuple[int, ...]  # well inside the region
    start: tuple[int, ...]  # the box around it
    stop: tuple[int, ...]


@dataclass(frozen=True)
class Brain:
    """Bytes in RAS order. All outside the skull is zero, so that no face reaches a page or a picture."""

    image: Volume
    labels: Volume
    resampled: bool  # otherwise these are the scan's own voxels

    @classmethod
    def of(cls, image: Volume, labels: Volume) -> "Brain":
        box = bounding_box(labels.voxels > 0)
        image, labels = image.cropped(box), labels.cropped(box)
        resampled = bool(np.count_nonzero(labels.voxels) > MOST_VOXELS)
        if resampled:
            grid = _coarser(labels.grid)
            image, labels = image.resampled(grid), labels.resampled(grid, nearest=True)
        darkest, brightest = np.quantile(image.voxels[::3, ::3, ::3][labels.voxels[::3, ::3, ::3] > 0], [0.002, 0.997])
        grey = ((image.voxels - np.float32(darkest)) * np.float32(210 / (brightest - darkest))).clip(0, 255)
        even_greys = grey.astype(np.uint8) // 2 * 2  # they look the same, and pack into one bit less a voxel
        shown = Volume(even_greys * (labels.voxels > 0), labels.affine)
        return cls(shown.reoriented(), labels.reoriented(), resampled)

    def box(self, labels: Iterable[int]) -> tuple[slice, ...] | None:
        """Around all of the labels. None if the mask has none of them."""
        boxes = [box for label in labels for box in self._boxes[label - 1 : label] if box]
        if not boxes:
            return None
        return tuple(slice(min(p.start for p in axis), max(p.stop for p in axis)) for axis in zip(*boxes, strict=True))

    def place(self, labels: tuple[int, ...]) -> Place:
        """The point is in the coronal slice that halves the region. An empty region gets the whole head."""
        if (box := self.box(labels)) is None:
            shape = self.labels.voxels.shape
            return Place(tuple(size // 2 for size in shape), (0, 0, 0), shape)
        sizes = self._coronal_counts[:, list(labels)].sum(1).cumsum()
        middle = int(np.searchsorted(sizes, sizes[-1] / 2))
        section = np.isin(self.labels.voxels[box[0], middle, box[2]], labels)
        depth = scipy.ndimage.distance_transform_edt(np.pad(section, 1))[1:-1, 1:-1]
        deep = np.argwhere(depth >= min(depth.max(), _DEEP_VOXELS))
        across, up = deep[np.linalg.norm(deep - np.argwhere(section).mean(0), axis=1).argmin()]
        point = (box[0].start + int(across), middle, box[2].start + int(up))
        return Place(point, tuple(part.start for part in box), tuple(part.stop for part in box))

    @cached_property
    def _boxes(self) -> list[tuple[slice, ...] | None]:
        return scipy.ndimage.find_objects(self.labels.voxels)

    @cached_property
    def _coronal_counts(self) -> np.ndarray:
        """The number of voxels, by coronal slice and label."""
        sections = self.labels.voxels.swapaxes(0, 1)
        return np.stack([np.bincount(section.ravel(), minlength=max(COLOURS) + 1) for section in sections])


def _coarser(grid: Grid) -> Grid:
    """The same box and axes, with no voxel edge under 1 mm."""
    steps = np.maximum(1 / grid.spacing_mm, 1)
    shape = tuple(((np.array(grid.shape) - 1) // steps + 1).astype(int).tolist())
    return Grid(shape, grid.affine @ np.diag([*steps, 1]))


def region_colour(labels: tuple[int, ...]) -> Colour:
    """A region is drawn in one colour, however many labels it has. A total takes that of the rest of the mask."""
    rest = (label for label in (OTHER_CSF, *OTHER_BRAIN.values()) if label in labels)
    return COLOURS[next(rest, labels[0])]


@dataclass(frozen=True)
class _View:
    title: str
    plane: str
    place: Place


def region_stills(brain: Brain, labels: tuple[int, ...], place: Place) -> dict[str, bytes]:
    """A JPEG of each plane, zoomed on the region, which has one outline."""
    colours = dict.fromkeys(labels, region_colour(labels))
    pictures = {plane: picture(brain, colours, plane, place, pixels) for plane, pixels in _STILL_PIXELS.items()}
    return {plane: jpeg(each, quality=68) for plane, each in pictures.items()}  # a page holds over sixty


def thumbnail(brain: Brain, sides_known: bool) -> bytes:
    pictures = overview(brain, sides_known, _THUMBNAIL_PIXELS).values()
    return jpeg(Image.fromarray(np.hstack([np.asarray(each) for each in pictures])))


def mask_pictures(brain: Brain, sides_known: bool, pixels: int) -> tuple[list[bytes], str]:
    """For paper: JPEGs of the overview and of the cortex and lesions if the mask has them, and a caption."""
    pictures = list(overview(brain, sides_known, pixels).values())
    outer = [row for row in _OUTER_STRUCTURES if brain.box(row.labels)]
    if outer:
        views = [
            _View("Cortex", "Coronal", _whole_head(brain, "amygdala")),
            _View("Cortex", "Axial", _whole_head(brain, "lateral_ventricle")),
        ]
        pictures += [_annotated(brain, outer, view, sides_known, pixels) for view in views]
    drawn = [*(row for row in OVERVIEW_STRUCTURES if brain.box(row.labels)), *outer]
    key = ", ".join(f"{row.name.lower()} {row.colour_name}" for row in drawn)
    return [jpeg(each) for each in pictures], f"{convention(sides_known)}. Outlines: {key}."


def overview(brain: Brain, sides_known: bool, pixels: int) -> dict[str, Image.Image]:
    """Four pictures, by title, from which to judge the outlines of the deep structures."""
    views = [_View("Hippocampi", "Coronal", brain.place(REGIONS["hippocampus"]))]
    for side in reversed(SIDES):
        title = f"{side.title()} hippocampus" if sides_known else f"{'One' if side == 'right' else 'Other'} side"
        views.append(_View(title, "Sagittal", brain.place((STRUCTURES["hippocampus"].label(side),))))
    views.append(_View("Ventricles", "Axial", _whole_head(brain, "lateral_ventricle")))
    return {view.title: _annotated(brain, OVERVIEW_STRUCTURES, view, sides_known, pixels) for view in views}


def convention(sides_known: bool) -> str:
    return "Radiological view" if sides_known else "Left and right are unknown"


def _whole_head(brain: Brain, through_region: str) -> Place:
    return Place(brain.place(REGIONS[through_region]).point, (0, 0, 0), brain.labels.voxels.shape)


def _annotated(brain: Brain, outlined: Sequence[Structure], view: _View, sides_known: bool, pixels: int) -> Image.Image:
    """A picture with its title, and letters at its sides."""
    colours = {label: row.colour for row in outlined for label in row.labels}
    image, edge = picture(brain, colours, view.plane, view.place, pixels), pixels // 40
    texts = [((pixels / 2, pixels - edge), view.title, "md")]
    if sides_known or view.plane == "Sagittal":
        start, end = PLANES[view.plane][1]
        texts += [((edge, edge), start, "lt"), ((pixels - edge, edge), end, "rt")]
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(pixels // 13)
    for where, text, anchor in texts:
        draw.text(where, text, "white", font, anchor, stroke_width=1 + pixels // 200, stroke_fill="black")
    return image


def picture(brain: Brain, colours: Mapping[int, Colour], plane: str, place: Place, pixels: int) -> Image.Image:
    """One of the scan's own slices, through the place's point and around its box.

    `colours` has the labels to outline. Those of one colour share an outline.
    """
    axis, spacing = PLANES[plane][0], brain.labels.grid.spacing_mm
    width_mm = max(NARROWEST_MM, MARGIN * (np.subtract(place.stop, place.start) * spacing).max())
    # Both of a picture's axes run against RAS: from right or front, and from top or front.
    centre = np.delete(brain.labels.voxels.shape - np.add(place.start, place.stop) / 2, axis)
    half = np.delete(width_mm / 2 / spacing, axis)
    extent = np.concatenate([centre - half, centre + half])

    def cut(voxels: np.ndarray, resampling: Image.Resampling) -> Image.Image:
        return enlarged(voxels.T[::-1, ::-1], extent, (pixels, pixels), resampling)

    section = (slice(None),) * axis + (place.point[axis],)
    palette = [(0, 0, 0), *dict.fromkeys(colours.values())]
    numbers = np.zeros(max(COLOURS) + 1, np.uint8)
    numbers[list(colours)] = [palette.index(colour) for colour in colours.values()]
    mask = cut(numbers[brain.labels.voxels[section]], Image.Resampling.NEAREST)
    rim = _rim(np.asarray(mask), thickness=1 + pixels // 220)
    mask.putpalette([channel for colour in palette for channel in colour])
    image = cut(brain.image.voxels[section], Image.Resampling.BILINEAR).convert("RGB")
    image.paste(mask, mask=Image.fromarray(rim))
    return image


def enlarged(
    values: np.ndarray, extent: np.ndarray, size: tuple[int, int], resampling: Image.Resampling
) -> Image.Image:
    """The part of a 2D array within `extent`: left, top, right and bottom. Beyond the array it is zero."""
    left, top, right, bottom = extent.tolist()
    x, y = math.floor(left), math.floor(top)
    part = Image.fromarray(np.ascontiguousarray(values)).crop((x, y, math.ceil(right), math.ceil(bottom)))
    return part.resize(size, resampling, (left - x, top - y, right - x, bottom - y))


def _rim(mask: np.ndarray, thickness: int) -> np.ndarray:
    """The pixels just inside the border of each numbered area."""
    is_near_border = np.zeros(mask.shape, bool)
    for shift in {1, thickness}:
        for before, after in ((np.s_[:-shift], np.s_[shift:]), (np.s_[:, :-shift], np.s_[:, shift:])):
            differs = mask[before] != mask[after]
            is_near_border[before] |= differs
            is_near_border[after] |= differs
    return is_near_border & (mask > 0)


def jpeg(image: Image.Image, quality: int = 82) -> bytes:
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=quality, subsampling=0)
    return encoded.getvalue()
