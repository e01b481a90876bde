"""Run chunks of work on threads, in a way that can be stopped quickly."""

import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

from rlgames.cpu_time import as_task
from rlgames.launch import current_launch
from rlgames.own_code import exit_as_error
from rlgames.signals import HANG_UP, stop_signals

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")

_QUEUED_PER_THREAD = 4
_ECHO_SECONDS, _POLL_SECONDS = 2.0, 0.5
_worker = threading.local()


class Stopped(Exception):
    """The work is no longer wanted."""


def thread_count(threads: int | None) -> int:
    """`threads`, or else the cores that this process may use, within a CPU quota. A machine's ranks share them."""
    if threads is not None:
        return threads
    import joblib  # slow to import

    launch = current_launch()
    return max(int(joblib.cpu_count()) // (launch.local_ranks if launch else 1), 1)


def raise_if_stopped() -> None:
    """Long work calls this between its short steps."""
    if any(flag.is_set() for flag in getattr(_worker, "flags", ())):
        raise Stopped


def map_chunks(
    work: Callable[[Chunk], Result], chunks: Iterable[Chunk], threads: int, stop: threading.Event | None = None
) -> Generator[Result, None, None]:
    """Yield the result of each chunk, in order. An error, Ctrl-C or `stop` also ends the chunks under way."""
    abandoned = threading.Event()
    flags = (abandoned, stop or abandoned)
    pool = ThreadPoolExecutor(threads, initializer=setattr, initargs=(_worker, "flags", flags))
    try:
        for future in ahead((pool.submit(as_task(work), chunk) for chunk in chunks), lambda: threads):
            while not wait([future], _POLL_SECONDS).done:
                pass  # on Windows, Ctrl-C cannot end a wait that has no limit
            with exit_as_error():
                result = future.result()
            yield result
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def ahead(futures: Iterable[Result], threads: Callable[[], int]) -> Iterator[Result]:
    """Pass on futures in order, having started enough later ones to keep all threads busy."""
    queue: deque[Result] = deque()
    for future in futures:
        queue.append(future)
        if len(queue) >= _QUEUED_PER_THREAD * threads():
            yield queue.popleft()
    while queue:
        yield queue.popleft()


def ranges(stop: int, size: int, start: int = 0) -> Iterator[range]:
    """Cut the numbers from `start` to `stop` into chunks of at most `size`."""
    return (range(first, min(first + size, stop)) for first in range(start, stop, size))


@contextmanager
def deferred_signals() -> Iterator[threading.Event]:
    """Hold back Ctrl-C, SIGTERM and SIGHUP: the first sets the event, and is raised again when the block has ended.

    A later signal acts at once. One that follows closely does not, since wrappers such as `timeout` send two.
    Nor does SIGHUP, which the shell and the system both send, and which shows nobody's impatience.
    SIGUSR2 is held back too if it has a handler: that is how submitit learns that Slurm will stop a job.
    """
    stop = threading.Event()
    caught: list[tuple[int, float]] = []
    numbers = stop_signals()
    numbers += [signal.SIGUSR2] if hasattr(signal, "SIGUSR2") and callable(signal.getsignal(signal.SIGUSR2)) else []

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, handler)

    def hold(number: int, _: object) -> None:
        caught.append((number, time.monotonic()))
        stop.set()
        if number != HANG_UP and caught[-1][1] - caught[0][1] > _ECHO_SECONDS:
            restore()
            signal.raise_signal(number)

    is_main = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, hold) for number in numbers if is_main}
    try:
        yield stop
    finally:
        restore()
    for number in {number: None for number, _ in caught}:
        signal.raise_signal(number)


@contextmanager
def noted_signals() -> Iterator[list[int]]:
    """Ctrl-C, SIGTERM and SIGHUP do nothing but join the list."""
    caught: list[int] = []
    numbers = stop_signals() if threading.current_thread() is threading.main_thread() else []
    previous = {number: signal.signal(number, lambda number, _: caught.append(number)) for number in numbers}
    try:
        yield caught
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
