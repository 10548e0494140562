"""Change and time between visits, against noise: trends, rapid loss, the MMSE-MoCA crosswalk, implausible volumes.

The noise is that of measuring twice.
`<id>_change` compares a value with its last measurement. `<id>_trend` is its slope over all visits.
"""

import datetime
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from statistics import linear_regression

from emad.catalogue import MEASURES
from emad.catalogue.measure import Direction, Noise
from emad.catalogue.variables import SCREENING_TESTS
from emad.clinical.items import abnormal, having, ids, in_delirium, is_users_own, present, score, standard
from emad.core.evidence import Evidence, Items, Status
from emad.core.report import EarlierVisit

SHORTEST_INTERVAL_YEARS = 0.5  # dividing by less would multiply the noise

RAPID_LOSS = "rapid_loss"  # the id of its evidence
RAPID_MMSE_POINTS = 6  # in a year
YEARLY_VISIT_DELAY_YEARS = 1 / 12  # a yearly visit is seldom on the day
CROSSWALK = "crosswalk_change"  # the id of the change between an MMSE and a MoCA
CROSSWALK_NOISE = 3  # in MMSE points; emad's own figure
_CROSSWALK_SOURCE = "Fasnacht et al. 2022, doi:10.1111/jgs.18124"
_OTHER_TEST = {"mmse": "moca", "moca": "mmse"}
# MoCA to MMSE. Below 19, the MMSE is 7 points higher.
_MMSE_OF_MOCA = {19: 25, 20: 26, 21: 27, 22: 27, 23: 28, 24: 28, 25: 29, 26: 29, 27: 30, 28: 30, 29: 30, 30: 30}

# The limits of a real change in volume are emad's own: multiples of the noise, and of the yearly change with age.
IMPLAUSIBLE_CHANGE = "a change too large to be real"
_RECOVERY_NOISES = 2
_ATROPHY_NOISES = 3
_ATROPHY_AGEINGS = 10
_UNKNOWN_INTERVAL_YEARS = 3


@dataclass(frozen=True)
class Point:
    """One measure at one visit."""

    date: datetime.date | None
    item: Evidence

    @property
    def value(self) -> float:
        return float(self.item.value)


def years_between(before: datetime.date | None, after: datetime.date | None) -> float | None:
    return None if before is None or after is None else (after - before).days / 365.25


def noise_of(item: Evidence) -> Noise | None:
    measure = MEASURES.get(item.measure)
    return measure.noise if measure and item.group != "change" and not is_users_own(item) else None


def changes(
    history: Sequence[EarlierVisit], evidence: Iterable[Evidence], date: datetime.date | None
) -> list[Evidence]:
    """The change and the trend of each measure whose noise is known, and any rapid loss. A volume in doubt has none."""
    items = {item.id: item for item in evidence}
    found = [change for item in items.values() for change in _changes_of(item, history, date)]
    return [*found, *_across_tests(history, items), *_rapid_loss(history, items, date)]


def _changes_of(item: Evidence, history: Sequence[EarlierVisit], date: datetime.date | None) -> list[Evidence]:
    noise, now = noise_of(item), Point(date, item)
    if noise and item.doubt == IMPLAUSIBLE_CHANGE:
        before = _measured(history, item.id)[-1]
        why = f"from {before.value:g} mL, which is {IMPLAUSIBLE_CHANGE}"
        unrated = {"status": "unrated", "direction": None, "doubt": IMPLAUSIBLE_CHANGE, "cutoff": why}
        return [_change(before, now, noise).model_copy(update=unrated)]
    if noise and not item.doubt and (earlier := comparable(history, now)):
        return [_change(earlier[-1], now, noise), _trend([*earlier, now], noise)]
    return []


def comparable(history: Sequence[EarlierVisit], now: Point) -> list[Point]:
    """The earlier values that this one can be compared with, the first one first."""
    return [point for point in _measured(history, now.item.id) if _is_plausible(point, now)]


