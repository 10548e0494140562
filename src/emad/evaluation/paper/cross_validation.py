"""Cross-validation: trains again without each fold, and predicts that fold with the model and with the baselines.

The model's probabilities are the estimator's and the decoder's, also with each input withheld.
"""

import logging
import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import get_args

import numpy as np
import torch
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from emad.case import Case
from emad.catalogue.measure import Group
from emad.cohorts.cases import case_of, truth_of
from emad.cohorts.records import Record
from emad.core.report import Stage
from emad.language.prompt import values
from emad.model.estimator import Estimator
from emad.model.network import Network
from emad.pipeline import estimate
from emad.training.estimator import learnt_from, scored_case
from emad.training.loop import accelerator
from emad.training.people import binary_studies, studies_without_mci
from emad.training.run import Run
from emad.training.stages import copy_anatomy, run_stage

logger = logging.getLogger(__name__)
MODEL, BASELINE, MAJORITY = "emad", "Logistic regression", "Majority class"
CLINICAL = tuple(group for group in get_args(Group) if group != "imaging")
# The ablations of the estimator's inputs, with what each withholds. It is trained with each modality often missing.
_WITHHELD = {
    MODEL: (),
    "emad without MMSE": ("mmse",),
    "emad, clinical values alone": ("imaging",),
    "emad, MRI alone": CLINICAL,
    "emad, image alone": (*CLINICAL, "volumes"),
    "emad without the image": ("image",),
}
_DECODER_ROWS = {  # its own diagnosis, on the inputs of these ablations
    "The decoder": MODEL,
    "The decoder, clinical values alone": "emad, clinical values alone",
    "The decoder, MRI alone": "emad, MRI alone",
    "The decoder, image alone": "emad, image alone",
}
_BATCH = 16


@dataclass
class OutOfFold:
    """Of one cohort. Each list has an entry for each record."""

    records: list[Record] = field(default_factory=list)
    probabilities: dict[str, list[Sequence[float]]] = field(default_factory=lambda: defaultdict(list))  # by model
    plausible: list[tuple[Stage, ...]] = field(default_factory=list)

    @cached_property
    def informative(self) -> dict[str, np.ndarray]:
        """(N, 3) by model, without the ablations that withhold all of this cohort's inputs, or none."""
        folds = {record.fold for record in self.records}
        kept: dict[str, np.ndarray] = {}
        for name, probabilities in self.probabilities.items():
            is_constant = len(np.unique(np.round(probabilities, 3), axis=0)) <= len(folds)
            is_repeated = any(np.allclose(probabilities, other, atol=1e-6) for other in kept.values())
            if name in (MODEL, BASELINE, MAJORITY) or not (is_constant or is_repeated):
                kept[name] = np.array(probabilities)
        return kept


def out_of_fold(run: Run, folds: Sequence[int]) -> dict[str, OutOfFold]:
    found: dict[str, OutOfFold] = defaultdict(OutOfFold)
    for fold in folds:
        own = fold_run(run, fold)
        estimator, training = Estimator.load(own.folder), {record.person for record in learnt_from(own).records}
        for name, records in cohorts(own.everyone.labelled).items():
            if held_out := [record for record in records if record.fold == fold]:
                _add(found[name], own, estimator, [each for each in records if each.person in training], held_out)
    return found


def fold_run(run: Run, fold: int) -> Run:
    """Norms, estimator and calibration are trained again without the fold, and so are a neural head's encoders.

    A decoder that the estimator reads has learnt no real label, and serves every fold.
    """
    if fold == run.config.data.held_out_fold:
        return run
    logger.info("Training without fold %d", fold)
    data = run.config.data.model_copy(update={"held_out_fold": fold})
    own = Run(run.config.model_copy(update={"data": data}), run.data, run.out / "folds" / str(fold))
    copy_anatomy(run.folder.path, own.folder.path)
    if (run.out / "norms").is_dir():
        shutil.copytree(run.out / "norms", own.out / "norms", dirs_exist_ok=True)
    if run.config.estimator_reads_decoder:
        for path in (*run.folder.path.glob("network.*"), *run.folder.path.glob("*tokenizer.json")):
            shutil.copy(path, own.folder.path)
    for name in ("norms", "pretrain", "estimator", "calibration"):
        if name != "pretrain" or not run.config.estimator_reads_decoder:
            run_stage(own, name)
    return own


