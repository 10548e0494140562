"""Quality control: refuse a scan that cannot be measured, and warn of coarse voxels or a doubtful alignment."""

import numpy as np
from scipy import ndimage

from emad.anatomy.registration import GOOD_FIT, Alignment, coarse_template
from emad.anatomy.windows import WINDOW_STRUCTURES
from emad.catalogue import measure_and_side
from emad.catalogue.measure import SIDES
from emad.catalogue.structures import BRAIN, IMAGING, REGIONS, STRUCTURES
from emad.core.errors import ScanError
from emad.core.evidence import Finding
from emad.core.scan import THICKEST_MM
from emad.core.volume import Volume

COARSE_MM = 1.51  # a longer voxel edge is warned of
FIELD_OF_VIEW_MM = (90, 700)
CUT_MM2 = 2000  # of brain on a face of the image; a cap with this base holds about 0.5% of the brain
LEAST_SATURATED_CONTRAST = 1.01
SATURATED = 0.05  # the share of the brain at the top of the range; good scans have under 0.01
LEAST_CONTRAST = 1.035  # real T1s, with gadolinium or lesions too, give 1.07 or more; FLAIR-like images 1.02 or less
_SIDE_ML = {"hippocampus": (0.5, 7.5), "amygdala": (0.1, 3.5), "lateral_ventricle": (0.5, 250)}  # a horn may be shut
PLAUSIBLE_ML = {"icv": (850, 2400)} | {f"{name}_{side}": _SIDE_ML[name] for name in _SIDE_ML for side in SIDES}


def check_image(image: Volume) -> list[Finding]:
    """What the header and the histogram show, before any network runs."""
    spacing = image.grid.spacing_mm
    sample = image.voxels[::3, ::3, ::3]
    if sample.max() <= np.quantile(sample, 0.01):
        raise ScanError("The image is empty: it holds no signal.")
    # In any picture, even one with noisy air, voxels a few millimetres apart are somewhat alike.
    centred = sample - sample.mean()
    if abs(np.mean(centred[1:] * centred[:-1])) < 0.02 * centred.var():
        raise ScanError("No brain was found: the image holds only noise. Give a T1-weighted MRI of the whole brain.")
    if np.mean(sample < -800) > 0.05 and np.mean(np.abs(sample - 30) < 50) > 0.03:
        raise ScanError("The image looks like CT: it holds air and tissue in Hounsfield units. Give a T1-weighted MRI.")
    if round(spacing.max(), 2) > THICKEST_MM:
        raise ScanError(
            f"The scan has thick slices ({spacing.max():.3g} mm). The hippocampus needs a 3D T1 with voxels of "
            f"{THICKEST_MM} mm or less."
        )
    extent = spacing * image.voxels.shape
    if extent.min() < FIELD_OF_VIEW_MM[0] or extent.max() > FIELD_OF_VIEW_MM[1]:
        size = " × ".join(f"{length:.0f}" for length in extent)
        raise ScanError(f"The field of view is {size} mm, which is not that of a whole head. Check the voxel size.")
    if spacing.max() > COARSE_MM:
        message = f"The scan's voxels are coarse ({spacing.max():.2g} mm), so small structures are measured less well."
        return [Finding(severity="warning", message=message)]
    return []


def check_field_of_view(image: Volume, labels: Volume) -> None:
    """The image is first cropped to its signal, so that a cut which was padded with zeros lies on a face too."""
    signal = image.voxels > 0
    filled = (np.flatnonzero(signal.any(others)) for others in ((1, 2), (0, 2), (0, 1)))
    box = tuple(slice(places[0], places[-1] + 1) for places in filled)
    image, labels = image.cropped(box), labels.cropped(box)
    faces = (("left", "right"), ("back", "front"), ("bottom", "top"))
    for axis, names in enumerate(faces):
        area_mm2 = 1000 * labels.grid.voxel_ml / labels.grid.spacing_mm[axis]
        for end, name in zip((0, -1), names, strict=True):
            face = np.where(image.voxels.swapaxes(0, axis)[end] > 0, labels.voxels.swapaxes(0, axis)[end], 0)
            cut = [STRUCTURES[each].phrase for each in WINDOW_STRUCTURES if np.isin(face, REGIONS[each]).any()]
            if cut or np.isin(face, BRAIN).sum() * area_mm2 > CUT_MM2:
                raise ScanError(
                    f"The field of view cuts the {cut[0] if cut else 'brain'} at the {name} of the image, so its "
                    "volume would be wrong. Give a scan of the whole brain."
                )


