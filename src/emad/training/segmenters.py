"""Trains the SEA head's three segmenters by Dice + BCE, on synthetic images."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from emad.anatomy.segmenters import VOCABULARY, varied_wording
from emad.anatomy.windows import (
    HEAD_REGIONS,
    HEAD_SPACING_MM,
    HEMISPHERE_REGIONS,
    HEMISPHERES,
    TISSUES,
    WINDOW_STRUCTURES,
    WINDOWS,
)
from emad.catalogue.measure import SIDES
from emad.catalogue.structures import CORTEX
from emad.core.errors import ModelError
from emad.core.volume import Volume
from emad.model.config import SegmenterConfig
from emad.model.folder import ModelFolder
from emad.model.inputs import word_ids
from emad.model.losses import dice_bce
from emad.model.sea_head import Segmenter
from emad.training.config import SegmenterStage
from emad.training.loop import MicroBatch, Terms, accelerator
from emad.training.run import Run
from emad.training.synthesis.cortex_maps import cortex_map, read_atlas
from emad.training.synthesis.label_maps import LabelMap, downsample, read_label_maps
from emad.training.synthesis.pathology import read_lesion_masks
from emad.training.synthesis.samples import head_sample, hemisphere_sample, window_sample

# After this share of the steps, batch norm keeps its statistics. A batch of three unlike images gives poor ones, and
# a volume must not depend on them.
FREEZE_BATCH_NORM_AT = 0.5
_SMALL_VOLUME = 300  # voxels, added to both volumes of a ratio so that a nearly empty mask has a modest error
# The cortex segmenter trains on crops, which give more steps and more contrasts in the same time. One step in this many
# takes a whole hemisphere, as measuring does.
_WHOLE_HEMISPHERE_EVERY = 8
_CORTEX_WEIGHTS = {"cortex": 3.0, "entorhinal_cortex": 0.5, "white_matter_lesions": 0.7, "other_cortex": 0.5}  # or 1


class _Batch(NamedTuple):
    samples: list[tuple[Tensor, Tensor]]  # B images, each with its Q masks
    windows: list[int]
    texts: list[list[str]]  # one for each mask. A further one names the other hemisphere, and must give an empty mask
    dice_weights: Tensor  # (B, Q)
    volume_weights: Tensor  # (B, Q)


def train_head(run: Run) -> None:
    maps = [downsample(label_map, HEAD_SPACING_MM / 2) for label_map in label_maps_for(run, "head")]
    lesion_masks = _lesion_masks(run)

    def draw(batch: MicroBatch) -> _Batch:
        random = batch.random
        chosen = random.integers(len(maps), size=batch.size)
        samples = [head_sample(maps[index], random, lesion_masks) for index in chosen]
        texts = [[varied_wording(region, None, random) for region in HEAD_REGIONS] for _ in chosen]
        # A lesion's Dice moves far more than a brain's, and would otherwise take over the gradient.
        weights = torch.tensor([[0.15 if region == "lesion" else 1.0 for region in HEAD_REGIONS]] * batch.size)
        return _Batch(samples, [0] * batch.size, texts, weights, volume_weights=weights == 1)

    _train(run, "head", draw, windows=1, smoothing=50)


def train_structures(run: Run) -> None:
    """Two windows in three are temporal."""
    maps, lesion_masks = label_maps_for(run, "structures"), _lesion_masks(run)
    temporal = [number for number, window in enumerate(WINDOWS) if "hippocampus" in window.structures]
    ventricular = [number for number in range(len(WINDOWS)) if number not in temporal]

    def draw(batch: MicroBatch) -> _Batch:
        random, places = batch.random, range(batch.number * batch.size, (batch.number + 1) * batch.size)
        numbers = [int(random.choice(ventricular if place % 3 == 2 else temporal)) for place in places]
        windows = [WINDOWS[number] for number in numbers]
        chosen = [maps[random.integers(len(maps))] for _ in windows]
        samples = [window_sample(*pair, random, lesion_masks) for pair in zip(chosen, windows, strict=True)]
        texts = [
            [varied_wording(structure, window.side, random) for structure in WINDOW_STRUCTURES]
            + [varied_wording(random.choice(window.structures), SIDES[window.side == "left"], random)]
            for window in windows
        ]
        # A structure counts fully in the windows that it is read from, and a little in those that only show it.
        weights = torch.tensor(
            [[1.0 if name in each.structures else 0.15 for name in WINDOW_STRUCTURES] for each in windows]
        )
        weights *= torch.tensor([2.0 if name == "hippocampus" else 1.0 for name in WINDOW_STRUCTURES])
        return _Batch(samples, numbers, texts, weights, weights)

    _train(run, "structures", draw, len(WINDOWS), smoothing=10)


def train_cortex(run: Run) -> None:
    if run.config.data.atlas is None:
        raise ModelError("The stage cortex needs data.atlas.")
    atlas, lesion_masks = read_atlas(run.data / run.config.data.atlas), _lesion_masks(run)
    maps = [cortex_map(label_map, atlas) for label_map in label_maps_for(run, "cortex")]

    def draw(batch: MicroBatch) -> _Batch:
        random, whole = batch.random, (batch.step + 1) % _WHOLE_HEMISPHERE_EVERY == 0
        numbers = random.integers(len(HEMISPHERES), size=1 if whole else batch.size).tolist()
        chosen = random.integers(len(maps), size=len(numbers))
        samples = [hemisphere_sample(maps[index], random, lesion_masks, whole) for index in chosen]
        texts = [
            [varied_wording(region, None if region in TISSUES else side, random) for region in HEMISPHERE_REGIONS]
            + [varied_wording(random.choice(CORTEX), SIDES[side == "left"], random)]
            for side in (HEMISPHERES[number].side for number in numbers)
        ]
        weights = torch.tensor([[_CORTEX_WEIGHTS.get(region, 1.0) for region in HEMISPHERE_REGIONS]] * len(numbers))
        return _Batch(samples, numbers, texts, weights, weights)

    _train(run, "cortex", draw, len(HEMISPHERES), smoothing=60)


def label_maps_for(run: Run, stage: str) -> list[LabelMap]:
    data = run.config.data
    if data.label_maps is None:
        raise ModelError(f"The stage {stage} needs data.label_maps.")
    return read_label_maps(run.data / data.label_maps, data.label_maps_left_out)


def _lesion_masks(run: Run) -> list[Volume]:
    folder = run.config.data.lesion_masks
    return read_lesion_masks(run.data / folder) if folder else []


def _train(run: Run, name: str, draw: Callable[[MicroBatch], _Batch], windows: int, smoothing: float) -> None:
    stage: SegmenterStage = getattr(run.config, name)
    torch.manual_seed(stage.schedule.seed)
    network = Segmenter(stage.network.model_copy(update={"windows": windows, "vocabulary": VOCABULARY}))
    if stage.start_from:
        _start_from(network, ModelFolder.open(stage.start_from), name)

    def loss(batch: MicroBatch) -> Terms:
        for module in network.modules():
            if isinstance(module, nn.BatchNorm3d):
                module.train(batch.step < FREEZE_BATCH_NORM_AT * stage.schedule.steps)
        with torch.autocast("cpu", enabled=False):  # on a CPU, mixed precision would reach the generator's coordinates
            drawn = draw(batch)
        images, masks = (torch.stack(each).to(accelerator().device) for each in zip(*drawn.samples, strict=True))
        logits = network(images, torch.tensor(drawn.windows, device=images.device), drawn.texts)
        return _terms(logits.float(), masks, drawn, smoothing)

    run.fit(name, stage, network, loss)
    run.once(lambda: run.folder.write(name, network.config))
    run.once(lambda: run.folder.write_network(name, network))


@torch.autocast("cpu", enabled=False)  # it would reach the sums
def _terms(logits: Tensor, masks: Tensor, drawn: _Batch, smoothing: float) -> Terms:
    own_side, other_side = logits.tensor_split([masks.shape[1]], 1)
    terms: Terms = {
        "mask": dice_bce(own_side, masks, drawn.dice_weights.to(masks.device), smoothing),
        "volume": _volume_term(own_side, masks, drawn.volume_weights.to(masks.device)),
    }
    if other_side.numel():  # Dice says nothing of an empty mask, so it is held down by its largest logit
        terms["side"] = 0.01 * (other_side.flatten(2).max(2).values + 2).relu().mean()
    return terms


def _volume_term(logits: Tensor, masks: Tensor, weights: Tensor) -> Tensor:
    """Dice alone lets a mask fade where the image is poor. The sum of its probabilities must stay the true volume."""
    found, true = (each.flatten(2).sum(2) + _SMALL_VOLUME for each in (logits.sigmoid(), masks))
    return 0.15 * (weights * (found / true).log().abs()).sum() / weights.sum()


def _start_from(network: Segmenter, folder: ModelFolder, name: str) -> None:
    """Take a trained segmenter's weights. The words that it lacks stay as they were initialised."""
    trained, own = folder.read_weights(name), network.state_dict()
    embeddings = own["word_embedding.weight"].clone()
    if trained["word_embedding.weight"].shape[1] == embeddings.shape[1]:
        vocabularies = network.config.vocabulary, folder.read(name, SegmenterConfig).vocabulary
        shared = [[word for word in vocabularies[0] if word in vocabularies[1]]]
        own_rows, trained_rows = (word_ids(vocabulary, shared).ravel() for vocabulary in vocabularies)
        embeddings[own_rows] = trained["word_embedding.weight"][trained_rows].float()
    folder.load_into(network, trained | {"word_embedding.weight": embeddings})
