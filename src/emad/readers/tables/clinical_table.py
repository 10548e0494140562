"""Finding the one table of clinical values among a file's sheets: its columns, its rows, and whose each row is."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path

from emad.core.cells import SCAN_COLUMNS
from emad.core.errors import ClinicalError
from emad.core.visit import READABLE
from emad.readers.tables.cell_values import parse_id
from emad.readers.tables.codebook import Codebook
from emad.readers.tables.column_meanings import name_columns
from emad.readers.tables.column_names import Column, Corrections, is_strict, name_column, name_key
from emad.readers.tables.fields import Field
from emad.readers.tables.registry_exports import Export, as_exported, export_of
from emad.readers.tables.sheet_layout import is_sideways, lay_out
from emad.readers.tables.sheets import UNCALCULATED, Cell, Meaning, Rows, Sheet, cell_at, squash
from emad.readers.tables.table_files import naming, read_sheets

_MAX_ID_COLUMNS = 10
_NO_ID = re.compile(rf"""["'“”〃]+|-+|ditto|{UNCALCULATED}""", re.IGNORECASE)


@dataclass(frozen=True)
class Guide:
    """What the user or a data set says of a table, beside what the table shows."""

    markers: Mapping[str, str]  # the unit of each that a cut-off file adds
    codebook: Codebook = field(default_factory=dict)
    corrections: Corrections = field(default_factory=dict)
    fields: tuple[Field, ...] = ()  # for the columns that a cohort has and a report has not
    any_size: bool = False  # as a text file of a cohort may be, from no rows up


@dataclass(frozen=True)
class Table:
    sheet: Sheet
    columns: list[Column]
    rows: Rows
    remarks: list[str]
    export: Export  # with only those fields whose columns the table has
    guide: Guide
    sheet_count: int = 1  # how many of the file's sheets hold anything
    label: str = "table"  # for a report, never the file's name, which may be a patient's
    unread_sheets: tuple["Table", ...] = ()  # the file's other tables that have variables, none of them strict

    def cells(self, index: int) -> dict[int, Cell]:
        """One column, by row number."""
        return {number: row[index] for number, row in self.rows.items() if index < len(row)}

    def indices(self, variable: str) -> list[int]:
        return [index for index, column in enumerate(self.columns) if column.variable == variable]

    def place(self, number: int) -> str:
        return f"{self.label} {self.sheet.row_word} {number}"

    def origin(self, number: int, column: str) -> str:
        return f"{self.place(number)}, {self.sheet.column_word} {column}"

    @cached_property
    def id_indices(self) -> list[int]:
        """The id columns, the one that names reports first. A column called "Patient" may hold names, so it yields."""
        return sorted(self.indices("id"), key=lambda index: not name_key(self.columns[index].name).endswith("id"))

    def ids(self, index: int) -> dict[int, str]:
        """By row number, for the rows that have one in this column."""
        ids = {number: parse_id(cell) or "" for number, cell in self.cells(index).items()}
        if self.export.has_labels and all(re.fullmatch(r"(\d+\.0)?", person) for person in ids.values()):
            ids = {number: person.removesuffix(".0") for number, person in ids.items()}  # as pandas saves an export
        return {number: person for number, person in ids.items() if person and not _NO_ID.fullmatch(person)}

    def people(self, index: int) -> dict[str, list[int]]:
        """The rows of each person in this id column, which are that person's visits."""
        people = defaultdict(list)
        for number, person in self.ids(index).items():
            people[person].append(number)
        return dict(people)

    def rows_without_id_below(self, index: int) -> dict[int, int]:
        """For a row with an id, the row without one that follows it: clinics write an id once for several visits."""
        ids = self.ids(index)
        return {above: below for above, below in pairwise(self.rows) if above in ids and below not in ids}

    def filled_on_other_sheets(self, number: int) -> list[str]:
        """The headers of the variables that an unread sheet gives for this row's person."""
        ids = [parse_id(cell_at(self.rows[number], index)) for index in self.id_indices]
        return [name for other in self.unread_sheets for each in (None, *ids) for name in other.filled_by_id[each]]

    @cached_property
    def filled_by_id(self) -> dict[str | None, dict[str, None]]:
        """The headers of each person's filled variables. A table without ids may be anyone's, and has them by None."""
        clinical = [(index, column) for index, column in enumerate(self.columns) if column.variable in self.variables]
        filled: dict[str | None, dict[str, None]] = defaultdict(dict)
        for row in self.rows.values():
            people: list[str | None] = [parse_id(cell_at(row, index)) or "" for index in self.id_indices]
            for person in people or [None]:
                filled[person] |= {column.name: None for index, column in clinical if cell_at(row, index) != ""}
        return filled

    @property
    def given(self) -> set[str]:
        """All that it has a column for."""
        declared = {each.variable for each in self.export.fields if each.variable in READABLE}
        return declared | {column.variable for column in self.columns if column.variable}

    @property
    def variables(self) -> set[str]:
        """The clinical ones."""
        return self.given - {"id", "date", *SCAN_COLUMNS}

    @property
    def strict_variables(self) -> set[str]:
        return self.variables & {column.variable for column in self.columns if is_strict(column, self.guide.markers)}

    def repeated_columns(self, file: str, overridden: Collection[str] = ()) -> list[str]:
        """A problem for each variable that has several."""
        names = defaultdict(list)
        for column in self.columns:
            if column.variable not in (None, "id", *SCAN_COLUMNS, *overridden):
                names[column.variable].append(column.name)
        return [
            f"{file}: the {self.sheet.column_word}s {' and '.join(own[:5])} give one variable, {variable}. Keep one."
            for variable, own in names.items()
            if len(own) > 1
        ]


