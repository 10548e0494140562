"""A small BERT, Longformer and Llama to train from scratch, with the parameter names of transformers' models.

At this size, transformers' own take twice as long for each token. `hub` has the pretrained ones.
"""

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from emad.model.config import HEAD_WIDTH
from emad.model.inputs import PAD, START
from emad.model.layers import attend

_PROJECTIONS = ("query", "key", "value")
_GLOBAL_PROJECTIONS = ("query_global", "key_global", "value_global")  # Longformer's, for the first token
_BERT_EPSILON, _LLAMA_EPSILON = 1e-12, 1e-6  # of their normalisation
_CACHE_GROWTH = 16  # tokens


def initialise(network: nn.Module) -> None:
    for module in network.modules():
        if isinstance(module, nn.Linear | nn.Embedding):
            nn.init.normal_(module.weight, std=0.02)
        if isinstance(module, nn.Linear) and module.bias is not None:
            nn.init.zeros_(module.bias)


class Bert(nn.Module):
    """With an attention `window`, it is a Longformer whose first token is global."""

    def __init__(self, vocabulary: int, width: int, layers: int, positions: int, window: int | None = None) -> None:
        super().__init__()
        self.width, self.pad_token, self.start_token = width, PAD, START
        token_types = 1 if window else 2  # as transformers' Longformer and BERT have
        self.embeddings = nn.ModuleDict(
            {
                "word_embeddings": nn.Embedding(vocabulary, width),
                "token_type_embeddings": nn.Embedding(token_types, width),
                "LayerNorm": nn.LayerNorm(width, _BERT_EPSILON),
                "position_embeddings": nn.Embedding(positions, width),
            }
        )
        self.layers = [_BertLayer(width, window) for _ in range(layers)]
        self.encoder = nn.ModuleDict({"layer": nn.ModuleList(self.layers)})
        initialise(self)

    def embed(self, ids: Tensor) -> Tensor:
        return self.embeddings["word_embeddings"](ids)

    def forward(self, embeddings: Tensor, padding_mask: Tensor, positions: Tensor) -> Tensor:
        """Token embeddings (B, N, C), a mask that is false for padding (B, N), and position ids -> (B, N, C)."""
        token_type = self.embeddings["token_type_embeddings"](positions.new_zeros(1))
        position = self.embeddings["position_embeddings"](positions)
        hidden = self.embeddings["LayerNorm"](embeddings + token_type + position)
        for layer in self.layers:
            hidden = layer(hidden, padding_mask)
        return hidden


