"""Visits whose reports are not yet written. Each is saved as it is typed, and its scan is measured meanwhile."""

import shutil
import threading
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import BaseModel, field_validator

from emad.app.store import Store, save
from emad.app.tasks import Task
from emad.app.uploads import check_self_contained
from emad.app.wording import plain
from emad.catalogue.variables import STORED_ASSAYS
from emad.core.errors import EmadError
from emad.core.report import Framework
from emad.outputs.folder import DICOM_SOURCE, MEASUREMENT
from emad.pipeline.measuring import ScanReading, measure_ahead
from emad.pipeline.settings import Settings
from emad.readers.scan_matching import one_scan

_DRAFT, _SCAN = "draft.json", "scan.json"
_MOST_AT_ONCE = 2  # scans in hand, each of which takes a gigabyte or two


class Draft(BaseModel):
    beside: str = ""  # for a stored patient: the folder of one of their visits
    is_change: bool = False  # it is that visit itself, and not a new one
    fields: dict[str, str] = {}
    criteria: Framework
    keeps_dicom_source: bool = False
    unread_are_entered: bool = False  # the user has typed in what a table's unread columns held
    drops_stored_scan: bool = False

    @field_validator("fields")
    @classmethod
    def _with_assay_as_stored(cls, fields: dict[str, str]) -> dict[str, str]:
        assay = STORED_ASSAYS.get(fields.get("csf_assay", ""))
        return fields | {"csf_assay": assay} if assay else fields


class DraftScan(BaseModel):
    """A draft's scan. Until it is measured, it has `step` or `failure`."""

    step: str = ""
    failure: str = ""
    reading: ScanReading = ScanReading({})


@dataclass(frozen=True)
class _Measuring:
    task: Task
    scan: DraftScan


class Drafts:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._measuring: dict[str, _Measuring] = {}
        self._lock = threading.RLock()

    @property
    def is_busy(self) -> bool:
        return any(each.task.is_running for each in list(self._measuring.values()))

    def all(self) -> dict[str, Draft]:
        """By key, the latest first."""
        with self._lock:
            paths = sorted(self._store.own.glob(f"drafts/*/{_DRAFT}"), key=lambda path: -path.stat().st_mtime)
            return {path.parent.name: Draft.model_validate_json(path.read_bytes()) for path in paths}

    def get(self, key: str) -> Draft | None:
        with self._lock:
            path = self._folder(key) / _DRAFT
            return Draft.model_validate_json(path.read_bytes()) if path.exists() else None

    def save(self, key: str, draft: Draft) -> None:
        with self._lock:
            save(self._folder(key) / _DRAFT, draft)

    def discard(self, key: str) -> None:
        with self._lock:
            self.discard_scan(key)
            shutil.rmtree(self._folder(key), ignore_errors=True)

    def scan(self, key: str) -> DraftScan | None:
        with self._lock:
            if measuring := self._measuring.get(key):
                return measuring.scan
            path = self._folder(key) / _SCAN
            return DraftScan.model_validate_json(path.read_bytes()) if path.exists() else None

    def has_dicom_source(self, key: str) -> bool:
        return (self._scratch(key) / DICOM_SOURCE).exists()

    def measure(self, key: str, upload: Path, series: int | None) -> None:
        """Moves the upload in place of any earlier scan, and deletes it as soon as it is measured or refused."""
        with self._lock:
            others = [each for other, each in self._measuring.items() if other != key and each.task.is_running]
            if len(others) >= _MOST_AT_ONCE:
                raise EmadError("Other scans are still being measured. Drop this one again when they are done.")
            scan = one_scan(upload)
            check_self_contained(scan, upload)
            self.discard_scan(key)
            self._scratch(key).mkdir()
            dropped = upload.rename(self._scratch(key) / "dropped")
            self._measuring[key] = self._start(key, dropped / scan.relative_to(upload), series)

    def measurement_for_report(self, key: str, with_dicom_source: bool) -> Path | None:
        """A copy, in a folder where the DICOM source lies beside it only if that is to be kept."""
        scan = self.scan(key)
        if scan is None:
            return None
        if scan.step or scan.failure:
            raise EmadError("The scan has not been measured. Drop another, or remove it to report without one.")
        folder = self._scratch(key) / "report"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        if with_dicom_source and self.has_dicom_source(key):
            shutil.copy(self._scratch(key) / DICOM_SOURCE, folder)
        return Path(shutil.copy(self._folder(key) / MEASUREMENT, folder))

    def discard_scan(self, key: str) -> None:
        with self._lock:
            if measuring := self._measuring.pop(key, None):
                measuring.task.kill()
            for name in (_SCAN, MEASUREMENT):
                (self._folder(key) / name).unlink(missing_ok=True)
            shutil.rmtree(self._scratch(key), ignore_errors=True)

    def close(self) -> None:
        for measuring in list(self._measuring.values()):
            measuring.task.kill()

    def _start(self, key: str, path: Path, series: int | None) -> _Measuring:
        scan, scratch, folder = DraftScan(step="Reading the scan"), self._scratch(key), self._folder(key)
        # Should the app be ended meanwhile, this is what the draft shows: no report may lack its scan unnoticed.
        save(folder / _SCAN, DraftScan(failure="emad was closed before the scan was measured. Drop it again."))
        is_measured = threading.Event()

        def on_news(reading: ScanReading) -> None:
            warnings = tuple(map(plain, reading.warnings))
            scan.reading = replace(reading, description=plain(reading.description), warnings=warnings)
            if reading.description:
                scan.step = "Measuring the brain"
            if reading.is_measured:
                (scratch / MEASUREMENT).replace(folder / MEASUREMENT)
                save(folder / _SCAN, DraftScan(reading=scan.reading))
                is_measured.set()

        def on_end(failure: str) -> None:
            shutil.rmtree(scratch / "dropped", ignore_errors=True)
            scan.failure = "" if is_measured.is_set() else failure or "The measuring was stopped."
            scan.step = ""

        settings = replace(self._settings)  # without the networks that it has loaded
        return _Measuring(Task(measure_ahead, path, series, settings, scratch, on_news=on_news, on_end=on_end), scan)

    def _folder(self, key: str) -> Path:
        return self._store.own / "drafts" / key

    def _scratch(self, key: str) -> Path:
        return self._store.scratch / f"draft-{key}"
