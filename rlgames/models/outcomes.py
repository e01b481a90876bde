"""Outcomes: six probabilities, from winning a backgammon to losing one. Reversed, they are the opponent's."""

import numpy as np

from rlgames.arrays import Doubles, Floats

OUTCOMES = 6
SIGMOID_EVENTS = 5  # win a backgammon, win a gammon or more, win, lose a gammon or more, lose a backgammon
POINTS = np.array([3, 2, 1, -1, -2, -3], np.float32)
CERTAIN = np.eye(OUTCOMES, dtype=np.float32)[[0, 2, 1, 0]]  # [points won]: the outcomes of a finished game
CERTAIN[0] = 0


def equity(outcomes: Floats | Doubles) -> Doubles:
    """Expected points, over the last axis."""
    points: Doubles = (outcomes * POINTS).sum(axis=-1, dtype=np.float64)
    return points


def win_chance(outcomes: Floats | Doubles) -> Doubles:
    chance: Doubles = outcomes[..., : OUTCOMES // 2].sum(axis=-1, dtype=np.float64)
    return chance
