"""The paper's stage 3: group-relative policy optimisation (GRPO) of the decoder, against executable rewards."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.func import functional_call

from emad.clinical.assessment import Assessment
from emad.language.rewards import Reward, rewards_under
from emad.language.write.draft import reader_named
from emad.model.decoder import Decoder
from emad.model.network import Network
from emad.training.config import GrpoStage
from emad.training.loop import MicroBatch, Terms
from emad.training.nli_reward import Consistency
from emad.training.policy import load_policy, save_policy, validation
from emad.training.run import Run
from emad.training.sft import stage_terms


@dataclass
class Rollouts:
    """Of one micro-batch. Each list has an entry for each different report of each case."""

    prompts: list[Tensor]
    answers: list[list[int]]
    weights: list[float]  # its share of all the samples; zero if it was cut off
    advantages: list[float]
    reference: list[Tensor]  # each token's log-probability under the SFT policy
    metrics: dict[str, float]
    old: list[Tensor] | None = None  # and under the policy that sampled it


def grpo_terms(log_p: list[Tensor], samples: Rollouts, stage: GrpoStage) -> Terms:
    """The GRPO loss, as the mean over all samples of each one's mean over its tokens."""
    if samples.old is None:  # at the first update, the policy is still the one that sampled
        samples.old = [each.detach() for each in log_p]
    weights = log_p[0].new_tensor(samples.weights)
    surrogate = [clipped_loss(*row, stage.clip) for row in zip(log_p, samples.old, samples.advantages, strict=True)]
    kl = [token_kl(*row) for row in zip(log_p, samples.reference, strict=True)]
    ratios = (torch.cat(log_p) - torch.cat(samples.old)).exp()
    return {
        "surrogate": weights @ torch.stack(surrogate),
        "kl": stage.kl_weight * weights @ torch.stack(kl),
        "clipped tokens": ((ratios - 1).abs() > stage.clip).float().mean().item(),
    }


def advantages(rewards: Tensor) -> Tensor:
    """(groups, G): each reward less its group's mean, over the group's sample standard deviation."""
    return (rewards - rewards.mean(1, keepdim=True)) / (rewards.std(1, keepdim=True) + 1e-4)


def clipped_loss(log_p: Tensor, log_p_old: Tensor, advantage: float, epsilon: float) -> Tensor:
    """GRPO's surrogate for the tokens of one report: the mean of −min(ρ·A, clip(ρ, 1 ± ε)·A)."""
    ratio = (log_p - log_p_old).exp()
    return -torch.minimum(ratio * advantage, ratio.clamp(1 - epsilon, 1 + epsilon) * advantage).mean()


def token_kl(log_p: Tensor, log_p_reference: Tensor) -> Tensor:
    """The mean of exp(d) − d − 1, with d = log p_ref − log p: an estimate of KL(p ‖ p_ref) that is never negative."""
    log_ratio = log_p_reference - log_p
    return (log_ratio.exp() - log_ratio - 1).mean()


def train_grpo(run: Run) -> None:
    save_policy(run, "grpo", fit_policy(run, "grpo", run.config.grpo))


def fit_policy(run: Run, name: str, stage: GrpoStage) -> Network:
    """From the SFT policy."""
    network = load_policy(run, run.weights_of("sft", "network"), lora=stage.lora)
    known = built_in_rewards(run, stage) | dict(run.rewards)
    rewards = {key: known[key] for key, weight in stage.rewards.items() if weight}
    # Switching the adapter off would give the base model, and the reference is the SFT policy.
    sft_weights = {name: w.detach().clone() for name, w in network.decoder.named_parameters() if w.requires_grad}
    rollouts: dict[int, Rollouts] = {}

    def sample(batches: list[MicroBatch]) -> None:
        network.eval()  # dropout would make the policy differ from itself
        if batches[0].step % stage.updates == 0:
            rollouts.update(roll_out(network, sft_weights, batches, rewards, stage))

    def loss(batch: MicroBatch) -> Terms:
        samples, (_, labelled) = rollouts[batch.number], batch.examples
        log_p = network.decoder(samples.prompts, samples.answers, stage.temperature)
        return grpo_terms(log_p, samples, stage) | stage_terms(network, labelled, stage) | samples.metrics

    draw, validate = run.examples(stage).batch, validation(run, stage, network)
    run.fit(name, stage, network.decoder, loss, draw=draw, before_step=sample, validate=validate)
    return network


