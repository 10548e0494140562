"""Signs that something other than Alzheimer's disease needs thought. None is a diagnosis."""

from collections.abc import Callable
from dataclasses import dataclass

from emad.catalogue.variables import MTA
from emad.clinical.atrophy import frontotemporal_atrophy
from emad.clinical.biomarkers import amyloid, has_prion_profile
from emad.clinical.causes import amnesia
from emad.clinical.change import RAPID_LOSS
from emad.clinical.items import abnormal, ids, is_users_own, measured, present, rated, score, word
from emad.clinical.scores import staging_evidence
from emad.clinical.staging import staging
from emad.core.evidence import Evidence, Items
from emad.core.report import Flag

Grounds = tuple[str, ...]  # the evidence that raises a flag; empty if it is not raised
LEWY_CORE_FEATURES = ("hallucinations", "fluctuation", "rem_sleep_disorder", "parkinsonism")
YOUNG_ONSET_UNDER_AGE = 65


@dataclass(frozen=True)
class FlagRule:
    id: str
    name: str
    source: str
    grounds: Callable[[Items], Grounds]
    urgent: bool = False  # it comes before the stage, and so does its next step


def _prion_profile(items: Items) -> Grounds:
    return ("csf_ttau", "csf_ptau181") if has_prion_profile(items) else ()


def _rapid_decline(items: Items) -> Grounds:
    by_history = ("onset",) if word(items, "onset") == "subacute" else ()
    return (*by_history, *ids(present(items, [RAPID_LOSS])))


def _sudden_onset(items: Items) -> Grounds:
    return ("onset",) if word(items, "onset") == "sudden" else ()


def _delirium(items: Items) -> Grounds:
    return _reported(items, "delirium")


def _lewy_body(items: Items) -> Grounds:
    features, scan = _reported(items, *LEWY_CORE_FEATURES), _abnormal(items, "dat_scan")
    return (*features, *scan) if len(features) >= 2 or (features and scan) else ()


def _frontotemporal(items: Items) -> Grounds:
    behaviour = _reported(items, "behaviour_change")
    metabolism = ("fdg_pet",) if word(items, "fdg_pet") == "frontotemporal" else ()
    imaging = (*ids(frontotemporal_atrophy(items)), *metabolism)
    return (*behaviour, *imaging) if behaviour and imaging else ()


def _late(items: Items) -> Grounds:
    """LATE is a disease of old age. In a younger person the same findings have other causes, still to be found."""
    if _is_young(items):
        return ()
    atrophy, result = ids(abnormal(hippocampal_ratings(items))), amyloid(items)
    if amnesia(items) and atrophy and result.status == "negative":
        return (*amnesia(items), *atrophy, *result.evidence)
    return ()


def _vascular(items: Items) -> Grounds:
    return _abnormal(items, "white_matter_lesions", "fazekas")


def _hydrocephalus(items: Items) -> Grounds:
    gait, ventricles = _reported(items, "gait_disorder"), _abnormal(items, "evans_index")
    return (*gait, *ventricles) if gait and ventricles else ()


def _depression(items: Items) -> Grounds:
    return _abnormal(items, "gds15")


def _young_onset(items: Items) -> Grounds:
    return ("age", *staging_evidence(items)) if _is_young(items) and staging(items).is_impaired else ()


def _is_young(items: Items) -> bool:
    age = score(items, "age")
    return age is not None and age < YOUNG_ONSET_UNDER_AGE


_RULES = (
    FlagRule("prion_profile", "prion-like CSF profile", "Skillbäck et al. 2014, PMID 24566866", _prion_profile, True),
    FlagRule(
        "rapid_decline",
        "rapid decline",
        "6 MMSE points in a year: doi:10.1186/s13195-023-01249-y",
        _rapid_decline,
        True,
    ),
    FlagRule("sudden_onset", "sudden onset", "Dubois et al. 2014, Lancet Neurol 13:614", _sudden_onset, True),
    FlagRule("delirium", "delirium", "NICE guideline NG97", _delirium, True),
    FlagRule("lewy_body", "Lewy body features", "McKeith et al. 2017, PMID 28592453", _lewy_body),
    FlagRule("frontotemporal", "frontotemporal features", "Rascovsky et al. 2011, PMID 21810890", _frontotemporal),
    FlagRule("late", "a pattern that fits LATE", "Wolk et al. 2025, PMID 39807681", _late),
    FlagRule("vascular", "extensive white-matter disease", "Sachdev et al. 2025, PMID 40955506", _vascular),
    FlagRule("hydrocephalus", "features of hydrocephalus", "Nakajima et al. 2021, PMID 33455998", _hydrocephalus),
    FlagRule("depression", "depressive symptoms", "Sheikh and Yesavage 1986", _depression),
    FlagRule("young_onset", "young onset", "Impairment under 65, by convention", _young_onset),
)
URGENT = tuple(rule.id for rule in _RULES if rule.urgent)


def flags(items: Items) -> tuple[Flag, ...]:
    """The most urgent first."""
    return tuple(
        Flag(id=rule.id, name=rule.name, evidence=grounds, source=rule.source)
        for rule in _RULES
        if (grounds := rule.grounds(items))
    )


def hippocampal_ratings(items: Items) -> list[Evidence]:
    """By measured volume, or by a radiologist's MTA score."""
    found = rated([*measured(items, "hippocampus"), *present(items, MTA)])
    return [item for item in found if not is_users_own(item)]


def _reported(items: Items, *names: str) -> Grounds:
    return tuple(name for name in names if word(items, name) == "yes")


def _abnormal(items: Items, *names: str) -> Grounds:
    return ids(item for item in abnormal(present(items, names)) if not is_users_own(item))
