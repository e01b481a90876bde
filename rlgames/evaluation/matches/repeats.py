"""Tell apart the games of a match without dice, so that a game which comes again is not taken for new evidence.

Two games are the same if the same side began, and the players made the same moves from the same position. A mean
weighs each game by how often it came, which keeps it unbiased. Its interval is as wide as if only the different games
had been played, and so is never narrower than that of independent draws.
"""

import numpy as np

from rlgames.arrays import Ints
from rlgames.evaluation.matches.two_seats import SideMoved
from rlgames.games.batch import bits_by_key

_FEW_NEW = 0.01  # the share of new games below which playing on is of little use


class Fingerprints:
    """A number for each of n games in play, which follows from all that their players see and choose."""

    def __init__(self, starters: Ints, first_turn: int) -> None:
        """The players choose from `first_turn` on."""
        self._bits, self._first_turn = bits_by_key(starters, 0), first_turn

    def note(self, played: SideMoved) -> None:
        """The random opening counts only by the position that it leads to."""
        if played.number == self._first_turn:
            for column in played.turn.states.T:
                self._add(played.turn.slots, column.astype(np.int64))
        if played.number >= self._first_turn:
            self._add(played.turn.slots, played.moves)

    def finished(self, points: Ints) -> Ints:
        """The games' fingerprints [n]. A game that ended within its opening is known only by its `points`."""
        return bits_by_key(self._bits ^ points, 0)

    def _add(self, slots: Ints, numbers: Ints) -> None:
        self._bits[slots] = bits_by_key(self._bits[slots] ^ numbers, 0)


def count_different(fingerprints: Ints) -> int:
    """How many different games there are."""
    return len(np.unique(fingerprints))


def are_exhausted(fingerprints: Ints) -> bool:
    """Whether the later half of these pairs [pairs, 2] brought hardly a game that the earlier half lacked."""
    earlier, later = np.array_split(fingerprints, 2)
    return count_different(fingerprints) - count_different(earlier) <= _FEW_NEW * later.size
