"""The stage that a report gives: the model's choice where the scores leave it open, its wording, and its confidence."""

from collections.abc import Mapping
from dataclasses import dataclass

from emad.clinical import scores
from emad.clinical.carrying import visit_name
from emad.clinical.change import declining_scores
from emad.clinical.conclusion import Conclusion
from emad.clinical.conflicts import clinical_conflicts
from emad.clinical.items import ids, present, word
from emad.clinical.staging import CN, MCI, NONE, Allowed, Staging, dementia_is_in_doubt, stage_words
from emad.core.evidence import Items
from emad.core.report import STAGES, Confidence, ReportedStage, Stage

Probabilities = Mapping[Stage, float]
DECISIVE_SHARE = 0.8
_HISTORY_FOR_CRITERIA = {"decline": "yes", "onset": "gradual", "other_cause": "no"}
_OBSTACLES = {"delirium": ("delirium",), "sudden_onset": ("onset",)}  # the evidence of each


@dataclass(frozen=True)
class Opinion:
    """What the model makes of a case whose scores it could read."""

    probabilities: Probabilities
    without_scan: Probabilities | None = None  # None where there is no scan to leave out
    plausible: tuple[Stage, ...] | None = None  # in the conformal set, with the scan or without it
    proven: bool = True  # real people of all three stages taught it the weight of a test that it read


@dataclass(frozen=True)
class StageChoice:
    stage: ReportedStage
    shares: dict[Stage, float] | None = None  # where several stages are allowed: the estimate over those alone
    shares_without_scan: bool = False  # the scan made the estimate milder, so it was left out of `shares`
    disputed: bool = False  # the estimate strongly disagrees with the one allowed stage


def choosable_stages(items: Items, staging: Staging) -> Allowed:
    """The model weighs scores. It does not settle what the criteria hold to be in doubt."""
    if staging.acute or clinical_conflicts(items) or scores.lone_low_test(items) or scores.low_lawton(items):
        return NONE
    is_independent = scores.function(items) == "kept" and bool(scores.scales_that_show("kept", items))
    barred = {
        "Dementia": is_independent or dementia_is_in_doubt(items),
        "CN": scores.has_decline(items) and not scores.has_subjective_decline(items),
    }
    return tuple(stage for stage in staging.allowed if not barred.get(stage))


def choose_stage(allowed: Allowed, opinion: Opinion | None, choosable: Allowed) -> StageChoice:
    """Any choice but the gravest needs more: it must hold without the scan, and rest on a test with a proven weight.

    A normal scan does not exclude impairment, so it is never the reason for a milder stage or leaning. Nor does
    the model lean towards a stage that it could not choose.
    """
    if len(allowed) == 1:
        disputed = opinion is not None and opinion.plausible is not None and allowed[0] not in opinion.plausible
        return StageChoice(allowed[0], disputed=disputed)
    if not allowed or opinion is None:
        return StageChoice("Undetermined")
    shares = shares_among(allowed, opinion.probabilities)
    scanless = shares_among(allowed, opinion.without_scan or opinion.probabilities)
    stage = likeliest(shares)
    if stage not in choosable:
        return StageChoice("Undetermined")
    may_be_milder = opinion.proven and scanless[stage] >= DECISIVE_SHARE
    if shares[stage] >= DECISIVE_SHARE and (stage == allowed[-1] or may_be_milder):
        return StageChoice(stage, shares)
    scan_made_it_milder = _gravity(shares) < _gravity(scanless)
    shown = scanless if scan_made_it_milder else shares
    if likeliest(shown) not in choosable:
        return StageChoice("Undetermined")
    return StageChoice("Undetermined", shown, scan_made_it_milder)


def likeliest(shares: Probabilities) -> Stage:
    """The graver stage wins a tie."""
    return max(reversed(list(shares)), key=shares.__getitem__)


def shares_among(allowed: Allowed, probabilities: Probabilities) -> dict[Stage, float]:
    """Probabilities are rounded, so those of the allowed stages can all be zero; then none is favoured."""
    total = sum(probabilities[stage] for stage in allowed)
    return {stage: round(probabilities[stage] / total if total else 1 / len(allowed), 6) for stage in allowed}


