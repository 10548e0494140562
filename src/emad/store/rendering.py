"""One visit's history, report and files, computed from the record and its scan. Nothing is written here."""

import datetime
from collections.abc import Container
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from emad.clinical.carrying import own_visit
from emad.core.checksum import checksum
from emad.core.errors import ReportError
from emad.core.evidence import Finding
from emad.core.report import EarlierVisit, History, Report
from emad.core.threads import both
from emad.outputs.documents import documents
from emad.outputs.files import DICOM_SOURCE, FORMATS, JSON, LABELS, MEASUREMENT, is_whole
from emad.pipeline.reporter import MeasuredBy, Reporter
from emad.store.changes import GivenFiles
from emad.store.checks import other_scans_findings
from emad.store.given_scans import is_kept_measurement, measure
from emad.store.record import Record, RecordedScan, RecordedVisit
from emad.store.report_folder import check_nothing_is_lost, mask_is_edited

if TYPE_CHECKING:
    from emad.anatomy.measurement import Measurement
    from emad.store.measurements import StoredMeasurement


@dataclass(frozen=True)
class Rendered:
    """A visit's report."""

    report: Report
    files: dict[str, bytes] = field(default_factory=dict)  # by name; none if its folder is up to date
    has_its_formats: bool = True


def history_with(known: History, record: Record, visit: RecordedVisit, reporter: Reporter) -> History:
    """Adds to the visits that are known those that only this one names: a prior report's, and a table's rows."""
    dates = {each.date for each in record.others(visit)} | {each.date for each in known}
    for earlier in visit.prior:
        if earlier.date not in dates:
            known = inserted(known, earlier)
    for row in visit.earlier_rows:
        if row.date not in dates | {each.date for each in known}:
            report = reporter.report(record.as_visit(row), None, until(known, row.date), (), visit.choices)
            known = inserted(known, own_visit(report))
    return known


def inserted(history: History, visit: EarlierVisit) -> History:
    before = until(history, visit.date)
    return (*before, visit, *(each for each in history if each not in before))


def until(history: History, date: datetime.date | None) -> History:
    return tuple(each for each in history if not (each.date and date and each.date > date))


