"""The moves that are worth valuing: all legal ones, or those that the pruner lets through.

The pruner's scores need few digits, so it works in 16-bit integers, of which a register holds twice as many as floats.
"""

from typing import NamedTuple

import numpy as np

from rlgames.arrays import Boards, Floats, Ints
from rlgames.compiled import simd
from rlgames.compiled.bits import differing, highest_bit
from rlgames.compiled.jit import helper, inline, kernel
from rlgames.games.backgammon.board import CHECKERS, SLOTS, checkers_in_play, copy_board
from rlgames.games.backgammon.moves import MAX_MOVES, MAX_STEPS, STEP_BITS, first_step, legal_moves, play_step
from rlgames.models.fused.kernels import list_checkers, row_sums, swaps_of
from rlgames.models.fused.layout import PRUNER_TILE, USUAL_STACK, Fields, PackedPruner, Rows

_USUAL_MOVES = 32  # of a roll: enough on average
_summed, _swapped = row_sums(PRUNER_TILE)


class _Scratch(NamedTuple):
    base: Rows  # the position's sums
    board: Boards
    starts: Ints  # where the row of each checker on the board starts
    scores: Floats  # of one roll's moves


@inline
def _sum_position(pruner: PackedPruner, scratch: _Scratch, position: Boards) -> None:
    checkers = list_checkers(pruner.row_start, position, scratch.starts)
    for unit in range(0, len(pruner.weights), PRUNER_TILE):
        simd.store(scratch.base, unit, _summed(pruner.rows, unit, scratch.starts, checkers))


@inline
def _score_moves(pruner: PackedPruner, scratch: _Scratch, position: Boards, moves: Ints, count: int) -> None:
    """Set each move's score. All moves have equally many steps, and neighbours share all but the last."""
    board, scores = scratch.board, scratch.scores
    leading_bits = highest_bit(moves[0]) // STEP_BITS * STEP_BITS
    for unit in range(0, len(pruner.weights), PRUNER_TILE):
        shared, sums = -1, simd.load(scratch.base, unit, PRUNER_TILE)
        for i in range(count):
            leading = moves[i] & (1 << leading_bits) - 1
            if leading != shared:
                shared, sums = leading, simd.load(scratch.base, unit, PRUNER_TILE)
                copy_board(board, position)
                while leading:
                    source, target = first_step(leading)
                    sums = _swapped(pruner.rows, unit, sums, swaps_of(pruner.row_start, board, source, target))
                    play_step(board, source, target)
                    leading >>= STEP_BITS
            source, target = first_step(moves[i] >> leading_bits)
            units = simd.maximum(
                _swapped(pruner.rows, unit, sums, swaps_of(pruner.row_start, board, source, target)), 0
            )
            score = np.float32(simd.dot(units, simd.load(pruner.weights, unit, PRUNER_TILE))) * pruner.scale
            scores[i] = scores[i] + score if unit else score


@helper
def _keep_top(moves: Ints, scores: Floats, count: int, most: int, margin: float) -> int:
    """Keep, in their order, up to `most` top moves within `margin` of the best. Returns how many."""
    top = scores[0]
    for i in range(count):
        top = max(top, scores[i])
    kept = 0
    for i in range(count):
        moves[kept], scores[kept] = moves[i], scores[i]
        kept += not scores[i] < top - margin
    while kept > most:
        worst = 0
        for i in range(kept):
            worst = i if scores[i] <= scores[worst] else worst
        kept -= 1
        for i in range(worst, kept):
            moves[i], scores[i] = moves[i + 1], scores[i + 1]
    return kept


@inline
def _may_prune(position: Boards, count: int) -> bool:
    """No move that ends the game is pruned."""
    return count > 1 and checkers_in_play(position) > MAX_STEPS


@kernel
def shortlists(fields: Fields, most: int, margin: float, positions: Boards, rolls: Ints) -> tuple[Ints, Ints]:
    """As `Batch.expand`, with only the moves that the pruner lets through. If `most` is 0, that is all of them."""
    pruner, scores = PackedPruner(*fields), np.empty(MAX_MOVES, np.float32)
    checkers = np.empty(2 * CHECKERS + USUAL_STACK, np.int64)
    scratch = _Scratch(np.empty_like(pruner.weights), np.empty(SLOTS, np.int8), checkers, scores)
    moves = np.empty(_USUAL_MOVES * len(positions) + MAX_MOVES, np.int64)
    starts, is_summed = np.zeros(len(positions) + 1, np.int64), False
    for i in range(len(positions)):
        if starts[i] + MAX_MOVES > len(moves):
            moves = np.concatenate((moves, moves))
        position, listed = positions[i], moves[starts[i] :]
        is_summed = is_summed and not differing(position, positions[i - 1], SLOTS)
        count = legal_moves(position, rolls[i], listed)
        if most and _may_prune(position, count):
            if not is_summed:
                _sum_position(pruner, scratch, position)
                is_summed = True
            _score_moves(pruner, scratch, position, listed, count)
            count = _keep_top(listed, scores, count, most, margin)
        starts[i + 1] = starts[i] + count
    return moves[: starts[-1]], starts
