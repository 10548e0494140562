"""The paper's stage 3: group-relative policy optimisation (GRPO) of the decoder, against executable rewards."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.func import functional_call

from emad.clinical.assessment import Assessment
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
from emad.training.supervised import add_lora, stage_terms, validation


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


def train_grpo(run: Run) -> None:
    network = fit_policy(run, "grpo", run.config.grpo)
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


def fit_policy(run: Run, name: str, stage: GrpoStage) -> Network:
    """From the SFT policy."""
    network = load_policy(run, run.weights_of("sft", "network"), lora=stage.lora)
    known = built_in_rewards(run, stage) | dict(run.rewards)
    rewards = {key: known[key] for key, weight in stage.rewards.items() if weight}
    loss = policy_loss(network, run.examples(stage), rewards, stage)
    run.fit(name, stage, network.decoder, loss, validate=validation(run, stage, network))
    return network


def policy_loss(network: Network, examples: Examples, rewards: Mapping[str, Reward], stage: GrpoStage) -> Loss:
    # Switching the adapter off would give the base model, and the reference is the SFT policy.
    sft_weights = {name: w.detach().clone() for name, w in network.decoder.named_parameters() if w.requires_grad}
    rollouts: dict[int, Rollouts] = {}

    def loss(batch: MicroBatch) -> Terms:
        network.eval()  # dropout would make the policy differ from itself
        drawn, labelled = batch.examples
        if batch.step % stage.updates == 0:
            rollouts[batch.number] = _sample(network, sft_weights, drawn, rewards, stage)
        samples = rollouts[batch.number]
        log_p = network.decoder(samples.prompts, samples.answers, stage.temperature)
        return grpo_terms(log_p, samples, stage) | stage_terms(network, labelled, stage) | samples.metrics

    return PrefetchedLoss(examples.batch, loss)


def grpo_terms(log_p: list[Tensor], samples: Rollouts, stage: GrpoStage) -> Terms:
    """The loss, as the mean over all samples of each one's mean over its tokens."""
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


@torch.no_grad()
def _sample(
    network: Network,
    sft_weights: dict[str, Tensor],
    drawn: list[Example],
    rewards: Mapping[str, Reward],
    stage: GrpoStage,
) -> Rollouts:
    """G reports for each case. A report that a case got several times is scored and run once, and weighs more."""
    decoder, prompts = network.decoder, network([example.inputs for example in drawn])
    sampled = sample_reports(decoder, prompts, stage.max_tokens, stage.group, stage.temperature)
    keys = [(row // stage.group, tuple(answer)) for row, answer in enumerate(sampled)]
    counts = Counter(keys)
    answers, cases = [list(answer) for _, answer in counts], [drawn[number].assessment for number, _ in counts]
    drafts, places = decoder.tokenizer.decode_batch(answers), {key: place for place, key in enumerate(counts)}
    rows = torch.tensor([places[key] for key in keys]).view(-1, stage.group)
    by_reward = {name: _rewarded(reward, drafts, cases)[rows] for name, reward in rewards.items()}
    totals = torch.stack([stage.rewards[name] * each for name, each in by_reward.items()]).sum(0)
    own_advantages = torch.zeros(len(counts)).index_put((rows,), advantages(totals))
    metrics = {f"reward: {name}": each.mean().item() for name, each in by_reward.items()}
    metrics["groups with equal rewards"] = (totals.amax(1) - totals.amin(1) < 1e-6).float().mean().item()
    prompts = [prompts[number] for number, _ in counts]
    weights = [count / len(keys) * (answer[-1] == decoder.end) for (_, answer), count in counts.items()]
    reference = functional_call(decoder, sft_weights, (prompts, answers, stage.temperature))
    return Rollouts(prompts, answers, weights, own_advantages.tolist(), reference, metrics)


def _rewarded(reward: Reward, drafts: list[str], cases: list[Assessment]) -> Tensor:
    if isinstance(reward, Consistency):
        reward.judge_all(drafts)
    return torch.tensor([*map(float, map(reward, drafts, cases))])
