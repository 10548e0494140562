"""Reading a summary.csv that a user has added to in a spreadsheet, and carrying their cells into the next one."""

import csv
import io
import os
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

from emad.core.cells import escape_formula
from emad.core.checksum import checksum
from emad.core.errors import ReportError
from emad.outputs.outcome import Row, csv_bytes, csv_line

_SIGNATURE = {"id", "status", "message", "stage"}  # the columns by which a table is known as emad's
_EXCELS_PLAIN_CSV = "mbcs" if os.name == "nt" else "cp1252"
Move = tuple[str, str, str]  # a report's folder, its new folder and its new id


@dataclass(frozen=True)
class SavedSummary:
    columns: Sequence[str] = ()
    rows: Sequence[Row] = ()  # without their empty cells
    is_utf8: bool = True

    @classmethod
    def read(cls, path: Path) -> "SavedSummary":
        if not path.exists():
            return cls()
        content = path.read_bytes() if path.is_file() else b""
        try:
            text, is_utf8 = content.decode("utf-8-sig"), True
        except UnicodeDecodeError:
            text, is_utf8 = content.decode(_EXCELS_PLAIN_CSV, errors="replace"), False
        lines = _split(text)
        if not lines:
            raise ReportError(f"{path} was not written by emad batch. Move it, or choose another folder.")
        columns: list[str] = []
        for number, (name, *_) in enumerate(zip_longest(*lines, fillvalue=""), 1):
            columns.append(_unused(name or f"column {number}", columns))
        rows = [{name: cell for name, cell in zip(columns, line, strict=False) if cell} for line in lines[1:]]
        return cls(columns, [row for row in rows if row], is_utf8)

    def checksum_of(self, columns: Collection[str]) -> str:
        """Of these columns in emad's own rows, which have a status, in whatever order they are."""
        rows = [sorted(cell for cell in row.items() if cell[0] in columns) for row in self.rows if "status" in row]
        return checksum(repr(sorted(rows)).encode())

    def after(self, moves: Sequence[Move]) -> "SavedSummary":
        rows = list(self.rows)
        for old, new, person in moves:
            moved = {"folder": new, "id": escape_formula(person)}
            rows = [{**row, **moved} if row.get("folder", "").removeprefix("./") == old else row for row in rows]
        return replace(self, rows=rows)

    def carried_into(self, new: "SavedSummary", own_columns: Collection[str]) -> "SavedSummary":
        """The new table with the user's columns. A row of theirs, or one whose id is gone or in doubt, goes last."""
        added = [name for name in self.columns if name not in own_columns]
        names = {name: _unused(name, [*new.columns, *added]) if name in new.columns else name for name in added}
        rows, strays = [dict(row) for row in new.rows], []
        for row, place in zip(self.rows, _places(self.rows, new.rows), strict=True):
            cells = {names[name]: cell for name, cell in row.items() if name in names}
            if "status" not in row:
                strays.append({names.get(name, name): cell for name, cell in row.items()})
            elif cells and place is not None:
                rows[place] |= cells
            elif cells:
                strays.append({"id": row.get("id", ""), **cells})
        columns = [*new.columns, *names.values(), *(name for row in strays for name in row)]
        return SavedSummary(list(dict.fromkeys(columns)), rows + strays)

    def to_bytes(self) -> bytes:
        return csv_bytes(self.columns, (csv_line(row.get(name, "") for name in self.columns) for row in self.rows))


def _split(text: str) -> list[list[str]]:
    """Empty unless the table is emad's. Excel parts cells with a semicolon where the decimal sign is a comma."""
    for delimiter in ",;\t":
        try:
            lines = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
        except csv.Error:
            continue
        if lines and set(lines[0]) >= _SIGNATURE:
            return lines
    return []


def _unused(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += " (added)"
    return name


def _places(saved: Sequence[Row], new: Sequence[Row]) -> list[int | None]:
    """For each saved row, the number of the new row that is certainly of the same visit."""
    saved_ids = Counter(row.get("id", "") for row in saved if "status" in row)
    spellings: dict[str, list[int]] = {}
    for number, row in enumerate(new):
        spellings.setdefault(_as_excel_saves(row), []).append(number)
    places = []
    for row in saved:
        person, alike = row.get("id", ""), spellings.get(_as_excel_saves(row), [])
        people = {new[number].get("id") for number in alike}
        if len(people) > 1:  # they can be told apart only if no zeros were dropped
            alike = [number for number in alike if people <= set(saved_ids) and new[number].get("id") == person]
        if len(alike) > 1 or saved_ids[person] > 1:
            alike = _of_same_visit(row, {number: new[number] for number in alike})
        places.append(alike[0] if "status" in row and person and len(alike) == 1 else None)
    claims = Counter(places)
    return [place if claims[place] == 1 else None for place in places]


def _of_same_visit(row: Row, visits: Mapping[int, Row]) -> list[int]:
    """By the folder, which Excel leaves alone, or else by the date."""
    in_folder = [number for number, visit in visits.items() if _subfolder(row) == _subfolder(visit) is not None]
    return in_folder or [number for number, visit in visits.items() if row.get("date", "") == visit.get("date")]


def _subfolder(row: Row) -> str | None:
    """Empty for the person's own folder, which is where emad 0.2 put each report. None for a row with no report."""
    if "folder" not in row and row.get("status") != "ok":
        return None
    return row.get("folder", "").removeprefix("./").partition("/")[2]


def _as_excel_saves(row: Mapping[str, str]) -> str:
    """The row's id. Excel reads 007 as a number, and saves it as 7."""
    person = row.get("id", "")
    return person.lstrip("0") if person.isdecimal() else person
