"""The criteria applied to one case. References, the checker and the report all read this one result."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from emad.clinical.biomarkers import amyloid_disagrees, biomarkers, deciding, neurodegeneration_disagrees
from emad.clinical.causes import cause, cause_evidence
from emad.clinical.staging import Items, Staging, rated_tests, staging, staging_evidence
from emad.clinical.variables import CSF
from emad.core.evidence import Evidence
from emad.core.report import Biomarkers, Confidence, Framework, ReportedStage, Stage

Conclusions = dict[str, tuple[str, ...]]  # a conclusion's key, and the evidence behind it

_HISTORY = ("decline", "onset", "other_cause")
_CONFIDENCE: dict[str, Confidence] = {
    "no_stage": "low",
    "no_function": "low",
    "unresolved": "low",
    "tests_decisive": "moderate",
    "conflict": "moderate",
    "disputed": "moderate",
    "open_choice": "moderate",
    "no_rating": "moderate",
    "no_test": "moderate",
    "settled": "high",
}


@dataclass(frozen=True)
class Assessment:
    items: Items
    framework: Framework
    staging: Staging
    stage: ReportedStage
    plausible: tuple[Stage, ...] | None = None  # the conformal set of a calibrated estimate

    @classmethod
    def of(
        cls,
        evidence: Iterable[Evidence],
        framework: Framework,
        estimate: Mapping[Stage, float] | None,
        plausible: tuple[Stage, ...] | None = None,
    ) -> "Assessment":
        items = {item.id: item for item in evidence}
        allowed = staging(items)
        return cls(items, framework, allowed, allowed.choose(estimate), plausible)

    @property
    def firm(self) -> bool | None:
        """Whether the stage is the only allowed one that the calibrated estimate finds plausible."""
        if self.plausible is None or self.stage == "Undetermined":
            return None
        return {*self.plausible} & {*self.staging.allowed} == {self.stage}

    @cached_property
    def biomarkers(self) -> Biomarkers:
        return biomarkers(self.items)

    @cached_property
    def cause(self) -> str:
        return cause(self.items, self.stage, self.framework)

    @property
    def confidence(self) -> Confidence:
        return _CONFIDENCE[self._confidence_reason]

    @cached_property
    def conflicts(self) -> Conclusions:
        found: Conclusions = {}
        if self.staging.conflict:
            found[self.staging.conflict] = self._scores
        if amyloid_disagrees(self.items):
            found["amyloid_disagrees"] = tuple(item.id for item in deciding(self.items, "A"))
        if neurodegeneration_disagrees(self.items):
            found["neurodegeneration_disagrees"] = tuple(item.id for item in deciding(self.items, "N"))
        if self._history("decline") == "no" and self.staging.allowed and "CN" not in self.staging.allowed:
            found["history_against_scores"] = ("decline", *self._scores)
        return found

    @cached_property
    def diagnosis(self) -> Conclusions:
        """Stage, cause and, where one is missing, the test that would settle the most."""
        grounds = (*_HISTORY, *self._scores) if self._meets else self._scores
        stated = {self._stage_key: grounds, self.cause: cause_evidence(self.items, self.framework)}
        return stated | self._next_test

    @property
    def certainty(self) -> Conclusions:
        return {f"confidence_{self._confidence_reason}": self._scores}

    @cached_property
    def circumstances(self) -> Conclusions:
        """The history, and what was not supplied."""
        told: Conclusions = {f"{i.id}_{i.value}": (i.id,) for i in self.items.values() if i.group == "history"}
        if "apoe" in self.items:
            told["apoe_carrier" if "4" in str(self.items["apoe"].value) else "apoe_non_carrier"] = ("apoe",)
        if "icv" not in self.items:
            told["no_scan"] = ()
        elif not any(item.percentile is not None for item in self.items.values()):
            told["no_norms"] = tuple(name for name in ("age", "icv") if name in self.items)
        if not any(item.group == "biomarker" and not isinstance(item.value, str) for item in self.items.values()):
            told["no_biomarkers"] = ()
        return told

    @property
    def _scores(self) -> tuple[str, ...]:
        return staging_evidence(self.items)

    @property
    def _rated(self) -> bool:
        return "cdr" in self.items or "cdr_sb" in self.items

    @property
    def _tested(self) -> bool:
        return bool(rated_tests(self.items))

    def _history(self, name: str) -> object:
        return self.items[name].value if name in self.items else None

    @property
    def _stage_key(self) -> str:
        if self.stage == "Undetermined":
            reason = "age" if self.staging.allowed else "conflict" if self.staging.conflict else "missing"
            return f"undetermined_{reason}"
        if self.staging.provisional:
            return f"provisional_{self.stage}"
        return f"{'meets' if self._meets else 'consistent'}_{self.stage}"

    @property
    def _meets(self) -> bool:
        """Scores cannot establish decline or exclusions, so meeting the criteria needs the history too."""
        faq = self.items.get("faq")
        return (
            [self._history(name) for name in _HISTORY] == ["yes", "gradual", "no"]
            and self._confidence_reason == "settled"
            and any(item.status == "abnormal" for item in rated_tests(self.items))
            and (faq is None or (faq.status == "abnormal") == (self.stage == "Dementia"))
        )

    @property
    def _confidence_reason(self) -> str:
        reasons = {
            "no_stage": self.stage == "Undetermined",
            "tests_decisive": self.staging.provisional and self.firm,
            "no_function": self.staging.provisional,
            "unresolved": len(self.staging.allowed) > 1 and self.firm is False,
            "conflict": bool(self.staging.conflict) or "history_against_scores" in self.conflicts,
            "disputed": self.firm is False,
            "open_choice": len(self.staging.allowed) > 1,
            "no_rating": not self._rated,
            "no_test": not self._tested,
        }
        return next((reason for reason, holds in reasons.items() if holds), "settled")

    @property
    def _next_test(self) -> Conclusions:
        """The stage comes first, then amyloid, tau and anatomy. No biomarker is asked of an unimpaired person."""
        items, markers = self.items, self.biomarkers
        open_stage, impaired = len(self.staging.allowed) != 1, self.staging.allowed != ("CN",)
        csf = tuple(name for name in CSF if name in items)
        unrated_csf = bool(csf) and all(items[name].cutoff_source is None for name in csf) and csf != ("csf_abeta40",)
        amyloid = tuple(item.id for item in deciding(items, "A"))
        has_pet = "amyloid_pet_centiloid" in items
        options = (
            ("next_rating", open_stage and not self._rated, self._scores),
            ("next_function", len(self.staging.allowed) > 1 and "faq" not in items, self._scores),
            ("next_test", not self._tested, self._scores),
            ("next_assay", unrated_csf and "csf_assay" not in items, csf),
            ("next_cutoffs", unrated_csf, csf),
            ("next_amyloid", impaired and markers.A == "unknown", self._scores),
            ("next_pet", impaired and markers.A == "borderline" and not has_pet, amyloid),
            ("next_csf", impaired and markers.A == "borderline" and not csf, amyloid),
            ("next_tau", impaired and markers.A == "positive" and "csf_ptau181" not in items, amyloid),
            ("next_scan", impaired and "icv" not in items, self._scores),
        )
        return next(({key: evidence} for key, holds, evidence in options if holds), {})
