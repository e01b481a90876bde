"""Let the processes that torchrun starts share their training runs."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from rlgames.errors import InputError
from rlgames.launch import current_launch
from rlgames.settings import OrOwn

if TYPE_CHECKING:  # these import torch
    from rlgames.training.algorithm_runner import AlgorithmRunner
    from rlgames.training.build import BuiltRun
    from rlgames.training.distributed.link import Link
    from rlgames.training.workers import Workers

Result = TypeVar("Result")

_is_inside: ContextVar[bool] = ContextVar("is_inside", default=False)
_link: ContextVar["Link | None"] = ContextVar("link", default=None)


def across_ranks(work: Callable[[], Result], *, trust: Iterable[Any] = ()) -> Result | None:
    """Call `work` on rank 0, while the other ranks help with each `train` and `resume` in it, and then return None.

    The others run only the own code that they have in `trust`, by name or itself, and never what rank 0 sends.
    Without a launcher it just calls `work`. When a rank falls silent, the others' processes are ended.
    """
    named = [trust] if isinstance(trust, str) or callable(trust) else trust
    trusted = [OrOwn().convert(str, each) if callable(each) else str(each) for each in named]
    launch, link = current_launch(), None
    if launch and launch.ranks > 1:
        import torch.distributed

        if not torch.distributed.is_available():
            raise InputError("ranks need torch.distributed, which this build of torch lacks. Run one process.")
        from rlgames.training.distributed.follower import follow
        from rlgames.training.distributed.link import Link

        link = Link(launch)
    inside, linked = _is_inside.set(True), _link.set(link)
    try:
        if link and link.rank:
            follow(link, trusted)
            return None
        return work()
    finally:
        _is_inside.reset(inside)
        _link.reset(linked)
        if link:
            link.close()


def is_across_ranks() -> bool:
    return _is_inside.get()


def ready_workers(run: "BuiltRun") -> Callable[["AlgorithmRunner"], "Workers"]:
    """Compile and try out the run, on every rank. Returns what makes its workers."""
    from rlgames.training.state import RunState
    from rlgames.training.workers import Workers

    settings, self_play, _ = run
    rehearse = partial(RunState.rehearse, settings, self_play)
    if (link := _link.get()) is None:
        rehearse()
        return partial(Workers, settings, self_play)
    from rlgames.training.distributed.leader import RankWorkers, ready_followers  # some builds of torch cannot

    threads = ready_followers(link, settings, self_play, rehearse)
    return partial(RankWorkers, settings, self_play, link=link, other_threads=threads)