def _measured(history: Sequence[EarlierVisit], name: str) -> list[Point]:
    """Without scores taken in delirium, and volumes that were in doubt for a fault of their own scan."""
    points = []
    for visit in history:
        for item in standard(visit.items, [name]):
            if item.doubt in (None, IMPLAUSIBLE_CHANGE) and (item.group == "imaging" or not in_delirium(visit.items)):
                points.append(Point(visit.date, item))
    return points


def implausible_volumes(
    history: Sequence[EarlierVisit], evidence: Iterable[Evidence], date: datetime.date | None
) -> list[Evidence]:
    """Those that fit neither the last scan nor the last one that was trusted. So one bad mask spoils no later scan."""
    found = []
    for item in evidence:
        earlier = _measured(history, item.id) if item.labels and not item.doubt else []
        trusted = [point for point in earlier if not point.item.doubt]
        if earlier and not any(_is_plausible(point, Point(date, item)) for point in (earlier[-1], *trusted[-1:])):
            found.append(item)
    return found


def _is_plausible(before: Point, after: Point) -> bool:
    noise = noise_of(after.item)
    if noise is None or not after.item.labels:
        return True
    years = years_between(before.date, after.date)
    years = _UNKNOWN_INTERVAL_YEARS if years is None else years
    sign = _worse_sign(after.item)
    best = 1 - sign * _RECOVERY_NOISES * noise.size / 100
    worst_each_year = 1 + sign * _ATROPHY_AGEINGS * noise.ageing / 100
    worst = (1 + sign * _ATROPHY_NOISES * noise.size / 100) * worst_each_year**years
    return min(best, worst) <= after.value / before.value <= max(best, worst)


def _change(before: Point, now: Point, noise: Noise) -> Evidence:
    difference, years = _difference(before, now), years_between(before.date, now.date)
    status = _status(difference, now.item, noise, years)
    return _evidence("change", before, now, difference, status, _direction(difference, noise.size), noise)


def _trend(points: Sequence[Point], noise: Noise) -> Evidence:
    """Abnormal if the fitted line and the change from the first visit both show decline beyond noise.

    It is borderline if only one of them does, or if the line declines and the value has fallen beyond noise from
    its best: practice often lifts the second score above the first.
    """
    first, now = points[0], points[-1]
    years, whole = years_between(first.date, now.date), _difference(first, now)
    fitted = _fitted_change(points)
    best = min(points[:-1], key=lambda point: _worse_sign(now.item) * point.value)
    from_best = _difference(best, now) if _worse_sign(now.item) * fitted > 0 else 0
    by_line, by_first, by_best = (_status(each, now.item, noise, years) for each in (fitted, whole, from_best))
    status: Status
    if by_line == by_first == "abnormal":
        status = "abnormal"
    elif by_line == by_first == by_best == "normal":
        status = "normal"
    else:
        status = "borderline"
    direction = _direction(whole, noise.size) if status == "normal" else MEASURES[now.item.measure].worse
    return _evidence("trend", first, now, fitted, status, direction, noise)


def _fitted_change(points: Sequence[Point]) -> float:
    """From the first visit to the last along the least-squares line or, unless the dates give one, as measured."""
    times = [years for point in points if (years := years_between(points[0].date, point.date)) is not None]
    if len(times) < len(points) or times[-1] < SHORTEST_INTERVAL_YEARS:
        return _difference(points[0], points[-1])
    return linear_regression(times, [_difference(points[0], point) for point in points]).slope * times[-1]


def _evidence(
    kind: str, before: Point, now: Point, difference: float, status: Status, direction: Direction | None, noise: Noise
) -> Evidence:
    """The value is change a year; or the whole change, where the interval is unknown or short."""
    item, years = now.item, years_between(before.date, now.date) or 0
    unit, is_yearly = "%" if item.labels else "points", years >= SHORTEST_INTERVAL_YEARS
    band = f"{noise.size:g}%" if item.labels else f"{noise.size:g} points"
    ageing = f", and {noise.ageing:g}% a year more is ageing" if noise.ageing else ""
    return Evidence(
        id=f"{item.id}_{kind}",
        name=f"{item.name}, {kind}",
        group="change",
        value=round(difference / years if is_yearly else difference, 1) + 0.0,
        unit=f"{unit} a year" if is_yearly else unit,
        status=status,
        direction=direction,
        derived_from=(item.id,),
        cutoff=f"from {before.item.value_text} to {item.value_text}; up to {band} in all is noise{ageing}",
        prior_value=before.value,
        date=before.date,
        cutoff_source=noise.source,
    )


