"""How a network, and the afterstates that wait for it, lie in memory for the kernels."""

from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rlgames.arrays import Boards, Floats, Ints
from rlgames.compiled import simd
from rlgames.compiled.jit import helper, inline, kernel
from rlgames.games.backgammon.board import CHECKERS, SLOTS
from rlgames.games.backgammon.moves import MAX_STEPS
from rlgames.models.fused.activations import activated
from rlgames.models.fused.certainties import LANES

TILE = 64  # hidden layers are padded to a multiple of this, which fills eight AVX2 registers
STRIP = 16  # a lone hidden layer only to a multiple of this, which is one cache line
PRUNER_TILE = 128  # the pruner's layer, to a multiple of this: eight registers again
SPAN = 32  # units of a later layer whose weights lie side by side
GROUP = 4 if simd.HAS_WIDE_REGISTERS else 3  # afterstates that go through a later layer at once
QUEUE = 48  # afterstates that wait, so that each block of weights comes into the cache once for them all
USUAL_STACK = 5  # checkers in a slot

Rows: TypeAlias = NDArray[Any]  # of int32, int16 or float32


class Packed(NamedTuple):
    """A network laid out for the kernels."""

    rows: Rows  # flat [row, widths[0]]: what a checker adds to the first layer. Row 0 is the empty board's sums
    row_start: Ints  # [slot, count + 15]: where in `rows` to find the checker that brings a slot to that count
    scales: Floats  # [widths[0]]: what 1 stands for in each unit of `rows`
    layers: Floats  # flat: each later hidden layer as [span, 1 + input, SPAN], biases first; then see `last_weight`
    widths: Ints  # of the hidden layers, padded
    activation: int  # its place in ACTIVATIONS
    leak: float  # the slope of leaky_relu below 0
    is_softmax: bool  # or else the head is of sigmoids


class PackedPruner(NamedTuple):
    rows: Rows  # of int16, and otherwise as a network's
    row_start: Ints
    weights: NDArray[np.int16]  # of each unit in the score
    scale: np.float32  # what 1 stands for in the score


Fields: TypeAlias = tuple[Any, ...]  # of a named tuple. Numba takes in a plain one far faster


class Scratch(NamedTuple):
    base: Rows  # flat [steps played, widths[0]]: the first layer's sums, from the position on
    boards: Boards  # [steps played, 28]
    units: Floats  # [place in the queue, unit]: all hidden units, layer after layer
    inputs: NDArray[np.int32]  # [group, count]: a later layer's inputs that are not 0 in the whole group
    input_counts: Ints  # [group]
    starts: Ints  # where the row of each checker on the board starts
    chances: Floats  # [LANES]: the outputs of a sigmoid head
    capped: Floats  # [LANES]: and the outcomes that they stand for


@partial(helper, allocates=True)
def _aligned_like(numbers: Rows, size: int) -> Rows:
    """An empty array of numbers of four bytes, from the start of a cache line."""
    spare = np.empty(size + STRIP, numbers.dtype)
    return spare[-np.int64(spare.ctypes.data // 4) % STRIP :][:size]


@kernel
def new_scratch(net: Packed) -> Scratch:
    stride = net.widths.sum() + STRIP  # with a multiple of TILE, the places would crowd into a few sets of the cache
    return Scratch(
        _aligned_like(net.rows, MAX_STEPS * net.widths[0]),
        np.empty((MAX_STEPS + 1, SLOTS), np.int8),
        _aligned_like(net.layers, QUEUE * stride).reshape(QUEUE, stride),
        np.empty((QUEUE // GROUP, stride), np.int32),
        np.empty(QUEUE // GROUP, np.int64),
        np.empty(2 * CHECKERS + USUAL_STACK, np.int64),
        np.empty(LANES, np.float32),
        np.zeros(LANES, np.float32),
    )


@inline
def activate(net: Packed, scratch: Scratch, place: int, unit: int, sums: simd.Vector) -> None:
    simd.store(scratch.units[np.uint64(place)], unit, activated(sums, net.activation, net.leak))
