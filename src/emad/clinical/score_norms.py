"""Cut-offs for memory tests and Trails, from regression norms for age, sex and schooling.

The coefficients are as the R package NpsychBatteryNorms gives them. All three samples were US volunteers.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from emad.catalogue.variables import VARIABLES
from emad.clinical.cutoffs import Cutoff
from emad.core.visit import Visit

IMPAIRED_Z, BORDERLINE_Z = -1.5, -1.0
NEAR_LIMIT_Z = -2.5  # an impaired score above this is within noise of its limit; emad's own figure
USUAL_SCHOOLING_YEARS = 12  # stands in where it is not known
_STORY_DELAY_MINUTES = 25


@dataclass(frozen=True)
class Regression:
    source: str
    constant: float
    male: float
    age: float
    schooling: float
    residual_sd: float
    age_squared: float = 0.0
    youngest: float = 60  # a younger person is compared with this age, since the line does not hold below it
    unrated_from_age: float = math.inf
    scaled_from: tuple[int, ...] = ()  # where a scaled score is predicted: the least raw score for 1, for 2, …

    def predicted(self, age: float, male: float, schooling: float) -> float:
        age = max(age, self.youngest)
        return (
            self.constant + self.male * male + self.age * age + self.age_squared * age**2 + self.schooling * schooling
        )

    def scaled(self, score: ArrayLike) -> np.ndarray:
        return np.searchsorted(self.scaled_from, score, "right") if self.scaled_from else np.asarray(score)


_UDS3 = "Weintraub et al. 2018, PMID 29240561"
NORMS = {
    "logical_memory_delayed": Regression(
        f"Shirk et al. 2011, PMID 22078663, for a delay of {_STORY_DELAY_MINUTES} minutes",
        constant=9.132 - 0.02285 * _STORY_DELAY_MINUTES,
        male=-1.387,
        age=-0.02623,
        schooling=0.4078,
        residual_sd=4.059,
    ),
    "craft_story_delayed": Regression(
        _UDS3, constant=17.201, male=-0.523, age=-0.099, schooling=0.319, residual_sd=4.118
    ),
    "ravlt_immediate": Regression(
        "Stricker et al. 2021, PMID 32815494",
        constant=10.205,
        male=-2.069,
        age=0.06967,
        age_squared=-0.001441,
        schooling=0.2076,
        residual_sd=2.357,
        youngest=30,
        scaled_from=(15, 18, 21, 24, 26, 28, 31, 34, 37, 41, 44, 48, 51, 55, 58, 62, 64, 66, 68, 69),
    ),
    "trails_a": Regression(
        _UDS3, constant=10.231, male=-0.029, age=0.447, schooling=-0.731, residual_sd=10.76, unrated_from_age=85
    ),
    "trails_b": Regression(
        _UDS3, constant=40.652, male=-1.576, age=1.635, schooling=-4.651, residual_sd=41.09, unrated_from_age=85
    ),
}
_HIGHEST_SCORE = 600


def normed_cutoff(name: str, visit: Visit) -> Cutoff | None:
    """This person's own cut-off, in whole points or seconds. None without an age that the norms cover."""
    norm = NORMS.get(name)
    if norm is None or visit.age is None or visit.age >= norm.unrated_from_age:
        return None
    scores = np.arange(_HIGHEST_SCORE)
    z_scores = z_score(name, scores, visit)
    impaired, borderline = (scores[z_scores <= most].tolist() for most in (IMPAIRED_Z, BORDERLINE_Z))
    if VARIABLES[name].worse == "low":
        limit = max(impaired, default=0)  # no recall at all is impaired, however little the norms expect
        abnormal, grey_zone = f"<= {limit}", (limit + 1, max(borderline, default=0))
    else:
        limit = min(impaired)
        abnormal, grey_zone = f"> {limit - 1}", (min(borderline), limit - 1)
    assumed = f", taking {USUAL_SCHOOLING_YEARS} years of school" if visit.education_years is None else ""
    return Cutoff(
        id=name,
        abnormal=abnormal,
        grey_zone=grey_zone if grey_zone[0] <= grey_zone[1] else None,
        source=f"z of {IMPAIRED_Z:g} for age, sex and schooling{assumed}: {norm.source}",
    )


def z_score(name: str, score: ArrayLike, visit: Visit) -> np.ndarray:
    """Negative is worse, whichever way the test is scored."""
    norm = NORMS[name]
    schooling = USUAL_SCHOOLING_YEARS if visit.education_years is None else visit.education_years
    predicted = norm.predicted(visit.age or 0, {"male": 1, "female": 0, None: 0.5}[visit.sex], schooling)
    return (1 if VARIABLES[name].worse == "low" else -1) * (norm.scaled(score) - predicted) / norm.residual_sd


def why_not_normed(name: str, visit: Visit) -> str:
    return "its norms need the age" if visit.age is None else f"its norms end at age {NORMS[name].unrated_from_age:g}"
