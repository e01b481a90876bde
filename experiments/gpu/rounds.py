"""Count and time what each round of a run in slots does."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from statistics import fmean
from typing import Any, NamedTuple
from unittest.mock import patch

from experiments.gpu.recipes import Values, train
from rlgames import api
from rlgames.settings import merged
from rlgames.training.learner import Learner
from rlgames.training.selfplay.slot_play import SlotPlay
from rlgames.training.trainer import Trainer

FILLING_ROUNDS = 12  # after these, games end as fast as they begin
_EMPTYING_ROUNDS = 2
_COUNTED = {"turns": (SlotPlay, "_after_turn"), "blocks": (SlotPlay, "_block"), "steps": (Learner, "_step")}


class RoundCost(NamedTuple):
    turns: float  # each in all slots
    blocks: float  # of turns. The host waits for the device after each
    steps: float  # of the optimiser
    seconds: float


def steady_round(values: Values, rounds: int, after_round: Callable[[int], None] = lambda number: None) -> RoundCost:
    """The mean of so many rounds of a real run, after its slots have filled and before they empty."""
    counts, costs = Counter[str](), list[RoundCost]()
    play_and_learn = Trainer._play_and_learn

    def counted(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            counts[name] += 1
            return method(*arguments)

        return call

    def timed(*arguments: Any) -> None:
        counts.clear()
        started = time.perf_counter()
        play_and_learn(*arguments)
        costs.append(RoundCost(*(counts[name] for name in _COUNTED), time.perf_counter() - started))
        after_round(len(costs))

    games = api.TrainSettings.from_dict(values).td.games_per_round * (FILLING_ROUNDS + rounds + _EMPTYING_ROUNDS)
    with ExitStack() as patches:
        for name, (owner, method) in _COUNTED.items():
            patches.enter_context(patch.object(owner, method, counted(name, getattr(owner, method))))
        patches.enter_context(patch.object(Trainer, "_play_and_learn", timed))
        train(merged(values, {"games": games}), {"checkpoint_every": games})
    return RoundCost(*map(fmean, zip(*costs[FILLING_ROUNDS:-_EMPTYING_ROUNDS], strict=True)))
