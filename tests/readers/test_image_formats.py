"""NRRD, PAR/REC, sidecars and partner files, and the limits on what an image's header may claim.

The rest of NIfTI and MGZ is in test_scan.py.
"""

import gzip
import json
import shutil
import struct
import subprocess
from pathlib import Path

import dcm2niix
import nibabel as nib
import numpy as np
import pytest

from emad.core.errors import ScanError
from emad.readers.scan import describe_scan, read_scan, scan_checksum

VOXELS = np.arange(4 * 5 * 6, dtype="<i2").reshape(4, 5, 6)
AFFINE = np.array([[-1, 0, 0, 2], [0, 0, 1.5, -3], [0, -1, 0, 4], [0, 0, 0, 1]])
NIBABEL_DATA = Path(nib.__file__).parent / "tests/data"


def nrrd(path, space="right-anterior-superior", signs=(1, 1, 1), **changes):
    """Written by hand, so that no library's idea of left is taken on trust."""
    *axes, origin = (f"({','.join(map(str, column * signs))})" for column in AFFINE[:3].T)
    fields = {"type": "short", "dimension": 3, "space": space, "sizes": "4 5 6", "space_directions": " ".join(axes)}
    fields |= {"endian": "little", "encoding": "gzip", "space_origin": origin} | changes
    data = gzip.compress(VOXELS.tobytes("F"))
    if path.suffix == ".nhdr":
        fields["data_file"] = "voxels.raw.gz"
        (path.parent / "voxels.raw.gz").write_bytes(data)
        data = b""
    lines = [f"{name.replace('_', ' ')}: {value}\n" for name, value in fields.items() if value]
    path.write_bytes(f"NRRD0004\n{''.join(lines)}\n".encode() + data)
    return path


def par_rec(folder, name="T1"):
    """A scanner's header from nibabel's package, with voxels of noise."""
    header = shutil.copy(NIBABEL_DATA / f"{name}.PAR", folder / "t1.PAR")
    with header.open() as stream:
        shape = nib.parrec.PARRECHeader.from_fileobj(stream).get_data_shape()
    np.random.default_rng(0).integers(0, 4000, shape, "<u2").tofile(folder / "t1.REC")
    return header


@pytest.mark.parametrize("name", ["a.nrrd", "a.nhdr"])
@pytest.mark.parametrize(
    ("space", "signs"), [("RAS", (1, 1, 1)), ("left-posterior-superior", (-1, -1, 1)), ("LAS", (-1, 1, 1))]
)
def test_a_nrrd_keeps_its_voxels_and_sides_in_any_anatomical_space(tmp_path, name, space, signs):
    scan = read_scan(nrrd(tmp_path / name, space, signs))
    assert scan.sides_known and np.array_equal(scan.volume.voxels, VOXELS)
    assert scan.volume.affine == pytest.approx(AFFINE)


def test_a_nrrd_in_no_anatomical_space_has_no_known_sides(tmp_path):
    assert not read_scan(nrrd(tmp_path / "a.nrrd", "scanner-xyz")).sides_known
    bare = nrrd(tmp_path / "b.nrrd", None, space_directions=None, space_origin=None, spacings="1 1 1.5")
    assert describe_scan(bare) == "One image (4 × 5 × 6 voxels of 1 × 1 × 1.5 mm), with no stated orientation."


@pytest.mark.parametrize("name", ["T1", "Phantom_EPI_3mm_sag_15AP_SENSE_13_1", "Phantom_EPI_3mm_cor_SENSE_8_1"])
def test_par_rec_is_where_dcm2niix_puts_it(tmp_path, name):
    header = par_rec(tmp_path, name)
    subprocess.run([dcm2niix.bin, "-p", "n", "-f", "oracle", "-o", tmp_path, header], check=True, capture_output=True)
    scan, oracle = read_scan(tmp_path / "t1.REC"), read_scan(tmp_path / "oracle.nii").volume.reoriented()
    ours = scan.volume.reoriented()
    assert scan.sides_known and np.allclose(ours.voxels, oracle.voxels, rtol=1e-4)
    assert ours.affine == pytest.approx(oracle.affine, abs=0.1)


def written(path, content):
    path.write_bytes(content)
    return path