def _gravity(shares: Probabilities) -> tuple[int, float]:
    return STAGES.index(likeliest(shares)), sum(STAGES.index(stage) * share for stage, share in shares.items())


def syndrome(items: Items, staging: Staging, choice: StageChoice) -> Conclusion:
    """The Impression's first sentence: the stage or its range, with its severity and its leading symptom."""
    stage = choice.stage
    grounds = scores.staging_evidence(items) + ids(present(items, ("decline", "clinical_stage")))
    if not staging.allowed and stage == "Undetermined":
        return Conclusion("stage", f"undetermined_{staging.obstacle}", _OBSTACLES.get(staging.obstacle or "", grounds))
    symptom = scores.leading_symptom(items) if staging.is_impaired else ()
    words = {
        "severity": f"{staging.severity} " if staging.severity else "",
        "since": visit_name(staging.carried_from.date if staging.carried_from else None),
        "range": stage_words(staging.allowed),
    }
    grounds += symptom
    if stage == "Undetermined":
        return Conclusion("stage", _name_of_range(items, staging), grounds, words=words, quoted=symptom)
    meets = _meets_criteria(items, staging, choice)
    if meets:
        grounds = tuple(dict.fromkeys((*grounds, *_HISTORY_FOR_CRITERIA)))
    if "clinical_stage" in items:
        name = "by_clinician"
    elif staging.acute:
        name = "acute"
    elif staging.carried_from and len(staging.allowed) == 1:
        name = "carried"
    elif stage == "CN" and scores.has_subjective_decline(items):
        name = "subjective"
    elif meets:
        name = "meets"
    else:
        name = "provisional" if staging.provisional else "consistent"
    return Conclusion("stage", name, grounds, stage, words, quoted=symptom)


def _name_of_range(items: Items, staging: Staging) -> str:
    if staging.acute and staging.is_impaired:
        return "acute_impairment"
    if staging.carried_from:
        return "carried_range"
    if staging.allowed == CN + MCI:
        return "subjective_or_mci" if scores.has_subjective_decline(items) else "normal_or_mci"
    return "any_stage" if staging.allowed == STAGES else "mci_or_dementia"


def _meets_criteria(items: Items, staging: Staging, choice: StageChoice) -> bool:
    """Scores cannot establish decline or exclusions, so meeting the criteria needs the history too."""
    return (
        all(word(items, name) == answer for name, answer in _HISTORY_FOR_CRITERIA.items())
        and staging.allowed == (choice.stage,)
        and scores.cognition(items) in ("impaired", "marked")
        and scores.function(items) == {"MCI": "kept", "Dementia": "lost"}.get(choice.stage)
        and not clinical_conflicts(items)
        and not choice.disputed
    )


def confidence(items: Items, staging: Staging, choice: StageChoice) -> tuple[Confidence, str]:
    """The confidence in the stage and the reason for it, from the first row that holds."""
    rows: list[tuple[Confidence, str, bool]] = [
        ("low", "no_stage", choice.stage == "Undetermined" and not staging.allowed),
        ("low", "acute", staging.acute),
        ("low", "open", choice.stage == "Undetermined"),
        ("low", "no_function", staging.provisional),
        ("moderate", "chosen_by_model", len(staging.allowed) > 1),
        ("moderate", "disputed", choice.disputed),
        ("moderate", "conflict", bool(clinical_conflicts(items)) or choice.stage not in staging.allowed),
        ("moderate", "carried", staging.carried_from is not None),
        ("moderate", "declining", choice.stage == "CN" and bool(declining_scores(items))),
        ("moderate", "no_test", scores.cognition(items) is None),
        ("high", "by_clinician", "clinical_stage" in items),
        ("moderate", "no_rating", scores.global_cdr(items) is None),
    ]
    return next(((level, reason) for level, reason, holds in rows if holds), ("high", "settled"))
