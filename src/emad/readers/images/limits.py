"""The sizes and affines that an image's header may claim, and how a size is written."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from emad.core.errors import ScanError

MAX_VOXELS = 150_000_000  # just above 512³, which holds a head at 0.5 mm
MAX_IMAGE_BYTES = 4 * MAX_VOXELS
MAX_HEADER_MEGABYTES = 8  # of all that a file holds before its voxels


def check_size(name: str | Path, shape: Sequence[int], bytes_per_voxel: int = 1) -> None:
    """Refuse an image by what its header claims, before any memory is taken for it."""
    limit = min(MAX_VOXELS, MAX_IMAGE_BYTES // bytes_per_voxel)
    if math.prod(shape) > limit:
        raise ScanError(f"{name} claims {_shape_text(shape)} voxels; the limit is {limit // 10**6} million.")


def check_volume(name: str | Path, shape: Sequence[int], bytes_per_voxel: int) -> None:
    """Refuse an image file that does not hold one 3D volume of a readable size."""
    if math.prod(shape[3:]) > 1:
        raise ScanError(f"{name} is a 4D series ({_shape_text(shape)}). Give a single 3D T1-weighted volume.")
    if len(shape) < 3 or min(shape[:3]) < 2:
        raise ScanError(f"{name} is a single slice ({_shape_text(shape)}). Give a 3D T1-weighted volume.")
    check_size(name, shape, bytes_per_voxel)


def check_header_size(name: str | Path, size: float) -> None:
    if size > MAX_HEADER_MEGABYTES * 10**6:
        raise ScanError(f"{name} has over the limit of {MAX_HEADER_MEGABYTES} MB before its voxels. Convert it again.")


def check_affine(path: Path, affine: np.ndarray) -> None:
    if not np.isfinite(affine).all() or np.linalg.cond(affine[:3, :3]) > 1000:
        raise ScanError(f"{path} has a singular affine, so its voxels have no size or place. Convert it again.")


def _shape_text(shape: Iterable[int]) -> str:
    return " × ".join(map(str, shape))


def size_text(shape: Iterable[int], spacing_mm: Iterable[float]) -> str:
    edges = " × ".join(f"{round(edge, 2):g}" for edge in spacing_mm)
    return f"{_shape_text(shape)} voxels of {edges} mm"
