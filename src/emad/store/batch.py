"""A batch: the plan of what each row of a table would change, and the run that writes their reports.

Its plan finds whose each row is and what it would change, and measures and writes nothing. In its run, workers compute
each person's reports, and this process saves them.
"""

import logging
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

from emad.core.checksum import fingerprint
from emad.core.errors import EmadError, ModelError, ReportError
from emad.core.evidence import Finding
from emad.core.processes import WorkerDied, run_each
from emad.core.visit import Visit
from emad.outputs.files import folder_name
from emad.outputs.outcome import Outcome, Status, joined, message_of, warnings_text
from emad.pipeline.choices import Choices
from emad.pipeline.reporter import Reporter
from emad.readers.scan import describe_scan
from emad.readers.tables.table_visits import Row
from emad.readers.tables.typed_values import as_typed
from emad.store.changes import Changed
from emad.store.clinic import Clinic, Listed, folded_id
from emad.store.given_scans import given_scan, is_kept_measurement
from emad.store.person import Person
from emad.store.record import (
    RECORD,
    Record,
    RecordedScan,
    differing,
    is_same_scan,
    label_of,
    values_of,
    without_origins,
)
from emad.store.summary import LastTable, Summary, batches_of, check_batch_folder, last_table
from emad.store.table_rows import PersonTable
from emad.store.transaction import remove_leftovers
from emad.store.update import (
    Measurements,
    Update,
    VisitFailed,
    check_new_folders,
    commit,
    indirect_refusal,
    prepare,
)

logger = logging.getLogger(__name__)
_WORKER_DIED = "Its worker was ended twice, perhaps for lack of memory. Run again, with fewer workers."
_SHARED_SCAN = Finding(
    severity="warning", message="Another row names the same scan. Check whose it is.", about="scan", code="shared_scan"
)


@dataclass(frozen=True)
class PlannedRow:
    row: Row
    effect: Literal["added", "changed", "unchanged", "refused"]
    folder: str = ""  # of its visit, within the clinic's
    message: str = ""  # why it is refused, or what it changes
    note: str = ""  # where the record will differ from it
    has_new_scan: bool = False
    keeps_scan: bool = False  # one that was measured before

    @property
    def outcome(self) -> Outcome:
        """Once the plan is carried out, without what its report says."""
        outcome = Outcome(self.row.id, "ok", "", date=str(self.row.date or ""), folder=self.folder, note=self.note)
        return replace(outcome, status="refused", message=self.message) if self.effect == "refused" else outcome


@dataclass(frozen=True)
class PlannedPerson:
    table: PersonTable
    rows: dict[int, PlannedRow]  # by their numbers in the table
    changes_record: bool


