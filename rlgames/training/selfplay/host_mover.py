"""Turns that are played by a game's compiled rules, with any evaluator."""

import numpy as np
import torch
from torch import Tensor

from rlgames.arrays import Floats, Ints, States
from rlgames.games.batch import batch
from rlgames.games.contract import ONGOING
from rlgames.models.evaluator import CAREFUL, Evaluator
from rlgames.parallel import map_chunks
from rlgames.search.luck import luck_for_training
from rlgames.training.selfplay.mover import Games, Moved

_SLOTS_PER_CHUNK = 256


class HostMover:
    device = torch.device("cpu")

    def __init__(self, evaluator: Evaluator, judges_luck: bool, threads: int, rows_per_roll: float) -> None:
        self._evaluator, self._rules = evaluator, batch(evaluator.game)
        self._judges_luck, self._threads = judges_luck, threads
        self.rows_per_roll = rows_per_roll  # it needs none, and keeps the number for a run that goes back to a device

    def move(self, games: Games) -> Moved:
        positions, dice, turns, are_live = (column.numpy() for column in games)
        events, after = self._rules.chances_at(dice, turns), positions.copy()
        outcomes, luck = np.zeros((2, len(positions), self._evaluator.game.outcomes.count), np.float32)
        live = np.flatnonzero(are_live)
        chunks = np.array_split(live, len(live) // _SLOTS_PER_CHUNK + 1) if len(live) else []
        results = map_chunks(lambda slots: self._best(positions[slots], events[slots]), chunks, self._threads)
        for slots, result in zip(chunks, results, strict=True):
            after[slots], outcomes[slots], luck[slots] = result
        following = self._rules.positions_after(after)
        return Moved(*map(torch.from_numpy, (following, self._rules.results(following) != ONGOING, outcomes, luck)))

    def _best(self, positions: States, events: Ints) -> tuple[States, Floats, Floats]:
        choices = self._evaluator.pruned(CAREFUL).best(positions, events)
        if not self._judges_luck:
            return choices.after, choices.outcomes, np.zeros_like(choices.outcomes)
        return choices.after, choices.outcomes, luck_for_training(self._evaluator, positions, events)

    def had_enough_rows(self) -> bool:
        return True

    def afterstates_of(self, positions: Tensor) -> Tensor:
        return torch.from_numpy(self._rules.afterstates_of(positions.numpy()))
