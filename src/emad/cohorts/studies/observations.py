"""A study's tables to observations: which file is which table, and each row's values, with where they were read."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from emad.catalogue.variables import LASTING, VARIABLES
from emad.cohorts.dropped import Dropped
from emad.cohorts.studies.download import Download
from emad.cohorts.studies.study_layout import Layout, Study
from emad.core.errors import ClinicalError
from emad.core.visit import READABLE
from emad.readers.tables.column_names import Column, name_column
from emad.readers.tables.fields import Field, FieldReader, RowValues, Value, number, read_row
from emad.readers.tables.notation import Notation, date_order
from emad.readers.tables.sheets import squash
from emad.readers.tables.study_tables import StudyTable, read_columns, read_header

logger = logging.getLogger(__name__)
KEYS = ("person", "visit", "date", "day", "keep", "fold", "scan", "series", "event", "instrument", "instance")
_ASSAYS = {name: variable.assay for name, variable in VARIABLES.items() if variable.assay}
# As in All_Subjects_CDR_05Mar2025.csv, and a browser's CDR (1).csv.
_AROUND = r"(all_subjects_|my_table_)?(?:{})([_ -]\d.*)?( ?\(\d+\))?"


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

    @property
    def lasting(self) -> "Observation":
        """What it says of the person at all times."""
        values = {variable: value for variable, value in self.values.items() if variable in ("person", *LASTING)}
        return Observation(replace(self.layout, row_is="person"), self.place, values)


Tables = dict[Path, list[Observation]]  # in order of precedence


def read_download(study: Study, download: Download, dropped: list[Dropped]) -> Tables:
    tables = {}
    for path, layout in _find_tables(study, download, dropped):
        tables[path] = list(read_observations(path, download.name(path), layout, dropped))
        logger.info("%s: read %d rows of %s", study.name, len(tables[path]), download.name(path))
    return tables


def _find_tables(study: Study, download: Download, dropped: list[Dropped]) -> list[tuple[Path, Layout]]:
    """In the order of the study's layouts, after the user's own list of scans."""
    layouts = (scan_list(study), *study.layouts)
    found: dict[str, tuple[Path, Layout]] = {}
    for path in download.tables:
        if path.suffix.lower() == ".txt" and path not in download.roots:
            continue
        try:
            layout = _layout_of(path, layouts)
        except ClinicalError as error:
            if path in download.roots:
                raise ClinicalError(f"{error} {_known(study)}") from None
            dropped.append(Dropped("table", "", download.name(path), str(error)))
            continue
        if (other := found.setdefault(layout.name, (path, layout))[0]) != path:
            raise ClinicalError(f"{other} and {path} are both {layout.name}. Keep one download of it.")
    tables = sorted(found.values(), key=lambda table: layouts.index(table[1]))
    if not any(layout.row_is == "visit" for _, layout in tables):
        raise ClinicalError(f"No table of visits is in {', '.join(map(str, download.roots))}. {_known(study)}")
    return tables


def scan_list(study: Study) -> Layout:
    """The user's own, for scans that do not lie as the study delivers them."""
    fields = (
        Field("person", "id", study.person),
        Field("visit", "visit", str),
        Field("date", "date"),
        Field("day", "day", lambda text: int(number(text))),
        Field("scan", "scan"),
        Field("series", "series"),
    )
    return Layout("scans.csv", fields, "scans", row_is="scan")


def _layout_of(path: Path, layouts: tuple[Layout, ...]) -> Layout:
    for layout in layouts:
        if layout.files and re.fullmatch(_AROUND.format(layout.files), path.stem, re.IGNORECASE):
            return layout
    marked = [(layout, set(map(squash, layout.marks.split("+")))) for layout in layouts if layout.marks]
    header = read_header(path, {key for _, marks in marked for key in marks}) if marked else set()
    for layout, marks in marked:
        if marks <= header:
            return layout
    raise ClinicalError(f"{path.name} is not a table that emad reads for this study.")


def _known(study: Study) -> str:
    names = (f"one with the columns {each.marks}" if each.marks else each.name for each in study.layouts)
    return f"The tables of {study.name} are: {'; '.join(names).replace('+', ', ')}."


def read_observations(path: Path, name: str, layout: Layout, dropped: list[Dropped]) -> Iterator[Observation]:
    """A cell that cannot be read costs its value and no more, and is added to `dropped`."""
    table = read_columns(
        path, {key for field in layout.fields for key in field.keys} | set(map(squash, layout.not_read))
    )
    fields = [field for field in layout.fields if table.names.keys() >= set(field.keys)]
    _check_columns(name, layout, fields, dropped)
    for column, why in layout.not_read.items():
        if squash(column) in table.names:
            dropped.append(Dropped("column", "", f"{name}, column {column}", f"Not read: {why}."))
    ragged = "It has more or fewer cells than the header, so its values may be in the wrong columns."
    dropped += [Dropped("row", "", f"{name}, row {line}", ragged) for line in table.ragged]
    mark = table.decimal_mark()
    readers = [_reader(field, layout, table, mark) for field in fields]
    for line, row in table.rows.items():
        place = f"{name}, row {line}"
        found = read_row(list(row.values()), readers, partial("{}, column {}".format, place))
        yield from observed(found, layout, place, dropped)


def _check_columns(name: str, layout: Layout, fields: list[Field], dropped: list[Dropped]) -> None:
    """Rows that cannot be placed are refused. A variable without a column is only noted."""

    def columns(*variables: str) -> str:
        return " or ".join(field.columns for field in layout.fields if field.variable in variables)

    found = {field.variable for field in fields}
    timed = [("visit", "date", "day")] if layout.files and layout.row_is in ("visit", "sample") else []
    for needed in (("person",), *timed, *([("scan",)] if layout.row_is == "scan" else [])):
        if not found.intersection(needed):
            raise ClinicalError(f"{name} is taken for {layout.name}, and has no column {columns(*needed)}.")
    for variable in (*READABLE, "label"):
        if variable not in (*found, *KEYS) and columns(variable):
            dropped.append(Dropped("column", "", name, f"It has no column {columns(variable)}, for {variable}."))


def _reader(field: Field, layout: Layout, table: StudyTable, mark: str) -> FieldReader:
    name = "+".join(table.names[key] for key in field.keys)
    order = None
    if field.variable == "date":
        order = date_order(name, {row[field.keys[0]] for row in table.rows.values()}) or layout.date_order
    column = Column(name, field.variable, name_column(name, {}).unit)
    source = replace(field, missing=layout.missing) if field.missing is None else field
    return FieldReader(source, column, [list(table.names).index(key) for key in field.keys], Notation(mark, order))


def observed(row: RowValues, layout: Layout, place: str, dropped: list[Dropped]) -> list[Observation]:
    """The row's observation, unless the whole row is left out."""
    values, person = row.values, row.get("person") or ""
    for fault in row.faults:
        if fault.kind == "bad row" or layout.row_is == "scan":  # a scan might join the wrong visit
            dropped.append(Dropped("row", person, fault.origin, fault.sentence))
            return []
    if not person:
        dropped.append(Dropped("row", "", place, "It has no id."))
        return []
    for fault in row.faults:
        instead = f" {used.origin} is used instead." if (used := values.get(fault.column.variable or "")) else ""
        dropped.append(Dropped("value", person, fault.origin, fault.sentence + instead))
    if layout.assay:
        assay = Value(layout.assay, f"{place}, the assay of {layout.name}")
        values = values | {_ASSAYS[variable]: assay for variable in values if variable in _ASSAYS}
    return [Observation(layout, place, values)]
