"""Keeping a batch's summary.csv and index.html in step with its reports and its last table, under a lock."""

import html
import logging
from collections.abc import Container, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from pydantic import BaseModel, ValidationError

from emad.catalogue.variables import STORED_ASSAYS
from emad.core.checksum import checksum
from emad.core.errors import ReportError
from emad.core.files import unwritable, write_to_disk
from emad.outputs.files import folder_name
from emad.outputs.index import INDEX, index, is_batch_folder
from emad.outputs.outcome import Outcome, columns_of, probability_cells, row_of, summary_bytes
from emad.store.clinic import APPS_BATCH, Clinic
from emad.store.report_folder import read_report
from emad.store.saved_summary import Move, SavedSummary
from emad.store.transaction import locked

logger = logging.getLogger(__name__)
SUMMARY = "summary.csv"
_STATE = ".emad-summary.json"
_WRITTEN = ".emad-summary.csv"  # emad's own cells, as it last wrote them


@dataclass(frozen=True)
class LastTable:
    """What became of the rows of the last table. A row that has a report names only its folder, and a note."""

    rows: Sequence[Outcome] = ()
    warnings: str = ""  # about the whole table
    name: str = ""  # its fingerprint
    moves: Sequence[Move] = ()  # since the summary was written


@dataclass(frozen=True)
class Committed:
    """A saved change to one person, as far as it concerns the rows of a batch's last table."""

    id: str
    home: Path  # their folder after it
    folders: dict[Path, Path]  # of each visit that stays, before and after
    dates: frozenset[str]  # of the visits that the change was about

    def applied_to(self, table: LastTable, out: Path) -> LastTable:
        """A row follows its report. One that was refused is settled, once its visit has been entered."""
        moves = {name_in(out, old): name_in(out, new) for old, new in self.folders.items() if out in old.parents}
        rows = []
        for row in table.rows:
            if row.status == "ok" and row.folder in moves:
                rows.append(replace(row, id=self.id, folder=moves[row.folder]))
            elif row.status == "ok" or row.id != self.id or row.date not in self.dates:
                rows.append(row)
        return replace(table, rows=rows, moves=[*table.moves, *((old, new, self.id) for old, new in moves.items())])


class _State(BaseModel):
    """What emad last wrote to summary.csv, by which its cells are told from a user's."""

    columns: list[str]  # all that were ever emad's in this folder
    checksums: list[str] = []  # of the cells in them; two while one table is replacing another
    plain_files: list[str] = []  # or else of the whole file, where it has nothing of a user's and so is _WRITTEN
    outcomes: Sequence[Outcome] = ()
    warnings: str = ""
    table: str = ""

    def to_bytes(self) -> bytes:
        of_reports = {"cells", "glance", "is_not_in_table", "batch"}
        return self.model_dump_json(exclude={"outcomes": {"__all__": of_reports}}).encode()


