"""A training configuration: every stage's settings and schedule, read from a preset and a TOML file."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from emad.catalogue import MEASURES
from emad.core.errors import ModelError
from emad.language.write.draft import STAGE_ANSWERS
from emad.model.config import GrounderConfig, NetworkConfig, SegmenterConfig, Settings

PRESETS = Path(__file__).parents[1] / "presets"
Share = Annotated[float, Field(ge=0, le=1)]
Fold = Annotated[int | None, BeforeValidator(lambda fold: None if fold == "none" else fold)]  # TOML has no null
# The two protocols: every input, as in the paper, or without the scores that the labels were made from.
PAPER_INPUTS, NO_LABEL_SCORES = "paper-inputs", "no-label-scores"
# The segmenters' stages and the stem's, which read no people. A run that does not train them has the shipped ones.
FROM_LABEL_MAPS = ("head", "structures", "cortex", "stem")
_SAFEGUARDS = ("held_out_fold", "validation_fold", "label_defining")  # the keys of [data] that name no data
_SEED_STRIDE = 10_000  # so that no stage of one seed draws as another stage of the next


class Data(Settings):
    """Paths are relative to the data folder."""

    cohorts: tuple[Path, ...] = ()
    oasis1: Path | None = None
    csf: Path | None = None
    brainlat: Path | None = None
    manual_labels: Path | None = None
    ixi: Path | None = None  # further healthy people for the norms
    label_maps: Path | None = None
    label_maps_left_out: tuple[str, ...] = ()
    lesion_masks: Path | None = None
    atlas: Path | None = None  # CerebrA, which divides the label maps' cortex into lobes
    held_out_fold: Fold = None  # these people take no part in any stage
    validation_fold: Fold = Field(default=None, repr=False)  # these validate the decoder, and do not train it
    label_defining: tuple[str, ...] = ("cdr", "cdr_sb")  # no diagnosis that is scored may read them

    @model_validator(mode="after")
    def _validates_on_others(self) -> Self:
        if self.validation_fold is not None and self.validation_fold == self.held_out_fold:
            raise ValueError("`validation_fold` and `held_out_fold` must differ")
        return self


class Schedule(Settings):
    steps: PositiveInt
    batch: PositiveInt
    parts: PositiveInt = 1  # micro-batches, over which a step's gradient is accumulated
    learning_rate: PositiveFloat
    weight_decay: float = 0.02
    warm_up_steps: PositiveInt = 30
    checkpoint_steps: PositiveInt = 50
    muon: bool = True  # otherwise AdamW updates the weight matrices too
    seed: int = 0
    workers: NonNegativeInt = Field(default=0, repr=False)  # of the DataLoader; they do not change the result

    @model_validator(mode="after")
    def _divides(self) -> Self:
        if self.batch % self.parts:
            raise ValueError("`batch` must be a multiple of `parts`")
        return self

    def rate_at(self, step: int) -> float:
        """Linear warm-up, a constant rate, then linear decay over the last 60% of the steps."""
        return self.learning_rate * min((step + 1) / self.warm_up_steps, 1, (self.steps - step) / (0.6 * self.steps))


class SegmenterStage(Settings):
    network: SegmenterConfig
    start_from: Path | None = None  # a model folder whose segmenter is trained further
    schedule: Schedule


class StemStage(Settings):
    slabs: PositiveInt  # synthetic ones, each drawn once
    schedule: Schedule


class StageSettings(Settings):
    """What every stage that trains on cases has."""

    schedule: Schedule
    real_share: Share = 0.0  # the other cases are simulated
    hard_share: Share = 0.25  # of the simulated cases: those with many kinds of data, in any combination


class DecoderStage(StageSettings):
    """What every stage that trains the decoder has."""

    references: PositiveInt | None = None  # the same reports at every step and stage; by default, fresh ones
    labelled: NonNegativeInt = 0  # fresh cases in each step, for which it is asked for the likeliest stage alone
    stage_weight: NonNegativeFloat = 1.0  # of that loss
    validation_cases: NonNegativeInt = 0  # they are drafted at each checkpoint, and the best one is kept
    max_tokens: PositiveInt | None = None  # of a generated report


class PretrainStage(StageSettings):
    momentum: Share = 0.99  # of the key encoders' moving average
    queue: PositiveInt = 128  # keys of earlier steps, kept as negatives
    reconstruction_weight: NonNegativeFloat = 1.0  # λ_res
    volumes: StageSettings | None = None  # first, a stem learns to predict the real people's volumes


class EstimatorStage(StageSettings):
    ridge: NonNegativeFloat  # L2 penalty on the linear head, relative to the loss summed over all training people
    reads_decoder: bool = False  # the decoder's own diagnosis takes the place of the neural head
    shrinkage: NonNegativeFloat = 0.3  # L2 penalty on the neural head's logits
    top_layers: int | None = None  # of each encoder, which it trains; by default as many as `sft` does
    calibration_folds: PositiveInt = 4  # an estimator is trained without each of these, and their weights averaged
    coverage: Share = 0.9  # of the conformal set
    reads_markers: bool = False  # biomarkers and APOE are inputs even where the scores give a stage, as in the paper


class GrounderStage(StageSettings):
    network: GrounderConfig
    annotated: PositiveInt  # reports whose grounding labels may be used


class SftStage(DecoderStage):
    top_layers: int = 1  # of each encoder; the rest are frozen
    distillation_weight: NonNegativeFloat = 1.0  # λ_KL
    temperature: float = Field(2.0, gt=0)  # τ
    drafts: PositiveInt = 96  # unlabelled reports for distillation, sampled anew after each checkpoint


class GrpoStage(DecoderStage):
    """A schedule's `batch` counts cases, and `group` reports are sampled for each."""

    rewards: dict[str, NonNegativeFloat]  # each one's weight
    nli: str  # the hub model of the consistency reward
    group: int = Field(default=4, ge=2)  # G
    clip: Share = 0.2  # ε
    kl_weight: NonNegativeFloat = 0.1  # β
    updates: PositiveInt = 2  # steps on each batch of samples; with one, clipping never acts
    temperature: PositiveFloat = 1.0  # of sampling
    lora: bool = True  # otherwise every weight of the decoder is trained

    @model_validator(mode="after")
    def _resumes_with_new_samples(self) -> Self:
        if self.schedule.checkpoint_steps % self.updates:
            raise ValueError("`checkpoint_steps` must be a multiple of `updates`")
        return self


