"""The stage at a follow-up. Leaving a score out never makes it milder, nor more open."""

import datetime
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from emad.clinical.change import worsening
from emad.clinical.scores import (
    SEVERITY_LIMITS,
    function,
    global_cdr,
    rated_tests,
    scales_that_show,
    severity,
    staging_evidence,
    staging_scores,
)
from emad.clinical.staging import CN, DEMENTIA, MCI, Allowed, Staging, staging
from emad.clinical.treatment import is_acute
from emad.core.evidence import Evidence, Items
from emad.core.report import STAGES, EarlierVisit, History, Severity

_GRADES = (None, "mild", "moderate", "severe")


def staging_over_visits(items: Items, history: History, date: datetime.date | None) -> Staging:
    own = staging(items)
    if is_acute(items, history, date):
        return replace(own, acute=True, severity=None)
    visits = _since_stage_was_set(history)
    is_afresh = not visits or _is_staged_afresh(items, visits)
    allowed = own.allowed if is_afresh else _within(own.allowed, _left_by(visits, items))
    grade = _severity(items, history) if allowed == DEMENTIA else None
    if allowed == own.allowed:
        return replace(own, severity=grade)
    return Staging(allowed, severity=grade, carried_from=visits[0])


def has_recovered(items: Items, visits: Sequence[EarlierVisit]) -> bool:
    """Every score is normal, and one is better, beyond noise, than at one of these visits.

    A gain that came before a low score says nothing of that score, so leaving it out is no recovery.
    """
    scores, is_better = staging_scores(items), False
    for visit in reversed(visits):
        is_better |= any((worsening(visit.items, item) or 0) < 0 for item in scores)
        if any(item.status != "normal" and item.id not in items for item in staging_scores(visit.items)):
            break
    return is_better and bool(rated_tests(items)) and all(item.status == "normal" for item in scores)


def _since_stage_was_set(history: History) -> list[EarlierVisit]:
    """The visit whose own scores set the last stage, and those that have kept it since."""
    staged = [visit for visit in history if visit.allowed_stages and not visit.is_acute]
    first = len(staged) - 1
    while first > 0 and staged[first - 1].allowed_stages == staged[first].allowed_stages:
        if staging(staged[first].items).allowed == staged[first].allowed_stages:
            break
        first -= 1
    return staged[first:]


def _is_staged_afresh(items: Items, visits: Sequence[EarlierVisit]) -> bool:
    """By a clinician, by a recovery, or by a CDR, unless that is the same CDR with a score left out."""
    if "clinical_stage" in items or has_recovered(items, visits):
        return True
    if global_cdr(items) is None:
        return False
    then = {name: item for visit in visits for name, item in visit.items.items()}
    ratings = {global_cdr(then), global_cdr({name: then[name] for name in then.keys() & items.keys()})}
    return global_cdr(items) not in ratings or {*staging_evidence(then), *then.keys() & {"clinical_stage"}} <= {*items}


def _left_by(visits: Sequence[EarlierVisit], items: Items) -> Allowed:
    """The earlier stage while no score is worse. After that, its mildest is a floor."""
    before = visits[-1].allowed_stages
    kept_before = {name for visit in visits for name in scales_that_show("kept", visit.items)}
    if before == DEMENTIA and function(items) == "kept" and set(scales_that_show("kept", items)) - kept_before:
        return MCI + DEMENTIA
    if all(_is_no_worse(item, visits) for item in staging_scores(items)):
        return before
    return STAGES[STAGES.index(before[0]) :]


def _is_no_worse(item: Evidence, visits: Sequence[EarlierVisit]) -> bool:
    """Than when the stage was set. A score that was not taken then must be normal, or one that has been seen since."""
    if any(item.id in visit.items and visit.items[item.id].value == item.value for visit in visits):
        return True
    change = worsening(visits[0].items, item)
    return item.status == "normal" if change is None else change <= 0


def _within(own: Allowed, left: Allowed) -> Allowed:
    """Graver scores outrank an earlier stage, and milder ones do not."""
    if left == STAGES:
        return own
    if shared := tuple(stage for stage in own or STAGES if stage in left):
        return shared
    return own if STAGES.index(own[0]) > STAGES.index(left[0]) or left == CN else left[:1]


def _severity(items: Items, history: History) -> Severity | None:
    """A screening test does not make it milder than the last CDR did, and with no test the last one still counts."""
    own = severity(items)
    if global_cdr(items) is not None:
        return own
    staged = [visit for visit in reversed(history) if visit.allowed_stages and not visit.is_acute]
    earlier = [visit.items for visit in takewhile(lambda visit: visit.allowed_stages == DEMENTIA, staged)]
    graded = [each for each in earlier if global_cdr(each) is not None][:1]
    if items.keys().isdisjoint(SEVERITY_LIMITS):
        graded += [each for each in earlier if severity(each)][:1]
    return max([own, *(grade for each in graded if (grade := severity(each)) != "mild")], key=_GRADES.index)
