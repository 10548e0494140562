"""A study's DICOM headers to one patient's series and slices, grouped into stacks that could each be one volume.

No pixels are read.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np
from highdicom.spatial import get_normal_vector
from pydicom import Dataset

from emad.core.checksum import fingerprint
from emad.core.errors import ScanError
from emad.core.scan import Subject
from emad.readers.dicom.contrast import LONGEST_GRADIENT_ECHO_MS, Contrast, image_kinds, read_contrast
from emad.readers.dicom.files import File
from emad.readers.dicom.parsing import MAX_FRAMES, Tags, frame_count, read_header, slice_tags
from emad.readers.images.limits import size_text

SAME_PLACE_MM = 0.01
MAX_DAMAGED_FILES = 2000  # more than a whole series, which need not be the T1
_OLDEST = 120
_PER_YEAR = {"": 1, "Y": 1, "M": 12, "W": 52, "D": 365}
_SEXES: dict[str, Literal["female", "male"]] = {"F": "female", "M": "male"}
_VIEWS = ("sagittal", "coronal", "axial")
_normal = lru_cache(get_normal_vector)

DamagedFiles = dict[File, str]  # each with as much of its series UID as could be read


class Series:
    def __init__(self, tags: Tags) -> None:
        number = tags.number("SeriesNumber")
        self.number = None if number is None else int(number)
        self.uid = tags.text("SeriesInstanceUID")
        self.study_uid = tags.text("StudyInstanceUID")
        self.study_time = tags.text("StudyDate") + tags.text("StudyTime")
        self.lossy = tags.text("LossyImageCompression") == "01"

        patient_id, born = tags.text("PatientID"), tags.text("PatientBirthDate")
        name = re.sub(r"[\W_]", "", tags.text("PatientName")).casefold()
        self.patient = {"id": patient_id, "name": name, "birth date": born}  # blank where absent; only ever compared
        fingerprints = (fingerprint(patient_id), fingerprint(name + born))
        sex = _SEXES.get(tags.text("PatientSex").upper())
        self.subject = Subject(_age(tags), sex, _real_date(tags, "StudyDate"), fingerprints)

    def __str__(self) -> str:
        return "series with no number" if self.number is None else f"series {self.number}"


@dataclass(frozen=True, slots=True)
class Plane:
    """In DICOM's LPS millimetres and its order of values."""

    position: tuple[float, ...]
    orientation: tuple[float, ...]
    spacing: tuple[float, ...]

    @property
    def view(self) -> str:
        return _VIEWS[np.abs(_normal(self.orientation)).argmax()]

    def depth_mm(self, reference: "Plane") -> float:
        return float(_normal(reference.orientation) @ self.position)


class Slice:
    def __init__(self, file: File, frame: int | None, series: Series, shape: tuple[int, int], tags: Tags) -> None:
        self.file, self.series = file, series
        self.frame = frame  # from 0; None in a file of one slice
        self.shape = shape  # columns, rows
        self.plane = _plane(tags)
        self.contrast = read_contrast(tags)
        self.slope = tags.number("RescaleSlope") or 1.0
        self.intercept = tags.number("RescaleIntercept") or 0.0
        self.instance = tags.number("InstanceNumber")  # the number that a viewer shows
        self.acquired = _acquired(tags)
        self.sop_class_uid = tags.text("SOPClassUID")
        self.sop_instance_uid = tags.text("SOPInstanceUID")

        # These tell apart the volumes of one series.
        self.echo_ms = round(tags.number("EffectiveEchoTime", "EchoTime") or 0, 2)
        inversion = tags.numbers("InversionTimes", "InversionTime")
        time_point = tags.number("TemporalPositionIndex", "TemporalPositionIdentifier")
        self.variant = (" ".join(sorted(image_kinds(tags))), tags.number("EchoNumbers"), inversion, time_point)

    def __str__(self) -> str:
        if self.frame is not None:
            return f"frame {self.frame + 1} of {self.file}"
        return str(self.file) if self.instance is None else f"{self.file} (instance {self.instance:.0f})"


