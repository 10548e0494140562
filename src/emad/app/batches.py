"""Each spreadsheet, from its drop to its last report. All of them update the one clinic in the app's folder.

Its files are scratch until it starts, are then kept so that it can resume after a restart, and are deleted when it is
finished.
"""

import datetime
import shutil
import threading
import time
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from itertools import islice
from pathlib import Path, PurePosixPath

from pydantic import BaseModel, RootModel

from emad.app.background import Background, Summaries
from emad.app.clinic_folder import Store, save
from emad.app.uploads import check_self_contained
from emad.core.errors import EmadError, ScanError, without_path
from emad.core.evidence import Finding
from emad.core.report import Framework
from emad.core.visit import Visit
from emad.outputs.outcome import Outcome
from emad.pipeline.choices import Choices
from emad.pipeline.findings import date_findings
from emad.pipeline.reporter import Reporter
from emad.readers.scan import describe_scan
from emad.readers.tables.codebook import read_dictionary
from emad.readers.tables.preview import ColumnReading, preview_columns
from emad.readers.tables.scan_matching import date_in, match_scans, possible_scans
from emad.readers.tables.table_visits import Row, read_rows
from emad.store.batch import BatchPlan, PlannedRow, run_batch
from emad.store.given_scans import given_scan

_RECORD, _COLUMNS = "batch.json", "columns.json"
_Corrections = RootModel[dict[str, str]]
_MOST_SCANS_OPENED = 30  # by a plan, since a DICOM study's headers take up to a second
_SAVE_SECONDS = 2
_UNFINISHED = "An earlier batch is unfinished. Resume it or end it, under Patients, before you start this."
NO_SCAN = "no scan"  # as a row's choice


class Batch(BaseModel):
    criteria: Framework | None = None
    with_dicom: bool = False
    table_name: str = ""
    dictionary_name: str = ""  # of REDCap's data dictionary
    corrections: dict[int, str] = {}  # by column
    corrections_by_header: dict[str, str] = {}  # for the next spreadsheet, whose columns may have moved
    chosen_scans: dict[str, str] = {}  # by `visit_key`, where the user has overruled the match
    out: str = ""  # release 0.3.0 gave each batch a folder of its own
    started: str = ""  # the day
    rows: int = 0
    outcomes: list[Outcome] = []  # without their cells
    failure: str = ""
    is_finished: bool = False

    @property
    def title(self) -> str:
        """Empty until it has started."""
        return self.out or (self.started and f"Batch of {self.started}")


def visit_key(row: Row) -> str:
    """Not the row's number, which may be another patient's once the spreadsheet has been mended."""
    return f"{row.id} {row.date}"


