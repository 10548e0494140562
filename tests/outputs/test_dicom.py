"""The DICOM SEG and SR: their geometry, codes, references to the source series, and validity."""

import io
import shutil
import subprocess

import highdicom as hd
import nibabel as nib
import numpy as np
import pytest
from clinical.builders import BRAIN_IDS, whole_brain
from pydicom.sr.codedict import codes
from readers import dicom_builders as build

import emad
from emad.catalogue.structures import REGIONS, SEGMENTS, VOLUMES
from emad.clinical.atrophy import atrophy_pattern
from emad.core.errors import ReportError, ScanError
from emad.core.volume import Grid, Volume
from emad.outputs.dicom import dicom_files
from emad.outputs.files import SEG, SR
from emad.readers.dicom.source import open_source
from emad.readers.scan import read_scan
from emad.store.report_folder import read_report

PLACED = {"FrameOfReferenceUID": "1.2.3.9", "SliceThickness": 2}
needs_dciodvfy = pytest.mark.skipif(not shutil.which("dciodvfy"), reason="dicom3tools is not installed")
NAME = "Müller^Dulcinea"


def places(segmentation, number):
    """Each voxel of a segment in LPS millimetres, by its own frame's position."""
    shared = segmentation.SharedFunctionalGroupsSequence[0]
    axes = np.reshape(shared.PlaneOrientationSequence[0].ImageOrientationPatient, (2, 3)).astype(float)
    spacing = np.array(shared.PixelMeasuresSequence[0].PixelSpacing, float)
    frames = segmentation.pixel_array.reshape(-1, segmentation.Rows, segmentation.Columns)
    found = [
        np.argwhere(frame) * spacing @ axes[::-1]
        + np.array(groups.PlanePositionSequence[0].ImagePositionPatient, float)
        for groups, frame in zip(segmentation.PerFrameFunctionalGroupsSequence, frames, strict=True)
        if groups.SegmentIdentificationSequence[0].ReferencedSegmentNumber == number
    ]
    return np.concatenate(found)


def phantom_files(report, folder, label=17):
    """The phantom's marker, which is on the left, with this label."""
    scan = read_scan(folder).volume
    with open_source(folder, None) as source:
        return dicom_files(report, Volume(label * (scan.voxels == build.MARKER), scan.affine), source)


@pytest.fixture(scope="module")
def filed(lopsided, tmp_path_factory):
    """The report folder of a sagittal series of the lopsided head, with the series beside it."""
    folder, shape, spacing = tmp_path_factory.mktemp("filed"), (124, 112, 100), np.full(3, 1.5)
    slices = build.series(
        axes=build.SAGITTAL, shape=shape, spacing=spacing, PatientName=NAME, SpecificCharacterSet="ISO_IR 100", **PLACED
    )
    grid = Grid.around(np.array([0, -18, 10]), shape, np.diag([-1, -1, 1]) @ build.SAGITTAL.T * spacing)
    voxels = lopsided.resampled(grid).voxels
    for index, image in enumerate(slices):
        image.set_pixel_data(voxels[..., index].T.astype(np.uint16), "MONOCHROME2", 16)
    build.write(folder / "study", slices)
    emad.report(folder / "study", id="a", values={"age": 75}, formats="pdf,dicom", out=folder / "report")
    return folder / "report"


def test_the_segmentation_holds_each_label_where_the_nifti_does_and_refers_to_the_source(filed):
    segmentation, labels = hd.seg.segread(filed / SEG), nib.load(filed / "labels.nii.gz")
    voxels = np.asarray(labels.dataobj)
    for number, name, label, side in ((1, "Left hippocampus", 17, "Left"), (8, "Right lateral ventricle", 43, "Right")):
        segment = segmentation.get_segment_description(number)
        modifier = segment.SegmentedPropertyTypeCodeSequence[0].SegmentedPropertyTypeModifierCodeSequence[0]
        assert (segment.segment_label, modifier.CodeMeaning) == (name, side)
        indices = nib.affines.apply_affine(np.linalg.inv(labels.affine), places(segmentation, number) * [-1, -1, 1])
        assert sorted(indices.round().tolist()) == np.argwhere(voxels == label).tolist()
    left, right = (places(segmentation, number) for number in (1, 2))
    assert left[:, 0].min() > right[:, 0].max() and len(left) < 0.85 * len(right)
    assert segmentation.ReferencedSeriesSequence[0].SeriesInstanceUID == "1.2.3.5.1"
    assert (segmentation.PatientName, segmentation.StudyInstanceUID) == (NAME, "1.2.3")


