"""Which variable each column of a table gives, judged by its headings, its cells and the rest of the table.

A column is read only if its variable, specimen and unit are certain. Otherwise it gets a `doubt`, which says why not.
"""

import re
import statistics
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice, pairwise

from emad.catalogue.measure import Choice, LaboratoryValue, Lookalike, Variable
from emad.catalogue.variables import ASSAYS, SECONDS, VARIABLES
from emad.core.cells import SCAN_COLUMNS
from emad.core.errors import ClinicalError
from emad.core.visit import LABORATORY_UNITS
from emad.readers.tables.cell_values import is_missing
from emad.readers.tables.column_names import (
    Column,
    Corrections,
    corrected_column,
    is_strict,
    name_column,
    name_key,
    name_pattern,
)
from emad.readers.tables.notation import CONCENTRATION, FULL_DATE, conversion, parse_quantity, plain_number
from emad.readers.tables.sheet_layout import Headings
from emad.readers.tables.sheets import Rows, cell_at, squash, tidy

_SAMPLED_ROWS = 1_000  # enough to tell a column's scale

_ABOUT_THE_SAMPLE = re.compile("specimen|sample|matrix|fluid|material|source|assay|unit", re.IGNORECASE)
_SHORT_CELL = 30  # characters. A longer cell is a note on one person, and does not describe the table
_SPECIMENS = {
    "csf": r"csf|cerebrospinal|liquor|\blcr\b|lumbar",
    "plasma": "plasma",
    "other": r"serum|edta|saliva|urine|blood(?! ?(pressure|group|type|sugar|glucose|thinner))",
}
_ANY_SPECIMEN = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in _SPECIMENS.items()), re.IGNORECASE)
_TIME_HEADING = re.compile(
    r"baseline|follow[ -]?up( ?\d+)?|(visit|year|month|week|wave|time ?point|[vt]) ?\d{1,2}|\d+[ -]?(month|year)s?"
    r"|(19|20)\d\d|\[date\]|(first|second|last|latest|initial|current|previous)( visit)?|pre|post",
    re.IGNORECASE,
)
# Words that make a column about another person, another time, or a figure derived from the value.
_CHANGES_THE_MEANING = re.compile(
    r"\b(informant|carer|caregiver|spouse|partner|mother|father|sibling|parent|relative|proxy|previous|prior|follow"
    r"|change|delta|difference|z|percentile|scaled|norms?|normal|reference|cut|threshold|predicted|expected|max)",
    re.IGNORECASE,
)
# Words of a heading that only sorts columns into groups.
_ONLY_GROUPS = re.compile(
    r"\b(patient|participant|subject|person|demograph|identif|general|basic|background|clinic|histor|visit|assess"
    r"|[ck]ogniti|neuropsych|memory|executive|attention|screening|tests?|scores?|scales?|ratings?|staging|severity"
    r"|function|daily|genetic|lab|(bio)?markers?|fluid|results?|imaging|pet|amyloid|data|details|info|symptom"
    r"|values?|measure|variables?|outcomes?|exam|battery|characteristics|mood|behavio|neuropsychiatric|features?|mri"
    r"|radiolog|renal|kidney)",
    re.IGNORECASE,
)
_PART_OF_A_TEST = re.compile(r"total|score|raw|global|sum|result|value|left|right|item|\d|\(|\w$", re.IGNORECASE)
_HAS_ITS_OWN_DATE = re.compile(r"\b(pet|mri|imaging|scan|lab|(bio)?markers?|lp)", re.IGNORECASE)


