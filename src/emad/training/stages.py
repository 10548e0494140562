"""The library's `train`: runs the stages in order, exports the model, and records and reads back which are done."""

import logging
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path

from pydantic import BaseModel

from emad.anatomy.segmenters import Segmenters
from emad.cohorts.split import write_split
from emad.core.errors import ModelError
from emad.language.rewards import Reward
from emad.model.config import NetworkConfig
from emad.model.device import denormals_flushed
from emad.model.folder import SHIPPED, ModelFolder
from emad.model.runtime import EstimatorSession, GrounderSession, NetworkSession
from emad.training.checks import check_run
from emad.training.config import FROM_LABEL_MAPS, Config, read_config
from emad.training.estimator import calibrate, train_estimator
from emad.training.grpo import train_grpo
from emad.training.gtx_distill import train_teacher
from emad.training.loop import accelerator
from emad.training.norms import fit_norms
from emad.training.pretraining import pretrain
from emad.training.run import Run
from emad.training.segmenters import train_cortex, train_head, train_structures
from emad.training.sft import fine_tune, pretrain_language
from emad.training.stem import train_stem

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingStage:
    train: Callable[[Run], None]
    depends_on: tuple[str, ...] = ()


# In the order that they run.
TRAINING_STAGES = {
    "head": TrainingStage(train_head),
    "structures": TrainingStage(train_structures),
    "cortex": TrainingStage(train_cortex),
    "norms": TrainingStage(fit_norms, ("head", "structures", "cortex")),
    "stem": TrainingStage(train_stem),
    "pretrain": TrainingStage(pretrain, ("norms", "stem")),
    "language": TrainingStage(pretrain_language, ("pretrain",)),
    "grounder": TrainingStage(train_teacher, ("pretrain",)),
    "sft": TrainingStage(fine_tune, ("language", "grounder")),
    "grpo": TrainingStage(train_grpo, ("sft",)),
    "estimator": TrainingStage(train_estimator, ("pretrain",)),  # and on `grpo`, if it reads the decoder
    "calibration": TrainingStage(calibrate, ("estimator",)),
}


def train(
    config: str | PathLike[str],
    data: str | PathLike[str],
    out: str | PathLike[str],
    stages: Sequence[str] = (),
    rewards: Mapping[str, Reward] | None = None,
    *,
    protocol: str | None = None,
    seed: int = 0,
) -> Path:
    """Train a model, and return its folder. The same call resumes a run that was stopped.

    Args:
        config: A preset, "small", "medium" or "paper", or a TOML file of changes to one.
        data: The folder that the configuration's data paths are relative to.
        out: The run folder, which gets each stage's log and checkpoint, and the model folder `model`.
        stages: The stages to run, by default all. After you rerun a stage, rerun the stages that depend on it.
        rewards: Your own reward functions for GRPO, by name. Each needs a weight under `grpo.rewards`.
        protocol: "no-label-scores" withholds `data.label_defining`, as every preset does. "paper-inputs" shows them.
        seed: Another number gives other starting weights, batches and samples, on the same split.
    """
    if unknown := [name for name in stages if name not in TRAINING_STAGES]:
        raise ModelError(f"There is no stage {unknown[0]!r}. The stages are {', '.join(TRAINING_STAGES)}.")
    run = Run(read_config(str(config), protocol, seed), Path(data), Path(out), rewards or {})
    if absent := [name for name in stages if run.config.omits(name)]:
        raise ModelError(f"{config} has no [{absent[0]}].")
    by_default = [name for name in TRAINING_STAGES if run.config.data.label_maps or name not in FROM_LABEL_MAPS]
    if not run.config.data.atlas:
        by_default = [name for name in by_default if name != "cortex"]
    names = [name for name in TRAINING_STAGES if name in (stages or by_default)]
    progress = Progress.of(run, check_run(run, names))
    folder = run.folder
    run.once(lambda: copy_anatomy(SHIPPED, folder.path))
    if not set(names) <= set(FROM_LABEL_MAPS):
        roles = {run.config.data.held_out_fold: "test", run.config.data.validation_fold: "validation"}
        run.once(lambda: write_split(run.everyone.records, roles, run.out / "split.csv"))
    for name in names:
        run.once(partial(progress.begin, name, run.out))
        run_stage(run, name)
        run.once(partial(progress.finish, name, run.out))
    run.once(partial(export_graphs, folder, is_finished=not progress.remaining))
    if progress.remaining and accelerator().is_main_process:
        logger.warning("Warning: the model is not finished. Still to be run: %s.", ", ".join(progress.remaining))
    return folder.path


