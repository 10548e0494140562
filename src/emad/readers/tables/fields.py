"""Fields, which declare how a variable is got from cells, and the reading of a row by them into values and faults.

Every table, form and `--set` option is read by this. Each value comes with where it was read.
"""

import datetime
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from emad.core.evidence import Finding
from emad.core.visit import READABLE, Visit
from emad.readers.tables.cell_values import MissingCode, NotUsable, is_missing, parse_id, parse_value, quoted
from emad.readers.tables.column_names import Column
from emad.readers.tables.notation import Notation, plain_number, year_first
from emad.readers.tables.sheets import Cell, cell_at, squash, tidy

Codes = Mapping[float | str, str]  # for a missing value, as numbers or in lower case, with what each means
_TEXTS = ("person", "visit", "event")  # in which 01 is not 1


class RowRefused(ValueError):
    """Raised by a conversion to leave out the whole row. A plain `ValueError` leaves out one value."""


@dataclass(frozen=True)
class Field:
    """One way to get a variable from a row. Of several for one variable, the first that gives a value is used.

    Beside those of a `Visit`, the variables are `person`, `visit` (its code), `day` (from entry, in a study without
    dates), `label`, `birth`, `entry_age`, `scan`, `series`, `report`, `fold`, `icv_ml`, `brain_fraction`, REDCap's
    `event`, `instrument` and `instance`, and `keep`, which only refuses.
    """

    variable: str
    columns: str  # joined by +, where several are converted together
    convert: Callable[..., object] | None = None  # from the cells as text, numbers in their shortest form
    missing: tuple[float, ...] | None = None  # in place of the layout's
    reasons: Codes = field(default_factory=dict)  # missing codes that say why, and are listed
    skips_questions: bool = False  # `convert` gets blanks and missing codes too, since the form skips questions

    @property
    def keys(self) -> list[str]:
        return [squash(column) for column in self.columns.split("+")]


def each_of(variable: str, columns: str, convert: Callable[..., object] | None = None) -> tuple[Field, ...]:
    """For a column that has had several names, parted by commas."""
    return tuple(Field(variable, name.strip(), convert) for name in columns.split(","))


def coded(codes: Mapping[str, object]) -> Callable[[str], object]:
    """Each key is a pattern."""

    def convert(text: str) -> object:
        for pattern, value in codes.items():
            if re.fullmatch(pattern, text, re.IGNORECASE):
                return value
        raise ValueError("is not one of this column's codes")

    return convert


def total(most: float) -> Callable[..., float]:
    """The sum of items that each run from 0 to `most`."""

    def convert(*items: str) -> float:
        if not all(0 <= number(item) <= most for item in items):
            raise ValueError(f"has an item outside 0 to {most:g}")
        return sum(map(number, items))

    return convert


def number(text: str) -> float:
    if not re.fullmatch(r"-?\d+(\.\d+)?", text):
        raise ValueError("is not a number")
    return float(text)


def calendar_day(year: str, month: str, day: str) -> datetime.date:
    try:
        return datetime.date(int(year), int(month), int(day))
    except (ValueError, OverflowError):
        raise ValueError("is not a day of the calendar") from None


sex_by_code = coded({"1|m|male": "male", "2|f|female": "female"})


class Value(NamedTuple):
    value: Any
    origin: str  # "table row 4, column MMSE"


class Fault(NamedTuple):
    """A bad row or a mistake refuses a report. An unread cell costs its value, and a note costs nothing."""

    kind: Literal["bad row", "mistake", "unread", "note"]
    column: Column
    origin: str
    text: str

    @property
    def refuses(self) -> bool:
        return self.kind in ("bad row", "mistake")

    @property
    def sentence(self) -> str:
        return self.text[0].upper() + self.text[1:]

    def __str__(self) -> str:
        return f"{self.origin}: {self.text}"


