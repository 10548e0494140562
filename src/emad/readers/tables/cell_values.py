"""One cell to one variable's value, or to why it has none; and whether a message may quote the cell.

A `ValueError` completes the sentence that begins with the cell.
"""

import datetime
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import partial

from pydantic import ValidationError

from emad.catalogue.measure import Choice, Number, Text, Variable, YesNo
from emad.catalogue.variables import POINTS, UNIT_WORDS, VARIABLES
from emad.core.visit import LABORATORY_UNITS, Reading, Visit
from emad.readers.tables.column_names import Column
from emad.readers.tables.notation import (
    CONCENTRATION,
    FULL_DATE,
    Notation,
    Quantity,
    conversion,
    looks_like_date,
    parse_date,
    parse_quantity,
)
from emad.readers.tables.sheets import UNCALCULATED, Cell, squash, tidy

_MISSING = re.compile(
    r"|-+|\.|\?|#?n[/.]?a\.?|<na>|n[/.]?d\.?|nan|nat|null|none|missing|unknown"
    r"|not (done|known|tested|assessed|available)"
)
_GENOTYPE = re.compile(r"(?:apoe ?)?[eεɛ]?([234]) ?[/,;|_.\\-]? ?[eεɛ]?([234])(?:\.0)?")
_TURNED_INTO_DATE = "is a date: the spreadsheet has converted what was typed. Format the column as text and retype it"
_OTHER_SEX = re.compile("o|other|x|d|divers|diverse|intersex|nonbinary")
_CAPPED_AGE = 85  # studies and BIDS give ages from about here as a limit, such as 89+, to keep people anonymous
_FIRST_VISIT_YEAR = 1980  # an earlier date is a date of birth


class NotUsable(ValueError):
    """A cell that is no mistake, and yet gives no value. It costs that value, and not the report."""


class MissingCode(NotUsable):
    """A cell that says why there is no value."""


def parse_value(cell: Cell, column: Column, notation: Notation, markers: Mapping[str, str]) -> object:
    """The value as `Visit` holds it, or None if the cell says that it is not known."""
    variable, text = column.variable or "", tidy(str(cell))
    if text == UNCALCULATED:
        raise ValueError("is a formula whose result is not saved. Open the workbook in a spreadsheet, and save it")
    if variable == "id":
        return parse_id(cell)
    if is_missing(text):
        return None
    if variable in markers:  # a user's own marker may have the id of a variable, and keeps its own scale
        return _measurement(cell, column, notation, markers)
    if variable == "date":
        return _visit_date(cell, notation)
    if variable == "scan":
        return str(cell)
    if variable == "series":
        if not text.removesuffix(".0").isdecimal():
            raise ValueError("is not a whole number, and series must be a DICOM series number")
        return int(text.removesuffix(".0"))
    if variable == "apoe":
        return _genotype(text.lower())
    match VARIABLES[variable].values:
        case Text():
            if FULL_DATE.search(text):
                raise ValueError("holds a date. Give the name of the assay alone")
            return text
        case YesNo() as choice:
            return _choice(text, choice, variable) == "yes"
        case Choice() as choice:
            return _choice(text, choice, variable)
    return _measurement(cell, column, notation, markers)


def is_missing(text: str) -> bool:
    return _MISSING.fullmatch(text.lower()) is not None


def parse_id(cell: Cell) -> str | None:
    """Exports protect leading zeros from Excel as ="0012" or '0012."""
    return re.sub(r"""^="(.*)"$|^'(\d+)$""", r"\1\2", tidy(str(cell))) or None


def quoted(cell: Cell, variable: str | None) -> str | None:
    """The cell in quotation marks. None if it could be a date of birth or a name, since messages are stored."""
    text = tidy(str(cell))
    is_whole_reading = variable in LABORATORY_UNITS and text.lstrip("<>≤≥ ").isdecimal()
    has_year = re.search(r"\d{6}" if is_whole_reading else r"\d{4}", text)
    could_be_date = has_year or looks_like_date(text) or len(re.findall(r"\d+", text)) > 2 or FULL_DATE.search(text)
    has_several_words = re.search(r"[^\W\d]{2}[ ,]+[^\W\d]{2}", text)
    if could_be_date or has_several_words or text == UNCALCULATED:
        return None
    return f'"{text[:40]}"'


def _visit_date(cell: Cell, notation: Notation) -> datetime.date:
    date = parse_date(cell, notation.date_order)
    if date.year < _FIRST_VISIT_YEAR:
        raise ValueError(f"is before {_FIRST_VISIT_YEAR}, and may be a date of birth. Give the date of the visit")
    return date


def _choice(text: str, choice: Choice, variable: str) -> str:
    allowed = f"{', '.join(choice.words[:-1])} or {choice.words[-1]}"
    quantity = parse_quantity(text)
    key = f"{quantity.bound or ''}{quantity.number.normalize()}{quantity.unit}" if quantity else squash(text)
    for word in choice.words:
        if key == word or re.fullmatch(choice.spellings.get(word, word), key):
            if "?" in text:
                raise NotUsable("has a question mark, so it is not certain")
            return word
    if variable == "sex" and _OTHER_SEX.fullmatch(key):
        raise NotUsable("is neither female nor male, the two that the norms know")
    if quantity:
        raise ValueError(f"is a numeric code, whose meaning differs between studies. Write {allowed}")
    raise ValueError(f"is not {allowed}. Leave it empty if none of these applies")


