"""Artificial changes to good scans, for evaluation: damage, simulated rescans, and harmless changes such as a tilt.

The damage is as a memory clinic has it. Training shares none of these changes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from scipy import fft, ndimage
from scipy.spatial.transform import Rotation

from emad.anatomy.intensity import fluid_brightness
from emad.anatomy.measurement import Measurement
from emad.catalogue.measure import SIDES
from emad.catalogue.structures import BRAIN, CORTEX, OTHER_BRAIN, OTHER_CSF, PAIRED, REGIONS
from emad.core.volume import Grid, Volume, bounding_box

_MARGIN_MM = 20  # of scalp and air, kept around the skull's cavity


@dataclass(frozen=True)
class Head:
    """A good scan in RAS order, with emad's own labels of it."""

    image: Volume
    labels: np.ndarray

    @classmethod
    def of(cls, measured: Measurement) -> "Head":
        image, labels = measured.scan.volume.reoriented(), measured.labels.reoriented()
        margins = np.ceil(_MARGIN_MM / image.grid.spacing_mm).astype(int)
        cavity = bounding_box(labels.voxels > 0)
        box = tuple(
            slice(max(part.start - margin, 0), min(part.stop + margin, size))
            for part, margin, size in zip(cavity, margins, labels.voxels.shape, strict=True)
        )
        return cls(image.cropped(box), labels.voxels[box])

    @cached_property
    def white(self) -> float:
        """The brightness of white matter."""
        return float(np.quantile(self.image.voxels[self.mask(*BRAIN)], 0.85))

    def mask(self, *numbers: int) -> np.ndarray:
        return np.isin(self.labels, numbers)

    def with_voxels(self, voxels: np.ndarray) -> Volume:
        return Volume(voxels.astype(np.float32), self.image.affine)

    def offsets_mm(self, label: int, shift_mm: np.ndarray | float = 0.0) -> list[np.ndarray]:
        """For each axis, every voxel's distance from the shifted centre of a structure; the three broadcast."""
        spacing = self.image.grid.spacing_mm
        centre = np.argwhere(self.labels == label).mean(0) + shift_mm / spacing
        places = np.ogrid[tuple(slice(size) for size in self.labels.shape)]
        return [((place - at) * mm).astype(np.float32) for place, at, mm in zip(places, centre, spacing, strict=True)]

    def smoothed(self, mask: np.ndarray, sigma_mm: float) -> np.ndarray:
        return ndimage.gaussian_filter(mask.astype(np.float32), sigma_mm / self.image.grid.spacing_mm, truncate=3)


Degradation = Callable[[Head, np.random.Generator], Volume]


def rigid_move(grid: Grid, degrees: np.ndarray, shift_mm: np.ndarray) -> np.ndarray:
    """A turn about the grid's centre, and a shift."""
    turn = Rotation.from_rotvec(degrees, degrees=True).as_matrix()
    centre = apply_affine(grid.affine, (np.array(grid.shape) - 1) / 2)
    return from_matvec(turn, centre - turn @ centre + shift_mm)


def motion(head: Head, random: np.random.Generator, size: float) -> Volume:
    """The head takes four other poses, each about `size` degrees and millimetres away, while k-space is filled."""
    axis, grid = int(random.integers(3)), head.image.grid
    frequencies = fft.fftfreq(grid.shape[axis])
    edges = np.sort(random.uniform(-0.25, 0.25, 8))
    poses = random.integers(1, 5, len(edges) + 1)
    poses[np.searchsorted(edges, 0)] = 0
    pose_of_line = poses[np.searchsorted(edges, frequencies)]
    spectrum = np.moveaxis(fft.fft(head.image.voxels, axis=axis), axis, 0)
    for pose in set(poses) - {0}:
        moved = head.image.resampled(grid.moved(rigid_move(grid, *random.normal(0, size / np.sqrt(3), (2, 3)))))
        spectrum[pose_of_line == pose] = np.moveaxis(fft.fft(moved.voxels, axis=axis), axis, 0)[pose_of_line == pose]
    return head.with_voxels(np.abs(fft.ifft(np.moveaxis(spectrum, 0, axis), axis=axis)))


def coarse_voxels(head: Head, _: np.random.Generator) -> Volume:
    """The image as the means of 2 mm voxels."""
    steps = 2 / head.image.grid.spacing_mm
    shape = tuple(int(size) for size in head.image.voxels.shape / steps)
    grid = Grid(shape, head.image.affine @ from_matvec(np.diag(steps), (steps - 1) / 2))
    return head.image.averaged(grid, 2 if steps.max() < 2.5 else 3)


