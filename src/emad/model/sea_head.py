"""The paper's SEA head: the grounder, from a sentence to its evidence, and the segmenter, from evidence to anatomy."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from emad.model.backbones import Bert
from emad.model.config import GrounderConfig, SegmenterConfig
from emad.model.device import for_inference
from emad.model.folder import ModelFolder
from emad.model.inputs import MAX_SENTENCE_TOKENS, PAD, in_buckets, padded, sentence_tokens, word_ids
from emad.model.layers import Attention, channels_last, to_features, to_tokens

_BUCKET_SIZE = 32  # texts


class Grounder(nn.Module):
    """Sentence to evidence. One encoder embeds both, and a sentence cites what scores above "no evidence"."""

    def __init__(self, config: GrounderConfig, folder: ModelFolder) -> None:
        super().__init__()
        self.config, self.tokenizer = config, folder.tokenizer()
        self.encoder = Bert(self.tokenizer.get_vocab_size(), config.width, config.layers, MAX_SENTENCE_TOKENS)
        self.sentence_head = nn.Linear(2 * config.width, 2 * config.width)
        self.evidence_head = nn.Linear(2 * config.width, 2 * config.width)

    @classmethod
    def load(cls, folder: ModelFolder) -> "Grounder":
        grounder = cls(folder.read("grounder", GrounderConfig), folder)
        folder.load_into(grounder, folder.read_weights("grounder"))
        return for_inference(grounder, folder.device)

    def forward(self, sentences: Sequence[str], evidence: Sequence[str]) -> Tensor:
        """-> scores (sentences, evidence), on which "no evidence" stands at zero."""
        return self.scores(self._encode(sentences), self._encode(evidence))

    def scores(self, sentences: Tensor, evidence: Tensor) -> Tensor:
        """From the pooled vectors of each."""
        return self.sentence_head(sentences) @ self.evidence_head(evidence).T / sentences.shape[1] ** 0.5

    def pooled(self, ids: Tensor) -> Tensor:
        """-> (texts, 2C): mean and max pooling. The maximum keeps each of several items that a long sentence names."""
        hidden = self.encoder(self.encoder.embed(ids), ids != PAD, torch.arange(ids.shape[1], device=ids.device))
        mask = (ids != PAD)[..., None]
        return torch.cat([(hidden * mask).sum(1) / mask.sum(1), hidden.masked_fill(~mask, -1e4).amax(1)], 1)

    def _encode(self, texts: Sequence[str]) -> Tensor:
        def encode(rows: list[list[int]]) -> Tensor:
            return self.pooled(torch.from_numpy(padded(rows)).to(self.sentence_head.weight.device))

        return torch.stack(in_buckets(encode, sentence_tokens(self.tokenizer, texts), len, _BUCKET_SIZE))


class Segmenter(nn.Module):
    """Evidence to anatomy, by a SegFormer3D: M = σ(Head(Y)), where Y are the visual tokens after attending to a text.

    The encoder and the full-resolution path run once a window, whatever the number of texts. The head reads from Y
    a coarse map, and a kernel that it applies to the full-resolution features.
    """

    def __init__(self, config: SegmenterConfig) -> None:
        super().__init__()
        self.config = config
        full, half, quarter, eighth, sixteenth = config.widths
        self.stem = convolution(1, full)
        self.to_half = nn.Sequential(convolution(full, half, 2), convolution(half, half))
        self.stages = nn.ModuleList(
            nn.Sequential(convolution(before, after, 2), MixBlock(after, reduction))
            for before, after, reduction in ((half, quarter, 4), (quarter, eighth, 2), (eighth, sixteenth, 1))
        )
        if config.position_frequencies:
            self.position = nn.Conv3d(6 * config.position_frequencies, quarter, 1)
        self.from_sixteenth = nn.Conv3d(sixteenth, eighth, 1)
        self.from_eighth = nn.Conv3d(eighth, quarter, 1)
        self.merge_quarter = convolution(quarter, quarter)
        self.from_quarter = nn.ConvTranspose3d(quarter, half, 2, 2)
        self.merge_half = nn.Sequential(convolution(half, half), convolution(half, half))
        self.from_half = nn.ConvTranspose3d(half, full, 2, 2)
        self.merge_full = nn.Sequential(nn.ReLU(True), nn.Conv3d(full, full, 3, padding=1))

        self.word_embedding = nn.Embedding(len(config.vocabulary) + 2, eighth, PAD)
        self.window_embedding = nn.Embedding(config.windows, eighth)
        self.decoder = nn.ModuleList(DecoderBlock(eighth, not config.fixed_masks) for _ in range(config.decoder_layers))
        self.norm = nn.LayerNorm(eighth)
        self.coarse = nn.Linear(eighth, config.fixed_masks or 1)
        self.kernel = nn.Linear(eighth, full * (config.fixed_masks or 1))
        nn.init.constant_(self.coarse.bias, -3.0)  # most voxels lie outside any one structure
        self.to(memory_format=torch.channels_last_3d)  # type: ignore[call-overload]

    def forward(self, images: Tensor, windows: Tensor, texts: Sequence[Sequence[str]]) -> Tensor:
        """images (B, C, X, Y, Z), window numbers (B,), Q texts for each image -> logits (B, Q, X, Y, Z).

        The first channel is the image. With `position_frequencies`, three more hold each voxel's place, from -1 to 1.
        """
        return self.logits(images, windows, torch.from_numpy(word_ids(self.config.vocabulary, texts)).to(images.device))

    def logits(self, images: Tensor, windows: Tensor, ids: Tensor) -> Tensor:
        """As `forward`, with the texts' word ids (B, Q, words)."""
        tokens, detail = self.encode(images)
        tokens = tokens + self.window_embedding(windows)[:, :, None, None, None]
        shape, batch = tokens.shape[2:], len(images)
        tokens, text, present = to_tokens(tokens), None, None
        if not self.config.fixed_masks:
            tokens = tokens[:, None].expand(-1, ids.shape[1], -1, -1).flatten(0, 1)
            text, present = self.word_embedding(ids.flatten(0, 1)), ids.flatten(0, 1) != PAD
        for block in self.decoder:
            tokens = block(tokens, shape, text, present)
        tokens = self.norm(tokens)
        coarse = to_features(self.coarse(tokens), shape).reshape(batch, -1, *shape)
        kernels = self.kernel(tokens.mean(1)).reshape(batch, -1, detail.shape[1])
        fine = (kernels @ detail.flatten(2)).unflatten(2, detail.shape[2:])
        return fine + resized(coarse.contiguous(), detail)

    def encode(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """(B, C, X, Y, Z) -> features at stride 8, and at full resolution."""
        full = self.stem(channels_last(images[:, :1]))
        half = self.to_half(full)
        quarter = self.stages[0](half)
        if self.config.position_frequencies:
            places = images[:, 1:, ::4, ::4, ::4]
            quarter = quarter + self.position(fourier_features(places, self.config.position_frequencies))
        eighth = self.stages[1](quarter)
        eighth = eighth + resized(self.from_sixteenth(self.stages[2](eighth)), eighth)
        quarter = self.merge_quarter(quarter + resized(self.from_eighth(eighth), quarter))
        half = self.merge_half(half + self.from_quarter(quarter))
        return eighth, self.merge_full(full + self.from_half(half))


class MixBlock(nn.Module):
    """An encoder block: reduced self-attention, then a Mix-FFN, whose 3³ convolution encodes position."""

    def __init__(self, width: int, reduction: int) -> None:
        super().__init__()
        self.attention = ReducedSelfAttention(width, reduction)
        self.norm = nn.LayerNorm(width)
        self.mix = nn.Conv3d(width, width, 3, padding=1)
        self.output = nn.Linear(width, width)

    def forward(self, features: Tensor) -> Tensor:
        """(B, C, X, Y, Z) -> the same."""
        shape = features.shape[2:]
        tokens = self.attention(to_tokens(features), shape)
        mixed = functional.gelu(self.mix(to_features(self.norm(tokens), shape)))
        return to_features(tokens + self.output(to_tokens(mixed)), shape)


class DecoderBlock(nn.Module):
    """Self-attention over visual tokens, then cross-attention from them to the evidence text."""

    def __init__(self, width: int, conditioned: bool) -> None:
        super().__init__()
        self.self_attention = ReducedSelfAttention(width, 3)
        self.norm = nn.LayerNorm(width)
        self.cross_attention = Attention(width) if conditioned else None
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, width), nn.GELU(), nn.Linear(width, width)
        )

    def forward(self, tokens: Tensor, shape: torch.Size, text: Tensor | None, present: Tensor | None) -> Tensor:
        """tokens (B, N, C), text (B, T, C), present (B, T) -> (B, N, C)."""
        tokens = self.self_attention(tokens, shape)
        if self.cross_attention is not None:
            tokens = tokens + self.cross_attention(self.norm(tokens), text, present)
        return tokens + self.feed_forward(tokens)


