"""Long work, in a process of its own: a crash or a lack of memory there is a message, and the app goes on."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from emad.app.wording import message_for

_CRASHED = "The work ended unexpectedly, perhaps for lack of memory. Close other programs, and try again."


class Stopped(Exception):
    """Raised inside the work, when it next gives news after the user has asked it to stop."""


class Task:
    """Calls `work(*arguments, tell)`, and hands each thing that it tells to `on_news`.

    `on_end` then gets why it failed, or "". Both are called on a thread of the task's own.
    """

    def __init__(
        self,
        work: Callable[..., object],
        *arguments: object,
        on_news: Callable[[Any], None],
        on_end: Callable[[str], None],
    ) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, other_end = context.Pipe()
        self._process = context.Process(target=_run, args=(other_end, work, arguments))
        self._process.start()
        other_end.close()
        self.is_stopping = False
        self._follower = threading.Thread(target=self._follow, args=(on_news, on_end), daemon=True)
        self._follower.start()

    @property
    def is_running(self) -> bool:
        """Until `on_end` has returned."""
        return self._follower.is_alive()

    def stop(self) -> None:
        """After the step in hand."""
        self.is_stopping = True
        with suppress(OSError):  # it has just ended
            self._connection.send("stop")

    def kill(self) -> None:
        self.is_stopping = True
        self._process.kill()
        self._follower.join()

    def _follow(self, on_news: Callable[[Any], None], on_end: Callable[[str], None]) -> None:
        try:
            while not isinstance(news := self._connection.recv(), _Ended):
                on_news(news)
            failure = news.failure
        except (EOFError, ConnectionError):
            failure = "" if self.is_stopping else _CRASHED
        except Exception as error:  # as when the disk is too full to note the news
            failure = message_for(error)
        self._process.kill()
        self._process.join()
        on_end(failure)


class _Ended:
    def __init__(self, failure: str) -> None:
        self.failure = failure


def _run(connection: Connection, work: Callable[..., object], arguments: tuple[object, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # at Ctrl-C the app ends its tasks itself
    gc.set_threshold(200_000)  # as the command does, since torch loads a million objects
    stopping = threading.Event()
    threading.Thread(target=_obey, args=(connection, stopping), daemon=True).start()

    def tell(news: object) -> None:
        connection.send(news)
        if stopping.is_set():
            raise Stopped

    try:
        with suppress(Stopped):
            work(*arguments, tell)
        connection.send(_Ended(""))
    except Exception as error:
        connection.send(_Ended(message_for(error)))


def _obey(connection: Connection, stopping: threading.Event) -> None:
    try:
        while connection.recv():
            stopping.set()
    except (EOFError, OSError):  # the app was killed
        os._exit(1)
