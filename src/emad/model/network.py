"""The EMAD network: a decoder whose prompt holds the fused features of a case."""

import re
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from emad.model.config import NetworkConfig
from emad.model.decoder import Decoder
from emad.model.device import for_inference
from emad.model.encoders import Encoders, Inputs
from emad.model.folder import ModelFolder


class Network(nn.Module):
    def __init__(self, folder: ModelFolder) -> None:
        """With the folder's sizes and tokenizers, and untrained weights."""
        super().__init__()
        self.config = folder.read("network", NetworkConfig)
        self.encoders = Encoders(self.config, folder)
        self.decoder = Decoder(self.config.decoder, folder)

    @classmethod
    def load(cls, folder: ModelFolder, weights: dict[str, Tensor] | None = None) -> "Network":
        """For inference, with LoRA merged into the decoder. `weights` replace the folder's own."""
        network, weights = cls(folder), weights or folder.read_weights("network")
        folder.load_into(network, network.decoder.merge_lora(weights))
        return for_inference(network, folder.device)

    def forward(self, cases: Sequence[Inputs]) -> list[Tensor]:
        """-> for each case, the prompt as embeddings (length, C)."""
        image, image_mask, text, text_mask = self.encoders(cases)
        prompts = []
        for row, case in enumerate(cases):
            features = {"<sMRI>": image[row][image_mask[row]], "<clinical>": text[row][text_mask[row]]}
            prompts.append(self._prompt(case.instruction, features))
        return prompts

    def report_loss(self, cases: Sequence[Inputs], reports: Sequence[str]) -> Tensor:
        """L_txt: the mean negative log-likelihood of the reports' tokens, each report after its prompt."""
        answers = [[*self.decoder.tokens(report), self.decoder.end] for report in reports]
        return -torch.cat(self.decoder(self(cases), answers)).mean()

    def stage_logits(self, cases: Sequence[Inputs]) -> Tensor:
        """-> (B, 3): the decoder's own diagnosis, when it is asked for the likeliest stage and nothing else."""
        return self.decoder.choice_logits(self(cases), self.config.stage_answers)

    def _prompt(self, instruction: str, features: dict[str, Tensor]) -> Tensor:
        """The instruction's token embeddings, with each placeholder replaced by its features."""
        pieces = re.split(f"({'|'.join(features)})", instruction)
        parts = [features[p] if p in features else self.decoder.embed(self.decoder.tokens(p)) for p in pieces]
        return torch.cat([self.decoder.embed(self.decoder.start), *parts])
