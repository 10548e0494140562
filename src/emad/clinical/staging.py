"""Which stages, and what severity, the scores, the history and the clinician allow: at one visit and at follow-up.

Biomarkers and the scan play no part in it.
"""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Literal

from emad.clinical import scores
from emad.clinical.change import worsening
from emad.clinical.items import in_delirium, score, word
from emad.clinical.scores import Cognition, Function
from emad.clinical.treatment import is_acute
from emad.core.evidence import Evidence, Items
from emad.core.report import STAGES, EarlierVisit, History, Severity, Stage

Allowed = tuple[Stage, ...]
Obstacle = Literal["delirium", "missing", "sudden_onset", "conflict"]

CN: Allowed = ("CN",)
MCI: Allowed = ("MCI",)
DEMENTIA: Allowed = ("Dementia",)
NONE: Allowed = ()
SHORT_STAGES: dict[Stage, str] = {"CN": "normal cognition", "MCI": "MCI", "Dementia": "dementia"}
MMSE_SUGGESTS_DEMENTIA_UNDER = 24
SEVERE_DEPRESSION_FROM = 11  # on the GDS-15
_GRADES = (None, "mild", "moderate", "severe")

# Without a CDR: by the worst test, and then by daily function, for which None is "not known".
_WITHOUT_CDR: dict[Cognition, dict[Function | None, Allowed]] = {
    "normal": {"kept": CN, None: STAGES, "doubtful": NONE, "lost": NONE},
    "borderline": {"kept": CN + MCI, None: STAGES, "doubtful": MCI + DEMENTIA, "lost": DEMENTIA},
    "impaired": {"kept": MCI, None: MCI + DEMENTIA, "doubtful": MCI + DEMENTIA, "lost": DEMENTIA},
    "marked": {"kept": MCI + DEMENTIA, None: MCI + DEMENTIA, "doubtful": MCI + DEMENTIA, "lost": DEMENTIA},
}
# A screening test misses mild disease, so decline keeps it open.
_NORMAL_TESTS_WITH_DECLINE: dict[Function | None, Allowed] = {
    "kept": CN + MCI, None: STAGES, "doubtful": MCI + DEMENTIA, "lost": MCI + DEMENTIA,
}  # fmt: skip


@dataclass(frozen=True)
class Staging:
    allowed: Allowed  # the mildest first
    provisional: bool = False  # daily function is not known
    obstacle: Obstacle | None = None  # why no stage is allowed
    severity: Severity | None = None  # where dementia alone is allowed
    acute: bool = False  # the scores may not show the lasting level
    carried_from: EarlierVisit | None = None  # the visit that narrowed what this one's scores allow

    @property
    def is_impaired(self) -> bool:
        return bool(self.allowed) and "CN" not in self.allowed


def stage_words(stages: Allowed) -> str:
    return "open" if stages in ((), STAGES) else " or ".join(SHORT_STAGES[stage] for stage in stages)


def staging(items: Items) -> Staging:
    """The clinician's own stage decides, and otherwise the scores do."""
    found, stated = staging_by_scores(items), clinicians_stage(items)
    if stated and not in_delirium(items):
        is_untenable = stated == CN and (scores.cognition(items) == "marked" or found.allowed == DEMENTIA)
        found = Staging(NONE, obstacle="conflict") if is_untenable else Staging(stated)
    return replace(found, severity=scores.severity(items)) if found.allowed == DEMENTIA else found


def clinicians_stage(items: Items) -> Allowed:
    return tuple(stage for stage in STAGES if stage == word(items, "clinical_stage"))


def staging_by_scores(items: Items) -> Staging:
    cdr, tests = scores.global_cdr(items), scores.cognition(items)
    if in_delirium(items):
        return Staging(NONE, obstacle="delirium")
    if cdr is not None:
        allowed = _with_cdr(cdr, items)
    elif word(items, "onset") == "sudden":
        return Staging(NONE, obstacle="sudden_onset")
    elif tests is None:
        return Staging(NONE, obstacle="missing")
    else:
        allowed = allowed_without_cdr(tests, items)
    if not allowed:
        return Staging(NONE, obstacle="conflict")
    if allowed == DEMENTIA and dementia_is_in_doubt(items):
        allowed = MCI + DEMENTIA
    return Staging(allowed, provisional=scores.function(items) is None)


