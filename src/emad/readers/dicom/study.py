"""Opening a DICOM folder, archive or multi-frame file: to list its series, describe its T1, or read it as a `Scan`."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from emad.core.errors import ScanError
from emad.core.evidence import Finding
from emad.core.scan import Scan
from emad.core.volume import Grid, Volume
from emad.readers.dicom.choice import choosable, choose
from emad.readers.dicom.files import is_collection, open_files
from emad.readers.dicom.stacks import DamagedFiles, Stack, read_stacks
from emad.readers.dicom.voxels import check_pixels, damage_refusal, read_voxels, stack_grid


def read_dicom(path: Path, series: int | None) -> Scan:
    with _open_t1(path, series) as (stack, grid, findings):
        volume = Volume(read_voxels(stack), grid.affine)
    correction = stack.contrast.distortion_correction
    return Scan(volume, findings=tuple(findings), subject=stack.series.subject, distortion_correction=correction)


def describe_dicom(path: Path, series: int | None) -> str:
    with _open_t1(path, series) as (stack, _, findings):
        check_pixels(stack)
    return " ".join(finding.message for finding in findings)


def list_series(path: Path) -> dict[int, str]:
    """By number: the series that a user could choose."""
    with open_study(path) as (stacks, _):
        return choosable(stacks)


@contextmanager
def open_study(path: Path) -> Iterator[tuple[list[Stack], DamagedFiles]]:
    """The stacks' files can be read until the block ends."""
    try:
        with pydicom_silenced(), open_files(path) as files:
            yield read_stacks(files)
    except ScanError as refusal:
        if not re.search(r"\bfile \d", str(refusal)):
            raise
        message = f"{refusal} Files are numbered in the order of their paths, which may hold a name."
        raise ScanError(message, refusal.code) from None


@contextmanager
def _open_t1(path: Path, series: int | None) -> Iterator[tuple[Stack, Grid, list[Finding]]]:
    """Everything that can be settled from the headers."""
    with open_study(path) as (stacks, damaged):
        if not is_collection(path) and not damaged and sum(len(stack.slices) for stack in stacks) < 2:
            found = "a single DICOM slice" if stacks else "a DICOM file with no image"
            raise ScanError(f"The file is {found}. Give the folder that holds the whole series.")
        stack, findings = _choose(stacks, damaged, series)
        if damaged:
            _check_undamaged(stack, damaged)
            message = f"DICOM files outside {stack.series} could not be read: {len(damaged)} in all."
            findings.append(Finding(severity="warning", message=message))
        yield stack, stack_grid(stack), findings


def _choose(stacks: list[Stack], damaged: DamagedFiles, series: int | None) -> tuple[Stack, list[Finding]]:
    """A refusal gives the damaged files, since the T1 may have been among them."""
    first = next(iter(damaged), None)
    others = f" and {len(damaged) - 1} more" if len(damaged) > 1 else ""
    damage = f"DICOM {first}{others} cannot be read: damaged or cut short. Export the study again." if first else ""
    if not stacks:
        advice = "An image file, or an archive inside a folder, must be given by its own path."
        raise ScanError(damage or f"No DICOM image was found. {advice}")
    try:
        return choose(stacks, series)
    except ScanError as refusal:
        raise ScanError(f"{refusal} {damage}".strip(), refusal.code) from None


def _check_undamaged(stack: Stack, damaged: DamagedFiles) -> None:
    """A file cut short before the end of its series UID is taken to belong with its neighbours."""
    folders = {image.file.name.parent for image in stack.slices}
    for file, uid in damaged.items():
        if (uid and uid == stack.series.uid) or (file.name.parent in folders and stack.series.uid.startswith(uid)):
            raise damage_refusal(file, stack)


@contextmanager
def pydicom_silenced() -> Iterator[None]:
    """It warns of each malformed value by quoting it, and logs the same: names and birth dates too."""
    logger = logging.getLogger("pydicom")
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
