"""Threads: running two tasks at once, and keeping the numerical libraries' idle threads from spinning.

Those libraries read their settings from the environment as they load.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

First = TypeVar("First")
Second = TypeVar("Second")

# By default a thread that has no work spins, in case more comes. When another program has one of the cores, it spins
# on the core that the thread it waits for needs, at each of a network's thousands of operations.
_SLEEP_WHEN_IDLE = {
    "OMP_WAIT_POLICY": "PASSIVE",  # torch's OpenMP
    "OPENBLAS_THREAD_TIMEOUT": "4",  # NumPy's and SciPy's BLAS: 2⁴ cycles, the least that it takes
}


def both(first: Callable[[], First], second: Callable[[], Second]) -> tuple[First, Second]:
    """Runs two tasks at once, unless the process is limited to one thread. Of two errors, the first is raised."""
    if os.environ.get("OMP_NUM_THREADS") == "1":
        return first(), second()
    with ThreadPoolExecutor(1) as thread:
        meanwhile = thread.submit(second)
        return first(), meanwhile.result()


def let_idle_threads_sleep() -> None:
    """A setting of the user's own stays."""
    for name, value in _SLEEP_WHEN_IDLE.items():
        os.environ.setdefault(name, value)
