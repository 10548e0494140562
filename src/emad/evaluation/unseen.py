"""Test cases: the held-out people, and simulated cases from a seed that training never uses."""

from collections.abc import Sequence

import numpy as np

from emad.anatomy.norms import Norms
from emad.case import Case
from emad.cohorts.cases import case_of, case_with_mishaps
from emad.cohorts.records import Record
from emad.cohorts.simulate import every_combination, simulated
from emad.core.errors import ModelError
from emad.training.people import People, by_date
from emad.training.run import Run

SEED = 987_654


def held_out(run: Run) -> list[tuple[Record, Case]]:
    """Every labelled visit of the held-out fold."""
    if (fold := run.config.data.held_out_fold) is None:
        raise ModelError(f"{run.out} was trained on everyone, so no one is left to test it on. Set data.held_out_fold.")
    records = by_date(record for record in run.everyone.labelled if record.fold == fold)
    return [(record, case_of(record, run.norms, run.everyone.image(record))) for record in records]


def hard(run: Run, count: int) -> list[tuple[Record, Case]]:
    """Simulated cases with each kind of data as often absent as present, rich in conflicts and borderline values."""
    records = list(every_combination(count, run.norms, SEED))
    return list(zip(records, cases_of(records, run.people, run.norms), strict=True))


def typical(run: Run, count: int) -> list[tuple[Record, Case]]:
    """Simulated cases with each kind of data as often as a memory clinic has it. Some scans are in doubt."""
    random, found = np.random.default_rng(SEED + 3), []
    for number in range(count):
        record = simulated(f"typical-{number}", run.norms, random)
        found.append((record, case_with_mishaps(record, run.norms, run.people.image_like(record, random), random)))
    return found


def clinic_cases(people: People, norms: Norms, count: int) -> list[Case]:
    """Half in any combination of data, and half as a memory clinic has them. Some have doubts, or unread cells."""
    random = np.random.default_rng(SEED + 2)
    typical = [simulated(f"typical-{number}", norms, random) for number in range(count - count // 2)]
    records = [*every_combination(count // 2, norms, SEED), *typical]
    return [case_with_mishaps(record, norms, _image(record, people), random) for record in records]


def cases_of(records: Sequence[Record], people: People, norms: Norms) -> list[Case]:
    return [case_of(record, norms, _image(record, people)) for record in records]


def _image(record: Record, people: People) -> np.ndarray | None:
    if record.simulated:
        return people.image_like(record, np.random.default_rng(SEED))
    return people.image(record) if record.volumes_ml else None
