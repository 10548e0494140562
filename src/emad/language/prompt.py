"""A case as the text encoder reads it: a line for each evidence item, with its value also as a number."""

import math
from collections.abc import Collection, Iterator
from statistics import NormalDist, fmean

from emad.catalogue import MEASURES
from emad.catalogue.measure import Text
from emad.catalogue.structures import IMAGING
from emad.catalogue.variables import TESTS, VARIABLES
from emad.clinical.assessment import Assessment
from emad.clinical.choice import likeliest
from emad.clinical.items import is_users_own, present
from emad.core.evidence import Evidence, Items
from emad.core.report import Framework
from emad.language.conclusions import WORDINGS

# A typical value and spread in a memory clinic, which bring each number near the range -2 to 2.
_SCALES = {row.id: row.typical for row in VARIABLES.values() if row.typical}
_TYPICAL_PG_ML = {row.id: row.typical_level for row in VARIABLES.values() if row.typical_level}
_PAIRED = tuple(row.id for row in IMAGING.values() if row.paired and row.estimator_input)
VALUE_NAMES = (*_SCALES, "sex", "apoe", *_TYPICAL_PG_ML, *_PAIRED)
ESTIMATOR_INPUTS = frozenset(row.id for row in MEASURES.values() if row.estimator_input)
_DIAGNOSES = tuple(row.id for row in VARIABLES.values() if row.is_diagnosis)
_EXACT = ("mmse", "cdr", "cdr_sb", "faq")  # the staging table turns on their exact values

TOPICS_OF_VISITS = ("course", "change")  # their sentences are always written by rule


def is_model_input(item: Evidence, measures: Collection[str] = MEASURES) -> bool:
    """A network is shown only the `measures` that it was trained on, nothing of other visits, and no diagnosis."""
    is_of_this_visit = not item.earlier and item.group != "change"
    return item.measure in measures and is_of_this_visit and not is_users_own(item) and item.id not in _DIAGNOSES


def clinical_lines(case: Assessment, age_is_trained: bool, measures: Collection[str]) -> list[tuple[str, float]]:
    lines = [(_text(item), _number(item)) for item in case.items.values() if is_model_input(item, measures)]
    lines += [(f"{group}_{status}", 0.0) for group, status in case.biomarkers]
    return lines if age_is_trained else [*lines, ("age_untrained", 0.0)]


def instruction(framework: Framework, told: Assessment | None = None) -> str:
    """A decoder that is `told` the estimate learns its choice where the scores leave one, and whether it is firm."""
    text = f"<sMRI><clinical>Criteria: {framework}\n"
    if told is None or not told.staging.allowed:
        return text
    favoured = likeliest(told.choice.shares) if told.choice.shares else None
    is_firm = told.stage != "Undetermined" and not told.choice.disputed
    return f"{text}Estimate:{f' {favoured}' if favoured else ''} {'firm' if is_firm else 'doubtful'}\n"


def told_conclusions(case: Assessment, measures: Collection[str]) -> str:
    """What the rules concluded, by name. The decoder must still word each conclusion, and report the evidence."""
    return f"Conclusions:{''.join(_told(case, measures))}\n"


def _told(case: Assessment, measures: Collection[str]) -> Iterator[str]:
    """A conclusion whose sentence lists evidence comes with that evidence, or not at all if some is not shown."""
    for conclusion in case.conclusions:
        if conclusion.topic in ("history", *TOPICS_OF_VISITS):  # the decoder reads the history for itself
            continue
        wording = WORDINGS[conclusion.topic][conclusion.name]
        listed = present(case.items, conclusion.evidence) if "{values}" in wording or "{names}" in wording else []
        if all(is_model_input(item, measures) for item in listed):
            words = dict.fromkeys(filter(None, [conclusion.stage, *(item.doubt for item in listed)]))
            yield " ".join(["", f"{conclusion.topic}_{conclusion.name}", *words])
            yield from (f"{{{item.id}}}" for item in listed)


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


def evidence_text(item: Evidence) -> str:
    """An item as the grounder reads it."""
    return f"{item.name} {item.status}"


def _text(item: Evidence) -> str:
    if isinstance(item.value, str):
        is_free_text = isinstance(VARIABLES[item.measure].values, Text)
        return item.id if is_free_text else f"{item.id} {item.value}"
    state: str = item.status
    # Whether a cut-off exists decides what the report asks for.
    state += " bounded" if item.status == "unrated" and item.cutoff_source else ""
    return f"{item.id} {state}" + (f" {item.value:g}" if item.id in _EXACT else "")


def _value(item: Evidence, items: Items) -> float:
    if item.id in _TYPICAL_PG_ML:
        # An unnamed assay is read as that of the cohort that the shipped model learnt CSF from.
        assay = str(items["csf_assay"].value) if "csf_assay" in items else "innotest"
        return 2 * math.log(float(item.value) / VARIABLES[item.id].assay_levels[assay])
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