def _worse_sign(item: Evidence) -> int:
    return -1 if MEASURES[item.measure].worse == "low" else 1


def _difference(before: Point, after: Point) -> float:
    """In percent for a volume, and in points for a score."""
    difference = after.value - before.value
    return 100 * difference / before.value if after.item.labels else difference


def beyond_noise(difference: float, noise: float) -> int:
    """1 for a difference above the noise, -1 for one below its negative, and else 0."""
    difference = round(difference, 6)  # or 14.8 - 11.1 would be more than 3.7
    return int(difference > noise) - int(difference < -noise)


def _direction(difference: float, noise: float) -> Direction | None:
    if not beyond_noise(difference, noise):
        return None
    return "low" if difference < 0 else "high"


def _status(difference: float, item: Evidence, noise: Noise, years: float | None) -> Status:
    """Borderline is beyond noise, and within what ageing could add to it."""
    worse_by = _worse_sign(item) * difference
    if beyond_noise(worse_by, noise.size + noise.ageing * (years or 0)) == 1:
        return "abnormal"
    return "borderline" if beyond_noise(worse_by, noise.size) == 1 else "normal"


def _across_tests(history: Sequence[EarlierVisit], items: Items) -> list[Evidence]:
    """Against the first or the last visit that had the other of the MMSE and the MoCA, whichever shows more loss."""
    tests = standard(items, _OTHER_TEST)
    if len(tests) != 1:
        return []
    test, other = tests[0], MEASURES[_OTHER_TEST[tests[0].id]]
    lasting = [visit for visit in history if not in_delirium(visit.items)]
    swapped = [visit for visit in lasting if standard(visit.items, [other.id]) and test.id not in visit.items]
    if not swapped:
        return []
    losses = [(_losses(visit.items, {test.id: test})[test.id], visit) for visit in (swapped[0], swapped[-1])]
    lost, visit = max(losses, key=itemgetter(0))
    rule = f"from {other.name} {visit.items[other.id].value:g}; up to {CROSSWALK_NOISE} points is noise"
    return [_loss(CROSSWALK, f"{other.name} to {test.name}, change", lost, test.id, visit, rule, _CROSSWALK_SOURCE)]


def _rapid_loss(history: Sequence[EarlierVisit], items: Items, date: datetime.date | None) -> list[Evidence]:
    """The greatest loss at the rapid pace, since any visit within a year or else since the last one with a test."""
    if in_delirium(items):
        return []
    tested = [visit for visit in history if not in_delirium(visit.items) and _losses(visit.items, items)]
    rapid = []
    for visit in tested:
        if (years := years_between(visit.date, date)) is None:
            continue
        years = max(years - YEARLY_VISIT_DELAY_YEARS, 1)
        if years == 1 or visit is tested[-1]:
            losses = _losses(visit.items, items).items()
            rapid += [(lost, test, visit) for test, lost in losses if lost >= RAPID_MMSE_POINTS * years]
    if not rapid:
        return []
    lost, test, visit = max(rapid, key=itemgetter(0))
    rule = f"{RAPID_MMSE_POINTS} MMSE points in a year, or their equivalent, is rapid"
    source = f"Soto et al. 2008, PMID 19043645; from the MoCA by {_CROSSWALK_SOURCE}"
    return [_loss(RAPID_LOSS, f"Rapid loss on the {items[test].name}", lost, test, visit, rule, source)]


def _loss(id: str, name: str, lost: float, test: str, since: EarlierVisit, rule: str, source: str) -> Evidence:
    """The MMSE points that were lost on `test` since an earlier visit."""
    return Evidence(
        id=id,
        name=name,
        group="change",
        value=-lost + 0.0,
        unit="MMSE points",
        status="abnormal" if beyond_noise(lost, CROSSWALK_NOISE) == 1 else "normal",
        direction=_direction(-lost, CROSSWALK_NOISE),
        derived_from=(test,),
        date=since.date,
        cutoff=rule,
        cutoff_source=source,
    )


