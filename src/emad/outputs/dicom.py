"""A DICOM SEG of the mask and a TID 1500 report of its volumes, both in the study of the source series."""

import io
import uuid

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from emad.core.errors import ReportError
from emad.core.evidence import Evidence
from emad.core.report import NOTICE, Report
from emad.core.structures import OTHER_BRAIN, OTHER_CSF, PAIRED, SIDES
from emad.core.volume import Volume
from emad.outputs.brain import COLOURS
from emad.outputs.folder import SEG, SR
from emad.readers.dicom.source import Source

_ANATOMY = {
    "hippocampus": codes.SCT.Hippocampus,
    "amygdala": codes.SCT.Amygdala,
    "temporal_horn": codes.SCT.InferiorHornOfLateralVentricle,
    "lateral_ventricle": codes.SCT.LateralVentricle,
    "other_brain_tissue": codes.SCT.Brain,
    "other_fluid": codes.SCT.CerebrospinalFluid,
    "brain": codes.SCT.Brain,
    "icv": codes.SCT.CranialCavity,
}
# Label, structure and side, in the order of the segments.
_SEGMENTS: list[tuple[int, str, str | None]] = [
    *((labels[side], name, side) for name, labels in PAIRED.items() for side in SIDES),
    *((OTHER_BRAIN[side], "other_brain_tissue", side) for side in SIDES),
    (OTHER_CSF, "other_fluid", None),
]
_SIDES = {"left": codes.SCT.Left, "right": codes.SCT.Right}
_NORMALITY = {"normal": codes.SCT.Normal, "abnormal": codes.SCT.Abnormal, "borderline": codes.SCT.NormalityUndetermined}
_MILLILITRE, _PERCENT = Code("mL", "UCUM", "milliliter"), Code("%", "UCUM", "percent")
# These may be empty and must be present, and de-identification often removes them.
_TYPE_2 = "PatientID PatientName PatientBirthDate PatientSex AccessionNumber StudyID StudyDate StudyTime"
_SERIES_NUMBERS = {SEG: 9001, SR: 9002}


def dicom_files(report: Report, labels: Volume, source: Source) -> dict[str, bytes]:
    """`labels` is indexed by the source's column, row and slice."""
    try:
        for image in source.images:
            _complete(image, float(labels.grid.spacing_mm[2]))
        segmentation = _segmentation(report, labels, source)
        measurements = _measurements(report, segmentation, source)
        return {SEG: _encoded(segmentation, source), SR: _encoded(measurements, source)}
    except (AttributeError, KeyError, TypeError, ValueError) as error:  # their words may quote the header
        absent = [
            name
            for name in ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID")
            if not source.images[0].get(name)
        ]
        cause = (
            f"have no {absent[0]}" if absent else f"are incomplete or differ between slices ({type(error).__name__})"
        )
        raise ReportError(
            f"No DICOM object can refer to this series: its headers {cause}. "
            "Leave out --format dicom, or export it again."
        ) from None


def _complete(image: Dataset, spacing_mm: float) -> None:
    """Give a de-identified header, in memory, what a derived object must copy from it."""
    for keyword in (*_TYPE_2.split(), "ReferringPhysicianName"):
        image.setdefault(keyword, None)
    image.pop("PatientAge", None)  # optional, and often left malformed
    if not image.get("FrameOfReferenceUID"):
        image.FrameOfReferenceUID = _derived_uid(f"{image.SeriesInstanceUID} frame of reference")
    if not image.get("SliceThickness"):
        image.SliceThickness = round(spacing_mm, 4)


def _segmentation(report: Report, labels: Volume, source: Source) -> hd.seg.Segmentation:
    numbers = np.zeros(256, np.uint8)
    numbers[[label for label, _, _ in _SEGMENTS]] = range(1, len(_SEGMENTS) + 1)
    count = sum(int(image.get("NumberOfFrames") or 1) for image in source.images)
    frames = np.zeros((count, *labels.voxels.shape[1::-1]), np.uint8)
    frames[source.frames] = numbers[labels.voxels.T]
    return hd.seg.Segmentation(
        source_images=source.images,
        pixel_array=frames,
        segmentation_type=hd.seg.SegmentationTypeValues.BINARY,
        segment_descriptions=[_segment(report, source, number) for number in range(1, len(_SEGMENTS) + 1)],
        device_serial_number=str(report.provenance.segmenter),
        content_label="EMAD",
        content_description="Research software, not a medical device",
        **_identity(report, source, SEG, "segmentation"),
    )


