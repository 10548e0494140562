"""The text decoder: a causal language model that reads embeddings, generates reports, and is tuned through LoRA."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional

from emad.model.backbones import Llama
from emad.model.config import DecoderConfig
from emad.model.folder import ModelFolder
from emad.model.inputs import END, split_answers, tokens

if TYPE_CHECKING:
    from emad.model.hub import HubCausal

LORA_SCALE = 2  # α / r
_BUCKET_TOKENS = 512  # reports differ threefold in length, so they run in small batches of similar length
_LEAST_BUCKET = 4

NextToken = Callable[[Tensor, list[int]], Tensor]  # the unfinished reports' logits and numbers -> a token for each


class Decoder(nn.Module):
    def __init__(self, config: DecoderConfig, folder: ModelFolder) -> None:
        super().__init__()
        self.config, self.tokenizer = config, config.tokenizer(folder, "decoder")
        self.start: list[int] = []  # the tokens that begin every prompt
        self.causal: Llama | HubCausal
        if config.pretrained:
            from emad.model import hub

            self.causal = hub.HubCausal(folder)
            self.end = self.causal.end
            if config.bos and self.causal.bos is not None:
                self.start = [self.causal.bos]
        else:
            self.causal, self.end = Llama(self.tokenizer.get_vocab_size(), config.width, config.layers), END

    def forward(
        self, prompts: Sequence[Tensor], answers: Sequence[Sequence[int]], temperature: float = 1
    ) -> list[Tensor]:
        """Prompts as embeddings (length, C) -> for each answer, the log-probability of each of its tokens."""
        lengths = [len(prompt) + len(answer) for prompt, answer in zip(prompts, answers, strict=True)]
        waiting = sorted(range(len(prompts)), key=lambda row: -lengths[row])
        log_probabilities: dict[int, Tensor] = {}
        while waiting:
            size = max(_BUCKET_TOKENS // lengths[waiting[0]], _LEAST_BUCKET)
            rows, waiting = waiting[:size], waiting[size:]
            inputs = [torch.cat([prompts[row], self.embed(answers[row][:-1])]) for row in rows]
            counts = [len(answers[row]) for row in rows]
            logits = self._last_logits(inputs, counts) / temperature
            targets = torch.tensor([token for row in rows for token in answers[row]], device=logits.device)
            losses = functional.cross_entropy(logits, targets, reduction="none")
            log_probabilities.update(zip(rows, (-losses).split(counts), strict=True))
        return [log_probabilities[row] for row in range(len(prompts))]

    def choice_logits(self, prompts: Sequence[Tensor], answers: Sequence[str]) -> Tensor:
        """-> (prompts, answers): the logits of the token at which the answers part, after what they share."""
        shared, options = split_answers(self.tokenizer, answers)
        asked = [torch.cat([prompt, self.embed(shared)]) for prompt in prompts]
        return self._last_logits(asked, [1] * len(asked))[:, options]

    def _last_logits(self, inputs: list[Tensor], counts: list[int]) -> Tensor:
        """-> (Σ counts, vocabulary). Padding lies after every token that counts, so the causal mask is enough."""
        padded = nn.utils.rnn.pad_sequence(inputs, batch_first=True)
        scored = torch.zeros(padded.shape[:2], dtype=torch.bool, device=padded.device)
        for row, (embeddings, count) in enumerate(zip(inputs, counts, strict=True)):
            scored[row, len(embeddings) - count : len(embeddings)] = True
        return self.causal(padded, scored=scored).float()

    def write(self, prompts: Sequence[Tensor], max_tokens: int | None = None) -> list[str]:
        """Greedy decoding, which gives the same report on every run."""
        return self.tokenizer.decode_batch(self._generate(prompts, max_tokens, lambda logits, _: logits.argmax(1)))

    def sample(
        self,
        prompts: Sequence[Tensor],
        max_tokens: int | None = None,
        group: int = 1,
        temperature: float = 1,
        generators: Sequence[torch.Generator] = (),
    ) -> list[list[int]]:
        """`group` unconstrained reports for each prompt in turn.

        `generators` has one for each prompt, by default torch's own. Neighbours may share one, and what they sample
        then does not depend on the rest of the batch.
        """
        generators = generators or [torch.default_generator] * len(prompts)

        def next_token(logits: Tensor, numbers: list[int]) -> Tensor:
            """By the inverse of the distribution function. torch.multinomial would draw a number for every token."""
            cumulative = (logits / temperature).softmax(1).cumsum(1)
            draws = Counter(generators[number // group] for number in numbers)
            uniform = torch.cat([torch.rand(count, 1, generator=generator) for generator, count in draws.items()])
            return torch.searchsorted(cumulative, uniform.to(logits.device) * cumulative[:, -1:])[:, 0]

        return self._generate(prompts, max_tokens, next_token, group)

    @torch.no_grad()
    def _generate(
        self, prompts: Sequence[Tensor], max_tokens: int | None, next_token: NextToken, group: int = 1
    ) -> list[list[int]]:
        """The new tokens of `group` reports for each prompt, up to and including the end token.

        Reports that are the same so far share one row of the batch, so a confident decoder samples many for little.
        """
        device = prompts[0].device
        inputs = nn.utils.rnn.pad_sequence(list(prompts), batch_first=True, padding_side="left")
        lengths = torch.tensor([len(prompt) for prompt in prompts])
        padding_mask = (torch.arange(inputs.shape[1], 0, -1) <= lengths[:, None]).to(device)
        kv_cache = self.causal.new_cache()
        logits = self.causal(inputs, padding_mask, kv_cache)
        generated: list[list[int]] = [[] for _ in range(len(prompts) * group)]
        rows = {number: number // group for number in range(len(generated))}  # of each unfinished report
        for _ in range(max_tokens or self.config.max_tokens):
            tokens = next_token(logits[list(rows.values()), -1].float(), list(rows)).tolist()
            branches: dict[tuple[int, int], int] = {}  # a row and its next token -> the row that goes on from them
            for (number, row), token in zip(list(rows.items()), tokens, strict=True):
                generated[number].append(token)
                if token == self.end:
                    del rows[number]
                else:
                    rows[number] = branches.setdefault((row, token), len(branches))
            if not rows:
                break
            parents, next_tokens = map(list, zip(*branches, strict=True))
            if parents != list(range(len(logits))):
                kv_cache.reorder_cache(torch.tensor(parents, device=device))
                padding_mask = padding_mask[parents]
            padding_mask = nn.functional.pad(padding_mask, (0, 1), value=True)
            logits = self.causal(self.embed(next_tokens)[:, None], padding_mask, kv_cache)
        return generated

    def tokens(self, text: str) -> list[int]:
        return tokens(self.tokenizer, text)

    def embed(self, ids: Sequence[int] | Tensor) -> Tensor:
        return self.causal.embed(torch.as_tensor(ids, dtype=torch.long, device=next(self.parameters()).device))

    def add_lora(self) -> None:
        """On every linear layer but the output. Freezes the decoder's own weights."""
        from peft import LoraConfig, inject_adapter_in_model  # only training needs it

        rank = self.config.lora_rank
        settings = LoraConfig(r=rank, lora_alpha=LORA_SCALE * rank, target_modules="all-linear")
        inject_adapter_in_model(settings, self.causal.model)

    @property
    def has_lora(self) -> bool:
        return hasattr(self.causal.model, "peft_config")

    def save_adapter(self, folder: Path) -> None:
        """The LoRA alone, as `PeftModel.from_pretrained` reads it."""
        from peft import get_peft_model_state_dict

        model: Any = self.causal.model
        settings = model.peft_config["default"]
        replace(settings, base_model_name_or_path=self.config.pretrained, task_type="CAUSAL_LM").save_pretrained(folder)
        weights = get_peft_model_state_dict(model, save_embedding_layers=False)
        save_file({f"base_model.model.{name}": w for name, w in weights.items()}, folder / "adapter_model.safetensors")

    def merge_lora(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """A `Network`'s weights without adapters, and with W + (α / r)·B·A for each adapted layer."""
        merged = {name.replace(".base_layer.", "."): w for name, w in weights.items() if ".lora_" not in name}
        for layer in (name.partition(".lora_A")[0] for name in weights if ".lora_A" in name):
            down, up = (weights[f"{layer}.lora_{half}.default.weight"].float() for half in "AB")
            update = LORA_SCALE * (up @ down)
            if not isinstance(self.get_submodule(layer.removeprefix("decoder.")), nn.Linear):
                update = update.T  # GPT-2's Conv1D stores its weight transposed
            merged[f"{layer}.weight"] = merged[f"{layer}.weight"] + update
        return merged
