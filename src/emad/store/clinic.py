"""A folder of people, as a batch and the app keep one: finding them, by a stored listing of each one's reports.

It is read from a listing beside each record, and not from the reports. Only folders that have changed are read again.
"""

import os
import re
import threading
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from pydantic import BaseModel, ValidationError

from emad.core.errors import ReportError
from emad.core.files import replace_file
from emad.core.report import Report
from emad.outputs.files import DATED_FOLDER, JSON, folder_name, is_whole
from emad.outputs.outcome import Outcome
from emad.store.person import RENAMED, Person, recovered
from emad.store.record import LISTING, Record
from emad.store.report_folder import stored_report
from emad.store.transaction import JOURNAL

_FORMAT = f"1 {version('emad')}"  # of a listing
_DEEPEST = 3
APPS_BATCH = re.compile(rf"batch-{DATED_FOLDER}-\d+")  # the app of release 0.3.0 gave each spreadsheet such a folder


class ListedVisit(BaseModel, frozen=True):
    outcome: Outcome  # its folder is that within the person's
    files: dict[str, str]  # the report's `provenance.files`
    size: int  # of its report.json


class Listing(BaseModel, frozen=True):
    """What lists show of one person. It is written with their reports, and made anew if they change by other means."""

    format: str
    id: str | None
    former_ids: tuple[str, ...]
    marker_units: dict[str, str] = {}
    model: str  # the identity of the one by which every report is up to date, if they all are
    visits: tuple[ListedVisit, ...]  # in order of date

    @classmethod
    def of(
        cls, record: Record, reports: Mapping[int, Report], sizes: Mapping[int, int], model: str, notes: dict[int, str]
    ) -> "Listing":
        """Reports, the sizes of their files and notes are by the keys of the visits."""
        visits = []
        for visit in record.visits:
            if report := reports.get(visit.key):
                outcome = Outcome.of(report, visit.folder).noting(notes.get(visit.key, ""))
                visits.append(ListedVisit(outcome=outcome, files=report.provenance.files, size=sizes[visit.key]))
            else:
                outcome = Outcome.pending(record.id or "", visit.date, visit.folder)
                visits.append(ListedVisit(outcome=outcome, files={}, size=0))
        return cls(
            format=_FORMAT,
            id=record.id,
            former_ids=record.former_ids,
            marker_units=record.marker_units,
            model=model,
            visits=tuple(visits),
        )

    @classmethod
    def stored(cls, home: Path) -> "Listing | None":
        """None unless it is of the reports that are there."""
        try:
            with open(os.path.join(home, LISTING), "rb") as file:  # as text, since there are thousands of these paths
                listing = cls.model_validate_json(file.read())
            sizes = [os.lstat(os.path.join(home, each.outcome.folder, JSON)).st_size for each in listing.visits]
        except (OSError, ValidationError):
            return None
        return listing if listing.format == _FORMAT and sizes == [each.size for each in listing.visits] else None

    def is_up_to_date(self, home: Path, model: str) -> bool:
        return self.model == model and all(is_whole(home / each.outcome.folder, each.files) for each in self.visits)

    def unlisted(self, subfolders: list[str]) -> list[str]:
        listed = {each.outcome.folder for each in self.visits}
        return [name for name in subfolders if name not in listed]


@dataclass(frozen=True, eq=False)
class Listed:
    """A person in a clinic."""

    home: str  # their folder, within the clinic's
    listing: Listing
    changed_ns: int

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """Of their visits, with each folder as the clinic names it."""
        return [each.outcome.within(self.home) for each in self.listing.visits]

    @cached_property
    def folded_id(self) -> str:
        return folded_id(self.listing.id or "")

    @cached_property
    def words(self) -> str:
        """What a search finds them by: their ids, and each visit's date, stage and headline."""
        words = [self.home, self.listing.id or "", *self.listing.former_ids]
        for each in self.outcomes:
            words.append(each.date)
            if glance := each.glance:
                words += [glance.stage, str(glance.headline), *glance.flags, glance.quality]
                words += [symbol for symbol, *_ in glance.markers]
        return " ".join(words).casefold()

    @cached_property
    def is_filed(self) -> bool:
        """Whether a table's row can reach them: the folder is named by their id, and lies where a batch puts it."""
        above, _, name = self.home.rpartition("/")
        is_in_place = not above or bool(APPS_BATCH.fullmatch(above))
        return is_in_place and self.listing.id is not None and name == folder_name(self.listing.id)


