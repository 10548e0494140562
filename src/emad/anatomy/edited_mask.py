"""Reads and checks a mask that the user corrected, and counts the volumes in it in place of the segmenter's."""

from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np

from emad.anatomy.measure import measures_of
from emad.anatomy.measurement import Measurement
from emad.anatomy.norms import is_lobe
from emad.anatomy.quality import PLAUSIBLE_ML, implausible
from emad.anatomy.segment import LABEL_TYPE
from emad.catalogue.structures import CORTEX, INTRACRANIAL, OTHER_BRAIN, OTHER_CSF, PAIRED, REGIONS, STRUCTURES
from emad.core.errors import ScanError
from emad.core.evidence import Finding
from emad.core.scan import Scan
from emad.core.volume import Volume
from emad.readers.images.formats import read_nifti
from emad.readers.images.limits import size_text

LEAST_DICE = 0.85  # of the cranial cavity, with the segmenter's: a correction moves a small part of it
LEAST_SHARE_OF_LOBE = 0.25  # of the segmenter's volume
_AGAIN = "Edit the labels.nii.gz of this scan's report, and save it without resampling."
_OWN_CORTEX = (
    "The mask that was given has no cortex, so emad drew its own into it. Your file is unchanged: to get one with the "
    "cortex, report with it into another folder."
)


def read_labels(path: Path, scan: Scan) -> np.ndarray:
    """The label of each of the scan's voxels. An editor may have saved them in another axis order or data type."""
    if not path.is_file():
        raise ScanError(f"{path} is not a file. Give the labels.nii.gz that you edited.")
    given = read_nifti(path)
    if scan.sides_known and not given.sides_known:
        raise ScanError(f"{path} states no orientation, and the scan does. {_AGAIN}")
    labels = given.volume.reoriented(scan.volume.affine) if scan.sides_known else given.volume
    if labels.voxels.shape != scan.volume.voxels.shape:
        sizes = [size_text(each.voxels.shape, each.grid.spacing_mm) for each in (labels, scan.volume)]
        raise ScanError(f"{path} ({sizes[0]}) is not on the grid of the scan ({sizes[1]}). {_AGAIN}")
    tolerance_mm = [0.001, 0.001, 0.001, 0.1]  # editors round the header
    if scan.sides_known and (np.abs(labels.affine - scan.volume.affine) > tolerance_mm).any():
        raise ScanError(f"{path} lies elsewhere than the scan, so it may be another scan's. {_AGAIN}")
    if unknown := sorted(set(np.unique(labels.voxels[labels.voxels != 0]).tolist()) - set(INTRACRANIAL)):
        raise ScanError(
            f"{path} holds labels that emad does not measure: {', '.join(f'{label:g}' for label in unknown[:5])}"
            f"{' and more' * (len(unknown) > 5)}. Use 0 and {', '.join(map(str, sorted(INTRACRANIAL)))}."
        )
    return labels.voxels.astype(LABEL_TYPE)


def with_labels(measured: Measurement, given: np.ndarray) -> Measurement:
    """The measurement with its volumes counted in the given labels, and a finding that says what changed."""
    own, findings = measured.labels.voxels, list(measured.findings)
    voxels = _with_own_cortex(given, own)
    if not np.array_equal(voxels, given):
        findings.append(Finding(severity="info", message=_OWN_CORTEX, about="mask"))
    if not (changed := int(np.count_nonzero(voxels != own))):
        note = Finding(severity="info", message="The mask that was given is the same as emad's own.", about="mask")
        return replace(measured, findings=(*findings, note))
    labels = Volume(voxels, measured.labels.affine)
    volumes = measures_of(labels, measured.to_scan)
    _check_fit(voxels, own)
    _check_volumes(volumes, measured)
    changes = []
    for row in STRUCTURES.values():
        for side in row.sides if measured.scan.sides_known else (None,):
            change_ml = volumes.get(row.evidence_id(side), 0) - measured.volumes.get(row.evidence_id(side), 0)
            if abs(change_ml) >= 0.005:
                changes.append(f"{side or ''} {row.phrase} {change_ml:+.2f} mL".strip())
    listed = f" ({', '.join(changes)})" if changes else ""
    message = (
        f"The mask was edited: it differs from emad's own in {changed:,} voxel{'s' * (changed > 1)}{listed}. "
        "Volumes are those of the edited mask; the norms are for emad's own."
    )
    warning = Finding(severity="warning", message=message, about="mask")
    return replace(measured, labels=labels, volumes=volumes, findings=(*findings, warning), edited=True)


def _with_own_cortex(voxels: np.ndarray, own: np.ndarray) -> np.ndarray:
    """A mask with no cortex, as emad 0.2 wrote them, gets emad's own within its other tissue and fluid.

    It gets the lesions too, unless the user has drawn some.
    """
    numbers = [label for name in CORTEX for label in REGIONS[name]]
    if np.isin(voxels, numbers).any():
        return voxels
    if not np.isin(voxels, REGIONS["white_matter_lesions"]).any():
        numbers += REGIONS["white_matter_lesions"]
    return np.where(np.isin(voxels, [*OTHER_BRAIN.values(), OTHER_CSF]) & np.isin(own, numbers), own, voxels)


def _check_volumes(volumes: dict[str, float], measured: Measurement) -> None:
    """What was erased would be rated as atrophy. A volume in doubt is not rated, and may have been resected."""
    for name in implausible(volumes):
        if name not in measured.doubts:
            least, most = PLAUSIBLE_ML[name]
            raise ScanError(f"In the edited mask {name} is {volumes[name]:.4g} mL, outside {least} to {most} mL.")
    for name, own_ml in measured.volumes.items():
        edited_ml = volumes.get(name, 0)
        if is_lobe(name) and name not in measured.doubts and edited_ml < LEAST_SHARE_OF_LOBE * own_ml:
            raise ScanError(
                f"In the edited mask {name} is {edited_ml:.3g} mL, and emad measured {own_ml:.3g} mL. "
                "Correct a lobe's outline, and do not erase it."
            )


def _check_fit(voxels: np.ndarray, own: np.ndarray) -> None:
    shared = np.count_nonzero((voxels > 0) & (own > 0))
    if 2 * shared < LEAST_DICE * (np.count_nonzero(voxels) + np.count_nonzero(own)):
        raise ScanError(f"The edited mask does not cover this scan's brain. Keep all of its labels. {_AGAIN}")
    for structure, numbers in PAIRED.items():
        for number, other in permutations(numbers.values()):
            beneath = own[voxels == number]
            if np.count_nonzero(beneath == other) > np.count_nonzero(beneath == number):
                raise ScanError(
                    f"The edited mask has the {STRUCTURES[structure].phrase} on the wrong side: "
                    f"{numbers['left']} is the patient's left, and {numbers['right']} the right."
                )
