import math

import pytest
import torch

from emad.model.losses import (
    contrastive_loss,
    dice_bce,
    distillation_loss,
    masked_mse,
    multi_positive_info_nce,
    stage_loss,
)


def test_dice_bce_by_hand():
    # p = (½, ½) against (1, 0): Dice is 2·½ / (½ + 1) = ⅔, and each voxel's BCE is ln 2.
    loss = dice_bce(torch.zeros(1, 1, 2), torch.tensor([[[1.0, 0.0]]]), smoothing=0)
    assert loss.item() == pytest.approx(1 / 3 + math.log(2))


def test_dice_bce_is_least_at_the_true_partial_volume():
    targets = torch.tensor([[[0.3, 0.8, 0.5]]])
    logits = targets.logit().requires_grad_()
    dice_bce(logits, targets).backward()
    assert logits.grad.abs().max() < 1e-6


def test_multi_positive_info_nce_by_hand():
    # One sentence; exp(score) is 2 and 4 for its two positives, 3 for the negative, and 1 for "no evidence".
    scores, supports = torch.tensor([[2.0, 4.0, 3.0]]).log(), torch.tensor([[True, True, False]])
    to_evidence = -(math.log(2 / 6) + math.log(4 / 8)) / 2 - math.log(1 / 4)
    to_sentence = -(math.log(2 / 3) + math.log(4 / 5) + math.log(1 / 4)) / 3
    assert multi_positive_info_nce(scores, supports).item() == pytest.approx(to_evidence + to_sentence)


def test_stage_loss_by_hand_with_a_label_that_admits_two_stages():
    logits = torch.tensor([[1.0, 2.0, 1.0], [6.0, 1.0, 1.0]]).log()
    truths = torch.tensor([[False, True, False], [False, True, True]])
    assert stage_loss(logits, truths).item() == pytest.approx((math.log(2) + math.log(4)) / 2)


def test_contrastive_loss_by_hand_leaves_out_the_persons_other_visit():
    # At τ = ½ the logits are 2 for the own key, 0 for a stranger's, and 2 for the other visit.
    keys, same = torch.tensor([[1.0, 0], [0, 1], [1, 0]]), torch.tensor([[True, False, True]])
    assert contrastive_loss(keys[:1], keys, same, 0.5).item() == pytest.approx(math.log(1 + math.exp(-2)))


def test_masked_mse_by_hand():
    wanted, counted = torch.tensor([[1.0, 3.0], [9.0, 9.0]]), torch.tensor([True, False])
    assert masked_mse(torch.zeros(2, 2), wanted, counted).item() == (1 + 9) / 2


def test_distillation_loss_by_hand():
    # At τ = 2 the teacher gives "no evidence" and the item (¼, ¾), and the student (½, ½). There are two sentences.
    loss = distillation_loss(torch.zeros(2, 1), torch.full((2, 1), 2 * math.log(3)), 2.0)
    assert loss.item() == pytest.approx(4 * 2 * (0.25 * math.log(0.5) + 0.75 * math.log(1.5)))
