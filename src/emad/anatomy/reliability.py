"""Which volumes cannot be trusted, and why: the signs of damage in a scan, and the rules that read them.

docs/results.md says how well these rules do.
"""

import numpy as np
from nibabel.affines import apply_affine
from scipy import ndimage

from emad.anatomy.quality import COARSE_MM, implausible, is_saturated
from emad.anatomy.registration import Alignment, coarse_template
from emad.anatomy.segment import Segmentation
from emad.anatomy.windows import TEMPLATE_CENTRE_MM, WINDOW_STRUCTURES
from emad.catalogue import measure_and_side
from emad.catalogue.measure import SIDES
from emad.catalogue.structures import REGIONS, STRUCTURES, THROUGHOUT_THE_BRAIN
from emad.core.volume import Grid, Volume, bounding_box

# Each limit lies between the values of good scans and those of the same heads degraded until a volume was 10% off.
WIDEST_BORDER_MM = {"hippocampus": 0.49, "amygdala": 0.7, "lateral_ventricle": 0.5}
COARSE_BORDER_MM = 0.03  # what voxels of 2 mm add to a border without changing its volume
# Lesions that blur a ventricle's wall also reach the hippocampal tail, so the hippocampus then needs a clearer border.
BESIDE_UNCLEAR_VENTRICLE_MM = 0.45
THICK_SLICES = 0.52  # the least roughness over the greatest, at a step of 2 mm; good scans have 0.7 or more
NOISY = 0.33  # the least roughness; good scans have 0.15 or less
LOST_SIGNAL, VOID = 0.45, 0.3  # shading, in a structure and within 6 mm of it; good scans have 0.75 or more
# A scan that fades before the brain ends is aligned as if the head were smaller: it fits the template poorly, and
# still has a little brain without signal in each hemisphere.
FADED_FIT, FADED_ML = 0.6, 6
CUT_CORTEX = 0.74  # brightness at the edge of a brain mask: up to 0.67 if it is tight, from 0.79 if 3 mm too tight
LEAST_LESION_ML = 5
# Bare white matter in one patch of the surface: tightly stripped scans have up to 190 mm², and small cuts 210 to 450.
# A cut of 60 mL has more than the second limit, and takes 4% from the head's size.
CUT_MM2, DEEP_CUT_MM2 = 250, 650
# Milder values raise no doubt, but name the cause of an unclear border. The first is for a step of 1 mm.
THICK_SLICES_NAMED, NOISE_NAMED, SIGNAL_LOSS_NAMED, LESIONS_NAMED_ML = 0.45, 0.2, 0.65, 20

_CORE = Grid.around(TEMPLATE_CENTRE_MM, (90, 90, 70), np.eye(3))  # holds the measured structures, and no scalp
_LEAST_SURFACE_MM2 = 8000  # about half of a brain seen from above
_AS_BRIGHT_AS_WHITE = 0.8
_WHITE_WITHIN_MM = 15  # of any surface, even the cerebellum's
_VENTRICLES = REGIONS["lateral_ventricle"] + REGIONS["temporal_horn"]
_BRAINSTEM_MM = np.array([[-32, -55, -200], [32, 12, 0]])  # a box in the template, with the peduncles and the chiasm

_LESION = "a lesion or signal loss"  # a dark patch of either kind looks much the same
_CUT = "a cut through the brain"
_TEMPORAL = ("hippocampus", "amygdala", "temporal_horn")
_NAMES = {"frontal_cortex": "cortex", "white_matter_lesions": "white-matter lesions"}
_NAMES |= {"brain": "whole brain", "icv": "head size"}
# Each side of each structure, by evidence id, with the structure's own id.
_SIDED = {STRUCTURES[structure].evidence_id(side): structure for structure in WINDOW_STRUCTURES for side in SIDES}


