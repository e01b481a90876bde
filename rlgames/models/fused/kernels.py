"""An MLP over a per-point encoding, compiled.

The first layer is a sum of one weight row for each checker, so a step only swaps the rows of the checkers that it
moves, and moves that begin alike share those steps. The rows are integers, whose sum is the same in any order.
Afterstates then wait in a queue, and go through the later layers together, where the order of every sum is fixed. So a
board's value depends neither on its batch nor on the way to it, and a board that comes twice is valued once.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from rlgames.arrays import Boards, Floats, Ints
from rlgames.compiled import simd
from rlgames.compiled.bits import differing, highest_bit, lowest_bit
from rlgames.compiled.jit import helper, inline, kernel
from rlgames.games.backgammon.board import CHECKERS, OPPONENT_BAR, SLOTS, copy_board, keeps_most_points, occupied
from rlgames.games.backgammon.moves import PASS, STEP_BITS, first_step, play, play_step
from rlgames.models.fused.certainties import LANES, OUTCOMES, obey_rules, stage_of
from rlgames.models.fused.copies import Seen, first_copy, new_seen
from rlgames.models.fused.later_layers import later_layers
from rlgames.models.fused.layout import (
    QUEUE,
    STRIP,
    TILE,
    USUAL_STACK,
    Fields,
    Packed,
    Rows,
    Scratch,
    activate,
    new_scratch,
)

Swaps: TypeAlias = tuple[int, int, int, int]  # starts of rows: a hit blot and the bar (or 0), source and target


class Found(NamedTuple):
    """The values of some moves, with one row for those that lead to the same afterstate."""

    rows: Ints  # [move]
    seen: Seen  # each row's afterstate
    estimates: Floats  # flat [row, LANES]
    stages: Ints  # [row]


@kernel
def new_found(moves: int) -> Found:
    estimates = np.empty(moves * LANES, np.float32)
    return Found(np.empty(moves, np.int64), new_seen(moves), estimates, np.empty(moves, np.int64))


@inline
def _row_of(row_start: Ints, slot: int, count: int) -> int:
    """Unsigned indices spare numba its check for negative ones."""
    return row_start[np.uint64(slot), np.uint64(CHECKERS + count)]  # type: ignore[no-any-return]


@inline
def swaps_of(row_start: Ints, board: Boards, source: int, target: int) -> Swaps:
    """The rows that go and come with a step that has yet to be played on `board`."""
    left, there = _row_of(row_start, source, board[np.uint64(source)]), board[np.uint64(target)]
    if there < 0:
        barred = _row_of(row_start, OPPONENT_BAR, board[OPPONENT_BAR] - 1)
        return _row_of(row_start, target, -1), barred, left, _row_of(row_start, target, 1)
    return 0, 0, left, _row_of(row_start, target, there + 1)


def row_sums(width: int) -> tuple[Callable[..., simd.Vector], Callable[..., simd.Vector]]:
    """Two functions on the `width` units from `unit` on. A vector's width must be a constant."""

    @inline
    def summed(rows: Rows, unit: int, starts: Ints, checkers: int) -> simd.Vector:
        sums = simd.load(rows, unit, width)
        for checker in range(checkers):
            sums = simd.add(sums, simd.load(rows, starts[checker] + unit, width))
        return sums

    @inline
    def swapped(rows: Rows, unit: int, sums: simd.Vector, swaps: Swaps) -> simd.Vector:
        blot, barred, left, reached = swaps
        if blot:
            sums = simd.subtract(sums, simd.load(rows, blot + unit, width))
            sums = simd.add(sums, simd.load(rows, barred + unit, width))
        sums = simd.subtract(sums, simd.load(rows, left + unit, width))
        return simd.add(sums, simd.load(rows, reached + unit, width))

    return summed, swapped


summed_tile, _swapped_tile = row_sums(TILE)
summed_strip, _swapped_strip = row_sums(STRIP)


@inline
def list_checkers(row_start: Ints, board: Boards, starts: Ints) -> int:
    """Write where each checker's row starts. Returns how many there are."""
    checkers, slots = 0, occupied(board)
    while slots:
        slot = lowest_bit(slots)
        slots &= slots - 1
        lowest, count = min(board[slot], 1), abs(board[slot])
        for i in range(USUAL_STACK):  # the next slot overwrites what is too much, which beats a mispredicted branch
            starts[np.uint64(checkers + i)] = _row_of(row_start, slot, lowest + i)
        for i in range(USUAL_STACK, count):
            starts[np.uint64(checkers + i)] = _row_of(row_start, slot, lowest + i)
        checkers += count
    return checkers


@inline
def _sum_board(net: Packed, scratch: Scratch, board: Boards) -> None:
    """Set the first row of `scratch.base` from a whole board."""
    checkers, tiled = list_checkers(net.row_start, board, scratch.starts), net.widths[0] & -TILE
    for unit in range(0, tiled, TILE):
        simd.store(scratch.base, unit, summed_tile(net.rows, unit, scratch.starts, checkers))
    for unit in range(tiled, net.widths[0], STRIP):
        simd.store(scratch.base, unit, summed_strip(net.rows, unit, scratch.starts, checkers))


@inline
def _activate_tile(net: Packed, scratch: Scratch, place: int, unit: int, sums: simd.Vector) -> None:
    activate(net, scratch, place, unit, simd.multiply(simd.as_floats(sums), simd.load(net.scales, unit, TILE)))


