"""Metrics of classification, and tables of any metric with its interval by a cluster bootstrap.

The bootstrap draws one person's cases together. Each metric is vectorised over the rows of `resamples`. Tests hold them
to scikit-learn's.
"""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from emad.evaluation.result_table import Interval, Table

RESAMPLES = 1000
Metrics = dict[str, np.ndarray]  # by name: its value in the sample itself, and then in each resample


def resamples(persons: Sequence[Hashable]) -> np.ndarray:
    """(1 + RESAMPLES, N): each observation's weight in each resample. The first row is the sample itself."""
    numbers = {person: number for number, person in enumerate(dict.fromkeys(persons))}
    counts = np.random.default_rng(0).multinomial(len(numbers), np.full(len(numbers), 1 / len(numbers)), RESAMPLES)
    return np.vstack([np.ones(len(persons)), counts[:, [numbers[person] for person in persons]]])


def interval(estimates: np.ndarray) -> Interval:
    """The 95% percentile interval of a metric that was computed for each row of `resamples`.

    A resample in which the metric is undefined, as when it lacks a class, is left out.
    """
    drawn = estimates[1:][np.isfinite(estimates[1:])]
    low, high = np.quantile(drawn, [0.025, 0.975]) if len(drawn) else (np.nan, np.nan)
    return Interval(*(round(float(each), 4) for each in (estimates[0], low, high)))


def table_of(title: str, rows: dict[str, Metrics], differences: Mapping[str, tuple[str, str]] = {}) -> Table:
    """A column for each metric. `differences` names further rows, each of one row minus another, if both are there."""
    for name, (first, second) in differences.items():
        if first in rows and second in rows:
            rows = rows | {name: {metric: each - rows[second][metric] for metric, each in rows[first].items()}}
    header = list(next(iter(rows.values())))
    cells = [
        [name, *(interval(row[metric]) if metric in row else "" for metric in header)] for name, row in rows.items()
    ]
    return Table(title, ["", *header], cells)


def mean(values: ArrayLike, weights: np.ndarray, among: np.ndarray | bool = True) -> np.ndarray:
    """For each row of `weights`, the weighted mean of the values where `among` is true."""
    counted = weights * among
    with np.errstate(invalid="ignore"):
        return counted @ np.asarray(values, float) / counted.sum(1)


def auc(scores: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The chance that a positive outscores a negative; a tie counts half."""
    wins = (np.sign(scores[positive, None] - scores[~positive]) + 1) / 2
    above, below = weights[:, positive], weights[:, ~positive]
    with np.errstate(invalid="ignore"):
        return ((above @ wins) * below).sum(1) / (above.sum(1) * below.sum(1))


def calibration_slope(probabilities: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The slope of a logistic regression of the outcome on the predicted log odds. Under 1 is overconfident."""
    design = np.column_stack([np.ones(len(probabilities)), logit(probabilities.clip(1e-4, 1 - 1e-4))])
    fitted = np.zeros((len(weights), 2))
    for _ in range(25):  # Newton's method
        predicted = expit(fitted @ design.T)
        hessian = np.einsum("rn,ni,nj->rij", weights * predicted * (1 - predicted), design, design) + 1e-6 * np.eye(2)
        fitted += np.linalg.solve(hessian, (weights * (positive - predicted) @ design)[..., None])[..., 0]
    return fitted[:, 1]


def classification_metrics(
    probabilities: np.ndarray, predicted_class: np.ndarray, truth: np.ndarray, weights: np.ndarray
) -> Metrics:
    """For probabilities (N, classes), with the predicted and the true class. The first class is CN."""
    classes, correct = range(probabilities.shape[1]), predicted_class == truth
    recall = [mean(correct, weights, truth == each) for each in classes]
    f1 = []
    for each in classes:
        true_positives = weights @ (correct & (truth == each))
        actual, predicted = weights @ (truth == each), weights @ (predicted_class == each)
        f1.append(2 * true_positives / (actual + predicted).clip(1))
    return {
        "AUC": np.mean([auc(probabilities[:, each], truth == each, weights) for each in classes], 0),
        "Accuracy": mean(correct, weights),
        "Balanced accuracy": np.mean(recall, 0),
        "Sensitivity": mean(predicted_class > 0, weights, truth > 0),
        "Specificity": recall[0],
        "Macro-F1": np.mean(f1, 0),
        "Brier": mean(((probabilities - np.eye(len(classes))[truth]) ** 2).sum(1) / 2, weights),
        "Calibration slope": calibration_slope(1 - probabilities[:, 0], truth > 0, weights),
    }
