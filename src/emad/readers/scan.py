"""Any scan by its path, DICOM or an image file: read as a `Scan`, described, or its files listed and checksummed.

The readers are imported late, since their libraries are slow to load.
"""

import hashlib
from collections.abc import Collection
from pathlib import Path

from emad.core.checksum import checksum
from emad.core.errors import ScanError
from emad.core.scan import Scan
from emad.readers.dicom.files import is_dicom_input
from emad.readers.images.distortion import sidecar_of


def read_scan(path: Path, series: int | None = None) -> Scan:
    """Read one 3D image, with its voxels as float32. `series` overrides the choice among DICOM series."""
    if _is_dicom(path, series):
        from emad.readers.dicom.study import read_dicom

        return read_dicom(path, series)
    from emad.readers.images.formats import open_image

    scan = open_image(path).read()
    if not scan.volume.voxels.any():  # at once, since a small file can unpack to a very large blank image
        raise ScanError(f"{path} is empty: it holds no signal.")
    return scan


def describe_scan(path: Path, series: int | None = None) -> str:
    """One line on what `read_scan` would read, with every refusal that needs no voxel to be decoded."""
    if _is_dicom(path, series):
        from emad.readers.dicom.study import describe_dicom

        return describe_dicom(path, series)
    from emad.readers.images.formats import open_image

    return open_image(path).describe()


def scan_files(path: Path) -> set[Path]:
    """This file, and those beside it that `read_scan` would read too if they existed."""
    from emad.readers.images.formats import partner_files

    return {path, sidecar_of(path), *partner_files(path)}


def scan_checksum(path: Path, without: Collection[Path] = ()) -> str:
    """Of the contents of its files, whatever their names and times: by this, a scan has changed or not.

    `without` are resolved paths of files that lie in the scan's folder and are no part of it.
    """
    files = set(path.resolve().rglob("*")).difference(without) if path.is_dir() else scan_files(path)
    return checksum(b"".join(sorted(map(_digest, files))))


def _digest(path: Path) -> bytes:
    """Empty for what cannot be read: whether that matters is for the scan's reader to say."""
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").digest()
    except OSError:
        return b""


def _is_dicom(path: Path, series: int | None) -> bool:
    """Refuses a missing path, and a series number for anything but DICOM."""
    if not path.exists():
        raise ScanError(f"{path} does not exist.")
    is_dicom = is_dicom_input(path)
    if series is not None and not is_dicom:
        raise ScanError(f"A DICOM series was chosen, and {path} is not DICOM. Leave the series out.", "choose_series")
    return is_dicom
