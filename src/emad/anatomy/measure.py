"""A scan to its labels, its volumes and its Evans index, or to a refusal."""

from dataclasses import replace

import numpy as np

from emad.anatomy import quality
from emad.anatomy.intensity import above_background, bias_corrected, without_noisy_air
from emad.anatomy.measurement import Measurement
from emad.anatomy.registration import orient
from emad.anatomy.reliability import find_doubts
from emad.anatomy.segment import hemispheres, segment, with_cortex, without_specks
from emad.anatomy.segmenters import Segmenters
from emad.catalogue import measure_and_side
from emad.catalogue.structures import CORTEX, INTRACRANIAL, REGIONS, VOLUMES
from emad.core.errors import ScanError
from emad.core.evidence import Finding
from emad.core.scan import Scan
from emad.core.threads import both
from emad.core.volume import Grid, Volume

# In the template's space, so that the planes are parallel to the AC-PC line however the head lay.
_EVANS_SLAB = Grid.around(np.array([0, -12, 15]), (360, 128, 36), np.diag([0.5, 1, 1]))
_FRONTAL_HORNS_FROM_MM = 5  # in front of the anterior commissure


def measure(scan: Scan, segmenters: Segmenters) -> Measurement:
    findings = [*scan.findings, *quality.check_image(scan.volume)]
    # One axis order from here on, so that how a file is stored cannot change a volume.
    image = above_background(scan.volume.reoriented())
    turn, alignment = orient(without_noisy_air(image), segmenters)
    if not np.array_equal(turn, np.eye(4)):
        if scan.sides_known:
            raise ScanError(
                "The header's axes disagree with the anatomy: the brain lies upside down, on its side or back to "
                "front, so left and right cannot be trusted. Convert the scan again from DICOM."
            )
        scan = replace(scan, volume=Volume(scan.volume.voxels, turn @ scan.volume.affine))
        image = Volume(image.voxels, turn @ image.affine).reoriented()
    quality.check_contrast(image, alignment.to_scan)
    even = bias_corrected(image, alignment.bias_gradient)
    found, halves = both(
        lambda: segment(even, alignment.to_scan, segmenters),
        lambda: hemispheres(even, alignment.to_scan, segmenters.cortex) if segmenters.cortex else [],
    )
    labels = found.labels
    quality.check_field_of_view(image, labels)
    quality.check_volumes(counted(labels))
    if segmenters.cortex:
        labels = with_cortex(labels, even, halves, segmenters.cortex.network.config)
    volumes = measures_of(labels, alignment.to_scan)
    doubts, explanations = find_doubts(image, found, alignment, volumes, scan.sides_known)
    warnings = quality.placement_warnings(alignment, scan.sides_known) + explanations
    findings += [Finding(severity="warning", message=message) for message in warnings]
    on_own_grid = Volume(labels.reoriented(scan.volume.affine).voxels, scan.volume.affine)
    return Measurement(scan, on_own_grid, alignment.to_scan, volumes, tuple(findings), doubts=doubts)


def measures_of(labels: Volume, to_scan: np.ndarray) -> dict[str, float]:
    index = evans_index(labels, to_scan)
    return counted(labels) | ({} if index is None else {"evans_index": index})


def counted(labels: Volume) -> dict[str, float]:
    """Each region's voxels, in mL. A region that is not required, and that the mask lacks, is not known.

    Lesions are drawn with the cortex, so a mask that has cortex and no lesion has 0 mL of them.
    """
    counts = np.bincount(labels.voxels[labels.voxels > 0], minlength=max(INTRACRANIAL) + 1)
    drawn = {row.id for row in VOLUMES.values() if row.required or counts[list(row.labels)].any()}
    if drawn.intersection(CORTEX):
        drawn.add("white_matter_lesions")
    return {
        name: int(counts[list(numbers)].sum()) * labels.grid.voxel_ml
        for name, numbers in REGIONS.items()
        if measure_and_side(name)[0] in drawn
    }


def evans_index(labels: Volume, to_scan: np.ndarray) -> float | None:
    """The frontal horns' greatest width, over the skull's inner width in that axial plane. None if a horn is absent."""
    slab = labels.resampled(_EVANS_SLAB.moved(to_scan), nearest=True).voxels
    first_row = round(_FRONTAL_HORNS_FROM_MM - _EVANS_SLAB.affine[1, 3])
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
