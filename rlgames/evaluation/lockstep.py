"""The loop that plays many games of any kind at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rlgames.arrays import Ints, States
from rlgames.evaluation.seat import Seat
from rlgames.games.batch import batch, bits_by_key
from rlgames.games.contract import ONGOING, Game
from rlgames.parallel import raise_if_stopped
from rlgames.players.agent import Turn

PLAYER, OPPONENT = 0, 1


class Deal(NamedTuple):
    """How n games start."""

    states: States  # [n, size]
    movers: Ints  # [n]: PLAYER or OPPONENT
    dice: Ints  # [n]: the key of each game's dice
    keys: Ints  # [n]: and of its players' randomness
    first_turn: int = 0  # turn 0 is the opening


class Played(NamedTuple):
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
    game: Game, seats: tuple[Seat, Seat], deal: Deal, watch: Callable[[Played], None] | None = None
) -> Endings:
    """Play to the end or to the game's turn limit, showing every move to `watch`."""
    rules, states, number = batch(game), deal.states.copy(), deal.first_turn
    results, movers = rules.results(states), deal.movers.copy()
    while len(live := np.flatnonzero(results == ONGOING)) and number < game.max_turns:
        for side, seat in enumerate(seats):
            raise_if_stopped()
            if len(slots := live[movers[live] == side]):
                turn = Turn(
                    states[slots], rules.chances(deal.dice[slots], number), bits_by_key(deal.keys[slots], number), slots
                )
                moves, states[slots], results[slots] = seat.play(turn)
                if watch:
                    watch(Played(number, side, turn, moves))
        movers[live] ^= 1
        number += 1
    results[live] = 0
    return Endings(np.where(movers == OPPONENT, results, -results), len(live))  # a result is for the last mover
