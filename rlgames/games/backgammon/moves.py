"""Generate and play moves.

A move is an integer with one byte for each step, the first step lowest. A step holds the slot that a checker
leaves in its low five bits, and the die above them. A blocked roll has the one move `PASS`.
"""

from math import comb
from typing import TypeAlias

import numpy as np

from rlgames.arrays import Boards, Ints
from rlgames.compiled.bits import at_least, at_most, highest_bit, lowest_bit
from rlgames.compiled.jit import helper, inline, kernel
from rlgames.games.backgammon.board import BAR, CHECKERS, HOME, IN_PLAY, OFF, OPPONENT_BAR, POINTS, SLOTS, copy_board
from rlgames.games.backgammon.dice import DICE

PASS = 0
STEP_BITS = 8
MAX_STEPS = 4
# A double shares at most four steps among 15 checkers, which can be done in 3,060 ways.
# Any other roll has at most 2 × 15 × 15 moves.
MAX_MOVES = comb(CHECKERS + MAX_STEPS - 1, MAX_STEPS)

Stacks: TypeAlias = tuple[int, int, int, int]  # masks of the slots with at least 1, 2, 3 and 4 of the mover's checkers


@inline
def _step(source: int, die: int, number: int) -> int:
    return (source | die << 5) << (STEP_BITS * number)


@inline
def first_step(move: int) -> tuple[int, int]:
    """The slots that the first step leaves and reaches. `move >> STEP_BITS` holds the other steps."""
    source = move & 31
    return source, max(source - (move >> 5 & 7), OFF)


@inline
def play_step(board: Boards, source: int, target: int) -> None:
    board[source] -= 1
    if board[target] < 0:
        board[target] = 0
        board[OPPONENT_BAR] -= 1
    board[target] += 1


@inline
def play(board: Boards, move: int) -> None:
    """Turn a position into the afterstate of a legal move, in place."""
    while move:
        source, target = first_step(move)
        play_step(board, source, target)
        move >>= STEP_BITS


@inline
def _sources(movers: int, open_points: int, die: int) -> int:
    """The mask of slots from which a checker may move by `die`."""
    sources = movers & open_points << die
    if movers >> BAR:
        return sources & 1 << BAR
    if movers and not movers & ~HOME:
        sources |= movers & 1 << min(die, highest_bit(movers))
    return sources


@inline
def _moved(stacks: Stacks, source: int, die: int) -> Stacks:
    one, two, three, four = stacks
    left = 1 << source
    reached = left >> die & POINTS
    return (
        one & ~left | two & left | reached,
        two & ~left | three & left | one & reached,
        three & ~left | four & left | two & reached,
        four & ~left | three & reached,
    )


@inline
def _playable_steps(stacks: Stacks, open_points: int, die: int) -> int:
    """How many of a double's steps can be played. No step rules out another, so any order gives the same number."""
    for steps in range(MAX_STEPS):
        sources = _sources(stacks[0], open_points, die)
        if not sources:
            return steps
        stacks = _moved(stacks, highest_bit(sources), die)
    return MAX_STEPS


@inline
def _listed(out: Ints, count: int, move: int) -> int:
    out[count] = move
    return count + 1


@inline
def _next_step(stacks: Stacks, sources: int, open_points: int, die: int) -> tuple[int, Stacks, int]:
    """Take the lowest of `sources`. Returns it, the stacks after it, and the sources no higher that may follow."""
    source = lowest_bit(sources)
    stacks = _moved(stacks, source, die)
    return source, stacks, _sources(stacks[0], open_points, die) & (2 << source) - 1


