"""A clinical table to visits: every row for a batch, or one person's rows, with `--set` options, for a report."""

import datetime
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType

from emad.catalogue.variables import LAWTON
from emad.core.cells import SCAN_COLUMNS
from emad.core.errors import ClinicalError, EmadError
from emad.core.evidence import Finding
from emad.core.files import StrPath
from emad.core.visit import Visit
from emad.readers.tables.cell_values import parse_id
from emad.readers.tables.clinical_table import Guide, Table, read_table
from emad.readers.tables.codebook import read_dictionary
from emad.readers.tables.column_meanings import sampled_cells
from emad.readers.tables.column_names import Corrections, nearest_name
from emad.readers.tables.fields import RowValues, Value
from emad.readers.tables.notation import parse_date
from emad.readers.tables.table_files import naming
from emad.readers.tables.table_values import read_visit_rows
from emad.readers.tables.typed_values import read_options


@dataclass(frozen=True)
class Row:
    """One visit of a batch: its values, or why there are none."""

    id: str
    place: str  # "table row 4"
    visit: Visit | EmadError
    scan: Path | None
    series: int | None
    findings: tuple[Finding, ...] = ()  # about this row alone
    date: datetime.date | None = None
    variables: frozenset[str] = frozenset()  # those that its table has a column for, "scan" among them
    scan_cell: str = ""  # as the table names the scan


def read_rows(
    path: Path,
    markers: Mapping[str, str],
    corrections: Corrections = MappingProxyType({}),
    dictionary: StrPath | None = None,
) -> tuple[list[Row], list[Finding]]:
    """Every visit. A fault of the whole table is raised; a fault of one row stays with that row."""
    table = read_table(path, Guide(markers, read_dictionary(dictionary), corrections))
    if problems := table.repeated_columns(path.name) + _column_problems(table, path, corrections):
        raise ClinicalError("\n".join(problems))
    id_index, word = table.id_indices[0], table.sheet.row_word
    visits = read_visit_rows(table, id_index, table.rows)
    unclear = {number: "has no id. Give it one." for number, row in visits.items() if not row.get("id")}
    for number, below in table.rows_without_id_below(id_index).items():
        unclear[number] = f"may go on in {word} {below}, which has no id. Give each {word} its id."
    for numbers in table.people(id_index).values():
        unclear |= _unordered_visits({number: visits[number] for number in numbers if number in visits}, word)
    variables = frozenset(table.given)
    if "iadl" in variables:  # a column of either scale may hold the other
        variables |= set(LAWTON)
    rows = []
    for number, row in visits.items():
        place, cell = table.place(number), row.get("scan") or ""
        problems = [f"{place} {unclear[number]}"] if number in unclear else row.problems
        visit = ClinicalError("\n".join(problems)) if problems else row.visit(markers)
        scan = _scan_path(path, cell) if cell else None
        person = row.get("id") or ""
        rows.append(Row(person, place, visit, scan, row.get("series"), row.warnings, row.get("date"), variables, cell))
    return rows, _ignored_columns(table)


def _column_problems(table: Table, path: Path, corrections: Corrections) -> list[str]:
    problems = [] if table.indices("id") else [f"{path.name} has no id column, which names each report's folder."]
    if len(table.indices("scan")) > 1:
        problems.append(f"{path.name} has several scan columns. Keep one.")
    for index, column in enumerate(table.columns if not table.indices("scan") else ()):
        cells = sampled_cells(table.rows, index)[:5] if column.variable is None and index not in corrections else []
        if any(_names_a_scan(path, cell) for cell in cells):
            problems.append(f"{path.name}: column {column.name} seems to hold the scans. Name it scan, or remove it.")
    return problems


def _names_a_scan(table: Path, cell: str) -> bool:
    is_path = len(cell) < 250 and any(mark in cell for mark in "/\\") and _scan_path(table, cell).exists()
    return is_path or cell.lower().endswith((".nii", ".nii.gz", ".mgz", ".zip"))


