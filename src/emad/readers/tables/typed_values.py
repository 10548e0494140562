"""Typed values, from a form's fields or `--set` options, to a `Visit`; and a value back to the text that gives it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from emad.catalogue.variables import LAWTON, VARIABLES
from emad.core.cells import SCAN_COLUMNS
from emad.core.evidence import Finding
from emad.core.visit import READABLE, Reading, Visit
from emad.readers.tables.column_meanings import name_columns
from emad.readers.tables.column_names import Column, nearest_name
from emad.readers.tables.fields import Fault, Field, FieldReader, RowValues, Value, read_row
from emad.readers.tables.notation import Notation, date_order, plain_number
from emad.readers.tables.sheets import tidy
from emad.readers.tables.table_values import on_lawton_scales, possible_codes

Fields = Mapping[str, str]  # the text of each, by variable


@dataclass(frozen=True)
class FormReading:
    visit: Visit | None  # None if a field has a problem
    problems: dict[str, str]  # by variable, worded to stand beside the field
    notes: dict[str, str]  # the same, for what does not stop the report
    findings: tuple[Finding, ...]  # the notes, worded for the report


def read_form(fields: Fields, markers: Mapping[str, str]) -> FormReading:
    """`markers` gives the unit of each marker that a cut-off file adds."""
    typed = RowValues()
    problems: dict[str, str] = {}
    notes: dict[str, str] = {}
    for name, text in fields.items():
        if name not in (*READABLE, *markers):
            problems[name] = f"There is no variable named {name}. If it is from a cut-off file, give emad that file."
            continue
        label = VARIABLES[name].name if name in VARIABLES else name
        own = _read_typed(text, Column(label, name), f"the form's field {label}", markers, typed)
        for fault in own.faults:
            (problems if fault.refuses else notes)[name] = fault.sentence
        typed |= own
    return FormReading(None if problems else typed.visit(markers), problems, notes, typed.warnings)


def read_options(settings: Sequence[str], markers: Mapping[str, str]) -> tuple[RowValues, set[str], list[str]]:
    """The values of NAME=VALUE strings, the variables that they name, and the problems with their names."""
    problems = [f"--set {text}: write NAME=VALUE, such as mmse=27." for text in settings if "=" not in text]
    pairs = [text.split("=", 1) for text in settings if "=" in text]
    columns = name_columns([(tidy(name),) for name, _ in pairs], {1: [cell for _, cell in pairs]}, [], markers, {})
    typed, named = RowValues(), set()
    for column, (_, text) in zip(columns, pairs, strict=True):
        origin = f"--set {column.name}"
        if column.doubt:
            problems.append(f"{origin}: {column.doubt}.")
        elif column.variable is None or column.variable in SCAN_COLUMNS:
            nearest = nearest_name(column.name, markers, cutoff=0)
            problems.append(f"{origin}: there is no such variable. The nearest is {nearest}.")
        else:
            typed |= _read_typed(text, column, origin, markers, typed)
            named.add(column.variable)
    return typed, named, problems


def _read_typed(text: str, column: Column, origin: str, markers: Mapping[str, str], before: RowValues) -> RowValues:
    variable = column.variable or ""
    notation = Notation(".", date_order(column.name, []))
    reader = FieldReader(Field(variable, column.name), column, [0], notation, markers)
    typed = read_row([text], on_lawton_scales(reader, [text]), lambda _: origin)
    if not (typed.values or typed.faults or variable in LAWTON):  # the other scale's field may give a Lawton score
        typed.values[variable] = Value(None, origin)
    if typed.values and plain_number(text) in possible_codes(column, markers)[0]:
        remark = f'"{tidy(text)}" was used as a value, though it is also a usual code for a missing one.'
        typed.faults.append(Fault("note", column, origin, remark))
    for name in typed.values.keys() & before.values.keys():
        if typed.get(name) != before.get(name):
            clash = f"{name} is set twice, to different values. Keep one."
            typed.faults.append(Fault("mistake", column, origin, clash))
    return typed


def as_typed(value: Reading | float | str) -> str:
    """The text that `read_form` reads as this value."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Reading):
        return f"{value.bound or ''}{value.value:.15g}"
    return value if isinstance(value, str) else f"{value:.15g}"
