"""What games of stones on a grid share.

A state is two bitboards: the stones of the player to move, and all stones.
"""

from collections.abc import Callable, Sequence

import numpy as np

from rlgames.arrays import Ints
from rlgames.compiled.jit import inline

MOVER, ALL = 0, 1
EMPTY = np.zeros(2, np.int64)


@inline
def place(state: Ints, stone: int) -> None:
    """Add a stone of the player to move, and pass the turn."""
    state[MOVER] ^= state[ALL]
    state[ALL] |= stone


def draw_grid(state: Ints, rows: Sequence[Sequence[int]], blank: Callable[[int], str], footer: str = "") -> str:
    """Draw the cells with these bit numbers. X is the player who started."""
    movers, taken = state.tolist()
    mover, other = "OX" if taken.bit_count() % 2 else "XO"
    lines = [
        " ".join(mover if movers >> bit & 1 else other if taken >> bit & 1 else blank(bit) for bit in row)
        for row in rows
    ]
    return "\n".join(filter(None, [*lines, footer, f"{mover} to move"]))
