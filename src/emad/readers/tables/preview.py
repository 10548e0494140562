"""How each column of a table is read, for a user to look over before a batch."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from emad.core.files import StrPath
from emad.core.visit import READABLE
from emad.readers.tables.clinical_table import Guide, read_table
from emad.readers.tables.codebook import read_dictionary
from emad.readers.tables.column_names import DATE_ORDERS, Corrections, nearest_name
from emad.readers.tables.notation import has_ambiguous_dates
from emad.readers.tables.table_values import field_readers

_EXAMPLES = 3


@dataclass(frozen=True)
class ColumnReading:
    name: str
    variable: str | None  # also "id", "date", "scan" or "series"; None if the column is not read
    unit: str  # that of its name, from which its cells are converted
    doubt: str  # why it is not read, or why its cells will not be used
    could_be: tuple[str, ...]  # the corrections of which one may settle that, or a variable of a like name
    examples: list[str]


def preview_columns(
    path: Path, markers: Mapping[str, str], corrections: Corrections, dictionary: StrPath | None = None
) -> list[ColumnReading]:
    table = read_table(path, Guide(markers, read_dictionary(dictionary), corrections))
    readers = {reader.indices[0]: reader for reader in field_readers(table)}
    readings = []
    for index, column in enumerate(table.columns):
        variable = column.variable or (column.role if column.role in READABLE else None)
        reader, could_be = readers.get(index), column.could_be
        doubt = f"its values {reader.doubt}" if reader and reader.doubt else column.doubt
        is_open = variable == "date" and reader and not reader.notation.date_order
        if is_open and has_ambiguous_dates(table.cells(index).values()):
            doubt, could_be = "the day or the month could be first", DATE_ORDERS
        elif column.is_ignored and not (doubt or column.item) and (nearest := nearest_name(column.name, markers)):
            could_be = () if table.indices(nearest) else (nearest,)
        filled = dict.fromkeys(str(cell) for cell in table.cells(index).values() if cell != "")
        examples = list(islice(filled, _EXAMPLES))
        readings.append(ColumnReading(column.name, variable, column.unit, doubt, could_be, examples))
    return readings
