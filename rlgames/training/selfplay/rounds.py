"""What a round of self-play is asked for, and what it gives back. Both are plain data, and can go to another rank."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from rlgames.training.samples import Samples, joined
from rlgames.training.selfplay.tally import Tally

NO_GAMES: Samples = {}


class RoundPlan(NamedTuple):
    """Some numbered games of a run, and where the run stands."""

    numbers: range
    spent: float  # the share of the budget, from 0 to 1
    lam: float
    rate: float
    is_last: bool = False  # of the run
    unfinished: Samples = NO_GAMES  # those that the round before left in play
    part: tuple[int, int] = (0, 1)  # its number among the equal parts of its round, and how many those are


class Collected(NamedTuple):
    samples: Samples
    games: int
    cut_off: int = 0  # those of the games that reached the turn limit
    child_cpu_seconds: float = 0.0  # of an opponent's own process
    unfinished: Samples = NO_GAMES  # those that go on into the next round
    tally: Tally = Tally()

    @classmethod
    def join(cls, parts: Sequence["Collected"]) -> "Collected":
        samples, games, cut_off, seconds, unfinished, tallies = zip(*parts, strict=True)
        counts = (sum(games), sum(cut_off), sum(seconds))
        return cls(joined(samples), *counts, joined(unfinished), reduce(Tally.plus, tallies))
