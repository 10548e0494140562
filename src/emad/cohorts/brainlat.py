"""BrainLat (Prado et al. 2023): the MoCA of controls and of people with dementia. It has no one with MCI."""

import csv
from pathlib import Path

from emad.cohorts.records import Record
from emad.cohorts.split import with_folds
from emad.core.errors import ModelError
from emad.core.visit import Visit

STUDY = "brainlat"
TABLE = Path("brainlat/moca.csv")  # in the data folder
GROUPS = {"CN": "Controls", "AD": "Alzheimer's dementia", "FTD": "Frontotemporal dementia"}


def read_brainlat(table: Path) -> list[Record]:
    """A record for each person, with their fold. Both kinds of dementia have the label Dementia."""
    return with_folds([_record(row) for row in _rows(table)], given={})


def read_groups(table: Path) -> dict[str, str]:
    """Each person's group, in words."""
    return {row["id"]: GROUPS[row["diagnosis"]] for row in _rows(table)}


def _rows(table: Path) -> list[dict[str, str]]:
    if not table.is_file():
        raise ModelError(f"{table} is not a file. docs/training.md describes the data folder.")
    return list(csv.DictReader(table.read_text(encoding="utf-8").splitlines()))


def _record(row: dict[str, str]) -> Record:
    values = {name: row[name] or None for name in ("id", "age", "education_years", "moca")}
    visit = Visit.model_validate(values | {"sex": {"F": "female", "M": "male"}.get(row["sex"])})
    return Record(person=row["id"], study=STUDY, visit=visit, label="CN" if row["diagnosis"] == "CN" else "Dementia")
