"""An MLP over a per-point encoding, compiled together with move generation.

The first layer is a sum of one weight row for each checker, so a move only swaps the rows of the checkers that it
moves. Later layers skip the units that are 0, which after a ReLU is most of them. Every board is computed alone,
so its value does not depend on the batch that it is in.
"""

from typing import NamedTuple

import numpy as np

from rlgames.arrays import Boards, Floats, Ints
from rlgames.compiled import simd
from rlgames.compiled.bits import differing, lowest_bit
from rlgames.compiled.jit import inline, kernel
from rlgames.games.backgammon.board import CHECKERS, OPPONENT_BAR, SLOTS, copy_board, points_won
from rlgames.games.backgammon.moves import MAX_MOVES, MAX_STEPS, STEP_BITS, first_step, legal_moves, play, play_step
from rlgames.models.outcomes import CERTAIN, OUTCOMES, POINTS

TILE = 64  # hidden layers are padded to a multiple of this, which fills eight AVX2 registers
LANES = 8  # and the six scores to this
RELU, SIGMOID, TANH = range(3)
_POINTS = np.pad(POINTS, (0, LANES - OUTCOMES))
_CERTAIN = np.pad(CERTAIN, ((0, 0), (0, LANES - OUTCOMES))).ravel()


class Packed(NamedTuple):
    """A network laid out for the kernels."""

    rows: Floats  # flat [row, widths[0]]: what a checker adds to the first layer. Row 0 is the empty board's sums
    row_start: Ints  # [slot, count + 15]: where in `rows` to find the checker that brings a slot to that count
    layers: Floats  # flat: each later hidden layer as [tile, 1 + input, TILE], biases first; then [1 + input, LANES]
    widths: Ints  # of the hidden layers, padded
    activation: int


class _Scratch(NamedTuple):
    base: Floats  # the first layer's sums for the position
    units: Floats  # all hidden units, layer after layer
    active: Ints  # for each tile of `units`, the mask of those that are not 0
    changes: Ints  # [hits and steps, 2]: where the row that goes starts, and the row that comes


