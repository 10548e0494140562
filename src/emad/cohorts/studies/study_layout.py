"""The types in which a study declares its tables, ids, births, sessions and scans."""

import datetime
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from emad.cohorts.studies.download import Download
from emad.readers.tables.fields import Field, RowRefused
from emad.readers.tables.notation import Order

LISTED = -1  # the rank of a scan in the user's own list, which is preferred at any distance within the window
NOT_T1 = 99  # the rank of a series that is not described as a T1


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


def identified(pattern: str, spelling: Callable[[str], str], example: str) -> Callable[[str], str]:
    """Reads a study's id, whose telling part is the pattern's one group."""

    def convert(text: str) -> str:
        if not (match := re.fullmatch(pattern, text, re.IGNORECASE)):
            raise RowRefused(f"is not an id of this study, such as {example}")
        return spelling(match[1])

    return convert
