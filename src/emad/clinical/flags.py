"""Signs of something other than Alzheimer's disease. Each visit raises them anew, from all that still holds."""

import datetime
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from emad.catalogue.variables import LEWY_CORE_FEATURES
from emad.clinical.atrophy import frontotemporal_atrophy, hippocampal_ratings, last_scan
from emad.clinical.biomarkers import amyloid, has_prion_profile
from emad.clinical.change import rapid_decline
from emad.clinical.items import abnormal, ids, in_group, is_users_own, present, score, word
from emad.clinical.scores import amnesia, had_amnesia, severity, staging_evidence
from emad.clinical.staging import Staging
from emad.clinical.symptoms import is_amnestic, leading_symptom, reported, was_reported
from emad.clinical.treatment import MOST_MICROBLEEDS, TREATMENT, aria_symptoms, new_microbleeds
from emad.core.evidence import Items
from emad.core.report import Certainty, Flag, History

Grounds = tuple[str, ...]  # the evidence that raises a flag; empty if it is not raised
YOUNG_ONSET_UNDER_AGE = 65
POSSIBLE_LATE_FROM_AGE = 75  # emad's own figure
EVANS_GUIDELINE_LIMIT = 0.30  # Nakajima et al. 2021. Many healthy older people exceed it


@dataclass(frozen=True)
class Picture:
    """All that is known of a person at one visit."""

    evidence: Items
    staging: Staging
    history: History = ()
    date: datetime.date | None = None

    @cached_property
    def items(self) -> Items:
        """With the last scan's measurements, if this visit has none: atrophy and lesions do not go away."""
        scan = None if in_group(self.evidence, "imaging") else last_scan(self.history)
        return {**self.evidence, **{item.id: item for item in (in_group(scan.items, "imaging") if scan else ())}}

    @property
    def age(self) -> float | None:
        """The last that was given."""
        ages = [score(items, "age") for items in (*(visit.items for visit in self.history), self.evidence)]
        return max(filter(None, ages), default=None)

    @property
    def is_severe(self) -> bool:
        grade = self.staging.severity or severity(self.evidence)
        return "Dementia" in self.staging.allowed and grade == "severe"


Rule = Callable[[Picture], Grounds]


@dataclass(frozen=True)
class FlagRule:
    id: str
    name: str
    source: str
    probable: Rule
    possible: Rule | None = None


def _aria(case: Picture) -> Grounds:
    visit = case.evidence, case.history, case.date
    signs = (*aria_symptoms(*visit), *new_microbleeds(*visit))
    return (TREATMENT, *signs) if signs else ()


def _prion_profile(case: Picture) -> Grounds:
    return ("csf_ttau", "csf_ptau181") if has_prion_profile(case.items) else ()


def _rapid_decline(case: Picture) -> Grounds:
    return rapid_decline(case.items)


def _sudden_onset(case: Picture) -> Grounds:
    return _having(case, "onset", "sudden")


def _delirium(case: Picture) -> Grounds:
    return reported(case.items, "delirium")


def _probable_lewy_body(case: Picture) -> Grounds:
    """Parkinsonism with an abnormal DaT scan is no more than possible, since other diseases give both."""
    features, scan = _lewy_features(case), _abnormal(case, "dat_scan")
    return (*features, *scan) if len(features) >= 2 or (scan and features not in ((), ("parkinsonism",))) else ()


def _possible_lewy_body(case: Picture) -> Grounds:
    return (*_lewy_features(case), *_abnormal(case, "dat_scan"))


def _lewy_features(case: Picture) -> Grounds:
    """Delirium itself gives hallucinations and fluctuation, so there they count only if they came before it."""
    explained = ("hallucinations", "fluctuation") if _delirium(case) else ()
    features = reported(case.items, *LEWY_CORE_FEATURES)
    return tuple(name for name in features if name not in explained or was_reported(case.history, name))


def _probable_frontotemporal(case: Picture) -> Grounds:
    return () if amyloid(case.items).status == "positive" else _frontotemporal_with_imaging(case)


def _possible_frontotemporal(case: Picture) -> Grounds:
    if amyloid(case.items).status == "positive":
        return _frontotemporal_with_imaging(case)
    if presentation := _having(case, "presentation", "language", "behaviour"):
        return presentation
    signs = (*reported(case.items, "behaviour_change"), *_having(case, "fdg_pet", "frontotemporal"))
    return (*leading_symptom(case.items), *signs) if signs and is_amnestic(case.items) is False else ()


def _frontotemporal_with_imaging(case: Picture) -> Grounds:
    clinical = (*_having(case, "presentation", "language", "behaviour"), *reported(case.items, "behaviour_change"))
    imaging = (*ids(frontotemporal_atrophy(case.items)), *_having(case, "fdg_pet", "frontotemporal"))
    return (*clinical, *imaging) if clinical and imaging else ()


def _probable_late(case: Picture) -> Grounds:
    """LATE is a disease of old age. In a younger person the same findings have other causes, still to be found."""
    result, is_young = amyloid(case.items), case.age is not None and case.age < YOUNG_ONSET_UNDER_AGE
    return _limbic(case, result.evidence) if result.status == "negative" and result.strong and not is_young else ()