class Config(Settings):
    data: Data
    head: SegmenterStage | None = None
    structures: SegmenterStage | None = None
    cortex: SegmenterStage | None = None
    network: NetworkConfig
    stem: StemStage | None = None
    pretrain: PretrainStage
    estimator: EstimatorStage
    language: DecoderStage | None = None
    grounder: GrounderStage
    sft: SftStage
    grpo: GrpoStage
    gradient_checkpointing: bool = False  # in SFT and GRPO of a pretrained decoder: less memory, for more time

    @property
    def protocol(self) -> str:
        """Its name, and what it withholds."""
        if not self.data.label_defining:
            return f"{PAPER_INPUTS} (the diagnosis also reads any scores that define the label)"
        return f"{NO_LABEL_SCORES} (the diagnosis is made without {', '.join(self.data.label_defining)})"

    @property
    def estimator_reads_decoder(self) -> bool:
        """Not if the decoder has learnt the labels of real people, since the estimator is calibrated on them."""
        stages = filter(None, (self.language, self.sft, self.grpo))
        return self.estimator.reads_decoder and not any(stage.real_share for stage in stages)

    def omits(self, stage: str) -> bool:
        """Whether the stage has an optional section that was left out. Norms and calibration have no section."""
        return stage in type(self).model_fields and getattr(self, stage) is None


def read_config(name: str, protocol: str | None = None, seed: int = 0) -> Config:
    """`name` is a preset, or the path of a TOML file that overrides some settings of its `preset`."""
    try:
        config = Config.model_validate(_reseeded(_settings(name), seed))
    except ValidationError as error:
        problems = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise ModelError(f"{name}: {problems}") from None
    if protocol not in (None, PAPER_INPUTS, NO_LABEL_SCORES):
        raise ModelError(f"There is no protocol {protocol}. Choose {PAPER_INPUTS} or {NO_LABEL_SCORES}.")
    if protocol == NO_LABEL_SCORES and not config.data.label_defining:
        raise ModelError(f"The protocol {NO_LABEL_SCORES} needs the scores to withhold, in data.label_defining.")
    if protocol == PAPER_INPUTS:
        config = config.model_copy(update={"data": config.data.model_copy(update={"label_defining": ()})})
    return _completed(config)


def _reseeded(settings: Any, seed: int) -> Any:
    """With every schedule's own seed moved."""
    if not isinstance(settings, dict):
        return settings
    if "steps" in settings and isinstance(own := settings.get("seed", 0), int):
        return settings | {"seed": own + _SEED_STRIDE * seed}
    return {name: _reseeded(value, seed) for name, value in settings.items()}


def _completed(config: Config) -> Config:
    """With the network's settings that follow from others.

    New networks are shown every measure, and a pretrained decoder its BOS token, unless the file says otherwise.
    """
    network, decoder = config.network, config.network.decoder
    derived: dict[str, object] = {"reads_distances": True, "stage_answers": STAGE_ANSWERS}
    if "measures" not in network.model_fields_set:
        derived["measures"] = tuple(name for name in MEASURES if name not in network.left_out)
    if decoder.pretrained and "bos" not in decoder.model_fields_set:
        derived["decoder"] = decoder.model_copy(update={"bos": True})
    if network.target == "label":  # so nothing may give the label away
        derived["withheld"] = (*network.withheld, *config.data.label_defining)
    return config.model_copy(update={"network": network.model_copy(update=derived)})


def _settings(name: str) -> dict[str, Any]:
    presets = {path.stem: path for path in PRESETS.glob("*.toml")}
    try:
        own = tomllib.loads(presets.get(name, Path(name)).read_text(encoding="utf-8-sig"))
    except OSError:
        raise ModelError(f"{name} is neither a preset ({', '.join(sorted(presets))}) nor a readable file.") from None
    except ValueError as error:
        raise ModelError(f"{name} is not TOML: {error}") from None
    if name in presets:
        return own
    if (base := str(own.pop("preset", "small"))) not in presets:
        raise ModelError(f"{name}: there is no preset {base}. Choose from {', '.join(sorted(presets))}.")
    preset = _settings(base)
    if isinstance(own.get("data"), dict) and own["data"].keys() - set(_SAFEGUARDS):
        # The file names its own data, so none of the preset's may join it unasked.
        preset["data"] = {key: value for key, value in preset["data"].items() if key in _SAFEGUARDS}
    return dict(_overlaid(preset, own))


def _overlaid(base: object, own: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(own, dict)):
        return own
    return base | {name: _overlaid(base.get(name), value) for name, value in own.items()}
