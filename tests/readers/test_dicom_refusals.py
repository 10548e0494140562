"""Damaged, inconsistent or oversized DICOM is refused with its cause, and no message names the patient."""

import io
import logging
import os
import re
import shutil
import struct
import traceback
import warnings
import zipfile
from functools import partial
from pathlib import Path, PurePosixPath

import pytest
from pydicom import uid
from pydicom.encaps import encapsulate
from readers.dicom_builders import (
    BORN,
    OBLIQUE,
    PATIENT_ID,
    T2,
    assert_is_phantom,
    decimals,
    enhanced,
    series,
    tarred,
    transcoded,
    write,
    zipped,
)

from emad.core.errors import ScanError
from emad.readers.dicom import codec, files, parsing, stacks
from emad.readers.scan import describe_scan, read_scan

PRIVATE = re.compile(f"quixote|dulcinea|{PATIENT_ID}|{BORN}|1948", re.IGNORECASE)


def assert_refused(path, cause):
    """In the same words by the dry run and the real one, with nothing private even in the traceback."""
    if path.is_dir():  # as exports name them, and in the same order
        for file in [file for file in path.rglob("*") if file.is_file()]:
            file.rename(file.with_stem(f"{file.stem}_Dulcinea"))
    elif path.suffix not in (".zip", ".tgz", ".tar"):
        path = shutil.copy(path, path.with_name("Dulcinea"))
    with pytest.raises(ScanError, match=cause) as described:
        describe_scan(path)
    with pytest.raises(ScanError) as read:
        read_scan(path)
    assert str(read.value) == str(described.value)
    assert not PRIVATE.search("".join(traceback.format_exception(read.value)))


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "Quixote_Dulcinea"


def cut(path, length):
    path.write_bytes(path.read_bytes()[:length])


def test_missing_slices(folder):
    slices, gap = series(), r"series 5 is missing 1 slice between file 6 \(instance 6\) and file 7 \(instance 8\)"
    assert_refused(write(folder / "a", slices[:6], slices[7:]), gap)
    assert_refused(write(folder / "b", [enhanced(slices[:2] + slices[5:])]), "3 slices between frame 2 of file 1 and")


def test_a_gap_in_the_best_t1_is_not_passed_over_for_another(folder):
    slices = series(6)
    assert_refused(write(folder, slices[:6], slices[7:], series(5)), "series 6 is missing")
    assert_is_phantom(read_scan(folder, 5))


def test_a_doubled_slice(folder):
    other = series()[3]
    other.PixelData = other.PixelData[::-1]
    assert_refused(write(folder, series(), [other]), r"doubled slice: file 4 \(instance 4\) and file 17 \(instance 4\)")


@pytest.mark.parametrize(
    ("keyword", "change"),
    [
        ("ImagePositionPatient", lambda old: [old[0], old[1], old[2] + 0.8]),
        ("ImagePositionPatient", lambda old: [old[0] + 1, old[1], old[2]]),
        ("ImageOrientationPatient", lambda old: decimals(OBLIQUE[:2].ravel())),
        ("ImageOrientationPatient", lambda old: [-1, 0, 0, 0, 1, 0]),
        ("PixelSpacing", lambda old: [1.25, 1.2]),
    ],
)
def test_a_slice_off_the_grid(folder, keyword, change):
    slices = series()
    setattr(slices[9], keyword, change(slices[9].get(keyword)))
    assert_refused(write(folder, slices), r"file 10 \(instance 10\) lies .* mm off their grid")


def test_an_impossible_orientation(folder):
    assert_refused(write(folder, series(ImageOrientationPatient=[1, 0, 0, 0.5, 1, 0])), "impossible orientation")


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.JPEGLosslessSV1])
def test_the_last_file_cut_short_anywhere(folder, syntax):
    path = transcoded(write(folder, series()), syntax) / "015"
    whole = path.read_bytes()
    for length in range(132, len(whole) - 8, 37):
        path.write_bytes(whole[:length])
        with pytest.raises(ScanError, match=r"file 16 .* cut short"):
            describe_scan(folder)
    assert_refused(zipped(folder), "series 5, file 16 cannot be read")


def test_an_enhanced_file_cut_short_anywhere(folder):
    path = write(folder, [enhanced(series())]) / "000"
    for length in range(path.stat().st_size - 1, 132, -211):
        cut(path, length)
        assert_refused(path, "file 1 .* cut short")


def test_an_empty_file_in_the_series(folder):
    (write(folder, series()) / "016.dcm").touch()
    assert_refused(folder, "series 5, file 17 cannot be read")


def test_damage_to_another_series_is_a_warning(folder):
    write(folder / "t1", series())
    cut(write(folder / "t2", series(6, **T2)) / "003", 300)
    scan = read_scan(folder)
    assert_is_phantom(scan)
    assert scan.findings[1].message == "DICOM files outside series 5 could not be read: 1 in all."


