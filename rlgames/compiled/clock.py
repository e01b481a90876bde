"""A CPU clock for one thread that stands still while a kernel is set up, compiled or loaded."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event


class _Compiling(threading.local):
    depth = 0
    since = 0.0
    seconds = 0.0


_compiling = _Compiling()


class _Listener(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        if _compiling.depth == 0:
            _compiling.since = time.thread_time()
        _compiling.depth += 1

    def on_end(self, _: object) -> None:
        _compiling.depth -= 1
        if _compiling.depth == 0:
            _compiling.seconds += time.thread_time() - _compiling.since


_listener = _Listener()
event.register("numba:compiler_lock", _listener)


@contextmanager
def off_the_clock() -> Iterator[None]:
    _listener.on_start(None)
    try:
        yield
    finally:
        _listener.on_end(None)


def work_time() -> float:
    """CPU seconds of the calling thread, less those spent on compilation.

    Some systems advance it in ticks, of 15.6 ms on Windows, so short work can take exactly 0 seconds.
    """
    return round(time.thread_time() - _compiling.seconds, 9)  # or that 0 could come out as ±1e-16
