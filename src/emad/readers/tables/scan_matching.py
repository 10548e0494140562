"""Finding the scans among loose files and folders, and which of them belongs to each row of a table.

Where that is not certain, none does.
"""

import datetime
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path, PurePath, PurePosixPath

from emad.core.errors import ScanError
from emad.core.scan import SAME_VISIT_DAYS
from emad.readers.dicom.files import is_dicom_input
from emad.readers.tables.table_visits import Row

# Of an image in two files, this is the header.
_SCAN_FILE = re.compile(r"\.(nii|mgz|mgh|hdr|par|nrrd|nhdr|zip|tar|tgz|tbz2|txz)(\.(gz|bz2|xz))?$", re.IGNORECASE)
_OTHER_FILE = re.compile(
    r"\.(img|mat|rec|raw|json|bval|bvec|csv|tsv|xlsx?|txt|pdf|docx?|xml|html?|jpe?g|png)(\.gz)?$", re.IGNORECASE
)
# 1.5T and the UID 1.2.840 do not begin with the id 1, nor does 101-004 with 101, though 101-2024-03-15 does.
_WORD_BREAK = re.compile(r"[-_ ](?!\d)|[-_ ](?=(19|20)\d\d[-_.]?[01]\d|\d(\.\d)?[Tt]\b|3[Dd])|\.(?!\d)")
_DATE_IN_PATH = re.compile(r"(?<!\d)(20\d\d)[-_.]?([01]\d)[-_.]?([0-3]\d)(?!\d)")  # an earlier one may be of birth
_DATE = re.compile(r"(19|20)\d\d[-_ ][01]\d[-_ ][0-3]\d(?!\d)")


def one_scan(folder: Path) -> Path:
    """What to read of the files that were given as one scan: the folder if it has DICOM, or else its one image."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    images = [path for path in files if _SCAN_FILE.search(path.name)]
    if len(files) == 1:
        return files[0]
    if not images or any(is_dicom_input(path) for path in files if path not in images):
        return folder
    if len(images) > 1:
        raise ScanError(f"There are {len(images)} images or archives among these files. Give only the T1.")
    return images[0]


def possible_scans(files: Iterable[PurePosixPath]) -> list[PurePosixPath]:
    """Image files and archives; and any other file, which may be DICOM, by each of the folders that it lies in."""
    scans: set[PurePosixPath] = set()
    for file in files:
        if _SCAN_FILE.search(file.name):
            scans.add(file)
        elif not _OTHER_FILE.search(file.name):
            scans.update(file.parents[:-1] or [file])
    return sorted(scans)


def match_scans(
    rows: Sequence[Row], table_folder: Path, files: Collection[PurePosixPath]
) -> list[PurePosixPath | None]:
    """By the table's scan column if it has one. Otherwise by the id in the scan's path, and the date if needed."""
    if not any(row.scan for row in rows):
        return _by_id(rows, possible_scans(files))
    named = [row.scan and _as_written(row.scan, table_folder) for row in rows]
    by_name = defaultdict(list)
    for path in {*files, *(folder for file in files for folder in file.parents[:-1])}:
        by_name[path.name.casefold()].append(path)
    found = {cell: _one_that_ends_alike(cell, by_name[cell.name.casefold()]) for cell in named if cell}
    uses = Counter(found.values())  # a bare T1.nii ends both a/T1.nii and b/T1.nii
    return [found[cell] if cell and uses[found[cell]] == 1 else None for cell in named]


def _as_written(scan: Path, table_folder: Path) -> PurePath:
    path = scan.relative_to(table_folder) if scan.is_relative_to(table_folder) else scan
    return PurePath(*(part for part in path.parts if part != ".."))


def _one_that_ends_alike(cell: PurePath, paths: Sequence[PurePosixPath]) -> PurePosixPath | None:
    """One path must be the whole end of the other, since the user may have given a folder above or below."""

    def ends_alike(path: PurePosixPath) -> bool:
        pairs = zip(reversed(cell.parts), reversed(path.parts), strict=False)
        return all(first.casefold() == second.casefold() for first, second in pairs)

    fitting = [path for path in paths if ends_alike(path)]
    return fitting[0] if len(fitting) == 1 else None


def _by_id(rows: Sequence[Row], scans: Sequence[PurePosixPath]) -> list[PurePosixPath | None]:
    visits = Counter(row.id for row in rows if row.id)
    scans_of = defaultdict(list)
    for scan, person in _owners(scans, visits).items():
        scans_of[person].append(scan)
    matched = []
    for row in rows:
        own = [scan for scan in scans_of.get(row.id, ()) if _is_of_date(scan, row, visits[row.id])]
        topmost = [scan for scan in own if not any(folder in own for folder in scan.parents)]
        matched.append(topmost[0] if len(topmost) == 1 else None)
    return matched


def _owners(scans: Sequence[PurePosixPath], ids: Collection[str]) -> dict[PurePosixPath, str]:
    """Each scan belongs to the first id in its path.

    A numbered folder beside a person's is that of someone whom the table lacks. Its series 2 is not the id 2's.
    """
    steps = {scan: [*reversed(scan.parents[:-1]), scan] for scan in scans}
    named = {step: person for path in steps.values() for step in path if (person := _id_in(step.name, ids))}
    holding_people = {step.parent for step in named}
    owners = {}
    for scan, path in steps.items():
        for step in path:
            if step in named:
                owners[scan] = named[step]
            if step in named or (step.parent in holding_people and re.search(r"\d", step.name)):
                break
    return owners


def _id_in(name: str, ids: Collection[str]) -> str | None:
    """The longest id that the name begins with as a whole word, with or without BIDS's prefix."""
    if _DATE.match(name) and name not in ids:
        return None
    for text in (name, name.removeprefix("sub-")):
        ends = [len(text), *reversed([mark.start() for mark in _WORD_BREAK.finditer(text)])]
        if person := next((text[:end] for end in ends if text[:end] in ids), None):
            return person
    return None


def date_in(scan: PurePath) -> datetime.date | None:
    """The last date in its path."""
    for match in reversed(list(_DATE_IN_PATH.finditer(scan.as_posix()))):
        with suppress(ValueError):
            return datetime.date(*map(int, match.groups()))
    return None


def _is_of_date(scan: PurePosixPath, row: Row, visits: int) -> bool:
    """A person's only row needs no date in the path, but one that is there must be near."""
    if visits > 1:
        return row.date is not None and re.search(f"{row.date:%Y[-_.]?%m[-_.]?%d}", str(scan)) is not None
    named = date_in(scan)
    return named is None or row.date is None or abs((named - row.date).days) <= SAME_VISIT_DAYS