def _with_cdr(cdr: float, items: Items) -> Allowed:
    tests, daily = scores.cognition(items), scores.function(items)
    if cdr == 0:
        declining = tests == "impaired" and scores.has_decline(items)
        return NONE if tests == "marked" or declining or daily != "kept" else CN
    if scores.is_rated_dementia(items) or daily == "lost":
        return DEMENTIA
    if scores.has_subjective_decline(items):
        return CN + MCI
    mmse = score(items, "mmse")
    has_low_mmse = mmse is not None and mmse < MMSE_SUGGESTS_DEMENTIA_UNDER
    has_only_cdr = set(scores.function_by_scale(items)) == {"cdr"}
    return MCI + DEMENTIA if daily == "doubtful" or tests == "marked" or (has_low_mmse and has_only_cdr) else MCI


def allowed_without_cdr(tests: Cognition, items: Items) -> Allowed:
    daily = scores.function(items)
    if tests == "normal" and scores.has_decline(items):
        return _NORMAL_TESTS_WITH_DECLINE[daily]
    allowed = _WITHOUT_CDR[tests][daily]
    if word(items, "decline") == "no":  # both MCI and dementia are a decline from an earlier level
        return CN if "CN" in allowed else NONE
    return allowed


def dementia_is_in_doubt(items: Items) -> bool:
    """Lost function may have another cause than cognition, unless a clinician has rated it as dementia."""
    if scores.is_rated_dementia(items):
        return False
    depressed = (score(items, "gds15") or 0) >= SEVERE_DEPRESSION_FROM
    no_impaired_test = scores.global_cdr(items) == 0.5 and scores.cognition(items) not in ("impaired", "marked")
    return word(items, "other_cause") == "yes" or depressed or no_impaired_test


def staging_over_visits(items: Items, history: History, date: datetime.date | None) -> Staging:
    """Leaving a score out never makes the stage milder, nor more open."""
    own = staging(items)
    if is_acute(items, history, date):
        return replace(own, acute=True, severity=None)
    staged = [visit for visit in history if visit.allowed_stages and not visit.is_acute]
    visits = _since_stage_was_set(staged)
    is_afresh = not visits or _is_staged_afresh(items, visits)
    allowed = own.allowed if is_afresh else _within(own.allowed, _stages_left_by(visits, items))
    grade = _severity(items, staged) if allowed == DEMENTIA else None
    if allowed == own.allowed:
        return replace(own, severity=grade)
    return Staging(allowed, severity=grade, carried_from=visits[0])


def has_recovered(items: Items, visits: Sequence[EarlierVisit]) -> bool:
    """Every score is normal, and one is better, beyond noise, than at one of these visits.

    A gain that came before a low score says nothing of that score, so leaving it out is no recovery.
    """
    current = scores.staging_scores(items)
    is_better = False
    for visit in reversed(visits):
        is_better |= any((worsening(visit.items, item) or 0) < 0 for item in current)
        if any(item.status != "normal" and item.id not in items for item in scores.staging_scores(visit.items)):
            break
    return is_better and bool(scores.rated_tests(items)) and all(item.status == "normal" for item in current)


def _since_stage_was_set(staged: list[EarlierVisit]) -> list[EarlierVisit]:
    """The visit whose own scores set the last stage, and those that have kept it since."""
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
    if scores.global_cdr(items) is None:
        return False
    then = {name: item for visit in visits for name, item in visit.items.items()}
    ratings = {scores.global_cdr(then), scores.global_cdr({name: then[name] for name in then.keys() & items.keys()})}
    is_complete = "clinical_stage" not in then and all(item.id in items for item in scores.staging_scores(then))
    return scores.global_cdr(items) not in ratings or is_complete


def _stages_left_by(visits: Sequence[EarlierVisit], items: Items) -> Allowed:
    """The earlier stage while no score is worse. After that, its mildest is a floor."""
    before = visits[-1].allowed_stages
    kept_before = {name for visit in visits for name in scores.scales_that_show("kept", visit.items)}
    newly_kept = set(scores.scales_that_show("kept", items)) - kept_before
    if before == DEMENTIA and scores.function(items) == "kept" and newly_kept:
        return MCI + DEMENTIA
    if all(_is_no_worse(item, visits) for item in scores.staging_scores(items)):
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


def _severity(items: Items, staged: Sequence[EarlierVisit]) -> Severity | None:
    """A screening test does not make it milder than the last CDR did, and with no test the last one still counts."""
    own = scores.severity(items)
    if scores.global_cdr(items) is not None:
        return own
    earlier = [visit.items for visit in takewhile(lambda visit: visit.allowed_stages == DEMENTIA, reversed(staged))]
    graded = [each for each in earlier if scores.global_cdr(each) is not None][:1]
    if items.keys().isdisjoint(scores.SEVERITY_LIMITS):
        graded += [each for each in earlier if scores.severity(each)][:1]
    grades = [scores.severity(each) for each in graded]
    return max([own, *(grade for grade in grades if grade != "mild")], key=_GRADES.index)
