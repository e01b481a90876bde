"""The compiled twin of `Evaluator.whole_games`.

A thread that came back to Python on every turn would spend a tenth of its time waiting for the learner to let go of
the GIL.
"""

from typing import Any, TypeAlias

import numpy as np

from rlgames.arrays import Boards, Floats, Ints
from rlgames.compiled.jit import helper, kernel
from rlgames.compiled.streams import random_bits
from rlgames.games.backgammon.board import copy_board, flip, mover_is_off
from rlgames.games.backgammon.dice import throw
from rlgames.models.fused.choice import best

COLUMNS = ("states", "events", "slots", "moves", "afterstates", "outcomes")
Record: TypeAlias = tuple[Boards, Ints, Ints, Ints, Boards, Floats]


@kernel
def _next_turn(after: Boards, live: Ints, dice: Ints, turn: int) -> tuple[Boards, Ints, Ints]:
    """Drop the games that are over, and give the others' positions, rolls and numbers."""
    positions, rolls, left = np.empty_like(after), np.empty_like(live), np.empty_like(live)
    count = 0
    for i in range(len(live)):
        if not mover_is_off(after[i]):
            copy_board(positions[count], after[i])
            flip(positions[count])
            rolls[count], left[count] = throw(random_bits(dice[live[i]], turn), False), live[i]
            count += 1
    return positions[:count], rolls[:count], left[:count]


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


_join = helper(_concatenate, allocates=True)


@kernel
def play(player: Any, positions: Boards, rolls: Ints, live: Ints, dice: Ints, first: int, max_turns: int) -> Record:
    """From turn `first`, whose positions, rolls and slots are given. `player` is what `choice.best` takes first."""
    net, pruner, pruning, valued = player
    turns = []
    for number in range(first, max_turns):
        moves, after, outcomes, _ = best(net, pruner, pruning, valued, positions, rolls)
        turns.append((positions, rolls, live, moves, after, outcomes))
        positions, rolls, live = _next_turn(after, live, dice, number + 1)
        if not len(live):
            break
    return (
        _join([turn[0] for turn in turns]),
        _join([turn[1] for turn in turns]),
        _join([turn[2] for turn in turns]),
        _join([turn[3] for turn in turns]),
        _join([turn[4] for turn in turns]),
        _join([turn[5] for turn in turns]),
    )
