"""The exports of REDCap, Castor and SPSS: how each is known, and what its own columns, codes, totals and rows mean."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from emad.catalogue.measure import Choice, Number, Text, YesNo
from emad.catalogue.variables import LASTING, VARIABLES
from emad.readers.tables import uds
from emad.readers.tables.cell_values import is_missing
from emad.readers.tables.codebook import GRADES, Codebook, code_of, unit_doubt
from emad.readers.tables.column_meanings import sampled_cells
from emad.readers.tables.column_names import Column
from emad.readers.tables.fields import Fault, Field, RowValues, each_of
from emad.readers.tables.notation import Order, plain_number
from emad.readers.tables.sheets import Cell, Rows, cell_at, squash

# REDCap's standard missing data codes. An export of labels writes "Not asked (NASK)".
_REDCAP_CODES = {
    "ni": "no information", "inv": "invalid", "unk": "unknown", "nask": "not asked", "asku": "asked but unknown",
    "nav": "temporarily unavailable", "msk": "masked", "navu": "not available", "np": "not present",
    "qs": "sufficient quantity", "qi": "insufficient quantity", "trc": "trace", "unc": "unencoded",
    "der": "derived", "pinf": "positive infinity", "ninf": "negative infinity", "oth": "other",
}  # fmt: skip
# Castor writes its code 99 as -99, 01-01-2999, ##USER_MISSING_99## or "Missing (not done)".
_CASTOR_REASONS = ("measurement failed", "not applicable", "not asked", "asked but unknown", "not done")
# None of these can be a value, so they hold in a table that has lost the marks of its system too.
MISSING_CODES = {
    *(text for code, reason in _REDCAP_CODES.items() for text in (code, f"{reason} ({code})")),
    *("not applicable (na)", -999),  # -999 is the usual code of a REDCap project's own
    *(text for code in range(95, 100) for text in (-code, f"01-01-29{code}", f"##user_missing_{code}##")),
    *(f"missing ({reason})" for reason in _CASTOR_REASONS),
    "#null!",  # SPSS's system-missing value. SPSS adds no column, so this is all that its layout has
}
_CHECKBOX = "it is one option of a checkbox question, and so is no score or finding of its own"
_CODES = "its numbers may be the codes of a list of options; export labels, or give REDCap's data dictionary"
_SCORES = [name for name, row in VARIABLES.items() if row.group in ("cognition", "function", "behaviour")]
_INCOMPLETE = ("", 0, "incomplete")  # a form's status is otherwise 1, Unverified, or 2, Complete
_PLACING = {"id", "event", "instrument", "instance"}


@dataclass(frozen=True)
class Export:
    """Each pattern is for a whole column name, in lower case."""

    marks: str
    fields: tuple[Field, ...] = ()
    administrative: str | None = None  # columns that the system adds, and that are no evidence
    form_status: str | None = None  # the column after each form's last field
    checkbox: str | None = None  # one option of a question, which is ticked or not
    has_labels: bool = False  # a cell may hold an option's whole label, such as "0.5 Questionable"
    has_codes: bool = False  # a cell may hold an option's number, which only the project's dictionary explains
    date_order: Order | None = None  # where a column's own dates do not show it
    asked_once: tuple[str, ...] = ()  # columns of a person's first visit, from which later values are computed


REDCAP_LABELS = Export(
    marks=r"record id|event name|repeat instrument|complete\?|.*\(choice=.*",
    fields=(
        *each_of("event", "redcap_event_name, Event Name", str),
        *each_of("instrument", "redcap_repeat_instrument, Repeat Instrument", str),
        *each_of("instance", "redcap_repeat_instance, Repeat Instance", str),
    ),
    administrative="(redcap_)?(data.access.group|survey.identifier)|.+[ _]timestamp",
    form_status=r".+[ _]complete|complete\?",
    checkbox=r".+___.+|.*\(choice=.*",
    has_labels=True,
)
REDCAP = replace(REDCAP_LABELS, marks="record_id|redcap[ _].+|.+_complete|.+___.+", has_codes=True)
UDS = replace(
    REDCAP,
    marks="adcid",
    fields=(*REDCAP.fields, *uds.DATE_AND_AGE, *uds.FIELDS),
    administrative=f"{REDCAP.administrative}|adcid|visitnum|packet|formver",
    asked_once=("birthmo", "birthyr", "educ"),
)
CASTOR = Export(
    marks="(site|institute).abbreviation",
    administrative=".+.abbreviation|(participant|record).(status|creation.date)|randomization.(id|group)|randomized.on",
    checkbox=".+#.+",
    has_labels=True,
    has_codes=True,
    date_order="day first",
)


def export_of(names: Sequence[str]) -> Export:
    """Each is known by a column that only it writes."""
    exports = (UDS, CASTOR, REDCAP, REDCAP_LABELS, Export(marks=".*"))
    return next(export for export in exports if any(_is_named(export.marks, name) for name in names))


def _is_named(pattern: str | None, name: str) -> bool:
    return pattern is not None and re.fullmatch(pattern, name.lower()) is not None


def as_exported(
    columns: Sequence[Column],
    names: Sequence[str],
    rows: Rows,
    export: Export,
    codebook: Codebook,
    corrected: Collection[int],
) -> list[Column]:
    """What the export and the codebook make of the columns. `names` are their lowest headings."""
    roles = {key: each.variable for each in reversed(export.fields) for key in each.keys}

    def exported(index: int, column: Column, name: str) -> Column:
        description = codebook.get(squash(name))
        variable = roles.get(squash(name), column.variable or "")
        if description and (doubt := unit_doubt(variable, name, description.unit)):
            return Column(column.name, doubt=doubt)
        if index in corrected:
            return column
        if squash(name) in roles:
            return Column(name, role=variable)
        if _is_named(export.form_status, name):
            return Column(name, role="form status")
        if _is_named(export.administrative, name):
            return Column(name, role="system")
        if _is_named(export.checkbox, name):
            return Column(column.name, doubt=_CHECKBOX if variable else column.doubt, item="checkbox")
        if variable and not description and _may_hold_codes(variable, sampled_cells(rows, index), export):
            return Column(column.name, doubt=_CODES)
        return column

    return _with_record_id([exported(index, columns[index], name) for index, name in enumerate(names)], export)


def _may_hold_codes(variable: str, cells: list[str], export: Export) -> bool:
    """A form numbers its options from 1, or from 0, unless its designer gives each its value."""
    numbers = {number for cell in cells if (number := plain_number(cell)) is not None and 0 <= number < 22}
    if variable == "cdr" and numbers & {4, 5} and numbers <= {1, 2, 3, 4, 5}:
        return True
    if not export.has_codes or variable not in VARIABLES:
        return False
    if variable in GRADES:
        return any(numbers) and (0.5 if variable == "cdr" else 0) not in numbers
    values = VARIABLES[variable].values
    return isinstance(values, Choice | Text) and bool(numbers - {0, 1} if isinstance(values, YesNo) else numbers)


def _with_record_id(columns: list[Column], export: Export) -> list[Column]:
    """REDCap's first field names the record, and a project may call it anything."""
    first, *others = columns
    if not (export.form_status and others) or first.role or any(column.variable == "id" for column in columns):
        return columns
    is_id = others[0].role in ("event", "instrument") or first.name.lower().endswith("id")
    return [Column(first.name, "id"), *others] if is_id else columns


