"""An MLP over a per-point encoding, compiled together with move generation.

The first layer is a sum of one weight row for each checker, so a move only swaps the rows of the checkers that it
moves. Later layers skip the units that are 0, which after a ReLU is most of them. Every board is computed alone,
so its value does not depend on the batch that it is in.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from rlgames.arrays import Boards, Floats, Ints
from rlgames.compiled import simd
from rlgames.compiled.bits import differing, lowest_bit
from rlgames.compiled.jit import helper, inline, kernel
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
    is_softmax: bool  # or else the head is of sigmoids


Fields: TypeAlias = tuple[Floats, Ints, Floats, Ints, int, bool]  # numba takes in a plain tuple far faster


class Scratch(NamedTuple):
    base: Floats  # the first layer's sums for the position
    units: Floats  # all hidden units, layer after layer
    active: Ints  # for each tile of `units`, the mask of those that are not 0
    changes: Ints  # [hits and steps, 2]: where the row that goes starts, and the row that comes
    starts: Ints  # where the row of each checker on the board starts
    chances: Floats  # [LANES]: the outputs of a sigmoid head
    capped: Floats  # [LANES]: and the outcomes that they stand for
    moves: Ints
    scores: Floats  # flat [move, LANES]
    points: Ints  # [move]: what it wins, if it ends the game
    board: Boards


@kernel
def new_scratch(net: Packed) -> Scratch:
    units = net.widths.sum()
    return Scratch(
        np.empty(net.widths[0], np.float32),
        np.empty(units, np.float32),
        np.empty(units // TILE, np.int64),
        np.empty((2 * MAX_STEPS, 2), np.int64),
        np.empty(2 * CHECKERS + 1, np.int64),
        np.empty(LANES, np.float32),
        np.zeros(LANES, np.float32),
        np.empty(MAX_MOVES, np.int64),
        np.empty(MAX_MOVES * LANES, np.float32),
        np.empty(MAX_MOVES, np.int64),
        np.empty(SLOTS, np.int8),
    )


@inline
def _sigmoid(sums: simd.Vector) -> simd.Vector:
    return simd.divide(1.0, simd.add(simd.exp(simd.multiply(sums, -1.0)), 1.0))


@inline
def _activate(net: Packed, scratch: Scratch, unit: int, sums: simd.Vector) -> None:
    if net.activation == RELU:
        values = simd.maximum(sums, 0.0)
    elif net.activation == SIGMOID:
        values = _sigmoid(sums)
    else:
        values = simd.subtract(1.0, simd.divide(2.0, simd.add(simd.exp(simd.multiply(sums, 2.0)), 1.0)))
    simd.store(scratch.units, unit, values)
    if len(net.widths) > 1:
        scratch.active[np.uint64(unit) // np.uint64(TILE)] = simd.nonzero(values)


@inline
def _sum_board(net: Packed, scratch: Scratch, board: Boards) -> None:
    """Set `scratch.base` from a whole board."""
    starts, checkers = scratch.starts, 0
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
def _play_noting_rows(net: Packed, scratch: Scratch, board: Boards, move: int) -> int:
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
    values, layers = units[first:], net.layers
    for quad in range(inputs // 4):
        row = weights + (1 + 4 * quad) * LANES
        sum_0 = simd.multiply_add(simd.load(layers, row, LANES), values[4 * quad], sum_0)
        sum_1 = simd.multiply_add(simd.load(layers, row + LANES, LANES), values[4 * quad + 1], sum_1)
        sum_2 = simd.multiply_add(simd.load(layers, row + 2 * LANES, LANES), values[4 * quad + 2], sum_2)
        sum_3 = simd.multiply_add(simd.load(layers, row + 3 * LANES, LANES), values[4 * quad + 3], sum_3)
    return simd.add(simd.add(sum_0, sum_1), simd.add(sum_2, sum_3))


@inline
def _capped(scratch: Scratch, scores: simd.Vector) -> simd.Vector:
    """As `SigmoidHead.outcomes`."""
    chances, outcomes = scratch.chances, scratch.capped
    simd.store(chances, 0, _sigmoid(scores))
    win, loss = chances[2], 1 - chances[2]
    gammon_win, gammon_loss = np.minimum(chances[1], win), np.minimum(chances[3], loss)
    outcomes[0], outcomes[5] = np.minimum(chances[0], gammon_win), np.minimum(chances[4], gammon_loss)
    outcomes[1], outcomes[4] = gammon_win - outcomes[0], gammon_loss - outcomes[5]
    outcomes[2], outcomes[3] = win - gammon_win, loss - gammon_loss
    return simd.load(outcomes, 0, LANES)


@inline
def _body(net: Packed, scratch: Scratch, pairs: int) -> simd.Vector:
    """The scores of an afterstate that is `pairs` swapped rows away from `scratch.base`."""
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

    return _scores(net, scratch.units, first, (len(net.layers) - weights) // LANES - 1, weights)


@inline
def _head(net: Packed, scratch: Scratch, scores: simd.Vector, points: int) -> simd.Vector:
    """The outcomes. They are certain if the move has won `points`."""
    if points:
        return simd.load(_CERTAIN, points * LANES, LANES)
    if not net.is_softmax:
        return _capped(scratch, scores)
    odds = simd.exp(simd.subtract(scores, simd.largest(scores)))
    return simd.divide(odds, simd.total(odds))


@helper
def evaluate(net: Packed, scratch: Scratch, after: Boards, outcomes: Floats) -> None:
    """Write an afterstate's outcomes [LANES]. Its checkers' rows and its units stay in `scratch`."""
    _sum_board(net, scratch, after)
    simd.store(outcomes, 0, _head(net, scratch, _body(net, scratch, 0), points_won(after)))


@inline
def choose(
    net: Packed, scratch: Scratch, position: Boards, roll: int, outcomes: Floats, is_new: bool
) -> tuple[int, int]:
    """The best move, and how many there were, or 0 if a value was not a number. Writes its outcomes [LANES].

    `is_new` is false if the last call had the same position.
    """
    if is_new:
        _sum_board(net, scratch, position)
    board, moves = scratch.board, scratch.moves
    count = legal_moves(position, roll, moves)
    for i in range(count):
        copy_board(board, position)
        simd.store(scratch.scores, i * LANES, _body(net, scratch, _play_noting_rows(net, scratch, board, moves[i])))
        scratch.points[i] = points_won(board)
    chosen, best_equity = 0, -np.inf
    for i in range(count):  # in a loop of its own, the CPU overlaps the long chains of several heads
        values = _head(net, scratch, simd.load(scratch.scores, i * LANES, LANES), scratch.points[i])
        equity = simd.total(simd.multiply(values, simd.load(_POINTS, 0, LANES)))
        if np.isnan(equity):
            return chosen, 0
        if equity > best_equity:
            best_equity, chosen = equity, moves[i]
            simd.store(outcomes, 0, values)
    return chosen, count


@kernel
def best(fields: Fields, positions: Boards, rolls: Ints) -> tuple[Ints, Boards, Floats, int]:
    """As `Evaluator.best`. The count of leaves is −1 if a value was not a number."""
    net = Packed(*fields)
    chosen, after = np.empty(len(positions), np.int64), positions.copy()
    outcomes, scratch = np.empty((len(positions), LANES), np.float32), new_scratch(net)
    leaves = 0
    for i in range(len(positions)):
        is_new = i == 0 or differing(positions[i], positions[i - 1], SLOTS) != 0
        chosen[i], count = choose(net, scratch, positions[i], rolls[i], outcomes[i], is_new)
        if not count:
            leaves = -1
            break
        leaves += count
        play(after[i], chosen[i])
    return chosen, after, outcomes[:, :OUTCOMES].copy(), leaves


@kernel
def outcomes_of(fields: Fields, after: Boards) -> Floats:
    net = Packed(*fields)
    outcomes, scratch = np.empty((len(after), LANES), np.float32), new_scratch(net)
    for i in range(len(after)):
        evaluate(net, scratch, after[i], outcomes[i])
    return outcomes[:, :OUTCOMES].copy()
