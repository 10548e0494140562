"""The folder that the user chose: finding its patients, and naming and saving the app's own files in it.

No path leads out of it.
"""

import secrets
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel
from werkzeug.exceptions import NotFound
from werkzeug.security import safe_join

from emad.core.errors import ReportError
from emad.core.files import replace_file, unwritable
from emad.outputs.files import DATED_FOLDER
from emad.outputs.outcome import Outcome
from emad.store.clinic import Clinic, Listed
from emad.store.person import Person
from emad.store.record import HOME
from emad.store.transaction import PARTIAL, holding, remove_leftovers

_OWN_FOLDER, _SCRATCH = ".emad-app", "run-"


@dataclass(frozen=True)
class StoredVisit:
    person: Listed
    outcome: Outcome

    @property
    def folder(self) -> str:
        """Within the store."""
        return self.outcome.folder

    @property
    def own_folder(self) -> str:
        """Within the patient's."""
        return self.folder.removeprefix(self.person.home).removeprefix("/") or HOME


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.own = self.root / _OWN_FOLDER
        self.clinic = Clinic(self.root, follows_links=False)
        self._held = ExitStack()
        if self.own.is_symlink():
            raise ReportError(f"{self.own} is a link. Remove it, or choose another folder.")
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            self.own.mkdir(mode=0o700, exist_ok=True)
            for prefix in (PARTIAL, _SCRATCH):  # of a run that was killed
                remove_leftovers(self.own, prefix, depth=1)
            # For all that names a patient and is not to be kept. It is deleted when this run ends.
            # Its name is short, since Windows refuses a path of over 260 characters.
            self.scratch = self.own / f"{_SCRATCH}{secrets.token_hex(2)}"
            self._held.enter_context(holding(self.scratch))
        except OSError as error:
            raise unwritable(root, error) from None

    def close(self) -> None:
        self._held.close()

    def path(self, relative: str) -> Path:
        """Not found if it is hidden, or if a link or `..` is part of it."""
        joined = safe_join(str(self.root), relative)
        if joined is None or "\0" in relative or any(part.startswith(".") for part in relative.split("/")):
            raise NotFound
        if Path(joined).resolve() != Path(joined):
            raise NotFound
        return Path(joined)

    def home(self, relative: str) -> Path:
        """A patient's folder, for the library to read and write, which would follow a link."""
        home = self.path(relative)
        if any(path.is_symlink() for pattern in ("*", f"{DATED_FOLDER}/*") for path in home.glob(pattern)):
            raise ReportError(f"The folder {relative} holds a link to another place, which emad does not follow.")
        return home

    def draft_folder(self, key: str) -> Path:
        return self.own / "drafts" / key

    def find(self, folder: str) -> StoredVisit | None:
        self.path(folder)
        above, _, name = folder.rpartition("/")
        for home in [above, folder] if above and Path(name).match(DATED_FOLDER) else [folder]:
            person = self.clinic.person(home) if home else None
            for outcome in person.outcomes if person else ():
                if person and outcome.folder == folder:
                    return StoredVisit(person, outcome)
        return None

    def visit(self, folder: str) -> StoredVisit:
        if (found := self.find(folder)) is None:
            raise NotFound
        return found

    def person(self, visit: StoredVisit) -> Person:
        return Person.of(self.home(visit.person.home), visit.person.listing.id)

    def patients(self, search: str = "") -> list[Listed]:
        """Those who have every word of the search. One with that very id comes first, then the last changed."""
        words = search.casefold().split()
        found = [each for each in self.clinic.people() if each.outcomes and all(word in each.words for word in words)]
        return sorted(found, key=lambda each: (each.folded_id not in words, -each.changed_ns))

    def people_named(self, folded: str, home: str) -> list[Listed]:
        """Quick enough for each key that is typed: only `home`, where such a patient would be, is looked at anew."""
        people = [self.clinic.person(home), *self.clinic.known_people()]
        return [each for each in people if each and each.outcomes and each.folded_id == folded]


def new_key() -> str:
    """A name for a draft, an upload or a batch."""
    return secrets.token_hex(6)


def save(path: Path, record: BaseModel) -> None:
    """Whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(path, record.model_dump_json().encode())
