"""The criteria applied to one case. References, the checker and the report all read this one result."""

import datetime
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import get_args

from emad.catalogue.measure import AtnGroup
from emad.clinical import biomarkers, causes, course
from emad.clinical.atrophy import atrophy_pattern
from emad.clinical.change import declining_scores
from emad.clinical.choice import Opinion, StageChoice, choose_stage
from emad.clinical.conclusion import Conclusion, Topic
from emad.clinical.conflicts import clinical_conflicts
from emad.clinical.flags import URGENT, flags
from emad.clinical.items import ids, in_group, present, rated, word
from emad.clinical.relations import relations
from emad.clinical.scores import cognition, function, function_by_scale, global_cdr, severity, staging_evidence
from emad.clinical.staging import Allowed, Staging, staging
from emad.clinical.work_up import next_step
from emad.core.evidence import Evidence, Items
from emad.core.report import (
    AtrophyPattern,
    Biomarkers,
    Confidence,
    Flag,
    Framework,
    History,
    Report,
    ReportedStage,
    Severity,
)

_HISTORY_FOR_CRITERIA = {"decline": "yes", "onset": "gradual", "other_cause": "no"}
_HISTORY_WITH_OWN_SENTENCE = (*_HISTORY_FOR_CRITERIA, "amnestic", "family_history")
_CONFIDENCE: dict[str, Confidence] = {
    "no_stage": "low",
    "open": "low",
    "no_function": "low",
    "chosen_by_model": "moderate",
    "conflict": "moderate",
    "disputed": "moderate",
    "declining": "moderate",
    "no_rating": "moderate",
    "no_test": "moderate",
    "settled": "high",
}


