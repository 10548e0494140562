"""`emad report`: write one report, from a scan, clinical values or both, and print its result."""

import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import emad
from emad.cli.options import Criteria, Cutoffs, Device, Dictionary, Formats, Model, Norms, with_option

if TYPE_CHECKING:
    from emad.core.report import Report


def report(
    out: Annotated[Path, typer.Option(help="The report folder to write.")],
    scan: Annotated[
        Path | None,
        typer.Argument(help="A T1-weighted MRI: NIfTI, MGZ, NRRD, PAR/REC, or DICOM as a folder, zip or tar."),
    ] = None,
    series: Annotated[int | None, typer.Option(help="The DICOM series number, in place of emad's choice.")] = None,
    clinical: Annotated[Path | None, typer.Option(help="A table of clinical values: CSV, TSV, XLSX or JSON.")] = None,
    dictionary: Dictionary = None,
    person: Annotated[str | None, typer.Option("--id", help="The person's id, and their rows in the table.")] = None,
    date: Annotated[
        str | None,
        typer.Option(metavar="YYYY-MM-DD", help="Which of their visits in the table; by default the latest."),
    ] = None,
    values: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="One value, such as mmse=27.")
    ] = None,
    prior: Annotated[
        Path | None, typer.Option(help="The same person's earlier report folder, with all the visits that it knows.")
    ] = None,
    labels: Annotated[Path | None, typer.Option(help="The scan's labels.nii.gz, as you corrected it.")] = None,
    formats: Formats = None,
    criteria: Criteria = None,
    cutoffs: Cutoffs = None,
    norms: Norms = None,
    model: Model = None,
    device: Device = "auto",
) -> None:
    """Write a report from a scan, clinical values, or both."""
    if scan and scan.is_file():
        _import_nibabel_alone()
    written = emad.report(
        scan,
        out=out,
        series=series,
        clinical=clinical,
        dictionary=dictionary,
        id=person,
        date=date,
        values=values or (),
        prior=prior,
        labels=labels,
        formats=formats or (),
        criteria=criteria,
        cutoffs=cutoffs,
        norms=norms,
        model=model,
        device=device,
    )
    announce(written, out)


def _import_nibabel_alone() -> None:
    """It would load pydicom, for a NIfTI extension that emad never reads, and that takes a tenth of a report's time."""
    if "pydicom" not in sys.modules:
        sys.modules["pydicom"] = None  # type: ignore[assignment]
        try:
            import_module("nibabel")
        finally:
            del sys.modules["pydicom"]


def announce(written: "Report", out: Path) -> None:
    for finding in written.findings:
        typer.echo(f"{finding.severity.title()}: {with_option(finding.message, finding.code)}", err=True)
    typer.echo(f"{written.diagnosis.summary}.")
    if written.unread:
        typer.echo(f"Not read, though filled for this person: {', '.join(written.unread)}.")
    markers = ", ".join(f"{group} {status}" for group, status in written.biomarkers)
    typer.echo(f"Confidence in the stage: {written.diagnosis.confidence}. {markers}. Open {out / 'report.html'}")
