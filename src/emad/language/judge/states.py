"""Rulings on a result's state: whether it was done, is normal or abnormal, has changed, or differs by side.

An item's status is the truth.
"""

from dataclasses import replace

from emad.catalogue import MEASURES
from emad.catalogue.measure import SIDES
from emad.catalogue.variables import CDR, SCREENING_TESTS
from emad.clinical.assessment import Assessment
from emad.clinical.items import ids, in_group, present, rated
from emad.clinical.scores import function_by_scale
from emad.clinical.truth import Truth, all_of, any_of, negated_if
from emad.core.evidence import Evidence, Items, Status
from emad.language.judge.facts import MARKERS, stage_evidence
from emad.language.judge.ruling import Ruling
from emad.language.read.claims import COMPARISONS, KNOWLEDGE, TRENDS, Claim, Predicate
from emad.language.topics import change_of, members, name_of, worse
from emad.language.write.phrases import is_abnormal_either_way, is_result

_STATUS_OF_MARKER: dict[str, Status] = {"positive": "abnormal", "negative": "normal", "borderline": "borderline"}
_EDGE_PERCENTILE, _EDGE_SHARE = 25, 0.1  # how near its limit a normal value is "low normal" or "near the cut-off"
_COUNTS_FROM_NOTHING = ("function", "behaviour", "radiology")
_DECLINE_BY_HISTORY = ("cognition", "memory", "history")
ASYMMETRY = "hippocampal_asymmetry"
# A comparison of the sides of any of these is one of the hippocampi.
_HIPPOCAMPAL = ("hippocampus", ASYMMETRY, "medial_temporal", "mri", "volumes")


def rule_quality(said: Predicate, claim: Claim, items: list[Evidence], assessment: Assessment) -> Ruling:
    """On any predicate that is not a fact. `items` are those that the claim is about."""
    if said.meaning in TRENDS:
        return _rule_trend(said, claim, items, assessment.items)
    if said.meaning in COMPARISONS:
        return _rule_comparison(said, claim, assessment.items)
    if said.meaning == "symmetric":
        return _rule_symmetry(said, claim, assessment.items)
    if said.meaning == "alone":
        return _rule_one_sided(said, claim, assessment.items)
    if said.meaning == "done":
        return _rule_done(said, claim, items, assessment)
    if said.meaning in KNOWLEDGE:
        return _rule_rated(said, claim, items, assessment)
    return _rule_state(said, claim, items, assessment)


def _rule_state(said: Predicate, claim: Claim, items: list[Evidence], assessment: Assessment) -> Ruling:
    """What is wrong need be so on one side only, unless both are named. What is right must be so on all."""
    state = "low" if said.meaning == "atrophic" else said.meaning
    if summary := _summary(claim, assessment):
        item, ruling = summary
        if state == "low" and claim.subject == "A":  # low in CSF is abnormal, and low on PET is not
            state = "abnormal" if members("csf_abeta", None, assessment.items) else "normal"
        return replace(ruling, truth=_holds(state, said.negated, claim, item))
    deciding = _deciding(said, claim, items, assessment)
    if not deciding:
        return Ruling.on(None, items) if items else Ruling.absent(claim.subject)
    truths = [_holds(state, said.negated, claim, item) for item in deciding]
    # Two readings of one amyloid PET, or a laboratory's reading and its numbers, bear out only what they agree on.
    is_one_scan = claim.subject in ("uptake", "amyloid_pet_centiloid")
    is_one_sample = claim.subject == "csf_abeta" and "csf_amyloid" in ids(deciding)
    if (is_one_scan or is_one_sample) and len(set(truths) - {None}) > 1:
        return Ruling.on(None, deciding)
    needs_all = (state == "normal") != said.negated or _is_said_of_each(claim) or "cutoff" in state
    truth = all_of(*truths) if needs_all else any_of(*truths)
    is_all_clear = (state, said.negated) in (("normal", False), ("abnormal", True))
    if truth and is_all_clear and claim.subject == "mri":
        return Ruling(None, "the measured volumes are normal, but the rest of the MRI is not assessed", ids(deciding))
    return Ruling.on(truth, _decisive_first(deciding, truths, truth))


def _deciding(said: Predicate, claim: Claim, items: list[Evidence], assessment: Assessment) -> list[Evidence]:
    if claim.subject == "function":  # a scale of daily life outranks the CDR, and a CDR of 0.5 leaves it open
        scales = rated(present(assessment.items, function_by_scale(assessment.items)))
        of_daily_life = [item for item in scales if item.id not in CDR]
        return of_daily_life or [item for item in scales if item.id == "cdr" and item.value != 0.5]
    if claim.subject in ("mri", "volumes") and said.meaning == "atrophic":
        return [item for item in rated(items) if item.labels and worse(item) == "low"]
    return rated(items)


def _is_said_of_each(claim: Claim) -> bool:
    """Whether it names both sides, or its subject is a plural."""
    return claim.plural or claim.side not in (None, "left", "right")


