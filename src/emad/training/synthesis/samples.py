"""One training sample for each segmenter and for the stem: an image, and the partial volume of each region in it.

The regions are those of the head before any artefact, so that a network learns to measure through it.
"""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from emad.anatomy.windows import (
    HEAD_SPACING_MM,
    HEMISPHERE_SHAPE,
    HEMISPHERE_SPACING_MM,
    HEMISPHERES,
    PARCELS,
    SEEN,
    TEMPLATE_CENTRE_MM,
    WINDOW_STRUCTURES,
    SlabPlace,
    Window,
    head_grid,
    hemisphere_places,
    normalised,
)
from emad.catalogue.measure import SIDES, Side
from emad.core.volume import Grid, Volume
from emad.model.encoders import OUTLINED
from emad.training.synthesis import scanner, tissues
from emad.training.synthesis.cortex_maps import ENTORHINAL, OTHER, TEMPORAL, CortexMap
from emad.training.synthesis.label_maps import LabelMap
from emad.training.synthesis.pathology import focal_lesion, white_matter_lesions, with_atrophy, with_vessels
from emad.training.synthesis.scanner import apply_warp, elastic_warp, random_affine, random_warp, smooth_noise

MIRROR = np.diag([-1.0, 1, 1, 1])
_TEMPORAL_LOBE_MM = np.array([34, -6, -24, 1])  # in the template; most resections and many voids lie here
_CROP_SHAPE = (56, 64, 48)  # of a hemisphere
_PLACES = torch.from_numpy(hemisphere_places())
_SLAB_MARGIN = 2  # slices on each side, which the warp and the blur need


def head_sample(
    label_map: LabelMap, random: np.random.Generator, lesion_masks: Sequence[Volume] = ()
) -> tuple[Tensor, Tensor]:
    """An image (1, X, Y, Z) with brain, intracranial space and focal lesion (3, X, Y, Z).

    The map is at half the grid's spacing. Half the heads lie as they would in a scanner, and half as once aligned.
    """
    grid = head_grid(TEMPLATE_CENTRE_MM).moved(MIRROR if random.random() < 0.5 else np.eye(4))
    grid = grid.moved(label_map.to_scan)
    if random.random() < 0.5:
        grid = random_affine(grid, random, degrees=3, scale=0.02, shift_mm=2)
    else:
        axes = grid.affine[:3, :3] / grid.spacing_mm * HEAD_SPACING_MM
        grid = Grid.around((label_map.to_scan @ [*TEMPLATE_CENTRE_MM, 1])[:3], grid.shape, axes)
        grid = random_affine(grid, random, degrees=13, scale=0.06, shift_mm=10)
    in_template = grid.moved(np.linalg.inv(label_map.to_scan))
    labels = label_map.ventricles.varied(label_map.labels.voxels, random)
    stripped = random.random() < 0.45
    brightness = tissues.draw_brightness(random, stripped, gadolinium=random.random() < 0.15)
    painted = _labels_to_image(labels, brightness, tissues.IS_BRAIN, tissues.IS_INTRACRANIAL)
    # Half a voxel's shift, from averaging pairs, is lost in the random pose.
    boxed = functional.avg_pool3d(painted[None], 2, 1)[0]
    clean, brain, icv = elastic_warp(boxed, label_map.labels.affine, grid, random, warp_mm=3.5)
    if random.random() < 0.25:
        deep = torch.from_numpy(ndimage.minimum_filter(icv.numpy(), 13))
        white = brain * ((clean - brightness[tissues.CORTEX]) / (1 - brightness[tissues.CORTEX])).clamp(0, 1)
        clean = _with_white_matter_disease(clean, white, deep * (1 - brain), lesion_masks, in_template, random)
    lesion = torch.zeros_like(clean)
    if random.random() < 0.35:
        centre = _lesion_centre(brain, in_template, random)
        lesion, look = focal_lesion(grid.shape, centre, HEAD_SPACING_MM, brightness[tissues.VENTRICLE], random)
        lesion = lesion * icv * (clean > 0.02)
        clean, brain = torch.lerp(clean, look, lesion), brain * (1 - lesion)
    if stripped and random.random() < 0.25:
        clean = clean * _too_tight_a_mask(brain + lesion, random)
    image = scanner.random_acquisition(clean, random, HEAD_SPACING_MM, stripped)
    axis = scanner.random_axes(grid, random)[0]
    if random.random() < 0.15:
        image = scanner.with_motion(image, axis, random.uniform(0.1, 0.7), random)
    if random.random() < 0.12:
        image = scanner.with_thick_slices(image, axis, random.uniform(1.1, 2), random)
    return _network_input(image), torch.stack([brain, icv, lesion])


