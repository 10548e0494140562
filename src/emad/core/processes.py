"""Long work in processes of its own, for batches, imports and the app. A crash there costs one item.

The processes are loky's, which start afresh on every system and do not run the user's script again. Each has a pipe
of its own: in a pool, the death of one worker would fail the items of all. A worker may be ended at any moment, and
one that outlives a killed parent ends after the item in hand.
"""

import gc
import inspect
import logging
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from logging.handlers import QueueHandler
from multiprocessing.connection import Connection, wait
from queue import SimpleQueue
from typing import Any

from loky import cpu_count
from loky.backend import get_context

logger = logging.getLogger(__name__)
_POLL_SECONDS = 0.2
_TRIES = 2
_THREAD_LIMITS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


class WorkerDied:
    """In place of the result of an item whose process ended twice."""


def run_each(
    work: Callable[[Any], Any], items: Sequence[Any], processes: int, stop: threading.Event | None = None
) -> Generator[tuple[int, Any], None, None]:
    """Each item's number and result, as they come. What `work` raises is raised here.

    Args:
        work: It is sent to each process once, so what it loads stays loaded. A generator gives several results.
        items: One is in hand in each process.
        processes: At most so many, and no more than there are cores. With 0, the work is done in this process.
        stop: Once it is set, the processes are ended and there are no more results.
    """
    if processes == 0:
        for number, item in enumerate(items):
            yield from ((number, result) for result in _results(work, item))
        return
    count = min(processes, cpu_count(), len(items))
    waiting = deque((number, 1) for number in range(len(items)))
    workers: dict[Connection, Any] = {}
    in_hand: dict[Connection, tuple[int, int]] = {}  # an item's number, and which try this is
    try:
        while (waiting or in_hand) and not (stop and stop.is_set()):
            while waiting and len(in_hand) < count:
                pipe = next((pipe for pipe in workers if pipe not in in_hand), None) or _start(workers, work, count)
                in_hand[pipe] = waiting.popleft()
                _send(pipe, items[in_hand[pipe][0]])
            ready = wait(list(in_hand), _POLL_SECONDS)
            for pipe in [pipe for pipe in in_hand if pipe in ready]:
                number, tries = in_hand[pipe]
                kind, result = _receive(pipe)
                if kind == "result":
                    yield number, result
                    continue
                del in_hand[pipe]
                if kind == "died":
                    _end(workers, pipe)
                    if tries == _TRIES:
                        yield number, WorkerDied()
                    else:
                        logger.warning("Warning: a worker was ended, perhaps for lack of memory. Another takes over.")
                        waiting.appendleft((number, tries + 1))
    finally:
        for pipe in list(workers):
            _end(workers, pipe)


def _results(work: Callable[[Any], Any], item: Any) -> Iterator[Any]:
    result = work(item)
    return result if inspect.isgenerator(result) else iter([result])


def _start(workers: dict[Connection, Any], work: Callable[[Any], Any], count: int) -> Connection:
    """The `count` workers share the threads that this process may use."""
    threads = int(os.environ.get("OMP_NUM_THREADS") or cpu_count(only_physical_cores=True))
    environment = dict.fromkeys(_THREAD_LIMITS, str(max(threads // count, 1)))
    context = get_context("loky")
    pipe, workers_end = context.Pipe()
    workers[pipe] = context.Process(target=_serve, args=(workers_end, gc.get_threshold()), daemon=True, env=environment)
    with workers_end:
        workers[pipe].start()
    _send(pipe, work)
    return pipe


def _end(workers: dict[Connection, Any], pipe: Connection) -> None:
    process = workers.pop(pipe)
    process.terminate()
    pipe.close()
    process.join()


def _send(pipe: Connection, message: object) -> None:
    with suppress(OSError):  # the worker has died, which shows when its answer is read
        pipe.send(message)


def _receive(pipe: Connection) -> tuple[str, Any]:
    """A "result", the news that the item is "done", or that the worker has "died"."""
    try:
        kind, result, records = pipe.recv()
    except (EOFError, OSError):
        return "died", None
    for record in records:
        logging.getLogger(record.name).log(record.levelno, "%s", record.message)
    if kind == "error":
        raise result
    return kind, result


def _serve(pipe: Connection, gc_threshold: tuple[int, int, int]) -> None:
    """A worker's life. Its log goes back with each message, to be shown as the parent's own is."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process in the terminal; the parent answers it
    gc.set_threshold(*gc_threshold)
    log: SimpleQueue[logging.LogRecord] = SimpleQueue()
    logging.getLogger("emad").addHandler(QueueHandler(log))
    logging.getLogger("emad").setLevel(logging.INFO)

    def tell(kind: str, result: object = None) -> None:
        pipe.send((kind, result, [log.get() for _ in range(log.qsize())]))

    with suppress(EOFError, OSError):  # the parent has ended
        work = pipe.recv()
        while True:
            item = pipe.recv()
            try:
                for result in _results(work, item):
                    tell("result", result)
                tell("done")
            except Exception as error:
                tell("error", error)
