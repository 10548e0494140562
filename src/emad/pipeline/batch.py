"""The library's `batch`: a report for every row of a table."""

import datetime
import logging
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from emad.cohorts.manifest import manifest_rows
from emad.core.device import Device
from emad.core.errors import EmadError
from emad.core.evidence import Finding
from emad.core.report import Framework
from emad.outputs.folder import parse_formats
from emad.outputs.lock import remove_leftovers
from emad.outputs.outcome import Outcome, warnings_text
from emad.outputs.summary import Summary, check_batch_folder
from emad.pipeline.batch_rows import SHARED_SCAN, BatchRow, Person
from emad.pipeline.settings import Place, Settings
from emad.pipeline.visit_folders import visit_folders
from emad.pipeline.workers import Processes, ThisProcess, WorkerDied
from emad.readers.rows import Row, read_rows

logger = logging.getLogger(__name__)
OnOutcome = Callable[[Outcome], object]
_WORKER_DIED = "Its worker was ended twice, perhaps for lack of memory. Run again, with fewer workers."


def batch(
    table: Place,
    *,
    out: Place,
    dry_run: bool = False,
    formats: str | Iterable[str] = (),
    model: Place | None = None,
    criteria: Framework = "nia-aa-2018",
    cutoffs: Place | None = None,
    norms: Place | None = None,
    device: Device = "auto",
    workers: int = 1,
    on_outcome: OnOutcome | None = None,
) -> list[Outcome]:
    """Write a report folder for each row of a table, with summary.csv and index.html. Gives each row's outcome.

    One bad case does not stop the rest. A fault of the table, the settings or `out` raises an `EmadError`.

    Args:
        table: A row for each visit, with an id and optionally a scan's path; or a cohort file. Rows with one id are
            one person's visits: each needs its date, and its report knows the earlier ones.
        out: The batch's folder. Reports in it that are up to date are kept.
        dry_run: Write nothing, and give each visit's row and scan as the outcome's message.
        formats: "pdf" and "dicom", to write beside each page. A row with no DICOM scan gets no DICOM files.
        model: A model folder, in place of the shipped one.
        criteria: The criteria for the cause.
        cutoffs: A laboratory's cut-offs, as TOML.
        norms: Norms from `fit_norms`.
        device: Where the networks run. A GPU that cannot run gives way to the CPU.
        workers: How many people to work on at once, each in a process of its own. The results are the same.
        on_outcome: Called with each row's outcome as soon as it is known. If it raises, the run stops as at Ctrl-C.
    """
    settings, wanted = Settings.read(criteria, cutoffs, norms, model, device), parse_formats(formats)
    rows, findings = _rows(Path(table), settings)
    return run_rows(
        rows,
        findings,
        out=Path(out),
        settings=settings,
        formats=wanted,
        dry_run=dry_run,
        workers=workers,
        on_outcome=on_outcome,
    )


def run_rows(
    rows: Sequence[Row],
    findings: Sequence[Finding],
    *,
    out: Path,
    settings: Settings,
    formats: frozenset[str],
    dry_run: bool = False,
    workers: int = 1,
    on_outcome: OnOutcome | None = None,
) -> list[Outcome]:
    """`batch`, for a table that has been read. `findings` are about the whole table."""
    if workers < 1:
        raise EmadError(f"A batch needs at least 1 worker, and was given {workers}.")
    check_batch_folder(out)
    for finding in findings:
        logger.info("%s: %s", finding.severity.title(), finding.message)
    if dry_run:
        return [row.preview() for row in _in_table_order(_people(rows, findings, formats, out))]
    with Summary.open(out) as summary:
        settings.check_model()
        outcomes = _run(_people(rows, findings, formats, out), findings, summary, settings, workers, on_outcome)
        remove_leftovers(out)
    return outcomes


def _rows(table: Path, settings: Settings) -> tuple[list[Row], list[Finding]]:
    return manifest_rows(table) if table.suffix.lower() == ".jsonl" else read_rows(table, settings.marker_units)


