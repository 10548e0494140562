"""The one way that a person's folder changes: a change to their record, and every report that it touches.

`prepare` only reads and computes. `commit` then writes all of it or none.
"""

from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from emad.clinical.carrying import own_visit, visit_name
from emad.core.checksum import checksum
from emad.core.errors import EmadError, ModelError, ReportError
from emad.core.files import unwritable
from emad.core.report import History, Report
from emad.core.scan import Subject
from emad.outputs.files import DICOM_SOURCE, JSON, LABELS, MEASUREMENT, PDF, folder_name
from emad.outputs.outcome import message_of
from emad.pipeline.reporter import Reporter
from emad.store.changes import Changed, GivenFiles
from emad.store.clinic import Clinic, Listing
from emad.store.given_scans import is_kept_measurement, measure
from emad.store.person import RENAMED, Person, recovered, stored_version
from emad.store.record import HOME, LISTING, RECORD, Record, RecordedScan, RecordedVisit, dated_folder
from emad.store.rendering import Rendered, ReportRenderer, history_with, inserted, until
from emad.store.report_folder import FILES, check_is_free, check_nothing_is_lost, stored_report
from emad.store.summary import Committed, Summary, batches_of, last_table, name_in
from emad.store.transaction import Journal, locked

if TYPE_CHECKING:
    from emad.store.measurements import StoredMeasurement

_NOT_ITS_OWN = {"origins", "education_years", "apoe"}
_SET_ASIDE = "measurement-{}.npz"  # by its checksum: that of a scan which was replaced or withdrawn
Measurements = dict[tuple[Path, int | None], "StoredMeasurement"]  # by scan and series


class VisitFailed(Exception):
    """The report of one visit cannot be written, which stops the change."""

    def __init__(self, visit: RecordedVisit, error: Exception) -> None:
        super().__init__(visit, error)
        self.visit, self.error = visit, error


@dataclass(frozen=True)
class Update:
    before: Person
    record: Record
    reports: dict[int, Rendered]  # by the key of each visit that has one
    listing: Listing
    renames: dict[str, str]  # of visits' folders
    asked_for: tuple[int, ...]  # the keys of the visits that the change is about


def make_change(person: Person, changed: Changed, reporter: Reporter) -> list[Report]:
    """Gives the reports that it asks for. The person's rows are pending meanwhile, so no kill leaves one outdated."""
    update = prepare_change(person, changed, reporter)
    with ExitStack() as stack:
        batches = batches_of(person.home, person.record.id)
        summaries = [stack.enter_context(Summary.open(Clinic(out))) for out in batches]
        committed: list[Committed] = []
        for summary in summaries:
            summary.write(last_table(summary.out), pending={name_in(summary.out, person.home)})
            stack.callback(summary.follow, committed)
        committed.append(commit(update))
    return [update.reports[key].report for key in update.asked_for]


def prepare_change(person: Person, changed: Changed, reporter: Reporter) -> Update:
    """Raises unless all of it can be made."""
    try:
        return prepare(person, changed, reporter, {})
    except VisitFailed as failed:
        if failed.visit.key in changed.given or not isinstance(failed.error, EmadError):
            raise failed.error from None
        raise indirect_refusal(failed.visit, failed.error) from None


def indirect_refusal(visit: RecordedVisit, error: EmadError) -> ReportError:
    subject = f"The report of {visit_name(visit.date)} would have to be written again too"
    return ReportError(f"{subject}, and cannot be. {error}", error.code)


