"""The paper's encoders and their fusion by BCA: E_t for clinical values, and E_v, whose stem also predicts volumes."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from emad.model.backbones import Bert, initialise
from emad.model.config import HEAD_WIDTH, Backbone, ImageEncoderConfig, NetworkConfig
from emad.model.folder import ModelFolder
from emad.model.inputs import DISTANCES, Batch, Inputs, batch_of
from emad.model.layers import Attention, channels_last, to_tokens

if TYPE_CHECKING:
    from emad.model.hub import HubLongformer

_POSITIONS, _ATTENTION_WINDOW = 514, 16  # of a Longformer that is not pretrained
# What the stem outlines in the slab. The amygdala lies in front of the slab.
OUTLINED = ("hippocampus", "temporal_horn", "lateral_ventricle", "brain")
# What it predicts: the logarithm of each whole structure's share of the head, standardised over the training people.
PREDICTED = ("hippocampus", "amygdala", "temporal_horn", "lateral_ventricle", "brain")
_STEM_WIDTH = 48


class Features(NamedTuple):
    """Each modality's tokens, with a mask that is false for padding."""

    image: Tensor  # (B, patches, C)
    image_mask: Tensor  # (B, patches)
    text: Tensor  # (B, lines + 1, C)
    text_mask: Tensor  # (B, lines + 1)

    def pooled(self) -> tuple[Tensor, Tensor]:
        """The mean image token and the mean text token, each (B, C)."""
        return _masked_mean(self.image, self.image_mask), _masked_mean(self.text, self.text_mask)


