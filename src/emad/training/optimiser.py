"""Muon for weight matrices, Adam for the rest.

Orthogonalised updates need fewer steps, which decides what a CPU can train. torch's own Muon takes no
convolution kernels and computes in bfloat16, which most CPUs only emulate.
"""

import torch
from torch import Tensor, nn

_ADAM_BETAS = (0.9, 0.98)
_THINNEST_FOR_MUON = 16


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, orthogonalised, and scaled to the size of an Adam update (Liu et al. 2025)."""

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