def prepare(person: Person, changed: Changed, reporter: Reporter, measurements: Measurements) -> Update:
    """Computes each report that is not up to date, each knowing the earlier ones.

    One that cannot be written again stays, and is marked, unless the change asks for it or alters what it rests on.
    `measurements` gains those that are made, so that another try need not make them again.
    """
    record, renames = _with_folders(person, changed.record)
    reports: dict[int, Rendered] = {}
    notes: dict[int, str] = {}
    sizes: dict[int, int] = {}  # of each report.json
    known: History = ()
    for visit in record.visits:
        key, given = visit.key, changed.given.get(visit.key, GivenFiles())
        before = next((each for each in person.record.visits if each.key == key), None)
        folder = person.home / (before or visit).folder
        old = stored_report(folder) if before else None
        try:
            if before is None:
                _check_folder(person, visit, renames)
                folder = person.home / ".none" if visit.folder in renames else folder
            measured = None
            if visit.scan and given.scan and _needs_measuring(visit.scan, given.scan, folder, reporter):
                source = (given.scan, visit.scan.series)
                measured = measurements[source] = measurements.get(source) or measure(*source, reporter)
                visit = _with_measured_scan(visit, measured, folder, old)
                record = record.with_visit(visit)
            known = history_with(known, record, visit, reporter)
            history = until(known, visit.date)
            reports[key] = ReportRenderer(record, visit, folder, old, given, measured, history, reporter).render()
        except ModelError:
            raise  # it would be the same for everyone
        except Exception as error:
            is_not_kept = isinstance(error, EmadError) and error.code in ("give_scan", "give_norms")
            is_asked_for = key in changed.given and not (is_not_kept and changed.keys)
            if is_asked_for or _rests_on(record, key) != _rests_on(person.record, key):
                raise VisitFailed(visit, error) from None
            cause = message_of(error, {person.home: person.home.name})
            notes[key] = f"This report could not be brought up to date. {cause}"
            reports |= {key: Rendered(old)} if old else {}
        if rendered := reports.get(key):
            known = inserted(known, own_visit(rendered.report))
            sizes[key] = len(rendered.files[JSON]) if rendered.files else (folder / JSON).stat().st_size
    if record != person.record:
        record = record.with_(revision=person.record.revision + 1)
    is_complete = all(each.has_its_formats for each in reports.values())
    model = reporter.identity if is_complete and not notes else ""
    listing = Listing.of(record, {key: each.report for key, each in reports.items()}, sizes, model, notes)
    return Update(person, record, reports, listing, renames, tuple(changed.given))


def commit(update: Update) -> Committed:
    home, before, record = update.before.home, update.before.record, update.record
    try:
        with locked(home) as staging:
            if stored_version(home) != update.before.version:
                raise ReportError(f"Another run of emad wrote to {home} meanwhile, and its work is kept.", "stale")
            _journal(update).commit(staging)
    except OSError as error:
        raise unwritable(home, error) from None
    emptied = [home / visit.folder for visit in before.visits if not record.visit_in(visit.folder)]
    for folder in emptied if record.visits else [*emptied, home]:
        with suppress(OSError):  # it holds other files too
            folder.rmdir()
    new_home = recovered(home)
    old_folders = {visit.key: home / visit.folder for visit in before.visits}
    folders = {old_folders[visit.key]: new_home / visit.folder for visit in record.visits if visit.key in old_folders}
    dates = frozenset(str(record.visit(key).date or "") for key in update.asked_for)
    return Committed(record.id or "", new_home, folders, dates)


def check_new_folders(person: Person, record: Record) -> None:
    record, renames = _with_folders(person, record)
    for visit in (visit for visit in record.visits if visit.key > person.record.last_key):
        _check_folder(person, visit, renames)


def _needs_measuring(scan: RecordedScan, path: Path, folder: Path, reporter: Reporter) -> bool:
    is_outdated = scan.segmenters != reporter.measured_by.checksums and not is_kept_measurement(path)
    return not scan.voxels or is_outdated or not (folder / MEASUREMENT).exists()


def _rests_on(record: Record, key: int) -> list[object]:
    """What the visit's report is written from. A lasting fact that is added later does not make a report false."""
    days = [visit.day for visit in record.visits if visit.key == key]
    visits = [visit for visit in record.visits if days and visit.day <= days[0]]
    return [
        record.id,
        *((v.date, record.as_visit(v).model_dump(exclude=_NOT_ITS_OWN), v.scan and v.scan.voxels) for v in visits),
    ]


def _with_measured_scan(
    visit: RecordedVisit, measured: "StoredMeasurement", folder: Path, old: Report | None
) -> RecordedVisit:
    if old and old.id is None and old.provenance.scan not in (None, measured.voxels_checksum):
        raise ReportError(f"{folder} holds the report of another scan. Choose another folder.")
    whose = Subject(fingerprints=measured.measurement.scan.subject.fingerprints)  # no date of a header reaches a JSON
    found = {"voxels": measured.voxels_checksum, "segmenters": measured.measured_by.checksums}
    return visit.with_(scan=visit.scan and visit.scan.with_(**found, subject=whose))


