"""Connect Four on bitboards. A move is a column, from 1.

6 13 20 27 34 41 48    always empty, so that no line wraps round
5 12 19 26 33 40 47
4 11 18 25 32 39 46    A shift by 1 goes up, by 7 sideways, and by 6 or 8 diagonally.
3 10 17 24 31 38 45
2  9 16 23 30 37 44
1  8 15 22 29 36 43
0  7 14 21 28 35 42
"""

import re
from typing import TYPE_CHECKING, Any

import numpy as np

from rlgames.arrays import Flags, Ints
from rlgames.compiled.jit import inline
from rlgames.errors import InputError
from rlgames.games.contract import ONGOING, Game, Situation
from rlgames.games.grid import ALL, EMPTY, MOVER, Grid, flip, place, side
from rlgames.games.reading import read_moves

if TYPE_CHECKING:
    from torch import Tensor

_COLUMNS, _ROWS = 7, 6
_STRIDE = _ROWS + 1
_COLUMN = (1 << _ROWS) - 1
_BOTTOM = sum(1 << _STRIDE * column for column in range(_COLUMNS))
_BOARD = _BOTTOM * _COLUMN

# A line of Pascal Pons' test sets has the moves, a space, and the position's score, as in `4453 2`.
_IGNORED_SCORE = "The number after the moves is read as Pons' score, and ignored. If it is a move, leave out the space."

_SCORE = re.compile(r"[-+−]?(1[0-8]|[0-9])")  # 18 is a win with one's fourth disc
_MOVES = re.compile(r"[1-7]+")
_ALSO_TWO_MOVES = ("1 2", "2 1", "6 1", "7 2")  # the first moves whose true score is also a column
_SOLVERS_WORDS = 4  # his solver adds the nodes and the time, or gives a score for each column


@inline
def _playable(state: Ints) -> int:
    """The lowest empty cell of each column."""
    return int((state[ALL] + _BOTTOM) & _BOARD)


@inline
def _list_columns(cells: int, out: Ints) -> int:
    count = 0
    for column in range(_COLUMNS):
        out[count] = column + 1
        count += cells >> _STRIDE * column & _COLUMN != 0
    return count


@inline
def _moves(state: Ints, event: int, out: Ints) -> int:
    return _list_columns(_playable(state), out)


@inline
def _apply(state: Ints, column: int) -> None:
    place(state, _playable(state) & _COLUMN << _STRIDE * (column - 1))


@inline
def _fours(stones: int, shift: int) -> int:
    pairs = stones & stones >> shift
    return pairs & pairs >> 2 * shift


@inline
def _result(state: Ints) -> int:
    stones = state[MOVER] ^ state[ALL]
    if _fours(stones, 1) | _fours(stones, _STRIDE - 1) | _fours(stones, _STRIDE) | _fours(stones, _STRIDE + 1):
        return 1
    return 0 if state[ALL] == _BOARD else ONGOING


@inline
def _gaps(stones: int, shift: int) -> int:
    """The cells that would complete a four in one direction."""
    two_before = stones << shift & stones << 2 * shift
    two_after = stones >> shift & stones >> 2 * shift
    return two_before & (stones << 3 * shift | stones >> shift) | two_after & (stones >> 3 * shift | stones << shift)


@inline
def _threats(stones: int) -> int:
    above_three = stones << 1 & stones << 2 & stones << 3
    return (above_three | _gaps(stones, _STRIDE - 1) | _gaps(stones, _STRIDE) | _gaps(stones, _STRIDE + 1)) & _BOARD


@inline
def _tactical_cells(state: Ints, movers_threats: int) -> int:
    playable, threats = _playable(state), _threats(state[MOVER] ^ state[ALL])
    wins, forced = playable & movers_threats, playable & threats
    safe = (forced if forced else playable) & ~(threats >> 1)
    if forced & (forced - 1):  # two threats cannot both be blocked
        safe = 0
    return wins if wins else safe if safe else playable


@inline
def _tactics(state: Ints, event: int, out: Ints) -> int:
    return _list_columns(_tactical_cells(state, _threats(state[MOVER])), out)