@dataclass(frozen=True)
class BatchPlan:
    clinic: Clinic
    rows: Sequence[Row]
    findings: Sequence[Finding]  # about the whole table
    name: str  # of the table's file
    choices: Choices
    formats: frozenset[str]
    identify: Callable[[Path, int | None, Path], RecordedScan] = field(default=given_scan)

    @cached_property
    def people(self) -> list[PlannedPerson]:
        check_batch_folder(self.clinic.root)
        return [self._planned(person_id, numbers) for person_id, numbers in self._numbers_by_id().items()]

    @cached_property
    def planned_rows(self) -> list[PlannedRow]:
        """In the table's order."""
        by_number = {number: row for person in self.people for number, row in person.rows.items()}
        return [by_number[number] for number in range(len(self.rows))]

    @cached_property
    def left(self) -> list[Outcome]:
        """The stored visits that the table does not have."""
        folders = {row.folder for row in self.planned_rows}
        people = [person for namesakes in self._stored.values() for person in namesakes]
        return [each for person in people for each in person.outcomes if each.folder not in folders]

    def previews(self) -> list[Outcome]:
        """Each row's outcome, as far as that is known without measuring."""
        tables = {number: person.table for person in self.people for number in person.rows}
        return [_preview(tables[number], number, row) for number, row in enumerate(self.planned_rows)]

    @cached_property
    def _stored(self) -> dict[str, list[Listed]]:
        """By id. Only batches of the app of release 0.3.0 give an id several folders, of which the latest is first."""
        people = defaultdict(list)
        filed = (person for person in self.clinic.people() if person.is_filed)
        for person in sorted(filed, key=lambda each: ("/" not in each.home, len(each.home), each.home), reverse=True):
            people[person.listing.id or ""].append(person)
        return dict(people)

    def _numbers_by_id(self) -> dict[str, list[int]]:
        """A table may still have the id that a person had before they were renamed."""
        numbers, merged = defaultdict[str, list[int]](list), defaultdict[str, list[int]](list)
        for number, row in enumerate(self.rows):
            numbers[row.id].append(number)
        renamed = {old: each for people in self._stored.values() for each in people for old in each.listing.former_ids}
        for person_id, own in numbers.items():
            is_former = person_id in renamed and self._gave_a_visit(renamed[person_id], own)
            merged[renamed[person_id].listing.id or "" if is_former else person_id] += own
        return merged

    def _gave_a_visit(self, listed: Listed, numbers: Sequence[int]) -> bool:
        """Whether a row is one that the table gave for this person. The id may since have become its true owner's."""
        if (person := Person.open(self.clinic.root / listed.home)) is None:
            return False
        given = [visit.last_read["table"] for visit in person.record.visits if "table" in visit.last_read]
        taken = {each.date for other in self._stored.get(self.rows[numbers[0]].id, ()) for each in other.outcomes}
        taken |= {str(row.date or "") for row in self.rows if row.id == person.record.id}
        for row in (self.rows[number] for number in numbers if str(self.rows[number].date or "") not in taken):
            values = without_origins(values_of(row.visit)) if isinstance(row.visit, Visit) else {}
            same_day = [last for last in given if row.date and last.date == row.date]
            if any(differing(last.values, values).isdisjoint({"age", "sex"}) for last in same_day):
                return True
            was_deleted = row.date and row.date in person.record.deleted_rows
            if was_deleted or any(values and last.values == values for last in given):
                return True
        return False

    def _planned(self, person_id: str, numbers: Sequence[int]) -> PlannedPerson:
        """They go to the first folder with this id whose person they can be."""
        rows = {number: self._with_findings(self.rows[number]) for number in numbers}
        homes = [person.home for person in self._stored.get(person_id, ())]
        trials = {}
        for name in dict.fromkeys([*homes, folder_name(person_id)]):
            home = self.clinic.root / name
            table = PersonTable(person_id, home, name, rows, self.choices, self.formats, self._is_rerun)
            if refusal := self._lookalike(person_id):
                table = table.refusing(rows, refusal)
            trials[name], is_another = self._tried(table)
            if not is_another:
                return trials[name]
        return trials[folder_name(person_id)]

    def _tried(self, table: PersonTable) -> tuple[PlannedPerson, bool]:
        """With whether the folder seems to be another person's."""
        person = Person(table.home, Record(id=table.id), "")  # stands in, if the folder or a scan cannot be read
        try:
            opened = Person.of(table.home, table.id) if table.id else person
            # A scan's files are read only to tell it from a stored one.
            has_scans = any(visit.scan or visit.last_read.get("table", visit).scan for visit in opened.record.visits)
            table = table.with_scans(self.identify if has_scans else lambda *_: RecordedScan(files="new"))
            person = opened
            if table.id and not person.record.visits and any(each.name != RECORD for each in table.home.glob("[!.]*")):
                advice = "Move them, or choose another folder."
                raise ReportError(f"{table.home} holds files that are not a report. {advice}")
            changed = table.applied_to(person.record)
            check_new_folders(person, changed.record)
        except (ReportError, OSError) as error:
            refusal = ReportError(str(error) if isinstance(error, ReportError) else message_of(error, {}))
            table = table.refusing(table.rows, refusal)
            changed = table.applied_to(person.record)
        rows = {number: _planned_row(table, number, person.record, changed) for number in table.rows}
        is_another = not changed.keys and any(each.code == "other_person" for each in changed.refusals.values())
        return PlannedPerson(table, rows, changed.record != person.record), is_another

    def _with_findings(self, row: Row) -> Row:
        is_shared = row.scan and self._scan_uses[row.scan.resolve(), row.series] > 1
        return replace(row, findings=(*row.findings, *self.findings, *([_SHARED_SCAN] if is_shared else [])))

    @cached_property
    def _scan_uses(self) -> Counter[tuple[Path, int | None]]:
        return Counter((row.scan.resolve(), row.series) for row in self.rows if row.scan and row.scan.exists())

    @cached_property
    def _is_rerun(self) -> bool:
        """Whether this is the last run's table: it has one of that one's rows, or its name and its people."""
        last = last_table(self.clinic.root)
        before, now = {(row.id, row.date) for row in last.rows}, {(row.id, str(row.date or "")) for row in self.rows}
        has_same_people = {person_id for person_id, _ in before} == {person_id for person_id, _ in now}
        return bool(before & now) or (has_same_people and last.name in ("", fingerprint(self.name)))

    def _lookalike(self, person_id: str) -> ReportError | None:
        """For an id that is not stored. Excel drops leading zeros, so the table then lacks the stored id."""
        if not person_id or person_id in self._stored:
            return None
        others = self._spellings[folded_id(person_id)] - {person_id}
        others |= self._unlisted_numbers.get(person_id.lstrip("0"), set())
        if not others:
            return None
        other = min(others)
        if person_id.casefold() == other.casefold():
            how = "letter case"
        else:
            how = "an invisible character" if folded_id(person_id) == folded_id(other) else "its leading zeros"
        where = "the stored" if other in self._stored else "this table's"
        advice = "If they are one person's, spell them alike. If not, give one of them another id."
        return ReportError(f"The id {person_id} differs from {where} {other} only in {how}. {advice}", variable="id")

    @cached_property
    def _spellings(self) -> Mapping[str, set[str]]:
        spellings = defaultdict(set)
        for person_id in {*self._stored, *(row.id for row in self.rows)}:
            spellings[folded_id(person_id)].add(person_id)
        return spellings

    @cached_property
    def _unlisted_numbers(self) -> dict[str, set[str]]:
        unlisted = self._stored.keys() - {row.id for row in self.rows}
        return {person_id.lstrip("0"): {person_id} for person_id in unlisted if person_id.isdecimal()}


