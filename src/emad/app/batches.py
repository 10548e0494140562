"""A spreadsheet and its scans, from the drop to the last report.

Each batch writes to a new folder, so that two spreadsheets with one id cannot overwrite each other's patient. Its files
are scratch until it starts, are then kept so that it can resume after a restart, and are deleted when it is finished.
"""

import datetime
import shutil
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path, PurePosixPath

from pydantic import BaseModel

from emad.app.store import Store, save
from emad.app.tasks import Task
from emad.app.uploads import check_self_contained
from emad.app.wording import plain
from emad.core.errors import ClinicalError, EmadError
from emad.core.evidence import Finding
from emad.core.report import Framework
from emad.outputs.outcome import Outcome
from emad.pipeline.batch import run_rows
from emad.pipeline.settings import Settings
from emad.readers.preview import ColumnReading, preview_columns
from emad.readers.rows import Row, read_rows
from emad.readers.scan_matching import match_scans, possible_scans

_RECORD = "batch.json"
NO_SCAN = "no scan"  # as a row's choice


class Batch(BaseModel):
    criteria: Framework
    with_dicom: bool = False
    table_name: str = ""
    corrections: dict[int, str] = {}
    chosen_scans: dict[str, str] = {}  # by `visit_key`, where the user has overruled the match
    out: str = ""  # the folder of its reports, once it has started
    rows: int = 0
    outcomes: list[Outcome] = []  # without their cells
    failure: str = ""
    is_finished: bool = False


def visit_key(row: Row) -> str:
    """Not the row's number, which may be another patient's once the spreadsheet has been mended."""
    return f"{row.id} {row.date}"


@dataclass(frozen=True)
class Plan:
    """How the batch would be run. The library's refusals are raised by the properties."""

    batch: Batch
    folder: Path
    markers: dict[str, str]

    @property
    def table(self) -> Path:
        return self.folder / "table" / self.batch.table_name

    @property
    def dropped(self) -> Path:
        return self.folder / "dropped"

    @cached_property
    def files(self) -> list[PurePosixPath]:
        found = (path.relative_to(self.dropped) for path in self.dropped.rglob("*") if path.is_file())
        return [PurePosixPath(path.as_posix()) for path in found]

    @cached_property
    def scans(self) -> dict[str, Path]:
        """Those that a row can be given, by the name that the user sees."""
        return {str(scan): self.dropped / scan for scan in possible_scans(self.files)}

    @cached_property
    def unused_scans(self) -> list[str]:
        """The topmost of those that lie in no row's scan, and hold none."""
        used = {row.scan for row in self.rows if row.scan}
        above = {folder for scan in used for folder in scan.parents}
        unused = {path for path in self.scans.values() if used.isdisjoint([path, *path.parents]) and path not in above}
        return [name for name, path in self.scans.items() if path in unused and unused.isdisjoint(path.parents)]

    @cached_property
    def columns(self) -> list[ColumnReading]:
        return preview_columns(self.table, self.markers, self.batch.corrections)

    def headers(self) -> list[str] | None:
        """None if there is no table that can be read."""
        try:
            return [column.name for column in preview_columns(self.table, self.markers, {})]
        except EmadError:
            return None

    @cached_property
    def rows(self) -> list[Row]:
        """Each with one of the dropped scans or none, and never with a path of the table's own."""
        rows = self._read[0]
        matches = match_scans(rows, self.table.parent, self.files)
        return [self._with_scan(row, match) for row, match in zip(rows, matches, strict=True)]

    @property
    def findings(self) -> list[Finding]:
        return self._read[1]

    @cached_property
    def _read(self) -> tuple[list[Row], list[Finding]]:
        return read_rows(self.table, self.markers, self.batch.corrections)

    def _with_scan(self, row: Row, match: PurePosixPath | None) -> Row:
        chosen = self.batch.chosen_scans.get(visit_key(row))
        if chosen == NO_SCAN or not (chosen or match or row.scan):
            return replace(row, scan=None, series=None)
        matched = self.dropped / match if match else None
        scan = self.scans.get(chosen) if chosen else matched
        try:
            if scan is None:
                raise EmadError(f"Its scan, {chosen or (row.scan and row.scan.name)}, was not found among the scans.")
            check_self_contained(scan, self.dropped)
        except EmadError as error:
            visit = row.visit if isinstance(row.visit, ClinicalError) else ClinicalError(str(error))
            return replace(row, visit=visit, scan=None)
        return replace(row, scan=scan)


