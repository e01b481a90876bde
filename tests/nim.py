"""A user's game, with only the fields that every game needs: whoever takes the last stick wins."""

import numpy as np

from rlgames.compiled.jit import inline
from rlgames.games.contract import ONGOING, Game

MOST = 3


@inline
def moves(state, event, out):
    count = min(state[0], MOST)
    for i in range(count):
        out[i] = i + 1
    return count


@inline
def apply(state, move):
    state[0] -= move


@inline
def result(state):
    return 1 if state[0] == 0 else ONGOING


GAME = Game(name="nim", start=np.array([10]), max_moves=3, moves=moves, apply=apply, result=result, draw=str)