def _masked_mean(tokens: Tensor, mask: Tensor) -> Tensor:
    return (tokens * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


class Encoders(nn.Module):
    def __init__(self, config: NetworkConfig, folder: ModelFolder) -> None:
        super().__init__()
        self.width, self.image_shape = config.fused_width(folder), config.image_shape
        self.image_encoder = ImageEncoder(config.image_encoder, config.image_shape, config.has_stem)
        self.no_image = nn.Parameter(torch.zeros(config.image_encoder.width))
        self.text_encoder = TextEncoder(config.text_encoder, folder, config.reads_distances)
        self.fusion = BidirectionalCrossAttention(config.image_encoder.width, self.text_encoder.width, self.width)

    def batch_of(self, cases: Sequence[Inputs], variables: Sequence[str] = ()) -> Batch[Tensor]:
        text = self.text_encoder
        arrays = batch_of(cases, self.image_shape, text.tokenizer, variables, text.longformer.start_token)
        return Batch(*(torch.from_numpy(array).to(self.no_image.device) for array in arrays))

    def forward(self, batch: Batch[Tensor]) -> Features:
        """-> the fused features, z_v and z_t."""
        return self.fuse(self.encode(batch))

    def encode(self, batch: Batch[Tensor]) -> Features:
        """-> each modality's own features, h_v and h_t. A case without a scan has one learnt token in its place."""
        images, has_scan = batch.images, batch.has_scan
        tokens = self.no_image.expand(len(images), len(self.image_encoder.positions), -1).clone()
        if torch.compiler.is_exporting():  # a graph cannot skip the cases without a scan
            tokens = self.image_encoder(images).where(has_scan[:, None, None], tokens)
        elif has_scan.any():
            tokens[has_scan] = self.image_encoder(images[has_scan]).to(tokens.dtype)
        is_first_token = torch.arange(tokens.shape[1], device=tokens.device) == 0
        return Features(tokens, has_scan[:, None] | is_first_token, *self.text_encoder(batch))

    def fuse(self, encoded: Features) -> Features:
        image, text = self.fusion(*encoded)
        return encoded._replace(image=image, text=text)

    def freeze_lower_layers(self, top: int) -> None:
        """Leaves the `top` layers of each encoder trainable, with the projections and the fusion."""
        for encoder, layers in (
            (self.image_encoder, self.image_encoder.layers),
            (self.text_encoder, self.text_encoder.longformer.layers),
        ):
            encoder.requires_grad_(False)
            nn.ModuleList(layers[max(len(layers) - top, 0) :]).requires_grad_(True)


class ImageEncoder(nn.Module):
    """E_v: a 3D vision transformer, on the voxels or on the features of a stem, which it does not train."""

    def __init__(self, config: ImageEncoderConfig, shape: tuple[int, ...], has_stem: bool) -> None:
        super().__init__()
        width = config.width
        self.grid = [size // edge for size, edge in zip(shape, config.patch, strict=True)]
        self.stem = Stem(shape[0]).requires_grad_(False) if has_stem else None
        self.patches = nn.Conv3d(_STEM_WIDTH, width, 1) if has_stem else nn.Conv3d(1, width, config.patch, config.patch)
        self.positions = nn.Parameter(0.02 * torch.randn(math.prod(self.grid), width))
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(
                d_model=width,
                nhead=width // HEAD_WIDTH,
                dim_feedforward=2 * width,
                dropout=0.1,
                activation="gelu",
                batch_first=True,
                norm_first=True,
            )
            for _ in range(config.layers)
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, images: Tensor) -> Tensor:
        """(B, X, Y, Z) -> h_v (B, patches, C)."""
        if self.stem is None:
            patches = self.patches(images[:, None])
        else:
            pooled = functional.adaptive_avg_pool2d(self.stem(images), (self.grid[1], self.grid[2]))
            patches = self.patches(pooled[:, :, None].expand(-1, -1, *self.grid))
        tokens = to_tokens(patches) + self.positions
        for layer in self.layers:
            tokens = layer(tokens)
        return self.norm(tokens)


class Stem(nn.Module):
    """Convolutions that find the structures in a slab, and predict their volumes."""

    def __init__(self, slices: int) -> None:
        """A slab is thin, so its slices are the channels of 2D convolutions."""
        super().__init__()
        self.convolutions = nn.Sequential(*_halving_block(slices, 16, 32), *_halving_block(32, 32, _STEM_WIDTH))
        to_outlines = nn.Conv2d(_STEM_WIDTH, 4 * len(OUTLINED), 1)
        self.outline_head = nn.Sequential(to_outlines, nn.PixelShuffle(2))
        self.volume_head = nn.Linear(len(OUTLINED), len(PREDICTED))

    def forward(self, slabs: Tensor) -> Tensor:
        """(B, X, Y, Z) -> features (B, C, Y/4, Z/4)."""
        return self.convolutions(channels_last(slabs))

    def outlines(self, features: Tensor) -> Tensor:
        """-> logits of the share of the slab's thickness that each region fills (B, regions, Y/2, Z/2)."""
        return self.outline_head(features).float()

    def log_areas(self, features: Tensor) -> Tensor:
        """-> (B, regions)."""
        return self.outlines(features).sigmoid().sum((2, 3)).clamp(min=1e-3).log()

    def volumes(self, features: Tensor) -> Tensor:
        """-> (B, structures). They come from the outlines alone, since a few hundred people can fit little more."""
        # Not by calling the layer: under mixed precision its large terms would cancel with too few digits.
        return (self.log_areas(features)[:, None] * self.volume_head.weight).sum(2) + self.volume_head.bias


def _halving_block(inputs: int, middle: int, outputs: int) -> list[nn.Module]:
    return [
        nn.Conv2d(inputs, middle, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(middle, outputs, 3, stride=2, padding=1),
        nn.GroupNorm(1, outputs),
        nn.ReLU(),
    ]


class TextEncoder(nn.Module):
    """E_t: a Longformer on one line for each item of evidence."""

    def __init__(self, config: Backbone, folder: ModelFolder, reads_distances: bool) -> None:
        super().__init__()
        self.tokenizer = config.tokenizer(folder, "text")
        self.longformer: Bert | HubLongformer
        if config.pretrained:
            from emad.model import hub

            self.longformer = hub.HubLongformer(hub.architecture(folder, "text"))
        else:
            vocabulary = self.tokenizer.get_vocab_size()
            self.longformer = Bert(vocabulary, config.width, config.layers, _POSITIONS, _ATTENTION_WINDOW)
        self.width = self.longformer.width
        # A pretrained Longformer attends across all lines, and tells them apart by position alone. A new one has a
        # narrow window, and its positions restart in each line, as did every encoder's in folders of 0.3.0 or earlier.
        self.restarts_positions = not (config.pretrained and reads_distances)
        self.value_direction = nn.Linear(self.width, self.width, bias=False)
        self.distances = nn.Linear(DISTANCES, self.width, bias=False) if reads_distances else None
        if self.distances:
            initialise(self.distances)

    def forward(self, batch: Batch[Tensor]) -> tuple[Tensor, Tensor]:
        """-> h_t (B, lines + 1, C) and its mask. The first vector is the start token's, which attends globally.

        A line's tokens are mean-pooled, so the decoder's prompt has one vector for each evidence item.
        """
        ids, line_numbers, distances = batch.ids, batch.line_numbers, batch.distances
        embeddings = self.longformer.embed(ids)
        embeddings = embeddings + batch.numbers[..., None] * self.value_direction(embeddings)
        lines = torch.arange(distances.shape[1], device=ids.device) + 1
        in_line = (lines[:, None] == line_numbers[:, None]).to(embeddings.dtype)  # (B, lines + 1, tokens)
        if self.distances:
            embeddings = embeddings + in_line.mT @ self.distances(distances.to(embeddings))
        positions = self._positions(line_numbers) + self.longformer.pad_token + 1  # as in RoBERTa
        hidden = self.longformer(embeddings, line_numbers > 0, positions)
        lengths = in_line.sum(2, keepdim=True)
        return in_line.to(hidden.dtype) @ hidden / lengths.clamp(min=1), lengths[..., 0] > 0

    def _positions(self, line_numbers: Tensor) -> Tensor:
        positions = torch.arange(line_numbers.shape[1], device=line_numbers.device).expand_as(line_numbers)
        if self.restarts_positions:
            positions = positions - (line_numbers[:, None] == line_numbers[..., None]).int().argmax(2)
        return positions * (line_numbers > 0)


class BidirectionalCrossAttention(nn.Module):
    """BCA, the paper's fusion, after a projection of each modality to the decoder's width, h'.

    z_v = h'_v + Attn(h'_v, h'_t, h'_t) and z_t = h'_t + Attn(h'_t, h'_v, h'_v).
    """

    def __init__(self, image_width: int, text_width: int, width: int) -> None:
        super().__init__()
        self.image_projection = nn.Linear(image_width, width)
        self.text_projection = nn.Linear(text_width, width)
        self.image_to_text = Attention(width)
        self.text_to_image = Attention(width)

    def forward(self, image: Tensor, image_mask: Tensor, text: Tensor, text_mask: Tensor) -> tuple[Tensor, Tensor]:
        """h_v (B, N, Cv) and h_t (B, M, Ct), each with its mask -> z_v (B, N, C) and z_t (B, M, C)."""
        image, text = self.image_projection(image), self.text_projection(text)
        return image + self.image_to_text(image, text, text_mask), text + self.text_to_image(text, image, image_mask)
