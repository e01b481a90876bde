"""Spend a budget of simulations or seconds in short slices, between which a search can be stopped."""

import time
from collections.abc import Iterator

from rlgames.parallel import raise_if_stopped

_FIRST_SLICE = 256
_SLICE_SECONDS = 0.005


def slices(simulations: int, deadline: float | None = None) -> Iterator[range]:
    """Ranges of simulation numbers, which end at `simulations` or after `deadline` on `time.perf_counter`."""
    done, size = 0, _FIRST_SLICE if deadline is None else 1
    while done < simulations:
        raise_if_stopped()
        started, numbers = time.perf_counter(), range(done, min(done + size, simulations))
        yield numbers
        done, now = numbers.stop, time.perf_counter()
        if deadline is not None and now >= deadline:
            return
        if now - started < (_SLICE_SECONDS if deadline is None else min(_SLICE_SECONDS, (deadline - now) / 4)):
            size *= 2
        elif deadline is not None and now - started > deadline - now:
            size = max(size // 4, 1)
