"""Pretrained models from the hub: loaded, wrapped to match our own backbones, and set to save memory and time.

Importing this imports transformers, which the small preset needs only for training.
"""

import json
import logging
from functools import partial
from typing import Any

import torch
from huggingface_hub.errors import GatedRepoError
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint
from transformers import (
    AttentionInterface,
    AttentionMaskInterface,
    AutoConfig,
    AutoModelForCausalLM,
    AutoTokenizer,
    DynamicCache,
    GradientCheckpointingLayer,
    LongformerModel,
    PretrainedConfig,
)
from transformers.masking_utils import sdpa_mask

from emad.core.errors import ModelError
from emad.model.folder import ModelFolder

logger = logging.getLogger(__name__)
_FLOAT32_ATTENTION = "emad_float32"


def from_hub(kind: Any, name: str, **options: object) -> Any:
    logger.info("Loading %s, which is downloaded unless it is on this machine", name)
    try:
        return kind.from_pretrained(name, **options)
    except (OSError, ValueError) as error:
        if isinstance(error.__cause__, GatedRepoError):
            raise ModelError(
                f"{name} is a gated model. Accept its licence at https://huggingface.co/{name}, and log in with "
                "`hf auth login` or set HF_TOKEN. Or name an open model in its place."
            ) from None
        raise ModelError(f"{name} cannot be loaded: {str(error).splitlines()[0]}") from None


def check_access(name: str) -> None:
    """Raises a `ModelError` if the model is gated or absent. It downloads only the model's configuration."""
    from_hub(AutoConfig, name)


def copy_description(name: str, folder: ModelFolder, part: str) -> None:
    """With a pretrained model's architecture and tokenizer in it, a model folder works offline."""
    from_hub(AutoConfig, name).to_json_file(folder.path / f"{part}_architecture.json", use_diff=False)
    from_hub(AutoTokenizer, name).backend_tokenizer.save(str(folder.path / f"{part}_tokenizer.json"), pretty=False)


def architecture(folder: ModelFolder, part: str = "decoder") -> PretrainedConfig:
    return AutoConfig.for_model(**json.loads(folder.file(f"{part}_architecture.json").read_bytes()))


class HubLongformer(LongformerModel):
    """Transformers' Longformer, with its dropout, behind the interface of our `Bert`."""

    def __init__(self, config: Any) -> None:
        super().__init__(config, add_pooling_layer=False)
        self.width, self.pad_token, self.start_token = config.hidden_size, config.pad_token_id, config.bos_token_id
        self.layers = list(self.encoder.layer)

    def embed(self, ids: Tensor) -> Tensor:
        return self.get_input_embeddings()(ids)

    def forward(self, embeddings: Tensor, padding_mask: Tensor, positions: Tensor) -> Tensor:
        """As `Bert.forward`: the first token attends globally."""
        is_global = torch.zeros_like(positions)
        is_global[:, 0] = 1
        masks = {"attention_mask": padding_mask.long(), "global_attention_mask": is_global}
        return super().forward(inputs_embeds=embeddings, position_ids=positions, **masks).last_hidden_state


class HubCausal(nn.Module):
    """Any causal language model of transformers, behind the interface of our `Llama`."""

    def __init__(self, folder: ModelFolder) -> None:
        super().__init__()
        self.model = AutoModelForCausalLM.from_config(architecture(folder), dtype=torch.float32)
        self.bos: int | None = getattr(self.model.config, "bos_token_id", None)
        self.end = int(torch.tensor(self.model.config.eos_token_id).flatten()[0])

    def embed(self, ids: Tensor) -> Tensor:
        return self.model.get_input_embeddings()(ids)

    def new_cache(self) -> DynamicCache:
        return DynamicCache(config=self.model.config)

    def forward(
        self,
        hidden: Tensor,
        padding_mask: Tensor | None = None,
        kv_cache: DynamicCache | None = None,
        scored: Tensor | None = None,
    ) -> Tensor:
        """As `Llama.forward`."""
        positions = None if padding_mask is None else (padding_mask.cumsum(1) - 1).clamp(min=0)[:, -hidden.shape[1] :]
        options = {"use_cache": False} if kv_cache is None else {"cache": kv_cache, "logits_to_keep": 1}
        hidden = hidden.to(self.model.get_input_embeddings().weight.dtype)
        run = partial(self.model, inputs_embeds=hidden, attention_mask=padding_mask, position_ids=positions, **options)
        if scored is None:
            return run().logits
        # A hook picks the positions, so that whatever a model does to its logits, such as capping them, is still done.
        with self.model.get_output_embeddings().register_forward_pre_hook(lambda _, states: states[0][scored][None]):
            return run().logits[0]

    def freeze_in_bf16(self) -> None:
        """Halves the frozen weights, which mixed precision would otherwise convert at every use. LoRA stays float32."""
        for weight in self.parameters():
            if not weight.requires_grad:
                weight.data = weight.data.bfloat16()
        for module in self.modules():
            if hasattr(module, "cast_input_dtype_enabled"):  # peft's conversion to float32, which autocast undoes
                module.cast_input_dtype_enabled = False  # type: ignore[assignment]
        if not torch.cuda.is_available() and self.model.config._attn_implementation == "sdpa":
            self.model.set_attn_implementation(_FLOAT32_ATTENTION)


def checkpoint_layers(network: nn.Module) -> None:
    """Gradient checkpointing of transformers' layers. Its own acts only in training mode, which GRPO is not in."""
    for layer in network.modules():
        if isinstance(layer, GradientCheckpointingLayer):
            layer.forward = partial(checkpoint, layer.forward, use_reentrant=False)


def _attend_in_float32(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, **options: Any
) -> tuple[Tensor, None]:
    """On a CPU, attention in bf16 takes longer than all of a small decoder's linear layers.

    For one new token, converting the cache would take longer still. The heads that share a key then attend together.
    """
    if query.shape[2] == 1:
        grouped = query.reshape(*key.shape[:2], -1, query.shape[3])
        attended = functional.scaled_dot_product_attention(grouped, key, value, mask, scale=options.get("scaling"))
        return attended.flatten(1, 2)[:, None], None
    with torch.autocast("cpu", enabled=False):
        attended = functional.scaled_dot_product_attention(
            query.float(),
            key.float(),
            value.float(),
            mask,
            dropout_p=options.get("dropout", 0.0),
            is_causal=mask is None,
            scale=options.get("scaling"),
            enable_gqa=True,
        )
    return attended.transpose(1, 2).to(value.dtype).contiguous(), None


AttentionInterface.register(_FLOAT32_ATTENTION, _attend_in_float32)
AttentionMaskInterface.register(_FLOAT32_ATTENTION, sdpa_mask)
