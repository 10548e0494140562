"""Where a batch's reports are computed: in this process, or in several others.

A worker only computes. It never writes to the batch's folder, so it may be ended at any moment, and one that outlives
a killed batch does no harm.

The processes are loky's, which start afresh on every system and do not run the user's script again. Each has a pipe
of its own: in a pool, the death of one worker would fail the tasks of all.
"""

import gc
import logging
import signal
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from logging.handlers import QueueHandler
from multiprocessing.connection import Connection, wait
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from loky import cpu_count
from loky.backend import get_context

from emad.core.threads import thread_limits

if TYPE_CHECKING:
    from emad.pipeline.settings import Settings

logger = logging.getLogger(__name__)
Task = Callable[["Settings"], Any]


class WorkerDied:
    """In place of the result of a task whose process ended twice."""


class ThisProcess:
    """One worker, with no process of its own."""

    def __init__(self, settings: "Settings") -> None:
        self._settings = settings
        self._tasks: list[tuple[int, Task]] = []

    @property
    def has_room(self) -> bool:
        return not self._tasks

    def start(self, key: int, task: Task) -> None:
        self._tasks.append((key, task))

    def finished(self) -> Iterator[tuple[int, Any]]:
        key, task = self._tasks.pop()
        yield key, task(self._settings)

    def close(self) -> None:
        self._tasks.clear()


@dataclass(frozen=True)
class _Assignment:
    key: int
    task: Task
    is_retry: bool = False


class Processes:
    """At most `count` workers, and no more than there are cores. They share `threads` among them."""

    def __init__(self, settings: "Settings", count: int, threads: int) -> None:
        self._settings = settings.without_networks()
        self._count = min(count, cpu_count())
        self._threads_each = max(threads // self._count, 1)
        self._processes: dict[Connection, Any] = {}
        self._busy: dict[Connection, _Assignment] = {}

    @property
    def has_room(self) -> bool:
        return len(self._busy) < self._count

    def start(self, key: int, task: Task) -> None:
        self._assign(_Assignment(key, task))

    def finished(self) -> Iterator[tuple[int, Any]]:
        """Waits for a worker, and gives the key and result of each task that has ended. What one raised is raised."""
        ready = wait(list(self._busy))
        for pipe in [pipe for pipe in self._busy if pipe in ready]:
            assignment = self._busy.pop(pipe)
            try:
                result, records = pipe.recv()
            except (EOFError, OSError):
                self._end(pipe)
                if assignment.is_retry:
                    yield assignment.key, WorkerDied()
                else:
                    logger.warning("Warning: a worker was ended, perhaps for lack of memory. Its visit is tried again.")
                    self._assign(_Assignment(assignment.key, assignment.task, is_retry=True))
                continue
            for record in records:
                logging.getLogger(record.name).log(record.levelno, "%s", record.message)
            if isinstance(result, Exception):
                raise result
            yield assignment.key, result

    def close(self) -> None:
        for pipe in list(self._processes):
            self._end(pipe)

    def _assign(self, assignment: _Assignment) -> None:
        pipe = next((pipe for pipe in self._processes if pipe not in self._busy), None) or self._new_worker()
        self._busy[pipe] = assignment
        _send(pipe, assignment.task)

    def _new_worker(self) -> Connection:
        context = get_context("loky")
        pipe, workers_end = context.Pipe()
        process = context.Process(
            target=_serve, args=(workers_end, gc.get_threshold()), daemon=True, env=thread_limits(self._threads_each)
        )
        with workers_end:
            process.start()
        self._processes[pipe] = process
        _send(pipe, self._settings)
        return pipe

    def _end(self, pipe: Connection) -> None:
        process = self._processes.pop(pipe)
        process.terminate()
        pipe.close()
        process.join()


def _send(pipe: Connection, message: object) -> None:
    with suppress(OSError):  # the worker has died, which shows when its answer is read
        pipe.send(message)


def _serve(pipe: Connection, gc_threshold: tuple[int, int, int]) -> None:
    """A worker's life. Its log goes back with each result, to be shown as the batch's own is."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process in the terminal; the batch answers it
    gc.set_threshold(*gc_threshold)
    log: SimpleQueue[logging.LogRecord] = SimpleQueue()
    logging.getLogger("emad").addHandler(QueueHandler(log))
    logging.getLogger("emad").setLevel(logging.INFO)
    with suppress(EOFError, OSError):  # the batch has ended
        settings = pipe.recv()
        while True:
            task = pipe.recv()
            try:
                result = task(settings)
            except Exception as error:
                result = error
            pipe.send((result, [log.get() for _ in range(log.qsize())]))