def cohorts(records: Sequence[Record]) -> dict[str, list[Record]]:
    """Studies with all three stages are pooled, as the paper's are. Any other stands alone."""
    binary = binary_studies(records) | studies_without_mci(records)
    pooled = " + ".join(sorted({record.study or "cohort" for record in records if record.study not in binary}))
    groups = defaultdict(list)
    for record in records:
        groups[(record.study or "cohort") if record.study in binary else pooled].append(record)
    return groups


def _add(found: OutOfFold, run: Run, estimator: Estimator, training: list[Record], held_out: list[Record]) -> None:
    """Score one fold with the estimator, with each ablation of its inputs, and with each baseline."""
    cases, reads_markers = [scored_case(run, record) for record in held_out], estimator.config.reads_markers
    ablations = {
        name: [case.without(*withheld).for_estimate(reads_markers) for case in cases]
        for name, withheld in _WITHHELD.items()
    }
    for name, shown in ablations.items():
        rows = []
        for start in range(0, len(shown), _BATCH):
            rows += estimate.probabilities(estimator, shown[start : start + _BATCH])
        found.probabilities[name] += [list(row.values()) for row in rows]
        if name == MODEL and (calibration := estimator.config.calibration):
            found.plausible += map(calibration.plausible, rows)
    if estimator.config.reads_decoder:
        network = Network.load(run.folder)
        for name, ablation in _DECODER_ROWS.items():
            found.probabilities[name] += stage_probabilities(network, ablations[ablation]).tolist()
    complete = [case_of(record, run.norms) for record in (*training, *held_out)]
    permitted = [case.without(*run.config.data.label_defining).for_estimate(reads_markers) for case in complete]
    baselines: dict[str, list[dict[str, float]]] = {
        BASELINE: [values({item.id: item for item in case.evidence}) for case in permitted],
        # This baseline stands even where the MMSE defines the label.
        "MMSE": [{} if case.visit.mmse is None else {"mmse": case.visit.mmse} for case in complete],
        MAJORITY: [{} for _ in complete],
    }
    labels = np.array([truth_of(record) for record in training])
    for name, features in baselines.items():
        found.probabilities[name] += _logistic_regression(features, labels).tolist()
    found.records += held_out


@torch.no_grad()
def stage_probabilities(network: Network, cases: Sequence[Case]) -> np.ndarray:
    """(N, 3): the decoder's own diagnosis."""
    batches = (cases[start : start + _BATCH] for start in range(0, len(cases), _BATCH))
    with accelerator().autocast():
        logits = [network.stage_logits([case.inputs(network.config) for case in batch]) for batch in batches]
    return torch.cat(logits).softmax(1).cpu().numpy()


def _logistic_regression(rows: Sequence[dict[str, float]], labels: np.ndarray) -> np.ndarray:
    """Two regressions: impaired or not, and among the impaired, dementia or not.

    They are fitted to the first rows, which have `labels`. Returns the probabilities (N, 3) of the other rows.
    """
    names = sorted({name for row in rows[: len(labels)] for name in row})
    table = np.array([[1.0, *(row.get(name, np.nan) for name in names)] for row in rows])

    def predict(among: np.ndarray, outcome: np.ndarray) -> np.ndarray:
        if len(set(outcome[among])) < 2:
            return np.full(len(rows) - len(labels), 0.5)
        model = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler(), LogisticRegression(tol=1e-8))
        return model.fit(table[: len(labels)][among], outcome[among]).predict_proba(table[len(labels) :])[:, 1]

    impaired = predict(np.ones(len(labels), bool), ~labels[:, 0])
    demented = predict(~labels[:, 0] & (labels.sum(1) == 1), labels[:, 2])
    return np.column_stack([1 - impaired, impaired * (1 - demented), impaired * demented])
