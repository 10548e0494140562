"""Where each network looks in the template's space, and how that view is cut from a scan and normalised.

The segmenters see the head, windows around the deep structures, and each hemisphere. The image encoder sees the coronal
slab through the hippocampi that OASIS-1 stores, or the whole brain.
"""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, ConfigDict

from emad.anatomy.measurement import Measurement
from emad.catalogue.measure import SIDES, Side
from emad.catalogue.structures import LOBES, PAIRED
from emad.core.volume import Grid, Volume
from emad.model.config import View

HEAD_SHAPE = (64, 72, 64)
HEAD_SPACING_MM = 3.0
HEAD_REGIONS = ("brain", "icv", "lesion")
TEMPLATE_CENTRE_MM = np.array([0.0, -18.0, 5.0])
WINDOW_SHAPE = (48, 72, 48)
HEMISPHERE_SHAPE = (56, 128, 96)
HEMISPHERE_SPACING_MM = 1.5
# The lobes and `other_cortex` divide the cortex between them. That is the cingulate, the insula, and whatever the
# window shows of the other hemisphere. The entorhinal cortex is a part of the temporal.
PARCELS = (*LOBES, "other_cortex", "entorhinal_cortex")
TISSUES = ("cortex", "white_matter", "white_matter_lesions")  # of either hemisphere
HEMISPHERE_REGIONS = (*TISSUES, *PARCELS)
SLAB_SHAPE = (10, 176, 176)  # slices, rows from the top, columns
SEEN = np.s_[:, 40:152, 24:152]  # ventricles and temporal lobes
BRAIN_GRID = Grid.around(TEMPLATE_CENTRE_MM, (112, 128, 112), np.eye(3) * 1.5)


@dataclass(frozen=True)
class Window:
    """A box in template space. Left windows are mirrored, so a segmenter sees every hemisphere as a right one."""

    side: Side
    structures: tuple[str, ...]  # those that are read from it
    grid: Grid

    def view(self, image: Volume, to_scan: np.ndarray) -> Volume:
        """A finer scan is averaged down, so that it looks as it would have at 1 mm."""
        grid = self.grid.moved(to_scan)
        return image.averaged(grid) if image.grid.spacing_mm.max() < 0.85 else image.resampled(grid)


def _window(
    side: Side,
    structures: tuple[str, ...],
    centre: list[float],
    spacing_mm: float,
    pitch: float,
    shape: tuple[int, ...] = WINDOW_SHAPE,
) -> Window:
    cosine, sine = np.cos(np.radians(pitch)), np.sin(np.radians(pitch))
    axes = np.array([[1, 0, 0], [0, cosine, -sine], [0, sine, cosine]]) * spacing_mm
    mirror = np.diag([-1.0 if side == "left" else 1.0, 1, 1, 1])
    return Window(side, structures, Grid.around(np.array(centre), shape, axes).moved(mirror))


WINDOWS = tuple(
    _window(side, *box)
    for side in SIDES
    for box in (
        (("hippocampus", "amygdala", "temporal_horn"), [27, -20, -14], 1.0, -28),  # along the hippocampus
        (("lateral_ventricle",), [19, 6, 17], 1.2, 0),
        (("lateral_ventricle",), [23, -58, 14], 1.2, 0),
    )
)
# The structures that the network of the windows draws, with the label of each side.
WINDOW_STRUCTURES = {
    name: labels for name, labels in PAIRED.items() if any(name in window.structures for window in WINDOWS)
}
HEMISPHERES = tuple(
    _window(side, HEMISPHERE_REGIONS, [34, -16, 14], HEMISPHERE_SPACING_MM, 0, HEMISPHERE_SHAPE) for side in SIDES
)


def hemisphere_places() -> np.ndarray:
    """(3, X, Y, Z): each voxel's place in a hemisphere's window, from -1 to 1 along each axis."""
    axes = [np.linspace(-1, 1, size, dtype=np.float32) for size in HEMISPHERE_SHAPE]
    return np.stack(np.meshgrid(*axes, indexing="ij"))


def head_grid(centre_mm: np.ndarray) -> Grid:
    return Grid.around(centre_mm, HEAD_SHAPE, np.eye(3) * HEAD_SPACING_MM)


def normalised(image: np.ndarray) -> np.ndarray:
    """Intensity as a share of the brighter tissue's mean, so that the scanner's scale has no effect."""
    bright = image[image >= image.mean()].mean()
    return (np.clip(image / max(bright, np.finfo(np.float32).tiny), 0, 2.5) - 0.7) * 2


class SlabPlace(BaseModel):
    """Where the slab lies in the template."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    affine: list[list[float]]
    correlation: float  # between fitted and stored slabs, averaged over people

    @property
    def grid(self) -> Grid:
        return Grid(SLAB_SHAPE, np.array(self.affine))


def cut(measured: Measurement, view: View, place: SlabPlace) -> np.ndarray:
    """The stripped scan in the template's space, as bytes: the form in which a cohort stores it."""
    if view == "slab":
        voxels = measured.brain_around(place.grid).resampled(place.grid.moved(measured.to_scan)).voxels
    else:
        voxels = measured.brain_around(BRAIN_GRID.subdivided(2)).averaged(BRAIN_GRID.moved(measured.to_scan)).voxels
    return (255 * (voxels / np.quantile(voxels, 0.9995)).clip(0, 1)).round().astype(np.uint8)


def encoder_image(image: np.ndarray) -> np.ndarray:
    """Either view, stored or freshly cut, as the encoder takes it. A slab is averaged down to 2 mm."""
    if image.shape != SLAB_SHAPE:
        return normalised(image.astype(np.float32))
    seen = image[SEEN]
    blocks = seen.reshape([count for size in seen.shape for count in (size // 2, 2)])
    return normalised(blocks.mean((1, 3, 5), dtype=np.float32))
