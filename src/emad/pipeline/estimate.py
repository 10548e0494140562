"""A case's calibrated probabilities, its plausible stages, and what drives them."""

from collections.abc import Sequence

import numpy as np
import torch

from emad.case import Case
from emad.core.report import STAGES, Driver, Stage
from emad.model.calibration import softmax
from emad.model.estimator import Estimator

Probabilities = dict[Stage, float]


@torch.inference_mode()
def probabilities(estimator: Estimator, cases: Sequence[Case]) -> list[Probabilities]:
    """Of the cases as they are given; rounded so that they still sum to 1."""
    calibration = estimator.config.calibration
    logits = estimator([case.inputs() for case in cases]).cpu().numpy() / (
        calibration.temperature if calibration else 1
    )
    shares = np.diff(softmax(logits).cumsum(1).round(4), prepend=0).round(4)
    return [dict(zip(STAGES, row, strict=True)) for row in shares.tolist()]


def estimate(estimator: Estimator, case: Case) -> tuple[Probabilities, tuple[Stage, ...] | None, tuple[Driver, ...]]:
    case, calibration = case.for_estimate(), estimator.config.calibration
    groups = list(dict.fromkeys(item.group for item in case.evidence))
    whole, *partial = probabilities(estimator, [case, *map(case.without, groups)])
    drivers = tuple(Driver(without=group, probabilities=rest) for group, rest in zip(groups, partial, strict=True))
    return whole, calibration.plausible(whole) if calibration else None, drivers
