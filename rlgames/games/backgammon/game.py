"""Backgammon under the game contract, and batched helpers on its boards."""

import numpy as np

from rlgames.arrays import Boards, Ints
from rlgames.compiled.jit import inline, kernel
from rlgames.games.backgammon.board import (
    CHECKERS,
    OPPONENT_OFF,
    SLOTS,
    START,
    copy_board,
    flip,
    most_points,
    points_won,
)
from rlgames.games.backgammon.dice import ROLLS, throw
from rlgames.games.backgammon.formats.diagram import draw
from rlgames.games.backgammon.formats.identifiers import parse
from rlgames.games.backgammon.formats.notation import move_text
from rlgames.games.backgammon.moves import MAX_MOVES, legal_moves, play
from rlgames.games.contract import ONGOING, Game


@inline
def _apply(position: Boards, move: int) -> None:
    play(position, move)
    flip(position)


@inline
def _result(position: Boards) -> int:
    if position[OPPONENT_OFF] > -CHECKERS:
        return -points_won(position) or ONGOING  # only a position that a user wrote is won by the side on roll
    flip(position)
    points = points_won(position)
    flip(position)
    return points


@kernel
def limits_of(boards: Boards) -> Ints:
    """[n, 2]: the most points that the mover can still win on each board, and can still lose."""
    limits = np.empty((len(boards), 2), np.int64)
    for i in range(len(boards)):
        limits[i, 0], limits[i, 1] = most_points(boards[i])
    return limits


def _most_points(position: Boards) -> int:
    return int(limits_of(position[None].copy())[0, 0])


GAME = Game(
    name="backgammon",
    start=START,
    max_moves=MAX_MOVES,
    max_points=3,
    events=ROLLS,
    max_turns=2_000,
    chance=throw,
    moves=legal_moves,
    apply=_apply,
    result=_result,
    parse=parse,
    draw=draw,
    move_name=move_text,
    most_points=_most_points,
)


@kernel
def afterstates(positions: Boards, moves: Ints, starts: Ints) -> Boards:
    """The board [m, 28] after each move, where position i owns `moves[starts[i] : starts[i + 1]]`."""
    after = np.empty((len(moves), SLOTS), np.int8)
    for i in range(len(positions)):
        for j in range(starts[i], starts[i + 1]):
            copy_board(after[j], positions[i])
            play(after[j], moves[j])
    return after


@kernel
def flipped(boards: Boards) -> Boards:
    """Boards [n, 28] as the other player sees them."""
    boards = boards.copy()
    for i in range(len(boards)):
        flip(boards[i])
    return boards


@kernel
def points_of(after: Boards) -> Ints:
    """What the mover has won in each afterstate: 0 where the game goes on."""
    points = np.empty(len(after), np.int64)
    for i in range(len(after)):
        points[i] = points_won(after[i])
    return points
