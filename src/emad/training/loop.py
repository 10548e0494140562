"""The one training loop and its optimisers: seeded by step, resumable, and the same on any number of processes."""

import hashlib
import logging
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import gather_object
from torch import Tensor, nn
from torch.utils.data import DataLoader

from emad.core.errors import ModelError
from emad.training.config import Schedule
from emad.training.log import Log

logger = logging.getLogger(__name__)
_ADAM_BETAS = (0.9, 0.98)
_THINNEST_FOR_MUON = 16


@dataclass(frozen=True)
class MicroBatch:
    """One forward pass. A step's gradient is the mean over its micro-batches, however many processes share them."""

    step: int
    number: int  # within the step
    size: int
    random: np.random.Generator  # seeded by step and number; its examples are drawn from it
    seed: int = 0  # for torch
    examples: Any = None  # what the stage's `draw` gave, if it has one


Terms = dict[str, Tensor | float]  # the sum of the tensors is minimised; the plain numbers are only logged
Best = tuple[float, dict[str, Tensor]]  # a validation score, and the weights that got it
Draw = Callable[[MicroBatch], Any]
Loss = Callable[[MicroBatch], Terms]
Validate = Callable[[], dict[str, float]]  # figures for the log, of which "validation" is the score


def accelerator(mixed_precision: str | None = None) -> Accelerator:
    """Processes and precision are the launcher's choice, unless a process's first call names the precision."""
    ddp = DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)
    try:
        made = Accelerator(cpu=not torch.cuda.is_available(), mixed_precision=mixed_precision, kwargs_handlers=[ddp])
    except ValueError as error:
        raise ModelError(f"The precision cannot be set: {error}") from None
    if made.mixed_precision not in ("no", "bf16"):
        raise ModelError(f"Training supports the mixed precision bf16, and not {made.mixed_precision}.")
    return made


class _Objective(nn.Module):
    """The loss as a module: accelerate synchronises gradients and mixes precision only inside a `forward`."""

    def __init__(self, model: nn.Module, loss: Loss) -> None:
        super().__init__()
        self.model, self.loss = model, loss

    def forward(self, batch: MicroBatch) -> Terms:
        return self.loss(batch)


def fit(
    model: nn.Module,
    loss: Loss,
    schedule: Schedule,
    run: Path,
    settings: str = "",
    *,
    draw: Draw | None = None,
    before_step: Callable[[list[MicroBatch]], None] | None = None,
    after_step: Callable[[], None] | None = None,
    validate: Validate | None = None,
) -> None:
    """Train the parameters that require gradients, with a log and checkpoints in the folder `run`.

    Args:
        settings: Whatever else decides the result. A checkpoint is resumed only if it began from the same weights,
            schedule and settings, and then gives the same weights as an unbroken run.
        draw: Gives a micro-batch's examples ahead of the loss, in a DataLoader's workers. It must be picklable.
        before_step: Gets all of this process's micro-batches of a step.
        validate: Is called at each checkpoint. The model ends with the weights that scored highest.
    """
    runtime, identity = accelerator(), _fingerprint(model, repr((schedule, settings)))
    if schedule.parts % runtime.num_processes:
        raise ModelError(f"{run.name}: `parts` must be a multiple of the {runtime.num_processes} processes.")
    objective = runtime.prepare(_Objective(model, loss).train())
    optimisers = make_optimisers(model, schedule.learning_rate, schedule.weight_decay, schedule.muon)
    # Frozen weights are most of a large model, so checkpoints leave them out, unless `after_step` may move them.
    parameters = model.named_parameters(remove_duplicate=False)
    unsaved = set() if after_step else {name for name, weight in parameters if not weight.requires_grad}
    rows, best = _resume(run, model, optimisers, identity)
    log = Log(run, schedule.steps, rows)
    steps = range(len(log.rows), schedule.steps)
    numbers = range(runtime.process_index, schedule.parts, runtime.num_processes)  # of this process's micro-batches
    # The DataLoader's data set is the order of the micro-batches, and its workers draw each one ahead of its step.
    order: Any = list(product(steps, numbers))
    load = partial(_micro_batch, schedule, draw)
    batches = iter(DataLoader(order, batch_size=None, collate_fn=load, num_workers=schedule.workers if draw else 0))
    for step in steps:
        started, cpu_started = time.monotonic(), time.process_time()
        micro_batches = list(islice(batches, len(numbers)))
        if before_step:
            with runtime.autocast():
                before_step(micro_batches)
        metrics = _accumulate_gradients(runtime, objective, micro_batches)
        nn.utils.clip_grad_norm_(model.parameters(), 1.0, error_if_nonfinite=True)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = schedule.rate_at(step)
            optimiser.step()
            optimiser.zero_grad()
        if after_step:
            after_step()
        metrics |= {"seconds": time.monotonic() - started, "cpu seconds": time.process_time() - cpu_started}
        is_checkpoint = (step + 1) % schedule.checkpoint_steps == 0 or step + 1 == schedule.steps
        weights = {n: w for n, w in model.state_dict().items() if n not in unsaved} if is_checkpoint else {}
        if is_checkpoint and validate:
            model.eval()
            metrics |= validate()
            model.train()
            if best is None or metrics["validation"] >= best[0]:
                best = metrics["validation"], {name: weight.clone() for name, weight in weights.items()}
        if runtime.is_main_process:
            log.add(metrics)
        if runtime.is_main_process and is_checkpoint:
            states = [optimiser.state_dict() for optimiser in optimisers]
            _save(run, {"model": weights, "optimisers": states, "log": log.rows, "identity": identity, "best": best})
            log.write()
    log.close()
    runtime.wait_for_everyone()
    if best:
        model.load_state_dict(best[1], strict=False)
    model.eval()


