"""A table's rows to each visit's values, by what the whole table shows of its notation, missing codes and scales."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial

from emad.catalogue.measure import LaboratoryValue, Number
from emad.catalogue.variables import LAWTON, VARIABLES
from emad.core.visit import LABORATORY_UNITS, NUMERIC
from emad.readers.tables.cell_values import is_missing, parse_value
from emad.readers.tables.clinical_table import Table
from emad.readers.tables.codebook import GRADES, Description, code_of, decoded_cell
from emad.readers.tables.column_meanings import sampled_cells
from emad.readers.tables.column_names import OUT_OF_FIVE, Column, is_strict, may_be_evidence, name_key
from emad.readers.tables.fields import Codes, Fault, Field, FieldReader, RowValues, Value, read_row
from emad.readers.tables.notation import CONCENTRATION, Notation, date_order, decimal_mark, plain_number
from emad.readers.tables.registry_exports import MISSING_CODES, Total, join_events, totals_of
from emad.readers.tables.sheets import Cell, cell_at, squash, tidy

_NOT_MEASURED = ("date", "apoe", "sex", *(row.assay for row in VARIABLES.values() if row.assay))
# The usual codes for "not known". One that is out of a variable's range is an impossible value.
_USUAL_CODES = {88, 95, 96, 97, 98, 99, 888, 995, 996, 997, 998, *LaboratoryValue.missing_codes}
_SLIPS = 0.05  # fewer impossible numbers than this share of a column are slips of the hand
_NOT_KNOWN = r"(?:missing|unknown|not (?:done|known|tested|assessed|available|applicable)|no data|refused|n/a)"
_DECLARED_CODE = re.compile(
    rf"(?<![\w.])(-?\d+) ?(?:=|:|means|is|for) ?{_NOT_KNOWN}|{_NOT_KNOWN}[a-z ]{{0,20}}(?:=|:|as) ?(-?\d+)",
    re.IGNORECASE,
)


def read_visit_rows(table: Table, id_index: int | None, numbers: Iterable[int]) -> dict[int, RowValues]:
    """The visits that these rows give, by row number."""
    readers = field_readers(table)
    totals = list(totals_of(table.columns, table.guide.codebook)) if table.export.form_status else []
    has_events = any(column.role in ("event", "instrument") for column in table.columns)
    ids = {} if id_index is None else table.ids(id_index)
    people = defaultdict(list)
    for number in numbers:
        people[ids.get(number, number)].append(number)  # a row without an id stands alone
    visits: dict[int, RowValues] = {}
    for own in people.values():
        rows = {number: _row_values(table, number, own, readers, totals) for number in own}
        for number in ids.keys() & own:
            rows[number].values["id"] = Value(ids[number], table.origin(number, table.columns[id_index or 0].name))
        visits |= join_events(rows) if has_events else rows
    return dict(sorted(visits.items()))


def _row_values(
    table: Table, number: int, own: list[int], readers: list[FieldReader], totals: list[Total]
) -> RowValues:
    """`own` are all of this person's rows."""
    row, ignored = list(table.rows[number]), []
    for index, (column, cell) in enumerate(zip(table.columns, row, strict=False)):
        if cell == "" and column.role and squash(column.name) in table.export.asked_once:
            row[index] = next(filter(None, (cell_at(table.rows[other], index) for other in own)), "")
        elif cell != "" and column.is_ignored and _is_filled(column, cell) and may_be_evidence(column.name):
            ignored.append(column.name)
    found = read_row(row, readers, partial(table.origin, number))
    for total in totals:
        found = total.checked(found, row)
    named = max(index for index, column in enumerate(table.columns, 1) if column.name)
    if not named <= len(row) <= len(table.columns):
        text = (
            f"it has {len(row)} cells and the header has {len(table.columns)}, so values may be in the wrong "
            "columns. Give each column a cell, and put quotation marks around a cell that holds the separator."
        )
        found.faults = [Fault("bad row", Column(""), table.place(number), text)]
    return replace(found, ignored=ignored + table.filled_on_other_sheets(number))


def _is_filled(column: Column, cell: Cell) -> bool:
    code = code_of(tidy(str(cell)))
    is_unticked = column.item == "checkbox" and code in (0, "unchecked")
    return not (is_missing(str(code)) or code in MISSING_CODES or is_unticked)


def field_readers(table: Table) -> list[FieldReader]:
    """For the columns that are known by name, and then for the fields that a layout declares."""
    markers = table.guide.markers
    measured = (i for i, column in enumerate(table.columns) if (column.variable or column.role) in (*NUMERIC, *markers))
    mark = decimal_mark((cell for index in measured for cell in table.cells(index).values()), table.sheet.decimal_mark)
    readers = []
    for index, column in enumerate(table.columns):
        if column.variable and column.variable != "id" and table.indices(column.variable) == [index]:
            readers.append(FieldReader(Field(column.variable, column.name), column, [index], Notation(mark), markers))
    places = {squash(column.name): index for index, column in enumerate(table.columns) if column.role}
    for field in (field for field in table.export.fields if places.keys() >= set(field.keys)):
        indices = [places[key] for key in field.keys]
        column = Column("+".join(table.columns[index].name for index in indices), field.variable)
        readers.append(FieldReader(field, column, indices, Notation(mark), markers))
    fitted = (_fitted(reader, table) for reader in readers)
    return [each for reader in fitted for each in on_lawton_scales(reader, table.cells(reader.indices[0]).values())]