def name_columns(
    headings: Sequence[Headings],
    rows: Rows,
    remarks: Sequence[str],
    markers: Mapping[str, str],
    corrections: Corrections,
) -> list[Column]:
    """`remarks` are the texts around the table: titles, notes, and the names of the sheet and the file.

    A correction settles what a column holds. It does not settle the unit.
    """
    headings = [tuple(FULL_DATE.sub("[date]", part) for part in parts) for parts in headings]  # it may be a birth date
    is_side_by_side = _has_several_times(headings, markers)
    spans = Counter(part for parts in headings for part in parts[:-1])
    columns = [_under_headings(parts, spans, markers) for parts in headings]
    columns = [_among_alternatives(column, index, columns, rows) for index, column in enumerate(columns)]
    names = {column.name.lower() for column in columns}
    for index, column in enumerate(columns):
        if index in corrections:
            columns[index] = corrected_column(column.name, corrections[index], markers)
        elif column.variable not in markers and _is_numbered_among(column.name, names):
            doubt = "it is one of a numbered series, such as the items of a scale, and so is no total"
            columns[index] = Column(column.name, doubt=doubt if column.variable else "", item="numbered")
    known = {index: column for index, column in enumerate(columns) if column.variable not in (None, "id")}
    if not known:
        return columns
    context = _Context(columns, rows, remarks)
    for index, column in known.items():
        doubt = context.unit_doubt(column, markers)
        if index in corrections:
            columns[index] = Column(column.name, doubt=doubt) if doubt else column
            continue
        could_be: tuple[str, ...] = ()
        if column.variable in VARIABLES and column.variable not in markers:
            variable = VARIABLES[column.variable]
            if of_specimen := context.specimen_doubt(column, variable):
                could_be = (variable.id, *column.alternatives)
            doubt = of_specimen or context.meaning_doubt(column, variable, sampled_cells(rows, index)) or doubt
        is_dated = any(map(_TIME_HEADING.fullmatch, headings[index]))
        if is_side_by_side and is_dated and not is_strict(column, markers):
            doubt = "it is of one of several visits side by side; give each visit a row of its own"
        if _may_span_parts(columns, index, rows):
            doubt = "the column to its right has numbers and no name, so it may be one part of several; name each"
        if doubt:
            columns[index] = Column(_shown_name(headings[index], markers), doubt=doubt, could_be=could_be)
    return columns


def sampled_cells(rows: Rows, index: int) -> list[str]:
    """Those of a column that hold a value."""
    cells = (tidy(str(cell)) for row in rows.values() if (cell := cell_at(row, index)) != "")
    return [cell for cell in islice(cells, _SAMPLED_ROWS) if not is_missing(cell)]


def _has_several_times(headings: Sequence[Headings], markers: Mapping[str, str]) -> bool:
    """Whether visits lie side by side. Where they hold strict variables, the table is refused."""
    times: set[str] = set()
    strict_times: dict[str, str] = {}
    for parts in headings:
        named = [column for part in parts if (column := name_column(part, markers)).variable]
        own_times = {part.lower(): part for part in parts if named and _TIME_HEADING.fullmatch(part)}
        times |= own_times.keys()
        if any(is_strict(column, markers) and not _is_told_by_cells(column) for column in named):
            strict_times |= own_times
    if len(strict_times) > 1:
        raise ClinicalError(
            f"has several visits side by side ({', '.join(islice(strict_times.values(), 5))}). "
            "Give each visit a row of its own, under one header."
        )
    return len(times) > 1


def _under_headings(parts: Headings, spans: Mapping[str, int], markers: Mapping[str, str]) -> Column:
    """The longest run of lower headings that is a known name gives the variable.

    Those above may add to it, as "CSF" does to "NfL", and must not change it, as "Informant" does "Age".
    """
    parts = tuple(part for part in parts if not re.fullmatch("units?:?|-", part.lower())) or parts
    for start in range(len(parts)):
        column = name_column(" ".join(parts[start:]), markers)
        if column.variable is None:
            continue
        if any(_is_in_the_way(heading, spans[heading], column.variable, markers) for heading in parts[:start]):
            doubt = "the heading above it may change its meaning; if it does not, remove the heading"
            return Column(_shown_name(parts, markers), doubt=doubt)
        return replace(column, heading=" ".join(parts[:start]))
    return Column(_shown_name(parts, markers), doubt=name_column(parts[-1], markers).doubt if parts else "")


def _shown_name(parts: Headings, markers: Mapping[str, str]) -> str:
    """The name that outputs give a column. A heading that tells nothing is left out: it may be a patient's name."""

    def is_telling(heading: str, below: str) -> bool:
        patterns = (_ANY_SPECIMEN, _CHANGES_THE_MEANING, _TIME_HEADING)
        is_known = name_column(heading, markers).variable or any(pattern.search(heading) for pattern in patterns)
        return bool(is_known or _PART_OF_A_TEST.match(below))

    kept = [heading for heading, below in pairwise(parts) if is_telling(heading, below)]
    return name_column(" ".join([*kept, *parts[-1:]]), markers).name  # cut short, if it is very long


def _is_in_the_way(heading: str, span: int, variable: str, markers: Mapping[str, str]) -> bool:
    own_variable = name_column(heading, markers).variable
    if own_variable == variable:
        return False
    if own_variable not in (None, "id") or _CHANGES_THE_MEANING.search(heading):
        return True
    if variable in ("date", "age") and (_specimens_in([heading]) or _HAS_ITS_OWN_DATE.search(heading)):
        return True
    is_understood = _ONLY_GROUPS.search(heading) or _specimens_in([heading]) or _TIME_HEADING.fullmatch(heading)
    # A heading over one column is taken for its label.
    return span > 1 and variable != "id" and not is_understood and not CONCENTRATION.search(heading)


def _among_alternatives(column: Column, index: int, columns: Sequence[Column], rows: Rows) -> Column:
    """Where variables share a name: the one of the column's specimen, or that holds words or numbers as it does."""
    if not (column.variable and column.alternatives):
        return column
    variables = [VARIABLES[name] for name in (column.variable, *column.alternatives)]
    if _is_told_by_cells(column):
        cells = sampled_cells(rows, index)
        holds_words = sum(parse_quantity(cell) is None for cell in cells) >= len(cells) / 2
        fitting = [variable for variable in variables if isinstance(variable.values, Choice) == holds_words]
        return replace(column, variable=fitting[0].id, alternatives=(), inferred=True)
    specimens = _own_specimens(column)
    others = [VARIABLES[other.variable] for other in columns if other.variable in VARIABLES and other is not column]
    if not specimens and column.variable in ASSAYS and not any(other.id in ASSAYS for other in others):
        specimens = {other.specimen or "" for other in others if other.assay}  # it is the assay of those analytes
    fitting = [variable for variable in variables if {variable.specimen} == specimens]
    return replace(column, variable=fitting[0].id, alternatives=()) if fitting else column


def _is_told_by_cells(column: Column) -> bool:
    """As "Amyloid PET" is, which may hold a visual read or Centiloids."""
    return bool(column.alternatives) and VARIABLES[column.alternatives[0]].specimen is None


def _is_numbered_among(name: str, names: Collection[str]) -> bool:
    """As ace_3 is beside ace_2. ADAS13 beside ADAS11 is not, nor Abeta42 beside Abeta40."""
    if not (match := re.fullmatch(r"(.*\D)(\d+)(\D*)", name.lower())):
        return False
    stem, number, rest = match[1], int(match[2]), match[3]
    others = {1, number - 1, number + 1} - {number}
    return any(f"{stem}{other}{rest}" in names or f"{stem}{other:02}{rest}" in names for other in others)


def _may_span_parts(columns: list[Column], index: int, rows: Rows) -> bool:
    if columns[index].variable in ("date", *SCAN_COLUMNS) or index + 1 == len(columns) or columns[index + 1].name:
        return False
    return _median(rows, index + 1) is not None


