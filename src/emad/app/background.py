"""Work beside the app's requests: a stoppable thread, and rewriting summary.csv and index.html after a change."""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from emad.app.error_messages import message_for
from emad.store.clinic import Clinic
from emad.store.summary import Committed, Summary, batches_of, last_table, name_in
from emad.store.update import Update, commit

logger = logging.getLogger(__name__)
_OUTDATED = ".emad-outdated"  # in a batch's folder, from before a change until its summary has followed


class Background:
    """Calls `work` with an event that asks it to stop. `on_end` then gets why it failed, or ""."""

    def __init__(self, work: Callable[[threading.Event], object], on_end: Callable[[str], None]) -> None:
        self.stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(work, on_end), daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        """Until `on_end` has returned."""
        return self._thread.is_alive()

    def end(self) -> None:
        self.stopping.set()
        self._thread.join()

    def _run(self, work: Callable[[threading.Event], object], on_end: Callable[[str], None]) -> None:
        try:
            work(self.stopping)
        except Exception as error:
            on_end(message_for(error))
        else:
            on_end("")


class Summaries:
    """Those of the app's folder. They are written after a change is saved, since a large one takes seconds."""

    def __init__(self, clinic: Clinic) -> None:
        self._writing, self._is_held_by_batch = threading.Lock(), False
        self._clinic, self._worker = clinic, ThreadPoolExecutor(1)
        self._waiting: dict[Path, list[Committed]] = {}
        self._lock = threading.Lock()
        for mark in (*clinic.root.glob(_OUTDATED), *clinic.root.glob(f"batch-*/{_OUTDATED}")):
            self._worker.submit(self._try_to_write, mark.parent)

    def commit(self, update: Update) -> Committed:
        batches = batches_of(update.before.home, update.before.record.id)
        with self._lock:
            for out in batches:
                (out / _OUTDATED).touch()
            committed = commit(update)
            for out in batches:
                self._waiting.setdefault(out, []).append(committed)
        for folder in (update.before.home, committed.home):
            self._clinic.forget(name_in(self._clinic.root, folder))
        for out in batches:
            self._worker.submit(self._try_to_write, out)
        return committed

    def bring_up_to_date(self, out: Path) -> None:
        """Before one is shown. A running batch's is shown as it is."""
        if (out / _OUTDATED).exists() and not self._is_held_by_batch:
            self._write(out)

    @contextmanager
    def held_by_batch(self) -> Iterator[None]:
        with self._writing:
            self._is_held_by_batch = True
            try:
                yield
            finally:
                self._is_held_by_batch = False

    def drop_pending_rows(self, out: Path) -> None:
        with self._writing, Summary.open(self.clinic_at(out)) as summary:
            table = last_table(out)
            summary.write(replace(table, rows=[row for row in table.rows if row.status != "pending"]))

    def clinic_at(self, out: Path) -> Clinic:
        return self._clinic if out == self._clinic.root else Clinic(out, follows_links=False)

    def close(self) -> None:
        self._worker.shutdown()

    def _try_to_write(self, out: Path) -> None:
        """It fails while Excel has the file open, and is tried again when the summary is asked for."""
        try:
            self._write(out)
        except Exception as error:
            logger.warning("Warning: the summary is not up to date yet. %s", message_for(error))

    def _write(self, out: Path) -> None:
        with self._writing:
            with self._lock:
                changes = list(self._waiting.get(out, ()))
            if not (out / _OUTDATED).exists():
                return
            with Summary.open(self.clinic_at(out)) as summary:
                summary.follow(changes)
            with self._lock:
                self._waiting[out] = self._waiting.get(out, [])[len(changes) :]
                if not self._waiting[out]:
                    (out / _OUTDATED).unlink()
