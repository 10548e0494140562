"""Options that several commands share, and the hint that names an option after a message that calls for it."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from emad.core import device
from emad.core.errors import Code

Criteria = Annotated[
    Literal["nia-aa-2018", "nia-aa-2011", "aa-2024", "iwg-2", "iwg-2024"] | None,
    typer.Option(help="The criteria for the cause; by default those last chosen for the person, or nia-aa-2018."),
]
Cutoffs = Annotated[Path | None, typer.Option(help="Your laboratory's cut-offs, as TOML.")]
Dictionary = Annotated[Path | None, typer.Option(help="For a raw REDCap export: the project's data dictionary.")]
Norms = Annotated[Path | None, typer.Option(help="Your own norms, from `emad norms`.")]
Model = Annotated[Path | None, typer.Option(help="A model folder, in place of the shipped one.")]
Device = Annotated[device.Device, typer.Option(help="Where a pretrained decoder runs, if the model has one.")]
Formats = Annotated[
    list[str] | None,
    typer.Option(
        "--format",
        metavar="pdf|dicom",
        help="Also write a PDF, or a DICOM SEG and SR. May be repeated.",
    ),
]

_OPTIONS: dict[Code | None, str] = {
    "choose_series": "--series",
    "give_cutoffs": "--cutoffs",
    "give_labels": "--labels",
    "give_norms": "--norms",
    "no_dicom_output": "--format dicom",
}


def with_option(message: str, code: Code | None) -> str:
    """The library names no option, since the app shows its messages too."""
    return f"{message} The option is {_OPTIONS[code]}." if code in _OPTIONS else message
