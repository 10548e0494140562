"""The EMAD network: a decoder whose prompt holds the fused features of a case."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from emad.model.config import NetworkConfig
from emad.model.decoder import Decoder
from emad.model.device import for_inference
from emad.model.encoders import Encoders
from emad.model.folder import ModelFolder
from emad.model.inputs import Inputs, prompt_parts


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
        image, image_mask, text, text_mask = self.encoders(self.encoders.batch_of(cases))
        prompts = []
        for row, case in enumerate(cases):
            parts = prompt_parts(case.instruction, image[row][image_mask[row]], text[row][text_mask[row]])
            embedded = [self.decoder.embed(self.decoder.tokens(p)) if isinstance(p, str) else p for p in parts]
            prompts.append(torch.cat([self.decoder.embed(self.decoder.start), *embedded]))
        return prompts

    def report_loss(self, cases: Sequence[Inputs], reports: Sequence[str]) -> Tensor:
        """L_txt: the mean negative log-likelihood of the reports' tokens, each report after its prompt."""
        answers = [[*self.decoder.tokens(report), self.decoder.end] for report in reports]
        return -torch.cat(self.decoder(self(cases), answers)).mean()

    def stage_logits(self, cases: Sequence[Inputs]) -> Tensor:
        """-> (B, 3): the decoder's own diagnosis, when it is asked for the likeliest stage and nothing else."""
        return self.decoder.choice_logits(self(cases), self.config.stage_answers)

    @torch.inference_mode()
    def diagnose(self, cases: Sequence[Inputs]) -> np.ndarray:
        return self.stage_logits(cases).cpu().numpy()

    @torch.inference_mode()
    def draft(self, cases: Sequence[Inputs]) -> list[str]:
        return self.decoder.write(self(cases))
