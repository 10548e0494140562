"""Some columns of a study's table, a row at a time: NACC's has over a thousand columns and 100,000 rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from emad.core.errors import ClinicalError
from emad.readers.columns import squash
from emad.readers.sheets import HEADER_ROWS, Cell, stream_rows, tidy

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")


@dataclass(frozen=True)
class StudyTable:
    """Columns go by their squashed names."""

    names: dict[str, str]  # as the file spells them
    rows: dict[int, dict[str, Cell]]  # by row number
    ragged: list[int]  # rows with more or fewer cells than the header
    decimal_mark: str


def read_header(path: Path, is_name: Callable[[str], bool]) -> list[str]:
    """The row near the top that has most of the names which `is_name` knows; empty if no row has any."""
    try:
        return _header(list(islice(stream_rows(path, is_name)[0], HEADER_ROWS)), is_name)[1]
    except ClinicalError as error:
        raise ClinicalError(f"{path.name} {str(error).removeprefix(path.name).lstrip()}") from None


def read_columns(path: Path, is_name: Callable[[str], bool]) -> StudyTable:
    """Those columns whose names `is_name` knows."""
    try:
        rows, mark = stream_rows(path, is_name)
        top = list(islice(rows, HEADER_ROWS))
        start, header = _header(top, is_name)
        places = _places(header, is_name)
        table = StudyTable({key: header[index] for key, index in places.items()}, {}, [], mark)
        for part in (iter(top), rows):
            _fill(table, ((number, row) for number, row in part if number > start), header, places)
    except ClinicalError as error:
        raise ClinicalError(f"{path.name} {str(error).removeprefix(path.name).lstrip()}") from None
    return table


def _header(top: list[tuple[int, Sequence[Cell]]], is_name: Callable[[str], bool]) -> tuple[int, list[str]]:
    counts = {number: sum(is_name(tidy(str(cell))) for cell in row if cell != "") for number, row in top}
    number = max(counts, key=lambda number: counts[number], default=0)
    return number, [tidy(str(cell)) for cell in dict(top)[number]] if counts.get(number) else []


def _places(header: list[str], is_name: Callable[[str], bool]) -> dict[str, int]:
    places: dict[str, int] = {}
    for index, name in enumerate(header):
        if name and is_name(name) and places.setdefault(squash(name), index) != index:
            raise ClinicalError(f"has two columns named {name}. Keep one.")
    return places


def _fill(
    table: StudyTable, rows: Iterator[tuple[int, Sequence[Cell]]], header: list[str], places: dict[str, int]
) -> None:
    named = max((index for index, name in enumerate(header, 1) if name), default=0)
    for number, row in rows:
        if not any(str(cell).strip() for cell in row):
            continue
        if not named <= len(row) <= len(header):
            table.ragged.append(number)
            continue
        cells = {key: cell.strip() if isinstance(cell := row[index], str) else cell for key, index in places.items()}
        if cells != table.names:  # the header again, where two files were joined
            table.rows[number] = cells
