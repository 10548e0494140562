"""The supervised stages, `language` and `sft`, in which the decoder learns from reference reports."""

import math
import re
from collections.abc import Callable, Sequence
from copy import deepcopy
from statistics import fmean

import numpy as np
import torch
from torch import nn
from transformers import AutoModelForCausalLM

from emad.cohorts.records import Record
from emad.core.errors import ModelError
from emad.language.closed.reader import read_closed
from emad.language.layout import REFERENCE, rendered
from emad.language.prose import READERS
from emad.language.rewards import is_consistent
from emad.model.config import NetworkConfig
from emad.model.decoding import write_reports
from emad.model.encoders import Inputs
from emad.model.grounder import Grounder
from emad.model.hub import HubCausal, check_access, checkpoint_layers, from_hub
from emad.model.losses import stage_loss
from emad.model.network import Network
from emad.training.config import Config, DecoderStage
from emad.training.examples import Labelled
from emad.training.grounding import GroundingExample, annotated_pool, sample_drafts, student_terms
from emad.training.loop import MicroBatch, PrefetchedLoss, Terms, accelerator
from emad.training.run import Run

_SENTENCES_TRIED = 200
_VALIDATION_SEED = 7003  # no training step or test draws with it
_DRAFTING_BATCH = 60


def pretrain_language(run: Run) -> None:
    """A decoder that is not from the hub knows no language to begin with, so here every weight is trained."""
    if stage := run.config.language:
        network = _pretrained(run, stage.schedule.seed)
        fit_references(run, "language", stage, network)
        run.save_weights("language", "network", network)


def fit_references(run: Run, name: str, stage: DecoderStage, network: Network) -> None:
    loss = PrefetchedLoss(run.examples(stage).batch, lambda batch: text_terms(network, batch, stage))
    run.fit(name, stage, network, loss, validate=validation(run, stage, network))


def fine_tune(run: Run) -> None:
    """The paper's stage 2, L_SFT = L_txt + λ_KL L_distill."""
    stage, examples = run.config.sft, run.examples(run.config.sft)
    network = _starting_network(run)
    add_lora(network, run.config)
    network.encoders.freeze_lower_layers(stage.top_layers)
    student = Grounder(run.config.grounder.network, run.folder)
    run.folder.load_into(student, run.weights_of("grounder", "grounder"))
    teacher = deepcopy(student).eval().to(accelerator().device)
    pool = annotated_pool(run.examples(run.config.grounder), run.config.grounder.annotated)
    drafts: dict[int, list[GroundingExample]] = {}

    def loss(batch: MicroBatch) -> Terms:
        if batch.step % stage.schedule.checkpoint_steps == 0:  # a resumed run begins at such a step
            count = math.ceil(stage.drafts / stage.schedule.parts)
            drafts[batch.number] = sample_drafts(network, examples, count, batch, stage.max_tokens)
        grounding = student_terms(student, teacher, pool, drafts[batch.number], stage, batch)
        return text_terms(network, batch, stage) | grounding

    both = nn.ModuleList([network, student])
    run.fit("sft", stage, both, PrefetchedLoss(examples.batch, loss), validate=validation(run, stage, network))
    run.save_weights("sft", "network", network)
    run.once(lambda: run.folder.write_network("network", network))
    run.once(lambda: run.folder.write_network("grounder", student))
    run.once(lambda: run.folder.write("grounder", student.config))


def check_decoder(network: NetworkConfig, records: Sequence[Record]) -> None:
    """Refuses a pretrained model that cannot be had, and written reports that the model's reader cannot read."""
    for name in filter(None, (network.text_encoder.pretrained, network.decoder.pretrained)):
        check_access(name)
    if network.reader != "closed":
        return
    texts = [line.text for record in records for line in record.report or () if not re.search(REFERENCE, line.text)]
    sample = texts[:_SENTENCES_TRIED]
    if sum(bool(read_closed(text, {}).unread) for text in sample) > len(sample) / 2:
        raise ModelError(
            "The cohort's reports are free prose, which the closed reader would neither reward nor release. "
            'Set network.reader = "free".'
        )


def add_lora(network: Network, config: Config) -> None:
    """Freezes the decoder's own weights. A pretrained decoder then saves memory as the launcher and `config` ask."""
    network.decoder.add_lora()
    if not isinstance(causal := network.decoder.causal, HubCausal):
        return
    if accelerator().mixed_precision == "bf16":
        causal.freeze_in_bf16()
    if config.gradient_checkpointing:
        checkpoint_layers(network)


def text_terms(network: Network, batch: MicroBatch, stage: DecoderStage) -> Terms:
    drawn, labelled = batch.examples
    loss = network.report_loss([example.inputs for example in drawn], [rendered(example.report) for example in drawn])
    return {"text": loss} | stage_terms(network, labelled, stage)


def stage_terms(network: Network, labelled: Sequence[Labelled], stage: DecoderStage) -> Terms:
    """The likeliest stage is learnt by likelihood, since a reward would drive its probabilities to 0 and 1."""
    if not labelled:
        return {}
    logits = network.stage_logits([inputs for inputs, _ in labelled])
    labels = torch.tensor([truth for _, truth in labelled], device=logits.device)
    return {"stage": stage.stage_weight * stage_loss(logits, labels)}


def validation(run: Run, stage: DecoderStage, network: Network) -> Callable[[], float] | None:
    """The share of the validation cases whose greedy draft is consistent with the criteria."""
    if not stage.validation_cases:
        return None
    examples = run.examples(stage.model_copy(update={"real_share": 0, "hard_share": 0}))
    random, reader = np.random.default_rng(_VALIDATION_SEED), READERS[network.config.reader]
    cases = [examples.draw(random) for _ in range(stage.validation_cases)]

    def consistent() -> float:
        drafts = greedy_drafts(network, [case.inputs for case in cases], stage.max_tokens)
        return fmean(is_consistent(draft, case.assessment, reader) for draft, case in zip(drafts, cases, strict=True))

    return consistent


@torch.no_grad()
def greedy_drafts(network: Network, cases: Sequence[Inputs], max_tokens: int | None) -> list[str]:
    """Cases with as many lines are written together."""
    order, drafts = sorted(range(len(cases)), key=lambda row: len(cases[row].lines)), [""] * len(cases)
    for start in range(0, len(order), _DRAFTING_BATCH):
        rows = order[start : start + _DRAFTING_BATCH]
        with accelerator().autocast():
            written = write_reports(network.decoder, network([cases[row] for row in rows]), max_tokens)
        for row, draft in zip(rows, written, strict=True):
            drafts[row] = draft
    return drafts


def _starting_network(run: Run) -> Network:
    network = _pretrained(run, run.config.sft.schedule.seed)
    if run.config.language:
        run.folder.load_into(network, run.weights_of("language", "network"))
    elif not network.config.decoder.pretrained:
        raise ModelError("A decoder that is not `pretrained` needs the stage `language`.")
    return network


def _pretrained(run: Run, seed: int) -> Network:
    """With the encoders of the stage `pretrain`, and a decoder that is from the hub or else untrained."""
    encoders = run.weights_of("pretrain", "encoders")
    torch.manual_seed(seed)
    network = Network(run.folder)
    run.folder.load_into(network.encoders, encoders)
    if name := network.config.decoder.pretrained:
        network.decoder.causal.model.load_state_dict(from_hub(AutoModelForCausalLM, name).state_dict())
    return network
