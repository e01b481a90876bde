"""The training loop.

While the learner works through one round of games, the next is played with the weights from before it. That lag
of one round is the same for any number of threads and on any device, and it keeps all cores busy.
Eligibility traces learn as they play, on one thread.
"""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from copy import deepcopy
from dataclasses import asdict
from pathlib import Path

import numpy as np

from rlgames.compiled.streams import stream
from rlgames.errors import RunError
from rlgames.models.checkpoint import checkpoint_path, checkpoints_of
from rlgames.models.evaluator import Evaluator, NotFiniteError
from rlgames.own_code import code_digest
from rlgames.parallel import Stopped, thread_count
from rlgames.players.arena import Arena
from rlgames.training.collapse import advice, symptom
from rlgames.training.history import with_version
from rlgames.training.periodic import PeriodicEvaluation
from rlgames.training.pruner_batch import PrunerBatch
from rlgames.training.reports import Collapsed, Learned, Report, Started, TrainResult
from rlgames.training.schedules import lam_at, learning_rate_at
from rlgames.training.selfplay import Samples, self_play
from rlgames.training.settings import TrainSettings
from rlgames.training.state import STATE, RunState
from rlgames.training.traces import learn_online

_SMALLEST_SHARE = 12  # games


def _shares(games: range, workers: int) -> Iterator[range]:
    """Ever smaller parts of a round, so that the workers end together however long the learner takes."""
    while games:
        size = max(len(games) // workers, _SMALLEST_SHARE)
        yield games[:size]
        games = games[size:]


class Trainer:
    def __init__(self, settings: TrainSettings, arena: Arena, folder: Path, state: RunState) -> None:
        """Compile what the run needs before any clock starts."""
        self._settings, self._backend, self._folder = settings, arena.backend, folder
        self._state, self._progress = state, state.progress
        self._threads = thread_count(settings.threads)
        self._workers = self._threads - state.learner.threads + 1  # the learner holds one, and then joins the self-play
        self._periodic = PeriodicEvaluation(settings, arena, self._threads, state.history)
        before, state.history.code = (
            state.history.code,
            with_version(state.history.code, code_digest(settings.own_code)),
        )
        edited = settings.own_code if before not in (None, state.history.code) else ()
        self._edited_code = (*edited, *self._periodic.edited_code)
        self._dice = stream(settings.seed, "self-play/dice")
        self._unreported: list[tuple[int, float, float]] = []  # the games, loss and wall seconds of each round
        self._examined = state.progress.games  # when the network was last examined for a collapse
        self._actor = self._freeze()
        samples = self_play(self._actor, 0, range(1), 0.0, settings.td.luck)
        self._actor.outcomes(samples.after)
        if settings.td.target == "traces":
            learn_online(deepcopy(state.learner.network), 0, range(1), 0.0, 0.0)
        else:
            state.learner.warm_up(samples)
            if settings.model.pruner:
                PrunerBatch.of_replies(samples.after, self._actor, np.random.default_rng(0), "cpu")
        self._periodic.warm_up(self._actor)

    def run(self, report: Callable[[Report], None], stop: threading.Event) -> TrainResult:
        """Train until the budget is spent or `stop` is set, and save."""
        device, evaluator = self._backend.device, self._backend.evaluator_for(self._settings.model)
        resumed = (self._folder / STATE).exists()
        history, games, edited = self._state.history, self._progress.games, self._edited_code
        report(Started(resumed, games, self._spent(), device, evaluator, self._threads, history.parent, edited))
        try:
            with ThreadPoolExecutor(self._workers) as pool, suppress(Stopped):
                self._loop(pool, report, stop)
            self._save(report)
        except NotFiniteError as error:
            kept = "".join(f" The last good checkpoint is {path}." for path in checkpoints_of(self._folder)[-1:])
            raise RunError(
                f"training diverged after {self._progress.games:,} games: {error}. Try a lower optim.lr.{kept}"
            ) from None
        return TrainResult(
            finished=self._spent() == 1 and not self._periodic.due(self._progress, finished=True),
            **asdict(self._progress),
            device=device,
            evaluator=evaluator,
            threads=self._threads,
            **vars(history),
            checkpoint=str(checkpoint_path(self._folder, self._progress.games).resolve()),
            folder=str(self._folder),
        )

    def _loop(self, pool: ThreadPoolExecutor, report: Callable[[Report], None], stop: threading.Event) -> None:
        progress, settings = self._progress, self._settings
        origin = time.perf_counter() - progress.wall_seconds

        def crossed(every: int) -> bool:
            return before // every < progress.games // every

        self._evaluate(report, stop)
        self._save(report)
        rate = lam = 0.0
        while self._spent() < 1 and not stop.is_set():
            before = progress.games
            rate, lam = learning_rate_at(settings.optim, self._spent()), lam_at(settings.td, self._spent())
            self._round(pool, rate, lam)
            progress.wall_seconds = time.perf_counter() - origin
            if crossed(settings.log_every) or self._spent() == 1:
                report(self._learned(rate, lam))
            self._evaluate(report, stop)
            progress.wall_seconds = time.perf_counter() - origin
            if crossed(settings.checkpoint_every):
                self._save(report)
        if self._spent() == 1:  # a budget in minutes can also run out during a match
            if self._unreported:
                report(self._learned(rate, lam))
            self._evaluate(report, stop)

    def _spent(self) -> float:
        if self._settings.minutes is not None:
            return min(self._progress.wall_seconds / (60 * self._settings.minutes), 1.0)
        assert self._settings.games is not None
        return self._progress.games / self._settings.games

    def _freeze(self) -> Evaluator:
        return self._backend.freeze(self._state.learner.network)

    def _numbers(self, first: int) -> range:
        """The round that begins with this game, as far as the budget has room for it."""
        last = first + self._settings.td.games_per_round
        return range(first, min(last, self._settings.games or last))

    def _start_games(self, pool: ThreadPoolExecutor, actor: Evaluator, first: int, lam: float) -> list[Future[Samples]]:
        games, parts = self._numbers(first), self._workers if self._backend.device == "cpu" else 1
        target = None if self._settings.td.target == "one_roll" else lam
        return [
            pool.submit(self_play, actor, self._dice, numbers, target, self._settings.td.luck)
            for numbers in _shares(games, parts)
        ]

    def _round(self, pool: ThreadPoolExecutor, rate: float, lam: float) -> None:
        cpu, wall = time.process_time(), time.perf_counter()
        if self._settings.td.target == "traces":
            numbers = self._numbers(self._progress.games)
            loss, cut_off = learn_online(self._state.learner.network, self._dice, numbers, rate, lam)
            games = len(numbers)
        else:
            samples, loss = self._learn_while_playing(pool, rate, lam)
            games, cut_off = samples.games, samples.cut_off
        self._unreported.append((games, loss, time.perf_counter() - wall))
        self._progress.games += games
        self._progress.cut_off += cut_off
        self._progress.cpu_seconds += time.process_time() - cpu

    def _learn_while_playing(self, pool: ThreadPoolExecutor, rate: float, lam: float) -> tuple[Samples, float]:
        state, games, actor = self._state, self._progress.games, self._actor
        samples = state.pending or Samples.join([part.result() for part in self._start_games(pool, actor, games, lam)])
        loss = pool.submit(self._learn, samples, rate, stream(self._settings.seed, f"shuffle/{games}"))
        parts = [part.result() for part in self._start_games(pool, actor, games + samples.games, lam)]
        state.pending, state.recent = Samples.join(parts) if parts else None, samples
        return samples, loss.result()

    def _learn(self, samples: Samples, rate: float, shuffle_key: int) -> float:
        """The next round's actor is frozen here, while the other threads still have games to play."""
        loss = self._state.learner.learn(samples, rate, shuffle_key, self._actor)
        self._actor = self._freeze()
        return loss

    def _learned(self, rate: float, lam: float) -> Learned:
        games, losses, seconds = zip(*self._unreported, strict=True)
        self._unreported.clear()
        return Learned(
            games=self._progress.games,
            spent=self._spent(),
            loss=sum(losses) / len(losses),
            learning_rate=rate,
            lam=lam,
            games_per_second=sum(games) / sum(seconds),
            cpu_seconds=self._progress.cpu_seconds,
            wall_seconds=self._progress.wall_seconds,
        )

    def _evaluate(self, report: Callable[[Report], None], stop: threading.Event) -> None:
        if labels := self._periodic.due(self._progress, finished=self._spent() == 1):
            for evaluated in self._periodic.play(labels, self._freeze(), self._progress, stop):
                report(evaluated)

    def _save(self, report: Callable[[Report], None]) -> None:
        self._state.learner.check(self._state.recent)
        if self._progress.games > self._examined:
            self._examine(report)
        self._state.save(self._folder, self._settings)

    def _examine(self, report: Callable[[Report], None]) -> None:
        """Note whether the run has collapsed, and say so when that is news."""
        history, self._examined = self._state.history, self._progress.games
        found, before = symptom(history, self._progress.games, self._freeze()), history.collapse
        history.collapse = None if found is None else f"{found}. {advice(self._settings)}"
        if history.collapse and not before and self._spent() < 1:
            report(Collapsed(self._progress.games, history.collapse))
