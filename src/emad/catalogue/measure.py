"""The types of the catalogue's rows: clinical variables with their kinds of value, and measures of the scan."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Direction = Literal["low", "high"]
Side = Literal["left", "right"]
SIDES: tuple[Side, Side] = ("left", "right")
Specimen = Literal["csf", "plasma"]
AtnGroup = Literal["A", "T", "N"]
Group = Literal[
    "person", "history", "cognition", "function", "behaviour", "genetics", "biomarker", "radiology", "imaging", "change"
]


@dataclass(frozen=True)
class Number:
    """A score or a count, from `least` to `most`."""

    least: float
    most: float
    step: float | None = None  # 1 for a whole number
    only: tuple[float, ...] = ()  # where there are few: all that can occur
    never: tuple[float, ...] = ()  # values on those steps that cannot occur
    above_least: bool = False  # `least` itself cannot occur
    missing_codes: tuple[float, ...] = ()  # usual codes for "not known" that are also possible values


@dataclass(frozen=True)
class LaboratoryValue:
    """A result that may be censored, as ">1700" is.

    The limits are wide of every assay's range. They catch another unit, and codes for a missing value.
    """

    least: float
    most: float
    missing_codes: tuple[float, ...] = (999, 8888, 9999)
    level_in_plasma: tuple[float, float] | None = None  # of a CSF analyte: a column with this median is not CSF


@dataclass(frozen=True)
class Choice:
    words: tuple[str, ...]
    abnormal: tuple[str, ...] = ()
    normal: tuple[str, ...] = ()
    borderline: tuple[str, ...] = ()  # a word in none of the three lists is unrated
    rule: str | None = None  # what a report says of the rating
    source: str | None = None
    spellings: Mapping[str, str] = field(default_factory=dict)  # by word: a pattern for other ways to write it
    titles: Mapping[str, str] = field(default_factory=dict)  # by word: how a form offers it, if not as it is


@dataclass(frozen=True)
class YesNo(Choice):
    words: tuple[str, ...] = ("yes", "no")
    spellings: Mapping[str, str] = field(default_factory=lambda: {"yes": "y|true|1|present", "no": "n|false|0|absent"})


@dataclass(frozen=True)
class Text:
    """Any words, such as the name of a laboratory's own assay. They are kept as they were written."""

    spellings: Mapping[str, str] = field(default_factory=dict)  # by a word that cut-offs use: a pattern for it

    def usual_word(self, text: str) -> str:
        """Such as "lumipulse" for "Lumipulse G". Text that is no known spelling stands for itself."""
        key = re.sub(r"[\W_]", "", text.lower())
        return next((word for word, pattern in self.spellings.items() if re.fullmatch(pattern, key)), text)


@dataclass(frozen=True)
class Lookalike:
    """Column names that suggest a variable and may hold something else. Such a column is not read."""

    columns: str
    why: str  # and what to do
    # With one of these, the name is one of the variable's own, and is in doubt only where its numbers are these.
    median_within: tuple[float, float] | None = None
    all_within: tuple[float, float] | None = None


@dataclass(frozen=True)
class Noise:
    """How much two measurements of one unchanged person differ."""

    size: float  # a change up to this is no change: percent for a volume, points for a score
    source: str
    ageing: float = 0.0  # percent a year that healthy people change by: about the slope in OASIS-1 at 80


@dataclass(frozen=True, kw_only=True)
class Measure:
    id: str
    name: str  # as a table shows it
    phrase: str = ""  # as a sentence names it, with [a|b] for a choice of words; by default, its name
    group: Group
    unit: str = ""
    worse: Direction | None = None
    marker: AtnGroup | None = None
    estimator_input: bool = False  # the estimator reads it. Leave this False until people with a diagnosis have it
    noise: Noise | None = None  # change over time is judged only where this is known
    # Its other names in free text, such as a letter. They are regular expressions over lower case with no hyphens,
    # in which Aβ42, p-tau and total tau are spelt abeta42, ptau and ttau.
    prose: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Variable(Measure):
    """A clinical value, which a table or an option gives."""

    values: Number | LaboratoryValue | Choice | Text | None  # None: it is only ever computed
    assay: str | None = None  # the variable that names its assay
    ratio_of: tuple[str, str] | None = None  # it is computed from these, unless it is given
    typical: tuple[float, float] | None = None  # mean and spread in a memory clinic, which scale it for the networks
    # A CSF analyte is scaled by its logarithm instead: against a typical level, and against each assay's own, since
    # assays read one sample very differently. Those lie near each assay's cut-off.
    typical_level: float | None = None
    assay_levels: Mapping[str, float] = field(default_factory=dict)
    specimen: Specimen | None = None
    is_diagnosis: bool = False  # it is the answer itself, so no network is ever shown it
    lasting: bool = False  # it is the same at each of a person's visits
    columns: str = ""  # a pattern for its names in tables, beside its id; see variables.py
    lookalikes: tuple[Lookalike, ...] = ()
    # A table's cell that cannot be read refuses the report. Otherwise it is left unread, with a warning, so that a new
    # variable never stops a table that has a column of that name on another scale.
    strict: bool = False
    # For a fluid: a column that names no specimen is taken for this one, unless the table points to another.
    specimen_is_assumed: bool = False


@dataclass(frozen=True, kw_only=True)
class ImagingMeasure(Measure):
    """What is measured on the scan. If it is paired, `name`, `plural` and `phrase` are bare: "temporal horn"."""

    group: Group = "imaging"
    plural: str = ""  # only a paired measure has one
    normed: bool = True  # it gets a percentile among healthy people

    @property
    def paired(self) -> bool:
        return bool(self.plural)

    @property
    def sides(self) -> tuple[Side | None, ...]:
        return SIDES if self.paired else (None,)

    def evidence_id(self, side: Side | None = None) -> str:
        """With no side, a paired measure is that of both sides together."""
        return f"{self.id}_{side}" if side else self.id

    def evidence_name(self, side: Side | None = None) -> str:
        if not self.paired:
            return self.name
        return f"{side.capitalize()} {self.name[0].lower()}{self.name[1:]}" if side else f"{self.name}, both sides"


@dataclass(frozen=True, kw_only=True)
class Volumetric(ImagingMeasure):
    """The volume of the voxels that carry some labels."""

    unit: str = "mL"
    labels: tuple[int, ...]
    snomed: tuple[str, str]  # the SNOMED CT code and its meaning, for DICOM
    # Every set of volumes has it. Leave this False in a new row: a cohort or model without it then does not know it.
    required: bool = False


@dataclass(frozen=True, kw_only=True)
class Structure(Volumetric):
    """A part of the mask. `labels` is FreeSurfer's number for it or, if it is paired, the left's and the right's."""

    is_brain: bool  # it counts in the whole brain's volume; otherwise it is fluid
    colour: tuple[int, int, int]  # of its outline
    colour_name: str = ""  # as the key under a picture says it
    freesurfer: str = ""  # its name in aseg.stats, without the side
    includes: tuple[str, ...] = ()  # structures that have labels of their own, and count in its volume too

    def label(self, side: Side | None = None) -> int:
        return self.labels[self.sides.index(side)]
