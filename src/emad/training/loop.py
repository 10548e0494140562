"""The one training loop: seeded by step, logged, resumable, and the same on any number of processes."""

import hashlib
import logging
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import gather_object
from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt, model_validator
from torch import Tensor, nn

from emad.core.errors import ModelError
from emad.training.log import Log
from emad.training.optimiser import optimisers

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Part:
    """One forward pass. A step's gradient is the mean over its parts, however many processes share them."""

    step: int
    number: int
    size: int
    random: np.random.Generator


Terms = dict[str, Tensor | float]  # the sum of the tensors is minimised; the plain numbers are only logged
Loss = Callable[[Part], Terms]


class Schedule(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    steps: PositiveInt
    batch: PositiveInt
    parts: PositiveInt = 1
    learning_rate: PositiveFloat
    weight_decay: float = 0.02
    warm_up_steps: PositiveInt = 30
    checkpoint_steps: PositiveInt = 50
    muon: bool = True  # otherwise Adam updates the weight matrices too
    seed: int = 0

    @model_validator(mode="after")
    def _divides(self) -> Self:
        if self.batch % self.parts:
            raise ValueError("`batch` must be a multiple of `parts`")
        return self

    def rate_at(self, step: int) -> float:
        """A warm-up, a plateau, then a straight fall over the last 60% of the steps."""
        return self.learning_rate * min((step + 1) / self.warm_up_steps, 1, (self.steps - step) / (0.6 * self.steps))


def accelerator() -> Accelerator:
    """Processes and precision are the launcher's choice."""
    sharing = DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)
    made = Accelerator(cpu=not torch.cuda.is_available(), kwargs_handlers=[sharing])
    if made.mixed_precision not in ("no", "bf16"):
        raise ModelError(f"Training supports the mixed precision bf16, and not {made.mixed_precision}.")
    return made


class _Objective(nn.Module):
    """Gradients are shared, and precision is mixed, only within the `forward` of what accelerate has prepared."""

    def __init__(self, model: nn.Module, loss: Loss) -> None:
        super().__init__()
        self.model, self.loss = model, loss

    def forward(self, step: int, number: int, schedule: Schedule) -> Terms:
        random = np.random.default_rng([schedule.seed, step, number])
        torch.manual_seed(int(random.integers(2**31)))
        return self.loss(Part(step, number, schedule.batch // schedule.parts, random))


def fit(
    model: nn.Module,
    loss: Loss,
    schedule: Schedule,
    run: Path,
    settings: str = "",
    after_step: Callable[[], None] | None = None,
) -> None:
    """Train the parameters that require gradients. `settings` is whatever else decides the result.

    A checkpoint in `run` is resumed, to the same weights, if it began from the same weights and settings.
    """
    machine, identity = accelerator(), _identity(model, repr((schedule, settings)))
    if schedule.parts % machine.num_processes:
        raise ModelError(f"{run.name}: `parts` must be a multiple of the {machine.num_processes} processes.")
    objective = machine.prepare(_Objective(model, loss).train())
    steppers = optimisers(model, schedule.learning_rate, schedule.weight_decay, schedule.muon)
    # Frozen weights are most of a large model, and only `after_step` can move them.
    frozen = (
        set() if after_step else {n for n, w in model.named_parameters(remove_duplicate=False) if not w.requires_grad}
    )
    log = Log(run, schedule.steps, _resume(run, model, steppers, identity))
    for step in range(len(log.rows), schedule.steps):
        started = time.monotonic()
        figures = _accumulate(machine, objective, step, schedule)
        nn.utils.clip_grad_norm_(model.parameters(), 1.0, error_if_nonfinite=True)
        for stepper in steppers:
            stepper.param_groups[0]["lr"] = schedule.rate_at(step)
            stepper.step()
            stepper.zero_grad()
        if after_step:
            after_step()
        if machine.is_main_process:
            log.add(figures | {"seconds": time.monotonic() - started})
            if (step + 1) % schedule.checkpoint_steps == 0 or step + 1 == schedule.steps:
                weights = {name: weight for name, weight in model.state_dict().items() if name not in frozen}
                optimiser_states = [stepper.state_dict() for stepper in steppers]
                _save(run, {"model": weights, "optimisers": optimiser_states, "log": log.rows, "identity": identity})
                log.write()
    machine.wait_for_everyone()
    model.eval()


def _accumulate(machine: Accelerator, objective: nn.Module, step: int, schedule: Schedule) -> dict[str, float]:
    numbers, figures = range(machine.process_index, schedule.parts, machine.num_processes), []
    for number in numbers:
        with nullcontext() if number == numbers[-1] else machine.no_sync(objective):
            terms = objective(step, number, schedule)
            machine.backward(sum(term for term in terms.values() if isinstance(term, Tensor)) / len(numbers))
        figures.append({name: term.item() if isinstance(term, Tensor) else term for name, term in terms.items()})
    figures = gather_object(figures)
    return {name: float(np.mean([each[name] for each in figures])) for name in figures[0]}


def _identity(model: nn.Module, settings: str) -> str:
    digest = hashlib.sha256(settings.encode())
    for weight in model.parameters():
        digest.update(weight.detach().cpu().numpy().tobytes())
    return digest.hexdigest()


def _resume(
    run: Path, model: nn.Module, steppers: list[torch.optim.Optimizer], identity: str
) -> list[dict[str, float]]:
    """-> the log of the steps that are done."""
    if not (run / "checkpoint.pt").exists():
        return []
    state = torch.load(run / "checkpoint.pt", map_location="cpu", weights_only=True)
    if state["identity"] != identity:
        raise ModelError(f"{run} was begun with another schedule, data or network. Remove it, or train elsewhere.")
    model.load_state_dict(state["model"], strict=False)
    for stepper, saved in zip(steppers, state["optimisers"], strict=True):
        stepper.load_state_dict(saved)
    logger.info("%s: resuming after step %d", run.name, len(state["log"]))
    return list(state["log"])


def _save(run: Path, state: dict[str, object]) -> None:
    run.mkdir(parents=True, exist_ok=True)
    torch.save(state, run / "checkpoint.partial")
    (run / "checkpoint.partial").replace(run / "checkpoint.pt")
