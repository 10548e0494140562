"""Reading named columns of a table of any size, such as a study's, as raw cells.

It is read a row at a time: NACC's has over a thousand columns and 100,000 rows.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path

from emad.core.errors import ClinicalError
from emad.readers.tables.notation import decimal_mark
from emad.readers.tables.sheets import HEADER_ROWS, Cell, find_header, squash, tidy
from emad.readers.tables.table_files import naming, stream_rows

_MAX_RAGGED_ROWS = 10_000


@dataclass(frozen=True)
class StudyTable:
    """Columns go by their squashed names, which are their keys."""

    names: dict[str, str]  # as the file spells them
    rows: dict[int, dict[str, Cell]]  # by row number
    ragged: list[int]  # rows with more or fewer cells than the header
    usual_mark: str  # the decimal mark that its separator suggests

    def decimal_mark(self) -> str:
        return decimal_mark((cell for row in self.rows.values() for cell in row.values()), self.usual_mark)

    def refuse_ragged(self, path: Path) -> None:
        if self.ragged:
            raise ClinicalError(f"{path.name}, row {self.ragged[0]} has more or fewer cells than the header. Mend it.")


def read_header(path: Path, keys: Collection[str]) -> set[str]:
    """Those of the keys that the header has."""
    meaning = partial(_key_among, keys)
    with naming(path):
        rows, _ = stream_rows(path, meaning)
        return {key for cell in find_header(rows, meaning).cells if (key := meaning(str(cell)))}


def read_columns(path: Path, keys: Collection[str]) -> StudyTable:
    meaning = partial(_key_among, keys)
    with naming(path):
        rows, mark = stream_rows(path, meaning)
        top = list(islice(rows, HEADER_ROWS))
        header = find_header(top, meaning)
        names = [tidy(str(cell)) for cell in header.cells]
        places: dict[str, int] = {}
        for index, name in enumerate(names):
            if squash(name) in keys and places.setdefault(squash(name), index) != index:
                raise ClinicalError(f"has two columns named {name}. Keep one.")
        table = StudyTable({key: names[index] for key, index in places.items()}, {}, [], mark)
        if places:
            _fill(table, ((number, row) for number, row in chain(top, rows) if number > header.number), names, places)
    return table


def _key_among(keys: Collection[str], name: str) -> str | None:
    key = squash(tidy(name))
    return key if key in keys else None


def _fill(
    table: StudyTable, rows: Iterable[tuple[int, Sequence[Cell]]], header: list[str], places: dict[str, int]
) -> None:
    named = max((index for index, name in enumerate(header, 1) if name), default=0)
    names = set(table.names.values())
    for number, row in rows:
        if not any(str(cell).strip() for cell in row):
            continue
        if not named <= len(row) <= len(header):
            table.ragged.append(number)
            if len(table.ragged) > _MAX_RAGGED_ROWS:
                raise ClinicalError(
                    f"has over {_MAX_RAGGED_ROWS:,} rows with more or fewer cells than its header, "
                    f"from row {table.ragged[0]} on. Download or export it again."
                )
            continue
        cells = {key: cell.strip() if isinstance(cell := row[index], str) else cell for key, index in places.items()}
        if cells == table.names:  # the header again, where two files were joined
            continue
        if len(names.intersection(cells.values())) > 1:
            raise ClinicalError(f"has a second, different header in row {number}. Give all rows the same columns.")
        table.rows[number] = cells