def check_batch_folder(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise ReportError(f"{out} is a file. Give a folder.")
    if not (out / SUMMARY).is_file() or checksum((out / SUMMARY).read_bytes()) not in _stored_state(out).plain_files:
        SavedSummary.read(out / SUMMARY)
    if (out / INDEX).exists() and not is_batch_folder(out):
        raise ReportError(f"{out / INDEX} was not written by emad batch. Move it, or choose another folder.")


def batches_of(home: Path, person_id: str | None) -> list[Path]:
    """The folders whose summaries list the person."""
    if person_id is None or home.name != folder_name(person_id):
        return []
    above = list(home.parents)[: 2 if APPS_BATCH.fullmatch(home.parent.name) else 1]
    return [out for out in above if is_batch_folder(out)]


def name_in(out: Path, folder: Path) -> str:
    return folder.relative_to(out).as_posix()


def last_table(out: Path) -> LastTable:
    state = _stored_state(out)
    return LastTable(state.outcomes, state.warnings, state.table)


def listed_outcomes(clinic: Clinic, table: LastTable, pending: Container[str] = ()) -> list[Outcome]:
    """The table's rows in its order, and then the other reports. Those of the `pending` people are about to change."""
    stored: dict[str, Outcome] = {}
    for person in clinic.people():
        for outcome in person.outcomes if person.is_filed else ():
            stored[outcome.folder] = outcome.as_pending() if person.home in pending else outcome
    outcomes = []
    for row in table.rows:
        report = stored.pop(row.folder, None)
        if row.status != "ok":
            outcomes.append(row if row.status == "pending" else replace(row, folder=""))
        elif report:
            outcomes.append(report.noting(row.note))
    first = next((place for place, outcome in enumerate(outcomes) if outcome.status == "ok"), None)
    if table.warnings and first is not None:  # they are said once, so that each row's own warnings stand out
        message = f"{outcomes[first].message} For every row: {table.warnings}"
        outcomes[first] = replace(outcomes[first], message=message.strip())
    return [*outcomes, *(outcome.outside_the_table for outcome in stored.values())]


@dataclass(frozen=True)
class Summary:
    clinic: Clinic
    staging: Path

    @classmethod
    @contextmanager
    def open(cls, clinic: Clinic) -> Iterator["Summary"]:
        """No other run writes to the batch's folder meanwhile. A new folder that stays empty is removed."""
        out, is_new = clinic.root, not clinic.root.exists()
        try:
            with ExitStack() as stack:
                try:
                    out.mkdir(parents=True, exist_ok=True)
                    staging = stack.enter_context(locked(out))
                except OSError as error:
                    raise unwritable(out, error) from None
                yield cls(clinic, staging)
        finally:
            if is_new:
                with suppress(OSError):
                    out.rmdir()

    @property
    def out(self) -> Path:
        return self.clinic.root

    def follow(self, changes: Sequence[Committed]) -> None:
        table = last_table(self.out)
        for change in changes:
            table = change.applied_to(table, self.out)
        self.write(table)

    def write(self, table: LastTable, pending: Container[str] = ()) -> list[Outcome]:
        """Gives the rows. It keeps what a user has added to summary.csv, also since this run began."""
        outcomes = listed_outcomes(self.clinic, table, pending)
        try:
            self._write_table(outcomes, table)
            self._put(INDEX, index(outcomes).encode())
        except OSError as error:
            raise unwritable(self.out, error) from None
        return outcomes

    def _write_table(self, outcomes: Sequence[Outcome], table: LastTable) -> None:
        path, state, own_columns = self.out / SUMMARY, _stored_state(self.out), columns_of(outcomes)
        content = summary_bytes(outcomes)
        found = checksum(path.read_bytes()) if path.is_file() else None
        columns = state.columns or list(columns_of(listed_outcomes(self.clinic, LastTable())))
        final = _State(
            columns=list(dict.fromkeys([*columns, *own_columns])),
            plain_files=[checksum(content)],
            outcomes=table.rows,
            warnings=table.warnings,
            table=table.name,
        )
        # A kill may leave either table, so the state first fits both.
        either = final.model_copy(update={"plain_files": [*filter(None, [found]), *final.plain_files]})
        if found and found not in state.plain_files:
            saved, own = SavedSummary.read(path), SavedSummary(own_columns, [row_of(each) for each in outcomes])
            as_found, as_written = saved.checksum_of(columns), own.checksum_of(own_columns)
            if saved.rows and not (saved.is_utf8 and self._is_unchanged(saved, state, columns)):
                self._keep_a_copy()
            carried = saved.after(table.moves).carried_into(own, columns).to_bytes()
            if carried != content:
                final.checksums, final.plain_files = [as_written], []
            fitting = [name for name in final.columns if name in columns or name not in saved.columns]
            both = {"columns": fitting, "checksums": [as_found, as_written], "plain_files": []}
            either = final.model_copy(update=both)
            content = carried
        self._put(_STATE, either.to_bytes())
        self._put(SUMMARY, content)
        if final.plain_files:
            self._put(_WRITTEN, content)
        self._put(_STATE, final.to_bytes())

    def _is_unchanged(self, saved: SavedSummary, state: _State, columns: Sequence[str]) -> bool:
        """Whether emad's own cells are as it wrote them."""
        if state.plain_files:
            return saved.checksum_of(columns) == SavedSummary.read(self.out / _WRITTEN).checksum_of(columns)
        if state.checksums:
            return saved.checksum_of(columns) in state.checksums
        return self._fits_its_reports(saved, columns)

    def _fits_its_reports(self, saved: SavedSummary, own_columns: Sequence[str]) -> bool:
        """Whether a table of emad 0.2, which kept no state, still has the cells that emad wrote.

        They are found again in each row's report or, for a row without one, in index.html. Its probabilities were
        the model's own, before the criteria.
        """
        reported = {}
        for outcome in (each for person in self.clinic.people() for each in person.outcomes if each.status == "ok"):
            estimate = read_report(self.out / outcome.folder).diagnosis.probabilities
            row = row_of(replace(outcome, cells={**outcome.cells, **probability_cells(estimate)}))
            reported[row["id"]] = row
        page = html.unescape((self.out / INDEX).read_text("utf-8", "replace")) if is_batch_folder(self.out) else ""
        for row in (row for row in saved.rows if "status" in row):
            cells = {name: cell for name, cell in row.items() if name in own_columns}
            if cells.get("csf_assay") in STORED_ASSAYS:
                cells["csf_assay"] = STORED_ASSAYS[cells["csf_assay"]]
            if row["status"] == "ok":
                of_report = reported.get(row.get("id", ""), {})
                fits = cells == {name: cell for name, cell in of_report.items() if name in saved.columns}
            else:
                shown = f"No report: {row['status']}.</b> {row.get('message', '')}</td>"
                fits = cells.keys() <= {"id", "status", "message"} and shown in page
            if not fits:
                return False
        return True

    def _keep_a_copy(self) -> None:
        """A change in one of emad's own cells cannot be carried into the new table."""
        content = (self.out / SUMMARY).read_bytes()
        for number in count(1):
            copy = self.out / f"summary-edited-{number}.csv"
            if not copy.exists():
                self._put(copy.name, content)
                logger.warning("Warning: emad's own cells in %s may have been changed. A copy is %s.", SUMMARY, copy)
            if copy.read_bytes() == content:
                return

    def _put(self, name: str, content: bytes) -> None:
        write_to_disk(self.staging / name, [content])
        (self.staging / name).replace(self.out / name)


def _stored_state(out: Path) -> _State:
    """Emad 0.2 kept none. Its columns are those that the reports would fill."""
    try:
        return _State.model_validate_json((out / _STATE).read_bytes())
    except (OSError, ValidationError):
        return _State(columns=[])
