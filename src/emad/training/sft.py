"""The paper's stage 2, supervised fine-tuning (SFT) on reference reports, and the stage `language` before it."""

import math
from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from statistics import fmean

import numpy as np
import torch
from torch import nn
from transformers import AutoModelForCausalLM

from emad.case import Case
from emad.cohorts.cases import case_of
from emad.core.errors import ModelError
from emad.language.rewards import is_consistent
from emad.language.write.draft import reader_named, rendered
from emad.model.hub import HubCausal, checkpoint_layers, from_hub
from emad.model.inputs import in_buckets
from emad.model.losses import stage_loss
from emad.model.network import Network
from emad.model.sea_head import Grounder
from emad.training.config import Config, DecoderStage
from emad.training.examples import Example, Labelled
from emad.training.gtx_distill import GroundingExample, annotated_pool, sample_drafts, student_terms
from emad.training.loop import MicroBatch, Terms, Validate, accelerator
from emad.training.run import Run

_VALIDATION_SEED = 7003  # no training step or test draws with it
_DRAFTING_BATCH = 60
_LOSS_BATCH = 4


def fine_tune(run: Run) -> None:
    """L_SFT = L_txt + λ_KL L_distill."""
    stage, examples = run.config.sft, run.examples(run.config.sft)
    network = network_for_sft(run)
    student = Grounder(run.config.grounder.network, run.folder)
    run.folder.load_into(student, run.weights_of("grounder", "grounder"))
    teacher = deepcopy(student).eval().to(accelerator().device)
    pool = annotated_pool(run)
    drafts: dict[int, list[GroundingExample]] = {}

    def loss(batch: MicroBatch) -> Terms:
        if batch.step % stage.schedule.checkpoint_steps == 0:  # a resumed run begins at such a step
            count = math.ceil(stage.drafts / stage.schedule.parts)
            drafts[batch.number] = sample_drafts(network, examples, count, batch, stage.max_tokens)
        grounding = student_terms(student, teacher, pool, drafts[batch.number], stage, batch)
        return text_terms(network, stage, batch) | grounding

    both = nn.ModuleList([network, student])
    run.fit("sft", stage, both, loss, draw=examples.batch, validate=validation(run, stage, network))
    save_policy(run, "sft", network)
    run.once(lambda: run.folder.write_network("grounder", student))
    run.once(lambda: run.folder.write("grounder", student.config))


def pretrain_language(run: Run) -> None:
    """A decoder that is not from the hub knows no language to begin with, so here every weight is trained."""
    if stage := run.config.language:
        network = _pretrained(run, stage.schedule.seed)
        fit_references(run, "language", stage, network)
        run.save_weights("language", "network", network)


def fit_references(run: Run, name: str, stage: DecoderStage, network: Network) -> None:
    loss = partial(text_terms, network, stage)
    run.fit(name, stage, network, loss, draw=run.examples(stage).batch, validate=validation(run, stage, network))


def text_terms(network: Network, stage: DecoderStage, batch: MicroBatch) -> Terms:
    """L_txt, and the loss of the likeliest stage."""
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


def network_for_sft(run: Run) -> Network:
    """Its LoRA, its fusion and the top layers of its encoders can be trained."""
    network = _pretrained(run, run.config.sft.schedule.seed)
    if run.config.language:
        run.folder.load_into(network, run.weights_of("language", "network"))
    elif not network.config.decoder.pretrained:
        raise ModelError("A decoder that is not `pretrained` needs the stage `language`.")
    add_lora(network, run.config)
    network.encoders.freeze_lower_layers(run.config.sft.top_layers)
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


def add_lora(network: Network, config: Config) -> None:
    """Freezes the decoder's own weights. A pretrained decoder then saves memory as the launcher and `config` ask."""
    network.decoder.add_lora()
    if not isinstance(causal := network.decoder.causal, HubCausal):
        return
    if accelerator().mixed_precision == "bf16":
        causal.freeze_in_bf16()
    if config.gradient_checkpointing:
        checkpoint_layers(network)


def save_policy(run: Run, stage: str, network: Network) -> None:
    """In the stage's folder and the model folder. The stage's also gets a pretrained decoder's LoRA, in PEFT's form."""
    run.save_weights(stage, "network", network)
    run.once(lambda: run.folder.write_network("network", network))
    if network.config.decoder.pretrained and network.decoder.has_lora:
        run.once(lambda: network.decoder.save_adapter(run.out / stage / "adapter"))


def validation(run: Run, stage: DecoderStage, network: Network) -> Validate | None:
    """The score is the share of greedy drafts that are consistent, by the same gate that pays the rewards.

    L_txt of the references is logged beside it.
    """
    if not stage.validation_cases:
        return None
    examples, reader = _validation_examples(run, stage), reader_named(network.config.reader)
    inputs, references = [example.inputs for example in examples], [rendered(example.report) for example in examples]

    @torch.no_grad()
    def validate() -> dict[str, float]:
        drafts = greedy_drafts(network, [example.case for example in examples], stage.max_tokens)
        consistent = [is_consistent(d, example.assessment, reader) for d, example in zip(drafts, examples, strict=True)]
        batches = [slice(start, start + _LOSS_BATCH) for start in range(0, len(examples), _LOSS_BATCH)]
        with accelerator().autocast():
            losses = [network.report_loss(inputs[rows], references[rows]).item() for rows in batches]
        return {"validation": fmean(consistent), "validation loss": fmean(losses)}

    return validate


@torch.no_grad()
def greedy_drafts(network: Network, cases: Sequence[Case], max_tokens: int | None) -> list[str]:
    @accelerator().autocast()
    def write(bucket: list[Case]) -> list[str]:
        return network.decoder.write(network([case.inputs(network.config) for case in bucket]), max_tokens)

    return in_buckets(write, cases, lambda case: len(case.evidence), _DRAFTING_BATCH)


def _validation_examples(run: Run, stage: DecoderStage) -> list[Example]:
    """Visits of the validation fold or, without one, simulated cases."""
    examples = run.examples(stage.model_copy(update={"real_share": 0, "hard_share": 0}))
    random, fold = np.random.default_rng(_VALIDATION_SEED), run.config.data.validation_fold
    if fold is None:
        return [examples.draw(random) for _ in range(stage.validation_cases)]
    visits = [record for record in run.people.labelled if record.fold == fold]
    chosen = [visits[number] for number in random.permutation(len(visits))[: stage.validation_cases]]
    return [examples.of(record, case_of(record, run.norms, run.people.image(record))) for record in chosen]
