"""Figures of a classifier, each for every row of bootstrap weights (R, N) at once."""

import numpy as np
from scipy.special import expit, logit

from emad.evaluation.bootstrap import mean


def auc(scores: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The chance that a positive outscores a negative; a tie counts half."""
    wins = (np.sign(scores[positive, None] - scores[~positive]) + 1) / 2
    above, below = weights[:, positive], weights[:, ~positive]
    with np.errstate(invalid="ignore"):
        return ((above @ wins) * below).sum(1) / (above.sum(1) * below.sum(1))


def calibration_slope(shares: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of a logistic regression of the outcome on the predicted log odds. Under 1, predictions are too sure."""
    design = np.column_stack([np.ones(len(shares)), logit(shares.clip(1e-4, 1 - 1e-4))])
    fitted = np.zeros((len(weights), 2))
    for _ in range(25):  # Newton's method
        predicted = expit(fitted @ design.T)
        curvature = np.einsum("rn,ni,nj->rij", weights * predicted * (1 - predicted), design, design) + 1e-6 * np.eye(2)
        fitted += np.linalg.solve(curvature, (weights * (positive - predicted) @ design)[..., None])[..., 0]
    return fitted[:, 1]


def figures(shares: np.ndarray, chosen: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
    """For probabilities (N, classes), with the chosen and the true class. The first class is CN."""
    classes, right = range(shares.shape[1]), chosen == truth
    recall = [mean(right, weights, truth == each) for each in classes]
    f1 = [
        2 * (weights @ (right & (truth == each))) / (weights @ (1 * (truth == each) + (chosen == each))).clip(1)
        for each in classes
    ]
    return {
        "AUC": np.mean([auc(shares[:, each], truth == each, weights) for each in classes], 0),
        "Accuracy": mean(right, weights),
        "Balanced accuracy": np.mean(recall, 0),
        "Sensitivity": mean(chosen > 0, weights, truth > 0),
        "Specificity": recall[0],
        "Macro-F1": np.mean(f1, 0),
        "Brier": mean(((shares - np.eye(len(classes))[truth]) ** 2).sum(1) / 2, weights),
        "Calibration slope": calibration_slope(1 - shares[:, 0], truth > 0, weights),
    }
