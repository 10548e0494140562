"""How far a measurement moves under a rescan, a harmless change, damage to the scan, or other evidence text."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from emad.anatomy.measure import measure
from emad.anatomy.norms import Volumes
from emad.anatomy.segmenters import Segmenters
from emad.anatomy.windows import WINDOW_STRUCTURES, WINDOWS
from emad.catalogue.measure import SIDES
from emad.catalogue.structures import LOBES
from emad.cohorts.labelled_scans import freesurfer_scans, manual_scans
from emad.core.errors import ScanError
from emad.core.scan import Scan
from emad.core.volume import Volume
from emad.evaluation.anatomy.accuracy import dice
from emad.evaluation.anatomy.degradations import (
    DEGRADATIONS,
    Head,
    biased,
    rescanned,
    sliced,
    stripped,
    tilted,
    wide_ventricles,
    widened_ventricles_ml,
)
from emad.evaluation.result_table import Table

logger = logging.getLogger(__name__)
# Degraded beside the two whole heads. The limits of doubt were set on other people; the last two are aged 68 and 83.
STRIPPED_HEADS = ("1000", "1006", "1119", "1125")
_GROUPS = {
    "Hippocampi": [f"hippocampus_{side}" for side in SIDES],
    "Lobes": [f"{lobe}_{side}" for lobe in LOBES for side in SIDES],
    "Ventricles": [f"lateral_ventricle_{side}" for side in SIDES],
}
# Each with its structure's plain name. None was trained on as a whole, and each has words outside the vocabulary.
WORDINGS = {
    "marked loss of hippocampal tissue affecting the {side} hemisphere": "hippocampus",
    "Hippocampus ({side}): 2.71 mL, percentile 2": "hippocampus",
    "the patient's {side} cornu ammonis appears shrunken": "hippocampus",
    "{side} amygdaloid complex, somewhat flattened": "amygdala",
    "widening of the {side} inferior horn": "temporal horn",
}


def repeatability(data: Path, segmenters: Segmenters) -> Iterator[Table]:
    """Each scan against itself in a new pose, with new bias and noise."""
    scans = [*freesurfer_scans(data / "freesurfer"), *manual_scans(data / "manual_labels")]
    differences = defaultdict(list)
    for number, scan in enumerate(scans):
        logger.info("Rescanning %s", scan.name)
        measured = measure(scan.scan(), segmenters)
        again = measure(Scan(rescanned(Head.of(measured), np.random.default_rng(number))), segmenters)
        for name in (*WINDOW_STRUCTURES, "brain"):
            first, second = measured.volumes[name], again.volumes[name]
            differences[name].append(2 * abs(first - second) / (first + second))
    rows = [[name.replace("_", " "), f"{np.mean(each):.1%}", f"{max(each):.1%}"] for name, each in differences.items()]
    header = ["Volume, both sides", "Mean", "Largest"]
    yield Table(f"Difference between {len(scans)} scans and their simulated rescans", header, rows)


def robustness(data: Path, segmenters: Segmenters) -> Iterator[Table]:
    """Changes to a whole head that should leave its volumes as they were."""
    scans = freesurfer_scans(data / "freesurfer")
    changes: dict[str, list[float]] = defaultdict(list)
    for scan in scans:
        logger.info("Disturbing %s", scan.name)
        image = scan.scan().volume.reoriented()
        before = measure(Scan(image), segmenters).volumes
        disturbed = {
            "20° tilt": tilted(image),
            "bias field": biased(image),
            "skull stripping": stripped(image, scan.truth().reoriented()),
            "1.2 mm slices": sliced(image),
        }
        for kind, changed in disturbed.items():
            after = measure(Scan(changed), segmenters).volumes
            changes[kind] += [after[name] / before[name] - 1 for name in _GROUPS["Hippocampi"]]
    rows = [[kind, f"{max(each, key=abs):+.1%}"] for kind, each in changes.items()]
    yield Table(f"Largest change on any side of {len(scans)} heads", ["Disturbance", "Hippocampus"], rows)


def degraded(data: Path, segmenters: Segmenters) -> Iterator[Table]:
    """A damaged scan should be measured rightly, or else lose its rating.

    The truth is emad's volume of the same head before it was degraded, with what was painted into the ventricles.
    """
    scans = freesurfer_scans(data / "freesurfer")
    scans += [scan for scan in manual_scans(data / "manual_labels") if scan.name in STRIPPED_HEADS]
    errors = defaultdict(list)
    for number, scan in enumerate(scans):
        clean = measure(scan.scan(), segmenters)
        head = Head.of(clean)
        for place, (kind, degrade) in enumerate(DEGRADATIONS.items()):
            logger.info("Degrading %s: %s", scan.name, kind)
            seed, truth = [number, place], clean.volumes
            if degrade is wide_ventricles:
                truth = truth | widened_ventricles_ml(head, np.random.default_rng(seed))
            errors[kind].append(_rated_errors(degrade(head, np.random.default_rng(seed)), truth, segmenters))
    rows = [[kind, *(_rated_and_worst(heads, names) for names in _GROUPS.values())] for kind, heads in errors.items()]
    header = ["Degradation", *(f"{group} rated, and the worst" for group in _GROUPS)]
    yield Table(f"{len(scans)} degraded heads", header, rows)


def _rated_errors(image: Volume, truth: Volumes, segmenters: Segmenters) -> dict[str, float]:
    """The relative error of each volume that is not in doubt."""
    try:
        found = measure(Scan(image), segmenters)
    except ScanError:
        return {}
    names = [name for group in _GROUPS.values() for name in group if name in truth]
    return {name: found.volumes[name] / truth[name] - 1 for name in names if name not in found.doubts}


def _rated_and_worst(heads: list[dict[str, float]], names: list[str]) -> str:
    errors = [head[name] for head in heads for name in names if name in head]
    return f"{len(errors)} of {len(heads) * len(names)}" + (f", {max(errors, key=abs):+.1%}" if errors else "")


def wording(data: Path, segmenters: Segmenters) -> Iterator[Table]:
    """Whether the evidence text decides the mask."""
    dices, strays = [], []
    for scan in freesurfer_scans(data / "freesurfer"):
        measured = measure(scan.scan(), segmenters)
        for number, window in enumerate(WINDOWS):
            if "hippocampus" not in window.structures:
                continue
            other = "right" if window.side == "left" else "left"
            texts = [f"{window.side} {name}" for name in WORDINGS.values()]
            texts += [text.format(side=side) for side in (window.side, other) for text in WORDINGS]
            masks = segmenters.in_window(window.view(measured.scan.volume, measured.to_scan), number, texts)
            plain, own, across = np.split(np.stack([mask.voxels > 0.5 for mask in masks]), 3)
            dices.append([dice(*pair) for pair in zip(own, plain, strict=True)])
            strays.append(across.sum((1, 2, 3)))
    rows = [
        [text.format(side="left/right"), f"{least:.3f}", str(most)]
        for text, least, most in zip(WORDINGS, np.min(dices, 0), np.max(strays, 0), strict=True)
    ]
    yield Table("Other wordings", ["Text", "Least Dice with the plain wording", "Most voxels on the other side"], rows)
