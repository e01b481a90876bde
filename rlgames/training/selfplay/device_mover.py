"""Turns that never leave the device: dice, moves, the pruner, the network, the choice and luck."""

import math

import torch
from torch import Tensor

from rlgames.games.tensor_play import Moves, random_bits, tensor_play
from rlgames.models.evaluator import CAREFUL
from rlgames.models.network import ValueNetwork
from rlgames.models.rankings import best_rows, ranking_equities, top_rows
from rlgames.training.selfplay.mover import Games, Moved

_FINISHING_SCORE = 1000.0  # added to the pruner's, so that a move which ends the game is never pruned
# The number of rows changes seldom and in large steps, so that the device's allocator can reuse its blocks.
_TOO_FULL, _TOO_EMPTY, _GROWTH = 0.9, 0.65, 1.25


class DeviceMover:
    def __init__(self, network: ValueNetwork, judges_luck: bool, rows_per_roll: float) -> None:
        self.device, self.rows_per_roll = network.points.device, rows_per_roll
        self._network, self._rules = network, tensor_play(network.game, self.device)
        self._weights = None  # of the chance events
        if judges_luck:
            self._weights = network.points.new_tensor(network.game.probabilities_on(1, "luck"))
        self._rows = 0
        self._rows_used: list[Tensor] = []

    def move(self, games: Games) -> Moved:
        events = self._rules.events(random_bits(games.dice, games.turns), games.turns == 0)
        if self._weights is None:
            after, outcomes = self._best(*self._candidates(self._moves(games.positions, events), len(events)))
            luck = torch.zeros_like(outcomes)
        else:
            after, outcomes, luck = self._best_with_luck(games.positions, events, self._weights)
        return Moved(self._rules.flipped(after), self._rules.are_over(after), outcomes, luck)

    def had_enough_rows(self) -> bool:
        fullness = int(torch.stack(self._rows_used).max()) / self._rows
        self._rows_used.clear()
        if fullness == 1:
            self.rows_per_roll *= _GROWTH**3
        elif fullness > _TOO_FULL:
            self.rows_per_roll *= _GROWTH
        elif fullness < _TOO_EMPTY:
            self.rows_per_roll /= _GROWTH
        return fullness < 1

    def afterstates_of(self, positions: Tensor) -> Tensor:
        return self._rules.flipped(positions)

    def _moves(self, positions: Tensor, events: Tensor) -> Moves:
        self._rows = math.ceil(self.rows_per_roll * len(events))
        moves = self._rules.moves(positions, events, self._rows)
        self._rows_used.append(moves.rows_used)
        return moves

    def _candidates(self, moves: Moves, count: int) -> tuple[Tensor, Tensor, int]:
        """The afterstates that the network is to value, their owners, and the number of positions."""
        if self._network.pruner is None:
            return moves.after, moves.owners, count
        return self._listed(moves, self._pruners_choices(moves, count))

    def _best_with_luck(self, positions: Tensor, events: Tensor, weights: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The twin of `luck_for_training`. The roll that came is among all the rolls, so its moves are made once."""
        rolls = torch.arange(len(positions) * len(weights), device=self.device)
        moves = self._moves(positions.index_select(0, rolls // len(weights)), rolls % len(weights))
        came = rolls[:: len(weights)] + events
        if self._network.pruner is None:
            every_after, judged = self._best(moves.after, moves.owners, len(rolls))
            after, outcomes = every_after.index_select(0, came), judged.index_select(0, came)
        else:
            choices = self._pruners_choices(moves, len(rolls))
            judged = self._network(moves.after.index_select(0, choices[:, 0]))
            after, outcomes = self._best(*self._listed(moves, choices.index_select(0, came)))
        expected = (judged.reshape(len(positions), len(weights), -1) * weights[:, None]).sum(dim=1)
        return after, outcomes, judged.index_select(0, came) - expected

    def _pruners_choices(self, moves: Moves, count: int) -> Tensor:
        """Rows [count, most]. A device gains nothing by valuing fewer, so `CAREFUL.margin` plays no part."""
        scores = self._network.pruner_scores(moves.after).add(self._rules.are_over(moves.after), alpha=_FINISHING_SCORE)
        return top_rows(scores, moves.owners, count, CAREFUL.most)

    def _listed(self, moves: Moves, choices: Tensor) -> tuple[Tensor, Tensor, int]:
        owners = torch.arange(choices.numel(), device=self.device) // choices.shape[1]
        return moves.after.index_select(0, choices.flatten()), owners, len(choices)

    def _best(self, after: Tensor, owners: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """Each position's best afterstate, and its outcomes."""
        outcomes = self._network(after)
        rows = best_rows(ranking_equities(outcomes, self._network.points, self._rules.are_over(after)), owners, count)
        return after.index_select(0, rows), outcomes.index_select(0, rows)
