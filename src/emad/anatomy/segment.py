"""Runs the segmenters on a scan, merges their masks into one label map on its grid, and finds each border's width.

First come the brain, the fluid around it and the deep structures. The lobes and the white-matter lesions may then take
any voxel of the skull's cavity that is in no other structure. The head segmenter's outline of the brain is too coarse
to bound them: half a millimetre there is a fifth of the cortex.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import ndimage

from emad.anatomy.intensity import fluid_brightness
from emad.anatomy.registration import coarse_template
from emad.anatomy.segmenters import CortexSegmenter, Segmenters
from emad.anatomy.windows import HEMISPHERES, PARCELS, TISSUES, WINDOW_SHAPE, WINDOW_STRUCTURES, WINDOWS
from emad.catalogue.measure import SIDES, Side
from emad.catalogue.structures import INTRACRANIAL, OTHER_BRAIN, OTHER_CSF, PAIRED, STRUCTURES
from emad.core.threads import both
from emad.core.volume import Grid, Volume, bounding_box
from emad.model.config import SegmenterConfig

LABEL_TYPE = np.min_scalar_type(max(INTRACRANIAL))  # a byte, while no label is over 255
LESION = STRUCTURES["white_matter_lesions"].label()
SULCAL_GAIN = 1.5  # how far a voxel's own brightness moves the 3 mm estimate of its share of brain
_FAINTEST = 0.05  # a probability under this is no part of a structure
_LEAST_THRESHOLD = 0.3  # no outline is drawn below this probability, whatever volume it was to hold
_SPECK_SHARE = 0.1  # a part of a mask that is smaller than this, beside its largest, is a speck
_LEAST_CORTEX = 0.1  # a voxel with a smaller share of cortex stays out of it, whatever its brightness
_FILLED_FROM_ML = 15  # of lesions in a hemisphere
_LEAST_CONTRAST = 0.1  # between two tissues, as a share of white matter's brightness


@dataclass(frozen=True)
class Segmentation:
    labels: Volume
    border_mm: dict[str, float]  # by evidence id, for each side of each structure: see `border_width`
    lesion: Volume | None  # the probability of a focal lesion at 3 mm, from a segmenter that has learnt them


def segment(image: Volume, to_scan: np.ndarray, segmenters: Segmenters) -> Segmentation:
    head = image.averaged(coarse_template().grid.moved(to_scan))
    head_shares = _head_shares(head, segmenters)
    labels = _brain_and_fluid(image, head, head_shares, to_scan)
    border_mm: dict[str, float] = {}
    for side in SIDES:
        masks = _structure_masks(image, to_scan, side, segmenters)
        _draw_structures(labels, masks, side, segmenters.structures.config)
        for structure, views in masks.items():
            border_mm[STRUCTURES[structure].evidence_id(side)] = border_width(views)
    return Segmentation(labels, border_mm, head_shares.get("lesion"))


def _head_shares(head: Volume, segmenters: Segmenters) -> dict[str, Volume]:
    """Head size is read from the scan stripped in one fixed way: with a skull in view it would come out 5% larger."""
    first = segmenters.in_head(head)
    deep = ndimage.binary_erosion(first["icv"].voxels > 0.5, iterations=4)
    hull = np.maximum(ndimage.grey_closing(first["brain"].voxels, 3), deep)
    icv = segmenters.in_head(Volume(head.voxels * (2 * hull - 0.2).clip(0, 1), head.affine))["icv"]
    return first | {"icv": Volume(np.maximum(icv.voxels, first["brain"].voxels), head.affine)}


def _brain_and_fluid(image: Volume, head: Volume, shares: dict[str, Volume], to_scan: np.ndarray) -> Volume:
    cavity = ndimage.binary_fill_holes(without_specks(shares["icv"].voxels > 0.5))
    near = ndimage.binary_dilation(cavity)
    box = image.grid.box_around(head.grid.cropped(bounding_box(near)))
    fine = image.cropped(box)
    icv = np.where(cavity, np.maximum(shares["icv"].voxels, 0.51), shares["icv"].voxels * near)
    inside = Volume(icv, head.affine).resampled(fine.grid).voxels > 0.5
    # Sulci are finer than the head grid: where brain is in doubt, what is darker than its surroundings is fluid.
    brightness = np.median(head.voxels[shares["brain"].voxels > 0.5])
    share = shares["brain"].resampled(fine.grid).voxels[inside]
    detail = (fine.voxels[inside] - head.resampled(fine.grid).voxels[inside]) / brightness
    brain = inside.copy()
    brain[inside] = (share > 0.25) & (share + SULCAL_GAIN * detail > 0.5)

    labels = np.zeros(image.voxels.shape, LABEL_TYPE)
    labels[box][inside] = OTHER_CSF
    labels[box][brain] = OTHER_BRAIN["right"]
    labels[box][brain & _is_left(fine.grid, to_scan)] = OTHER_BRAIN["left"]
    return Volume(labels, image.affine)


def _is_left(grid: Grid, to_scan: np.ndarray) -> np.ndarray:
    row = (np.linalg.inv(to_scan) @ grid.affine)[0].astype(np.float32)
    i, j, k = np.ogrid[tuple(slice(size) for size in grid.shape)]
    return row[0] * i + row[1] * j < -(row[2] * k + row[3])


def _structure_masks(image: Volume, to_scan: np.ndarray, side: Side, segmenters: Segmenters) -> dict[str, list[Volume]]:
    """For each structure, its probabilities in every window that it is read from."""
    masks: dict[str, list[Volume]] = {structure: [] for structure in WINDOW_STRUCTURES}
    for number, window in enumerate(WINDOWS):
        if window.side == side:
            found = dict(zip(WINDOW_STRUCTURES, segmenters.in_window(window.view(image, to_scan), number), strict=True))
            for structure in window.structures:
                masks[structure].append(found[structure])
    return masks


def _draw_structures(labels: Volume, masks: dict[str, list[Volume]], side: Side, config: SegmenterConfig) -> None:
    """A voxel goes to the likeliest structure, if all four together pass its threshold: no gap opens between them."""
    boxes = [labels.grid.box_around(mask.grid) for views in masks.values() for mask in views]
    box = tuple(slice(min(p.start for p in axis), max(p.stop for p in axis)) for axis in zip(*boxes, strict=True))
    part = labels.cropped(box)
    blended = np.stack([_blended(views, part.grid) for views in masks.values()])
    total = blended.sum(0)
    inside = total > _FAINTEST
    winner = np.full(part.voxels.shape, -1, np.int8)
    winner[inside] = blended[:, inside].argmax(0)
    for index, structure in enumerate(masks):
        threshold = config.thresholds.get(structure, 0.5)
        if share := config.volume_shares.get(structure):
            threshold = threshold_for_volume(total[winner == index], share * blended[index][inside].sum())
        mask = (winner == index) & (total > threshold)
        if STRUCTURES[structure].is_brain:  # a narrow ventricle comes in pieces; the grey structures do not
            mask = without_specks(mask)
        part.voxels[mask] = WINDOW_STRUCTURES[structure][side]


def _blended(masks: list[Volume], grid: Grid) -> np.ndarray:
    ramps = np.ix_(*(np.minimum(np.arange(size) + 1, np.arange(size, 0, -1)).clip(max=12) for size in WINDOW_SHAPE))
    fade = (ramps[0] * ramps[1] * ramps[2]).astype(np.float32)  # a window is least sure at its edges
    total, weights = np.zeros(grid.shape, np.float32), np.zeros(grid.shape, np.float32)
    for mask in masks:
        box = grid.box_around(mask.grid)
        weight = Volume(fade, mask.affine).resampled(grid.cropped(box)).voxels if len(masks) > 1 else 1
        total[box] += weight * mask.resampled(grid.cropped(box)).voxels
        weights[box] += weight
    return total / np.maximum(weights, 1)


def threshold_for_volume(probabilities: np.ndarray, count: float) -> float:
    """The probability that `count` of these voxels exceed.

    A fixed threshold above ½ would shrink a structure whenever its border is uncertain, and so read blur as atrophy.
    """
    ranked = np.sort(probabilities)[::-1]
    return max(float(ranked[round(count)]) if round(count) < len(ranked) else 0, _LEAST_THRESHOLD)


def border_width(masks: Sequence[Volume]) -> float:
    """Over what distance a structure's probability falls from inside to outside, in a window's voxels of about 1 mm.

    It is Σ p(1 − p) / Σ |∇p|: the volume that is uncertain, over the surface. For a logistic edge this is its scale.
    It does not depend on size, so a small hippocampus with a clear border is not taken for a blurred one.
    """
    uncertain, surface = 0.0, 0.0
    for mask in masks:
        for box in ndimage.find_objects((mask.voxels > 0.02).view(np.uint8)):
            part = np.pad(mask.voxels[box], 1, "edge")
            uncertain += float((part * (1 - part)).sum())
            surface += float(np.linalg.norm(np.gradient(part), axis=0).sum())
    return uncertain / surface if surface else 0.0


def without_specks(mask: np.ndarray) -> np.ndarray:
    """Larger parts stay, since atrophy may cut a structure in two."""
    kept = np.zeros_like(mask)
    for box in ndimage.find_objects(mask.view(np.uint8)):
        parts, _ = ndimage.label(mask[box], np.ones((3, 3, 3)))
        sizes = np.bincount(parts.ravel())
        sizes[0] = 0
        kept[box] = (sizes >= _SPECK_SHARE * sizes.max())[parts]
    return kept


@dataclass(frozen=True)
class Hemisphere:
    side: Side
    view: Volume  # the scan in the hemisphere's window
    tissues: dict[str, Volume]  # each one's share of each voxel of that window
    box: tuple[slice, ...]  # of the scan's own grid, around the window
    parcels: np.ndarray  # in that box, the label that each voxel would have if it were cortex
    is_lesion: np.ndarray  # in that box


def hemispheres(image: Volume, to_scan: np.ndarray, segmenter: CortexSegmenter) -> list[Hemisphere]:
    """All that can be found without the other segmenters' labels, and so while they are drawn."""
    found, thresholds = [], segmenter.network.config.thresholds
    for number, window in enumerate(HEMISPHERES):
        view = window.view(image, to_scan)
        shares, box = _hemisphere_shares(view, number, segmenter), image.grid.box_around(view.grid)
        grid = image.grid.cropped(box)
        parcels = _parcel_labels(shares, window.side, thresholds.get("entorhinal_cortex", 0.5))
        is_lesion = shares["white_matter_lesions"].resampled(grid).voxels > thresholds.get("white_matter_lesions", 0.5)
        tissues = {name: Volume(shares[name].voxels.copy(), view.affine) for name in TISSUES}  # frees the others
        found.append(
            Hemisphere(window.side, view, tissues, box, parcels.resampled(grid, nearest=True).voxels, is_lesion)
        )
    return found


