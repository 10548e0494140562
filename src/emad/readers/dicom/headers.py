"""Files to slices, from their headers alone."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

import pydicom
from pydicom import Dataset

from emad.core.errors import ScanError
from emad.readers.dicom.contrast import Contrast, image_kinds, read_contrast
from emad.readers.dicom.files import SUFFIXES, File
from emad.readers.dicom.person import Person, read_person
from emad.readers.dicom.tags import Tags, slice_tags
from emad.readers.image_size import MAX_VOXELS

_BARE_STARTS = (b"\x02\x00\x00\x00", b"\x08\x00\x00\x00", b"\x08\x00\x05\x00", b"\x08\x00\x08\x00")  # no preamble


@dataclass(frozen=True, slots=True)
class Series:
    uid: str
    number: int | None
    study_uid: str
    study_time: str
    person: Person
    lossy: bool

    def __str__(self) -> str:
        return "an unnumbered series" if self.number is None else f"series {self.number}"


@dataclass(frozen=True, slots=True)
class Plane:
    """In DICOM's LPS millimetres and its order of values."""

    position: tuple[float, ...]
    orientation: tuple[float, ...]
    spacing: tuple[float, ...]


@dataclass(frozen=True, slots=True)
class Slice:
    file: File
    frame: int | None  # from 0; None in a file of one slice
    series: Series
    contrast: Contrast
    echo_ms: float
    variant: Hashable  # the rest of what tells apart the volumes of one series
    shape: tuple[int, int]  # columns, rows
    plane: Plane | None
    slope: float
    intercept: float
    instance: float | None  # the number that a viewer shows

    def __str__(self) -> str:
        if self.frame is not None:
            return f"frame {self.frame + 1} of {self.file}"
        return str(self.file) if self.instance is None else f"{self.file} (instance {self.instance:.0f})"


@dataclass
class Contents:
    slices: list[Slice] = field(default_factory=list)
    damaged: dict[File, str] = field(default_factory=dict)  # with as much of its series UID as could be read


def read_headers(files: Iterable[File]) -> Contents:
    contents = Contents()
    first_with: dict[int, Slice] = {}
    for file in files:
        uid = ""
        try:
            if (dataset := _image_header(file)) is None:
                continue
            uid = str(dataset.get("SeriesInstanceUID") or "")
            slices = _slices(file, dataset)
        except ScanError:
            raise
        except Exception:  # pydicom raises a dozen kinds, whose words may quote the header
            contents.damaged[file] = uid
            continue
        _check_one_person(slices[0], first_with)
        contents.slices += slices
    return contents


def _image_header(file: File) -> Dataset | None:
    """None for a file that is not DICOM, or holds no image."""
    with file.open() as stream:
        start = stream.read(132)
        if start[128:] != b"DICM" and not start.startswith(_BARE_STARTS) and file.name.suffix.lower() not in SUFFIXES:
            return None
        stream.seek(0)
        dataset = pydicom.dcmread(stream, stop_before_pixels=True, force=start.startswith(_BARE_STARTS))
    kind = dataset.file_meta.get("MediaStorageSOPClassUID") or dataset.get("SOPClassUID")
    cut_short = len(dataset) == 0 or not kind
    return dataset if cut_short or "Image Storage" in kind.name else None


def _slices(file: File, dataset: Dataset) -> list[Slice]:
    shape = (int(dataset.Columns), int(dataset.Rows))
    claimed = (*shape, int(dataset.get("NumberOfFrames") or 1))
    if math.prod(claimed) > MAX_VOXELS:
        raise ScanError(f"DICOM {file} claims {' × '.join(map(str, claimed))} voxels; the limit is 1024³.")
    if "BitsAllocated" not in dataset or not all(shape):
        raise ValueError("The header does not describe its pixels.")
    series, frames = _series(Tags((dataset,))), slice_tags(dataset)
    return [_slice(file, index if len(frames) > 1 else None, series, shape, tags) for index, tags in enumerate(frames)]


def _series(tags: Tags) -> Series:
    number = tags.number("SeriesNumber")
    return Series(
        uid=tags.text("SeriesInstanceUID"),
        number=None if number is None else int(number),
        study_uid=tags.text("StudyInstanceUID"),
        study_time=tags.text("StudyDate") + tags.text("StudyTime"),
        person=read_person(tags),
        lossy=tags.text("LossyImageCompression") == "01",
    )


def _slice(file: File, frame: int | None, series: Series, shape: tuple[int, int], tags: Tags) -> Slice:
    inversion = tags.numbers("InversionTimes", "InversionTime")
    time_point = tags.number("TemporalPositionIndex", "TemporalPositionIdentifier")
    return Slice(
        file=file,
        frame=frame,
        series=series,
        contrast=read_contrast(tags),
        echo_ms=round(tags.number("EffectiveEchoTime", "EchoTime") or 0, 2),
        variant=(" ".join(sorted(image_kinds(tags))), tags.number("EchoNumbers"), inversion, time_point),
        shape=shape,
        plane=_plane(tags),
        slope=tags.number("RescaleSlope") or 1.0,
        intercept=tags.number("RescaleIntercept") or 0.0,
        instance=tags.number("InstanceNumber"),
    )


def _plane(tags: Tags) -> Plane | None:
    parts = [tags.numbers(keyword) for keyword in ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing")]
    return Plane(*parts) if [len(part) for part in parts] == [3, 6, 2] and min(parts[2]) > 0 else None


def _check_one_person(image: Slice, first_with: dict[int, Slice]) -> None:
    """`first_with` keeps the first slice to give each identifier, since any of them may be blank."""
    for index, identifier in enumerate(image.series.person.identifiers):
        if not identifier:
            continue
        first = first_with.setdefault(index, image)
        if first.series.person.identifiers[index] != identifier:
            raise ScanError(
                f"The files are of two patients: {first.file} ({first.series}) and {image.file} "
                f"({image.series}) differ in {('id', 'name', 'birth date')[index]}. Give one patient's study."
            )
