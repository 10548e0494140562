"""The open clinical cohorts in the data folder, as records: OASIS-1, a CSF cohort and BrainLat."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from emad.cohorts.importing import import_cohort
from emad.cohorts.labelled_scans import SEXES, study_rows
from emad.cohorts.records import Label, Record, read_records
from emad.cohorts.split import with_folds
from emad.core.errors import ModelError
from emad.core.visit import Visit

logger = logging.getLogger(__name__)

BRAINLAT = "brainlat"
BRAINLAT_TABLE = Path("brainlat/moca.csv")
BRAINLAT_GROUPS = {"CN": "Controls", "AD": "Alzheimer's dementia", "FTD": "Frontotemporal dementia"}


def read_oasis1(folder: Path, with_slabs: bool = True) -> dict[str, Record]:
    """OASIS-1's clinical table, with its FreeSurfer volumes and slabs, by session id."""
    records = _imported(
        {"oasis1": folder},
        freesurfer=folder / "freesurfer_volumes.csv",
        slabs=folder / "slabs.npz" if with_slabs else None,
        folds=folder / "folds.csv",
    )
    return {str(record.visit.id): record for record in records}


def read_csf_cohort(table: Path) -> list[Record]:
    """Craig-Schapiro et al. 2011. The source does not name its assay, which is most likely INNOTEST."""
    return _imported({"table": table}, columns={"label": "group"}, values={"csf_assay": "innotest"})


def _imported(studies: dict[str, Path], **options: Any) -> list[Record]:
    """Through a cohort file that is not kept, since the data folder may be read-only and an import takes a second."""
    with TemporaryDirectory() as folder:
        cohort = Path(folder, "cohort.jsonl")
        for each in import_cohort(studies, out=cohort, measure=False, **options).dropped:
            if each.what not in ("column", "table"):
                logger.warning("Warning: left out the %s of %s. %s", each.what, each.place, each.reason)
        return read_records(cohort)


def read_brainlat(table: Path) -> list[Record]:
    """BrainLat (Prado et al. 2023): the MoCA of controls and of people with dementia. It has no one with MCI.

    Each person has a record, with their fold. Both kinds of dementia have the label Dementia.
    """
    records = []
    for row in _brainlat_rows(table):
        values = {name: row[name] or None for name in ("id", "age", "education_years", "moca")}
        visit = Visit.model_validate(values | {"sex": SEXES.get(row["sex"])})
        label: Label = "CN" if row["diagnosis"] == "CN" else "Dementia"
        records.append(Record(person=row["id"], study=BRAINLAT, visit=visit, label=label))
    return with_folds(records, given={})


def brainlat_groups(table: Path) -> dict[str, str]:
    """Each person's group, in words."""
    return {row["id"]: BRAINLAT_GROUPS[row["diagnosis"]] for row in _brainlat_rows(table)}


def _brainlat_rows(table: Path) -> list[dict[str, str]]:
    if not table.is_file():
        raise ModelError(f"{table} is not a file. docs/training.md describes the data folder.")
    return study_rows(table)
