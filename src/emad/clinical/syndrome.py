"""The Impression's first sentence: the stage or its range, with its severity and its leading symptom."""

from emad.clinical.carrying import visit_name
from emad.clinical.conclusion import Conclusion
from emad.clinical.items import ids, present
from emad.clinical.scores import has_subjective_decline, staging_evidence
from emad.clinical.staging import CN, MCI, Staging, stage_words
from emad.clinical.symptoms import leading_symptom
from emad.core.evidence import Items
from emad.core.report import STAGES, ReportedStage

_OBSTACLES = {"delirium": ("delirium",), "sudden_onset": ("onset",)}


def syndrome(items: Items, staging: Staging, stage: ReportedStage, met_by: tuple[str, ...]) -> Conclusion:
    """`met_by` is the history with which the stage's criteria are met, if they are."""
    grounds = (*staging_evidence(items), *ids(present(items, ("decline", "clinical_stage"))))
    if not staging.allowed and stage == "Undetermined":
        return Conclusion("stage", f"undetermined_{staging.obstacle}", _OBSTACLES.get(staging.obstacle or "", grounds))
    symptom = leading_symptom(items) if staging.is_impaired else ()
    words = {
        "severity": f"{staging.severity} " if staging.severity else "",
        "since": visit_name(staging.carried_from.date if staging.carried_from else None),
        "range": stage_words(staging.allowed),
    }
    grounds += symptom
    if stage == "Undetermined":
        return Conclusion("stage", _name_of_range(items, staging), grounds, words=words, quoted=symptom)
    kinds = {
        "by_clinician": "clinical_stage" in items,
        "acute": staging.acute,
        "carried": staging.carried_from is not None and len(staging.allowed) == 1,
        "subjective": stage == "CN" and has_subjective_decline(items),
        "meets": bool(met_by),
        "provisional": staging.provisional,
    }
    name = next((name for name, holds in kinds.items() if holds), "consistent")
    return Conclusion("stage", name, tuple(dict.fromkeys((*grounds, *met_by))), stage, words, quoted=symptom)


def _name_of_range(items: Items, staging: Staging) -> str:
    if staging.acute and staging.is_impaired:
        return "acute_impairment"
    if staging.carried_from:
        return "carried_range"
    if staging.allowed == CN + MCI:
        return "subjective_or_mci" if has_subjective_decline(items) else "normal_or_mci"
    return "any_stage" if staging.allowed == STAGES else "mci_or_dementia"