@kernel
def _new_scratch(net: Packed) -> _Scratch:
    units = net.widths.sum()
    return _Scratch(
        np.empty(net.widths[0], np.float32),
        np.empty(units, np.float32),
        np.empty(units // TILE, np.int64),
        np.empty((2 * MAX_STEPS, 2), np.int64),
    )


@inline
def _activate(net: Packed, scratch: _Scratch, unit: int, sums: simd.Vector) -> None:
    if net.activation == RELU:
        values = simd.maximum(sums, 0.0)
    elif net.activation == SIGMOID:
        values = simd.divide(1.0, simd.add(simd.exp(simd.multiply(sums, -1.0)), 1.0))
    else:
        values = simd.subtract(1.0, simd.divide(2.0, simd.add(simd.exp(simd.multiply(sums, 2.0)), 1.0)))
    simd.store(scratch.units, unit, values)
    scratch.active[np.uint64(unit) // np.uint64(TILE)] = simd.nonzero(values)


@inline
def _sum_board(net: Packed, scratch: _Scratch, board: Boards, starts: Ints) -> None:
    """Set `scratch.base` from a whole board."""
    checkers = 0
    for slot in range(SLOTS):
        for count in range(min(board[slot], 1), max(board[slot] + 1, 0)):
            starts[checkers] = net.row_start[slot, count + CHECKERS]
            checkers += count != 0
    for unit in range(0, net.widths[0], TILE):
        sums = simd.load(net.rows, unit, TILE)
        for checker in range(checkers):
            sums = simd.add(sums, simd.load(net.rows, starts[checker] + unit, TILE))
        simd.store(scratch.base, unit, sums)


@inline
def _play_noting_rows(net: Packed, scratch: _Scratch, board: Boards, move: int) -> int:
    """Play a move, list the rows that it swaps in `scratch.changes`, and return how many pairs those are."""
    pairs = 0
    while move:
        source, target = first_step(move)
        if board[target] < 0:
            scratch.changes[pairs, 0] = net.row_start[target, CHECKERS - 1]
            scratch.changes[pairs, 1] = net.row_start[OPPONENT_BAR, CHECKERS + board[OPPONENT_BAR] - 1]
            pairs += 1
        scratch.changes[pairs, 0] = net.row_start[source, CHECKERS + board[source]]
        play_step(board, source, target)
        scratch.changes[pairs, 1] = net.row_start[target, CHECKERS + board[target]]
        pairs += 1
        move >>= STEP_BITS
    return pairs


@inline
def _scores(net: Packed, units: Floats, first: int, inputs: int, weights: int) -> simd.Vector:
    """The last layer. It is narrow, so it runs as four independent sums."""
    sum_0 = simd.load(net.layers, weights, LANES)
    sum_1 = sum_2 = sum_3 = simd.multiply(sum_0, 0.0)
    for unit in range(0, inputs, 4):
        values, row = units[first + unit :], weights + (1 + unit) * LANES
        sum_0 = simd.multiply_add(simd.load(net.layers, row, LANES), values[0], sum_0)
        sum_1 = simd.multiply_add(simd.load(net.layers, row + LANES, LANES), values[1], sum_1)
        sum_2 = simd.multiply_add(simd.load(net.layers, row + 2 * LANES, LANES), values[2], sum_2)
        sum_3 = simd.multiply_add(simd.load(net.layers, row + 3 * LANES, LANES), values[3], sum_3)
    return simd.add(simd.add(sum_0, sum_1), simd.add(sum_2, sum_3))


@inline
def _outcomes(net: Packed, scratch: _Scratch, after: Boards, pairs: int) -> simd.Vector:
    """The outcomes of an afterstate that is `pairs` swapped rows away from `scratch.base`."""
    points = points_won(after)
    if points:
        return simd.load(_CERTAIN, points * LANES, LANES)

    for unit in range(0, net.widths[0], TILE):
        sums = simd.load(scratch.base, unit, TILE)
        for pair in range(pairs):
            sums = simd.subtract(sums, simd.load(net.rows, scratch.changes[pair, 0] + unit, TILE))
            sums = simd.add(sums, simd.load(net.rows, scratch.changes[pair, 1] + unit, TILE))
        _activate(net, scratch, unit, sums)

    first = weights = 0  # where the previous layer's units start, and the next weights
    for layer in range(1, len(net.widths)):
        inputs = net.widths[layer - 1]
        for unit in range(0, net.widths[layer], TILE):
            sums = simd.load(net.layers, weights, TILE)
            weights += TILE
            for tile in range(first // TILE, (first + inputs) // TILE):
                active = scratch.active[tile]
                while active:
                    lane = lowest_bit(active)
                    active &= active - 1
                    value = scratch.units[np.uint64(tile * TILE + lane)]
                    sums = simd.multiply_add(simd.load(net.layers, weights + lane * TILE, TILE), value, sums)
                weights += TILE * TILE
            _activate(net, scratch, first + inputs + unit, sums)
        first += inputs

    scores = _scores(net, scratch.units, first, (len(net.layers) - weights) // LANES - 1, weights)
    odds = simd.exp(simd.subtract(scores, simd.largest(scores)))
    return simd.divide(odds, simd.total(odds))


@kernel
def best(net: Packed, positions: Boards, rolls: Ints) -> tuple[Ints, Boards, Floats, int]:
    """As `Evaluator.best`. The count of leaves is −1 if a value was not a number."""
    chosen = np.empty(len(positions), np.int64)
    after = positions.copy()
    outcomes = np.empty((len(positions), LANES), np.float32)
    scratch, starts = _new_scratch(net), np.empty(2 * CHECKERS + 1, np.int64)
    moves, board = np.empty(MAX_MOVES, np.int64), np.empty(SLOTS, np.int8)
    leaves = 0
    for i in range(len(positions)):
        position, best_outcomes = positions[i], outcomes[i]
        if i == 0 or differing(position, positions[i - 1], SLOTS):
            _sum_board(net, scratch, position, starts)
        count = legal_moves(position, rolls[i], moves)
        leaves += count
        best_equity = -np.inf
        for j in range(count):
            copy_board(board, position)
            values = _outcomes(net, scratch, board, _play_noting_rows(net, scratch, board, moves[j]))
            equity = simd.total(simd.multiply(values, simd.load(_POINTS, 0, LANES)))
            if np.isnan(equity):
                return chosen, after, outcomes[:, :OUTCOMES].copy(), -1
            if equity > best_equity:
                best_equity, chosen[i] = equity, moves[j]
                simd.store(best_outcomes, 0, values)
        play(after[i], chosen[i])
    return chosen, after, outcomes[:, :OUTCOMES].copy(), leaves


@kernel
def outcomes_of(net: Packed, after: Boards) -> Floats:
    outcomes = np.empty((len(after), LANES), np.float32)
    scratch, starts = _new_scratch(net), np.empty(2 * CHECKERS + 1, np.int64)
    for i in range(len(after)):
        _sum_board(net, scratch, after[i], starts)
        simd.store(outcomes[i], 0, _outcomes(net, scratch, after[i], 0))
    return outcomes[:, :OUTCOMES].copy()