def test_the_measurement_report_gives_each_volume_its_side_and_segment(filed):
    items, document = {item.id: item for item in read_report(filed).evidence}, hd.sr.srread(filed / SR)
    segmentation = hd.seg.segread(filed / SEG)
    assert document.ContentTemplateSequence[0].TemplateIdentifier == "1500" and document.PatientName == NAME
    groups = document.content.get_volumetric_roi_measurement_groups()
    assert [group.tracking_identifier for group in groups] == [name for name in items if len(items[name].labels) == 1]
    assert len(groups) >= 8
    for group in groups:
        item, segment = items[group.tracking_identifier], group.referenced_segment
        values = [item.value] if item.percentile is None else [item.value, item.percentile]
        assert [measurement.value for measurement in group.get_measurements()] == values
        laterality = group.finding_sites[0].laterality
        assert (laterality and laterality.meaning.lower()) == item.side
        assert segment.referenced_sop_instance_uid == segmentation.SOPInstanceUID
        assert segmentation.get_segment_description(segment.referenced_segment_numbers[0]).segment_label == item.name
        assert segment.source_series_for_segmentation.value == "1.2.3.5.1"
    whole = {group.tracking_identifier: group for group in document.content.get_image_measurement_groups()}
    for name in ("brain", "icv"):
        assert whole[name].get_measurements(name=codes.SCT.Volume)[0].value == items[name].value


def with_brain(report, evidence):
    """The report with its deep structures and totals, and this evidence in place of any on the rest of the brain."""
    items = {item.id: item for item in report.evidence if item.id not in BRAIN_IDS or item.measure == "hippocampus"}
    items |= {item.id: item for item in evidence}
    return report.model_copy(update={"evidence": tuple(items.values()), "atrophy_pattern": atrophy_pattern(items)})


@pytest.fixture(scope="module")
def whole_brain_files(lopsided_report, tmp_path_factory):
    """The left parietal and occipital cortex are atrophied. The marker is the first, and the mask has no lesion."""
    statuses = dict.fromkeys(["parietal_cortex_left", "occipital_cortex_left", "evans_index"], "abnormal")
    report = with_brain(read_report(lopsided_report), whole_brain(statuses))
    folder = build.write(tmp_path_factory.mktemp("whole"), build.series(axes=build.SAGITTAL, **PLACED))
    return phantom_files(report, folder, label=REGIONS["parietal_cortex_left"][0])


def test_the_cortex_and_lesions_follow_the_segments_that_every_mask_has(whole_brain_files):
    segmentation = hd.seg.segread(io.BytesIO(whole_brain_files[SEG]))
    segments = {segment.SegmentNumber: segment for segment in segmentation.SegmentSequence}
    assert [segments[number].SegmentLabel for number in (9, 11, 12, 16, 22)] == [
        "Left other brain tissue",
        "Other fluid",
        "Left frontal cortex",
        "Left parietal cortex",
        "White-matter lesions",
    ]
    assert (build.phantom(places(segmentation, 16)) == build.MARKER).all()
    coded = [(segments[number].segmented_property_type, segments[number].anatomic_regions[0]) for number in (16, 22)]
    assert coded == [
        (codes.SCT.CerebralCortex, codes.SCT.ParietalLobe),
        (codes.DCM.WhiteMatterT1Hypointensity, codes.SCT.CerebralWhiteMatter),
    ]
    assert "Without the entorhinal cortex" in segments[14].SegmentDescription