def _segment(report: Report, source: Source, number: int) -> hd.seg.SegmentDescription:
    label, structure, side = _SEGMENTS[number - 1]
    name = f"{structure}_{side}" if side else structure
    kinds = hd.seg.SegmentAlgorithmTypeValues
    segment = hd.seg.SegmentDescription(
        segment_number=number,
        segment_label=f"{side or ''} {structure}".replace("_", " ").strip().capitalize(),
        segmented_property_category=codes.SCT.AnatomicalStructure if side else codes.SCT.BodySubstance,
        segmented_property_type=_ANATOMY[structure],
        algorithm_type=kinds.SEMIAUTOMATIC if report.scan and report.scan.edited else kinds.AUTOMATIC,
        algorithm_identification=hd.AlgorithmIdentificationSequence(
            "emad", codes.DCM.ArtificialIntelligence, report.provenance.emad
        ),
        tracking_id=name,
        tracking_uid=_uid(report, source, name),
        display_color=hd.color.CIELabColor.from_rgb(*COLOURS[label]),
    )
    if side:
        laterality = hd.sr.CodedConcept.from_code(_SIDES[side])
        segment.SegmentedPropertyTypeCodeSequence[0].SegmentedPropertyTypeModifierCodeSequence = [laterality]
    return segment


def _measurements(report: Report, segmentation: hd.seg.Segmentation, source: Source) -> hd.sr.Comprehensive3DSR:
    device = hd.sr.DeviceObserverIdentifyingAttributes(_uid(report, source, "device"), "emad")
    content = hd.sr.MeasurementReport(
        observation_context=hd.sr.ObservationContext(
            observer_device_context=hd.sr.ObserverContext(codes.DCM.Device, device)
        ),
        procedure_reported=codes.LN.MRIUnspecifiedBodyRegion,
        imaging_measurements=[_group(report, item, segmentation, source) for item in report.evidence if item.labels],
    )
    edited = ["The mask was edited."] * bool(report.scan and report.scan.edited)
    doubts = [each.message for each in report.findings if each.about == "scan" and each.severity == "warning"]
    evaluations = hd.sr.ContainerContentItem(
        Code("C0034375", "UMLS", "Qualitative Evaluations"), relationship_type="CONTAINS"
    )
    evaluations.ContentSequence = hd.sr.ContentSequence(
        [hd.sr.TextContentItem(codes.DCM.Comment, text, "CONTAINS") for text in (NOTICE, *edited, *doubts)]
    )
    content[0].ContentSequence.append(evaluations)
    return hd.sr.Comprehensive3DSR(
        evidence=[*source.images, segmentation],
        content=content[0],
        is_complete=True,
        **_identity(report, source, SR, "volumes"),
    )


def _group(
    report: Report, item: Evidence, segmentation: hd.seg.Segmentation, source: Source
) -> hd.sr.MeasurementsAndQualitativeEvaluations | hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations:
    rating = hd.sr.MeasurementProperties(normality=_NORMALITY[item.status]) if item.status in _NORMALITY else None
    values = [hd.sr.Measurement(codes.SCT.Volume, float(item.value), _MILLILITRE, properties=rating)]
    if item.percentile is not None:
        values.append(hd.sr.Measurement(codes.DCM.PercentileRankingOfMeasurement, item.percentile, _PERCENT))
    tracking = hd.sr.TrackingIdentifier(_uid(report, source, item.id), item.id)
    if len(item.labels) > 1:  # a group can refer to one segment only
        return hd.sr.MeasurementsAndQualitativeEvaluations(
            tracking, finding_sites=[hd.sr.FindingSite(_ANATOMY[item.id])], measurements=values
        )
    index = [label for label, _, _ in _SEGMENTS].index(item.labels[0])
    _, structure, side = _SEGMENTS[index]
    segment = hd.sr.ReferencedSegment(
        segmentation.SOPClassUID,
        segmentation.SOPInstanceUID,
        segment_number=index + 1,
        source_series=hd.sr.SourceSeriesForSegmentation(source.images[0].SeriesInstanceUID),
    )
    site = hd.sr.FindingSite(_ANATOMY[structure], laterality=_SIDES[side] if side else None)
    return hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
        tracking, referenced_segment=segment, finding_sites=[site], measurements=values
    )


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
    return _derived_uid(f"{source.images[0].SeriesInstanceUID} {report.provenance.inputs} {role}")


def _derived_uid(seed: str) -> str:
    return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, f'emad {seed}').int}"


def _encoded(dataset: Dataset, source: Source) -> bytes:
    """Dated as its study, with nothing from the clock or from chance, so that the same inputs give the same bytes."""
    dataset.ContentDate = source.images[0].StudyDate or "19000101"
    dataset.ContentTime = source.images[0].StudyTime or "000000"
    for keyword in ("InstanceCreationDate", "InstanceCreationTime", "SeriesDate", "SeriesTime"):
        dataset.pop(keyword, None)
    for equipment in dataset.get("ContributingEquipmentSequence", ()):
        equipment.pop("ContributionDateTime", None)
    for item in (*dataset.get("DimensionOrganizationSequence", ()), *dataset.get("DimensionIndexSequence", ())):
        item.DimensionOrganizationUID = _derived_uid(f"{dataset.SOPInstanceUID} dimensions")
    encoded = io.BytesIO()
    dataset.save_as(encoded, enforce_file_format=True)
    return encoded.getvalue()
