"""Whole-head label maps for training: read and aligned once, with their ventricles grown or shrunk for each image."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy import ndimage

from emad.anatomy.registration import align, centre_mm
from emad.anatomy.windows import head_grid
from emad.catalogue.measure import SIDES
from emad.core.errors import ModelError
from emad.core.volume import Grid, Volume, bounding_box
from emad.readers.scan import read_scan
from emad.training.synthesis import tissues
from emad.training.synthesis.scanner import smooth_noise

GREATEST_GROWTH_MM = 14
_SPARED_MM = 2  # of white matter, beneath the cortex and the limbic structures


@dataclass(frozen=True)
class LabelMap:
    labels: Volume  # 1 mm, RAS
    to_scan: np.ndarray  # from template millimetres

    @cached_property
    def ventricles(self) -> "Ventricles":
        return Ventricles.of(self.labels)


def read_label_maps(folder: Path, left_out: tuple[str, ...]) -> list[LabelMap]:
    paths = [path for path in sorted(folder.glob("*.nii.gz")) if path.name not in left_out]
    if not paths:
        raise ModelError(f"{folder} holds no label map (*.nii.gz). docs/training.md says where to get them.")
    return [read_label_map(path) for path in paths]


def read_label_map(path: Path) -> LabelMap:
    volume = read_scan(path).volume.reoriented()
    volume = volume.cropped(bounding_box(volume.voxels > 0))
    labels = volume.voxels.astype(np.int16)
    near_brain = ndimage.maximum_filter(tissues.IS_BRAIN[labels], 3)
    labels[(labels == tissues.CSF_AROUND) & near_brain] = tissues.CSF_IN_SULCI
    for side in SIDES:
        hippocampus, amygdala = (tissues.MEMBERS[name][side][0] for name in ("hippocampus", "amygdala"))
        covered = np.isin(np.roll(labels, -1, axis=2), (hippocampus, amygdala))
        labels[(labels == hippocampus) & ~covered] = tissues.ALVEUS[side]
        labels[(labels == amygdala) & (np.roll(labels, -2, axis=2) != amygdala)] = tissues.AMYGDALA_ROOF
    brightness = tissues.draw_brightness(np.random.default_rng(0), stripped=True) * tissues.IS_BRAIN
    brain = Volume(brightness[labels], volume.affine)
    return LabelMap(Volume(labels, volume.affine), align(brain.averaged(head_grid(centre_mm(brain)))).to_scan)


def downsample(label_map: LabelMap, spacing_mm: float) -> LabelMap:
    grid = label_map.labels.grid
    shape = tuple(int(size) for size in np.array(grid.shape) * grid.spacing_mm / spacing_mm)
    coarse = Grid(shape, grid.affine @ np.diag([*(spacing_mm / grid.spacing_mm), 1]))
    return LabelMap(label_map.labels.resampled(coarse, nearest=True), label_map.to_scan)


@dataclass(frozen=True)
class Ventricles:
    """The part of a label map that the walls of its lateral ventricles can move through.

    In the label maps, large ventricles always come with thin cortex and wide sulci. A segmenter that saw only those
    would read the one from the other.
    """

    box: tuple[slice, ...]
    spacing_mm: float
    from_wall_mm: np.ndarray  # negative inside; infinite where the tissue is spared
    nearest: np.ndarray  # the label of the nearest ventricle or horn

    @classmethod
    def of(cls, labels: Volume) -> "Ventricles":
        spacing_mm = float(labels.grid.spacing_mm[0])
        box = bounding_box(tissues.IS_VENTRICLE[labels.voxels], margin=round(GREATEST_GROWTH_MM / spacing_mm))
        part = labels.voxels[box]
        is_body, is_fluid = tissues.IS_VENTRICLE_BODY[part], tissues.IS_VENTRICLE[part]
        outside_mm, places = ndimage.distance_transform_edt(~is_fluid, spacing_mm, return_indices=True)
        from_wall_mm = np.where(is_body, -ndimage.distance_transform_edt(is_body, spacing_mm), outside_mm)
        is_spared = ndimage.distance_transform_edt(~tissues.IS_MEASURED_GREY[part], spacing_mm) <= _SPARED_MM
        from_wall_mm[is_spared & ~is_body] = np.inf
        return cls(box, spacing_mm, from_wall_mm.astype(np.float32), part[tuple(places)])

    def varied(self, labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Nearly half are grown, and a third shrunk."""
        chance = random.random()
        if chance < 0.45:
            return self.grown(labels, random)
        return self.shrunk(labels, random.uniform(0.2, 0.8)) if chance < 0.8 else labels

    def grown(self, labels: np.ndarray, random: np.random.Generator, most_mm: float = GREATEST_GROWTH_MM) -> np.ndarray:
        """Unevenly, into the white matter and less far into the deep nuclei. The horns grow less than the bodies."""
        reach = tissues.IS_CEREBRAL_WHITE + random.uniform(-0.2, 0.9) * tissues.IS_DEEP_GREY
        speed = np.where(tissues.IS_VENTRICLE_BODY, 1, random.uniform(0, 0.35))
        labels = labels.copy()
        part = labels[self.box]
        uneven = (random.uniform(0, 0.35) * smooth_noise(random, part.shape, 25 / self.spacing_mm)[0]).exp().numpy()
        growth_mm = (1 + (most_mm - 1) * random.random() ** 1.5) * uneven
        limit_mm = growth_mm * reach.astype(np.float32)[part] * speed.astype(np.float32)[self.nearest]
        np.copyto(part, self.nearest, where=(self.from_wall_mm > 0) & (self.from_wall_mm <= limit_mm))
        return labels

    def shrunk(self, labels: np.ndarray, share_of_depth: float) -> np.ndarray:
        labels = labels.copy()
        is_filled = (self.from_wall_mm < 0) & (self.from_wall_mm > share_of_depth * self.from_wall_mm.min())
        is_right = np.isin(self.nearest[is_filled], (43, 44))
        labels[self.box][is_filled] = np.where(is_right, 41, 2)
        return labels
