"""IXI's healthy people: whole heads at 2 mm, and a table of DLMUSE's volumes from three scanners."""

from dataclasses import dataclass
from pathlib import Path

from emad.catalogue.measure import SIDES
from emad.cohorts.labelled_scans import MANUAL_CORTEX, MANUAL_LABELS, LabelledScan, study_rows

STUDY = "IXI"
# By evidence id: the columns that add up to it.
_COLUMNS = {"icv": [702], "brain": [701]} | {
    f"{structure}_{side}": [number]
    for structure, numbers in MANUAL_LABELS.items()
    for side, number in zip(SIDES, numbers, strict=True)
}
_COLUMNS |= {f"{region}_{side}": parcels for (region, side), parcels in MANUAL_CORTEX.items()}


@dataclass(frozen=True)
class Person:
    age: float
    sex: str
    table_ml: dict[str, float] | None  # on DLMUSE's scale
    scan: Path | None


def read_people(folder: Path) -> dict[str, Person]:
    """By id. A person has a scan, a row of volumes, or both."""
    scanned, tabled = (
        {row["id"]: row for row in study_rows(folder / name)} for name in ("subjects.csv", "volumes.csv")
    )
    return {
        name: Person(
            age=float(row["age"]),
            sex={"F": "female", "M": "male"}[row["sex"]],
            table_ml=_volumes_ml(row) if name in tabled else None,
            scan=folder / "scans" / f"{name}_t1.nii.gz" if name in scanned else None,
        )
        for name, row in sorted((scanned | tabled).items())
    }


def labelled_scan(scan: Path) -> LabelledScan:
    """With DLMUSE's labels."""
    name = scan.name.partition("_")[0]
    return LabelledScan(name, scan, scan.with_name(f"{name}_labels.nii.gz"), name)


def _volumes_ml(row: dict[str, str]) -> dict[str, float]:
    return {name: sum(float(row[str(column)]) for column in columns) / 1000 for name, columns in _COLUMNS.items()}
