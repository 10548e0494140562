"""A case's evidence as the text and the scaled numbers that the decoder, the estimator and the grounder read.

A prompt has the instruction, and for each item a line and its distances from its limits.
The lines hold no status, A/T/N, estimate or conclusion. The decoder reaches those itself.
"""

import math
from collections.abc import Collection, Sequence
from statistics import NormalDist, fmean

from emad.catalogue import MEASURES
from emad.catalogue.measure import Text
from emad.catalogue.structures import IMAGING
from emad.catalogue.variables import EITHER_ELECSYS, STORED_ASSAYS, TESTS, VARIABLES
from emad.clinical.assessment import Assessment
from emad.clinical.biomarkers import PRION_TOTAL_TAU
from emad.clinical.items import is_users_own
from emad.clinical.scores import FUNCTION_LIMITS
from emad.clinical.staging import MMSE_SUGGESTS_DEMENTIA_UNDER, SEVERE_DEPRESSION_FROM
from emad.core.evidence import Evidence, Items
from emad.core.report import Framework

# A typical value and spread in a memory clinic, which bring each number near the range -2 to 2.
_SCALES = {row.id: row.typical for row in VARIABLES.values() if row.typical}
_TYPICAL_PG_ML = {row.id: row.typical_level for row in VARIABLES.values() if row.typical_level}
_PAIRED = tuple(row.id for row in IMAGING.values() if row.paired and row.estimator_input)
VALUE_NAMES = (*_SCALES, "sex", "apoe", *_TYPICAL_PG_ML, *_PAIRED)
ESTIMATOR_INPUTS = frozenset(row.id for row in MEASURES.values() if row.estimator_input)
_DIAGNOSES = tuple(row.id for row in VARIABLES.values() if row.is_diagnosis)
_LIMITS_OF_THE_CRITERIA: dict[str, tuple[float, ...]] = {  # besides those that rate the value
    **FUNCTION_LIMITS,
    "mmse": (MMSE_SUGGESTS_DEMENTIA_UNDER,),
    "gds15": (SEVERE_DEPRESSION_FROM,),
    "csf_ttau": (PRION_TOTAL_TAU,),
}


def is_model_input(item: Evidence, measures: Collection[str] = MEASURES) -> bool:
    """A network is shown only the `measures` that it was trained on, nothing of other visits, and no diagnosis."""
    is_of_this_visit = not item.earlier and item.group != "change"
    return item.measure in measures and is_of_this_visit and not is_users_own(item) and item.id not in _DIAGNOSES


def clinical_line(item: Evidence) -> tuple[str, float]:
    """Its id, with its word if it is one, and its value as a number near the range -2 to 2."""
    if isinstance(item.value, str):
        return item.id if isinstance(VARIABLES[item.measure].values, Text) else f"{item.id} {item.value}", 0.0
    words = [item.id, item.bound, "doubt" if item.doubt else None, f"{item.value:g}" if item.id == "cdr" else None]
    return " ".join(filter(None, words)), _number(item)


def distances(item: Evidence) -> list[float]:
    """For each of five limits: whether the item has it, and its relative distance d as sign(d), tanh(15 d), tanh(2 d).

    A positive distance lies on the worse side.
    """
    value, limits = _value_and_limits(item)
    sign = -1 if (item.worse or MEASURES[item.measure].worse) == "low" else 1
    features: list[float] = []
    for limit in limits:
        d = 0.0 if limit is None else round(sign * (value - limit) / (abs(limit) or 1), 9)
        features += [float(limit is not None), (d > 0) - (d < 0), math.tanh(15 * d), math.tanh(2 * d)]
    return features


def _value_and_limits(item: Evidence) -> tuple[float, Sequence[float | None]]:
    """The number that is rated, which for a volume is its percentile, and its five limits. A word has none.

    They are the cut-off, the borderline range's edge towards normal, its other edge, and two that the criteria turn on.
    """
    value = item.rated_value
    if isinstance(value, str):
        return 0.0, [None] * 5
    cutoff, *zone = item.limits or (None,)
    if item.margin and cutoff is not None:
        zone = [cutoff * (1 - item.margin), cutoff * (1 + item.margin)]
    edges = zone[::-1] if item.worse == "low" else zone
    further = [*filter(None, [item.marked_limit]), *_LIMITS_OF_THE_CRITERIA.get(item.id, ())]
    return value, [cutoff, *[*edges, None, None][:2], *[*further, None, None][:2]]


