"""Simulated acquisition for training images: random poses and warps, smooth noise, and a scanner's artefacts.

Images are (X, Y, Z) with white matter near 1. A training window lies oblique to the scanner, so an artefact that
follows one of the scanner's axes takes that axis as a unit vector in the window's own.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

from emad.core.volume import Grid


class GainField(NamedTuple):
    """Smooth noise in the log of an image's brightness."""

    period_mm: float
    greatest_std: float


_TEXTURES = (GainField(2, greatest_std=0.07), GainField(5, greatest_std=0.06), GainField(15, greatest_std=0.06))
_BIAS_FIELD = GainField(70, greatest_std=0.22)


def random_affine(grid: Grid, random: np.random.Generator, degrees: float, scale: float, shift_mm: float) -> Grid:
    """`grid` turned, stretched, sheared and moved about its centre. The arguments are standard deviations."""
    turn = Rotation.from_rotvec(random.normal(0, degrees, 3), degrees=True).as_matrix()
    stretch = np.exp(random.normal(0, scale)) * np.eye(3) + random.normal(0, 0.025, (3, 3))
    stretch += np.diag(random.normal(0, 0.04, 3))
    centre = grid.affine[:3] @ [*((np.array(grid.shape) - 1) / 2), 1]
    return Grid.around(centre + random.normal(0, shift_mm, 3), grid.shape, turn @ stretch @ grid.affine[:3, :3])


def smooth_noise(random: np.random.Generator, shape: tuple[int, ...], period: float, channels: int = 1) -> Tensor:
    """Noise (channels, X, Y, Z) that changes over about `period` voxels."""
    knots = random.standard_normal((1, channels, *(int(size / period) + 2 for size in shape)), np.float32)
    return functional.interpolate(torch.from_numpy(knots), shape, mode="trilinear", align_corners=True)[0]


def elastic_warp(
    channels: Tensor, affine: np.ndarray, grid: Grid, random: np.random.Generator, warp_mm: float
) -> Tensor:
    """`channels` (C, X, Y, Z), which lie at `affine`, sampled on `grid` under a smooth random warp."""
    return apply_warp(channels, random_warp(channels.shape[1:], affine, grid, random, warp_mm))


def apply_warp(channels: Tensor, warp: Tensor, mode: str = "bilinear") -> Tensor:
    return functional.grid_sample(channels[None], warp, mode, align_corners=True)[0]