def with_cortex(labels: Volume, image: Volume, found: list[Hemisphere], config: SegmenterConfig) -> Volume:
    """`labels` and `image` are on one grid, and the image has a background of zero."""
    drawn, fluid = Volume(labels.voxels.copy(), labels.affine), [OTHER_CSF] if config.may_take_fluid else []
    ribbon = partial(_cortical_ribbon, image, fluid_brightness(image, labels), config.thresholds)
    for hemisphere, is_cortex in zip(found, both(*(partial(ribbon, each) for each in found)), strict=True):
        before, after = labels.voxels[hemisphere.box], drawn.voxels[hemisphere.box]
        is_free = np.isin(before, [*OTHER_BRAIN.values(), *fluid])
        np.copyto(after, hemisphere.parcels, where=is_cortex & is_free & (hemisphere.parcels > 0))
        after[hemisphere.is_lesion & np.isin(after, [OTHER_BRAIN[hemisphere.side], *fluid])] = LESION
    return drawn


def _hemisphere_shares(view: Volume, number: int, segmenter: CortexSegmenter) -> dict[str, Volume]:
    """Heavy lesions are as dark as cortex, and hide some where they touch it. Filling them hides some elsewhere.

    So the cortex is outlined both with and without lesion filling, and is what either finds.
    """
    shares = segmenter.in_hemisphere(view, number)
    lesions = shares["white_matter_lesions"]
    if lesions.voxels.sum() * view.grid.voxel_ml < _FILLED_FROM_ML:
        return shares
    darkening = (_white_level(view, shares) - view.voxels).clip(0)
    filled = Volume(view.voxels + darkening * (2 * lesions.voxels).clip(max=1), view.affine)
    again = segmenter.in_hemisphere(filled, number)
    cortex = np.maximum(shares["cortex"].voxels, again["cortex"].voxels)
    white = np.minimum(again["white_matter"].voxels, 1 - cortex)
    tissues = {"cortex": cortex, "white_matter": white, "white_matter_lesions": lesions.voxels}
    return again | {name: Volume(voxels, view.affine) for name, voxels in tissues.items()}


