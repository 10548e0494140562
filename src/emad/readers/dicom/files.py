"""Recognising DICOM input, and opening the files of a folder, a zip, a tar archive or a single file, within limits.

Any of them may be gzipped.
"""

import bz2
import gzip
import lzma
import os
import re
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NoReturn, cast

from emad.core.errors import ScanError

MAX_FILES = 50_000  # a study with diffusion and functional series, at one file a slice
MAX_TOTAL_GIB = 8
MAX_FILE_GIB = 2
# Images pack to between a half and a tenth of their size, and blank data to a thousandth.
MAX_PACKING_RATIO = 100
ALWAYS_UNPACKED_BYTES = 128 * 1024**2
_DICOM_SUFFIXES = (".dcm", ".ima", ".dcm.gz", ".ima.gz")
_TAR_SUFFIXES = (".tar", ".tgz", ".tar.gz", ".tbz2", ".tar.bz2", ".txz", ".tar.xz")
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {  # by a pattern of the first bytes
    rb"\x1f\x8b\x08": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_DAMAGE = (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError, tarfile.TarError)
_ONE_STUDY = "Give one study, or only its T1 series."
_DAMAGED_TAR = "The tar archive cannot be read; it may be damaged or cut short. Copy it again."


@dataclass(frozen=True, eq=False)
class File:
    name: PurePosixPath = field(repr=False)  # relative to the folder or archive; it may hold the patient's name
    size: int
    open_stored: Callable[[], IO[bytes]] = field(repr=False)
    number: int = 1  # in the order of their paths

    def __str__(self) -> str:
        return f"file {self.number}"

    @property
    def has_dicom_suffix(self) -> bool:
        return self.name.name.lower().endswith(_DICOM_SUFFIXES)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self.open_stored() as stored, _decompressed(stored) as stream:
            yield stream


def is_dicom_input(path: Path) -> bool:
    return is_collection(path) or path.name.lower().endswith(_DICOM_SUFFIXES) or _start(path)[128:132] == b"DICM"


def is_collection(path: Path) -> bool:
    return path.is_dir() or _is_zip(path) or _is_tar(path)


@contextmanager
def open_files(path: Path) -> Iterator[list[File]]:
    """Sorted by name, so that no result depends on the order in which they were written."""
    if path.is_dir():
        yield _within_limits(_folder_files(path))
    elif _is_zip(path):
        with _open_zip(path) as archive:
            files = _within_limits(_zip_files(archive))
            _check_packing(sum(file.size for file in files), path.stat().st_size)
            yield files
    elif _is_tar(path):
        with _plain_tar(path) as stream:
            yield _within_limits(_tar_files(stream))
    else:
        yield _within_limits([_disk_file(path, path.parent)])


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" or _start(path).startswith(b"PK\x03\x04")


def _is_tar(path: Path) -> bool:
    return path.name.lower().endswith(_TAR_SUFFIXES) or _start(path)[257:262] == b"ustar"


def _start(path: Path) -> bytes:
    """The first bytes, after any decompression. Empty if that fails: the file's reader will name the damage."""
    with _open_path(path) as stored:
        try:
            with _decompressed(stored) as stream:
                return stream.read(tarfile.BLOCKSIZE)
        except _DAMAGE:
            return b""


def _open_path(path: Path) -> IO[bytes]:
    try:
        return path.open("rb")
    except OSError as error:
        raise ScanError(f"The file cannot be opened ({error.strerror}).") from None


def _decompressed(stored: IO[bytes]) -> IO[bytes]:
    """The stream itself, if it is not compressed."""
    start = stored.read(10)
    stored.seek(0)
    return next((opener(stored) for magic, opener in _DECOMPRESSORS.items() if re.match(magic, start)), stored)


def _within_limits(files: Iterable[File]) -> list[File]:
    kept, total = [], 0
    for count, file in enumerate(files, 1):
        total += file.size
        if count > MAX_FILES:
            raise ScanError(f"There are more than {MAX_FILES:,} files, which is the limit. {_ONE_STUDY}")
        if file.size > MAX_FILE_GIB * 1024**3:
            raise ScanError(f"A file holds more than {MAX_FILE_GIB} GiB, the limit for one file. {_ONE_STUDY}")
        _check_total(total)
        if not file.name.name.startswith("._"):  # macOS writes one of these beside each file that it copies
            kept.append(file)
    in_order = sorted(kept, key=lambda file: str(file.name))
    return [replace(file, number=number) for number, file in enumerate(in_order, 1)]


def _check_total(size: int) -> None:
    if size > MAX_TOTAL_GIB * 1024**3:
        raise ScanError(f"The files hold more than {MAX_TOTAL_GIB} GiB, which is the limit. {_ONE_STUDY}")


def _check_packing(unpacked: int, packed: int) -> None:
    if unpacked > max(ALWAYS_UNPACKED_BYTES, MAX_PACKING_RATIO * packed):
        raise ScanError(
            f"The archive unpacks to over {MAX_PACKING_RATIO} times its size, which is the limit: it holds blank data "
            "and not images. Export the study again."
        )


def _folder_files(root: Path) -> Iterator[File]:
    for folder, _, names in os.walk(root, onerror=partial(_refuse_closed, root)):
        paths = (Path(folder, name) for name in names)
        yield from (_disk_file(path, root) for path in paths if os.path.isfile(path))  # noqa: PTH113 (never raises)


def _disk_file(path: Path, root: Path) -> File:
    try:
        return File(PurePosixPath(path.relative_to(root).as_posix()), path.stat().st_size, lambda: path.open("rb"))
    except OSError as error:  # it has gone since it was listed, and its name may be the patient's
        _refuse_closed(root, error)


def _refuse_closed(root: Path, error: OSError) -> NoReturn:
    depth = len(Path(error.filename or root).relative_to(root).parts)
    name = f"A file or folder {depth} {'levels' if depth > 1 else 'level'} down" if depth else "The folder"
    raise ScanError(f"{name} cannot be opened ({error.strerror}).") from None


def _open_zip(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
        raise ScanError("The zip cannot be read; it may be damaged or cut short. Copy it again.") from None


def _zip_files(archive: zipfile.ZipFile) -> Iterator[File]:
    for entry in archive.infolist():
        if entry.flag_bits & 1:
            raise ScanError("The zip has a password. Extract it, and give the folder.")
        if entry.compress_type not in _ZIP_METHODS:
            raise ScanError("The zip is compressed in a way that emad cannot read. Extract it, and give the folder.")
        if not entry.is_dir():
            # zipfile stops at the size that an entry states, so the limits hold even where that is false.
            yield File(PurePosixPath(entry.filename), entry.file_size, partial(archive.open, entry))


@contextmanager
def _plain_tar(path: Path) -> Iterator[IO[bytes]]:
    """A compressed tar can only be read from its start, so it is unpacked into a file that is deleted on closing."""
    with _open_path(path) as stored, _decompressed(stored) as stream:
        if stream is stored:
            yield stored
            return
        with tempfile.TemporaryFile() as plain:
            while chunk := _next_chunk(stream):
                plain.write(chunk)
                _check_packing(plain.tell(), stored.tell())
                _check_total(plain.tell())
            plain.seek(0)
            yield plain


def _next_chunk(stream: IO[bytes]) -> bytes:
    try:
        return stream.read(4 * 1024**2)
    except _DAMAGE:
        raise ScanError(_DAMAGED_TAR) from None


def _tar_files(stream: IO[bytes]) -> Iterator[File]:
    """Links are not followed, and no name is ever used as a path."""
    try:
        archive = tarfile.TarFile(fileobj=stream)
        for entry in archive:
            if entry.isfile():
                opener = cast(Callable[[], IO[bytes]], partial(archive.extractfile, entry))
                yield File(PurePosixPath(entry.name), entry.size, opener)
        # tarfile takes a missing or damaged entry for the end of the archive, which is really a block of zeros.
        stream.seek(archive.offset)
        if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError
    except _DAMAGE:
        raise ScanError(_DAMAGED_TAR) from None