def _lesion_centre(brain: Tensor, in_template: Grid, random: np.random.Generator) -> np.ndarray:
    """In the grid's voxels: half the time in a temporal lobe, otherwise anywhere in the brain."""
    if random.random() < 0.5:
        place_mm = _TEMPORAL_LOBE_MM * [random.choice([-1, 1]), 1, 1, 1] + [*random.normal(0, 9, 3), 0]
        return (np.linalg.inv(in_template.affine) @ place_mm)[:3]
    inside = np.argwhere(brain.numpy() > 0.5)
    return inside[random.integers(len(inside))]


def _too_tight_a_mask(brain: Tensor, random: np.random.Generator) -> Tensor:
    """A skull-stripping that cuts up to about 4 mm into the cortex."""
    hull = ndimage.gaussian_filter(ndimage.grey_closing(brain.numpy(), 3), 1.5)
    deep = ndimage.minimum_filter(ndimage.binary_fill_holes(hull > 0.3), 7)
    return torch.from_numpy(np.maximum(4 * (hull - random.uniform(0.4, 0.75)) + 0.5, deep).clip(0, 1)).float()


def window_sample(
    label_map: LabelMap, window: Window, random: np.random.Generator, lesion_masks: Sequence[Volume] = ()
) -> tuple[Tensor, Tensor]:
    """An image (1, X, Y, Z) and the four paired structures (4, X, Y, Z), drawn from either hemisphere of the map."""
    side: Side = SIDES[random.integers(2)]
    grid = window.grid if side == window.side else window.grid.moved(MIRROR)
    grid = random_affine(grid.moved(label_map.to_scan), random, degrees=6, scale=0.05, shift_mm=2)
    box = label_map.labels.grid.box_around(_with_margin(grid))
    part = label_map.labels.cropped(box)
    labels = label_map.ventricles.grown(label_map.labels.voxels, random)[box] if random.random() < 0.35 else part.voxels
    if "hippocampus" in window.structures:
        for structure, chance in (("hippocampus", 0.4), ("amygdala", 0.15)):
            if random.random() < chance:
                labels = with_atrophy(labels, structure, side, random.uniform(0.05, 0.55), random)
    stripped, gadolinium = random.random() < 0.4, random.random() < 0.15
    brightness = tissues.draw_brightness(random, stripped, gadolinium)
    cisterns = tissues.IS_CISTERN * (brightness > 0)
    members = [tissues.shares(name, side) for name in WINDOW_STRUCTURES]
    painted = _labels_to_image(labels, brightness, tissues.IS_WHITE, cisterns, *members)
    channels = elastic_warp(painted, part.affine, grid, random, warp_mm=2.2)
    (clean, white, cistern), masks = channels[:3], channels[3:]
    clean = clean * (1 + masks[0] * _layers(grid.shape, random))
    if gadolinium or random.random() < 0.4:
        blood = random.uniform(1.2, 2.4) if gadolinium else random.uniform(0.4, 1.3)
        clean = with_vessels(clean, cistern, blood, random)
    if random.random() < 0.3:
        in_template = grid.moved(np.linalg.inv(label_map.to_scan))
        clean = _with_white_matter_disease(clean, white, masks[2] + masks[3], lesion_masks, in_template, random)
    if random.random() < 0.05:
        centre = np.array(grid.shape) * random.random(3)
        lesion, look = focal_lesion(grid.shape, centre, 1.0, brightness[tissues.VENTRICLE], random)
        clean, masks = torch.lerp(clean, look, lesion), masks * (1 - lesion)
    image = scanner.random_acquisition(clean, random, 1.0, stripped)
    return _network_input(_window_artefacts(image, scanner.random_axes(grid, random), random)), masks


