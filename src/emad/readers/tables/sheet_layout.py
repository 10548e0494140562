"""The layout of a sheet: where its titles, its header and its rows of visits are.

From the top, a sheet holds:

1. Titles: any rows above the header.
2. The header: the row with the most known names, rows of group headings above it, and rows of parts or units below.
3. The body: a row for each visit. Notes, totals and copies of the header may lie among and below those rows.

A second, different header fits nowhere in this, and is refused.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from emad.catalogue.variables import POINTS, SECONDS
from emad.core.errors import ClinicalError
from emad.core.visit import NUMERIC, READABLE
from emad.readers.tables.cell_values import is_missing
from emad.readers.tables.notation import CONCENTRATION
from emad.readers.tables.sheets import (
    HEADER_ROWS,
    Cell,
    Header,
    Meaning,
    Merge,
    Rows,
    Sheet,
    cell_at,
    count_names,
    find_header,
    tidy,
)

Headings = tuple[str, ...]  # of one column, from the top: ("Cognition", "MMSE", "Total")

_MAX_HEADER_DEPTH = 4
_NUMBER = re.compile(r"[<>≤≥]? ?[-+−]?[.,]?\d[\d.,/:T -]*")  # dates and genotypes too
_UNNAMED = re.compile(r"Unnamed: \d+(_level_\d)?|\.\.\.\d+")  # what pandas and R write for an empty heading
_YEAR = re.compile(r"(19|20)\d\d")
_UNIT = re.compile(rf"years?|yrs?|{SECONDS}|{POINTS}|months|days|min|minutes|score|cl|%|(/|0 ?- ?|max )[1-9]\d?0?")
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|mean|average|median|count):?", re.IGNORECASE)
_SPREAD = re.compile(r"(sd|st\.? ?dev|min(imum)?|max(imum)?|n):?", re.IGNORECASE)  # could also be a name or initials
_NOT_NUMERIC = {*READABLE, "scan"} - NUMERIC - {"date"}


@dataclass(frozen=True)
class SheetLayout:
    headings: list[Headings]  # for each column
    body: Rows  # a cell that is merged over several rows stands in each of them
    remarks: list[str]  # the titles and notes, which may state a unit, a specimen or a missing code


def lay_out(sheet: Sheet, meaning: Meaning) -> SheetLayout | None:
    """None if the sheet has no header."""
    if sheet.is_json:
        keys, *_ = sheet.rows.values()
        records = dict(islice(sheet.rows.items(), 1, None))
        return SheetLayout([(tidy(str(key)),) for key in keys], records, []) if count_names(keys, meaning) else None
    rows = {number: row for number, row in sheet.rows.items() if not _is_ruled_line(row)}
    for number in islice(rows, HEADER_ROWS):
        rows[number] = ["" if _UNNAMED.fullmatch(str(cell)) else cell for cell in rows[number]]
    rows = {number: row for number, row in rows.items() if any(row)}
    found = find_header(rows.items(), meaning)
    if not found.known or (found.known == 1 and _may_be_values(found, rows, meaning)):
        return None
    header = _Header(rows, sheet.merges, meaning, found.number)
    remarks, body = [], {}
    below_a_total = False
    for number, row in rows.items():
        if number in header.numbers or header.is_copy(row):
            continue
        if header.is_rival(number):
            first, second = sorted((number, header.numbers[0]))
            raise ClinicalError(
                f"has different headers in rows {first} and {second}. Give the sheet one table, under one header."
            )
        if number < header.numbers[0] or header.is_note(row):
            remarks.append(tidy(" ".join(str(cell) for cell in row if cell)))
            continue
        label = str(next(filter(None, row)))
        below_a_total = bool(_TOTAL.fullmatch(label) or (below_a_total and _SPREAD.fullmatch(label)))
        if not below_a_total:
            body[number] = row
    return SheetLayout(header.headings(body), _with_merged_cells(body, sheet), remarks)


def is_sideways(rows: Rows, meaning: Meaning) -> bool:
    """Whether the names run down the first column."""
    return count_names((next(filter(None, row)) for row in islice(rows.values(), HEADER_ROWS)), meaning) > 1


def _may_be_values(found: Header, rows: Rows, meaning: Meaning) -> bool:
    """One known word may be a value, such as "Patient" in a column of groups, under a header as wide."""
    widest_above = max((len(_filled(row)) for number, row in rows.items() if number < found.number), default=0)
    return widest_above >= max(len(_filled(found.cells)), 2) or is_sideways(rows, meaning)


class _Header:
    """The rows of a header, which is grown from the one with the most known names."""

    def __init__(self, rows: Rows, merges: Sequence[Merge], meaning: Meaning, start: int) -> None:
        self.rows = rows  # of the whole sheet
        self.merges = merges
        self.meaning = meaning
        self.numbers: list[int] = []
        self.variables: dict[int, str] = {}  # by column index, as far as single cells tell
        self._add(start)
        self._grow((number for number in reversed(rows) if number < start), self._is_group_row)
        self._grow((number for number in rows if number > start), self._is_subheader)

    def headings(self, body: Rows) -> list[Headings]:
        width = max(len(self.rows[number]) for number in self.numbers)
        levels = [self._spread(number, width, body) for number in self.numbers]
        return [tuple(dict.fromkeys(filter(None, column))) for column in zip(*levels, strict=True)]

    def is_copy(self, row: list[Cell]) -> bool:
        """As where two files were joined, or the header is printed on each page."""
        return any(row == self.rows[number] for number in self.numbers)

    def is_note(self, row: list[Cell]) -> bool:
        """A sentence that stands alone in its row."""
        if len(row) - row.count("") != 1 or len(self.variables) < 2:
            return False
        index = _filled(row)[0]
        is_in_margin = index <= min(self.variables) or self._id_index is not None
        text = str(row[index])
        return is_in_margin and (len(text.split()) > 2 or text.startswith(("*", "#")) or "=" in text[1:])

    def is_rival(self, number: int) -> bool:
        """Whether a row outside the header is the header of another table."""
        row = self.rows[number]
        if any(_is_number(cell_at(row, index)) for index in self.variables):
            return False
        if number < self.numbers[0]:
            is_caption = any(str(cell).endswith(":") for cell in row)  # "Patient:", "Date:"
            return not is_caption and count_names(row, self.meaning) > max(1, len(_filled(row)) / 2)
        starts_a_block = number - 1 not in self.rows
        return (starts_a_block and self._words_for_numbers(row) > 1) or self._has_names(row)

    @property
    def _id_index(self) -> int | None:
        return next((index for index, variable in self.variables.items() if variable == "id"), None)

    def _grow(self, numbers: Iterable[int], belongs: Callable[[int], bool]) -> None:
        for number in numbers:
            if len(self.numbers) == _MAX_HEADER_DEPTH or not belongs(number):
                return
            self._add(number)

    def _add(self, number: int) -> None:
        self.numbers = sorted([*self.numbers, number])
        for index in _filled(self.rows[number]):
            if variable := self.meaning(str(self.rows[number][index])):
                self.variables.setdefault(index, variable)

    def _has_names(self, row: list[Cell]) -> bool:
        """Whether the row names columns where the header does."""
        names = {self.meaning(str(cell)) for index in self.variables if (cell := cell_at(row, index))} - {None}
        return len(names) > 1 or (bool(names) and len(_filled(row)) > 1 and not any(map(_is_number, row)))

    def _words_for_numbers(self, row: list[Cell]) -> int:
        """How many different words the row has where numbers belong. 0 if it has a number there, such as "74 years"."""
        cells = {str(cell_at(row, index)) for index, name in self.variables.items() if name not in _NOT_NUMERIC}
        if any(re.match(r"[<>]?\d", cell) for cell in cells):
            return 0
        return sum(not is_missing(cell) for cell in cells)

    def _is_merged_with_header(self, number: int) -> bool:
        return any(number in merge.rows and any(each in merge.rows for each in self.numbers) for merge in self.merges)

    def _is_group_row(self, number: int) -> bool:
        row, below = self.rows[number], self.rows[self.numbers[0]]
        filled, names = _filled(row), _filled(below)
        if self._is_merged_with_header(number):
            return True
        if any(str(cell).endswith(":") or _is_value(cell) for cell in row):
            return False  # a caption, such as "Exported:" and a date
        if len(filled) > 1 and any(self.meaning(str(row[index])) for index in filled if index not in names):
            return True  # it names a column that the row below leaves open
        if number + 1 != self.numbers[0]:
            return False
        if len(filled) == 1:
            return filled[0] > names[0] and len(str(row[filled[0]]).split()) < 3
        is_title_split_at_commas = filled == list(range(filled[0], filled[-1] + 1)) and filled[0] <= names[0]
        return filled == names or not is_title_split_at_commas or any(number in merge.rows for merge in self.merges)

    def _is_subheader(self, number: int) -> bool:
        row, above = self.rows[number], self.rows[self.numbers[-1]]
        if self._is_merged_with_header(number):
            return True
        under_names = [tidy(str(cell_at(row, index))).strip("()[]") for index in self.variables]
        units = [cell for cell in under_names if _UNIT.fullmatch(cell.lower()) or CONCENTRATION.fullmatch(cell)]
        has_values = any(_is_value(cell) for cell in under_names if cell not in units)
        if not has_values and (units or self._has_names(row)):
            return True
        if number == max(self.rows):
            return False
        first, *others = _filled(row)
        if not others and not cell_at(above, first) and self.meaning(str(row[first])):
            return True  # pandas writes the name of its index in a row of its own
        # A heading over several parts leaves the cells to its right empty.
        splits_a_column = any(
            cell_at(above, index) and not cell_at(above, index + 1) and cell_at(row, index + 1)
            for index in _filled(row)
        )
        if self._id_index is not None and not cell_at(row, self._id_index):
            return splits_a_column or not has_values
        return splits_a_column and not has_values and self._words_for_numbers(row) > 0

    def _spread(self, number: int, width: int, body: Rows) -> list[str]:
        """One row of the header, with each heading repeated over the columns that it spans."""
        cells = [tidy(str(cell_at(self.rows[number], index))) for index in range(width)]
        lower = [self.rows[each] for each in self.numbers if each > number]

        def has_content(index: int) -> bool:
            return any(cell_at(row, index) for row in lower or islice(body.values(), HEADER_ROWS))

        if merges := [merge for merge in self.merges if merge.rows[0] == number and len(merge.columns) > 1]:
            for merge in merges:
                for index in filter(has_content, range(merge.columns[0] + 1, min(merge.columns.stop, width))):
                    cells[index] = cells[merge.columns[0]]
        elif lower:  # without merged cells, as in a CSV, a heading spans the empty cells to its right
            upper = [self.rows[each] for each in self.numbers if each < number]
            for index in range(1, width):
                starts_a_group = any(cell_at(row, index) for row in upper)
                if not cells[index] and not starts_a_group and has_content(index - 1) and has_content(index):
                    cells[index] = cells[index - 1]
        return cells


def _with_merged_cells(body: Rows, sheet: Sheet) -> Rows:
    last = max(body, default=0)
    for merge in sheet.merges:
        top, index = merge.rows[0], merge.columns[0]
        if top in body and (cell := cell_at(body[top], index)):
            for number in range(top + 1, min(merge.rows.stop, last + 1)):
                if number in body:
                    body[number][index] = cell
    return body


def _filled(row: Sequence[Cell]) -> list[int]:
    return [index for index, cell in enumerate(row) if cell]


def _is_ruled_line(row: list[Cell]) -> bool:
    return all(isinstance(cell, str) and not cell.strip("-–—=_:") for cell in row)


def _is_number(cell: Cell) -> bool:
    return isinstance(cell, float) or _NUMBER.fullmatch(cell) is not None


def _is_value(cell: Cell) -> bool:
    """A number that is no heading, as a year can be."""
    return _is_number(cell) and not _YEAR.fullmatch(str(cell))
