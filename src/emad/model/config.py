"""Each network's settings, as a model folder's JSON files hold them."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveInt, model_validator
from tokenizers import Tokenizer

from emad.core.report import Framework, ReaderName
from emad.model.calibration import Calibration
from emad.model.folder import ModelFolder

HEAD_WIDTH = 32  # of an attention head
MAX_REPORT_TOKENS = 2000
MAX_REPORT_PHRASES = 200  # for a decoder whose tokens are phrases
View = Literal["slab", "brain"]  # what the image encoder sees: a 10 mm coronal slab, or the whole brain at 1.5 mm

# What the networks of a folder were shown, if its network.json does not say: those of version 0.2.0 do not.
_UNLISTED_MEASURES = (
    "age", "sex", "education_years", "decline", "onset", "amnestic", "other_cause", "family_history", "mmse",
    "moca", "adas13", "ravlt_immediate", "logical_memory_delayed", "trails_a", "trails_b", "cdr", "cdr_sb", "faq",
    "apoe", "csf_assay", "csf_abeta42", "csf_abeta40", "csf_abeta42_40", "csf_ptau181", "csf_ttau",
    "csf_ptau181_abeta42", "csf_ttau_abeta42", "amyloid_pet_centiloid", "plasma_ptau217", "hippocampus", "amygdala",
    "temporal_horn", "lateral_ventricle", "hippocampal_occupancy", "hippocampal_asymmetry", "brain", "icv",
)  # fmt: skip


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class ImageEncoderConfig(Settings):
    patch: tuple[int, int, int]
    width: int
    layers: int
    stem: bool = False  # a slab passes through pretrained convolutions, and the patches are cut from their features


class Backbone(Settings):
    """A transformer: either a new one of this width and depth, or a pretrained one."""

    width: NonNegativeInt = 0
    layers: NonNegativeInt = 0
    pretrained: str | None = None  # a name on the hub, or a folder

    @model_validator(mode="after")
    def _is_sized(self) -> Self:
        if not self.pretrained and not (self.width and self.layers and self.width % HEAD_WIDTH == 0):
            raise ValueError(f"needs `pretrained`, or `layers` and a `width` that is a multiple of {HEAD_WIDTH}")
        return self

    @property
    def has_own_tokenizer(self) -> bool:
        return bool(self.pretrained)

    def tokenizer(self, folder: ModelFolder, part: str) -> Tokenizer:
        return folder.tokenizer(f"{part}_tokenizer" if self.has_own_tokenizer else "tokenizer")


class DecoderConfig(Backbone):
    lora_rank: PositiveInt = 8
    bos: bool = False  # its prompt begins with the BOS token, as the texts that it was pretrained on did
    phrase_tokens: bool = False  # a new decoder's tokens are phrases, and not the words that the encoders read

    @property
    def has_own_tokenizer(self) -> bool:
        return bool(self.pretrained) or self.phrase_tokens

    @property
    def max_tokens(self) -> int:
        if self.pretrained:
            return MAX_REPORT_TOKENS
        return MAX_REPORT_PHRASES if self.phrase_tokens else MAX_REPORT_TOKENS // 2


class NetworkConfig(Settings):
    view: View = "slab"
    image_shape: tuple[int, int, int]
    ages: tuple[float, float]  # the estimator is trained on these, and gives no estimate outside them
    image_encoder: ImageEncoderConfig
    text_encoder: Backbone
    decoder: DecoderConfig
    # The decoder is trained towards what the criteria conclude, or towards each person's label whatever the scores.
    target: Literal["criteria", "label"] = "criteria"
    criteria: Framework | None = None  # the one framework that it learns; by default, each record's own
    measures: tuple[str, ...] = _UNLISTED_MEASURES  # those it is shown; sentences on any other are written by rule
    left_out: tuple[str, ...] = ()  # in a configuration: from the whole catalogue, where `measures` is not given
    withheld: tuple[str, ...] = ()  # from a decoder whose target is the label: what the labels were made from
    # False in a folder of 0.3.0 or earlier, whose networks were told each status. Its decoder is not run.
    reads_distances: bool = False
    stage_answers: tuple[str, ...] = ()  # for each stage, the text that names it as the likeliest
    reader: ReaderName = "closed"  # of the decoder's drafts: "closed" for emad's own wordings, "free" for any prose
    short_references: bool = False  # rules write only what a draft must state under that reader, and no summaries

    @model_validator(mode="before")
    @classmethod
    def _as_stored(cls, fields: Any) -> Any:
        """Up to 0.3.0, a decoder was either told the estimate or trained towards the label."""
        if not isinstance(fields, dict):
            return fields
        kept = {name: value for name, value in fields.items() if name not in ("reads_estimate", "reads_conclusions")}
        return kept | ({"target": "label"} if fields.get("reads_estimate") is False else {})

    @property
    def has_stem(self) -> bool:
        return self.image_encoder.stem and self.view == "slab"

    @property
    def is_from_hub(self) -> bool:
        """Such a network, and its estimator, are not exported. A report runs them in torch."""
        return bool(self.decoder.pretrained or self.text_encoder.pretrained)

    def knows_age(self, age: float | None) -> bool:
        return age is None or self.ages[0] <= age <= self.ages[1]

    def fused_width(self, folder: ModelFolder) -> int:
        """The decoder's width, since the fused features stand among its token embeddings."""
        if not self.decoder.pretrained:
            return self.decoder.width
        from emad.model.hub import architecture

        return int(architecture(folder).hidden_size)


class EstimatorConfig(Settings):
    variables: tuple[str, ...] = ()  # the inputs of the linear head
    label_defining: tuple[str, ...] = ()  # never shown to it, in training or in a report
    reads_markers: bool = False  # biomarkers and APOE are inputs even where the scores give a stage
    reads_decoder: bool = False  # the decoder's log-odds of impairment are a value, and there is no neural head
    calibration: Calibration | None = None  # None until the calibration stage has run
    calibrated_on: tuple[str, ...] = ()  # the evidence that real people of all three stages had


class GrounderConfig(Settings):
    width: PositiveInt
    layers: PositiveInt


class SegmenterConfig(Settings):
    widths: tuple[int, int, int, int, int]  # at strides 1, 2, 4, 8 and 16
    decoder_layers: int = 2
    windows: int = 1
    vocabulary: tuple[str, ...] = ()
    thresholds: dict[str, float] = {}  # by structure: the probability at which its outline is drawn; by default ½
    volume_shares: dict[str, float] = {}  # in place of a threshold: the outline holds this share of Σ probability
    may_take_fluid: bool = False  # cortex and lesions are drawn beyond the head segmenter's brain, as its norms were
    position_frequencies: int = 0  # above 0, the encoder is also told each voxel's place in the window
    fixed_masks: int = 0  # above 0 gives the paper's ablation: no text, and this many output channels
