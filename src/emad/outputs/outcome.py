"""What became of each visit of a batch (its results, or why it has none), for lists and as summary.csv."""

import csv
import datetime
import io
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal

from emad.clinical.change import declining_scores
from emad.core.cells import SUMMARY_COLUMNS, escape_formula
from emad.core.errors import EmadError, without_path
from emad.core.evidence import Evidence, Finding
from emad.core.report import STAGES, Report, Stage
from emad.language.write.headline import Headline
from emad.outputs.files import PDF, THUMBNAIL, folder_name
from emad.outputs.view_model import ReportView, dated_value, status_text

logger = logging.getLogger(__name__)

Status = Literal["ok", "refused", "failed", "pending"]
PENDING = "This report has not been written yet. If the run was stopped, run it again."
Row = Mapping[str, str]  # by column, without its empty cells


@dataclass(frozen=True)
class Glance:
    """What a batch's index and the app's list show of a report, as plain data that can be stored."""

    headline: Headline
    stage: str
    confidence: str
    person: tuple[str, ...]
    markers: tuple[tuple[str, str, str], ...]  # the symbol, name and status of A, T and N
    key_findings: tuple[tuple[str, str, str], ...]  # those that are not normal: the value, its status and that in words
    abnormal: tuple[str, ...]  # the names of all that are
    flags: tuple[str, ...]
    has_conflict: bool
    is_declining: bool
    warnings: tuple[str, ...]
    input_warnings: tuple[str, ...]  # those of them that are for whoever runs the batch
    quality: str  # of the scan, in words
    scan_quality: str | None  # as in report.json
    scan_warnings: tuple[str, ...]
    atrophy: str
    has_thumbnail: bool
    has_pdf: bool

    @classmethod
    def of(cls, report: Report) -> "Glance":
        view = ReportView(report)
        diagnosis = report.diagnosis
        is_provisional = diagnosis.confidence_text == "provisional"
        not_normal = [item for item in view.key_findings if item.status != "normal"]
        return cls(
            headline=view.headline,
            stage=diagnosis.stage,
            confidence=f"{diagnosis.confidence} (provisional)" if is_provisional else diagnosis.confidence,
            person=tuple(view.person),
            markers=tuple((marker.symbol, marker.name, marker.status) for marker in view.markers),
            key_findings=tuple(
                (f"{item.name} {dated_value(item)}", item.status, status_text(item)) for item in not_normal
            ),
            abnormal=tuple(item.name for item in report.evidence if item.status == "abnormal"),
            flags=tuple(flag.name for flag in report.flags),
            has_conflict=bool(view.findings("warning", "conflict")),
            is_declining=bool(declining_scores(view.items)),
            warnings=tuple(each.message for each in view.findings("warning", None, "input", "conflict")),
            input_warnings=tuple(each.message for each in view.findings("warning", "input")),
            quality=view.quality,
            scan_quality=report.scan.quality if report.scan else None,
            scan_warnings=tuple(each.message for each in view.findings("warning", "scan", "mask")),
            atrophy=report.atrophy_pattern.name if report.atrophy_pattern else "",
            has_thumbnail=THUMBNAIL in report.provenance.files,
            has_pdf=PDF in report.provenance.files,
        )


@dataclass(frozen=True)
class Outcome:
    """One visit's row of summary.csv."""

    id: str
    status: Status
    message: str
    cells: Mapping[str, int | float | str] = field(default_factory=dict, hash=False)
    date: str = ""
    folder: str = ""  # of its report, relative to the batch's; empty if it is not to have one
    glance: Glance | None = field(default=None, hash=False, repr=False)
    note: str = ""  # what its message says that is not from the report
    is_not_in_table: bool = False
    batch: str = ""  # the folder between the clinic's and the person's, if there is one

    @classmethod
    def of(cls, report: Report, folder: str | None = None) -> "Outcome":
        """By default the folder is the person's own. The message has the warnings that are not about a whole table."""
        person, scan = report.id or "", report.scan
        outcome = cls.pending(person, report.date, folder or folder_name(person))
        cells: dict[str, float | str] = {
            "stage": report.diagnosis.stage,
            **probability_cells(report.diagnosis.shares),
            **dict(report.biomarkers),
            "confidence": report.diagnosis.confidence_text,
            "scan_quality": scan.quality if scan else "",
            "mask_edited": "",
            "summary": report.diagnosis.summary,
            "allowed": " ".join(report.diagnosis.allowed),
            "flags": " ".join(flag.id for flag in report.flags),
            "unread": "; ".join(report.unread),
        }
        if scan:
            cells["mask_edited"] = "yes" if scan.edited else "no"
        if pattern := report.atrophy_pattern:
            cells |= {"atrophy_pattern": pattern.id, "atrophy_side": pattern.side or ""}
        for item in report.evidence:
            cells |= _evidence_cells(item)
        warnings = warnings_text(finding for finding in report.findings if finding.code != "column")
        return replace(outcome, status="ok", message=warnings, cells=cells, glance=Glance.of(report))

    @classmethod
    def pending(cls, person: str, date: datetime.date | None, folder: str) -> "Outcome":
        return cls(person, "pending", PENDING, date=date.isoformat() if date else "", folder=folder)

    def as_pending(self) -> "Outcome":
        return Outcome(self.id, "pending", PENDING, date=self.date, folder=self.folder, batch=self.batch)

    def noting(self, note: str) -> "Outcome":
        if not note:
            return self
        return replace(self, message=f"{note} {self.message}".strip(), note=f"{note} {self.note}".strip())

    def within(self, home: str) -> "Outcome":
        """For one whose folder is relative to the person's."""
        return replace(self, folder=joined(home, self.folder), batch=home.rpartition("/")[0])

    @cached_property
    def outside_the_table(self) -> "Outcome":
        message = f"Not in the table of the last run. {self.message}".strip()
        return replace(self, message=message, is_not_in_table=True)

    @property
    def visit(self) -> str:
        """The id, and the date if there is one."""
        return f"{self.id} {self.date}".strip()