def _fitted(reader: FieldReader, table: Table) -> FieldReader:
    """To the table's codes, to its order of day and month, and to what its numbers show of their scale."""
    source, column, index = reader.source, reader.column, reader.indices[0]
    if source.variable not in (*VARIABLES, *reader.markers, "date"):
        return reader
    cells = sampled_cells(table.rows, index)
    described = table.guide.codebook.get(squash(column.name), Description())
    source = replace(source, reasons={**_missing_codes(reader, table), **source.reasons})
    if source.variable in VARIABLES and source.variable not in reader.markers and not source.convert:
        is_option = source.variable in GRADES or source.variable not in NUMERIC
        if described.levels or (is_option and table.export.has_labels):
            levels = Description() if any(map(described.has_label, cells)) else described
            source = replace(source, convert=partial(decoded_cell, source.variable, levels))
    if source.variable in LABORATORY_UNITS and (unit := CONCENTRATION.search(f"{column.name} {described.unit}")):
        column = replace(column, unit=unit[0])
    order = date_order(column.name, set(table.cells(reader.indices[-1]).values()))
    notation = replace(reader.notation, date_order=order or table.export.date_order)
    is_refusing = is_strict(column, reader.markers) and not source.convert
    reader = replace(reader, source=source, column=column, notation=notation, is_strict=is_refusing)
    is_settled = described.levels or described.unit or table.columns[index].role or source.variable in _NOT_MEASURED
    return reader if is_settled else replace(reader, doubt=_scale_doubt(reader, cells, "cdr_sb" in table.given))


def _missing_codes(reader: FieldReader, table: Table) -> Codes:
    usual, unit = possible_codes(reader.column, reader.markers)
    declared = (float(first or second) for text in table.remarks for first, second in _DECLARED_CODE.findall(text))
    advice = "If it was measured, write it with its unit"
    return {
        **{code: f"is a usual code for a missing value. {advice}: {code:g} {unit}" for code in usual},
        **dict.fromkeys((*MISSING_CODES, *(reader.source.missing or ())), "is a code for a missing value"),
        **dict.fromkeys(declared, "is the table's code for a missing value"),
    }


def on_lawton_scales(reader: FieldReader, cells: Iterable[Cell]) -> list[FieldReader]:
    """A Lawton IADL that is written as "4/5" is of five items."""
    is_lawton = reader.source.variable == "iadl" and "iadl" not in reader.markers
    if not (is_lawton and any(OUT_OF_FIVE.search(tidy(str(cell))) for cell in cells)):
        return [reader]
    sources = (replace(reader.source, variable=scale, convert=partial(_lawton_score, scale)) for scale in LAWTON)
    return [replace(reader, source=s, column=replace(reader.column, variable=s.variable), doubt="") for s in sources]


def _lawton_score(scale: str, text: str) -> str | None:
    """None for a score on the other scale."""
    if scale == "iadl" and plain_number(text) in range(6):
        raise ValueError(
            "may be out of 5 or of 8, since its column has scores out of 5. Write it with its scale, as in 4/8"
        )
    return text if bool(OUT_OF_FIVE.search(text)) == (scale == "iadl_of_5") else None


def possible_codes(column: Column, markers: Mapping[str, str]) -> tuple[Collection[float], str]:
    """The missing codes that lie in a variable's range, and the unit that marks such a number as measured."""
    if column.variable and column.variable in markers:
        unit = markers[column.variable]
        return (LaboratoryValue.missing_codes if unit else ()), column.unit or unit
    variable = VARIABLES.get(column.variable or "")
    if variable and variable.unit and isinstance(variable.values, Number | LaboratoryValue):
        return variable.values.missing_codes, column.unit or variable.unit
    return (), ""


def _scale_doubt(reader: FieldReader, cells: list[str], has_sum_of_boxes: bool) -> str:
    """A column with many impossible numbers holds another measure, and then its possible ones are wrong too."""
    column, notation, markers = reader.column, reader.notation, reader.markers
    numbers = 0
    impossible: list[float] = []
    for cell, count in Counter(cells).items():
        number = plain_number(cell, notation.decimal_mark)
        if number is None or number < 0 or number in _USUAL_CODES or number in reader.source.reasons:
            continue
        numbers += count
        try:
            parse_value(cell, column, notation, markers)
        except ValueError:
            impossible += [number] * count
    if column.variable == "cdr" and not has_sum_of_boxes and "glob" not in name_key(column.name):
        sums = [number for number in impossible if number <= 18 and number % 0.5 == 0]
        if sums and len(sums) >= numbers * _SLIPS:
            examples = " and ".join(f"{number:g}" for number in list(dict.fromkeys(sums))[:2])
            return (
                f"may be a sum of boxes, since the column holds {examples}, which no global CDR can be. "
                "Name the column cdr_sb or cdr_global"
            )
    # Where impossible cells refuse their rows they are soon mended. Elsewhere a few are reason enough for doubt.
    enough = max(2, numbers / 2) if is_strict(column, markers) else numbers * _SLIPS
    if numbers > 1 and len(impossible) >= enough:
        return f"may be on another scale, since {len(impossible)} of the column's {numbers} numbers are impossible"
    return ""
