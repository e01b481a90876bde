"""All that matches and searches know about a game."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from rlgames.arrays import Ints, States
from rlgames.compiled.jit import inline
from rlgames.games import load_game

ONGOING = -128  # the result of a game that is not over


class Situation(NamedTuple):
    """What the text of a position says."""

    state: States
    chance: int | None  # None if the game has dice and the text gives none
    ignored: str = ""  # a sentence on what else the text holds that plays no part, such as a cube


@inline
def _no_chance(bits: int, opening: bool) -> int:
    return 0


def _number(state: States, move: int) -> int:
    return move


@dataclass(frozen=True, eq=False, kw_only=True)
class Game:
    """A game of two players who take turns. Each turn is a chance event and then a move.

    A state is a short integer array, always seen by the player to move. Chance events and moves are integers.
    """

    name: str
    start: States
    max_moves: int  # a proven limit, since compiled code checks no bounds
    max_points: int = 1
    events: int = 1  # chance events are numbered from 0
    max_turns: int = 10_000  # a game that has not ended after this many turns is cut off

    # Compiled with `helper` or `inline`:
    moves: Callable[[States, int, Ints], int]  # (state, event, out) -> how many were written, at least 1
    apply: Callable[[States, int], None]  # (state, move): in place, and then seen by the other player
    result: Callable[[States], int]  # points for the player who just moved (0 is a draw), or ONGOING
    chance: Callable[[int, bool], int] = _no_chance  # (random bits, is this the first turn) -> the event
    tactics: Callable[[States, int, Ints], int] | None = None  # a faster twin of `playouts.generic_tactics`
    preferred: Callable[[States, int, Ints], int] | None = None  # those of its moves that tactical playouts choose from

    # Plain Python:
    draw: Callable[[States], str]
    parse: Callable[[str], Situation] | None = None  # None reads the moves played, one digit each
    move_name: Callable[[States, int], str | int] = _number
    most_points: Callable[[States], int] | None = None  # that the player to move can still win. None is `max_points`

    @property
    def has_dice(self) -> bool:
        return self.events > 1

    def __reduce__(self) -> tuple[Callable[[str], "Game"], tuple[str]]:
        """A game travels by name, since another process compiles its own kernels."""
        return load_game, (self.name,)
