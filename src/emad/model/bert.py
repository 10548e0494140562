"""BERT and Longformer, under the parameter names of transformers' own, whose pretrained weights they take.

Importing transformers would be a large part of a report's time, and its Longformer is built for far longer texts.
"""

import torch
from pydantic import BaseModel
from torch import Tensor, nn
from torch.nn import functional

from emad.model.attention import HEAD_WIDTH
from emad.model.tokenizer import PAD, START

_PROJECTIONS = ("query", "key", "value")


class BertSizes(BaseModel):
    """The fields of a hub config.json that matter here."""

    vocab_size: int
    hidden_size: int
    num_hidden_layers: int
    num_attention_heads: int
    intermediate_size: int
    max_position_embeddings: int
    type_vocab_size: int = 2
    attention_window: int | list[int] | None = None  # makes it a Longformer whose first token is global
    layer_norm_eps: float = 1e-12
    pad_token_id: int = PAD
    bos_token_id: int = START

    @classmethod
    def small(cls, vocabulary: int, width: int, layers: int, **others: int) -> "BertSizes":
        sizes = {"num_attention_heads": width // HEAD_WIDTH, "intermediate_size": 2 * width, **others}
        return cls(vocab_size=vocabulary, hidden_size=width, num_hidden_layers=layers, **sizes)


class Bert(nn.Module):
    def __init__(self, sizes: BertSizes) -> None:
        super().__init__()
        self.sizes, width, window = sizes, sizes.hidden_size, sizes.attention_window
        self.embeddings = nn.ModuleDict(
            {
                "word_embeddings": nn.Embedding(sizes.vocab_size, width),
                "token_type_embeddings": nn.Embedding(sizes.type_vocab_size, width),
                "LayerNorm": nn.LayerNorm(width, sizes.layer_norm_eps),
                "position_embeddings": nn.Embedding(sizes.max_position_embeddings, width),
            }
        )
        windows = window if isinstance(window, list) else [window] * sizes.num_hidden_layers
        self.layers = [_Layer(sizes, each) for each in windows]
        self.encoder = nn.ModuleDict({"layer": nn.ModuleList(self.layers)})
        initialise(self)

    def words(self, ids: Tensor) -> Tensor:
        return self.embeddings["word_embeddings"](ids)

    def forward(self, words: Tensor, present: Tensor, positions: Tensor) -> Tensor:
        """Embedded words (B, N, C), which of them are present (B, N), and their positions -> (B, N, C)."""
        kind = self.embeddings["token_type_embeddings"](positions.new_zeros(1))
        hidden = self.embeddings["LayerNorm"](words + kind + self.embeddings["position_embeddings"](positions))
        for layer in self.layers:
            hidden = layer(hidden, present)
        return hidden


def initialise(network: nn.Module) -> None:
    for module in network.modules():
        if isinstance(module, nn.Linear | nn.Embedding):
            nn.init.normal_(module.weight, std=0.02)
        if isinstance(module, nn.Linear) and module.bias is not None:
            nn.init.zeros_(module.bias)


class _Output(nn.Module):
    def __init__(self, before: int, sizes: BertSizes) -> None:
        super().__init__()
        self.dense = nn.Linear(before, sizes.hidden_size)
        self.LayerNorm = nn.LayerNorm(sizes.hidden_size, sizes.layer_norm_eps)

    def forward(self, change: Tensor, hidden: Tensor) -> Tensor:
        return self.LayerNorm(hidden + self.dense(change))


class _Layer(nn.Module):
    def __init__(self, sizes: BertSizes, window: int | None) -> None:
        super().__init__()
        self.heads, self.window, width = sizes.num_attention_heads, window, sizes.hidden_size
        names = [name + kind for kind in (("", "_global") if window else ("",)) for name in _PROJECTIONS]
        projections = nn.ModuleDict({name: nn.Linear(width, width) for name in names})
        self.attention = nn.ModuleDict({"self": projections, "output": _Output(width, sizes)})
        self.intermediate = nn.ModuleDict({"dense": nn.Linear(width, sizes.intermediate_size)})
        self.output = _Output(sizes.intermediate_size, sizes)

    def forward(self, hidden: Tensor, present: Tensor) -> Tensor:
        seen = present[:, None, None]
        if self.window:
            places = torch.arange(hidden.shape[1], device=hidden.device)
            near = ((places[1:, None] - places).abs() <= self.window // 2) | (places == 0)
            first = self._attend(hidden[:, :1], hidden, seen, "_global")
            attended = torch.cat([first, self._attend(hidden[:, 1:], hidden, seen & near, "")], 1)
        else:
            attended = self._attend(hidden, hidden, seen, "")
        hidden = self.attention["output"](attended, hidden)
        return self.output(functional.gelu(self.intermediate["dense"](hidden)), hidden)

    def _attend(self, queries: Tensor, hidden: Tensor, seen: Tensor, kind: str) -> Tensor:
        query, key, value = (
            getattr(self.attention["self"], name + kind)(tokens).unflatten(2, (self.heads, -1)).transpose(1, 2)
            for name, tokens in zip(_PROJECTIONS, (queries, hidden, hidden), strict=True)
        )
        return functional.scaled_dot_product_attention(query, key, value, seen).transpose(1, 2).flatten(2)
