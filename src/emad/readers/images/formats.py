"""A NIfTI, MGZ, Analyze, PAR/REC or NRRD image to a `Scan`: finding its files, checking its header, and reading it.

SimpleITK reads NRRD, and nibabel the others, Philips's PAR/REC among them.
A refusal starts with the path exactly as it was given, so that a batch can replace it with the row of its table.
"""

import gzip
import math
import struct
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import nibabel as nib
import numpy as np
import SimpleITK as sitk
from nibabel import parrec
from nibabel.affines import from_matvec
from nibabel.filebasedimages import ImageFileError
from nibabel.openers import ImageOpener
from nibabel.spatialimages import SpatialImage

from emad.core.errors import ScanError
from emad.core.scan import Scan
from emad.core.volume import LPS_TO_RAS, Grid, Volume
from emad.readers.images.distortion import sidecar_correction
from emad.readers.images.limits import MAX_HEADER_MEGABYTES, check_affine, check_header_size, check_volume, size_text

_NOT_MAGNITUDE = "holds colour or complex voxels. Give the T1-weighted magnitude image."
_ANALYZE = (".hdr", ".img", ".mat")  # SPM keeps an Analyze image's affine in the third
_PAR_REC = (".par", ".rec")
_MAX_PAR_BYTES = 4 * 1024**2  # a line for each of 15,000 slices
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # NIfTI's codes for metres and microns
_SAME_VOXEL_SIZE = 0.005  # a fraction of each edge; room for a header that was rounded
_NRRD = (".nrrd", ".nhdr")
_MAX_NRRD_HEADER_BYTES = 1024**2
# The spaces that ITK turns into LPS. It takes any other, and a file that names none, to be LPS already.
_ANATOMICAL_SPACES = {"right-anterior-superior", "left-anterior-superior", "left-posterior-superior"}
_ANATOMICAL_SPACES |= {"ras", "las", "lps"}


@dataclass(frozen=True)
class ImageFile:
    """A file whose header has been read and checked, and whose voxels have not."""

    path: Path
    grid: Grid
    sides_known: bool
    load_voxels: Callable[[], np.ndarray]  # as float32, in the file's own order

    def read(self) -> Scan:
        with _refusing_damage(self.path):
            voxels = self.load_voxels().reshape(self.grid.shape)
        voxels[~np.isfinite(voxels)] = 0
        volume = Volume(voxels, self.grid.affine)
        return Scan(volume, self.sides_known, distortion_correction=sidecar_correction(self.path))

    def describe(self) -> str:
        sides = "" if self.sides_known else ", with no stated orientation"
        return f"One image ({size_text(self.grid.shape, self.grid.spacing_mm)}){sides}."


def open_image(path: Path) -> ImageFile:
    return _open_nrrd(path) if path.suffix.lower() in _NRRD else _open_with_nibabel(path)


def read_nifti(path: Path) -> Scan:
    """Read one 3D image, with its voxels as float32 and in the file's own order."""
    return _open_with_nibabel(path).read()


def partner_files(path: Path) -> list[Path]:
    """The files that may hold the rest of this image, under every spelling. Most of them do not exist."""
    if path.suffix.lower() in _NRRD:
        try:
            name = _nrrd_fields(path).get("datafile")
        except (OSError, ValueError):
            return []
        return [path.parent / name] if name else []
    suffixes = next((group for group in (_ANALYZE, _PAR_REC) if _format_suffix(path) in group), ())
    stem = Path(path.name.removesuffix(".gz")).stem
    spellings = [spelling for suffix in suffixes for spelling in (suffix, suffix.upper())]
    return [path.with_name(stem + spelling + packed) for spelling in spellings for packed in ("", ".gz")]


def _format_suffix(path: Path) -> str:
    """In lower case, and without that of any compression: `.nii` for `T1.NII.GZ`."""
    return Path(path.name.lower().removesuffix(".gz").removesuffix(".bz2")).suffix


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except ScanError:
        raise
    except Exception:  # the libraries raise a dozen kinds, whose words may quote a path that names the patient
        paired = _format_suffix(path) in (".hdr", ".img", ".par", ".rec", ".nhdr")
        partner = ", or the other file of its pair may be missing" if paired else ""
        raise ScanError(f"{path} cannot be read; it may be damaged or cut short{partner}.") from None