def _layers(shape: tuple[int, ...], random: np.random.Generator) -> Tensor:
    """Thin dark and bright sheets: a real hippocampus is rolled up, and a label map shows it as one tissue."""
    dark, bright = (-(smooth_noise(random, shape, 6, 2) / 0.15).square()).exp()
    return random.uniform(0, 0.12) * bright - random.uniform(0, 0.25) * dark


def _window_artefacts(image: Tensor, axes: np.ndarray, random: np.random.Generator) -> Tensor:
    """A window with each artefact by its own chance. Four in ten have none."""
    if random.random() < 0.22:
        image = scanner.with_motion(image, axes[0], float(np.exp(random.uniform(np.log(0.3), np.log(2.6)))), random)
    if random.random() < 0.15:
        image = scanner.with_noise(image, random.uniform(0.03, 0.22), random)
    sampling = random.random()
    if sampling < 0.15:
        image = scanner.with_thick_slices(image, axes[random.integers(3)], random.uniform(1.2, 6), random)
    elif sampling < 0.35:
        voxel_mm = random.uniform(1.3, 2.4)
        for axis in axes:
            image = scanner.with_thick_slices(image, axis, voxel_mm, random)
    if random.random() < 0.03:
        image = scanner.with_missing_slices(image, axes[1], random.uniform(1, 8), random)
    return image


def _with_white_matter_disease(
    clean: Tensor,
    white: Tensor,
    ventricles: Tensor,
    lesion_masks: Sequence[Volume],
    in_template: Grid,
    random: np.random.Generator,
) -> Tensor:
    real_masks = lesion_masks if lesion_masks and random.random() < 0.4 else ()
    spacing_mm = float(in_template.spacing_mm.mean())
    diseased = white_matter_lesions(ventricles, real_masks, in_template, spacing_mm, random)
    return (clean - random.uniform(0.15, 0.6) * white * diseased).clamp(min=0)


