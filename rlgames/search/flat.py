"""Flat Monte Carlo: the first moves take turns, and each game is finished by a playout."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from rlgames.arrays import Ints, States
from rlgames.compiled.jit import kernel
from rlgames.compiled.streams import random_bits
from rlgames.games.batch import moves_of
from rlgames.games.contract import ONGOING, Game
from rlgames.search.budget import slices
from rlgames.search.playouts import Workspace, copy_state, playout


class PlayoutTotals(NamedTuple):
    """Each is [moves], for the player to move."""

    moves: Ints
    games: Ints
    wins: Ints
    draws: Ints
    points: Ints
    cut_off: Ints  # those of the draws that reached the turn limit

    def order(self) -> Ints:
        """Best first: by share of wins with a draw as half, and then by points. A move with no game comes last."""
        games = np.maximum(self.games, 1)
        return np.lexsort((-self.points / games, -(self.wins + self.draws / 2) / games, self.games == 0))


@cache
def _simulate(game: Game, policy: str) -> Callable[[States, PlayoutTotals, Workspace, int, int, int], None]:
    apply, play, max_turns = game.apply, playout(game, policy), game.max_turns

    @kernel
    def simulate(state: States, tally: PlayoutTotals, work: Workspace, key: int, first: int, last: int) -> None:
        for number in range(first, last):
            i = number % len(tally.moves)
            copy_state(work.state, state)
            apply(work.state, tally.moves[i])
            points = play(work, random_bits(key, number), max_turns - 1)
            if points == ONGOING:
                tally.cut_off[i] += 1
                points = 0
            tally.games[i] += 1
            tally.wins[i] += points > 0
            tally.draws[i] += points == 0
            tally.points[i] += points

    return simulate


def flat_monte_carlo(game: Game, state: States, event: int, key: int, simulations: int, policy: str) -> PlayoutTotals:
    moves = np.random.default_rng(key % 2**64).permutation(moves_of(game, state, event))
    tally, work = PlayoutTotals(moves, *np.zeros((5, len(moves)), np.int64)), Workspace.for_game(game)
    for numbers in slices(simulations):
        _simulate(game, policy)(state, tally, work, key, numbers.start, numbers.stop)
    return tally
