"""All that matches and searches know about a game."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from rlgames.arrays import Ints, States

ONGOING = -128  # the result of a game that is not over


class Situation(NamedTuple):
    """What the text of a position says."""

    state: States
    chance: int | None  # None if the game has dice and the text gives none
    ignored: str = ""  # what else the text holds that plays no part, such as a cube


@dataclass(frozen=True, eq=False)
class Game:
    """A game of two players who take turns. Each turn is a chance event and then a move.

    A state is a short integer array, always seen by the player to move. Chance events and moves are integers.
    """

    name: str
    start: States
    max_moves: int  # a proven limit, since compiled code checks no bounds
    max_points: int

    # Compiled with `helper` or `inline`:
    chance: Callable[[int, bool], int]  # (random bits, is this the first turn) -> the event
    moves: Callable[[States, int, Ints], int]  # (state, event, out) -> how many were written, at least 1
    apply: Callable[[States, int], None]  # (state, move): in place, and then seen by the other player
    result: Callable[[States], int]  # points for the player who just moved (0 is a draw), or ONGOING

    # Plain Python:
    parse: Callable[[str], Situation]
    move_text: Callable[[States, int], str]
