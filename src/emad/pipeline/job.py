"""One person's inputs, to their report folder."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from emad.core.checksum import checksum
from emad.core.errors import ClinicalError, ReportError, ScanError
from emad.core.evidence import Finding
from emad.core.report import Report
from emad.core.scan import Scan
from emad.core.visit import Visit
from emad.outputs.documents import documents
from emad.outputs.folder import FORMATS, LABELS, check_destination, is_whole, mask_is_edited, read_report, write_report
from emad.pipeline.prior import check_prior
from emad.pipeline.settings import Settings
from emad.pipeline.stored import stored_checksum
from emad.readers.dicom.files import is_dicom_input
from emad.readers.scan import read_scan

if TYPE_CHECKING:
    from emad.anatomy.measure import Measurement


@dataclass(frozen=True)
class Job:
    visit: Visit
    findings: tuple[Finding, ...]
    scan: Path | None
    series: int | None = None
    prior: Path | None = None
    labels: Path | None = None
    formats: frozenset[str] = frozenset()

    @property
    def is_dicom(self) -> bool:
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
        old = check_destination(out, self.visit.id, self.visit.date)
        if self.prior and self._prior:
            check_prior(self._prior, self.visit, same_folder=self.prior.resolve() == out.resolve())
        return old

    def run(self, settings: Settings, out: Path) -> Report:
        return self._write(settings, out, self.check(out))

    def resume(self, settings: Settings, out: Path) -> Report:
        """Keeps a whole report of these very inputs and this model. A new one takes up the old mask and formats."""
        old = self.check(out)
        job = replace(self, labels=out / LABELS) if self.scan and old and mask_is_edited(out, old) else self
        had = {each for each, names in FORMATS.items() if old and names[0] in old.provenance.files}
        job = replace(job, formats=self.formats | {each for each in had if each != "dicom" or self.is_dicom})
        wanted = [name for each in job.formats for name in FORMATS[each]]
        if old and is_whole(out, old, wanted) and old.provenance.inputs == job._inputs(settings, out):
            return old
        return job._write(settings, out, old)

    def _write(self, settings: Settings, out: Path, old: Report | None) -> Report:
        scan = None if self.scan is None else read_scan(self.scan, self.series)
        voxels = checksum(scan.volume.voxels.ravel("K").data) if scan else None
        if old and old.provenance.scan not in (None, voxels):
            if old.id is None:
                raise ReportError(f"{out} holds the report of another scan. Choose another folder.")
            if self._edited_in(out):
                raise ReportError(f"{out / LABELS} was drawn on another scan. Move it, or choose another folder.")
        measured = self._measure(scan, settings) if scan else None
        report = settings.reporter.report(self.visit, measured, self._prior, self.findings)
        if report.scan and self._edited_in(out):
            report = report.model_copy(update={"scan": report.scan.model_copy(update={"edited_in_place": True})})
        report = _with_provenance(report, scan=voxels, inputs=self._inputs(settings, out))
        html, files = self._documents(report, measured, out)
        report = _with_provenance(report, files={name: checksum(content) for name, content in files.items()})
        write_report(out, report, html, files, old)
        return report

    def _measure(self, scan: Scan, settings: Settings) -> "Measurement":
        if self.labels is None:
            return settings.reporter.measure(scan)
        from emad.anatomy.edited import read_labels, with_labels  # here, because it loads torch

        voxels = read_labels(self.labels, scan)
        return with_labels(settings.reporter.measure(scan), voxels)

    def _documents(self, report: Report, measured: "Measurement | None", out: Path) -> tuple[str, dict[str, bytes]]:
        """The page and the files beside it. DICOM's writers are imported only where they are needed."""
        imaging = (measured.scan.volume, measured.labels) if measured else None
        html, files = documents(report, imaging, "pdf" in self.formats)
        if self._edited_in(out):
            files[LABELS] = (out / LABELS).read_bytes()  # the user's own file stays as it is
        if "dicom" in self.formats and self.scan and measured:
            from emad.outputs.dicom import dicom_files
            from emad.readers.dicom.source import open_source

            with open_source(self.scan, self.series) as source:
                files |= dicom_files(report, measured.labels, source)
        return html, files

    def _edited_in(self, out: Path) -> bool:
        return self.labels is not None and self.labels.resolve() == (out / LABELS).resolve()

    def _inputs(self, settings: Settings, out: Path) -> str:
        files = [path and stored_checksum(path, out) for path in (self.scan, self.labels)]
        given = (files, self.series, self.visit, self.findings, self._prior, settings.reporter.identity)
        return checksum(repr(given).encode())

    @cached_property
    def _prior(self) -> Report | None:
        return None if self.prior is None else read_report(self.prior)


def _with_provenance(report: Report, **fields: object) -> Report:
    return report.model_copy(update={"provenance": report.provenance.model_copy(update=fields)})