@inline
def _activate_strip(net: Packed, scratch: Scratch, place: int, unit: int, sums: simd.Vector) -> None:
    activate(net, scratch, place, unit, simd.multiply(simd.as_floats(sums), simd.load(net.scales, unit, STRIP)))


@inline
def _take_step(net: Packed, scratch: Scratch, played: int, swaps: Swaps, place: int) -> None:
    """Go on from the sums after `played` steps: to the next row of `scratch.base`, or if `place` is not −1 to there."""
    width = net.widths[0]
    before, tiled = played * width, width & -TILE
    for unit in range(0, tiled, TILE):
        tile = _swapped_tile(net.rows, unit, simd.load(scratch.base, before + unit, TILE), swaps)
        if place < 0:
            simd.store(scratch.base, before + width + unit, tile)
        else:
            _activate_tile(net, scratch, place, unit, tile)
    for unit in range(tiled, width, STRIP):
        strip = _swapped_strip(net.rows, unit, simd.load(scratch.base, before + unit, STRIP), swaps)
        if place < 0:
            simd.store(scratch.base, before + width + unit, strip)
        else:
            _activate_strip(net, scratch, place, unit, strip)


@inline
def _take_no_step(net: Packed, scratch: Scratch, place: int) -> None:
    """Put the board that was summed in the queue."""
    tiled = net.widths[0] & -TILE
    for unit in range(0, tiled, TILE):
        _activate_tile(net, scratch, place, unit, simd.load(scratch.base, unit, TILE))
    for unit in range(tiled, net.widths[0], STRIP):
        _activate_strip(net, scratch, place, unit, simd.load(scratch.base, unit, STRIP))


@inline
def _take_move(net: Packed, scratch: Scratch, place: int, move: int, previous: int, stage: int) -> int:
    """Put an afterstate in the queue, going on from the `previous` move's steps. Returns `stage`, or else its own."""
    if move == PASS:
        _take_no_step(net, scratch, place)
        return stage_of(scratch.boards[0])
    boards, last = scratch.boards, highest_bit(move) // STEP_BITS
    for played in range(lowest_bit(move ^ previous) // STEP_BITS, last):
        source, target = first_step(move >> STEP_BITS * played)
        _take_step(net, scratch, played, swaps_of(net.row_start, boards[played], source, target), -1)
        copy_board(boards[played + 1], boards[played])
        play_step(boards[played + 1], source, target)
    source, target = first_step(move >> STEP_BITS * last)
    _take_step(net, scratch, last, swaps_of(net.row_start, boards[last], source, target), place)
    if stage:
        return stage
    copy_board(boards[last + 1], boards[last])
    play_step(boards[last + 1], source, target)
    return stage_of(boards[last + 1])


@helper
def estimate_boards(net: Packed, scratch: Scratch, after: Boards, estimates: Floats) -> None:
    """Set the flat `estimates` [afterstate, LANES]. The last one's checkers' rows stay in `scratch`."""
    for first in range(0, len(after), QUEUE):
        queued = min(QUEUE, len(after) - first)
        for place in range(queued):
            _sum_board(net, scratch, after[first + place])
            _take_no_step(net, scratch, place)
        later_layers(net, scratch, queued, estimates[first * LANES :])


@helper
def estimate_moves(
    net: Packed, scratch: Scratch, positions: Boards, moves: Ints, starts: Ints, fewest: int, found: Found
) -> None:
    """Value the moves of each position that has at least `fewest`. Position i's are from `starts[i]` to the next's."""
    rows, seen, estimates, stages = found
    done = queued = 0
    is_summed = False
    for i in range(len(positions)):
        position, previous = positions[i], PASS
        is_summed = is_summed and not differing(position, positions[i - 1], SLOTS)
        if starts[i + 1] - starts[i] < fewest:
            continue
        if not is_summed:
            _sum_board(net, scratch, position)
            copy_board(scratch.boards[0], position)
            is_summed = True
        steps = highest_bit(moves[starts[i]] | 1) // STEP_BITS + 1  # that all its moves have
        stage = stage_of(position) if keeps_most_points(position, steps) else 0
        for j in range(starts[i], starts[i + 1]):
            rows[j] = row = done + queued
            if len(net.widths) > 1:  # a smaller network values a board as soon as it could look it up
                copy_board(seen.boards[row], position)
                play(seen.boards[row], moves[j])
                rows[j] = first_copy(seen, row)
            if rows[j] == row:
                stages[row], previous = _take_move(net, scratch, queued, moves[j], previous, stage), moves[j]
                queued += 1
            if queued == QUEUE:
                later_layers(net, scratch, queued, estimates[done * LANES :])
                done, queued = done + queued, 0
    later_layers(net, scratch, queued, estimates[done * LANES :])


@kernel
def outcomes_of(fields: Fields, after: Boards) -> Floats:
    net, seen, rows, count = Packed(*fields), new_seen(len(after)), np.empty(len(after), np.int64), 0
    for i in range(len(after)):
        copy_board(seen.boards[count], after[i])
        rows[i] = first_copy(seen, count)
        count += rows[i] == count
    estimates = np.empty(count * LANES, np.float32)
    estimate_boards(net, new_scratch(net), seen.boards[:count], estimates)
    for row in range(count):
        obey_rules(estimates, row * LANES, seen.boards[row])
    outcomes = np.empty((len(after), OUTCOMES), np.float32)
    for i in range(len(after)):
        for outcome in range(OUTCOMES):
            outcomes[i, outcome] = estimates[rows[i] * LANES + outcome]
    return outcomes
