"""pubeval, Gerald Tesauro's public benchmark player (IBM Research, 1993): a linear score of the afterstate.

The score only ranks the moves of one roll. It is no equity, so it cannot be a leaf value in a search.
"""

import json
from pathlib import Path

import numpy as np

from rlgames.arrays import Boards, Doubles, Ints
from rlgames.compiled.jit import helper, inline, kernel
from rlgames.games.backgammon.board import (
    BAR,
    CHECKERS,
    OFF,
    OPPONENT_BAR,
    SLOTS,
    copy_board,
    has_contact,
    mover_is_off,
)
from rlgames.games.backgammon.moves import MAX_MOVES, legal_moves, play

WINNING_SCORE = 1e8


def _score_table() -> Doubles:
    """[contact, slot, count + 15]: what a slot adds to the score."""
    published = json.loads(Path(__file__).with_name("pubeval_weights.json").read_bytes())
    weights = np.array([published["race"], published["contact"]])
    counts = np.arange(-CHECKERS, CHECKERS + 1)
    inputs = np.array([counts == -1, counts == 1, counts >= 2, counts == 3, np.maximum(counts - 3, 0) / 2])
    table = np.zeros((2, SLOTS, len(counts)))
    table[:, BAR - 1 : 0 : -1] = weights[:, :120].reshape(2, 24, len(inputs)) @ inputs
    table[:, OPPONENT_BAR] = weights[:, 120:121] * -counts / 2
    table[:, OFF] = weights[:, 121:122] * counts / CHECKERS
    return table


_TABLE = _score_table()


@inline
def _score(position: Boards, move: int, contact: bool, after: Boards) -> float:
    copy_board(after, position)
    play(after, move)
    if mover_is_off(after):
        return WINNING_SCORE
    score = 0.0
    for slot in range(SLOTS):
        score += _TABLE[int(contact), slot, np.uint64(after[slot] + CHECKERS)]
    return score


@helper
def pick(position: Boards, moves: Ints, count: int, spare: Boards) -> int:
    """pubeval's choice among `moves[:count]`. The board before the move selects the race or contact weights."""
    contact = has_contact(position)
    chosen, highest = moves[0], -np.inf
    for i in range(count):
        score = _score(position, moves[i], contact, spare)
        if score > highest:
            chosen, highest = moves[i], score
    return int(chosen)


@kernel
def choose(positions: Boards, rolls: Ints) -> Ints:
    chosen = np.empty_like(rolls)
    moves, spare = np.empty(MAX_MOVES, np.int64), np.empty(SLOTS, np.int8)
    for i in range(len(positions)):
        chosen[i] = pick(positions[i], moves, legal_moves(positions[i], rolls[i], moves), spare)
    return chosen


@kernel
def scores(position: Boards, moves: Ints) -> Doubles:
    values, spare = np.empty(len(moves)), np.empty(SLOTS, np.int8)
    for i, move in enumerate(moves):
        values[i] = _score(position, move, has_contact(position), spare)
    return values
