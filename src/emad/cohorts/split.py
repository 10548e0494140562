"""Folds by person, and the leaks that a split must not have."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import get_args

from emad.cohorts.records import Record
from emad.core.errors import ModelError
from emad.core.report import Stage

FOLDS = 5
_SEVERITY = (None, *get_args(Stage), "Impaired")
# OAS1_0001, OAS2_0001 and OAS30001; in BIDS, sub-OAS30001 and Clinica's sub-OASIS10001.
_OASIS_ID = re.compile(r"(?<![a-z])oas(?:is)?([123])_?\d{4}(?!\d)", re.IGNORECASE)


def check_split(records: Sequence[Record]) -> None:
    """Refuse records in which someone could be both trained on and tested."""
    visits = Counter(record.visit.id for record in records if record.visit.id is not None)
    if doubled := [name for name, count in visits.items() if count > 1]:
        raise ModelError(f"The visit {_first_of(doubled)} is given more than once. Keep one record for each visit.")
    folds: dict[str, set[int | None]] = defaultdict(set)
    for record in records:
        folds[_identity(record.person)].add(record.fold)
    if torn := [person for person, own in folds.items() if len(own) > 1]:
        numbers = " and ".join(sorted(str(fold).lower() for fold in folds[torn[0]]))
        raise ModelError(f"The person {_first_of(torn)} lies in folds {numbers}. Put each person's visits in one fold.")
    releases = oasis_releases(records)
    if len(releases) > 1 and len({record.fold for record in records if _release(record)}) > 1:
        raise ModelError(
            f"{' and '.join(releases)} share people under different ids, so they may not be split across training and "
            "test. Use one release, or import them together, which keeps them out of every test fold."
        )


def oasis_releases(records: Sequence[Record]) -> list[str]:
    return sorted({release for record in records if (release := _release(record))})


def with_folds(records: Sequence[Record], given: Mapping[str, int]) -> list[Record]:
    """Each person keeps a `given` fold; the others are dealt in turn within each study and gravest label.

    Where several OASIS releases meet, their people get no fold: they can be trained on, and are never held out.
    """
    pooled = len(oasis_releases(records)) > 1
    strata: dict[str, tuple[str, int]] = {}
    for record in records:
        if not (pooled and _release(record)):
            stratum = (record.study or "", _SEVERITY.index(record.label))
            strata[record.person] = max(stratum, strata.get(record.person, stratum))
    folds = {person: given[person] for person in strata if person in given}
    turns: Counter[str] = Counter()  # by study, so that adding a study moves nobody in the others
    for person in sorted(strata.keys() - folds.keys(), key=lambda person: (strata[person], _shuffled(person))):
        study = strata[person][0]
        folds[person] = turns[study] % FOLDS
        turns[study] += 1
    return [record.model_copy(update={"fold": folds.get(record.person)}) for record in records]


def _shuffled(person: str) -> bytes:
    return hashlib.sha256(person.encode()).digest()


def _identity(person: str) -> str:
    """An OASIS id is the same person however a converter has spelt it."""
    match = _OASIS_ID.search(person)
    return f"OAS{match[1]}{'_' * (match[1] != '3')}{match[0][-4:]}" if match else person


def _release(record: Record) -> str | None:
    match = _OASIS_ID.search(record.person) or re.fullmatch(r"oasis-?([123])", record.study or "", re.IGNORECASE)
    return f"OASIS-{match[1]}" if match else None


def _first_of(names: Sequence[str]) -> str:
    return names[0] + (f" (with {len(names) - 1} more)" if len(names) > 1 else "")
