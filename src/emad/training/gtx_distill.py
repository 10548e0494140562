"""GTX-Distill of the SEA grounder: a teacher learns from annotated reports, and a student from it on drafts."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from torch import Tensor

from emad.clinical.assessment import Assessment
from emad.language.prompt import evidence_text
from emad.language.write.draft import Line, completed, parsed
from emad.model.losses import distillation_loss, multi_positive_info_nce
from emad.model.network import Network
from emad.model.sea_head import Grounder
from emad.training.config import SftStage
from emad.training.examples import Examples
from emad.training.loop import MicroBatch, Terms
from emad.training.run import Run

WORD_DROPOUT = 0.1  # for the student, so that it cannot rely on one word as its teacher may
_POOL_SEED = 7001  # no training step draws with it


@dataclass(frozen=True)
class GroundingExample:
    """A report as a grounder reads it. A draft has no labels."""

    sentences: list[str]
    evidence: list[str]
    supports: list[list[bool]]  # for each sentence, which evidence items it rests on

    @classmethod
    def of(cls, lines: Sequence[Line], assessment: Assessment) -> "GroundingExample":
        items = assessment.items
        supports = [[name in line.evidence for name in items] for line in lines]
        sentences = [completed(line.text, assessment) for line in lines]
        return cls(sentences, [*map(evidence_text, items.values())], supports)

    def with_word_dropout(self, random: np.random.Generator) -> "GroundingExample":
        kept = (" ".join(w for w in each.split() if random.random() > WORD_DROPOUT) for each in self.sentences)
        return GroundingExample([*kept], self.evidence, self.supports)


Pool = Callable[[np.random.Generator, int], list[GroundingExample]]  # draws that many annotated reports


def train_teacher(run: Run) -> None:
    stage = run.config.grounder
    pool = annotated_pool(run)
    torch.manual_seed(stage.schedule.seed)
    teacher = Grounder(stage.network, run.folder)

    def loss(batch: MicroBatch) -> Terms:
        return {"grounding": grounding_loss(teacher, pool(batch.random, batch.size))}

    run.fit("grounder", stage, teacher, loss)
    run.save_weights("grounder", "grounder", teacher)


def annotated_pool(run: Run) -> Pool:
    """The same reports at every stage. A smaller pool is the beginning of a larger one."""
    examples, count = run.examples(run.config.grounder), run.config.grounder.annotated

    @cache
    def report(number: int) -> GroundingExample:
        random = np.random.default_rng([_POOL_SEED, number])
        while True:
            example = examples.draw(random)
            if example.case.evidence:
                return GroundingExample.of(example.annotated, example.assessment)

    return lambda random, size: [report(number) for number in random.integers(count, size=size).tolist()]


@torch.no_grad()
def sample_drafts(
    network: Network, examples: Examples, count: int, batch: MicroBatch, limit: int | None
) -> list[GroundingExample]:
    """Reports that the decoder samples for new cases, each of up to `limit` tokens."""
    drawn = [examples.draw(batch.random) for _ in range(count)]
    tokens = network.decoder.sample(network([example.inputs for example in drawn]), limit)
    drafts = network.decoder.tokenizer.decode_batch(tokens)
    reports = (GroundingExample.of(parsed(draft), each.assessment) for draft, each in zip(drafts, drawn, strict=True))
    return [report for report in reports if report.sentences and report.evidence]


def student_terms(
    student: Grounder,
    teacher: Grounder,
    pool: Pool,
    drafts: Sequence[GroundingExample],
    stage: SftStage,
    batch: MicroBatch,
) -> Terms:
    """The student's loss: λ_KL L_distill on some drafts, and L_SE on some annotated reports."""
    count = math.ceil(batch.size / 3)  # a report has many sentences
    annotated = [report.with_word_dropout(batch.random) for report in pool(batch.random, count)]
    terms: Terms = {"grounding": grounding_loss(student, annotated), "distillation": 0.0}
    if chosen := [drafts[index] for index in batch.random.permutation(len(drafts))[:count]]:
        loss = _distillation(student, teacher, chosen, stage.temperature, batch)
        terms["distillation"] = stage.distillation_weight * loss
    return terms


def grounding_loss(grounder: Grounder, reports: Sequence[GroundingExample]) -> Tensor:
    """L_SE, averaged over reports."""
    pairs = zip(scores_of(grounder, reports), reports, strict=True)
    terms = [multi_positive_info_nce(own, torch.tensor(report.supports, device=own.device)) for own, report in pairs]
    return torch.stack(terms).mean()


def _distillation(
    student: Grounder, teacher: Grounder, drafts: Sequence[GroundingExample], temperature: float, batch: MicroBatch
) -> Tensor:
    """L_distill, averaged over sentences."""
    with torch.no_grad():
        teacher_scores = scores_of(teacher, drafts)
    student_scores = scores_of(student, [draft.with_word_dropout(batch.random) for draft in drafts])
    terms = [distillation_loss(*scores, temperature) for scores in zip(student_scores, teacher_scores, strict=True)]
    return torch.stack(terms).sum() / sum(len(draft.sentences) for draft in drafts)


def scores_of(grounder: Grounder, reports: Sequence[GroundingExample]) -> list[Tensor]:
    """-> for each report (sentences, evidence). An item that several reports hold is encoded once."""
    items = dict.fromkeys(item for report in reports for item in report.evidence)
    columns = {item: index for index, item in enumerate(items)}
    scores = grounder([sentence for report in reports for sentence in report.sentences], list(columns)).float()
    rows = scores.split([len(report.sentences) for report in reports])
    return [own[:, [columns[item] for item in report.evidence]] for own, report in zip(rows, reports, strict=True)]
