"""Cases to their stage estimates and checked sentences."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from emad.anatomy.measure import Measurement
from emad.anatomy.slab import SlabPlace
from emad.anatomy.views import cut
from emad.case import Case
from emad.clinical.assessment import Assessment
from emad.core.report import STAGES, Diagnosis, Driver, Sentence, Stage
from emad.model.decoding import write_reports, write_sentences
from emad.model.folder import ModelFolder
from emad.model.grounder import Grounder
from emad.model.network import Network
from emad.narrative.prompt import evidence_text
from emad.narrative.release import release

ATTEMPTS = 24  # at a sentence that failed
TEMPERATURES = (0.6, 1.6)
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
    grounder: Grounder
    slab_place: SlabPlace
    checksum: str

    @classmethod
    def load(cls, folder: ModelFolder) -> "Writer":
        checksum = folder.checksum("network.safetensors", "grounder.safetensors")
        return cls(Network.load(folder), Grounder.load(folder), folder.read("slab", SlabPlace), checksum)

    @property
    def ages(self) -> tuple[float, float]:
        return self.network.config.ages

    def image(self, measured: Measurement) -> np.ndarray:
        return cut(measured, "slab", self.slab_place)

    @torch.inference_mode()
    def write(self, cases: Sequence[Case]) -> list[Written]:
        trained = [self.network.config.knows_age(case.visit.age) for case in cases]
        prompts, _ = self.network([case.inputs(known) for case, known in zip(cases, trained, strict=True)])
        _, logits = self.network([case.without_biology().inputs(True) for case in cases])
        written = []
        for row, (case, draft) in enumerate(zip(cases, write_reports(self.network, prompts), strict=True)):
            estimate = _probabilities(logits[row]) if trained[row] else None
            assessment = Assessment.of(case.evidence, case.framework, estimate)
            sentences = release(draft, assessment, partial(self.ground, case), partial(self._rewrite, prompts[row]))
            diagnosis = Diagnosis(
                stage=assessment.stage,
                probabilities=estimate,
                allowed=assessment.staging.allowed,
                provisional=assessment.staging.provisional,
                confidence=assessment.confidence,
                criteria=case.framework,
                cause=assessment.cause,
                drivers=self._drivers(case.without_biology()) if estimate else (),
            )
            written.append(Written(assessment, diagnosis, draft, sentences))
        return written

    def _drivers(self, case: Case) -> tuple[Driver, ...]:
        drivers = []
        for group in dict.fromkeys(item.group for item in case.evidence):
            rest = tuple(item for item in case.evidence if item.group != group)
            _, logits = self.network(
                [replace(case, evidence=rest, slab=None if group == "imaging" else case.slab).inputs(True)]
            )
            drivers.append(Driver(without=group, probabilities=_probabilities(logits[0])))
        return tuple(drivers)

    @torch.inference_mode()
    def ground(self, case: Case, sentences: Sequence[str]) -> list[list[str]]:
        if not case.evidence:
            return [[] for _ in sentences]
        scores = self.grounder(sentences, [evidence_text(item) for item in case.evidence])
        return [
            [item.id for item, score in zip(case.evidence, row, strict=True) if score > LEAST_SCORE]
            for row in scores.tolist()
        ]

    def _rewrite(self, prompt: Tensor, openings: Sequence[str]) -> list[tuple[int, str]]:
        """The attempts are shared among the openings, each later one sampled more freely."""
        numbers = [attempt % len(openings) for attempt in range(max(ATTEMPTS, 2 * len(openings)))]
        starts = [torch.cat([prompt, self.network.embed_text(text)]) for text in openings]
        temperatures = np.linspace(*TEMPERATURES, len(numbers)).tolist()
        return list(
            zip(numbers, write_sentences(self.network, [starts[n] for n in numbers], temperatures), strict=True)
        )


def _probabilities(logits: Tensor) -> dict[Stage, float]:
    """Rounded so that they still sum to 1."""
    shares = np.diff(logits.double().softmax(0).cumsum(0).numpy().round(4), prepend=0).round(4)
    return dict(zip(STAGES, shares.tolist(), strict=True))
