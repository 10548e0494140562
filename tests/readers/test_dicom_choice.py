"""Which DICOM series is chosen as the T1, by weighting, contrast agent and correction, and what is said of it."""

import re

import numpy as np
import pytest
from pydicom import FileMetaDataset, uid
from readers.dicom_builders import (
    AXIAL,
    CORONAL,
    SAGITTAL,
    T2,
    UNTIMED,
    assert_is_phantom,
    dataset,
    enhanced,
    series,
    write,
    zipped,
)

from emad.core.errors import ScanError
from emad.readers.dicom.contrast import read_contrast
from emad.readers.dicom.parsing import Tags
from emad.readers.scan import describe_scan, read_scan

DERIVED = {"ImageType": ["DERIVED", "SECONDARY", "MPR"]}
FINE = {"spacing": np.array([1.0, 1.0, 1.0])}


def timed(sequence, repetition, echo, inversion=None):
    return {"ScanningSequence": sequence, "RepetitionTime": repetition, "EchoTime": echo, "InversionTime": inversion}


def blank(slices):
    for image in slices:
        image.PixelData = bytes(len(image.PixelData))
    return slices


def warnings_of(scan):
    return " ".join(finding.message for finding in scan.findings if finding.severity == "warning")


@pytest.mark.parametrize("pack", [lambda folder: folder, zipped])
def test_the_t1_is_found_in_a_whole_export(tmp_path, pack):
    root = tmp_path / "export"
    scouts = [series(1, axes, (10, 12, 3)) for axes in (AXIAL, SAGITTAL, CORONAL)]
    write(root / "DICOM/A/1", *scouts, blank(series(2, **T2, SeriesDescription="T1 MPRAGE")))
    write(root / "DICOM/A/2", series(5, SeriesDescription="T2 FLAIR"), blank(series(6, **DERIVED, **FINE)))
    note = dataset(SOPClassUID=uid.BasicTextSRStorage, SOPInstanceUID="1.2", Modality="SR")
    note.file_meta = FileMetaDataset(dataset(TransferSyntaxUID=uid.ExplicitVRLittleEndian))
    write(root / "DICOM/B", [note], series(99, Modality="OT", ImagePositionPatient=None)[:1])
    (root / "README.txt").write_text("Open the viewer.")
    (root / "DICOM/A/2/LOCKFILE").touch()
    (root / "DICOM/A/2/._000.dcm").write_bytes(b"\0\5\x16\7")
    scan = read_scan(pack(root))
    assert_is_phantom(scan)
    assert scan.findings[0].message.startswith("DICOM series 5 ")
    assert "Ranked lower: series 6 " in scan.findings[0].message
    assert not warnings_of(scan)


@pytest.mark.parametrize(
    "tags",
    [
        timed("GR", 8, 3, 450),
        timed("RM", 7, 3),
        timed("GR", 35, 7),
        timed("SE", 600, 28),
        timed(["SE", "IR"], 2000, 20, 850),
        UNTIMED | {"AcquisitionContrast": "T1"},
        UNTIMED | DERIVED | {"SeriesDescription": "anat-T1w"},
        timed("GR", 2300, 3) | {"SeriesDescription": "MP-RAGE"},
    ],
)
def test_these_are_t1(tmp_path, tags):
    assert not warnings_of(read_scan(write(tmp_path, series(**tags))))


