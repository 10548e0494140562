"""Both encoders and their fusion: what the estimator and the decoder each read a case with."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from emad.model.config import NetworkConfig
from emad.model.folder import ModelFolder
from emad.model.fusion import Fusion
from emad.model.inputs import Inputs
from emad.model.text import TextEncoder
from emad.model.vit import ImageEncoder


class Features(NamedTuple):
    image: Tensor  # (B, patches, C)
    has_image: Tensor  # (B, patches)
    text: Tensor  # (B, lines + 1, C)
    has_text: Tensor  # (B, lines + 1)

    def pooled(self) -> tuple[Tensor, Tensor]:
        """The mean of each modality's present tokens, (B, C)."""
        image, text = ((x * has[..., None]).sum(1) / has.sum(1, keepdim=True) for x, has in (self[:2], self[2:]))
        return image, text


class Encoders(nn.Module):
    def __init__(self, config: NetworkConfig, folder: ModelFolder) -> None:
        super().__init__()
        self.width = config.fused_width(folder)
        self.image_encoder = ImageEncoder(config.image_encoder, config.image_shape)
        self.no_image = nn.Parameter(torch.zeros(config.image_encoder.width))
        self.text_encoder = TextEncoder(config.text_encoder, folder)
        self.fusion = Fusion(config.image_encoder.width, self.text_encoder.width, self.width)

    def forward(self, cases: Sequence[Inputs]) -> Features:
        """-> z_v and z_t."""
        return self.fused(self.separate(cases))

    def separate(self, cases: Sequence[Inputs]) -> Features:
        """-> h_v and h_t. A case without a scan has one learnt token in its place."""
        device = self.no_image.device
        scanned = torch.tensor([case.image is not None for case in cases], device=device)
        tokens = self.no_image.expand(len(cases), len(self.image_encoder.positions), -1).clone()
        if scanned.any():
            images = np.stack([case.image for case in cases if case.image is not None])
            tokens[scanned] = self.image_encoder(torch.from_numpy(images).float().to(device)).to(tokens.dtype)
        has_image = scanned[:, None] | (torch.arange(tokens.shape[1], device=device) == 0)
        return Features(tokens, has_image, *self.text_encoder([case.lines for case in cases]))

    def fused(self, separate: Features) -> Features:
        image, text = self.fusion(*separate)
        return separate._replace(image=image, text=text)

    def freeze_lower_layers(self, top: int) -> None:
        """Leaves the `top` layers of each encoder trainable, with the projections and the fusion."""
        for encoder, layers in (
            (self.image_encoder, self.image_encoder.layers),
            (self.text_encoder, self.text_encoder.longformer.layers),
        ):
            encoder.requires_grad_(False)
            nn.ModuleList(layers[max(len(layers) - top, 0) :]).requires_grad_(True)
