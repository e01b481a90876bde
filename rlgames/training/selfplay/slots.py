"""What one round of self-play hands to the next."""

from collections.abc import Sequence
from typing import NamedTuple

from rlgames.training.samples import Samples, joined

_FIRST_ROWS_PER_ROLL = 32.0


class Slots(NamedTuple):
    size: int
    unfinished: Samples  # the games in play: their `positions`, `dice` keys and `turns`. Empty before the first round
    rows_per_roll: float = _FIRST_ROWS_PER_ROLL  # that a device needs for the moves, as far as earlier turns have shown

    def part(self, number: int, parts: int) -> "Slots":
        games = {name: column[number::parts] for name, column in self.unfinished.items()}
        return self._replace(size=len(range(number, self.size, parts)), unfinished=games)

    @classmethod
    def join(cls, parts: Sequence["Slots"]) -> "Slots":
        sizes, games, rows = zip(*parts, strict=True)
        return cls(sum(sizes), joined(games), max(rows))