@pytest.mark.parametrize(
    ("tags", "why"),
    [
        (T2 | {"SeriesDescription": "T1"}, "not T1-weighted by its tags"),
        (timed(["SE", "IR"], 5000, 390, 1800), "not T1-weighted by its tags"),
        (timed("SE", 3000, 11), "not T1-weighted by its tags"),
        (timed("GR", 28, 20), "not T1-weighted by its tags"),
        (timed("EP", 800, 10), "not T1-weighted by its tags"),
        (timed(["GR", "IR"], 5000, 3, 2500), "not T1-weighted by its tags"),
        (timed("GR", 21, 3.4) | {"AngioFlag": "Y"}, "not T1-weighted by its tags"),
        (UNTIMED | {"AcquisitionContrast": "T2"}, "not T1-weighted by its tags"),
        (timed("GR", 21, 3.4) | {"SeriesDescription": "TOF_3D"}, "not T1-weighted by its name"),
        (UNTIMED | {"SeriesDescription": "3D_FLAIR"}, "not T1-weighted by its name"),
        ({"SeriesDescription": "AAHead_Scout"}, "a scout"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]}, "a scout"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "P", "ND"]}, "not a magnitude image"),
        ({"ImageType": ["DERIVED", "PRIMARY", "T1 MAP"]}, "a projection or a computed map"),
        ({"spacing": np.array([1, 1, 5])}, "thick slices"),
        ({"shape": (10, 12, 5)}, "too few slices"),
    ],
)
def test_these_are_read_only_on_request(tmp_path, tags, why):
    with pytest.raises(ScanError, match=rf"No 3D T1-weighted series.*series 5 \(axial, .*\): {why}\..*by its number"):
        read_scan(write(tmp_path, series(**tags)))
    assert f"would have been skipped: {why}" in warnings_of(read_scan(tmp_path, 5))


@pytest.mark.parametrize("is_damaged", [False, True])
def test_the_advice_to_choose_a_series_has_the_code_that_names_the_option(tmp_path, is_damaged):
    write(tmp_path, series(**T2))
    if is_damaged:
        (tmp_path / "empty.dcm").touch()
    with pytest.raises(ScanError, match="choose it by its number") as refusal:
        read_scan(tmp_path)
    assert refusal.value.code == "choose_series"


@pytest.mark.parametrize(
    ("better", "worse"),
    [
        ({"shape": (64, 64, 64), "spacing": np.array([2, 2, 2])}, FINE),
        (UNTIMED | DERIVED | {"SeriesDescription": "T1"}, UNTIMED | FINE),
        ({}, DERIVED | FINE),
        ({}, {"ContrastBolusAgent": "Dotarem"} | FINE),
        ({}, {"SeriesDescription": "t1_mprage_post"} | FINE),
        ({}, UNTIMED | {"SeriesDescription": "T1"} | FINE),
        (FINE, {}),
    ],
)
def test_the_better_t1_wins_over_a_later_one(tmp_path, better, worse):
    line = describe_scan(write(tmp_path, series(5, **better), series(6, **worse)))
    assert line.startswith("DICOM series 5 ")
    assert "Ranked lower: series 6 " in line


def test_of_equals_the_latest_is_read_and_the_other_can_be_asked_for(tmp_path):
    scan = read_scan(write(tmp_path, series(12), blank(series(5))))
    assert_is_phantom(scan)
    assert scan.findings[0].message.startswith("DICOM series 12 ")
    assert "Equally good: series 5 " in scan.findings[0].message
    asked = read_scan(tmp_path, 5)
    assert not asked.volume.voxels.any()
    assert "as you asked" in asked.findings[0].message


def test_of_two_studies_the_later_is_read_with_a_warning(tmp_path):
    scan = read_scan(write(tmp_path, blank(series(9, StudyInstanceUID="1.2.4", StudyDate="20220505")), series(5)))
    assert_is_phantom(scan)
    assert "more than one study" in warnings_of(scan)


@pytest.mark.parametrize("multi_frame", [False, True])
@pytest.mark.parametrize("other", [{"EchoTime": 5}, {"EchoTime": 25}, {"ImageType": ["ORIGINAL", "PRIMARY", "P"]}])
@pytest.mark.parametrize("number", [None, 5])
def test_a_series_is_split_by_echo_and_image_type(tmp_path, other, multi_frame, number):
    slices = [image for pair in zip(blank(series(**other)), series(), strict=True) for image in pair]
    assert_is_phantom(read_scan(write(tmp_path, [enhanced(slices)] if multi_frame else slices), number))


def test_a_reference_image_inside_the_series_is_left_out(tmp_path):
    assert_is_phantom(read_scan(write(tmp_path, series(axes=SAGITTAL)[:1], series())))


