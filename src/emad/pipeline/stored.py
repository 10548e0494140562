"""A checksum of a scan as it is stored, which a resumed batch can take without decoding it."""

import hashlib
from pathlib import Path

from emad.core.checksum import checksum
from emad.outputs.folder import FILES

_PAIR = (".hdr", ".img", ".mat")  # the files of one Analyze image or NIfTI pair


def stored_checksum(scan: Path, out: Path) -> str:
    """Of the files' contents, whatever their names. The report's own files inside the scan's folder are left out."""
    if scan.is_dir():
        files = list(set(scan.resolve().rglob("*")) - {out.resolve() / name for name in FILES})
    elif (plain := Path(scan.name.removesuffix(".gz"))).suffix.lower() in _PAIR:
        endings = [case(suffix) + zipped for suffix in _PAIR for case in (str, str.upper) for zipped in ("", ".gz")]
        files = [scan.with_name(plain.stem + ending) for ending in endings]
    else:
        files = [scan]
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
