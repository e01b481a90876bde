"""The loop that plays self-play games to their ends, in lockstep.

For the fused evaluator the same loop is compiled. A thread that came back to Python on every turn would spend a
tenth of its time waiting for the learner to let go of the GIL.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from rlgames.arrays import Boards, Floats, Ints
from rlgames.compiled.jit import helper, kernel
from rlgames.compiled.streams import random_bits
from rlgames.games.backgammon.board import START, copy_board, flip, points_won
from rlgames.games.backgammon.dice import throw
from rlgames.games.backgammon.game import GAME
from rlgames.games.batch import batch
from rlgames.models.evaluator import Evaluator, NotFiniteError
from rlgames.models.fused.choice import best
from rlgames.models.fused.evaluator import FusedEvaluator

# The positions, rolls, afterstates, outcomes and games of all turns, and how many games were cut off.
Turns: TypeAlias = tuple[Boards, Ints, Boards, Floats, Ints, int]


@kernel
def _next_turn(after: Boards, live: Ints, dice: Ints, turn: int) -> tuple[Boards, Ints, Ints]:
    """Drop the games that are over, and give the others' positions, rolls and numbers."""
    positions, rolls, left = np.empty_like(after), np.empty_like(live), np.empty_like(live)
    count = 0
    for i in range(len(live)):
        if not points_won(after[i]):
            copy_board(positions[count], after[i])
            flip(positions[count])
            rolls[count], left[count] = throw(random_bits(dice[live[i]], turn), False), live[i]
            count += 1
    return positions[:count], rolls[:count], left[:count]


def _loop(choose: Callable[..., tuple[Ints, Boards, Floats, int]], join: Callable[..., Any]) -> Callable[..., Turns]:
    def play(player: Any, positions: Boards, rolls: Ints, live: Ints, dice: Ints, max_turns: int) -> Turns:
        turns = []
        for _ in range(max_turns):
            _moves, after, outcomes, leaves = choose(player, positions, rolls)
            if leaves < 0:
                raise NotFiniteError
            turns.append((positions, rolls, after, outcomes, live))
            positions, rolls, live = _next_turn(after, live, dice, len(turns))
            if not len(live):
                break
        return (
            join([turn[0] for turn in turns]),
            join([turn[1] for turn in turns]),
            join([turn[2] for turn in turns]),
            join([turn[3] for turn in turns]),
            join([turn[4] for turn in turns]),
            len(live),
        )

    return play


def _concatenate(parts: list[Any]) -> Any:
    """Numba's own takes only tuples."""
    rows = filled = 0
    for part in parts:
        rows += len(part)
    whole = np.empty((rows, *parts[0].shape[1:]), parts[0].dtype)
    target = whole.reshape(-1)
    for part in parts:
        source = part.reshape(-1)
        for i in range(len(source)):
            target[np.uint64(filled + i)] = source[i]
        filled += len(source)
    return whole


def _fused_best(player: Any, positions: Boards, rolls: Ints) -> tuple[Ints, Boards, Floats, int]:
    net, pruner, most, margin, valued = player
    return best(net, pruner, most, margin, valued, positions, rolls)


_play = _loop(lambda evaluator, positions, rolls: evaluator.best(positions, rolls), np.concatenate)
_play_compiled = kernel(_loop(helper(_fused_best, allocates=True), helper(_concatenate, allocates=True)))


def whole_games(player: Evaluator, dice: Ints) -> Turns:
    """The games that have these keys for their dice, turn after turn up to the limit. They are numbered from 0."""
    start = np.tile(START, (len(dice), 1)), batch(GAME).chances(dice, 0), np.arange(len(dice)), dice
    if isinstance(player, FusedEvaluator):
        return _play_compiled(player.kernel_arguments(), *start, GAME.max_turns)
    return _play(player, *start, GAME.max_turns)
