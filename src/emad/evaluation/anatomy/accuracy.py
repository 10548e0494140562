"""The segmenters' accuracy, against manual and FreeSurfer labels, OASIS's volumes and rescans, and drawn lesions."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from emad.anatomy.measure import evans_index, measure
from emad.anatomy.norms import Volumes
from emad.anatomy.segment import LESION
from emad.anatomy.segmenters import Segmenters
from emad.anatomy.windows import WINDOW_STRUCTURES
from emad.catalogue.measure import SIDES
from emad.catalogue.structures import CORTEX, OTHER_CSF, REGIONS, with_totals
from emad.cohorts.labelled_scans import LabelledScan, freesurfer_scans, manual_scans
from emad.cohorts.open_data import read_oasis1
from emad.core.volume import Volume
from emad.evaluation.result_table import Table
from emad.readers.scan import read_scan

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Comparison:
    """One scan's measurement beside its labels."""

    volumes: Volumes
    true_volumes: Volumes
    dice: dict[str, float]  # by region: the mean of its two sides


def dice(found: np.ndarray, true: np.ndarray) -> float:
    """Two empty masks agree fully."""
    total = np.count_nonzero(found) + np.count_nonzero(true)
    return 2 * np.count_nonzero(found & true) / total if total else 1.0


def accuracy(data: Path, segmenters: Segmenters) -> Iterator[Table]:
    manual = {str(scan.session): _compared(scan, segmenters) for scan in manual_scans(data / "manual_labels")}
    freesurfer = [_compared(scan, segmenters) for scan in freesurfer_scans(data / "freesurfer")]
    yield _overlap(list(manual.values()), freesurfer, with_cortex=segmenters.cortex is not None)
    yield _against_oasis(data / "oasis1", {session: each.volumes for session, each in manual.items()})
    if segmenters.cortex:
        errors = np.array([each.volumes["evans_index"] - each.true_volumes["evans_index"] for each in manual.values()])
        row = [str(len(errors)), str(np.sum(np.abs(errors) <= 0.02))]
        yield Table("The Evans index against that of the manual ventricles", ["Scans", "Within 0.02"], [row])
        yield _lesions(data / "ms_lesions", segmenters)


def _compared(scan: LabelledScan, segmenters: Segmenters) -> _Comparison:
    logger.info("Measuring %s", scan.name)
    measured, truth = measure(scan.scan(), segmenters), scan.truth()
    true_volumes, dices = {}, {}
    for region in (*WINDOW_STRUCTURES, *CORTEX):
        sides = [REGIONS[f"{region}_{side}"] for side in SIDES]
        masks = [(np.isin(measured.labels.voxels, labels), np.isin(truth.voxels, labels)) for labels in sides]
        dices[region] = float(np.mean([dice(found, true) for found, true in masks]))
        true_volumes[region] = sum(np.count_nonzero(true) for _, true in masks) * truth.grid.voxel_ml
    # The manual labels have no skull, so its width is emad's own.
    is_ventricle = np.isin(truth.voxels, REGIONS["lateral_ventricle"])
    in_skull = Volume(np.where(is_ventricle, truth.voxels, OTHER_CSF * (measured.labels.voxels > 0)), truth.affine)
    true_volumes["evans_index"] = evans_index(in_skull, measured.to_scan) or np.nan
    return _Comparison(measured.volumes, true_volumes, dices)


def _overlap(manual: list[_Comparison], freesurfer: list[_Comparison], with_cortex: bool) -> Table:
    """FreeSurfer's labels have no lobes."""
    rows = []
    for region in (*WINDOW_STRUCTURES, *CORTEX) if with_cortex else WINDOW_STRUCTURES:
        dices = [each.dice[region] for each in manual]
        by_freesurfer = "" if region in CORTEX else f"{np.mean([each.dice[region] for each in freesurfer]):.3f}"
        r = np.corrcoef([(each.volumes[region], each.true_volumes[region]) for each in manual], rowvar=False)[0, 1]
        rows.append([region.replace("_", " "), f"{np.mean(dices):.3f}", f"{min(dices):.3f}", by_freesurfer, f"{r:.2f}"])
    header = ["Structure", "Dice, manual", "Worst scan", "Dice, FreeSurfer", "r with the manual volume"]
    return Table(f"Overlap with {len(manual)} manual and {len(freesurfer)} FreeSurfer labellings", header, rows)


def _against_oasis(folder: Path, by_session: Mapping[str, Volumes]) -> Table:
    """One session a person for the correlations; both for the rescans."""
    sessions = read_oasis1(folder, with_slabs=False)
    pairs, rescans = [], []
    for name, volumes in by_session.items():
        if name.endswith("MR2"):
            rescans.append((volumes, by_session[name.replace("MR2", "MR1")]))
        elif name in sessions and (table := sessions[name].table_ml):
            pairs.append((with_totals(table), volumes))
    rows = []
    for name in (*WINDOW_STRUCTURES, "brain", "icv"):
        correlation = np.corrcoef([(table[name], ours[name]) for table, ours in pairs], rowvar=False)[0, 1]
        difference = np.mean([2 * abs(one[name] - other[name]) / (one[name] + other[name]) for one, other in rescans])
        rows.append([name.replace("_", " "), f"{correlation:.3f}", f"{difference:.1%}"])
    title = f"Agreement with OASIS's table ({len(pairs)} people), and between real rescans ({len(rescans)} pairs)"
    return Table(title, ["Volume, both sides", "r with OASIS's table", "Rescans differ by"], rows)


def _lesions(folder: Path, segmenters: Segmenters) -> Table:
    rows = []
    for path in sorted(folder.glob("*_T1.nii.gz")):
        measured = measure(read_scan(path), segmenters)
        truth = read_scan(path.with_name(path.name.replace("_T1", "_lesions"))).volume
        is_true = truth.resampled(measured.labels.grid, nearest=True).voxels > 0
        volumes_ml = (is_true.sum() * measured.labels.grid.voxel_ml, measured.volumes["white_matter_lesions"])
        overlap = dice(measured.labels.voxels == LESION, is_true)
        rows.append([path.name.partition("_")[0], *(f"{ml:.1f}" for ml in volumes_ml), f"{overlap:.2f}"])
    return Table("Lesions of multiple sclerosis", ["Scan", "Drawn on FLAIR, mL", "emad on T1, mL", "Dice"], rows)
