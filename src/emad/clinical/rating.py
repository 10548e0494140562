"""A visit's values as evidence, each rated against its cut-off or, for memory tests and Trails, against norms."""

import math
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike

from emad.catalogue.measure import Choice, LaboratoryValue, Variable
from emad.catalogue.variables import MTA, VARIABLES
from emad.clinical.change import beyond_noise
from emad.clinical.cutoffs import BORDERLINE_MARGIN, Cutoff, Cutoffs
from emad.core.evidence import Evidence, Items
from emad.core.visit import Reading, Visit

# Poor kidney function raises blood markers by up to about a half (Bornhorst et al. 2025, PMC11744813).
# So it cannot explain twice the cut-off, unless it is very poor. Both figures are emad's own.
BEYOND_KIDNEYS_TIMES_CUTOFF = 2
BEYOND_KIDNEYS_FROM_EGFR = 30
MTA_ABNORMAL_ALONE = 3  # moderate loss on one side is abnormal at any age, whatever the other side shows
IMPAIRED_Z, BORDERLINE_Z = -1.5, -1.0
NEAR_LIMIT_Z = -2.5  # an impaired score above this is within noise of its limit; emad's own figure
USUAL_SCHOOLING_YEARS = 12  # stands in where it is not known
_STORY_DELAY_MINUTES = 25
_HIGHEST_SCORE = 600


@dataclass(frozen=True)
class Regression:
    """A test's norms for age, sex and schooling."""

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


# The coefficients are as the R package NpsychBatteryNorms gives them. All three samples were US volunteers.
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


def clinical_evidence(visit: Visit, cutoffs: Cutoffs) -> list[Evidence]:
    own = {name: _own_variable(rule) for name, rule in cutoffs.new_markers.items()}
    items = {}
    for name, variable in (VARIABLES | own).items():
        given = visit.markers.get(name) if name in own else _given(visit, name)
        value = given or _ratio(variable, visit)
        if value is None:
            continue
        item = Evidence(
            id=name,
            name=variable.name,
            group=variable.group,
            value=value if isinstance(value, str) else value.value,
            bound=None if isinstance(value, str) else value.bound,
            unit=variable.unit,
            marker=variable.marker,
            derived_from=() if given else variable.ratio_of or (),
            origin=visit.origins.get(name),
        )
        items[name] = _rated_word(item, variable) if isinstance(value, str) else _rated(item, variable, visit, cutoffs)
    return [_beside_others(item, items) for item in items.values()]


def _own_variable(rule: Cutoff) -> Variable:
    return Variable(
        id=rule.id,
        name=rule.name or rule.id,
        group="cognition" if rule.test else "biomarker",
        unit=rule.unit,
        worse=rule.direction,
        marker=rule.marker,
        values=LaboratoryValue(-math.inf, math.inf),
    )


def _given(visit: Visit, name: str) -> Reading | str | None:
    value = visit.value(name)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return Reading(value=value) if isinstance(value, int | float) else value


def _ratio(variable: Variable, visit: Visit) -> Reading | None:
    """None where a part is missing, or where both are censored the same way, which leaves the ratio unbounded."""
    if variable.ratio_of is None:
        return None
    above, below = (visit.value(part) for part in variable.ratio_of)
    if not (isinstance(above, Reading) and isinstance(below, Reading)) or (above.bound and above.bound == below.bound):
        return None
    bound = above.bound or {None: None, "<": ">", ">": "<"}[below.bound]
    return Reading.model_validate({"value": float(f"{above.value / below.value:.3g}"), "bound": bound})


def _rated_word(item: Evidence, variable: Variable) -> Evidence:
    if not isinstance(choice := variable.values, Choice):
        return item
    words = {"abnormal": choice.abnormal, "borderline": choice.borderline, "normal": choice.normal}
    status = next((status for status in words if item.value in words[status]), "unrated")
    if status == "unrated" and choice.abnormal:  # the rule is about the other words
        return item
    return item.model_copy(update={"status": status, "cutoff": choice.rule, "cutoff_source": choice.source})


