"""The ICBM152 2009a template, and registration to it: find a scan's brain, check the header's axes, and align it.

No check can tell left from right.
"""

from dataclasses import dataclass
from functools import cache
from itertools import permutations, product
from pathlib import Path
from typing import Literal

import numpy as np
import SimpleITK as sitk
from nibabel.affines import apply_affine, from_matvec
from scipy import ndimage

from emad.anatomy.intensity import bias_corrected, bias_gradient
from emad.anatomy.segmenters import Segmenters
from emad.anatomy.windows import TEMPLATE_CENTRE_MM, head_grid
from emad.core.errors import ScanError
from emad.core.nilearn_files import nilearn_file
from emad.core.threads import both
from emad.core.volume import Grid, Volume
from emad.readers.scan import read_scan

# Correlations with the template. Real brains give 0.6 to 0.8, and under 0.6 when their axes are wrong.
GOOD_FIT, LEAST_FIT, CLEARLY_BETTER = 0.56, 0.42, 0.04
GREATEST_TILT_DEGREES = 55
_SIGNS = list(product((1.0, -1.0), repeat=3))
_AXIS_ORDERS = [np.diag(signs)[list(order)] for order in permutations(range(3)) for signs in _SIGNS]
_TURNS = np.array([each for each in _AXIS_ORDERS if np.linalg.det(each) > 0])  # the 24 of a cube; none comes first
_RIVALS = 4
BRAIN_HEIGHT_MM = 140
LEAST_BRAIN_ML = 400
_NO_BRAIN = (
    "No brain of T1 contrast was found in the image. It may not be a head, may have another contrast, or may show only "
    "part of the brain. Give a T1-weighted MRI of the whole brain."
)


def template_path() -> Path:
    return nilearn_file("datasets/data/mni_icbm152_t1_tal_nlin_sym_09a_converted.nii.gz")


@cache
def tissue_template(tissue: Literal["gm", "wm"]) -> Volume:
    """The probability of grey or white matter."""
    volume = read_scan(nilearn_file(f"datasets/data/mni_icbm152_{tissue}_tal_nlin_sym_09a_converted.nii.gz")).volume
    return Volume(volume.voxels / volume.voxels.max(), volume.affine)


@cache
def coarse_template() -> Volume:
    return read_scan(template_path()).volume.averaged(head_grid(TEMPLATE_CENTRE_MM))


@dataclass(frozen=True)
class Alignment:
    to_scan: np.ndarray  # template millimetres to the scan's
    correlation: float  # with the template, inside its brain
    bias_gradient: np.ndarray  # of the coil's shading, which would pull the brain towards its bright side

    @property
    def fit(self) -> float:
        """The correlation, or 0 if the brain is turned far from the way that its header says it lies."""
        left, _, right = np.linalg.svd(self.to_scan[:3, :3])
        tilt_degrees = np.degrees(np.arccos(np.clip((np.trace(left @ right) - 1) / 2, -1, 1)))
        return self.correlation if tilt_degrees <= GREATEST_TILT_DEGREES else 0.0


def orient(image: Volume, segmenters: Segmenters) -> tuple[np.ndarray, Alignment]:
    """The quarter turns (4, 4) that set the brain upright, and its alignment once they are applied."""
    brain, _ = both(lambda: _find_brain(image, segmenters), coarse_template)
    if brain is None:
        raise ScanError(_NO_BRAIN)
    best_turn, best = np.eye(4), align(brain)
    ranking = np.argsort(_correlations_after_turns(brain))[::-1]
    if ranking[0] != 0 or best.fit < GOOD_FIT:
        for index in ranking[ranking != 0][:_RIVALS]:
            turn = from_matvec(_TURNS[index])
            turned = _find_brain(Volume(image.voxels, turn @ image.affine).reoriented(), segmenters)
            if turned and (rival := align(turned)).fit > best.fit + CLEARLY_BETTER:
                best_turn, best = turn, rival
    if best.fit < LEAST_FIT:
        raise ScanError(_NO_BRAIN)
    return best_turn, best


