"""Backgammon's turns on tensors. The moves come from the compiled rules of `moves.py`, also on a GPU."""

import torch
from torch import Tensor

from rlgames.arrays import Boards, Ints
from rlgames.compiled.on_tensors import ForEachRow
from rlgames.games.backgammon.board import BAR, OFF, OPPONENT_BAR, OPPONENT_OFF
from rlgames.games.backgammon.dice import MIXED_ROLLS, ROLL_OF_THROW, THROWS
from rlgames.games.backgammon.game import Backgammon
from rlgames.games.backgammon.moves import MAX_MOVES, legal_moves, play
from rlgames.games.tensor_play import Moves


@ForEachRow
def count_moves(i: int, positions: Boards, rolls: Ints, discarded: Ints, counts: Ints) -> None:
    counts[i] = legal_moves(positions[i], rolls[i], discarded[i])


@ForEachRow
def list_moves(i: int, positions: Boards, rolls: Ints, starts: Ints, moves: Ints) -> None:
    legal_moves(positions[i], rolls[i], moves[starts[i] :])


@ForEachRow
def play_moves(i: int, boards: Boards, moves: Ints) -> None:
    play(boards[i], moves[i])


class BackgammonPlay:
    is_compiled = True  # so on a GPU it needs numba-cuda

    def __init__(self, game: Backgammon, device: torch.device) -> None:
        self._checkers, self._rolls = game.checkers, torch.tensor(ROLL_OF_THROW, device=device)
        other_side = [OPPONENT_OFF, *range(BAR - 1, 0, -1), OPPONENT_BAR, BAR, OFF]
        self._other_side = torch.tensor(other_side, device=device)

    def events(self, bits: Tensor, is_opening: Tensor) -> Tensor:
        return self._rolls[(bits & 2**40 - 1) * (THROWS - (THROWS - MIXED_ROLLS) * is_opening) >> 40]

    def flipped(self, states: Tensor) -> Tensor:
        return -states.index_select(1, self._other_side)

    def are_over(self, after: Tensor) -> Tensor:
        return after[:, OFF] == self._checkers

    def moves(self, positions: Tensor, events: Tensor, rows: int) -> Moves:
        """It counts the moves and waits for their number, and then lists them."""
        count, positions, events = len(positions), positions.contiguous(), events.contiguous()
        counts = torch.empty_like(events)
        discarded = torch.empty_like(events)[:, None].expand(count, MAX_MOVES)  # one number's memory for each list
        count_moves(count, positions, events, discarded, counts)
        ends = counts.cumsum(0)
        moves = events.new_empty(int(ends[-1]))
        list_moves(count, positions, events, ends - counts, moves)
        owners = torch.repeat_interleave(counts, output_size=len(moves))
        after = positions.view(torch.int32)[owners].view(torch.int8)  # four slots at a time
        play_moves(len(moves), after, moves)
        return Moves(after, owners)
