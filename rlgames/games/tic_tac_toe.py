"""Tic-tac-toe. A move is a cell, and also the number of its bit:

1 2 3
4 5 6
7 8 9
"""

import numpy as np

from rlgames.arrays import Ints
from rlgames.compiled.jit import inline
from rlgames.games.contract import ONGOING, Game
from rlgames.games.grid import ALL, EMPTY, MOVER, draw_grid, place

_ROWS = ((1, 2, 3), (4, 5, 6), (7, 8, 9))
_LINES = np.array([sum(1 << cell for cell in line) for line in (*_ROWS, *np.transpose(_ROWS), (1, 5, 9), (3, 5, 7))])
_FULL = 0b11_1111_1110


@inline
def _moves(state: Ints, event: int, out: Ints) -> int:
    count = 0
    for cell in range(1, 10):
        if not state[ALL] >> cell & 1:
            out[count] = cell
            count += 1
    return count


@inline
def _apply(state: Ints, cell: int) -> None:
    place(state, 1 << cell)


@inline
def _result(state: Ints) -> int:
    stones = state[MOVER] ^ state[ALL]
    for line in _LINES:
        if stones & line == line:
            return 1
    return 0 if state[ALL] == _FULL else ONGOING


def _draw(state: Ints) -> str:
    return draw_grid(state, _ROWS, str)


GAME = Game(name="tic_tac_toe", start=EMPTY, max_moves=9, moves=_moves, apply=_apply, result=_result, draw=_draw)
