"""One person's stored reports, in which a visit is added, changed or deleted. The later reports follow."""

import datetime
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from emad.clinical.carrying import visit_name
from emad.clinical.course import own_evidence, own_visit
from emad.clinical.rating import clinical_evidence
from emad.core.errors import EmadError, ReportError
from emad.core.evidence import Evidence, Finding
from emad.core.report import EarlierVisit, History, Report
from emad.core.visit import Visit
from emad.outputs.folder import LABELS, MEASUREMENT, delete_report, mask_is_edited
from emad.outputs.summary import refresh_summary, stored_visits
from emad.pipeline.batch_rows import SHARED_SCAN
from emad.pipeline.job import Job, Unsaved
from emad.pipeline.settings import Settings
from emad.pipeline.visit_folders import folder_for_date
from emad.readers.form import read_form

_FORMATS = frozenset({"pdf"})
_ABOUT_THE_TABLE = re.compile("Table |The table's ")  # how findings on a cell or a column that was not read begin


def given_fields(report: Report) -> dict[str, str]:
    """The values that were given for the report's own visit, as a form would hold them."""
    fields = {"id": report.id or "", "date": report.date.isoformat() if report.date else ""}
    return fields | {item.id: _as_typed(item) for item in _given_items(report)}


def _given_items(report: Report) -> list[Evidence]:
    carried = {visit_name(earlier.date) for earlier in report.history}
    own = own_evidence(report.evidence)
    return [item for item in own if item.group != "imaging" and not item.derived_from and item.origin not in carried]


def _as_typed(item: Evidence) -> str:
    return item.value if isinstance(item.value, str) else f"{item.bound or ''}{item.value:.15g}"


def kept_measurement(folder: Path, report: Report) -> Path | None:
    """None for a report with no scan. Refuses one whose measurement was not kept."""
    if report.scan is None:
        return None
    if MEASUREMENT not in report.provenance.files or not (folder / MEASUREMENT).exists():
        raise ReportError("The measurement of that report's scan was not kept. Give that visit its scan again.")
    return folder / MEASUREMENT


