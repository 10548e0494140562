"""The training loop and its optimisers: resuming, gradient accumulation, workers and the best checkpoint."""

import os

import pytest
import torch
from torch import nn

from emad.core.errors import ModelError
from emad.training.config import Schedule
from emad.training.log import read_log
from emad.training.loop import fit, make_optimisers, orthogonalised

SCHEDULE = Schedule(steps=120, batch=8, learning_rate=0.02)


def trained(run, killed_at=None, schedule=SCHEDULE):
    torch.manual_seed(0)
    model, losses = nn.Sequential(nn.Linear(16, 16), nn.Dropout(0.05), nn.Linear(16, 1)), []

    def loss(batch):
        if len(losses) == killed_at:
            raise KeyboardInterrupt
        inputs = torch.from_numpy(batch.random.normal(size=(batch.size, 16))).float()
        losses.append((model(inputs)[:, 0] - inputs[:, 0]).square().mean())
        return {"error": losses[-1]}

    fit(model, loss, schedule, run)
    return model, losses


def test_a_killed_run_resumes_to_the_same_weights(tmp_path):
    unbroken, losses = trained(tmp_path / "unbroken")
    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path / "killed", killed_at=70)
    resumed, after = trained(tmp_path / "killed")
    assert losses[-1] < 0.1 * losses[0]
    assert len(after) == 120 - 50
    assert all(torch.equal(a, b) for a, b in zip(unbroken.parameters(), resumed.parameters(), strict=True))


def test_accumulated_micro_batches_give_the_gradient_of_their_mean(tmp_path):
    inputs = torch.randn(8, 3, generator=torch.Generator().manual_seed(0)) / 10
    gradients = []
    for parts in (1, 4):
        model = nn.Linear(3, 1, bias=False)
        nn.init.ones_(model.weight)

        def loss(batch, model=model):
            return {"error": model(inputs.split(batch.size)[batch.number]).square().mean()}

        model.weight.register_post_accumulate_grad_hook(lambda weight: gradients.append(weight.grad.clone()))
        fit(model, loss, Schedule(steps=1, batch=8, parts=parts, learning_rate=0.1), tmp_path / str(parts))
    assert len(gradients) == 1 + 4 and torch.allclose(gradients[0], gradients[-1])


def draw(batch):
    return torch.from_numpy(batch.random.normal(size=(batch.size, 4))).float(), os.getpid()


def test_examples_drawn_by_a_worker_give_the_same_weights(tmp_path):
    weights, drawn_in = [], []
    for workers in (0, 1):
        model = nn.Linear(4, 1, bias=False)
        nn.init.ones_(model.weight)

        def loss(batch, model=model):
            inputs, process = batch.examples
            drawn_in.append(process)
            return {"error": (model(inputs) - batch.random.normal() - torch.randn(1)).square().mean()}

        schedule = Schedule(steps=3, batch=4, parts=2, learning_rate=0.1, workers=workers)
        fit(model, loss, schedule, tmp_path / str(workers), draw=draw)
        weights.append(model.weight)
    assert weights[0].equal(weights[1]) and drawn_in[0] == os.getpid() != drawn_in[-1]


@pytest.mark.parametrize("muon", [False, True])
def test_weight_decay_shrinks_matrices_and_not_biases(muon):
    model = nn.Linear(16, 16)
    for weight in model.parameters():
        nn.init.ones_(weight)
        weight.grad = torch.zeros_like(weight)
    for optimiser in make_optimisers(model, 0.1, 0.5, muon):
        optimiser.step()
    assert model.weight.detach().numpy() == pytest.approx(0.95) and (model.bias == 1).all()


def test_a_checkpoint_of_another_schedule_is_not_resumed(tmp_path):
    trained(tmp_path)
    with pytest.raises(ModelError, match="another schedule"):
        trained(tmp_path, schedule=SCHEDULE.model_copy(update={"learning_rate": 0.01}))


def test_an_update_has_all_its_singular_values_near_one():
    matrix = torch.randn(40, 16, generator=torch.Generator().manual_seed(0)) * torch.logspace(0, -1, 16)
    values = torch.linalg.svdvals(orthogonalised(matrix))
    assert values.min() > 0.6 and values.max() < 1.25


@pytest.mark.parametrize("killed", [False, True])
def test_the_checkpoint_that_validates_best_is_kept(tmp_path, killed):
    scores, seen = iter([0.2, 0.9, *[KeyboardInterrupt] * killed, 0.5]), []

    def run():
        model = nn.Linear(1, 1, bias=False)
        nn.init.ones_(model.weight)

        def validate():
            if (score := next(scores)) is KeyboardInterrupt:
                raise score
            seen.append(model.weight.item())
            return {"validation": score}

        schedule = Schedule(steps=6, batch=1, learning_rate=0.1, warm_up_steps=1, checkpoint_steps=2)
        fit(model, lambda batch: {"size": model.weight.square().sum()}, schedule, tmp_path, validate=validate)
        return model.weight.item()

    if killed:
        with pytest.raises(KeyboardInterrupt):
            run()
    assert run() == seen[1] != seen[2]
    assert [row.get("validation") for row in read_log(tmp_path)] == [None, 0.2, None, 0.9, None, 0.5]
