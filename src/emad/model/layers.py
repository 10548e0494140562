"""Attention, and the layout of a feature map as tokens, for the encoders, the backbones and the SEA head."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from emad.model.config import HEAD_WIDTH


class Attention(nn.Module):
    """Attn(Q, K, V) with queries from one sequence, and keys and values from another."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = max(1, width // HEAD_WIDTH)
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width)
        self.value = nn.Linear(width, width)
        self.output = nn.Linear(width, width)

    def forward(self, tokens: Tensor, context: Tensor, padding_mask: Tensor | None = None) -> Tensor:
        """tokens (B, N, C), context (B, M, C), a mask that is false for the context's padding (B, M) -> (B, N, C)."""
        query, key, value = (
            part.unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for part in (self.query(tokens), self.key(context), self.value(context))
        )
        mask = None if padding_mask is None else padding_mask[:, None, None]
        attended = functional.scaled_dot_product_attention(query, key, value, mask)
        return self.output(attended.transpose(1, 2).flatten(2))


def attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, is_causal: bool = False) -> Tensor:
    """Scaled dot-product attention. A CPU keeps to float32, in which it trains three times as fast as in bfloat16."""
    if not torch.is_autocast_enabled("cpu"):
        return functional.scaled_dot_product_attention(query, key, value, mask, is_causal=is_causal)
    with torch.autocast("cpu", enabled=False):
        return attend(query.float(), key.float(), value.float(), mask, is_causal)


def to_tokens(features: Tensor) -> Tensor:
    """(B, C, X, Y, Z) -> (B, X·Y·Z, C)."""
    return features.permute(0, 2, 3, 4, 1).flatten(1, 3)


def to_features(tokens: Tensor, shape: torch.Size) -> Tensor:
    """(B, X·Y·Z, C) -> (B, C, X, Y, Z)."""
    return tokens.unflatten(1, shape).permute(0, 4, 1, 2, 3)


def channels_last(images: Tensor) -> Tensor:
    """The order in memory in which torch convolves fastest. An exported graph has no such choice."""
    if torch.compiler.is_exporting():
        return images
    return images.contiguous(memory_format=torch.channels_last_3d if images.dim() == 5 else torch.channels_last)
