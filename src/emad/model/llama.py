"""The small Llama, under the parameter names of transformers' own, which at this size takes twice as long a token."""

from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional

from emad.model.attention import HEAD_WIDTH
from emad.model.bert import initialise

MAX_TOKENS = 2048
_ROOM = 64  # tokens by which a cache grows


class Past:
    """Keys and values so far, with room for more, so that a step copies only its own."""

    def __init__(self) -> None:
        self.length = 0
        self._layers: dict[int, Tensor] = {}

    def extended(self, layer: int, new: Tensor) -> Tensor:
        """(2, B, heads, N, C) -> the same, with all earlier tokens."""
        stored, end = self._layers.get(layer, new[..., :0, :]), self.length + new.shape[3]
        if stored.shape[3] < end:
            stored = self._layers[layer] = functional.pad(stored, (0, 0, 0, end + _ROOM - stored.shape[3]))
        stored[..., self.length : end, :] = new
        return stored[..., :end, :]

    def batch_select_indices(self, rows: Tensor) -> None:
        self._layers = {layer: stored[:, rows] for layer, stored in self._layers.items()}


class Llama(nn.Module):
    def __init__(self, vocabulary: int, width: int, layers: int) -> None:
        super().__init__()
        words, self.layers = nn.Embedding(vocabulary, width), [_Layer(width) for _ in range(layers)]
        parts = {"embed_tokens": words, "layers": nn.ModuleList(self.layers), "norm": nn.RMSNorm(width, 1e-6)}
        self.model = nn.ModuleDict(parts)
        initialise(self)

    def embed(self, ids: Tensor) -> Tensor:
        return self.model["embed_tokens"](ids)

    def new_past(self) -> Past:
        return Past()

    def forward(self, hidden: Tensor, present: Tensor | None = None, past: Past | None = None) -> Tensor:
        """Embeddings (B, N, C) -> logits (B, N, vocabulary); with a `past`, those of the last token alone.

        `present` (B, past + N) hides padding on the left, which shifts no relative position.
        """
        start, count = past.length if past else 0, hidden.shape[1]
        turns, seen = _turns(hidden.device)[:, start : start + count], None
        if present is not None:
            seen = present[:, None, None]
            seen = seen & seen.new_ones(count, start + count).tril(start) if count > 1 else seen
        for number, layer in enumerate(self.layers):
            hidden = layer(hidden, turns, seen, past, number)
        if past:
            past.length, hidden = start + count, hidden[:, -1:]
        return functional.linear(self.model["norm"](hidden), self.get_parameter("model.embed_tokens.weight"))


@cache
@torch.inference_mode(False)
def _turns(device: torch.device) -> Tensor:
    """(2, tokens, head width): the rotary embedding's cosines and signed sines."""
    angles = torch.arange(MAX_TOKENS)[:, None] * 10_000 ** -(torch.arange(0, HEAD_WIDTH, 2) / HEAD_WIDTH)
    return torch.stack([angles.cos().repeat(1, 2), torch.cat([-angles.sin(), angles.sin()], 1)]).to(device)


class _Layer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        inner = width * 5 // 2
        shapes = {"gate_proj": (width, inner), "up_proj": (width, inner), "down_proj": (inner, width)}
        self.self_attn = nn.ModuleDict({f"{name}_proj": nn.Linear(width, width, bias=False) for name in "qkvo"})
        self.mlp = nn.ModuleDict({name: nn.Linear(*shape, bias=False) for name, shape in shapes.items()})
        self.input_layernorm = nn.RMSNorm(width, 1e-6)
        self.post_attention_layernorm = nn.RMSNorm(width, 1e-6)

    def forward(self, hidden: Tensor, turns: Tensor, seen: Tensor | None, past: Past | None, number: int) -> Tensor:
        attention, mlp, normed = self.self_attn, self.mlp, self.input_layernorm(hidden)
        shape = (*hidden.shape[:2], -1, HEAD_WIDTH)
        pair = torch.stack([attention["q_proj"](normed), attention["k_proj"](normed)]).view(2, *shape).transpose(2, 3)
        value = attention["v_proj"](normed).view(shape).transpose(1, 2)
        query, key = (pair * turns[0] + pair.roll(HEAD_WIDTH // 2, -1) * turns[1]).to(value.dtype)
        if past:
            key, value = past.extended(number, torch.stack([key, value]))
        causal = seen is None and hidden.shape[1] > 1
        attended = functional.scaled_dot_product_attention(query, key, value, seen, is_causal=causal)
        hidden = hidden + attention["o_proj"](attended.transpose(1, 2).flatten(2))
        normed = self.post_attention_layernorm(hidden)
        return hidden + mlp["down_proj"](functional.silu(mlp["gate_proj"](normed)) * mlp["up_proj"](normed))