@dataclass(frozen=True)
class Dropped:
    """A spreadsheet and the scans that were dropped with it, as rows. The properties raise the library's refusals."""

    batch: Batch
    folder: Path
    markers: dict[str, str]

    @property
    def table(self) -> Path:
        return self.folder / "table" / self.batch.table_name

    @property
    def dictionary(self) -> Path | None:
        return self.folder / "dictionary" / self.batch.dictionary_name if self.batch.dictionary_name else None

    @property
    def scans_folder(self) -> Path:
        return self.folder / "dropped"

    @cached_property
    def files(self) -> list[PurePosixPath]:
        found = (path.relative_to(self.scans_folder) for path in self.scans_folder.rglob("*") if path.is_file())
        return [PurePosixPath(path.as_posix()) for path in found]

    @cached_property
    def scans(self) -> dict[str, Path]:
        """Those that a row can be given, by the name that the user sees."""
        return {str(scan): self.scans_folder / scan for scan in possible_scans(self.files)}

    @cached_property
    def unused_scans(self) -> list[str]:
        """The topmost of those that lie in no row's scan, and hold none."""
        used = {row.scan for row in self.rows if row.scan}
        above = {folder for scan in used for folder in scan.parents}
        unused = {path for path in self.scans.values() if used.isdisjoint([path, *path.parents]) and path not in above}
        return [name for name, path in self.scans.items() if path in unused and unused.isdisjoint(path.parents)]

    @cached_property
    def columns(self) -> list[ColumnReading]:
        """Under the user's own headers, which a correction may replace."""
        columns = preview_columns(self.table, self.markers, self.batch.corrections, self.dictionary)
        names = dict(enumerate(header.rpartition("\n")[0] for header in self.headers()))
        return [replace(column, name=names.get(index, column.name)) for index, column in enumerate(columns)]

    @cached_property
    def rows(self) -> list[Row]:
        """Each with one of the dropped scans or none, and never with a path of the table's own."""
        rows = self._read[0]
        matches = match_scans(rows, self.table.parent, self.files)
        return [self._with_scan(row, match) for row, match in zip(rows, matches, strict=True)]

    @property
    def findings(self) -> list[Finding]:
        return self._read[1]

    def scan_name(self, row: Row) -> str:
        is_dropped = row.scan and row.scan.is_relative_to(self.scans_folder)
        return row.scan.relative_to(self.scans_folder).as_posix() if row.scan and is_dropped else ""

    def headers(self) -> list[str]:
        """One that is repeated is numbered. There are none if there is no table that can be read."""
        try:
            names = [column.name for column in preview_columns(self.table, self.markers, {})]
        except EmadError:
            return []
        return [f"{name}\n{names[:index].count(name)}" for index, name in enumerate(names)]

    def people_by_visit(self) -> dict[str, str]:
        """The id of each `visit_key`."""
        try:
            return {visit_key(row): row.id for row in self._read[0]}
        except EmadError:
            return {}

    @cached_property
    def _read(self) -> tuple[list[Row], list[Finding]]:
        return read_rows(self.table, self.markers, self.batch.corrections, self.dictionary)

    def _with_scan(self, row: Row, match: PurePosixPath | None) -> Row:
        chosen = self.batch.chosen_scans.get(visit_key(row))
        if chosen == NO_SCAN:
            return replace(row, scan=None, series=None, variables=row.variables - {"scan"})
        if not (chosen or match or row.scan):
            return replace(row, series=None)
        if not (chosen or match):
            return replace(row, scan=self.folder / "not dropped")  # which is no fault if it was measured before
        scan = self.scans.get(chosen) if chosen else self.scans_folder / str(match)
        try:
            if scan is None:
                raise ScanError(f"The scan that was chosen for {row.place} is not among the scans.")
            check_self_contained(scan, self.scans_folder, f"The scan in {row.place}")
        except EmadError as error:
            return replace(row, visit=error if isinstance(row.visit, Visit) else row.visit, scan=None)
        of_name = date_findings(date_in(scan.relative_to(self.scans_folder)), row.date, "name")
        return replace(row, scan=scan, findings=(*row.findings, *of_name))


