"""`emad evaluate trends`: how the MMSE's trend is rated in real people who were followed for years."""

import csv
import datetime
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

from emad.clinical.change import changes
from emad.clinical.cutoffs import Cutoffs
from emad.clinical.rating import clinical_evidence
from emad.core.errors import ModelError
from emad.core.evidence import Status
from emad.core.report import EarlierVisit
from emad.core.visit import Visit
from emad.evaluation.result_table import Table

LEAST_VISITS = 4
_BIRTH = datetime.date(1920, 1, 1)  # Paquid has ages and no dates, and any day of birth gives the same intervals
_STATUSES: tuple[Status, ...] = ("abnormal", "borderline", "normal")


def paquid_table(data: Path) -> Table:
    cutoffs = Cutoffs.with_defaults()
    counts: dict[str, Counter[Status]] = defaultdict(Counter)
    people = [visits for visits in _paquid(data) if len(visits) >= LEAST_VISITS]
    for visits in people:
        ages, scores = [float(row["age"]) for row in visits], [int(float(row["MMSE"])) for row in visits]
        has_dementia = visits[0]["dem"] == "1"  # it was diagnosed at some time in the study
        never_rose = all(after - before <= 1 for before, after in pairwise(scores))  # by more than a point
        groups = {
            "Fell steadily by 6 or more": scores[0] - scores[-1] >= 6 and never_rose,
            "Stayed within 2 of the first score": all(abs(score - scores[0]) <= 2 for score in scores),
            "Diagnosed with dementia": has_dementia,
            "Never diagnosed with dementia": not has_dementia,
        }
        status = _trend_status(ages, scores, cutoffs)
        for name, belongs in groups.items():
            counts[name][status] += belongs
    rows = []
    for name, own in counts.items():
        shares = [f"{own[status]} ({own[status] / (own.total() or 1):.0%})" for status in _STATUSES]
        rows.append([f"{name} ({own.total()})", *shares])
    return Table("Paquid", [f"Paquid ({len(people)})", *(status.title() for status in _STATUSES)], rows)


def _trend_status(ages: list[float], scores: list[int], cutoffs: Cutoffs) -> Status:
    """At the last visit."""
    *history, last = (
        EarlierVisit(
            date=_BIRTH + datetime.timedelta(days=round(365.25 * age)),
            evidence=tuple(clinical_evidence(Visit(mmse=score), cutoffs)),
        )
        for age, score in zip(ages, scores, strict=True)
    )
    return next(item.status for item in changes(history, last.evidence, last.date) if item.id == "mmse_trend")


def _paquid(data: Path) -> list[list[dict[str, str]]]:
    """Each person's rows that have an MMSE, by age."""
    path = data / "paquid" / "paquid.csv"
    if not path.is_file():
        raise ModelError(f"{data} has no paquid/paquid.csv. docs/training.md describes the data folder.")
    people = defaultdict(list)
    rows = csv.DictReader(path.read_text(encoding="utf-8").splitlines())
    for row in sorted(rows, key=lambda row: float(row["age"])):
        if row["MMSE"] not in ("", "NA"):
            people[row["ID"]].append(row)
    return list(people.values())
