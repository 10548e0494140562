"""Training examples: real people with augmentation, and simulated cases."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from emad.anatomy.norms import Norms
from emad.case import Case
from emad.catalogue import measure_and_side
from emad.catalogue.variables import CDR
from emad.clinical.assessment import Assessment
from emad.cohorts.cases import annotated_sentences, case_of, case_with_mishaps, reference_of, target_of, truth_of
from emad.cohorts.records import Record
from emad.cohorts.simulate import KINDS, simulated
from emad.language.write.draft import Line
from emad.model.inputs import Inputs
from emad.training.config import DecoderStage, StageSettings
from emad.training.loop import MicroBatch
from emad.training.people import People

# Dropout of a real case's values. The CDR would otherwise be in nearly every report.
_DROPOUT = {"cdr": 0.6, "cdr_sb": 0.6, "mmse": 0.25, "sex": 0.1, "age": 0.03, "csf_assay": 0.4}
# About how far two tools disagree on a volume, as the standard deviation of its logarithm.
_NOISE = {"amygdala": 0.07, "temporal_horn": 0.1}
_LABELLED_DROPOUT = {"cognition": 0.15, "function": 0.3, "history": 0.3, "volumes": 0.2, "image": 0.1}
_AS_FOR_THE_ESTIMATE = 0.75
_REFERENCE_SEED = 7002  # no training step draws with it

Labelled = tuple[Inputs, list[bool]]  # a case, and for each stage whether its label admits it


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
    _references: dict[int, Example] = field(default_factory=dict, init=False)

    def batch(self, batch: MicroBatch) -> tuple[list[Example], list[Labelled]]:
        """For a stage that trains the decoder: cases with their reports, and cases with a label alone."""
        stage = self.stage
        assert isinstance(stage, DecoderStage)
        if stage.references:
            drawn = [self._reference(number) for number in batch.random.integers(stage.references, size=batch.size)]
        else:
            drawn = [self.draw(batch.random) for _ in range(batch.size)]
        return drawn, [self._labelled(batch.random) for _ in range(math.ceil(stage.labelled / stage.schedule.parts))]

    def draw(self, random: np.random.Generator) -> Example:
        """A case with its reference report."""
        return self.of(*self._case(self._with_reports, random))

    def of(self, record: Record, case: Case) -> Example:
        network = self.people.network
        shown = case.shown(network)
        target = target_of(record, shown, network)
        report, annotated = reference_of(record, target, network), annotated_sentences(record, target, network)
        return Example(shown, target, shown.inputs(network), report, annotated)

    def _reference(self, number: int) -> Example:
        if number not in self._references:
            self._references[number] = self.draw(np.random.default_rng([_REFERENCE_SEED, number]))
        return self._references[number]

    def _labelled(self, random: np.random.Generator) -> Labelled:
        """Some lack a whole modality. A decoder of the criteria is shown most as the estimator will show them."""
        network = self.people.network
        record, case = self._case(self.people.labelled, random)
        case = case.without(*dropped_out(_LABELLED_DROPOUT, random))
        if network.target == "criteria" and random.random() < _AS_FOR_THE_ESTIMATE:
            case = case.without(*CDR).for_estimate()
        return case.shown(network).inputs(network), truth_of(record)

    def _case(self, among: Sequence[Record], random: np.random.Generator) -> tuple[Record, Case]:
        if random.random() < self.stage.real_share:
            return self.real(among, random)
        record = self.simulated(random)
        image = _augmented_image(self.people.image_like(record, random), random)
        alone = record.model_copy(update={"prior": None})  # no decoder is shown an earlier visit
        return record, case_with_mishaps(alone, self.norms, image, random)

    def real(self, among: Sequence[Record], random: np.random.Generator) -> tuple[Record, Case]:
        record = _augmented_record(among[int(random.integers(len(among)))], random)
        return record, case_of(record, self.norms, _augmented_image(self.people.image(record), random))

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


def dropped_out(chances: dict[str, float], random: np.random.Generator) -> list[str]:
    """Each name, by its own chance."""
    return [name for name, chance in chances.items() if random.random() < chance]


def _augmented_record(record: Record, random: np.random.Generator) -> Record:
    """Values are dropped and volumes jittered, against overfitting. A record with its own report must match it."""
    if record.report is not None:
        return record
    dropped = dict.fromkeys(dropped_out(_DROPOUT, random))
    volumes = {
        name: ml * np.exp(random.normal(0, _NOISE.get(measure_and_side(name)[0], 0.025)))
        for name, ml in (record.volumes_ml or {}).items()
    }
    update = {"volumes_ml": volumes if volumes and random.random() < 0.9 else None}
    return record.model_copy(update=update | {"visit": record.visit.model_copy(update=dropped)})


def _augmented_image(image: np.ndarray | None, random: np.random.Generator) -> np.ndarray | None:
    """A random shift and gamma."""
    if image is None:
        return None
    shifted = np.roll(image, random.integers(-4, 5, 2), (1, 2))
    levels = np.linspace(0, 1, 256, dtype=np.float32) ** np.float32(np.exp(random.normal(0, 0.25)))
    return levels.take(shifted)
