"""Training examples: real people with augmentation, and simulated cases."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from emad.anatomy.norms import Norms
from emad.case import Case
from emad.catalogue import measure_and_side
from emad.clinical.assessment import Assessment
from emad.cohorts.cases import case_of, case_with_mishaps, target_of, truth_of
from emad.cohorts.records import Record
from emad.cohorts.references import reference_of
from emad.cohorts.simulate import KINDS, simulated
from emad.core.report import STAGES, Stage
from emad.language.layout import Line
from emad.model.encoders import Inputs
from emad.training.config import StageSettings
from emad.training.loop import MicroBatch
from emad.training.people import People

# Dropout of a real case's values. The CDR would otherwise be in nearly every report.
_DROPOUT = {"cdr": 0.6, "cdr_sb": 0.6, "mmse": 0.25, "sex": 0.1, "age": 0.03, "csf_assay": 0.4}
# About how far two tools disagree on a volume, as the standard deviation of its logarithm.
_NOISE = {"amygdala": 0.07, "temporal_horn": 0.1}


@dataclass(frozen=True)
class Example:
    case: Case
    assessment: Assessment
    inputs: Inputs
    report: Sequence[Line]
    annotated: Sequence[Line]  # sentences on the case whose evidence is known, for the grounder


@dataclass(frozen=True)
class Examples:
    people: People
    norms: Norms
    stage: StageSettings

    def batch(self, batch: MicroBatch) -> list[Example]:
        return [self.draw(batch.random) for _ in range(batch.size)]

    def draw(self, random: np.random.Generator, option: int | None = None) -> Example:
        """A case with its reference report. `option` fixes the wording, as in `reference_report`."""
        if random.random() < self.stage.real_share:
            record, case = self.real(self._with_reports, random)
        else:
            record = self.simulated(random)
            # Another person's image says nothing of a simulated case, so the decoder learns to trust the volumes.
            image = self.people.image(one_of(self.scanned, random)) if record.volumes_ml and self.scanned else None
            image = None if image is None else _augmented_image(image, random)
            case = case_with_mishaps(record, self.norms, image, random)
        network = self.people.network
        shown = case.shown(network)
        plausible = _drawn_conformal_set(record, random) if network.reads_estimate else None
        target = target_of(record, shown, network, plausible)
        report, annotated = reference_of(record, case, target, network, random, option)
        return Example(shown, target, shown.prompt(network, target), report, annotated)

    def real(self, among: Sequence[Record], random: np.random.Generator) -> tuple[Record, Case]:
        record = _augmented_record(one_of(among, random), random)
        image = self.people.image(record)
        return record, case_of(record, self.norms, None if image is None else _augmented_image(image, random))

    def simulated(self, random: np.random.Generator) -> Record:
        hard = random.random() < self.stage.hard_share
        kinds = {kind for kind in KINDS if random.random() < 0.6} if hard else None
        return simulated("simulated", self.norms, random, kinds)

    @cached_property
    def scanned(self) -> list[Record]:
        return [record for record in self.people.records if self.people.has_image(record)]

    @cached_property
    def _with_reports(self) -> list[Record]:
        """Those that have a reference report, or the label from which one is written by rule."""
        return [record for record in self.people.records if record.label or record.report]


def one_of(records: Sequence[Record], random: np.random.Generator) -> Record:
    return records[int(random.integers(len(records)))]


def _drawn_conformal_set(record: Record, random: np.random.Generator) -> tuple[Stage, ...]:
    """Stands in for the estimator's, so that the decoder meets both firm and doubtful estimates."""
    chances = np.where(truth_of(record), 0.9, 0.25)
    return tuple(compress(STAGES, random.random(len(STAGES)) < chances)) or STAGES


def _augmented_record(record: Record, random: np.random.Generator) -> Record:
    """Values are dropped and volumes jittered, against overfitting. A record with its own report must match it."""
    if record.report is not None:
        return record
    dropped = {name: None for name, share in _DROPOUT.items() if random.random() < share}
    volumes = {
        name: ml * np.exp(random.normal(0, _NOISE.get(measure_and_side(name)[0], 0.025)))
        for name, ml in (record.volumes_ml or {}).items()
    }
    update = {"volumes_ml": volumes if volumes and random.random() < 0.9 else None}
    return record.model_copy(update=update | {"visit": record.visit.model_copy(update=dropped)})


def _augmented_image(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A random shift and gamma."""
    shifted = np.roll(image, random.integers(-4, 5, 2), (1, 2))
    levels = np.linspace(0, 1, 256, dtype=np.float32) ** np.float32(np.exp(random.normal(0, 0.25)))
    return levels.take(shifted)
