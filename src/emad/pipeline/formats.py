"""A report to all of its files. A format that fails is left out, and the report says so."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

from emad.core.evidence import Finding
from emad.core.report import Report
from emad.outputs.documents import documents
from emad.outputs.folder import DICOM_SOURCE, PAGE
from emad.pipeline.stored import is_kept_measurement

if TYPE_CHECKING:
    from emad.anatomy.measure import Measurement

logger = logging.getLogger(__name__)


def render(
    report: Report, measured: "Measurement | None", formats: frozenset[str], scan: Path | None, series: int | None
) -> tuple[Report, dict[str, bytes]]:
    """The report, with a warning for each format that failed, and its files by name."""
    dicom = {}
    if "dicom" in formats and scan and measured:
        try:
            dicom = _dicom_files(report, measured, scan, series, keep_source="measurement" in formats)
        except Exception as error:
            report = _with_failure(report, "DICOM files", error)
    imaging = (measured.scan.volume, measured.labels) if measured else None
    try:
        html, files = documents(report, imaging, with_pdf="pdf" in formats)
    except Exception as error:
        if "pdf" not in formats:
            raise
        report = _with_failure(report, "PDF", error)
        html, files = documents(report, imaging, with_pdf=False)
    return report, files | dicom | {PAGE: html.encode()}


def _dicom_files(
    report: Report, measured: "Measurement", scan: Path, series: int | None, keep_source: bool
) -> dict[str, bytes]:
    # Imported here, so that only DICOM output loads its libraries.
    from emad.outputs.dicom import dicom_files
    from emad.readers.dicom.source import open_kept_source, open_source

    opened = open_kept_source(scan.with_name(DICOM_SOURCE)) if is_kept_measurement(scan) else open_source(scan, series)
    with opened as source:
        kept = {DICOM_SOURCE: source.model_dump_json().encode()} if keep_source else {}
        return dicom_files(report, measured.labels, source) | kept


def _with_failure(report: Report, what: str, error: Exception) -> Report:
    """The cause goes to the terminal alone, since a library's message may quote a name or a birth date."""
    logger.warning("Writing the %s failed. %s: %s", what, type(error).__name__, error)
    finding = Finding(severity="warning", message=f"The {what} could not be written. The report itself is complete.")
    return report.model_copy(update={"findings": (*report.findings, finding)})
