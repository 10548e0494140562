"""A report folder: report.json, report.html, and the files whose checksums report.json holds."""

import gzip
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic import ValidationError

from emad.core.checksum import checksum
from emad.core.errors import ReportError, first_problem
from emad.core.files import write_to_disk
from emad.core.report import Report
from emad.outputs.lock import locked

JSON, PAGE, LABELS, THUMBNAIL = "report.json", "report.html", "labels.nii.gz", "thumbnail.jpg"
PDF, SEG, SR = "report.pdf", "segmentation.dcm", "measurements.dcm"
MEASUREMENT = "measurement.npz"  # it can be given in place of the scan
DICOM_SOURCE = "dicom-source.json"  # beside it: what DICOM files need of the scan's headers. It names the patient
FORMATS = {"pdf": (PDF,), "dicom": (SEG, SR), "measurement": (MEASUREMENT,)}
_EXTRAS = (MEASUREMENT, DICOM_SOURCE, THUMBNAIL, PDF, SEG, SR)
FILES = (JSON, LABELS, *_EXTRAS, PAGE)  # in the order that they are moved into place


def parse_formats(names: str | Iterable[str]) -> frozenset[str]:
    """Each name may be a list with commas. The page and the JSON are always written, so naming them adds nothing."""
    listed = (names if isinstance(names, str) else ",".join(names)).lower().replace(",", " ").split()
    if unknown := [name for name in listed if name not in (*FORMATS, "html", "json")]:
        raise ReportError(f"There is no format named {unknown[0]}. Choose from {', '.join(FORMATS)}.")
    return frozenset(listed).intersection(FORMATS)


def read_report(folder: Path) -> Report:
    path = folder / JSON
    try:
        return Report.model_validate_json(path.read_bytes())
    except OSError:
        raise ReportError(f"{folder} is not a report folder: it has no readable report.json.") from None
    except ValidationError as error:
        raise ReportError(f"{path} is not a report that this emad reads: {first_problem(error)}.") from None


def stored_report(folder: Path) -> Report | None:
    """The report that a new one would replace. Files of other names are left alone."""
    if folder.exists() and not folder.is_dir():
        raise ReportError(f"{folder} is a file. Give a folder.")
    taken = [name for name in FILES if (folder / name).exists()]
    if not taken:
        return None
    try:
        return read_report(folder)
    except ReportError:
        raise ReportError(
            f"{folder} holds a {taken[0]} that is not part of an emad report. Choose another folder."
        ) from None


def is_whole(folder: Path, report: Report, wanted: Iterable[str] = ()) -> bool:
    """Whether the folder has this report's own page and all of its files, and the wanted ones are among them."""
    names = report.provenance.files
    if not set(wanted) <= set(names) or not all((folder / name).exists() for name in (PAGE, *names)):
        return False
    return _is_as_written(folder / PAGE, report)


def mask_is_edited(folder: Path, report: Report) -> bool:
    """Whether labels.nii.gz is known to be the user's work, done before the report was written or since."""
    if LABELS not in report.provenance.files or not (folder / LABELS).exists():
        return False
    return _was_edited(report) or not _is_as_written(folder / LABELS, report)


def write_report(folder: Path, report: Report, files: Mapping[str, bytes], old: Report | None) -> None:
    """`old` is what `stored_report` found when the run began. `files` are all but report.json."""
    contents = {JSON: (report.model_dump_json(indent=2) + "\n").encode(), **files}
    try:
        with locked(folder) as finished:
            if stored_report(folder) != old:
                raise ReportError(f"Another run of emad wrote a report to {folder} meanwhile, and that one is kept.")
            for name, content in contents.items():
                write_to_disk(finished / name, [content])
            _check_no_extra_is_lost(folder, old)
            _check_no_mask_is_lost(folder / LABELS, report, files.get(LABELS), old)
            if folder in finished.parents:
                _replace_files(finished, folder)
            else:
                finished.rename(folder)
    except OSError as error:
        raise unwritable(folder, error) from None


def delete_report(folder: Path) -> None:
    """Files of other names stay, and the folder with them."""
    try:
        with locked(folder):
            for name in reversed(FILES):
                (folder / name).unlink(missing_ok=True)
        if not any(folder.iterdir()):
            folder.rmdir()
    except OSError as error:
        raise unwritable(folder, error) from None


def unwritable(folder: Path, error: OSError) -> ReportError:
    """Windows cannot replace a file that Excel or a PDF viewer has open."""
    advice = " If a program has one of its files open, close it." if isinstance(error, PermissionError) else ""
    return ReportError(f"{folder} cannot be written ({error.strerror}).{advice}")


def _replace_files(finished: Path, folder: Path) -> None:
    """Wherever this is cut short, each file in the folder belongs to the report.json beside it.

    The old files go, then report.json is replaced, then the new files come. The page goes before the mask and comes
    after it. A mask or a measurement that stays the same is never touched, since it may be the only copy.
    """
    staying = [name for name in (LABELS, MEASUREMENT, DICOM_SOURCE) if _same_file(folder / name, finished / name)]
    names = [name for name in FILES if name not in staying]
    for name in (PDF, *reversed(names)):  # the PDF first: if a viewer holds it, the report is then still whole
        if name != JSON:
            (folder / name).unlink(missing_ok=True)
    for name in names:
        if (finished / name).exists():
            (finished / name).replace(folder / name)


def _same_file(first: Path, second: Path) -> bool:
    return first.exists() and second.exists() and first.read_bytes() == second.read_bytes()


def _check_no_extra_is_lost(folder: Path, old: Report | None) -> None:
    for path in (folder / name for name in _EXTRAS):
        if path.exists() and not _is_as_written(path, old):
            raise ReportError(
                f"{path} is not as emad wrote it, and would be out of date beside the new report. "
                "Move it, or choose another folder."
            )


def _check_no_mask_is_lost(path: Path, report: Report, new_mask: bytes | None, old: Report | None) -> None:
    if not path.exists():
        return
    if _is_as_written(path, old):
        is_emads_own = not _was_edited(old)
        is_a_copy = not (old and old.scan and old.scan.edited_in_place)
        if is_emads_own or (is_a_copy and _was_edited(report)):
            return
    if new_mask is None or not _same_image(path.read_bytes(), new_mask):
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
