"""The library's `show_cohort`: a cohort file's counts by study, label and fold, its missing values and any leakage."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from emad.cohorts.records import Record, read_records
from emad.cohorts.split import check_split
from emad.core.errors import EmadError, ModelError
from emad.core.report import STAGES
from emad.core.visit import READABLE

Counts = dict[str, dict[str, int]]  # by row, then by column
_OF_RECORD = ("scan", "volumes_ml", "images", "slabs")
_VALUES = (*(variable for variable in READABLE if variable != "id"), *_OF_RECORD)


@dataclass(frozen=True)
class Overview:
    studies: Counts  # people, visits, and the visits of each label
    folds: Counts  # the same, by fold
    missing: Counts  # for each variable that any visit has, each study's visits without it
    notes: list[str]
    leak: str | None  # why the split cannot be trained on, or None


def show_cohort(path: str | Path) -> Overview:
    """Count a cohort's people, labels, folds and missing values, and check its split for leakage.

    Args:
        path: A cohort file.
    """
    records = read_records(Path(path))
    if not records:
        raise ModelError(f"{path} is empty.")
    studies = _grouped(records, lambda record: record.study or ("simulated" if record.simulated else "unnamed"))
    folds = _grouped(records, lambda record: "none" if record.fold is None else str(record.fold))
    labels = [label for label in (*STAGES, "Impaired", None) if any(each.label == label for each in records)]
    missing = {
        name: {study: sum(_value(record, name) is None for record in own) for study, own in studies.items()}
        for name in _VALUES
        if any(_value(record, name) is not None for record in records)
    }
    try:
        check_split(records)
        leak = None
    except EmadError as error:
        leak = str(error)
    return Overview(_counts(studies, labels), _counts(folds, labels), missing, _notes(records), leak)


def _value(record: Record, name: str) -> object:
    return getattr(record if name in _OF_RECORD else record.visit, name)


def _grouped(records: Sequence[Record], key: Callable[[Record], str]) -> dict[str, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return dict(sorted(groups.items()))


def _counts(groups: dict[str, list[Record]], labels: Sequence[str | None]) -> Counts:
    return {
        name: {"people": len({record.person for record in own}), "visits": len(own)}
        | {label or "no label": sum(record.label == label for record in own) for label in labels}
        for name, own in groups.items()
    }


def _notes(records: Sequence[Record]) -> list[str]:
    notes = []
    if absent := [name for name in _VALUES if all(_value(record, name) is None for record in records)]:
        notes.append(f"No visit has: {', '.join(absent)}.")
    if gaps := [abs(record.scan_gap_days) for record in records if record.scan_gap_days is not None]:
        notes.append(f"Days between a visit and its scan: median {statistics.median(gaps):g}, at most {max(gaps)}.")
    if assays := Counter(record.visit.csf_assay for record in records if record.visit.csf_assay):
        notes.append(f"CSF assays: {', '.join(f'{name} {count}' for name, count in assays.most_common())}.")
    paths = (path for record in records for path in (record.scan, record.images, record.slabs) if path)
    if lost := sum(not path.exists() for path in paths):
        notes.append(f"Scans and prepared images that are no longer where the file says: {lost}.")
    warnings = Counter(warning for record in records for warning in record.scan_warnings or ())
    return notes + [f"Warning for {count} of the scans: {warning}" for warning, count in warnings.most_common(5)]