class _BertLayer(nn.Module):
    def __init__(self, width: int, window: int | None) -> None:
        super().__init__()
        self.heads, self.window = width // HEAD_WIDTH, window
        names = [*_PROJECTIONS, *_GLOBAL_PROJECTIONS] if window else _PROJECTIONS
        projections = nn.ModuleDict({name: nn.Linear(width, width) for name in names})
        self.attention = nn.ModuleDict({"self": projections, "output": _BertOutput(width, width)})
        self.intermediate = nn.ModuleDict({"dense": nn.Linear(width, 2 * width)})
        self.output = _BertOutput(2 * width, width)

    def forward(self, hidden: Tensor, padding_mask: Tensor) -> Tensor:
        """(B, N, C) -> the same. With a window, the first token attends to all, and the others to it and the near."""
        mask = padding_mask[:, None, None]
        if self.window:
            indices = torch.arange(hidden.shape[1], device=hidden.device)
            sliding_window = ((indices[1:, None] - indices).abs() <= self.window // 2) | (indices == 0)
            first = self._attend(hidden[:, :1], hidden, mask, _GLOBAL_PROJECTIONS)
            others = self._attend(hidden[:, 1:], hidden, mask & sliding_window, _PROJECTIONS)
            attended = torch.cat([first, others], 1)
        else:
            attended = self._attend(hidden, hidden, mask, _PROJECTIONS)
        hidden = self.attention["output"](attended, hidden)
        return self.output(functional.gelu(self.intermediate["dense"](hidden)), hidden)

    def _attend(self, queries: Tensor, hidden: Tensor, mask: Tensor, projections: Sequence[str]) -> Tensor:
        query, key, value = (
            getattr(self.attention["self"], name)(tokens).unflatten(2, (self.heads, -1)).transpose(1, 2)
            for name, tokens in zip(projections, (queries, hidden, hidden), strict=True)
        )
        return attend(query, key, value, mask).transpose(1, 2).flatten(2)


class _BertOutput(nn.Module):
    def __init__(self, in_width: int, width: int) -> None:
        super().__init__()
        self.dense = nn.Linear(in_width, width)
        self.LayerNorm = nn.LayerNorm(width, _BERT_EPSILON)

    def forward(self, update: Tensor, residual: Tensor) -> Tensor:
        return self.LayerNorm(residual + self.dense(update))


class KVCache:
    """Each layer's keys and values so far. It grows in chunks, so that a decoding step copies only its own token."""

    def __init__(self) -> None:
        self.length = 0
        self._layers: dict[int, Tensor] = {}

    def append(self, layer: int, new: Tensor) -> Tensor:
        """New keys and values (2, B, heads, N, C) -> those of all tokens so far (2, B, heads, length + N, C)."""
        stored, end = self._layers.get(layer, new[..., :0, :]), self.length + new.shape[3]
        if stored.shape[3] < end:
            stored = self._layers[layer] = functional.pad(stored, (0, 0, 0, end + _CACHE_GROWTH - stored.shape[3]))
        stored[..., self.length : end, :] = new
        return stored[..., :end, :]

    def reorder_cache(self, rows: Tensor) -> None:
        """Keep only these rows of the batch. The name is that of transformers' DynamicCache."""
        self._layers = {layer: stored.index_select(1, rows) for layer, stored in self._layers.items()}


class Llama(nn.Module):
    """Its output layer is tied to its embeddings."""

    def __init__(self, vocabulary: int, width: int, layers: int) -> None:
        super().__init__()
        embeddings = nn.Embedding(vocabulary, width)
        norm = nn.RMSNorm(width, _LLAMA_EPSILON)
        self.layers = [_LlamaLayer(width, index) for index in range(layers)]
        self.model = nn.ModuleDict({"embed_tokens": embeddings, "layers": nn.ModuleList(self.layers), "norm": norm})
        initialise(self)

    def embed(self, ids: Tensor) -> Tensor:
        return self.model["embed_tokens"](ids)

    def new_cache(self) -> KVCache:
        return KVCache()

    def forward(
        self,
        hidden: Tensor,
        padding_mask: Tensor | None = None,
        kv_cache: KVCache | None = None,
        scored: Tensor | None = None,
    ) -> Tensor:
        """Embeddings (B, N, C) -> logits (B, N, vocabulary); with a `kv_cache`, the last alone.

        `padding_mask` (B, cached + N) is false for padding on the left. Rotary embeddings are relative, so such
        padding needs no change of positions. With `scored` (B, N), the logits are (positions, vocabulary), of the
        positions where it is true.
        """
        start, count = kv_cache.length if kv_cache else 0, hidden.shape[1]
        positions = torch.arange(start, start + count, device=hidden.device)
        rotary = _rotary_embedding(positions)
        mask = None
        if padding_mask is not None:
            is_causal = torch.arange(start + count, device=hidden.device) <= positions[:, None]
            mask = padding_mask[:, None, None] & is_causal
        for layer in self.layers:
            hidden = layer(hidden, rotary, mask, kv_cache)
        if kv_cache:
            kv_cache.length = start + count
            hidden = hidden[:, -1:]
        if scored is not None:
            hidden = hidden[scored]
        return functional.linear(self.model["norm"](hidden), cast(nn.Embedding, self.model["embed_tokens"]).weight)


def _rotary_embedding(positions: Tensor) -> Tensor:
    """(2, positions, HEAD_WIDTH): the cosines, and the sines with the signs of "rotate half" folded in."""
    angles = positions[:, None] * 10_000 ** -(torch.arange(0, HEAD_WIDTH, 2, device=positions.device) / HEAD_WIDTH)
    return torch.stack([angles.cos().repeat(1, 2), torch.cat([-angles.sin(), angles.sin()], 1)])


class _LlamaLayer(nn.Module):
    def __init__(self, width: int, index: int) -> None:
        super().__init__()
        self.index, inner = index, width * 5 // 2
        shapes = {"gate_proj": (width, inner), "up_proj": (width, inner), "down_proj": (inner, width)}
        self.self_attn = nn.ModuleDict({f"{name}_proj": nn.Linear(width, width, bias=False) for name in "qkvo"})
        self.mlp = nn.ModuleDict({name: nn.Linear(*shape, bias=False) for name, shape in shapes.items()})
        self.input_layernorm = nn.RMSNorm(width, _LLAMA_EPSILON)
        self.post_attention_layernorm = nn.RMSNorm(width, _LLAMA_EPSILON)

    def forward(self, hidden: Tensor, rotary: Tensor, mask: Tensor | None, kv_cache: KVCache | None) -> Tensor:
        """(B, N, C) -> the same."""
        hidden = hidden + self._attend(self.input_layernorm(hidden), rotary, mask, kv_cache)
        mlp, normed = self.mlp, self.post_attention_layernorm(hidden)
        return hidden + mlp["down_proj"](functional.silu(mlp["gate_proj"](normed)) * mlp["up_proj"](normed))

    def _attend(self, hidden: Tensor, rotary: Tensor, mask: Tensor | None, kv_cache: KVCache | None) -> Tensor:
        attention, by_head = self.self_attn, (*hidden.shape[:2], -1, HEAD_WIDTH)
        # Queries and keys are stacked so that one operation rotates both.
        stacked = torch.stack([attention["q_proj"](hidden), attention["k_proj"](hidden)])
        stacked = stacked.view(2, *by_head).transpose(2, 3)
        value = attention["v_proj"](hidden).view(by_head).transpose(1, 2)
        query, key = (stacked * rotary[0] + stacked.roll(HEAD_WIDTH // 2, -1) * rotary[1]).to(value.dtype)
        if kv_cache:
            key, value = kv_cache.append(self.index, torch.stack([key, value]))
        is_causal = mask is None and hidden.shape[1] > 1
        attended = attend(query, key, value, mask, is_causal)
        return attention["o_proj"](attended.transpose(1, 2).flatten(2))
