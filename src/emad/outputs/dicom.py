"""A DICOM SEG of the mask and a TID 1500 report of its volumes, both in the study of the source series.

highdicom copies much of a source's header, malformed or not, and wants one multi-frame file or many single slices,
with the same geometry in each to the last digit. So it is given a minimal single-slice stand-in for each slice, and its
references to those are then pointed at the real files and frames.
"""

import io
import uuid

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from pydicom.uid import MRImageStorage
from pydicom.valuerep import DSfloat

from emad.catalogue.measure import Side, Structure, Volumetric
from emad.catalogue.structures import INTRACRANIAL, LOBES, SEGMENTS, STRUCTURES, VOLUMES
from emad.core.evidence import Evidence
from emad.core.report import NOTICE, Report
from emad.core.volume import Grid, Volume
from emad.outputs.files import SEG, SR
from emad.readers.dicom.source import Source, SourceSlice

_SERIES_NUMBERS = {SEG: 9001, SR: 9002}
_OWN_SCHEME = "99EMAD"  # for what DICOM's own tables lack. A scheme that begins with 99 is private
_ATROPHY_PATTERN = Code("atrophy_pattern", _OWN_SCHEME, "Pattern of atrophy")
_EVANS_INDEX = Code("evans_index", _OWN_SCHEME, "Evans index")
_MILLILITRE, _PERCENT = Code("mL", "UCUM", "milliliter"), Code("%", "UCUM", "percent")
_NORMALITY = {"normal": codes.SCT.Normal, "abnormal": codes.SCT.Abnormal, "borderline": codes.SCT.NormalityUndetermined}
_SIDES = {"left": codes.SCT.Left, "right": codes.SCT.Right}
_LESIONS = "white_matter_lesions"
# What was measured, where that is only a part of the site: a lobe's cortex is not the whole lobe.
_TISSUES = dict.fromkeys(LOBES, codes.SCT.CerebralCortex) | {_LESIONS: codes.DCM.WhiteMatterT1Hypointensity}

_Segments = dict[int, hd.seg.SegmentDescription]  # by their label in the mask


def dicom_files(report: Report, labels: Volume, source: Source) -> dict[str, bytes]:
    """`labels` is indexed by the source's column, row and slice."""
    segments = _segments(report, source)
    segmentation = _segmentation(report, labels, segments, source)
    measurements = _measurements(report, segmentation, segments, source)
    return {SEG: _encoded(segmentation, source), SR: _encoded(measurements, source)}


def _segments(report: Report, source: Source) -> _Segments:
    """Those that every mask has come first, so that their numbers never change.

    A structure that was not measured has none, since an empty segment would say that there is none of it.
    """
    optional = [row for row in STRUCTURES.values() if not row.required]
    measured = {item.measure for item in report.evidence}
    rows = [*(row for row in SEGMENTS if row not in optional), *(row for row in optional if row.id in measured)]
    parts = [(row, side) for row in rows for side in row.sides]
    return {row.label(side): _segment(report, source, number, row, side) for number, (row, side) in enumerate(parts, 1)}


def _segment(
    report: Report, source: Source, number: int, structure: Structure, side: Side | None
) -> hd.seg.SegmentDescription:
    name, site, tissue = structure.evidence_id(side), _site(structure), _TISSUES.get(structure.id)
    kinds = hd.seg.SegmentAlgorithmTypeValues
    description = hd.seg.SegmentDescription(
        segment_number=number,
        segment_label=structure.evidence_name(side),
        segmented_property_category=_category(structure),
        segmented_property_type=tissue or site,
        anatomic_regions=[site] if tissue else None,
        algorithm_type=kinds.SEMIAUTOMATIC if report.scan and report.scan.edited else kinds.AUTOMATIC,
        algorithm_identification=hd.AlgorithmIdentificationSequence(
            "emad", codes.DCM.ArtificialIntelligence, report.provenance.emad
        ),
        tracking_id=name,
        tracking_uid=_uid(report, source, name),
        display_color=hd.color.CIELabColor.from_rgb(*structure.colour),
    )
    if side:
        laterality = hd.sr.CodedConcept.from_code(_SIDES[side])
        description.SegmentedPropertyTypeCodeSequence[0].SegmentedPropertyTypeModifierCodeSequence = [laterality]
    if structure.includes:
        parts = " and ".join(STRUCTURES[part].phrase for part in structure.includes)
        description.SegmentDescription = f"Without the {parts}, which the reported volume includes."
    return description


def _category(structure: Structure) -> Code:
    if structure.id == _LESIONS:
        return codes.SCT.MorphologicallyAbnormalStructure
    if structure.paired or structure.is_brain:
        return codes.SCT.AnatomicalStructure
    return codes.SCT.BodySubstance


def _site(measure: Volumetric) -> Code:
    number, meaning = measure.snomed
    return Code(number, "SCT", meaning)


