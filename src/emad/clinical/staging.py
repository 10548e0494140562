"""Which stages the scores allow. Biomarkers play no part in it."""

from collections.abc import Mapping
from dataclasses import dataclass

from emad.clinical.variables import FUNCTION, TESTS
from emad.core.evidence import Evidence
from emad.core.report import STAGES, ReportedStage, Stage

Items = Mapping[str, Evidence]

MMSE_IMPAIRED_UNDER = 24
MMSE_NEVER_NORMAL_UP_TO = 20
FAQ_IMPAIRED_FROM = 6
FAQ_DEMENTIA_FROM = 9
BOXES_DEMENTIA_FROM = 4.5
POSSIBLE_BOXES = {0: (0, 3), 0.5: (0.5, 18), 1: (2.5, 18)}  # no pattern of boxes outside these sums gives that CDR
MOCA_VERY_LOW = 10  # our convention; it names a conflict and moves no stage


@dataclass(frozen=True)
class Staging:
    allowed: tuple[Stage, ...]  # none: the stage is undetermined
    conflict: str | None = None
    provisional: bool = False

    def choose(self, probabilities: Mapping[Stage, float] | None) -> ReportedStage:
        """The likeliest allowed stage. Without an estimate, only a choice of one can be made."""
        if len(self.allowed) == 1:
            return self.allowed[0]
        if not self.allowed or probabilities is None:
            return "Undetermined"
        return max(self.allowed, key=probabilities.__getitem__)


def staging(items: Items) -> Staging:
    mmse, cdr, boxes, faq = (_score(items, name) for name in ("mmse", "cdr", "cdr_sb", "faq"))
    if cdr is None and boxes is not None:  # the bands of O'Bryant et al. 2008
        cdr = 0 if boxes == 0 else 0.5 if boxes < BOXES_DEMENTIA_FROM else 1
    statuses = {item.status for item in rated_tests(items)}
    if cdr is not None:
        allowed = _by_rating(cdr, boxes, mmse, faq)
        return Staging(allowed, _conflict(items, allowed, cdr))
    if not statuses:
        return Staging(())
    if faq is None:
        return Staging(STAGES[1:] if mmse is not None and mmse <= MMSE_NEVER_NORMAL_UP_TO else STAGES, provisional=True)
    if "abnormal" in statuses:
        return Staging(_by_function(faq))
    if faq < FAQ_IMPAIRED_FROM:
        return Staging(("CN", "MCI"))
    return Staging((), "function_against_tests" if statuses == {"normal"} else None)


def rated_tests(items: Items) -> list[Evidence]:
    """A score with no cut-off is neither normal nor impaired, and so is no ground for a stage."""
    return [items[name] for name in TESTS if name in items and items[name].status != "unrated"]


def staging_evidence(items: Items) -> tuple[str, ...]:
    return (*(item.id for item in rated_tests(items)), *(name for name in FUNCTION if name in items))


def _by_rating(cdr: float, boxes: float | None, mmse: float | None, faq: float | None) -> tuple[Stage, ...]:
    low_mmse = mmse is not None and mmse < MMSE_IMPAIRED_UNDER
    many_boxes = boxes is not None and boxes >= BOXES_DEMENTIA_FROM
    if cdr == 0:
        return () if low_mmse or many_boxes or (faq or 0) >= FAQ_IMPAIRED_FROM else ("CN",)
    if cdr >= 1 or many_boxes:
        return ("Dementia",)
    if faq is not None:
        return _by_function(faq)
    return ("MCI", "Dementia") if low_mmse and boxes is None else ("MCI",)


def _conflict(items: Items, allowed: tuple[Stage, ...], cdr: float) -> str | None:
    """The gravest way in which the other scores speak against the rating."""
    mmse, moca, boxes, faq = (_score(items, name) for name in ("mmse", "moca", "cdr_sb", "faq"))
    tests = {item.status for item in rated_tests(items)}
    least, most = POSSIBLE_BOXES[min(cdr, 1)]
    very_low = (mmse is not None and mmse <= MMSE_NEVER_NORMAL_UP_TO) or (moca is not None and moca <= MOCA_VERY_LOW)
    rated_dementia = cdr >= 1 or (cdr > 0 and (boxes or 0) >= BOXES_DEMENTIA_FROM)
    conflicts = {
        "scores_against_rating": cdr == 0 and ("abnormal" in tests or (faq or 0) >= FAQ_IMPAIRED_FROM),
        "tests_against_rating": rated_dementia and tests == {"normal"},
        "function_against_tests": allowed == ("Dementia",) and tests == {"normal"},
        "boxes_against_rating": boxes is not None and not least <= boxes <= most,
        "function_against_rating": rated_dementia and faq is not None and faq < FAQ_IMPAIRED_FROM,
        "tests_below_rating": allowed == ("MCI",) and very_low,
    }
    return next((name for name, holds in conflicts.items() if holds), None)


def _by_function(faq: float) -> tuple[Stage, ...]:
    return ("MCI",) if faq < FAQ_IMPAIRED_FROM else ("Dementia",) if faq >= FAQ_DEMENTIA_FROM else ("MCI", "Dementia")


def _score(items: Items, name: str) -> float | None:
    return float(items[name].value) if name in items else None