def instruction(framework: Framework) -> str:
    return f"<sMRI><clinical>Criteria: {framework}\n"


def results_in_words(evidence: Sequence[Evidence]) -> str:
    """The evidence as text for the prompt. Prose has ordinary numbers, and a fused vector cannot carry their digits."""
    return "".join(f"{_in_words(item)}\n" for item in evidence)


def _in_words(item: Evidence) -> str:
    """With the side of each limit that it lies on, since a small language model is slow to learn to compare digits."""
    value, limits = _value_and_limits(item)
    distinct = dict.fromkeys(round(limit, 9) for limit in limits if limit is not None)
    sides = ", ".join(f"{'over' if value > each else 'under' if value < each else 'at'} {each:g}" for each in distinct)
    written = item.value if isinstance(item.value, str) else f"{item.bound or ''}{item.value:.10g}"
    return " ".join(filter(None, [item.name, written, item.percentile_text, sides and f"({sides})"]))


def lines_with_statuses(assessment: Assessment) -> list[tuple[str, float]]:
    """What the estimator of a model folder of 0.3.0 or earlier was trained to read."""
    lines = [(_with_status(item), _number(item)) for item in assessment.items.values() if is_model_input(item)]
    return lines + [(f"{group}_{status}", 0.0) for group, status in assessment.biomarkers]


def _with_status(item: Evidence) -> str:
    if item.id == "csf_assay" and item.value in (*STORED_ASSAYS.values(), EITHER_ELECSYS):
        return "csf_assay elecsys"
    if isinstance(item.value, str):
        return clinical_line(item)[0]
    state = item.status + (" bounded" if item.status == "unrated" and item.cutoff_source else "")
    return f"{item.id} {state}" + (f" {item.value:g}" if item.id in ("mmse", "cdr", "cdr_sb", "faq") else "")


def values(items: Items) -> dict[str, float]:
    """Each variable that has a number, near the range -2 to 2. A structure's two sides are averaged."""
    found: dict[str, list[float]] = {}
    for item in items.values():
        has_number = item.percentile is not None if item.group == "imaging" else item.group != "change"
        if item.measure in VALUE_NAMES and has_number:
            found.setdefault(item.measure, []).append(_value(item, items))
    # Tests measure much the same thing, so beside others each counts for its share. The MMSE is the anchor.
    shared = dict.fromkeys(set(TESTS) - {"mmse"}, len(found.keys() & set(TESTS)))
    return {name: fmean(numbers) / shared.get(name, 1) for name, numbers in found.items()}


def _value(item: Evidence, items: Items) -> float:
    if item.id in _TYPICAL_PG_ML:
        # An unnamed assay is read as that of the cohort that the shipped model learnt CSF from.
        assay = str(items["csf_assay"].value) if "csf_assay" in items else "innotest"
        return 2 * math.log(float(item.value) / VARIABLES[item.id].assay_levels[STORED_ASSAYS.get(assay, assay)])
    if item.id == "apoe":
        return str(item.value).count("4") - str(item.value).count("2") / 2
    return {"female": -0.5, "male": 0.5}[str(item.value)] if item.id == "sex" else _number(item)


def _number(item: Evidence) -> float:
    if item.percentile is not None:
        return NormalDist().inv_cdf(item.percentile / 100) / 1.5
    if item.id in _TYPICAL_PG_ML:
        return 2 * math.log(float(item.value) / _TYPICAL_PG_ML[item.id])
    centre, spread = _SCALES.get(item.id, (None, 1))
    return 0.0 if centre is None else max(-4.0, min(4.0, (float(item.value) - centre) / spread))


def evidence_text(item: Evidence) -> str:
    """An item as the grounder reads it."""
    return f"{item.name} {item.status}"
