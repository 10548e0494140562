"""Options that several verbs share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from emad.core import device

Criteria = Annotated[
    Literal["nia-aa-2018", "nia-aa-2011", "aa-2024", "iwg-2", "iwg-2024"],
    typer.Option(help="The criteria for the cause."),
]
Cutoffs = Annotated[Path | None, typer.Option(help="Your laboratory's cut-offs, as TOML.")]
Norms = Annotated[Path | None, typer.Option(help="Your own norms, from `emad norms`.")]
Model = Annotated[Path | None, typer.Option(help="A model folder, in place of the shipped one.")]
Device = Annotated[device.Device, typer.Option(help="Where the networks run. auto takes a GPU that works.")]
Formats = Annotated[
    list[str] | None,
    typer.Option(
        "--format",
        metavar="pdf|dicom|measurement",
        help="Also write a PDF, a DICOM SEG and SR, or a measurement to give as the scan. May be repeated.",
    ),
]