@helper
def _double_moves(stacks: Stacks, open_points: int, die: int, out: Ints) -> int:
    """Sources never rise within a move, so each afterstate is reached in exactly one way."""
    count, steps = 0, _playable_steps(stacks, open_points, die)
    firsts = _sources(stacks[0], open_points, die)
    while firsts:
        source, after_one, seconds = _next_step(stacks, firsts, open_points, die)
        firsts &= firsts - 1
        one = _step(source, die, 0)
        if steps == 1:
            count = _listed(out, count, one)
        while seconds:
            source, after_two, thirds = _next_step(after_one, seconds, open_points, die)
            seconds &= seconds - 1
            two = one | _step(source, die, 1)
            if steps == 2:
                count = _listed(out, count, two)
            while thirds:
                source, _, fourths = _next_step(after_two, thirds, open_points, die)
                thirds &= thirds - 1
                three = two | _step(source, die, 2)
                if steps == 3:
                    count = _listed(out, count, three)
                while fourths:
                    count = _listed(out, count, three | _step(lowest_bit(fourths), die, 3))
                    fourths &= fourths - 1
    return count


@inline
def _followers(stacks: Stacks, open_points: int, source: int, die: int, other_die: int) -> int:
    return _sources(_moved(stacks, source, die)[0], open_points, other_die)


@helper
def _mixed_moves(stacks: Stacks, open_points: int, blots: int, high: int, low: int, out: Ints) -> int:
    """The moves that use both of two different dice.

    Two sequences reach one afterstate in only three ways: they are the same steps in the other order; both
    amount to one checker's run with no hit on the way; or both bear off the same two checkers.
    """
    count = runs = 0  # `runs` is the mask of slots whose run without a hit is listed
    high_firsts = _sources(stacks[0], open_points, high)
    for die, other_die in ((high, low), (low, high)):
        firsts = _sources(stacks[0], open_points, die)
        while firsts:
            first = lowest_bit(firsts)
            firsts &= firsts - 1
            seconds = _followers(stacks, open_points, first, die, other_die)
            while seconds:
                second = lowest_bit(seconds)
                seconds &= seconds - 1
                if die == low:
                    if high_firsts >> second & 1 and _followers(stacks, open_points, second, high, low) >> first & 1:
                        continue
                    if first <= low and second <= low:
                        continue
                if (second == first - die and not blots >> second & 1) or first == second - other_die:
                    start = 1 << max(first, second)
                    if runs & start:
                        continue
                    runs |= start
                count = _listed(out, count, _step(first, die, 0) | _step(second, other_die, 1))
    return count


@inline
def _single_steps(movers: int, open_points: int, die: int, out: Ints) -> int:
    count = 0
    sources = _sources(movers, open_points, die)
    while sources:
        count = _listed(out, count, _step(lowest_bit(sources), die, 0))
        sources &= sources - 1
    return count


@helper
def legal_moves(position: Boards, roll: int, out: Ints) -> int:
    """Write one move for each distinct afterstate into `out`, and nothing beyond. Returns how many: at least one."""
    stacks = (
        at_least(position, SLOTS, 1) & IN_PLAY,
        at_least(position, SLOTS, 2) & IN_PLAY,
        at_least(position, SLOTS, 3) & IN_PLAY,
        at_least(position, SLOTS, 4) & IN_PLAY,
    )
    open_points = at_least(position, SLOTS, -1) & POINTS
    high, low = DICE[roll, 0], DICE[roll, 1]
    if high == low:
        count = _double_moves(stacks, open_points, high, out)
    else:
        count = _mixed_moves(stacks, open_points, at_most(position, SLOTS, -1), high, low, out)
        if count == 0:
            count = _single_steps(stacks[0], open_points, high, out)
        if count == 0:
            count = _single_steps(stacks[0], open_points, low, out)
    if count == 0:
        out[0] = PASS
    return max(count, 1)


@kernel
def moves_and_afterstates(position: Boards, roll: int) -> tuple[Ints, Boards]:
    """Those of one position."""
    moves = np.empty(MAX_MOVES, np.int64)
    after = np.empty((legal_moves(position, roll, moves), SLOTS), np.int8)
    for i in range(len(after)):
        copy_board(after[i], position)
        play(after[i], moves[i])
    return moves[: len(after)], after
