"""What one run of the app holds: the settings, and the folder that the user chose."""

import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from platformdirs import user_config_path

from emad.app.batches import Batches
from emad.app.drafts import Drafts
from emad.app.store import Store
from emad.app.uploads import Uploads
from emad.core.errors import EmadError
from emad.core.report import Framework
from emad.pipeline.settings import Settings


class Desk:
    """A folder of reports, with the unfinished work on it."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self.store = Store(folder)
        self.uploads = Uploads(self.store.scratch)
        self.drafts = Drafts(self.store, settings)
        self.batches = Batches(self.store, settings)
        self.letters: dict[str, bytes] = {}  # the last checked letters' pages, which are never stored

    @property
    def is_busy(self) -> bool:
        return self.drafts.is_busy or self.batches.is_busy

    def close(self) -> None:
        self.drafts.close()
        self.batches.close()
        self.store.close()


class Session:
    def __init__(self, settings: Settings, folder: Path | None) -> None:
        """With no folder, it takes the one that the user last chose, or else asks for one."""
        self.settings = settings
        self.quit = threading.Event()
        self.writing = threading.Lock()  # the networks in this process write one report at a time
        self.desk = Desk(folder, settings) if folder else None
        self._settings_by_criteria = {settings.criteria: settings}
        # A folder on a drive that is not plugged in is asked for again, and is not made anew.
        if folder is None and (last := last_folder()) and last.is_dir():
            with suppress(EmadError):
                self.desk = Desk(last, settings)

    def choose_folder(self, folder: Path) -> None:
        if self.desk is None or folder.resolve() != self.desk.store.root:
            if self.desk and self.desk.is_busy:
                raise EmadError("A scan or a batch is still being worked on. Change the folder when it has ended.")
            before, self.desk = self.desk, Desk(folder, self.settings)
            if before:
                before.close()
        _choice_file().parent.mkdir(parents=True, exist_ok=True)
        _choice_file().write_text(str(self.desk.store.root), encoding="utf-8")

    def settings_for(self, criteria: Framework) -> Settings:
        return self._settings_by_criteria.setdefault(criteria, replace(self.settings, criteria=criteria))

    def load_model(self) -> None:
        """While the first form is being filled. A fault is left for the first report to name."""
        with self.writing, suppress(EmadError):
            self.settings.check_model()

    def close(self) -> None:
        """Ends the work in hand, and deletes the uploads."""
        if self.desk:
            self.desk.close()


def last_folder() -> Path | None:
    return Path(_choice_file().read_text(encoding="utf-8")) if _choice_file().is_file() else None


def _choice_file() -> Path:
    return user_config_path("emad", appauthor=False) / "folder.txt"
