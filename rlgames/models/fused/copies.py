"""Find the boards that have come before. Over the 21 rolls of a position, about a quarter of the afterstates have."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlgames.arrays import Boards
from rlgames.compiled.bits import differing
from rlgames.compiled.jit import inline, kernel
from rlgames.games.backgammon.board import SLOTS

_HASH_BITS = 10
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # of Fibonacci hashing


class Seen(NamedTuple):
    boards: Boards  # [row, 28]
    latest: NDArray[np.int32]  # [hash]: the last row that had it


@kernel
def new_seen(rows: int) -> Seen:
    return Seen(np.empty((rows, SLOTS), np.int8), np.zeros(1 << _HASH_BITS, np.int32))


@inline
def first_copy(seen: Seen, row: int) -> int:
    """An earlier row with the same board as `row`, or else `row` itself. A clash of hashes can hide a copy."""
    board, mixed = seen.boards[row], np.uint64(0)
    for word in board.view(np.uint32):
        mixed = (mixed + word) * _MIXER
    slot = mixed >> np.uint64(64 - _HASH_BITS)
    if differing(board, seen.boards[seen.latest[slot]], SLOTS):
        seen.latest[slot] = row
    return seen.latest[slot]  # type: ignore[no-any-return]
