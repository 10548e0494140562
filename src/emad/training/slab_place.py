"""Where OASIS-1's stored slabs lie in the template, found by registering them to the same people's whole scans."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from emad.anatomy.measurement import Measurement
from emad.anatomy.windows import SLAB_SHAPE, TEMPLATE_CENTRE_MM, SlabPlace
from emad.core.volume import Grid

_SEARCHED = Grid.around(TEMPLATE_CENTRE_MM, (96, 40, 96), np.eye(3) * 2)  # for the slab, in the template's space


def search_region(measured: Measurement) -> np.ndarray:
    """The stripped scan in the part of the template's space where the slab is sought."""
    return measured.brain_around(_SEARCHED.subdivided(2)).averaged(_SEARCHED.moved(measured.to_scan)).voxels


def fit_slab_place(regions: Sequence[np.ndarray], slabs: Sequence[np.ndarray]) -> SlabPlace:
    """One affine for everyone, from the search regions of whole scans and the same people's stored slabs.

    The store does not say which way its columns and slices run, so each of the four ways is fitted.
    """
    aligned = torch.from_numpy(np.stack(regions))
    stored = functional.avg_pool3d(torch.from_numpy(np.stack(slabs)).float()[:, None], 2)[:, 0]
    starts = [np.array([[0, 0, across], [along, 0, 0], [0, -1.0, 0]]) for across in (1, -1) for along in (1, -1)]
    return max((_register_slab(aligned, stored, axes) for axes in starts), key=lambda place: place.correlation)


def _register_slab(aligned: torch.Tensor, stored: torch.Tensor, axes: np.ndarray) -> SlabPlace:
    middle = (np.array(SLAB_SHAPE) - 1) / 2
    offsets = torch.from_numpy(np.moveaxis(np.indices(stored.shape[1:]), 0, -1) * 2 + 0.5 - middle).float()
    to_voxels = np.linalg.inv(_SEARCHED.affine)[:3]
    to_unit = torch.from_numpy(np.diag(2 / (np.array(_SEARCHED.shape) - 1)) @ to_voxels).float()
    change = torch.zeros(3, 4, requires_grad=True)  # in millimetres at the slab's edge
    optimiser = torch.optim.Adam([change], 1.0)
    for step in range(80):
        optimiser.param_groups[0]["lr"] = 1 - step / 80
        matrix, centre = torch.from_numpy(axes).float() + change[:, :3] / 80, torch.tensor([0, -20, 10]) + change[:, 3]
        places = (offsets @ matrix.T + centre) @ to_unit[:, :3].T + to_unit[:, 3] - 1
        cut = functional.grid_sample(aligned[None], places.flip(-1)[None], align_corners=True)[0]
        centred = [(images - images.mean((1, 2, 3), keepdim=True)).flatten(1) for images in (cut, stored)]
        correlation = functional.cosine_similarity(centred[0], centred[1]).mean()
        optimiser.zero_grad()
        (-correlation).backward()
        optimiser.step()
    grid = Grid.around(centre.detach().numpy(), SLAB_SHAPE, matrix.detach().numpy())
    return SlabPlace(affine=grid.affine.round(4).tolist(), correlation=round(correlation.item(), 4))