def test_the_measurement_report_has_the_whole_brain_and_its_pattern(whole_brain_files):
    content = hd.sr.srread(io.BytesIO(whole_brain_files[SR])).content
    groups = [*content.get_volumetric_roi_measurement_groups(), *content.get_image_measurement_groups()]
    groups = {group.tracking_identifier: group for group in groups}
    assert set(groups) > set(BRAIN_IDS)
    parietal, (evans,) = groups["parietal_cortex_left"], groups["evans_index"].get_measurements()
    assert [measurement.value for measurement in parietal.get_measurements()] == [41.5, 0.4]
    assert parietal.referenced_segment.referenced_segment_numbers == [16]
    assert groups["white_matter_lesions"].finding_type == codes.DCM.WhiteMatterT1Hypointensity
    assert (evans.name.meaning, evans.value, evans.unit.value) == ("Evans index", 0.27, "{ratio}")
    assert evans[0].ContentSequence[0].value == codes.SCT.Abnormal
    pattern = content[0].ContentSequence[-1].ContentSequence[-1]
    assert (pattern.name.meaning, pattern.value.value) == ("Pattern of atrophy", "one_sided_left")


@needs_dciodvfy
def test_the_whole_brain_gets_valid_files(whole_brain_files, tmp_path):
    assert_both_valid(whole_brain_files, tmp_path)


def test_what_was_not_measured_has_no_segment(lopsided_report, tmp_path):
    files = phantom_files(with_brain(read_report(lopsided_report), ()), build.write(tmp_path, build.series()))
    assert hd.seg.segread(io.BytesIO(files[SEG])).number_of_segments == 11


def test_each_snomed_code_is_dicoms_own_for_its_meaning():
    known = {(code.value, code.meaning) for cid in (codes.cid7140, codes.cid7151) for code in cid.concepts.values()}
    assert {row.snomed for row in (*SEGMENTS, *VOLUMES.values())} <= known


@needs_dciodvfy
@pytest.mark.parametrize(("name", "kind"), [(SEG, "Segmentation"), (SR, "Comprehensive3DSR")])
def test_dciodvfy_finds_no_error(filed, name, kind):
    assert_valid(filed / name, kind)


def assert_valid(path, kind):
    said = subprocess.run(["dciodvfy", path], capture_output=True, check=False).stderr.decode("latin-1")
    assert kind in said.splitlines() and [line for line in said.splitlines() if "Error" in line] == []


def test_only_the_dicom_files_name_the_patient(filed):
    text = subprocess.run(["pdftotext", filed / "report.pdf", "-"], capture_output=True, check=True).stdout
    for content in (text, *((filed / name).read_bytes() for name in ("report.html", "report.json", "report.pdf"))):
        assert not any(secret.encode() in content for secret in ("Dulcinea", build.PATIENT_ID, build.BORN))


@pytest.mark.parametrize("form", ["oblique", "enhanced", "anonymous"])
def test_the_marker_stays_on_the_left_and_the_bytes_repeat(form, lopsided_report, tmp_path):
    blank = dict.fromkeys(["PatientName", "PatientID", "PatientBirthDate", "PatientSex", "StudyDate"])
    slices = (
        build.series(axes=build.OBLIQUE, **PLACED) if form == "oblique" else build.series(axes=build.SAGITTAL, **blank)
    )
    slices = slices[1::2] + slices[::2]
    if form == "enhanced":
        slices = [build.enhanced(slices)]
        slices[0].SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].SliceThickness = 2
    report, folder = read_report(lopsided_report), build.write(tmp_path, slices)
    files = phantom_files(report, folder)
    marker = places(hd.seg.segread(io.BytesIO(files[SEG])), 1)
    assert len(marker) > 5 and (build.phantom(marker) == build.MARKER).all() and marker[:, 0].min() > build.CENTRE[0]
    assert phantom_files(report, folder) == files


def assert_both_valid(files, folder):
    for name, kind in ((SEG, "Segmentation"), (SR, "Comprehensive3DSR")):
        (folder / name).write_bytes(files[name])
        assert_valid(folder / name, kind)


def enhanced_files(form):
    slices = build.series(axes=build.SAGITTAL)
    if form == "two echoes":
        slices = [
            image for pair in zip(build.series(axes=build.SAGITTAL, EchoTime=7), slices, strict=True) for image in pair
        ]
    parts = [slices[:8], slices[8:]] if form == "two files" else [slices]
    return [build.enhanced(part, geometry_per_frame=True) for part in parts]


