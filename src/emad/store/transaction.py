"""One run at a time writes to a folder, and its files change together or not at all, wherever the run is killed.

The new files are finished in a journal, with a list of moves. Once the journal has its name, the change counts as made:
whoever next opens the folder makes the moves that are left. A file is removed by a move into the journal, so each move
shows by its two ends whether it has been made.
"""

import errno
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from emad.core.checksum import checksum
from emad.core.errors import ReportError
from emad.core.files import write_to_disk

PARTIAL = ".emad-partial"  # how the name of a workspace begins
JOURNAL = ".emad-journal"
_MOVES = "moves.json"


@contextmanager
def locked(folder: Path) -> Iterator[Path]:
    """Keeps other runs from writing to `folder`, and gives an empty folder on the same disk to finish files in.

    Both the lock and that folder lie in one hidden workspace, which is inside `folder` if it exists. If it does not,
    the workspace is beside it, so that the finished folder can appear with one rename.
    """
    workspace = folder.parent / f"{PARTIAL}-{checksum(folder.name.encode(errors='replace'))}"
    if folder.exists():
        _remove_if_abandoned(workspace)
        workspace = folder / PARTIAL
    try:
        with holding(workspace):
            (workspace / "files").mkdir()
            yield workspace / "files"
    except Timeout:
        raise ReportError(f"Another run of emad is writing to {folder}. Run this one when it has finished.") from None


def remove_leftovers(folder: Path, prefix: str = PARTIAL, depth: int = 3) -> None:
    """Removes the workspaces of killed runs from a folder and its subfolders, and none that is in use."""
    for workspace in [found for level in range(depth) for found in folder.glob(f"{'*/' * level}{prefix}*")]:
        _remove_if_abandoned(workspace)


def _remove_if_abandoned(workspace: Path) -> None:
    with suppress(OSError):  # which filelock's Timeout is
        if workspace.exists():
            with holding(workspace):
                pass


@contextmanager
def holding(workspace: Path) -> Iterator[None]:
    """The system releases the lock of a killed run, whose files the next holder removes."""
    lock = workspace / "lock"
    workspace.mkdir(parents=True, exist_ok=True)
    held = FileLock(lock, blocking=False)
    held.acquire()
    try:
        _remove_unfinished(workspace, lock)
        yield
    finally:
        _remove_unfinished(workspace, lock)
        with suppress(OSError):  # Windows cannot remove an open file; there filelock does it on release
            lock.unlink()
        held.release()
        with suppress(OSError):  # the next run may hold it already
            workspace.rmdir()


def _remove_unfinished(workspace: Path, lock: Path) -> None:
    for path in set(workspace.iterdir()) - {lock}:
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink()


@dataclass
class Journal:
    """Paths are relative to the folder that changes, and the steps are taken in the order that they are given."""

    folder: Path
    files: dict[str, bytes] = field(default_factory=dict)  # by name within the journal
    moves: list[tuple[str, str]] = field(default_factory=list)

    def write(self, path: str, content: bytes) -> None:
        name = f"new-{len(self.moves)}"
        self.files[name] = content
        self.move(f"{JOURNAL}/{name}", path)

    def put(self, path: str, content: bytes | None) -> None:
        """Writes the file unless it is there already. With no content, it is removed."""
        if content is None:
            self.remove(path)
        elif not ((self.folder / path).exists() and (self.folder / path).read_bytes() == content):
            self.write(path, content)

    def remove(self, path: str) -> None:
        if (self.folder / path).exists():
            self.move(path, f"{JOURNAL}/old-{len(self.moves)}")

    def move(self, path: str, free_path: str) -> None:
        self.moves.append((path, free_path))

    def commit(self, staging: Path) -> None:
        """`staging` is what `locked` gave for the folder."""
        if self.folder not in staging.parents:  # it does not exist, so has only files to write, and appears whole
            for source, path in self.moves:
                (staging / path).parent.mkdir(exist_ok=True)
                write_to_disk(staging / path, [self.files[Path(source).name]])
            staging.rename(self.folder)
        elif self.moves:
            for name, content in (self.files | {_MOVES: json.dumps(self.moves).encode()}).items():
                write_to_disk(staging / name, [content])
            staging.rename(self.folder / JOURNAL)
            finish_journal(self.folder)


def finish_journal(folder: Path) -> None:
    listed = folder / JOURNAL / _MOVES
    for source, target in json.loads(listed.read_bytes()) if listed.exists() else ():
        if any(Path(path).anchor or ".." in Path(path).parts for path in (source, target)):
            raise OSError(errno.EINVAL, f"{JOURNAL} names a file outside it")
        is_new_file = source.startswith(JOURNAL)
        if (folder / source).exists() and (is_new_file or not (folder / target).exists()):
            (folder / target).parent.mkdir(exist_ok=True)
            (folder / source).replace(folder / target)
    listed.unlink(missing_ok=True)
    shutil.rmtree(folder / JOURNAL)
