"""Pictures of a region with its mask outlined, in radiological convention: the patient's left on the right."""

import io
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from emad.catalogue.measure import SIDES
from emad.catalogue.structures import REGIONS, STRUCTURES, THROUGHOUT_THE_BRAIN
from emad.outputs.brain import COLOURS, Brain, Colour, Place, region_colour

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
class View:
    title: str
    plane: str
    place: Place


def through(brain: Brain, labels: tuple[int, ...], place: Place) -> dict[str, bytes]:
    """A JPEG of each plane, zoomed on the region, which has one outline."""
    colours = dict.fromkeys(labels, region_colour(labels))
    pictures = {plane: picture(brain, colours, plane, place, pixels) for plane, pixels in _STILL_PIXELS.items()}
    return {plane: jpeg(each, quality=68) for plane, each in pictures.items()}  # a page holds over sixty


def overview(brain: Brain, sides_known: bool, pixels: int) -> dict[str, Image.Image]:
    """Four lettered pictures by which to judge the outlines of the deep structures."""
    views = [View("Hippocampi", "Coronal", brain.place(REGIONS["hippocampus"]))]
    for side in reversed(SIDES):
        title = f"{side.title()} hippocampus" if sides_known else f"{'One' if side == 'right' else 'Other'} side"
        views.append(View(title, "Sagittal", brain.place((STRUCTURES["hippocampus"].label(side),))))
    views.append(View("Ventricles", "Axial", _whole_head(brain, "lateral_ventricle")))
    colours = {label: row.colour for row in OVERVIEW_STRUCTURES for label in row.labels}
    return {view.title: _lettered(brain, colours, view, sides_known, pixels) for view in views}


def mask_pictures(brain: Brain, sides_known: bool, pixels: int) -> tuple[list[Image.Image], str]:
    """For paper: the overview, two slices of the cortex and lesions if the mask has them, and a caption."""
    pictures = list(overview(brain, sides_known, pixels).values())
    outer = [row for row in _OUTER_STRUCTURES if brain.box(row.labels)]
    if outer:
        colours = {label: COLOURS[label] for row in outer for label in row.labels}
        views = [
            View("Cortex", "Coronal", _whole_head(brain, "amygdala")),
            View("Cortex", "Axial", _whole_head(brain, "lateral_ventricle")),
        ]
        pictures += [_lettered(brain, colours, view, sides_known, pixels) for view in views]
    drawn = [*(row for row in OVERVIEW_STRUCTURES if brain.box(row.labels)), *outer]
    key = ", ".join(f"{row.name.lower()} {row.colour_name}" for row in drawn)
    return pictures, f"{convention(sides_known)}. Outlines: {key}."


def convention(sides_known: bool) -> str:
    return "Radiological view" if sides_known else "Left and right are unknown"


def thumbnail(brain: Brain, sides_known: bool) -> bytes:
    pictures = overview(brain, sides_known, _THUMBNAIL_PIXELS).values()
    return jpeg(Image.fromarray(np.hstack([np.asarray(each) for each in pictures])))


def _whole_head(brain: Brain, through_region: str) -> Place:
    return Place(brain.place(REGIONS[through_region]).point, (0, 0, 0), brain.labels.voxels.shape)


def _lettered(brain: Brain, colours: Mapping[int, Colour], view: View, sides_known: bool, pixels: int) -> Image.Image:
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
