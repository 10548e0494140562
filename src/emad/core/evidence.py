"""`Evidence`, a rated value that a sentence can cite, and `Finding`, a warning or note that reaches the report."""

import datetime
import re
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, model_validator

from emad.catalogue import measure_and_side
from emad.catalogue.measure import AtnGroup, Direction, Group, Side
from emad.catalogue.variables import CSF, STORED_ASSAYS
from emad.core.errors import Code
from emad.core.visit import Bound

Status = Literal["normal", "borderline", "abnormal", "unrated"]
GRAVEST_FIRST: tuple[Status, ...] = ("abnormal", "borderline", "normal", "unrated")
PERCENTILE_LIMITS = (0.1, 99.9)  # a few hundred controls say nothing of rarer values


class Evidence(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    id: str
    measure: str = ""  # its row in the catalogue, or a user's own marker; for a change, the measure that changed
    side: Side | None = None  # for one side of a paired imaging measure
    name: str
    group: Group
    value: float | str
    unit: str = ""
    bound: Bound | None = None  # the true value lies beyond `value`
    status: Status = "unrated"
    marked: bool = False  # for a test: so far into the impaired range that mild impairment is in doubt
    marked_limit: float | None = None  # the score from which it is so
    near_limit: bool = False  # for an impaired test: within noise of its limit
    direction: Direction | None = None  # which way the value departs from its reference, if it does
    worse: Direction | None = None  # for a clinical value: the side of its cut-off that is abnormal
    marker: AtnGroup | None = None  # the AT(N) group that it counts towards
    percentile: float | None = None
    labels: tuple[int, ...] = ()  # for a volume: the labels whose voxels were counted
    derived_from: tuple[str, ...] = ()  # for a ratio or a change: the evidence that it was computed from
    cutoff: str | None = None  # the rule behind `status`, or why there is none
    limits: tuple[float, ...] = ()  # the rule's numbers, the abnormal one first; percentiles where there is one
    margin: float | None = None  # a value this near the cut-off, as a share of it, is borderline
    prior_value: float | None = None  # for a change: the earlier value
    cutoff_source: str | None = None
    doubt: str | None = None  # why the measurement cannot be trusted, such as "motion"; it is then unrated
    origin: str | None = None  # the cell or option that gave the value
    earlier: bool = False  # it was measured at an earlier visit, and carries forward as it was rated then
    date: datetime.date | None = None  # of that visit; for a change, of the visit that gave `prior_value`
    assay: str | None = None  # for an earlier laboratory result
    lapsed: bool = False  # an earlier negative amyloid result that no longer counts; it is then unrated
    impaired_before: bool = False  # for a blood test: earlier visits show impairment, so that it can decide A
    treated_before: bool = False  # for anti-amyloid treatment that is denied: an earlier visit had it

    @model_validator(mode="before")
    @classmethod
    def _with_measure(cls, fields: Any) -> Any:
        """The catalogue gives `measure` and `side` where they are left out, as reports stored by 0.2.0 leave them."""
        if not isinstance(fields, dict) or fields.get("measure"):
            return fields
        match fields:
            case {"group": "change", "derived_from": [str(measured), *_]} | {"id": str(measured)}:
                measure, side = measure_and_side(measured)
                return fields | {"measure": measure, "side": side}
        return fields

    @model_validator(mode="before")
    @classmethod
    def _with_assay_as_stored(cls, fields: Any) -> Any:
        """A stored report's word for a CSF assay keeps the meaning that it had."""
        match fields:
            case {"id": "csf_assay", "value": str(assay)} if assay in STORED_ASSAYS:
                return fields | {"value": STORED_ASSAYS[assay]}
            case {"id": str(name), "assay": str(assay)} if name in CSF and assay in STORED_ASSAYS:
                return fields | {"assay": STORED_ASSAYS[assay]}
        return fields

    @property
    def rated_value(self) -> float | str:
        """What is compared with `limits`: the percentile where there is one, and else the value."""
        return self.value if self.percentile is None else self.percentile

    @property
    def value_text(self) -> str:
        """The value with its unit, as prose and pages show it."""
        if isinstance(self.value, str):
            return self.value
        sign = "+" if self.group == "change" and self.value > 0 else ""
        number = f"{self.bound or sign}{self.value:.10g}"
        unit = re.sub(r"^(point|word|year|Centiloid)s", r"\1", self.unit) if abs(self.value) == 1 else self.unit
        return f"{number}{unit}" if unit.startswith("%") else f"{number} {unit}".strip()

    @property
    def date_text(self) -> str:
        return self.date.isoformat() if self.date else "an earlier visit"

    @property
    def percentile_text(self) -> str | None:
        if self.percentile is None:
            return None
        beyond = dict(zip(PERCENTILE_LIMITS, (" or lower", " or higher"), strict=True)).get(self.percentile, "")
        return f"percentile {self.percentile:g}{beyond}"


class Finding(BaseModel):
    """A doubt about the input or the result, which reaches the report."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    severity: Literal["info", "warning"]
    message: str
    about: Literal["conflict", "scan", "mask", "input"] | None = None  # "input": for whoever runs emad to mend
    evidence: tuple[str, ...] = ()  # for a conflict, the items that disagree; for a cell, its variable
    code: Code | None = None


Items = Mapping[str, Evidence]  # by id
