"""A report to the bytes of its files. A PDF or DICOM files that fail are left out, and the report says so."""

import logging
from collections.abc import Callable

from emad.core.evidence import Finding
from emad.core.report import Report
from emad.core.volume import Volume
from emad.outputs.files import DICOM_SOURCE, LABELS, PAGE, PDF, THUMBNAIL
from emad.outputs.page import page
from emad.outputs.slices import Brain, thumbnail

logger = logging.getLogger(__name__)


def documents(
    report: Report,
    imaging: tuple[Volume, Volume] | None,
    with_pdf: bool,
    dicom_source: Callable[[], bytes] | None = None,
) -> tuple[Report, dict[str, bytes]]:
    """The report, with a warning for each format that failed, and its files by name, but for report.json.

    Args:
        report: What they show.
        imaging: The scan and its labels.
        with_pdf: Whether report.pdf is wanted.
        dicom_source: If DICOM files are wanted, it gives the JSON of the series that they refer to.
    """
    brain, files = None, {}
    if imaging and report.scan:
        from emad.outputs.nifti import label_file  # here, so that only a scan loads its library

        brain, sides_known = Brain.of(*imaging), report.scan.sides_known
        files = {LABELS: label_file(imaging[1], sides_known), THUMBNAIL: thumbnail(brain, sides_known)}
    if imaging and dicom_source:
        try:
            files |= _dicom_files(report, imaging[1], dicom_source())
        except Exception as error:
            report = _with_failure(report, "DICOM files", error)
    if with_pdf:
        from emad.outputs.pdf import pdf  # here, so that only a PDF loads its library

        try:
            files[PDF] = pdf(report, brain)
        except Exception as error:
            report = _with_failure(report, "PDF", error)
    return report, files | {PAGE: page(report, brain, files.get(PDF)).encode()}


def _dicom_files(report: Report, labels: Volume, source: bytes) -> dict[str, bytes]:
    # Imported here, so that only DICOM output loads its libraries.
    from emad.outputs.dicom import dicom_files
    from emad.readers.dicom.source import open_kept_source

    with open_kept_source(source) as opened:
        return dicom_files(report, labels, opened) | {DICOM_SOURCE: source}


def _with_failure(report: Report, what: str, error: Exception) -> Report:
    """The cause goes to the terminal alone, since a library's message may quote a name or a birth date."""
    logger.warning("Writing the %s failed. %s: %s", what, type(error).__name__, error)
    finding = Finding(severity="warning", message=f"The {what} could not be written. The report itself is complete.")
    return report.model_copy(update={"findings": (*report.findings, finding)})
