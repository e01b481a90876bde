"""The moves that no search can improve on: those that end the game with the best result still possible."""

from collections.abc import Callable
from functools import cache

import numpy as np

from rlgames.arrays import Ints, States
from rlgames.compiled.jit import kernel
from rlgames.games.batch import batch
from rlgames.games.contract import ONGOING, Game


@cache
def _results_after(game: Game) -> Callable[[States, Ints], Ints]:
    apply, result = game.apply, game.result

    @kernel
    def results_after(state: States, moves: Ints) -> Ints:
        results = np.empty_like(moves)
        for i, move in enumerate(moves):
            after = state.copy()
            apply(after, move)
            results[i] = result(after)
        return results

    return results_after


def best_endings(game: Game, state: States, moves: Ints) -> dict[int, int]:
    """Those of a state's legal `moves` that end the game with the most that the mover can still win, and the points."""
    results = _results_after(game)(state, moves)
    points = int(results.max())  # ONGOING is below every result
    if points == ONGOING:
        return {}
    rules = batch(game)
    if points < rules.limits(rules.afterstates_of(state[None].copy()))[0, 1]:  # what the last mover can still lose
        return {}
    return dict.fromkeys(moves[results == points].tolist(), points)