def _decisive_first(items: list[Evidence], truths: list[Truth], truth: Truth) -> list[Evidence]:
    ranked = sorted(zip(items, truths, strict=True), key=lambda pair: pair[1] != truth)
    return [item for item, _ in ranked]


def _summary(claim: Claim, assessment: Assessment) -> tuple[Evidence, Ruling] | None:
    """A, T, N, the stage or the cause as if it were an item, and what lies behind it."""
    status: Status = "unrated"
    if group := MARKERS.get(claim.subject):
        state = getattr(assessment.biomarkers, group)
        status = _STATUS_OF_MARKER.get(state, "unrated")
        cited = assessment.marker(group).evidence or ids(members(group, None, assessment.items))
    elif claim.subject in ("cognition", "stage"):
        state, cited = assessment.stage, stage_evidence(assessment)
        if state == "CN":
            status = "normal"
        elif assessment.stages and "CN" not in assessment.stages:
            status = "abnormal"
    elif claim.subject == "cause":
        state, cited = assessment.cause.name, ids(members("cause", None, assessment.items))
        if assessment.biomarkers.A in ("positive", "negative"):
            status = "abnormal"
    else:
        return None
    item = Evidence(id=claim.subject, name=claim.subject, group="biomarker", value=0, status=status, direction="high")
    return item, Ruling(None, f"{name_of(claim.subject)} is {state}", cited)


def _holds(state: str, negated: bool, claim: Claim, item: Evidence) -> Truth:
    if item.status == "unrated":
        return None
    if item.status == "borderline" and state in ("normal", "abnormal", "low", "high"):
        if claim.says("borderline"):  # "borderline low", "borderline, but not frankly abnormal"
            return negated or state in ("normal", "abnormal", item.direction)
        return negated and state == "normal"
    return negated_if(_is(state, item), negated)


def _is(state: str, item: Evidence) -> Truth:
    if state in ("normal", "abnormal", "borderline"):
        return item.status == state
    if state in ("low", "high"):
        return _is_low_or_high(state, item)
    if state in ("under_median", "over_median"):
        return None if item.percentile is None else (item.percentile < 50) == (state == "under_median")
    return _against_cutoff(state, item)


def _is_low_or_high(state: str, item: Evidence) -> Truth:
    if isinstance(item.value, str):  # "uptake is raised" of a positive scan
        return item.status == ("abnormal" if state == "high" else "normal") if item.marker in ("A", "T") else None
    if is_abnormal_either_way(item):
        return state == "high" and item.status == "abnormal"
    if state == "low" and worse(item) == "high" and (item.group in _COUNTS_FROM_NOTHING or item.unit == "Centiloids"):
        return item.status == "normal"  # nothing is too low on such a scale
    return item.status == "abnormal" and item.direction == state


def _against_cutoff(state: str, item: Evidence) -> Truth:
    if state == "over_cutoff" and item.id in SCREENING_TESTS and item.status == "normal":
        return True
    if state == "under_cutoff" and item.id in SCREENING_TESTS and item.status == "borderline":  # under its usual one
        return True
    value = item.rated_value
    if not item.limits or isinstance(value, str):
        return None
    limit = item.limits[0]
    if state in ("under_cutoff", "over_cutoff"):
        return value < limit if state == "under_cutoff" else value > limit
    reach = _EDGE_SHARE * limit if item.percentile is None else _EDGE_PERCENTILE - min(limit, 100 - limit)
    is_near = item.status == "borderline" or abs(value - limit) <= reach
    if state == "near_cutoff":
        return is_near
    if state != f"{worse(item)}_edge":  # the harmless end of the normal range has no limit to be near
        return None if item.status == "normal" else False
    return is_near and item.status != "abnormal"


def _rule_rated(said: Predicate, claim: Claim, items: list[Evidence], assessment: Assessment) -> Ruling:
    """Whether a result could be rated, and is conclusive."""
    if summary := _summary(claim, assessment):
        statuses, ruling = {summary[0].status}, summary[1]
    else:
        statuses = {item.status for item in items}
        ruling = Ruling.on(None, items) if items else Ruling.absent(claim.subject)
    truth: Truth
    if said.meaning == "inconclusive":
        truth = statuses <= {"unrated", "borderline"} if statuses else None
    elif not items and not said.negated:
        truth = None
    else:
        unsettled = {"unrated", "borderline"} if said.meaning == "settled" and summary else {"unrated"}
        truth = bool(statuses - unsettled) or any(map(_is_known_without_rating, items))
    return replace(ruling, truth=negated_if(truth, said.negated))


def _rule_done(said: Predicate, claim: Claim, items: list[Evidence], assessment: Assessment) -> Ruling:
    if not items and (group := MARKERS.get(claim.subject)):  # a blood test or a ratio may have decided it
        deciding = present(assessment.items, assessment.marker(group).evidence)
        items = [item for item in deciding if item.group != "history"]
    if items:
        return Ruling.on(not said.negated, items)
    if claim.subject == "mri" and (ratings := in_group(assessment.items, "radiology")):
        return Ruling(None, "a radiologist rated a scan, which may have been an MRI or a CT", ids(ratings))
    if assessment.unread:
        return Ruling(None, f"the report holds no {name_of(claim.subject)}, but some of its cells were not read")
    return Ruling(True if said.negated else None, f"the report holds no {name_of(claim.subject)}")


