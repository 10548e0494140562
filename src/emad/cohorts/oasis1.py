"""OASIS-1's clinical table, FreeSurfer volumes and slabs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from emad.anatomy.scaling import Scaling
from emad.cohorts.labelled_scans import study_rows
from emad.cohorts.records import Record
from emad.core.errors import ModelError
from emad.core.report import Stage
from emad.core.structures import SIDES
from emad.core.visit import Visit

STUDY = "OASIS-1"
_COLUMNS = {
    "hippocampus": "Hippocampus",
    "amygdala": "Amygdala",
    "temporal_horn": "Inf-Lat-Vent",
    "lateral_ventricle": "Lateral-Ventricle",
}


@dataclass(frozen=True)
class Session:
    visit: Visit
    fold: int
    table_ml: dict[str, float] | None  # on FreeSurfer's scale

    @property
    def person(self) -> str:
        return str(self.visit.id).rpartition("_")[0]

    @property
    def label(self) -> Stage | None:
        """CDR 0.5 stands in for MCI. People under 60 were mostly not rated."""
        cdr = self.visit.cdr
        return None if cdr is None else "CN" if cdr == 0 else "MCI" if cdr == 0.5 else "Dementia"

    def record(self, scaling: Scaling) -> Record:
        volumes = scaling.applied(self.table_ml) if self.table_ml else None
        return Record(
            visit=self.visit, volumes_ml=volumes, person=self.person, study=STUDY, label=self.label, fold=self.fold
        )


def read_sessions(folder: Path) -> dict[str, Session]:
    folds = {row["subject"]: int(row["fold"]) for row in study_rows(folder / "folds.csv")}
    volumes = {row["ID"]: row for row in study_rows(folder / "freesurfer_volumes.csv")}
    return {
        row["ID"]: Session(_visit(row), folds[row["ID"].rpartition("_")[0]], _table_ml(row, volumes.get(row["ID"])))
        for row in study_rows(folder / "oasis_cross-sectional.csv")
    }


def read_slabs(folder: Path) -> dict[str, np.ndarray]:
    if not (folder / "slabs.npz").is_file():
        raise ModelError(f"{folder / 'slabs.npz'} does not exist. docs/training.md describes the data folder.")
    with np.load(folder / "slabs.npz") as stored:
        return dict(zip(stored["ids"].tolist(), stored["slabs"], strict=True))


def _visit(row: dict[str, str]) -> Visit:
    """`Educ` is a level from 1 to 5 and not years, so it is left out."""
    scores = {name: float(row[name.upper()]) for name in ("mmse", "cdr") if row[name.upper()] not in ("", "N/A")}
    sex = {"F": "female", "M": "male"}[row["M/F"]]
    return Visit.model_validate({"id": row["ID"], "age": row["Age"], "sex": sex} | scores)


def _table_ml(clinical: dict[str, str], freesurfer: dict[str, str] | None) -> dict[str, float] | None:
    if freesurfer is None:
        return None
    sided = {
        f"{structure}_{side}": float(freesurfer[f"{side.title()}-{column}"]) / 1000
        for structure, column in _COLUMNS.items()
        for side in SIDES
    }
    return sided | {"icv": float(clinical["eTIV"]), "brain": float(clinical["eTIV"]) * float(clinical["nWBV"])}
