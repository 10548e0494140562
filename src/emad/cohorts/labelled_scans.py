"""Readers of the data folder's reference anatomy: labelled scans of OASIS-1, FreeSurfer and IXI, and IXI's volumes.

OASIS-1's labels are manual, the whole heads have FreeSurfer's, and IXI's people have DLMUSE's.
"""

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

# The manual labels are Neuromorphometrics'. DLMUSE uses their numbers too.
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

IXI = "IXI"
# By evidence id: the columns of IXI's table that add up to it.
_IXI_COLUMNS = {
    "icv": [702],
    "brain": [701],
    **{f"{name}_{side}": [pair[index]] for name, pair in MANUAL_LABELS.items() for index, side in enumerate(SIDES)},
    **{f"{region}_{side}": parcels for (region, side), parcels in MANUAL_CORTEX.items()},
}
SEXES = {"F": "female", "M": "male"}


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
    scans = []
    for row in study_rows(folder / "subjects.csv"):
        name, session = row["id"], f"{row['oasis_id']}_MR{row['session']}"
        scans.append(LabelledScan(name, folder / f"{name}_t1.nii.gz", folder / f"{name}_labels.nii.gz", session))
    return scans


def freesurfer_scans(folder: Path) -> list[LabelledScan]:
    """Whole heads with FreeSurfer's labels: each subfolder with an aseg.mgz, and an orig.mgz or else a T1.mgz."""
    scans = []
    for aseg in sorted(folder.glob("*/aseg.mgz")):
        original = aseg.with_name("orig.mgz")
        scans.append(LabelledScan(aseg.parent.name, original if original.exists() else aseg.with_name("T1.mgz"), aseg))
    if not scans:
        raise ModelError(f"{folder} has no subfolder with an aseg.mgz.")
    return scans


@dataclass(frozen=True)
class IxiPerson:
    """IXI's people are healthy. It has whole heads at 2 mm, and a table of DLMUSE's volumes from three scanners."""

    age: float
    sex: str
    table_ml: dict[str, float] | None  # on DLMUSE's scale
    scan: Path | None


def read_ixi(folder: Path) -> dict[str, IxiPerson]:
    """By id. A person has a scan, a row of volumes, or both."""
    scanned = {row["id"]: row for row in study_rows(folder / "subjects.csv")}
    tabled = {row["id"]: row for row in study_rows(folder / "volumes.csv")}
    return {
        name: IxiPerson(
            age=float(row["age"]),
            sex=SEXES[row["sex"]],
            table_ml=_ixi_volumes_ml(row) if name in tabled else None,
            scan=folder / "scans" / f"{name}_t1.nii.gz" if name in scanned else None,
        )
        for name, row in sorted((scanned | tabled).items())
    }


def labelled_ixi_scan(scan: Path) -> LabelledScan:
    """With DLMUSE's labels."""
    name = scan.name.partition("_")[0]
    return LabelledScan(name, scan, scan.with_name(f"{name}_labels.nii.gz"), name)


def _ixi_volumes_ml(row: dict[str, str]) -> dict[str, float]:
    return {name: sum(float(row[str(column)]) for column in columns) / 1000 for name, columns in _IXI_COLUMNS.items()}


def study_rows(path: Path) -> list[dict[str, str]]:
    if not path.is_file():
        raise ModelError(f"{path} does not exist. docs/training.md describes the data folder.")
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