def _find_brain(image: Volume, segmenters: Segmenters) -> Volume | None:
    """The brain on a head grid, zero outside itself; None where the image holds nothing of a brain's size."""
    centre = _top_of_head(image)
    for _ in range(3):
        head = image.averaged(head_grid(centre))
        brain = segmenters.in_head(head)["brain"]
        solid = Volume(brain.voxels * (brain.voxels > 0.2), brain.affine)
        if solid.voxels.sum() * solid.grid.voxel_ml < LEAST_BRAIN_ML:
            return None
        centre, before = centre_mm(solid), centre
        if np.linalg.norm(centre - before) < 20:
            break
    return Volume(head.voxels * solid.voxels, head.affine)


def _top_of_head(image: Volume) -> np.ndarray:
    """A first guess at the brain's centre, which neck and shoulders do not pull down."""
    sparse = image.voxels[::3, ::3, ::3]
    places = apply_affine(image.affine, 3 * np.argwhere(sparse >= sparse.mean()))
    return places[places[:, 2] > np.quantile(places[:, 2], 0.998) - BRAIN_HEIGHT_MM].mean(0)


def _correlations_after_turns(brain: Volume) -> list[float]:
    """Without registering: how like the template the brain is after each of `_TURNS` about its centre."""
    template = coarse_template()
    scale, centre = np.cbrt(_size_ml(brain) / _size_ml(template)), centre_mm(brain)
    shape, axes = (32, 36, 32), np.eye(3) * 6
    fixed = template.resampled(Grid.around(centre_mm(template), shape, axes)).voxels.ravel()
    views = (brain.resampled(Grid.around(centre, shape, scale * turn.T @ axes)).voxels.ravel() for turn in _TURNS)
    return [float(np.corrcoef(view, fixed)[0, 1]) for view in views]


def align(brain: Volume) -> Alignment:
    """Register a brain on a coarse grid, zero outside itself: first as a similarity, then as a full affine."""
    template, slope = coarse_template(), bias_gradient(brain)
    even = bias_corrected(brain, slope)
    fixed, moving = to_itk(template), to_itk(even)
    similarity = sitk.Similarity3DTransform()
    similarity.SetCenter(centre_mm(template).tolist())
    similarity.SetTranslation((centre_mm(even) - centre_mm(template)).tolist())
    similarity.SetScale(float(np.cbrt(_size_ml(even) / _size_ml(template))))
    _register(fixed, moving, similarity, shrink=3, step_mm=4.0)
    affine = sitk.AffineTransform(similarity.GetMatrix(), similarity.GetTranslation(), similarity.GetCenter())
    _register(fixed, moving, affine, shrink=2, step_mm=1.0)

    to_scan = np.eye(4)
    to_scan[:3, :3] = np.reshape(affine.GetMatrix(), (3, 3))
    to_scan[:3, 3] = affine.TransformPoint((0.0, 0.0, 0.0))
    inside = template.voxels > 0
    aligned = brain.resampled(template.grid.moved(to_scan)).voxels
    return Alignment(to_scan, float(np.corrcoef(aligned[inside], template.voxels[inside])[0, 1]), slope)


def _register(fixed: sitk.Image, moving: sitk.Image, transform: sitk.Transform, shrink: int, step_mm: float) -> None:
    method = sitk.ImageRegistrationMethod()
    method.SetNumberOfWorkUnits(1)  # threads sum in any order, and a second run must give the same report
    method.SetMetricAsCorrelation()
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(step_mm, 0.02, 60, 0.6, 1e-8)
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetShrinkFactorsPerLevel([shrink])
    method.SetSmoothingSigmasPerLevel([1.2 * shrink])
    method.SetInitialTransform(transform, inPlace=True)
    method.Execute(fixed, moving)


def centre_mm(volume: Volume) -> np.ndarray:
    return apply_affine(volume.affine, ndimage.center_of_mass(volume.voxels))


def _size_ml(brain: Volume) -> float:
    return np.count_nonzero(brain.voxels > brain.voxels.mean()) * brain.grid.voxel_ml


def to_itk(volume: Volume) -> sitk.Image:
    spacing = volume.grid.spacing_mm
    image = sitk.GetImageFromArray(np.ascontiguousarray(volume.voxels.T, np.float32))
    image.SetSpacing(spacing.tolist())
    image.SetDirection((volume.affine[:3, :3] / spacing).ravel().tolist())
    image.SetOrigin(volume.affine[:3, 3].tolist())
    return image