def thick_slices(head: Head, random: np.random.Generator, thickness_mm: float) -> Volume:
    """Thick slices along one axis, resampled to the first voxel size so that the header no longer tells."""
    axis, grid = int(random.integers(3)), head.image.grid
    steps = np.where(np.arange(3) == axis, thickness_mm / grid.spacing_mm, 1)
    averaged = head.with_voxels(ndimage.uniform_filter1d(head.image.voxels, round(steps[axis]), axis))
    slices = Grid(tuple(int(size) for size in grid.shape / steps), grid.affine @ np.diag([*steps, 1]))
    return averaged.resampled(slices).resampled(grid)


def rician(voxels: np.ndarray, spread: float, random: np.random.Generator) -> np.ndarray:
    real, imaginary = np.float32(spread) * random.standard_normal((2, *voxels.shape), np.float32)
    return np.hypot(voxels + real, imaginary)


def noise(head: Head, random: np.random.Generator) -> Volume:
    return head.with_voxels(rician(head.image.voxels, 0.25 * head.white, random))


def white_matter_lesions(head: Head, random: np.random.Generator) -> Volume:
    """White matter within about a centimetre of the ventricles becomes as dark as cortex, or darker."""
    ventricles = head.smoothed(head.mask(*REGIONS["lateral_ventricle"]), 5)
    grey = head.mask(*REGIONS["hippocampus"], *REGIONS["amygdala"])
    white = head.mask(*BRAIN) & ~grey & (head.image.voxels > 0.85 * head.white)
    diseased = head.smoothed(white & (ventricles > random.uniform(0.003, 0.02)), 1)
    return head.with_voxels(head.image.voxels * (1 - random.uniform(0.35, 0.55) * diseased))


def _ventricles_after_widening(head: Head, random: np.random.Generator) -> np.ndarray:
    """They grow by 7 to 12 mm into the white matter, and stay 3 mm from any grey matter that emad outlined."""
    spacing_mm, ventricles = head.image.grid.spacing_mm, head.mask(*REGIONS["lateral_ventricle"])
    grey = head.mask(*(label for name in (*CORTEX, "hippocampus", "amygdala") for label in REGIONS[name]))
    from_wall_mm, from_grey_mm = (ndimage.distance_transform_edt(~mask, spacing_mm) for mask in (ventricles, grey))
    is_white = (head.smoothed(head.image.voxels, 0.7) > 0.85 * head.white) | (from_wall_mm < 2.5)
    near = is_white & (from_wall_mm < random.uniform(7, 12)) & (from_grey_mm > 3) & head.mask(*BRAIN)
    return ndimage.binary_propagation(ventricles, mask=near | ventricles)


def widened_ventricles_ml(head: Head, random: np.random.Generator) -> dict[str, float]:
    """The true volumes after `wide_ventricles` with a generator in the same state."""
    widened = _ventricles_after_widening(head, random)
    names = {side: f"lateral_ventricle_{side}" for side in SIDES}
    on_side = {side: widened & head.mask(OTHER_BRAIN[side], *REGIONS[name]) for side, name in names.items()}
    return {names[side]: np.count_nonzero(mask) * head.image.grid.voxel_ml for side, mask in on_side.items()}


def wide_ventricles(head: Head, random: np.random.Generator) -> Volume:
    widened = head.smoothed(_ventricles_after_widening(head, random), 0.6)
    level = fluid_brightness(head.image, Volume(head.labels, head.image.affine))
    fluid = rician(np.full(head.labels.shape, level, np.float32), 0.02 * head.white, random)
    return head.with_voxels(head.image.voxels + widened * (fluid - head.image.voxels))


def coil_shading(head: Head, random: np.random.Generator) -> Volume:
    """Three loops 13 cm from the brain's centre, of which the strongest makes its side about twice as bright."""
    offsets = head.offsets_mm(OTHER_BRAIN["left"], np.array([30, 0, 0]))
    gain = np.float32(0.3)
    for strength, towards in zip((1, 0.5, 0.25), Rotation.random(3, rng=random).apply([130, 0, 0]), strict=True):
        gain = gain + strength / (1 + sum((mm - at) ** 2 for mm, at in zip(offsets, towards, strict=True)) / 90**2)
    return head.with_voxels(head.image.voxels * gain)


