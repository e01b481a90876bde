"""An evaluator whose positions, moves and values are tensors, and never leave the network's device."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rlgames.errors import RunError
from rlgames.games.batch import batch, sample_afterstates
from rlgames.games.options import Options
from rlgames.games.tensor_play import Moves, all_moves, random_bits, tensor_play
from rlgames.models.evaluator import Pruning
from rlgames.models.network import ValueNetwork
from rlgames.models.rankings import best_rows, ranking_equities, shortlisted_rows

_FINISHING_SCORE = 1e6  # in place of the pruner's, so that a move which ends the game is never pruned
_BOARDS_AT_ONCE = 2**19  # in one pass through a network, which bounds the memory
_CHECKED_POSITIONS, _AGREEMENT = 300, 1e-3


class ValuedMoves(NamedTuple):
    after: Tensor  # [m, size]
    owners: Tensor  # [m]: the position that each is a move of
    outcomes: Tensor  # [m, outcomes]
    equities: Tensor  # [m], as `ranking_equities`


class DeviceEvaluator:
    """For any game with `tensor_play`, and any value network. It reads the network's weights, and makes no copy."""

    def __init__(self, network: ValueNetwork) -> None:
        self.network, self.device = network, network.points.device
        self._rules = tensor_play(network.game, self.device)
        self.flipped, self.are_over = self._rules.flipped, self._rules.are_over

    def events(self, dice: Tensor | int, turns: Tensor) -> Tensor:
        """The chance events of games with these keys, on these turns."""
        return self._rules.events(random_bits(dice, turns), turns == 0)

    def valued_moves(self, positions: Tensor, events: Tensor, pruning: Pruning | None) -> ValuedMoves:
        """All the moves, or those that the network's pruner lets through."""
        after, owners, _ = moves = all_moves(self._rules, positions, events)
        if pruning and self.network.pruner is not None:
            scores = self.pruner_scores(positions, moves).masked_fill_(self.are_over(after), _FINISHING_SCORE)
            rows = shortlisted_rows(scores, owners, len(positions), pruning)
            after, owners = after[rows], owners[rows]
        return ValuedMoves(after, owners, *self.values(after))

    def best(self, positions: Tensor, events: Tensor, pruning: Pruning) -> tuple[Tensor, Tensor]:
        """Each position's best afterstate, and its outcomes."""
        moves = self.valued_moves(positions, events, pruning)
        rows = best_rows(moves.equities, moves.owners, len(positions))
        return moves.after[rows], moves.outcomes[rows]

    def outcomes_and_luck(self, positions: Tensor, events: Tensor, pruning: Pruning) -> tuple[Tensor, Tensor]:
        """The twin of `search.luck.outcomes_and_luck`."""
        weights = self._probabilities
        numbers = torch.arange(len(weights) * len(positions), device=self.device)
        # Event after event, since a GPU's threads are fastest where neighbours take the same branches.
        _, every = self.best(positions.repeat(len(weights), 1), numbers // len(positions), pruning)
        outcomes = every[numbers[: len(positions)].add(events, alpha=len(positions))]
        return outcomes, outcomes - (weights @ every.view(len(weights), -1)).view_as(outcomes)

    @cached_property
    def _probabilities(self) -> Tensor:
        return self.network.points.new_tensor(self.network.game.probabilities_on(1, "luck"))

    def pruner_scores(self, positions: Tensor, moves: Moves) -> Tensor:
        return torch.cat([self.network.pruner_scores(part) for part in moves.after.split(_BOARDS_AT_ONCE)])

    def values(self, after: Tensor) -> tuple[Tensor, Tensor]:
        """The outcomes of afterstates, and their `ranking_equities`."""
        estimates = [self.network.estimates(part) for part in after.split(_BOARDS_AT_ONCE)]
        return self._within_rules(estimates[0] if len(estimates) == 1 else torch.cat(estimates), after)

    def _within_rules(self, estimates: Tensor, after: Tensor) -> tuple[Tensor, Tensor]:
        outcomes = self.network.within_rules(estimates, *self.network.rules(after))
        return outcomes, ranking_equities(outcomes, self.network.points, self.are_over(after))

    @torch.inference_mode()
    def require_agreement(self) -> None:
        """Hold the device's moves to the compiled rules on the CPU, and its values to plain torch's there."""
        game, reference = self.network.game, self.network.frozen("cpu")
        sample = sample_afterstates(game)
        positions = batch(game).positions_after(sample[:: -(-len(sample) // _CHECKED_POSITIONS)])
        events = batch(game).chances(np.arange(len(positions)), 1)
        sent = torch.tensor(positions, device=self.device)
        moves = all_moves(self._rules, sent, torch.tensor(events, device=self.device))
        after, options = moves.after.cpu(), Options.of(game, positions, events)
        found = np.column_stack([moves.owners.cpu(), after]).tolist()
        if sorted(found) != sorted(np.column_stack([options.owners, options.afterstates]).tolist()):
            raise self._disagreement("legal moves")
        outcomes, equities = self.values(moves.after)
        if not outcomes.cpu().allclose(reference(after), 0, _AGREEMENT, equal_nan=True):
            raise self._disagreement("values")
        if not equities.allclose(ranking_equities(outcomes, self.network.points, self.are_over(moves.after)), 0, 1e-4):
            raise self._disagreement("equities")
        if reference.pruner is not None:
            expected = reference.pruner_scores(after)
            largest = float(expected.abs().nan_to_num().max())
            if not self.pruner_scores(sent, moves).cpu().allclose(expected, 0, _AGREEMENT * largest, equal_nan=True):
                raise self._disagreement("pruner's scores")

    def _disagreement(self, what: str) -> RunError:
        return RunError(
            f"the {what} of {self.network.game.name} on {self.device} are not those of the CPU. Give device=cpu."
        )
