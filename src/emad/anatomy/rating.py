"""Volumes and their ratios as evidence, each rated against the norms or by a published cut-off.

The cut-offs are for the white-matter lesions and the Evans index.
"""

import operator
from bisect import bisect
from collections.abc import Mapping
from statistics import NormalDist, mean
from typing import Any

from emad.anatomy.norms import Norms, Volumes, is_lobe
from emad.catalogue.measure import SIDES, Direction, Side
from emad.catalogue.structures import IMAGING, REGIONS, VOLUMES
from emad.core.evidence import PERCENTILE_LIMITS, Evidence, Status
from emad.core.visit import Visit

# Brix's limits, for ages under 70, 70 to 74, 75 to 79, and 80 or over. They were set on people aged 65 to 84.
_EVANS_AGES = (70, 75, 80)
_EVANS_LIMITS = {"male": (0.34, 0.36, 0.37, 0.37), "female": (0.32, 0.33, 0.34, 0.36)}
_USUAL_EVANS_LIMIT = 0.3  # which 29% of healthy older people pass
# Fazekas 3 begins at 17.1 mL on FLAIR (Joo). T1 shows 0.65 of FLAIR's volume, and Fazekas 2 begins there at 0.321% of
# the head (Cedres), which is 4.8 mL in a head of 1500 mL.
_FAZEKAS_3_ML, _FAZEKAS_2_ML = 11, 5
Doubts = Mapping[str, str]  # by evidence id: why a volume cannot be trusted, such as "motion"

# Percentiles, by the direction that is worse. Many measures are rated, and at the usual 5th percentile a third of
# healthy people would have one abnormal. So only the hippocampus, which decides N, keeps it.
_LIMITS = {"low": (2.0, 10.0), "high": (98.0, 90.0), None: (1.0, 99.0)}
_HIPPOCAMPUS_LIMITS = (5.0, 10.0)
# An abnormal lobe counts towards N as well, and there are eight of them.
_LOBE_LIMITS = (0.1, 2.0)
_RULES = {
    "low": "abnormal at percentile {:g} or lower, borderline up to {:g}",
    "high": "abnormal at percentile {:g} or higher, borderline from {:g}",
    None: "200 × (left − right) / (left + right); abnormal at percentile {:g} or lower, or {:g} or higher",
}


def imaging_evidence(
    volumes: Volumes, sides_known: bool, visit: Visit, norms: Norms, doubts: Doubts | None = None
) -> list[Evidence]:
    """Each side's volumes or, where the sides are a guess, their totals."""
    z_scores = norms.z_scores(volumes, visit.age, visit.sex) if visit.age and norms.covers(visit.age) else {}
    return [
        item.model_copy(update=_rating(item, z_scores.get(item.id), visit, norms, doubts or {}))
        for item in _unrated_evidence(volumes, sides_known)
    ]


def _unrated_evidence(volumes: Volumes, sides_known: bool) -> list[Evidence]:
    sides: tuple[Side | None, ...] = SIDES if sides_known else (None,)
    items = []
    for row in VOLUMES.values():
        for side in sides if row.paired else (None,):
            if (volume_ml := volumes.get(row.evidence_id(side))) is not None:
                decimals = 3 if volume_ml < 1 else 2 if volume_ml < 100 else 0
                items.append(_item(row.id, side, round(volume_ml, decimals)))
    for side in sides:
        hippocampus, horn = (IMAGING[measure].evidence_id(side) for measure in ("hippocampus", "temporal_horn"))
        occupancy = _percent(volumes[hippocampus], volumes[hippocampus] + volumes[horn])
        items.append(_item("hippocampal_occupancy", side, occupancy, (hippocampus, horn)))
    if sides_known:
        left, right = "hippocampus_left", "hippocampus_right"
        asymmetry = _percent(volumes[left] - volumes[right], (volumes[left] + volumes[right]) / 2)
        items.append(_item("hippocampal_asymmetry", None, asymmetry, (left, right)))
    if "evans_index" in volumes:
        ventricles = tuple(IMAGING["lateral_ventricle"].evidence_id(side) for side in sides)
        items.append(_item("evans_index", None, round(volumes["evans_index"], 2), ventricles))
    return items


