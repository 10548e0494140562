"""The cohort file, with a line of JSON for each visit: its `Record`, and how it is read and written."""

import os
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError, field_serializer, field_validator

from emad.anatomy.scaling import Scaling
from emad.catalogue.structures import REGIONS, REQUIRED_REGIONS
from emad.clinical.cutoffs import Cutoff
from emad.core.errors import ModelError, first_problem
from emad.core.files import replace_file
from emad.core.report import Framework, Section, Stage
from emad.core.visit import Visit
from emad.model.config import View

Label = Stage | Literal["Impaired"]  # Impaired: MCI or Dementia, and the source does not say which
PATH_FIELDS = ("images", "slabs", "scan")  # absolute in memory, and relative to the cohort file on disk


class Examination(BaseModel):
    """What was measured at one visit."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    visit: Visit
    volumes_ml: dict[str, float] | None = None  # by evidence id, on the segmenter's scale
    sides_known: bool = True

    @field_validator("volumes_ml")
    @classmethod
    def _is_whole(cls, volumes: dict[str, float] | None) -> dict[str, float] | None:
        """A region that is not required may be absent, as in a file older than the region. It is then not known."""
        if volumes is None:
            return None
        if not all(volumes.get(name, 0) > 0 for name in REQUIRED_REGIONS):
            raise ValueError(f"needs a positive volume for each of {', '.join(REQUIRED_REGIONS)}")
        if wrong := [name for name, ml in volumes.items() if name not in (*REGIONS, "evans_index") or not ml >= 0]:
            raise ValueError(f"has {wrong[0]}, which is not a region, or is negative")
        return volumes


class ReportSentence(BaseModel):
    """A sentence of a cohort's own report."""

    model_config = ConfigDict(frozen=True)

    section: Section
    text: str
    evidence: tuple[str, ...] | None = None  # its grounding labels. None is not annotated, and () is "no evidence"


class Record(Examination):
    """One line of a cohort file. docs/cohorts.md describes each field."""

    format_version: Literal[1] = 1
    person: str
    simulated: bool = False
    label: Label | None = None
    fold: int | None = None
    study: str | None = None
    table_ml: dict[str, float] | None = None  # FreeSurfer's own figures, where `volumes_ml` was rescaled from them
    images: Path | None = None  # an .npz with the scan's views, `slab` and `brain`
    slabs: Path | None = None  # for a visit without `images`: an .npz with the `ids` and `slabs` of many visits
    scan: Path | None = None  # an image, or a DICOM folder or zip
    series: int | None = None  # overrides the choice among DICOM series
    scan_gap_days: int | None = None  # from the visit to its scan
    scan_warnings: tuple[str, ...] | None = None
    origins: dict[str, str] | None = None  # of `label`, `scan` and `volumes_ml`; the visit has its own
    criteria: Framework = "nia-aa-2018"
    cutoffs: tuple[Cutoff, ...] = ()  # the laboratory's own
    prior: Examination | None = None
    report: tuple[ReportSentence, ...] | None = None  # the reference; without one, it is written by rule

    @field_serializer(*PATH_FIELDS, when_used="json-unless-none")
    def _with_slashes(self, path: Path) -> str:
        return path.as_posix()

    def rescaled(self, scaling: Scaling) -> "Record":
        """With FreeSurfer's volumes on the scale of another segmenter. Measured volumes stay as they are."""
        return self.model_copy(update={"volumes_ml": scaling.applied(self.table_ml)}) if self.table_ml else self

    def has_image(self, view: View) -> bool:
        return self.images is not None or (view == "slab" and self.slabs is not None)

    def image(self, view: View) -> np.ndarray | None:
        if self.images:
            with np.load(self.images) as views:
                return views[view]
        if self.slabs and view == "slab":
            return _read_slabs(self.slabs, self.slabs.stat().st_mtime_ns)[str(self.visit.id)]
        return None


@lru_cache(maxsize=4)
def _read_slabs(path: Path, modified: int) -> dict[str, np.ndarray]:
    """By visit id. `modified` only keeps the cache from serving an older file."""
    with np.load(path) as stored:
        return dict(zip(stored["ids"].tolist(), stored["slabs"], strict=True))


def read_records(path: Path) -> list[Record]:
    """In the file's order, with their paths made absolute."""
    return list(read_numbered_records(path).values())


def read_numbered_records(path: Path) -> dict[int, Record]:
    """By line number."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        raise ModelError(f"{path} cannot be read as a cohort file ({error}).") from None
    folder = path.resolve().parent
    return {
        number: _with_paths(_record(line, f"{path}, line {number}"), lambda file: os.path.normpath(folder / file))
        for number, line in enumerate(lines, 1)
        if line.strip()
    }


def write_records(records: Iterable[Record], path: Path) -> None:
    """The file appears whole or not at all."""
    check_unused(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    stored = (_with_paths(record, lambda file: _relative(file, path.parent)) for record in records)
    replace_file(path, "".join(record.model_dump_json(exclude_none=True) + "\n" for record in stored).encode())


def check_unused(path: Path) -> None:
    if path.exists():
        raise ModelError(f"{path} exists already. Choose another name.")


def _record(row: str, place: str) -> Record:
    try:
        return Record.model_validate_json(row)
    except ValidationError as error:
        raise ModelError(f"{place}: {first_problem(error)}.") from None


def _with_paths(record: Record, change: Callable[[Path], str]) -> Record:
    paths = {name: getattr(record, name) for name in PATH_FIELDS}
    return record.model_copy(update={name: Path(change(path)) for name, path in paths.items() if path})


def _relative(file: Path, folder: Path) -> str:
    real = file.parent.resolve() / file.name  # a link keeps its own name, which tells the image's format
    return os.path.relpath(real, folder.resolve()) if real.drive == folder.resolve().drive else str(real)