def _planned_row(table: PersonTable, number: int, before: Record, changed: Changed) -> PlannedRow:
    row = table.rows[number]
    if refusal := changed.refusals.get(number):
        message = table.message(number, refusal)
        stored = next((visit for visit in before.visits if visit.date == row.date), None)
        if stored is None or refusal.code == "other_person":
            return PlannedRow(row, "refused", message=message)
        message += " The folder still holds an earlier report."
        return PlannedRow(row, "refused", joined(table.name, stored.folder), message)
    visit, note = changed.record.visit(changed.keys[number]), changed.notes[number]
    folder, has_new_scan = joined(table.name, visit.folder), bool(visit.scan and not visit.scan.voxels)
    if all(each.key != visit.key for each in before.visits):
        return PlannedRow(row, "added", folder, "", note, has_new_scan)
    changes = "; ".join(_differences(before, changed.record, visit.key))
    keeps_scan = bool(visit.scan and visit.scan.voxels)
    return PlannedRow(row, "changed" if changes else "unchanged", folder, changes, note, has_new_scan, keeps_scan)


def _differences(before: Record, after: Record, key: int) -> Iterator[str]:
    old, new = before.visit(key), after.visit(key)
    if old.date != new.date:
        yield f"the date from {old.date or 'none'} to {new.date}"
    then, now = old.values | before.facts, new.values | after.facts
    for name in sorted(differing(then, now)):
        was, becomes = (as_typed(values[name].value) if name in values else "empty" for values in (then, now))
        yield f"{label_of(name)} from {was} to {becomes}"
    if (old.scan or new.scan) and not is_same_scan(old.scan, new.scan):
        yield "a scan is added" if not old.scan else "the scan is replaced" if new.scan else "the scan is left out"
    if old.choices.framework != new.choices.framework:
        yield "the criteria"
    if (old.choices.cutoffs, old.choices.norms) != (new.choices.cutoffs, new.choices.norms):
        yield "the cut-offs or norms"


def _preview(table: PersonTable, number: int, planned: PlannedRow) -> Outcome:
    row = planned.row
    outcome = Outcome(row.id, "refused", planned.message, date=str(row.date or ""))
    if planned.effect == "refused":
        return outcome
    try:
        scan = "no scan" if row.scan is None else f"{row.scan}: {_described(row.scan, row.series)}"
    except EmadError as error:
        return replace(outcome, message=table.message(number, error))
    effect = {"added": "", "changed": f"It changes {planned.message}.", "unchanged": "It is stored already."}
    remarks = [effect[planned.effect], planned.note, _SHARED_SCAN.message if _SHARED_SCAN in row.findings else ""]
    message = " ".join(filter(None, [f"{row.place}; {scan}", *remarks]))
    return replace(outcome, status="ok", folder=planned.folder, message=message)


def _described(scan: Path, series: int | None) -> str:
    if is_kept_measurement(scan) or not scan.exists():
        return "measured before."
    return describe_scan(scan.absolute(), series)


@dataclass(frozen=True)
class _Computed:
    """One person's reports, not yet saved."""

    rows: dict[int, Outcome]
    update: Update | None = None


