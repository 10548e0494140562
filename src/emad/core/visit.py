"""A `Visit`: one person's clinical values at one time, each checked for its range; and its fields' names by kind."""

import datetime
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, create_model, field_validator

from emad.catalogue.measure import Choice, LaboratoryValue, Number, Variable, YesNo
from emad.catalogue.variables import STORED_ASSAYS, VARIABLES

Bound = Literal["<", ">"]

# The names of a visit's fields: all that input can give, and then some kinds of them.
READABLE = ("id", "date", *(name for name, variable in VARIABLES.items() if variable.values))
NUMERIC = {name for name, variable in VARIABLES.items() if isinstance(variable.values, Number | LaboratoryValue)}
LABORATORY_UNITS = {
    name: variable.unit for name, variable in VARIABLES.items() if isinstance(variable.values, LaboratoryValue)
}


class Reading(BaseModel):
    """A laboratory value. With a `bound`, the true value lies beyond it, as in ">1700"."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    value: float
    bound: Bound | None = None


def _field_type(variable: Variable) -> Any:
    match variable.values:
        case YesNo():
            return bool
        case Choice(words=words):
            return Literal[words]
        case LaboratoryValue() as limits:
            return Annotated[Reading, AfterValidator(partial(_check_reading, limits, variable.unit))]
        case Number() as scale:
            least = Field(gt=scale.least) if scale.above_least else Field(ge=scale.least)
            steps = Field(multiple_of=None if scale.step == 1 else scale.step)
            possible = AfterValidator(partial(_check_possible, scale))
            return Annotated[int if scale.step == 1 else float, least, Field(le=scale.most), steps, possible]
    return str


def _check_reading(limits: LaboratoryValue, unit: str, reading: Reading) -> Reading:
    if not limits.least <= reading.value <= limits.most:
        raise ValueError(f"must lie between {limits.least:g} and {limits.most:g} {unit}".strip())
    return reading


def _check_possible(scale: Number, value: float) -> float:
    if scale.only and value not in scale.only:
        raise ValueError(f"must be {_either(scale.only)}")
    if value in scale.never:
        raise ValueError(f"cannot be {_either(scale.never)}")
    return value


def _either(values: tuple[float, ...]) -> str:
    return f"{', '.join(f'{value:g}' for value in values[:-1])} or {values[-1]:g}"


if TYPE_CHECKING:

    class _Values(BaseModel):
        """The fields that code reads by name. The others are read through `Visit.value`."""

        id: str | None = None
        date: datetime.date | None = None
        age: float | None = None
        sex: Literal["female", "male"] | None = None
        education_years: float | None = None
        mmse: int | None = None
        cdr: float | None = None
        csf_assay: str | None = None

else:
    _Values = create_model(
        "_Values",
        id=(str | None, None),
        date=(datetime.date | None, None),
        **{name: (_field_type(variable) | None, None) for name, variable in VARIABLES.items() if variable.values},
    )


class Visit(_Values):
    """A field for each variable of the catalogue. Every value is optional, and None means not known: never normal."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    markers: dict[str, Reading] = Field(default={})  # those that a cut-off file adds
    origins: dict[str, str] = Field(default={})  # for each variable, where its value was read: "row 4, column MMSE"
    # The headers of the columns that are filled for this person and were not read. Not values, so never dumped.
    unread: tuple[str, ...] = Field(default=(), exclude=True)

    @field_validator("csf_assay", mode="before")
    @classmethod
    def _as_stored(cls, assay: str | None) -> str | None:
        return STORED_ASSAYS.get(assay, assay) if isinstance(assay, str) else assay

    def value(self, name: str) -> Reading | float | bool | str | None:
        """The value of a variable of the catalogue, as it was given."""
        return getattr(self, name) if VARIABLES[name].values else None