@dataclass(frozen=True)
class _Folder:
    stamp: tuple[int, int]
    person: Listed | None
    subfolders: list[str]  # those that are no visits of theirs


class Clinic:
    def __init__(self, root: Path, *, keeps_listings: bool = True, follows_links: bool = True) -> None:
        """With `keeps_listings`, one that had to be made anew is stored for the next time."""
        self.root, self._keeps_listings = root, keeps_listings
        self._follows_links = follows_links
        self._folders: dict[str, _Folder] = {}
        self._known: list[Listed] | None = None
        self._lock = threading.RLock()

    def people(self) -> list[Listed]:
        """All whose folders lie in it, under any name."""
        with self._lock:
            self._known = list(self._people_in(_subfolders(str(self.root), self._follows_links)))
            return self._known

    def known_people(self) -> list[Listed]:
        """As they were last seen, with no new look at the disk."""
        return self.people() if (known := self._known) is None else known

    def marker_units(self) -> dict[str, str]:
        """Of the markers that its people's cut-offs add, so that a later table is read as the first was."""
        return {name: unit for person in self.known_people() for name, unit in person.listing.marker_units.items()}

    def person(self, home: str) -> Listed | None:
        with self._lock:
            folder = self._folder(home)
            return folder.person if folder else None

    def forget(self, home: str) -> None:
        """After a change, since a disk's clock may be too coarse to show it."""
        with self._lock:
            self._folders.pop(home, None)
            self._known = None

    def _people_in(self, names: list[str]) -> Iterator[Listed]:
        for name in names:
            folder = self._folder(name)
            if folder and folder.person:
                yield folder.person
            if folder and folder.subfolders and name.count("/") + 1 < _DEEPEST:
                yield from self._people_in([f"{name}/{subfolder}" for subfolder in folder.subfolders])

    def _folder(self, name: str) -> _Folder | None:
        path = os.path.join(self.root, name)  # as text, since there are thousands of these paths
        try:
            stamp = _stamp(path)
            if name not in self._folders or self._folders[name].stamp != stamp:
                self._folders[name] = self._read(name)
        except (OSError, ReportError):  # it is gone, is another program's, or is being written
            self._folders.pop(name, None)
        return self._folders.get(name)

    def _read(self, name: str) -> _Folder:
        home = self.root / name
        if not {JOURNAL, RENAMED}.isdisjoint(path.name for path in home.iterdir()):
            home = recovered(home)
            name = home.relative_to(self.root).as_posix()
        stamp, subfolders, listing = _stamp(str(home)), _subfolders(str(home)), Listing.stored(home)
        if listing is None or any(re.fullmatch(DATED_FOLDER, each) for each in listing.unlisted(subfolders)):
            listing = self._listed_anew(home, listing)
        if listing is None:
            return _Folder(stamp, None, subfolders)
        return _Folder(stamp, Listed(name, listing, changed_ns=stamp[1] or stamp[0]), listing.unlisted(subfolders))

    def _listed_anew(self, home: Path, stored: Listing | None) -> Listing | None:
        if (home / JSON).is_symlink() or (person := Person.open(home)) is None:
            return None
        folders = {visit.key: home / visit.folder for visit in person.record.visits}
        if stored and len(folders) == len(stored.visits):
            return stored
        reports = {key: report for key, folder in folders.items() if (report := stored_report(folder))}
        sizes = {key: (folders[key] / JSON).stat().st_size for key in reports}
        listing = Listing.of(person.record, reports, sizes, "", {})
        if self._keeps_listings:
            with suppress(OSError):  # the folder may be read-only
                replace_file(home / LISTING, listing.model_dump_json().encode())
        return listing


def folded_id(person: str) -> str:
    """Two ids that fold alike differ only in letter case, or in characters that cannot be seen."""
    return "".join(letter for letter in person.casefold() if unicodedata.category(letter) != "Cf")


def _stamp(folder: str) -> tuple[int, int]:
    try:
        listed_ns = os.stat(os.path.join(folder, LISTING)).st_mtime_ns
    except FileNotFoundError:
        listed_ns = 0
    return os.stat(folder).st_mtime_ns, listed_ns


def _subfolders(folder: str, follows_links: bool = False) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            names = [each.name for each in entries if each.is_dir(follow_symlinks=follows_links)]
    except (FileNotFoundError, NotADirectoryError):
        return []
    return sorted(name for name in names if name[0] != ".")
