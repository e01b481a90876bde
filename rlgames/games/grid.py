"""What games of stones on a grid share.

A state is two bitboards: the stones of the player who sees it, and all stones.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from rlgames.arrays import Flags, Ints
from rlgames.compiled.bits import lowest_bit
from rlgames.compiled.jit import inline
from rlgames.games.contract import ONGOING

if TYPE_CHECKING:
    from torch import Tensor

MOVER, ALL = 0, 1
EMPTY = np.zeros(2, np.int64)


@inline
def flip(state: Ints) -> None:
    state[MOVER] ^= state[ALL]


@inline
def place(state: Ints, stone: int) -> None:
    """Add a stone of the player to move, and pass the turn."""
    flip(state)
    state[ALL] |= stone


def side(position: Ints) -> str:
    """X is the player who started."""
    return "XO"[int(position[ALL]).bit_count() % 2]


@dataclass(frozen=True, eq=False)
class Grid:
    bits: Ints  # [rows, columns]: the number of each cell's bit, as people see the grid
    blank: Callable[[int], str]  # what an empty cell shows, by that number
    footer: Sequence[str] = ()

    def cells(self, position: Ints) -> list[list[str]]:
        movers, taken = position.tolist()
        mover, other = "XO" if side(position) == "X" else "OX"

        def cell(bit: int) -> str:
            return mover if movers >> bit & 1 else other if taken >> bit & 1 else self.blank(bit)

        rows = [[cell(bit) for bit in row] for row in self.bits.tolist()]
        return [*rows, list(self.footer)] if self.footer else rows

    def draw(self, position: Ints) -> str:
        return "\n".join([*map(" ".join, self.cells(position)), f"{side(position)} to move"])

    def planes(self, *bitboards: "Tensor") -> "Tensor":
        """An input for each cell of each of some bitboards [n], plane after plane and row after row."""
        import torch

        masks = bitboards[0].new_tensor((1 << self.bits.ravel()).tolist())
        return (torch.stack(bitboards, dim=1)[:, :, None] & masks != 0).flatten(1).float()

    def stones(self, states: "Tensor") -> "Tensor":
        """An encoding: a plane of the mover's stones, and one of the opponent's."""
        return self.planes(states[:, MOVER], states[:, MOVER] ^ states[:, ALL])

    def results_and_limits(self, has_won: "Tensor", after: "Tensor") -> tuple["Tensor", "Tensor"]:
        """For `tensor_rules`, given whether each afterstate's mover has won. A full grid is otherwise a draw."""
        goes_on = ~has_won & (after[:, ALL] != int((1 << self.bits).sum()))
        return has_won.long() + ONGOING * goes_on.long(), after.new_ones(after.shape)

    def lister(self) -> Callable[[int, int, Ints, int], int]:
        """For `active_inputs`: a compiled twin of `planes`, for one plane."""
        size, places = self.bits.size, np.zeros(64, np.int64)
        places[self.bits.ravel()] = np.arange(size)

        @inline
        def add_plane(plane: int, bitboard: int, out: Ints, count: int) -> int:
            """Add its inputs that are 1 to the `count` that `out` holds. Returns the new count."""
            while bitboard:
                out[count] = plane * size + places[lowest_bit(bitboard)]
                bitboard &= bitboard - 1
                count += 1
            return count

        return add_plane

    def symmetry(self, rearrange: Callable[[Ints], Ints]) -> Callable[[Ints], Ints]:
        """On states, from one on the array of cells."""
        return partial(_moved_bits, self.bits.ravel(), rearrange(self.bits).ravel())

    def are_possible(self, states: Ints) -> Flags:
        """All stones are on the grid, and the player to move has as many as the other, or one fewer."""
        movers, taken = states[:, MOVER], states[:, ALL]
        lead = 2 * np.bitwise_count(movers).astype(np.int64) - np.bitwise_count(taken)
        are_sound: Flags = (taken & ~(1 << self.bits).sum() == 0) & (movers & ~taken == 0) & np.isin(lead, (0, -1))
        return are_sound


def _moved_bits(sources: Ints, targets: Ints, states: Ints) -> Ints:
    moved: Ints = ((states[..., None] >> sources & 1) << targets).sum(axis=-1)
    return moved
