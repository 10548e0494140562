"""The supervised losses: the paper's Dice + BCE, L_SE, L_itc, L_res and L_distill, and one on the stage.

GRPO's is in training/grpo.py.
"""

import torch
from torch import Tensor
from torch.nn import functional


def dice_bce(logits: Tensor, targets: Tensor, weights: Tensor | None = None, smoothing: float = 10.0) -> Tensor:
    """Dice + BCE over masks (B, Q, ...), with a weight (B, Q) for each mask's Dice.

    Dice has a squared denominator, so that it is least at the true partial volume and not at 0 or 1.
    """
    predicted, true = logits.sigmoid().flatten(2), targets.flatten(2)
    overlap = 2 * torch.linalg.vecdot(predicted, true) + smoothing
    total = torch.linalg.vecdot(predicted, predicted) + torch.linalg.vecdot(true, true) + smoothing
    weights = torch.ones_like(total) if weights is None else weights
    dice = (weights * (1 - overlap / total)).sum() / weights.sum()
    return dice + functional.binary_cross_entropy_with_logits(logits, targets)


def multi_positive_info_nce(scores: Tensor, supports: Tensor) -> Tensor:
    """L_SE for scores and labels (sentences, evidence): the sum of both directions.

    Each positive competes with the negatives and with "no evidence" at score zero, which in turn must beat them.
    Positives do not compete with each other, so a sentence may cite many items, or none.
    """
    return _one_direction(scores, supports) + _one_direction(scores.T, supports.T)


def _one_direction(scores: Tensor, supports: Tensor) -> Tensor:
    negatives = functional.pad(scores.masked_fill(supports, -torch.inf), (1, 0)).logsumexp(1)
    positives = functional.softplus(negatives[:, None] - scores) * supports
    return (positives.sum(1) / supports.sum(1).clamp(min=1) + negatives).mean()


def stage_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy of logits (B, 3) with partial labels (B, 3), which may admit several stages, as "Impaired" does."""
    return (logits.logsumexp(1) - logits.masked_fill(~labels, -torch.inf).logsumexp(1)).mean()


def contrastive_loss(queries: Tensor, keys: Tensor, same_person: Tensor, temperature: Tensor | float) -> Tensor:
    """One direction of L_itc, for unit queries (B, C) and keys (K, C) whose first B are the queries' own.

    `same_person` (B, K) marks a person's own keys. Their other visits are neither positives nor negatives.
    """
    positives = torch.eye(*same_person.shape, dtype=torch.bool, device=queries.device)
    logits = (queries @ keys.T / temperature).masked_fill(same_person & ~positives, -torch.inf)
    return -logits.log_softmax(1).diagonal().mean()


def masked_mse(predicted: Tensor, targets: Tensor, mask: Tensor) -> Tensor:
    """L_res for patches or values (..., C): the mean squared error where `mask` (...) is true."""
    return ((predicted - targets).square().mean(-1) * mask).sum() / mask.sum().clamp(min=1)


def distillation_loss(student: Tensor, teacher: Tensor, temperature: float) -> Tensor:
    """L_distill = τ² Σ_i KL(q_τ ‖ p_τ), for scores (sentences, evidence). "No evidence" is a choice, at score zero."""
    log_p, log_q = (functional.pad(scores / temperature, (1, 0)).log_softmax(1) for scores in (student, teacher))
    return temperature**2 * functional.kl_div(log_p, log_q, reduction="sum", log_target=True)
