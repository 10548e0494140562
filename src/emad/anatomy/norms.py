"""Norms: the curves that are fitted to healthy controls, and a volume's z-score for age, sex and head size.

They hold only for the segmenter on whose scale they were fitted.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from emad.catalogue import measure_and_side
from emad.catalogue.measure import SIDES
from emad.catalogue.structures import IMAGING, LOBES
from emad.core.errors import ModelError

Volumes = Mapping[str, float]  # by evidence id: mL, and perhaps the Evans index
LEAST_CONTROLS = 30
# The least measurement error that a spread allows for, as a log ratio. One side's hippocampus differs from another
# tool's by 7 to 8% on IXI's scans, and older people's mean lies 3% apart between its scanner and OASIS's.
LEAST_ERROR = 0.06
# The same for a lobe beside the rest of the cortex, and for the level of the cortex as a whole.
LEAST_LOBE_ERROR, LEAST_LEVEL_ERROR = 0.03, 0.04
_SIDED_LOBES = tuple(IMAGING[lobe].evidence_id(side) for lobe in LOBES for side in SIDES)
_LEVEL_QUANTILE = 0.7  # of the eight lobes: up to five can shrink without lowering it
_HEALTHY_LEVELS = 2  # standard deviations
_SPAN_FOR_A_CURVE = 30  # years; over a shorter span the effect of age is a straight line


@dataclass(frozen=True)
class Control:
    age: float
    sex: str | None
    volumes: Volumes


class Curve(BaseModel):
    """A measure's mean over the terms of `_terms`, and its log spread as a line in age."""

    mean: tuple[float, ...]
    log_spread: tuple[float, float]

    def shifted(self, by: float) -> "Curve":
        return Curve(mean=(self.mean[0] + by, *self.mean[1:]), log_spread=self.log_spread)


