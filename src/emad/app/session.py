"""What one run of the app holds: its settings, the remembered choice of folder, and the work in hand on it."""

import threading
from contextlib import suppress
from pathlib import Path

from platformdirs import user_config_path

from emad.app.background import Summaries
from emad.app.batches import Batches
from emad.app.clinic_folder import Store
from emad.app.draft_scans import DraftScans
from emad.app.drafts import Drafts
from emad.app.uploads import Uploads
from emad.core.errors import EmadError
from emad.pipeline.choices import Choices
from emad.pipeline.reporter import Reporter
from emad.store.changes import Changed
from emad.store.person import Person
from emad.store.summary import name_in
from emad.store.update import prepare_change


class Workspace:
    """A folder of reports, with the unfinished work on it."""

    def __init__(self, folder: Path, reporter: Reporter, choices: Choices) -> None:
        self.reporter, self.choices = reporter, choices
        self.store = Store(folder)
        self.summaries = Summaries(self.store.clinic)
        self.uploads = Uploads(self.store.scratch)
        self.drafts, self.scans = Drafts(self.store), DraftScans(self.store, reporter)
        self.batches = Batches(self.store, self.summaries, reporter, choices)
        self.letters: dict[str, bytes] = {}  # the last checked letters' pages, which are never stored

    @property
    def is_busy(self) -> bool:
        return self.scans.is_busy or self.batches.is_busy

    def change(self, person: Person, changed: Changed) -> list[str]:
        """Gives the folders of the visits that it is about."""
        update = prepare_change(person, changed, self.reporter)
        committed = self.summaries.commit(update)
        self.drafts.follow(committed)
        return [name_in(self.store.root, committed.home / update.record.visit(key).folder) for key in update.asked_for]

    def close(self) -> None:
        for part in (self.scans, self.batches, self.summaries, self.store):
            part.close()


class Session:
    def __init__(self, reporter: Reporter, choices: Choices, folder: Path | None) -> None:
        """With no folder, it takes the one that the user last chose, or else asks for one."""
        self.reporter, self.choices = reporter, choices
        self.quit = threading.Event()
        self.writing = threading.Lock()  # one form at a time is saved or written
        self.workspace = Workspace(folder, reporter, choices) if folder else None
        self.problem = ""  # why the folder that was last chosen is not open
        if folder is None and (last := last_folder()):
            try:
                if not last.is_dir():  # it is not made anew, since its drive may only be unplugged
                    raise EmadError(f"{last} was not found. If it is on a drive or a server, connect that first.")
                self.workspace = Workspace(last, reporter, choices)
            except EmadError as error:
                self.problem = str(error)

    def choose_folder(self, folder: Path) -> None:
        if self.workspace is None or folder.resolve() != self.workspace.store.root:
            if self.workspace and self.workspace.is_busy:
                raise EmadError("A scan or a batch is still being worked on. Change the folder when it has ended.")
            before, self.workspace = self.workspace, Workspace(folder, self.reporter, self.choices)
            if before:
                before.close()
        _choice_file().parent.mkdir(parents=True, exist_ok=True)
        _choice_file().write_text(str(self.workspace.store.root), encoding="utf-8")

    def load_model(self) -> None:
        """While the first form is being filled. A fault is left for the first report to name."""
        if self.workspace:
            self.workspace.store.clinic.people()
        with suppress(EmadError):
            _ = self.reporter.identity

    def close(self) -> None:
        """Ends the work in hand, and deletes the uploads."""
        if self.workspace:
            self.workspace.close()


def last_folder() -> Path | None:
    return Path(_choice_file().read_text(encoding="utf-8")) if _choice_file().is_file() else None


def _choice_file() -> Path:
    return user_config_path("emad", appauthor=False) / "folder.txt"
