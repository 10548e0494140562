"""FreeSurfer's volumes, from a table, an aseg.stats or a label map: matched to visits, and put on emad's scale."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from emad.anatomy.quality import PLAUSIBLE_ML
from emad.anatomy.scaling import Scaling
from emad.catalogue.structures import OTHER_CSF, REGIONS, REQUIRED_REGIONS, STRUCTURES
from emad.cohorts.dropped import Dropped
from emad.cohorts.studies.download import Download
from emad.cohorts.studies.visits import CohortBuilder, StudyVisit
from emad.core.errors import ClinicalError, ScanError
from emad.readers.scan import read_scan
from emad.readers.tables.cell_values import parse_id
from emad.readers.tables.fields import Value
from emad.readers.tables.notation import plain_number
from emad.readers.tables.sheets import decoded, squash
from emad.readers.tables.study_tables import read_columns, read_header

# FreeSurfer's name for each region that it has, by evidence id.
_REGION_NAMES = {
    structure.evidence_id(side): f"{side.title()}-{structure.freesurfer}" if side else structure.freesurfer
    for structure in STRUCTURES.values()
    for side in structure.sides
    if structure.freesurfer
}
_ICV = ("eTIV", "EstimatedTotalIntraCranialVol", "ICV", "IntraCranialVol")
_STATS = re.compile(r"(?:(.+?)[_.-])?aseg(\+DKT)?(\.VINN)?\.stats")  # FastSurfer adds +DKT and .VINN
_FLUID = ("3rd-Ventricle", "4th-Ventricle", *(name for name in _REGION_NAMES.values() if "Vent" in name))
_IDS = ("Measure:volume", "ID", "subject", "subject_id", "participant_id", "session", "MRI ID")
_KEYS = set(map(squash, (*_REGION_NAMES.values(), *_ICV, *_FLUID, *_IDS, "BrainSegVol", "BrainSegVolNotVent")))
_FLUID_LABELS = (4, 5, 14, 15, OTHER_CSF, 31, 43, 44, 63, 72)
_OUTSIDE_LABELS = range(500, 1000)  # scalp, skull and the like; cortical parcels start at 1000
_WHOLE_CSF_ML = 50  # FreeSurfer's label 24 is about 1 mL; SynthSeg's holds all the fluid around the brain
_LABEL_MAP = re.compile(r"(?:(.+?)[_.-])??(aparc\+aseg|(desc-)?aseg(_dseg)?|synthseg)\.(mgz|nii|nii\.gz)")
_LEAST_FILLED = 0.58  # of the head, by the brain and its lateral ventricles. In OASIS-1 the least is 0.67


@dataclass(frozen=True)
class Segmentation:
    name: str  # of its subject
    place: str
    read: Callable[[], dict[str, float]]  # mL by evidence id, for those that it has; may raise a `ValueError`


def find_segmentations(path: Path) -> list[Segmentation]:
    """In a table, or under a folder. A subject's aseg.stats is preferred to its label map."""
    download = Download.of([path])
    if download.roots == download.tables:
        return list(_table_rows(path))
    found, kinds = [], dict[str, str]()
    for file in sorted(download.images, key=lambda file: (file.suffix != ".stats", len(file.name))):
        if match := _STATS.fullmatch(file.name) or _LABEL_MAP.fullmatch(file.name):
            name = match[1] or _subject(file)
            if kinds.setdefault(name, file.name) == file.name:
                read = partial(_stats if file.suffix == ".stats" else _label_map, file)
                found.append(Segmentation(name, download.name(file), read))
    if not found:
        raise ClinicalError(f"{path} holds no aseg.stats or aseg label map. Give a table of volumes by its own path.")
    return found


def _subject(file: Path) -> str:
    folder = file.parents[1] if file.parent.name in ("stats", "mri") else file.parent
    return f"{folder.parent.name}_{folder.name}" if folder.name.startswith("ses-") else folder.name


def _table_rows(path: Path) -> Iterator[Segmentation]:
    header = read_header(path, _KEYS)
    required = [name for region, name in _REGION_NAMES.items() if region in REQUIRED_REGIONS]
    if absent := [name for name in required if squash(name) not in header]:
        raise ClinicalError(f"{path.name} is not a table from asegstats2table: it has no column {absent[0]}.")
    keys = [squash(name) for name in _IDS if squash(name) in header]
    if not keys:
        raise ClinicalError(f"{path.name} has no column of subjects. Name it one of: {', '.join(_IDS)}.")
    table = read_columns(path, _KEYS)
    table.refuse_ragged(path)
    mark = table.decimal_mark() or "."  # as FreeSurfer writes it
    for number, row in table.rows.items():
        sizes = {key: size for key, cell in row.items() if (size := plain_number(cell, mark)) is not None}
        yield Segmentation(parse_id(row[keys[0]]) or "", f"{path.name}, row {number}", partial(_named, sizes))