def _open_with_nibabel(path: Path) -> ImageFile:
    with _refusing_damage(path):
        image = _load_with_nibabel(path)
        shape = tuple(int(size) for size in image.shape)
        if image.get_data_dtype().kind not in "iuf":
            raise ScanError(f"{path} {_NOT_MAGNITUDE}")
        # nibabel scales a REC file's voxels as float64.
        check_volume(path, shape, 8 if isinstance(image, parrec.PARRECImage) else image.get_data_dtype().itemsize)
        check_affine(path, image.affine)
        if isinstance(image, nib.Nifti1Pair) and image.header["sform_code"] and image.header["qform_code"]:
            _check_forms_agree(image, path)
    if isinstance(image, nib.Nifti1Pair):
        mm_per_unit = _MM_PER_UNIT.get(int(image.header["xyzt_units"]) % 8, 1.0)
        sides_known = bool(image.header["sform_code"] or image.header["qform_code"])
    else:
        mm_per_unit = 1.0
        sides_known = isinstance(image, nib.MGHImage | parrec.PARRECImage)
    grid = Grid(shape[:3], np.diag([mm_per_unit] * 3 + [1.0]) @ image.affine)
    return ImageFile(path, grid, sides_known, partial(image.get_fdata, caching="unchanged", dtype=np.float32))


def _load_with_nibabel(path: Path) -> SpatialImage:
    """Only the formats listed here reach nibabel, which reads some others whole before their size is known."""
    suffix = _format_suffix(path)
    if suffix in _PAR_REC:
        return _load_par_rec(path)
    if suffix == ".mnc":
        raise ScanError(f"{path} is MINC, which emad does not read. Convert it to NIfTI, with mnc2nii for example.")
    if suffix in (".mgz", ".mgh"):
        _check_mgh_size(path)
    if suffix in (".nii", ".hdr", ".img"):
        headers = [each for each in partner_files(path) if _format_suffix(each) == ".hdr" and each.is_file()]
        for header in headers or [path]:
            _check_extensions(path, header)
    try:
        image = nib.load(path, mmap=False) if suffix in (".nii", ".hdr", ".img", ".mgz", ".mgh") else None
    except ImageFileError:
        image = None
    if not isinstance(image, nib.AnalyzeImage | nib.MGHImage):
        raise ScanError(
            f"{path} is not a NIfTI or MGZ image, nor Analyze, NRRD or PAR/REC. "
            "Give one of those, or DICOM as a folder or an archive."
        )
    return image


def _load_par_rec(path: Path) -> parrec.PARRECImage:
    header = parrec.PARRECImage.filespec_to_file_map(path)["header"].filename
    if Path(header or path).stat().st_size > _MAX_PAR_BYTES:
        raise ScanError(f"{path} has a PAR header too long for one 3D volume. Give the T1-weighted series.")
    # nibabel only warns of a version of the format whose fields it has to guess.
    with warnings.catch_warnings(action="error", category=UserWarning):
        return parrec.PARRECImage.from_filename(path, mmap=False)


def _check_mgh_size(path: Path) -> None:
    """The header ends after the voxels, so nibabel would unpack them all to read it."""
    with ImageOpener(str(path)) as stream:
        version, *shape, frames = struct.unpack(">5i", stream.read(20))
    if version != 1:
        raise ValueError("Not an MGH header.")
    check_volume(path, shape if frames == 1 else [*shape, frames], 4)


def _check_extensions(path: Path, header_file: Path) -> None:
    """nibabel would read a header's extensions whole, however long they claim to be."""
    with ImageOpener(str(header_file)) as stream:
        start = stream.read(nib.Nifti2Header.sizeof_hdr)
        kinds = (kind for kind in (nib.Nifti1Header, nib.Nifti2Header) if kind.may_contain_header(start))
        if (kind := next(kinds, None)) is None:
            return
        header = kind(start[: kind.sizeof_hdr], check=False)
        check_header_size(path, header["vox_offset"])
        stream.seek(kind.sizeof_hdr)
        has_extensions, place = stream.read(4)[:1] not in (b"", b"\0"), kind.sizeof_hdr + 4
        is_single = _format_suffix(path) == ".nii"
        while has_extensions and not (is_single and place + 16 > header["vox_offset"]) and (size := stream.read(4)):
            place += max(struct.unpack(f"{header.endianness}I", size)[0], 16)
            check_header_size(path, place)
            stream.seek(place)