def run_stage(run: Run, name: str) -> None:
    if not run.config.omits(name):
        with denormals_flushed():
            TRAINING_STAGES[name].train(run)


def copy_anatomy(source: Path, folder: Path) -> None:
    """A run starts with these, and replaces those that it trains."""
    for part in (*FROM_LABEL_MAPS, "scaling", "slab", "conversion"):
        if not any(folder.glob(f"{part}.*")):
            for path in source.glob(f"{part}.*"):
                shutil.copyfile(path, folder / path.name)


def export_graphs(folder: ModelFolder, is_finished: bool) -> None:
    """So that the folder runs without torch. Opening a network for ONNX Runtime exports it."""
    Segmenters.load(folder)
    if is_finished:
        GrounderSession(folder)
        if not folder.read("network", NetworkConfig).is_from_hub:
            EstimatorSession(folder, NetworkSession(folder))


class Progress(BaseModel):
    """run.json: what a run folder was trained with, and which stages are done and up to date."""

    config: Config
    data: Path
    split: str | None = None  # a checksum of who is in which fold
    done: tuple[str, ...] = ()
    mixed_precision: str | None = None  # of GRPO. Evaluation takes it too, so that its ablations are alike in it

    @classmethod
    def of(cls, run: Run, split: str | None) -> "Progress":
        """Refuses a folder whose earlier stages may have trained on people who are now held out."""
        new = cls(config=run.config, data=run.data.resolve(), split=split)
        if not (run.out / "run.json").exists():
            return new
        old = ModelFolder(run.out).read("run", cls)
        if old.config.data != run.config.data or (old.split and split and old.split != split):
            raise ModelError(f"{run.out} was begun with other data, folds or protocol. Train into another folder.")
        return old.model_copy(update={"config": new.config, "data": new.data, "split": split or old.split})

    @property
    def remaining(self) -> list[str]:
        needed = (name for name in TRAINING_STAGES if name not in FROM_LABEL_MAPS and not self.config.omits(name))
        return [name for name in needed if name not in self.done]

    def begin(self, stage: str, out: Path) -> None:
        """The stage, and every stage that depends on it, no longer counts as done."""
        stale = {stage}
        for name, later in TRAINING_STAGES.items():
            reads_decoder = name == "estimator" and self.config.estimator_reads_decoder
            if stale.intersection(later.depends_on) or (reads_decoder and "grpo" in stale):
                stale.add(name)
        self.done = tuple(name for name in self.done if name not in stale)
        ModelFolder(out).write("run", self)

    def finish(self, stage: str, out: Path) -> None:
        self.done += (stage,)
        if stage == "grpo":
            self.mixed_precision = str(accelerator().mixed_precision)
        ModelFolder(out).write("run", self)


def finished_run(out: Path) -> Run:
    """The run in a folder, for evaluation. Refuses one that is unfinished, or whose held-out people have changed."""
    if not (out / "run.json").is_file():
        raise ModelError(f"{out} is not a folder that `emad train` wrote.")
    progress = ModelFolder(out).read("run", Progress)
    if progress.remaining:
        raise ModelError(f"{out} is not finished: {', '.join(progress.remaining)} must still be run.")
    if not progress.config.network.reads_distances:
        raise ModelError(f"{out} was trained by emad 0.3.0 or earlier. For its tables, train it again.")
    accelerator(progress.mixed_precision)
    run = Run(progress.config, progress.data, out)
    if run.everyone.split != progress.split:
        raise ModelError(f"The cohort's folds have changed since {out} was trained, so no one is sure to be unseen.")
    return run