def _segmentation(report: Report, labels: Volume, segments: _Segments, source: Source) -> hd.seg.Segmentation:
    numbers = np.zeros(max(INTRACRANIAL) + 1, np.uint8)
    numbers[list(segments)] = [segment.segment_number for segment in segments.values()]
    stand_ins = _slice_stand_ins(source, labels.grid)
    segmentation = hd.seg.Segmentation(
        source_images=stand_ins,
        pixel_array=np.ascontiguousarray(numbers[labels.voxels].T),  # each slice is read once for each segment
        segmentation_type=hd.seg.SegmentationTypeValues.BINARY,
        segment_descriptions=list(segments.values()),
        device_serial_number=str(report.provenance.segmenter),
        content_label="EMAD",
        content_description="Research software, not a medical device",
        **_identity(report, source, SEG, "segmentation"),
    )
    _refer_to_source(segmentation, stand_ins, source)
    return segmentation


def _slice_stand_ins(source: Source, grid: Grid) -> list[Dataset]:
    """One for each slice of the scan, whose grid is `grid`."""
    planes = [image.plane for image in source.slices if image.plane]
    orientation = _orthonormal(planes[0].orientation)
    stand_ins = []
    for index, plane in enumerate(planes):
        image = _stand_in(source, MRImageStorage, _derived_uid(f"stand-in {index}"))
        image.Columns, image.Rows = grid.shape[:2]
        image.ImagePositionPatient = _decimals(plane.position)
        image.ImageOrientationPatient = _decimals(orientation)
        image.PixelSpacing = _decimals(planes[0].spacing)
        image.SliceThickness = round(float(grid.spacing_mm[2]), 4)
        image.LossyImageCompression = "01" if source.lossy else "00"
        stand_ins.append(image)
    return stand_ins


def _stand_in(source: Source, sop_class_uid: str, sop_instance_uid: str) -> Dataset:
    image = Dataset()
    image.update(source.filing)  # the stand-ins share these elements, so one is replaced and never changed
    image.Modality, image.SOPClassUID, image.SOPInstanceUID = "MR", sop_class_uid, sop_instance_uid
    if not image.FrameOfReferenceUID:
        image.add_new("FrameOfReferenceUID", "UI", _derived_uid(f"{image.SeriesInstanceUID} frame of reference"))
    return image


def _orthonormal(orientation: tuple[float, ...]) -> tuple[float, ...]:
    """The nearest pair of perpendicular unit vectors, since cosines are often rounded when written."""
    left, _, right = np.linalg.svd(np.reshape(orientation, (2, 3)), full_matrices=False)
    return tuple((left @ right).ravel())


def _decimals(values: tuple[float, ...]) -> list[DSfloat]:
    return [DSfloat(round(float(value), 8), auto_format=True) for value in values]


def _refer_to_source(segmentation: Dataset, stand_ins: list[Dataset], source: Source) -> None:
    """Replaces each reference to a stand-in."""
    real = {stand_in.SOPInstanceUID: image for stand_in, image in zip(stand_ins, source.slices, strict=False)}
    for frame in segmentation.PerFrameFunctionalGroupsSequence:
        derivation = frame.DerivationImageSequence[0]
        for reference in derivation.SourceImageSequence:
            if image := real.get(reference.ReferencedSOPInstanceUID):  # frames can share one item
                reference.update(_reference(image))
                if image.frame is not None:
                    reference.ReferencedFrameNumber = image.frame + 1
    files = _one_per_file(source)
    segmentation.SourceImageSequence = [_reference(image) for image in files]
    segmentation.ReferencedSeriesSequence[0].ReferencedInstanceSequence = [_reference(image) for image in files]


def _one_per_file(source: Source) -> list[SourceSlice]:
    return list({image.sop_instance_uid: image for image in source.slices}.values())


def _reference(image: SourceSlice) -> Dataset:
    reference = Dataset()
    reference.ReferencedSOPClassUID, reference.ReferencedSOPInstanceUID = image.sop_class_uid, image.sop_instance_uid
    return reference


def _measurements(
    report: Report, segmentation: hd.seg.Segmentation, segments: _Segments, source: Source
) -> hd.sr.Comprehensive3DSR:
    device = hd.sr.DeviceObserverIdentifyingAttributes(_uid(report, source, "device"), "emad")
    groups = [_volume_group(report, item, segmentation, segments, source) for item in report.evidence if item.labels]
    groups += [_evans_group(report, item, source) for item in report.evidence if item.id == "evans_index"]
    content = hd.sr.MeasurementReport(
        observation_context=hd.sr.ObservationContext(
            observer_device_context=hd.sr.ObserverContext(codes.DCM.Device, device)
        ),
        procedure_reported=codes.LN.MRIUnspecifiedBodyRegion,
        imaging_measurements=groups,
    )
    content[0].ContentSequence.append(_evaluations(report))
    files = [_stand_in(source, image.sop_class_uid, image.sop_instance_uid) for image in _one_per_file(source)]
    return hd.sr.Comprehensive3DSR(
        evidence=[*files, segmentation],
        content=content[0],
        is_complete=True,
        coding_schemes=[hd.coding_schemes.CodingSchemeIdentificationItem(_OWN_SCHEME, "emad's own terms")],
        **_identity(report, source, SR, "volumes"),
    )


