"""The folder that the user chose: the patients in it, and the app's own files. No path leads out of it."""

import datetime
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel
from werkzeug.exceptions import NotFound
from werkzeug.security import safe_join

from emad.core.errors import ReportError
from emad.core.files import staging_folder, write_to_disk
from emad.core.report import Biomarkers
from emad.language.headline import Headline
from emad.outputs.folder import JSON, read_report, unwritable
from emad.outputs.lock import locked, remove_leftovers
from emad.outputs.outcome import DATED_FOLDER

_OWN_FOLDER = ".emad-app"
_DEEPEST = 3  # <batch>/<id>/<date>


@dataclass(frozen=True)
class StoredVisit:
    """What the list of patients shows of a report. Folders are relative to the store."""

    folder: str
    home: str  # the folder of the patient
    id: str | None
    date: datetime.date | None
    headline: Headline
    biomarkers: Biomarkers
    scan_quality: str | None
    written_ns: int


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.own = self.root / _OWN_FOLDER
        self._held = ExitStack()
        if self.own.is_symlink():
            raise ReportError(f"{self.own} is a link. Remove it, or choose another folder.")
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            self.own.mkdir(mode=0o700, exist_ok=True)
            remove_leftovers(self.own)  # those of a run that was killed
            # For all that names a patient and is not to be kept. It is deleted when this run ends.
            self.scratch = self._held.enter_context(locked(self.own / new_key()))
        except OSError as error:
            raise unwritable(root, error) from None

    def close(self) -> None:
        self._held.close()

    def path(self, relative: str) -> Path:
        """Not found if it is hidden, or if a link or `..` is part of it."""
        joined = safe_join(str(self.root), relative)
        if joined is None or "\0" in relative or any(part.startswith(".") for part in relative.split("/")):
            raise NotFound
        if Path(joined).resolve() != Path(joined):
            raise NotFound
        return Path(joined)

    def home(self, relative: str) -> Path:
        """A patient's folder, for the library to read and write, which would follow a link."""
        home = self.path(relative)
        if any(path.is_symlink() for pattern in ("*", f"{DATED_FOLDER}/*") for path in home.glob(pattern)):
            raise ReportError(f"The folder {relative} holds a link to another place, which emad does not follow.")
        return home

    def relative(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def visit(self, folder: str) -> StoredVisit:
        try:
            return _stored_visit(self.root, folder, self.path(f"{folder}/{JSON}").stat().st_mtime_ns)
        except OSError:
            raise NotFound from None

    def visits_beside(self, visit: StoredVisit) -> list[StoredVisit]:
        """All of that patient's, in order of date."""
        found = self._visits_under(self.path(visit.home), levels=1)
        return sorted((each for each in found if (each.home, each.id) == (visit.home, visit.id)), key=_day)

    def patients(self) -> list[list[StoredVisit]]:
        """Each one's visits in order of date. The patient whose report was written last comes first."""
        patients: dict[tuple[str, str | None], list[StoredVisit]] = {}
        for visit in sorted(self._visits_under(self.root, _DEEPEST), key=_day):
            patients.setdefault((visit.home, visit.id), []).append(visit)
        return sorted(patients.values(), key=lambda visits: -max(visit.written_ns for visit in visits))

    def _visits_under(self, top: Path, levels: int) -> Iterator[StoredVisit]:
        for name, subfolders, files in os.walk(top):
            folder = Path(name)
            is_deepest = len(folder.relative_to(top).parts) == levels
            subfolders[:] = [] if is_deepest else [each for each in subfolders if not each.startswith(".")]
            if JSON in files and folder != self.root:
                with suppress(NotFound, ReportError):  # a link, or another program's report.json
                    yield self.visit(self.relative(folder))


def new_key() -> str:
    """A name for a draft, an upload or a batch."""
    return secrets.token_hex(6)


def save(path: Path, record: BaseModel) -> None:
    """Whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with staging_folder(path.parent) as staging:
        write_to_disk(staging / path.name, [record.model_dump_json().encode()])
        (staging / path.name).replace(path)


@lru_cache(maxsize=20_000)
def _stored_visit(root: Path, folder: str, written_ns: int) -> StoredVisit:
    path = root / folder
    report = read_report(path)
    home = path.parent if path.parent != root and path.match(DATED_FOLDER) and path.name != report.id else path
    return StoredVisit(
        folder=folder,
        home=home.relative_to(root).as_posix(),
        id=report.id,
        date=report.date,
        headline=Headline.of(report.diagnosis, report.biomarkers, report.flags),
        biomarkers=report.biomarkers,
        scan_quality=report.scan.quality if report.scan else None,
        written_ns=written_ns,
    )


def _day(visit: StoredVisit) -> datetime.date:
    return visit.date or datetime.date.min
