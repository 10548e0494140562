"""How each column of a table is read, for a user to look over before a batch."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from emad.readers.columns import Corrections, nearest_name
from emad.readers.entries import TableReader
from emad.readers.rows import series_indices
from emad.readers.tables import read_table

_EXAMPLES = 3


@dataclass(frozen=True)
class ColumnReading:
    name: str
    variable: str | None  # also "id", "date", "scan" or "series"; None if the column is not read
    unit: str  # that of its name, from which its cells are converted
    doubt: str  # why it is not read, or why its cells will not be used
    nearest: str | None  # for a column that is not read: a variable of a like name
    examples: list[str]


def preview_columns(path: Path, markers: Mapping[str, str], corrections: Corrections) -> list[ColumnReading]:
    table, _ = read_table(path, markers, corrections)
    scale_doubts, series = TableReader.of(table, markers).doubts, series_indices(table)
    readings = []
    for index, column in enumerate(table.columns):
        variable = "series" if index in series else column.variable
        doubt = f"its values {scale_doubts[index]}" if scale_doubts.get(index) else column.doubt
        nearest = None if variable or doubt else nearest_name(column.name, markers, likeness=0.75)
        filled = dict.fromkeys(str(cell) for cell in table.cells(index).values() if cell != "")
        examples = list(islice(filled, _EXAMPLES))
        readings.append(ColumnReading(column.name, variable, column.unit, doubt, nearest, examples))
    return readings
