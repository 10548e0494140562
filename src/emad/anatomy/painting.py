"""Atrophy painted into a scan, for the evaluation and the demo."""

import numpy as np
from nibabel.affines import apply_affine
from scipy import ndimage

from emad.core.volume import Volume, bounding_box


def lost_tissue(mask: Volume, share: float, from_above: bool) -> np.ndarray:
    """A share of a structure's voxels: its outer shell, or the top of each coronal slice."""
    box = bounding_box(mask.voxels)
    inside, lost = mask.voxels[box], np.zeros_like(mask.voxels)
    places = np.argwhere(inside)
    if from_above:
        height = apply_affine(mask.affine, places)[:, 2]
        depth = np.array([height[places[:, 1] == row].mean() for row in places[:, 1]]) - height
    else:
        depth = ndimage.gaussian_filter(inside.astype(float), 1.0, mode="constant")[inside]
    lost[box][tuple(places[np.argsort(depth, kind="stable")[: round(share * len(places))]].T)] = True
    return lost


def painted(image: Volume, labels: Volume, lost: np.ndarray) -> Volume:
    """The scan with the lost voxels as dark as its ventricles."""
    return Volume(np.where(lost, np.median(image.voxels[np.isin(labels.voxels, (4, 43))]), image.voxels), image.affine)


def thinned_cortex(
    image: Volume, cortex: np.ndarray, white_matter: np.ndarray, fluid: float, share: float, by_voxels: bool = False
) -> Volume:
    """The scan with a share of some cortex as dark as `fluid`: what lies highest, for the thickness around it.

    The top of a label's ribbon is half fluid already. So each voxel counts by the grey matter that its brightness
    shows, unless `by_voxels`.
    """
    box = bounding_box(cortex, margin=4)
    inside, spacing_mm = cortex[box], image.grid.spacing_mm

    def local_mean(values: np.ndarray, sigma_mm: float) -> np.ndarray:
        total, weight = (ndimage.gaussian_filter(each * inside, sigma_mm / spacing_mm) for each in (values, 1.0))
        return total[inside] / weight[inside]

    height_mm = ndimage.distance_transform_edt(~white_matter[box], spacing_mm)
    order = np.argsort(-height_mm[inside] / local_mean(height_mm, 3), kind="stable")
    grey = ((image.voxels[box][inside] - fluid) / (local_mean(image.voxels[box], 8) - fluid)).clip(0, 1)
    taken = np.cumsum(np.ones(len(order)) if by_voxels else grey[order])
    lost = tuple(np.argwhere(inside)[order[taken <= share * taken[-1]]].T)
    voxels = image.voxels.copy()
    voxels[box][lost] = np.minimum(voxels[box][lost], fluid)
    return Volume(voxels, image.affine)
