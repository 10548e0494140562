"""The library's `report`: files in, a report folder out."""

import datetime
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from emad.core.device import Device
from emad.core.errors import ReportError, ScanError
from emad.core.files import StrPath
from emad.core.report import Framework, Report
from emad.outputs.files import parse_formats
from emad.pipeline.choices import Choices
from emad.pipeline.reporter import Reporter
from emad.readers.tables.cell_values import parse_id
from emad.readers.tables.table_visits import read_visits
from emad.store.changes import GivenFiles
from emad.store.given_scans import given_scan
from emad.store.person import Person
from emad.store.report_folder import read_report
from emad.store.single_report import SingleReport, prior_history
from emad.store.update import make_change


def report(
    scan: StrPath | None = None,
    *,
    out: StrPath,
    series: int | None = None,
    clinical: StrPath | None = None,
    dictionary: StrPath | None = None,
    id: str | None = None,
    date: datetime.date | str | None = None,
    values: Mapping[str, object] | Sequence[str] = (),
    prior: StrPath | None = None,
    labels: StrPath | None = None,
    formats: str | Iterable[str] = (),
    model: StrPath | None = None,
    criteria: Framework | None = None,
    cutoffs: StrPath | None = None,
    norms: StrPath | None = None,
    device: Device = "auto",
) -> Report:
    """Write a report folder, or raise an `EmadError` and write nothing.

    Args:
        scan: A T1-weighted MRI: an image file, DICOM as a folder or archive, or a report's measurement.npz.
        out: The report folder to write.
        series: The DICOM series number, in place of emad's choice.
        clinical: A table of clinical values, with a row for each visit. The report knows the person's earlier rows.
        dictionary: The REDCap project's data dictionary, which explains the codes of a raw export.
        id: The person's id, which chooses their rows in the table.
        date: Which of the person's visits in the table to report on; by default, the latest.
        values: Clinical values by name, or as "name=value". They override that visit's cells.
        prior: The same person's earlier report folder. It passes on all the visits that it knows.
        labels: The scan's labels.nii.gz, as the user corrected it.
        formats: "pdf" and "dicom", to write beside the page. One that fails is left out, with a warning in the report.
        model: A model folder, in place of the shipped one.
        criteria: The criteria for the cause. By default, those that were last chosen for this visit, or NIA-AA 2018.
        cutoffs: A laboratory's cut-offs, as TOML.
        norms: Norms from `fit_norms`.
        device: Where a pretrained decoder runs. The shipped model runs on the CPU.
    """
    choices, reporter, wanted = Choices.read(criteria, cutoffs, norms), Reporter(model, device), parse_formats(formats)
    if isinstance(values, Mapping):
        values = [f"{name}={'' if value is None else value}" for name, value in values.items()]
    table, chosen = _optional(clinical), None if date is None else str(date)
    stored, _ = Person.around(Path(out).resolve(), parse_id(id)) if id else (None, "")
    markers = (stored.record.marker_units if stored else {}) | choices.marker_units
    rows = read_visits(table, id, values, markers, chosen, dictionary)
    files, folder = GivenFiles(_optional(scan), _optional(labels), takes_edited_mask=False), Path(out)
    if files.scan is None and series is not None:
        raise ScanError("A series was named, and no scan was given.")
    if files.scan and not files.scan.exists():
        raise ScanError(f"{files.scan} does not exist.")
    if prior is not None and Path(prior).resolve() == folder.resolve():
        raise ReportError("The new report would replace the prior one. Choose another folder.")
    history = () if prior is None else prior_history(read_report(Path(prior)), rows.visit)
    person, name = Person.around(folder.resolve(), rows.visit.id)
    recorded = given_scan(files.scan, series, folder) if files.scan else None
    change = SingleReport(folder, name, rows, files, recorded, history, choices, wanted)
    reporter.check(choices)
    (written,) = make_change(person, change.applied_to(person.record), reporter)
    return written


def _optional(place: StrPath | None) -> Path | None:
    return None if place is None else Path(place)
