"""A report folder: report.json, report.html, and the files whose checksums report.json holds."""

import datetime
import gzip
import tempfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic import ValidationError

from emad.core.checksum import checksum
from emad.core.errors import ReportError, first_problem
from emad.core.report import Report

LABELS, THUMBNAIL, PDF, SEG, SR = "labels.nii.gz", "thumbnail.jpg", "report.pdf", "segmentation.dcm", "measurements.dcm"
FORMATS = {"pdf": (PDF,), "dicom": (SEG, SR)}
PARTIAL = ".emad-partial-"  # what a killed run may leave behind
_EXTRAS = (THUMBNAIL, PDF, SEG, SR)
FILES = (LABELS, "report.html", "report.json", *_EXTRAS)  # in the order that they are replaced


def parse_formats(names: str | Iterable[str]) -> frozenset[str]:
    """Each name may be a list with commas. The page and the JSON are always written, so naming them adds nothing."""
    listed = (names if isinstance(names, str) else ",".join(names)).lower().replace(",", " ").split()
    if unknown := [name for name in listed if name not in (*FORMATS, "html", "json")]:
        raise ReportError(f"There is no format named {unknown[0]}. Choose from {', '.join(FORMATS)}.")
    return frozenset(listed).intersection(FORMATS)


def read_report(folder: Path) -> Report:
    path = folder / "report.json"
    try:
        return Report.model_validate_json(path.read_bytes())
    except OSError:
        raise ReportError(f"{folder} is not a report folder: it has no readable report.json.") from None
    except ValidationError as error:
        raise ReportError(f"{path} is not a report that this emad reads: {first_problem(error)}.") from None


def check_destination(folder: Path, person: str | None, date: datetime.date | None) -> Report | None:
    """The report that a new one would replace, which must have its id and date. Files of other names are left alone."""
    if folder.exists() and not folder.is_dir():
        raise ReportError(f"{folder} is a file. Give a folder.")
    taken = [name for name in FILES if (folder / name).exists()]
    if not taken:
        return None
    try:
        old = read_report(folder)
    except ReportError:
        raise ReportError(
            f"{folder} holds a {taken[0]} that is not part of an emad report. Choose another folder."
        ) from None
    if old.id != person:
        raise ReportError(f"{folder} holds the report of {old.id or 'a person with no id'}. Choose another folder.")
    if old.date not in (None, date):
        raise ReportError(f"{folder} holds the report of another visit, on {old.date}. Choose another folder.")
    return old


def is_whole(folder: Path, report: Report, wanted: Iterable[str]) -> bool:
    """Whether the folder has all of the report's files, and the wanted ones are among them."""
    names = report.provenance.files
    return set(wanted) <= set(names) and all((folder / name).exists() for name in ("report.html", *names))


def mask_is_edited(folder: Path, report: Report) -> bool:
    """Whether labels.nii.gz is known to be the user's work, done before the report was written or since."""
    if LABELS not in report.provenance.files or not (folder / LABELS).exists():
        return False
    return _was_edited(report) or not _is_as_written(folder / LABELS, report)


def write_report(folder: Path, report: Report, html: str, files: Mapping[str, bytes], old: Report | None) -> None:
    """`old` is what `check_destination` found. Files are finished aside, so a failure leaves no part of a report."""
    contents = {"report.json": (report.model_dump_json(indent=2) + "\n").encode(), "report.html": html.encode()}
    try:
        _check_nothing_is_lost(folder, report, files, old)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=folder if folder.exists() else folder.parent) as place:
            aside = Path(place) / "report"
            aside.mkdir()
            for name, content in {**contents, **files}.items():
                (aside / name).write_bytes(content)
            _move(aside, folder)
    except OSError as error:
        raise ReportError(f"{folder} cannot be written ({error.strerror}).") from None


def _check_nothing_is_lost(folder: Path, report: Report, files: Mapping[str, bytes], old: Report | None) -> None:
    for path in (folder / name for name in _EXTRAS):
        if path.exists() and not _is_as_written(path, old):
            raise ReportError(
                f"{path} is not as emad wrote it, and would be out of date beside the new report. "
                "Move it, or choose another folder."
            )
    path = folder / LABELS
    a_copy_gives_way = _was_edited(report) and not (old and old.scan and old.scan.edited_in_place)
    if not path.exists() or (_is_as_written(path, old) and (a_copy_gives_way or not _was_edited(old))):
        return
    if LABELS not in files or not _same_image(path.read_bytes(), files[LABELS]):
        known = old and LABELS in old.provenance.files
        raise ReportError(
            f"{path} {'was' if known else 'may have been'} edited, and would be lost. "
            "Move it away, or measure it with `emad report --labels`."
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


def _move(finished: Path, folder: Path) -> None:
    """A new folder appears whole. In an old one, wherever a run is cut short, no PDF or DICOM file is out of date."""
    if not folder.exists():
        finished.rename(folder)
        return
    for name in _EXTRAS:
        (folder / name).unlink(missing_ok=True)
    for name in FILES:
        if (finished / name).exists():
            (finished / name).replace(folder / name)
        else:
            (folder / name).unlink(missing_ok=True)
