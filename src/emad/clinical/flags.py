"""The flags for urgent findings and for other diseases, and `Picture`: a case with its flags, as rules read it.

Each visit raises them anew, from all that still holds.
"""

import datetime
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from emad.catalogue.variables import LEWY_CORE_FEATURES, MEMORY_TESTS
from emad.clinical import biomarkers, scores, treatment
from emad.clinical.atrophy import frontotemporal_atrophy, hippocampal_atrophy
from emad.clinical.carrying import visit_name
from emad.clinical.change import rapid_decline
from emad.clinical.conclusion import Conclusion
from emad.clinical.items import (
    abnormal,
    earlier_scan,
    having,
    ids,
    in_delirium,
    in_group,
    last_asked,
    last_value,
    present,
    reported,
    score,
    standard,
)
from emad.clinical.staging import Staging
from emad.core.evidence import Items
from emad.core.report import Certainty, Flag, History, Topic

Grounds = tuple[str, ...]  # the evidence that raises a flag; empty if it is not raised
LEADING_FLAGS = ("lewy_body", "frontotemporal")  # when probable, they are the likely cause
YOUNG_ONSET_UNDER_AGE = 65
POSSIBLE_LATE_FROM_AGE = 75  # emad's own figure
EVANS_GUIDELINE_LIMIT = 0.30  # Nakajima et al. 2021. Many healthy older people exceed it


@dataclass(frozen=True)
class Picture:
    """All that is known of a person at one visit."""

    items: Items
    staging: Staging
    history: History
    date: datetime.date | None

    @cached_property
    def with_last_scan(self) -> Items:
        """With the last scan's measurements, if this visit has none: atrophy and lesions do not go away."""
        scan = earlier_scan(self.items, self.history)
        return {**self.items, **{item.id: item for item in in_group(scan.items, "imaging")}} if scan else self.items

    @cached_property
    def amyloid(self) -> biomarkers.MarkerResult:
        return biomarkers.amyloid(self.items)

    @cached_property
    def flags(self) -> dict[str, Flag]:
        """By id, the most urgent first."""
        return {rule.id: flag for rule in _RULES if (flag := rule.raised(self))}

    @property
    def leading_flags(self) -> list[Flag]:
        """Those that are the likely cause of an impairment."""
        probable = [flag for flag in self.flags.values() if flag.id in LEADING_FLAGS and flag.certainty == "probable"]
        return probable if self.staging.is_impaired else []

    @property
    def age(self) -> float | None:
        """The last that was given."""
        ages = [score(items, "age") for items in (*(visit.items for visit in self.history), self.items)]
        return max(filter(None, ages), default=None)

    @property
    def is_severe(self) -> bool:
        grade = self.staging.severity or scores.severity(self.items)
        return "Dementia" in self.staging.allowed and grade == "severe"


@dataclass(frozen=True)
class FlagRule:
    id: str
    name: str
    source: str
    probable: Callable[[Picture], Grounds]
    possible: Callable[[Picture], Grounds] | None = None

    def raised(self, case: Picture) -> Flag | None:
        certainty: Certainty = "probable"
        grounds = self.probable(case)
        # Single features are common in health, in the last stage of any dementia, and after a stroke.
        may_be_possible = case.staging.is_impaired and not case.is_severe and not _sudden_onset(case)
        if not grounds and self.possible and may_be_possible:
            certainty, grounds = "possible", self.possible(case)
        if not grounds:
            return None
        return Flag(
            id=self.id,
            name=self.name,
            evidence=tuple(name for name in grounds if name in case.items),
            source=self.source,
            certainty=certainty,
            from_last_scan=any(name in case.with_last_scan and name not in case.items for name in grounds),
        )


def flag_conclusion(case: Picture, topic: Topic, flag: Flag) -> Conclusion:
    name = f"possible_{flag.id}" if flag.certainty == "possible" else flag.id
    scan = earlier_scan(case.items, case.history) if flag.from_last_scan else None
    words = {"scan": visit_name(scan.date)} if scan else {}
    count = last_value(case.history, "microbleeds") if name == "aria" else None
    if "microbleeds" in flag.evidence and count is not None:
        words["up_from"] = f", up from {count:g}"
    return Conclusion(topic, name, flag.evidence, words=words)


def _aria(case: Picture) -> Grounds:
    signs = treatment.aria_symptoms(case.items, case.history, case.date)
    signs += treatment.new_microbleeds(case.items, case.history, case.date)
    return (treatment.TREATMENT, *signs) if signs else ()


def _prion_profile(case: Picture) -> Grounds:
    return ("csf_ttau", "csf_ptau181") if biomarkers.has_prion_profile(case.items) else ()


