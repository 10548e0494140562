"""The network as the policy that SFT and GRPO train: loaded with its LoRA, validated on greedy drafts, and saved."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
import torch
from torch import Tensor

from emad.case import Case
from emad.cohorts.cases import case_of
from emad.language.rewards import is_consistent
from emad.language.write.draft import reader_named, rendered
from emad.model.hub import HubCausal, checkpoint_layers
from emad.model.inputs import in_buckets
from emad.model.network import Network
from emad.training.config import Config, DecoderStage
from emad.training.examples import Example
from emad.training.loop import Validate, accelerator
from emad.training.run import Run

_VALIDATION_SEED = 7003  # no training step or test draws with it
_DRAFTING_BATCH = 60
_LOSS_BATCH = 4


def load_policy(run: Run, weights: dict[str, Tensor], *, lora: bool = True) -> Network:
    """The network as training holds it. Either its LoRA can be trained, or all of its decoder with the LoRA merged."""
    network = Network(run.folder)
    if lora and any(".lora_" in name for name in weights):
        add_lora(network, run.config)
    else:
        weights = network.decoder.merge_lora(weights)
    run.folder.load_into(network, weights)
    network.encoders.requires_grad_(False)
    return network.eval().to(accelerator().device)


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