def read_table(path: Path, guide: Guide) -> Table:
    keys = {key for each in guide.fields if each.variable == "person" for key in each.keys}

    @cache
    def meaning(name: str) -> str | None:
        return "id" if squash(name) in keys else name_column(name, guide.markers).variable

    sheets = [sheet for sheet in read_sheets(path, meaning, guide.any_size) if sheet.rows]
    with naming(path):
        if not sheets:
            raise ClinicalError("is empty.")
        uncorrected = replace(guide, corrections={})
        tables = [_table_of(sheet, path, meaning, uncorrected) for sheet in sheets if not sheet.hidden]
        for hidden in (sheet for sheet in sheets if sheet.hidden):
            with suppress(ClinicalError):  # it is not read, so its layout may be anything
                tables.append(_table_of(hidden, path, meaning, uncorrected))
        table = _choose([table for table in tables if table], sheets, meaning, guide.markers)
        if guide.corrections and (corrected := _table_of(table.sheet, path, meaning, guide)):
            table = replace(corrected, unread_sheets=table.unread_sheets)
        if not (table.rows or guide.any_size):
            raise ClinicalError("has a header but no values below it.")
        _refuse_tables_side_by_side(table)
    return replace(table, sheet_count=len(sheets))


def _table_of(sheet: Sheet, path: Path, meaning: Meaning, guide: Guide) -> Table | None:
    layout = lay_out(sheet, meaning)
    if layout is None:
        return None
    names = [parts[-1] if parts else "" for parts in layout.headings]
    free = {squash(name) for index, name in enumerate(names) if index not in guide.corrections}
    export = export_of(names)
    fields = tuple(each for each in (*guide.fields, *export.fields) if free.issuperset(each.keys))
    export = replace(export, fields=fields)
    remarks = [path.stem, sheet.name, *layout.remarks]
    columns = name_columns(layout.headings, layout.body, remarks, guide.markers, guide.corrections)
    columns = as_exported(columns, names, layout.body, export, guide.codebook, guide.corrections)
    counts = Counter(column.variable for column in columns)
    for index, column in enumerate(columns):
        if counts[column.variable] > 1 and not is_strict(column, guide.markers):  # a strict one's are refused later
            columns[index] = Column(column.name, doubt=f"another column also gives {column.variable}; keep one")
    read = [index for index, column in enumerate(columns) if column.doubt or not column.is_ignored]
    rows = {
        number: row
        for number, row in layout.body.items()
        if any(str(cell_at(row, index)).strip("-–—") for index in read)
    }
    return Table(sheet, columns, rows, layout.remarks, export, guide)


def _choose(tables: list[Table], sheets: list[Sheet], meaning: Meaning, markers: Mapping[str, str]) -> Table:
    visible = [table for table in tables if not table.sheet.hidden]
    with_values = [table for table in visible if table.rows and table.variables]
    main = [table for table in with_values if table.strict_variables] or with_values
    if len(main) > 1:
        names = ", ".join(table.sheet.name or "the top level" for table in main)
        raise ClinicalError(f"has clinical values in several places ({names}). Keep one table.")
    chosen = next(iter(main or visible), None)
    # A hidden sheet without ids holds the lists of a form, and one without further variables is an old copy.
    hidden_tables = [table for table in tables if table.sheet.hidden and table.rows and table.indices("id")]
    for hidden in hidden_tables:
        further = hidden.strict_variables - chosen.variables if chosen else hidden.variables
        if further:
            raise ClinicalError(
                f"has {', '.join(sorted(further))} on the hidden sheet {hidden.sheet.name}. "
                "Move those columns into the visible table, or delete that sheet."
            )
    if chosen is None:
        if any(is_sideways(sheet.rows, meaning) for sheet in sheets):
            raise ClinicalError(
                "lists its variables down a column. Put their names in one row, with a row for each person below."
            )
        raise ClinicalError(
            f"has no known column. Its header needs at least one of: {', '.join([*READABLE, *markers])}."
        )
    others = [*with_values, *(table for table in hidden_tables if table.variables - chosen.variables)]
    return replace(chosen, unread_sheets=tuple(table for table in others if table is not chosen))


def _refuse_tables_side_by_side(table: Table) -> None:
    """Several id columns are several names for each person, unless they begin tables with rows of their own."""
    first, *others = table.indices("id") or [0]
    if len(others) >= _MAX_ID_COLUMNS:
        raise ClinicalError(f"has {len(others) + 1:,} id columns; the limit is {_MAX_ID_COLUMNS}. Keep one.")
    for other in others:
        between = table.columns[first:other]
        is_another_table = any(not column.name for column in between) or any(
            name_key(column.name) == name_key(table.columns[other].name) for column in between
        )
        if is_another_table and table.ids(first) != table.ids(other):
            raise ClinicalError(
                f"has ids in columns {first + 1} and {other + 1} that differ, as two tables side by side would. "
                "Give the sheet one table, with one person in each row."
            )
