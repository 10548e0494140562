"""The rows of a batch, each to its outcome, and the order in which a person's rows are taken."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from emad.core.errors import ClinicalError, EmadError, ModelError, ReportError
from emad.core.evidence import Finding
from emad.core.report import History, Report
from emad.outputs.folder import JSON, write_report
from emad.outputs.outcome import Outcome
from emad.pipeline.history import history_through
from emad.pipeline.job import Job, Unsaved
from emad.pipeline.settings import Settings
from emad.pipeline.visit_folders import folder_for_date
from emad.readers.rows import Row
from emad.readers.scan import describe_scan

logger = logging.getLogger(__name__)
SHARED_SCAN = Finding(severity="warning", message="Another row names the same scan. Check whose it is.", about="scan")
# A report that is up to date in its folder, one that is still to be saved there, or why there is none.
Computed = Report | Unsaved | Outcome


@dataclass(frozen=True)
class BatchRow:
    """Whatever goes wrong with a row becomes its outcome."""

    number: int  # its place among the table's rows
    row: Row
    findings: tuple[Finding, ...]  # all that its report is to have
    table_findings: Sequence[Finding]  # those of them that are about the whole table
    formats: frozenset[str]
    out: Path
    folder: Path
    history: History = ()

    @property
    def _scan(self) -> Path | None:
        """Absolute, so that it can be told in a message: a folder named T1 or 1 would be found in other words too."""
        return self.row.scan.absolute() if self.row.scan else None

    def pending(self) -> Outcome:
        return Outcome.pending(self.row.id, self.row.date, self._name(self.folder))

    def failed(self, message: str) -> Outcome:
        return replace(self.pending(), status="failed", message=message, folder="")

    def preview(self) -> Outcome:
        row = self.row
        try:
            self._job().check(self.folder)
            scan = f"{row.scan}: {describe_scan(self._scan, row.series)}" if self._scan else "no scan"
        except Exception as error:
            return self._outcome_of(error)
        warning = f" {SHARED_SCAN.message}" if SHARED_SCAN in self.findings else ""
        return replace(self.pending(), status="ok", message=f"{row.place}; {scan}{warning}")

    def find(self, settings: Settings) -> Report | Outcome | None:
        """What can be told without computing a report. None if the folder has to change."""
        try:
            report = self._job().finished(settings, self.folder)
        except Exception as error:
            return self._outcome_of(error)
        return report if report and folder_for_date(self.out, self.folder, report.date) == self.folder else None

    def compute(self, settings: Settings) -> Computed:
        """Writes nothing, so that it can run in a worker."""
        try:
            job = self._job()
            if job.formats != self.formats:
                logger.info("Info: %s has no DICOM scan, and gets no DICOM files.", self.row.id)
            return job.finished(settings, self.folder) or job.resume(settings, self.folder)
        except Exception as error:
            return self._outcome_of(error)

    def save(self, computed: Computed) -> tuple[Outcome, Report | None]:
        if isinstance(computed, Outcome):
            return computed, None
        report = computed.report if isinstance(computed, Unsaved) else computed
        try:
            if isinstance(computed, Unsaved):
                write_report(self.folder, report, computed.files, computed.replaces)
            folder = folder_for_date(self.out, self.folder, report.date)
            if folder != self.folder:
                self.folder.rename(folder)
            return Outcome.of(report, self._name(folder), without=self.table_findings), report
        except Exception as error:
            return self._outcome_of(error), None

    def _outcome_of(self, error: Exception) -> Outcome:
        if isinstance(error, ModelError):
            raise error  # it would be the same for every row
        if isinstance(error, EmadError):
            message = self._without_paths(str(error))
            if self.row.id and (self.folder / JSON).exists():
                message += " The folder still holds an earlier report."
            return replace(self.pending(), status="refused", message=message, folder="")
        # A fault of emad's own, or of the machine, must not cost the other rows. Its text goes to the terminal alone,
        # since a library's message may quote a name or a birth date.
        logger.error("%s failed. %s: %s", self.row.id, type(error).__name__, error)
        cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else "see the terminal"
        return self.failed(f"{type(error).__name__}: {cause}.")

    def _job(self) -> Job:
        if isinstance(self.row.visit, ClinicalError):
            raise self.row.visit
        # Hidden files do not count: a killed run and the Finder both leave some.
        if not (self.folder / JSON).exists() and any(self.folder.glob("[!.]*")):
            raise ReportError(f"{self.folder} holds files that are not a report. Move them, or choose another folder.")
        job = Job(
            self.row.visit, self.findings, self._scan, self.row.series, formats=self.formats, history=self.history
        )
        if "dicom" in self.formats and not job.is_dicom:
            return replace(job, formats=self.formats - {"dicom"})
        return job

    def _name(self, folder: Path) -> str:
        return folder.relative_to(self.out).as_posix()

    def _without_paths(self, message: str) -> str:
        """On one line. Exports, and the folders that hold them, are often named after the patient."""
        if self._scan:
            message = message.replace(str(self._scan), f"The scan in {self.row.place}")
        if self.row.id:
            message = message.replace(str(self.folder), self._name(self.folder))
        return " ".join(message.splitlines())


class Person:
    """One person's rows. Each report knows those before it, so they are taken one at a time, in order of date."""

    def __init__(self, rows: Iterable[BatchRow]) -> None:
        self.remaining = list(rows)
        self._history: History = ()
        self._left_out: list[Finding] = []

    @property
    def next_row(self) -> BatchRow:
        row = self.remaining[0]
        return replace(row, history=self._history, findings=(*row.findings, *self._left_out))

    def finish_row(self, computed: Computed) -> tuple[int, Outcome]:
        """Saves the next row's report, and moves on. Gives the row's number and its outcome."""
        row = self.remaining.pop(0)
        outcome, report = row.save(computed)
        if report:
            self._history = history_through(report)
        else:
            message = f"This person's visit in {row.row.place} has no report, and plays no part in this one."
            self._left_out.append(Finding(severity="warning", message=message))
        if not self.remaining:
            self._history = ()  # so that memory does not grow with the batch
        return row.number, outcome

    def skip_finished_rows(self, settings: Settings) -> Iterator[tuple[int, Outcome]]:
        """Moves on to the first row whose report has to be written. Gives the outcomes of those before it."""
        while self.remaining and (found := self.next_row.find(settings)):
            yield self.finish_row(found)