def _percent(part: float, whole: float) -> float:
    """Nothing may be left of a resected structure. Adding zero turns −0.0 into 0.0."""
    return round(100 * part / whole, 1) + 0.0 if whole else 0.0


def _item(measure: str, side: Side | None, value: float, derived_from: tuple[str, ...] = ()) -> Evidence:
    row = IMAGING[measure]
    return Evidence(
        id=row.evidence_id(side),
        name=row.evidence_name(side),
        group=row.group,
        value=value,
        unit=row.unit,
        marker=row.marker,
        labels=REGIONS.get(row.evidence_id(side), ()),
        derived_from=derived_from,
    )


def _rating(item: Evidence, z_score: float | None, visit: Visit, norms: Norms, doubts: Doubts) -> dict[str, Any]:
    """The fields that rate an item. Where it cannot be rated, `cutoff` says why."""
    for name in (item.id, *item.derived_from):  # a ratio is in doubt if either of its volumes is
        if cause := doubts.get(name):
            return {"doubt": cause, "cutoff": f"the measurement is in doubt because of {cause}"}
    if item.measure in ("white_matter_lesions", "evans_index"):
        return _by_cutoff(item, visit.age, visit.sex) if visit.age else {"cutoff": "no age was given"}
    if not IMAGING[item.measure].normed:
        return {}
    if z_score is not None:
        return _by_percentile(item, z_score, norms)
    if norms.covers(visit.age):
        return {"cutoff": "the norms do not cover this measure"}
    span = f"from {norms.ages[0]:g} to {norms.ages[1]:g}"
    if not visit.age:
        return {"cutoff": f"the norms need an age {span}"}
    older_or_younger = "older" if visit.age > norms.ages[1] else "younger"
    return {"cutoff": f"this person is {older_or_younger} than the norms, whose ages run {span}"}


def _by_cutoff(item: Evidence, age: float, sex: str | None) -> dict[str, Any]:
    if item.measure == "evans_index":
        band = bisect(_EVANS_AGES, age)
        abnormal = round(mean(limits[band] for name, limits in _EVANS_LIMITS.items() if sex in (name, None)), 3)
        borderline, source = _USUAL_EVANS_LIMIT, "Brix 2017"
        rule = f"abnormal above {abnormal:g} for this age and sex, borderline above {borderline:g}"
    else:
        abnormal, borderline = _FAZEKAS_3_ML, _FAZEKAS_2_ML
        source = "after Joo 2022 and Cedres 2020"
        rule = f"abnormal above {abnormal} mL (about Fazekas 3), borderline above {borderline} mL (Fazekas 2)"
    value = float(item.value)
    status = "abnormal" if value > abnormal else "borderline" if value > borderline else "normal"
    rating = {"status": status, "direction": None if status == "normal" else "high", "limits": (abnormal, borderline)}
    return rating | {"cutoff": rule, "cutoff_source": source}


def _by_percentile(item: Evidence, z_score: float, norms: Norms) -> dict[str, Any]:
    exact = 100 * NormalDist().cdf(z_score)
    percentile = min(max(round(exact, 0 if 1 <= exact <= 99 else 1), PERCENTILE_LIMITS[0]), PERCENTILE_LIMITS[1])
    worse = IMAGING[item.measure].worse
    limits = _percentile_limits(item)
    source = norms.cortex.source if norms.cortex and is_lobe(item.id) else norms.source
    status = _status(percentile, worse, limits)
    direction = None if status == "normal" else "low" if percentile < 50 else "high"
    rating = {"percentile": percentile, "status": status, "direction": direction, "limits": limits}
    return rating | {"cutoff": _RULES[worse].format(*limits), "cutoff_source": source}


def _percentile_limits(item: Evidence) -> tuple[float, float]:
    if item.marker == "N":
        return _HIPPOCAMPUS_LIMITS
    return _LOBE_LIMITS if is_lobe(item.id) else _LIMITS[IMAGING[item.measure].worse]


def _status(percentile: float, worse: Direction | None, limits: tuple[float, float]) -> Status:
    first, second = limits
    if worse is None:
        return "normal" if first < percentile < second else "abnormal"
    beyond = operator.le if worse == "low" else operator.ge
    return "abnormal" if beyond(percentile, first) else "borderline" if beyond(percentile, second) else "normal"
