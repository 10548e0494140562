"""Atrophy painted into a scan, for the evaluation and the demo."""

import numpy as np
from nibabel.affines import apply_affine
from scipy import ndimage

from emad.core.volume import Volume


def lost_tissue(mask: Volume, share: float, from_above: bool) -> np.ndarray:
    """A share of a structure's voxels: its outer shell, or the top of each coronal slice."""
    box = ndimage.find_objects(mask.voxels.view(np.uint8))[0]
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