class ReducedSelfAttention(nn.Module):
    """Self-attention whose keys and values are pooled, which keeps a large 3D map affordable."""

    def __init__(self, width: int, reduction: int) -> None:
        super().__init__()
        self.reduction = reduction
        self.norm = nn.LayerNorm(width)
        self.attention = Attention(width)

    def forward(self, tokens: Tensor, shape: torch.Size) -> Tensor:
        """(B, X·Y·Z, C) -> the same, residual included."""
        normed = self.norm(tokens)
        pooled = functional.avg_pool3d(to_features(normed, shape), self.reduction, ceil_mode=True)
        return tokens + self.attention(normed, to_tokens(pooled))


def convolution(before: int, after: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv3d(before, after, 3, stride, 1, bias=False), nn.BatchNorm3d(after), nn.ReLU(True))


def resized(features: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(features, like.shape[2:], mode="trilinear")


def fourier_features(places: Tensor, frequencies: int) -> Tensor:
    """(B, 3, X, Y, Z) -> (B, 6 × frequencies, X, Y, Z): sines and cosines of 1, 2, ... half turns across the window."""
    angles = torch.cat([places * (torch.pi / 2 * number) for number in range(1, frequencies + 1)], 1)
    return torch.cat([angles.sin(), angles.cos()], 1)
