"""A visit's values as evidence, each rated against its cut-off."""

import math
from statistics import fmean

from emad.catalogue.measure import Choice, LaboratoryValue, Variable
from emad.catalogue.variables import MTA, VARIABLES
from emad.clinical.cutoffs import BORDERLINE_MARGIN, Cutoff, Cutoffs
from emad.clinical.score_norms import NEAR_LIMIT_Z, NORMS, normed_cutoff, why_not_normed, z_score
from emad.core.evidence import Evidence, Items, Status
from emad.core.visit import Reading, Visit

# Poor kidney function raises blood markers by up to about a half (Bornhorst et al. 2025, PMC11744813).
# So it cannot explain twice the cut-off, unless it is very poor. Both figures are emad's own.
BEYOND_KIDNEYS_TIMES_CUTOFF, BEYOND_KIDNEYS_FROM_EGFR = 2, 30
MTA_ABNORMAL_ALONE = 3  # moderate loss on one side is abnormal at any age, whatever the other side shows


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
    words: dict[Status, tuple[str, ...]]
    words = {"abnormal": choice.abnormal, "borderline": choice.borderline, "normal": choice.normal}
    status = next((status for status in words if item.value in words[status]), "unrated")
    if status == "unrated" and choice.abnormal:  # the rule is about the other words
        return item
    return item.model_copy(update={"status": status, "cutoff": choice.rule, "cutoff_source": choice.source})


def _rated(item: Evidence, variable: Variable, visit: Visit, cutoffs: Cutoffs) -> Evidence:
    named = visit.value(variable.assay) if variable.assay else None
    assay = str(named) if named else None
    rules = cutoffs.fitting(item.id, assay, visit)
    rule = rules[0] if rules else normed_cutoff(item.id, visit)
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


def _is_near_limit(score: float, variable: Variable, rule: Cutoff, visit: Visit) -> bool:
    if variable.group != "cognition":
        return False
    if variable.id in NORMS and visit.age is not None:
        return bool(z_score(variable.id, score, visit) > NEAR_LIMIT_Z)
    return variable.noise is not None and abs(score - rule.limits[0]) <= variable.noise.size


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
        return why_not_normed(variable.id, visit)
    return "no accepted cut-off"


def _beside_others(item: Evidence, items: Items) -> Evidence:
    """An abnormal result that another value weakens is only borderline."""
    if item.status != "abnormal" or not (reason := _weakened_by(item, items)):
        return item
    return item.model_copy(update={"status": "borderline", "cutoff": f"{item.cutoff}; borderline, because {reason}"})


def _weakened_by(item: Evidence, items: Items) -> str | None:
    if _may_come_from_kidneys(item, items.get("egfr")):
        return "a low eGFR raises it"
    if item.id in MTA and item.group == "radiology" and float(item.value) < MTA_ABNORMAL_ALONE:
        mean = fmean(float(items[side].value) for side in MTA if side in items)
        return "the mean of the two sides is under the limit" if mean < item.limits[0] else None
    return None


def _may_come_from_kidneys(item: Evidence, egfr: Evidence | None) -> bool:
    is_blood_marker = item.id in VARIABLES and VARIABLES[item.id].specimen == "plasma"
    if not is_blood_marker or egfr is None or egfr.status != "abnormal":
        return False
    is_far_above = bool(item.limits) and float(item.value) >= BEYOND_KIDNEYS_TIMES_CUTOFF * item.limits[0]
    return not is_far_above or egfr.bound == "<" or float(egfr.value) < BEYOND_KIDNEYS_FROM_EGFR