@pytest.mark.parametrize(
    ("tags", "doubt"),
    [
        (UNTIMED, "says how it is weighted"),
        ({"ContrastBolusAgent": "Gadovist"}, "contrast agent"),
        ({"LossyImageCompression": "01"}, "lossy compression"),
    ],
)
def test_doubts_are_warnings(tmp_path, tags, doubt):
    assert doubt in warnings_of(read_scan(write(tmp_path, series(**tags))))


@pytest.mark.parametrize(
    ("tags", "number", "cause"),
    [
        ({"Modality": "CT"}, None, r"The study is CT.*series 5 \(.*\): CT"),
        ({"Modality": "CT"}, 5, "Series 5 cannot be read.*: CT"),
        ({"Modality": "PT"}, None, "No 3D T1.*: PET"),
        ({"ImageOrientationPatient": None}, 5, "no position, orientation or pixel size"),
        ({"PixelSpacing": [0, 0]}, None, "no position, orientation or pixel size"),
        ({"shape": (10, 12, 1)}, 5, "a single slice"),
        ({}, 7, r"There is no series 7\. Found: series 5 \(.*\): usable"),
    ],
)
def test_a_refusal_lists_the_series(tmp_path, tags, number, cause):
    with pytest.raises(ScanError, match=cause):
        read_scan(write(tmp_path, series(**tags)), number)


def chosen(folder, *all_series):
    scan = read_scan(write(folder, *all_series))
    return int(scan.findings[0].message.split()[2]), scan


GRADIENT_ECHO = timed("GR", 30, 5) | {"FlipAngle": 15}


@pytest.mark.parametrize(
    ("tags", "said"),
    [
        (GRADIENT_ECHO | {"SeriesDescription": "QSM_e1"}, "not T1-weighted by its name"),
        (GRADIENT_ECHO | {"SeriesDescription": "Ax T2* multi"}, "not T1-weighted by its name"),
        (GRADIENT_ECHO, "not an MPRAGE or its like"),
        (timed("GR", 5.4, 2.4) | {"FlipAngle": 50}, "not T1-weighted by its tags"),
        (timed("GR", 5.4, 2.4) | {"SequenceName": "*tfi3d1"}, "not T1-weighted by its tags"),
        (timed("GR", 5.4, 2.4) | {"SeriesDescription": "TrueFISP"}, "not T1-weighted by its name"),
        (timed(["GR", "IR"], 3000, 3.4, 409), "not T1-weighted by its tags"),
        (timed("GR", 8, 3, 500) | {"SeriesDescription": "WMn MPRAGE"}, "not T1-weighted by its name"),
        (timed("SE", 700, 11) | {"SeriesDescription": "t1_space_sag"}, "not an MPRAGE or its like"),
        (timed("GR", 5, 2) | {"BodyPartExamined": "NECK"}, "labelled as another part of the body"),
    ],
)
@pytest.mark.parametrize("mprage", [{}, timed("GR", 2300, 3) | {"SequenceVariant": ["SK", "SP", "MP"]}])
def test_the_mprage_wins_over_the_rest_of_a_protocol_and_the_rest_is_named(tmp_path, mprage, tags, said):
    number, scan = chosen(tmp_path, series(5, **mprage), series(6, **tags))
    assert number == 5 and not warnings_of(scan)
    assert re.search(f"series 6 .*{said}", scan.findings[0].message)


def test_the_first_echo_of_a_t2_star_series_is_no_t1(tmp_path):
    echoes = [series(6, **GRADIENT_ECHO | {"EchoTime": echo}) for echo in (5, 10, 20)]
    with pytest.raises(ScanError, match=r"an echo of a T2\*-weighted series"):
        chosen(tmp_path, *echoes)


def test_a_fine_spgr_wins_over_a_coarse_mprage(tmp_path):
    assert chosen(tmp_path, series(5, **timed("GR", 20, 5), **FINE), series(6))[0] == 5


def has_agent(name, **tags):
    return read_contrast(Tags((dataset(SeriesDescription=name, **tags),))).gadolinium


