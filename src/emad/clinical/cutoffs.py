"""Cut-offs: the shipped ones, and a laboratory's own from a TOML file of the same form."""

import operator
import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from emad.catalogue import measure_and_side
from emad.catalogue.measure import AtnGroup, Choice, Direction, Text, Variable
from emad.catalogue.structures import IMAGING
from emad.catalogue.variables import CSF_ASSAYS, EITHER_ELECSYS, LAWTON, VARIABLES
from emad.core.cells import SCAN_COLUMNS, SUMMARY_COLUMNS
from emad.core.errors import ClinicalError
from emad.core.evidence import Status
from emad.core.visit import Visit

STAGING_SCORES = ("mmse", "cdr", "cdr_sb", "faq", *LAWTON, "gds15")  # the rules for the stage fix their thresholds
BORDERLINE_MARGIN = 0.05  # assays repeat no better than this
# A cut-off for the second holds for the first too. ALZpath is a kit for the Simoa.
_WIDER_ASSAYS = {"elecsys1": "elecsys", EITHER_ELECSYS: "elecsys", "alzpath": "simoa"}
_RULE = r"^\s*(<=|>=|<|>)\s*(\d+(?:\.\d+)?)\s*$"
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}

Rule = Annotated[str, Field(pattern=_RULE)]  # such as "< 980"
Band = tuple[float, float]  # from the first, up to but not including the second


class Cutoff(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    id: Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]
    abnormal: Rule
    source: str
    assay: str | None = None
    grey_zone: tuple[float, float] | None = None
    marked: Rule | None = None  # for a test: far into the impaired range
    education_years: Band | None = None
    age: Band | None = None
    name: str | None = None  # this and the rest describe a user's own marker or test
    unit: str = ""
    marker: AtnGroup | None = None
    test: bool = False  # it is a cognitive test, and counts towards the stage

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        variable = VARIABLES.get(self.id)
        if variable is None or (self.name and not variable.estimator_input):
            self._check_own_variable()
        else:
            self._check_fits(variable)
        if self.grey_zone and self.grey_zone[0] > self.grey_zone[1]:
            raise ValueError("`grey_zone` runs from the lower value to the higher")
        return self

    def _check_own_variable(self) -> None:
        reserved = {*Visit.model_fields, *SCAN_COLUMNS, *SUMMARY_COLUMNS} - VARIABLES.keys()
        if (
            self.id in reserved
            or measure_and_side(self.id)[0] in IMAGING
            or (self.id.endswith(("_change", "_trend")) and self.id not in VARIABLES)
        ):
            raise ValueError(f"{self.id} is a reserved name")
        if self.name is None or self.assay:
            raise ValueError(f"{self.id} is not a known variable; a new marker needs a `name`, and no `assay`")
        if self.test and self.marker:
            raise ValueError(f"{self.id} is a test, which counts towards the stage and cannot be a `marker`")

    def _check_fits(self, variable: Variable) -> None:
        if variable.group == "person" or isinstance(variable.values, Choice | Text):
            raise ValueError(f"{self.id} cannot have a cut-off")
        if bool(variable.assay) != bool(self.assay) and self.id != "plasma_nfl":  # `plasma_assay` may be p-tau217's
            raise ValueError(f"{self.id} {'needs its' if variable.assay else 'takes no'} `assay`")
        if variable.assay == "csf_assay" and (self.assay or "").lower() not in (*CSF_ASSAYS, "elecsys"):
            raise ValueError(f"`assay` must be one of {', '.join(CSF_ASSAYS)}")
        if self.name or self.marker or self.test or self.unit not in ("", variable.unit):
            raise ValueError(f"{self.id} has a fixed name, marker and unit ({variable.unit or 'none'})")
        if variable.worse not in (None, self.direction):
            raise ValueError(
                f"{self.id} is abnormal when {variable.worse}, so {self.abnormal!r} is the wrong way round"
            )

    @property
    def direction(self) -> Direction:
        return "low" if self.abnormal.startswith("<") else "high"

    @property
    def limits(self) -> tuple[float, ...]:
        return (float(self.abnormal.lstrip("<>= ")), *(self.grey_zone or ()))

    @property
    def marked_limit(self) -> float | None:
        return float(self.marked.lstrip("<>= ")) if self.marked else None

    def describe(self, margin: float | None) -> str:
        if self.assay == EITHER_ELECSYS and self.grey_zone:
            beyond = "below" if self.direction == "low" else "above"
            low, high = self.grey_zone
            return f"borderline {low:g} to {high:g}, and abnormal {beyond} that (either Elecsys)"
        text = f"abnormal {self.abnormal.replace('<=', '≤').replace('>=', '≥')}"
        if self.grey_zone:
            low, high = self.grey_zone
            text += f"; borderline {low:g}" + (f" to {high:g}" if high > low else "")
        if margin:
            text += f"; borderline within {margin:.0%} of it"
        return f"{text} ({self.assay})" if self.assay else text

    def applies_to(self, visit: Visit) -> bool:
        bands = ((self.education_years, visit.education_years), (self.age, visit.age))
        return all(band is None or (value is not None and band[0] <= value < band[1]) for band, value in bands)

    def status(self, low: float, high: float, margin: float | None) -> Status:
        """The status of a value that lies between `low` and `high`: unrated unless both ends agree."""
        ends = {self._status_at(low, margin), self._status_at(high, margin)}
        return ends.pop() if len(ends) == 1 else "unrated"

    def is_marked(self, value: float) -> bool:
        return self.marked is not None and _meets(self.marked, value)

    def _status_at(self, value: float, margin: float | None) -> Status:
        cutoff = self.limits[0]
        if margin and round(abs(value - cutoff) - margin * cutoff, 9) <= 0:
            return "borderline"
        if self.grey_zone and self.grey_zone[0] <= value <= self.grey_zone[1]:
            return "borderline"
        return "abnormal" if _meets(self.abnormal, value) else "normal"


