"""Reading and describing NIfTI, MGZ and Analyze images, and the refusal of a path that holds no usable scan."""

import gzip

import nibabel as nib
import numpy as np
import pytest

from emad.core.errors import ScanError
from emad.readers.scan import describe_scan, read_scan

VOXELS = np.arange(4 * 5 * 6, dtype=np.float32).reshape(4, 5, 6)
AFFINE = np.array([[-1, 0, 0, 2], [0, 0, 1.5, -3], [0, -1, 0, 4], [0, 0, 0, 1]])


def saved(path, voxels=VOXELS, affine=AFFINE, kind=nib.Nifti1Image):
    nib.save(kind(voxels, affine), path)
    return path


@pytest.mark.parametrize(
    ("name", "kind"), [("a.nii", nib.Nifti1Image), ("a.nii.gz", nib.Nifti2Image), ("a.mgz", nib.MGHImage)]
)
def test_voxels_and_affine_come_back(tmp_path, name, kind):
    scan = read_scan(saved(tmp_path / name, kind=kind))
    assert scan.sides_known
    assert np.array_equal(scan.volume.voxels, VOXELS)
    assert scan.volume.affine == pytest.approx(AFFINE)


def test_a_series_of_one_volume_is_that_volume_and_nan_is_background(tmp_path):
    voxels = np.where(VOXELS == 0, np.nan, VOXELS)[..., None]
    assert np.array_equal(read_scan(saved(tmp_path / "a.nii", voxels)).volume.voxels, VOXELS)


def test_metres_become_millimetres(tmp_path):
    image = nib.Nifti1Image(VOXELS, np.diag([0.001, 0.001, 0.002, 1]))
    image.header.set_xyzt_units("meter")
    nib.save(image, tmp_path / "a.nii")
    assert read_scan(tmp_path / "a.nii").volume.grid.spacing_mm == pytest.approx([1, 1, 2])


def test_analyze_and_a_nifti_with_no_form_have_no_known_sides(tmp_path):
    assert not read_scan(saved(tmp_path / "a.img", kind=nib.AnalyzeImage)).sides_known
    assert not read_scan(saved(tmp_path / "a.nii", affine=None)).sides_known


def test_a_description_comes_from_the_header(tmp_path):
    path = saved(tmp_path / "a.nii")
    path.write_bytes(path.read_bytes()[:352])
    assert describe_scan(path) == "One image (4 × 5 × 6 voxels of 1 × 1 × 1.5 mm)."
    assert "no stated orientation" in describe_scan(saved(tmp_path / "b.nii", affine=None))
    with pytest.raises(ScanError, match="4D series"):
        describe_scan(saved(tmp_path / "c.nii", np.ones((4, 5, 6, 3), np.int16)))


@pytest.mark.parametrize("verb", [read_scan, describe_scan])
def test_a_series_number_is_only_for_dicom(tmp_path, verb):
    with pytest.raises(ScanError, match="is not DICOM"):
        verb(saved(tmp_path / "a.nii"), 0)


def with_header(path, **fields):
    header = nib.Nifti1Image(VOXELS, AFFINE).header
    for name, value in fields.items():
        header[name] = value
    header["vox_offset"] = 352
    path.write_bytes(header.binaryblock + bytes(4) + VOXELS.tobytes())


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.nii", lambda path: None, "does not exist"),
        ("a", lambda path: path.mkdir(), "No DICOM image"),
        ("a.nii", lambda path: path.write_text("id,mmse\n1,27\n"), "not a NIfTI or MGZ"),
        ("a.csv", lambda path: path.write_text("id,mmse\n1,27\n"), "not a NIfTI or MGZ"),
        ("a.nii.gz", lambda path: path.touch(), "not a NIfTI or MGZ"),
        ("a.mgz", lambda path: path.write_bytes(gzip.compress(b"no image" * 100)), "cannot be read"),
        ("a.nii", lambda path: path.write_bytes(saved(path).read_bytes()[:-100]), "cut short"),
        ("a.nii", lambda path: saved(path, np.ones((4, 5, 6, 3), np.int16)), "4D series"),
        ("a.nii", lambda path: saved(path, np.ones((4, 5), np.int16)), "single slice"),
        ("a.nii", lambda path: saved(path, VOXELS.astype(np.complex64)), "complex"),
        ("a.nii", lambda path: with_header(path, qform_code=1, srow_x=[1, 0, 0, 0]), "disagree about left and right"),
        ("a.nii", lambda path: with_header(path, qform_code=1, srow_x=[-1.2, 0, 0, 0]), "about the voxel size"),
        ("a.nii.gz", lambda path: saved(path, 0 * VOXELS), "is empty"),
        ("a.mnc", lambda path: path.write_bytes(b"\x89HDF\r\n\x1a\n" + bytes(600)), "is MINC"),
        ("a.nii", lambda path: with_header(path, srow_z=[0, 0, 0, 0]), "singular affine"),
        ("a.nii", lambda path: with_header(path, dim=[3, 30000, 30000, 30000, 1, 1, 1, 1]), "limit is 150 million"),
    ],
)
def test_a_refusal_names_its_cause(tmp_path, name, make, cause):
    make(tmp_path / name)
    with pytest.raises(ScanError, match=cause):
        read_scan(tmp_path / name)