def gadolinium(head: Head, random: np.random.Generator) -> Volume:
    """What is brighter than fluid, and lies in it, lights up: plexus, vessels and dura. Grey matter gains a little."""
    share = head.image.voxels / head.white
    fluid = head.mask(OTHER_CSF, *REGIONS["lateral_ventricle"], *REGIONS["temporal_horn"])
    darkest = np.median(share[head.mask(*REGIONS["lateral_ventricle"])])
    blood = head.smoothed((head.smoothed(fluid, 1) > 0.6) & (share > darkest + 0.12), 0.6)
    grey = np.interp(share, [darkest, 0.65, 1], [0, 0.08, 0])
    return head.with_voxels(head.white * (share + grey + random.uniform(1, 1.5) * blood))


def signal_loss(head: Head, random: np.random.Generator) -> Volume:
    """A dark patch under one temporal lobe, as at high field."""
    label, outward = _either_hippocampus(random)
    distance = np.sqrt(sum(offset**2 for offset in head.offsets_mm(label, np.array([12 * outward, 4, -14]))))
    gain = 1 - random.uniform(0.6, 0.9) / (1 + (distance / random.uniform(20, 32)) ** 4)
    return head.with_voxels(rician(head.image.voxels * gain, 0.03 * head.white, random))


def faded(head: Head, random: np.random.Generator) -> Volume:
    """The excited slab ends near the hippocampi."""
    height = head.offsets_mm(PAIRED["hippocampus"]["left"])[2]
    gain = (1 + np.tanh((height + random.uniform(6, 14)) / 7)) / 2
    return head.with_voxels(rician(head.image.voxels * gain, 0.02 * head.white, random))


def missing_slices(head: Head, random: np.random.Generator) -> Volume:
    along = head.offsets_mm(_either_hippocampus(random)[0])[random.integers(3)]
    return head.with_voxels(head.image.voxels * (np.abs(along - random.uniform(-4, 4)) > random.uniform(1, 4)))


def noisy_air(head: Head, random: np.random.Generator) -> Volume:
    """As in MP2RAGE's uniform image, whatever gives no signal is noise about mid-grey."""
    empty = (head.smoothed(head.image.voxels, 1) < 0.15 * head.white) & (head.labels == 0)
    air = head.white * 1.3 * random.beta(2, 2, head.labels.shape)
    return head.with_voxels(np.where(empty, air, head.image.voxels))


def z_scored(head: Head, _: np.random.Generator) -> Volume:
    """Stripped, and standardised within the mask: the background's zero then lies between grey and white."""
    inside = head.image.voxels[head.labels > 0]
    return head.with_voxels((head.image.voxels - inside.mean()) / inside.std() * (head.labels > 0))


def over_stripped(head: Head, _: np.random.Generator) -> Volume:
    """A brain mask that cuts about 3 mm into the cortex."""
    hull = ndimage.binary_fill_holes(head.smoothed((head.labels > 0) & (head.labels != OTHER_CSF), 2) > 0.35)
    return head.with_voxels(head.image.voxels * (head.smoothed(hull, 3) > 0.88))


def defaced(head: Head, random: np.random.Generator) -> Volume:
    """A plane that was to remove the face takes 10 to 60 mL of the brain with it."""
    across, along, up = head.offsets_mm(PAIRED["hippocampus"]["left"])
    depth = along - random.uniform(0.6, 1.6) * up + random.normal(0, 0.15) * across
    lost = round(random.uniform(10, 60) / head.image.grid.voxel_ml)
    return head.with_voxels(head.image.voxels * (depth < np.sort(depth[head.mask(*BRAIN)])[-lost]))


def saturated(head: Head, random: np.random.Generator) -> Volume:
    """The stored range ends below the brightness of white matter."""
    return head.with_voxels(head.image.voxels.clip(max=random.uniform(0.75, 0.98) * head.white))


def resection(head: Head, random: np.random.Generator) -> Volume:
    """The front of one temporal lobe, with the head of its hippocampus, is fluid."""
    label, outward = _either_hippocampus(random)
    across, along, up = head.offsets_mm(label)
    gone = (across * outward > -12) & (along > random.uniform(-8, 4)) & (along < 45) & (up < 4) & (head.labels > 0)
    fluid = np.median(head.image.voxels[head.mask(*REGIONS["lateral_ventricle"])])
    cavity = rician(np.full(head.labels.shape, fluid, np.float32), 0.03 * head.white, random)
    return head.with_voxels(head.image.voxels + head.smoothed(gone, 1) * (cavity - head.image.voxels))


