"""Outcomes: six probabilities, from winning a backgammon to losing one. Reversed, they are the opponent's."""

import numpy as np

from rlgames.arrays import Doubles, Floats

OUTCOMES = 6
SIGMOID_EVENTS = 5  # win a backgammon, win a gammon or more, win, lose a gammon or more, lose a backgammon
POINTS = np.array([3, 2, 1, -1, -2, -3], np.float32)
CERTAIN = np.eye(OUTCOMES, dtype=np.float32)[[0, 2, 1, 0]]  # [points won]: the outcomes of a finished game
CERTAIN[0] = 0
# Added to a finished game's equity when moves are ranked. It is just enough that rounding cannot put a move ahead
# which only promises the same points.
FINISHING_BONUS = 1e-5


def equity(outcomes: Floats | Doubles) -> Doubles:
    """Expected points, over the last axis."""
    points: Doubles = (outcomes * POINTS).sum(axis=-1, dtype=np.float64)
    return points


def win_chance(outcomes: Floats | Doubles) -> Doubles:
    chance: Doubles = outcomes[..., : OUTCOMES // 2].sum(axis=-1, dtype=np.float64)
    return chance
