"""The threads of a run. While one learns from a round, the others play the next, with the weights from before it.

That lag of one round is the same for any number of threads and on any device, and it keeps all cores busy.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cached_property, partial
from typing import Any, TypeVar

import torch

from rlgames.cpu_time import as_task
from rlgames.errors import RunError
from rlgames.parallel import thread_count
from rlgames.training.algorithm_runner import AlgorithmRunner
from rlgames.training.selfplay.games import SelfPlay
from rlgames.training.selfplay.rounds import Collected, RoundPlan
from rlgames.training.settings import TrainSettings

Result = TypeVar("Result")

# Games in the smallest share. Fewer would leave threads less idle, but each share has a cost of its own.
_SMALLEST_SHARE, _SMALLEST_SLOW_SHARE = 12, 2
_EXPLORING_SHARES = 4  # in a round. Games that explore go turn by turn through Python, at a cost for each share
# Of a round, for the one thread that plays while the other learns, where learning takes about as long as playing.
_FIRST_SHARE = 0.75


class LostRankError(RunError):
    """Another process of the run is gone."""


class RoundInPlay:
    """The shares of a round, in order. Threads may still be playing some of them."""

    def __init__(self, shares: Sequence[Collected | Future[Collected]]) -> None:
        self._shares = shares

    @property
    def has_ended(self) -> bool:
        return all(share.done() for share in self._shares if isinstance(share, Future))

    @cached_property
    def collected(self) -> Collected:
        """This waits for the round to end."""
        parts = [share.result() if isinstance(share, Future) else share for share in self._shares]
        self._shares = ()  # so that the samples are not held twice
        return Collected.join(parts)


class Threads(ThreadPoolExecutor):
    """Those of one process."""

    def __init__(self, device: str, count: int) -> None:
        # Each thread has a current GPU of its own, which is otherwise the first.
        choose_gpu = partial(torch.cuda.set_device, device) if device.startswith("cuda:") else None
        super().__init__(count, initializer=choose_gpu)
        self.count = count

    def start(self, work: Callable[..., Result], *arguments: Any) -> Future[Result]:
        """Hand a thread some work, whose CPU time is the run's."""
        return self.submit(as_task(work), *arguments)


class Workers(AbstractContextManager["Workers"]):
    """All that work on a run. Here they are the threads of one process, and in `RankWorkers` those of several."""

    ranks, shares_learning = 1, False

    def __init__(self, settings: TrainSettings, self_play: SelfPlay, runner: AlgorithmRunner) -> None:
        self._self_play, self._runner, self._actor = self_play, runner, runner.freeze()
        is_slow = settings.td.luck or settings.td.target == "one_roll"  # which value all the rolls of every turn
        usual = _SMALLEST_SLOW_SHARE if is_slow else _SMALLEST_SHARE
        if any(getattr(settings.td, key) for key in settings.td.exploration):
            usual = max(usual, settings.td.games_per_round // _EXPLORING_SHARES)
        self._smallest_share = runner.algorithm.smallest_share or usual
        is_plain_td = self_play.may_overlap_rounds and runner.backend.route(runner.network).evaluator == "fused"
        self._plays_quickly = is_plain_td and not is_slow
        self._thread_count = thread_count(settings.threads) - runner.threads + 1  # the learner's holds several cores
        self._overlaps_rounds = is_plain_td and self._thread_count > 1
        self._in_play: RoundInPlay | None = None  # the next round to learn from
        self.other_cpu_seconds = 0.0  # of other processes, until the trainer takes them over
        self.signals: list[int] = []  # by which other ranks have been asked to stop

    def __enter__(self) -> "Workers":
        self._threads = Threads(self._runner.backend.device, self._thread_count)
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(cancel_futures=True)

    @property
    def pending(self) -> Collected | None:
        """The round that is played and not yet learnt from. No thread is at work once this is read."""
        return self._in_play.collected if self._in_play else None

    @pending.setter
    def pending(self, collected: Collected | None) -> None:
        self._in_play = RoundInPlay([collected]) if collected else None

    def train(self, plan: RoundPlan, following: RoundPlan) -> Collected:
        """Learn from the games of `plan`, and meanwhile play the `following` ones. Returns what it has learnt from."""
        if self._runner.algorithm.online:  # it learns as it plays, on one thread
            played = RoundInPlay([self._collect(self._actor, plan)])
            self._learn(played, plan)
            self.other_cpu_seconds += played.collected.child_cpu_seconds
            return played.collected
        played = self._in_play or self._play(plan)
        if not self._overlaps_rounds:
            following = following._replace(unfinished=played.collected.unfinished)
        in_play = self._play(following, (played, plan))
        self._in_play = in_play if following.numbers else None
        return played.collected

    def _play(self, plan: RoundPlan, lesson: tuple[RoundInPlay, RoundPlan] | None = None) -> RoundInPlay:
        """Threads that find no share left in the lesson's round begin this one, and the last of them learns."""
        start, shares = self._threads.start, self._shares(plan, self._threads.count, is_learning=lesson is not None)
        actor, early = self._actor, self._threads.count - 1 if lesson and not lesson[0].has_ended else 0
        playing = [start(self._collect, actor, share) for share in shares[:early]]
        learning = lesson and start(self._learn, *lesson)
        playing += [start(self._collect, actor, share) for share in shares[early:]]
        if learning:
            learning.result()
        if not self._overlaps_rounds:
            self.other_cpu_seconds += sum(share.result().child_cpu_seconds for share in playing)
        return RoundInPlay(playing)

    def _collect(self, actor: Any, plan: RoundPlan) -> Collected:
        return self._runner.collect(self._self_play, actor, plan)

    def _learn(self, played: RoundInPlay, plan: RoundPlan) -> None:
        """The next round's actor is frozen here, while the other threads still have games to play."""
        self._runner.learn(self._self_play, played.collected.samples, plan)
        self._actor = self._runner.freeze()

    def _shares(self, plan: RoundPlan, threads: int, is_learning: bool = False) -> list[RoundPlan]:
        if self._self_play.wants_one_share:
            return self._self_play.equal_parts(plan, self.ranks)
        first = int(_FIRST_SHARE * len(plan.numbers)) if is_learning and threads == 2 and self._plays_quickly else 0
        parts = [plan.numbers[:first], *_shrinking(plan.numbers[first:], threads, self._smallest_share)]
        return [plan._replace(numbers=numbers) for numbers in parts if numbers]


def _shrinking(games: range, threads: int, smallest: int) -> Iterator[range]:
    """Ever smaller parts of a round, so that the threads end together however long the learner takes."""
    while games:
        size = len(games) if len(games) < 1.5 * smallest else max(len(games) // threads, smallest)
        yield games[:size]
        games = games[size:]
