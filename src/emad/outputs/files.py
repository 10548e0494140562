"""The names of a report's files and folders, the formats that ask for them, and whether all are there."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from emad.core.checksum import checksum
from emad.core.errors import ReportError

JSON, PAGE, LABELS, THUMBNAIL = "report.json", "report.html", "labels.nii.gz", "thumbnail.jpg"
PDF, SEG, SR = "report.pdf", "segmentation.dcm", "measurements.dcm"
MEASUREMENT = "measurement.npz"  # it can be given in place of the scan
DICOM_SOURCE = "dicom-source.json"  # beside it: what DICOM files need of the scan's headers. It names the patient
FORMATS = {"pdf": (PDF,), "dicom": (SEG, SR)}
_ALWAYS_WRITTEN = ("html", "json", "measurement")
# What a path cannot hold on some system, and the first letter of a name that is taken.
_UNSAFE = re.compile(
    r'[\x00-\x1f<>:"/\\|?*%]|^[. ]|[. ]$'
    r"|^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)|index\.html$|summary(?:-edited-\d+)?\.csv$).",
    re.IGNORECASE,
)
_LONGEST_NAME = 60  # characters, of up to four bytes each
DATED_FOLDER = "[12][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]"  # a visit's, inside the person's; both a glob and a regex


def folder_name(person: str) -> str:
    """The id itself where that is safe, and otherwise with %XX for the characters that are not."""
    name = _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", person)
    if len(name) > _LONGEST_NAME:
        return f"{name[: _LONGEST_NAME - 13]}%{checksum(person.encode())}"
    return name


def parse_formats(names: str | Iterable[str]) -> frozenset[str]:
    """Each name may be a list with commas. To name what is always written adds nothing."""
    listed = (names if isinstance(names, str) else ",".join(names)).lower().replace(",", " ").split()
    if unknown := [name for name in listed if name not in (*FORMATS, *_ALWAYS_WRITTEN)]:
        raise ReportError(f"There is no format named {unknown[0]}. Choose from {', '.join(FORMATS)}.")
    return frozenset(listed).intersection(FORMATS)


def is_whole(folder: Path, files: Mapping[str, str]) -> bool:
    """Whether the folder has all of a report's files, by its `provenance.files`, with its own page and mask."""
    if PAGE not in files or not all((folder / name).exists() for name in files):
        return False
    return all(files[name] == checksum((folder / name).read_bytes()) for name in (PAGE, LABELS) if name in files)
