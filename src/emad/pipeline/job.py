"""One person's inputs, to their report folder."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from emad.core.checksum import checksum
from emad.core.errors import ClinicalError, ReportError, ScanError
from emad.core.evidence import Finding
from emad.core.report import History, Report
from emad.core.scan import Scan
from emad.core.visit import Visit
from emad.outputs.folder import (
    DICOM_SOURCE,
    FORMATS,
    LABELS,
    MEASUREMENT,
    is_whole,
    mask_is_edited,
    read_report,
    stored_report,
    write_report,
)
from emad.outputs.summary import updating_summary
from emad.pipeline.formats import render
from emad.pipeline.history import check_prior, check_same_person, history_through
from emad.pipeline.replacing import check_same_scan, check_same_visit
from emad.pipeline.settings import Settings
from emad.pipeline.stored import is_kept_measurement, stored_checksum, voxels_checksum
from emad.readers.dicom.files import is_dicom_input
from emad.readers.scan import read_scan

if TYPE_CHECKING:
    from emad.anatomy.measure import Measurement
    from emad.pipeline.kept import KeptMeasurement
    from emad.pipeline.reporter import Reporter


@dataclass(frozen=True)
class Unsaved:
    """A report with its files, ready for `write_report`."""

    report: Report
    files: dict[str, bytes]
    replaces: Report | None  # the report that its folder held when it was begun

    def save(self, out: Path) -> Report:
        """As a single report. If `out` is in a batch's folder, the batch's summary follows it."""
        with updating_summary(out, self.report):
            write_report(out, self.report, self.files, self.replaces)
        return self.report


@dataclass(frozen=True)
class Job:
    visit: Visit
    findings: tuple[Finding, ...]
    scan: Path | None  # or the measurement that was kept of one
    series: int | None = None
    prior: Path | None = None
    labels: Path | None = None
    formats: frozenset[str] = frozenset()
    history: History = ()  # in a batch: from the reports of the person's earlier rows
    earlier_rows: tuple[Visit, ...] = ()  # for a single report: the table's earlier visits, which have none
    is_correction: bool = False  # the user chose the report to replace, so its date, values and scan may all change
    takes_dicom_source: bool = False  # from beside a kept measurement, for DICOM files that may be written later

    @property
    def is_dicom(self) -> bool:
        if self.scan and is_kept_measurement(self.scan):
            return self.scan.with_name(DICOM_SOURCE).exists()
        return self.scan is not None and self.scan.exists() and is_dicom_input(self.scan)

    def check(self, out: Path) -> Report | None:
        """The refusals that need no scan to be read. Gives the report that `out` holds now."""
        if self.scan is None and not self.visit.model_dump(exclude_defaults=True, exclude={"id", "date", "origins"}):
            raise ClinicalError("There is nothing to report on: no scan and no clinical value was given.")
        if self.scan is None and self.series is not None:
            raise ScanError("A series was named, and no scan was given.")
        if self.scan is None and self.labels is not None:
            raise ScanError("An edited mask needs the scan that it was drawn on. Give the scan too.")
        if "dicom" in self.formats and not self.is_dicom and (self.scan is None or self.scan.exists()):
            raise ScanError("DICOM output refers to the source series, so --format dicom needs a DICOM scan.")
        old = stored_report(out)
        if old and not self.is_correction:
            check_same_visit(out, old, self.visit)
        if self.prior and self._prior:
            check_prior(self._prior, self.visit, same_folder=self.prior.resolve() == out.resolve())
        check_same_person(self.history, self.visit)
        return old

    def run(self, settings: Settings, out: Path) -> Report:
        """Writes a single report."""
        return self.unsaved(settings, out).save(out)

    def unsaved(self, settings: Settings, out: Path) -> Unsaved:
        """A single report for the folder `out`, which is only read."""
        old = self.check(out)
        return Unsaved(*self._prepare(settings, out, old), old)

    def finished(self, settings: Settings, out: Path) -> Report | None:
        """The report in a batch's folder, if it is whole and is of these very inputs and this model."""
        if (old := self.check(out)) is None:
            return None
        job = self._continuing(out, old)
        wanted = [name for each in job.formats for name in FORMATS[each] if job.scan or name != MEASUREMENT]
        return old if is_whole(out, old, wanted) and old.provenance.inputs == job._inputs(settings, out) else None

    def resume(self, settings: Settings, out: Path) -> Unsaved:
        """A batch's report for the folder `out`, which is only read."""
        old = self.check(out)
        job = self._continuing(out, old) if old else self
        report, files = job._prepare(settings, out, old)
        return Unsaved(report, files, old)

    def _continuing(self, out: Path, old: Report) -> "Job":
        """With the edited mask and the formats of the report that is there."""
        labels = out / LABELS if self.scan and mask_is_edited(out, old) else self.labels
        formats = {each for each, names in FORMATS.items() if names[0] in old.provenance.files}
        if "dicom" in formats and not self.is_dicom:
            formats.remove("dicom")
        return replace(self, labels=labels, formats=self.formats | formats)

    def _prepare(self, settings: Settings, out: Path, old: Report | None) -> tuple[Report, dict[str, bytes]]:
        scan, voxels, kept = self._read_scan(settings)
        if old:
            if not self.is_correction:
                check_same_scan(out, old, self.visit, voxels)
            if self._edited_in(out) and old.provenance.scan not in (None, voxels):
                raise ReportError(f"{out / LABELS} was drawn on another scan. Move it, or choose another folder.")
        # Both are taken before the mask is measured, so that one which is saved again meanwhile is seen to be newer.
        inputs = self._inputs(settings, out)
        users_mask = (out / LABELS).read_bytes() if self._edited_in(out) and (out / LABELS).is_file() else None

        report, own, measured = settings.compute(lambda reporter: self._assess(scan, kept, reporter))
        if report.scan and users_mask:
            report = report.model_copy(update={"scan": report.scan.model_copy(update={"edited_in_place": True})})
        report = _with_provenance(report, scan=voxels, inputs=inputs)
        report, files = render(report, measured, self.formats, self.scan, self.series)
        if users_mask:
            files[LABELS] = users_mask
        if kept and self.scan:  # whatever the formats, since the scan itself may be gone
            files |= {path.name: path.read_bytes() for path in self._kept_files(self.scan, out)}
        elif own and voxels and "measurement" in self.formats:
            from emad.pipeline.kept import KeptMeasurement  # here, because it loads torch

            files[MEASUREMENT] = KeptMeasurement(own, voxels, settings.reporter.measuring_checksum).to_bytes()
        return _with_provenance(report, files={name: checksum(content) for name, content in files.items()}), files

    def _kept_files(self, measurement: Path, out: Path) -> list[Path]:
        """The DICOM source names the patient, so it goes to another folder only if that was asked for."""
        source = measurement.with_name(DICOM_SOURCE)
        is_wanted = self.takes_dicom_source or "dicom" in self.formats or source.parent.resolve() == out.resolve()
        return [measurement, source] if is_wanted and source.exists() else [measurement]

    def _read_scan(self, settings: Settings) -> tuple[Scan | None, str | None, "KeptMeasurement | None"]:
        """The scan, the checksum of its voxels, and its measurement if that is what was given."""
        if self.scan is None:
            return None, None, None
        if not is_kept_measurement(self.scan):
            scan = read_scan(self.scan, self.series)
            return scan, voxels_checksum(scan), None
        from emad.pipeline.kept import KeptMeasurement  # here, because it loads torch

        kept = KeptMeasurement.read(self.scan, settings.reporter.measuring_checksum)
        return kept.measurement.scan, kept.voxels_checksum, kept

    def _assess(
        self, scan: Scan | None, kept: "KeptMeasurement | None", reporter: "Reporter"
    ) -> tuple[Report, "Measurement | None", "Measurement | None"]:
        """The report, the segmenter's own measurement, and the one that is reported: that of any edited mask."""
        own, measured = self._measure(scan, kept, reporter) if scan else (None, None)
        return reporter.report(self.visit, measured, self._whole_history(reporter), self.findings), own, measured

    def _whole_history(self, reporter: "Reporter") -> History:
        history = reporter.with_visits(history_through(self._prior) if self._prior else self.history, self.earlier_rows)
        check_same_person(history, self.visit)
        return history

    def _measure(
        self, scan: Scan, kept: "KeptMeasurement | None", reporter: "Reporter"
    ) -> tuple["Measurement", "Measurement"]:
        from emad.anatomy.edited import read_labels, with_labels  # here, because it loads torch

        edited = None if self.labels is None else read_labels(self.labels, scan)
        own = kept.measurement if kept else reporter.measure(scan)
        return own, own if edited is None else with_labels(own, edited)

    def _edited_in(self, out: Path) -> bool:
        return self.labels is not None and self.labels.resolve() == (out / LABELS).resolve()

    def _inputs(self, settings: Settings, out: Path) -> str:
        files = [path and stored_checksum(path, out) for path in (self.scan, self.labels)]
        history = self._whole_history(settings.reporter) or None
        given = (files, self.series, self.visit, self.findings, history, settings.reporter.identity)
        return checksum(repr(given).encode())

    @cached_property
    def _prior(self) -> Report | None:
        return None if self.prior is None else read_report(self.prior)


def _with_provenance(report: Report, **fields: object) -> Report:
    return report.model_copy(update={"provenance": report.provenance.model_copy(update=fields)})