def signal_void(head: Head, random: np.random.Generator) -> Volume:
    """No signal for some centimetres around a shunt's valve, behind one ear."""
    label, outward = _either_hippocampus(random)
    distance = np.sqrt(sum(offset**2 for offset in head.offsets_mm(label, np.array([38 * outward, -20, 8]))))
    gain = ((distance - random.uniform(30, 42)) / 6).clip(0, 1)
    return head.with_voxels(rician(head.image.voxels * gain, 0.02 * head.white, random))


def _either_hippocampus(random: np.random.Generator) -> tuple[int, int]:
    """Its label, and which way along the first axis leads out of the head."""
    return (PAIRED["hippocampus"]["left"], -1) if random.random() < 0.5 else (PAIRED["hippocampus"]["right"], 1)


# Those that a scan should still be rated through, and the rest. A degradation's place here is part of its seed.
MILD: dict[str, Degradation] = {
    "mild motion": partial(motion, size=1.0),
    "white-matter lesions": white_matter_lesions,
    "gadolinium": gadolinium,
    "noisy air": noisy_air,
    "z-scored": z_scored,
    "wide ventricles": wide_ventricles,
    "coil shading": coil_shading,
}
DEGRADATIONS: dict[str, Degradation] = MILD | {
    "moderate motion": partial(motion, size=2.5),
    "severe motion": partial(motion, size=5.0),
    "2 mm voxels": coarse_voxels,
    "3 mm slices, resampled": partial(thick_slices, thickness_mm=3.0),
    "5 mm slices, resampled": partial(thick_slices, thickness_mm=5.0),
    "noise": noise,
    "signal loss": signal_loss,
    "faded slab": faded,
    "missing slices": missing_slices,
    "over-stripped": over_stripped,
    "resection": resection,
    "signal void": signal_void,
    "defaced": defaced,
    "saturated": saturated,
}


def rescanned(head: Head, random: np.random.Generator) -> Volume:
    """The head in a new pose, with a new bias field and new noise. A cubic spline keeps the image sharp."""
    grid = head.image.grid
    move = rigid_move(grid, random.normal(0, 4, 3), random.normal(0, 3, 3))
    voxels = ndimage.affine_transform(head.image.voxels, np.linalg.inv(grid.affine) @ move @ grid.affine).clip(0)
    offsets = head.offsets_mm(PAIRED["hippocampus"]["left"])
    slopes, bends = random.normal(0, 0.1, (2, 3)).astype(np.float32)  # of the log gain, over 100 mm
    log_gain = sum(a * mm / 100 + b * (mm / 100) ** 2 for a, b, mm in zip(slopes, bends, offsets, strict=True))
    return head.with_voxels(rician(voxels * np.exp(log_gain), 0.03 * head.white, random) * (voxels > 0.01 * head.white))


def tilted(image: Volume) -> Volume:
    """20° of pitch, with the voxels interpolated by a cubic spline."""
    turn, middle = Rotation.from_euler("x", 20, degrees=True).as_matrix(), np.array(image.voxels.shape) / 2
    slices = [ndimage.affine_transform(plane, turn[1:, 1:], (middle - turn @ middle)[1:]) for plane in image.voxels]
    return Volume(np.stack(slices).clip(0), image.affine)


def biased(image: Volume) -> Volume:
    """A gain that doubles across 130 mm."""
    x, y, z = np.ogrid[tuple(slice(size) for size in image.voxels.shape)]
    return Volume(image.voxels * 2 ** ((0.8 * x + 0.4 * y + 0.45 * z) / 130).astype(np.float32), image.affine)


def stripped(image: Volume, labels: Volume) -> Volume:
    brain = ndimage.binary_fill_holes(ndimage.binary_closing(labels.voxels > 0, iterations=2))
    return Volume(image.voxels * brain, image.affine)


def sliced(image: Volume) -> Volume:
    """Sagittal slices of 1.2 mm, as ADNI's are."""
    step = 1.2 / image.grid.spacing_mm[0]
    grid = Grid((int(image.voxels.shape[0] / step), *image.voxels.shape[1:]), image.affine @ np.diag([step, 1, 1, 1]))
    return Volume(ndimage.gaussian_filter1d(image.voxels, np.sqrt((step**2 - 1) / 12), 0), image.affine).resampled(grid)