def find_doubts(
    image: Volume, found: Segmentation, alignment: Alignment, volumes: dict[str, float], sides_known: bool
) -> tuple[dict[str, str], list[str]]:
    """By evidence id, the most specific cause of each doubt, as a noun phrase; and the warnings that explain them.

    `image` is in RAS order with a background of zero.
    """
    labels, to_scan = found.labels, alignment.to_scan
    shading, lesions = _shading(image, labels, to_scan), _lesions(found.lesion)
    boxes = ndimage.find_objects(labels.voxels, max(REGIONS["icv"]))
    places = {name: _places_mm(labels, REGIONS[name][0], boxes[REGIONS[name][0] - 1]) for name in _SIDED}
    dimmest = {name: _sampled(shading, where).min(initial=1) for name, where in places.items()}

    local = _beside_lost_signal(shading, places, dimmest) | dict.fromkeys(implausible(volumes), _LESION)
    local = _with_neighbours(local | _beside_lesions(lesions, places) | _cut_by_missing_slices(image, boxes))

    allowance = COARSE_BORDER_MM if image.grid.spacing_mm.max() > COARSE_MM else 0
    wide = [name for name in _SIDED if found.border_mm[name] > WIDEST_BORDER_MM.get(_SIDED[name], np.inf) + allowance]
    local = _with_neighbours({name: "signal loss" for name in wide if dimmest[name] < SIGNAL_LOSS_NAMED}) | local
    unexplained = [name for name in wide if name not in local]
    doubts = _from_image_quality(image, to_scan, unexplained, volumes.get("white_matter_lesions", 0)) | local
    if cause := doubts.get("lateral_ventricle_left") or doubts.get("lateral_ventricle_right"):
        hippocampi = (name for name in _SIDED if _SIDED[name] == "hippocampus")
        unsure = [name for name in hippocampi if found.border_mm[name] > BESIDE_UNCLEAR_VENTRICLE_MM + allowance]
        doubts = _with_neighbours(dict.fromkeys(unsure, cause)) | doubts
    if local:
        doubts["brain"] = next(iter(local.values()))
    if (bare_mm2 := _bare_white_matter_mm2(image, labels, to_scan)) > CUT_MM2:
        doubts.setdefault("brain", _CUT)
    if cause := doubts.get("brain") or (_LESION if lesions else None):
        doubts |= {name: cause for name in volumes if measure_and_side(name)[0] in THROUGHOUT_THE_BRAIN}
    if cause := _doubt_about_all(image, labels, shading, alignment, bare_mm2):
        doubts = dict.fromkeys(volumes, cause) | local
    for structure in WINDOW_STRUCTURES:
        if cause := doubts.get(f"{structure}_left") or doubts.get(f"{structure}_right"):
            doubts[structure] = cause
    messages = [_lesion_message(lesion, to_scan, sides_known) for lesion in lesions]
    messages += [_doubt_message(cause, doubts, sides_known) for cause in dict.fromkeys(doubts.values())]
    return doubts, messages


def _beside_lost_signal(shading: Volume, places: dict[str, np.ndarray], dimmest: dict[str, float]) -> dict[str, str]:
    """A void takes part of a structure with it, so what was outlined may be bright enough and only border on it."""
    void = Volume(ndimage.minimum_filter(shading.voxels, 5) < VOID, shading.affine)
    tissues = [name for name, structure in _SIDED.items() if STRUCTURES[structure].is_brain]
    lost = [name for name in tissues if dimmest[name] < LOST_SIGNAL or _sampled(void, places[name]).any()]
    return dict.fromkeys(lost, "signal loss")


def _beside_lesions(lesions: list[Volume], places: dict[str, np.ndarray]) -> dict[str, str]:
    margins = [Volume(ndimage.binary_dilation(lesion.voxels, iterations=2), lesion.affine) for lesion in lesions]
    return {name: _LESION for name, where in places.items() if any(_sampled(near, where).any() for near in margins)}


def _cut_by_missing_slices(image: Volume, boxes: list[tuple[slice, ...] | None]) -> dict[str, str]:
    """`boxes` bound each label. A structure that ends at a gap may have gone on into it."""
    gaps = _missing_slices(image)
    margins = [ndimage.binary_dilation(gap, iterations=3) for gap in gaps]
    doubts = {}
    for name in (*_SIDED, "brain"):
        blank = gaps if name == "brain" else margins
        for box in (boxes[label - 1] for label in REGIONS[name]):
            if box and any(along[span].any() for along, span in zip(blank, box, strict=True)):
                doubts[name] = "missing data"
    return doubts


def _with_neighbours(doubts: dict[str, str]) -> dict[str, str]:
    """A temporal lobe's three structures share their borders, so a doubt about one is a doubt about all."""
    shared: dict[str, str] = {}
    for side in SIDES:
        neighbours = [f"{structure}_{side}" for structure in _TEMPORAL]
        if causes := [doubts[name] for name in neighbours if name in doubts]:
            shared |= dict.fromkeys(neighbours, causes[-1])
    return shared | doubts