@dataclass(frozen=True, eq=False)
class Stack:
    """One echo, image type and view of a series, in order along its normal. It may still have gaps."""

    slices: list[Slice]
    contrast: Contrast  # that of its first slice, with what the rest of the study shows

    @property
    def series(self) -> Series:
        return self.slices[0].series

    @property
    def shape(self) -> tuple[int, int, int]:
        return (*self.slices[0].shape, len(self.slices))

    @cached_property
    def planes(self) -> list[Plane]:
        """One for each slice, or none at all."""
        return [image.plane for image in self.slices if image.plane]

    @cached_property
    def gaps_mm(self) -> np.ndarray:
        return np.diff([plane.depth_mm(self.planes[0]) for plane in self.planes])

    @cached_property
    def spacing_mm(self) -> tuple[float, float, float]:
        """Along the axes of `shape`. The last is the usual gap, whatever is missing or doubled."""
        gaps = self.gaps_mm[self.gaps_mm > SAME_PLACE_MM]
        between_rows, between_columns = self.planes[0].spacing
        return between_columns, between_rows, float(np.median(gaps)) if gaps.size else 0

    @property
    def extent_mm(self) -> np.ndarray:
        columns, rows, _ = np.multiply(self.shape, self.spacing_mm)
        return np.array([columns, rows, self.gaps_mm.sum() + self.spacing_mm[2]])

    def __str__(self) -> str:
        if not self.planes or not self.spacing_mm[2]:
            count = "1 image" if len(self.slices) == 1 else f"{len(self.slices)} images"
            return f"{self.series} ({count} of {self.shape[0]} × {self.shape[1]} pixels)"
        return f"{self.series} ({self.planes[0].view}, {size_text(self.shape, self.spacing_mm)})"


def read_stacks(files: Iterable[File]) -> tuple[list[Stack], DamagedFiles]:
    """The stacks are in order of series number."""
    slices: list[Slice] = []
    damaged: DamagedFiles = {}
    first_with: dict[str, Slice] = {}
    for file in files:
        uid = ""
        try:
            if (dataset := read_header(file)) is None:
                continue
            uid = str(dataset.get("SeriesInstanceUID") or "")
            slices += _slices(file, dataset)
        except Exception:  # pydicom raises a dozen kinds, whose words may quote the header
            damaged[file] = uid
            if len(damaged) > MAX_DAMAGED_FILES:
                message = f"Over {MAX_DAMAGED_FILES:,} DICOM files are damaged. Export the study again."
                raise ScanError(message) from None
        else:
            _check_one_patient(slices[-1], first_with)
    stacks = _after_injection(_without_t2_star(_grouped(slices)))
    return sorted(stacks, key=lambda stack: stack.series.number or 0), damaged


def _slices(file: File, dataset: Dataset) -> list[Slice]:
    shape = (int(dataset.Columns), int(dataset.Rows))
    if "BitsAllocated" not in dataset or not all(shape):
        raise ValueError("The header does not describe its pixels.")
    series = Series(Tags((dataset,)))
    if frame_count(dataset) > MAX_FRAMES:  # a long functional or diffusion series, which is only listed
        image = Slice(file, None, series, shape, Tags((dataset,)))
        image.contrast = replace(image.contrast, unusable=f"over {MAX_FRAMES} frames in one file")
        return [image]
    frames = slice_tags(dataset)
    return [Slice(file, index if len(frames) > 1 else None, series, shape, tags) for index, tags in enumerate(frames)]