@pytest.mark.parametrize(
    "words",
    [
        "W CONTRAST",
        "mit KM",
        "avec GADO",
        "T1C",
        "t1ce",
        "Gadovist",
        "+C",
        "C+",
        "post",
        "PostGad",
        "post_con",
        "con contraste",
        "MDC",
        "post-op +C",
        "w/ Gd",
    ],
)
def test_names_that_mean_a_contrast_agent(words):
    assert has_agent(f"T1 MPRAGE {words}")


@pytest.mark.parametrize(
    "words",
    [
        "PRE GAD",
        "ohne KM",
        "SANS GADO",
        "post-op",
        "postop",
        "W/O contrast",
        "non-contrast",
        "pre Gd contrast",
        "senza mdc",
        "post fossa",
        "-C",
        "cor",
    ],
)
def test_names_that_do_not(words):
    assert not has_agent(f"T1 MPRAGE {words}")


@pytest.mark.parametrize("agent", ["N/A", "NONE", "No contrast", "0", "-", "keine", "ohne KM", "ANONYMIZED"])
def test_an_agent_tag_that_says_there_was_none(agent):
    assert not has_agent("T1", ContrastBolusAgent=agent)


@pytest.mark.parametrize("tags", [{}, {"ContrastBolusAgent": "Dotarem"}])
def test_pre_gad_wins_even_where_the_agent_tag_is_in_every_series(tmp_path, tags):
    names = {5: "T1 MPRAGE PRE GAD", 6: "T1 MPRAGE W CONTRAST"}
    assert chosen(tmp_path, *(series(number, SeriesDescription=name, **tags) for number, name in names.items()))[0] == 5


def test_an_unlabelled_t1_after_the_injection_has_the_agent_too(tmp_path):
    flair = series(6, **T2, SeriesDescription="FLAIR +C", AcquisitionTime="101000")
    number, scan = chosen(tmp_path, series(5, AcquisitionTime="100000"), flair, series(7, AcquisitionTime="102000"))
    assert number == 5 and not warnings_of(scan)
    assert "contrast agent" in warnings_of(read_scan(tmp_path, 7))


@pytest.mark.parametrize("numbers", [(5, 6), (6, 5)])
@pytest.mark.parametrize(
    ("image_type", "correction"),
    [("ORIGINAL PRIMARY M DIS2D", "2d"), ("ORIGINAL PRIMARY M DIS3D DIS2D", "3d"), ("DERIVED SECONDARY M DIS3D", "3d")],
)
def test_the_corrected_series_wins_over_its_twin(tmp_path, numbers, image_type, correction):
    number, scan = chosen(tmp_path, series(numbers[0], ImageType=image_type.split()), series(numbers[1]))
    assert (number, scan.distortion_correction) == (numbers[0], correction)
    assert read_scan(tmp_path, numbers[1]).distortion_correction == "none"


def test_a_reformat_of_a_corrected_series_does_not(tmp_path):
    assert chosen(tmp_path, series(5), series(6, ImageType=["DERIVED", "PRIMARY", "MPR", "DIS3D"]))[0] == 5


@pytest.mark.parametrize(
    ("syntax", "creator"),
    [(uid.ExplicitVRLittleEndian, True), (uid.ImplicitVRLittleEndian, True), (uid.ExplicitVRLittleEndian, False)],
)
def test_ge_magnitude_among_phase_real_and_imaginary(tmp_path, syntax, creator):
    parts = {code: blank(series()) if code else series() for code in (1, 0, 2, 3)}
    for code, slices in parts.items():
        for image in slices:
            image.private_block(0x0043, "GEMS_PARM_01", create=True).add_new(0x2F, "SS", code)
            image.file_meta.TransferSyntaxUID = syntax
            if not creator:
                del image[0x00430010]
    _, scan = chosen(tmp_path, *parts.values())
    assert_is_phantom(scan)
    assert scan.findings[0].message.endswith("Skipped: part of series 5 (not a magnitude image).")
