"""How a scanner corrected the distortion of its gradients, by a DICOM image type or an image's BIDS sidecar.

Of the vendors, only Siemens says so in the image type.
"""

from collections.abc import Collection
from pathlib import Path

from pydantic import BaseModel, ValidationError

from emad.core.scan import DistortionCorrection

_MAX_SIDECAR_BYTES = 1024**2
# In order of precedence: an image that was corrected in 3D is often marked DIS2D as well.
_MARKS: dict[str, DistortionCorrection] = {"DIS3D": "3d", "DIS2D": "2d", "ND": "none"}


class _Sidecar(BaseModel):
    """The fields of a BIDS sidecar in which dcm2niix keeps the correction."""

    ImageType: list[str] = []
    ImageTypeText: list[str] = []
    NonlinearGradientCorrection: bool | None = None


def correction_of(image_type: Collection[str]) -> DistortionCorrection | None:
    return next((correction for mark, correction in _MARKS.items() if mark in image_type), None)


def sidecar_of(image: Path) -> Path:
    return image.with_name(Path(image.name.removesuffix(".gz")).stem + ".json")


def sidecar_correction(image: Path) -> DistortionCorrection | None:
    """None where the image has no sidecar that says."""
    try:
        with sidecar_of(image).open("rb") as stream:
            sidecar = _Sidecar.model_validate_json(stream.read(_MAX_SIDECAR_BYTES))
    except (OSError, ValidationError):
        return None
    uncorrected = ["ND"] if sidecar.NonlinearGradientCorrection is False else []
    return correction_of(sidecar.ImageType + sidecar.ImageTypeText + uncorrected)
