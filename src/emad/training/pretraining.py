"""The paper's stage 1: sets up the network, and pretrains its encoders by image-text contrast and reconstruction.

L_PT = L_itc + λ_res (L_res^v + L_res^t), in which L_res is of masked patches and lines.
"""

import math
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import zip_longest

import numpy as np
import torch
from accelerate.utils import gather_object
from torch import Tensor, nn
from torch.nn import functional
from transformers import LongformerModel

from emad.cohorts.cases import case_of
from emad.model.config import NetworkConfig
from emad.model.encoders import Encoders, Features
from emad.model.hub import copy_description, from_hub
from emad.model.inputs import DISTANCES, MAX_LINE_TOKENS, Inputs, line_tokens
from emad.model.losses import contrastive_loss, masked_mse
from emad.training.config import PretrainStage
from emad.training.examples import Examples
from emad.training.loop import MicroBatch, Terms
from emad.training.run import Run
from emad.training.stem import fit_volumes
from emad.training.tokenizer import write_tokenizers

CONTRAST_WIDTH = 64
TEMPERATURE = 0.1
MASKED_PATCHES, MASKED_LINES = 0.4, 0.2


def pretrain(run: Run) -> None:
    stage, network = run.config.pretrain, run.config.network
    run.once(lambda: _write_network_files(run))
    torch.manual_seed(stage.schedule.seed)
    encoders = Encoders(network, run.folder)
    if name := network.text_encoder.pretrained:
        pretrained = from_hub(LongformerModel, name, add_pooling_layer=False)
        encoders.text_encoder.longformer.load_state_dict(pretrained.state_dict())
    examples = run.examples(stage)
    if (stem := encoders.image_encoder.stem) is not None:
        fit_volumes(run, stem.requires_grad_(True), examples.scanned)
        stem.requires_grad_(False).cpu()
        torch.manual_seed(stage.schedule.seed)  # the same, whether or not that training was resumed
    model = Pretrainer(encoders, network, stage)
    numbers = {person: number for number, person in enumerate(sorted({each.person for each in examples.scanned}))}

    def loss(batch: MicroBatch) -> Terms:
        inputs, persons = batch.examples
        return model(inputs, [numbers[person] for person in persons], batch)

    draw = partial(_draw, examples, run.config.data.label_defining)
    run.fit("pretrain", stage, model, loss, draw=draw, after_step=model.update_momentum if stage.real_share else None)
    run.save_weights("pretrain", "encoders", encoders)


def _write_network_files(run: Run) -> None:
    """The sizes and tokenizers that every later stage builds its network from."""
    folder, network = run.folder, run.config.network
    if (folder.path / "network.json").exists():
        return
    for part, backbone in (("text", network.text_encoder), ("decoder", network.decoder)):
        if backbone.pretrained:
            copy_description(backbone.pretrained, folder, part)
    write_tokenizers(run)
    folder.write("network", network)


def _draw(examples: Examples, label_defining: Sequence[str], batch: MicroBatch) -> tuple[list[Inputs], list[str]]:
    """The cases, and whose the first ones are, which are real.

    Simulated cases have no image. They teach the text encoder the variables that no real person has.
    """
    count = math.ceil(examples.stage.real_share * batch.size)
    real = [examples.real(examples.scanned, batch.random) for _ in range(count)]
    cases = [case.without(*label_defining) for _, case in real]
    cases += [case_of(examples.simulated(batch.random), examples.norms) for _ in range(batch.size - count)]
    return [case.inputs(examples.people.network) for case in cases], [record.person for record, _ in real]


class _Projected(nn.Module):
    """The encoders, with a projection of each modality into the space where they are contrasted."""

    def __init__(self, encoders: Encoders, image_width: int) -> None:
        super().__init__()
        self.encoders = encoders
        self.heads = nn.ModuleList(nn.Linear(w, CONTRAST_WIDTH) for w in (image_width, encoders.text_encoder.width))

    def forward(self, cases: Sequence[Inputs]) -> tuple[Features, Tensor]:
        """-> h_v and h_t, and their unit vectors (2, B, C)."""
        encoded = self.encoders.encode(self.encoders.batch_of(cases))
        vectors = torch.stack([head(pooled) for head, pooled in zip(self.heads, encoded.pooled(), strict=True)])
        return encoded, functional.normalize(vectors.float(), dim=2)


