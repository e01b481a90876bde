"""One turn in every slot."""

from typing import NamedTuple, Protocol

import torch
from torch import Tensor


class Games(NamedTuple):
    """The games of n slots."""

    positions: Tensor  # [n, size]. An idle slot holds some position too
    dice: Tensor  # [n]: the key of each game's dice
    turns: Tensor  # [n]: the number of the turn to come, where 0 is the opening
    are_live: Tensor  # [n]: false for an idle slot


class Moved(NamedTuple):
    """The best move in each slot. What it holds for an idle slot means nothing."""

    positions: Tensor  # [n, size]: for the next turn
    are_over: Tensor  # [n]
    outcomes: Tensor  # [n, outcomes], for the player who moved
    luck: Tensor  # [n, outcomes]: what the roll added to them. It is 0 unless luck is judged


class Mover(Protocol):
    device: torch.device
    rows_per_roll: float

    def move(self, games: Games) -> Moved: ...

    def had_enough_rows(self) -> bool:
        """If not, the turns since the last call are void and must be played again. It now has more rows."""

    def afterstates_of(self, positions: Tensor) -> Tensor:
        """Those that led to these positions."""
