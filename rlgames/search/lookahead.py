"""Look-ahead. With dice it is the exact average over all rolls, with the best 0-ply move played at each.

Without dice it is minimax over all moves.
"""

import numpy as np

from rlgames.arrays import Doubles, Ints, States
from rlgames.games.batch import batch
from rlgames.games.contract import ONGOING
from rlgames.games.options import Options
from rlgames.games.outcomes import FINISHING_BONUS
from rlgames.models.evaluator import Choices, Evaluator
from rlgames.parallel import raise_if_stopped, ranges

# States expanded at a time, which bounds memory and the wait for Ctrl-C. A larger block merges more transpositions.
_INNER_BLOCK = 2048
_LAST_BLOCK = 512


def best_for_every_event(evaluator: Evaluator, positions: States) -> Choices:
    """The choices [n × events] of positions [n, size], event after event."""
    raise_if_stopped()
    events = evaluator.game.events
    return evaluator.best(np.repeat(positions, events, axis=0), np.tile(np.arange(events), len(positions)))


def look_ahead(evaluator: Evaluator, after: States, plies: int) -> Doubles:
    """The outcomes [n, outcomes] of afterstates [n, size], `plies` turns ahead. `plies` is at least 1.

    Equal states are searched once, which changes no value.
    """
    game, rules = evaluator.game, batch(evaluator.game)
    if not game.has_dice:
        return minimax(evaluator, after, plies)[0]
    after, copies = _distinct(after)
    results, weights = rules.results_after(after), game.probabilities_on(1, "look-ahead")
    outcomes = game.outcomes.certain(results).astype(np.float64)
    unfinished = np.flatnonzero(results == ONGOING)
    for block in ranges(len(unfinished), _LAST_BLOCK if plies == 1 else _INNER_BLOCK):
        rows = unfinished[block.start : block.stop]
        replies = best_for_every_event(evaluator, rules.positions_after(after[rows]))
        values = replies.outcomes if plies == 1 else look_ahead(evaluator, replies.after, plies - 1)
        outcomes[rows] = np.einsum("r,nro->no", weights, values.reshape(len(rows), game.events, -1))[:, ::-1]
    return outcomes[copies]


def minimax(evaluator: Evaluator, after: States, plies: int) -> tuple[Doubles, Doubles]:
    """As `look_ahead` without dice. Also returns each value's `haste` [n]: see `Analysis`."""
    game, rules = evaluator.game, batch(evaluator.game)
    after, copies = _distinct(after)
    results = rules.results_after(after)
    outcomes = (game.outcomes.certain(results) if plies else evaluator.outcomes(after)).astype(np.float64)
    haste = np.where(results == ONGOING, 0, np.sign(results) * FINISHING_BONUS * (1 + plies))
    unfinished = np.flatnonzero(results == ONGOING)
    for block in ranges(len(unfinished) if plies else 0, _INNER_BLOCK):
        raise_if_stopped()
        rows = unfinished[block.start : block.stop]
        replies = Options.of(game, rules.positions_after(after[rows]), np.zeros_like(rows))
        values, bonuses = minimax(evaluator, replies.afterstates, plies - 1)
        best = replies.rows(replies.best(game.outcomes.equity(values) + bonuses))
        outcomes[rows], haste[rows] = values[best, ::-1], -bonuses[best]
    return outcomes[copies], haste[copies]


def _distinct(states: States) -> tuple[States, Ints]:
    """The distinct rows, and the place of each row among them."""
    whole_rows = states.view(f"V{states.shape[1] * states.itemsize}").ravel()
    _, firsts, copies = np.unique(whole_rows, return_index=True, return_inverse=True)
    return states[firsts], copies
