"""A report folder: report.json, and the files whose checksums it holds. None of a user's work in it is replaced."""

import gzip
import zlib
from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError

from emad.core.checksum import checksum
from emad.core.errors import ReportError, first_problem
from emad.core.report import Report
from emad.outputs.files import DICOM_SOURCE, JSON, LABELS, MEASUREMENT, PAGE, PDF, SEG, SR, THUMBNAIL

_EXTRAS = (THUMBNAIL, PDF, SEG, SR)
FILES = (JSON, LABELS, MEASUREMENT, DICOM_SOURCE, *_EXTRAS, PAGE)  # in the order that they are moved into place


def read_report(folder: Path) -> Report:
    path = folder / JSON
    try:
        return Report.model_validate_json(path.read_bytes())
    except OSError:
        raise ReportError(f"{folder} is not a report folder: it has no readable report.json.") from None
    except ValidationError as error:
        raise ReportError(f"{path} is not a report that this emad reads: {first_problem(error)}.") from None


def stored_report(folder: Path) -> Report | None:
    try:
        return read_report(folder)
    except ReportError:
        return None


def check_is_free(folder: Path) -> None:
    """For a new visit. Files of other names are left alone."""
    if folder.exists() and not folder.is_dir():
        raise ReportError(f"{folder} is a file. Give a folder.")
    if (other := stored_report(folder)) is not None:
        raise ReportError(f"{folder} holds the report of {other.id or 'a person with no id'}. Choose another folder.")
    if taken := [name for name in FILES if (folder / name).exists()]:
        raise ReportError(f"{folder} holds a {taken[0]} that is not part of an emad report. Choose another folder.")


def mask_is_edited(folder: Path, report: Report | None) -> bool:
    """Whether labels.nii.gz is known to be the user's work, done before the report was written or since."""
    if report is None or LABELS not in report.provenance.files or not (folder / LABELS).exists():
        return False
    return _was_edited(report) or not _is_as_written(folder / LABELS, report)


def check_nothing_is_lost(folder: Path, old: Report | None, new: Report, files: Mapping[str, bytes]) -> None:
    """If `new` and its files take the place of `old`."""
    for path in (folder / name for name in _EXTRAS):
        if path.exists() and not _is_as_written(path, old) and path.read_bytes() != files.get(path.name):
            raise ReportError(f"{path} is not as emad wrote it, and would be out of date beside a new report. Move it.")
    mask = folder / LABELS
    if not mask.exists():
        return
    is_a_copy = not (old and old.scan and old.scan.edited_in_place)
    if _is_as_written(mask, old) and (not _was_edited(old) or (is_a_copy and _was_edited(new))):
        return
    if LABELS not in files or not _same_image(mask.read_bytes(), files[LABELS]):
        known = old and LABELS in old.provenance.files
        raise ReportError(
            f"{mask} {'was' if known else 'may have been'} edited, and would be lost. "
            "Move it away, or have it measured with the scan that it was drawn on.",
            "give_labels",
        )


def _was_edited(report: Report | None) -> bool:
    return bool(report and report.scan and report.scan.edited)


def _is_as_written(path: Path, report: Report | None) -> bool:
    return report is not None and report.provenance.files.get(path.name) == checksum(path.read_bytes())


def _same_image(first: bytes, second: bytes) -> bool:
    try:
        return first == second or gzip.decompress(first) == gzip.decompress(second)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        return False
