"""The classifier of the stage: a linear head on a case's values, beside the decoder's own diagnosis or a neural head.

The neural head has its own copy of the pretrained encoders. It serves where the decoder has learnt the labels of the
people on whom the estimate is calibrated.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict
from torch import Tensor, nn
from torch.nn import functional

from emad.core.report import STAGES
from emad.model.calibration import Calibration
from emad.model.config import NetworkConfig
from emad.model.device import for_inference
from emad.model.encoders import Encoders, Inputs
from emad.model.folder import ModelFolder
from emad.model.network import Network
from emad.model.stem import PREDICTED

# The linear head's weights are multiplied by this. They share a learning rate with the network, and must move further.
_LINEAR_GAIN = 40
DECODER = "decoder"  # the name of its log-odds among the variables
_USUAL_LOG_ODDS = 2  # which bring them near the range -2 to 2
_FURTHEST_VOLUME = 4  # standard deviations; a slab unlike any in training must not decide the estimate


class EstimatorConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    variables: tuple[str, ...] = ()  # the inputs of the linear head
    label_defining: tuple[str, ...] = ()  # never shown to it, in training or in a report
    reads_markers: bool = False  # biomarkers and APOE are inputs even where the scores give a stage
    reads_decoder: bool = False  # the decoder's log-odds of impairment are a value, and there is no neural head
    calibration: Calibration | None = None  # None until the calibration stage has run
    calibrated_on: tuple[str, ...] = ()  # the evidence that real people of all three stages had


class Estimator(nn.Module):
    def __init__(self, config: EstimatorConfig, folder: ModelFolder, network: Network | None = None) -> None:
        """`network` is the folder's own, if that is already loaded."""
        super().__init__()
        self.config, self.network_config = config, folder.read("network", NetworkConfig)
        self.encoders: Encoders | None = None
        if config.reads_decoder:
            network = network or Network.load(folder)
            encoders, self._ask_decoder = network.encoders, network.stage_logits
        else:
            encoders = self.encoders = Encoders(self.network_config, folder)
            last = nn.Linear(encoders.width, len(STAGES))
            nn.init.zeros_(last.weight)
            self.item_score = nn.Sequential(nn.Linear(encoders.width, encoders.width), nn.GELU(), last)
        self._stems = [stem] if (stem := encoders.image_encoder.stem) is not None else []  # in a list, it is not saved
        self.slopes = nn.Parameter(torch.zeros(len(config.variables)))
        self.offsets = nn.Parameter(torch.zeros(len(config.variables)))  # added when the variable is not missing
        self.middle = nn.Parameter(torch.zeros(2))  # the slope and intercept of MCI's logit on the severity
        self.intercept = nn.Parameter(torch.zeros(1))
        # A slope for each volume that the stem predicts, and an offset: in place of measured volumes, and beside them.
        self.image_weights = nn.Parameter(torch.zeros(2, len(PREDICTED) + 1)) if self._stems else None

    @classmethod
    def load(cls, folder: ModelFolder, network: Network | None = None) -> "Estimator":
        estimator = cls(folder.read("estimator", EstimatorConfig), folder, network)
        folder.load_into(estimator, folder.read_weights("estimator"))
        return for_inference(estimator, folder.device)

    def forward(self, cases: Sequence[Inputs]) -> Tensor:
        """-> uncalibrated logits (B, 3)."""
        return self.linear_head(self.with_decoder(cases)) + self.neural_head(cases)

    @torch.no_grad()
    def with_decoder(self, cases: Sequence[Inputs]) -> Sequence[Inputs]:
        """With the decoder's own diagnosis among their values, if the estimator reads it."""
        if not self.config.reads_decoder:
            return cases
        logits = self._ask_decoder(cases)
        log_odds = ((logits[:, 1:].logsumexp(1) - logits[:, 0]) / _USUAL_LOG_ODDS).tolist()
        return [
            replace(case, values={**case.values, DECODER: odds}) for case, odds in zip(cases, log_odds, strict=True)
        ]

    def linear_head(self, cases: Sequence[Inputs], train_only: Collection[str] | None = None) -> Tensor:
        """-> logits (B, 3). All three come from one linear score of severity, which a few hundred people can fit.

        With `train_only`, the gradient reaches only the slopes and offsets of those variables.
        """
        per_variable, shared = torch.stack([self.slopes, self.offsets]), torch.cat([self.intercept, self.middle])
        if train_only is not None:
            trained = torch.tensor([name in train_only for name in self.config.variables], device=shared.device)
            per_variable, shared = per_variable.where(trained, per_variable.detach()), shared.detach()
        slopes, offsets = per_variable
        intercept, mci_slope, mci_intercept = shared
        rows = [[case.values.get(name, torch.nan) for name in self.config.variables] for case in cases]
        values = torch.tensor(rows, device=self.slopes.device)
        score = (values.nan_to_num() * slopes + ~values.isnan() * offsets).sum(1) + intercept
        severity = _LINEAR_GAIN * (score + self._image_score(cases))
        mci = _LINEAR_GAIN * (mci_slope * severity / 3 + mci_intercept)
        return torch.stack([-severity, mci, severity], 1)

    def _image_score(self, cases: Sequence[Inputs]) -> Tensor:
        """-> (B,): a linear score of the volumes that the stem predicts from each case's slab; zero without one."""
        score = self.intercept.new_zeros(len(cases))
        slabs = {row: case.image for row, case in enumerate(cases) if case.image is not None}
        if self.image_weights is None or not slabs:
            return score
        stem = self._stems[0]
        predicted = stem.volumes(stem(torch.from_numpy(np.stack([*slabs.values()])).float().to(score.device)))
        terms = functional.pad(predicted.clamp(-_FURTHEST_VOLUME, _FURTHEST_VOLUME) / 2, (0, 1), value=1)
        is_measured = [int("hippocampus" in cases[row].values) for row in slabs]
        score[list(slabs)] = (terms * self.image_weights[is_measured]).sum(1)
        return score

    def neural_head(self, cases: Sequence[Inputs]) -> Tensor:
        """-> logits (B, 3). Items are summed and not averaged, so that a missing one does not reweight the others."""
        if self.encoders is None:
            return self.intercept.new_zeros(len(cases), len(STAGES))
        features = self.encoders(cases)
        pooled_image, _ = features.pooled()
        text_scores = (self.item_score(features.text) * features.text_mask[..., None]).sum(1)
        return (text_scores + self.item_score(pooled_image)) / 4

    def ridge_penalty(self) -> Tensor:
        weights = (self.slopes, self.offsets, self.image_weights)
        return (_LINEAR_GAIN * torch.cat([each.flatten() for each in weights if each is not None])).square().sum()
