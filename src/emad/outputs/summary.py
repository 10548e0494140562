"""A batch's summary.csv and index.html."""

import csv
import io
import tempfile
from collections.abc import Sequence
from pathlib import Path

from emad.core.cells import inert
from emad.core.errors import ReportError
from emad.outputs.folder import PARTIAL
from emad.outputs.index import index
from emad.outputs.outcome import Outcome

COLUMNS = ("id", "status", "message", "stage", "p_cn", "p_mci", "p_dementia", "A", "T", "N", "confidence")
_BEGINNINGS = {"summary.csv": ",".join(COLUMNS), "index.html": "<!doctype html>\n<!-- emad batch -->"}


def check_batch_folder(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise ReportError(f"{out} is a file. Give a folder.")
    for name, beginning in _BEGINNINGS.items():
        if (path := out / name).exists() and not (path.is_file() and path.read_bytes().startswith(beginning.encode())):
            raise ReportError(f"{path} was not written by emad batch. Move it, or choose another folder.")


def write_summary(out: Path, outcomes: Sequence[Outcome]) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=out) as aside:
            for name, pieces in (("summary.csv", [_csv(outcomes)]), ("index.html", index(out, outcomes))):
                with (Path(aside) / name).open("w", encoding="utf-8", newline="") as file:
                    file.writelines(pieces)
                (Path(aside) / name).replace(out / name)
    except OSError as error:
        raise ReportError(f"{out} cannot be written ({error.strerror}).") from None


def _csv(outcomes: Sequence[Outcome]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, dict.fromkeys([*COLUMNS, *(name for each in outcomes for name in each.cells)]))
    writer.writeheader()
    for each in outcomes:
        row = {"id": each.id, "status": each.status, "message": each.message, **each.cells}
        writer.writerow({name: _text(cell) for name, cell in row.items()})
    return text.getvalue()


def _text(cell: float | str) -> str:
    return inert(cell) if isinstance(cell, str) else f"{cell:.10g}"
