"""The paper's stage 3: group-relative policy optimisation of the decoder's LoRA, against executable rewards."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.func import functional_call

from emad.core.errors import ModelError
from emad.language.prose import READERS
from emad.language.rewards import Reward, rewards_under
from emad.model.decoding import sample_reports
from emad.model.losses import advantages, clipped_loss, token_kl
from emad.model.network import Network
from emad.training.config import GrpoStage
from emad.training.consistency import Consistency, load_nli
from emad.training.examples import Example, Examples
from emad.training.loop import Loss, MicroBatch, PrefetchedLoss, Terms, accelerator
from emad.training.run import Run
from emad.training.supervised import add_lora


@dataclass
class _Samples:
    """The rollouts of one micro-batch. Each list has an entry for each sampled report."""

    prompts: list[Tensor]
    answers: list[list[int]]
    advantages: list[float]
    reference: list[Tensor]  # each token's log-probability under the SFT policy
    metrics: dict[str, float]
    old: list[Tensor] | None = None  # and under the policy that sampled it


def train_grpo(run: Run) -> None:
    network = load_policy(run, run.weights_of("sft", "network"))
    fit_policy(run, "grpo", run.config.grpo, network)
    run.save_weights("grpo", "network", network)
    run.once(lambda: run.folder.write_network("network", network))


def built_in_rewards(run: Run, stage: GrpoStage) -> dict[str, Reward]:
    """They read drafts with the model's own reader."""
    reader = READERS[run.config.network.reader]
    return rewards_under(reader) | {"consistency": Consistency(stage.nli, reader)}


def check_rewards(run: Run) -> None:
    weights, known = run.config.grpo.rewards, [*built_in_rewards(run, run.config.grpo), *run.rewards]
    if unknown := [name for name in weights if name not in known]:
        raise ModelError(f"grpo.rewards: there is no reward {unknown[0]}. The rewards are {', '.join(known)}.")
    if unweighted := [name for name in run.rewards if name not in weights]:
        raise ModelError(f"The reward {unweighted[0]} needs a weight under grpo.rewards.")
    if not any(weights.values()):
        raise ModelError("grpo.rewards: every weight is zero.")
    if weights.get("consistency"):
        load_nli(run.config.grpo.nli)


def load_policy(run: Run, weights: dict[str, Tensor]) -> Network:
    """The network as training holds it, with its LoRA not merged."""
    network = Network(run.folder)
    add_lora(network, run.config)
    run.folder.load_into(network, weights)
    return network.eval().to(accelerator().device)


def fit_policy(run: Run, name: str, stage: GrpoStage, network: Network) -> None:
    known = built_in_rewards(run, stage) | dict(run.rewards)
    rewards = {key: known[key] for key, weight in stage.rewards.items() if weight}
    run.fit(name, stage, network.decoder, policy_loss(network, run.examples(stage), rewards, stage))


def policy_loss(network: Network, examples: Examples, rewards: Mapping[str, Reward], stage: GrpoStage) -> Loss:
    # Switching the adapter off would give the base model, and the reference is the SFT policy.
    sft_adapter = {name: w.detach().clone() for name, w in network.decoder.named_parameters() if w.requires_grad}
    rollouts: dict[int, _Samples] = {}

    def loss(batch: MicroBatch) -> Terms:
        network.eval()  # dropout would make the policy differ from itself
        if batch.step % stage.updates == 0:
            rollouts[batch.number] = _sample(network, sft_adapter, batch.examples, rewards, stage)
        samples = rollouts[batch.number]
        log_p = network.decoder(samples.prompts, samples.answers)
        if samples.old is None:  # at the first update, the policy is still the one that sampled
            samples.old = [each.detach() for each in log_p]
        surrogate = [clipped_loss(*row, stage.clip) for row in zip(log_p, samples.old, samples.advantages, strict=True)]
        kl = torch.stack([token_kl(*row) for row in zip(log_p, samples.reference, strict=True)]).mean()
        ratios = (torch.cat(log_p) - torch.cat(samples.old)).exp()
        terms: Terms = {"surrogate": torch.stack(surrogate).mean(), "kl": stage.kl_weight * kl}
        return terms | samples.metrics | {"clipped tokens": ((ratios - 1).abs() > stage.clip).float().mean().item()}

    return PrefetchedLoss(examples.batch, loss)


@torch.no_grad()
def _sample(
    network: Network,
    sft_adapter: dict[str, Tensor],
    drawn: list[Example],
    rewards: Mapping[str, Reward],
    stage: GrpoStage,
) -> _Samples:
    """Reports come in groups: those of case n are in the rows from n·G."""
    prompts = network([example.inputs for example in drawn])
    answers = sample_reports(network.decoder, prompts, stage.max_tokens, stage.group)
    drafts = network.decoder.tokenizer.decode_batch(answers)
    cases = [drawn[row // stage.group].assessment for row in range(len(drafts))]
    by_reward = {name: torch.tensor([*map(float, map(reward, drafts, cases))]) for name, reward in rewards.items()}
    totals = torch.stack([stage.rewards[name] * each for name, each in by_reward.items()]).sum(0)
    groups = totals.view(-1, stage.group)
    is_tied = groups.amax(1) - groups.amin(1) < 1e-6
    metrics = {f"reward: {name}": each.mean().item() for name, each in by_reward.items()}
    metrics["groups with equal rewards"] = is_tied.float().mean().item()
    # A group of equal rewards has no advantage, and would take most of the time. If all are so, one gives the KL term.
    rows = (~is_tied).repeat_interleave(stage.group).nonzero()[:, 0].tolist() or [*range(stage.group)]
    prompts, answers = [prompts[row // stage.group] for row in rows], [answers[row] for row in rows]
    reference = functional_call(network.decoder, sft_adapter, (prompts, answers))
    return _Samples(prompts, answers, advantages(groups).flatten()[rows].tolist(), reference, metrics)
