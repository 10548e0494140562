"""Checksums of a scan: of its voxels, and of its files, which a resumed batch can take without decoding it."""

import hashlib
from pathlib import Path

from emad.core.checksum import checksum
from emad.core.scan import Scan
from emad.outputs.folder import FILES, MEASUREMENT
from emad.readers.scan import scan_files


def is_kept_measurement(scan: Path) -> bool:
    return scan.name == MEASUREMENT


def voxels_checksum(scan: Scan) -> str:
    return checksum(scan.volume.voxels.ravel("K").data)


def stored_checksum(scan: Path, out: Path) -> str:
    """Of the files' contents, whatever their names. The report's own files inside the scan's folder are left out."""
    if scan.is_dir():
        files = list(set(scan.resolve().rglob("*")) - {out.resolve() / name for name in FILES})
    else:
        files = list(scan_files(scan))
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
