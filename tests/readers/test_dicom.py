"""Reading DICOM: every form of a series gives the same voxels in the same places, and what its header says."""

import gzip
import random
import subprocess
import sys
import tarfile
from pathlib import Path

import dcm2niix
import nibabel as nib
import numpy as np
import pytest
from pydicom import Dataset, uid
from readers.dicom_builders import (
    AXIAL,
    CORONAL,
    OBLIQUE,
    SAGITTAL,
    assert_is_phantom,
    decimals,
    enhanced,
    gzipped,
    series,
    tarred,
    transcoded,
    write,
    zipped,
)

from emad.core.errors import ScanError
from emad.readers.scan import describe_scan, read_scan

VIEWS = {"axial": AXIAL, "sagittal": SAGITTAL, "coronal": CORONAL, "oblique": OBLIQUE, "both": SAGITTAL @ OBLIQUE}
FORMS = {
    "folder": lambda folder, slices: write(folder, slices),
    "zip": lambda folder, slices: zipped(write(folder, slices)),
    "enhanced file": lambda folder, slices: write(folder, [enhanced(slices)]) / "000",
    "enhanced in a zip": lambda folder, slices: zipped(write(folder, [enhanced(slices)])),
    "tgz": lambda folder, slices: tarred(write(folder, slices)),
    "gzipped files": lambda folder, slices: gzipped(write(folder, slices)),
    "enhanced in two parts": lambda folder, slices: write(folder, [enhanced(slices[:7]), enhanced(slices[7:])]),
}
SYNTAXES = [
    uid.ImplicitVRLittleEndian,
    uid.ExplicitVRBigEndian,
    uid.DeflatedExplicitVRLittleEndian,
    uid.RLELossless,
    uid.JPEGLossless,
    uid.JPEGLosslessSV1,
    uid.JPEGLSLossless,
    uid.JPEG2000Lossless,
]


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("form", FORMS)
def test_shuffled_slices_keep_their_places(tmp_path, form, view):
    slices = series(axes=VIEWS[view], InstanceNumber=1)
    random.Random(0).shuffle(slices)
    assert_is_phantom(read_scan(FORMS[form](tmp_path / "study", slices)))


@pytest.mark.parametrize("syntax", SYNTAXES, ids=lambda syntax: syntax.keyword)
@pytest.mark.parametrize("multi_frame", [False, True])
def test_transfer_syntaxes(tmp_path, syntax, multi_frame):
    slices = series(axes=OBLIQUE)
    folder = transcoded(write(tmp_path / "study", [enhanced(slices)] if multi_frame else slices), syntax)
    assert syntax.encode() in (folder / "000").read_bytes()
    assert_is_phantom(read_scan(zipped(folder)))


@pytest.mark.parametrize(
    ("suffix", "compression"), [(".tar", ""), (".tar.bz2", "bz2"), (".tar.xz", "xz"), (".1", "gz")]
)
def test_tar_archives_of_gzipped_files(tmp_path, suffix, compression):
    assert_is_phantom(read_scan(tarred(gzipped(write(tmp_path / "study", series())), suffix, compression)))


def test_one_gzipped_enhanced_file(tmp_path):
    assert_is_phantom(read_scan(gzipped(write(tmp_path, [enhanced(series(), geometry_per_frame=True)])) / "000.dcm.gz"))


@pytest.mark.parametrize("multi_frame", [False, True])
def test_files_that_were_sent_twice_are_read_once(tmp_path, multi_frame):
    """The copies have new instance UIDs, as after a second anonymisation."""
    first, second = ([enhanced(series())] if multi_frame else series() for _ in range(2))
    scan = read_scan(write(tmp_path, first, second[:5], first))
    assert_is_phantom(scan)
    assert "10 × 12 × 16 voxels" in scan.findings[0].message