def _possible_late(case: Picture) -> Grounds:
    result = amyloid(case.items)
    negative = result.evidence if result.status == "negative" else _having(case, "tau_pet", "negative")
    return _limbic(case, negative) if negative and (case.age or 0) >= POSSIBLE_LATE_FROM_AGE else ()


def _limbic(case: Picture, negative_tests: Grounds) -> Grounds:
    """Amnesia with hippocampal atrophy, and no FDG PET that points to Alzheimer's disease."""
    memory, atrophy = amnesia(case.items), ids(abnormal(hippocampal_ratings(case.items)))
    fits = (
        (memory or had_amnesia(case.evidence, case.history))
        and atrophy
        and not _having(case, "fdg_pet", "temporoparietal")
    )
    return (*memory, *atrophy, *negative_tests) if fits else ()


def _vascular(case: Picture) -> Grounds:
    return _abnormal(case, "white_matter_lesions", "fazekas")


def _amyloid_angiopathy(case: Picture) -> Grounds:
    return ("microbleeds",) if (score(case.items, "microbleeds") or 0) > MOST_MICROBLEEDS else ()


def _probable_hydrocephalus(case: Picture) -> Grounds:
    gait, ventricles = reported(case.items, "gait_disorder"), _abnormal(case, "evans_index")
    return (*gait, *ventricles) if gait and ventricles else ()


def _possible_hydrocephalus(case: Picture) -> Grounds:
    gait, index = reported(case.items, "gait_disorder"), case.items.get("evans_index")
    is_wide = index is not None and not index.doubt and float(index.value) > EVANS_GUIDELINE_LIMIT
    return (*gait, "evans_index") if gait and is_wide else ()


def _depression(case: Picture) -> Grounds:
    return _abnormal(case, "gds15")


def _young_onset(case: Picture) -> Grounds:
    impaired = [visit for visit in case.history if visit.allowed_stages[:1] not in ((), ("CN",)) and not visit.is_acute]
    onset = min(filter(None, [case.age, *(score(visit.items, "age") for visit in impaired)]), default=None)
    is_young = onset is not None and onset < YOUNG_ONSET_UNDER_AGE
    return ("age", *staging_evidence(case.items)) if is_young and case.staging.is_impaired else ()


_ANTIBODIES = "Rabinovici et al. 2025, doi:10.1016/j.tjpad.2025.100150"
# fmt: off
_URGENT_RULES = (  # each comes before the stage, and so does its next step
    FlagRule("aria", "suspected ARIA", _ANTIBODIES, _aria),
    FlagRule("prion_profile", "prion-like CSF profile", "Skillbäck et al. 2014, PMID 24566866", _prion_profile),
    FlagRule("rapid_decline", "rapid decline", "6 MMSE points a year: doi:10.1186/s13195-023-01249-y", _rapid_decline),
    FlagRule("sudden_onset", "sudden onset", "Dubois et al. 2014, Lancet Neurol 13:614", _sudden_onset),
    FlagRule("delirium", "delirium", "NICE guideline NG97", _delirium),
)
_RULES = (
    *_URGENT_RULES,
    FlagRule(
        "lewy_body", "Lewy body disease", "McKeith et al. 2017, PMID 28592453",
        _probable_lewy_body, _possible_lewy_body,
    ),
    FlagRule(
        "frontotemporal", "frontotemporal degeneration", "Rascovsky et al. 2011, PMID 21810890",
        _probable_frontotemporal, _possible_frontotemporal,
    ),
    FlagRule("late", "LATE", "Wolk et al. 2025, PMID 39807681", _probable_late, _possible_late),
    FlagRule("vascular", "extensive white-matter disease", "Sachdev et al. 2025, PMID 40955506", _vascular),
    FlagRule("amyloid_angiopathy", "multiple microbleeds", _ANTIBODIES, _amyloid_angiopathy),
    FlagRule(
        "hydrocephalus", "hydrocephalus", "Nakajima et al. 2021, PMID 33455998",
        _probable_hydrocephalus, _possible_hydrocephalus,
    ),
    FlagRule("depression", "depressive symptoms", "Sheikh and Yesavage 1986", _depression),
    FlagRule("young_onset", "young onset", "Impairment under 65, by convention", _young_onset),
)
# fmt: on
URGENT = tuple(rule.id for rule in _URGENT_RULES)


def flags(case: Picture) -> tuple[Flag, ...]:
    """The most urgent first."""
    return tuple(flag for rule in _RULES for flag in _raised(rule, case))


def _raised(rule: FlagRule, case: Picture) -> Iterator[Flag]:
    certainty: Certainty = "probable"
    grounds = rule.probable(case)
    # Single features are common in health, in the last stage of any dementia, and after a stroke.
    if not grounds and rule.possible and case.staging.is_impaired and not case.is_severe and not _sudden_onset(case):
        certainty, grounds = "possible", rule.possible(case)
    if grounds:
        yield Flag(
            id=rule.id,
            name=rule.name,
            evidence=tuple(name for name in grounds if name in case.evidence),
            source=rule.source,
            certainty=certainty,
            from_last_scan=any(name in case.items and name not in case.evidence for name in grounds),
        )


def _having(case: Picture, name: str, *words: str) -> Grounds:
    return (name,) if word(case.items, name) in words else ()


def _abnormal(case: Picture, *names: str) -> Grounds:
    return ids(item for item in abnormal(present(case.items, names)) if not is_users_own(item))
