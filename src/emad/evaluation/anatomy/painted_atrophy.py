"""How much of a known loss of hippocampal volume is measured."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from emad.anatomy.measure import measure
from emad.anatomy.painting import lost_tissue, painted
from emad.anatomy.segmenters import Segmenters
from emad.catalogue.structures import PAIRED
from emad.cohorts.labelled_scans import freesurfer_scans, manual_scans
from emad.core.scan import Scan
from emad.core.volume import Volume
from emad.evaluation.result_table import Table
from emad.training.synthesis.label_maps import read_label_map
from emad.training.synthesis.scanner import simulate_acquisition
from emad.training.synthesis.tissues import MEMBERS, draw_brightness

logger = logging.getLogger(__name__)
HELD_OUT_MAPS = ("training_seg_12.nii.gz", "training_seg_17.nii.gz")  # by the small preset
DRAWS = 4  # of each map
SHARE_LOST = 1 / 3
_PATTERNS = {"outer shell": False, "upper part": True}


def atrophy(data: Path, segmenters: Segmenters) -> Iterator[Table]:
    """A third of the left hippocampus becomes fluid. Recovery is the measured share lost over that third."""
    real = [*freesurfer_scans(data / "freesurfer"), *manual_scans(data / "manual_labels")[::11]]
    maps = [read_label_map(data / "label_maps" / name).labels for name in HELD_OUT_MAPS]
    sources = {
        "real scans, painted": [_painted(scan.scan().volume.reoriented(), scan.truth().reoriented()) for scan in real],
        "drawn from held-out label maps": [_drawn(labels, seed) for labels in maps for seed in range(DRAWS)],
    }
    rows = []
    for source, series in sources.items():
        logger.info("Atrophy in %s", source)
        ml = [[measure(Scan(image), segmenters).volumes["hippocampus_left"] for image in images] for images in series]
        before, *after = np.transpose(ml)
        for pattern, remaining in zip(_PATTERNS, after, strict=True):
            recovered = (1 - remaining / before) / SHARE_LOST
            rows.append([f"{source} ({len(series)})", pattern, f"{recovered.mean():.0%}", f"{recovered.min():.0%}"])
    yield Table("Recovery of atrophy", ["Images", "Lost", "Recovered", "Worst"], rows)


def _losses(labels: Volume) -> list[np.ndarray]:
    mask = Volume(np.isin(labels.voxels, MEMBERS["hippocampus"]["left"]), labels.affine)
    return [lost_tissue(mask, SHARE_LOST, from_above) for from_above in _PATTERNS.values()]


def _painted(image: Volume, labels: Volume) -> Iterator[Volume]:
    """The scan as it is, then after each pattern of loss."""
    yield image
    yield from (painted(image, labels, lost) for lost in _losses(labels))


def _drawn(labels: Volume, seed: int) -> Iterator[Volume]:
    """The same, for a label map drawn with one set of brightnesses and one noise."""
    for lost in (np.array(False), *_losses(labels)):
        random = np.random.default_rng(seed)
        numbers = np.where(lost, PAIRED["temporal_horn"]["left"], labels.voxels).astype(np.int16)
        clean = torch.from_numpy(draw_brightness(random, stripped=False)[numbers])
        yield Volume(simulate_acquisition(clean, random, 1.0, stripped=False), labels.affine)
