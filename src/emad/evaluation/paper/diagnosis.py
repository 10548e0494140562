"""Scores the estimator's diagnosis out of fold: tables for each task, ROC and calibration curves, and predictions."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_curve

from emad.cohorts.cases import truth_of
from emad.cohorts.records import Record
from emad.core.report import STAGES
from emad.evaluation.bootstrap import classification_metrics, mean, resamples, table_of
from emad.evaluation.paper.cross_validation import BASELINE, MAJORITY, MODEL, OutOfFold, out_of_fold
from emad.evaluation.result_table import Table
from emad.training.run import Run

# For each task, a row for each class that marks its stages.
TASKS = {
    "CN against impaired": np.array([[1, 0, 0], [0, 1, 1]]),
    "CN against MCI": np.array([[1, 0, 0], [0, 1, 0]]),
    "three classes": np.eye(3, dtype=int),
}


class Task:
    """One of `TASKS`, on the visits whose label falls within one of its classes."""

    def __init__(self, name: str, records: Sequence[Record]) -> None:
        self.classes, labels = TASKS[name], np.array([truth_of(record) for record in records])
        within = labels @ self.classes.T == labels.sum(1, keepdims=True)
        self.is_scored = within.any(1)
        self.truth = within[self.is_scored].argmax(1)
        self.persons = [record.person for record in compress(records, self.is_scored)]
        self.has_every_class = len(set(self.truth)) == len(self.classes)

    def by_class(self, by_stage: np.ndarray) -> np.ndarray:
        """(records, 3) -> (scored visits, classes)"""
        return by_stage[self.is_scored] @ self.classes.T

    def probabilities(self, by_stage: np.ndarray, floor: float = 1e-6) -> np.ndarray:
        by_class = self.by_class(by_stage).clip(floor)
        return by_class / by_class.sum(1, keepdims=True)


def diagnosis_tables(run: Run, out: Path, folds: Sequence[int]) -> Iterator[Table]:
    cohorts = out_of_fold(run, folds)
    write_predictions(out / "predictions.csv", [(found.records, found.informative) for found in cohorts.values()])
    for cohort, found in cohorts.items():
        for name in TASKS:
            task = Task(name, found.records)
            if task.has_every_class:
                title = f"{cohort}: {name}, {len(task.truth)} visits of {len(set(task.persons))} people"
                yield _estimator_table(title, task, found.informative)
        if found.plausible and all(record.label in STAGES for record in found.records):
            yield _conformal_table(cohort, found)
    _roc_and_calibration(cohorts).savefig(out / "diagnosis.png", dpi=100)


def _estimator_table(title: str, task: Task, by_model: Mapping[str, np.ndarray]) -> Table:
    """Probabilities are divided by the training folds' class priors, so that a rare class can be predicted."""
    weights, priors, found = resamples(task.persons), task.probabilities(by_model[MAJORITY]), {}
    for name, by_stage in by_model.items():
        probabilities = task.probabilities(by_stage)
        predicted = (priors if name == MAJORITY else probabilities / priors).argmax(1)
        found[name] = classification_metrics(probabilities, predicted, task.truth, weights)
    del found[MAJORITY]["Calibration slope"]
    return table_of(title, found, {"emad minus logistic regression": (MODEL, BASELINE)})


def _conformal_table(cohort: str, found: OutOfFold) -> Table:
    weights = resamples([record.person for record in found.records])
    holds = [record.label in stages for record, stages in zip(found.records, found.plausible, strict=True)]
    sizes = [len(stages) for stages in found.plausible]
    metrics = {"The set holds the true stage": mean(holds, weights), "Stages in the set": mean(sizes, weights)}
    return table_of(f"{cohort}: conformal sets", {f"all ({len(holds)})": metrics})


def _roc_and_calibration(cohorts: Mapping[str, OutOfFold]) -> Figure:
    figure = Figure((9, 4.2 * len(cohorts)), layout="constrained")
    panels = figure.subplots(len(cohorts), 2, squeeze=False)
    for (roc, reliability), (cohort, found) in zip(panels, cohorts.items(), strict=True):
        task = Task("CN against impaired", found.records)
        for name, style in ((MODEL, "-"), (BASELINE, "--"), ("emad without MMSE", "-."), ("emad, image alone", ":")):
            if name in found.informative:
                impaired = task.probabilities(found.informative[name])[:, 1]
                roc.plot(*roc_curve(task.truth, impaired)[:2], style, label=name)
                observed, predicted = calibration_curve(task.truth, impaired, strategy="quantile")
                reliability.plot(predicted, observed, style, marker="o")
        roc.set(title=f"{cohort}: CN against impaired", xlabel="1 − specificity", ylabel="sensitivity")
        reliability.set(title="Calibration, by fifths", xlabel="estimated share impaired", ylabel="observed")
        roc.legend(loc="lower right")
        for axes in (roc, reliability):
            axes.plot([0, 1], [0, 1], color="0.8", zorder=0)
    return figure


def write_predictions(path: Path, cohorts: Iterable[tuple[Sequence[Record], Mapping[str, np.ndarray]]]) -> None:
    """A row for each visit and model. A cohort is its visits, and each model's probabilities for them."""
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["id", "person", "study", "fold", "label", "model", *(f"p_{stage.lower()}" for stage in STAGES)])
        for records, by_model in cohorts:
            for model, probabilities in by_model.items():
                for record, own in zip(records, probabilities, strict=True):
                    visit = [record.visit.id, record.person, record.study, record.fold, record.label]
                    table.writerow([*visit, model, *(f"{each:.6g}" for each in own)])
