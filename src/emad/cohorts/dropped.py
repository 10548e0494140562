"""What an import left out and why, and the table beside the cohort file that lists it."""

import csv
from collections.abc import Iterable
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Literal

from emad.core.cells import escape_formula
from emad.core.errors import ModelError


@dataclass(frozen=True, slots=True)
class Dropped:
    """What an import left out, and why."""

    what: Literal["person", "visit", "row", "value", "scan", "volumes", "report", "column", "table"]
    person: str
    place: str  # a file, with its row and column
    reason: str


_HEADER = [field.name for field in fields(Dropped)]


def dropped_path(cohort: Path) -> Path:
    """Beside the cohort file. Refuses a file of that name which an earlier import did not write."""
    path = cohort.with_suffix(".dropped.csv")
    if path.exists() and not (path.is_file() and path.read_bytes().startswith(",".join(_HEADER).encode())):
        raise ModelError(f"{path} was not written by emad cohort import. Move it, or choose another name.")
    return path


def write_dropped(dropped: Iterable[Dropped], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        csv.writer(file).writerows([_HEADER, *(map(escape_formula, astuple(each)) for each in dropped)])
