"""How the threads of all ranks divide the shares of a round among themselves."""

import sys
from collections.abc import Callable
from concurrent.futures import wait

from rlgames.training.distributed.link import Link
from rlgames.training.selfplay.games import SelfPlay
from rlgames.training.selfplay.rounds import Collected, RoundPlan
from rlgames.training.workers import Threads


def play_claimed(
    link: Link,
    threads: Threads,
    self_play: SelfPlay,
    collect: Callable[[RoundPlan], Collected],
    shares: list[RoundPlan],
    first: Callable[[], None] | None = None,
) -> dict[int, Collected]:
    """Each thread plays the shares whose numbers it can claim. One does `first` before it joins in."""
    collected, own = {}, iter([link.rank])

    def claim() -> int:
        return next(own, sys.maxsize) if self_play.wants_one_share else link.claim()

    def play_shares() -> None:
        while (number := claim()) < len(shares):
            collected[number] = collect(shares[number])

    tasks = [threads.start(task) for task in filter(None, [first, *[play_shares] * threads.count])]
    wait(tasks)
    for task in tasks:
        task.result()
    return collected