def random_warp(
    shape: tuple[int, ...], affine: np.ndarray, grid: Grid, random: np.random.Generator, warp_mm: float
) -> Tensor:
    """For each voxel of `grid`, the place to sample in an image of this shape and affine, as `grid_sample` takes it."""
    knots = tuple(size // 6 for size in grid.shape)
    axes = [torch.linspace(0, size - 1, count) for size, count in zip(grid.shape, knots, strict=True)]
    indices = torch.stack([*torch.meshgrid(axes, indexing="ij"), torch.ones(knots)], -1)
    places = indices @ torch.from_numpy(np.linalg.inv(affine) @ grid.affine).float()[:3].T
    shifts = smooth_noise(random, knots, 3, 3) + 0.3 * smooth_noise(random, knots, 1, 3)
    places += random.uniform(0, warp_mm) / float(np.linalg.norm(affine[:3, 0])) * shifts.permute(1, 2, 3, 0)
    places = (2 * places / (torch.tensor(shape) - 1) - 1).flip(-1)
    places = functional.interpolate(places.permute(3, 0, 1, 2)[None], grid.shape, mode="trilinear", align_corners=True)
    return places.permute(0, 2, 3, 4, 1)


def random_acquisition(clean: Tensor, random: np.random.Generator, spacing_mm: float, stripped: bool) -> Tensor:
    """`simulate_acquisition`, with the shading and the rescaling that some scans have."""
    shaded = with_signal_loss(clean, spacing_mm, random) if random.random() < 0.12 else clean
    if random.random() < 0.35:
        shaded = with_coil_shading(shaded, spacing_mm, random)
    image = torch.from_numpy(simulate_acquisition(shaded, random, spacing_mm, stripped))
    if not stripped and random.random() < 0.12:
        return with_noisy_air(image, clean, spacing_mm, random)
    if random.random() < 0.15:  # a z-scored image has lost its zero, and its darkest fluid is taken for it
        return (image - random.uniform(0, 0.22) * image[image >= image.mean()].mean()).clamp(min=0)
    return image


def simulate_acquisition(clean: Tensor, random: np.random.Generator, spacing_mm: float, stripped: bool) -> np.ndarray:
    """A clean image (X, Y, Z) with texture, a bias field, blur, noise and a contrast curve."""
    shape = tuple(clean.shape)
    gain = sum(
        random.uniform(0, field.greatest_std) * smooth_noise(random, shape, max(field.period_mm / spacing_mm, 1.5))[0]
        for field in (*_TEXTURES, _BIAS_FIELD)
    )
    image = (clean * torch.as_tensor(gain).exp()).numpy()
    blur_mm = random.uniform(0, 0.65) + random.uniform(0, 0.25, 3)
    image = ndimage.gaussian_filter(image, blur_mm / spacing_mm if spacing_mm < 2 else random.uniform(0, 0.6))
    noise = ndimage.gaussian_filter(random.standard_normal(shape, np.float32), random.uniform(0.2, 0.65))
    noise *= random.uniform(0.005, 0.075) / spacing_mm / noise.std()
    image = np.abs(image + (noise * (clean.numpy() > 0.02) if stripped else noise))
    return image ** np.float32(np.exp(random.normal(0, 0.15)))


def random_axes(grid: Grid, random: np.random.Generator) -> np.ndarray:
    """The scanner's three axes in a random order, each a unit vector in the grid's own."""
    axes = np.linalg.inv(grid.affine[:3, :3]).T
    return random.permutation(axes / np.linalg.norm(axes, axis=1, keepdims=True))


def with_motion(image: Tensor, axis: np.ndarray, reach: float, random: np.random.Generator) -> Tensor:
    """Bands of k-space along `axis` see the head shifted by about `reach` voxels; the centre sees it in place.

    Within a window a turn of the head is nearly a shift. Tissue outside the window leaves ghosts too, which are
    drawn as ripples along the same axis.
    """
    frequencies = _frequencies(image.shape)
    along = _dot(frequencies, axis)
    edges = np.sort(random.laplace(0, random.uniform(0.06, 0.25), random.integers(2, 16)))
    shifts = random.normal(0, reach, (len(edges) + 1, 3))
    if random.random() < 0.4:  # a drift, where otherwise each jerk comes back
        shifts = shifts.cumsum(0) / 2
        shifts -= shifts[np.searchsorted(edges, 0)]
    shifts[np.searchsorted(edges, 0)] = 0
    band = torch.bucketize(along, torch.from_numpy(edges).float())
    by_axis = (frequencies[index] * torch.from_numpy(shifts[:, index]).float()[band] for index in range(3))
    phase = sum(by_axis, torch.zeros(()))
    moved = torch.fft.ifftn(torch.fft.fftn(image) * torch.polar(torch.ones_like(along), -2 * np.pi * phase)).abs()
    wave = _dot(_places(image.shape), axis) / random.uniform(2.5, 9) + 0.6 * smooth_noise(random, image.shape, 16)[0]
    ripples = (2 * np.pi * wave).sin() * smooth_noise(random, image.shape, 12)[0]
    return moved * (1 + random.uniform(0, 0.06) * min(reach, 2) * ripples).clamp(min=0)


def with_thick_slices(image: Tensor, axis: np.ndarray, thickness: float, random: np.random.Generator) -> Tensor:
    """Slices of `thickness` voxels across `axis`, interpolated back onto the grid."""
    profile = torch.sinc(_dot(_frequencies(image.shape), axis) * np.sqrt(thickness**2 - 1))
    averaged = torch.fft.ifftn(torch.fft.fftn(image) * profile).abs()
    places = _places(image.shape)
    past = (_dot(places, axis) / thickness + random.random()) % 1  # how far past the last slice, as a share of one

    def at(distance: Tensor) -> Tensor:
        moved = [2 * (places[n] + distance * axis[n]) / (image.shape[n] - 1) - 1 for n in (2, 1, 0)]
        grid = torch.stack(moved, -1)[None]
        return functional.grid_sample(averaged[None, None], grid, padding_mode="border", align_corners=True)[0, 0]

    return torch.lerp(at(-past * thickness), at((1 - past) * thickness), past)


def with_signal_loss(image: Tensor, spacing_mm: float, random: np.random.Generator) -> Tensor:
    """Shading that fades towards a point, as above the ear at high field, or towards the edge of an excited slab."""
    centre = np.array(image.shape) * random.uniform(-0.1, 1.1, 3)
    offsets_mm = [(place - at) * spacing_mm for place, at in zip(_places(image.shape), centre, strict=True)]
    if random.random() < 0.6:
        loss = (-sum(offset**2 for offset in offsets_mm) / torch.tensor(2 * random.uniform(12, 40) ** 2)).exp()
    else:
        outward = centre / np.array(image.shape) - 0.5
        loss = (_dot(offsets_mm, outward / np.linalg.norm(outward)) / random.uniform(3, 12)).sigmoid()
    return image * (1 - random.uniform(0.4, 1) * loss)


def with_coil_shading(image: Tensor, spacing_mm: float, random: np.random.Generator) -> Tensor:
    """A gain that slopes across the head, and rises or falls from its centre: over 100 mm, by up to about a half."""
    centre = np.array(image.shape) / 2 + random.normal(0, 20, 3) / spacing_mm
    offsets = [(place - at) * spacing_mm / 100 for place, at in zip(_places(image.shape), centre, strict=True)]
    bend = _dot([offset**2 for offset in offsets], random.uniform(-0.4, 0.5) + random.normal(0, 0.15, 3))
    return image * (_dot(offsets, random.normal(0, 0.2, 3)) + bend).clamp(-0.8, 0.8).exp()


def with_missing_slices(image: Tensor, axis: np.ndarray, count: float, random: np.random.Generator) -> Tensor:
    along = _dot(_places(image.shape), axis)
    middle = along.mean() + random.normal(0, 0.7) * along.std()
    return image * ((along - middle).abs() - count / 2 + 0.5).clamp(0, 1)


def with_noise(image: Tensor, spread: float, random: np.random.Generator) -> Tensor:
    """Rician noise, smoothed a little as resampling into a window smooths it."""
    noise = torch.from_numpy(random.standard_normal((2, *(size + 1 for size in image.shape)), np.float32))
    smoothed = 2 * functional.avg_pool3d(noise, 2, 1)
    real, imaginary = spread * torch.lerp(noise[:, 1:, 1:, 1:], smoothed, random.random())
    return torch.hypot(image + real, imaginary * random.random())


def with_noisy_air(image: Tensor, clean: Tensor, spacing_mm: float, random: np.random.Generator) -> Tensor:
    """MP2RAGE's uniform image is a ratio, so where there is no signal it is mid-grey noise."""
    noise = torch.from_numpy(random.standard_normal(image.shape, np.float32))
    air = (random.uniform(0.45, 0.85) + random.uniform(0.1, 0.3) / spacing_mm * noise).clamp(min=0)
    return torch.lerp(image, air, (1 - clean / 0.1).clamp(0, 1))


def _places(shape: torch.Size) -> list[Tensor]:
    return list(torch.meshgrid([torch.arange(size).float() for size in shape], indexing="ij"))


def _frequencies(shape: torch.Size) -> list[Tensor]:
    return list(torch.meshgrid([torch.fft.fftfreq(size) for size in shape], indexing="ij"))


def _dot(components: list[Tensor], axis: np.ndarray) -> Tensor:
    return components[0] * axis[0] + components[1] * axis[1] + components[2] * axis[2]