def without(path, partner):
    (path.parent / partner).unlink()
    return path


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda folder: nrrd(folder / "a.nrrd", sizes="1024 1024 1024"), "limit is 150 million"),
        (lambda folder: nrrd(folder / "a.nrrd", sizes="512 512 512", type="double"), "limit is 75 million"),
        (lambda folder: nrrd(folder / "a.nrrd", sizes="4 5 60"), "cut short"),
        (lambda folder: nrrd(folder / "a.nrrd", None, space_directions=None, space_origin=None), "no voxel size"),
        (lambda folder: written(folder / "a.nrrd", b"no image"), "cannot be read"),
        (lambda folder: without(nrrd(folder / "a.nhdr"), "voxels.raw.gz"), "file is missing"),
        (lambda folder: without(par_rec(folder), "t1.REC"), "its pair may be missing"),
        (lambda folder: par_rec(folder, "T1_dual_echo"), "4D series"),
        (lambda folder: written(folder / "a.par", b"no image"), "cannot be read"),
        (lambda folder: written(folder / "a.mgz", gzip.compress(struct.pack(">5i", 1, *[1024] * 3, 1))), "limit is"),
        (lambda folder: shutil.copy(NIBABEL_DATA / "minc2_1_scale.mnc", folder / "a.mnc"), "is MINC"),
        (lambda folder: shutil.copy(NIBABEL_DATA / "row_major.dconn.nii", folder / "a.nii"), "not a NIfTI"),
    ],
)
def test_a_refusal_gives_its_cause_and_the_path_only_as_a_batch_can_replace_it(tmp_path, capfd, make, cause):
    path = make(tmp_path)
    with pytest.raises(ScanError, match=cause) as refusal:
        read_scan(path)
    assert tmp_path.name not in str(refusal.value).removeprefix(str(path)) + "".join(capfd.readouterr())


@pytest.mark.parametrize(
    ("sidecar", "correction"),
    [
        ({"ImageType": ["ORIGINAL", "PRIMARY", "M", "ND"]}, "none"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "M", "NONE"], "ImageTypeText": ["NORM", "DIS3D", "DIS2D"]}, "3d"),
        ({"NonlinearGradientCorrection": False}, "none"),
        ({"NonlinearGradientCorrection": True}, None),
        (["not", "a", "sidecar"], None),
    ],
)
def test_a_sidecar_gives_the_distortion_correction(tmp_path, sidecar, correction):
    nib.save(nib.Nifti1Image(VOXELS, AFFINE), tmp_path / "sub-1.5T_T1w.nii.gz")
    (tmp_path / "sub-1.5T_T1w.json").write_text(json.dumps(sidecar))
    assert read_scan(tmp_path / "sub-1.5T_T1w.nii.gz").distortion_correction == correction


@pytest.mark.parametrize(
    ("make", "partner"),
    [(par_rec, "t1.REC"), (par_rec, "t1.json"), (lambda folder: nrrd(folder / "a.nhdr"), "voxels.raw.gz")],
)
def test_the_checksum_covers_partner_files(tmp_path, make, partner):
    path = make(tmp_path)
    before = scan_checksum(path)
    (tmp_path / partner).write_text("changed")
    assert scan_checksum(path) != before


@pytest.mark.parametrize("name", ["t1.nrrd", "t1.nhdr"])
def test_a_nrrd_whose_voxels_end_its_data_is_read_unless_too_much_comes_before_them(tmp_path, name):
    path = nrrd(tmp_path / name, byte_skip=-1)
    assert np.array_equal(read_scan(path).volume.voxels, VOXELS)
    with (path if name == "t1.nrrd" else tmp_path / "voxels.raw.gz").open("ab") as data:
        data.write(gzip.compress(bytes(9 * 10**6)))
    for refused in (path, nrrd(tmp_path / "far.nrrd", byte_skip=10**9)):
        with pytest.raises(ScanError, match="limit of 8 MB before its voxels"):
            describe_scan(refused)


@pytest.mark.parametrize("kind", [nib.Nifti1Image, nib.Nifti2Image, nib.Nifti1Pair])
def test_a_nifti_extension_is_passed_over_unless_it_claims_too_much(tmp_path, kind):
    image, is_pair = kind(VOXELS, AFFINE), kind is nib.Nifti1Pair
    image.header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"A note"))
    nib.save(image, path := tmp_path / ("t1.img" if is_pair else "t1.nii"))
    assert np.array_equal(read_scan(path).volume.voxels, VOXELS)
    with (path.with_suffix(".hdr") if is_pair else path).open("r+b") as file:
        file.seek(image.header.sizeof_hdr + 4)
        file.write(struct.pack("=i", 2_000_000_000))
    with pytest.raises(ScanError, match="limit of 8 MB before its voxels"):
        read_scan(path)