class Pretrainer(nn.Module):
    """Momentum contrast, as in MoCo, with heads that reconstruct masked patches and lines from the fused features."""

    keys: Tensor  # the queue, (2, K, C)
    owners: Tensor  # the person of each key; -1 while the slot is empty

    def __init__(self, encoders: Encoders, network: NetworkConfig, stage: PretrainStage) -> None:
        super().__init__()
        self.stage, self.patch = stage, network.image_encoder.patch
        self.online = _Projected(encoders, network.image_encoder.width)
        self.momentum = deepcopy(self.online).requires_grad_(False)
        self.register_buffer("keys", torch.zeros(2, stage.queue, CONTRAST_WIDTH))
        self.register_buffer("owners", torch.full((stage.queue,), -1))
        self.to_patch = nn.Linear(encoders.width, math.prod(self.patch))
        self.to_value = nn.Linear(encoders.width, 1)
        self.places = nn.Embedding(MAX_LINE_TOKENS, encoders.width)
        self.to_token = nn.Linear(encoders.width, encoders.text_encoder.tokenizer.get_vocab_size())
        self._pending: list[tuple[int, Tensor, Tensor]] = []  # this step's micro-batch numbers, keys and owners

    def forward(self, cases: Sequence[Inputs], persons: Sequence[int], batch: MicroBatch) -> Terms:
        """The first `len(persons)` cases are real and have images. `persons` numbers whose they are."""
        paired = cases[: len(persons)]
        patch_count = len(self.online.encoders.image_encoder.positions)
        patch_masks = batch.random.random((len(paired), patch_count)) < MASKED_PATCHES
        masked = [self._masked(case, mask, batch.random) for case, mask in zip_longest(cases, patch_masks)]
        encoded, queries = self.online(masked)
        fused, weight = self.online.encoders.fuse(encoded), self.stage.reconstruction_weight
        text = self._text_reconstruction(cases, fused)
        if not paired:
            return {"text": weight * text}
        contrast = self._contrast(queries[:, : len(paired)], paired, persons, batch.number)
        image = self._image_reconstruction(paired, patch_masks, fused)
        return {"contrast": contrast, "image": weight * image, "text": weight * text}

    @torch.no_grad()
    def update_momentum(self) -> None:
        """After each step the momentum encoders move towards the trained ones, and the step's keys join the queue."""
        for averaged, trained in zip(self.momentum.parameters(), self.online.parameters(), strict=True):
            averaged.lerp_(trained, 1 - self.stage.momentum)
        _, keys, owners = zip(*sorted(gather_object(self._pending), key=lambda new: new[0]), strict=True)
        self.keys.copy_(torch.cat([*keys, self.keys.cpu()], 1)[:, : self.stage.queue])
        self.owners.copy_(torch.cat([*owners, self.owners.cpu()])[: self.stage.queue])
        self._pending = []

    def _contrast(self, queries: Tensor, cases: Sequence[Inputs], persons: Sequence[int], number: int) -> Tensor:
        """L_itc of image and text queries (2, B, C), against the unmasked cases' keys and those in the queue."""
        _, keys = self.momentum.eval()(cases)
        owners = torch.tensor(persons, device=keys.device)
        self._pending.append((number, keys.cpu(), owners.cpu()))
        in_use = self.owners >= 0
        image_keys, text_keys = torch.cat([keys, self.keys[:, in_use]], 1)
        same_person = owners[:, None] == torch.cat([owners, self.owners[in_use]])
        image_to_text = contrastive_loss(queries[0], text_keys, same_person, TEMPERATURE)
        text_to_image = contrastive_loss(queries[1], image_keys, same_person, TEMPERATURE)
        return (image_to_text + text_to_image) / 2

    def _image_reconstruction(self, cases: Sequence[Inputs], patch_masks: np.ndarray, fused: Features) -> Tensor:
        """L_res^v: the error of the masked patches' voxels, predicted from their fused vectors."""
        predicted = self.to_patch(fused.image[: len(cases)])
        patches = torch.from_numpy(np.stack([self._patches(case.image) for case in cases]))
        return masked_mse(predicted, patches.to(predicted.device), torch.from_numpy(patch_masks).to(predicted.device))

    def _text_reconstruction(self, cases: Sequence[Inputs], fused: Features) -> Tensor:
        """L_res^t: the loss of predicting every line's tokens and value from its one fused vector."""
        vectors, lines = fused.text[:, 1:][fused.text_mask[:, 1:]], [line for case in cases for line in case.lines]
        tokens_of = partial(line_tokens, self.online.encoders.text_encoder.tokenizer)
        targets = [(row, *token) for row, (text, _) in enumerate(lines) for token in enumerate(tokens_of(text))]
        rows, positions, tokens = torch.tensor(targets, device=vectors.device).T
        words = functional.cross_entropy(self.to_token(functional.gelu(vectors[rows] + self.places(positions))), tokens)
        values = torch.tensor([[float(value)] for _, value in lines], device=vectors.device)
        return words + masked_mse(self.to_value(vectors), values, values[:, 0] != 0)

    def _masked(self, case: Inputs, patch_mask: np.ndarray | None, random: np.random.Generator) -> Inputs:
        """The masked patches are zeroed, and some lines keep only their variable's name."""
        hidden = [random.random() < MASKED_LINES for _ in case.lines]
        lines = [(line[0].split()[0], 0.0) if hide else line for line, hide in zip(case.lines, hidden, strict=True)]
        distances = [[0.0] * DISTANCES if hide else row for row, hide in zip(case.distances, hidden, strict=True)]
        case = replace(case, lines=lines, distances=distances)
        if case.image is None or patch_mask is None:
            return case
        grid = [size // edge for size, edge in zip(case.image.shape, self.patch, strict=True)]
        visible_voxels = np.kron(~patch_mask.reshape(grid), np.ones(self.patch, bool))
        return replace(case, image=case.image * visible_voxels)

    def _patches(self, image: np.ndarray | None) -> np.ndarray:
        """(patches, voxels), in the encoder's order."""
        blocks = np.lib.stride_tricks.sliding_window_view(np.asarray(image), self.patch)
        return blocks[:: self.patch[0], :: self.patch[1], :: self.patch[2]].reshape(-1, math.prod(self.patch))
