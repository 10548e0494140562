"""How a DICOM object refers to the series that it was made from.

highdicom copies much of a source's header, malformed or not, and wants one multi-frame file or many single slices,
with the same geometry in each to the last digit. So it is given a minimal single-slice stand-in for each slice, and its
references to those are then pointed at the real files and frames.
"""

import uuid

import numpy as np
from pydicom import Dataset
from pydicom.uid import MRImageStorage
from pydicom.valuerep import DSfloat

from emad.core.volume import Grid
from emad.readers.dicom.source import Source, SourceSlice


def derived_uid(seed: str) -> str:
    return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, f'emad {seed}').int}"


def slice_stand_ins(source: Source, grid: Grid) -> list[Dataset]:
    """One for each slice of the scan, whose grid is `grid`."""
    planes = [image.plane for image in source.slices if image.plane]
    orientation = _orthonormal(planes[0].orientation)
    stand_ins = []
    for index, plane in enumerate(planes):
        image = _stand_in(source, MRImageStorage, _stand_in_uid(index))
        image.Columns, image.Rows = grid.shape[:2]
        image.ImagePositionPatient = _decimals(plane.position)
        image.ImageOrientationPatient = _decimals(orientation)
        image.PixelSpacing = _decimals(planes[0].spacing)
        image.SliceThickness = round(float(grid.spacing_mm[2]), 4)
        image.LossyImageCompression = "01" if source.lossy else "00"
        stand_ins.append(image)
    return stand_ins


def file_stand_ins(source: Source) -> list[Dataset]:
    """One for each file, with its real UIDs."""
    return [_stand_in(source, image.sop_class_uid, image.sop_instance_uid) for image in _one_a_file(source)]


def refer_to_source(segmentation: Dataset, source: Source) -> None:
    """Replace each reference to one of `slice_stand_ins`."""
    real = {_stand_in_uid(index): image for index, image in enumerate(source.slices)}
    for frame in segmentation.PerFrameFunctionalGroupsSequence:
        derivation = frame.DerivationImageSequence[0]
        for reference in derivation.SourceImageSequence:
            if image := real.get(reference.ReferencedSOPInstanceUID):  # frames can share one item
                reference.update(_reference(image))
                if image.frame is not None:
                    reference.ReferencedFrameNumber = image.frame + 1
    files = _one_a_file(source)
    segmentation.SourceImageSequence = [_reference(image) for image in files]
    segmentation.ReferencedSeriesSequence[0].ReferencedInstanceSequence = [_reference(image) for image in files]


def _stand_in(source: Source, sop_class_uid: str, sop_instance_uid: str) -> Dataset:
    image = Dataset()
    image.update(source.filing)  # the stand-ins share these elements, so one is replaced and never changed
    image.Modality, image.SOPClassUID, image.SOPInstanceUID = "MR", sop_class_uid, sop_instance_uid
    if not image.FrameOfReferenceUID:
        image.add_new("FrameOfReferenceUID", "UI", derived_uid(f"{image.SeriesInstanceUID} frame of reference"))
    return image


def _stand_in_uid(index: int) -> str:
    return derived_uid(f"stand-in {index}")


def _one_a_file(source: Source) -> list[SourceSlice]:
    return list({image.sop_instance_uid: image for image in source.slices}.values())


def _reference(image: SourceSlice) -> Dataset:
    reference = Dataset()
    reference.ReferencedSOPClassUID, reference.ReferencedSOPInstanceUID = image.sop_class_uid, image.sop_instance_uid
    return reference


def _orthonormal(orientation: tuple[float, ...]) -> tuple[float, ...]:
    """The nearest pair of perpendicular unit vectors, since cosines are often rounded when written."""
    left, _, right = np.linalg.svd(np.reshape(orientation, (2, 3)), full_matrices=False)
    return tuple((left @ right).ravel())


def _decimals(values: tuple[float, ...]) -> list[DSfloat]:
    return [DSfloat(round(float(value), 8), auto_format=True) for value in values]
