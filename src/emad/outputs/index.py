"""A batch's index.html, which has a row for each person, and sorts and filters them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from emad.core.report import NOTICE
from emad.outputs.digest import Digest
from emad.outputs.folder import PAGE, PDF, THUMBNAIL, read_report
from emad.outputs.outcome import Outcome
from emad.outputs.slices import OVERVIEW_STRUCTURES
from emad.outputs.templates import TEMPLATES

# Each column sorts what needs attention to the top.
_QUALITIES = ("No report", "Doubtful", "Mask edited", "Not recorded", "Checks passed", "No scan")
_STAGES = ("Dementia", "MCI", "CN", "Undetermined", "No report")
_MARKERS = ("positive", "borderline", "negative", "unknown")
_FILTERS = ("quality", "stage", "finding")


@dataclass(frozen=True)
class _Scan:
    """A person's latest, which may be of an earlier visit than their latest report."""

    visit: Outcome
    thumbnail: bytes
    digest: Digest


@dataclass(frozen=True)
class _Row:
    """A person, shown by the latest of their visits that has a report."""

    outcome: Outcome
    visits: Sequence[Outcome]  # all of them, in order of date
    digest: Digest | None = None
    scan: _Scan | None = None

    @property
    def others(self) -> list[Outcome]:
        return [visit for visit in self.visits if visit is not self.outcome]

    @property
    def imaging(self) -> Digest | None:
        """The report that speaks for the person's MRI: the latest, unless only an earlier one has a scan."""
        if self.scan and self.digest and self.digest.report.scan is None:
            return self.scan.digest
        return self.digest

    @property
    def pdf_link(self) -> str | None:
        if self.digest and PDF in self.digest.report.provenance.files:
            return f"./{quote(self.outcome.folder)}/{PDF}"
        return None

    @property
    def input_warnings(self) -> list[str]:
        """Those for whoever runs the batch. One on the table, or on an assay, is the same for many people."""
        return [finding.message for finding in self.digest.findings("warning", "input")] if self.digest else []

    @property
    def tags(self) -> dict[str, list[str]]:
        """For each filter, the choices that show this row."""
        if self.digest is None or self.imaging is None:
            return {"quality": ["No report"], "stage": ["No report"], "finding": []}
        return {
            "quality": self._qualities(self.imaging),
            "stage": [self.digest.report.diagnosis.stage],
            "finding": self._findings(self.digest, self.imaging),
        }

    @property
    def order(self) -> list[str | int]:
        """The row's sort key in each column."""
        tags = self.tags
        statuses = [marker.status for marker in self.digest.markers] if self.digest else ["unknown"] * 3
        return [
            self.outcome.id,
            _STAGES.index(tags["stage"][0]),
            int("".join(str(_MARKERS.index(status)) for status in statuses)),
            -sum(finding.startswith("Abnormal") for finding in tags["finding"]),
            min(_QUALITIES.index(quality) for quality in tags["quality"]),
        ]

    def _qualities(self, imaging: Digest) -> list[str]:
        """Of all the person's visits, since one that is not shown may be the one that needs attention."""
        qualities = [imaging.quality.partition(",")[0]]
        if any(visit.cells.get("mask_edited") == "yes" for visit in self.visits):
            qualities.append("Mask edited")
        if any(visit.status != "ok" for visit in self.visits):
            qualities.append("No report")
        if any(visit.cells.get("scan_quality") == "doubtful" for visit in self.visits):
            qualities.append("Doubtful")
        return list(dict.fromkeys(qualities))

    def _findings(self, digest: Digest, imaging: Digest) -> list[str]:
        findings = [f"{marker.name} {marker.status}" for marker in digest.markers]
        findings += [f"Abnormal: {item.name}" for item in digest.report.evidence if item.status == "abnormal"]
        findings += [f"Flagged: {flag.name}" for flag in digest.report.flags]
        if pattern := imaging.report.atrophy_pattern:
            findings.append(f"Atrophy: {pattern.name}")
        if digest.findings("warning", "conflict"):
            findings.append("Conflicting evidence")
        if digest.is_declining:
            findings.append("Declining")
        return findings


def index(out: Path, outcomes: Sequence[Outcome]) -> Iterator[str]:
    """In pieces, and with one report read at a time, so that memory does not grow with the batch."""
    people, has_pictures = _people(outcomes), False
    choices: dict[str, Counter[str]] = {name: Counter() for name in _FILTERS}
    input_warnings: Counter[str] = Counter()
    for row in (_row(out, visits) for visits in people):
        has_pictures |= row.scan is not None
        input_warnings.update(set(row.input_warnings))
        for name, tags in row.tags.items():
            choices[name].update(tags)
    return TEMPLATES.get_template("index.html").generate(
        rows=(_row(out, visits) for visits in people),
        filters={name: sorted(counts.items(), key=_in_menu) for name, counts in choices.items()},
        shared_warnings={message: count for message, count in sorted(input_warnings.items()) if count > 1},
        has_pictures=has_pictures,
        outlined=OVERVIEW_STRUCTURES,
        page_link=_page_link,
        notice=NOTICE,
    )


def _page_link(visit: Outcome) -> str:
    """The fragment tells the report how many folders up the index is, so that it can link back."""
    return f"./{quote(visit.folder)}/{PAGE}#index={visit.folder.count('/') + 1}"


def _people(outcomes: Sequence[Outcome]) -> list[list[Outcome]]:
    """Each row without an id stands alone."""
    people: dict[str | int, list[Outcome]] = {}
    for number, outcome in enumerate(outcomes):
        people.setdefault(outcome.id or number, []).append(outcome)
    return [sorted(visits, key=lambda visit: visit.date) for visits in people.values()]


def _row(out: Path, visits: Sequence[Outcome]) -> _Row:
    reported = [visit for visit in visits if visit.status == "ok"]
    if not reported:
        return _Row(visits[-1], visits)
    latest, scan = read_report(out / reported[-1].folder), None
    if scanned := next((visit for visit in reversed(reported) if (out / visit.folder / THUMBNAIL).exists()), None):
        report = latest if scanned is reported[-1] else read_report(out / scanned.folder)
        scan = _Scan(scanned, (out / scanned.folder / THUMBNAIL).read_bytes(), Digest(report))
    return _Row(reported[-1], visits, Digest(latest), scan)


def _in_menu(counted: tuple[str, int]) -> tuple[bool, str]:
    return counted[0].startswith("Abnormal"), counted[0]
