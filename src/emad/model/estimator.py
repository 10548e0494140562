"""The classifier of the stage: a linear head on a case's values and image, with the decoder or a neural head.

The neural head has its own copy of the pretrained encoders. It serves where the decoder has learnt the labels of the
people on whom the estimate is calibrated.
"""

from collections.abc import Collection, Sequence
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from emad.core.report import STAGES
from emad.model.config import EstimatorConfig, NetworkConfig
from emad.model.device import for_inference
from emad.model.encoders import PREDICTED, Encoders
from emad.model.folder import ModelFolder
from emad.model.inputs import Batch, Inputs, with_log_odds
from emad.model.network import Network

# The linear head's weights are multiplied by this. They share a learning rate with the network, and must move further.
_LINEAR_GAIN = 40
_FURTHEST_VOLUME = 4  # standard deviations; a slab unlike any in training must not decide the estimate


class Estimator(nn.Module):
    def __init__(self, config: EstimatorConfig, folder: ModelFolder, network: Network | None = None) -> None:
        """`network` is the folder's own, if that is already loaded."""
        super().__init__()
        self.config, self.network_config = config, folder.read("network", NetworkConfig)
        self.encoders: Encoders | None = None
        if config.reads_decoder:
            network = network or Network.load(folder)
            encoders, self._ask_decoder = network.encoders, network.diagnose
            self.stem = deepcopy(encoders.image_encoder.stem)
        else:
            encoders = self.encoders = Encoders(self.network_config, folder)
            last = nn.Linear(encoders.width, len(STAGES))
            nn.init.zeros_(last.weight)
            self.item_score = nn.Sequential(nn.Linear(encoders.width, encoders.width), nn.GELU(), last)
        self._batch_of = encoders.batch_of
        self.slopes = nn.Parameter(torch.zeros(len(config.variables)))
        self.offsets = nn.Parameter(torch.zeros(len(config.variables)))  # added when the variable is not missing
        self.middle = nn.Parameter(torch.zeros(2))  # the slope and intercept of MCI's logit on the severity
        self.intercept = nn.Parameter(torch.zeros(1))
        # A slope for each volume that the stem predicts, and an offset: in place of measured volumes, and beside them.
        has_stem = self.network_config.has_stem
        self.image_weights = nn.Parameter(torch.zeros(2, len(PREDICTED) + 1)) if has_stem else None

    @classmethod
    def load(cls, folder: ModelFolder, network: Network | None = None) -> "Estimator":
        estimator = cls(folder.read("estimator", EstimatorConfig), folder, network)
        folder.load_into(estimator, folder.read_weights("estimator"))
        return for_inference(estimator, folder.device)

    def forward(self, cases: Sequence[Inputs]) -> Tensor:
        """-> uncalibrated logits (B, 3)."""
        batch = self.batch_of(cases)
        return self.linear_head(batch) + self.neural_head(batch)

    @torch.inference_mode()
    def logits(self, cases: Sequence[Inputs]) -> np.ndarray:
        return self(cases).cpu().numpy()

    def batch_of(self, cases: Sequence[Inputs]) -> Batch[Tensor]:
        """With the decoder's own diagnosis among their values, if the estimator reads it."""
        if self.config.reads_decoder:
            cases = with_log_odds(cases, self._ask_decoder(cases))
        batch = self._batch_of(cases, self.config.variables)  # on the decoder's device, which may be another
        return Batch(*(each.to(self.slopes.device) for each in batch))

    def linear_head(self, batch: Batch[Tensor], train_only: Collection[str] | None = None) -> Tensor:
        """-> logits (B, 3). All three come from one linear score of severity, which a few hundred people can fit.

        With `train_only`, the gradient reaches only the slopes and offsets of those variables.
        """
        per_variable, shared = torch.stack([self.slopes, self.offsets]), torch.cat([self.intercept, self.middle])
        if train_only is not None:
            trained = torch.tensor([name in train_only for name in self.config.variables], device=shared.device)
            per_variable, shared = per_variable.where(trained, per_variable.detach()), shared.detach()
        slopes, offsets = per_variable
        intercept, mci_slope, mci_intercept = shared
        score = (batch.values.nan_to_num() * slopes + ~batch.values.isnan() * offsets).sum(1) + intercept
        severity = _LINEAR_GAIN * (score + self._image_score(batch))
        mci = _LINEAR_GAIN * (mci_slope * severity / 3 + mci_intercept)
        return torch.stack([-severity, mci, severity], 1)

    def _image_score(self, batch: Batch[Tensor]) -> Tensor | float:
        """-> (B,): a linear score of the volumes that the stem predicts from each case's slab; zero without one."""
        stem = self.encoders.image_encoder.stem if self.encoders else self.stem
        if self.image_weights is None or stem is None:
            return 0.0
        predicted = stem.volumes(stem(batch.images))
        terms = functional.pad(predicted.clamp(-_FURTHEST_VOLUME, _FURTHEST_VOLUME) / 2, (0, 1), value=1)
        return (terms * self.image_weights[batch.has_volumes.long()]).sum(1) * batch.has_scan

    def neural_head(self, batch: Batch[Tensor]) -> Tensor:
        """-> logits (B, 3). Items are summed and not averaged, so that a missing one does not reweight the others."""
        if self.encoders is None:
            return self.intercept.new_zeros(len(batch.values), len(STAGES))
        features = self.encoders(batch)
        pooled_image, _ = features.pooled()
        text_scores = (self.item_score(features.text) * features.text_mask[..., None]).sum(1)
        return (text_scores + self.item_score(pooled_image)) / 4

    def ridge_penalty(self) -> Tensor:
        weights = (self.slopes, self.offsets, self.image_weights)
        return (_LINEAR_GAIN * torch.cat([each.flatten() for each in weights if each is not None])).square().sum()