def _with_folders(person: Person, record: Record) -> tuple[Record, dict[str, str]]:
    """A folder that is named by its date follows a correction of that, as soon as the new name is free."""
    stored = {visit.key: visit for visit in person.record.visits}
    moving = [v for v in record.visits if v.key in stored and v.folder != HOME and v.date != stored[v.key].date]
    renames: dict[str, str] = {}

    def is_free(name: str) -> bool:
        return (name in renames or not (person.home / name).exists()) and name not in renames.values()

    while visit := next((visit for visit in moving if is_free(dated_folder(visit.date))), None):
        renames[visit.folder] = dated_folder(visit.date)
        record = record.with_visit(visit.with_(folder=renames[visit.folder]))
        moving.remove(visit)
    return record, renames


def _check_folder(person: Person, visit: RecordedVisit, renames: dict[str, str]) -> None:
    is_vacated = visit.folder in renames
    if not is_vacated:
        check_is_free(person.home / visit.folder)
    if visit.folder in renames.values() or (not is_vacated and person.record.visit_in(visit.folder)):
        raise ReportError(f"{person.home / visit.folder} holds another visit. Correct that one's date first.")


def _journal(update: Update) -> Journal:
    """The record goes first. Then each file in a folder belongs, at every moment, to the report.json beside it."""
    home, before, record = update.before.home, update.before.record, update.record
    journal = Journal(home)
    is_kept = bool(record.visits or record.deleted_rows)
    journal.put(RECORD, record.to_bytes() if is_kept else None)
    stored = {visit.key: visit for visit in before.visits}
    for visit in before.visits:
        if all(each.key != visit.key for each in record.visits):
            set_aside = sorted(path.name for path in (home / visit.folder).glob(_SET_ASIDE.format("[0-9a-f]" * 12)))
            for name in (*reversed(FILES), *set_aside):
                journal.remove(f"{visit.folder}/{name}")
    for visit in record.visits:
        if visit.key in stored and visit.key in update.reports and update.reports[visit.key].files:
            _replace_report(journal, stored[visit.key], visit, update.reports[visit.key])
    for old_name, new_name in update.renames.items():
        journal.move(old_name, new_name)
    for visit in record.visits:
        if visit.key not in stored:
            files = update.reports[visit.key].files
            for name in (name for name in FILES if name in files):
                journal.write(f"{visit.folder}/{name}", files[name])
    journal.put(LISTING, update.listing.model_dump_json().encode() if is_kept else None)
    if record.id != before.id and record.id and home.name == folder_name(before.id or ""):
        renamed = home.with_name(folder_name(record.id))
        if renamed.exists() and not renamed.samefile(home):
            raise ReportError(f"The folder {renamed.name} is taken. Choose another id.", variable="id")
        journal.write(RENAMED, renamed.name.encode())
    return journal


def _replace_report(journal: Journal, before: RecordedVisit, visit: RecordedVisit, new: Rendered) -> None:
    """The old files go, then report.json is replaced, then the new files come."""
    folder = journal.folder / before.folder
    check_nothing_is_lost(folder, stored_report(folder), new.report, new.files)  # once more, now that it is locked
    present = [name for name in FILES if (folder / name).exists()]
    # A mask or a measurement that stays the same is never touched, since it may be the only copy.
    given = (name for name in (LABELS, MEASUREMENT, DICOM_SOURCE) if name in present)
    staying = [name for name in given if (folder / name).read_bytes() == new.files.get(name)]
    going = [name for name in reversed(present) if name not in (JSON, *staying)]
    is_another_scan = (before.scan and before.scan.voxels) != (visit.scan and visit.scan.voxels)
    for name in sorted(going, key=lambda name: name != PDF):  # if a viewer holds the PDF, the report is still whole
        aside = _SET_ASIDE.format(checksum((folder / name).read_bytes())) if name == MEASUREMENT else ""
        if aside and is_another_scan and not (folder / aside).exists():
            journal.move(f"{before.folder}/{name}", f"{before.folder}/{aside}")
        else:
            journal.remove(f"{before.folder}/{name}")
    for name in FILES:
        if name in new.files and name not in staying:
            journal.write(f"{before.folder}/{name}", new.files[name])
