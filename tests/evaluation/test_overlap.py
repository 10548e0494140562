"""The Dice overlap of two masks."""

import numpy as np

from emad.evaluation.anatomy.accuracy import dice


def box(start):
    mask = np.zeros((20, 12, 12), bool)
    mask[start : start + 8, 2:10, 2:10] = True
    return mask


def test_a_box_moved_by_two_voxels():
    assert dice(box(2), box(4)) == 0.75


def test_empty_masks():
    empty = np.zeros_like(box(0))
    assert dice(empty, empty) == 1
    assert dice(empty, box(2)) == 0