def _micro_batch(schedule: Schedule, draw: Draw | None, index: Any) -> MicroBatch:
    step, number = index
    random = np.random.default_rng([schedule.seed, step, number])
    batch = MicroBatch(step, number, schedule.batch // schedule.parts, random, seed=int(random.integers(2**31)))
    return replace(batch, examples=draw(batch)) if draw else batch


def _accumulate_gradients(runtime: Accelerator, objective: nn.Module, batches: list[MicroBatch]) -> dict[str, float]:
    """Run this process's micro-batches of a step. Returns each term's mean over those of all processes."""
    metrics = []
    for count, batch in enumerate(batches, 1):
        torch.manual_seed(batch.seed)
        with nullcontext() if count == len(batches) else runtime.no_sync(objective):
            terms = objective(batch)
            runtime.backward(sum(term for term in terms.values() if isinstance(term, Tensor)) / len(batches))
        metrics.append({name: term.item() if isinstance(term, Tensor) else term for name, term in terms.items()})
    metrics = gather_object(metrics)
    return {name: float(np.mean([each[name] for each in metrics])) for name in metrics[0]}


def _fingerprint(model: nn.Module, settings: str) -> str:
    digest = hashlib.sha256(settings.encode())
    for weight in model.parameters():
        digest.update(weight.detach().cpu().float().numpy().tobytes())
    return digest.hexdigest()


def _resume(
    run: Path, model: nn.Module, optimisers: list[torch.optim.Optimizer], identity: str
) -> tuple[list[dict[str, float]], Best | None]:
    """Load the checkpoint, if there is one. Returns the log of the steps that are done, and the best weights so far."""
    if not (run / "checkpoint.pt").exists():
        return [], None
    state = torch.load(run / "checkpoint.pt", map_location="cpu", weights_only=True)
    if state["identity"] != identity:
        raise ModelError(f"{run} was begun with another schedule, data or network. Remove it, or train elsewhere.")
    model.load_state_dict(state["model"], strict=False)
    for optimiser, saved in zip(optimisers, state["optimisers"], strict=True):
        optimiser.load_state_dict(saved)
    logger.info("%s: resuming after step %d", run.name, len(state["log"]))
    return list(state["log"]), state.get("best")


def _save(run: Path, state: dict[str, object]) -> None:
    run.mkdir(parents=True, exist_ok=True)
    torch.save(state, run / "checkpoint.partial")
    (run / "checkpoint.partial").replace(run / "checkpoint.pt")


def make_optimisers(
    model: nn.Module, learning_rate: float, weight_decay: float, muon: bool
) -> list[torch.optim.Optimizer]:
    """Weight matrices get weight decay, and Muon if it is asked for. The other weights get Adam without decay.

    Embeddings do not count as matrices, and under Muon neither do those too thin to orthogonalise, such as LoRA's.
    """
    embeddings = {module.weight for module in model.modules() if isinstance(module, nn.Embedding)}

    def is_matrix(weight: Tensor) -> bool:
        if weight.ndim < 2 or weight in embeddings:
            return False
        return not muon or min(weight.flatten(1).shape) >= _THINNEST_FOR_MUON

    matrices = [weight for weight in model.parameters() if weight.requires_grad and is_matrix(weight)]
    others = [weight for weight in model.parameters() if weight.requires_grad and not is_matrix(weight)]
    optimisers: list[torch.optim.Optimizer] = []
    if others:
        optimisers.append(torch.optim.AdamW(others, learning_rate, _ADAM_BETAS, weight_decay=0))
    if matrices and muon:
        optimisers.append(Muon(matrices, learning_rate, weight_decay))
    elif matrices:
        optimisers.append(torch.optim.AdamW(matrices, learning_rate, _ADAM_BETAS, weight_decay=weight_decay))
    return optimisers


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, orthogonalised, and scaled to the size of an Adam update (Liu et al. 2025).

    Such updates need fewer steps, which decides what a CPU can train. torch's own Muon takes no convolution kernels
    and computes in bfloat16, which most CPUs only emulate.
    """

    def __init__(self, matrices: list[nn.Parameter], lr: float, weight_decay: float, momentum: float = 0.9) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay, "momentum": momentum})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                velocity = self.state[weight].setdefault("velocity", torch.zeros_like(weight))
                velocity.mul_(group["momentum"]).add_(weight.grad)
                update = orthogonalised(weight.grad.add(velocity, alpha=group["momentum"]).flatten(1))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update.reshape(weight.shape), alpha=group["lr"] * 0.2 * max(update.shape) ** 0.5)


def orthogonalised(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which bring every singular value near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix
