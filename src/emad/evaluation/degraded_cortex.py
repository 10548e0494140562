"""Whether the lobes and lesions of a degraded scan are measured rightly, or else lose their rating."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from emad.anatomy.measure import Measurement, measure
from emad.anatomy.norms import is_lobe
from emad.anatomy.segmenters import Segmenters
from emad.cohorts.labelled_scans import freesurfer_scans
from emad.core.scan import Scan
from emad.evaluation.degradations import DEGRADATIONS, Head
from emad.evaluation.tables import Table

logger = logging.getLogger(__name__)
Pair = tuple[Measurement, Measurement]  # of one head, before and after


def degraded_cortex(data: Path, segmenters: Segmenters) -> Iterator[Table]:
    heads = [measure(scan.scan(), segmenters) for scan in freesurfer_scans(data / "freesurfer")]
    rows = []
    for place, (kind, degrade) in enumerate(DEGRADATIONS.items()):
        spoilt = [degrade(Head.of(clean), np.random.default_rng([number, place])) for number, clean in enumerate(heads)]
        pairs = [(clean, measure(Scan(image), segmenters)) for clean, image in zip(heads, spoilt, strict=True)]
        rows.append([kind, *_lobes(pairs), _lesions(pairs)])
        logger.info("Degraded: %s", ", ".join(rows[-1]))
    header = ["Degradation", "Lobes rated", "All the cortex", "One lobe, beside the others", "Lesions, mL"]
    yield Table(f"The largest change in a rated volume of {len(heads)} degraded heads", header, rows)


def _lobes(pairs: list[Pair]) -> list[str]:
    levels, departures = [], []
    for clean, found in pairs:
        lobes = [name for name in found.volumes if is_lobe(name)]
        if found.doubts.keys().isdisjoint(lobes):
            ratios = np.array([found.volumes[name] / clean.volumes[name] for name in lobes])
            levels.append(np.median(ratios) - 1)
            departures += list(ratios / np.median(ratios) - 1)
    largest = [f"{max(changes, key=abs):+.0%}" if changes else "" for changes in (levels, departures)]
    return [f"{len(levels)} of {len(pairs)}", *largest]


def _lesions(pairs: list[Pair]) -> str:
    name = "white_matter_lesions"
    changes = [found.volumes[name] - clean.volumes[name] for clean, found in pairs if name not in found.doubts]
    return f"{max(changes, key=abs):+.1f}" if changes else ""
