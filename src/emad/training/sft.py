"""Supervised fine-tuning (SFT) on reference reports: the stage `language`, and the paper's stage 2 with GTX-Distill."""

import math
from collections.abc import Sequence
from copy import deepcopy
from functools import partial

import torch
from torch import nn
from transformers import AutoModelForCausalLM

from emad.core.errors import ModelError
from emad.language.write.draft import rendered
from emad.model.hub import from_hub
from emad.model.losses import stage_loss
from emad.model.network import Network
from emad.model.sea_head import Grounder
from emad.training.config import DecoderStage
from emad.training.examples import Labelled
from emad.training.gtx_distill import GroundingExample, annotated_pool, sample_drafts, student_terms
from emad.training.loop import MicroBatch, Terms, accelerator
from emad.training.policy import add_lora, save_policy, validation
from emad.training.run import Run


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