def _stats(path: Path) -> dict[str, float]:
    sizes, columns = {}, list[str]()
    try:
        for line in decoded(path.read_bytes()).splitlines():
            if line.startswith("# Measure"):
                _, name, *_, value, _ = line.split(",")
                sizes[squash(name)] = float(value)
            elif line.startswith("# ColHeaders"):
                columns = line.split()[2:]
            elif line.strip() and not line.startswith("#"):
                row = dict(zip(columns, line.split(), strict=True))
                sizes[squash(row["StructName"])] = float(row["Volume_mm3"])  # corrected for partial volume
    except (ValueError, KeyError, OSError, ClinicalError):
        raise ValueError("It cannot be read as an aseg.stats; it may be cut short.") from None
    if (ratio := sizes.get(squash("BrainSegVol-to-eTIV"))) and squash("BrainSegVol") in sizes:
        sizes.setdefault(squash("eTIV"), sizes[squash("BrainSegVol")] / ratio)
    return _named(sizes)


def _named(sizes_mm3: Mapping[str, float]) -> dict[str, float]:
    def first(names: Sequence[str]) -> float | None:
        return next((sizes_mm3[squash(name)] / 1000 for name in names if squash(name) in sizes_mm3), None)

    volumes = {region: first([name]) for region, name in _REGION_NAMES.items()}
    brain = first(["BrainSegVolNotVent"])
    if brain is None and (whole := first(["BrainSegVol"])):
        brain = whole - sum(first([name]) or 0 for name in _FLUID)
    return {region: ml for region, ml in (volumes | {"icv": first(_ICV), "brain": brain}).items() if ml is not None}


def _label_map(path: Path) -> dict[str, float]:
    try:
        scan = read_scan(path)
    except ScanError as error:
        raise ValueError(str(error).replace(str(path), "It")) from None
    labels, counts = np.unique(scan.volume.voxels, return_counts=True)
    if (labels % 1).any() or labels.min() < 0:
        raise ValueError("It is not a label map: its voxels are not whole numbers.")
    sizes = {int(label): int(count) * scan.volume.grid.voxel_ml for label, count in zip(labels, counts, strict=True)}
    inside = {label: ml for label, ml in sizes.items() if label and label not in _OUTSIDE_LABELS}
    volumes = {region: sum(sizes.get(label, 0.0) for label in REGIONS[region]) for region in _REGION_NAMES}
    volumes["brain"] = sum(ml for label, ml in inside.items() if label not in _FLUID_LABELS)
    return volumes | ({"icv": sum(inside.values())} if sizes.get(OTHER_CSF, 0) > _WHOLE_CSF_ML else {})


def add_volumes(cohort: CohortBuilder, segmentations: Sequence[Segmentation], scaling: Scaling) -> None:
    """Of several segmentations for a visit the nearest in time is used, and none in a tie."""
    offers = defaultdict(list)
    for each in segmentations:
        try:
            visit, gap = cohort.visit_named(each.name)
            offers[visit].append((gap, each))
        except LookupError as why:
            cohort.dropped.append(Dropped("volumes", each.name, each.place, str(why)))
    for visit, offered in offers.items():
        (gap, nearest), *others = sorted(offered, key=lambda offer: offer[0])
        for _, other in others:
            cohort.dropped.append(
                Dropped("volumes", visit.person, other.place, f"{nearest.place} is of the same visit.")
            )
        try:
            if others and others[0][0] == gap:
                raise ValueError(f"{others[0][1].place} is of the same visit. Keep one.")
            visit.values |= _scaled(nearest, visit, scaling)
        except ValueError as why:
            cohort.dropped.append(Dropped("volumes", visit.person, nearest.place, str(why)))


def _scaled(segmentation: Segmentation, visit: StudyVisit, scaling: Scaling) -> dict[str, Value]:
    """A record's two sets of volumes. OASIS's head and brain sizes are preferred: the scale was fitted on those."""
    volumes, origin = segmentation.read(), segmentation.place
    if (icv := visit.values.get("icv_ml")) and (fraction := visit.values.get("brain_fraction")):
        volumes |= {"icv": icv.value, "brain": icv.value * fraction.value}
        origin += f"; {icv.origin} and nWBV"
    required = [region for region in scaling.factors if region in REQUIRED_REGIONS]
    if absent := [region for region in required if not volumes.get(region, 0) > 0]:
        advice = " It does not show the head's size; give an aseg.stats that has eTIV." if absent == ["icv"] else ""
        raise ValueError(f"It has no volume for {', '.join(absent)}.{advice}")
    scaled = scaling.applied(volumes)
    least_brain = _LEAST_FILLED * scaled["icv"] - scaled["lateral_ventricle"]
    for region, (least, most) in (PLAUSIBLE_ML | {"brain": (least_brain, volumes["icv"])}).items():
        if region in scaled and not least <= scaled[region] <= most:
            why = f"Its {region} comes to {scaled[region]:.4g} mL, outside {least:.4g} to {most:.4g} mL"
            if region == "brain":
                why += f" for a head of {volumes['icv']:.4g} mL, whose estimate may have failed"
            raise ValueError(f"{why}.")
    return {"table_ml": Value(volumes, origin), "volumes_ml": Value(scaled, origin)}
