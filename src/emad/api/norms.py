"""Norms from the reports of a user's own healthy controls."""

import datetime
from collections.abc import Sequence
from pathlib import Path

from emad.anatomy.norms import Control, Norms
from emad.catalogue.structures import with_totals
from emad.core.errors import ReportError
from emad.core.files import StrPath
from emad.core.report import Report
from emad.store.report_folder import read_report


def fit_norms(reports: Sequence[StrPath], out: StrPath) -> Norms:
    """Fit norms on the report folders of controls, and write them to a new JSON file.

    A person with several reports counts once, by the first that has a scan.
    """
    if Path(out).exists():
        raise ReportError(f"{out} exists already. Choose another name.")
    read = {folder: read_report(folder) for folder in dict.fromkeys(Path(place).resolve() for place in reports)}
    read = _one_for_each_person(read)
    controls = [_control(report, folder) for folder, report in read.items()]
    segmenters = {str(report.provenance.segmenter) for report in read.values()}
    of_cortex = {report.provenance.cortex_segmenter for report in read.values()} - {None}
    if len(segmenters) != 1 or len(of_cortex) > 1:
        raise ReportError("The reports must all have been measured by one segmenter. Run them again with one model.")
    norms = Norms.fit(controls, f"{len(controls)} local controls", segmenters.pop())
    if of_cortex:
        norms = norms.with_lobes(controls, "local controls", str(of_cortex.pop()))
    Path(out).parent.mkdir(parents=True, exist_ok=True)
    Path(out).write_text(norms.model_dump_json(indent=1) + "\n", encoding="utf-8")
    return norms


def _one_for_each_person(reports: dict[Path, Report]) -> dict[Path, Report]:
    """Reports without an id are taken for different people's."""

    def order(folder: Path) -> tuple[bool, datetime.date]:
        return reports[folder].provenance.segmenter is None, reports[folder].date or datetime.date.max

    first: dict[str | Path, Path] = {}
    for folder in sorted(reports, key=order):
        first.setdefault(reports[folder].id or folder, folder)
    return {folder: report for folder, report in reports.items() if folder in first.values()}


def _control(report: Report, folder: Path) -> Control:
    values = {item.id: item.value for item in report.evidence}
    if "age" not in values or "hippocampus_left" not in values:
        raise ReportError(f"{folder} cannot be a control: it needs an age, and a scan with known sides.")
    if (allowed := report.diagnosis.allowed) and "CN" not in allowed:
        raise ReportError(f"{folder} cannot be a control: its stage is {' or '.join(allowed)}.")
    if doubt := next((item.doubt for item in report.evidence if item.doubt), None):
        raise ReportError(f"{folder} cannot be a control: its volumes are in doubt because of {doubt}.")
    volumes = with_totals({item.id: float(item.value) for item in report.evidence if item.labels})
    return Control(float(values["age"]), str(values["sex"]) if "sex" in values else None, volumes)