def run_batch(
    plan: BatchPlan,
    reporter: Reporter,
    processes: int = 0,
    on_outcome: Callable[[Outcome], object] | None = None,
    stop: threading.Event | None = None,
) -> list[Outcome]:
    """Each row's outcome. Rows are pending before their reports change, so that no kill leaves the summary outdated."""
    clinic, done = plan.clinic, 0
    rows = [each.outcome if each.effect == "refused" else each.outcome.as_pending() for each in plan.planned_rows]
    table = LastTable(rows, warnings_text(plan.findings), fingerprint(plan.name))

    def finish(person: PersonTable, finished: dict[int, Outcome]) -> None:
        nonlocal done
        for number, row in finished.items():
            rows[number] = row
        for row in sorted(finished.values(), key=lambda row: row.date):
            done += 1
            outcome = _with_its_report(row, clinic, person.name)
            logger.info("%d/%d %s: %s %s", done, len(rows), outcome.visit, outcome.status, outcome.message)
            if on_outcome:
                on_outcome(outcome)

    with Summary.open(clinic) as summary:
        reporter.check(plan.choices)
        finished = {each.table.id: each for each in plan.people if _is_finished(each, clinic, reporter.identity)}
        waiting = [each.table for each in plan.people if each.table.id not in finished]
        try:
            for person in finished.values():
                finish(person.table, {number: row.outcome for number, row in person.rows.items()})
            if waiting:
                summary.write(table, pending={each.name for each in waiting})
            with closing(run_each(partial(_computed, reporter), waiting, processes, stop)) as results:
                for place, computed in results:
                    finish(waiting[place], _saved(waiting[place], computed, clinic))
        finally:
            outcomes = summary.write(table)
            _follow_in_subfolders(waiting, clinic)
        remove_leftovers(clinic.root)
    if others := len(outcomes) - len(rows):
        logger.info("Reports in %s that this table does not have, which are kept and marked: %d.", clinic.root, others)
    return outcomes[: len(rows)]


def _computed(reporter: Reporter, table: PersonTable) -> _Computed:
    """A row whose report cannot be written is refused, and the person's other rows are tried without it."""
    try:
        person, table = Person.of(table.home, table.id), table.with_scans(given_scan)
    except Exception as error:
        return _Computed(_without_reports(table, error))
    measurements: Measurements = {}
    faults: set[int] = set()  # of emad's own, or of the machine
    while True:
        changed = table.applied_to(person.record)
        try:
            update = prepare(person, changed, reporter, measurements) if changed.keys else None
            break
        except VisitFailed as failed:
            refusals = _rows_to_blame(table, changed.keys, failed)
            for number, refusal in refusals.items():
                table = table.refusing([number], refusal)
            if not isinstance(failed.error, EmadError):
                faults.update(refusals)
    changed.record = update.record if update else changed.record
    rows = {number: _planned_row(table, number, person.record, changed).outcome for number in table.rows}
    return _Computed(rows | {number: replace(rows[number], status="failed") for number in faults}, update)


def _rows_to_blame(table: PersonTable, keys: Mapping[int, int], failed: VisitFailed) -> dict[int, EmadError]:
    """The visit's own row or, if it has none, all of the person's, each with its refusal."""
    own = [number for number, key in keys.items() if key == failed.visit.key]
    refusals = {}
    for number in own or keys:
        error = failed.error
        if not isinstance(error, EmadError):
            error = ReportError(table.message(number, error))
        refusals[number] = error if own else indirect_refusal(failed.visit, error)
    return refusals


def _saved(table: PersonTable, computed: _Computed | WorkerDied, clinic: Clinic) -> dict[int, Outcome]:
    if isinstance(computed, WorkerDied):
        return _without_reports(table, ReportError(_WORKER_DIED, "stale"))
    try:
        if computed.update:
            commit(computed.update)
        return computed.rows
    except Exception as error:
        unsaved = _without_reports(table, error)
        return {number: unsaved[number] if row.status == "ok" else row for number, row in computed.rows.items()}
    finally:
        clinic.forget(table.name)


def _without_reports(table: PersonTable, error: Exception) -> dict[int, Outcome]:
    """A fault of one person must not cost the others. It has `failed` if another run may succeed."""
    if isinstance(error, ModelError):
        raise error
    status: Status = "refused" if isinstance(error, EmadError) and error.code != "stale" else "failed"
    return {
        number: Outcome(row.id, status, table.message(number, error), date=str(row.date or ""))
        for number, row in table.rows.items()
    }


def _is_finished(person: PlannedPerson, clinic: Clinic, model: str) -> bool:
    if all(row.effect == "refused" for row in person.rows.values()):
        return True
    listed = None if person.changes_record else clinic.person(person.table.name)
    return listed is not None and listed.listing.is_up_to_date(person.table.home, model)


def _with_its_report(row: Outcome, clinic: Clinic, home: str) -> Outcome:
    listed = clinic.person(home) if row.status == "ok" else None
    stored = next((each for each in (listed.outcomes if listed else ()) if each.folder == row.folder), None)
    return stored.noting(row.note) if stored else replace(row, folder="", note="")


def _follow_in_subfolders(tables: list[PersonTable], clinic: Clinic) -> None:
    """Those of the app of release 0.3.0, which have summaries of their own."""
    for out in {out for each in tables if "/" in each.name for out in batches_of(each.home, each.id)} - {clinic.root}:
        with suppress(ReportError), Summary.open(Clinic(out)) as summary:
            summary.follow([])
