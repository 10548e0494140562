"""Real scans with labels: OASIS-1 scans with Neuromorphometrics' manual labels, and whole heads with FreeSurfer's."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from emad.catalogue.measure import SIDES
from emad.catalogue.structures import PAIRED
from emad.core.errors import ModelError
from emad.core.scan import Scan
from emad.core.volume import Volume
from emad.readers.scan import read_scan

MANUAL_LABELS = {
    "hippocampus": (48, 47),
    "amygdala": (32, 31),
    "temporal_horn": (50, 49),
    "lateral_ventricle": (52, 51),
}
WHITE_MATTER = {2: 45, 41: 44}  # FreeSurfer's numbers, and the manual labels'
# The right side's parcels. The left's are higher by one.
_MANUAL_PARCELS = {
    "frontal_cortex": (104, 112, 118, 120, 124, 136, 140, 142, 146, 150, 152, 162, 164, 178, 182, 186, 190, 192, 204),
    "temporal_cortex": (116, 122, 132, 154, 170, 180, 184, 200, 202, 206),
    "parietal_cortex": (106, 148, 168, 174, 176, 194, 198),
    "occipital_cortex": (108, 114, 128, 134, 144, 156, 160, 196),
    "entorhinal_cortex": (116,),  # last, since it is a part of the temporal lobe
}
MANUAL_CORTEX = {
    (region, side): [number + (side == "left") for number in numbers]
    for region, numbers in _MANUAL_PARCELS.items()
    for side in SIDES
}


@dataclass(frozen=True)
class LabelledScan:
    name: str
    image: Path
    labels: Path
    session: str | None = None  # OASIS's id, such as OAS1_0061_MR1, or IXI's; these scans have the manual numbers

    def scan(self) -> Scan:
        return read_scan(self.image)

    def truth(self) -> Volume:
        """The labels, in FreeSurfer's numbers."""
        volume = read_scan(self.labels).volume
        labels = volume.voxels.astype(np.int16)
        if self.session is None:
            return Volume(labels, volume.affine)
        table = np.zeros(256, np.int16)
        for structure, numbers in MANUAL_LABELS.items():
            table[list(numbers)] = [PAIRED[structure][side] for side in SIDES]
        table[list(WHITE_MATTER.values())] = list(WHITE_MATTER)
        for (region, side), parcels in MANUAL_CORTEX.items():
            table[parcels] = PAIRED[region][side]
        return Volume(table[labels], volume.affine)


def manual_scans(folder: Path) -> list[LabelledScan]:
    return [
        LabelledScan(
            row["id"],
            folder / f"{row['id']}_t1.nii.gz",
            folder / f"{row['id']}_labels.nii.gz",
            f"{row['oasis_id']}_MR{row['session']}",
        )
        for row in study_rows(folder / "subjects.csv")
    ]


def freesurfer_scans(folder: Path) -> list[LabelledScan]:
    """Each subfolder with an aseg.mgz, and an orig.mgz or else a T1.mgz."""
    scans = [
        LabelledScan(
            aseg.parent.name, orig if (orig := aseg.with_name("orig.mgz")).exists() else aseg.with_name("T1.mgz"), aseg
        )
        for aseg in sorted(folder.glob("*/aseg.mgz"))
    ]
    if not scans:
        raise ModelError(f"{folder} has no subfolder with an aseg.mgz.")
    return scans


def study_rows(path: Path) -> list[dict[str, str]]:
    if not path.is_file():
        raise ModelError(f"{path} does not exist. docs/training.md describes the data folder.")
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
