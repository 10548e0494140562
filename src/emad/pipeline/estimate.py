"""A case's calibrated probabilities, its plausible stages, and what drives them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from emad.case import Case
from emad.catalogue.variables import CDR
from emad.clinical.reported_stage import Opinion
from emad.core.report import STAGES, Driver, Stage
from emad.model.calibration import softmax
from emad.model.config import EstimatorConfig, NetworkConfig
from emad.model.inputs import Inputs

Probabilities = dict[Stage, float]


class Estimator(Protocol):
    """In ONNX Runtime or in torch."""

    config: EstimatorConfig
    network_config: NetworkConfig

    def logits(self, cases: Sequence[Inputs]) -> np.ndarray: ...


@dataclass(frozen=True)
class Estimate:
    """Empty at an age that the estimator was not trained on."""

    probabilities: Probabilities | None = None
    plausible: tuple[Stage, ...] | None = None
    drivers: tuple[Driver, ...] = ()
    withheld: tuple[str, ...] = ()
    uncalibrated: tuple[str, ...] = ()
    opinion: Opinion | None = None  # None where it could not read the scores, and so may not choose a stage


def probabilities(estimator: Estimator, cases: Sequence[Case]) -> list[Probabilities]:
    """Of the cases as they are given."""
    calibration = estimator.config.calibration
    logits = estimator.logits([case.inputs(estimator.network_config) for case in cases])
    return rounded_probabilities(logits / (calibration.temperature if calibration else 1))


def rounded_probabilities(logits: np.ndarray) -> list[Probabilities]:
    """So that they still sum to 1."""
    shares = np.diff(softmax(logits.astype(float)).cumsum(1).round(4), prepend=0).round(4)
    return [dict(zip(STAGES, row, strict=True)) for row in shares.tolist()]


def estimate(estimator: Estimator, case: Case) -> Estimate:
    """From the inputs that the calibration holds for, so never from what defined the training labels."""
    config, calibration = estimator.config, estimator.config.calibration
    seen = case.for_estimate(config.reads_markers).without(*config.label_defining)
    withheld = tuple(item.id for item in case.evidence if item not in seen.evidence)
    groups = list(dict.fromkeys(item.group for item in seen.evidence))
    whole, *partial = probabilities(estimator, [seen, *map(seen.without, groups)])
    scanless: Sequence[Probabilities | None] = [None] * len(groups)
    if "imaging" in groups:
        scanless = probabilities(estimator, [seen.without("imaging", group) for group in groups])
    drivers = tuple(
        Driver(without=group, probabilities=rest, without_scan=rest_without_scan)
        for group, rest, rest_without_scan in zip(groups, partial, scanless, strict=True)
    )
    without_scan = partial[groups.index("imaging")] if "imaging" in groups else None
    opinion = _opinion(whole, without_scan, seen, config) if _has_read_the_scores(seen, case) else None
    if calibration is None:
        return Estimate(whole, None, drivers, withheld, opinion=opinion)
    scores = (item.id for item in seen.evidence if item.group in ("cognition", "function"))
    uncalibrated = tuple(name for name in scores if name not in config.calibrated_on)
    return Estimate(whole, calibration.plausible(whole), drivers, withheld, uncalibrated, opinion)


def _opinion(whole: Probabilities, without_scan: Probabilities | None, seen: Case, config: EstimatorConfig) -> Opinion:
    """A stage is plausible if it is so with the scan or without it."""
    if config.calibration is None:
        return Opinion(whole, without_scan)
    proven = any(item.group == "cognition" and item.id in config.calibrated_on for item in seen.evidence)
    plausible = {*config.calibration.plausible(whole), *config.calibration.plausible(without_scan or whole)}
    return Opinion(whole, without_scan, tuple(stage for stage in STAGES if stage in plausible), proven)


def _has_read_the_scores(seen: Case, case: Case) -> bool:
    """Whether it read a rated test, and missed no impaired score besides the CDR, of which it is a second opinion."""
    scores = [item for item in case.evidence if item.group in ("cognition", "function") and item.status != "unrated"]
    missed = [item for item in scores if item not in seen.evidence and item.id not in CDR]
    read_a_test = any(item.group == "cognition" and item in seen.evidence for item in scores)
    return read_a_test and all(item.status == "normal" for item in missed)