class Batches:
    def __init__(self, store: Store, summaries: Summaries, reporter: Reporter, choices: Choices) -> None:
        self._store, self._summaries, self._reporter, self._choices = store, summaries, reporter, choices
        self._runs: dict[str, Background] = {}
        self._progress: dict[str, list[Outcome]] = {}
        self._identify, self._refusal_of = cache(given_scan), cache(_refusal_of)  # dropped files do not change
        self._lock = threading.RLock()

    @property
    def is_busy(self) -> bool:
        return any(each.is_running for each in list(self._runs.values()))

    def running(self, key: str) -> Background | None:
        return run if (run := self._runs.get(key)) and run.is_running else None

    def all(self) -> dict[str, Batch]:
        """By key, the latest first."""
        with self._lock:
            paths = [*self._store.scratch.glob(f"batch-*/{_RECORD}"), *self._store.own.glob(f"batch-*/{_RECORD}")]
            paths.sort(key=lambda path: -path.stat().st_mtime)
            return {key: self.get(key) for key in (path.parent.name.removeprefix("batch-") for path in paths)}

    def get(self, key: str) -> Batch:
        with self._lock:
            path = self._folder(key) / _RECORD
            batch = _parsed(path.read_bytes()) if path.exists() else Batch(corrections_by_header=self._remembered())
            progress = self._progress.get(key, [])  # a resumed batch first passes the rows that it had done
            is_ahead = len(progress) > len(batch.outcomes)
            return batch.model_copy(update={"outcomes": list(progress)}) if is_ahead else batch

    def dropped(self, key: str) -> Dropped:
        return Dropped(self.get(key), self._folder(key), self._store.clinic.marker_units() | self._choices.marker_units)

    def plan(self, dropped: Dropped) -> BatchPlan:
        batch = dropped.batch
        clinic = self._summaries.clinic_at(self.out_of(batch))
        choices = Choices(criteria=batch.criteria).over(self._choices)
        formats = frozenset(["pdf", *(["dicom"] if batch.with_dicom else [])])
        return BatchPlan(clinic, dropped.rows, dropped.findings, batch.table_name, choices, formats, self._identify)

    def checked_rows(self, plan: BatchPlan) -> list[PlannedRow]:
        """With the refusals that the headers of the first new scans show."""
        rows = list(plan.planned_rows)
        for number in list(islice((n for n, each in enumerate(rows) if each.has_new_scan), _MOST_SCANS_OPENED)):
            row = rows[number].row
            if row.scan and (refusal := self._refusal_of(row.scan, row.series)):
                rows[number] = PlannedRow(row, "refused", message=refusal)
        return rows

    def out_of(self, batch: Batch) -> Path:
        return self._store.path(batch.out) if batch.out else self._store.root

    def set_table(self, key: str, upload: Path) -> None:
        """Each correction stays with its column's header, and each chosen scan with its visit.

        REDCap's data dictionary is dropped in the same place, and is kept beside the table.
        """
        with self._lock:
            before = self.dropped(key).people_by_visit() if self.get(key).chosen_scans else {}
            name = next(path for path in upload.rglob("*") if path.is_file()).relative_to(upload).as_posix()
            kind = "dictionary" if _is_dictionary(upload / name) else "table"
            self.change(key, **{f"{kind}_name": name})
            shutil.rmtree(self._folder(key) / kind, ignore_errors=True)
            upload.rename(self._folder(key) / kind)
            batch, headers = self.get(key), self.dropped(key).headers()
            known = batch.corrections_by_header
            self.change(key, corrections={index: known[each] for index, each in enumerate(headers) if each in known})
            if before:
                after = self.dropped(key).people_by_visit()
                self.change(key, chosen_scans=_with_corrected_dates(batch.chosen_scans, before, after))

    def correct_columns(self, key: str, corrections: dict[int, str]) -> None:
        with self._lock:
            batch, headers = self.get(key), dict(enumerate(self.dropped(key).headers()))
            named = batch.corrections_by_header | {headers[i]: name for i, name in corrections.items() if i in headers}
            self.change(key, corrections=batch.corrections | corrections, corrections_by_header=named)

    def add_scans(self, key: str, upload: Path) -> None:
        with self._lock:
            self.change(key)
            folder = self.dropped(key).scans_folder
            folder.mkdir(exist_ok=True)
            if taken := [path.name for path in upload.iterdir() if (folder / path.name).exists()]:
                raise EmadError(f"{taken[0]} is already among the scans. Rename it, or remove the scans first.")
            for path in list(upload.iterdir()):
                path.rename(folder / path.name)

    def remove_scans(self, key: str) -> None:
        with self._lock:
            self.change(key, chosen_scans={})
            shutil.rmtree(self.dropped(key).scans_folder, ignore_errors=True)
            self._identify.cache_clear()
            self._refusal_of.cache_clear()

    def change(self, key: str, **fields: object) -> None:
        with self._lock:
            if self.get(key).title:
                raise EmadError("This batch has started, and can no longer be changed.")
            self._update(key, **fields)

    def run(self, key: str) -> None:
        """Starts it, or resumes it."""
        with self._lock:
            batch = self.get(key)
            if self.is_busy:
                raise EmadError("Another batch is running. Start this one when that one has ended.")
            if batch.is_finished:
                raise EmadError("This batch is finished.")
            if not batch.title:
                self._begin(key, batch)
            self._update(key, failure="")
            self._runs[key] = self._start(key)

    def end(self, key: str) -> None:
        """Deletes the spreadsheet and the scans. The reports stay."""
        with self._lock:
            if self.is_busy and self.get(key).title:
                raise EmadError("A batch is running. Stop it first.")
            if self.get(key).title:
                self._summaries.drop_pending_rows(self.out_of(self.get(key)))
                self._finish(key)
            else:
                shutil.rmtree(self._folder(key), ignore_errors=True)

    def close(self) -> None:
        for run in list(self._runs.values()):
            run.end()

    def _begin(self, key: str, batch: Batch) -> None:
        """An older spreadsheet that resumed after this one would undo it."""
        if any(each.started and not each.is_finished for each in self.all().values()):
            raise EmadError(_UNFINISHED)
        self._update(key, rows=len(self.dropped(key).rows), started=str(datetime.date.today()))
        named = {header: name for header, name in batch.corrections_by_header.items() if header.rpartition("\n")[0]}
        save(self._store.own / _COLUMNS, _Corrections(self._remembered() | named))
        for other in (other for other, each in self.all().items() if each.started and each.is_finished):
            shutil.rmtree(self._folder(other))
        self._folder(key).rename(self._store.own / f"batch-{key}")

    def _start(self, key: str) -> Background:
        dropped, outcomes, saved_at = self.dropped(key), list[Outcome](), time.monotonic()
        self._progress[key] = outcomes

        def on_outcome(outcome: Outcome) -> None:
            nonlocal saved_at
            outcomes.append(replace(outcome, cells={}, glance=None))
            if time.monotonic() - saved_at > _SAVE_SECONDS:
                self._update(key)
                saved_at = time.monotonic()

        def work(stop: threading.Event) -> None:
            with self._summaries.held_by_batch():
                run_batch(self.plan(dropped), self._reporter, 1, on_outcome, stop)

        def on_end(failure: str) -> None:
            is_complete = len(outcomes) == dropped.batch.rows
            self._update(key, failure=failure, **({"outcomes": outcomes} if is_complete else {}))
            del self._progress[key]
            # A row that failed, as on a full disk, may succeed when it is run again.
            if not failure and is_complete and all(each.status != "failed" for each in outcomes):
                self._finish(key)

        return Background(work, on_end)

    def _finish(self, key: str) -> None:
        for name in ("dropped", "table", "dictionary"):
            shutil.rmtree(self._folder(key) / name, ignore_errors=True)
        self._update(key, is_finished=True, table_name="", dictionary_name="", chosen_scans={})

    def _update(self, key: str, **fields: object) -> None:
        with self._lock:
            save(self._folder(key) / _RECORD, self.get(key).model_copy(update=fields))

    def _remembered(self) -> dict[str, str]:
        path = self._store.own / _COLUMNS
        return _Corrections.model_validate_json(path.read_bytes()).root if path.exists() else {}

    def _folder(self, key: str) -> Path:
        started = self._store.own / f"batch-{key}"
        return started if started.exists() else self._store.scratch / started.name


@lru_cache(maxsize=20)
def _parsed(stored: bytes) -> Batch:
    return Batch.model_validate_json(stored)


def _is_dictionary(path: Path) -> bool:
    try:
        return bool(read_dictionary(path))
    except EmadError:
        return False


def _refusal_of(scan: Path, series: int | None) -> str:
    try:
        describe_scan(scan, series)
    except ScanError as error:
        return without_path(error, scan, "Its scan")
    return ""


def _with_corrected_dates(chosen: dict[str, str], before: dict[str, str], after: dict[str, str]) -> dict[str, str]:
    """A chosen scan follows its row, where that is the only one of its person whose date has changed."""
    gone = {key: before[key] for key in before.keys() - after.keys()}
    new = {key: after[key] for key in after.keys() - before.keys()}
    new_keys = {person: key for key, person in new.items()}
    counts = Counter(gone.values()) + Counter(new.values())
    moved = {key: new_keys[person] for key, person in gone.items() if counts[person] == 2 and person in new_keys}
    return {moved.get(key, key): scan for key, scan in chosen.items()}
