"""A change to a record, and the changes that the app makes: a saved form, a deleted visit, or DICOM files.

Each gives the new record as a `Changed`, and writes nothing. A table's rows and commands are in submissions.py.
"""

from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from emad.core.errors import ClinicalError, EmadError
from emad.core.evidence import Finding
from emad.core.visit import Visit
from emad.pipeline.choices import DEFAULTS, Choices
from emad.store.checks import (
    Demographics,
    ages_in,
    check_date,
    check_dates_differ,
    check_has_content,
    check_same_person,
    demographics_in,
)
from emad.store.record import (
    HOME,
    Record,
    RecordedScan,
    RecordedVisit,
    Value,
    Values,
    differing,
    facts_in,
    values_of,
    without_facts,
)

_SHIFTED = "a correction of the age at another visit"


@dataclass(frozen=True)
class GivenFiles:
    """What came with a visit, and is not yet in its folder."""

    scan: Path | None = None  # or a measurement that was kept of one
    labels: Path | None = None
    takes_edited_mask: bool = True  # the one in its folder. `emad report` must be given it by name
    takes_dicom_source: bool = False  # from beside a kept measurement, for DICOM files that may be written later


@dataclass
class Changed:
    """A record as a change leaves it."""

    record: Record
    given: dict[int, GivenFiles] = field(default_factory=dict)  # by the key of each visit that the change asks for
    # For a table, by the number of each row:
    keys: dict[int, int] = field(default_factory=dict)
    notes: dict[int, str] = field(default_factory=dict)
    refusals: dict[int, EmadError] = field(default_factory=dict)


@dataclass(frozen=True)
class Edit:
    """A whole form. For a stored visit, what it leaves empty is withdrawn, and another id renames the person."""

    visit: Visit
    key: int | None = None  # of the stored visit; None for a new one
    findings: tuple[Finding, ...] = ()
    files: GivenFiles = field(default_factory=GivenFiles)
    scan: RecordedScan | None = None  # in place of any stored one
    drops_scan: bool = False
    choices: Choices = DEFAULTS
    unread_are_entered: bool = False  # the user has typed in what a table's unread columns held
    shifts_ages: bool = False  # the other visits' ages are as wrong as this one's was

    def applied_to(self, record: Record) -> Changed:
        check_date(self.visit.date, most_days_ahead=1)  # the user's clock may be a day ahead of this one
        given, is_new = values_of(self.visit), self.key is None
        if self.key is None:
            stored = record.new_visit(self.visit.date, None if record.visits else HOME)
        else:
            stored = record.visit(self.key)
        values = _with_origins_of(stored.values, without_facts(given))
        moved = differing(stored.values, values)
        if self.shifts_ages:
            record = _with_ages_shifted(record, stored, self.visit)
        others = record.others(stored)
        check_dates_differ(self.visit.date, others)
        if is_new:
            check_same_person(Demographics.at(self.visit), demographics_in(record, others))
        elif "age" in moved or self.visit.date != stored.date:
            check_same_person(Demographics.at(self.visit), ages_in(others))
        visit = stored.with_(
            date=self.visit.date,
            values=values,
            unread=() if self.unread_are_entered else stored.unread,
            findings=self._findings(stored, moved, is_new=is_new),
            scan=self.scan or (None if self.drops_scan else stored.scan),
            choices=self.choices.over(stored.choices),
            formats=tuple(sorted({*stored.formats, "pdf"})),
        )
        check_has_content(visit, self.visit)
        facts = (record.facts if is_new else {}) | _with_origins_of(record.facts, facts_in(given))
        record = record.with_visit(visit).with_(facts=dict(sorted(facts.items())))
        if self.visit.id != record.id:
            former = dict.fromkeys(name for name in (*record.former_ids, record.id) if name and name != self.visit.id)
            record = record.with_(id=self.visit.id, former_ids=tuple(former))
        return Changed(record, {visit.key: self.files})

    def _findings(self, stored: RecordedVisit, moved: set[str], *, is_new: bool) -> tuple[Finding, ...]:
        """Those of the table that still hold, and the form's own on what it has changed."""
        settled = {"clash", *(("cell", "column") if self.unread_are_entered else ())}
        settled |= {"shared_scan"} if self.scan or self.drops_scan else set()
        standing = (each for each in stored.findings if each.code not in settled and moved.isdisjoint(each.evidence))
        return (*standing, *(each for each in self.findings if is_new or moved.intersection(each.evidence)))


def _with_origins_of(stored: Values, given: Values) -> Values:
    """A value that has not changed still comes from its cell of the table."""
    moved = differing(stored, given)
    return {name: value if name in moved else stored[name] for name, value in sorted(given.items())}


def _with_ages_shifted(record: Record, stored: RecordedVisit, corrected: Visit) -> Record:
    before = record.as_visit(stored).age
    if corrected.age is None or not before or before == corrected.age:
        return record
    for visit in record.others(stored):
        if age := record.as_visit(visit).age:
            shifted = Value(value=round(age + corrected.age - before, 2), origin=_SHIFTED)
            record = record.with_visit(visit.with_(values=visit.values | {"age": shifted}))
            try:
                record.as_visit(record.visit(visit.key))
            except ValidationError:
                raise ClinicalError(f"The age at another visit would be {shifted.value}.", variable="age") from None
    return record


def without_visit(record: Record, deleted: RecordedVisit) -> Changed:
    """The lasting facts stay with the person's other visits. The table that gave the visit does not bring it back."""
    visits = []
    for visit in record.others(deleted):
        prior = tuple(each for each in visit.prior if each.date != deleted.date)
        earlier_rows = tuple(row for row in visit.earlier_rows if row.date != deleted.date)
        visits.append(visit.with_(prior=prior, earlier_rows=earlier_rows))
    rows = (*record.deleted_rows, *(last.date for channel, last in deleted.last_read.items() if channel == "table"))
    return Changed(record.with_(visits=tuple(visits), facts=record.facts if visits else {}, deleted_rows=rows))


def with_dicom_files(record: Record, visit: RecordedVisit) -> Changed:
    """They take several seconds, so the app writes them on request."""
    visit = visit.with_(formats=tuple(sorted({*visit.formats, "dicom"})))
    return Changed(record.with_visit(visit), {visit.key: GivenFiles()})
