"""A 3D image and its grid in world coordinates, with cropping, reorienting and resampling.

The imaging libraries are imported late, as only a scan needs them.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])  # DICOM and ITK have the first, and NIfTI and emad the second


@dataclass(frozen=True)
class Grid:
    """A lattice of voxels. `affine` maps an index to RAS millimetres."""

    shape: tuple[int, ...]
    affine: np.ndarray

    @classmethod
    def around(cls, centre_mm: np.ndarray, shape: tuple[int, ...], axes_mm: np.ndarray) -> "Grid":
        """The grid centred on a point, whose voxel edges are the columns of `axes_mm`."""
        affine = np.eye(4)
        affine[:3, :3] = axes_mm
        affine[:3, 3] = centre_mm - axes_mm @ ((np.array(shape) - 1) / 2)
        return cls(shape, affine)

    @property
    def spacing_mm(self) -> np.ndarray:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def voxel_ml(self) -> float:
        return float(abs(np.linalg.det(self.affine[:3, :3]))) / 1000

    def moved(self, transform: np.ndarray) -> "Grid":
        return Grid(self.shape, transform @ self.affine)

    def subdivided(self, factor: int) -> "Grid":
        """The same box, with each voxel cut into `factor` along every axis."""
        step = np.diag([1 / factor] * 3 + [1.0])
        step[:3, 3] = (1 / factor - 1) / 2
        return Grid(tuple(size * factor for size in self.shape), self.affine @ step)

    def box_around(self, other: "Grid") -> tuple[slice, ...]:
        """The part of this grid that holds all of `other`."""
        corners = np.array(list(product(*((0, size - 1) for size in other.shape), [1])))
        indices = corners @ (np.linalg.inv(self.affine) @ other.affine)[:3].T
        low = np.clip(np.floor(indices.min(0)), 0, np.array(self.shape) - 1).astype(int)
        high = np.clip(np.ceil(indices.max(0)) + 1, low + 1, self.shape).astype(int)
        return tuple(slice(start, stop) for start, stop in zip(low, high, strict=True))

    def cropped(self, box: tuple[slice, ...]) -> "Grid":
        shift = np.eye(4)
        shift[:3, 3] = [part.start for part in box]
        return Grid(tuple(int(part.stop - part.start) for part in box), self.affine @ shift)


@dataclass(frozen=True)
class Volume:
    """A 3D image or label map. Voxels never travel without their affine."""

    voxels: np.ndarray
    affine: np.ndarray

    @property
    def grid(self) -> Grid:
        return Grid(self.voxels.shape, self.affine)

    def cropped(self, box: tuple[slice, ...]) -> "Volume":
        return Volume(self.voxels[box], self.grid.cropped(box).affine)

    def reoriented(self, like: np.ndarray | None = None) -> "Volume":
        """The same voxels in the axis order of the affine `like`; by default RAS."""
        from nibabel import orientations

        target = orientations.io_orientation(np.eye(4) if like is None else like)
        change = orientations.ornt_transform(orientations.io_orientation(self.affine), target)
        affine = self.affine @ orientations.inv_ornt_aff(change, self.voxels.shape)
        return Volume(np.ascontiguousarray(orientations.apply_orientation(self.voxels, change)), affine)

    def resampled(self, grid: Grid, *, nearest: bool = False) -> "Volume":
        """This volume on another grid, zero outside its own. Labels need `nearest`."""
        import SimpleITK as sitk

        source = self.cropped(self.grid.box_around(grid))
        indices = np.linalg.inv(source.affine) @ grid.affine
        # ITK counts array axes from the last.
        transform = sitk.AffineTransform(indices[2::-1, 2::-1].ravel().tolist(), indices[2::-1, 3].tolist())
        image = sitk.GetImageFromArray(source.voxels if nearest else source.voxels.astype(np.float32, copy=False))
        interpolator = sitk.sitkNearestNeighbor if nearest else sitk.sitkLinear
        size = [int(size) for size in grid.shape[::-1]]
        return Volume(sitk.GetArrayFromImage(sitk.Resample(image, size, transform, interpolator)), grid.affine)

    def averaged(self, grid: Grid, factor: int = 2) -> "Volume":
        """This volume on a coarser grid: each voxel is the mean of `factor`³ samples."""
        fine = self.resampled(grid.subdivided(factor)).voxels
        parts = (fine[x::factor, y::factor, z::factor] for x, y, z in product(range(factor), repeat=3))
        return Volume(sum(parts, np.zeros(grid.shape, np.float32)) / factor**3, grid.affine)


def bounding_box(mask: np.ndarray, margin: int = 0) -> tuple[slice, ...]:
    """Around a mask that is not empty. The margin is in voxels, and may reach past the array's end."""
    filled = [np.flatnonzero(mask.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
    return tuple(slice(max(int(places[0]) - margin, 0), int(places[-1]) + 1 + margin) for places in filled)