def with_pixels(slices, syntax, data):
    slices[4].file_meta.TransferSyntaxUID = syntax
    slices[4].PixelData = encapsulate([data])
    slices[4]["PixelData"].VR = "OB"
    return slices


@pytest.mark.parametrize("syntax", [uid.RLELossless, uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless])
def test_pixels_that_do_not_decode(folder, syntax):
    with pytest.raises(ScanError, match="series 5, file 5 cannot be read"):
        read_scan(write(folder, with_pixels(series(), syntax, b"not an image")))


@pytest.mark.parametrize(("offset", "value"), [(6, 255), (16, 0)], ids=["segmentation fault", "abort"])
def test_a_jpeg_header_that_crashes_gdcm(folder, capfd, offset, value):
    path = transcoded(write(folder, series()), uid.JPEGLosslessSV1) / "004"
    data = bytearray(path.read_bytes())
    data[data.index(b"\xff\xd8\xff") + offset] = value
    path.write_bytes(data)
    with pytest.raises(ScanError, match="series 5, file 5 cannot be read"):
        read_scan(folder)
    assert capfd.readouterr() == ("", "")


def test_a_codec_that_takes_too_long(folder, monkeypatch):
    monkeypatch.setattr(codec, "SECONDS_A_FRAME", 1e-6)
    with pytest.raises(ScanError, match=r"series 5, file \d+ cannot be read"):
        read_scan(transcoded(write(folder, series(shape=(128, 128, 16))), uid.JPEG2000Lossless))


def test_a_codec_process_that_does_not_start_is_not_blamed_on_the_file(folder, monkeypatch):
    monkeypatch.setattr(codec, "_discard_output", partial(os._exit, 1))
    with pytest.raises(OSError, match="could not start"):
        read_scan(transcoded(write(folder, series()), uid.JPEGLosslessSV1))


def test_a_closed_folder_is_not_named(folder, monkeypatch):
    closed, scandir = write(folder / "a" / "Dulcinea", series()), os.scandir

    def refusing(path):
        if path == str(closed):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    assert_refused(folder, "folder 2 levels down cannot be opened")


@pytest.mark.parametrize("syntax", [uid.HTJ2KLossless, uid.MPEG2MPML])
def test_a_codec_that_is_not_installed(folder, syntax):
    assert_refused(write(folder, with_pixels(series(), syntax, b"data")), "file 5 .* cannot decode")


@pytest.mark.parametrize(
    ("tags", "what"),
    [({"PatientID": "2"}, "id"), ({"PatientName": "Panza"}, "name"), ({"PatientBirthDate": "19500202"}, "birth date")],
)
def test_two_patients(folder, tags, what):
    write(folder / "a Quixote", series())
    write(folder / "b Dulcinea", series(6, **T2, **tags))
    assert_refused(folder, rf"two patients: file 1 \(series 5\) and file 17 \(series 6\) differ in {what}")


def test_a_blank_or_respelled_name_is_the_same_patient(folder):
    others = series(6, **T2, PatientName="QUIXOTE^DULCINEA^^", PatientID=""), series(7, **T2, PatientName="")
    assert_is_phantom(read_scan(write(folder, *others, series())))


def test_a_single_slice(folder):
    assert_refused(write(folder, series()) / "003", "The file is a single DICOM slice. Give the folder")


def test_a_folder_with_no_dicom(folder):
    folder.mkdir()
    (folder / "notes.txt").write_text("none")
    assert_refused(folder, "No DICOM image was found")


def test_headers_that_claim_too_many_voxels(folder):
    image = enhanced(series())
    image.Rows = image.Columns = 60000
    assert_refused(write(folder / "a", [image]), "series 5 claims 60000 × 60000 × 16 voxels; the limit is 150")
    slices = series()
    for image in slices:
        image.Rows = image.Columns = 20000
    assert_refused(write(folder / "b", slices), "limit is 150 million")


@pytest.mark.parametrize("pack", [lambda folder: folder, zipped, tarred])
@pytest.mark.parametrize(("limit", "value"), [("MAX_FILES", 15), ("MAX_TOTAL_GIB", 1e-5), ("MAX_FILE_GIB", 1e-7)])
def test_limits(folder, monkeypatch, pack, limit, value):
    monkeypatch.setattr(files, limit, value)
    assert_refused(pack(write(folder, series())), f"more than {value} .*limit")


@pytest.mark.parametrize(("offset", "value", "cause"), [(8, 1, "password"), (10, 9, "compressed in a way")])
def test_zips_that_python_cannot_open(folder, offset, value, cause):
    path = zipped(write(folder, series()))
    data = bytearray(path.read_bytes())
    struct.pack_into("<H", data, data.rindex(b"PK\1\2") + offset, value)
    path.write_bytes(data)
    assert_refused(path, cause)


def test_a_zip_cut_short(folder):
    cut(path := zipped(write(folder, series())), -100)
    assert_refused(path, "zip cannot be read")


