"""The tables, images and folders under the paths that a user gave for a study."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from emad.core.errors import ClinicalError

_TABLES = (".csv", ".tsv", ".txt", ".xlsx")
_IMAGES = (".nii", ".nii.gz", ".mgz", ".hdr", ".zip", ".stats")


@dataclass(frozen=True)
class Download:
    """Each list is sorted, so that no result depends on the order in which files were written."""

    roots: list[Path]
    tables: list[Path]
    images: list[Path]  # with archives and FreeSurfer's statistics; DICOM files are known by their folders
    folders: list[Path]

    @classmethod
    def of(cls, paths: Sequence[Path], skipped: Sequence[str] = ()) -> "Download":
        """Follows links to folders. Passes over hidden files, Excel's lock files, and folders named in `skipped`."""
        roots = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (keeps the names of links)
        if absent := [path for path in paths if not path.exists()]:
            raise ClinicalError(f"{absent[0]} does not exist.")
        tables = {root for root in roots if root.is_file() and not root.name.lower().endswith(_IMAGES)}
        images = {root for root in roots if root.is_file()} - tables
        folders: dict[Path, Path] = {}  # by real path, so that a loop of links ends
        for root in filter(Path.is_dir, roots):
            for name, inner, files in os.walk(root, onerror=_refuse, followlinks=True):
                folder = Path(name)
                if folder.resolve() in folders:
                    inner.clear()
                    continue
                folders[folder.resolve()] = folder
                inner[:] = sorted(each for each in inner if each not in skipped and not each.startswith("."))
                shown = [file for file in files if not file.startswith((".", "~$"))]
                tables.update(folder / file for file in shown if file.lower().endswith(_TABLES))
                images.update(folder / file for file in shown if file.lower().endswith(_IMAGES))
        return cls(roots, sorted(tables), sorted(images), sorted(folders.values()))

    def name(self, path: Path) -> str:
        """Relative to the folder that was given."""
        root = next((root for root in self.roots if root in path.parents), path.parent)
        return path.relative_to(root).as_posix()


def _refuse(error: OSError) -> NoReturn:
    raise ClinicalError(f"{error.filename} cannot be opened ({error.strerror}).")