def _check_one_patient(image: Slice, first_with: dict[str, Slice]) -> None:
    """`first_with` keeps the first slice to give each identifier, since any of them may be blank."""
    for kind, identifier in image.series.patient.items():
        if not identifier:
            continue
        first = first_with.setdefault(kind, image)
        if first.series.patient[kind] != identifier:
            raise ScanError(
                f"The files are of two patients: {first.file} ({first.series}) and {image.file} "
                f"({image.series}) differ in {kind}. Give one patient's study."
            )


def _grouped(slices: list[Slice]) -> list[Stack]:
    planes_in_series = Counter(uid for uid, _ in {(image.series.uid, image.plane) for image in slices})
    groups: dict[Hashable, list[Slice]] = defaultdict(list)
    for image in slices:
        series = image.series
        # Some anonymisers give every slice a series UID of its own. Those are known by their series number.
        identity = series.uid if planes_in_series[series.uid] > 1 else series.study_time
        view = image.plane.view if image.plane else None
        groups[identity, series.number, image.echo_ms, image.variant, image.shape, view].append(image)
    return [Stack(ordered, ordered[0].contrast) for ordered in map(_in_order, groups.values())]


def _in_order(slices: list[Slice]) -> list[Slice]:
    first = slices[0].plane
    return sorted(slices, key=lambda image: image.plane.depth_mm(first) if image.plane and first else 0)


def _without_t2_star(stacks: list[Stack]) -> Iterator[Stack]:
    """The first echo of a T2* or QSM series is timed like a T1, and is known by the later ones."""
    with_long_echo = {stack.series.uid for stack in stacks if stack.slices[0].echo_ms > LONGEST_GRADIENT_ECHO_MS}
    for stack in stacks:
        contrast = stack.contrast
        if contrast.sequence == "gradient echo" and stack.series.uid in with_long_echo and not contrast.objection:
            contrast = replace(contrast, objection="an echo of a T2*-weighted series")
        yield replace(stack, contrast=contrast)


def _after_injection(stacks: Iterable[Stack]) -> Iterator[Stack]:
    """An agent stays for the rest of the study, whether or not the later series say so."""
    injected: set[str] = set()
    for stack in sorted(stacks, key=lambda stack: (stack.slices[0].acquired, stack.contrast.gadolinium)):
        contrast, study = stack.contrast, stack.series.study_uid
        if stack.slices[0].acquired and not contrast.named_pre_contrast:
            if study in injected:
                contrast = replace(contrast, gadolinium=True)
            elif contrast.gadolinium and not contrast.derived:  # a subtraction has the time of either image
                injected.add(study)
        yield replace(stack, contrast=contrast)


def _plane(tags: Tags) -> Plane | None:
    parts = [tags.numbers(keyword) for keyword in ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing")]
    return Plane(*parts) if [len(part) for part in parts] == [3, 6, 2] and min(parts[2]) > 0 else None


def _acquired(tags: Tags) -> str:
    """The date and time to the second, which sort as text. Empty if either is absent."""
    day = tags.text("AcquisitionDate", "StudyDate")
    moment = tags.text("AcquisitionDateTime") or day + tags.text("AcquisitionTime")
    return moment[:14] if len(moment) >= 14 else ""


def _age(tags: Tags) -> float | None:
    """As stated, or else in whole years, from which the birth date cannot be worked out. A placeholder is no age."""
    stated = re.fullmatch(r"(\d{1,3})([YMWD]?)", tags.text("PatientAge").upper())
    ages = [int(stated[1]) / _PER_YEAR[stated[2]]] if stated else []
    born, scanned = _real_date(tags, "PatientBirthDate"), _real_date(tags, "StudyDate")
    if born and scanned:
        ages.append(scanned.year - born.year - ((scanned.month, scanned.day) < (born.month, born.day)))
    return next((float(age) for age in ages if 0 < age <= _OLDEST), None)


def _real_date(tags: Tags, keyword: str) -> date | None:
    try:
        day = date.fromisoformat(tags.text(keyword))
    except ValueError:
        return None
    return None if (day.month, day.day) == (1, 1) else day  # what anonymisers write