@pytest.mark.parametrize(("suffix", "compression"), [(".tgz", "gz"), (".tar", "")])
def test_a_tar_cut_short_anywhere(folder, suffix, compression):
    path = tarred(write(folder, series()), suffix, compression)
    for length in range(len(path.read_bytes().rstrip(b"\0")) // 512 * 512, 0, -512):
        cut(path, length)
        assert_refused(path, "tar archive cannot be read")


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_an_archive_of_blank_data(folder, monkeypatch, pack):
    monkeypatch.setattr(files, "ALWAYS_UNPACKED_BYTES", 10**6)
    (write(folder, series()) / "blank").write_bytes(bytes(8 * 10**6))
    assert_refused(pack(folder), "unpacks to over 100 times its size")


@pytest.mark.parametrize("junk", [bytes(8), b"\x09\0\1\0LO\0\0", b"\x09\0\1\0OB\0\0\xf0\xff\xff\xff"])
@pytest.mark.parametrize("after", [b"DICM", b"Dulcinea"])
def test_junk_in_a_header_is_not_read_to_its_end(junk, after):
    series()[0].save_as(whole := io.BytesIO(), enforce_file_format=True)
    start = whole.getvalue()[: whole.getvalue().index(after) + len(after)]
    if after != b"DICM":  # the first such text is the series description, which goes on with the id
        start += f" {PATIENT_ID}".encode()
    stream = Unclosed(start + junk * 10**6)
    with pytest.raises(ValueError, match=r"longer than an image's|runs into zeros"):
        parsing.read_header(files.File(PurePosixPath("a"), 0, lambda: stream))
    assert stream.tell() < 10**6


class Unclosed(io.BytesIO):
    def close(self):
        """So that its position can be read afterwards."""


def test_a_file_of_too_many_frames_is_listed_and_not_parsed(folder, monkeypatch):
    monkeypatch.setattr(parsing, "MAX_FRAMES", 15)
    monkeypatch.setattr(stacks, "MAX_FRAMES", 15)
    scan = read_scan(write(folder, series(), [enhanced(series(6))]))
    assert scan.findings[0].message.endswith("Skipped: series 6 (over 15 frames in one file).")


def test_a_folder_of_junk_is_not_read_to_its_end(folder, monkeypatch):
    monkeypatch.setattr(stacks, "MAX_DAMAGED_FILES", 15)
    for path in write(folder, series()).iterdir():
        cut(path, 140)
    assert_refused(folder, "Over 15 DICOM files are damaged")


def test_a_changed_pixel_in_a_zip(folder):
    slices = series(shape=(64, 64, 16))
    with zipfile.ZipFile(path := folder.with_suffix(".zip"), "w") as archive:
        for file in write(folder, slices).iterdir():
            archive.write(file, file.name)
    data = bytearray(path.read_bytes())
    data[data.index(slices[8].PixelData) + 8000] ^= 1
    path.write_bytes(data)
    with pytest.raises(ScanError, match="series 5, file 9 cannot be read"):
        read_scan(path)


def test_malformed_private_values_reach_no_finding_warning_or_log(folder, caplog, capfd):
    with warnings.catch_warnings(action="ignore"):
        tags = {"PatientAge": BORN, "PatientID": PATIENT_ID * 9, "StudyInstanceUID": "Quixote"}
        write(folder / "Dulcinea", series(5, **tags), series(6, **tags), series(7, **tags, Modality="Quixote"))
    caplog.clear()
    with caplog.at_level(logging.DEBUG), warnings.catch_warnings(record=True, action="always") as caught:
        scan = read_scan(folder)
        with pytest.raises(ScanError) as refusal:
            read_scan(folder, 7)
    assert not PRIVATE.search(f"{scan.findings} {refusal.value}")
    assert (caught, caplog.text, *capfd.readouterr()) == ([], "", "", "")


@pytest.mark.parametrize("keywords", [["ImagePositionPatient"], ["ImagePositionPatient", "ImageOrientationPatient"]])
def test_geometry_that_was_zeroed_is_named_as_the_cause(tmp_path, keywords):
    slices = series()
    for image in slices:
        for keyword in keywords:
            image[keyword].value = [0] * image[keyword].VM
    assert_refused(write(tmp_path / "study", slices), "may have been erased")


def test_a_file_that_goes_while_its_folder_is_listed_is_not_named(tmp_path, monkeypatch):
    (tmp_path / "SMITH_JOHN.dcm").write_bytes(b"")
    is_file = os.path.isfile

    def is_file_and_then_gone(path):
        found = is_file(path)
        if Path(path).name == "SMITH_JOHN.dcm":
            Path(path).unlink(missing_ok=True)
        return found

    monkeypatch.setattr(os.path, "isfile", is_file_and_then_gone)
    with pytest.raises(ScanError, match="1 level down cannot be opened") as refusal:
        read_scan(tmp_path)
    assert "SMITH" not in str(refusal.value)