class Batches:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._tasks: dict[str, Task] = {}
        self._lock = threading.RLock()

    @property
    def is_busy(self) -> bool:
        return any(task.is_running for task in list(self._tasks.values()))

    def task(self, key: str) -> Task | None:
        """The batch's task, while it runs."""
        return task if (task := self._tasks.get(key)) and task.is_running else None

    def all(self) -> dict[str, Batch]:
        """By key, the latest first."""
        with self._lock:
            paths = [*self._store.scratch.glob(f"batch-*/{_RECORD}"), *self._store.own.glob(f"batch-*/{_RECORD}")]
            paths.sort(key=lambda path: -path.stat().st_mtime)
            return {key: self.get(key) for key in (path.parent.name.removeprefix("batch-") for path in paths)}

    def get(self, key: str) -> Batch:
        with self._lock:
            path = self._folder(key) / _RECORD
            return (
                Batch.model_validate_json(path.read_bytes())
                if path.exists()
                else Batch(criteria=self._settings.criteria)
            )

    def plan(self, key: str) -> Plan:
        return Plan(self.get(key), self._folder(key), self._settings.marker_units)

    def check_is_over(self, folder: str) -> None:
        """A batch that resumes would write its reports again from the spreadsheet, and undo a change to one."""
        if any(batch.out == folder.split("/")[0] and not batch.is_finished for batch in self.all().values()):
            raise EmadError("This patient's batch is unfinished. Let it finish, or end it, before you change a visit.")

    def set_table(self, key: str, upload: Path) -> None:
        """The corrections stay if it has the same columns as the one before, as a mended spreadsheet has."""
        with self._lock:
            headers = self.plan(key).headers()
            name = next(path for path in upload.rglob("*") if path.is_file()).relative_to(upload).as_posix()
            self.change(key, table_name=name)
            shutil.rmtree(self._folder(key) / "table", ignore_errors=True)
            upload.rename(self._folder(key) / "table")
            if self.plan(key).headers() != headers:
                self.change(key, corrections={}, chosen_scans={})

    def add_scans(self, key: str, upload: Path) -> None:
        with self._lock:
            self.change(key)
            dropped = self.plan(key).dropped
            dropped.mkdir(exist_ok=True)
            if taken := [path.name for path in upload.iterdir() if (dropped / path.name).exists()]:
                raise EmadError(f"{taken[0]} is already among the scans. Rename it, or remove the scans first.")
            for path in list(upload.iterdir()):
                path.rename(dropped / path.name)

    def remove_scans(self, key: str) -> None:
        with self._lock:
            self.change(key, chosen_scans={})
            shutil.rmtree(self.plan(key).dropped, ignore_errors=True)

    def change(self, key: str, **fields: object) -> None:
        with self._lock:
            if self.get(key).out:
                raise EmadError("This batch has started, and can no longer be changed.")
            self._update(key, **fields)

    def run(self, key: str) -> None:
        """Starts it, or resumes it."""
        with self._lock:
            if self.is_busy:
                raise EmadError("Another batch is running. Start this one when that one has ended.")
            if self.get(key).is_finished:
                raise EmadError("This batch is finished.")
            if not self.get(key).out:
                self._update(key, rows=len(self.plan(key).rows), out=self._new_out())
                self._folder(key).rename(self._store.own / f"batch-{key}")
            self._update(key, failure="")
            self._tasks[key] = self._start(key)

    def end(self, key: str) -> None:
        """Deletes the spreadsheet and the scans. The reports stay."""
        with self._lock:
            if self.task(key):
                raise EmadError("The batch is running. Stop it first.")
            if self.get(key).out:
                self._finish(key)
            else:
                shutil.rmtree(self._folder(key), ignore_errors=True)

    def close(self) -> None:
        for task in list(self._tasks.values()):
            task.kill()

    def _start(self, key: str) -> Task:
        plan, outcomes = self.plan(key), list[Outcome]()

        def on_news(outcome: Outcome) -> None:
            outcomes.append(replace(outcome, message=plain(outcome.message), cells={}))
            if len(outcomes) >= len(plan.batch.outcomes):  # a resumed batch first passes the rows that it had done
                self._update(key, outcomes=outcomes)

        def on_end(failure: str) -> None:
            self._update(key, failure=failure)
            # A row that failed, as on a full disk, may succeed when it is run again.
            if not failure and len(outcomes) == plan.batch.rows and all(each.status != "failed" for each in outcomes):
                self._finish(key)

        settings = replace(self._settings, criteria=plan.batch.criteria)
        return Task(_run_batch, plan, self._store.path(plan.batch.out), settings, on_news=on_news, on_end=on_end)

    def _finish(self, key: str) -> None:
        for name in ("dropped", "table"):
            shutil.rmtree(self._folder(key) / name, ignore_errors=True)
        self._update(key, is_finished=True, table_name="", chosen_scans={})

    def _update(self, key: str, **fields: object) -> None:
        with self._lock:
            save(self._folder(key) / _RECORD, Batch.model_validate(dict(self.get(key)) | fields))

    def _new_out(self) -> str:
        names = (f"batch-{datetime.date.today()}-{number}" for number in count(1))
        taken = {batch.out for batch in self.all().values()}
        name = next(name for name in names if name not in taken and not (self._store.root / name).exists())
        self._store.path(name).mkdir()
        return name

    def _folder(self, key: str) -> Path:
        started = self._store.own / f"batch-{key}"
        return started if started.exists() else self._store.scratch / started.name


def _run_batch(plan: Plan, out: Path, settings: Settings, tell: Callable[[Outcome], None]) -> None:
    formats = frozenset(["pdf", "measurement", *(["dicom"] if plan.batch.with_dicom else [])])
    run_rows(plan.rows, plan.findings, out=out, settings=settings, formats=formats, on_outcome=tell)
