"""record.json: all that was given of one person, and nothing that was concluded. Their reports are written from it."""

import datetime
import json
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from emad.catalogue.variables import LASTING, VARIABLES
from emad.core.evidence import Finding
from emad.core.report import History
from emad.core.scan import Subject
from emad.core.visit import Reading, Visit
from emad.outputs.files import DATED_FOLDER
from emad.pipeline.choices import DEFAULTS, Choices

RECORD, LISTING = "record.json", ".emad-listing.json"
HOME = "."  # as a visit's folder: the person's own
# The ways in that are run again and again. What each last gave is kept, so that a rerun changes only what differs.
Channel = Literal["table", "command"]


class _Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    def with_(self, **fields: object) -> Self:
        return self.model_copy(update=fields)


class Value(_Stored):
    value: bool | int | float | str | Reading
    origin: str | None = None  # the cell, option or field that gave it
    own_marker: bool = False  # its variable is from a cut-off file


Values = dict[str, Value]  # by variable


class RecordedScan(_Stored):
    """Its measurement, and any edited mask, are in the visit's folder."""

    files: str = ""  # checksum of those that were given
    series: int | None = None
    voxels: str = ""  # their checksum; empty until it is measured
    segmenters: str = ""  # the checksums of those that measured it
    is_dicom: bool = False
    is_kept: bool = True  # its measurement. Release 0.3.0 kept one only on request
    subject: Subject = Subject()
    is_confirmed: bool = False  # the user has said that it is this person's, whatever its header says


class LastRead(_Stored):
    """What a channel gave for a visit when it was last used."""

    date: datetime.date | None = None
    read_on: datetime.date | None = None  # the day that it first gave that date
    values: Values = {}  # without their origins
    unread: tuple[str, ...] = ()
    findings: str = ""  # their checksum
    scan: RecordedScan | None = None  # as it was given, so not yet measured
    scan_name: str = ""  # its fingerprint, by which the scan is known once its files are gone


class EarlierRow(_Stored):
    """A table's earlier visit, which has no report of its own."""

    date: datetime.date | None
    values: Values
    unread: tuple[str, ...] = ()


class RecordedVisit(_Stored):
    key: int  # its identity, which a corrected date does not change
    folder: Annotated[str, Field(pattern=rf"^(\.|{DATED_FOLDER})$")]  # of its report, within the person's
    date: datetime.date | None = None
    values: Values = {}  # without the lasting facts
    unread: tuple[str, ...] = ()  # the headers of its filled cells that were not read
    findings: tuple[Finding, ...] = ()  # on how it was read
    scan: RecordedScan | None = None
    choices: Choices = DEFAULTS
    had_own_norms: bool = False  # a release that kept no record rated it by a user's norms, which it did not store
    formats: tuple[str, ...] = ()
    prior: History = ()  # the visits that a prior report knew
    earlier_rows: tuple[EarlierRow, ...] = ()
    last_read: dict[Channel, LastRead] = {}

    @property
    def day(self) -> datetime.date:
        """For sorting."""
        return self.date or datetime.date.min

    @property
    def last_given(self) -> LastRead | None:
        """By a command or, failing that, by a table."""
        return self.last_read.get("command") or self.last_read.get("table")


class Record(_Stored):
    format_version: Literal[1] = 1
    id: str | None
    revision: int = 0
    former_ids: tuple[str, ...] = ()  # which a table may still have
    facts: Values = {}  # sex, schooling and APOE, which hold for every visit
    visits: tuple[RecordedVisit, ...] = ()  # in order of date
    last_key: int = 0
    deleted_rows: tuple[datetime.date | None, ...] = ()  # the dates that a table gave for visits that were then deleted

    @property
    def marker_units(self) -> dict[str, str]:
        """Of the markers that its visits' cut-offs add."""
        return {name: unit for visit in self.visits for name, unit in visit.choices.marker_units.items()}

    def visit(self, key: int) -> RecordedVisit:
        return next(visit for visit in self.visits if visit.key == key)

    def visit_in(self, folder: str) -> RecordedVisit | None:
        return next((visit for visit in self.visits if visit.folder == folder), None)

    def others(self, visit: RecordedVisit) -> list[RecordedVisit]:
        return [each for each in self.visits if each.key != visit.key]

    def with_visit(self, visit: RecordedVisit) -> "Record":
        """In place of the one with its key, if there is one."""
        visits = sorted([*self.others(visit), visit], key=lambda each: each.day)
        return self.with_(visits=tuple(visits), last_key=max(self.last_key, visit.key))

    def new_visit(self, date: datetime.date | None, folder: str | None = None) -> RecordedVisit:
        """It takes the choices of the latest visit. By default, its folder is named by its date."""
        choices = self.visits[-1].choices if self.visits else DEFAULTS
        return RecordedVisit(key=self.last_key + 1, folder=folder or dated_folder(date), date=date, choices=choices)

    def as_visit(self, visit: RecordedVisit | EarlierRow) -> Visit:
        """With the person's id and lasting facts. A marker that its cut-offs do not define counts as unread."""
        lacking = []
        if isinstance(visit, RecordedVisit):  # an earlier row has no cut-offs of its own
            defined = visit.choices.marker_units
            lacking = [name for name, each in visit.values.items() if each.own_marker and name not in defined]
        values = {name: each for name, each in sorted((visit.values | self.facts).items()) if name not in lacking}
        return Visit.model_validate(
            {name: each.value for name, each in values.items() if not each.own_marker}
            | {
                "id": self.id,
                "date": visit.date,
                "markers": {name: each.value for name, each in values.items() if each.own_marker},
                "origins": {name: each.origin for name, each in values.items() if each.origin},
                "unread": (*visit.unread, *lacking),
            }
        )

    def to_bytes(self) -> bytes:
        stored = self.model_dump(mode="json", exclude_defaults=True)
        return (json.dumps({"format_version": self.format_version} | stored, indent=1) + "\n").encode()


def dated_folder(date: datetime.date | None) -> str:
    return date.isoformat() if date else HOME


def values_of(visit: Visit) -> Values:
    given = {name: value for name, value in visit if name in VARIABLES and value is not None} | visit.markers
    return {
        name: Value(value=value, origin=visit.origins.get(name), own_marker=name in visit.markers)
        for name, value in given.items()
    }


def facts_in(values: Values) -> Values:
    return {name: value for name, value in values.items() if name in LASTING}


def without_facts(values: Values) -> Values:
    return {name: value for name, value in values.items() if name not in LASTING}


def without_origins(values: Values) -> Values:
    return {name: value.with_(origin=None) for name, value in sorted(values.items())}


def raw_value(values: Values, name: str) -> object:
    return values[name].value if name in values else None


def differing(first: Values, second: Values) -> set[str]:
    """The variables that only one has, or whose values differ. Origins do not count."""
    return {name for name in first.keys() | second.keys() if raw_value(first, name) != raw_value(second, name)}


def label_of(variable: str) -> str:
    return VARIABLES[variable].name if variable in VARIABLES else variable


def is_same_scan(first: RecordedScan | None, second: RecordedScan | None) -> bool:
    """By the files that were given."""
    return bool(first and second and (first.files, first.series) == (second.files, second.series))