def hemisphere_sample(
    head: CortexMap, random: np.random.Generator, lesion_masks: Sequence[Volume] = (), whole: bool = False
) -> tuple[Tensor, Tensor]:
    """An image with its voxels' places (4, X, Y, Z), and `HEMISPHERE_REGIONS` (9, X, Y, Z), from either hemisphere."""
    window = HEMISPHERES[random.integers(len(HEMISPHERES))]
    crop = tuple(slice(0, size) for size in HEMISPHERE_SHAPE) if whole else _random_crop(random)
    grid = random_affine(window.grid.cropped(crop).moved(head.to_scan), random, degrees=2, scale=0.02, shift_mm=1.5)
    box = head.labels.grid.box_around(_with_margin(grid))
    part = head.labels.cropped(box)
    labels = head.ventricles.varied(head.labels.voxels, random)[box]
    stripped, gadolinium = random.random() < 0.35, random.random() < 0.15
    brightness = tissues.draw_brightness(random, stripped, gadolinium)
    brightness[tissues.IS_LESION] = 1  # lesions are darkened below, all in one way
    brightness[tissues.DURA] = brightness[tissues.CSF_AROUND]
    if not stripped and random.random() < 0.7:
        brightness[tissues.DURA] = random.uniform(0.1, 1.5 if gadolinium else 0.7)
    grey, fluid = float(brightness[tissues.CORTEX]), float(brightness[tissues.CSF_IN_SULCI])

    painted = _with_thinned_cortex(labels, brightness, head.heights[random.random() < 0.35][box], random)
    warp = random_warp(labels.shape, part.affine, grid, random, warp_mm=2.2)
    clean, cortex, white = apply_warp(painted, warp)
    voxel_numbers = torch.arange(labels.size, dtype=torch.float32).view(1, *labels.shape)
    nearest = apply_warp(voxel_numbers, warp, "nearest")[0].long().numpy()
    labels = labels.take(nearest)

    # Myelin brings the motor and visual cortex nearer to white matter.
    myelin = random.uniform(0, 0.22) * smooth_noise(random, grid.shape, 14)[0].clamp(min=-0.5)
    clean = clean + (1 - grey) * myelin * cortex
    if gadolinium or random.random() < 0.3:
        blood = random.uniform(1.2, 2.4) if gadolinium else random.uniform(0.4, 1.2)
        cisterns = torch.from_numpy((tissues.IS_CISTERN & (brightness > 0))[labels])
        clean = with_vessels(clean, cisterns, blood, random)
    lesions = white * _lesion_map(labels, grid.moved(np.linalg.inv(head.to_scan)), lesion_masks, random)
    darkness = random.uniform(0.45, 1.4) * (1 - grey) * (0.35 * smooth_noise(random, grid.shape, 4)[0]).exp()
    clean = (clean - lesions * darkness.clamp(max=1 - fluid)).clamp(min=0)
    image = scanner.random_acquisition(clean, random, HEMISPHERE_SPACING_MM, stripped)
    image = _hemisphere_artefacts(image, grid, random)

    is_own_side = head.is_right[box].take(nearest) == (window.side == "right")
    parcels = torch.from_numpy(np.where(is_own_side, head.parcels[box].take(nearest), OTHER))
    regions = torch.stack([cortex * (parcels == number) for number in range(len(PARCELS))])
    regions[TEMPORAL] += regions[ENTORHINAL]
    masks = torch.cat([torch.stack([cortex, white, lesions]), regions]).clamp(0, 1)
    return torch.cat([_network_input(image), _PLACES[:, *crop]]), masks


def _random_crop(random: np.random.Generator) -> tuple[slice, ...]:
    """Crops at the window's ends are drawn more often, so that every part of it is seen about as much."""
    spare = np.subtract(HEMISPHERE_SHAPE, _CROP_SHAPE)
    starts = (random.uniform(-0.2, 1.2, 3).clip(0, 1) * spare).astype(int)
    return tuple(slice(start, start + size) for start, size in zip(starts, _CROP_SHAPE, strict=True))


def _with_thinned_cortex(
    labels: np.ndarray, brightness: np.ndarray, heights: np.ndarray, random: np.random.Generator
) -> Tensor:
    """Brightness, cortex and white matter (3, X, Y, Z), after atrophy has turned some of the cortex into fluid.

    Every head loses a little throughout, as real sulci hold more fluid than the maps'. Half also lose more in patches.
    """
    painted = _labels_to_image(labels, brightness, tissues.IS_CORTEX, tissues.IS_CEREBRAL_WHITE).contiguous()
    loss = torch.tensor(random.uniform(-0.15, 0.12), dtype=torch.float32)
    if random.random() < 0.5:
        loss = loss + random.uniform(0.15, 0.5) * (0.3 + 1.5 * smooth_noise(random, labels.shape, 45)[0]).clamp(0, 1)
    lost = ((torch.from_numpy(heights) / 100 - 1 + loss) / random.uniform(0.1, 0.4) + 0.5).clamp(0, 1) * painted[1]
    painted[0] -= lost * float(brightness[tissues.CORTEX] - brightness[tissues.CSF_IN_SULCI])
    painted[1] -= lost
    return painted


