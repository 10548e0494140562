"""One person's stored reports, to which a visit is added or in which one is changed. The later reports follow."""

import datetime
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from emad.clinical.carrying import visit_name
from emad.clinical.course import own_evidence, own_visit
from emad.clinical.rating import clinical_evidence
from emad.core.errors import ReportError
from emad.core.evidence import Evidence, Finding
from emad.core.report import EarlierVisit, History, Report
from emad.core.visit import Visit
from emad.outputs.folder import LABELS, MEASUREMENT, mask_is_edited, read_report
from emad.outputs.summary import stored_visits, updating_summary
from emad.pipeline.history import check_same_person
from emad.pipeline.job import Job
from emad.pipeline.settings import Settings
from emad.pipeline.visit_folders import folder_for_date
from emad.readers.form import read_form

_FORMATS = frozenset({"pdf"})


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
        raise ReportError(
            f"The report of {visit_name(report.date)} cannot be written again without its scan, "
            "whose measurement was not kept. Give that visit its scan again."
        )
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
        """Writes a new visit, or the one in `folder` again, and then the later ones. Gives the visit's folder.

        Args:
            measurement: The measurement.npz of the visit's scan, if it has one.
        """
        old = self.reports[folder] if folder else None
        others = {place: report for place, report in self.reports.items() if place != folder}
        _check_dates(visit, others.values())
        since = min(_day(visit.date), _day(old.date if old else visit.date))
        jobs = {place: self._job_again(place) for place, report in others.items() if _day(report.date) > since}
        self._check_later_visits_fit(visit, jobs.values())

        labels = _edited_mask(folder, old) if folder and old and measurement else None
        visit = self._with_origins_of(old, visit) if old else visit
        own = Job(visit, tuple(findings), measurement, labels=labels, formats=_FORMATS, is_correction=old is not None)
        place = folder or self._new_folder(visit)
        visits = {each: own_visit(report) for each, report in others.items() if each not in jobs}
        for each, job in sorted((jobs | {place: own}).items(), key=lambda each: _day(each[1].visit.date)):
            settings = self.settings if job is own else self._settings_of(self.reports[each])
            history = self._history(visits.values(), job.visit.date)
            visits[each] = own_visit(replace(job, history=history).run(settings, each))
        return self._named_by_date(place, visit.date) if old and old.date != visit.date else place

    def add_dicom_files(self, folder: Path) -> None:
        """From the dicom-source.json that was kept. They take several seconds, so they are written on request."""
        report = self.reports[folder]
        job = replace(self._job_again(folder), history=report.history, formats=_FORMATS | {"dicom"})
        job.run(self._settings_of(report), folder)

    def _job_again(self, folder: Path) -> Job:
        report = self.reports[folder]
        form = read_form(given_fields(report), self.settings.marker_units)
        if form.visit is None:
            problems = " ".join(form.problems.values())
            raise ReportError(f"The report of {visit_name(report.date)} cannot be written again. {problems}")
        visit = self._with_origins_of(report, form.visit).model_copy(update={"unread": report.unread})
        measurement, labels = kept_measurement(folder, report), _edited_mask(folder, report)
        return Job(visit, form.findings, measurement, labels=labels, formats=_FORMATS)

    def _with_origins_of(self, report: Report, visit: Visit) -> Visit:
        """A value that has not changed still comes from its cell of the table."""
        now = {item.id: _as_typed(item) for item in clinical_evidence(visit, self.settings.cutoffs)}
        unchanged = (item for item in _given_items(report) if now.get(item.id) == _as_typed(item))
        origins = {item.id: item.origin for item in unchanged if item.origin}
        return visit.model_copy(update={"origins": visit.origins | origins})

    def _settings_of(self, report: Report) -> Settings:
        criteria = report.diagnosis.criteria
        return self.settings if criteria == self.settings.criteria else replace(self.settings, criteria=criteria)

    def _check_later_visits_fit(self, visit: Visit, jobs: Iterable[Job]) -> None:
        """Before anything is written, so that a refusal leaves no later report out of date."""
        this = EarlierVisit(date=visit.date, evidence=tuple(clinical_evidence(visit, self.settings.cutoffs)))
        for job in jobs:
            check_same_person((this,), job.visit)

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
            with updating_summary(renamed, read_report(renamed)):
                pass  # a batch's summary now leads to the new name
        return renamed


def _check_dates(visit: Visit, others: Iterable[Report]) -> None:
    for other in others:
        if visit.date is None:
            raise ReportError("This patient has other visits, so this one needs its date.")
        if other.date is None:
            raise ReportError("This patient's other visit has no date. Give that one its date first.")
        if other.date == visit.date:
            raise ReportError(f"This patient already has a visit on {visit.date}. Change that one, or this date.")


def _edited_mask(folder: Path, report: Report) -> Path | None:
    return folder / LABELS if mask_is_edited(folder, report) else None


def _day(date: datetime.date | None) -> datetime.date:
    return date or datetime.date.min