class CortexNorms(BaseModel):
    """What the lobes' curves need besides.

    A scanner makes all of the cortex look thicker or thinner. So the lobes are rated against the scan's own level: the
    log ratio of its better preserved lobes to their expected volumes. A level too low for a healthy person is loss.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    source: str
    segmenter: str  # the cortex segmenter's checksum
    level_mean: float  # among the controls
    level_spread: float
    slopes: dict[str, float]  # by evidence id: how much of the level a lobe follows. The thick temporal cortex, least


class Norms(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format_version: Literal[1] = 1
    source: str
    segmenter: str  # checksum
    controls: int
    ages: tuple[float, float]
    curves: dict[str, Curve]
    cortex: CortexNorms | None = None  # with it, `curves` has the lobes

    @classmethod
    def read(cls, path: Path) -> "Norms":
        try:
            return cls.model_validate_json(path.read_bytes())
        except (OSError, ValidationError):
            raise ModelError(f"{path} is not a readable norms file, such as `emad norms` writes.") from None

    @classmethod
    def fit(cls, controls: Sequence[Control], source: str, segmenter: str) -> "Norms":
        if len(controls) < LEAST_CONTROLS:
            raise ModelError(f"Norms need {LEAST_CONTROLS} controls or more, and there are {len(controls)}.")
        ages, design = np.array([control.age for control in controls]), _design(controls)
        rows = [normed_scale(control.volumes) for control in controls]
        shared = [name for name in rows[0] if not is_lobe(name) and all(name in row for row in rows)]
        curves = {name: _fit(design, np.array([row[name] for row in rows]), np.ptp(ages)) for name in shared}
        return cls(source=source, segmenter=segmenter, controls=len(rows), ages=(ages.min(), ages.max()), curves=curves)

    def with_lobes(self, controls: Sequence[Control], people: str, segmenter: str) -> "Norms":
        """With curves for the lobes, if enough of the controls have them. `people` says who the controls are."""
        controls = [control for control in controls if has_lobes(control.volumes)]
        if len(controls) < LEAST_CONTROLS:
            return self
        design, span = _design(controls), np.ptp([control.age for control in controls])
        rows = [normed_scale(control.volumes) for control in controls]
        logs = {name: np.array([row[name] for row in rows]) for name in rows[0] if is_lobe(name)}
        residuals = {name: values - design @ _fit(design, values, span).mean for name, values in logs.items()}
        levels = np.quantile([residuals[name] for name in _SIDED_LOBES], _LEVEL_QUANTILE, axis=0)
        centred = levels - levels.mean()
        slopes = {name: np.linalg.lstsq(centred[:, None], residuals[name])[0].item() for name in logs}
        curves = {name: _fit(design, values - slopes[name] * centred, span) for name, values in logs.items()}
        cortex = CortexNorms(
            source=f"{len(controls)} {people}",
            segmenter=segmenter,
            level_mean=round(levels.mean(), 5),
            level_spread=round(levels.std(), 5),
            slopes={name: round(slope, 5) for name, slope in slopes.items()},
        )
        return self.model_copy(update={"curves": self.curves | curves, "cortex": cortex})

    def without_lobes(self) -> "Norms":
        curves = {name: curve for name, curve in self.curves.items() if not is_lobe(name)}
        return self.model_copy(update={"curves": curves, "cortex": None})

    def for_cortex_segmenter(self, checksum: str | None) -> "Norms":
        """Lobes that another cortex segmenter measured are left out, so that this one's are given as plain volumes."""
        return self.without_lobes() if self.cortex and self.cortex.segmenter != checksum else self

    def at_level_of(self, volumes: Volumes, age: float, sex: str | None) -> "Norms":
        """These norms for one scan: the lobes' curves are moved to its level, as far as a healthy person's can lie."""
        if not (self.cortex and has_lobes(volumes)):
            return self.without_lobes()
        logs = normed_scale(volumes)
        residuals = [logs[name] - self.expected(name, age, sex, volumes["icv"])[0] for name in _SIDED_LOBES]
        level = float(np.quantile(residuals, _LEVEL_QUANTILE)) - self.cortex.level_mean
        level = max(level, -_HEALTHY_LEVELS * self.cortex.level_spread)
        moved = {name: self.curves[name].shifted(slope * level) for name, slope in self.cortex.slopes.items()}
        return self.model_copy(update={"curves": self.curves | moved})

    def widened(self, measured: Sequence[Control]) -> "Norms":
        """With measurement error added to each spread. It is the excess variance of healthy people whom emad measured.

        Norms from another tool's table know neither emad's errors nor how scanners shift its volumes.
        """
        scores = [self.z_scores(control.volumes, control.age, control.sex) for control in measured]
        ages = np.linspace(*self.ages, 20)
        age_terms = np.array([_terms(age, None, 1500)[:2] for age in ages])
        curves = {}
        for name, curve in self.curves.items():
            spreads = [self.expected(name, each.age, each.sex, each.volumes["icv"])[1] for each in measured]
            # By how much each control's squared residual exceeds the curve's variance.
            excess = [(z[name] ** 2 - 1) * spread**2 for z, spread in zip(scores, spreads, strict=True) if name in z]
            error = max(fmean(excess or [0]), (LEAST_LOBE_ERROR if is_lobe(name) else LEAST_ERROR) ** 2)  # a variance
            widened = np.log(np.exp(age_terms @ curve.log_spread) ** 2 + error) / 2
            log_spread = np.linalg.lstsq(age_terms, widened, rcond=None)[0].round(5)
            curves[name] = Curve(mean=curve.mean, log_spread=tuple(log_spread))
        cortex = self.cortex and self.cortex.model_copy(
            update={"level_spread": round(math.hypot(self.cortex.level_spread, LEAST_LEVEL_ERROR), 5)}
        )
        return self.model_copy(update={"curves": curves, "cortex": cortex})

    def covers(self, age: float | None) -> bool:
        return age is not None and self.ages[0] <= age <= self.ages[1]

    def expected(self, name: str, age: float, sex: str | None, icv_ml: float) -> tuple[float, float]:
        """Mean and standard deviation, on the scale of `normed_scale`."""
        terms, curve = _terms(age, sex, icv_ml), self.curves[name]
        return float(np.dot(curve.mean, terms)), math.exp(np.dot(curve.log_spread, terms[:2]))

    def value_at(self, name: str, z_score: float, age: float, sex: str | None, icv_ml: float) -> float:
        """The volume in mL, or the occupancy in percent, that has this z-score."""
        mean, spread = self.expected(name, age, sex, icv_ml)
        value = math.exp(mean + z_score * spread)
        return 100 * value / (1 + value) if measure_and_side(name)[0] == "hippocampal_occupancy" else value

    def z_scores(self, volumes: Volumes, age: float, sex: str | None) -> dict[str, float]:
        """Of the measures that both the volumes and these norms have."""
        values, norms = normed_scale(volumes), self.at_level_of(volumes, age, sex)
        expected = {name: norms.expected(name, age, sex, volumes["icv"]) for name in values if name in norms.curves}
        return {name: (values[name] - mean) / spread for name, (mean, spread) in expected.items()}


