"""The data of a report's charts: percentile curves, scales with cut-offs, and each value's course over visits."""

import datetime
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from emad.anatomy.norms import Norms, Volumes, is_lobe
from emad.catalogue import MEASURES
from emad.catalogue.measure import Number
from emad.catalogue.variables import VARIABLES
from emad.clinical.change import Point, comparable, last_changes, noise_of, years_between
from emad.clinical.items import is_users_own, word
from emad.core.evidence import Evidence, Items
from emad.core.report import Centiles, Course, CoursePoint, EarlierVisit, History, Scale, Trend
from emad.core.visit import Visit
from emad.pipeline.history import with_comparable_scans

CURVE_YEARS = 40


def curves(evidence: Sequence[Evidence], visit: Visit, norms: Norms, volumes: Volumes) -> dict[str, Centiles]:
    """For each measure with a percentile, over the years around the person's age that the norms cover."""
    if visit.age is None:
        return {}
    norms, icv_ml = norms.at_level_of(volumes, visit.age, visit.sex), volumes["icv"]
    last = min(max(visit.age + CURVE_YEARS / 2, norms.ages[0] + CURVE_YEARS), norms.ages[1])
    ages = np.linspace(max(last - CURVE_YEARS, norms.ages[0]), last, 9).round(1).tolist()
    found = {}
    for item in evidence:
        if item.percentile is not None and item.id != "hippocampal_asymmetry":
            p5, p50, p95 = zip(*(_centiles(norms, item.id, age, visit.sex, icv_ml) for age in ages), strict=True)
            found[item.id] = Centiles(ages=ages, p5=p5, p50=p50, p95=p95)
    return found


def _centiles(norms: Norms, name: str, age: float, sex: str | None, icv_ml: float) -> tuple[float, float, float]:
    """The 5th, 50th and 95th."""
    z_scores = map(NormalDist().inv_cdf, (0.05, 0.5, 0.95))
    low, middle, high = (round(norms.value_at(name, z_score, age, sex, icv_ml), 3) for z_score in z_scores)
    return low, middle, high


def scales(evidence: Sequence[Evidence]) -> dict[str, Scale]:
    """For each clinical value that has a cut-off."""
    return {item.id: _scale(item) for item in evidence if item.limits and item.worse and item.percentile is None}


def _scale(item: Evidence) -> Scale:
    value, (cutoff, *zone) = float(item.value), item.limits
    if item.margin:
        zone = [round(cutoff * (1 + sign * item.margin), 9) for sign in (-1, 1)]
    values = None if is_users_own(item) else VARIABLES[item.id].values
    is_score = isinstance(values, Number) and item.unit not in ("s", "Centiloids")
    top = values.most if isinstance(values, Number) and is_score else max(2 * cutoff, 1.15 * value, *zone, 0) or 1
    return Scale(
        span=(round(min(0, 1.15 * value), 9), round(max(top, cutoff), 9)),
        cutoff=cutoff,
        worse=item.worse or "high",
        borderline=(min(cutoff, *zone), max(cutoff, *zone)) if zone else None,
    )


def trends(items: Items, date: datetime.date | None) -> dict[str, Trend]:
    """For each change since the last measurement."""
    found = {}
    for change in last_changes(items):
        item, first = items[change.derived_from[0]], change.prior_value
        if first is not None and (noise := noise_of(item)):
            ageing = noise.ageing * (years_between(change.date, date) or 0)
            low, high = _around(first, noise.size + ageing, item)
            found[change.id] = Trend(
                dates=(change.date, date),
                values=(first, float(item.value)),
                noise=_around(first, noise.size, item),
                ageing=(low if MEASURES[item.measure].worse == "low" else high) if ageing else None,
            )
    return found


def courses(history: History, items: Items, visit: Visit, norms: Norms) -> dict[str, Course]:
    """For each score and volume that two visits or more have measured, also if this one has not."""
    this_visit = EarlierVisit(date=visit.date, evidence=tuple(items.values()), segmenter=norms.segmenter)
    visits, found = [*history, this_visit], {}
    latest = {item.id: each for each in visits for item in each.evidence if _is_plotted(item)}
    for name, last in latest.items():
        item, before = last.items[name], visits[: visits.index(last)]
        if item.labels and last.segmenter != norms.segmenter:  # the norms are not for its volumes
            continue
        if item.labels and last is not this_visit:
            before = list(with_comparable_scans(tuple(before), last)[0])
        now = Point(last.date, item)
        if earlier := comparable(before, now):
            found[name] = _course([*earlier, now], last, norms)
    return found


def _is_plotted(item: Evidence) -> bool:
    if is_lobe(item.id):  # its volume moves with the scanner, and its norms with each scan
        return False
    if item.group == "imaging":
        return bool(item.labels) and not item.doubt and bool(item.percentile is not None or noise_of(item))
    is_score = item.group in ("cognition", "function", "behaviour") and not isinstance(item.value, str)
    return is_score and not is_users_own(item)


def _course(points: Sequence[Point], last: EarlierVisit, norms: Norms) -> Course:
    item, noise = points[-1].item, noise_of(points[-1].item)
    scale = VARIABLES[item.id].values if item.id in VARIABLES else None
    return Course(
        name=item.name,
        unit=item.unit,
        points=tuple(
            CoursePoint(date=each.date, value=each.value, status=each.item.status, band=_band(each, last, norms))
            for each in points
        ),
        span=(scale.least, scale.most) if isinstance(scale, Number) else None,
        cutoff=item.limits[0] if scale and item.limits else None,
        noise=_around(points[0].value, noise.size, item) if noise else None,
    )


def _band(point: Point, last: EarlierVisit, norms: Norms) -> tuple[float, float, float] | None:
    """One head size serves for all visits, since it differs between scans only by noise."""
    items, years = last.items, years_between(point.date, last.date)
    if items[point.item.id].percentile is None or point.item.id not in norms.curves:
        return None
    age = float(items["age"].value) - (years or 0)
    return _centiles(norms, point.item.id, age, word(items, "sex"), float(items["icv"].value))


def _around(value: float, reach: float, item: Evidence) -> tuple[float, float]:
    """For a volume, the reach is in percent."""
    reach *= value / 100 if item.labels else 1
    return round(value - reach, 4), round(value + reach, 4)
