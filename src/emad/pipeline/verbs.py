"""The library's `report`: files in, a report folder out."""

import datetime
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from emad.core.device import Device
from emad.core.report import Framework, Report
from emad.outputs.folder import parse_formats
from emad.pipeline.job import Job
from emad.pipeline.settings import Place, Settings, optional_path
from emad.readers.clinical import read_visits


def report(
    scan: Place | None = None,
    *,
    out: Place,
    series: int | None = None,
    clinical: Place | None = None,
    id: str | None = None,
    date: datetime.date | str | None = None,
    values: Mapping[str, object] | Sequence[str] = (),
    prior: Place | None = None,
    labels: Place | None = None,
    formats: str | Iterable[str] = (),
    model: Place | None = None,
    criteria: Framework = "nia-aa-2018",
    cutoffs: Place | None = None,
    norms: Place | None = None,
    device: Device = "auto",
) -> Report:
    """Write a report folder, or raise an `EmadError` and write nothing.

    Args:
        scan: A T1-weighted MRI: an image file, DICOM as a folder or archive, or a report's measurement.npz.
        out: The report folder to write.
        series: The DICOM series number, in place of emad's choice.
        clinical: A table of clinical values, with a row for each visit. The report knows the person's earlier rows.
        id: The person's id, which chooses their rows in the table.
        date: Which of the person's visits in the table to report on; by default, the latest.
        values: Clinical values by name, or as "name=value". They override that visit's cells.
        prior: The same person's earlier report folder. It passes on all the visits that it knows.
        labels: The scan's labels.nii.gz, as the user corrected it.
        formats: "pdf", "dicom" and "measurement", to write beside the page. A PDF or DICOM that fails is left out,
            with a warning in the report.
        model: A model folder, in place of the shipped one.
        criteria: The criteria for the cause.
        cutoffs: A laboratory's cut-offs, as TOML.
        norms: Norms from `fit_norms`.
        device: Where the networks run. A GPU that cannot run gives way to the CPU.
    """
    settings = Settings.read(criteria, cutoffs, norms, model, device)
    if isinstance(values, Mapping):
        values = [f"{name}={'' if value is None else value}" for name, value in values.items()]
    chosen = None if date is None else str(date)
    (*earlier, visit), findings = read_visits(optional_path(clinical), id, values, settings.marker_units, chosen)
    job = Job(
        visit,
        tuple(findings),
        scan=optional_path(scan),
        series=series,
        prior=optional_path(prior),
        labels=optional_path(labels),
        formats=parse_formats(formats),
        earlier_rows=tuple(earlier),
    )
    return job.run(settings, Path(out))