def placement_warnings(alignment: Alignment, sides_known: bool) -> list[str]:
    warnings, to_scan = [], alignment.to_scan
    if not sides_known:
        warnings.append(
            "The file states no orientation, so left and right are unknown. The report gives totals, and the sides in "
            "labels.nii.gz are a guess. Convert the scan again from DICOM to get each side."
        )
    if alignment.correlation < GOOD_FIT:
        warnings.append(
            "The brain fits the template less well than most. Look at the outlines before relying on the volumes."
        )
    # The template is a third larger than a typical head, and few scans share its origin as well.
    if np.abs(to_scan[:3, :3] - np.eye(3)).max() < 0.07 and np.linalg.norm(to_scan[:3, 3]) < 6:
        warnings.append(
            "The brain has the size and place of the MNI template. If the scan was registered to it, these volumes are "
            "not the person's own: give the scan in its native space."
        )
    return warnings


def implausible(volumes: dict[str, float]) -> list[str]:
    return [name for name, (least, most) in PLAUSIBLE_ML.items() if not least <= volumes[name] <= most]


def check_volumes(volumes: dict[str, float]) -> None:
    """One side may have been resected, and the other is then still measured."""
    wrong = implausible(volumes)
    for name in wrong:
        measure = IMAGING[measure_and_side(name)[0]]
        if all(measure.evidence_id(side) in wrong for side in measure.sides):
            least, most = PLAUSIBLE_ML[name]
            raise ScanError(
                f"The scan cannot be measured: {name} came to {volumes[name]:.4g} mL, outside the {least} to {most} mL "
                "of adults. Check the image and its voxel size."
            )


def check_contrast(image: Volume, to_scan: np.ndarray) -> None:
    """Saturation flattens the contrast too. Such a scan is measured, and every volume is then in doubt."""
    if white_over_grey(image, to_scan) < (LEAST_SATURATED_CONTRAST if is_saturated(image, to_scan) else LEAST_CONTRAST):
        raise ScanError(
            "The scan does not have T1 contrast, in which white matter is brighter than grey. It may be T2-weighted, "
            "FLAIR or CT. Give a T1-weighted MRI."
        )


def is_saturated(image: Volume, to_scan: np.ndarray) -> bool:
    template = coarse_template()
    brain = image.resampled(template.grid.moved(to_scan), nearest=True).voxels[template.voxels > 0]
    return bool(np.mean(brain >= 0.99 * np.quantile(brain, 0.999)) > SATURATED)


def white_over_grey(image: Volume, to_scan: np.ndarray) -> float:
    """Judged by where the template has each tissue, since a segmenter finds something dark to label in any contrast.

    Each voxel is first divided by the tissue around it, which takes out the bias field. The median is little moved by
    enhancing vessels, and the upper quartile by the fluid that atrophy mixes in, so the two ratios are averaged.
    """
    template = coarse_template()
    aligned = image.resampled(template.grid.moved(to_scan)).voxels
    inside = ndimage.binary_erosion(template.voxels > 0, iterations=2)
    darkest, grey, white = np.quantile(template.voxels[inside], [0.15, 0.4, 0.85])
    tissue = inside & (template.voxels > darkest)
    around, weight = (ndimage.gaussian_filter(each, 4)[tissue] for each in (aligned * tissue, tissue.astype(float)))
    even, expected = aligned[tissue] * weight / np.maximum(around, 1e-30), template.voxels[tissue]
    in_white, in_grey = (np.quantile(even[where], [0.5, 0.75]) for where in (expected > white, expected < grey))
    return float(np.mean(in_white / np.maximum(in_grey, 1e-30)))