def _evaluations(report: Report) -> hd.sr.ContainerContentItem:
    """The notice, doubts about the scan, and the pattern of atrophy."""
    edited = ["The mask was edited."] if report.scan and report.scan.edited else []
    doubts = [each.message for each in report.findings if each.about == "scan" and each.severity == "warning"]
    evaluations = hd.sr.ContainerContentItem(
        Code("C0034375", "UMLS", "Qualitative Evaluations"), relationship_type="CONTAINS"
    )
    evaluations.ContentSequence = hd.sr.ContentSequence(
        [hd.sr.TextContentItem(codes.DCM.Comment, text, "CONTAINS") for text in (NOTICE, *edited, *doubts)]
    )
    if pattern := report.atrophy_pattern:
        code = Code(
            f"{pattern.id}_{pattern.side}" if pattern.side else pattern.id, _OWN_SCHEME, pattern.name.capitalize()
        )
        evaluations.ContentSequence.append(hd.sr.CodeContentItem(_ATROPHY_PATTERN, code, "CONTAINS"))
    return evaluations


def _volume_group(
    report: Report, item: Evidence, segmentation: hd.seg.Segmentation, segments: _Segments, source: Source
) -> hd.sr.MeasurementsAndQualitativeEvaluations | hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations:
    measure, laterality = VOLUMES[item.measure], _SIDES[item.side] if item.side else None
    tracking = hd.sr.TrackingIdentifier(_uid(report, source, item.id), item.id)
    content: dict = {
        "finding_type": _TISSUES.get(measure.id),
        "finding_sites": [hd.sr.FindingSite(_site(measure), laterality=laterality)],
        "measurements": _values(item, codes.SCT.Volume, _MILLILITRE),
    }
    if len(item.labels) > 1:  # a group can refer to one segment only
        return hd.sr.MeasurementsAndQualitativeEvaluations(tracking, **content)
    segment = hd.sr.ReferencedSegment(
        segmentation.SOPClassUID,
        segmentation.SOPInstanceUID,
        segment_number=segments[item.labels[0]].segment_number,
        source_series=hd.sr.SourceSeriesForSegmentation(source.filing.SeriesInstanceUID),
    )
    return hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations(tracking, referenced_segment=segment, **content)


def _evans_group(report: Report, item: Evidence, source: Source) -> hd.sr.MeasurementsAndQualitativeEvaluations:
    return hd.sr.MeasurementsAndQualitativeEvaluations(
        hd.sr.TrackingIdentifier(_uid(report, source, item.id), item.id),
        finding_sites=[hd.sr.FindingSite(_site(VOLUMES["lateral_ventricle"]))],
        measurements=_values(item, _EVANS_INDEX, codes.UCUM.Ratio),
    )


def _values(item: Evidence, quantity: Code, unit: Code) -> list[hd.sr.Measurement]:
    """The value with its rating, and its percentile if it has one."""
    rating = hd.sr.MeasurementProperties(normality=_NORMALITY[item.status]) if item.status in _NORMALITY else None
    values = [hd.sr.Measurement(quantity, float(item.value), unit, properties=rating)]
    if item.percentile is not None:
        values.append(hd.sr.Measurement(codes.DCM.PercentileRankingOfMeasurement, item.percentile, _PERCENT))
    return values


def _identity(report: Report, source: Source, name: str, words: str) -> dict:
    return {
        "series_instance_uid": _uid(report, source, f"{name} series"),
        "sop_instance_uid": _uid(report, source, name),
        "series_number": _SERIES_NUMBERS[name],
        "series_description": f"emad {words}, research use only",
        "instance_number": 1,
        "manufacturer": "emad",
        "manufacturer_model_name": "emad",
        "software_versions": report.provenance.emad,
        "specific_character_set": "ISO_IR 192",
    }


def _uid(report: Report, source: Source, role: str) -> str:
    """The same inputs give the same UIDs, so that an archive keeps one copy of a report that is sent twice."""
    return _derived_uid(f"{source.filing.SeriesInstanceUID} {report.provenance.inputs} {role}")


def _derived_uid(seed: str) -> str:
    return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, f'emad {seed}').int}"


def _encoded(dataset: Dataset, source: Source) -> bytes:
    """Dated as its study, with nothing from the clock or from chance, so that the same inputs give the same bytes."""
    dataset.ContentDate = source.filing.StudyDate or "19000101"
    dataset.ContentTime = source.filing.StudyTime or "000000"
    for keyword in ("InstanceCreationDate", "InstanceCreationTime", "SeriesDate", "SeriesTime"):
        dataset.pop(keyword, None)
    for equipment in dataset.get("ContributingEquipmentSequence", ()):
        equipment.pop("ContributionDateTime", None)
    for item in (*dataset.get("DimensionOrganizationSequence", ()), *dataset.get("DimensionIndexSequence", ())):
        item.DimensionOrganizationUID = _derived_uid(f"{dataset.SOPInstanceUID} dimensions")
    encoded = io.BytesIO()
    dataset.save_as(encoded, enforce_file_format=True)
    return encoded.getvalue()
