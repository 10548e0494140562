"""Label maps for the cortex segmenter, with their cortex divided into lobes by the CerebrA atlas.

The lobes are those of the Neuromorphometrics protocol, in which the cingulate and the insula belong to none.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from nibabel.affines import apply_affine
from scipy import ndimage, stats

from emad.anatomy.registration import tissue_template, to_itk
from emad.anatomy.windows import PARCELS, TEMPLATE_CENTRE_MM
from emad.core.errors import ModelError
from emad.core.volume import Grid, Volume, bounding_box
from emad.readers.scan import read_scan
from emad.training.synthesis import tissues
from emad.training.synthesis.label_maps import LabelMap

FRONTAL, TEMPORAL, PARIETAL, OCCIPITAL, OTHER, ENTORHINAL = range(len(PARCELS))

# CerebrA's numbers for the DKT parcels of the right hemisphere. The left's are higher by `_LEFT_OFFSET`.
_DKT = {
    FRONTAL: (1, 7, 15, 16, 22, 32, 35, 38, 42, 44),
    TEMPORAL: (3, 14, 18, 24, 28, 45),
    PARIETAL: (9, 10, 13, 31, 51),
    OCCIPITAL: (6, 12, 34, 43),
    OTHER: (8, 23, 30, 33, 47),
    ENTORHINAL: (36,),
}
_LEFT_OFFSET = 51
_PARACENTRAL, _POSTCENTRAL, _PRECUNEUS, _LATERAL_OCCIPITAL = 16, 13, 31, 34
_GREY_BRIGHTNESS = 0.55  # of the images that are registered, with white matter at 1
_DEMONS_LEVELS = ((4.0, 50), (2.0, 15))  # spacing in mm, iterations
_REGISTERED_MM = np.array([160, 192, 168])


@dataclass(frozen=True)
class CortexMap(LabelMap):
    """A label map, with arrays on the same grid that describe its cortex."""

    parcels: np.ndarray  # each voxel's place in `PARCELS`
    is_right: np.ndarray
    # Two orders in which atrophy may take the cortex, each a percentile that is highest for the voxel that goes first:
    # from the top of the ribbon, which opens closed sulci, and from the fluid that is already there.
    heights: tuple[np.ndarray, np.ndarray]


def cortex_map(label_map: LabelMap, atlas: Volume) -> CortexMap:
    head = label_map.labels.cropped(bounding_box(tissues.IS_BRAIN[label_map.labels.voxels], margin=16))
    labels = head.voxels
    cortex, white = tissues.IS_CORTEX[labels], tissues.IS_CEREBRAL_WHITE[labels]
    level = tissues.draw_brightness(np.random.default_rng(0), stripped=True)
    is_white = white | (tissues.IS_BRAIN & (level > 0.9))[labels]
    grey = Volume(tissues.IS_BRAIN[labels] & ~is_white, head.affine)
    parcels = _warped_atlas(atlas, grey, Volume(is_white, head.affine), label_map.to_scan)

    from_white, nearest_white = ndimage.distance_transform_edt(~white, return_indices=True)
    from_white = ndimage.gaussian_filter(from_white.astype(np.float32), 0.5)
    thickness = ndimage.uniform_filter(ndimage.maximum_filter(from_white * cortex, 5), 3)
    nearby_fluid = ndimage.gaussian_filter((~tissues.IS_BRAIN[labels]).astype(np.float32), 1.0)
    height = from_white[cortex] / thickness[cortex]
    return CortexMap(
        Volume(_with_dura(labels), head.affine),
        label_map.to_scan,
        _along_gyri(parcels, white, nearest_white),
        tissues.IS_RIGHT_WHITE[labels][tuple(nearest_white)],
        (_percentiles(height, cortex), _percentiles(nearby_fluid[cortex] + 0.1 * height, cortex)),
    )


def _percentiles(values: np.ndarray, where: np.ndarray) -> np.ndarray:
    percentiles = np.zeros(where.shape, np.uint8)
    percentiles[where] = 100 * stats.rankdata(values) / len(values)
    return percentiles


def _with_dura(labels: np.ndarray) -> np.ndarray:
    """The maps draw the meninges as fluid. In a T1 they are nearly as bright as cortex."""

    def near(is_tissue: np.ndarray, size: int) -> np.ndarray:
        return ndimage.maximum_filter(is_tissue[labels], size)

    tentorium = near(tissues.IS_CEREBELLUM, 5) & near(tissues.IS_CORTEX, 5)
    lining = near(~tissues.IS_INTRACRANIAL, 3)
    return np.where(tissues.IS_CISTERN[labels] & (tentorium | lining), tissues.DURA, labels)


def read_atlas(folder: Path) -> Volume:
    """For every voxel of the template's space, the place in `PARCELS` of the nearest cortex."""
    if not (folder / "cerebra.nii.gz").is_file():
        raise ModelError(f"{folder} holds no cerebra.nii.gz. docs/training.md says where to get it.")
    atlas = read_scan(folder / "cerebra.nii.gz").volume
    numbers = atlas.voxels.round().astype(np.uint8)
    numbers[numbers > _LEFT_OFFSET] -= _LEFT_OFFSET
    is_cortex = np.isin(numbers, sum(_DKT.values(), ()))
    parcels = np.zeros_like(numbers)
    parcels[is_cortex] = _lobes_of(numbers[is_cortex], apply_affine(atlas.affine, np.argwhere(is_cortex)))
    nearest = ndimage.distance_transform_edt(~is_cortex, return_distances=False, return_indices=True)
    return Volume(parcels[tuple(nearest)], atlas.affine)


