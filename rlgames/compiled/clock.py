"""A CPU clock for one thread that stands still while numba compiles or loads a kernel."""

import threading
import time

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


event.register("numba:compiler_lock", _Listener())


def work_time() -> float:
    """CPU seconds of the calling thread, less those spent on compilation."""
    return time.thread_time() - _compiling.seconds
