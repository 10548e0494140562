"""A cohort file: a line of JSON for each case, after its scan has been measured."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from emad.clinical.cutoffs import Cutoff
from emad.core.errors import ModelError, first_problem
from emad.core.report import Framework, Stage
from emad.core.structures import REGIONS
from emad.core.visit import Visit
from emad.narrative.layout import Line


class Examination(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    visit: Visit
    volumes_ml: dict[str, float] | None = None  # by evidence id, on the segmenter's scale
    sides_known: bool = True

    @field_validator("volumes_ml")
    @classmethod
    def _is_whole(cls, volumes: dict[str, float] | None) -> dict[str, float] | None:
        if volumes is not None and (volumes.keys() != REGIONS.keys() or not all(ml > 0 for ml in volumes.values())):
            raise ValueError(f"needs a positive volume for each of {', '.join(REGIONS)}")
        return volumes


class Record(Examination):
    format_version: Literal[1] = 1
    person: str
    simulated: bool = False
    label: Stage | Literal["Impaired"] | None = None  # Impaired: MCI or Dementia, and the source does not say which
    fold: int | None = None
    study: str | None = None
    images: Path | None = None  # an .npz with the scan's views, `slab` and `brain`; stored relative to the cohort file
    criteria: Framework = "nia-aa-2018"
    cutoffs: tuple[Cutoff, ...] = ()  # the laboratory's own
    prior: Examination | None = None
    report: tuple[Line, ...] | None = None  # the reference; without one, it is written by rule


def read_records(path: Path) -> list[Record]:
    try:
        rows = path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        raise ModelError(f"{path} cannot be read as a cohort file ({error}).") from None
    return [_record(row, f"{path}, line {number}") for number, row in enumerate(rows, 1) if row.strip()]


def write_records(records: Iterable[Record], path: Path) -> None:
    if path.exists():
        raise ModelError(f"{path} exists already. Choose another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = (record.model_dump_json(exclude_none=True) + "\n" for record in records)
    path.write_text("".join(rows), encoding="utf-8")


def _record(row: str, place: str) -> Record:
    try:
        return Record.model_validate_json(row)
    except ValidationError as error:
        raise ModelError(f"{place}: {first_problem(error)}.") from None
