"""The choice among the allowed stages. The model may always abstain, and may choose only with 80% among them."""

from oracle import change, conflicts, scores, staging
from oracle.scores import CN, DEMENTIA, ORDER

ENOUGH = 0.8
ROUNDING = 0.005


def shares(chart, without_scan=False):
    """The estimate over the allowed stages alone; empty where there is none."""
    estimate, allowed = chart.diagnosis["probabilities"], staging.allowed_stages(chart)
    for driver in chart.diagnosis["drivers"]:
        if without_scan and driver["without"] == "imaging":
            estimate = driver["probabilities"]
    total = sum(estimate[stage] for stage in allowed) if estimate else 0
    return {stage: estimate[stage] / total for stage in allowed} if total else {}


def _barred(chart):
    """The stages that the model may neither choose nor lean towards."""
    if change.is_acute(chart) or conflicts.exist(chart) or chart.affirmed(["other_cause"]):
        return scores.ANY
    if scores.lone_test(chart) or scores.low_lawton(chart):
        return scores.ANY
    bars = {
        CN: scores.has_declined(chart) and not scores.is_subjective(chart),
        DEMENTIA: scores.is_dementia_in_doubt(chart)
        or (scores.function(chart) == "kept" and scores.kept_function(chart)),
    }
    return {stage for stage, is_barred in bars.items() if is_barred}


def acceptable_stages(chart):
    allowed = staging.allowed_stages(chart)
    if len(allowed) == 1:
        return allowed
    firm, firm_without_scan = (
        {stage for stage, share in shares(chart, without_scan).items() if share >= ENOUGH - ROUNDING}
        for without_scan in (False, True)
    )
    gravest = max(allowed, key=ORDER.index, default=None)
    return {"Undetermined"} | {
        stage for stage in firm - _barred(chart) if stage == gravest or stage in firm_without_scan
    }


def leanings(chart):
    """The allowed stages that the model favours, with the scan or without it."""
    estimates = (shares(chart), shares(chart, without_scan=True))
    favoured = {stage for each in estimates for stage in each if each[stage] >= max(each.values()) - ROUNDING}
    return favoured - _barred(chart)


def _confidence(chart):
    if chart.stage == "Undetermined" or staging.is_provisional(chart) or change.is_acute(chart):
        return "low"
    doubts = (
        len(staging.allowed_stages(chart)) > 1,
        chart.diagnosis["disputed"],
        conflicts.exist(chart) or chart.affirmed(["other_cause"]),
        staging.is_carried(chart),
        chart.stage == CN and change.declining(chart),
        not scores.worst_test(chart),
        not chart.has("cdr", "cdr_sb", "clinical_stage"),
    )
    return "moderate" if any(doubts) else "high"


def faults(chart):
    given, allowed, provisional = chart.diagnosis, staging.allowed_stages(chart), staging.is_provisional(chart)
    if chart.stage not in (acceptable := acceptable_stages(chart)):
        yield f"the stage is {chart.stage}, not one of {sorted(acceptable)}"
    if set(given["allowed"]) != allowed:
        yield f"the allowed stages are {given['allowed']}, not {sorted(allowed)}"
    facts = {
        "provisional": provisional,
        "acute": change.is_acute(chart),
        "subjective": staging.is_subjective(chart),
        "severity": staging.severity(chart),
        "confidence": _confidence(chart),
    }
    yield from (f"{name} is {given[name]}, not {fact}" for name, fact in facts.items() if given[name] != fact)
    if shown := given["shares"]:
        expected = shares(chart, given["shares_without_scan"])
        if len(allowed) < 2 or set(shown) != allowed:
            yield f"the shares are over {sorted(shown)}, and the allowed stages are {sorted(allowed)}"
        elif any(abs(shown[stage] - share) > 2 * ROUNDING for stage, share in expected.items()):
            yield "the shares are not those of the estimate"
