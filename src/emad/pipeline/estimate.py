"""A case's calibrated probabilities, its plausible stages, and what drives them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from emad.case import Case
from emad.core.report import STAGES, Driver, Stage
from emad.model.calibration import softmax
from emad.model.estimator import Estimator

Probabilities = dict[Stage, float]


@dataclass(frozen=True)
class Estimate:
    """Empty at an age that the estimator was not trained on."""

    probabilities: Probabilities | None = None
    plausible: tuple[Stage, ...] | None = None
    drivers: tuple[Driver, ...] = ()
    withheld: tuple[str, ...] = ()
    uncalibrated: tuple[str, ...] = ()


@torch.inference_mode()
def probabilities(estimator: Estimator, cases: Sequence[Case]) -> list[Probabilities]:
    """Of the cases as they are given; rounded so that they still sum to 1."""
    calibration = estimator.config.calibration
    logits = estimator([case.inputs() for case in cases]).cpu().numpy() / (
        calibration.temperature if calibration else 1
    )
    shares = np.diff(softmax(logits).cumsum(1).round(4), prepend=0).round(4)
    return [dict(zip(STAGES, row, strict=True)) for row in shares.tolist()]


def estimate(estimator: Estimator, case: Case) -> Estimate:
    """From the inputs that the calibration holds for, so never from what defined the training labels."""
    seen, calibration = case.for_estimate().without(*estimator.config.label_defining), estimator.config.calibration
    groups = list(dict.fromkeys(item.group for item in seen.evidence))
    whole, *partial = probabilities(estimator, [seen, *map(seen.without, groups)])
    withheld = tuple(item.id for item in case.evidence if item not in seen.evidence)
    drivers = tuple(Driver(without=group, probabilities=rest) for group, rest in zip(groups, partial, strict=True))
    if calibration is None:
        return Estimate(whole, None, drivers, withheld)
    scores = (item.id for item in seen.evidence if item.group in ("cognition", "function"))
    unproven = tuple(name for name in scores if name not in estimator.config.calibrated_on)
    return Estimate(whole, calibration.plausible(whole), drivers, withheld, unproven)