def _is_known_without_rating(item: Evidence) -> bool:
    return isinstance(item.value, str) and not (item.measure in MEASURES and is_result(MEASURES[item.measure]))


def _rule_trend(said: Predicate, claim: Claim, items: list[Evidence], evidence: Items) -> Ruling:
    pairs = [(item, change) for item in items if (change := change_of(item, evidence)) and not change.doubt]
    is_of_history = claim.subject in _DECLINE_BY_HISTORY and not (claim.since_earlier and pairs)
    if is_of_history and "decline" in evidence and said.meaning in ("worsened", "fell", "changed"):
        return Ruling.on(negated_if(evidence["decline"].value == "yes", said.negated), [evidence["decline"]])
    if not pairs:
        return Ruling(None, f"the report holds no change in {name_of(claim.subject)}", ids(items))
    truths = [negated_if(_moved(said, claim, item, change, evidence), said.negated) for item, change in pairs]
    is_all_clear = (said.meaning == "stable") != said.negated
    truth = all_of(*truths) if is_all_clear or _is_said_of_each(claim) else any_of(*truths)
    slopes = [slope for item, _ in pairs if (slope := _slope_beyond_noise(item, evidence))]
    return Ruling.on(truth, [*_decisive_first([change for _, change in pairs], truths, truth), *slopes])


def _moved(said: Predicate, claim: Claim, item: Evidence, change: Evidence, items: Items) -> bool:
    """A slow decline, which no one interval shows, is a decline."""
    slope = _slope_beyond_noise(item, items)
    directions = {each.direction for each in (change, slope) if each and each.direction}
    if said.meaning == "stable":
        return change.direction is None and slope is None
    # Where the size of the change is given, or it is called noise, only its sign is claimed.
    is_only_sign = not said.negated and bool(claim.numbers or claim.sized or claim.says("stable"))
    if said.meaning == "changed":
        return is_only_sign or bool(directions)
    if is_only_sign and change.value:
        directions.add("low" if float(change.value) < 0 else "high")
    if said.meaning in ("fell", "rose"):
        return ("low" if said.meaning == "fell" else "high") in directions
    return any((direction == worse(item)) == (said.meaning == "worsened") for direction in directions)


def _slope_beyond_noise(item: Evidence, items: Items) -> Evidence | None:
    """Its slope over all visits."""
    slope = items.get(f"{item.id}_trend")
    return slope if slope and slope.status in ("borderline", "abnormal") else None


def compared_pair(claim: Claim, items: Items) -> list[Evidence]:
    """The side that is spoken of and then the other, or nothing."""
    side = claim.compared_side or claim.side
    if side not in SIDES:
        return []
    subject = "hippocampus" if claim.subject in _HIPPOCAMPAL else claim.subject
    pair = members(subject, "left,right" if side == "left" else "right,left", items)
    return pair if len(pair) == 2 and (pair[0].side or subject == "mta") else []


def _rule_comparison(said: Predicate, claim: Claim, items: Items) -> Ruling:
    pair = compared_pair(claim, items)
    if said.meaning == "faster":
        pair = [change for item in pair if (change := change_of(item, items))]
    if len(pair) < 2:
        return Ruling(None, f'the report holds nothing to compare for "{said.meaning}"')
    this, other = (abs(float(item.value)) for item in pair)
    if said.meaning in ("worse", "better"):
        is_said_larger = (worse(pair[0]) == "high") == (said.meaning == "worse")
    else:
        is_said_larger = said.meaning != "smaller"
    cited = [*pair, *(members(ASYMMETRY, None, items) if pair[0].measure == "hippocampus" else [])]
    return Ruling.on(negated_if(this > other if is_said_larger else this < other, said.negated), cited)


def _rule_symmetry(said: Predicate, claim: Claim, items: Items) -> Ruling:
    """Only the hippocampi have a rated asymmetry. Another pair is asymmetric if one side alone is abnormal."""
    if claim.subject not in _HIPPOCAMPAL:
        both = members(claim.subject, None, items)
        return Ruling.on(said.negated if {item.status for item in both} == {"normal", "abnormal"} else None, both)
    if ASYMMETRY not in items or items[ASYMMETRY].status == "unrated":
        return Ruling.absent(f"rated {ASYMMETRY}")
    cited = [items[ASYMMETRY], *members("hippocampus", None, items)]
    return Ruling.on(negated_if(items[ASYMMETRY].status == "normal", said.negated), cited)


def _rule_one_sided(said: Predicate, claim: Claim, items: Items) -> Ruling:
    both = members(claim.subject, None, items)
    if len(both) != 2 or both[0].status == "unrated":
        return Ruling.absent(f"rating of each side of {claim.subject}")
    return Ruling.on(negated_if(both[0].status != both[1].status, said.negated), both)
