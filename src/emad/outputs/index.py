"""A batch's index.html, which sorts and filters a row for each person, and marks its folder as a batch's."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from urllib.parse import quote

from markupsafe import Markup

from emad.core.report import NOTICE
from emad.outputs.files import PAGE, PDF, THUMBNAIL
from emad.outputs.outcome import Glance, Outcome
from emad.outputs.page import TEMPLATES
from emad.outputs.slices import OVERVIEW_STRUCTURES
from emad.outputs.view_model import QUALITY_NAMES

INDEX = "index.html"
_INDEX_MARK = b"<!-- emad batch -->"
# Each column sorts what needs attention to the top.
_QUALITIES = ("No report", "Doubtful", "Mask edited", "Not recorded", "Checks passed", "No scan")
_STAGES = ("Dementia", "MCI", "CN", "Undetermined", "No report")
_MARKERS = ("positive", "borderline", "negative", "unknown")
_ABNORMAL = "Abnormal: "  # these findings come last in their menu


@dataclass(frozen=True)
class _Row:
    """A person, shown by the latest of their visits that has a report."""

    visits: tuple[Outcome, ...]  # all of them, in order of date

    @cached_property
    def outcome(self) -> Outcome:
        return next((visit for visit in reversed(self.visits) if visit.glance), self.visits[-1])

    @cached_property
    def scanned(self) -> Outcome | None:
        """The latest visit that has a scan."""
        return next((visit for visit in reversed(self.visits) if visit.glance and visit.glance.has_thumbnail), None)

    @property
    def others(self) -> list[Outcome]:
        return [visit for visit in self.visits if visit is not self.outcome]

    @cached_property
    def imaging(self) -> Glance | None:
        """The report that speaks for the person's MRI: the latest, unless only an earlier one has a scan."""
        latest = self.outcome.glance
        return self.scanned.glance if self.scanned and latest and latest.scan_quality is None else latest

    @cached_property
    def tags(self) -> dict[str, list[str]]:
        """For each filter, the choices that show this row."""
        latest = self.outcome.glance
        if latest is None or self.imaging is None:
            return {"quality": ["No report"], "stage": ["No report"], "finding": []}
        findings = [f"{name} {status}" for _, name, status in latest.markers]
        findings += [_ABNORMAL + name for name in latest.abnormal]
        findings += [f"Flagged: {flag}" for flag in latest.flags]
        if self.imaging.atrophy:
            findings.append(f"Atrophy: {self.imaging.atrophy}")
        if latest.has_conflict:
            findings.append("Conflicting evidence")
        if latest.is_declining:
            findings.append("Declining")
        if any(visit.is_not_in_table for visit in self.visits):
            findings.append("Not in the last table")
        return {"quality": self._qualities(self.imaging), "stage": [latest.stage], "finding": findings}

    @property
    def order(self) -> list[str | int]:
        """The row's sort key in each column."""
        latest = self.outcome.glance
        statuses = [status for *_, status in latest.markers] if latest else ["unknown"] * 3
        return [
            self.outcome.id,
            _STAGES.index(self.tags["stage"][0]),
            int("".join(str(_MARKERS.index(status)) for status in statuses)),
            -len(latest.abnormal) if latest else 0,
            min(_QUALITIES.index(quality) for quality in self.tags["quality"]),
        ]

    def _qualities(self, imaging: Glance) -> list[str]:
        """Of all the person's visits, since one that is not shown may be the one that needs attention."""
        qualities = [QUALITY_NAMES[imaging.scan_quality] if imaging.scan_quality else imaging.quality]
        if any(visit.cells.get("mask_edited") == "yes" for visit in self.visits):
            qualities.append("Mask edited")
        if any(visit.status != "ok" for visit in self.visits):
            qualities.append("No report")
        if any(visit.cells.get("scan_quality") == "doubtful" for visit in self.visits):
            qualities.append("Doubtful")
        return list(dict.fromkeys(qualities))


def index(outcomes: Sequence[Outcome]) -> str:
    rows = [_row_of(visits) for visits in _people(outcomes)]
    latest = [row.outcome.glance for row in rows if row.outcome.glance]
    choices = {name: Counter(tag for row in rows for tag in row.tags[name]) for name in ("quality", "stage", "finding")}
    # A warning about the table, or about an assay, is the same for many people.
    warnings = Counter(message for glance in latest for message in set(glance.input_warnings))
    shared = {message: count for message, count in sorted(warnings.items()) if count > 1}
    return TEMPLATES.get_template("index.html").render(
        rows=[_rendered(row, tuple(shared)) for row in rows],
        filters={
            name: sorted(counts.items(), key=lambda each: (each[0].startswith(_ABNORMAL), each[0]))
            for name, counts in choices.items()
        },
        shared_warnings=shared,
        has_pictures=any(row.scanned for row in rows),
        outlined=OVERVIEW_STRUCTURES,
        notice=NOTICE,
    )


def is_batch_folder(folder: Path) -> bool:
    with suppress(OSError), (folder / INDEX).open("rb") as file:
        return _INDEX_MARK in file.read(100)
    return False


def _people(outcomes: Sequence[Outcome]) -> list[tuple[Outcome, ...]]:
    """Each row without an id stands alone."""
    people: dict[tuple[str, str] | int, list[Outcome]] = {}
    for number, outcome in enumerate(outcomes):
        people.setdefault((outcome.id, outcome.batch) if outcome.id else number, []).append(outcome)
    return [tuple(sorted(visits, key=lambda visit: visit.date)) for visits in people.values()]


# An index is written again whenever one of its thousands of people changes.
@lru_cache(maxsize=20_000)
def _row_of(visits: tuple[Outcome, ...]) -> _Row:
    return _Row(visits)


@lru_cache(maxsize=20_000)
def _rendered(row: _Row, shared_warnings: tuple[str, ...]) -> Markup:
    links = {"link": _link, "page_link": _page_link, "pdf": PDF, "thumbnail": THUMBNAIL}
    return Markup(TEMPLATES.get_template("index_row.html").render(links, row=row, shared_warnings=shared_warnings))


def _link(visit: Outcome, name: str) -> str:
    return f"./{quote(visit.folder)}/{name}"


def _page_link(visit: Outcome) -> str:
    """The fragment tells the report how many folders up the index is, so that it can link back."""
    return f"{_link(visit, PAGE)}#index={visit.folder.count('/') + 1}"
