"""The changes that can be made to one visit of a record. Each gives the new record, and writes nothing.

A table's row or a command is a `Submission`, which changes only what differs from the last time that it was read.
The app's form is an `Edit`, which sets the whole visit.
"""

import datetime
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import ValidationError

from emad.core.checksum import checksum
from emad.core.errors import ClinicalError, EmadError
from emad.core.evidence import Finding
from emad.core.visit import Visit
from emad.pipeline.choices import DEFAULTS, Choices
from emad.readers.tables.typed_values import as_typed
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
    Channel,
    LastRead,
    Record,
    RecordedScan,
    RecordedVisit,
    Value,
    Values,
    differing,
    facts_in,
    is_same_scan,
    label_of,
    raw_value,
    values_of,
    without_facts,
    without_origins,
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
class Submission:
    """One visit, as a table's row or a command gives it."""

    channel: Channel
    visit: Visit
    findings: Sequence[Finding] = ()
    scan: RecordedScan | None = None
    scan_name: str = ""
    covers: Collection[str] | None = None  # the variables whose absence withdraws them, "scan" among them; None is all
    insists_on: Collection[str] = ()  # those that are set even if they are the same as the last time

    def covered(self, name: str) -> bool:
        return self.covers is None or name in self.covers


def submitted(stored: RecordedVisit, submission: Submission) -> RecordedVisit:
    """A value that was corrected elsewhere stays, unless the submission has changed it too."""
    visit, channel = submission.visit, submission.channel
    last = stored.last_read.get(channel, LastRead(date=stored.date))
    # A command on a batch's visit neither repeats nor withdraws what the batch's table gave.
    others = stored.last_read["table"].values if channel == "command" and "table" in stored.last_read else {}
    given = values_of(visit)
    values, clashes = _merged_values(stored.values, without_facts(given), last.values, submission, others)
    kept = {name: value for name, value in last.values.items() if not submission.covered(name)}
    scan, last_scan = _merged_scan(stored.scan, last, submission)
    findings, findings_checksum = stored.findings, _checksum_of(submission.findings)
    if findings_checksum != last.findings or (values != stored.values and last.findings):
        findings = (*submission.findings, *(each for each in findings if each.code == "clash"))
    moved = differing(stored.values, values)
    findings = tuple(each for each in findings if each.code != "clash" or moved.isdisjoint(each.evidence))
    is_same_date = channel in stored.last_read and last.date == visit.date
    now = LastRead(
        date=visit.date,
        read_on=last.read_on if is_same_date else datetime.date.today(),
        values=without_origins(kept | given),
        unread=visit.unread,
        findings=findings_checksum,
        scan=last_scan,
        scan_name=submission.scan_name if submission.covered("scan") else last.scan_name,
    )
    return stored.with_(
        date=stored.date if is_same_date else visit.date,
        values=values,
        unread=stored.unread if visit.unread == last.unread else visit.unread,
        findings=(*findings, *clashes),
        scan=scan,
        last_read=stored.last_read | {channel: now},
    )


def with_facts(record: Record, before: Record, submissions: Mapping[int, Submission]) -> Record:
    """Sets the lasting facts, once the submissions are in the record's visits. They are of one channel, by visit's key.

    Where they disagree, the last one holds, and its visit is told of a clash.
    """
    *_, last_key = submissions
    channel = submissions[last_key].channel
    given, last = facts_read(record, channel), facts_read(before, channel)
    facts_by_key = {key: facts_in(values_of(each.visit)) for key, each in submissions.items()}
    readings = {visit.key: visit.last_read[channel].values for visit in before.visits if channel in visit.last_read}
    for name, value in {name: value for facts in facts_by_key.values() for name, value in facts.items()}.items():
        giving = [key for key, facts in facts_by_key.items() if raw_value(facts, name) == value.value]
        given[name] = facts_by_key[giving[0]][name]
        earlier = [(last | readings.get(key, {})).get(name) for key in giving]
        if changed_from := next((each for each in earlier if each and each.value != value.value), earlier[0]):
            last[name] = changed_from
    others = facts_read(before, "table") if channel == "command" else {}
    reading = replace(submissions[last_key], covers=None)  # what a visit's submission did not cover, it has kept
    facts, clashes = _merged_values(record.facts, given, last, reading, others)
    told = record.visit(last_key)
    return record.with_visit(told.with_(findings=(*told.findings, *clashes))).with_(facts=facts)


def _merged_scan(
    stored: RecordedScan | None, last_read: LastRead, submission: Submission
) -> tuple[RecordedScan | None, RecordedScan | None]:
    """The visit's scan, and the one that the channel has now given."""
    given, last = submission.scan, last_read.scan
    was_chosen_by_hand = submission.channel == "table" and last and last.files and not last_read.scan_name
    if given is None and (was_chosen_by_hand or not submission.covered("scan")):
        return stored, last
    if given is None:
        return (None if is_same_scan(stored, last) else stored), None
    is_as_before = is_same_scan(given, last) and "scan" not in submission.insists_on
    return (stored if is_as_before or is_same_scan(given, stored) else given), given


def _checksum_of(findings: Iterable[Finding]) -> str:
    """A cell's finding is the same in whichever row its visit has come to lie."""
    keys = [finding.evidence if finding.code == "cell" else finding.message for finding in findings]
    return checksum(repr(keys).encode()) if keys else ""


def facts_read(record: Record, channel: Channel) -> Values:
    readings = (visit.last_read[channel] for visit in record.visits if channel in visit.last_read)
    return {name: value for reading in readings for name, value in facts_in(reading.values).items()}


def _merged_values(
    stored: Values, given: Values, last: Values, submission: Submission, others: Values
) -> tuple[Values, list[Finding]]:
    """The values, and a finding for each that replaces one from elsewhere. `others` is what the table last gave."""
    values, clashes = dict(stored), []
    for name, value in given.items():
        before, now = raw_value(others | last, name), raw_value(stored, name)
        if value.value == now or (value.value == before and name not in submission.insists_on):
            continue
        if name in stored and now != before and name not in submission.insists_on:
            message = (
                f"{label_of(name)} was {as_typed(stored[name].value)}, from {stored[name].origin or 'elsewhere'}. "
                f"The table now gives {as_typed(value.value)}, which is used."
            )
            clashes.append(Finding(severity="warning", message=message, about="input", evidence=(name,), code="clash"))
        values[name] = value
    for name in last.keys() - given.keys():
        if submission.covered(name) and raw_value(stored, name) == raw_value(last, name) != raw_value(others, name):
            del values[name]
    return dict(sorted(values.items())), clashes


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
        moved = {name for name in values.keys() | stored.values.keys() if values.get(name) != stored.values.get(name)}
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
