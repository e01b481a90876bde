"""Tic-tac-toe. A move is a cell, and also the number of its bit:

1 2 3
4 5 6
7 8 9
"""

from functools import partial
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from rlgames.arrays import Flags, Ints
from rlgames.compiled.bits import bit_count
from rlgames.compiled.jit import inline
from rlgames.games.contract import ONGOING, Game, Numbering
from rlgames.games.grid import ALL, EMPTY, MOVER, Grid, flip, place, side

if TYPE_CHECKING:
    from torch import Tensor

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


@inline
def _number(after: Ints) -> int:
    """Nine bits for the empty cells, and then nine for the mover's."""
    return int((after[ALL] ^ _FULL) << 8 | after[MOVER] >> 1)


@inline
def _state(number: int, after: Ints) -> bool:
    movers, taken = number << 1 & _FULL, number >> 8 & _FULL ^ _FULL
    after[MOVER], after[ALL] = movers, taken
    has_lost_earlier = _result(after) == 1
    return not movers & ~taken and 0 <= 2 * bit_count(movers) - bit_count(taken) <= 1 and not has_lost_earlier


_GRID = Grid(np.array(_ROWS), str)
_add_plane = _GRID.lister()


@inline
def _active_inputs(after: Ints, out: Ints) -> int:
    return _add_plane(1, after[MOVER] ^ after[ALL], out, _add_plane(0, after[MOVER], out, 0))


def _are_possible(states: Ints) -> Flags:
    has_won_earlier = (states[:, MOVER, None] & _LINES == _LINES).any(axis=1)
    are_sound: Flags = _GRID.are_possible(states) & ~has_won_earlier
    return are_sound


def _tensor_rules(after: "Tensor") -> tuple["Tensor", "Tensor"]:
    lines = after.new_tensor(_LINES.tolist())
    return _GRID.results_and_limits((after[:, MOVER, None] & lines == lines).any(dim=1), after)


def _tensor_actions(after: "Tensor") -> "Tensor":
    return _GRID.planes(after[:, ALL]) == 0


def _rearranged(quarter_turns: int, is_mirrored: bool, cells: Ints) -> Ints:
    return np.rot90(cells.T if is_mirrored else cells, quarter_turns)


_SYMMETRIES = [_GRID.symmetry(partial(_rearranged, *way)) for way in product(range(4), (False, True)) if any(way)]

GAME = Game(
    name="tic_tac_toe",
    start=EMPTY,
    max_moves=9,
    actions=range(1, 10),
    moves=_moves,
    apply=_apply,
    result=_result,
    flip=flip,
    active_inputs=_active_inputs,
    numbering=Numbering(1 << 18, _number, _state),
    encoding=_GRID.stones,
    encoding_name="stones",
    grid=(3, 3),
    symmetries=_SYMMETRIES,
    are_possible=_are_possible,
    tensor_rules=_tensor_rules,
    tensor_actions=_tensor_actions,
    draw=_GRID.draw,
    side=side,
    cells=_GRID.cells,
)