def _rapid_decline(case: Picture) -> Grounds:
    return rapid_decline(case.items)


def _sudden_onset(case: Picture) -> Grounds:
    return having(case.items, "onset", "sudden")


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
    features = []
    for name in reported(case.items, *LEWY_CORE_FEATURES):
        may_be_delirium = name in ("hallucinations", "fluctuation") and in_delirium(case.items)
        asked = last_asked(case.history, name)
        if not may_be_delirium or (asked and reported(asked.items, name)):
            features.append(name)
    return tuple(features)


def _probable_frontotemporal(case: Picture) -> Grounds:
    return () if case.amyloid.status == "positive" else _frontotemporal_with_imaging(case)


def _possible_frontotemporal(case: Picture) -> Grounds:
    if case.amyloid.status == "positive":
        return _frontotemporal_with_imaging(case)
    if presentation := having(case.items, "presentation", "language", "behaviour"):
        return presentation
    signs = reported(case.items, "behaviour_change") + having(case.items, "fdg_pet", "frontotemporal")
    return scores.leading_symptom(case.items) + signs if signs and scores.is_amnestic(case.items) is False else ()


def _frontotemporal_with_imaging(case: Picture) -> Grounds:
    clinical = having(case.items, "presentation", "language", "behaviour") + reported(case.items, "behaviour_change")
    imaging = frontotemporal_atrophy(case.with_last_scan) + having(case.items, "fdg_pet", "frontotemporal")
    return clinical + imaging if clinical and imaging else ()


def _probable_late(case: Picture) -> Grounds:
    """LATE is a disease of old age. In a younger person the same findings have other causes, still to be found."""
    is_young = case.age is not None and case.age < YOUNG_ONSET_UNDER_AGE
    is_surely_negative = case.amyloid.status == "negative" and case.amyloid.strong
    return _limbic(case, case.amyloid.evidence) if is_surely_negative and not is_young else ()


def _possible_late(case: Picture) -> Grounds:
    negative = case.amyloid.evidence if case.amyloid.status == "negative" else having(case.items, "tau_pet", "negative")
    return _limbic(case, negative) if negative and (case.age or 0) >= POSSIBLE_LATE_FROM_AGE else ()


def _limbic(case: Picture, negative_tests: Grounds) -> Grounds:
    """Amnesia with hippocampal atrophy, and no FDG PET that points to Alzheimer's disease."""
    memory, atrophy = scores.amnesia(case.items), hippocampal_atrophy(case.with_last_scan)
    fits = (memory or _had_amnesia(case)) and atrophy and not having(case.items, "fdg_pet", "temporoparietal")
    return memory + atrophy + negative_tests if fits else ()


def _had_amnesia(case: Picture) -> bool:
    """Whether the last memory tests showed it, where this visit has none and the history does not deny it."""
    if present(case.items, MEMORY_TESTS) or scores.is_amnestic(case.items) is False:
        return False
    tested = last_asked(case.history, *MEMORY_TESTS)
    return bool(tested and scores.failed_memory_tests(tested.items))


def _vascular(case: Picture) -> Grounds:
    return _abnormal(case, "white_matter_lesions", "fazekas")


def _amyloid_angiopathy(case: Picture) -> Grounds:
    return ("microbleeds",) if (score(case.items, "microbleeds") or 0) > treatment.MOST_MICROBLEEDS else ()


def _probable_hydrocephalus(case: Picture) -> Grounds:
    gait, ventricles = reported(case.items, "gait_disorder"), _abnormal(case, "evans_index")
    return (*gait, *ventricles) if gait and ventricles else ()


def _possible_hydrocephalus(case: Picture) -> Grounds:
    gait, index = reported(case.items, "gait_disorder"), case.with_last_scan.get("evans_index")
    is_wide = index is not None and not index.doubt and float(index.value) > EVANS_GUIDELINE_LIMIT
    return (*gait, "evans_index") if gait and is_wide else ()


def _depression(case: Picture) -> Grounds:
    return _abnormal(case, "gds15")


def _young_onset(case: Picture) -> Grounds:
    impaired = [visit for visit in case.history if visit.allowed_stages[:1] not in ((), ("CN",)) and not visit.is_acute]
    onset = min(filter(None, [case.age, *(score(visit.items, "age") for visit in impaired)]), default=None)
    is_young = onset is not None and onset < YOUNG_ONSET_UNDER_AGE
    return ("age", *scores.staging_evidence(case.items)) if is_young and case.staging.is_impaired else ()


def _abnormal(case: Picture, *names: str) -> Grounds:
    return ids(abnormal(standard(case.with_last_scan, names)))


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
