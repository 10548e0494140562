"""The image encoder's stem learns to outline synthetic slabs, and then to predict real people's measured volumes."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from emad.anatomy.windows import SlabPlace, encoder_image
from emad.cohorts.records import Record
from emad.model.encoders import PREDICTED, Stem
from emad.model.losses import dice_bce
from emad.training.loop import MicroBatch, Terms, accelerator
from emad.training.run import Run
from emad.training.segmenters import label_maps_for
from emad.training.synthesis.samples import slab_sample

_BACKGROUND = -1.4  # of an image as the encoder takes it


def train_stem(run: Run) -> None:
    """The stage `stem`. It reads no people, so every fold of a cross-validation can start from its weights."""
    stage = run.config.stem
    if stage is None or not run.config.network.has_stem:
        return
    maps, place = label_maps_for(run, "stem"), run.folder.read("slab", SlabPlace)
    torch.manual_seed(stage.schedule.seed)
    stem = Stem(run.config.network.image_shape[0])

    @cache  # drawing a slab takes twenty times as long as learning from it
    def drawn(number: int) -> Tensor:
        random = np.random.default_rng([stage.schedule.seed, number])
        return torch.cat(slab_sample(maps[number % len(maps)], place, random))

    def loss(batch: MicroBatch) -> Terms:
        numbers = batch.random.integers(stage.slabs, size=batch.size).tolist()
        moved = _random_affine(torch.stack([drawn(number) for number in numbers])).to(accelerator().device)
        slabs, shares = moved.tensor_split([run.config.network.image_shape[0]], dim=1)
        outlines = stem.outlines(stem(_random_shading(slabs)))
        return {"outlines": dice_bce(outlines, functional.avg_pool2d(shares, 2), smoothing=1.0)}

    run.fit("stem", stage, stem, loss)
    run.once(lambda: run.folder.write_network("stem", stem))


def fit_volumes(run: Run, stem: Stem, scanned: Sequence[Record]) -> None:
    """From the weights of the stage `stem`, to the volumes of the training people. It uses no label."""
    run.folder.load_into(stem, run.folder.read_weights("stem"))
    stage, measured = run.config.pretrain.volumes, [record for record in scanned if record.volumes_ml]
    if stage is None or len(measured) < 2:
        return
    slabs = torch.from_numpy(np.stack([encoder_image(np.asarray(run.people.image(each))) for each in measured])).float()
    targets = torch.tensor(np.array([log_shares_of_head(record) for record in measured]), dtype=torch.float32)
    targets = (targets - targets.mean(0)) / targets.std(0).clamp(min=1e-3)
    _start_from_regression(stem, slabs, targets)

    def loss(batch: MicroBatch) -> Terms:
        rows, device = batch.random.integers(len(slabs), size=batch.size), accelerator().device
        predicted = stem.volumes(stem(_random_shading(_random_affine(slabs[rows])).to(device)))
        return {"volumes": functional.smooth_l1_loss(predicted, targets[rows].to(device))}

    run.fit("pretrain/volumes", stage, stem, loss)


def log_shares_of_head(record: Record) -> np.ndarray:
    """A slab is scaled to the template, so it shows a structure's share of the head, and not its millilitres."""
    volumes = record.volumes_ml or {}
    return np.log([volumes[name] / volumes["icv"] for name in PREDICTED])


@torch.no_grad()
def _start_from_regression(stem: Stem, slabs: Tensor, targets: Tensor) -> None:
    """The volume head starts as a ridge regression, so that its first gradients do not spoil the outlines."""
    areas = torch.cat([stem.log_areas(stem(some)) for some in slabs.split(64)])
    centred = areas - areas.mean(0)
    slopes = torch.linalg.solve(centred.T @ centred + 0.01 * torch.eye(areas.shape[1]), centred.T @ targets)
    stem.volume_head.weight.copy_(slopes.T)
    stem.volume_head.bias.copy_(-areas.mean(0) @ slopes)


@torch.autocast("cpu", enabled=False)
def _random_affine(images: Tensor) -> Tensor:
    """(B, C, Y, Z), each under a small affine and a smooth warp, and half of them mirrored."""
    count = len(images)
    affines = torch.eye(2, 3) + torch.randn(count, 2, 3) * torch.tensor([0.03, 0.03, 0.04])
    affines[:, 0] *= torch.randn(count, 1).sign()
    warps = functional.interpolate(0.015 * torch.randn(count, 2, 5, 5), images.shape[2:], mode="bilinear")
    places = functional.affine_grid(affines, list(images.shape), align_corners=False) + warps.permute(0, 2, 3, 1)
    return functional.grid_sample(images, places, padding_mode="border", align_corners=False)


def _random_shading(slabs: Tensor) -> Tensor:
    """Each with a random gamma and bias field."""
    count, brightness = len(slabs), (slabs - _BACKGROUND).clamp(min=0) / 2
    gammas = (0.2 * torch.randn(count, 1, 1, 1)).exp().to(slabs.device)
    fields = functional.interpolate(0.06 * torch.randn(count, 1, 3, 3), slabs.shape[2:], mode="bilinear").exp()
    return 2 * brightness**gammas * fields.to(slabs.device) + _BACKGROUND
