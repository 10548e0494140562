"""The norms, cut-offs and noise bands that a report's values are drawn against."""

import datetime
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from emad.anatomy.norms import Norms
from emad.clinical.change import BANDS, years_between
from emad.clinical.cutoffs import BORDERLINE_MARGIN, Cutoffs
from emad.clinical.variables import VARIABLES
from emad.core.charts import Centiles, Scale, Trend
from emad.core.evidence import Evidence
from emad.core.visit import Visit

CURVE_YEARS = 40
_TOP_SCORES = {"mmse": 30, "moca": 30, "cdr": 3, "cdr_sb": 18, "faq": 30, "adas13": 85, "logical_memory_delayed": 25}


def curves(evidence: Sequence[Evidence], visit: Visit, norms: Norms, icv_ml: float) -> dict[str, Centiles]:
    """For each measure with a percentile, over the years around the person's age that the norms cover."""
    if visit.age is None:
        return {}
    last = min(max(visit.age + CURVE_YEARS / 2, norms.ages[0] + CURVE_YEARS), norms.ages[1])
    ages = np.linspace(max(last - CURVE_YEARS, norms.ages[0]), last, 9).round(1).tolist()

    def line(name: str, percentile: int) -> tuple[float, ...]:
        z_score = NormalDist().inv_cdf(percentile / 100)
        return tuple(round(norms.value_at(name, z_score, age, visit.sex, icv_ml), 3) for age in ages)

    names = [item.id for item in evidence if item.percentile is not None and item.id != "hippocampal_asymmetry"]
    return {name: Centiles(ages=ages, p5=line(name, 5), p50=line(name, 50), p95=line(name, 95)) for name in names}


def scales(evidence: Sequence[Evidence], visit: Visit, cutoffs: Cutoffs) -> dict[str, Scale]:
    found = {}
    for item in evidence:
        assay = VARIABLES[item.id].assay if item.id in VARIABLES else None
        if rule := cutoffs.find(item.id, getattr(visit, assay) if assay else None, visit.education_years):
            value, (cutoff, *zone) = float(item.value), rule.limits
            if item.group == "biomarker":
                zone += [round(cutoff * (1 + sign * BORDERLINE_MARGIN), 9) for sign in (-1, 1)]
            top = _TOP_SCORES.get(item.id) or max(2 * cutoff, 1.15 * value, *zone, 0) or 1
            found[item.id] = Scale(
                span=(round(min(0, 1.15 * value), 9), round(max(top, cutoff), 9)),
                cutoff=cutoff,
                worse=rule.direction,
                borderline=(min(zone), max(zone)) if zone else None,
            )
    return found


def trends(evidence: Sequence[Evidence], before: datetime.date | None, now: datetime.date | None) -> dict[str, Trend]:
    items, found = {item.id: item for item in evidence}, {}
    for change in evidence:
        if (first := change.prior_value) is not None:
            item = items[change.derived_from[0]]
            band = BANDS[item.id]
            step = first / 100 if item.labels else 1  # a volume's band is in percent
            ageing = band.ageing * (years_between(before, now) or 0)
            reach = step * (band.noise + ageing) * (-1 if band.worse == "low" else 1)
            found[change.id] = Trend(
                dates=(before, now),
                values=(first, float(item.value)),
                noise=(round(first - step * band.noise, 4), round(first + step * band.noise, 4)),
                ageing=round(first + reach, 4) if ageing else None,
            )
    return found