class Total(NamedTuple):
    """REDCap computes a form's total from whatever is filled in, so a blank form can have a score of 0."""

    column: Column
    items: list[int]
    status: int | None  # the column that says whether its form is complete

    def checked(self, found: RowValues, row: Sequence[Cell]) -> RowValues:
        if (total := found.values.get(self.column.variable or "")) is None:
            return found
        codes = [code_of(str(cell_at(row, index))) for index in self.items]
        answered = [code for code in codes if not (is_missing(str(code)) or code in MISSING_CODES)]
        is_incomplete = self.status is not None and code_of(str(cell_at(row, self.status))) in _INCOMPLETE
        if total.value == 0 and not answered and (self.items or is_incomplete):
            fault = Fault("note", self.column, total.origin, "its 0 may be the total of a blank form. It was not used.")
        elif is_incomplete and 0 < len(answered) < len(self.items):
            fault = Fault("unread", self.column, total.origin, "its incomplete form lacks items. It was not used.")
        else:
            return found
        return found.without([self.column.variable]) | RowValues(faults=[fault])


def totals_of(columns: Sequence[Column], codebook: Codebook) -> Iterator[Total]:
    """A total's items are those of its formula or, without a dictionary, the numbered columns that begin as it does."""
    keys = [squash(column.name) for column in columns]
    statuses = [index for index, column in enumerate(columns) if column.role == "form status"]
    for index, column in enumerate(columns):
        if column.variable not in _SCORES or not isinstance(VARIABLES[column.variable].values, Number):
            continue
        description = codebook.get(keys[index])
        if description is None:
            stem = re.split(r"[\W_\d]", column.name.lower())[0]

            items = [i for i, key in enumerate(keys) if key.startswith(stem) and columns[i].item == "numbered"]
        elif description.computed_from:
            items = [i for i, key in enumerate(keys) if key in description.computed_from]
        else:  # it was typed in
            continue
        yield Total(column, items, next((status for status in statuses if status > index), None))