class _Context:
    """What the rest of a table says, which can change the meaning of a name."""

    def __init__(self, columns: list[Column], rows: Rows, remarks: Sequence[str]) -> None:
        names = [column.name for column in columns]
        texts = [*remarks, *(column.heading for column in columns)]
        for index, column in enumerate(columns):
            if _ABOUT_THE_SAMPLE.search(column.name) and column.variable in (None, *ASSAYS):
                texts += {str(cell_at(row, index)) for row in rows.values()}
        words = {cell for row in rows.values() for cell in row if isinstance(cell, str) and cell[:1].isalpha()}
        cells = [cell for cell in words if len(cell) <= _SHORT_CELL]
        self.specimens = _specimens_in([*texts, *names, *cells])
        if any(_is_too_low_for_csf(column, index, rows) for index, column in enumerate(columns)):
            self.specimens.add("other")
        # Those outside the columns' own names. A "uL" is a sample's volume, and not units per litre.
        self.units = {unit[0] for text in texts for unit in CONCENTRATION.finditer(tidy(text))} - {"ul", "uL"}
        self.units.update(
            filter(CONCENTRATION.fullmatch, (tidy(cell) for cell in cells if "/" in cell or cell[1:] == "M"))
        )
        self.mentions_minutes = any(re.search(r"(?i)(\bin |\()min(ute)?s?\b", text) for text in texts)
        self.has_baseline_age = "yearsbl" in map(squash, names)
        # A column such as "Total tau", which is taken for CSF unless the table points to blood.
        variables = (VARIABLES[column.variable] for column in columns if column.variable in VARIABLES)
        self.has_csf_analyte = any(variable.specimen_is_assumed and variable.assay for variable in variables)

    def specimen_doubt(self, column: Column, variable: Variable) -> str:
        if variable.specimen is None or (variable.id in ASSAYS and not variable.specimen_is_assumed):
            return ""
        specimens = _own_specimens(column) or self.specimens
        if variable.specimen_is_assumed:
            is_certain = specimens <= {"csf"}
        elif column.alternatives:  # it is measured in both, and neither its name nor its heading says which
            return f"it could be CSF or plasma; name it {' or '.join((variable.id, *column.alternatives))}"
        elif variable.specimen == "csf":
            is_certain = specimens == {"csf"} or (not specimens and self.has_csf_analyte)
        elif isinstance(variable.values, Choice):  # a laboratory's reading means the same in plasma as in serum
            is_certain = "csf" not in specimens
        else:
            is_certain = "plasma" in specimens and "csf" not in specimens
        if is_certain:
            return ""
        if variable.specimen == "csf" and specimens:
            return f"the table or its values point to blood, so it may not be CSF; if it is, name it {variable.id}"
        named = "CSF" if variable.specimen == "csf" else "plasma"
        return f"it could be CSF or plasma; if {named}, name it {variable.id}"

    def meaning_doubt(self, column: Column, variable: Variable, cells: list[str]) -> str:
        key = name_key(column.name)
        for lookalike in variable.lookalikes:
            if name_pattern(variable, lookalike.columns).fullmatch(key) and _has_its_numbers(lookalike, cells):
                return lookalike.why
        if key == "age" and self.has_baseline_age:
            return "beside Years_bl it is ADNI's age at baseline; give the sum of the two as age_at_visit"
        if variable.unit == "s" and self.mentions_minutes and not re.search(f"{SECONDS}$", key):
            return "the table mentions minutes; give seconds, and end this column's name with (s)"
        return ""

    def unit_doubt(self, column: Column, markers: Mapping[str, str]) -> str:
        unit = {**LABORATORY_UNITS, **markers}.get(column.variable or "", "")
        others = [other for other in self.units if conversion(other, unit) != 1]
        if others and CONCENTRATION.fullmatch(unit) and not column.unit:
            return f"the table mentions another unit, {min(others)}; put this column's unit in its name"
        return ""


def _specimens_in(texts: Iterable[str]) -> set[str]:
    return {match.lastgroup or "" for match in _ANY_SPECIMEN.finditer("\n".join(texts).replace("_", " "))}


def _own_specimens(column: Column) -> set[str]:
    return _specimens_in([column.name]) or _specimens_in([column.heading])


def _is_too_low_for_csf(column: Column, index: int, rows: Rows) -> bool:
    """Plasma holds a tenth or less of what CSF does, and the lowest limits of the CSF assays lie above that."""
    limits = VARIABLES[column.variable].values if column.variable in VARIABLES else None
    if not (isinstance(limits, LaboratoryValue) and limits.level_in_plasma) or _own_specimens(column):
        return False
    low, high = limits.level_in_plasma
    median = _median(rows, index)
    return median is not None and low <= median < high and conversion(column.unit or "pg/mL", "pg/mL") == 1


def _has_its_numbers(lookalike: Lookalike, cells: list[str]) -> bool:
    # Not "4/15" or "2 CL", which say their scale.
    numbers = [number for number in map(plain_number, cells) if number is not None and number >= 0]
    if lookalike.median_within:
        low, high = lookalike.median_within
        return bool(numbers) and low <= statistics.median(numbers) <= high
    if lookalike.all_within:
        low, high = lookalike.all_within
        numbers = [number for number in numbers if number < 88]  # any other is a code for a missing value
        return bool(numbers) and all(low <= number <= high for number in numbers)
    return False


def _median(rows: Rows, index: int) -> float | None:
    cells = sampled_cells(rows, index)
    # Not "1,250" or "1 250", whose mark may group thousands.
    matches = (re.match(r"\d+([.,]\d\d?)?(?![\d.,']| \d)", cell) for cell in cells)
    numbers = [float(match[0].replace(",", ".")) for match in matches if match]
    return statistics.median(numbers) if numbers else None