def _from_image_quality(image: Volume, to_scan: np.ndarray, wide: list[str], lesions_ml: float) -> dict[str, str]:
    """The doubts that come from the scan as a whole. `wide` are the structures whose border is unclear."""
    roughness = _roughness(image, to_scan, step_mm=2)
    thick, noisy = roughness.min() < THICK_SLICES * roughness.max(), roughness.min() > NOISY
    # What blurs one hippocampus has reached the other, and the smaller structures beside them.
    if thick or noisy or any(_SIDED[name] == "hippocampus" for name in wide):
        wide = [*wide, *(name for name in _SIDED if _SIDED[name] in _TEMPORAL), "brain"]
    if not wide:
        return {}
    fine = _roughness(image, to_scan, step_mm=1)
    if thick or fine.min() < THICK_SLICES_NAMED * fine.max():
        cause = "thick slices"
    elif roughness.min() > NOISE_NAMED:
        cause = "noise"
    elif lesions_ml > LESIONS_NAMED_ML:
        cause = "white-matter lesions"
    else:
        cause = "coarse voxels" if image.grid.spacing_mm.max() > COARSE_MM else "motion or poor contrast"
    return dict.fromkeys(wide, cause)


def _doubt_about_all(
    image: Volume, labels: Volume, shading: Volume, alignment: Alignment, bare_mm2: float
) -> str | None:
    """Every outline rests on the contrast of grey and white, and every percentile on head size."""
    if is_saturated(image, alignment.to_scan):
        return "saturation"
    if _brightness_at_mask_edge(image, labels) > CUT_CORTEX:
        return "skull-stripping that cut into the brain"
    if bare_mm2 > DEEP_CUT_MM2:
        return "missing data" if any(gap.any() for gap in _missing_slices(image)) else _CUT
    hemispheres = np.array_split(shading.voxels, 2)
    lost_ml = min(np.count_nonzero(half < LOST_SIGNAL) for half in hemispheres) * shading.grid.voxel_ml
    return "signal loss" if alignment.correlation < FADED_FIT and lost_ml > FADED_ML else None


def _lesion_message(lesion: Volume, to_scan: np.ndarray, sides_known: bool) -> str:
    across_mm = apply_affine(np.linalg.inv(to_scan) @ lesion.affine, np.argwhere(lesion.voxels).mean(0))[0]
    side = "left" if across_mm < 0 else "right"
    where = "near the midline" if abs(across_mm) < 8 else f"on the {side}" if sides_known else "on one side"
    return (
        f"The scan shows what may be a resection, a large lesion or a loss of signal {where}, of roughly "
        f"{5 * round(lesion.voxels.sum() * lesion.grid.voxel_ml / 5)} mL. Have a radiologist read it."
    )


def _doubt_message(cause: str, doubts: dict[str, str], sides_known: bool) -> str:
    names = []
    for structure in WINDOW_STRUCTURES:
        if sides := [side for side in SIDES if doubts.get(f"{structure}_{side}") == cause]:
            words = structure.replace("_", " ")
            names.append(f"{' and '.join(sides)} {words}" if sides_known else words)
    names += [words for name, words in _NAMES.items() if doubts.get(name) == cause]
    return f"Because of {cause}, these volumes are in doubt and are not rated or compared: {', '.join(names)}."


def _roughness(image: Volume, to_scan: np.ndarray, step_mm: float) -> np.ndarray:
    """Along each axis, the mean absolute second difference in the brain's core, as a share of white matter.

    Noise raises all three. Thick slices lower one, also after they have been resampled to small voxels.
    """
    core = image.cropped(image.grid.box_around(_CORE.moved(to_scan))).voxels
    means = []
    for axis, spacing_mm in enumerate(image.grid.spacing_mm):
        step, lines = max(1, round(step_mm / spacing_mm)), np.moveaxis(core, axis, 0)
        before, middle, after = lines[: -2 * step], lines[step:-step], lines[2 * step :]
        means.append(np.abs(before - 2 * middle + after).mean(where=(before > 0) & (after > 0)))
    return np.array(means) / np.quantile(core, 0.8)


def _missing_slices(image: Volume) -> list[np.ndarray]:
    """For each axis, whether each slice is blank although there is signal on both sides of it."""
    gaps = []
    for others in ((1, 2), (0, 2), (0, 1)):
        varies = image.voxels.max(others) > image.voxels.min(others)
        gaps.append(ndimage.binary_fill_holes(varies) & ~varies)
    return gaps


