"""How the games of a round are shared among threads, while one of them learns from the round before."""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from functools import cached_property, partial
from itertools import count
from typing import Any, NamedTuple, TypeVar

import torch

from rlgames.cpu_time import as_task
from rlgames.errors import RunError
from rlgames.parallel import thread_count
from rlgames.training.algorithm_runner import AlgorithmRunner, Collected
from rlgames.training.selfplay.games import Round, SelfPlay
from rlgames.training.selfplay.routes import obstacle_to_slots
from rlgames.training.settings import TrainSettings

Result = TypeVar("Result")

# Games in the smallest share. Fewer would leave threads less idle, but each share has a cost of its own.
_SMALLEST_SHARE, _SMALLEST_SLOW_SHARE = 12, 2
_EXPLORING_SHARES = 4  # in a round. Games that explore go turn by turn through Python, at a cost for each share
# Of a round, for the one thread that plays while the other learns, where learning takes about as long as playing.
_FIRST_SHARE = 0.75


class LostRankError(RunError):
    """Another process of the workers is gone."""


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


class Lesson(NamedTuple):
    """A round to learn from."""

    played: RoundInPlay
    games: Round
    learn: Callable[[], None]


def own_claim(share: int) -> Callable[[], int]:
    """A claim that gives this share once, and then no other."""
    shares = iter([share])
    return lambda: next(shares, sys.maxsize)


class Threads(ThreadPoolExecutor):
    """Those of one process."""

    def __init__(self, runner: AlgorithmRunner, count: int) -> None:
        device = runner.algorithm.device  # each thread has a current GPU of its own, which is otherwise the first
        super().__init__(
            count, initializer=partial(torch.cuda.set_device, device) if device.startswith("cuda:") else None
        )
        self._runner, self.count = runner, count

    def start(self, work: Callable[..., Result], *arguments: Any) -> Future[Result]:
        """Hand a thread some work, whose CPU time is the run's."""
        return self.submit(as_task(work), *arguments)

    def play(
        self, actor: Any, shares: list[Round], claim: Callable[[], int], first: Callable[[], None] | None = None
    ) -> dict[int, Collected]:
        """Each thread plays the shares whose numbers it can claim. One does `first` before it joins in."""
        collected = {}

        def play_shares() -> None:
            while (number := claim()) < len(shares):
                collected[number] = self._runner.collect(actor, shares[number])

        tasks = [self.start(task) for task in filter(None, [first, *[play_shares] * self.count])]
        wait(tasks)
        for task in tasks:
            task.result()
        return collected


class Workers(AbstractContextManager["Workers"]):
    """All that work on a run. Here they are the threads of one process, and in `RankWorkers` those of several."""

    ranks, shares_learning = 1, False

    def __init__(self, settings: TrainSettings, self_play: SelfPlay, runner: AlgorithmRunner) -> None:
        self._self_play, self._runner = self_play, runner
        is_slow = settings.td.luck or settings.td.target == "one_roll"  # which value all the rolls of every turn
        usual = _SMALLEST_SLOW_SHARE if is_slow else _SMALLEST_SHARE
        if any(getattr(settings.td, key) for key in settings.td.exploration):
            usual = max(usual, settings.td.games_per_round // _EXPLORING_SHARES)
        self._smallest_share = runner.algorithm.smallest_share or usual
        is_fused = self_play.loaded.backend.route(runner.network).evaluator == "fused"
        is_plain_td = is_fused and not obstacle_to_slots(settings)
        self._plays_quickly = is_plain_td and not is_slow
        # The learner's task holds several cores. Two threads that feed one device would only fight for the GIL.
        self._thread_count = 1 if self_play.is_on_device else thread_count(settings.threads) - runner.threads + 1
        # Other algorithms are promised that `collect` has one round at a time. Slots are handed from round to round.
        self._overlaps_rounds = is_plain_td and self._thread_count > 1 and not self_play.wants_one_share
        self.other_cpu_seconds = 0.0  # of other processes, until the trainer takes them over
        self.signals: list[int] = []  # by which other ranks have been asked to stop

    def __enter__(self) -> "Workers":
        self._threads = Threads(self._runner, self._thread_count)
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(cancel_futures=True)

    def play(self, actor: Any, games: Round, lesson: Lesson | None = None) -> RoundInPlay | None:
        """Play a round, which may have no games, and meanwhile learn. It may return as soon as the learning is done."""
        if lesson and self._overlaps_rounds:
            return self._play_ahead(actor, games, lesson)
        parts = [part for _, part in sorted(self._work(actor, games, lesson).items())]
        self.other_cpu_seconds += sum(part.child_cpu_seconds for part in parts)
        return RoundInPlay(parts) if parts else None

    def _play_ahead(self, actor: Any, games: Round, lesson: Lesson) -> RoundInPlay | None:
        """Threads that find no share left in the lesson's round begin this one, and the last of them learns."""
        shares = self._shares(games, self._threads.count, is_learning=True)
        early = 0 if lesson.played.has_ended else self._threads.count - 1
        playing = [self._threads.start(self._runner.collect, actor, share) for share in shares[:early]]
        learning = self._threads.start(lesson.learn)
        playing += [self._threads.start(self._runner.collect, actor, share) for share in shares[early:]]
        learning.result()
        return RoundInPlay(playing) if playing else None

    def _work(self, actor: Any, games: Round, lesson: Lesson | None) -> dict[int, Collected]:
        shares = self._shares(games, self._threads.count, is_learning=lesson is not None)
        return self._threads.play(actor, shares, count().__next__, lesson and lesson.learn)

    def _shares(self, games: Round, threads: int, is_learning: bool = False) -> list[Round]:
        if self._self_play.wants_one_share:
            return games.equal_parts(self.ranks)
        first = int(_FIRST_SHARE * len(games.numbers)) if is_learning and threads == 2 and self._plays_quickly else 0
        parts = [games.numbers[:first], *_shrinking(games.numbers[first:], threads, self._smallest_share)]
        return [games.part(numbers) for numbers in parts if numbers]


def _shrinking(games: range, threads: int, smallest: int) -> Iterator[range]:
    """Ever smaller parts of a round, so that the threads end together however long the learner takes."""
    while games:
        size = len(games) if len(games) < 1.5 * smallest else max(len(games) // threads, smallest)
        yield games[:size]
        games = games[size:]
