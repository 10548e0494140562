"""The split into folds by person: drawn or read from the user's tables, checked for leakage, and written out."""

import csv
import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from emad.cohorts.records import Record
from emad.cohorts.studies.visits import CohortBuilder
from emad.core.errors import ClinicalError, ModelError
from emad.core.report import STAGES
from emad.readers.tables.cell_values import parse_id
from emad.readers.tables.notation import plain_number
from emad.readers.tables.sheets import Cell
from emad.readers.tables.study_tables import read_columns

FOLDS = 5
_SEVERITY = (None, *STAGES, "Impaired")
_ID_COLUMNS = ("person", "subject", "participantid", "id")  # of a table of folds
# OAS1_0001, OAS2_0001 and OAS30001; in BIDS, sub-OAS30001 and Clinica's sub-OASIS10001.
_OASIS_ID = re.compile(r"(?<![a-z])oas(?:is)?([123])_?\d{4}(?!\d)", re.IGNORECASE)


def check_split(records: Sequence[Record]) -> None:
    """Refuse records in which someone could be both trained on and tested."""
    visits = Counter(record.visit.id for record in records if record.visit.id is not None)
    if repeated := [name for name, count in visits.items() if count > 1]:
        raise ModelError(f"The visit {_first_of(repeated)} is given more than once. Keep one record for each visit.")
    folds: dict[str, set[int | None]] = defaultdict(set)
    for record in records:
        folds[_identity(record.person)].add(record.fold)
    if leaked := [person for person, own in folds.items() if len(own) > 1]:
        numbers = " and ".join(sorted(str(fold).lower() for fold in folds[leaked[0]]))
        raise ModelError(
            f"The person {_first_of(leaked)} lies in folds {numbers}. Put each person's visits in one fold."
        )
    releases = oasis_releases(records)
    if len(releases) > 1 and len({record.fold for record in records if oasis_release(record)}) > 1:
        raise ModelError(
            f"{' and '.join(releases)} share people under different ids, so they may not be split across training and "
            "test. Use one release, or import them together, which keeps them out of every test fold."
        )


def oasis_releases(records: Sequence[Record]) -> list[str]:
    return sorted({release for record in records if (release := oasis_release(record))})


def with_folds(records: Sequence[Record], given: Mapping[str, int]) -> list[Record]:
    """Folds are stratified by study and by each person's worst diagnosis. A person in `given` keeps that fold.

    Where several OASIS releases meet, their people get no fold: they can be trained on, and are never held out.
    """
    pooled = len(oasis_releases(records)) > 1
    strata: dict[str, tuple[str, int]] = {}
    for record in records:
        if not (pooled and oasis_release(record)):
            stratum = (record.study or "", _SEVERITY.index(record.label))
            strata[record.person] = max(stratum, strata.get(record.person, stratum))
    folds = {person: given[person] for person in strata if person in given}
    assigned: Counter[str] = Counter()  # by study, so that adding a study moves nobody in the others
    for person in sorted(strata.keys() - folds.keys(), key=lambda person: (strata[person], _shuffled(person))):
        study = strata[person][0]
        folds[person] = assigned[study] % FOLDS
        assigned[study] += 1
    return [record.model_copy(update={"fold": folds.get(record.person)}) for record in records]


def given_folds(cohort: CohortBuilder, path: Path | None) -> dict[str, int]:
    """By person: from the column `fold` of a user's own table, unless the table of folds at `path` has them."""
    rows = (row for visit in cohort.visits for _, row in visit.rows if row.get("fold"))
    folds = _one_fold_each((row.place, row.get("fold"), [row.get("person")]) for row in rows)
    return folds | (_read_folds(cohort, path) if path else {})


def _read_folds(cohort: CohortBuilder, path: Path) -> dict[str, int]:
    """The table may use the cohort's ids or a study's own, and may list other people too."""
    if not path.is_file():
        raise ClinicalError(f"{path} is not a file.")
    table = read_columns(path, (*_ID_COLUMNS, "fold"))
    key = next((key for key in _ID_COLUMNS if key in table.names), None)
    if key is None or "fold" not in table.names:
        raise ClinicalError(f"{path.name} needs the columns subject and fold.")
    table.refuse_ragged(path)
    people = {person for _, own in cohort.studies for person in own}
    folds = _one_fold_each(
        (f"{path.name}, row {number}", row["fold"], sorted(people & _spellings(parse_id(row[key]) or "", cohort)))
        for number, row in table.rows.items()
    )
    if not folds:
        raise ClinicalError(f"{path.name} names nobody in this cohort, whose ids are like {min(people)}.")
    return folds


def _one_fold_each(rows: Iterable[tuple[str, Cell, list[str]]]) -> dict[str, int]:
    """Each row has its place, its fold, and the people whom it could mean."""
    folds: dict[str, int] = {}
    for place, cell, people in rows:
        fold = plain_number(cell, mark="")
        if fold is None or fold not in range(FOLDS):
            raise ClinicalError(f"{place}: the fold must be a whole number from 0 to {FOLDS - 1}.")
        if len(people) > 1:
            raise ClinicalError(f"{place} could be {' or '.join(people)}. Write one of those.")
        if people and folds.setdefault(people[0], int(fold)) != fold:
            raise ClinicalError(f"{place} puts {people[0]} in a second fold. Keep one.")
    return folds


def write_split(records: Sequence[Record], roles: Mapping[int | None, str], path: Path) -> None:
    """A table that `--folds` reads back. `roles` names the folds that are not for training."""
    folds = {record.person: record.fold for record in records if record.fold is not None}
    rows = [(person, fold, roles.get(fold, "training")) for person, fold in sorted(folds.items())]
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("subject", "fold", "role"), *rows])


def _spellings(name: str, cohort: CohortBuilder) -> set[str]:
    spellings = {name}
    for study, _ in cohort.studies:
        with suppress(ValueError):
            spellings.add(study.person(name))
    return spellings


def _shuffled(person: str) -> bytes:
    """A sort key that is random, and the same whoever else is in the cohort."""
    return hashlib.sha256(person.encode()).digest()


def _identity(person: str) -> str:
    """An OASIS id is the same person however a converter has spelt it."""
    match = _OASIS_ID.search(person)
    if match is None:
        return person
    release, number = match[1], match[0][-4:]
    return f"OAS3{number}" if release == "3" else f"OAS{release}_{number}"


def oasis_release(record: Record) -> str | None:
    """Such as "OASIS-1", also for a person who was imported through BIDS."""
    match = _OASIS_ID.search(record.person) or re.fullmatch(r"oasis-?([123])", record.study or "", re.IGNORECASE)
    return f"OASIS-{match[1]}" if match else None


def _first_of(names: Sequence[str]) -> str:
    return names[0] + (f" (with {len(names) - 1} more)" if len(names) > 1 else "")
