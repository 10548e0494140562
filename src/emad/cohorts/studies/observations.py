"""One table's rows to values, each with where it was read."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from emad.catalogue.variables import VARIABLES as CATALOGUE
from emad.cohorts.dropped import Dropped
from emad.cohorts.studies.layout import Field, Layout, RowRefused
from emad.core.errors import ClinicalError
from emad.readers.columns import VARIABLES, Column, name_column, squash
from emad.readers.dates import date_order
from emad.readers.quantities import decimal_mark, parse_quantity
from emad.readers.sheets import Cell, tidy
from emad.readers.study_tables import StudyTable, read_columns
from emad.readers.values import Notation, is_missing, parse_id, parse_value, quoted

KEYS = ("person", "visit", "date", "day", "keep")
_TEXTS = ("person", "visit", "scan", "report")
_ASSAYS = {name: variable.assay for name, variable in CATALOGUE.items() if variable.assay}


class Value(NamedTuple):
    value: Any
    origin: str  # "CDR.csv, row 4, column CDGLOBAL"


@dataclass(frozen=True, slots=True)
class Observation:
    layout: Layout
    place: str  # "CDR.csv, row 4"
    values: dict[str, Value]

    def get(self, variable: str) -> Any:
        return self.values[variable].value if variable in self.values else None

    @property
    def day(self) -> int | None:
        return date.toordinal() if (date := self.get("date")) else self.get("day")


def read_observations(path: Path, name: str, layout: Layout, dropped: list[Dropped]) -> Iterator[Observation]:
    """A cell that cannot be read costs its value and no more, and is added to `dropped`."""
    table = read_columns(path, layout.is_name)
    fields = [field for field in layout.fields if table.names.keys() >= set(field.keys)]
    _check_columns(name, layout, fields, dropped)
    for column, why in layout.not_read.items():
        if squash(column) in table.names:
            dropped.append(Dropped("column", "", f"{name}, column {column}", f"Not read: {why}."))
    ragged = "It has more or fewer cells than the header, so its values may be in the wrong columns."
    dropped += [Dropped("row", "", f"{name}, row {number}", ragged) for number in table.ragged]
    mark = decimal_mark((cell for row in table.rows.values() for cell in row.values()), table.decimal_mark)
    readers = [_Reader.of(field, layout, table, mark) for field in fields]
    for number, row in table.rows.items():
        if observation := _observation(row, Observation(layout, f"{name}, row {number}", {}), readers, dropped):
            yield observation


def _check_columns(name: str, layout: Layout, fields: list[Field], dropped: list[Dropped]) -> None:
    """Rows that cannot be placed are refused. A variable without a column is only noted."""

    def columns(*variables: str) -> str:
        return " or ".join(field.columns for field in layout.fields if field.variable in variables)

    found = {field.variable for field in fields}
    timed = [("visit", "date", "day")] if layout.files and layout.row_is in ("visit", "sample") else []
    for needed in (("person",), *timed, *([("scan",)] if layout.row_is == "scan" else [])):
        if not found.intersection(needed):
            raise ClinicalError(f"{name} is taken for {layout.name}, and has no column {columns(*needed)}.")
    for variable in (*VARIABLES, "label"):
        if variable not in (*found, *KEYS) and columns(variable):
            dropped.append(Dropped("column", "", name, f"It has no column {columns(variable)}, for {variable}."))


@dataclass(frozen=True)
class _Reader:
    """A field of one table. It remembers its results, since most columns hold few different cells."""

    field: Field
    keys: list[str]
    column: Column
    missing: tuple[float, ...]
    notation: Notation
    known: dict[tuple[Cell, ...], object]

    @classmethod
    def of(cls, field: Field, layout: Layout, table: StudyTable, mark: str) -> "_Reader":
        keys, order = field.keys, None
        name = "+".join(table.names[key] for key in keys)
        if field.variable == "date":
            order = date_order(name, {row[keys[0]] for row in table.rows.values()}) or layout.date_order
        column = Column(name, field.variable, name_column(name, {}).unit or field.unit)
        missing = layout.missing if field.missing is None else field.missing
        return cls(field, keys, column, missing, Notation(mark, order), {})

    def read(self, cells: tuple[Cell, ...]) -> object:
        if cells not in self.known:
            self.known[cells] = self._parse(cells)
        return self.known[cells]

    def _parse(self, cells: tuple[Cell, ...]) -> object:
        texts = [tidy(str(cell)) for cell in cells]
        numbers = [plain_number(cell, self.notation.decimal_mark) for cell in cells]
        if reason := next((why for code, why in self.field.reasons.items() if code in numbers), None):
            raise ValueError(reason)
        absent = [is_missing(text) or each in self.missing for text, each in zip(texts, numbers, strict=True)]
        if all(absent) or (any(absent) and not self.field.skips_questions):
            return None
        if self.field.variable in _TEXTS:
            texts = [str(cell) if self.field.variable in ("scan", "report") else parse_id(cell) or "" for cell in cells]
        else:
            texts = [text if each is None else f"{each:.12g}" for text, each in zip(texts, numbers, strict=True)]
        value: Any = self.field.convert(*texts) if self.field.convert else cells[0]
        if value is None or self.field.variable not in VARIABLES:
            return value
        return parse_value(value if isinstance(value, float) else str(value), self.column, self.notation, {})


def plain_number(cell: Cell, mark: str) -> float | None:
    """None for a limit, a number with a unit, or text. `mark` is the table's decimal mark, if it is known."""
    quantity = parse_quantity(cell)
    if quantity is None or quantity.bound or quantity.unit:
        return None
    return float(quantity.thousands if quantity.thousands and mark and quantity.mark != mark else quantity.number)


def _subject(cells: tuple[Cell, ...], variable: str) -> str:
    """The cells, unless they may be a date of birth, which identifies a person."""
    text = " ".join(tidy(str(cell)) for cell in cells)
    if variable == "birth":
        return "It"
    return (quoted(text, variable) or "It") if variable in VARIABLES and len(cells) == 1 else f'"{text[:40]}"'


def _observation(
    row: dict[str, Cell], observation: Observation, readers: list[_Reader], dropped: list[Dropped]
) -> Observation | None:
    values, faults = observation.values, dict[str, tuple[str, str]]()
    for reader in readers:
        variable = reader.field.variable
        if variable in values:
            continue
        cells, origin = tuple(row[key] for key in reader.keys), f"{observation.place}, column {reader.column.name}"
        try:
            if (value := reader.read(cells)) is not None:
                values[variable] = Value(value, origin)
        except ValueError as error:
            reason = f"{_subject(cells, variable)} {error}."
            if isinstance(error, RowRefused) or observation.layout.row_is == "scan":  # it might join the wrong visit
                dropped.append(Dropped("row", observation.get("person") or "", origin, reason))
                return None
            faults.setdefault(variable, (origin, reason))
    if (person := observation.get("person")) is None:
        dropped.append(Dropped("row", "", observation.place, "It has no id."))
        return None
    for variable, (origin, reason) in faults.items():
        instead = f" {values[variable].origin} is used instead." if variable in values else ""
        dropped.append(Dropped("value", person, origin, reason + instead))
    if assay := observation.layout.assay:
        origin = f"{observation.place}, the assay of {observation.layout.name}"
        values |= {_ASSAYS[variable]: Value(assay, origin) for variable in values if variable in _ASSAYS}
    return observation
