"""Intervals from resampling people, so that one person's visits or sentences are drawn together."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from emad.evaluation.tables import Interval

RESAMPLES = 1000


def resamples(persons: Sequence[Hashable]) -> np.ndarray:
    """(1 + RESAMPLES, N): how often each observation counts. The first row is the sample itself."""
    numbers = {person: number for number, person in enumerate(dict.fromkeys(persons))}
    counts = np.random.default_rng(0).multinomial(len(numbers), np.full(len(numbers), 1 / len(numbers)), RESAMPLES)
    return np.vstack([np.ones(len(persons)), counts[:, [numbers[person] for person in persons]]])


def interval(figures: np.ndarray) -> Interval:
    """From a figure computed for each row of `resamples`. One that lacks a class is left out."""
    drawn = figures[1:][np.isfinite(figures[1:])]
    low, high = np.quantile(drawn, [0.025, 0.975]) if len(drawn) else (np.nan, np.nan)
    return Interval(*(round(float(each), 4) for each in (figures[0], low, high)))


def mean(values: ArrayLike, weights: np.ndarray, among: np.ndarray | bool = True) -> np.ndarray:
    counted = weights * among
    with np.errstate(invalid="ignore"):
        return counted @ np.asarray(values, float) / counted.sum(1)
