"""Which stages one visit's scores and history allow. Biomarkers and the scan play no part in it."""

from dataclasses import dataclass, replace
from typing import Literal

from emad.clinical.items import score, word
from emad.clinical.scores import (
    Cognition,
    Function,
    cognition,
    function,
    function_by_scale,
    global_cdr,
    has_subjective_decline,
    is_rated_dementia,
    severity,
)
from emad.clinical.symptoms import has_decline
from emad.core.evidence import Items
from emad.core.report import STAGES, EarlierVisit, Severity, Stage

Allowed = tuple[Stage, ...]
Obstacle = Literal["delirium", "missing", "sudden_onset", "conflict"]

CN: Allowed = ("CN",)
MCI: Allowed = ("MCI",)
DEMENTIA: Allowed = ("Dementia",)
NONE: Allowed = ()
SHORT_STAGES: dict[Stage, str] = {"CN": "normal cognition", "MCI": "MCI", "Dementia": "dementia"}
MMSE_SUGGESTS_DEMENTIA_UNDER = 24
SEVERE_DEPRESSION_FROM = 11  # on the GDS-15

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
    found, told = staging_by_scores(items), clinicians_stage(items)
    if told and found.obstacle != "delirium":
        is_untenable = told == CN and (cognition(items) == "marked" or found.allowed == DEMENTIA)
        found = Staging(NONE, obstacle="conflict") if is_untenable else Staging(told)
    return replace(found, severity=severity(items)) if found.allowed == DEMENTIA else found


def clinicians_stage(items: Items) -> Allowed:
    return tuple(stage for stage in STAGES if stage == word(items, "clinical_stage"))


def staging_by_scores(items: Items) -> Staging:
    cdr, tests = global_cdr(items), cognition(items)
    if word(items, "delirium") == "yes":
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
    return Staging(allowed, provisional=function(items) is None)


def _with_cdr(cdr: float, items: Items) -> Allowed:
    tests, daily = cognition(items), function(items)
    if cdr == 0:
        declining = tests == "impaired" and has_decline(items)
        return NONE if tests == "marked" or declining or daily != "kept" else CN
    if is_rated_dementia(items) or daily == "lost":
        return DEMENTIA
    if has_subjective_decline(items):
        return CN + MCI
    mmse = score(items, "mmse")
    low_mmse_alone = (
        mmse is not None and mmse < MMSE_SUGGESTS_DEMENTIA_UNDER and set(function_by_scale(items)) == {"cdr"}
    )
    return MCI + DEMENTIA if daily == "doubtful" or tests == "marked" or low_mmse_alone else MCI


def allowed_without_cdr(tests: Cognition, items: Items) -> Allowed:
    daily = function(items)
    if tests == "normal" and has_decline(items):
        return _NORMAL_TESTS_WITH_DECLINE[daily]
    allowed = _WITHOUT_CDR[tests][daily]
    if word(items, "decline") == "no":  # both MCI and dementia are a decline from an earlier level
        return CN if "CN" in allowed else NONE
    return allowed


def dementia_is_in_doubt(items: Items) -> bool:
    """Lost function may have another cause than cognition, unless a clinician has rated it as dementia."""
    if is_rated_dementia(items):
        return False
    depressed = (score(items, "gds15") or 0) >= SEVERE_DEPRESSION_FROM
    no_impaired_test = global_cdr(items) == 0.5 and cognition(items) not in ("impaired", "marked")
    return word(items, "other_cause") == "yes" or depressed or no_impaired_test
