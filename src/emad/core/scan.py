"""A `Scan`: an image with what its header says, and the limits on its voxel size and its distance from a visit."""

import datetime
from dataclasses import dataclass
from typing import Literal

from emad.core.evidence import Finding
from emad.core.volume import Volume

THICKEST_MM = 2.5  # the longest voxel edge that can be measured
SAME_VISIT_DAYS = 183  # a scan that is further from a visit may be another visit's; emad's own figure
# How the scanner corrected the distortion of its gradients: not at all, within each slice, or in all three axes.
DistortionCorrection = Literal["none", "2d", "3d"]


@dataclass(frozen=True)
class Subject:
    """Whose scan it is and when it was taken, by a DICOM header. It is only ever compared, and names no one."""

    age: float | None = None
    sex: Literal["female", "male"] | None = None
    date: datetime.date | None = None
    fingerprints: tuple[str, ...] = ()  # of the patient id, and of the name with the birth date; blank where absent

    def is_another_than(self, other: "Subject") -> bool:
        """Hospitals differ in their ids, and names change, so all that both have must differ."""
        pairs = [pair for pair in zip(self.fingerprints, other.fingerprints, strict=False) if all(pair)]
        return bool(pairs) and all(first != second for first, second in pairs)


@dataclass(frozen=True)
class Scan:
    volume: Volume
    sides_known: bool = True  # otherwise its left and right are a guess
    findings: tuple[Finding, ...] = ()
    subject: Subject = Subject()
    distortion_correction: DistortionCorrection | None = None  # None where the header does not say
