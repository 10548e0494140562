"""Simulated pathology for training images: white-matter and focal lesions, atrophy, and visible vessels.

A memory clinic's patients have these, and the label maps lack them. Images are (X, Y, Z) with white matter near 1.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from emad.catalogue.measure import Side
from emad.core.errors import ModelError
from emad.core.volume import Grid, Volume, bounding_box
from emad.readers.scan import read_scan
from emad.training.synthesis import tissues
from emad.training.synthesis.scanner import smooth_noise


def read_lesion_masks(folder: Path) -> list[Volume]:
    """Real white-matter lesions, in the template's space. A mask that has its T1 beside it is kept for testing."""
    paths = sorted(folder.glob("*_lesions.nii.gz"))
    for_training = [path for path in paths if not Path(str(path).replace("_lesions.nii", "_T1.nii")).exists()]
    masks = [read_scan(path).volume for path in for_training]
    if not masks:
        raise ModelError(f"{folder} holds no lesion mask (*_lesions.nii.gz). docs/training.md says where to get them.")
    return [Volume((mask.voxels > 0).astype(np.uint8), mask.affine) for mask in masks]


def white_matter_lesions(
    ventricles: Tensor, real_masks: Sequence[Volume], in_template: Grid, spacing_mm: float, random: np.random.Generator
) -> Tensor:
    """Where white matter is diseased, from 0 to 1: a real mask grown, or else a confluent band round the ventricles."""
    shape = tuple(ventricles.shape)
    if not real_masks:
        nearness = ndimage.gaussian_filter(ventricles.numpy(), random.uniform(2, 7) / spacing_mm, truncate=2.5)
        level = np.exp(random.uniform(np.log(0.004), np.log(0.15)))
    else:
        real = real_masks[int(random.integers(len(real_masks)))].resampled(in_template).voxels
        nearness = ndimage.gaussian_filter(real, random.uniform(0.8, 3) / spacing_mm, truncate=2.5)
        level = random.uniform(0.05, 0.4)
    ragged = torch.from_numpy(nearness) * (0.8 * smooth_noise(random, shape, max(7 / spacing_mm, 1.5))[0]).exp()
    return ((ragged / level - 1) * random.uniform(0.7, 3)).clamp(0, 1)


def with_vessels(image: Tensor, cisterns: Tensor, blood: float, random: np.random.Generator) -> Tensor:
    """Thin winding tubes of brightness `blood`: the curves on which two smooth fields are both zero."""
    fields = smooth_noise(random, image.shape, random.uniform(7, 14), 2)
    vessels = (2 - fields.square().sum(0).sqrt() / random.uniform(0.06, 0.14)).clamp(0, 1)
    return torch.lerp(image, torch.tensor(blood), cisterns * vessels)


def focal_lesion(
    shape: tuple[int, ...], centre: np.ndarray, spacing_mm: float, fluid: float, random: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """Where a lesion lies, from 0 to 1, and its brightness: a cavity, a signal void, or a mass, perhaps with a rim."""
    radii = random.uniform(10, 27) * np.exp(random.normal(0, 0.22, 3)) / spacing_mm
    places = torch.meshgrid([torch.arange(size) for size in shape], indexing="ij")
    radius = torch.stack([(place - at) / size for place, at, size in zip(places, centre, radii, strict=True)])
    lumps = random.uniform(0, 0.25) * smooth_noise(random, shape, 14 / spacing_mm)[0]
    depth_mm = (1 + lumps - radius.square().sum(0).sqrt()) * radii.mean() * spacing_mm
    texture = smooth_noise(random, shape, max(5 / spacing_mm, 1.5))[0]
    kind = random.choice(["cavity", "void", "mass"], p=[0.5, 0.15, 0.35])
    if kind == "mass":
        rim = random.choice([0, random.uniform(0.4, 1.3)]) * (-(((depth_mm - 2) / 2.5) ** 2)).exp()
        core = random.uniform(0.3, 0.65) if random.random() < 0.75 else random.uniform(1.3, 2)
        brightness = core * (random.uniform(0, 0.2) * texture).exp() + rim
    else:
        level = fluid * random.uniform(0.8, 1.5) if kind == "cavity" else random.uniform(0, 0.05)
        brightness = level * (random.uniform(0, 0.25) * texture).exp()
    return (depth_mm / (spacing_mm * random.uniform(1, 2)) + 0.5).clamp(0, 1).float(), brightness.float()


def with_atrophy(
    labels: np.ndarray, structure: str, side: Side, share: float, random: np.random.Generator
) -> np.ndarray:
    """`labels` with a share of one structure turned into the nearest fluid: as a shell, from one direction, or both."""
    inside = np.isin(labels, tissues.MEMBERS[structure][side])
    if not inside.any():
        return labels
    box = bounding_box(inside, margin=4)
    inside, labels = inside[box], labels.copy()
    places = np.argwhere(inside)
    direction = random.normal(size=3) * [1, 0.4, 1] + [0, 0.3, 0.6]
    lumps = ndimage.gaussian_filter(random.standard_normal(inside.shape, np.float32), 2.5)[inside]
    shell = random.choice([0.1, random.random(), 1.0])
    keep = (
        shell * ndimage.distance_transform_edt(inside)[inside]
        - (1 - shell) * 0.3 * places @ direction / np.linalg.norm(direction)
        + random.uniform(0.02, 0.35) * lumps / lumps.std()
    )
    lost = tuple(places[keep < np.quantile(keep, share)].T)
    horn = tissues.MEMBERS["temporal_horn"][side]
    to_horn, to_cistern = (
        ndimage.distance_transform_edt(~np.isin(labels[box], fluid))[lost]
        for fluid in (horn, (tissues.CSF_AROUND, tissues.CSF_IN_SULCI))
    )
    labels[box][lost] = np.where(to_horn <= to_cistern, horn[0], tissues.CSF_IN_SULCI)
    return labels
