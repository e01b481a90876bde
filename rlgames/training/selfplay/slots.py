"""Self-play in a fixed number of slots, each of which starts a new game as soon as its last has ended.

A GPU needs thousands of games at once, and a network learns best if it is updated long before so many have ended. So
games go on from one round to the next, with the newer weights. Slots give the samples of TD(λ), with or without rivals.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch

from rlgames.errors import InputError
from rlgames.games.checks import checked_positions
from rlgames.models.device_evaluator import DeviceEvaluator
from rlgames.models.evaluator import Evaluator
from rlgames.models.fused.on_device import device_evaluator
from rlgames.models.torch_evaluator import TorchEvaluator
from rlgames.search.luck import FIRST_CHOICE
from rlgames.training.pruner_batch import PrunerBatch
from rlgames.training.samples import Samples, as_tensors
from rlgames.training.selfplay.games import Collect, SelfPlay
from rlgames.training.selfplay.host_evaluator import HostEvaluator
from rlgames.training.selfplay.rivals import REPLIES, samples_with_rivals
from rlgames.training.selfplay.rounds import Collected, RoundPlan
from rlgames.training.selfplay.slot_play import SlotPlay, TensorEvaluator


@dataclass(frozen=True, kw_only=True)
class SlotSelfPlay(SelfPlay):
    """The CPU makes the moves, with any evaluator."""

    size_key: ClassVar[str] = "td.games_at_once"

    slots: int
    luck: bool = False
    rivals: bool = False
    threads: int = 1

    @property
    def wants_one_share(self) -> bool:
        return True

    def collect(self, _: Collect, actor: Any, plan: RoundPlan) -> Collected:
        evaluator, (part, parts) = self._on_tensors(actor.evaluator), plan.part
        judge = REPLIES if self.rivals else FIRST_CHOICE if self.luck else None
        with_spare = range(plan.numbers.start, plan.numbers.stop + 1)
        play = SlotPlay(evaluator, judge, self.deal(with_spare), self.loaded.game.max_turns)
        slots = len(range(part, self.slots, parts))
        moves, unfinished, cut_off = play.play(slots, plan.unfinished, plan.lam, plan.is_last)
        samples: Samples = {"afterstates": moves.afterstates, "targets": moves.targets}
        if self.rivals:
            samples = samples_with_rivals(evaluator, moves)
        return Collected(self.for_learning(samples), len(plan.numbers), cut_off, unfinished=unfinished)

    def require_ranks(self, ranks: int) -> None:
        if self.slots < ranks:
            raise InputError(f"td.games_at_once: must be at least the number of ranks, {ranks}")

    def require_possible(self, unfinished: Samples) -> None:
        for name in unfinished.keys() & {"positions", "previous"}:
            checked_positions(self.loaded.game, torch.as_tensor(unfinished[name]).cpu().numpy(), name)

    def _on_tensors(self, evaluator: Evaluator) -> TensorEvaluator:
        return HostEvaluator(evaluator, self.threads)


class DeviceSelfPlay(SlotSelfPlay):
    """The dice, moves, values and samples all stay on the network's device."""

    place: ClassVar[str] = "device"

    def collect(self, collect: Collect, actor: Any, plan: RoundPlan) -> Collected:
        with self._beside_learning():
            return super().collect(collect, actor, plan)

    def for_learning(self, samples: Samples) -> Samples:
        return as_tensors(samples, self.loaded.backend.device)

    def pruner_batch(self, after: Any, teacher: Evaluator, random: np.random.Generator) -> PrunerBatch:
        return PrunerBatch.on_device(after, self._on_tensors(teacher), random)

    def require_agreement(self, actor: Any) -> None:
        self._on_tensors(actor.evaluator).require_agreement()

    def _on_tensors(self, evaluator: Evaluator) -> DeviceEvaluator:
        assert isinstance(evaluator, TorchEvaluator)
        return device_evaluator(evaluator.network)

    @cached_property
    def _stream(self) -> torch.cuda.Stream:
        return torch.cuda.Stream(self.loaded.backend.device)

    @contextmanager
    def _beside_learning(self) -> Iterator[None]:
        """On a GPU, self-play has its own stream. So the learner's many small kernels run beside its large ones."""
        if self.loaded.backend.kind != "cuda":
            yield
            return
        self._stream.wait_stream(torch.cuda.current_stream(self._stream.device))
        with torch.cuda.stream(self._stream):
            yield
        self._stream.synchronize()
