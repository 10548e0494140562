"""The stage that trains the estimator, and its calibration on people that it has not seen."""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from pydantic import BaseModel

from emad.case import Case
from emad.catalogue.variables import FUNCTION, TESTS
from emad.cohorts.cases import case_of, truth_of
from emad.cohorts.records import Record
from emad.core.errors import ModelError
from emad.core.report import STAGES
from emad.language.prompt import ESTIMATOR_INPUTS, VALUE_NAMES, is_model_input
from emad.model.calibration import Calibration
from emad.model.config import EstimatorConfig
from emad.model.estimator import Estimator
from emad.model.folder import ModelFolder
from emad.model.inputs import DECODER
from emad.model.losses import stage_loss
from emad.model.network import Network
from emad.training.examples import Examples, dropped_out
from emad.training.loop import Loss, MicroBatch, Terms
from emad.training.people import People, binary_studies, first_visits, studies_without_mci
from emad.training.run import Run

logger = logging.getLogger(__name__)
# Dropout of whole modalities. Schooling drops too, or its presence would stand for the studies that record it.
_DROPOUT = {"imaging": 0.15, "image": 0.1, "volumes": 0.2, "cognition": 0.1, "function": 0.2, "education_years": 0.4}
# The share of simulated cases that lose the scores that real people have, so that the other scores work alone too.
_WITHOUT_REAL_SCORES = 0.6
_NO_SHIFT = [0.0] * len(STAGES)


class HeldOut(BaseModel):
    """Each calibration person's logits, from the estimator that was trained without their fold."""

    logits: dict[str, list[float]]


def train_estimator(run: Run) -> None:
    """An estimator is trained without each calibration fold and scores that fold. Their weights are then averaged."""
    stage, defining = run.config.estimator, run.config.data.label_defining
    reads_decoder = run.config.estimator_reads_decoder
    variables = (*(name for name in VALUE_NAMES if name not in defining), *[DECODER] * reads_decoder)
    config = EstimatorConfig(
        variables=variables, label_defining=defining, reads_markers=stage.reads_markers, reads_decoder=reads_decoder
    )
    if reads_decoder and not (run.folder.path / "network.safetensors").exists():
        raise ModelError(f"The stage sft has not been run in {run.out}, and the estimator reads its decoder.")
    network = Network.load(run.folder).requires_grad_(False) if reads_decoder else None
    top_layers = run.config.sft.top_layers if stage.top_layers is None else stage.top_layers
    members, logits = [], {}
    for fold in run.people.folds[: stage.calibration_folds]:
        torch.manual_seed(stage.schedule.seed)
        estimator = Estimator(config, run.folder, network)
        if estimator.encoders:
            run.folder.load_into(estimator.encoders, run.weights_of("pretrain", "encoders"))
            estimator.encoders.freeze_lower_layers(top_layers)
        examples = replace(run.examples(stage), people=run.people.outside(fold))
        run.fit(f"estimator/without-fold-{fold}", stage, estimator, _loss(estimator, examples, run))
        with torch.no_grad():
            for record in first_visits(each for each in run.people.labelled if each.fold == fold):
                inputs = scored_case(run, record).for_estimate(stage.reads_markers).inputs(run.config.network)
                logits[record.person] = estimator([inputs])[0].tolist()
        members.append(estimator.cpu().state_dict())

    def write() -> None:
        # They start from the same weights and stay near them, so averaging the weights acts like an ensemble.
        mean = {name: torch.stack([member[name] for member in members]).mean(0) for name in members[0]}
        run.folder.write_weights("estimator", mean)
        run.folder.write("estimator", config)
        ModelFolder(run.out / "estimator").write("held_out", HeldOut(logits=logits))

    run.once(write)


def learnt_from(run: Run) -> People:
    """Those whose labels reach the estimator. A single calibration fold is in no member's training."""
    return run.people.outside(run.people.folds[0]) if run.config.estimator.calibration_folds == 1 else run.people