def _check_forms_agree(image: nib.Nifti1Pair, path: Path) -> None:
    """The affine is the sform. The qform's voxel size is pixdim[1:4], and its handedness is the sign of pixdim[0]."""
    pixdim = image.header["pixdim"]
    if (pixdim[0] < 0) != (np.linalg.det(image.affine) < 0):
        raise ScanError(f"{path} has an sform and a qform that disagree about left and right. Convert it again.")
    sform_edges, qform_edges = np.linalg.norm(image.affine[:3, :3], axis=0), np.abs(pixdim[1:4])
    if not np.allclose(sform_edges, qform_edges, rtol=_SAME_VOXEL_SIZE):
        sform, qform = (" × ".join(f"{edge:.3g}" for edge in edges) for edges in (sform_edges, qform_edges))
        raise ScanError(
            f"{path} has an sform and a qform that disagree about the voxel size ({sform} and {qform}), "
            "so no volume can be trusted. Convert it again."
        )


def _open_nrrd(path: Path) -> ImageFile:
    with _refusing_damage(path):
        fields = _nrrd_fields(path)
        if "spacedirections" not in fields and "spacings" not in fields:  # ITK would assume 1 mm
            raise ScanError(f"{path} states no voxel size. Convert it again.")
        if not all(file.is_file() for file in partner_files(path)):
            raise ScanError(f"{path} needs its voxels in one data file, and that file is missing.")
        reader = sitk.ImageFileReader()
        reader.SetImageIO("NrrdImageIO")
        reader.SetFileName(str(path))
        reader.ReadImageInformation()
        if reader.GetNumberOfComponents() > 1:
            raise ScanError(f"{path} is a 4D series, or {_NOT_MAGNITUDE}")
        bytes_per_voxel = sitk.Image(1, 1, reader.GetPixelID()).GetSizeOfPixelComponent()
        check_volume(path, reader.GetSize(), bytes_per_voxel)
        byte_skip = int(fields.get("byteskip", 0))
        check_header_size(path, byte_skip)
        if byte_skip == -1 and fields["encoding"].lower() in ("gz", "gzip"):
            _check_unpacked_nrrd_size(path, math.prod(reader.GetSize()) * bytes_per_voxel)
        directions = np.reshape(reader.GetDirection(), (reader.GetDimension(), -1))[:3, :3]
        affine = LPS_TO_RAS @ from_matvec(directions * reader.GetSpacing()[:3], reader.GetOrigin()[:3])
        check_affine(path, affine)
    sides_known = "spacedirections" in fields and fields.get("space", "").lower() in _ANATOMICAL_SPACES
    return ImageFile(path, Grid(reader.GetSize()[:3], affine), sides_known, lambda: _nrrd_voxels(reader))


def _nrrd_fields(path: Path) -> dict[str, str]:
    """By name without spaces, since the format allows both `data file` and `datafile`."""
    with path.open("rb") as stream:
        start = stream.read(_MAX_NRRD_HEADER_BYTES).replace(b"\r\n", b"\n")
    header = start.partition(b"\n\n")[0]
    if not header.startswith(b"NRRD") or len(header) > _MAX_NRRD_HEADER_BYTES // 2:
        raise ValueError("Not a NRRD header.")
    lines = (line.partition(": ") for line in header.decode(errors="replace").splitlines())
    return {name.replace(" ", "").lower(): value.strip() for name, _, value in lines}


def _check_unpacked_nrrd_size(path: Path, voxel_bytes: int) -> None:
    """A byte skip of -1 puts the voxels at the end of the data, all of which ITK would unpack to find them."""
    (file,) = partner_files(path) or [path]
    with file.open("rb") as stream:
        while file == path and stream.readline().strip():  # the header ends with an empty line
            pass
        unpacked = gzip.GzipFile(fileobj=stream).seek(voxel_bytes + MAX_HEADER_MEGABYTES * 10**6 + 1)
    check_header_size(path, unpacked - voxel_bytes)


def _nrrd_voxels(reader: sitk.ImageFileReader) -> np.ndarray:
    image = reader.Execute()  # named, since the view below does not keep it alive
    return sitk.GetArrayViewFromImage(image).astype(np.float32).T
