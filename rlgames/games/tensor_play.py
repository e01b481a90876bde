"""What a game supplies so that self-play can stay on a GPU: its turns, on tensors."""

from functools import cache
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from rlgames.games.contract import Game
from rlgames.own_code import load

_FIRST_ROWS_PER_POSITION = 32


class Moves(NamedTuple):
    """The moves of n positions: exactly those, or else a fixed number of rows and how many of them are used."""

    after: Tensor  # [rows, size]
    owners: Tensor  # [rows]: the position that each is a move of, or n if it is no move
    rows_used: Tensor | None = None  # one number. If it is all the rows there were too few, and more are asked for


class TensorPlay(Protocol):
    """It is made with the game and the device."""

    def events(self, bits: Tensor, is_opening: Tensor) -> Tensor:
        """As `Game.chance`, for n turns."""

    def moves(self, positions: Tensor, events: Tensor, rows: int) -> Moves:
        """One row for each distinct afterstate. `rows` is for rules that need their shapes fixed in advance."""

    def flipped(self, states: Tensor) -> Tensor:
        """As `Game.flip`."""

    def are_over(self, after: Tensor) -> Tensor:
        """Whether each afterstate ends its game."""


@cache
def tensor_play(game: Game, device: torch.device) -> TensorPlay:
    assert game.tensor_play is not None
    rules: TensorPlay = load(game.tensor_play)(game, device)
    return rules


def all_moves(rules: TensorPlay, positions: Tensor, events: Tensor) -> Moves:
    """With no spare rows."""
    rows = _FIRST_ROWS_PER_POSITION * len(positions)
    while (moves := rules.moves(positions, events, rows)).rows_used is not None:
        if moves.rows_used < rows:
            are_moves = moves.owners < len(positions)
            return Moves(moves.after[are_moves], moves.owners[are_moves])
        rows *= 2
    return moves


def random_bits(keys: Tensor | int, numbers: Tensor) -> Tensor:
    """The twin of `streams.random_bits`. Torch has few operations on unsigned numbers, so these are signed."""
    bits = (numbers + 1) * _signed(0x9E3779B97F4A7C15) + keys
    bits = _mixed(bits, 30) * _signed(0xBF58476D1CE4E5B9)
    bits = _mixed(bits, 27) * _signed(0x94D049BB133111EB)
    return _mixed(bits, 31)


def _mixed(bits: Tensor, shift: int) -> Tensor:
    return bits ^ (bits >> shift) & (1 << 64 - shift) - 1


def _signed(number: int) -> int:
    return number - 2**64


def random_order(key: int, count: int, device: torch.device) -> Tensor:
    """A permutation that is the same on every device."""
    return random_bits(key, torch.arange(count, device=device)).argsort()
