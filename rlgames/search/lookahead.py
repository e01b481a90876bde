"""Look-ahead: the exact average over all rolls, with the best 0-ply move played at each."""

import numpy as np

from rlgames.arrays import Boards, Doubles
from rlgames.games.backgammon.board import SLOTS
from rlgames.games.backgammon.dice import ROLL_PROBABILITY, ROLLS
from rlgames.games.backgammon.game import flipped, points_of
from rlgames.models.evaluator import Choices, Evaluator
from rlgames.models.outcomes import CERTAIN, OUTCOMES
from rlgames.parallel import raise_if_stopped, ranges

# Boards expanded at a time, which bounds memory and the wait for Ctrl-C. A larger block merges more transpositions.
_INNER_BLOCK = 2048
_LAST_BLOCK = 512


def best_for_every_roll(evaluator: Evaluator, positions: Boards) -> Choices:
    """The choices [n × 21] of positions [n, 28], roll after roll."""
    raise_if_stopped()
    return evaluator.best(np.repeat(positions, ROLLS, axis=0), np.tile(np.arange(ROLLS), len(positions)))


def look_ahead(evaluator: Evaluator, after: Boards, plies: int) -> Doubles:
    """The outcomes [n, 6] of afterstates [n, 28], `plies` rolls ahead. `plies` is at least 1.

    Equal boards are searched once, which changes no value.
    """
    _, distinct, copies = np.unique(after.view(f"V{SLOTS}").ravel(), return_index=True, return_inverse=True)
    after = after[distinct]
    points = points_of(after)
    outcomes = CERTAIN[points].astype(np.float64)
    unfinished = np.flatnonzero(points == 0)
    for block in ranges(len(unfinished), _LAST_BLOCK if plies == 1 else _INNER_BLOCK):
        rows = unfinished[block.start : block.stop]
        replies = best_for_every_roll(evaluator, flipped(after[rows]))
        values = replies.outcomes if plies == 1 else look_ahead(evaluator, replies.after, plies - 1)
        outcomes[rows] = np.einsum("r,nro->no", ROLL_PROBABILITY, values.reshape(-1, ROLLS, OUTCOMES))[:, ::-1]
    return outcomes[copies]