def joined(home: str, folder: str) -> str:
    return home if folder == "." else f"{home}/{folder}"


def probability_cells(shares: Mapping[Stage, float] | None) -> dict[str, float]:
    """A stage that the scores exclude has none of the estimate."""
    return {f"p_{stage.lower()}": round(shares.get(stage, 0), 4) for stage in STAGES} if shares else {}


def warnings_text(findings: Iterable[Finding]) -> str:
    return " ".join(finding.message for finding in findings if finding.severity == "warning")


def message_of(error: Exception, names: dict[Path, str]) -> str:
    """On one line, to be stored, with a name for each of these paths."""
    if isinstance(error, EmadError):
        for path, name in names.items():
            error = EmadError(without_path(error, path, name))
        return " ".join(str(error).splitlines())
    # The text of a fault goes to the terminal alone, since a library's message may quote a name or a birth date.
    logger.error("A report failed. %s: %s", type(error).__name__, error)
    cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else "see the terminal"
    return f"{type(error).__name__}: {cause}."


def _evidence_cells(item: Evidence) -> dict[str, float | str]:
    cells: dict[str, float | str] = {item.id: f"{item.bound}{item.value:g}" if item.bound else item.value}
    if item.percentile is not None or item.group == "imaging":
        cells[f"{item.id}_percentile"] = "" if item.percentile is None else item.percentile
    if item.group != "person":  # age, sex and schooling are never rated
        cells[f"{item.id}_status"] = item.status
    if item.earlier:
        cells[f"{item.id}_date"] = item.date_text
    return cells


def columns_of(outcomes: Sequence[Outcome]) -> tuple[str, ...]:
    columns = dict.fromkeys(SUMMARY_COLUMNS)
    for names in dict.fromkeys(tuple(outcome.cells) for outcome in outcomes):
        columns |= dict.fromkeys(names)
    return tuple(columns)


def row_of(outcome: Outcome) -> Row:
    is_formula = escape_formula(outcome.folder) != outcome.folder
    cells = {"id": outcome.id, "status": outcome.status, "message": outcome.message, **outcome.cells}
    cells |= {"date": outcome.date, "folder": f"./{outcome.folder}" if is_formula else outcome.folder}
    filled = {name: cell for name, cell in cells.items() if cell != ""}
    return {name: escape_formula(cell) if isinstance(cell, str) else f"{cell:.10g}" for name, cell in filled.items()}


def summary_bytes(outcomes: Sequence[Outcome]) -> bytes:
    columns = columns_of(outcomes)
    key = "\n".join(columns)
    return csv_bytes(columns, (_line_of(outcome, key) for outcome in outcomes))


def csv_bytes(columns: Sequence[str], lines: Iterable[str]) -> bytes:
    """With a byte-order mark, without which Excel does not read UTF-8."""
    return (csv_line(columns) + "".join(lines)).encode("utf-8-sig")


def csv_line(cells: Iterable[str]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(cells)
    return text.getvalue()


@lru_cache(maxsize=50_000)  # a summary is written again whenever one of its thousands of rows changes
def _line_of(outcome: Outcome, columns: str) -> str:
    row = row_of(outcome)
    return csv_line([row.get(name, "") for name in columns.split("\n")])