def _parcel_labels(shares: dict[str, Volume], side: Side, entorhinal_share: float) -> Volume:
    """They are 0 for the cingulate, the insula and the other side."""
    *rivals, entorhinal = (ndimage.uniform_filter(shares[name].voxels, 3) for name in PARCELS)
    numbers = np.array([PAIRED[name][side] if name in PAIRED else 0 for name in PARCELS], LABEL_TYPE)
    labels = numbers[np.argmax(rivals, 0)]
    is_entorhinal = entorhinal > entorhinal_share * rivals[PARCELS.index("temporal_cortex")]
    labels[is_entorhinal & (labels == PAIRED["temporal_cortex"][side])] = PAIRED["entorhinal_cortex"][side]
    return Volume(labels, shares["cortex"].affine)


def _cortical_ribbon(
    scan: Volume, fluid_level: float, thresholds: dict[str, float], hemisphere: Hemisphere
) -> np.ndarray:
    """In the hemisphere's box: what is inside the pial surface and outside the white matter.

    The cortex is under two of the window's voxels thick. So each border is moved by the detail that the window lacks:
    a voxel darker than the window shows it holds more fluid, and a brighter one more white matter.
    """
    image, view, shares = scan.cropped(hemisphere.box), hemisphere.view, hemisphere.tissues
    cortex, white = (shares[name].resampled(image.grid).voxels for name in ("cortex", "white_matter"))
    detail = image.voxels - view.resampled(image.grid).voxels
    grey_level = _brightness(view, shares["cortex"].voxels)
    white_level = _white_level(view, shares)
    grey_over_fluid = max(grey_level - fluid_level, _LEAST_CONTRAST * white_level)
    white_over_grey = max(white_level - grey_level, _LEAST_CONTRAST * white_level)
    is_white = white + detail / white_over_grey > thresholds.get("white_matter", 0.5)
    is_tissue = cortex + white + detail / grey_over_fluid > thresholds.get("cortex", 0.5)
    return is_tissue & ~is_white & (cortex > _LEAST_CORTEX)


def _white_level(view: Volume, shares: dict[str, Volume]) -> float:
    return _brightness(view, (shares["white_matter"].voxels - shares["white_matter_lesions"].voxels).clip(0))


def _brightness(view: Volume, share: np.ndarray) -> float:
    """A tissue's mean, weighted towards the voxels that hold nothing else."""
    return float(np.average(view.voxels, weights=share**4 + 1e-12))