def _scan_path(table: Path, cell: str) -> Path:
    """Relative to the table. Tables made on Windows part folders with a backslash."""
    return table.parent / cell.strip('"').replace("\\", "/")


@dataclass(frozen=True)
class PersonsRows:
    visit: Visit  # the one to report on
    findings: tuple[Finding, ...]
    earlier: tuple[Visit, ...] = ()  # in order of date
    later: tuple[Visit, ...] = ()  # those that can be read. Only their lasting facts bear on the visit
    options: frozenset[str] = frozenset()  # the variables that were set by name


def read_visit(
    table: Path | None, person: str | None, settings: Sequence[str], markers: Mapping[str, str] = MappingProxyType({})
) -> tuple[Visit, list[Finding]]:
    """The latest of `read_visits`."""
    rows = read_visits(table, person, settings, markers)
    return rows.visit, list(rows.findings)


def read_visits(
    table: Path | None,
    person: str | None,
    settings: Sequence[str],
    markers: Mapping[str, str] = MappingProxyType({}),
    date: str | None = None,
    dictionary: StrPath | None = None,
) -> PersonsRows:
    """The visit of `date` or else the latest; or a `ClinicalError` that lists every problem up to that visit.

    `settings` are NAME=VALUE strings, which override its cells. `markers` gives the unit of each extra marker.
    """
    person, wanted = parse_id(person or ""), _wanted_date(date, table)
    options, named, problems = read_options(settings, markers)
    # A column of either Lawton scale may hold the other.
    overridden = named.union(LAWTON if named.difference(markers).intersection(LAWTON) else ())
    overridden -= markers.keys() - named
    own, findings = RowValues(), []
    earlier: list[RowValues] = []
    later: list[RowValues] = []
    if table is not None:
        try:
            found = read_table(table, Guide(markers, read_dictionary(dictionary)))
            problems += found.repeated_columns(table.name, overridden)
            with naming(table):
                visits = read_visit_rows(found, *_choose_rows(found, person))
                earlier, own, later = _around(wanted, visits, found)
            findings = _ignored_columns(found)
        except ClinicalError as error:
            problems.append(str(error))
    own = own.without(overridden) | options
    if problems := problems + [problem for row in (*earlier, own) for problem in row.problems]:
        raise ClinicalError("\n".join(problems))
    if person and not own.get("id"):
        own.values["id"] = Value(person, "--id")
    if earlier and not (own.get("date") and own.get("date") > earlier[-1].get("date")):
        last = earlier[-1].get("date")
        raise ClinicalError(f"--set date must lie after the visit of {last}. Choose a visit with --date.")
    before, after = (tuple(row.visit(markers) for row in rows if not row.problems) for rows in (earlier, later))
    return PersonsRows(own.visit(markers), (*own.warnings, *findings), before, after, frozenset(named))


def _wanted_date(text: str | None, table: Path | None) -> datetime.date | None:
    if text is not None and table is None:
        raise ClinicalError("--date chooses a visit in a table. Without one, give the date with --set date=2024-03-15.")
    try:
        return None if text is None else parse_date(text, None)
    except ValueError as error:
        raise ClinicalError(f"--date {error}.") from None


def _around(
    wanted: datetime.date | None, visits: dict[int, RowValues], table: Table
) -> tuple[list[RowValues], RowValues, list[RowValues]]:
    """The visits before the wanted one, that visit, and those after it."""
    for number, why in _unordered_visits(visits, table.sheet.row_word).items():
        if wanted is None or (visits[number].get("date") or wanted) <= wanted:
            raise ClinicalError(f"{table.sheet.row_word} {number} {why}")
    in_order = sorted((row.without(SCAN_COLUMNS) for row in visits.values()), key=lambda row: row.get("date"))
    dates = [row.get("date") for row in in_order]
    if wanted and wanted not in dates:
        known = ", ".join(map(str, filter(None, dates)))
        raise ClinicalError(f"has no visit of this person on {wanted}. Their dates: {known or 'none'}.")
    place = dates.index(wanted) if wanted else len(dates) - 1
    return in_order[:place], in_order[place], in_order[place + 1 :]


