"""run.json: what a run folder was trained with and how far it has come, so that nothing stale or leaking is used."""

from pathlib import Path

from pydantic import BaseModel

from emad.core.errors import ModelError
from emad.model.folder import ModelFolder
from emad.training.config import Config
from emad.training.run import Run

# Each stage, in order, with those that it starts from.
NEEDS = {
    "head": (),
    "structures": (),
    "norms": ("head", "structures"),
    "pretrain": ("norms",),
    "estimator": ("pretrain",),
    "calibration": ("estimator",),
    "language": ("pretrain",),
    "grounder": ("pretrain",),
    "sft": ("language", "grounder"),
    "grpo": ("sft",),
}
SEGMENTERS = ("head", "structures")  # a run that does not train them has the shipped ones


class Recipe(BaseModel):
    config: Config
    data: Path
    split: str | None = None  # a checksum of who lies in which fold
    done: tuple[str, ...] = ()

    @classmethod
    def of(cls, run: Run, split: str | None) -> "Recipe":
        """Refuses a folder in which people may have been trained on who are now held out."""
        own = cls(config=run.config, data=run.data.resolve(), split=split)
        if not (run.out / "run.json").exists():
            return own
        old = ModelFolder(run.out).read("run", cls)
        if old.config.data != run.config.data or (old.split and split and old.split != split):
            raise ModelError(f"{run.out} was begun with other data or other folds. Train into another folder.")
        return own.model_copy(update={"split": split or old.split, "done": old.done})

    @property
    def outstanding(self) -> list[str]:
        wanted = (name for name in NEEDS if name not in SEGMENTERS and getattr(self.config, name, True))
        return [name for name in wanted if name not in self.done]

    def begin(self, stage: str, out: Path) -> None:
        """What started from an earlier result of the stage is no longer done."""
        stale = {stage}
        for name, needs in NEEDS.items():
            stale |= {name} if stale.intersection(needs) else set()
        self.done = tuple(name for name in self.done if name not in stale)
        ModelFolder(out).write("run", self)

    def finish(self, stage: str, out: Path) -> None:
        self.done += (stage,)
        ModelFolder(out).write("run", self)


def finished_run(out: Path) -> Run:
    if not (out / "run.json").is_file():
        raise ModelError(f"{out} is not a folder that `emad train` wrote.")
    recipe = ModelFolder(out).read("run", Recipe)
    if recipe.outstanding:
        raise ModelError(f"{out} is not finished: {', '.join(recipe.outstanding)} must still be run.")
    run = Run(recipe.config, recipe.data, out)
    if run.everyone.split != recipe.split:
        raise ModelError(f"The cohort's folds have changed since {out} was trained, so no one is sure to be unseen.")
    return run
