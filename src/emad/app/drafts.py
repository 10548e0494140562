"""Visits whose reports are not yet written. Each is saved as it is typed."""

import shutil
from contextlib import suppress

from pydantic import BaseModel, model_validator

from emad.app.clinic_folder import Store, save
from emad.catalogue.variables import LASTING, STORED_ASSAYS
from emad.core.report import Framework
from emad.store.summary import Committed, name_in

_DRAFT = "draft.json"


class Draft(BaseModel):
    beside: str = ""  # for a stored patient: the folder of one of their visits
    is_change: bool = False  # it is that visit itself, and not a new one
    fields: dict[str, str] = {}  # those that differ from the record, so that it undoes no later change to another
    criteria: Framework | None = None
    edition: int = 0  # how often it has been saved, by which a page that has missed a save is known
    saved_by: str = ""  # the page that did so last
    keeps_dicom_source: bool | None = None
    unread_are_entered: bool = False  # the user has typed in what a table's unread columns held
    shifts_ages: bool = False
    scan_is_confirmed: bool = False
    drops_stored_scan: bool = False

    @model_validator(mode="after")
    def _as_stored_today(self) -> "Draft":
        """Release 0.3.0 counted no editions, and there an empty field left a lasting fact as it was."""
        if assay := STORED_ASSAYS.get(self.fields.get("csf_assay", "")):
            self.fields["csf_assay"] = assay
        if "edition" not in self.model_fields_set:
            self.fields = {name: text for name, text in self.fields.items() if text or name not in LASTING}
        return self

    def moved_beside(self, folder: str) -> "Draft":
        """It takes the id of the patient who has that visit."""
        fields = {name: text for name, text in self.fields.items() if name != "id"}
        return self.model_copy(update={"beside": folder, "fields": fields})


class Drafts:
    def __init__(self, store: Store) -> None:
        self._store = store

    def all(self) -> dict[str, Draft]:
        """By key, the latest first."""
        found = []
        for path in self._store.own.glob(f"drafts/*/{_DRAFT}"):
            with suppress(FileNotFoundError):  # it has just become a report
                found.append((-path.stat().st_mtime, path.parent.name, Draft.model_validate_json(path.read_bytes())))
        return {key: draft for _, key, draft in sorted(found)}

    def get(self, key: str) -> Draft | None:
        with suppress(FileNotFoundError):
            return Draft.model_validate_json((self._store.draft_folder(key) / _DRAFT).read_bytes())
        return None

    def save(self, key: str, draft: Draft) -> None:
        save(self._store.draft_folder(key) / _DRAFT, draft)

    def discard(self, key: str) -> None:
        shutil.rmtree(self._store.draft_folder(key), ignore_errors=True)

    def follow(self, change: Committed) -> None:
        """A patient's other drafts stay theirs when a new id or date renames a folder."""
        root = self._store.root
        moves = {name_in(root, old): name_in(root, new) for old, new in change.folders.items() if old != new}
        for key, draft in self.all().items() if moves else ():
            if draft.beside in moves:
                self.save(key, draft.moved_beside(moves[draft.beside]))
