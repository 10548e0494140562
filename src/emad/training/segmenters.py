"""The two segmenter stages."""

from collections.abc import Callable

import torch
from torch import Tensor

from emad.anatomy.windows import HEAD_REGIONS, HEAD_SPACING_MM, WINDOWS
from emad.anatomy.wordings import VOCABULARY, varied_wording
from emad.core.errors import ModelError
from emad.core.structures import PAIRED, SIDES
from emad.model.losses import dice_bce
from emad.model.segmenter import Segmenter
from emad.training.config import SegmenterStage
from emad.training.loop import Loss, Part, Terms, accelerator
from emad.training.run import Run
from emad.training.synthesis.label_maps import LabelMap, coarsened, read_label_maps
from emad.training.synthesis.samples import head_sample, window_sample


def train_head(run: Run) -> None:
    if run.config.head:
        _train(run, "head", run.config.head, 1, head_loss)


def train_structures(run: Run) -> None:
    if run.config.structures:
        _train(run, "structures", run.config.structures, len(WINDOWS), structure_loss)


def _train(run: Run, part: str, stage: SegmenterStage, windows: int, loss: Callable[..., Loss]) -> None:
    data = run.config.data
    if data.label_maps is None:
        raise ModelError(f"The stage {part} needs data.label_maps.")
    torch.manual_seed(stage.schedule.seed)
    network = Segmenter(stage.network.model_copy(update={"windows": windows, "vocabulary": VOCABULARY}))
    run.fit(part, stage, network, loss(network, read_label_maps(run.data / data.label_maps, data.label_maps_left_out)))
    run.once(lambda: run.folder.write(part, network.config))
    run.once(lambda: run.folder.write_network(part, network))


def head_loss(network: Segmenter, label_maps: list[LabelMap]) -> Loss:
    coarse = [coarsened(label_map, HEAD_SPACING_MM / 2) for label_map in label_maps]

    def loss(part: Part) -> Terms:
        random = part.random
        samples = [head_sample(coarse[index], random) for index in random.integers(len(coarse), size=part.size)]
        images, masks = _stacked(samples)
        texts = [[varied_wording(region, None, random) for region in HEAD_REGIONS] for _ in samples]
        return {"mask": dice_bce(network(images, images.new_zeros(part.size, dtype=torch.long), texts), masks)}

    return loss


def structure_loss(network: Segmenter, label_maps: list[LabelMap]) -> Loss:
    """Two windows in three are temporal. Each is also asked for a structure of the other side, which is empty."""
    temporal = [number for number, window in enumerate(WINDOWS) if "hippocampus" in window.structures]
    ventricular = [number for number in range(len(WINDOWS)) if number not in temporal]

    def loss(part: Part) -> Terms:
        random, places = part.random, range(part.number * part.size, (part.number + 1) * part.size)
        numbers = [int(random.choice(ventricular if place % 3 == 2 else temporal)) for place in places]
        windows = [WINDOWS[number] for number in numbers]
        samples = [window_sample(label_maps[random.integers(len(label_maps))], window, random) for window in windows]
        images, masks = _stacked(samples)
        texts = [
            [varied_wording(structure, window.side, random) for structure in PAIRED]
            + [varied_wording(random.choice(window.structures), SIDES[window.side == "left"], random)]
            for window in windows
        ]
        logits = network(images, torch.tensor(numbers, device=images.device), texts)
        # Dice says nothing of an empty mask, so the other side's wording is held down by its largest logit.
        other_side = logits[:, len(PAIRED) :].flatten(2).max(2).values if logits.shape[1] > len(PAIRED) else None
        terms: Terms = {"mask": dice_bce(logits[:, : len(PAIRED)], masks, _weights(numbers).to(masks.device))}
        return terms if other_side is None else terms | {"side": 0.01 * (other_side + 2).relu().mean()}

    return loss


def _stacked(samples: list[tuple[Tensor, Tensor]]) -> list[Tensor]:
    return [torch.stack(each).to(accelerator().device) for each in zip(*samples, strict=True)]


def _weights(numbers: list[int]) -> Tensor:
    """A structure counts fully in the windows that it is read from, and a little in those that only show it."""
    return torch.tensor(
        [[1.0 if name in WINDOWS[number].structures else 0.15 for name in PAIRED] for number in numbers]
    )
