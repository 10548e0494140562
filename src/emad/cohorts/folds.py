"""The user's own table of folds."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from emad.cohorts.split import FOLDS
from emad.cohorts.studies.layout import Study
from emad.cohorts.studies.visits import Draft
from emad.core.errors import ClinicalError
from emad.readers.columns import squash
from emad.readers.quantities import parse_quantity
from emad.readers.study_tables import read_columns
from emad.readers.values import parse_id

_PEOPLE = ("person", "subject", "participantid", "id")


def read_folds(path: Path, studies: Sequence[tuple[Study, Sequence[Draft]]]) -> dict[str, int]:
    """By person. The table may use the cohort's ids or a study's own, and may hold people who are not here."""
    if not path.is_file():
        raise ClinicalError(f"{path} is not a file.")
    table = read_columns(path, lambda name: squash(name) in (*_PEOPLE, "fold"))
    key = next((key for key in _PEOPLE if key in table.names), None)
    if key is None or "fold" not in table.names:
        raise ClinicalError(f"{path.name} needs the columns subject and fold.")
    if table.ragged:
        raise ClinicalError(f"{path.name}, row {table.ragged[0]} has more or fewer cells than the header. Mend it.")
    people, folds = {draft.person for _, drafts in studies for draft in drafts}, dict[str, int]()
    for number, row in table.rows.items():
        place, fold = f"{path.name}, row {number}", parse_quantity(row["fold"])
        if fold is None or fold.unit or fold.bound or fold.number not in range(FOLDS):
            raise ClinicalError(f"{place}: the fold must be a whole number from 0 to {FOLDS - 1}.")
        found = sorted(people & _spellings(parse_id(row[key]) or "", [study for study, _ in studies]))
        if len(found) > 1:
            raise ClinicalError(f"{place} could be {' or '.join(found)}. Write one of those.")
        if found and folds.setdefault(found[0], int(fold.number)) != fold.number:
            raise ClinicalError(f"{place} puts {found[0]} in a second fold. Keep one.")
    if not folds:
        raise ClinicalError(f"{path.name} names nobody in this cohort, whose ids are like {min(people)}.")
    return folds


def _spellings(name: str, studies: Sequence[Study]) -> set[str]:
    spellings = {name}
    for study in studies:
        with suppress(ValueError):
            spellings.add(study.person(name))
    return spellings
