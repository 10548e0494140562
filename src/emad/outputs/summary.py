"""A batch's summary.csv and index.html, which never show a report other than the one in its folder."""

import html
import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from pydantic import BaseModel, ValidationError

from emad.catalogue.variables import STORED_ASSAYS
from emad.core.cells import SUMMARY_COLUMNS, inert
from emad.core.errors import ReportError
from emad.core.files import write_to_disk
from emad.core.report import Report
from emad.outputs.folder import JSON, PAGE, read_report, unwritable
from emad.outputs.index import index
from emad.outputs.lock import locked
from emad.outputs.outcome import DATED_FOLDER, Outcome, folder_name, probability_cells
from emad.outputs.saved_summary import SavedSummary

logger = logging.getLogger(__name__)
SUMMARY, INDEX = "summary.csv", "index.html"
_RECORD = ".emad-summary.json"
_INDEX_MARK = b"<!-- emad batch -->"


class _Record(BaseModel):
    """What emad last wrote to summary.csv, by which its cells are told from a user's."""

    columns: list[str]  # all that were ever emad's in this folder
    checksums: list[str] = []  # of the cells in them; two while one table is replacing another
    outcomes: list[Outcome] = []  # without their cells


def check_batch_folder(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise ReportError(f"{out} is a file. Give a folder.")
    SavedSummary.read(out / SUMMARY)
    if (out / INDEX).exists() and not _is_batch_folder(out):
        raise ReportError(f"{out / INDEX} was not written by emad batch. Move it, or choose another folder.")


@dataclass(frozen=True)
class Summary:
    out: Path
    staging: Path

    @classmethod
    @contextmanager
    def open(cls, out: Path) -> Iterator["Summary"]:
        """No other run writes to the batch's folder meanwhile. A new folder that stays empty is removed."""
        is_new = not out.exists()
        try:
            with ExitStack() as stack:
                try:
                    out.mkdir(parents=True, exist_ok=True)
                    staging = stack.enter_context(locked(out))
                except OSError as error:
                    raise unwritable(out, error) from None
                yield cls(out, staging)
        finally:
            if is_new:
                with suppress(OSError):
                    out.rmdir()

    def write(self, outcomes: Sequence[Outcome]) -> None:
        """Keeps what a user has added to summary.csv, also since this run began."""
        try:
            write_to_disk(self.staging / INDEX, (piece.encode() for piece in index(self.out, outcomes)))
            self._write_table(outcomes)
            (self.staging / INDEX).replace(self.out / INDEX)
        except OSError as error:
            raise unwritable(self.out, error) from None

    def stored_outcomes(self, except_in: Iterable[Path] = ()) -> list[Outcome]:
        """A row for each report in the batch, but for those in these folders."""
        found = [*self.out.glob(f"*/{JSON}"), *self.out.glob(f"*/{DATED_FOLDER}/{JSON}")]
        folders = sorted({path.parent for path in found} - set(except_in))
        return [outcome for folder in folders if (outcome := _stored_outcome(self.out, folder))]

    def last_outcomes(self) -> list[Outcome]:
        """The rows that were last written, with the cells of the reports as they are now."""
        stored = {outcome.folder: outcome for outcome in self.stored_outcomes()}
        by_visit = {outcome.visit: folder for folder, outcome in stored.items()}
        outcomes = []
        for last in self._record().outcomes:
            now = stored.pop(last.folder or by_visit.get(last.visit) or folder_name(last.id), None)
            if last.status != "ok":
                outcomes.append(replace(last, folder=now.folder) if now else last)
            elif now:
                outcomes.append(replace(now, message=last.message))
        return [*outcomes, *stored.values()]

    def _write_table(self, outcomes: Sequence[Outcome]) -> None:
        saved, record, own = SavedSummary.read(self.out / SUMMARY), self._record(), _table(outcomes)
        found, written = saved.checksum_of(record.columns), own.checksum_of(own.columns)
        is_unchanged = found in record.checksums if record.checksums else self._fits_its_reports(saved, record.columns)
        if saved.rows and not (is_unchanged and saved.is_utf8):
            self._keep_a_copy()
        columns = list(dict.fromkeys([*record.columns, *own.columns]))
        users_columns = set(saved.columns) - set(record.columns)

        # A kill may leave either table, so the record first fits both.
        either = _Record(
            columns=[name for name in columns if name not in users_columns],
            checksums=[found, written],
            outcomes=[replace(outcome, cells={}) for outcome in outcomes],
        )
        self._put(_RECORD, either.model_dump_json().encode())
        self._put(SUMMARY, saved.carried_into(own, record.columns).to_bytes())
        final = _Record(columns=columns, checksums=[written], outcomes=either.outcomes)
        self._put(_RECORD, final.model_dump_json().encode())

    def _record(self) -> _Record:
        """Where there is none, as in a folder of emad 0.2, emad's columns are those that the reports would fill."""
        try:
            return _Record.model_validate_json((self.out / _RECORD).read_bytes())
        except (FileNotFoundError, ValidationError):
            return _Record(columns=list(_table(self.stored_outcomes()).columns))

    def _fits_its_reports(self, saved: SavedSummary, own_columns: Sequence[str]) -> bool:
        """Whether a table of emad 0.2, which kept no record, still has the cells that emad wrote.

        They are found again in each row's report or, for a row without one, in index.html. Its probabilities were
        the model's own, before the criteria.
        """
        outcomes = []
        for outcome in self.stored_outcomes():
            estimate = read_report(self.out / outcome.folder).diagnosis.probabilities
            outcomes.append(replace(outcome, cells={**outcome.cells, **probability_cells(estimate)}))
        reported = {row["id"]: row for row in _table(outcomes).rows}
        page = html.unescape((self.out / INDEX).read_text("utf-8", "replace")) if _is_batch_folder(self.out) else ""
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


@contextmanager
def updating_summary(folder: Path, report: Report) -> Iterator[None]:
    """While a single report is written again: if it is one of a batch, the batch's summary follows it."""
    folder = folder.resolve()
    out = _batch_of(folder, report.id)
    if report.id is None or out is None:
        yield
        return
    with Summary.open(out) as summary:
        outcomes, pending = summary.last_outcomes(), Outcome.pending(report.id, report.date, _name(out, folder))
        is_its_row = [(each.folder or folder_name(each.id)) == pending.folder for each in outcomes]
        place = is_its_row.index(True) if any(is_its_row) else len(outcomes)
        before, after = outcomes[:place], outcomes[place + 1 :]
        summary.write([*before, pending, *after])
        try:
            yield
        finally:
            summary.write([*before, _stored_outcome(out, folder) or pending, *after])


def refresh_summary(folder: Path, person: str) -> None:
    """After the person's report in `folder` was moved or deleted: if it was one of a batch, the summary follows."""
    if out := _batch_of(folder.resolve(), person):
        with Summary.open(out) as summary:
            summary.write(summary.last_outcomes())


def _batch_of(folder: Path, person: str | None) -> Path | None:
    out = next((out for out in folder.parents[:2] if _is_folder_of(person, out, folder)), None)
    return out if out and _is_batch_folder(out) else None


def stored_visits(home: Path, person: str) -> dict[Path, Report]:
    """The person's reports in their folder of a batch, by the folder that holds each."""
    found = {}
    for folder in (home, *sorted(home.glob(DATED_FOLDER))):
        with suppress(ReportError):
            found[folder] = read_report(folder)
    return {folder: report for folder, report in found.items() if report.id == person}


def _is_folder_of(person: str | None, out: Path, folder: Path) -> bool:
    """Whether a batch in `out` would give this folder to one of the person's visits."""
    home = out / folder_name(person or "")
    return person is not None and (folder == home or (folder.parent == home and folder.match(DATED_FOLDER)))


def _name(out: Path, folder: Path) -> str:
    return folder.relative_to(out).as_posix()


def _is_batch_folder(out: Path) -> bool:
    if not (out / INDEX).is_file():
        return False
    with (out / INDEX).open("rb") as file:
        return _INDEX_MARK in file.read(100)


def _stored_outcome(out: Path, folder: Path) -> Outcome | None:
    """None unless the folder holds a report, and has the name that a batch would give it."""
    try:
        report = read_report(folder)
    except ReportError:
        return None
    if report.id is None or not _is_folder_of(report.id, out, folder):
        return None
    name = _name(out, folder)
    return Outcome.of(report, name) if (folder / PAGE).exists() else Outcome.pending(report.id, report.date, name)


def _table(outcomes: Sequence[Outcome]) -> SavedSummary:
    rows = [
        {"id": each.id, "status": each.status, "message": each.message, **each.place_cells, **each.cells}
        for each in outcomes
    ]
    columns = list(dict.fromkeys([*SUMMARY_COLUMNS, *(name for row in rows for name in row)]))
    return SavedSummary(columns, [{name: _text(cell) for name, cell in row.items() if cell != ""} for row in rows])


def _text(cell: float | str) -> str:
    return inert(cell) if isinstance(cell, str) else f"{cell:.10g}"
