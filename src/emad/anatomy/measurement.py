"""What measuring a scan gives: its labels, volumes and doubts, and from these the skull-stripped brain."""

from dataclasses import dataclass, field

import numpy as np

from emad.core.evidence import Finding
from emad.core.scan import Scan
from emad.core.volume import Grid, Volume


@dataclass(frozen=True)
class Measurement:
    scan: Scan
    labels: Volume  # on the scan's own grid
    to_scan: np.ndarray  # from template millimetres
    volumes: dict[str, float]  # by evidence id, read from `labels`: each volume in mL, and the Evans index
    findings: tuple[Finding, ...]
    edited: bool = False  # `labels` were corrected by the user
    doubts: dict[str, str] = field(default_factory=dict)  # by evidence id: why a volume cannot be trusted

    def brain_around(self, grid: Grid) -> Volume:
        """The part of the scan that holds a grid of the template's space, with all outside the skull at zero."""
        from emad.anatomy.intensity import above_background  # here, so that a report without a scan needs no SciPy

        box = self.labels.grid.box_around(grid.moved(self.to_scan))
        part = above_background(self.scan.volume).cropped(box)
        return Volume(part.voxels * (self.labels.voxels[box] > 0), part.affine)