@torch.no_grad()
def roll_out(
    network: Network,
    sft_weights: dict[str, Tensor],
    batches: Sequence[MicroBatch],
    rewards: Mapping[str, Reward],
    stage: GrpoStage,
) -> dict[int, Rollouts]:
    """G reports for each case, by micro-batch. All are generated in one batch, and go to the NLI model together."""
    decoder, size = network.decoder, batches[0].size
    prompts, cases, generators = [], [], []
    for batch in batches:
        drawn, _ = batch.examples
        prompts += network([example.inputs for example in drawn])
        cases += [example.assessment for example in drawn]
        generators += [torch.Generator().manual_seed(batch.seed)] * size
    sampled = decoder.sample(prompts, stage.max_tokens, stage.group, stage.temperature, generators)
    by_reward = _score_drafts(decoder.tokenizer.decode_batch(sampled), cases, rewards)
    rollouts = {}
    for place, batch in enumerate(batches):
        own = slice(place * size, (place + 1) * size)
        answers = sampled[own.start * stage.group : own.stop * stage.group]
        own_rewards = {name: each[own] for name, each in by_reward.items()}
        rollouts[batch.number] = _rollouts(decoder, sft_weights, prompts[own], answers, own_rewards, stage)
    return rollouts


def _score_drafts(drafts: list[str], cases: list[Assessment], rewards: Mapping[str, Reward]) -> dict[str, Tensor]:
    """-> each reward (cases, G). A draft that a case got several times is scored once."""
    for reward in rewards.values():
        if isinstance(reward, Consistency):
            reward.judge_all(drafts)
    group = len(drafts) // len(cases)
    keys = [(draft, row // group) for row, draft in enumerate(drafts)]
    scores = {
        (draft, number): [float(reward(draft, cases[number])) for reward in rewards.values()]
        for draft, number in dict.fromkeys(keys)
    }
    return dict(zip(rewards, torch.tensor([scores[key] for key in keys]).T.reshape(-1, len(cases), group), strict=True))


def _rollouts(
    decoder: Decoder,
    sft_weights: dict[str, Tensor],
    prompts: list[Tensor],
    sampled: list[list[int]],
    by_reward: dict[str, Tensor],
    stage: GrpoStage,
) -> Rollouts:
    """A report that a case got several times is run once, and weighs more."""
    totals = torch.stack([stage.rewards[name] * each for name, each in by_reward.items()]).sum(0)
    metrics = {f"reward: {name}": each.mean().item() for name, each in by_reward.items()}
    metrics["groups with equal rewards"] = (totals.amax(1) - totals.amin(1) < 1e-6).float().mean().item()
    keys = [(row // stage.group, tuple(answer)) for row, answer in enumerate(sampled)]
    counts, advantage_of = Counter(keys), dict(zip(keys, advantages(totals).flatten().tolist(), strict=True))
    prompts, answers = [prompts[number] for number, _ in counts], [list(answer) for _, answer in counts]
    weights = [count / len(keys) * (answer[-1] == decoder.end) for (_, answer), count in counts.items()]
    metrics["cut off"] = 1 - sum(weights)
    reference = functional_call(decoder, sft_weights, (prompts, answers, stage.temperature))
    return Rollouts(prompts, answers, weights, list(advantage_of.values()), reference, metrics)


def built_in_rewards(run: Run, stage: GrpoStage) -> dict[str, Reward]:
    """They read drafts with the model's own reader."""
    reader = reader_named(run.config.network.reader)
    return rewards_under(reader) | {"consistency": Consistency(stage.nli, reader)}