def _meets(rule: str, value: float) -> bool:
    symbol, number = re.findall(_RULE, rule)[0]
    return _COMPARE[symbol](value, float(number))


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid")

    cutoff: list[Cutoff] = []


@dataclass(frozen=True)
class Cutoffs:
    rules: tuple[Cutoff, ...]  # the first that fits is used

    @classmethod
    def with_defaults(cls, own: Iterable[Cutoff] = ()) -> "Cutoffs":
        """A user's own marker takes the place of any variable of the same id, and of that variable's cut-offs."""
        own = tuple(own)
        redefined = {rule.id for rule in own if rule.name}
        return cls((*own, *(rule for rule in _defaults() if rule.id not in redefined)))

    @property
    def new_markers(self) -> dict[str, Cutoff]:
        return {rule.id: rule for rule in self.rules if rule.name}

    def fitting(self, name: str, assay: str | None, visit: Visit) -> list[Cutoff]:
        """The cut-offs that hold for this assay and person, the one to use first."""
        usual = _usual_word(name, assay or "").lower()
        assays = {"", (assay or "").lower(), usual, _WIDER_ASSAYS.get(usual)}
        return [
            rule
            for rule in self.rules
            if rule.id == name and (rule.assay or "").lower() in assays and rule.applies_to(visit)
        ]


def own_cutoffs(path: Path) -> tuple[Cutoff, ...]:
    """Those in a user's file."""
    rules = _read(path)
    if fixed := [rule.id for rule in rules if rule.id in STAGING_SCORES and not rule.name]:
        raise ClinicalError(f"{path}: the cut-off of {fixed[0]} is part of the staging table and cannot be changed.")
    keys = [(rule.id, (rule.assay or "").lower(), rule.education_years, rule.age) for rule in rules]
    if twice := [key[0] for key in keys if keys.count(key) > 1]:
        raise ClinicalError(f"{path}: {twice[0]} has two cut-offs. Keep one.")
    return tuple(rules)


def _usual_word(name: str, assay: str) -> str:
    """The word that the shipped cut-offs have for an assay of this variable, which a table may spell in many ways."""
    named_by = VARIABLES[name].assay if name in VARIABLES else None
    spellings = VARIABLES[named_by].values if named_by else None
    return spellings.usual_word(assay) if isinstance(spellings, Text) else assay


@cache
def _defaults() -> list[Cutoff]:
    rules = _read(Path(__file__).with_suffix(".toml"))
    elecsys = [rule for rule in rules if rule.assay in ("elecsys1", "elecsys2")]
    # With no generation named, a value is borderline unless each generation rates it normal, or each abnormal.
    for name in dict.fromkeys(rule.id for rule in elecsys):
        generations = [rule for rule in elecsys if rule.id == name]
        limits = [rule.limits[0] for rule in generations]
        zone = (round(min(limits) * (1 - BORDERLINE_MARGIN), 9), round(max(limits) * (1 + BORDERLINE_MARGIN), 9))
        source = "; ".join(rule.source for rule in generations)
        rules.append(generations[-1].model_copy(update={"assay": EITHER_ELECSYS, "grey_zone": zone, "source": source}))
    return rules


def _read(path: Path) -> list[Cutoff]:
    try:
        return _File.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig"))).cutoff
    except OSError as error:
        raise ClinicalError(f"{path} cannot be read ({error.strerror}).") from None
    except ValidationError as error:
        problems = []
        for each in error.errors():
            place = " ".join(str(part + 1 if isinstance(part, int) else part) for part in each["loc"])
            is_rule = each["loc"][-1] in ("abnormal", "marked")
            problem = 'write it like "< 980"' if is_rule else each["msg"].removeprefix("Value error, ")
            problems.append(f"{place}: {problem}")
        raise ClinicalError(f"{path}: {'; '.join(problems)}.") from None
    except ValueError as error:
        raise ClinicalError(f"{path} is not UTF-8 TOML: {error}.") from None
