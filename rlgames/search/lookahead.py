"""Look-ahead. With dice it is the exact average over all rolls, with the best 0-ply move played at each.

Without dice it is minimax over all moves.
"""

import numpy as np

from rlgames.arrays import Doubles, Floats, Ints, States
from rlgames.games.batch import batch
from rlgames.games.contract import ONGOING
from rlgames.games.options import Options
from rlgames.games.outcomes import FINISHING_BONUS
from rlgames.models.evaluator import Choices, Evaluator, Utility
from rlgames.parallel import raise_if_stopped, ranges

# States expanded at a time, which bounds memory and the wait for Ctrl-C. A larger block merges more transpositions.
_INNER_BLOCK = 2048
_LAST_BLOCK = 512


class Level:
    """What a search carries up from one depth: here, the outcomes for the player who made each afterstate."""

    def deeper(self) -> "Level":
        return self

    def utility(self, positions: int) -> Utility | None:
        """By which so many positions choose their moves into this level."""
        return None

    def of_leaves(self, after: States, outcomes: Floats) -> Floats | Doubles:
        return outcomes

    def of_replies(self, means: Doubles) -> Doubles:
        """From the deeper level's values, averaged over the rolls."""
        return means[:, ::-1]


_CUBELESS = Level()


def best_for_every_event(evaluator: Evaluator, positions: States, utility: Utility | None = None) -> Choices:
    """The choices [n × events] of positions [n, size], event after event."""
    raise_if_stopped()
    events = evaluator.game.events
    return evaluator.best(np.repeat(positions, events, axis=0), np.tile(np.arange(events), len(positions)), utility)


def look_ahead(
    evaluator: Evaluator, after: States, plies: int, level: Level = _CUBELESS, deeper: Evaluator | None = None
) -> Doubles:
    """The values of afterstates [n, size], `plies` turns ahead: by default, their outcomes. `plies` is at least 1.

    Equal states are searched once, which changes no value. `deeper` chooses the moves after the first reply. Each of
    those counts for little, so it may be a view of the evaluator that prunes harder.
    """
    game, rules = evaluator.game, batch(evaluator.game)
    if not game.has_dice:
        return minimax(evaluator, after, plies)[0]
    after, copies = _distinct(after)
    results = rules.results_after(after)
    values = level.of_leaves(after, game.outcomes.certain(results)).astype(np.float64)
    unfinished = np.flatnonzero(results == ONGOING)
    for block in ranges(len(unfinished), _LAST_BLOCK if plies == 1 else _INNER_BLOCK):
        rows = unfinished[block.start : block.stop]
        means = mean_over_rolls(evaluator, rules.positions_after(after[rows]), plies, level.deeper(), deeper)
        values[rows] = level.of_replies(means)
    return values[copies]


def mean_over_rolls(
    evaluator: Evaluator, positions: States, plies: int, level: Level = _CUBELESS, deeper: Evaluator | None = None
) -> Doubles:
    """The values of positions [n, size] for the side on roll. `level` is that of its moves."""
    game = evaluator.game
    moves = best_for_every_event(evaluator, positions, level.utility(len(positions) * game.events))
    if plies == 1:
        values = level.of_leaves(moves.after, moves.outcomes)
    else:
        values = look_ahead(deeper or evaluator, moves.after, plies - 1, level)
    weights = game.probabilities_on(1, "look-ahead")
    means: Doubles = np.einsum("r,nro->no", weights, values.reshape(len(positions), game.events, -1))
    return means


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