@dataclass(frozen=True)
class ReportRenderer:
    record: Record
    visit: RecordedVisit
    folder: Path  # where its files lie now
    old: Report | None  # the report that is there
    given: GivenFiles
    measured: "StoredMeasurement | None"  # if its scan has just been measured
    history: History  # the person's earlier visits
    reporter: Reporter

    def render(self) -> Rendered:
        # The mask is read before it is measured, so that one which is saved again meanwhile is seen to be newer.
        mask = self._mask.read_bytes() if self._mask and self._mask.is_file() else None
        inputs = self._inputs(mask)
        if self.old and self.old.provenance.inputs == inputs and self._has_its_files(self.old):
            return Rendered(self.old)
        report, files = self._computed(mask)
        checksums = {name: checksum(content) for name, content in sorted(files.items())}
        provenance = {"scan": self.visit.scan and self.visit.scan.voxels, "inputs": inputs, "files": checksums}
        report = report.model_copy(update={"provenance": report.provenance.model_copy(update=provenance)})
        check_nothing_is_lost(self.folder, self.old, report, files)
        files = files | {JSON: (report.model_dump_json(indent=2) + "\n").encode()}
        return Rendered(report, files, self._has_formats(files))

    @property
    def _findings(self) -> tuple[Finding, ...]:
        scan, earlier = self.visit.scan, self.record.visits[: self.record.visits.index(self.visit)]
        of_scan = other_scans_findings(scan.subject, earlier) if scan and not scan.is_confirmed else ()
        return (*self.visit.findings, *of_scan)

    @property
    def _formats(self) -> set[str]:
        has_dicom = self.visit.scan and self.visit.scan.is_dicom
        return {name for name in self.visit.formats if name != "dicom" or has_dicom}

    @property
    def _mask(self) -> Path | None:
        is_taken = self.visit.scan and self.given.takes_edited_mask and mask_is_edited(self.folder, self.old)
        return self.given.labels or (self.folder / LABELS if is_taken else None)

    def _inputs(self, mask: bytes | None) -> str:
        scan, choices = self.visit.scan, self.visit.choices
        of_scan = scan and (scan.files, scan.series, scan.voxels, scan.segmenters, mask and checksum(mask))
        chosen = (choices.framework, choices.cutoffs or (), choices.norms)
        given = (of_scan, self.record.as_visit(self.visit), self._findings, self.history, chosen)
        return checksum(repr((given, self.reporter.identity)).encode())

    def _has_formats(self, files: Container[str]) -> bool:
        return self._formats == {name for name, names in FORMATS.items() if names[0] in files}

    def _has_its_files(self, old: Report) -> bool:
        files = old.provenance.files
        is_lost = self.visit.scan and self._mask is None and mask_is_edited(self.folder, old)
        wants_source = self.given.takes_dicom_source and DICOM_SOURCE not in files and self._kept_source()
        return self._has_formats(files) and not is_lost and not wants_source and is_whole(self.folder, files)

    def _computed(self, mask: bytes | None) -> tuple[Report, dict[str, bytes]]:
        if self.visit.scan is None:
            return documents(self._report(), None, "pdf" in self._formats)
        kept, path = self._measurement(self.visit.scan)
        written, files = both(lambda: self._with_scan(kept, mask), lambda: self._kept_files(kept, path))
        report, rendered = written
        return report, rendered | files

    def _with_scan(self, kept: "StoredMeasurement", mask: bytes | None) -> tuple[Report, dict[str, bytes]]:
        measured = kept.measurement
        is_in_place = self._mask and self._mask.resolve() == (self.folder / LABELS).resolve()
        if self._mask:
            from emad.anatomy.edited_mask import read_labels, with_labels  # here, so that only a scan loads SciPy

            if is_in_place and self.old and self.old.provenance.scan not in (None, kept.voxels_checksum):
                raise ReportError(f"{self._mask} was drawn on another scan. Move it away first.")
            measured = with_labels(measured, read_labels(self._mask, measured.scan))
        report = self._report(measured, kept.measured_by)
        if report.scan and is_in_place:
            report = report.model_copy(update={"scan": report.scan.model_copy(update={"edited_in_place": True})})
        source = self._dicom_source if "dicom" in self._formats else None
        report, rendered = documents(report, (measured.scan.volume, measured.labels), "pdf" in self._formats, source)
        return report, rendered | ({LABELS: mask} if mask and is_in_place else {})

    def _report(self, measured: "Measurement | None" = None, measured_by: MeasuredBy | None = None) -> Report:
        visit = self.record.as_visit(self.visit)
        return self.reporter.report(visit, measured, self.history, self._findings, self.visit.choices, measured_by)

    def _measurement(self, scan: RecordedScan) -> tuple["StoredMeasurement", Path]:
        """With the scan or the file that it came from."""
        if self.visit.had_own_norms and self.visit.choices.norms is None:
            raise ReportError(
                "Its volumes were rated by your own norms, which were not kept. Give them again.", "give_norms"
            )
        path = self.given.scan if self.measured and self.given.scan else self.folder / MEASUREMENT
        kept = self.measured or (measure(path, None, self.reporter) if path.exists() else None)
        if kept is None or kept.voxels_checksum != scan.voxels:
            raise ReportError("The measurement of its scan was not kept. Give that visit its scan again.", "give_scan")
        return kept, path

    def _kept_files(self, kept: "StoredMeasurement", path: Path) -> dict[str, bytes]:
        files = {MEASUREMENT: path.read_bytes() if is_kept_measurement(path) else kept.to_bytes()}
        source = self._kept_source()
        return files | ({DICOM_SOURCE: source.read_bytes()} if source else {})

    def _kept_source(self) -> Path | None:
        """It names the patient, so it comes from another folder only if that was asked for."""
        scan, places = self.given.scan, []
        if scan and is_kept_measurement(scan) and (self.given.takes_dicom_source or "dicom" in self._formats):
            places.append(scan.with_name(DICOM_SOURCE))
        if self.visit.scan and (self.old is None or self.old.provenance.scan == self.visit.scan.voxels):
            places.append(self.folder / DICOM_SOURCE)
        return next((path for path in places if path.exists()), None)

    def _dicom_source(self) -> bytes:
        from emad.readers.dicom.source import open_source  # here, so that only DICOM output loads its libraries

        if self.given.scan is None or is_kept_measurement(self.given.scan):
            return (self._kept_source() or self.folder / DICOM_SOURCE).read_bytes()
        with open_source(self.given.scan, self.visit.scan.series if self.visit.scan else None) as source:
            return source.model_dump_json().encode()
