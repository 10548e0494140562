"""The trained segmenters, and the evidence texts that ask them for each region, in use and in training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from emad.anatomy.windows import (
    HEAD_REGIONS,
    HEAD_SHAPE,
    HEMISPHERE_REGIONS,
    HEMISPHERE_SHAPE,
    HEMISPHERES,
    TISSUES,
    WINDOW_SHAPE,
    WINDOW_STRUCTURES,
    WINDOWS,
    hemisphere_places,
    normalised,
)
from emad.catalogue.measure import Side
from emad.core.volume import Volume
from emad.model.folder import ModelFolder
from emad.model.inputs import words
from emad.model.runtime import SegmenterSession

_NAMES = {
    "hippocampus": ("hippocampus", "hippocampal", "hippocampal formation", "cornu ammonis"),
    "amygdala": ("amygdala", "amygdalar", "amygdaloid body", "amygdaloid nucleus"),
    "temporal_horn": ("temporal horn", "inferior horn", "inferior lateral ventricle", "temporal horn of the ventricle"),
    "lateral_ventricle": ("lateral ventricle", "ventricle", "ventricular", "lateral ventricular"),
    "brain": ("brain", "whole brain", "brain tissue", "parenchyma"),
    "icv": ("intracranial volume", "head size", "cranial cavity", "icv"),
    "lesion": ("lesion", "focal lesion", "mass", "resection"),
    "cortex": ("cortex", "cerebral cortex", "cortical grey matter", "cortical ribbon"),
    "white_matter": ("white matter", "cerebral white matter"),
    "white_matter_lesions": ("white matter lesions", "white matter hypointensities", "leukoaraiosis", "lesions"),
    "frontal_cortex": ("frontal cortex", "frontal lobe", "frontal", "frontal grey matter"),
    "temporal_cortex": ("temporal cortex", "temporal lobe", "temporal", "temporal grey matter"),
    "parietal_cortex": ("parietal cortex", "parietal lobe", "parietal", "parietal grey matter"),
    "occipital_cortex": ("occipital cortex", "occipital lobe", "occipital", "occipital grey matter"),
    "entorhinal_cortex": ("entorhinal cortex", "entorhinal area", "entorhinal"),
    "other_cortex": ("other cortex", "cingulate and insula"),
}
_FRAMES = ("{side} {name}", "{name} {side}", "the {side} {name} volume", "{name} on the {side}", "{side} sided {name}")
_COMMENTS = ("is small", "is enlarged", "is normal", "atrophy", "measures ml", "size at the percentile")
VOCABULARY = tuple(sorted({*words(" ".join([*sum(_NAMES.values(), ()), *_FRAMES, *_COMMENTS])), "left", "right"}))


@dataclass(frozen=True)
class CortexSegmenter:
    """It has its own checksum, since no volume of the other two segmenters depends on it."""

    network: SegmenterSession  # a hemisphere at 1.5 mm
    checksum: str

    @classmethod
    def load(cls, folder: ModelFolder) -> "CortexSegmenter | None":
        checksum = cls.checksum_of(folder)
        return cls(SegmenterSession(folder, "cortex", HEMISPHERE_SHAPE), checksum) if checksum else None

    @staticmethod
    def checksum_of(folder: ModelFolder) -> str | None:
        """None for a model folder without this part."""
        return folder.checksum("cortex.safetensors", "cortex.json") if any(folder.path.glob("cortex.*")) else None

    def in_hemisphere(self, image: Volume, number: int) -> dict[str, Volume]:
        """The share of each voxel of a hemisphere's window that is each of `HEMISPHERE_REGIONS`."""
        side = HEMISPHERES[number].side
        texts = [plain_wording(region, None if region in TISSUES else side) for region in HEMISPHERE_REGIONS]
        return dict(zip(HEMISPHERE_REGIONS, self.masks(image, number, texts), strict=True))

    def masks(self, image: Volume, number: int, texts: Sequence[str]) -> list[Volume]:
        return _masks(self.network, image, number, texts, hemisphere_places())


@dataclass(frozen=True)
class Segmenters:
    head: SegmenterSession  # the whole head at 3 mm
    structures: SegmenterSession  # windows at about 1 mm
    checksum: str  # of these two
    cortex: CortexSegmenter | None

    @classmethod
    def load(cls, folder: ModelFolder) -> "Segmenters":
        head = SegmenterSession(folder, "head", HEAD_SHAPE)
        structures = SegmenterSession(folder, "structures", WINDOW_SHAPE)
        return cls(head, structures, cls.checksum_of(folder), CortexSegmenter.load(folder))

    @property
    def cortex_checksum(self) -> str | None:
        return self.cortex.checksum if self.cortex else None

    @staticmethod
    def checksum_of(folder: ModelFolder) -> str:
        return folder.checksum("head.safetensors", "structures.safetensors", "structures.json")

    def without_cortex(self) -> "Segmenters":
        """For measuring the other volumes alone, in less time."""
        return replace(self, cortex=None)

    def in_head(self, image: Volume) -> dict[str, Volume]:
        """The share of each voxel of a head grid that is `brain`, `icv` and, if it was learnt, `lesion`."""
        regions = [region for region in HEAD_REGIONS if region in self.head.config.vocabulary]
        masks = _masks(self.head, image, 0, [plain_wording(region) for region in regions])
        return dict(zip(regions, masks, strict=True))

    def in_window(self, image: Volume, number: int, texts: Sequence[str] = ()) -> list[Volume]:
        """A mask for each text; by default for each paired structure, on the window's side."""
        texts = texts or [plain_wording(structure, WINDOWS[number].side) for structure in WINDOW_STRUCTURES]
        return _masks(self.structures, image, number, texts)


def _masks(
    network: SegmenterSession, image: Volume, window: int, texts: Sequence[str], places: np.ndarray | None = None
) -> list[Volume]:
    channels = np.stack([normalised(image.voxels), *(() if places is None else places)], dtype=np.float32)
    return [Volume(mask, image.affine) for mask in network.masks(channels, window, texts)]


def plain_wording(structure: str, side: Side | None = None) -> str:
    return f"{side or ''} {_NAMES[structure][0]}".strip()


def varied_wording(structure: str, side: Side | None, random: np.random.Generator) -> str:
    """A wording for training. Words outside the vocabulary are mixed in, so that the network learns to skip them."""
    if random.random() < 0.3:
        return plain_wording(structure, side)
    text = random.choice(_FRAMES).format(side=side or "", name=random.choice(_NAMES[structure]))
    return " ".join([text, *random.choice(_COMMENTS, random.integers(2)), *["unknown"] * random.integers(4)])
