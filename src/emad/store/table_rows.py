"""What one person's rows of a table change in their record. A row that is refused changes nothing."""

import datetime
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from emad.catalogue.variables import LASTING
from emad.core.checksum import fingerprint
from emad.core.errors import EmadError, ReportError, ScanError
from emad.core.evidence import Finding
from emad.core.visit import Visit
from emad.outputs.outcome import message_of
from emad.pipeline.choices import Choices
from emad.readers.tables.table_visits import Row
from emad.readers.tables.typed_values import as_typed
from emad.store.changes import Changed, GivenFiles
from emad.store.checks import (
    Demographics,
    ages_in,
    check_date,
    check_dates_differ,
    check_has_content,
    check_is_correction,
    check_same_person,
    demographics_in,
)
from emad.store.record import (
    HOME,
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
from emad.store.submissions import Submission, facts_read, submitted, with_facts


@dataclass(frozen=True)
class PersonTable:
    """One person's rows, and their folder."""

    id: str
    home: Path
    name: str  # of that folder, within the clinic's
    rows: dict[int, Row]  # by their numbers, each with all the findings that its report is to have
    choices: Choices
    formats: frozenset[str]
    is_rerun: bool  # the table is the last run's, or a later version of it
    scans: Mapping[int, RecordedScan] = field(default_factory=dict)  # of the rows whose scan is there

    def with_scans(self, identify: Callable[[Path, int | None, Path], RecordedScan]) -> "PersonTable":
        scans = {}
        for number, row in self.rows.items():
            if row.scan and row.scan.exists():
                scans[number] = identify(row.scan, row.series, self.home)
        return replace(self, scans=scans)

    def refusing(self, numbers: Container[int], refusal: EmadError) -> "PersonTable":
        """A row that has a fault of its own keeps that."""
        sound = {number: row for number, row in self.rows.items() if number in numbers and isinstance(row.visit, Visit)}
        return replace(self, rows=self.rows | {number: replace(row, visit=refusal) for number, row in sound.items()})

    def message(self, number: int, error: Exception) -> str:
        """Exports, and the folders that hold them, are often named after the patient."""
        row = self.rows[number]
        names = {row.scan.absolute(): f"The scan in {row.place}"} if row.scan else {}
        return message_of(error, names | ({self.home: self.name} if self.id else {}))

    def applied_to(self, record: Record) -> Changed:
        """Stored visits go first, so that a sex or an age that is mended in them holds for the new ones."""
        changed, stored = Changed(record), self._stored_visits(record)
        accepted: dict[int, Submission] = {}
        for number in sorted(self.rows, key=lambda number: (number not in stored, self._day(number))):
            try:
                submission = self._submission(number, stored.get(number), changed)
                waiting = {visit.key for row, visit in stored.items() if row not in (*accepted, *changed.refusals)}
                self._check(submission.visit, stored.get(number), changed.record, waiting, accepted)
                self._add(number, submission, stored.get(number), changed)
                accepted[number] = submission
            except EmadError as refusal:
                changed.refusals[number] = refusal
        in_order = {changed.keys[number]: accepted[number] for number in sorted(accepted, key=self._day)}
        if in_order:
            changed.record = with_facts(changed.record, record, in_order)
        facts = {name: value for each in in_order.values() for name, value in facts_in(values_of(each.visit)).items()}
        for number, key in changed.keys.items():
            notes = [*_notes(accepted[number], stored.get(number), changed.record.visit(key), changed.record, facts)]
            notes += _notes_on_facts(accepted[number].visit, record, changed.record)
            changed.notes[number] = " ".join(notes)
        return changed

    def _visits(self) -> list[Visit]:
        """Of the rows that could be read, in order of date."""
        visits = (self.rows[number].visit for number in sorted(self.rows, key=self._day))
        return [visit for visit in visits if isinstance(visit, Visit)]

    def _day(self, number: int) -> datetime.date:
        return self.rows[number].date or datetime.date.min

    def _stored_visits(self, record: Record) -> dict[int, RecordedVisit]:
        """The visit that each row is, where the record has it."""
        found: dict[int, RecordedVisit] = {}
        by_scan = (self._is_as_last_read, self._moves_its_scan)
        by_date = (self._gave_its_date, self._has_its_date)
        by_values = (self._dates_it, self._corrects_its_date)
        for is_its_row in (*by_scan, *by_date, *by_values):
            for number in sorted(self.rows.keys() - found.keys(), key=self._day):
                free = (visit for visit in record.visits if visit not in found.values())
                if visit := next((visit for visit in free if is_its_row(number, visit)), None):
                    found[number] = visit
        return found

    def _is_as_last_read(self, number: int, visit: RecordedVisit) -> bool:
        scan = self.scans.get(number)
        return self._gave_its_date(number, visit) and is_same_scan(scan, visit.last_read["table"].scan)

    def _moves_its_scan(self, number: int, visit: RecordedVisit) -> bool:
        """As when two rows' dates had been swapped."""
        return is_same_scan(self.scans.get(number), visit.scan) and self._corrects_its_date(number, visit)

    def _gave_its_date(self, number: int, visit: RecordedVisit) -> bool:
        return "table" in visit.last_read and visit.last_read["table"].date == self.rows[number].date

    def _has_its_date(self, number: int, visit: RecordedVisit) -> bool:
        return visit.date == self.rows[number].date

    def _dates_it(self, number: int, visit: RecordedVisit) -> bool:
        """A visit that had no date, if the row shares more with it than it contradicts."""
        row = self.rows[number]
        if visit.date or not isinstance(row.visit, Visit):
            return False
        given = values_of(row.visit)
        same = [name not in differing(given, visit.values) for name in given.keys() & visit.values.keys()]
        same += [is_same_scan(self.scans[number], visit.scan)] if number in self.scans and _is_known(visit.scan) else []
        return 2 * sum(same) > len(same) or not (same or visit.values)

    def _corrects_its_date(self, number: int, visit: RecordedVisit) -> bool:
        """The table that gave the old date gives a new one for the very same values, on a day that had then come."""
        row, last = self.rows[number], visit.last_read.get("table")
        if not (self.is_rerun and last and row.date and isinstance(row.visit, Visit)):
            return False
        if number in self.scans and _is_known(last.scan) and not is_same_scan(self.scans[number], last.scan):
            return False
        is_known_by_something = without_facts(last.values) or (last.scan and row.scan)
        is_same_row = without_origins(values_of(row.visit)) == last.values and bool(is_known_by_something)
        return is_same_row and row.date <= max(filter(None, [last.read_on or row.date, last.date]))

    def _submission(self, number: int, stored: RecordedVisit | None, changed: Changed) -> Submission:
        row = self.rows[number]
        if isinstance(row.visit, EmadError):
            raise row.visit
        covers, name = set(row.variables), fingerprint(row.scan_cell)
        if row.scan and number not in self.scans:
            last = stored.last_read.get("table") if stored and stored.scan else None
            if not (last and last.scan_name in (name, "")):
                raise ScanError(f"The scan in {row.place} was not found.")
            covers.remove("scan")  # it was measured, and need not be there again
        elif row.scan is None and row.series is not None:
            raise ScanError("A series was named, and no scan was given.")
        elif row.scan is None and stored and stored.scan and not stored.scan.is_kept:
            given = without_facts(values_of(row.visit))
            if given.keys() & differing(stored.values, given):
                covers.add("scan")
        findings = (*row.findings, *self._left_out(number, changed), *self._disagreements(row.visit))
        return Submission("table", row.visit, findings, self.scans.get(number), name, covers)

    def _left_out(self, number: int, changed: Changed) -> Iterator[Finding]:
        """For each earlier row that is refused, and has no stored visit to stand for it."""
        dates = {visit.date for visit in changed.record.visits}
        for other, row in self.rows.items():
            is_refused = other in changed.refusals or isinstance(row.visit, EmadError)
            if is_refused and self._day(other) < self._day(number) and row.date not in dates:
                message = f"This person's visit in {row.place} has no report, and plays no part in this one."
                yield Finding(severity="warning", message=message, code="visit_left_out")

    def _disagreements(self, own: Visit) -> Iterator[Finding]:
        """For a row whose lasting fact a later row overrules. Another sex refuses a row."""
        for name in LASTING:
            if name != "sex" and own.value(name) is not None:
                *_, last = (visit for visit in self._visits() if visit.value(name) is not None)
                if last.value(name) != own.value(name):
                    message = f"{label_of(name)} differs between this person's rows. That of {last.date} holds for all."
                    yield Finding(severity="warning", message=message, about="input")

    def _check(
        self,
        visit: Visit,
        stored: RecordedVisit | None,
        record: Record,
        waiting: set[int],
        accepted: Mapping[int, Submission],
    ) -> None:
        """`waiting` are the keys of the stored visits whose rows are still to come, this one's among them."""
        check_date(visit.date)
        now, last = Demographics.at(visit), stored.last_read.get("table") if stored else None
        others = [each for each in record.visits if each.key not in waiting]
        if stored is None and visit.date in record.deleted_rows:
            raise ReportError(
                "This visit was deleted. Take its row out of the table, or enter the visit again in the app."
            )
        if not (last and last.date == visit.date):
            check_dates_differ(visit.date, others)
        sexes = [Demographics(each.visit.date, None, each.visit.sex) for each in accepted.values()]
        if stored:
            check_is_correction(values_of(visit), stored.values | record.facts | (last.values if last else {}))
            sex = raw_value(record.facts, "sex")  # where the rows disagree, the one that has changed is refused
            if sex and visit.sex not in (None, sex) and any(each.sex == sex for each in self._visits()):
                raise ReportError(f"The sex is {visit.sex} in this row, and {sex} in another of this person's.")
        elif not any(each.sex for each in sexes) and visit.sex != raw_value(facts_read(record, "table"), "sex"):
            sexes += [each._replace(age=None) for each in demographics_in(record, record.visits)]
        check_same_person(now._replace(age=None), sexes)
        if not (last and (last.date, raw_value(last.values, "age")) == (visit.date, visit.age)):
            check_same_person(now, ages_in(others))

    def _add(self, number: int, submission: Submission, stored: RecordedVisit | None, changed: Changed) -> None:
        record, date = changed.record, submission.visit.date
        is_alone = len(self.rows) == 1 and not record.visits
        visit = submitted(stored or record.new_visit(date, HOME if is_alone else None), submission)
        check_has_content(visit, submission.visit)
        formats = tuple(sorted({*visit.formats, *self.formats}))
        changed.record = record.with_visit(visit.with_(choices=self.choices.over(visit.choices), formats=formats))
        path = self.rows[number].scan if is_same_scan(submission.scan, visit.scan) else None
        changed.keys[number], changed.given[visit.key] = visit.key, GivenFiles(path and path.absolute())


def _is_known(scan: RecordedScan | None) -> bool:
    """A release that kept no record did not note a scan's files."""
    return bool(scan and scan.files)


def _notes_on_facts(row: Visit, before: Record, after: Record) -> Iterator[str]:
    for name in facts_in(values_of(row)).keys() & before.facts.keys() if len(after.visits) > 1 else ():
        if raw_value(before.facts, name) != raw_value(after.facts, name):
            was, now = (as_typed(record.facts[name].value) for record in (before, after))
            yield f"{label_of(name)} has changed from {was} to {now}, for all of this person's visits."


def _notes(
    submission: Submission, before: RecordedVisit | None, visit: RecordedVisit, record: Record, facts: Values
) -> Iterator[str]:
    """Where the record and the row now differ. `facts` are the lasting ones of the table."""
    if before and before.date and before.date != visit.date:
        yield f"Its date was corrected from {before.date}."
    if before and before.scan and not (before.scan.is_kept or visit.scan):
        yield "Its scan is left out, since its measurement had not been kept. Name the scan to have it back."
    if visit.date != submission.visit.date:
        yield f"Its date stays {visit.date}, as it was corrected."
    stored, by_table = visit.values | record.facts, visit.last_read["table"].values | facts
    for name in values_of(submission.visit):
        if raw_value(stored, name) != raw_value(by_table, name):
            now = as_typed(stored[name].value) if name in stored else "empty"
            yield f"{label_of(name)} stays {now}, as it was corrected; the table has {as_typed(by_table[name].value)}."
    last = visit.last_read["table"].values
    if kept := [label_of(name) for name in visit.values if name in last and not submission.covered(name)]:
        yield f"Kept from an earlier table: {', '.join(kept)}."