def _losses(before: Items, after: Items) -> dict[str, float]:
    """In MMSE points, by the later test. With no test in common, an MMSE and a MoCA are compared with each other."""
    then, now = _as_mmse(before), _as_mmse(after)
    pairs = [(test, test) for test in now if test in then]
    pairs = pairs or [pair for pair in _OTHER_TEST.items() if pair[0] in then and pair[1] in now]
    return {later: round(then[earlier] - now[later], 1) for earlier, later in pairs}


def _as_mmse(items: Items) -> dict[str, float]:
    """The ACE-III and the RUDAS count by their share of the scale."""
    scores = {test: points for test in SCREENING_TESTS if (points := score(items, test)) is not None}
    if "moca" in scores:
        scores["moca"] = _MMSE_OF_MOCA.get(int(scores["moca"]), scores["moca"] + 7)
    if "ace3" in scores:
        scores["ace3"] *= 30 / 100
    return scores


def trends(items: Items) -> list[Evidence]:
    return present(items, (f"{name}_trend" for name in items))


def last_changes(items: Items) -> list[Evidence]:
    return present(items, (f"{name}_change" for name in items))


def is_of_volume(change: Evidence) -> bool:
    return MEASURES[change.measure].group == "imaging"


def worsened(items: Items) -> list[Evidence]:
    """The abnormal trends, and then the abnormal changes since the last measurement."""
    return abnormal([*trends(items), *last_changes(items), *present(items, [CROSSWALK])])


def declining_scores(items: Items) -> list[Evidence]:
    """Scores in delirium say nothing of the lasting level."""
    return [] if in_delirium(items) else [item for item in worsened(items) if not is_of_volume(item)]


def rapid_decline(items: Items) -> tuple[str, ...]:
    """Its evidence: a subacute onset, or a rapid loss of points."""
    return having(items, "onset", "subacute") + ids(present(items, [RAPID_LOSS]))


def worsening(before: Items, now: Evidence) -> int | None:
    """1 if a score is worse than before beyond noise, -1 if it is better, and else 0. None if it has no counterpart.

    Where a score's noise is not known, a change of its status counts.
    """
    then, noise = before.get(now.id), noise_of(now)
    if then is None:
        lost = _losses(before, {now.id: now}).get(now.id)
        return None if lost is None else beyond_noise(lost, CROSSWALK_NOISE)
    if noise:
        return beyond_noise(_worse_sign(now) * (float(now.value) - float(then.value)), noise.size)
    if now.id == "cdr":
        return beyond_noise(float(now.value) - float(then.value), 0)
    statuses = ("normal", "borderline", "abnormal")
    is_rated = then.status in statuses and now.status in statuses
    return beyond_noise(statuses.index(now.status) - statuses.index(then.status), 0) if is_rated else None


def not_repeated(history: Sequence[EarlierVisit], items: Items) -> list[tuple[EarlierVisit, list[Evidence]]]:
    """For each score that this visit lacks: the last visit that measured it, with its change and trend up to then."""
    found = []
    seen = set(items)
    for place in reversed(range(len(history))):
        visit = history[place]
        last = [item for item in visit.evidence if item.id not in seen and item.group != "imaging" and noise_of(item)]
        if last and not in_delirium(visit.items):
            seen.update(ids(last))
            found += [(visit, moved) for item in last if (moved := _changes_of(item, history[:place], visit.date))]
    return found


def last_crosswalk(history: Sequence[EarlierVisit], items: Items) -> list[tuple[EarlierVisit, Evidence]]:
    """For a visit with no MMSE or MoCA: the last visit that had one, with its change from the other test."""
    tested = [visit for visit in history if present(visit.items, _OTHER_TEST) and not in_delirium(visit.items)]
    if not tested or present(items, _OTHER_TEST):
        return []
    return [(tested[-1], change) for change in _across_tests(tested[:-1], tested[-1].items)]
