"""What became of one row of a batch, and the name of its folder."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from emad.core.checksum import checksum
from emad.core.report import Report

# What a path cannot hold on some system, and the first letter of a name that is taken.
_UNSAFE = re.compile(
    r'[\x00-\x1f<>:"/\\|?*%]|^[. ]|[. ]$|^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)|index\.html$|summary\.csv$).',
    re.IGNORECASE,
)
_LONGEST_NAME = 60  # characters, of up to four bytes each


@dataclass(frozen=True)
class Outcome:
    """One row of summary.csv and of index.html."""

    id: str
    status: Literal["ok", "refused", "failed"]
    message: str
    cells: Mapping[str, float | str] = field(default_factory=dict)

    @classmethod
    def of(cls, report: Report) -> "Outcome":
        estimate = {f"p_{stage.lower()}": share for stage, share in (report.diagnosis.probabilities or {}).items()}
        values = {item.id: f"{item.bound}{item.value:g}" if item.bound else item.value for item in report.evidence}
        warnings = " ".join(finding.message for finding in report.findings if finding.severity == "warning")
        quality = {"scan_quality": report.scan.quality if report.scan else ""}
        cells = {"stage": report.diagnosis.stage, **estimate, **quality, **dict(report.biomarkers), **values}
        cells["confidence"] = report.diagnosis.confidence_text
        return cls(report.id or "", "ok", warnings, cells)


def folder_name(person: str) -> str:
    """The id itself where that is safe, and otherwise with %XX for the characters that are not."""
    name = _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", person)
    if len(name) > _LONGEST_NAME:
        return f"{name[: _LONGEST_NAME - 13]}%{checksum(person.encode())}"
    return name
