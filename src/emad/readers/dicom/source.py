"""The headers of the series that a scan was read from, for DICOM objects that refer to it. They name the patient."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pydicom

from emad.core.errors import ScanError
from emad.readers.dicom.choice import choose
from emad.readers.dicom.files import File, open_files
from emad.readers.dicom.headers import read_headers
from emad.readers.dicom.stacks import group_slices
from emad.readers.dicom.study import pydicom_silenced


@dataclass(frozen=True, repr=False)
class Source:
    images: list[pydicom.Dataset]  # without pixels: one for each slice, or one of many frames
    frames: list[int]  # for each slice of the scan, its place among the frames of `images`


@contextmanager
def open_source(path: Path, series: int | None) -> Iterator[Source]:
    """Use the headers inside the block, where pydicom's warnings, which quote them, are silenced."""
    with pydicom_silenced(), open_files(path) as files:
        stack = choose(group_slices(read_headers(files).slices), series).stack
        used = list(dict.fromkeys(image.file for image in stack.slices))
        if 1 < len(used) < len(stack.slices):
            raise ScanError(
                f"DICOM {stack.series} is spread over several multi-frame files, and emad cannot write a segmentation "
                "that refers to those. Leave out --format dicom, or export the series as single slices."
            )
        frames = [place if image.frame is None else image.frame for place, image in enumerate(stack.slices)]
        yield Source([_header(file) for file in used], frames)


def _header(file: File) -> pydicom.Dataset:
    with file.open() as stream:
        return pydicom.dcmread(stream, stop_before_pixels=True, force=True)