@dataclass(frozen=True)
class Assessment:
    items: Items
    framework: Framework
    choice: StageChoice
    unread: tuple[str, ...] = ()  # the headers of this person's filled cells that were not read
    history: History = ()
    # What a stored report concluded. It stands, though today's rules might conclude otherwise.
    stored_markers: Biomarkers | None = None
    stored_cause: str | None = None
    date: datetime.date | None = None  # of the visit, by which the dates in a letter are read

    @classmethod
    def of(
        cls,
        evidence: Iterable[Evidence],
        framework: Framework,
        opinion: Opinion | None = None,
        unread: tuple[str, ...] = (),
        history: History = (),
    ) -> "Assessment":
        items = {item.id: item for item in evidence}
        return cls(items, framework, choose_stage(staging(items).allowed, opinion), unread, history)

    @classmethod
    def of_report(cls, report: Report) -> "Assessment":
        told = report.diagnosis
        choice = StageChoice(told.stage, told.shares, told.shares_without_scan, told.disputed)
        items = {item.id: item for item in report.evidence}
        markers = report.biomarkers
        return cls(items, told.criteria, choice, report.unread, report.history, markers, told.cause, report.date)

    @property
    def stage(self) -> ReportedStage:
        return self.choice.stage

    @cached_property
    def staging(self) -> Staging:
        return staging(self.items)

    @property
    def stages(self) -> Allowed:
        """The stage, or else its range."""
        return self.staging.allowed if self.stage == "Undetermined" else (self.stage,)

    @property
    def severity(self) -> Severity | None:
        """Only of a dementia that the scores themselves establish."""
        return severity(self.items) if self.staging.allowed == ("Dementia",) else None

    def marker(self, group: AtnGroup) -> biomarkers.MarkerResult:
        result = biomarkers.marker_result(self.items, group)
        if self.stored_markers is None or (stored := getattr(self.stored_markers, group)) == result.status:
            return result
        return biomarkers.MarkerResult(stored, ids(rated(item for item in self.items.values() if item.marker == group)))

    @cached_property
    def biomarkers(self) -> Biomarkers:
        return Biomarkers(A=self.marker("A").status, T=self.marker("T").status, N=self.marker("N").status)

    @cached_property
    def cause(self) -> Conclusion:
        found = causes.cause(self.items, self._stages_for_cause, self.framework)
        return replace(found, name=self.stored_cause) if self.stored_cause else found

    @cached_property
    def flags(self) -> tuple[Flag, ...]:
        return flags(self.items)

    @cached_property
    def atrophy_pattern(self) -> AtrophyPattern | None:
        return atrophy_pattern(self.items)

    @property
    def confidence(self) -> Confidence:
        """In the stage, and in nothing else."""
        return _CONFIDENCE[self._confidence_reason]

    @cached_property
    def conclusions(self) -> tuple[Conclusion, ...]:
        """All that a report must say besides its measurements. Those of the Impression are in their order."""
        raised = [Conclusion("flag", flag.id, flag.evidence) for flag in self.flags]
        step = next_step(
            self.items,
            self.staging,
            self.flags,
            self._clinical_conflicts,
            has_unread_cells=bool(self.unread),
            imaged_before=course.last_scan(self.history) is not None,
        )
        return (
            *self._history(),
            *self._circumstances(),
            *course.earlier_results(self.items, self.history),
            *course.measured_changes(self.items),
            *self._conflicts(),
            *(flag for flag in raised if flag.name in URGENT),
            *self._stage_conclusions(),
            *course.clinical_course(self.items, self.stages, self.history),
            *self._cause_conclusions(),
            *course.biological_course(
                self.items, {group: self.marker(group) for group in get_args(AtnGroup)}, self.history
            ),
            *(flag for flag in raised if flag.name not in URGENT),
            *relations(self.items, self.staging, self.flags, self.atrophy_pattern),
            *([step] if step else []),
            Conclusion("confidence", self._confidence_reason, staging_evidence(self.items)),
        )

    def on(self, *topics: Topic) -> list[Conclusion]:
        return [conclusion for conclusion in self.conclusions if conclusion.topic in topics]

    def _history(self) -> Iterator[Conclusion]:
        """A sentence for each main item, and lists of the features that are there and are not."""
        told = in_group(self.items, "history")
        said_elsewhere = {("other_cause", "yes"), ("onset", "sudden"), ("onset", "subacute")}
        for item in told:
            if item.id in _HISTORY_WITH_OWN_SENTENCE and (item.id, item.value) not in said_elsewhere:
                yield Conclusion("history", f"{item.id}_{item.value}", (item.id,))
        features = [item for item in told if item.id not in _HISTORY_WITH_OWN_SENTENCE]
        for name, answer in (("features_present", "yes"), ("features_absent", "no")):
            if listed := ids(item for item in features if item.value == answer):
                yield Conclusion("history", name, listed)
        if independent := word(self.items, "independent"):
            yield Conclusion("history", f"independent_{independent}", ("independent",))

    def _circumstances(self) -> Iterator[Conclusion]:
        """What could not be rated, and what was not supplied. With cells unread, nothing is called absent."""
        imaging = in_group(self.items, "imaging")
        if in_doubt := ids(item for item in imaging if item.doubt and item.labels):
            yield Conclusion("circumstance", "volumes_in_doubt", in_doubt)
        trusted = [item for item in imaging if not item.doubt and item.marker]
        if trusted and not any(item.percentile is not None for item in imaging):
            name = "beyond_norms" if rated(imaging) else "no_norms"  # those with a published cut-off need no norms
            yield Conclusion("circumstance", name, ids(present(self.items, ("age", "icv"))))
        results = [
            item for item in in_group(self.items, "biomarker") if item.id not in ("csf_assay", "plasma_assay", "egfr")
        ]
        if self.unread:
            yield Conclusion("circumstance", "unread")
        if not self.unread and not imaging and not course.last_scan(self.history):
            yield Conclusion("circumstance", "no_volumes" if in_group(self.items, "radiology") else "no_scan")
        if not self.unread and not results:
            yield Conclusion("circumstance", "no_biomarkers")
        if ranked := biomarkers.csf_amyloid(self.items):
            statuses = {item.status for item in present(self.items, biomarkers.CSF_AMYLOID_RANKS)}
            if {"normal", "abnormal"} <= statuses:
                yield Conclusion("circumstance", "outranked", ids(ranked))
        if genotype := word(self.items, "apoe"):
            yield Conclusion("circumstance", "apoe_carrier" if "4" in genotype else "apoe_non_carrier", ("apoe",))

    def _conflicts(self) -> Iterator[Conclusion]:
        yield from self._clinical_conflicts
        if (amyloid := self.marker("A")).discordant:
            yield Conclusion("conflict", "amyloid_disagrees", amyloid.evidence)

    @cached_property
    def _clinical_conflicts(self) -> list[Conclusion]:
        return clinical_conflicts(self.items)

    def _stage_conclusions(self) -> Iterator[Conclusion]:
        scores, allowed = staging_evidence(self.items), self.staging.allowed
        grounds = (*scores, *ids(present(self.items, ["decline"])))
        if self.stage != "Undetermined":
            if self._meets_criteria:
                yield Conclusion("stage", "meets", (*_HISTORY_FOR_CRITERIA, *scores), self.stage)
            else:
                yield Conclusion(
                    "stage", "provisional" if self.staging.provisional else "consistent", grounds, self.stage
                )
        elif allowed:
            name = "any_stage" if len(allowed) == 3 else "normal_or_mci" if "CN" in allowed else "mci_or_dementia"
            yield Conclusion("stage", name, grounds)
            if self.choice.leaning:
                yield Conclusion("stage", "leaning", scores, self.choice.leaning)
        else:
            obstacle = self.staging.obstacle
            cited = {"delirium": ("delirium",), "sudden_onset": ("onset",)}.get(obstacle or "", grounds)
            yield Conclusion("stage", f"undetermined_{obstacle}", cited)

    def _cause_conclusions(self) -> Iterator[Conclusion]:
        amyloid, injury = self.marker("A"), self.marker("N")
        if biomarkers.is_treated(self.items):
            cleared = ids(biomarkers.cleared_pet(self.items))
            yield Conclusion("cause", "cleared" if cleared else "treated", ("anti_amyloid_treatment", *cleared))
        elif set(amyloid.evidence) & set(biomarkers.PLASMA_AMYLOID_RANKS):
            yield Conclusion("cause", "by_blood_test", amyloid.evidence)
        elif not biomarkers.has_prion_profile(self.items):
            yield from self._uncounted_blood_test()
        yield self.cause
        if term := causes.preclinical(self.items, self._stages_for_cause, self.framework):
            yield term
        if injury.status == "positive":
            yield Conclusion("cause", "neurodegeneration", injury.evidence)
        if pattern := self.atrophy_pattern:
            yield Conclusion("pattern", f"only_{pattern.side}" if pattern.side else pattern.id, pattern.evidence)

    def _uncounted_blood_test(self) -> Iterator[Conclusion]:
        """Why amyloid status is not what the blood test says."""
        status = self.marker("A").status
        for test in biomarkers.plasma_amyloid(self.items):
            if status == "unknown":
                yield Conclusion("cause", "blood_test_needs_impairment", (test.id,))
            elif test.status != "borderline" and status != {"abnormal": "positive", "normal": "negative"}[test.status]:
                yield Conclusion("cause", "blood_test_outranked", (test.id,))

    @property
    def _stages_for_cause(self) -> Allowed:
        """Only the scores can make a person count as impaired."""
        return self.stages if self.stage == "CN" or self.staging.is_impaired else self.staging.allowed

    @property
    def _meets_criteria(self) -> bool:
        """Scores cannot establish decline or exclusions, so meeting the criteria needs the history too."""
        return (
            all(word(self.items, name) == answer for name, answer in _HISTORY_FOR_CRITERIA.items())
            and self.staging.allowed == (self.stage,)
            and cognition(self.items) in ("impaired", "marked")
            and function(self.items) == {"MCI": "kept", "Dementia": "lost"}.get(self.stage)
            and (self.stage == "MCI" or function_by_scale(self.items).get("faq") != "kept")
            and not self._clinical_conflicts
            and not self.choice.disputed
        )

    @cached_property
    def _confidence_reason(self) -> str:
        reasons = {
            "no_stage": not self.stages,
            "open": self.stage == "Undetermined",
            "no_function": self.staging.provisional,
            "chosen_by_model": len(self.staging.allowed) > 1,
            "disputed": self.choice.disputed,
            "conflict": bool(self._clinical_conflicts) or self.stage not in self.staging.allowed,
            "declining": self.stage == "CN" and bool(declining_scores(self.items)),
            "no_rating": global_cdr(self.items) is None,
            "no_test": cognition(self.items) is None,
        }
        return next((reason for reason, holds in reasons.items() if holds), "settled")