def _people(rows: Sequence[Row], findings: Sequence[Finding], formats: frozenset[str], out: Path) -> list[Person]:
    uses = Counter((row.scan.resolve(), row.series) for row in rows if row.scan)
    numbers_by_id: dict[str, list[int]] = {}
    for number, row in enumerate(rows):
        numbers_by_id.setdefault(row.id, []).append(number)
    people = []
    for numbers in numbers_by_id.values():
        numbers.sort(key=lambda number: rows[number].date or datetime.date.min)
        visits, own_rows = [rows[number] for number in numbers], []
        for number, row, folder in zip(numbers, visits, visit_folders(out, visits), strict=True):
            shared = [SHARED_SCAN] if row.scan and uses[row.scan.resolve(), row.series] > 1 else []
            own_rows.append(BatchRow(number, row, (*row.findings, *findings, *shared), findings, formats, out, folder))
        people.append(Person(own_rows))
    return people


def _in_table_order(people: Iterable[Person]) -> list[BatchRow]:
    return sorted((row for person in people for row in person.remaining), key=lambda row: row.number)


def _run(
    people: list[Person],
    table_findings: Sequence[Finding],
    summary: Summary,
    settings: Settings,
    workers: int,
    on_outcome: OnOutcome | None,
) -> list[Outcome]:
    """Rows are marked pending before their reports change, so that no kill leaves the summary out of date."""
    rows = _in_table_order(people)
    others = _reports_of_other_tables(summary, [row.folder for row in rows])
    outcomes = [row.pending() for row in rows]

    def record(number: int, outcome: Outcome) -> None:
        outcomes[number] = outcome
        done = sum(each.status != "pending" for each in outcomes)
        logger.info("%d/%d %s: %s %s", done, len(outcomes), outcome.visit, outcome.status, outcome.message)
        if on_outcome:
            on_outcome(outcome)

    for person in people:
        for number, outcome in person.skip_finished_rows(settings):
            record(number, outcome)
    waiting = [person for person in people if person.remaining]
    if waiting:
        summary.write([*_with_table_warnings(outcomes, table_findings), *others])
    try:
        with closing(_workers(settings, workers, len(waiting))) as pool:
            for number, outcome in _written(waiting, pool):
                record(number, outcome)
    finally:
        outcomes = _with_table_warnings(outcomes, table_findings)
        summary.write([*outcomes, *others])
    return outcomes


def _with_table_warnings(outcomes: list[Outcome], findings: Sequence[Finding]) -> list[Outcome]:
    """They are said once, by the first row that has a report, so that each row's own warnings stand out."""
    first = next((outcome for outcome in outcomes if outcome.status == "ok"), None)
    warnings = warnings_text(findings)
    if first is None or not warnings:
        return outcomes
    told = replace(first, message=f"{first.message} For every row: {warnings}".strip())
    return [told if outcome is first else outcome for outcome in outcomes]


def _workers(settings: Settings, wanted: int, people: int) -> ThisProcess | Processes:
    if wanted == 1 or people == 0:
        return ThisProcess(settings)
    import torch  # here, so that bad input is refused before it has loaded

    return Processes(settings, min(wanted, people), torch.get_num_threads())


def _written(people: Sequence[Person], pool: ThisProcess | Processes) -> Iterator[tuple[int, Outcome]]:
    """Each remaining row's number and outcome, once it is saved. No person has two rows in hand at once."""
    waiting, unfinished = deque(range(len(people))), len(people)
    while unfinished:
        while waiting and pool.has_room:
            place = waiting.popleft()
            pool.start(place, people[place].next_row.compute)
        for place, computed in pool.finished():
            person = people[place]
            if isinstance(computed, WorkerDied):
                computed = person.next_row.failed(_WORKER_DIED)
            yield person.finish_row(computed)
            if person.remaining:
                waiting.appendleft(place)
            else:
                unfinished -= 1


def _reports_of_other_tables(summary: Summary, folders: list[Path]) -> list[Outcome]:
    others = summary.stored_outcomes(except_in=folders)
    if others:
        logger.warning(
            "Warning: reports in %s that this table does not have stay in its summary, until you move them: %d.",
            summary.out,
            len(others),
        )
    return [replace(each, message=f"Not in the table of the last run. {each.message}".strip()) for each in others]
