"""Any evaluator and a game's compiled rules, behind the methods of a `DeviceEvaluator`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlgames.arrays import Ints, States
from rlgames.games.batch import batch
from rlgames.games.contract import ONGOING
from rlgames.models.device_evaluator import ValuedMoves
from rlgames.models.evaluator import Evaluator, Pruning, points_utility
from rlgames.parallel import map_chunks
from rlgames.search.luck import outcomes_and_luck

_POSITIONS_PER_CHUNK = 256


class HostEvaluator:
    device = torch.device("cpu")

    def __init__(self, evaluator: Evaluator, threads: int) -> None:
        self._evaluator, self._rules, self._threads = evaluator, batch(evaluator.game), threads

    def events(self, dice: Tensor, turns: Tensor) -> Tensor:
        return torch.from_numpy(self._rules.chances_at(dice.numpy(), turns.numpy()))

    def flipped(self, states: Tensor) -> Tensor:
        return torch.from_numpy(self._rules.positions_after(states.numpy()))

    def are_over(self, after: Tensor) -> Tensor:
        return torch.from_numpy(self._rules.results_after(after.numpy()) != ONGOING)

    def valued_moves(self, positions: Tensor, events: Tensor, pruning: Pruning) -> ValuedMoves:
        options = self._evaluator.pruned(pruning).options(positions.numpy(), events.numpy())
        outcomes = self._evaluator.outcomes(options.afterstates)
        equities = points_utility(options, outcomes).astype(np.float32)
        return ValuedMoves(*map(torch.from_numpy, (options.afterstates, options.owners, outcomes, equities)))

    def best(self, positions: Tensor, events: Tensor, pruning: Pruning) -> tuple[Tensor, Tensor]:
        evaluator = self._evaluator.pruned(pruning)
        return self._on_threads(lambda *chunk: evaluator.best(*chunk)[1:3], positions, events)

    def outcomes_and_luck(self, positions: Tensor, events: Tensor, pruning: Pruning) -> tuple[Tensor, Tensor]:
        judge = self._evaluator.pruned(pruning)
        return self._on_threads(lambda *chunk: outcomes_and_luck(judge, *chunk), positions, events)

    def _on_threads(
        self, work: Callable[[States, Ints], tuple[Any, Any]], positions: Tensor, events: Tensor
    ) -> tuple[Tensor, Tensor]:
        count = len(positions) // _POSITIONS_PER_CHUNK + 1
        chunks = list(zip(np.array_split(positions.numpy(), count), np.array_split(events.numpy(), count), strict=True))
        firsts, seconds = zip(*map_chunks(lambda chunk: work(*chunk), chunks, self._threads), strict=True)
        return torch.from_numpy(np.concatenate(firsts)), torch.from_numpy(np.concatenate(seconds))
