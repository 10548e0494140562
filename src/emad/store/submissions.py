"""Merges a table's row or a command into a visit and the person's lasting facts, and keeps corrections made since.

A `Submission` changes only what differs from the last time that it was read. Nothing is written here.
"""

import datetime
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from emad.core.checksum import checksum
from emad.core.evidence import Finding
from emad.core.visit import Visit
from emad.readers.tables.typed_values import as_typed
from emad.store.record import (
    Channel,
    LastRead,
    Record,
    RecordedScan,
    RecordedVisit,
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
