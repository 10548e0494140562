"""The text encoder E_t: a Longformer that reads the clinical lines, with each value also as a number."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from emad.model.bert import Bert, BertSizes
from emad.model.config import Backbone
from emad.model.folder import ModelFolder
from emad.model.inputs import Lines
from emad.model.tokenizer import padded

MAX_LINE_TOKENS = 20
_SMALL = {"attention_window": 16, "max_position_embeddings": 514, "type_vocab_size": 1}


class TextEncoder(nn.Module):
    def __init__(self, config: Backbone, folder: ModelFolder) -> None:
        super().__init__()
        self.tokenizer = config.tokenizer(folder, "text")
        sizes = (
            folder.read("text_architecture", BertSizes)
            if config.pretrained
            else BertSizes.small(self.tokenizer.get_vocab_size(), config.width, config.layers, **_SMALL)
        )
        self.width, self.longformer = sizes.hidden_size, Bert(sizes)
        self.value_direction = nn.Linear(self.width, self.width, bias=False)

    def forward(self, cases: Sequence[Lines]) -> tuple[Tensor, Tensor]:
        """-> h_t (B, lines + 1, C) and which of them are present. The first stands for the whole text.

        A line's tokens are averaged, so the decoder's prompt has one vector for each evidence item.
        """
        parts = zip(*map(self._tokens, cases), strict=True)
        ids, values, line_numbers = (padded(part).to(self.value_direction.weight.device) for part in parts)
        words = self.longformer.words(ids)
        # Positions count within a line, so an item reads the same wherever it stands.
        positions = _places_in_line(line_numbers) + self.longformer.sizes.pad_token_id + 1
        hidden = self.longformer(words + values[..., None] * self.value_direction(words), line_numbers > 0, positions)
        members = functional.one_hot(line_numbers)[..., 1:].transpose(1, 2).to(hidden.dtype)
        sizes = members.sum(2, keepdim=True)
        return members @ hidden / sizes.clamp(min=1), sizes[..., 0] > 0

    def line_tokens(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False).ids[:MAX_LINE_TOKENS]

    def _tokens(self, lines: Lines) -> tuple[list[int], list[float], list[int]]:
        ids, values, numbers = [self.longformer.sizes.bos_token_id], [0.0], [1]
        for number, (text, value) in enumerate(lines, 2):
            tokens = self.line_tokens(text)
            ids += tokens
            values += [float(value)] * len(tokens)
            numbers += [number] * len(tokens)
        return ids, values, numbers


def _places_in_line(line_numbers: Tensor) -> Tensor:
    places = torch.arange(line_numbers.shape[1], device=line_numbers.device).expand_as(line_numbers)
    begins = line_numbers != line_numbers.roll(1, 1)
    return (places - (places * begins).cummax(1).values) * (line_numbers > 0)