def _genotype(text: str) -> str:
    if match := _GENOTYPE.fullmatch(text):
        return "/".join(f"ε{allele}" for allele in sorted(match.groups()))
    if looks_like_date(text) or re.fullmatch(r"[34]\d{4}", text):  # a date, or its serial number
        raise ValueError(f"{_TURNED_INTO_DATE} as E3/E4 or the like")
    raise ValueError("is not an APOE genotype. Give both alleles, such as E3/E4; an ε4 count or a code is not enough")


def _measurement(cell: Cell, column: Column, notation: Notation, markers: Mapping[str, str]) -> object:
    if column.variable == "age" and (looks_like_date(cell) or FULL_DATE.search(str(cell))):
        raise ValueError("is a date. Give the age in years")
    if looks_like_date(cell):
        raise ValueError(_TURNED_INTO_DATE)
    quantity = parse_quantity(cell)
    if quantity is None:
        raise ValueError("is not a number. Leave it empty if the value is not known")
    if column.variable in markers or column.variable in LABORATORY_UNITS:
        return _settle_mark(quantity, notation, partial(_reading, quantity, column, markers))
    return _settle_mark(quantity, notation, partial(_score, quantity, column.variable or ""))


def _settle_mark(quantity: Quantity, notation: Notation, value: Callable[[Decimal], object]) -> object:
    """In "1,234" the mark is a decimal one if it is the table's, and groups thousands if 1.234 is impossible."""
    if quantity.thousands is None:
        return value(quantity.number)
    try:
        as_decimal = value(quantity.number)
    except ValueError as error:
        if quantity.mark == notation.decimal_mark:
            raise ValueError(f"is read as {quantity.number}, which {error}") from None
        return value(quantity.thousands)
    if quantity.mark != notation.decimal_mark:
        raise ValueError(
            f"could be {quantity.number} or {quantity.thousands}. Write {quantity.number}0 or {quantity.thousands}"
        )
    return as_decimal


def _score(quantity: Quantity, variable: str, number: Decimal) -> object:
    if variable == "age" and number >= _CAPPED_AGE and (quantity.bound == ">" or quantity.unit == "+"):
        raise NotUsable("is a limit, and not the age itself")
    if quantity.bound or quantity.unit == "+":
        raise ValueError("is a limit, which only a laboratory value can be. Give the number itself")
    if quantity.unit and not _is_unit_of(VARIABLES[variable], quantity.unit):
        raise ValueError(f"is not in the unit or on the scale of {variable}. Give the number alone")
    return _validated(variable, float(number))


def _is_unit_of(variable: Variable, unit: str) -> bool:
    """Whether what follows a number is the variable's unit or, for a score, its maximum, as in "27/30"."""
    words = UNIT_WORDS.get(variable.unit, POINTS)
    if isinstance(variable.values, Number) and re.fullmatch(words, "points"):
        maximum = rf"(/|of|out of) ?{variable.values.most:g}"
        if re.fullmatch(maximum, unit.lower()):
            return True
    return not unit.startswith("/") and re.fullmatch(words, squash(unit)) is not None


def _reading(quantity: Quantity, column: Column, markers: Mapping[str, str], number: Decimal) -> Reading:
    target = {**LABORATORY_UNITS, **markers}[column.variable or ""]
    if quantity.unit and column.unit and conversion(quantity.unit, column.unit) != 1:
        raise ValueError(f"is not in {column.unit}, as the column's name says. Give one unit")
    unit = quantity.unit or column.unit or target
    is_other_spelling = target in UNIT_WORDS and re.fullmatch(UNIT_WORDS[target], squash(unit))
    factor = Decimal(1) if is_other_spelling else conversion(unit, target)
    if factor is None:
        named = unit if CONCENTRATION.fullmatch(unit) else "another unit"  # other text is never repeated
        raise ValueError(f"is in {named}, which cannot be converted. Give it in {target or 'no unit'}")
    if abs(number) > 1e15:
        raise ValueError("is too large to be a measurement")
    reading = Reading(value=float(number * factor), bound=quantity.bound)
    if column.variable and column.variable not in markers:
        _validated(column.variable, reading)
    elif number < 0 and conversion(target, "pg/mL"):
        raise ValueError("is a negative concentration. Leave it empty if the value is not known")
    return reading


def _validated(variable: str, value: object) -> object:
    try:
        return getattr(Visit.model_validate({variable: value}), variable)
    except ValidationError as error:
        own_words = error.errors()[0].get("ctx", {}).get("error")
        raise ValueError(f"is impossible: it {own_words or _range(variable)}") from None


def _range(variable: str) -> str:
    scale = VARIABLES[variable].values
    if not isinstance(scale, Number):
        return "must be a finite number"
    if scale.step == 1:
        return f"must be a whole number from {scale.least:g} to {scale.most:g}"
    start = f"above {scale.least:g}, up to" if scale.above_least else f"from {scale.least:g} to"
    steps = f", in steps of {scale.step:g}" if scale.step else ""
    return f"must be a number {start} {scale.most:g}{steps}"