@needs_dciodvfy
@pytest.mark.parametrize("form", ["one file", "two files", "two echoes"])
def test_each_frame_refers_to_the_enhanced_frame_that_it_outlines(form, lopsided_report, tmp_path):
    images = {image.SOPInstanceUID: image for image in enhanced_files(form)}
    files = phantom_files(read_report(lopsided_report), build.write(tmp_path / "study", images.values()))
    segmentation = hd.seg.segread(io.BytesIO(files[SEG]))
    assert {instance for _, _, instance in segmentation.get_source_image_uids()} == set(images)
    masks = segmentation.pixel_array.reshape(-1, segmentation.Rows, segmentation.Columns)
    for frame, mask in zip(segmentation.PerFrameFunctionalGroupsSequence, masks, strict=True):
        reference = frame.DerivationImageSequence[0].SourceImageSequence[0]
        image, index = images[reference.ReferencedSOPInstanceUID], reference.ReferencedFrameNumber - 1
        assert reference.ReferencedSOPClassUID == image.SOPClassUID
        assert np.array_equal(mask, image.pixel_array[index] == build.MARKER)
        source = image.PerFrameFunctionalGroupsSequence[index]
        assert source.MREchoSequence[0].EffectiveEchoTime == 3
        assert source.PlanePositionSequence[0] == frame.PlanePositionSequence[0]
    assert_both_valid(files, tmp_path)


@needs_dciodvfy
def test_a_real_enhanced_file_gets_valid_files(real_data, lopsided_report, tmp_path):
    scan = read_scan(archive := real_data / "dicom/xa30_enhanced.tar.xz").volume
    bright = scan.voxels > 1000
    with open_source(archive, None) as source:
        files = dicom_files(read_report(lopsided_report), Volume(17 * bright.astype(np.uint8), scan.affine), source)
    ras = places(hd.seg.segread(io.BytesIO(files[SEG])), 1) * [-1, -1, 1]
    indices = nib.affines.apply_affine(np.linalg.inv(scan.affine), ras).round()
    assert bright.any() and sorted(indices.tolist()) == np.argwhere(bright).tolist()
    assert_both_valid(files, tmp_path)


@needs_dciodvfy
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("tags", "born"),
    [
        ({"PatientBirthDate": "***", "ProcedureCodeSequence": [], "PatientAge": "old", "PatientSex": "U"}, ""),
        ({"PatientBirthDate": "1948.03.17", "StudyDate": "2024-03-16", "StudyTime": "12:04:27"}, build.BORN),
        ({"PatientBirthDate": "00000000", "StudyID": "x" * 40, "StudyTime": "noon", "PatientName": "a^" * 9}, ""),
        ({"PatientIdentityRemoved": "YES", "ReferencedStudySequence": [], "OtherPatientIDsSequence": []}, build.BORN),
    ],
)
def test_a_malformed_header_gets_valid_files(tags, born, lopsided_report, tmp_path):
    slices = build.series(axes=build.OBLIQUE, **tags)
    for image in slices:
        image.ImageOrientationPatient = build.decimals(image.ImageOrientationPatient, 3 + image.InstanceNumber % 2)
    files = phantom_files(read_report(lopsided_report), build.write(tmp_path / "study", slices))
    segmentation = hd.seg.segread(io.BytesIO(files[SEG]))
    assert (segmentation.PatientID, segmentation.PatientBirthDate) == (build.PATIENT_ID, born)
    assert segmentation.StudyDate == "20240316"
    assert_both_valid(files, tmp_path)


def test_a_series_that_cannot_be_referred_to_is_refused_without_quoting_it(lopsided_report, tmp_path):
    with pytest.raises(ReportError, match="have no StudyInstanceUID"):
        phantom_files(read_report(lopsided_report), build.write(tmp_path, build.series(StudyInstanceUID=None)))


def test_dicom_output_needs_dicom_input_and_a_format_needs_a_known_name(lopsided_report, tmp_path):
    with pytest.raises(ScanError, match="needs a DICOM scan"):
        emad.report(lopsided_report.parent / "t1.nii", formats=["dicom"], out=tmp_path / "out")
    with pytest.raises(ReportError, match="no format named docx"):
        emad.report(values={"mmse": 20}, formats=["pdf", "docx"], out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
