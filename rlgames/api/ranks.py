"""Let the processes that torchrun starts share their training runs."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TypeVar

from rlgames.errors import InputError
from rlgames.launch import current_launch
from rlgames.settings import OrOwn

if TYPE_CHECKING:  # it imports torch
    from rlgames.training.distributed.link import Link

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


def current_link() -> "Link | None":
    """None in a single process."""
    return _link.get()