def _lobes_of(numbers: np.ndarray, places_mm: np.ndarray) -> np.ndarray:
    """The lobe of each voxel of DKT cortex. A parcel that spans two lobes is cut by a plane."""
    x, y, z = places_mm.T
    lobes = np.select([np.isin(numbers, members) for members in _DKT.values()], list(_DKT))
    # The occipital lobe begins at a line from the top of the parieto-occipital sulcus to the preoccipital notch.
    is_behind = y < -65 - 0.27 * z
    lobes[is_behind & (numbers != _PRECUNEUS)] = OCCIPITAL
    lobes[~is_behind & (numbers == _LATERAL_OCCIPITAL)] = TEMPORAL
    lobes[(numbers == _PARACENTRAL) & (y < -36)] = PARIETAL  # behind the central sulcus
    lobes[(numbers == _POSTCENTRAL) & (z < 19) & (y > -22)] = FRONTAL  # the central operculum
    # The protocol's entorhinal area lies about 5 mm in front of DKT's.
    lobes[(lobes == ENTORHINAL) & (y < -7)] = TEMPORAL
    lobes[(lobes == TEMPORAL) & (np.abs(x) < 31) & (y > -4) & (y < 6) & (z > -42) & (z < -18)] = ENTORHINAL
    return lobes


def _warped_atlas(atlas: Volume, grey: Volume, white: Volume, to_scan: np.ndarray) -> np.ndarray:
    """The atlas on the grid of a head's grey and white matter, by demons registration from the affine `to_scan`."""
    head = Volume(np.float32(_GREY_BRIGHTNESS) * grey.voxels + white.voxels, grey.affine)
    template_grey, template_white = tissue_template("gm"), tissue_template("wm")
    template = Volume(_GREY_BRIGHTNESS * template_grey.voxels + template_white.voxels, template_grey.affine)
    field = None
    for spacing_mm, iterations in _DEMONS_LEVELS:
        shape = tuple(int(size) for size in _REGISTERED_MM / spacing_mm)
        grid = Grid.around(TEMPLATE_CENTRE_MM, shape, np.eye(3) * spacing_mm)
        aligned = Volume(head.averaged(grid.moved(to_scan)).voxels, grid.affine)
        field = _demons(to_itk(aligned), to_itk(template.averaged(grid)), field, iterations)
    reference = to_itk(Volume(head.voxels, np.linalg.inv(to_scan) @ head.affine))
    transform = sitk.DisplacementFieldTransform(field)
    return sitk.GetArrayFromImage(sitk.Resample(to_itk(atlas), reference, transform, sitk.sitkNearestNeighbor)).T


def _demons(fixed: sitk.Image, moving: sitk.Image, coarser: sitk.Image | None, iterations: int) -> sitk.Image:
    demons = sitk.FastSymmetricForcesDemonsRegistrationFilter()
    demons.SetNumberOfIterations(iterations)
    demons.SetStandardDeviations(1.3)
    if coarser is None:
        return demons.Execute(fixed, moving)
    return demons.Execute(fixed, moving, sitk.Resample(coarser, fixed))


def _along_gyri(parcels: np.ndarray, white: np.ndarray, nearest_white: np.ndarray) -> np.ndarray:
    """Each voxel takes the lobe of the nearest white matter, after a vote there. So no lobe leaks across a fissure.

    The entorhinal cortex has little white matter beneath it, and stays where the atlas put it.
    """
    lobes = np.where(parcels == ENTORHINAL, TEMPORAL, parcels)
    votes = []
    for lobe in range(ENTORHINAL):
        vote = ((lobes == lobe) & white).astype(np.float32)
        for _ in range(5):
            vote = ndimage.uniform_filter(vote, 3) * white
        votes.append(vote)
    voted = np.argmax(votes, 0)[tuple(nearest_white)]
    return np.where(parcels == ENTORHINAL, ENTORHINAL, voted).astype(np.uint8)