def test_a_series_uid_for_each_slice(tmp_path):
    both = series(4, axes=OBLIQUE) + series(5)
    for image in both:
        image.SeriesInstanceUID = uid.generate_uid()
    scan = read_scan(write(tmp_path, both, both[-2:]))
    assert_is_phantom(scan)
    assert "Equally good: series 4 " in scan.findings[0].message


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
def test_siemens_xa_keeps_the_distortion_correction_in_a_private_sequence(tmp_path, syntax):
    image = enhanced(series(ImageType=["ORIGINAL", "PRIMARY", "M", "NONE"]))
    image.file_meta.TransferSyntaxUID = syntax
    for frame in image.PerFrameFunctionalGroupsSequence:
        item = Dataset()
        item.private_block(0x0021, "SIEMENS MR SDI 02", create=True).add_new(0x75, "CS", ["M", "DIS3D"])
        frame.private_block(0x0021, "SIEMENS MR SDI 02", create=True).add_new(0xFE, "SQ", [item])
    assert read_scan(write(tmp_path, [image])).distortion_correction == "3d"


def test_zeros_after_the_pixels_are_padding(tmp_path):
    for path in write(tmp_path, series()).iterdir():
        path.write_bytes(path.read_bytes() + bytes(512))
    assert_is_phantom(read_scan(tmp_path))


def test_compressed_pixels_from_a_script_with_no_main_guard_even_in_a_daemon(tmp_path):
    """Spawning is how Windows and macOS start a process, and the workers of a multiprocessing.Pool are daemons."""
    transcoded(write(tmp_path / "study", series()), uid.JPEGLosslessSV1)
    (tmp_path / "script.py").write_text(
        "import multiprocessing, pathlib\n"
        "from emad.readers.scan import read_scan\n"
        "multiprocessing.set_start_method('spawn')\n"
        "multiprocessing.current_process().daemon = True\n"
        "print(read_scan(pathlib.Path('study')).volume.voxels.max())\n"
    )
    run = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True, capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("4000.0\n", "")


def test_files_with_no_preamble_or_file_header(tmp_path):
    for index, image in enumerate(series()):
        del image.file_meta
        image.save_as(tmp_path / str(index), implicit_vr=True)
    assert_is_phantom(read_scan(tmp_path))


@pytest.mark.parametrize("form", ["folder", "enhanced file"])
def test_each_slice_has_its_own_slope_and_intercept(tmp_path, form):
    slices = series()
    for image in slices[::2]:
        image.set_pixel_data((image.pixel_array + 100) * 4, "MONOCHROME2", 16)
        image.RescaleSlope, image.RescaleIntercept = 0.25, -100
    assert_is_phantom(read_scan(FORMS[form](tmp_path, slices)))


def test_rounded_positions_are_one_grid(tmp_path):
    exact = read_scan(write(tmp_path / "exact", slices := series(axes=OBLIQUE))).volume
    for image in slices:
        image.ImagePositionPatient = decimals(image.ImagePositionPatient, 1)
        image.ImageOrientationPatient = decimals(image.ImageOrientationPatient, 3 + image.InstanceNumber % 2)
    assert read_scan(write(tmp_path / "rounded", slices)).volume.affine == pytest.approx(exact.affine, abs=0.06)


@pytest.mark.parametrize(
    ("tags", "age", "sex"),
    [
        ({}, 75, "female"),  # the day before her birthday
        ({"StudyDate": "20240317"}, 76, "female"),
        ({"PatientAge": "071Y", "PatientSex": "M"}, 71, "male"),
        ({"PatientAge": "018M", "PatientSex": "O"}, 1.5, None),
        ({"PatientAge": "000Y"}, 75, "female"),
        ({"PatientAge": "999Y", "PatientBirthDate": "", "PatientSex": ""}, None, None),
        ({"PatientBirthDate": "19700101", "PatientSex": None}, None, None),
        ({"PatientBirthDate": "20240316"}, None, "female"),
        ({"StudyDate": "20000101"}, None, "female"),
    ],
)
def test_age_and_sex(tmp_path, tags, age, sex):
    scan = read_scan(write(tmp_path, series(**tags)))
    assert (scan.subject.age, scan.subject.sex) == (age, sex)