def _lesion_map(
    labels: np.ndarray, in_template: Grid, lesion_masks: Sequence[Volume], random: np.random.Generator
) -> Tensor:
    """Where white matter is diseased, from 0 to 1: nowhere, in the map's own lesions, or in added ones too."""
    kind = random.choice(["none", "own", "real", "confluent"], p=[0.25, 0.1, 0.3, 0.35])
    own = torch.from_numpy(tissues.IS_LESION[labels] & (kind != "none")).float()
    if kind in ("none", "own"):
        return own
    real_masks = lesion_masks if kind == "real" else ()
    ventricles = torch.from_numpy(tissues.IS_VENTRICLE[labels]).float()
    added = white_matter_lesions(ventricles, real_masks, in_template, HEMISPHERE_SPACING_MM, random)
    return torch.maximum(own, added)


def _hemisphere_artefacts(image: Tensor, grid: Grid, random: np.random.Generator) -> Tensor:
    if random.random() < 0.1:
        image = scanner.with_motion(image, scanner.random_axes(grid, random)[0], random.uniform(0.2, 1.0), random)
    if random.random() < 0.1:
        image = scanner.with_noise(image, random.uniform(0.03, 0.12), random)
    if random.random() < 0.4:  # as voxels of up to 2.4 mm look once they are resampled
        blur_mm = random.uniform(0.6, 1.05) * np.exp(random.normal(0, 0.1, 3))
        image = torch.from_numpy(ndimage.gaussian_filter(image.numpy(), blur_mm / HEMISPHERE_SPACING_MM))
    return image


def slab_sample(label_map: LabelMap, place: SlabPlace, random: np.random.Generator) -> tuple[Tensor, Tensor]:
    """A slab as the encoder takes it (X, Y, Z), and the share of its thickness that each region fills (4, Y, Z)."""
    _, rows, columns = SEEN
    grid = place.grid.cropped((slice(-_SLAB_MARGIN, place.grid.shape[0] + _SLAB_MARGIN), rows, columns))
    grid = random_affine(grid.moved(label_map.to_scan), random, degrees=2, scale=0.02, shift_mm=1.5)
    box = label_map.labels.grid.box_around(grid)
    part, labels = label_map.labels.cropped(box), label_map.labels.voxels
    if random.random() < 0.25:
        labels = label_map.ventricles.grown(labels, random, most_mm=2)
    brightness = tissues.draw_brightness(random, stripped=True)
    labels = labels[box]
    for side in SIDES:
        if random.random() < 0.6:
            labels = with_atrophy(labels, "hippocampus", side, random.uniform(0.05, 0.5), random)
    painted = _labels_to_image(labels, brightness, *map(_share_by_label, OUTLINED))
    channels = elastic_warp(painted, part.affine, grid, random, warp_mm=2.5)
    image = torch.from_numpy(scanner.simulate_acquisition(channels[0], random, spacing_mm=1.0, stripped=True))
    image = functional.avg_pool3d(image[None, _SLAB_MARGIN:-_SLAB_MARGIN], 2)[0]
    shares = functional.avg_pool2d(channels[1:, _SLAB_MARGIN:-_SLAB_MARGIN].mean(1), 2)
    return torch.from_numpy(normalised(image.numpy())), shares


def _share_by_label(region: str) -> np.ndarray:
    return tissues.IS_BRAIN if region == "brain" else tissues.shares(region, "left") + tissues.shares(region, "right")


def _with_margin(grid: Grid) -> Grid:
    """Room for the warp to reach beyond the window."""
    return grid.cropped(tuple(slice(-2, size + 2) for size in grid.shape))


def _labels_to_image(labels: np.ndarray, *tables: np.ndarray) -> Tensor:
    """(tables, X, Y, Z): each table's value for each voxel's label."""
    return torch.from_numpy(np.stack(tables, -1, dtype=np.float32).take(labels, axis=0)).permute(3, 0, 1, 2)


def _network_input(image: Tensor) -> Tensor:
    return torch.from_numpy(normalised(image.numpy()))[None].float()
