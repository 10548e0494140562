"""Simulated cohort records: which kinds of data each has, its criteria and cut-offs, and any earlier visit.

They teach the language and rare combinations; no accuracy is quoted from them.
"""

import datetime
import math
from collections.abc import Iterator
from itertools import compress, cycle, islice, product
from typing import Any, get_args

import numpy as np

from emad.anatomy.norms import Norms
from emad.catalogue import measure_and_side
from emad.clinical.cutoffs import Cutoff
from emad.cohorts import simulated_values as values
from emad.cohorts.records import Examination, Record
from emad.core.report import STAGES, Framework
from emad.core.visit import Visit

# Each kind of data, with how often a memory clinic has it.
KINDS = {"person": 0.95, "history": 0.45, "tests": 0.85, "rating": 0.6, "function": 0.5, "apoe": 0.35}
KINDS |= {"csf": 0.5, "pet": 0.3, "plasma": 0.22, "scan": 0.6, "prior": 0.14}
_LOSS_RATES = {"lateral_ventricle": -2.5, "brain": 0.5}  # as a multiple of the hippocampus's, where it differs
# How a score changes from a later visit to an earlier one, for each point of decline; and its maximum.
_EARLIER_SCORES = {"mmse": (1, 30), "moca": (1, 30), "adas13": (-1, 85), "cdr_sb": (-0.5, 16), "faq": (-1, 30)}
# Cut-offs such as a laboratory gives, which some cases have in place of the defaults.
_OWN_CUTOFFS = tuple(
    Cutoff(id=name, assay=assay, abnormal=rule, source="simulated")
    for name, assay, rule in (
        ("csf_abeta42", "innotest", "< 550"),
        ("csf_ptau181", "innotest", "> 60"),
        ("csf_ttau", "innotest", "> 375"),
        ("plasma_ptau217", "lumipulse", "> 0.3"),
        ("csf_nfl", None, "> 1100"),
        ("npi_q", None, "> 5"),
        ("adas13", None, "> 15"),
        ("ravlt_immediate", None, "< 33"),
    )
)


def every_combination(count: int, norms: Norms, seed: int) -> Iterator[Record]:
    """Cases that pass through every combination of present and absent data, in shuffled order, before any repeats."""
    random = np.random.default_rng(seed)
    combinations = random.permutation(list(product((False, True), repeat=len(KINDS))))
    for number, present in enumerate(islice(cycle(combinations), count), 1):
        yield simulated(f"simulated-{seed}-{number}", norms, random, set(compress(KINDS, present)))


def simulated(name: str, norms: Norms, random: np.random.Generator, kinds: set[str] | None = None) -> Record:
    """One case with these `kinds` of data, by default drawn as often as a memory clinic has each."""
    # A full work-up is drawn more often than chance gives one, since only it reaches some of the conclusions.
    worked_up = kinds is None and random.random() < 0.15
    if kinds is None:
        kinds = {kind for kind, share in KINDS.items() if random.random() < (share**0.25 if worked_up else share)}
    level = int(random.choice(3, p=[0.38, 0.36, 0.26]))  # the index of the true stage
    amyloid = bool(random.random() < (0.3, 0.55, 0.75)[level])
    age = round(random.uniform(40, 102) if random.random() < 0.2 else float(np.clip(random.normal(75, 8), 60, 96)))
    sex = str(random.choice(["female", "male"]))
    drawn: dict[str, dict[str, Any]] = {
        "person": values.person(age, sex, random),
        "history": values.history(level, random),
        "tests": values.tests(level, random),
        "rating": values.rating(level, random),
        "function": values.daily_function(level, random),
        "apoe": values.apoe(amyloid, random),
        "csf": values.csf(level, amyloid, random),
        "pet": values.pet(level, amyloid, random),
        "plasma": values.plasma(level, amyloid, random),
    }
    known = {key: value for kind in drawn if kind in kinds for key, value in drawn[kind].items()}
    if kinds & {"scan", "pet"} and random.random() < 0.25:  # a radiologist has read an MRI or a CT
        known |= values.radiology(level, random)
    visit = Visit(id=name, **known)
    now = Examination(
        visit=visit.model_copy(update={"date": datetime.date(2025, 6, 1)}),
        volumes_ml=values.drawn_volumes(level, age, sex, norms, random) if "scan" in kinds else None,
        sides_known=bool(random.random() > 0.08),
    )
    return Record(
        **dict(now),
        person=name,
        simulated=True,
        label=STAGES[level],
        criteria=random.choice(get_args(Framework), p=None if worked_up else [0.52, 0.12, 0.12, 0.12, 0.12]).item(),
        cutoffs=tuple(rule for rule in _OWN_CUTOFFS if random.random() < 0.9) if random.random() < 0.35 else (),
        prior=_earlier(now, level, random) if "prior" in kinds else None,
    )


def _earlier(now: Examination, level: int, random: np.random.Generator) -> Examination:
    """An earlier visit, with scores and volumes that are better by one shared amount of decline, plus noise."""
    years = float(random.choice([0.05, 1, 2, 3]))
    loss = years * random.normal((0.5, 2.0, 3.5)[level], 1.5)  # percent of hippocampal volume
    scores: dict[str, Any] = {"date": datetime.date(2025, 6, 1) - datetime.timedelta(365 * years)}
    for name, (direction, maximum) in _EARLIER_SCORES.items():
        score = getattr(now.visit, name)
        kept = score is not None and random.random() < 0.85
        scores[name] = min(max(score + direction * round(random.normal(0.6 * loss, 2)), 0), maximum) if kept else None
    volumes = None
    if now.volumes_ml and random.random() < 0.85:
        rates = {name: _LOSS_RATES.get(measure_and_side(name)[0], 1) for name in now.volumes_ml}
        volumes = {n: v * math.exp(rates[n] * random.normal(loss, 2.5) / 100) for n, v in now.volumes_ml.items()}
    return Examination(visit=now.visit.model_copy(update=scores), volumes_ml=volumes, sides_known=now.sides_known)
