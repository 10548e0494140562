"""One draft beside the stored patient that it is for: what its form shows, and the writing of its report."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from emad.app.drafts import Draft
from emad.app.session import Desk
from emad.app.store import StoredVisit
from emad.clinical.carrying import LASTING
from emad.core.errors import EmadError
from emad.core.report import Report
from emad.outputs.folder import DICOM_SOURCE, JSON, MEASUREMENT, read_report
from emad.outputs.outcome import folder_name
from emad.pipeline.patient import Patient, given_fields, kept_measurement
from emad.pipeline.settings import Settings
from emad.readers.form import FormReading, read_form
from emad.readers.values import parse_id


def first_draft(desk: Desk, settings: Settings, beside: str, is_change: bool) -> Draft:
    """For a new patient; or for a new visit, or a change, of the one who has the visit in `beside`."""
    if not beside:
        return Draft(criteria=settings.criteria)
    if desk.store.visit(beside).id is None:
        raise EmadError("This report has no patient id, so it can be read here but not changed or added to.")
    desk.batches.check_is_over(beside)
    report = read_report(desk.store.path(beside))
    return Draft(
        beside=beside,
        is_change=is_change,
        fields=given_fields(report) if is_change else {"id": report.id or ""},
        criteria=report.diagnosis.criteria,
        keeps_dicom_source=desk.store.path(f"{beside}/{DICOM_SOURCE}").exists(),
    )


@dataclass(frozen=True)
class VisitEditor:
    desk: Desk
    settings: Settings
    key: str
    draft: Draft

    @cached_property
    def beside(self) -> StoredVisit | None:
        """None for a new patient, as a draft becomes if its patient's folder was moved away."""
        is_there = self.draft.beside and self.desk.store.path(f"{self.draft.beside}/{JSON}").exists()
        return self.desk.store.visit(self.draft.beside) if is_there else None

    @cached_property
    def stored(self) -> Report | None:
        """The report that this one will replace."""
        return read_report(self.desk.store.path(self.beside.folder)) if self.beside and self.draft.is_change else None

    @property
    def filled(self) -> list[str]:
        return [name for name, text in self.draft.fields.items() if text]

    @property
    def has_stored_scan(self) -> bool:
        return bool(self.stored and self.stored.scan and not self.draft.drops_stored_scan)

    @property
    def stored_scan_is_kept(self) -> bool:
        return bool(self.stored and MEASUREMENT in self.stored.provenance.files)

    @cached_property
    def carried(self) -> dict[str, str]:
        """What an empty field will take from the patient's other visits."""
        if self.beside is None:
            return {}
        if self.stored:
            known = [item for earlier in self.stored.history for item in earlier.evidence]
        else:
            latest = self.desk.store.visits_beside(self.beside)[-1]
            known = list(read_report(self.desk.store.path(latest.folder)).evidence)
        return {item.id: item.value_text.removesuffix(f" {item.unit}") for item in known if item.id in LASTING}

    @cached_property
    def namesake(self) -> StoredVisit | None:
        """For a new patient: the latest visit of a stored one with the same id, in any letter case."""
        if self.beside or not self._id:
            return None
        latest = (visits[-1] for visits in self.desk.store.patients())
        return next((visit for visit in latest if (visit.id or "").casefold() == self._id.casefold()), None)

    def read(self, is_final: bool) -> FormReading:
        """A missing id is a problem only once the report is asked for."""
        form = read_form(self.draft.fields | {"id": self._id}, self.settings.marker_units)
        if self.namesake:
            return replace(form, visit=None, problems={"id": "A stored patient has this id."} | form.problems)
        if is_final and not self._id:
            problem = "Give an id, by which you will find this patient again."
            return replace(form, visit=None, problems={"id": problem} | form.problems)
        return form

    def write(self, form: FormReading) -> str:
        """Gives the report's folder, and discards the draft."""
        store, visit = self.desk.store, form.visit
        if visit is None:
            raise EmadError("Some values cannot be used. Each is marked.")
        if self.stored and not self.draft.unread_are_entered:
            visit = visit.model_copy(update={"unread": self.stored.unread})
        folder = store.path(self.draft.beside) if self.stored else None
        written = self._patient().write(visit, form.findings, self._measurement(folder), folder)
        self.desk.drafts.discard(self.key)
        return store.relative(written)

    def delete(self) -> None:
        if self.stored:
            self._patient().delete(self.desk.store.path(self.draft.beside))
        self.desk.drafts.discard(self.key)

    def _patient(self) -> Patient:
        home = self.beside.home if self.beside else folder_name(self._id)
        self.desk.batches.check_is_over(home)
        return Patient(self.desk.store.home(home), self._id, self.settings)

    def _measurement(self, folder: Path | None) -> Path | None:
        if dropped := self.desk.drafts.measurement_for_report(self.key, self.draft.keeps_dicom_source):
            return dropped
        return kept_measurement(folder, self.stored) if folder and self.stored and self.has_stored_scan else None

    @property
    def _id(self) -> str:
        return (self.beside.id if self.beside else parse_id(self.draft.fields.get("id", ""))) or ""