@dataclass(frozen=True)
class Patient:
    """Reports are laid out as in a batch: the first in `home`, and the others in `home/<date>`."""

    home: Path
    id: str
    settings: Settings

    @cached_property
    def reports(self) -> dict[Path, Report]:
        """By folder, in order of date, as they were when first asked for."""
        return dict(sorted(stored_visits(self.home, self.id).items(), key=lambda each: _day(each[1].date)))

    def write(self, visit: Visit, findings: Iterable[Finding], measurement: Path | None, folder: Path | None) -> Path:
        """Writes a new visit, or the one in `folder` again, and the later ones. Gives the visit's folder.

        `measurement` is the measurement.npz of the visit's scan, if it has one.
        """
        _check_dates(visit, (report for place, report in self.reports.items() if place != folder))
        job = Job(visit, tuple(findings), measurement, formats=_FORMATS, takes_dicom_source=True)
        if folder is None:
            folder = self._new_folder(visit)
            self._write_from(_day(visit.date), folder, job)
            return folder
        old = self.reports[folder]
        self._write_from(min(_day(visit.date), _day(old.date)), folder, self._in_place_of(folder, job))
        return folder if old.date == visit.date else self._named_by_date(folder, visit.date)

    def delete(self, folder: Path) -> None:
        """The later reports are first written without it."""
        self._write_from(_day(self.reports[folder].date), folder, None)
        delete_report(folder)
        refresh_summary(folder, self.id)

    def add_dicom_files(self, folder: Path) -> None:
        """From the dicom-source.json that was kept. They take several seconds, so they are written on request."""
        report = self.reports[folder]
        job = replace(self._job_again(folder), history=report.history, formats=_FORMATS | {"dicom"})
        unsaved = job.unsaved(self._settings_of(report), folder)
        if _results(unsaved.report) != _results(report):
            raise ReportError(
                "The DICOM files would not match this report, since its mask, or emad's cut-offs, norms or model, "
                "have changed. Write the report again first."
            )
        unsaved.save(folder)

    def _write_from(self, since: datetime.date, folder: Path, job: Job | None) -> None:
        """The job's report in `folder`, and all after `since`. If one of them is refused, none is saved."""
        others = {place: report for place, report in self.reports.items() if place != folder}
        visits = {place: own_visit(report) for place, report in others.items() if _day(report.date) <= since}
        dates = {place: report.date for place, report in others.items() if place not in visits}
        if job:
            dates[folder] = job.visit.date
        unsaved = {}
        for place in sorted(dates, key=lambda place: _day(dates[place])):
            history = self._history(visits.values(), dates[place])
            if job and place == folder:
                unsaved[place] = replace(job, history=history).unsaved(self.settings, place)
            else:
                unsaved[place] = self._later_report(place, history)
            visits[place] = own_visit(unsaved[place].report)
        for place, report in unsaved.items():
            report.save(place)

    def _later_report(self, folder: Path, history: History) -> Unsaved:
        report = self.reports[folder]
        try:
            return replace(self._job_again(folder), history=history).unsaved(self._settings_of(report), folder)
        except EmadError as error:
            subject = f"The report of {visit_name(report.date)} would have to be written again too"
            raise ReportError(f"{subject}, and cannot be. {error}") from None

    def _job_again(self, folder: Path) -> Job:
        report = self.reports[folder]
        form = read_form(given_fields(report), self.settings.marker_units)
        if form.visit is None:
            raise ReportError(" ".join(form.problems.values()))
        visit = form.visit.model_copy(update={"unread": report.unread})
        return self._in_place_of(folder, Job(visit, form.findings, kept_measurement(folder, report), formats=_FORMATS))

    def _in_place_of(self, folder: Path, job: Job) -> Job:
        """With what still holds of the report in `folder`: its edited mask, and what it said of its table."""
        old = self.reports[folder]
        standing = [finding for finding in old.findings if job.visit.unread and _ABOUT_THE_TABLE.match(finding.message)]
        if SHARED_SCAN in old.findings and job.scan == folder / MEASUREMENT:
            standing.append(SHARED_SCAN)
        return replace(
            job,
            visit=self._with_origins_of(old, job.visit),
            findings=(*job.findings, *standing),
            labels=folder / LABELS if job.scan and mask_is_edited(folder, old) else None,
            is_correction=True,
        )

    def _with_origins_of(self, report: Report, visit: Visit) -> Visit:
        """A value that has not changed still comes from its cell of the table."""
        now = {item.id: _as_typed(item) for item in clinical_evidence(visit, self.settings.cutoffs)}
        unchanged = (item for item in _given_items(report) if now.get(item.id) == _as_typed(item))
        origins = {item.id: item.origin for item in unchanged if item.origin}
        return visit.model_copy(update={"origins": visit.origins | origins})

    def _settings_of(self, report: Report) -> Settings:
        criteria = report.diagnosis.criteria
        return self.settings if criteria == self.settings.criteria else replace(self.settings, criteria=criteria)

    def _history(self, stored: Iterable[EarlierVisit], date: datetime.date | None) -> History:
        """With the visits that the reports know and that have no folder here, such as a table's earlier rows."""
        dates = {report.date for report in self.reports.values()}
        known = {each.date: each for report in self.reports.values() for each in report.history}
        visits = {day: each for day, each in known.items() if day not in dates} | {each.date: each for each in stored}
        earlier = (each for each in visits.values() if date is None or _day(each.date) < date)
        return tuple(sorted(earlier, key=lambda each: _day(each.date)))

    def _new_folder(self, visit: Visit) -> Path:
        folder = self.home / str(visit.date) if self.reports else self.home
        if any(folder.glob("[!.]*")):
            raise ReportError(f"{folder} is taken by other files. Move them, or use another id.")
        return folder

    def _named_by_date(self, folder: Path, date: datetime.date | None) -> Path:
        renamed = folder_for_date(self.home.parent, folder, date)
        if renamed != folder:
            folder.rename(renamed)
            refresh_summary(folder, self.id)
        return renamed


def _results(report: Report) -> tuple[object, ...]:
    return report.diagnosis.summary, {item.id: (item.value, item.percentile, item.status) for item in report.evidence}


def _check_dates(visit: Visit, others: Iterable[Report]) -> None:
    for other in others:
        if visit.date is None:
            raise ReportError("This patient has other visits, so this one needs its date.")
        if other.date is None:
            raise ReportError("This patient's other visit has no date. Give that one its date first.")
        if other.date == visit.date:
            raise ReportError(f"This patient already has a visit on {visit.date}. Change that one, or this date.")


def _day(date: datetime.date | None) -> datetime.date:
    return date or datetime.date.min
