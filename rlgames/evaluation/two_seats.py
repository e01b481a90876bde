"""Games between two players."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rlgames.arrays import Ints, States
from rlgames.evaluation.seat import Seat
from rlgames.games.batch import batch, bits_by_key
from rlgames.games.contract import ONGOING, Game
from rlgames.games.turns import Deal, Turn, play_turns

PLAYER, OPPONENT = 0, 1
_RANDOM_MOVES = -1  # the number of the bits that random turns take from a game's dice. No turn's roll does


class SideMoved(NamedTuple):
    """What one side did on one turn, in the games where it was to move."""

    number: int  # of the turn
    side: int
    turn: Turn
    moves: Ints


class Endings(NamedTuple):
    """How n games ended."""

    points: Ints  # [n], for PLAYER
    cut_off: int  # how many reached the turn limit. Each is a draw, with 0 points


def play_games(
    game: Game,
    seats: tuple[Seat, Seat],
    deal: Deal,
    starters: Ints,
    watch: Callable[[SideMoved], None] | None = None,
    random_turns: int = 0,
) -> Endings:
    """Play to the end or to the game's turn limit, showing every move to `watch`.

    `starters` [n] holds PLAYER or OPPONENT. The moves of the first `random_turns` follow from the dice alone.
    """

    def random_moves(turn: Turn, number: int) -> tuple[Ints, States]:
        rules, states = batch(game), turn.states.copy()
        keys = bits_by_key(bits_by_key(deal.dice[turn.slots], _RANDOM_MOVES), number)
        rules.advance(states, turn.chances, moves := rules.random_moves(states, turn.chances, keys))
        return moves, states

    def play(turn: Turn, number: int) -> States:
        movers, reached = (starters[turn.slots] + number - deal.first_turn) % 2, np.empty_like(turn.states)
        for side, seat in enumerate(seats):
            if len(rows := np.flatnonzero(movers == side)):
                theirs = turn.only(rows)
                moves, reached[rows] = random_moves(theirs, number) if number < random_turns else seat.play(theirs)
                if watch:
                    watch(SideMoved(number, side, theirs, moves))
        return reached

    results, turns = play_turns(game, deal, play)
    points = np.where(results == ONGOING, 0, results)  # for the last mover
    return Endings(np.where((starters + turns) % 2 == OPPONENT, points, -points), int((results == ONGOING).sum()))
