"""The files of a folder, a zip or a single file, within limits and with nothing extracted."""

import os
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NoReturn

from emad.core.errors import ScanError

MAX_FILES = 100_000
MAX_TOTAL_GIB = 32
MAX_FILE_GIB = 4
SUFFIXES = (".dcm", ".ima")
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_ONE_STUDY = "Give one study, or only its T1 series."


@dataclass(frozen=True, eq=False)
class File:
    name: PurePosixPath = field(repr=False)  # relative to the folder or zip; it may hold the patient's name
    size: int
    open: Callable[[], IO[bytes]] = field(repr=False)
    number: int = 1  # in the order of their paths

    def __str__(self) -> str:
        return f"file {self.number}"


def is_dicom_input(path: Path) -> bool:
    return is_collection(path) or path.suffix.lower() in SUFFIXES or _start(path)[128:] == b"DICM"


def is_collection(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".zip" or _start(path).startswith(b"PK\x03\x04")


@contextmanager
def open_files(path: Path) -> Iterator[list[File]]:
    """Sorted by name, so that no result depends on the order in which they were written."""
    if path.is_dir():
        yield _within_limits(_folder_files(path))
    elif is_collection(path):
        with _open_zip(path) as archive:
            yield _within_limits(_zip_files(archive))
    else:
        yield _within_limits([_disk_file(path, path.parent)])


def _start(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            return stream.read(132)
    except OSError as error:
        raise ScanError(f"The file cannot be opened ({error.strerror}).") from None


def _within_limits(files: Iterable[File]) -> list[File]:
    kept, total = [], 0
    for count, file in enumerate(files, 1):
        total += file.size
        if count > MAX_FILES:
            raise ScanError(f"There are more than {MAX_FILES:,} files, which is the limit. {_ONE_STUDY}")
        if file.size > MAX_FILE_GIB * 1024**3:
            raise ScanError(f"A file holds more than {MAX_FILE_GIB} GiB, the limit for one file. {_ONE_STUDY}")
        if total > MAX_TOTAL_GIB * 1024**3:
            raise ScanError(f"The files hold more than {MAX_TOTAL_GIB} GiB, which is the limit. {_ONE_STUDY}")
        if not file.name.name.startswith("._"):  # macOS writes one of these beside each file that it copies
            kept.append(file)
    in_order = sorted(kept, key=lambda file: str(file.name))
    return [replace(file, number=number) for number, file in enumerate(in_order, 1)]


def _folder_files(root: Path) -> Iterator[File]:
    for folder, _, names in os.walk(root, onerror=partial(_refuse_closed, root)):
        paths = (Path(folder, name) for name in names)
        yield from (_disk_file(path, root) for path in paths if os.path.isfile(path))  # noqa: PTH113 (never raises)


def _disk_file(path: Path, root: Path) -> File:
    try:
        return File(PurePosixPath(path.relative_to(root).as_posix()), path.stat().st_size, lambda: path.open("rb"))
    except OSError as error:
        _refuse_closed(root, error)


def _refuse_closed(root: Path, error: OSError) -> NoReturn:
    depth = len(Path(error.filename or root).relative_to(root).parts)
    name = f"A file or folder {depth} level{'s' * (depth > 1)} down" if depth else "The folder"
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