@dataclass
class RowValues:
    values: dict[str, Value] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)  # the columns that are filled, are not read, and may be evidence

    def get(self, variable: str) -> Any:
        return self.values[variable].value if variable in self.values else None

    def without(self, variables: Collection[str | None]) -> "RowValues":
        values = {variable: value for variable, value in self.values.items() if variable not in variables}
        return replace(self, values=values, faults=[f for f in self.faults if f.column.variable not in variables])

    def __or__(self, other: "RowValues") -> "RowValues":
        return RowValues(self.values | other.values, self.faults + other.faults, self.ignored + other.ignored)

    @property
    def problems(self) -> list[str]:
        return [str(fault) for fault in self.faults if fault.refuses]

    @property
    def warnings(self) -> tuple[Finding, ...]:
        messages = {str(fault): fault.column.variable or "" for fault in self.faults if not fault.refuses}
        return tuple(
            Finding(severity="warning", message=text[0].upper() + text[1:], about="input", evidence=(of,), code="cell")
            for text, of in messages.items()
        )

    def visit(self, markers: Collection[str]) -> Visit:
        """Of a row that has no `problems`."""
        known = [name for name in self.values if name in (*READABLE, *markers) and self.get(name) is not None]
        unread = [fault.column.name for fault in self.faults if fault.kind == "unread"] + self.ignored
        return Visit(
            **{name: self.get(name) for name in known if name not in markers},
            markers={name: self.get(name) for name in markers if name in known},
            origins={name: self.values[name].origin for name in known},
            unread=tuple(dict.fromkeys(unread)),
        )


@dataclass(frozen=True)
class FieldReader:
    """A field of one table. It remembers its results, since most columns hold few different cells."""

    source: Field
    column: Column
    indices: Sequence[int]  # of its cells in a row
    notation: Notation
    markers: Mapping[str, str] = field(default_factory=dict)
    is_strict: bool = True  # a cell that cannot be read is a mistake
    doubt: str = ""  # why no cell of its column can be trusted
    _known: dict[tuple[Cell, ...], object] = field(default_factory=dict, init=False)

    def read(self, cells: tuple[Cell, ...]) -> object:
        if cells not in self._known:
            value = self._parse(cells)
            if value is not None and self.doubt:
                raise NotUsable(self.doubt)
            self._known[cells] = value
        return self._known[cells]

    def fault(self, cells: tuple[Cell, ...], origin: str, error: ValueError) -> Fault:
        variable = self.source.variable
        subject = (variable != "birth" and quoted(" ".join(map(str, cells)), variable)) or "the value"
        if isinstance(error, RowRefused):
            return Fault("bad row", self.column, origin, f"{subject} {error}.")
        if self.is_strict and not isinstance(error, NotUsable):
            return Fault("mistake", self.column, origin, f"{subject} {error}.")
        kind: Literal["note", "unread"] = "note" if isinstance(error, MissingCode) else "unread"
        return Fault(kind, self.column, origin, f"{subject} {error}. It was not used.")

    def _parse(self, cells: tuple[Cell, ...]) -> object:
        source, texts = self.source, [tidy(str(cell)) for cell in cells]
        numbers = [plain_number(cell, self.notation.decimal_mark) for cell in cells]
        codes = [text.lower() if each is None else each for text, each in zip(texts, numbers, strict=True)]
        if reason := next((source.reasons[code] for code in codes if code in source.reasons), None):
            raise MissingCode(reason)
        absent = [code in (source.missing or ()) or is_missing(str(code)) for code in codes]
        if source.variable != "id" and (all(absent) or (any(absent) and not source.skips_questions)):
            return None
        if source.convert is None:
            return parse_value(cells[0], self.column, self.notation, self.markers)
        if source.variable in _TEXTS:
            texts = [parse_id(cell) or "" for cell in cells]
        else:
            texts = [text if each is None else f"{each:.12g}" for text, each in zip(texts, numbers, strict=True)]
        value = source.convert(*(year_first(text, self.notation.date_order) for text in texts))
        if value is None or isinstance(value, datetime.date) or source.variable not in READABLE:
            return value
        return parse_value(value if isinstance(value, float) else str(value), self.column, self.notation, self.markers)


def read_row(row: Sequence[Cell], readers: Sequence[FieldReader], origin_of: Callable[[str], str]) -> RowValues:
    """`origin_of` tells where the cell of a named column is."""
    found = RowValues()
    for reader in readers:
        if reader.source.variable in found.values:
            continue
        cells = tuple(cell_at(row, index) for index in reader.indices)
        try:
            if (value := reader.read(cells)) is not None:
                found.values[reader.source.variable] = Value(value, origin_of(reader.column.name))
        except ValueError as error:
            found.faults.append(reader.fault(cells, origin_of(reader.column.name), error))
    return found