def join_events(rows: dict[int, RowValues]) -> dict[int, RowValues]:
    """One person's rows to their visits, each with the number of its first or its dated row.

    REDCap writes a row for each event, and a further row for each instance of a repeating instrument in that event.
    """
    events: dict[object, dict[int, RowValues]] = defaultdict(dict)
    for number, row in rows.items():
        repeat = None if row.get("instrument") else row.get("instance")  # a whole event can repeat too
        events[row.get("event"), repeat][number] = row
    joined = {number: row for event in events.values() for number, row in _joined(event).items()}
    visits = {number: row for number, row in joined.items() if _is_dated(row) or row.values.keys() & _SCORES}
    visits = visits or {number: row for number, row in joined.items() if row.values.keys() - {*_PLACING, *LASTING}}
    visits = visits or {min(joined): joined[min(joined)]}
    for number, row in joined.items():
        if not _is_dated(row):
            for other in visits.keys() - {number}:
                visits[other] = _for_another_visit(row, visits[other], is_visit=number in visits) | visits[other]
    return dict(sorted(visits.items()))


def _is_dated(row: RowValues) -> bool:
    """Whether or not the date can be read."""
    return "date" in row.values or any(fault.refuses and fault.column.variable == "date" for fault in row.faults)


def _joined(event: dict[int, RowValues]) -> dict[int, RowValues]:
    """An undated row joins the event's main row, unless another instance gives the same variables."""
    dated = [number for number, row in event.items() if _is_dated(row)]
    main = dated[0] if len(dated) == 1 else min(event, key=lambda number: bool(event[number].get("instrument")))
    given = Counter(variable for row in event.values() for variable in row.values.keys() - _PLACING)
    rows = dict(event)
    for number, row in event.items():
        if number not in (main, *dated) and all(given[variable] <= 1 for variable in row.values):
            rows[main] = rows.pop(number) | rows[main]
    return rows


def _for_another_visit(undated: RowValues, visit: RowValues, is_visit: bool) -> RowValues:
    """Its lasting facts. A row that is no visit, such as the enrolment, also passes on what it could not give."""
    lasting = {name: value for name, value in undated.values.items() if name in LASTING}
    if is_visit:
        return RowValues(lasting)
    why = "its row has no date, and belongs to no one visit. It was not used."
    unplaced = (name for name in undated.values if name not in (*_PLACING, *lasting, *visit.values))
    faults = [Fault("unread", Column(name, name), undated.values[name].origin, why) for name in unplaced]
    return RowValues(lasting, undated.faults + faults, undated.ignored)
