"""How a study lays out its tables and scans."""

import datetime
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from emad.cohorts.studies.download import Download
from emad.readers.columns import squash
from emad.readers.dates import Order


class RowRefused(ValueError):
    """Raised by a conversion to leave out the whole row. A plain `ValueError` leaves out one value."""


@dataclass(frozen=True)
class Field:
    """One way to get a variable from a row. Of several for one variable, the first that gives a value is used.

    Beside those of a `Visit`, the variables are `person`, `visit` (its code), `day` (from entry, in a study without
    dates), `label`, `birth`, `entry_age`, `scan`, `series`, `report`, `icv_ml`, `brain_fraction`, and `keep`, which
    only refuses.
    """

    variable: str
    columns: str  # joined by +, where several are converted together
    convert: Callable[..., object] | None = None  # from the cells as text, numbers in their shortest form
    missing: tuple[float, ...] | None = None  # in place of the layout's
    reasons: Mapping[float, str] = field(default_factory=dict)  # missing codes that say why
    unit: str = ""  # of a concentration, where the column's name has none
    skips_questions: bool = False  # `convert` gets blanks and missing codes too, since the form skips questions

    @property
    def keys(self) -> list[str]:
        return [squash(column) for column in self.columns.split("+")]


@dataclass(frozen=True)
class Layout:
    name: str
    fields: tuple[Field, ...]
    files: str | None = None  # a pattern for the file's name without its date; None for any that has the `marks`
    marks: str = ""  # columns, joined by +
    # A row is about a person at all times; or is a visit; or a sample, which only joins a visit; or names a scan.
    row_is: Literal["person", "visit", "sample", "scan"] = "visit"
    missing: tuple[float, ...] = ()
    assay: str | None = None  # of all the table's CSF or plasma values
    date_order: Order | None = None  # where a column's own dates do not show it
    not_read: Mapping[str, str] = field(default_factory=dict)  # columns that a user may expect to be read, and why not

    def is_name(self, name: str) -> bool:
        return squash(name) in self._keys

    @cached_property
    def _keys(self) -> set[str]:
        return {key for each in self.fields for key in each.keys} | set(map(squash, self.not_read))


@dataclass(frozen=True)
class Session:
    """Whose a scan is, and its visit's code or its day, as far as a name tells."""

    person: str
    visit: str | None = None
    day: int | None = None  # a date's ordinal, or days from entry


@dataclass(frozen=True)
class Acquisition:
    session: Session
    path: Path
    place: str
    rank: int = 0  # among a visit's scans of one day, the lowest is used
    series: int | None = None


@dataclass(frozen=True)
class Study:
    name: str
    layouts: tuple[Layout, ...]  # where two give a variable for one visit, the earlier is used
    person: Callable[[str], str]  # from the study's own id to one that is unique across studies
    session: Callable[[str], Session | None]  # from a name, such as that of a FreeSurfer subject
    scans: Callable[[Download], Iterable[Acquisition]]
    folded: Mapping[str, str] = field(default_factory=dict)  # visit codes that count as another, whose values win
    shares_ids: bool = False  # its people go by bare numbers, which another such study gives to other people


class Birth(NamedTuple):
    """Studies withhold the day, and some the month."""

    year: int
    month: int | None = None

    @property
    def middle(self) -> datetime.date:
        return datetime.date(self.year, self.month, 15) if self.month else datetime.date(self.year, 7, 2)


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


def identified(pattern: str, spelling: Callable[[str], str], example: str) -> Callable[[str], str]:
    """Reads a study's id, whose telling part is the pattern's one group."""

    def convert(text: str) -> str:
        if not (match := re.fullmatch(pattern, text, re.IGNORECASE)):
            raise RowRefused(f"is not an id of this study, such as {example}")
        return spelling(match[1])

    return convert


def calendar_day(year: str, month: str, day: str) -> datetime.date:
    try:
        return datetime.date(int(year), int(month), int(day))
    except (ValueError, OverflowError):
        raise ValueError("is not a day of the calendar") from None


def stage_by_cdr(text: str) -> object:
    """For a study with no diagnosis. CDR 0.5 stands in for MCI."""
    return coded({"0": "CN", r"0\.5": "MCI", "[123]": "Dementia"})(text)


sex_by_code = coded({"1|m|male": "male", "2|f|female": "female"})
