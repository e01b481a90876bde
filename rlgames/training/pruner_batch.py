"""What the pruner learns from: every move of some rolls, with the odds that the large network gives each."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rlgames.arrays import States
from rlgames.games.batch import batch
from rlgames.models.evaluator import Evaluator
from rlgames.models.network import ValueNetwork
from rlgames.search.analysis import Analysis

SAMPLES_PER_ROLL = 24  # of the large network, for each roll that the pruner is shown
_TEMPERATURE = 0.02  # a move that is this much equity behind another is e times less likely


def _log_odds(scores: Tensor, owners: Tensor, rolls: int) -> Tensor:
    """The log softmax over each roll's moves."""
    highest = scores.new_zeros(rolls).scatter_reduce(0, owners, scores.detach(), "amax", include_self=False)
    scores = scores - highest[owners]
    return scores - scores.new_zeros(rolls).index_add(0, owners, scores.exp()).log()[owners]


class PrunerBatch(NamedTuple):
    after: Tensor  # [m, size]
    owners: Tensor  # [m]: the roll that each belongs to
    equities: Tensor  # [m]
    rolls: int

    @classmethod
    def of_replies(cls, after: States, teacher: Evaluator, random: np.random.Generator, device: str) -> "PrunerBatch":
        """The replies to some of these afterstates, with a random roll for each."""
        rules, chosen = batch(teacher.game), np.ascontiguousarray(after[::SAMPLES_PER_ROLL])
        positions, rolls = rules.positions_after(chosen), rules.chances(random.integers(2**62, size=len(chosen)), 1)
        moves = Analysis.at_zero_plies(teacher, positions, rolls)
        arrays = (moves.after, moves.owners, moves.equities.astype(np.float32))
        boards, owners, equities = (torch.from_numpy(array).to(device) for array in arrays)
        return cls(boards, owners, equities, len(positions))

    def loss(self, network: ValueNetwork) -> Tensor:
        """The cross-entropy of the pruner's odds for a roll."""
        wanted = _log_odds(self.equities / _TEMPERATURE, self.owners, self.rolls).exp()
        return -(wanted * _log_odds(network.pruner_scores(self.after), self.owners, self.rolls)).sum() / self.rolls
