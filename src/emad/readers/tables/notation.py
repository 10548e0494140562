"""Numbers, units and dates as people and spreadsheets write them: "74,5", ">1700", "850 ng/L", "15 Mar 2024".

A decimal mark, and the order of day and month, are never assumed. They are a table's `Notation`, where it shows them.
"""

import datetime
import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Literal

from emad.core.visit import Bound
from emad.readers.tables.sheets import Cell, tidy

Order = Literal["day first", "month first"]

# Molar units are found so that they can be refused; converting them needs a molecular weight.
CONCENTRATION = re.compile(
    r"(?<![a-z])(?:(?P<mass>[fpnuμm]?)g|[fpnuμm]?mol|m?i?u)[ _.]?(?:/|per)?[ _.]?(?P<volume>[uμmd]?) ?l(?![a-z])"
    r"|(?<![a-z])(?-i:[fpnuμ]M)(?![a-z])",
    re.IGNORECASE,
)
_POWERS = {"f": -15, "p": -12, "n": -9, "u": -6, "μ": -6, "m": -3, "d": -1, "": 0}
_QUANTITY = re.compile(
    r"(?P<bound>[<>]=?|[≤≥])? ?(?P<number>[+-]?[.,]?\d(?:[\d.,'’]| (?=\d{3}))*)(?P<exponent>e[+-]?\d{1,2})?"
    r" ?(?P<unit>\D.*)?",
    re.IGNORECASE | re.ASCII,
)
_BOUNDS: dict[str, Bound] = {"<": "<", "≤": "<", ">": ">", "≥": ">"}

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, 9)}
_TIME = re.compile(r"[ t]\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|[+-]\d\d(:?\d\d)?)?$")
_YEAR_LAST = re.compile(r"(\d{1,2})[/-](\d{1,2})[/-]((?:19|20)\d\d)")
_DATE_FORMS = (
    r"(?P<year>(19|20)\d\d)[/.-](?P<month>\d{1,2})[/.-](?P<day>\d{1,2})",
    r"(?P<year>(19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
    r"(?P<day>\d{1,2})\. ?(?P<month>\d{1,2})\. ?(?P<year>(19|20)\d\d)",
    r"(?P<day>\d{1,2})(st|nd|rd|th|\.)?[ /-]?(?P<month>[a-z]{3,9})[.,]?[ /-]?(?P<year>(19|20)\d\d)",
    r"(?P<month>[a-z]{3,9})\.? (?P<day>\d{1,2})(st|nd|rd|th)?,? (?P<year>(19|20)\d\d)",
)
_SHORT_MONTH = r"(jan|f[eé][bv]|m[aä]r|mrz|a[pbv]r|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|d[eé][cz])[a-z]?\.?"
_MADE_BY_EXCEL = re.compile(
    rf"\d{{1,4}}([/.-])\d\d?\1\d{{1,4}}|\d\d?[-. ]+{_SHORT_MONTH}([- ]\d+)?|{_SHORT_MONTH}[- ]\d\d?"
)
FULL_DATE = re.compile(  # anywhere in a text
    rf"(?<![\d.-])(\d{{1,4}}([/.-])\d\d?\2\d{{2,4}}|(19|20)\d\d[01]\d[0-3]\d"
    rf"|\d\d?[a-z.]{{0,2}}[ -]?{_SHORT_MONTH}[a-z]*[ ,-]*\d{{2,4}}"
    rf"|{_SHORT_MONTH}[a-z]* \d\d?[a-z]{{0,2}},? \d{{4}})(?!\d)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Notation:
    """How a table writes numbers and dates, where it shows that."""

    decimal_mark: str = ""
    date_order: Order | None = None


@dataclass(frozen=True)
class Quantity:
    number: Decimal
    bound: Bound | None = None
    unit: str = ""  # whatever follows the number
    mark: str = ""  # the decimal mark that gives `number`
    thousands: Decimal | None = None  # the value if that mark groups thousands instead, as it may in "1,234"


@lru_cache(maxsize=2**16)  # most columns hold few different cells
def parse_quantity(cell: Cell) -> Quantity | None:
    if isinstance(cell, float):
        return Quantity(Decimal(f"{cell:.15g}")) if abs(cell) < float("inf") else None
    match = _QUANTITY.fullmatch(tidy(cell))
    if match is None:
        return None
    readings = {mark: number for mark in ".," if (number := _number(match["number"], mark)) is not None}
    if not readings:
        return None
    scale = Decimal(f"1{match['exponent'] or ''}")
    mark = min(readings, key=lambda mark: abs(readings[mark]))
    other = max(readings.values(), key=abs)
    return Quantity(
        number=readings[mark] * scale,
        bound=_BOUNDS[match["bound"][0]] if match["bound"] else None,
        unit=match["unit"] or "",
        mark=mark if mark in match["number"] else "",
        thousands=other if other != readings[mark] and not match["exponent"] else None,
    )


def plain_number(cell: Cell, mark: str = ".") -> float | None:
    """None for a limit, a number with a unit, or text. `mark` is the table's decimal mark, if it is known."""
    quantity = parse_quantity(cell)
    if quantity is None or quantity.bound or quantity.unit:
        return None
    return float(quantity.thousands if quantity.thousands and mark and quantity.mark != mark else quantity.number)


def decimal_mark(cells: Iterable[Cell], usual: str) -> str:
    """The mark that the unmistakable numbers use: `usual` if there are none, or if they differ."""
    quantities = (parse_quantity(cell) for cell in set(cells) if isinstance(cell, str))
    marks = {quantity.mark for quantity in quantities if quantity and quantity.mark and quantity.thousands is None}
    return marks.pop() if len(marks) == 1 else usual


def _number(digits: str, mark: str) -> Decimal | None:
    """The number, if it is well formed with this decimal mark."""
    group = "[,'’ ]" if mark == "." else "[.'’ ]"
    if not re.fullmatch(rf"[+-]?(\d*|[1-9]\d{{0,2}}({group}\d{{3}})+)([{mark}]\d+)?", digits):
        return None
    return Decimal(re.sub(group, "", digits).replace(",", "."))


def conversion(unit: str, target: str) -> Decimal | None:
    """The factor that takes a value from `unit` to `target`, or None if there is none."""
    power, target_power = _power(unit), _power(target)
    if power is not None and target_power is not None:
        return Decimal(10) ** (power - target_power)
    return Decimal(1) if _spelling(unit) == _spelling(target) else None


def _power(unit: str) -> int | None:
    """Of ten, in grams per litre."""
    match = CONCENTRATION.fullmatch(_spelling(unit))
    if match is None or match["mass"] is None:
        return None
    return _POWERS[match["mass"]] - _POWERS[match["volume"]]


def _spelling(unit: str) -> str:
    return re.sub(r"[\s_./]", "", unit.casefold()).replace("μ", "u")


def parse_date(cell: Cell, order: Order | None) -> datetime.date:
    text = _without_time(cell)
    if match := _YEAR_LAST.fullmatch(text):
        first, second, year = match.groups()
        order = order or _evident_order(text)
        if order is None and int(first) != int(second):
            raise ValueError("could have the day or the month first. Write it as year-month-day, such as 2024-03-15")
        return _date(year, first, second) if order == "month first" else _date(year, second, first)
    for form in _DATE_FORMS:
        if match := re.fullmatch(form, text):
            return _date(match["year"], match["month"], match["day"])
    if re.fullmatch(r"[2-5]\d{4}([.,]\d+)?", text):
        raise ValueError("is a spreadsheet's serial number. Format the column as dates, such as 2024-03-15")
    raise ValueError("is not a date with a four-digit year. Write it as year-month-day, such as 2024-03-15")


def year_first(text: str, order: Order | None) -> str:
    """A date that needs the order, written so that it does not. Any other text is left as it is."""
    return str(parse_date(text, order)) if order and _YEAR_LAST.fullmatch(text) else text


def date_order(name: str, cells: Iterable[Cell]) -> Order | None:
    """The order that a column's name states, or that all of its telling dates share."""
    if stated := re.search("(dd.?mm|mm.?dd).?yy", name.lower()):
        return "day first" if stated[0].startswith("d") else "month first"
    orders = {_evident_order(_without_time(cell)) for cell in cells} - {None}
    return orders.pop() if len(orders) == 1 else None


def has_ambiguous_dates(cells: Iterable[Cell]) -> bool:
    """Whether a column has a date that cannot be read until the order of day and month is known."""
    matches = filter(None, (_YEAR_LAST.fullmatch(_without_time(cell)) for cell in cells))
    return any(int(match[1]) != int(match[2]) and not _evident_order(match[0]) for match in matches)


def looks_like_date(cell: Cell) -> bool:
    """Whether this could be what a spreadsheet made of "3/4" or "12/30"."""
    return _MADE_BY_EXCEL.fullmatch(_without_time(cell)) is not None


def _without_time(cell: Cell) -> str:
    return _TIME.sub("", tidy(str(cell)).lower())


def _evident_order(text: str) -> Order | None:
    match = _YEAR_LAST.fullmatch(text)
    if match is None or (int(match[1]) > 12) == (int(match[2]) > 12):
        return None
    return "day first" if int(match[1]) > 12 else "month first"


def _date(year: str, month: str, day: str) -> datetime.date:
    try:
        return datetime.date(int(year), _MONTH_NUMBERS.get(month) or int(month), int(day))
    except ValueError:
        raise ValueError("is not a day of the calendar. Write it as year-month-day, such as 2024-03-15") from None
