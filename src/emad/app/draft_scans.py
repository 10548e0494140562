"""Each draft's scan, which is measured while the clinical values are still being entered."""

import datetime
import json
import os
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from pydantic import BaseModel, Field

from emad.app.background import Background
from emad.app.clinic_folder import Store, save
from emad.app.uploads import check_self_contained
from emad.core.errors import EmadError, ReportError
from emad.core.evidence import Finding
from emad.core.processes import WorkerDied, run_each
from emad.core.scan import Subject
from emad.outputs.files import DICOM_SOURCE, MEASUREMENT
from emad.pipeline.reporter import Reporter
from emad.readers.dicom.files import is_dicom_input
from emad.readers.images.limits import size_text
from emad.readers.scan import read_scan
from emad.readers.tables.scan_matching import date_in, one_scan

_SCAN = "scan.json"
_MOST_AT_ONCE = 2  # scans in hand, each of which takes a gigabyte or two
_CRASHED = "The work ended unexpectedly, perhaps for lack of memory. Close other programs, and try again."
_CLOSED = "emad was closed before the scan was measured. Drop it again."


@dataclass(frozen=True)
class ScanReading:
    """What is known of a scan so far. It names no one, and is stored with the draft."""

    series: dict[int, str]  # each DICOM series that could be chosen, by number
    description: str = ""  # of the image that was read, and why that one
    warnings: tuple[str, ...] = ()
    subject: Subject = field(default_factory=Subject)
    named_date: datetime.date | None = None  # in the name of its file or folder
    voxels: str = ""  # their checksum
    is_measured: bool = False


def _read_and_measure(reporter: Reporter, series: int | None, out: Path, path: Path) -> Iterator[ScanReading]:
    """A worker's job. It writes measurement.npz to `out`, and dicom-source.json if DICOM files can refer to the scan.

    It tells after each step, so that the series are known even if the one chosen is then refused.
    """
    is_dicom, all_series = is_dicom_input(path), {}
    if is_dicom:
        from emad.readers.dicom.source import open_source  # here, so that only DICOM input loads its libraries
        from emad.readers.dicom.study import list_series

        all_series = list_series(path)
        yield ScanReading(all_series)
    scan, chosen = read_scan(path, series), ""
    if is_dicom:
        chosen = " ".join(each.message for each in scan.findings if each.severity == "info")
        with suppress(ReportError), open_source(path, series) as source:
            (out / DICOM_SOURCE).write_text(source.model_dump_json(), encoding="utf-8")
    description = chosen or f"An image of {size_text(scan.volume.voxels.shape, scan.volume.grid.spacing_mm)}."
    reading = ScanReading(all_series, description, _warnings(scan.findings), scan.subject)
    yield reading

    from emad.store.measurements import StoredMeasurement  # here, so that a bad scan is refused at once

    kept = StoredMeasurement.of(scan, reporter)
    (out / MEASUREMENT).write_bytes(kept.to_bytes())
    yield replace(reading, warnings=_warnings(kept.measurement.findings), voxels=kept.voxels_checksum, is_measured=True)


def _warnings(findings: tuple[Finding, ...]) -> tuple[str, ...]:
    return tuple(finding.message for finding in findings if finding.severity == "warning")


class DraftScan(BaseModel):
    """Until it is measured, it has `step` or `failure`."""

    step: str = ""
    failure: str = ""
    reading: ScanReading = ScanReading({})
    refused: "DraftScan | None" = None  # one that was dropped after it
    whose: str = Field(default="", exclude=True)  # by its header or its file's name, which are never stored


@dataclass(frozen=True)
class _Job:
    background: Background
    scan: DraftScan


