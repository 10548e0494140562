"""One training run: its configuration, data and folder, through which each stage trains and keeps its weights."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from emad.anatomy.norms import Norms
from emad.anatomy.scaling import Scaling
from emad.cohorts.records import PATH_FIELDS
from emad.core.errors import ModelError
from emad.language.rewards import Reward
from emad.model.folder import ModelFolder
from emad.training.config import Config, DecoderStage, SegmenterStage, StageSettings, StemStage
from emad.training.examples import Examples
from emad.training.loop import Loss, accelerator, fit
from emad.training.people import People

AnyStage = StageSettings | SegmenterStage | StemStage


@dataclass
class Run:
    config: Config
    data: Path
    out: Path
    rewards: Mapping[str, Reward] = field(default_factory=dict)  # the user's own

    @cached_property
    def folder(self) -> ModelFolder:
        with accelerator().main_process_first():
            return ModelFolder.create(self.out / "model")

    @cached_property
    def everyone(self) -> People:
        """With the held-out fold."""
        return People.read(self.config, self.data, self.folder.read("scaling", Scaling))

    @cached_property
    def people(self) -> People:
        """Those who may be trained on."""
        return self.everyone.outside(self.config.data.held_out_fold)

    @cached_property
    def norms(self) -> Norms:
        return self.folder.read("norms", Norms)

    def examples(self, stage: StageSettings) -> Examples:
        """The decoder does not learn from the people who validate it."""
        validating = self.config.data.validation_fold if isinstance(stage, DecoderStage) else None
        return Examples(self.people.outside(validating), self.norms, stage)

    def fit(self, name: str, stage: AnyStage, model: nn.Module, loss: Loss, **hooks: Any) -> None:
        """`loop.fit` in the subfolder `name`. A checkpoint is not resumed once the cohort has changed."""
        records = self.people.records if isinstance(stage, StageSettings) else ()
        people = [record.model_dump(exclude_defaults=True, exclude=set(PATH_FIELDS)) for record in records]
        settings = repr((self.config.data, stage, people, ()))  # exactly as in stored checkpoints' fingerprints
        fit(model, loss, stage.schedule, self.out / name, settings, **hooks)

    def once(self, write: Callable[[], object]) -> None:
        """Call `write` in the main process only, while the others wait."""
        if accelerator().is_main_process:
            write()
        accelerator().wait_for_everyone()

    def save_weights(self, stage: str, part: str, network: nn.Module) -> None:
        """In the stage's own folder, for the stages that depend on it."""
        self.once(lambda: ModelFolder(self.out / stage).write_network(part, network))

    def weights_of(self, stage: str, part: str) -> dict[str, Tensor]:
        """What an earlier stage saved."""
        if not (self.out / stage / f"{part}.safetensors").is_file():
            raise ModelError(f"The stage {stage} has not been run in {self.out}, and this one starts from it.")
        return ModelFolder(self.out / stage).read_weights(part)
