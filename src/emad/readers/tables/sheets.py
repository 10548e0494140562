"""What table readers share: the grid of cells, its size limits, decoding and tidying text, and the header search."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from charset_normalizer import CharsetMatch, from_bytes

from emad.core.errors import ClinicalError

Cell = str | float  # a float was stored as a number, so its decimal mark is not in doubt
Rows = dict[int, list[Cell]]  # by row number, as a spreadsheet shows it; empty rows are left out
Meaning = Callable[[str], str | None]  # what a cell would mean as a column's name; None if it is no known name

# ADNIMERGE, the largest table that is read whole, has about 16,000 rows of 116 columns.
MAX_MEGABYTES = 10
MAX_UNPACKED_MEGABYTES = 100
MAX_ROWS = 100_000
MAX_COLUMNS = 5_000
MAX_CELLS = 2_000_000
MAX_CELL_CHARACTERS = 20_000  # the rest of a cell is cut off: not even a written report is this long
HEADER_ROWS = 50  # how far down the header may be
_MAX_SEARCHED_CELLS = 4 * MAX_COLUMNS

NOT_A_TABLE = "is not a CSV, TSV, XLSX or JSON table. Save it as XLSX or as UTF-8 CSV."
UNCALCULATED = "#UNCALCULATED!"  # stands in for a formula whose result the workbook does not hold


class Merge(NamedTuple):
    """Cells that a spreadsheet shows as one."""

    rows: range  # numbers, from 1
    columns: range  # indices, from 0


@dataclass(frozen=True)
class Sheet:
    rows: Rows
    name: str = ""  # may be a patient's, so no output holds it
    decimal_mark: str = ""  # the usual one for the format, if it has one
    is_json: bool = False
    hidden: bool = False
    merges: tuple[Merge, ...] = ()

    @property
    def row_word(self) -> str:
        return "record" if self.is_json else "row"

    @property
    def column_word(self) -> str:
        return "key" if self.is_json else "column"


def cell_at(row: Sequence[Cell], index: int) -> Cell:
    """Empty past the end of the row."""
    return row[index] if index < len(row) else ""


def tidy(text: str) -> str:
    """One spelling for spaces, dashes and full-width letters."""
    printable = text.encode(errors="replace").decode()  # a lone surrogate could not be written to a report
    return re.sub("[‐-―−]", "-", " ".join(unicodedata.normalize("NFKC", printable).split()))


def squash(text: str) -> str:
    """Lower case without separators. Signs such as % and Δ stay, since they change the meaning."""
    spelled = re.sub("[βß]", "beta", text.lower()).replace("ε", "e").replace("ɛ", "e")
    return re.sub(r"[\s_\-./,:()\[\]*#?®™\u200b\ufeff]", "", spelled)


def decoded(content: bytes) -> str:
    return str(decoding(content))


def decoding(content: bytes) -> CharsetMatch:
    # Not `.best()` or the default threshold, which take UTF-8 with a few signs such as − or ≥ for cp1252.
    matches = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0)
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None or "\0" in str(match):
        raise ClinicalError(NOT_A_TABLE)
    return match


def check_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise ClinicalError(
            f"reaches row {rows:,} and column {columns:,}; the limits are {MAX_ROWS:,} rows, "
            f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. Keep only the part you need."
        )


def number_rows(grid: Iterable[Sequence[object]], first: int = 1, any_size: bool = False) -> Rows:
    rows: Rows = {}
    widest = 0
    for number, values in enumerate(grid, first):
        if values.count("") == len(values):
            continue
        widest = max(widest, len(values))
        if not any_size:
            check_size(number if any(map(_cell, values)) else 1, widest)
        if any(cells := [_cell(value) for value in values]):
            rows[number] = cells
    return rows


def _cell(value: object) -> Cell:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else value
    return "" if value is None else str(value).strip()[:MAX_CELL_CHARACTERS]


class Header(NamedTuple):
    number: int  # of its row; 0 if none was found
    known: int  # how many different known names it has
    cells: Sequence[Cell]


def find_header(rows: Iterable[tuple[int, Sequence[Cell]]], meaning: Meaning) -> Header:
    """The row near the top with the most known names, and the first of equals.

    It also tells a text file's separator, and which sheet holds a table.
    """
    best, searched = Header(0, 0, ()), 0
    for number, row in islice(rows, HEADER_ROWS):
        cells = row[:MAX_COLUMNS]
        if (known := count_names(cells, meaning)) > best.known:
            best = Header(number, known, row)
        searched += sum(map(bool, cells))
        if searched > _MAX_SEARCHED_CELLS:  # titles are short, so these are values or junk
            break
    return best


def count_names(cells: Iterable[Cell], meaning: Meaning) -> int:
    return len({meaning(cell) for cell in set(cells) if cell and isinstance(cell, str)} - {None})
