"""Temperature scaling, and a conformal set of stages, both fitted on people that the estimator has not seen."""

import math

import numpy as np
from pydantic import BaseModel, ConfigDict, PositiveFloat

from emad.core.report import STAGES, Stage

_TEMPERATURES = np.geomspace(0.2, 10, 400)


class Calibration(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    temperature: PositiveFloat
    coverage: float
    thresholds: dict[Stage, float]  # a stage is plausible from this probability on
    people: int

    @classmethod
    def fit(cls, logits: np.ndarray, truths: np.ndarray, exact: np.ndarray, coverage: float) -> "Calibration":
        """Logits (N, 3), the stages (N, 3) that each label admits, and the people (N,) who also set the thresholds."""
        losses = [-np.log((softmax(logits / each) * truths).sum(1)).mean() for each in _TEMPERATURES]
        temperature = round(float(_TEMPERATURES[np.argmin(losses)]), 3)
        shares = softmax(logits / temperature)
        thresholds = {
            stage: _threshold(shares[exact & truths[:, column], column], coverage)
            for column, stage in enumerate(STAGES)
        }
        return cls(temperature=temperature, coverage=coverage, thresholds=thresholds, people=len(logits))

    def plausible(self, probabilities: dict[Stage, float]) -> tuple[Stage, ...]:
        """Holds the true stage for `coverage` or more of the people of each stage.

        The thresholds alone can rule out a stage that is as likely as not, so the likeliest are added until the set
        also holds `coverage` of this person's probability.
        """
        ranked = sorted(probabilities.values(), reverse=True)
        least = ranked[int(np.searchsorted(np.cumsum(ranked), self.coverage * sum(ranked) - 1e-9))]
        return tuple(stage for stage, share in probabilities.items() if share >= min(self.thresholds[stage], least))


def softmax(logits: np.ndarray) -> np.ndarray:
    powers = np.exp(logits - logits.max(-1, keepdims=True), dtype=np.float64)
    return powers / powers.sum(-1, keepdims=True)


def _threshold(own_shares: np.ndarray, coverage: float) -> float:
    """The ⌊(1 − coverage)(n + 1)⌋-th smallest. With too few people for that, the stage is never ruled out."""
    rank = math.floor((1 - coverage) * (len(own_shares) + 1) + 1e-9)
    return math.floor(1e4 * np.sort(own_shares)[rank - 1]) / 1e4 if rank else 0.0
