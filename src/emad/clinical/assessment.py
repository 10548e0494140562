"""The criteria applied to one case: all its conclusions, and the order and length of its Impression.

References, the checker and the report all read this one result.
"""

import datetime
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from emad.catalogue.measure import AtnGroup
from emad.clinical import biomarkers, causes, conflicts, course, remarks, reported_stage, work_up
from emad.clinical.atrophy import atrophy_pattern, hippocampal_atrophy
from emad.clinical.carrying import own_evidence
from emad.clinical.conclusion import Conclusion
from emad.clinical.flags import LEADING_FLAGS, URGENT, Picture, flag_conclusion
from emad.clinical.items import ids
from emad.clinical.reported_stage import Opinion, StageChoice, choosable_stages, choose_stage, likeliest
from emad.clinical.scores import has_subjective_decline, staging_evidence
from emad.clinical.staging import Allowed, Staging, staging_over_visits
from emad.core.evidence import Evidence, Items
from emad.core.report import (
    AtrophyPattern,
    Biomarkers,
    Confidence,
    EarlierVisit,
    Flag,
    Framework,
    History,
    Report,
    ReportedStage,
    Topic,
)

IMPRESSION_SENTENCES = 5  # besides its flags and conflicts


@dataclass(frozen=True)
class Assessment:
    items: Items
    framework: Framework
    choice: StageChoice
    unread: tuple[str, ...] = ()  # the headers of this person's filled cells that were not read
    history: History = ()
    date: datetime.date | None = None  # of the visit
    # What a stored report concluded. It stands, though today's rules might conclude otherwise.
    stored_markers: Biomarkers | None = None
    stored_cause: str | None = None

    @classmethod
    def of(
        cls,
        evidence: Iterable[Evidence],
        framework: Framework,
        opinion: Opinion | None = None,
        unread: tuple[str, ...] = (),
        history: History = (),
        date: datetime.date | None = None,
    ) -> "Assessment":
        items = {item.id: item for item in evidence}
        staging = staging_over_visits(items, history, date)
        choosable = choosable_stages(items, staging) if opinion else ()
        return cls(items, framework, choose_stage(staging.allowed, opinion, choosable), unread, history, date)

    @classmethod
    def of_report(cls, report: Report) -> "Assessment":
        stored = report.diagnosis
        choice = StageChoice(stored.stage, stored.shares, stored.shares_without_scan, stored.disputed)
        items = {item.id: item for item in report.evidence}
        markers = report.biomarkers
        return cls(items, stored.criteria, choice, report.unread, report.history, report.date, markers, stored.cause)

    def as_earlier_visit(self) -> EarlierVisit:
        """For a visit that has no report of its own."""
        return EarlierVisit(
            date=self.date,
            stages=self.stages,
            allowed=self.staging.allowed,
            acute=self.staging.acute,
            biomarkers=self.biomarkers,
            evidence=own_evidence(self.items.values()),
            unread=self.unread,
        )

    @property
    def stage(self) -> ReportedStage:
        return self.choice.stage

    @cached_property
    def staging(self) -> Staging:
        return staging_over_visits(self.items, self.history, self.date)

    @property
    def stages(self) -> Allowed:
        """The stage, or else its range."""
        return self.staging.allowed if self.stage == "Undetermined" else (self.stage,)

    @property
    def is_subjective(self) -> bool:
        return "CN" in self.stages and has_subjective_decline(self.items)

    def marker(self, group: AtnGroup) -> biomarkers.MarkerResult:
        result = self._markers[group]
        if self.stored_markers is None or (stored := getattr(self.stored_markers, group)) == result.status:
            return result
        return biomarkers.MarkerResult(stored, ids(biomarkers.rated_markers(self.items, group)))

    @cached_property
    def _markers(self) -> dict[AtnGroup, biomarkers.MarkerResult]:
        injury = biomarkers.neurodegeneration(self.items, self.history)
        return {"A": self._picture.amyloid, "T": biomarkers.tau(self.items), "N": injury}

    @cached_property
    def biomarkers(self) -> Biomarkers:
        return Biomarkers(A=self.marker("A").status, T=self.marker("T").status, N=self.marker("N").status)

    @cached_property
    def cause(self) -> Conclusion:
        """What the biomarkers say under the chosen framework."""
        found = causes.verdict(self._picture, self._stages_for_cause, self.framework)
        return replace(found, name=self.stored_cause) if self.stored_cause else found

    @cached_property
    def likely_causes(self) -> list[Conclusion]:
        return causes.likely_causes(self._picture, self._stages_for_cause, self.cause)

    @property
    def flags(self) -> tuple[Flag, ...]:
        return tuple(self._picture.flags.values())

    @cached_property
    def atrophy_pattern(self) -> AtrophyPattern | None:
        return atrophy_pattern(self.items)

    @property
    def confidence(self) -> Confidence:
        """In the stage, and in nothing else."""
        return self._confidence_and_reason[0]

    @cached_property
    def _confidence_and_reason(self) -> tuple[Confidence, str]:
        return reported_stage.confidence(self.items, self.staging, self.choice)

    @cached_property
    def conclusions(self) -> tuple[Conclusion, ...]:
        """All that a report must say besides its measurements. Those of the Impression are in their order."""
        _, reason = self._confidence_and_reason
        return (
            *remarks.history_remarks(self.items),
            *remarks.circumstances(self.items, self.history, has_unread_cells=bool(self.unread)),
            *course.changes_in_detail(self.items, self._markers, self.history),
            *remarks.score_summaries(self.items),
            *remarks.marker_summaries({group: self.marker(group) for group in self._markers}),
            *([] if self.cause.name in causes.WITHOUT_VERDICT else [self.cause]),
            *causes.preclinical(self._picture, self._stages_for_cause, self.framework, self.cause),
            *_within_length(list(self._impression())),
            Conclusion("confidence", reason, staging_evidence(self.items)),
        )

    def on(self, *topics: Topic) -> list[Conclusion]:
        return [conclusion for conclusion in self.conclusions if conclusion.topic in topics]

    def _impression(self) -> Iterator[Conclusion]:
        """What is urgent, the syndrome, the cause, what speaks against it, the change, and the next steps."""
        items, case = self.items, self._picture
        for flag in self.flags:
            if flag.id in URGENT:
                yield flag_conclusion(case, "urgent", flag)
                yield from work_up.urgent_step(case, flag.id)
        yield reported_stage.syndrome(items, self.staging, self.choice)
        if self.stage == "Undetermined" and self.choice.shares:
            yield Conclusion("leaning", "likeliest", staging_evidence(items), likeliest(self.choice.shares))
        yield from self.likely_causes
        for flag in self.flags:
            if flag.id not in URGENT and flag not in case.leading_flags:
                yield flag_conclusion(case, "flag", flag)
        yield from self._atrophy()
        yield from conflicts.caveats(case, self.likely_causes, self.atrophy_pattern)
        clinical_conflicts = conflicts.clinical_conflicts(items)
        yield from clinical_conflicts
        yield from conflicts.amyloid_conflicts(case)
        yield from conflicts.imaging_conflicts(items)
        yield from course.clinical_course(items, self.staging, self.stages, self.history)
        yield from course.biological_course(items, self.marker("A"), self.history)
        yield from work_up.next_steps(case, clinical_conflicts, has_unread_cells=bool(self.unread))

    def _atrophy(self) -> Iterator[Conclusion]:
        """Unless the cause or a flag has already told of it."""
        pattern, small = self.atrophy_pattern, hippocampal_atrophy(self.items)
        cited = [*(cause.evidence for cause in self.likely_causes), *(flag.evidence for flag in self.flags)]
        is_cited = any(not set(small).isdisjoint(evidence) for evidence in cited)
        if pattern and not (pattern.id == "medial_temporal" and is_cited):
            yield Conclusion("pattern", f"only_{pattern.side}" if pattern.side else pattern.id, pattern.evidence)
        elif not is_cited and any(not self.items[name].earlier for name in small):
            yield Conclusion("pattern", "hippocampal", small)

    @cached_property
    def _picture(self) -> Picture:
        return Picture(self.items, self.staging, self.history, self.date)

    @property
    def _stages_for_cause(self) -> Allowed:
        """Only the scores can make a person count as impaired."""
        return self.stages if self.stage == "CN" or self.staging.is_impaired else self.staging.allowed


def _within_length(impression: list[Conclusion]) -> list[Conclusion]:
    """What does not fit goes to the Reasoning. The stage, the cause, the next steps, flags and conflicts always fit."""

    def on(*topics: Topic) -> list[Conclusion]:
        return [each for topic in topics for each in impression if each.topic == topic]

    counted = [each for each in on("stage", "cause", "next_step") if each.name not in LEADING_FLAGS]
    optional = on("course")[:1] + on("caveat", "pattern") + on("course")[1:] + on("leaning")
    overflow = optional[IMPRESSION_SENTENCES - len(counted) :]
    return [replace(each, set_aside=any(each is other for other in overflow)) for each in impression]