def is_lobe(evidence_id: str) -> bool:
    return measure_and_side(evidence_id)[0] in LOBES


def has_lobes(volumes: Volumes) -> bool:
    return all(name in volumes for name in _SIDED_LOBES)


def normed_scale(volumes: Volumes) -> dict[str, float]:
    """Each measure on the scale where it is near normal: the log of a volume or of a ratio of two.

    The whole brain has no norm. Its share of the head moves by 5% with scanner and skull-stripping, twice its spread
    among healthy people, so a percentile would flag many of them.
    """
    normed = [name for name in volumes if IMAGING[measure_and_side(name)[0]].normed]
    logs = {name: math.log(max(volumes[name], 0.01)) for name in normed}
    for side in (*SIDES, None):
        occupancy, hippocampus, horn = (
            IMAGING[measure].evidence_id(side) for measure in ("hippocampal_occupancy", "hippocampus", "temporal_horn")
        )
        if hippocampus in logs:
            logs[occupancy] = logs[hippocampus] - logs[horn]
    if "hippocampus_left" in logs:
        logs["hippocampal_asymmetry"] = logs["hippocampus_left"] - logs["hippocampus_right"]
    return logs


def _design(controls: Sequence[Control]) -> np.ndarray:
    design = np.array([_terms(control.age, control.sex, control.volumes["icv"]) for control in controls])
    design[:, 1:] *= np.ptp(design[:, 1:], axis=0) > 0  # controls of one sex, or one age, say nothing of its effect
    return design


def _terms(age: float, sex: str | None, icv_ml: float) -> list[float]:
    """An unknown sex lies halfway. The last term lets the loss of tissue speed up after 50."""
    maleness = {"female": -0.5, "male": 0.5, None: 0.0}[sex]
    return [1.0, (age - 60) / 20, maleness, math.log(icv_ml / 1500), (max(age - 50, 0) / 20) ** 1.5]


def _fit(design: np.ndarray, values: np.ndarray, span: float) -> Curve:
    used = design.shape[1] - (span < _SPAN_FOR_A_CURVE)
    spread_terms = design[:, : 1 + (span >= _SPAN_FOR_A_CURVE)]
    spread = np.ones(len(values))
    for _ in range(3):
        mean = np.linalg.lstsq(design[:, :used] / spread[:, None], values / spread, rcond=1e-6)[0]
        # The mean absolute residual, scaled to a normal's deviation, is less moved by a failed segmentation.
        size = np.abs(values - design[:, :used] @ mean) * math.sqrt(math.pi / 2 * len(values) / (len(values) - used))
        size = size.clip(1e-6)
        log_spread = np.log(size.mean()) * np.eye(spread_terms.shape[1])[0]
        for _ in range(20):  # a gamma regression with a log link
            log_spread += np.linalg.lstsq(spread_terms, size / np.exp(spread_terms @ log_spread) - 1, rcond=None)[0]
        spread = np.exp(spread_terms @ log_spread)
    return Curve(
        mean=tuple(np.pad(mean, (0, design.shape[1] - used)).round(5)),
        log_spread=tuple(np.pad(log_spread, (0, 2 - len(log_spread))).round(5)),
    )