def _rated(item: Evidence, variable: Variable, visit: Visit, cutoffs: Cutoffs) -> Evidence:
    named = visit.value(variable.assay) if variable.assay else None
    assay = str(named) if named else None
    rules = cutoffs.fitting(item.id, assay, visit)
    rule = rules[0] if rules else _normed_cutoff(item.id, visit)
    if rule is None:
        return item.model_copy(update={"cutoff": _why_unrated(variable, assay, visit)})
    value = float(item.value)
    low, high = {None: (value, value), "<": (0.0, value), ">": (value, math.inf)}[item.bound]
    # The eGFR is a whole number that is read against 60 as it stands.
    has_margin = variable.group == "biomarker" and rule.grey_zone is None and item.id != "egfr"
    margin = BORDERLINE_MARGIN if has_margin else None
    status = rule.status(low, high, margin)
    # A user's cut-off that says nothing of marked impairment leaves that to the default.
    marking = next((each for each in rules if each.marked), rule)
    rating = {
        "status": status,
        "marked": status == "abnormal" and marking.is_marked(value),
        "marked_limit": marking.marked_limit,
        "near_limit": status == "abnormal" and _is_near_limit(value, variable, rule, visit),
        "direction": rule.direction if status in ("abnormal", "borderline") else None,
        "worse": rule.direction,
        "cutoff": rule.describe(margin) + ("; the bound does not settle it" if status == "unrated" else ""),
        "limits": rule.limits,
        "margin": margin,
        "cutoff_source": rule.source,
    }
    return item.model_copy(update=rating)


def _normed_cutoff(name: str, visit: Visit) -> Cutoff | None:
    """This person's own cut-off, in whole points or seconds. None without an age that the norms cover."""
    norm = NORMS.get(name)
    if norm is None or visit.age is None or visit.age >= norm.unrated_from_age:
        return None
    scores = np.arange(_HIGHEST_SCORE)
    z_scores = _z_score(name, scores, visit)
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


def _z_score(name: str, score: ArrayLike, visit: Visit) -> np.ndarray:
    """Negative is worse, whichever way the test is scored."""
    norm = NORMS[name]
    schooling = USUAL_SCHOOLING_YEARS if visit.education_years is None else visit.education_years
    age, male = max(visit.age or 0, norm.youngest), {"male": 1, "female": 0, None: 0.5}[visit.sex]
    predicted = norm.constant + norm.male * male + norm.age * age + norm.age_squared * age**2
    predicted += norm.schooling * schooling
    scaled = np.searchsorted(norm.scaled_from, score, "right") if norm.scaled_from else np.asarray(score)
    return (1 if VARIABLES[name].worse == "low" else -1) * (scaled - predicted) / norm.residual_sd


def _is_near_limit(score: float, variable: Variable, rule: Cutoff, visit: Visit) -> bool:
    if variable.group != "cognition":
        return False
    if variable.id in NORMS and visit.age is not None:
        return bool(_z_score(variable.id, score, visit) > NEAR_LIMIT_Z)
    return variable.noise is not None and not beyond_noise(score - rule.limits[0], variable.noise.size)


def _why_unrated(variable: Variable, assay: str | None, visit: Visit) -> str | None:
    if variable.group == "person":
        return None
    if variable.worse is None:
        return "read only as part of a ratio"
    if variable.id == "plasma_nfl":
        return "its cut-offs need the age, and are for the Simoa assay alone"
    if variable.assay:
        return f"no cut-off for {assay}" if assay else "no assay was named"
    if variable.id in NORMS:
        oldest = NORMS[variable.id].unrated_from_age
        return "its norms need the age" if visit.age is None else f"its norms end at age {oldest:g}"
    return "no accepted cut-off"


def _beside_others(item: Evidence, items: Items) -> Evidence:
    """An abnormal result that another value weakens is only borderline."""
    if item.status != "abnormal":
        return item
    if _may_come_from_kidneys(item, items.get("egfr")):
        reason = "a low eGFR raises it"
    elif _is_mild_on_one_side(item, items):
        reason = "the mean of the two sides is under the limit"
    else:
        return item
    return item.model_copy(update={"status": "borderline", "cutoff": f"{item.cutoff}; borderline, because {reason}"})


def _is_mild_on_one_side(item: Evidence, items: Items) -> bool:
    is_mild_mta = item.id in MTA and item.group == "radiology" and float(item.value) < MTA_ABNORMAL_ALONE
    return is_mild_mta and fmean(float(items[side].value) for side in MTA if side in items) < item.limits[0]


def _may_come_from_kidneys(item: Evidence, egfr: Evidence | None) -> bool:
    is_blood_marker = item.id in VARIABLES and VARIABLES[item.id].specimen == "plasma"
    if not is_blood_marker or egfr is None or egfr.status != "abnormal":
        return False
    is_far_above = bool(item.limits) and float(item.value) >= BEYOND_KIDNEYS_TIMES_CUTOFF * item.limits[0]
    return not is_far_above or egfr.bound == "<" or float(egfr.value) < BEYOND_KIDNEYS_FROM_EGFR