def calibrate(run: Run) -> None:
    """A study that does not tell MCI from dementia counts towards the temperature alone.

    A study without MCI counts for nothing: it cannot show how its tests place MCI, so they stay uncalibrated.
    """
    logits = ModelFolder(run.out / "estimator").read("held_out", HeldOut).logits
    left_out = studies_without_mci(run.people.labelled)
    records = first_visits(each for each in run.people.labelled if each.person in logits and each.study not in left_out)
    binary = binary_studies(records)
    calibration = Calibration.fit(
        np.array([logits[record.person] for record in records]),
        np.array([truth_of(record) for record in records]),
        np.array([record.study not in binary for record in records]),
        run.config.estimator.coverage,
    )
    logger.info("calibration: %s", calibration)
    evidence = (item for record in records for item in case_of(record, run.norms).evidence)
    real_evidence = {item.id for item in evidence if is_model_input(item, ESTIMATOR_INPUTS)}
    update = {"calibration": calibration, "calibrated_on": tuple(sorted(real_evidence))}
    config = run.folder.read("estimator", EstimatorConfig).model_copy(update=update)
    run.once(lambda: run.folder.write("estimator", config))


def scored_case(run: Run, record: Record) -> Case:
    """A real visit as it is evaluated: without the variables that define its label."""
    return case_of(record, run.norms, run.everyone.image(record)).without(*run.config.data.label_defining)


def prior_shifts(labelled: Sequence[Record]) -> dict[str | None, list[float]]:
    """For each study without MCI, what is added to the logits before its labels are scored.

    Such a study shows how a test separates controls from dementia, and nothing of how common any stage is. So each
    stage is shifted by the log of its share there over its share in the studies that have all three. MCI drops out.
    """
    without_mci, binary = studies_without_mci(labelled), binary_studies(labelled)
    usual = Counter(record.label for record in labelled if record.study not in without_mci | binary)
    shifts = {}
    for study in without_mci:
        own = Counter(record.label for record in labelled if record.study == study)
        shifts[study] = [math.log(own[stage] / usual[stage]) if own[stage] else -math.inf for stage in STAGES]
    return shifts


def _loss(estimator: Estimator, examples: Examples, run: Run) -> Loss:
    """Simulated cases train only the linear head, and in it only the scores that no real person has."""
    stage, labelled, defining = run.config.estimator, examples.people.labelled, run.config.data.label_defining
    scores = {*TESTS, *FUNCTION}
    real_scores = scores & {name for record in labelled for name in record.visit.model_dump(exclude_none=True)}
    simulated_scores = scores.intersection(estimator.config.variables) - real_scores
    shifts_by_study = prior_shifts(labelled)

    def real(random: np.random.Generator) -> tuple[Record, Case]:
        record, case = examples.real(labelled, random)
        return record, case.without(*dropped_out(_DROPOUT, random))

    def simulated(random: np.random.Generator) -> tuple[Record, Case]:
        while True:
            record = examples.simulated(random)
            given = record.visit.model_dump(exclude_none=True)
            has_a_score = not simulated_scores or not simulated_scores.isdisjoint(given)
            if has_a_score and examples.people.network.knows_age(record.visit.age):
                case = case_of(record, examples.norms)
                return record, case.without(*real_scores) if random.random() < _WITHOUT_REAL_SCORES else case

    def loss(batch: MicroBatch) -> Terms:
        real_count = math.ceil(stage.real_share * batch.size)
        drawn = [real(batch.random) for _ in range(real_count)]
        drawn += [simulated(batch.random) for _ in range(batch.size - real_count)]
        shown = [case.without(*defining).for_estimate(stage.reads_markers) for _, case in drawn]
        inputs = estimator.batch_of([case.inputs(run.config.network) for case in shown])
        neural = estimator.neural_head(inputs)
        shifts = neural.new_tensor([shifts_by_study.get(record.study, _NO_SHIFT) for record, _ in drawn])
        real_logits = (estimator.linear_head(inputs) + neural + shifts)[:real_count]
        simulated_logits = estimator.linear_head(inputs, train_only=simulated_scores)[real_count:]
        labels = torch.tensor([truth_of(record) for record, _ in drawn], device=neural.device)
        return {
            "stage": stage_loss(torch.cat([real_logits, simulated_logits]), labels),
            "ridge": stage.ridge * estimator.ridge_penalty() / len(labelled),
            "shrinkage": stage.shrinkage * neural.square().mean(),
        }

    return loss