def _choose_rows(table: Table, person: str | None) -> tuple[int | None, list[int]]:
    """The column that has the person's id, and their rows."""
    word = table.sheet.row_word
    people = {index: found for index in table.id_indices if (found := table.people(index))}
    if len(table.rows) == 1 and not (person and people):
        return next(iter(people), None), list(table.rows)
    if not table.id_indices:
        raise ClinicalError(f"has {len(table.rows)} {word}s and no id column. Add one, and choose with --id.")
    if person is None:
        raise ClinicalError(f"has {len(table.rows)} {word}s. Choose one person with --id.")
    index = next((index for index, found in people.items() if person in found), None)
    if index is None:
        ids = ((name, numbers[0]) for found in people.values() for name, numbers in found.items())
        hints = (f" {word.title()} {number} has {name}." for name, number in ids if _alike(name, person))
        raise ClinicalError(f"has no {word} with the id {person}.{next(hints, '')}")
    numbers = sorted({number for found in people.values() for number in found.get(person, ())})
    followed = table.rows_without_id_below(index)
    if below := next((followed[number] for number in numbers if number in followed), None):
        raise ClinicalError(f"has no id in {word} {below}, which may be another visit of {person}. Give it its id.")
    return index, numbers


def _alike(first: str, second: str) -> bool:
    """Equal but for letter case, or what a spreadsheet does to an id that looks like a number."""
    return len({name.casefold().lstrip("0").removesuffix(".0") for name in (first, second)}) == 1


def _unordered_visits(visits: Mapping[int, RowValues], row_word: str) -> dict[int, str]:
    """Those of one person's rows that have no place among the others, and why."""
    if len(visits) < 2:
        return {}
    listed = f"{row_word}s {', '.join(map(str, list(visits)[:10]))}{'…' if len(visits) > 10 else ''}"
    counts = Counter(row.get("date") for row in visits.values())
    why = {}
    for number, row in visits.items():
        if fault := next((fault for fault in row.faults if fault.column.variable == "date"), None):
            why[number] = f"has no date that can be read: {fault.text}"
        elif not row.get("date"):
            advice = "Give each visit its date, such as 2024-03-15."
            why[number] = f"shares its id with another ({listed}), and has no date. {advice}"
        elif counts[row.get("date")] > 1:
            why[number] = f"shares its id and its date with another ({listed}). Keep one {row_word} for each visit."
    return why


def _ignored_columns(table: Table) -> list[Finding]:
    """A warning for each column that may have been meant for a variable, and one note for the rest."""
    word = table.sheet.column_word
    warnings, unknown = [], []
    for index, column in enumerate(table.columns):
        if not column.is_ignored:
            continue
        if column.doubt:
            warnings.append(f"The table's {word} {column.name} was ignored: {column.doubt}.")
        elif not column.item and (nearest := nearest_name(column.name, table.guide.markers)):
            warnings.append(f"The table's {word} {column.name} was ignored. The nearest known name is {nearest}.")
        elif column.name or any(table.cells(index).values()):
            unknown.append(column.name or f"number {index + 1}, which has no name")
    notes = [f"The table's ignored {word}s, like no known name: {'; '.join(unknown)}."] if unknown else []
    if table.sheet_count > 1:
        parts = "parts" if table.sheet.is_json else "sheets"
        notes.append(f"Only one of the file's {table.sheet_count} {parts} was read: the one with the clinical values.")
    findings = [Finding(severity="warning", message=text, about="input", code="column") for text in warnings]
    return findings + [Finding(severity="info", message=text, about="input", code="column") for text in notes]
