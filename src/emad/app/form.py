"""The form of a visit: its fields, and the editor that checks a draft and then writes or deletes the visit.

The fields come from the catalogue.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from emad.app.clinic_folder import StoredVisit
from emad.app.draft_scans import DraftScan
from emad.app.drafts import Draft
from emad.app.session import Workspace
from emad.catalogue.measure import Choice, LaboratoryValue, Number, Text, Variable
from emad.catalogue.variables import VARIABLES
from emad.clinical.carrying import visit_name
from emad.core.errors import EmadError
from emad.core.visit import Visit
from emad.outputs.files import DICOM_SOURCE, MEASUREMENT, folder_name
from emad.outputs.view_model import GROUP_NAMES
from emad.pipeline.choices import Choices
from emad.pipeline.findings import date_findings, header_findings
from emad.readers.tables.cell_values import parse_id
from emad.readers.tables.typed_values import FormReading, as_typed, read_form
from emad.store.changes import Edit, GivenFiles, without_visit
from emad.store.checks import check_revision, other_scans_findings
from emad.store.clinic import folded_id
from emad.store.given_scans import given_scan
from emad.store.person import Person
from emad.store.record import Record, RecordedScan, RecordedVisit

_FLUIDS = {"csf": "Cerebrospinal fluid", "plasma": "Plasma"}
_OTHER_BIOMARKERS = "PET and other tests"
_USUAL_GROUPS = ("person", "cognition", "function")  # these come first, and are open from the start
_SCAN_IN_DOUBT = "The scan may be another patient's or another visit's. Remove it, or tick that it is not."


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    unit: str = ""
    choices: Mapping[str, str] = field(default_factory=dict)  # the title of each, by its value
    suggestions: tuple[str, ...] = ()
    scale: str = ""  # such as "0 to 30"
    is_number: bool = False  # a laboratory's value is not, since it may begin with < or >


@dataclass(frozen=True)
class Section:
    title: str
    fields: list[Field]
    is_usual: bool = False


def sections(markers: Mapping[str, str]) -> list[Section]:
    """`markers` gives the unit of each marker that a cut-off file adds."""
    variables = [variable for variable in VARIABLES.values() if variable.values and variable.id not in markers]
    found: dict[str, Section] = {}
    for variable in sorted(variables, key=lambda variable: variable.group not in _USUAL_GROUPS):
        title = _title(variable)
        found.setdefault(title, Section(title, [], variable.group in _USUAL_GROUPS)).fields.append(_field(variable))
    own = [Field(name, name, unit) for name, unit in markers.items()]
    return [*found.values(), *([Section("Your own markers", own)] if own else [])]


def _title(variable: Variable) -> str:
    if variable.group != "biomarker":
        return GROUP_NAMES[variable.group]
    return _FLUIDS[variable.specimen] if variable.specimen else _OTHER_BIOMARKERS


def _field(variable: Variable) -> Field:
    name, label, unit = variable.id, variable.name, variable.unit
    match variable.values:
        case Choice(words=words, titles=titles):
            return Field(name, label, choices={word: titles.get(word, word) for word in words})
        case Text(spellings=spellings):
            return Field(name, label, suggestions=tuple(spellings))
        case Number(only=only) if only:
            return Field(name, label, choices={f"{value:g}": f"{value:g}" for value in only})
        case Number(least=least, most=most):
            return Field(name, label, unit, scale=f"{least:g} to {most:g}", is_number=least >= 0)
        case LaboratoryValue() if variable.ratio_of:
            return Field(name, label, unit, scale="computed if empty")
    return Field(name, label, unit)


@dataclass(frozen=True)
class VisitEditor:
    """One draft beside the stored patient that it is for."""

    workspace: Workspace
    key: str
    draft: Draft

    @cached_property
    def beside(self) -> StoredVisit | None:
        """None for a new patient, as a draft becomes if its patient's folder was moved away."""
        return self.workspace.store.find(self.draft.beside) if self.draft.beside else None

    @cached_property
    def person(self) -> Person:
        if self.beside:
            return self.workspace.store.person(self.beside)
        return Person(self.workspace.store.root, Record(id=self._id), "")

    @cached_property
    def stored(self) -> RecordedVisit | None:
        """The visit that the form changes."""
        return self.person.record.visit_in(self.beside.own_folder) if self.beside and self.draft.is_change else None

    @cached_property
    def recorded_fields(self) -> dict[str, str]:
        """What the form holds before anything is typed."""
        record = self.person.record
        if self.stored is None:
            return {"id": record.id or ""} if self.beside else {}
        values = {name: as_typed(each.value) for name, each in (self.stored.values | record.facts).items()}
        return values | {"id": record.id or "", "date": str(self.stored.date or "")}

    @property
    def fields(self) -> dict[str, str]:
        return self.recorded_fields | self.draft.fields

    @property
    def filled(self) -> list[str]:
        return [name for name, text in self.fields.items() if text]

    @cached_property
    def carried(self) -> dict[str, str]:
        """What an empty field of a new visit will take from the patient."""
        return {} if self.stored else {name: as_typed(each.value) for name, each in self.person.record.facts.items()}

    @cached_property
    def first_choices(self) -> Choices:
        """Those that emad was started with, over the patient's."""
        return self.workspace.choices.over((self.stored or self.person.record.new_visit(None)).choices)

    @property
    def choices(self) -> Choices:
        return Choices(criteria=self.draft.criteria).over(self.first_choices)

    @property
    def markers(self) -> dict[str, str]:
        """The unit of each that a cut-off file adds, or once did."""
        stored = self.stored.values if self.stored else {}
        return {name: "" for name, value in stored.items() if value.own_marker} | self.choices.marker_units

    @cached_property
    def scan(self) -> DraftScan | None:
        return self.workspace.scans.get(self.key)

    @property
    def has_stored_scan(self) -> bool:
        return bool(self.stored and self.stored.scan and not self.draft.drops_stored_scan)

    @property
    def stored_scan_is_kept(self) -> bool:
        return self._has_file(MEASUREMENT)

    @property
    def keeps_dicom_source(self) -> bool:
        return self._has_file(DICOM_SOURCE) if self.draft.keeps_dicom_source is None else self.draft.keeps_dicom_source

    @cached_property
    def namesake(self) -> StoredVisit | None:
        """For a new id: the latest visit of another patient whose id looks the same."""
        if not self._id or (self.beside and self._id == self.beside.outcome.id):
            return None
        own, folded = self.beside and self.beside.person.home, folded_id(self._id)
        others = (each for each in self.workspace.store.people_named(folded, folder_name(self._id)) if each.home != own)
        return next((StoredVisit(each, each.outcomes[-1]) for each in others), None)

    def with_typed(self, fields: dict[str, str], **typed: object) -> "VisitEditor":
        fields = self.fields | fields
        edits = {name: text for name, text in fields.items() if text != self.recorded_fields.get(name, "")}
        if typed["criteria"] == self.first_choices.framework:
            typed["criteria"] = None
        draft = self.draft.model_copy(update=typed | {"fields": edits, "edition": self.draft.edition + 1})
        return replace(self, draft=draft)

    def read(self, is_final: bool) -> FormReading:
        """A missing id, and a scan that may be another's, are problems only once the report is asked for."""
        form, problems = read_form(self.fields | {"id": self._id}, self.markers), {}
        if self.namesake:
            problems["id"] = "A stored patient has this id."
        elif is_final and not self._id:
            problems["id"] = "Give an id, by which you will find this patient again."
        elif form.visit:
            problems = self._record_problems(form.visit, is_final)
        if is_final and self.scan_doubts(form) and not self.draft.scan_is_confirmed:
            problems["scan"] = _SCAN_IN_DOUBT
        return replace(form, problems=problems | form.problems) if problems else form

    def scan_doubts(self, form: FormReading) -> list[str]:
        """Why the dropped scan may not be this visit's."""
        if self.scan is None or self.scan.failure or form.visit is None:
            return []
        reading, record = self.scan.reading, self.person.record
        visit = form.visit.model_copy(update={"sex": form.visit.sex or self.carried.get("sex")})
        others = [each for each in record.visits if each != self.stored]
        findings = [*header_findings(reading.subject, visit), *other_scans_findings(reading.subject, others)]
        findings += [] if reading.subject.date else date_findings(reading.named_date, visit.date, "name")
        same = (each for each in others if each.scan and each.scan.voxels == reading.voxels)
        return [*(each.message for each in findings), *(f"It is the scan of {visit_name(each.date)}." for each in same)]

    def offers_age_shift(self, form: FormReading) -> bool:
        has_new_age = self.stored and "age" in self.stored.values and "age" in self.draft.fields
        is_in_question = self.draft.shifts_ages or "age" in form.problems
        return bool(has_new_age and len(self.person.record.visits) > 1 and is_in_question)

    def write(self, form: FormReading) -> StoredVisit:
        """Discards the draft."""
        if form.visit is None:
            raise EmadError("Some values cannot be used. Each is marked.")
        if self.beside and self._id != self.beside.outcome.id and self.workspace.batches.is_busy:
            raise EmadError("A batch is running. Change the id when it has ended.")
        path = self.workspace.scans.measurement_for_report(self.key, self.keeps_dicom_source)
        scan = given_scan(path, None, path.parent).with_(is_confirmed=self.draft.scan_is_confirmed) if path else None
        files = GivenFiles(path, takes_dicom_source=True)
        edit = replace(self._edit(form.visit, scan), findings=form.findings, files=files)
        person = self.person if self.beside else Person.of(self.workspace.store.home(folder_name(self._id)), self._id)
        (folder,) = self.workspace.change(person, edit.applied_to(person.record))
        self.discard()
        return self.workspace.store.visit(folder)

    def delete(self, revision: int | None) -> None:
        if self.stored:
            check_revision(self.person.record, revision)
            self.workspace.change(self.person, without_visit(self.person.record, self.stored))
        self.discard()

    def discard(self) -> None:
        self.workspace.scans.discard(self.key)
        self.workspace.drafts.discard(self.key)

    def _edit(self, visit: Visit, scan: RecordedScan | None) -> Edit:
        return Edit(
            visit,
            self.stored.key if self.stored else None,
            scan=scan,
            drops_scan=self.draft.drops_stored_scan,
            choices=self.choices,
            unread_are_entered=self.draft.unread_are_entered,
            shifts_ages=self.draft.shifts_ages,
        )

    def _record_problems(self, visit: Visit, is_final: bool) -> dict[str, str]:
        """What the record would refuse, by the field at fault."""
        try:
            self._edit(visit, RecordedScan()).applied_to(self.person.record)
        except EmadError as error:
            is_still_to_come = not is_final and error.variable == "date" and visit.date is None
            return {error.variable: str(error)} if error.variable and not is_still_to_come else {}
        return {}

    def _has_file(self, name: str) -> bool:
        return bool(self.stored and (self.person.home / self.stored.folder / name).exists())

    @property
    def _id(self) -> str:
        if self.beside and not (self.draft.is_change and "id" in self.draft.fields):
            return self.beside.outcome.id
        return parse_id(self.draft.fields.get("id", "")) or ""
