"""The stages that remain once earlier visits are counted, by "The stage" in docs/visits.md."""

from itertools import takewhile

from oracle import change, scores
from oracle.chart import Items, once
from oracle.scores import ANY, CN, DEMENTIA, MCI, ORDER, SEVERITIES

STATUSES = ("normal", "borderline", "abnormal")


def _scores(visit):
    return visit.rated(visit.group("cognition")) + visit.given(scores.SCALES)


def _worsening(chart, then, name):
    """1 if a score is worse than then beyond noise, -1 if it is better, 0 if neither, and None if it is new."""
    other = {"mmse": "moca", "moca": "mmse"}.get(name)
    if then.has(name) and (name in change.NOISE or name == "cdr"):
        worse_by, noise = change.worsening(name, then.value(name), chart.value(name)), change.NOISE.get(name, 0)
    elif then.rated([name]):
        worse_by, noise = STATUSES.index(chart.status(name)) - STATUSES.index(then.status(name)), 0
    elif then.has(other):
        worse_by, noise = change.points_lost(then, chart, (other, name)), change.CROSSWALK_NOISE
    else:
        return None
    return (worse_by > noise) - (worse_by < -noise)


def _is_recovery(chart, since):
    unanswered = [
        place for place, then in enumerate(since) if then.ratings(set(_scores(then)) - set(chart.items)) - {"normal"}
    ]
    is_better = any(
        _worsening(chart, then, name) == -1 for then in since[max(unanswered, default=0) :] for name in _scores(chart)
    )
    return is_better and scores.worst_test(chart) and chart.ratings(_scores(chart)) == {"normal"}


def _is_no_worse(chart, since):
    """A new score must be normal, unless it has been the same since the stage was set."""
    changed = [name for name in _scores(chart) if all(then.value(name) != chart.value(name) for then in since)]
    moves = {name: _worsening(chart, since[0], name) for name in changed}
    return all(chart.status(name) == "normal" if move is None else move <= 0 for name, move in moves.items())


def _narrowed(chart, since):
    """`since` has the visit that set the earlier range, and those after it."""
    own, earlier = scores.own_stages(chart), since[0].allowed
    then = Items(item for visit in since for item in visit.items.values())
    is_left_out = set(_scores(then) + then.given(["clinical_stage"])) - set(chart.items)
    ratings = scores.rating(then), scores.rating(Items(then.items[name] for name in then.given(chart.items)))
    is_rated_anew = scores.rating(chart) is not None and not (scores.rating(chart) in ratings and is_left_out)
    if is_rated_anew or _is_recovery(chart, since):
        return own
    floor = min(earlier, key=ORDER.index)
    newly_kept = [
        name for name in scores.kept_function(chart) if not then.has(name) or scores.scale_level(then, name) != "kept"
    ]
    if floor == DEMENTIA and scores.function(chart) == "kept" and newly_kept:
        floor, left = MCI, scores.IMPAIRED
    else:
        left = earlier if _is_no_worse(chart, since) else set(ORDER[ORDER.index(floor) :])
    if not own:
        return set() if left == ANY else left
    is_graver = ORDER.index(min(own, key=ORDER.index)) > ORDER.index(floor)
    return own & left or (own if is_graver else {floor})


def _run(chart, stages):
    """The last visits in a row that had this range, the latest first."""
    return list(takewhile(lambda visit: visit.allowed == stages, reversed(chart.staged)))


@once
def allowed_stages(chart):
    """Where several visits in a row had the earlier range, any of them may count as the one that set it."""
    if not chart.staged or change.is_acute(chart) or chart.has("clinical_stage"):
        return scores.own_stages(chart)
    ranges = [
        _narrowed(chart, chart.staged[-count:]) for count, _ in enumerate(_run(chart, chart.staged[-1].allowed), 1)
    ]
    given = set(chart.diagnosis["allowed"])
    return given if given in ranges else ranges[0]


def is_carried(chart):
    return allowed_stages(chart) != scores.own_stages(chart)


def stages_now(chart):
    return allowed_stages(chart) if chart.stage == "Undetermined" else {chart.stage}


def is_provisional(chart):
    has_other_grounds = scores.clinicians_stage(chart) or is_carried(chart)
    return bool(allowed_stages(chart)) and scores.function(chart) == "unknown" and not has_other_grounds


def is_impaired(chart):
    return bool(allowed_stages(chart)) and CN not in allowed_stages(chart)


def is_unimpaired(chart):
    return chart.stage == CN and CN in allowed_stages(chart)


def is_subjective(chart):
    return scores.is_subjective(chart) and CN in stages_now(chart)


@once
def severity(chart):
    if allowed_stages(chart) != {DEMENTIA} or change.is_acute(chart):
        return None
    own, earlier = scores.own_severity(chart), _run(chart, {DEMENTIA})
    if scores.rating(chart) is not None:
        return own
    floors = [scores.own_severity(visit) for visit in earlier if scores.rating(visit) is not None][:1]
    if not chart.has("mmse", "moca"):
        floors += [grade for visit in earlier if (grade := scores.own_severity(visit))][:1]
    return max([own, *(grade for grade in floors if grade != "mild")], key=(None, *SEVERITIES).index)


def is_severe(chart):
    return DEMENTIA in allowed_stages(chart) and "severe" in (severity(chart), scores.own_severity(chart))