def test_the_description_is_the_finding(tmp_path):
    line = "DICOM series 5 (sagittal, 10 × 12 × 16 voxels of 1 × 1.25 × 2 mm) was chosen as the only T1."
    assert describe_scan(write(tmp_path, series(axes=SAGITTAL))) == line
    assert [(finding.severity, finding.message) for finding in read_scan(tmp_path).findings] == [("info", line)]


def assert_same_as_dcm2niix(volume, folder, out):
    subprocess.run([dcm2niix.bin, "-p", "n", "-f", "oracle", "-o", out, folder], check=True, capture_output=True)
    ours, oracle = volume.reoriented(), read_scan(out / "oracle.nii").volume.reoriented()
    assert np.allclose(ours.voxels, oracle.voxels, rtol=1e-6, atol=0)  # NIfTI holds a slope as float32
    corners = np.array(list(np.ndindex(2, 2, 2))) * ours.voxels.shape
    assert np.abs(np.c_[corners, np.ones(8)] @ (ours.affine - oracle.affine).T).max() < 0.01


@pytest.mark.parametrize("view", VIEWS)
def test_the_phantom_is_where_dcm2niix_puts_it(tmp_path, view):
    folder = write(tmp_path / "study", series(axes=VIEWS[view], SliceThickness=2))
    assert_same_as_dcm2niix(read_scan(folder).volume, folder, tmp_path)


def test_a_philips_enhanced_mprage_is_where_dcm2niix_puts_it(tmp_path):
    """nibabel ships a scanner's own header, with blank pixels."""
    blank = gzip.decompress((Path(nib.__file__).parent / "nicom/tests/data/philips_mprage.dcm.gz").read_bytes())
    pixels = np.random.default_rng(0).integers(0, 4096, 176 * 256 * 256, np.uint16).tobytes()
    (tmp_path / "study").mkdir()
    (tmp_path / "study/IM_0001").write_bytes(blank[: -len(pixels)] + pixels)
    scan = read_scan(tmp_path / "study/IM_0001")
    assert "series 301 (sagittal, 256 × 256 × 176 voxels of 1 × 1 × 1 mm)" in scan.findings[0].message
    assert_same_as_dcm2niix(scan.volume, tmp_path / "study", tmp_path)


def unpacked(archive, folder):
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    return folder


def test_a_real_series_is_its_dcm2niix_conversion(real_data, tmp_path):
    folder = unpacked(real_data / "dicom/t1_series.tar.xz", tmp_path / "study")
    scan = read_scan(folder)
    assert_same_as_dcm2niix(scan.volume, folder, tmp_path)
    assert (scan.subject.age, scan.subject.sex, [finding.severity for finding in scan.findings]) == (
        42,
        "female",
        ["info"],
    )


def test_a_real_siemens_enhanced_file_is_read_from_its_archive(real_data, tmp_path):
    scan = read_scan(archive := real_data / "dicom/xa30_enhanced.tar.xz")
    assert_same_as_dcm2niix(scan.volume, unpacked(archive, tmp_path / "study"), tmp_path)
    assert scan.distortion_correction == "2d"  # which only a private tag says


def test_a_real_ct_is_refused(real_data, tmp_path):
    with pytest.raises(ScanError, match=r"The study is CT.*series 2 \(axial, 512 × 512"):
        read_scan(unpacked(real_data / "not_t1/ct_series.tar.xz", tmp_path))


def test_other_input_does_not_load_the_dicom_reader(tmp_path):
    """nibabel imports pydicom wherever it is installed, so here it is made to look absent."""
    nib.save(nib.Nifti1Image(np.ones((2, 2, 2), np.float32), np.eye(4)), tmp_path / "a.nii")
    code = (
        "import sys, pathlib; sys.modules.update(pydicom=None, highdicom=None, gdcm=None);"
        "from emad.readers.scan import read_scan; read_scan(pathlib.Path('a.nii'))"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
