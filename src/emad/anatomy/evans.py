"""The Evans index: the frontal horns' greatest width, over the skull's inner width in the same axial plane."""

import numpy as np

from emad.anatomy.segment import without_specks
from emad.catalogue.structures import REGIONS
from emad.core.volume import Grid, Volume

# In the template's space, so that the planes are parallel to the AC-PC line however the head lay.
_SLAB = Grid.around(np.array([0, -12, 15]), (360, 128, 36), np.diag([0.5, 1, 1]))
_FRONTAL_HORNS_FROM_MM = 5  # in front of the anterior commissure


def evans_index(labels: Volume, to_scan: np.ndarray) -> float | None:
    """None if the mask lacks a frontal horn."""
    slab = labels.resampled(_SLAB.moved(to_scan), nearest=True).voxels
    first_row = round(_FRONTAL_HORNS_FROM_MM - _SLAB.affine[1, 3])
    left, right = (
        without_specks(slab[:, first_row:] == REGIONS[f"lateral_ventricle_{side}"][0]) for side in ("left", "right")
    )
    if not (left.any() and right.any()):
        return None
    horns, skull = _widths(left | right), _widths(slab > 0)
    plane = horns.argmax()
    return float(horns[plane] / skull[plane])


def _widths(mask: np.ndarray) -> np.ndarray:
    """In each axial plane, the voxels from the leftmost to the rightmost."""
    occupied = mask.max(1)
    return occupied.any(0) * (len(occupied) - occupied.argmax(0) - occupied[::-1].argmax(0))