def _brightness_at_mask_edge(image: Volume, labels: Volume) -> float:
    """How near to white matter the brighter parts of a skull-stripped brain's surface are, seen from above.

    The surface is fluid and cortex, unless the mask has cut through the cortex. A whole head gives 0.
    """
    voxels, spacing_mm = image.voxels, image.grid.spacing_mm
    top = voxels.shape[2] - 1 - (voxels[:, :, ::-1] > 0).argmax(2)
    columns = np.nonzero(np.take_along_axis(labels.voxels * (voxels > 0), top[..., None], 2)[..., 0])
    if len(columns[0]) * spacing_mm[0] * spacing_mm[1] < _LEAST_SURFACE_MM2:
        return 0.0
    surface = (*columns, top[columns])
    smooth = ndimage.uniform_filter(voxels, (3 / spacing_mm).round().clip(1).astype(int))
    nearby_white = ndimage.maximum_filter(smooth, (15 / spacing_mm).round().astype(int))
    return float(np.quantile(voxels[surface] / nearby_white[surface], 0.9))


def _bare_white_matter_mm2(image: Volume, labels: Volume, to_scan: np.ndarray) -> float:
    """The greatest area of white matter that borders on nothing, within any 4 cm of the brain's surface.

    Cortex covers all white matter but the brainstem's, unless defacing or skull-stripping has cut through it.
    """
    box = bounding_box(labels.voxels > 0, margin=4)
    part, numbers = image.cropped(box), labels.voxels[box]
    blank = ndimage.minimum_filter((part.voxels == 0) & ~np.isin(numbers, _VENTRICLES), 3)
    edge = ndimage.maximum_filter(blank, 5) & (numbers > 0)
    step = max(round(2 / part.grid.spacing_mm.max()), 1)  # voxels in about 2 mm
    reach = (2 * _WHITE_WITHIN_MM / step / part.grid.spacing_mm).round().astype(int)
    nearby_white = ndimage.maximum_filter(ndimage.uniform_filter(part.voxels[::step, ::step, ::step], 2), reach)
    places = np.argwhere(edge)
    thick = ndimage.grey_opening(part.voxels, 2)  # without the thin, bright rim of a sinus
    bare = places[thick[edge] > _AS_BRIGHT_AS_WHITE * nearby_white[tuple(places.T // step)]]
    places_mm = apply_affine(np.linalg.inv(to_scan) @ part.affine, bare)
    places_mm = places_mm[~((places_mm > _BRAINSTEM_MM[0]) & (places_mm < _BRAINSTEM_MM[1])).all(1)]
    counts = np.histogramdd(places_mm, [np.arange(-120, 121, 10)] * 3)[0]
    most = 4**3 * ndimage.uniform_filter(counts, 4, mode="constant").max()
    return float(most * part.grid.spacing_mm.prod() ** (2 / 3))


def _shading(image: Volume, labels: Volume, to_scan: np.ndarray) -> Volume:
    """The local brightness against the template's, in the template's brain. It is near 1 unless signal was lost.

    Ventricles are left out, since large ones lie where the template has tissue. Outside the brain it is 1.
    """
    template = coarse_template()
    grid = template.grid.moved(to_scan)
    brain = template.voxels > 0.5 * template.voxels.max()
    fluid = np.isin(labels.resampled(grid, nearest=True).voxels, _VENTRICLES)
    found, expected = (
        ndimage.gaussian_filter(voxels * (brain & ~fluid), 2.5)
        for voxels in (image.resampled(grid).voxels, template.voxels)
    )
    gain = found / np.maximum(expected, 1e-6 * expected.max())
    return Volume(np.where(brain & ~fluid, gain / np.median(gain[brain]), 1), grid.affine)


def _lesions(probability: Volume | None) -> list[Volume]:
    """A mask for each that is large enough to name."""
    if probability is None:
        return []
    parts, _ = ndimage.label(probability.voxels > 0.5)
    sizes_ml = np.bincount(parts.ravel()) * probability.grid.voxel_ml
    return [Volume(parts == n, probability.affine) for n in np.flatnonzero(sizes_ml >= LEAST_LESION_ML) if n]


def _places_mm(labels: Volume, label: int, box: tuple[slice, ...] | None) -> np.ndarray:
    """Where a label's voxels lie (N, 3)."""
    if box is None:
        return np.empty((0, 3))
    part = labels.cropped(box)
    return apply_affine(part.affine, np.argwhere(part.voxels == label))


def _sampled(volume: Volume, places_mm: np.ndarray) -> np.ndarray:
    indices = apply_affine(np.linalg.inv(volume.affine), places_mm).round().astype(int)
    return volume.voxels[tuple(indices.clip(0, np.array(volume.voxels.shape) - 1).T)]