@inline
def _preferred(state: Ints, event: int, out: Ints) -> int:
    """A disc right below one's own threat lets the opponent block it, and endgames turn on such threats."""
    threats = _threats(state[MOVER])
    cells = _tactical_cells(state, threats)
    keeping = cells & ~(threats >> 1)
    return _list_columns(keeping if keeping else cells, out)


def _are_possible(states: Ints) -> Flags:
    is_stacked = (states[:, ALL] + _BOTTOM) & states[:, ALL] == 0
    movers: Any = states[:, MOVER]
    has_won_earlier = np.any([_fours(movers, shift) for shift in (1, _STRIDE - 1, _STRIDE, _STRIDE + 1)], axis=0)
    are_sound: Flags = _GRID.are_possible(states) & is_stacked & ~has_won_earlier
    return are_sound


def _without_score(text: str) -> str | None:
    """The moves of one of Pons' lines. None if the text holds only moves, as `4453`, `4 4 5 3` and `44 53` do."""
    words = text.split()
    if len(words) < 2 or not _SCORE.fullmatch(words[1]):
        return None
    is_spaced_moves = len(words[0]) <= len(words[1]) and bool(_MOVES.fullmatch(words[1]))
    if " ".join(words) in _ALSO_TWO_MOVES or (len(words) >= _SOLVERS_WORDS and not is_spaced_moves):
        raise InputError(
            f"position {text!r} is ambiguous: {words[1]} can be a move or Pons' score. "
            "Write only the moves, with no spaces."
        )
    return words[0] if len(words) == 2 and not is_spaced_moves else None


def _parse(text: str) -> Situation:
    if moves := _without_score(text):
        return read_moves(GAME, moves)._replace(ignored=_IGNORED_SCORE)
    return read_moves(GAME, text)


def _dot(_: int) -> str:
    return "."


_GRID = Grid(np.arange(_ROWS)[::-1, None] + _STRIDE * np.arange(_COLUMNS), _dot, footer="1234567")
_add_plane = _GRID.lister()


@inline
def _planes(movers: Any, taken: Any) -> tuple[Any, Any, Any, Any, Any, Any]:
    """Each side's discs, each side's threats, and the playable cells: in one plane or another, by who moves next.

    A threat is an empty cell that would complete a four. It takes numbers, or tensors of them.
    """
    others, playable, parity = movers ^ taken, (taken + _BOTTOM) & _BOARD, taken
    for shift in (32, 16, 8, 4, 2, 1):
        parity = parity ^ parity >> shift
    first_players = playable * (1 - (parity & 1))
    return movers, others, _threats(movers) & ~taken, _threats(others) & ~taken, first_players, playable ^ first_players


def _encoding(after: "Tensor") -> "Tensor":
    return _GRID.planes(*_planes(after[:, MOVER], after[:, ALL]))


def _tensor_rules(after: "Tensor") -> tuple["Tensor", "Tensor"]:
    stones: Any = after[:, MOVER]
    fours: Any = _fours(stones, 1) | _fours(stones, _STRIDE - 1) | _fours(stones, _STRIDE) | _fours(stones, _STRIDE + 1)
    return _GRID.results_and_limits(fours != 0, after)


def _tensor_actions(after: "Tensor") -> "Tensor":
    return _GRID.planes(after[:, ALL])[:, :_COLUMNS] == 0  # the top row


@inline
def _active_inputs(after: Ints, out: Ints) -> int:
    count = 0
    for plane, bitboard in enumerate(_planes(after[MOVER], after[ALL])):
        count = _add_plane(plane, bitboard, out, count)
    return count


GAME: Game = Game(
    name="connect_four",
    start=EMPTY,
    max_moves=_COLUMNS,
    actions=range(1, _COLUMNS + 1),
    moves=_moves,
    apply=_apply,
    result=_result,
    flip=flip,
    tactics=_tactics,
    preferred=_preferred,
    active_inputs=_active_inputs,
    encoding=_encoding,
    encoding_name="threats",
    other_encodings={"stones": _GRID.stones},
    grid=(_ROWS, _COLUMNS),
    symmetries=[_GRID.symmetry(np.fliplr)],
    are_possible=_are_possible,
    tensor_rules=_tensor_rules,
    tensor_actions=_tensor_actions,
    draw=_GRID.draw,
    parse=_parse,
    side=side,
    cells=_GRID.cells,
)
