"""Cases to their stage estimates and checked sentences."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from emad.anatomy.measure import Measurement
from emad.anatomy.slab import SlabPlace
from emad.anatomy.views import cut
from emad.case import Case
from emad.clinical.assessment import Assessment
from emad.clinical.likely_cause import cause_notes
from emad.core.report import Diagnosis, Sentence
from emad.language.headline import Headline, course_of
from emad.language.prompt import evidence_text
from emad.language.prose import READERS
from emad.language.reference import wordings_by_rule
from emad.language.release import release
from emad.model.decoding import write_reports
from emad.model.device import one_thread_if_small
from emad.model.estimator import Estimator
from emad.model.folder import ModelFolder
from emad.model.grounder import Grounder
from emad.model.network import Network
from emad.pipeline.estimate import Estimate, estimate

_PARTS = ("network", "estimator", "grounder")
LEAST_SCORE = -2.0  # a little under "no evidence": a needless link costs nothing, a missing one the sentence


@dataclass(frozen=True)
class Written:
    assessment: Assessment
    diagnosis: Diagnosis
    draft: str  # as the decoder wrote it, before any check
    sentences: list[Sentence]


@dataclass(frozen=True)
class Writer:
    network: Network
    estimator: Estimator
    grounder: Grounder
    slab_place: SlabPlace
    checksum: str

    @classmethod
    def load(cls, folder: ModelFolder) -> "Writer":
        checksum = folder.checksum(
            *(f"{part}.{kind}" for part in _PARTS for kind in ("safetensors", "json")), "slab.json"
        )
        networks = Network.load(folder), Estimator.load(folder), Grounder.load(folder)
        return cls(*networks, folder.read("slab", SlabPlace), checksum)

    @property
    def ages(self) -> tuple[float, float]:
        return self.network.config.ages

    def image(self, measured: Measurement) -> np.ndarray:
        return cut(measured, self.network.config.view, self.slab_place)

    def write(self, cases: Sequence[Case]) -> list[Written]:
        with one_thread_if_small(self.network) if len(cases) == 1 else nullcontext():
            return self._write(cases)

    @torch.inference_mode()
    def _write(self, cases: Sequence[Case]) -> list[Written]:
        assessed = [self.assess(case) for case in cases]
        prompts = self.prompts(cases, [assessment for assessment, _ in assessed])
        likely = wordings_by_rule(assessed[0][0]) if len(cases) == 1 else []
        drafts, written = write_reports(self.network.decoder, prompts, likely), []
        for case, (assessment, diagnosis), draft in zip(cases, assessed, drafts, strict=True):
            sentences = release(draft, assessment, partial(self.ground, case), READERS[self.network.config.reader])
            written.append(Written(assessment, diagnosis, draft, sentences))
        return written

    def assess(self, case: Case) -> tuple[Assessment, Diagnosis]:
        trained = self.network.config.knows_age(case.visit.age)
        own = estimate(self.estimator, case) if trained else Estimate()
        found = Assessment.of(
            case.evidence, case.framework, own.opinion, case.visit.unread, case.history, case.visit.date
        )
        return found, diagnosis_of(found, own)

    @torch.inference_mode()
    def prompts(self, cases: Sequence[Case], assessments: Sequence[Assessment]) -> list[Tensor]:
        config = self.network.config
        return self.network([case.prompt(config, told) for case, told in zip(cases, assessments, strict=True)])

    @torch.inference_mode()
    def ground(self, case: Case, sentences: Sequence[str]) -> list[list[str]]:
        if not case.evidence:
            return [[] for _ in sentences]
        scores = self.grounder(sentences, [evidence_text(item) for item in case.evidence])
        return [
            [item.id for item, score in zip(case.evidence, row, strict=True) if score > LEAST_SCORE]
            for row in scores.tolist()
        ]


def diagnosis_of(found: Assessment, own: Estimate) -> Diagnosis:
    diagnosis = Diagnosis(
        stage=found.stage,
        probabilities=own.probabilities,
        allowed=found.staging.allowed,
        provisional=found.staging.provisional,
        confidence=found.confidence,
        criteria=found.framework,
        cause=found.cause.name,
        course=course_of(found),
        severity=found.staging.severity,
        likely_cause=found.likely_causes[0].name if found.likely_causes else "",
        cause_notes=cause_notes(found.items),
        acute=found.staging.acute,
        subjective=found.is_subjective,
        shares=found.choice.shares,
        shares_without_scan=found.choice.shares_without_scan,
        disputed=found.choice.disputed,
        conflicts=tuple(conflict.name for conflict in found.on("conflict")),
        plausible=own.plausible,
        drivers=own.drivers,
        withheld=own.withheld,
        uncalibrated=own.uncalibrated,
    )
    summary = str(Headline.of(diagnosis, found.biomarkers, found.flags))
    return diagnosis.model_copy(update={"summary": summary})
