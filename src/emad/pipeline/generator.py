"""A case to its diagnosis and its checked sentences, by the decoder, the estimator and the grounder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from emad.anatomy.windows import SlabPlace
from emad.case import Case
from emad.clinical.assessment import Assessment
from emad.clinical.causes import cause_notes
from emad.core.extras import require_train_extra
from emad.core.report import DecoderDiagnosis, Diagnosis, Sentence
from emad.language.gate import release
from emad.language.prompt import evidence_text
from emad.language.write.draft import reader_named, stated
from emad.language.write.headline import Headline, course_of
from emad.model.config import NetworkConfig
from emad.model.folder import ModelFolder
from emad.model.runtime import EstimatorSession, GrounderSession, NetworkSession
from emad.pipeline.estimate import Estimate, Estimator, estimate, rounded_probabilities

if TYPE_CHECKING:
    from emad.model.network import Network

_PARTS = ("network", "estimator", "grounder")
LEAST_SCORE = -2.0  # a little under "no evidence": a needless link costs nothing, a missing one the sentence


@dataclass(frozen=True)
class Written:
    assessment: Assessment
    diagnosis: Diagnosis
    draft: str  # as the decoder wrote it, before any check
    sentences: list[Sentence]


@dataclass(frozen=True)
class ReportGenerator:
    config: NetworkConfig
    network: "NetworkSession | Network | None"  # None if its decoder was told its conclusions, and so rules write
    estimator: Estimator
    grounder: GrounderSession
    slab_place: SlabPlace
    checksum: str

    @classmethod
    def load(cls, folder: ModelFolder) -> "ReportGenerator":
        files = [f"{part}.{kind}" for part in _PARTS for kind in ("safetensors", "json")]
        checksum = folder.checksum(*files, "slab.json")
        config = folder.read("network", NetworkConfig)
        network, estimator = (_in_torch if config.is_from_hub else _in_onnx_runtime)(folder, config)
        return cls(config, network, estimator, GrounderSession(folder), folder.read("slab", SlabPlace), checksum)

    def write(self, cases: Sequence[Case]) -> list[Written]:
        written, reader = [], reader_named(self.config.reader)
        for case, (draft, decoder) in zip(cases, self._drafts(cases), strict=True):
            assessment, diagnosis = self.assess(case)
            sentences = release(draft, assessment, partial(self.ground, case), reader)
            written.append(Written(assessment, diagnosis.model_copy(update={"decoder": decoder}), draft, sentences))
        return written

    def _drafts(self, cases: Sequence[Case]) -> Iterator[tuple[str, DecoderDiagnosis | None]]:
        if self.network is None:
            yield from [("", None)] * len(cases)
            return
        inputs = [case.inputs(self.config) for case in cases]
        probabilities = rounded_probabilities(self.network.diagnose(inputs))
        for draft, shares in zip(self.network.draft(inputs), probabilities, strict=True):
            said = stated(draft, reader_named(self.config.reader))
            yield draft, DecoderDiagnosis(allowed=said.allowed or (), biomarkers=said.biomarkers, probabilities=shares)

    def assess(self, case: Case) -> tuple[Assessment, Diagnosis]:
        trained = self.config.knows_age(case.visit.age)
        own = estimate(self.estimator, case) if trained else Estimate()
        found = Assessment.of(
            case.evidence, case.framework, own.opinion, case.visit.unread, case.history, case.visit.date
        )
        return found, diagnosis_of(found, own)

    def ground(self, case: Case, sentences: Sequence[str]) -> list[list[str]]:
        if not case.evidence:
            return [[] for _ in sentences]
        scores = self.grounder.scores(sentences, [evidence_text(item) for item in case.evidence])
        return [
            [item.id for item, score in zip(case.evidence, row, strict=True) if score > LEAST_SCORE]
            for row in scores.tolist()
        ]


def _in_onnx_runtime(folder: ModelFolder, config: NetworkConfig) -> tuple[NetworkSession | None, Estimator]:
    network = NetworkSession(folder) if config.reads_distances else None
    return network, EstimatorSession(folder, network)


def _in_torch(folder: ModelFolder, config: NetworkConfig) -> tuple["Network | None", Estimator]:
    require_train_extra("A model with a network from the hub")
    from emad.model import estimator
    from emad.model.network import Network

    network = Network.load(folder) if config.reads_distances else None
    return network, estimator.Estimator.load(folder, network)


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
