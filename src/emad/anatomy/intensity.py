"""A scan's intensities: the background set to zero, the bias field taken out, and the brightness of the fluid."""

import numpy as np
from nibabel.affines import apply_affine
from scipy import ndimage

from emad.catalogue.structures import REGIONS
from emad.core.volume import Volume

_LEAST_HEAD_ML = 900
_STEEPEST_SLOPE = 0.006  # of the log gain, per mm. What falls faster is lost signal, which no gain brings back


def above_background(image: Volume) -> Volume:
    """The image less its darkest level.

    A scan that was standardised within a mask has a constant outside it, which lies among the tissues' values. That
    constant is background too.
    """
    sample = image.voxels[::3, ::3, ::3]
    fill = np.median(image.voxels[np.ix_(*((0, size - 1) for size in image.voxels.shape))])  # at the corners
    others = sample[sample != fill]
    is_masked = 0 < others.size < 0.8 * sample.size and np.mean(others < fill) > 0.2
    above = image.voxels - np.float32(np.quantile(others, 0.001) if is_masked else np.quantile(sample, 0.01))
    if is_masked:
        above[image.voxels == fill] = 0
    return Volume(above.clip(0, out=above), image.affine)


def without_noisy_air(image: Volume) -> Volume:
    """For finding the head in MP2RAGE's uniform image, whose air is noise as bright as tissue. Others are unchanged.

    The image is in RAS order, and its top slice is taken to be mostly air.
    """
    voxels = image.voxels
    top = np.median(voxels[:, :, -1])
    if top <= 0.5 * voxels[::3, ::3, ::3].mean():
        return image
    roughness = ndimage.uniform_filter(np.abs(voxels - ndimage.uniform_filter(voxels, 3)), 5)
    of_air = np.median(roughness[:, :, -1])
    head = roughness < 0.65 * of_air
    # The top slice may be tissue after all, or the head as noisy as the air.
    if of_air < 0.1 * top or head.sum() * image.grid.voxel_ml < _LEAST_HEAD_ML:
        return image
    return Volume(voxels * head, image.affine)


def bias_gradient(brain: Volume) -> np.ndarray:
    """How a coil's gain changes across a masked brain at about 3 mm: its log's gradient, per millimetre of each axis.

    It is the plane that best fits the brightness of the nearest white matter.
    """
    white = ndimage.maximum_filter(ndimage.gaussian_filter(brain.voxels, 0.7), 7)
    deep = ndimage.minimum_filter(ndimage.binary_fill_holes(brain.voxels > 0), 5) & (white > 0)
    places_mm = apply_affine(brain.affine, np.argwhere(deep))
    slope = np.linalg.lstsq(np.c_[places_mm, np.ones(len(places_mm))], np.log(white[deep]))[0][:3]
    return slope * _STEEPEST_SLOPE / max(np.linalg.norm(slope), _STEEPEST_SLOPE)


def bias_corrected(image: Volume, slope: np.ndarray) -> Volume:
    """The image with the linear bias field of a `bias_gradient` taken out."""
    steps = slope @ image.affine[:3, :3]
    gains = (
        np.exp(-step * np.arange(size), dtype=np.float32) for step, size in zip(steps, image.voxels.shape, strict=True)
    )
    x, y, z = np.ix_(*gains)
    return Volume(image.voxels * (x * y * z), image.affine)


def fluid_brightness(image: Volume, labels: Volume) -> float:
    """Of the lateral ventricles' darker voxels, since the others hold some wall or choroid plexus."""
    return float(np.quantile(image.voxels[np.isin(labels.voxels, REGIONS["lateral_ventricle"])], 0.25))
