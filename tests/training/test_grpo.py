"""The GRPO loss: its terms by hand, and the whole against the formula of TRL's GRPOTrainer.

That formula is for loss_type="grpo" and mask_truncated_completions.
"""

import math
from types import SimpleNamespace

import pytest
import torch
from torch import nn

from emad.training import grpo
from emad.training.config import read_config
from emad.training.loop import MicroBatch

END = 2
# Three cases with four samples each: all different, all the same, and with a repeat and one that was cut off.
SAMPLES = [[5, 6, END], [5, END], [7, 7, 6, END], [6, END]]
SAMPLES += [[5, 7, END]] * 4
SAMPLES += [[6, 6, END], [5, 5, 5, 5], [6, 6, END], [7, END]]
STAGE = read_config("small").grpo.model_copy(update={"group": 4, "kl_weight": 0.1, "rewards": {"fives": 1}})


class Unigram(nn.Module):
    """A decoder whose prompt is a shift of its logits."""

    end, tokenizer = END, SimpleNamespace(decode_batch=lambda answers: ["".join(map(str, each)) for each in answers])

    def __init__(self):
        super().__init__()
        self.logits = nn.Parameter(torch.linspace(-1, 1, 8))

    def forward(self, prompts, answers, temperature):
        pairs = zip(prompts, answers, strict=True)
        return [((self.logits + prompt) / temperature).log_softmax(0)[answer] for prompt, answer in pairs]


class Policy:
    def __init__(self):
        self.decoder = Unigram()

    def __call__(self, cases):
        return [torch.arange(8.0).roll(case) / 8 for case in cases]


def fives(draft, case):
    return draft.count("5") / 4


def our_loss(policy, reference, parts, move):
    generations = iter([SAMPLES])  # one, however many parts there are
    policy.decoder.sample = lambda *_: next(generations)
    batches = [
        MicroBatch(
            0, number, len(cases), None, examples=([SimpleNamespace(inputs=n, assessment=None) for n in cases], [])
        )
        for number, cases in enumerate(parts)
    ]
    total = 0
    for samples in grpo.roll_out(policy, {"logits": reference}, batches, {"fives": fives}, STAGE).values():
        grpo.grpo_terms(policy.decoder(samples.prompts, samples.answers, STAGE.temperature), samples, STAGE)
        moved = [prompt + move for prompt in samples.prompts]  # as after a first update
        terms = grpo.grpo_terms(policy.decoder(moved, samples.answers, STAGE.temperature), samples, STAGE)
        total += terms["surrogate"] + terms["kl"]
    return total / len(parts)


def trl_loss(policy, reference, move):
    prompts = [prompt for prompt in policy(range(3)) for _ in range(4)]

    def log_probabilities(shift):
        rows = policy.decoder([prompt + shift for prompt in prompts], SAMPLES, STAGE.temperature)
        return nn.utils.rnn.pad_sequence(rows, batch_first=True)

    new, old = log_probabilities(move), log_probabilities(0).detach()
    ref = log_probabilities(reference - policy.decoder.logits).detach()
    mask = torch.tensor([[place < len(each) and each[-1] == END for place in range(4)] for each in SAMPLES])
    rewards = torch.tensor([each.count(5) / 4 for each in SAMPLES]).view(3, 4)
    advantages = ((rewards - rewards.mean(1, keepdim=True)) / (rewards.std(1, keepdim=True) + 1e-4)).view(-1, 1)
    ratio = (new - old).exp()
    per_token = -torch.min(ratio * advantages, ratio.clamp(0.8, 1.2) * advantages)
    per_token = per_token + 0.1 * ((ref - new).exp() - (ref - new) - 1)
    return ((per_token * mask).sum(1) / mask.sum(1).clamp(min=1)).mean()


@pytest.mark.parametrize("parts", [[(0, 1, 2)], [(0,), (1,), (2,)]])
@pytest.mark.parametrize("move", [torch.zeros(8), torch.tensor([0, 0, 0, 0, 0, 0.9, -0.9, 0.1])])
def test_the_loss_and_its_gradient_are_trls_however_the_batch_is_divided(parts, move):
    policy, reference = Policy(), torch.linspace(1, -1, 8)
    ours = our_loss(policy, reference, parts, move)
    theirs = trl_loss(policy, reference, move)
    assert ours.item() == pytest.approx(theirs.item(), abs=1e-6)
    gradients = [torch.autograd.grad(loss, policy.decoder.logits)[0] for loss in (ours, theirs)]
    assert torch.allclose(*gradients, atol=1e-6) and gradients[0].abs().max() > 1e-3


def test_advantages_by_hand():
    found = grpo.advantages(torch.tensor([[1.0, 1, 3, 3], [2, 2, 2, 2]]))
    one = 1 / math.sqrt(4 / 3)  # over the sample standard deviation
    assert found.flatten().tolist() == pytest.approx([-one, -one, one, one, 0, 0, 0, 0], abs=1e-3)


@pytest.mark.parametrize(
    ("advantage", "terms", "moved"), [(2, [1.2, 0.5, 1.1], [0, 1, 1]), (-2, [1.5, 0.8, 1.1], [1, 0, 1])]
)
def test_clipped_loss_by_hand(advantage, terms, moved):
    log_p = torch.tensor([1.5, 0.5, 1.1]).log().requires_grad_()
    loss = grpo.clipped_loss(log_p, torch.zeros(3), advantage, 0.2)
    loss.backward()
    assert loss.item() == pytest.approx(-advantage * sum(terms) / 3)
    assert (log_p.grad != 0).tolist() == moved


def test_token_kl_by_hand():
    found = grpo.token_kl(torch.tensor([0.25, 0.5]).log(), torch.tensor([0.5, 0.5]).log())
    assert found.item() == pytest.approx((2 - math.log(2) - 1) / 2)
