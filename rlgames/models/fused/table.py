"""An encoding as a table. That works if its inputs are a sum of one term for each slot of the board."""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from rlgames.arrays import Boards, Floats, Ints
from rlgames.games.backgammon import Backgammon
from rlgames.games.backgammon.board import BAR, CHECKERS, OFF, OPPONENT_BAR, OPPONENT_OFF, SLOTS
from rlgames.games.batch import sample_afterstates

COUNTS = 2 * CHECKERS + 1  # that a slot can hold
EVERY_BOARD = SLOTS * COUNTS  # the row of `Terms` that every board has, after those of each slot and count
_MADE_UP_BOARDS = 1500
_TOLERANCE = 1e-5


class NotFusable(Exception):
    """Its message says why the fused evaluator cannot run a network."""


class Terms(NamedTuple):
    """The entries that are not 0, of the inputs that each slot and count add."""

    rows: Ints
    inputs: Ints
    values: Floats


class EncodingTable(NamedTuple):
    steps: Tensor  # [rows, inputs]: the empty board's inputs, and the distinct changes that one more checker makes
    step_rows: Ints  # [slot, count + 15]: the row of the checker that brings a slot to that count
    terms: Terms


def table_of(encoding: nn.Module, game: Backgammon, is_checked: bool) -> EncodingTable:
    """If it `is_checked`, the table must give what the encoding does on real and on made-up boards."""
    if encoding.state_dict():
        raise NotFusable("the encoding has weights of its own")
    counts = torch.arange(-CHECKERS, CHECKERS + 1, dtype=torch.int8).repeat(SLOTS, 1)
    counts[[OFF, BAR], :CHECKERS] = counts[[OPPONENT_BAR, OPPONENT_OFF], CHECKERS:] = 0  # each holds one side only
    counts[counts.abs() > game.checkers] = 0
    boards = torch.eye(SLOTS, dtype=torch.int8)[:, None, :] * counts[:, :, None]
    try:
        alone = _inputs(encoding, boards.flatten(0, 1)).reshape(SLOTS, COUNTS, -1)
    except Exception as error:  # the user's code is right to expect real boards
        raise NotFusable(f"the encoding fails on a board with a single stack: {error}") from None
    empty = alone[0, CHECKERS]
    added = alone - empty
    if is_checked:
        trial = torch.from_numpy(np.concatenate([sample_afterstates(game), _made_up_boards(game.checkers)]))
        summed = sum((added[slot, trial[:, slot].long() + CHECKERS] for slot in range(SLOTS)), empty)
        found = _inputs(encoding, trial)
        if found.shape[1:] != empty.shape or not torch.allclose(summed, found, _TOLERANCE, _TOLERANCE):
            raise NotFusable("the encoding is not a sum over the board's slots")
    return EncodingTable(*_checker_steps(empty, added), _terms(empty, added))


def _inputs(encoding: nn.Module, boards: Tensor) -> Tensor:
    with torch.no_grad():
        inputs: Tensor = encoding(boards.clone())
    if inputs.dim() != 2 or inputs.dtype != torch.float32:
        raise NotFusable("the encoding does not give float32 [n, inputs]")
    return inputs


def _checker_steps(empty: Tensor, added: Tensor) -> tuple[Tensor, Ints]:
    steps = torch.zeros_like(added)
    steps[:, :CHECKERS] = added[:, :CHECKERS] - added[:, 1 : CHECKERS + 1]
    steps[:, CHECKERS + 1 :] = added[:, CHECKERS + 1 :] - added[:, CHECKERS:-1]
    distinct, rows = steps.flatten(0, 1).unique(dim=0, return_inverse=True)
    return torch.cat([empty[None], distinct]), rows.reshape(SLOTS, COUNTS).numpy() + 1


def _terms(empty: Tensor, added: Tensor) -> Terms:
    table = torch.cat([added.flatten(0, 1), empty[None]]).numpy()
    rows, inputs = (np.ascontiguousarray(index) for index in table.nonzero())
    return Terms(rows, inputs, table[rows, inputs])


@cache
def _made_up_boards(checkers: int) -> Boards:
    """With what random games lack: primes, closed boards, towers, races, and many checkers on the bar or off."""
    random, boards = np.random.default_rng(0), np.zeros((_MADE_UP_BOARDS, SLOTS), np.int8)
    for board in boards:
        for sign, path in ((1, [OFF, *range(1, BAR + 1)]), (-1, [OPPONENT_OFF, *range(BAR - 1, 0, -1), OPPONENT_BAR])):
            first = random.integers(len(path)) if random.random() < 0.7 else random.integers(2)
            slots = [slot for slot in path[first : first + random.choice([3, 6, 7, 26])] if not board[slot]] or path[:1]
            stacks = np.repeat(slots, 2)[: checkers * random.integers(2)]  # made points, side by side
            np.add.at(board, [*stacks, *random.choice(slots, checkers - len(stacks))], sign)
    return boards
