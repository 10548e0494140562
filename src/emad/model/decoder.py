"""The causal language model, which reads embeddings and is tuned through LoRA."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch.nn import functional

from emad.model.config import DecoderConfig
from emad.model.folder import ModelFolder
from emad.model.llama import Llama
from emad.model.tokenizer import END

if TYPE_CHECKING:
    from emad.model.hub import HubCausal

LORA_SCALE = 2  # α / r
_AT_ONCE = 4  # reports differ threefold in length; a few of like length at a time waste little on padding


class Decoder(nn.Module):
    def __init__(self, config: DecoderConfig, folder: ModelFolder) -> None:
        super().__init__()
        self.config, self.tokenizer = config, config.tokenizer(folder, "decoder")
        self.causal: Llama | HubCausal
        if config.pretrained:
            from emad.model import hub

            self.causal = hub.HubCausal(folder)
            self.end = self.causal.end
        else:
            self.causal, self.end = Llama(self.tokenizer.get_vocab_size(), config.width, config.layers), END

    def forward(self, prompts: Sequence[Tensor], answers: Sequence[Sequence[int]]) -> list[Tensor]:
        """Prompts as embeddings (length, C) -> for each answer, the log-probability of each of its tokens."""
        order = sorted(range(len(prompts)), key=lambda row: len(prompts[row]) + len(answers[row]))
        found: dict[int, Tensor] = {}
        for rows in (order[start : start + _AT_ONCE] for start in range(0, len(order), _AT_ONCE)):
            inputs = [torch.cat([prompts[row], self.embed(answers[row][:-1])]) for row in rows]
            # Padding on the right lies after every token that counts, so the causal mask is enough.
            padded = nn.utils.rnn.pad_sequence(inputs, batch_first=True)
            for row, logits in zip(rows, self.causal(padded), strict=True):
                wanted = torch.tensor(answers[row], device=logits.device)
                counted = logits[len(prompts[row]) - 1 :][: len(wanted)].float()
                found[row] = -functional.cross_entropy(counted, wanted, reduction="none")
        return [found[row] for row in range(len(prompts))]

    def tokens(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False).ids

    def embed(self, ids: Sequence[int] | Tensor) -> Tensor:
        return self.causal.embed(torch.as_tensor(ids, dtype=torch.long, device=next(self.parameters()).device))

    def add_lora(self) -> None:
        """On every linear layer but the output. Freezes the decoder's own weights."""
        from peft import LoraConfig, inject_adapter_in_model  # only training needs it

        rank = self.config.lora_rank
        settings = LoraConfig(r=rank, lora_alpha=LORA_SCALE * rank, target_modules="all-linear")
        inject_adapter_in_model(settings, self.causal.model)

    def merged(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """W + (α / r)·B·A for each adapted layer: the same function, without the adapters."""
        plain = {name.replace(".base_layer.", "."): w for name, w in weights.items() if ".lora_" not in name}
        for layer in (name.partition(".lora_A")[0] for name in weights if ".lora_A" in name):
            down, up = (weights[f"{layer}.lora_{half}.default.weight"].float() for half in "AB")
            turned = not isinstance(self.get_submodule(layer.partition(".")[2]), nn.Linear)  # as GPT-2 stores them
            plain[f"{layer}.weight"] = plain[f"{layer}.weight"] + LORA_SCALE * ((up @ down).T if turned else up @ down)
        return plain
