"""What `emad report` changes in a record: one visit, with its history from a table's rows or a prior report.

The visit is the one in its folder, or a new one there.
"""

from dataclasses import dataclass
from pathlib import Path

from emad.catalogue.variables import LASTING
from emad.clinical.carrying import visit_name
from emad.core.errors import ReportError, ScanError
from emad.core.report import History, Report
from emad.core.visit import Visit
from emad.pipeline.choices import DEFAULTS, Choices
from emad.pipeline.history import history_through
from emad.readers.tables.table_visits import PersonsRows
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
    EarlierRow,
    Record,
    RecordedScan,
    RecordedVisit,
    is_same_scan,
    values_of,
    without_facts,
    without_origins,
)
from emad.store.submissions import Submission, submitted, with_facts


@dataclass(frozen=True)
class SingleReport:
    out: Path
    folder: str  # that of `out`, within the person's
    rows: PersonsRows
    files: GivenFiles
    scan: RecordedScan | None
    prior: History = ()
    choices: Choices = DEFAULTS
    formats: frozenset[str] = frozenset()

    def applied_to(self, record: Record) -> Changed:
        given, stored = self._with_lasting_facts(), record.visit_in(self.folder)
        check_date(given.date)
        if stored:
            self._check_same_visit(given, record, stored)
        if stored and record.id is None and stored.scan and not self.scan:
            raise ReportError(f"{self.out} holds the report of another scan. Choose another folder.")
        if stored and record.id is None:  # nothing shows that it is the same person, so nothing of theirs stays
            stored = RecordedVisit(key=stored.key, folder=stored.folder, scan=stored.scan)
            record = Record(id=None, revision=record.revision).with_visit(stored)
        stored = stored or record.new_visit(given.date, self.folder)
        covers = () if "table" in stored.last_read else None  # to a batch's visit, a command only adds corrections
        insists_on = {*self.rows.options, "scan"}
        submission = Submission("command", given, self.rows.findings, self.scan, covers=covers, insists_on=insists_on)
        visit = submitted(stored, submission)
        check_has_content(visit, given)
        if visit.scan is None and self.files.labels:
            raise ScanError("An edited mask needs the scan that it was drawn on. Give the scan too.")
        if "dicom" in self.formats and not (visit.scan and visit.scan.is_dicom):
            raise ScanError("DICOM output refers to the source series, so it needs a DICOM scan.", "no_dicom_output")
        changed, rows = self._with_earlier_rows(record, visit)
        self._check_same_person(changed, visit, is_new=record.visit_in(self.folder) is None)
        choices, formats = self.choices.over(visit.choices), tuple(sorted(self.formats))
        visit = visit.with_(choices=choices, formats=formats, prior=self.prior, earlier_rows=rows)
        return Changed(with_facts(changed.with_visit(visit), record, {visit.key: submission}), {visit.key: self.files})

    def _with_lasting_facts(self) -> Visit:
        """From all of the person's rows. The last that gives one holds, and the first that agrees is its origin."""
        own = self.rows.visit
        rows, facts, origins = (*self.rows.earlier, own, *self.rows.later), {}, dict(own.origins)
        for name in set(LASTING) - self.rows.options:
            if giving := [row for row in rows if row.value(name) is not None]:
                facts[name] = giving[0 if name == "sex" else -1].value(name)
                origins[name] = next(row.origins[name] for row in giving if row.value(name) == facts[name])
        return own.model_copy(update=facts | {"origins": origins})

    def _check_same_visit(self, given: Visit, record: Record, stored: RecordedVisit) -> None:
        last = stored.last_given
        if record.id is not None:
            check_is_correction(values_of(given), stored.values | record.facts | (last.values if last else {}))
        if stored.date is None or given.date == stored.date or (last and last.date == given.date):
            return
        if given.date is None:
            raise ReportError(
                f"{self.out} holds the report of the visit of {stored.date}. Give that date, or another folder."
            )
        has_same_values = last and last.values == without_origins(values_of(given))
        if not (has_same_values and is_same_scan(self.scan, stored.scan)):
            raise ReportError(
                f"{self.out} holds the report of another visit, on {stored.date}. For a new visit, choose another "
                "folder. To correct the date, change it in the app, or delete that folder."
            )

    def _with_earlier_rows(self, record: Record, visit: RecordedVisit) -> tuple[Record, tuple[EarlierRow, ...]]:
        """The record with the rows that it has a visit for, and the other rows."""
        rows = []
        for row in self.rows.earlier:
            values = values_of(row)
            stored = next((each for each in record.others(visit) if each.date == row.date), None)
            if stored is None:
                rows.append(EarlierRow(date=row.date, values=without_facts(values), unread=row.unread))
            elif not (stored.last_given and without_origins(values).items() <= stored.last_given.values.items()):
                record = record.with_visit(submitted(stored, Submission("command", row, covers=values.keys())))
        return record, tuple(rows)

    def _check_same_person(self, record: Record, visit: RecordedVisit, *, is_new: bool) -> None:
        others = record.others(visit)
        check_dates_differ(visit.date, others)
        seen = [*map(Demographics.at, self.prior)]
        for row in (*self.rows.earlier, self.rows.visit):
            before = [each for each in seen if not (each.date and row.date and each.date > row.date)]
            check_same_person(Demographics.at(row), before)
            seen.append(Demographics.at(row))
        check_same_person(Demographics.at(record.as_visit(visit))._replace(sex=None), ages_in(others))
        if is_new:
            check_same_person(Demographics.at(self.rows.visit), demographics_in(record, others))


def prior_history(prior: Report, visit: Visit) -> History:
    """All that a prior report knew, and its own visit."""
    if prior.id != visit.id:
        ids = [f"the id {name}" if name else "no id" for name in (prior.id, visit.id)]
        raise ReportError(f"The prior report has {ids[0]} and this visit has {ids[1]}. They must be the same person's.")
    for earlier in history_through(prior):
        if earlier.date and visit.date and earlier.date > visit.date:
            raise ReportError(
                f"The prior report knows {visit_name(earlier.date)}, which is after this one of {visit.date}."
            )
    return history_through(prior)
