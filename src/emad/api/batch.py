"""The library's `batch`: a report for every row of a table."""

import logging
from collections.abc import Callable, Iterable
from pathlib import Path

from emad.cohorts.manifest import manifest_rows
from emad.core.device import Device
from emad.core.errors import EmadError
from emad.core.files import StrPath
from emad.core.report import Framework
from emad.outputs.files import parse_formats
from emad.outputs.outcome import Outcome
from emad.pipeline.choices import Choices
from emad.pipeline.reporter import Reporter
from emad.readers.tables.table_visits import read_rows
from emad.store.batch import BatchPlan, run_batch
from emad.store.clinic import Clinic

logger = logging.getLogger(__name__)


def batch(
    table: StrPath,
    *,
    out: StrPath,
    dictionary: StrPath | None = None,
    dry_run: bool = False,
    formats: str | Iterable[str] = (),
    model: StrPath | None = None,
    criteria: Framework | None = None,
    cutoffs: StrPath | None = None,
    norms: StrPath | None = None,
    device: Device = "auto",
    workers: int = 1,
    on_outcome: Callable[[Outcome], object] | None = None,
) -> list[Outcome]:
    """Write a report folder for each row of a table, with summary.csv and index.html. Gives each row's outcome.

    One bad case does not stop the rest. A fault of the table, the settings or `out` raises an `EmadError`.

    Args:
        table: A row for each visit, with an id and optionally a scan's path; or a cohort file. Rows with one id are
            one person's visits: each needs its date, and its report knows the earlier ones, also those in `out`.
        out: The batch's folder. Reports in it that are up to date are kept.
        dictionary: The REDCap project's data dictionary, which explains the codes of a raw export.
        dry_run: Write nothing, and give each visit's row, its scan and what would change as the outcome's message.
        formats: "pdf" and "dicom", to write beside each page. A row with no DICOM scan gets no DICOM files.
        model: A model folder, in place of the shipped one.
        criteria: The criteria for the cause. By default, those that were last chosen for each visit, or NIA-AA 2018.
        cutoffs: A laboratory's cut-offs, as TOML.
        norms: Norms from `fit_norms`.
        device: Where a pretrained decoder runs. The shipped model runs on the CPU.
        workers: How many people to work on at once, each in a process of its own. The results are the same.
        on_outcome: Called with each row's outcome as soon as it is known. If it raises, the run stops as at Ctrl-C.
    """
    choices, reporter, wanted = Choices.read(criteria, cutoffs, norms), Reporter(model, device), parse_formats(formats)
    if workers < 1:
        raise EmadError(f"A batch needs at least 1 worker, and was given {workers}.")
    path, clinic = Path(table), Clinic(Path(out), keeps_listings=not dry_run)
    markers = clinic.marker_units() | choices.marker_units
    is_cohort = path.suffix.lower() == ".jsonl"
    rows, findings = manifest_rows(path) if is_cohort else read_rows(path, markers, dictionary=dictionary)
    for finding in findings:
        logger.info("%s: %s", finding.severity.title(), finding.message)
    plan = BatchPlan(clinic, rows, findings, path.name, choices, wanted)
    return plan.previews() if dry_run else run_batch(plan, reporter, 0 if workers == 1 else workers, on_outcome)