class DraftScans:
    def __init__(self, store: Store, reporter: Reporter) -> None:
        self._store, self._reporter = store, reporter
        self._jobs: dict[str, _Job] = {}
        self._measured: dict[str, DraftScan] = {}  # in this run, and so with whose they are
        self._lock = threading.RLock()

    @property
    def is_busy(self) -> bool:
        return any(each.background.is_running for each in list(self._jobs.values()))

    def get(self, key: str) -> DraftScan | None:
        with self._lock:
            latest, path = self._jobs.get(key), self._store.draft_folder(key) / _SCAN
            if latest and not latest.scan.failure:
                return latest.scan
            stored = DraftScan.model_validate_json(path.read_bytes()) if path.exists() else None
            if latest and stored and not stored.failure:
                return self._measured.get(key, stored).model_copy(update={"refused": latest.scan})
            return latest.scan if latest else stored

    def dicom_source(self, key: str) -> Path | None:
        places = (folder / DICOM_SOURCE for folder in (self._store.draft_folder(key), self._scratch(key)))
        return next((path for path in places if path.exists()), None)

    def keep_dicom_source(self, key: str, is_wanted: bool) -> None:
        """It names the patient, so it outlasts this run only if the user has asked for DICOM files."""
        with self._lock:
            if source := self.dicom_source(key):
                folder = self._store.draft_folder(key) if is_wanted else self._scratch(key)
                folder.mkdir(parents=True, exist_ok=True)
                source.replace(folder / DICOM_SOURCE)

    def measure(self, key: str, upload: Path, series: int | None, keeps_source: Callable[[], bool]) -> None:
        """The upload is deleted as soon as it is measured or refused."""
        with self._lock:
            running = sum(each.background.is_running for other, each in self._jobs.items() if other != key)
            if running >= _MOST_AT_ONCE:
                raise EmadError("Other scans are still being measured. Drop this one again when they are done.")
            path = one_scan(upload)
            check_self_contained(path, upload, path.name)
            self._stop(key)
            # Should the app be ended meanwhile, this is what the draft shows: no report may lack its scan unnoticed.
            before, meanwhile = self.get(key), DraftScan(failure=_CLOSED)
            if before and not before.failure:
                meanwhile = before.model_copy(update={"refused": meanwhile})
            save(self._store.draft_folder(key) / _SCAN, meanwhile)
            dropped = upload.rename(upload.with_name(f"{upload.name}s"))
            self._jobs[key] = self._start(key, dropped, path.relative_to(upload), series, keeps_source)

    def measurement_for_report(self, key: str, with_dicom_source: bool) -> Path | None:
        """A copy, in a folder where the DICOM source lies beside it only if that is to be kept."""
        scan = self.get(key)
        if scan is None:
            return None
        if scan.step or scan.failure:
            raise EmadError("The scan has not been measured. Drop another, or remove it to report without one.")
        folder = self._scratch(key) / "report"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        if with_dicom_source and (source := self.dicom_source(key)):
            shutil.copy(source, folder)
        return Path(shutil.copy(self._store.draft_folder(key) / MEASUREMENT, folder))

    def discard(self, key: str) -> None:
        with self._lock:
            self._stop(key)
            self._measured.pop(key, None)
            for name in (_SCAN, MEASUREMENT, DICOM_SOURCE):
                (self._store.draft_folder(key) / name).unlink(missing_ok=True)
            shutil.rmtree(self._scratch(key), ignore_errors=True)

    def close(self) -> None:
        for key in list(self._jobs):
            self._stop(key)

    def _stop(self, key: str) -> None:
        if job := self._jobs.pop(key, None):
            job.background.end()

    def _start(self, key: str, dropped: Path, name: Path, series: int | None, keeps_source: Callable[[], bool]) -> _Job:
        scan, out = DraftScan(step="Reading the scan"), self._scratch(key) / "new"
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir(parents=True)
        task = partial(_read_and_measure, self._reporter, series, out)

        def work(stop: threading.Event) -> None:
            for _, reading in run_each(task, [dropped / name], 1, stop):
                if isinstance(reading, WorkerDied):
                    raise EmadError(_CRASHED)
                scan.reading = replace(reading, named_date=date_in(name))
                if reading.description:
                    scan.step, scan.whose = "Measuring the brain", _whose(out / DICOM_SOURCE) or name.name
                if reading.is_measured:
                    self._take(key, scan, out, keeps_source())

        def on_end(failure: str) -> None:
            shutil.rmtree(dropped, ignore_errors=True)
            shutil.rmtree(out, ignore_errors=True)
            if self._measured.get(key) is not scan:
                failure = failure.replace(f"{dropped}{os.sep}", "").replace(str(dropped), "What was dropped")
                scan.failure = failure or "The measuring was stopped."
            scan.step = ""

        return _Job(Background(work, on_end), scan)

    def _take(self, key: str, scan: DraftScan, out: Path, keeps_source: bool) -> None:
        """In an order by which no kill leaves one scan's measurement with another's header."""
        folder = self._store.draft_folder(key)
        save(folder / _SCAN, DraftScan(failure=_CLOSED))
        for place in (folder, self._scratch(key)):
            (place / DICOM_SOURCE).unlink(missing_ok=True)
        (out / MEASUREMENT).replace(folder / MEASUREMENT)
        if (out / DICOM_SOURCE).exists():
            (out / DICOM_SOURCE).replace((folder if keeps_source else self._scratch(key)) / DICOM_SOURCE)
        save(folder / _SCAN, DraftScan(reading=scan.reading))
        self._measured[key] = scan

    def _scratch(self, key: str) -> Path:
        return self._store.scratch / f"draft-{key}"


def _whose(source: Path) -> str:
    header = json.loads(source.read_bytes())["header"] if source.exists() else {}
    name, patient_id = " ".join(header.get("PatientName", "").replace("^", " ").split()), header.get("PatientID")
    return ", ".join(filter(None, [name, patient_id and f"id {patient_id}"]))
