"""Writing files so that they appear whole or not at all, and the refusal where a folder cannot be written.

They have the permissions of the folder that they are in.
`tempfile` is not used: on Windows, what is moved out of its private folders stays readable by its writer alone.
"""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from emad.core.errors import ReportError

StrPath = str | os.PathLike[str]  # a path, as a caller of the library may give it


@contextmanager
def staging_folder(parent: Path) -> Iterator[Path]:
    """A new folder to finish files in before they are moved into place."""
    folder = parent / f".partial-{uuid.uuid4().hex[:8]}"
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def write_to_disk(path: Path, pieces: Iterable[bytes]) -> None:
    """Returns once the disk has the bytes, so that a power cut after a later rename leaves no empty file."""
    with path.open("wb") as file:
        file.writelines(pieces)
        file.flush()
        os.fsync(file.fileno())


def replace_file(path: Path, content: bytes) -> None:
    """Whole or not at all."""
    with staging_folder(path.parent) as staging:
        write_to_disk(staging / path.name, [content])
        (staging / path.name).replace(path)


def unwritable(folder: Path, error: OSError) -> ReportError:
    """Windows cannot replace a file that Excel or a PDF viewer has open."""
    advice = " If a program has one of its files open, close it." if isinstance(error, PermissionError) else ""
    return ReportError(f"{folder} cannot be written ({error.strerror}).{advice}")
