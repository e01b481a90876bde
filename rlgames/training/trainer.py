"""The training loop. It owns the budget, the schedules, saving, stopping and the periodic matches.

It pauses to report, to evaluate and to save. Only then do all threads wait for the round in play to end.
"""

import signal
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import asdict
from pathlib import Path
from statistics import fmean

from rlgames.cpu_time import Stopwatch
from rlgames.errors import InputError, RunError
from rlgames.evaluation.history import with_version
from rlgames.folders import STATE
from rlgames.models.checkpoint import checkpoint_path, checkpoints_of
from rlgames.models.evaluator import Evaluator, NotFiniteError
from rlgames.own_code import code_digest
from rlgames.parallel import Stopped, thread_count
from rlgames.training.budget import Budget
from rlgames.training.build import input_digests
from rlgames.training.monitoring.collapse import advice, fall, flatness, should_have_learnt, trial_games
from rlgames.training.monitoring.events import (
    Collapsed,
    Event,
    Learned,
    Measure,
    PointMeasured,
    Saved,
    Started,
    TrainResult,
)
from rlgames.training.monitoring.periodic import PeriodicEvaluation
from rlgames.training.schedules import lam_at, learning_rate_at, ramp_at, round_end
from rlgames.training.selfplay.games import SelfPlay
from rlgames.training.selfplay.rounds import RoundPlan
from rlgames.training.settings import TrainSettings
from rlgames.training.state import RunState
from rlgames.training.workers import Workers


class Trainer:
    def __init__(
        self, settings: TrainSettings, self_play: SelfPlay, folder: Path, state: RunState, workers: Workers
    ) -> None:
        self._settings, self._self_play, self._loaded, self._folder = settings, self_play, self_play.loaded, folder
        self._state, self._runner, self._progress, history = state, state.runner, state.progress, state.history
        self._threads, self._workers = thread_count(settings.threads), workers
        self._budget = Budget(settings, state)
        self._periodic = PeriodicEvaluation(settings, self._loaded, self._threads, state, self._budget)
        before, history.code = history.code, with_version(history.code, code_digest(settings.own_code))
        edited = settings.own_code if before not in (None, history.code) else ()
        self._edited_code = (*edited, *self._periodic.edited_code)
        for key, digest in input_digests(settings, self_play).items():
            if history.inputs.setdefault(key, digest) != digest:
                raise InputError(
                    f"{key}: its file has changed since the run began, and a run keeps what it learns from"
                )
        workers.pending = state.pending
        self._unreported: list[tuple[int, float]] = []  # the games and wall seconds from each pause to the next
        self._figures: dict[str, list[float]] = defaultdict(list)  # and what the algorithm logged in them
        self._eval_seconds: dict[Measure, float] = defaultdict(float)  # of wall time, since this start
        self._examined = state.progress.games  # when the network was last examined for a collapse
        self._periodic.warm_up()

    @property
    def has_spent_budget(self) -> bool:
        return self._budget.spent == 1

    @property
    def is_finished(self) -> bool:
        """Whether the budget is spent and the last matches are played."""
        return self.has_spent_budget and not self._periodic.is_due

    def run(self, report: Callable[[Event], None], stop: threading.Event) -> TrainResult:
        """Train until the budget is spent or `stop` is set, and save."""
        device, (evaluator, reason) = self._runner.backend.device, self._runner.backend.route(self._runner.network)
        is_fused_aside = device != "cpu" and self._loaded.backend.route(self._runner.network).evaluator == "fused"
        has_fused_matches = is_fused_aside and bool(self._settings.eval.opponents)
        notes = (
            *self._runner.algorithm.describe(),
            *[f"The network runs through torch, since {reason}."] * bool(reason),
            *filter(None, [self._self_play.note]),
            *["Its matches play on the CPU, where the fused evaluator is faster."] * has_fused_matches,
        )
        workers, place = self._workers, self._self_play.place
        history, resumed = self._state.history, (self._folder / STATE).exists()
        where = (self._progress.games, self._budget.spent, device, evaluator, self._threads)
        ranks = (workers.ranks, workers.shares_learning)
        report(Started(resumed, *where, deepcopy(history), notes, self._edited_code, *ranks, place))
        try:
            with workers, suppress(Stopped):
                self._loop(report, stop)
            self._save(report)
        except NotFiniteError as error:
            learnt = [path for path in checkpoints_of(self._folder) if path != checkpoint_path(self._folder, 0)]
            kept = f" The last good checkpoint is {learnt[-1]}." if learnt else ""
            raise RunError(
                f"training diverged after {self._progress.games:,} games: {error}. Try a lower optim.lr.{kept}"
            ) from None
        opponents = self._settings.eval.opponents[:1]
        return TrainResult(
            finished=self.is_finished,
            **asdict(self._progress),
            device=device,
            evaluator=evaluator,
            threads=self._threads,
            **vars(history),
            checkpoint=str(checkpoint_path(self._folder, self._progress.games).resolve()),
            folder=str(self._folder),
            game=self._loaded.game.name,
            max_points=self._loaded.game.max_points,
            algorithm=self._settings.algorithm,
            tag=self._settings.tag,
            evaluator_reason=reason or None,
            ranks=workers.ranks,
            self_play=place,
            objective=next(
                (history.against(label)[-1].ppg.mean for label in opponents if history.against(label)), None
            ),
        )

    def _loop(self, report: Callable[[Event], None], stop: threading.Event) -> None:
        progress, settings = self._progress, self._settings
        origin = time.perf_counter() - progress.wall_seconds

        def crossed(every: int) -> bool:
            return before // every < progress.games // every

        def needs_pause() -> bool:
            self._pass_on_signals(stop)
            progress.wall_seconds = time.perf_counter() - origin
            is_due = crossed(settings.log_every) or crossed(settings.checkpoint_every) or self._periodic.is_due
            return is_due or self._budget.spent == 1 or stop.is_set()

        self._evaluate(report, stop)
        self._save(report)
        plan = self._plan_from(progress.games)
        while self._budget.spent < 1 and not stop.is_set():
            before = progress.games
            plan = self._train_until(needs_pause)
            progress.wall_seconds = time.perf_counter() - origin
            is_at_point = bool(settings.eval.points) and self._periodic.is_health_due
            if crossed(settings.log_every) or is_at_point or self._budget.spent == 1:
                report(self._learned(plan))
            self._evaluate(report, stop)
            progress.wall_seconds = time.perf_counter() - origin
            if crossed(settings.checkpoint_every):
                self._save(report)
        if self._budget.spent == 1:  # a budget in minutes can also run out during a match
            if self._unreported:
                report(self._learned(plan))
            self._evaluate(report, stop)

    def _pass_on_signals(self, stop: threading.Event) -> None:
        """Another rank's signal stops the run too. If this rank has had one, a second would cut the save short."""
        signals, self._workers.signals = self._workers.signals, []
        if signals and not stop.is_set():
            signal.raise_signal(signals[0])

    def _plan_from(self, first: int) -> RoundPlan:
        """The round that begins with this game, as far as the budget has room for it."""
        settings, spent, last_game = self._settings, self._budget.spent, self._budget.last_game
        ramp, last = ramp_at(settings.td, first), round_end(settings.td, first)
        numbers = range(first, min(last, last_game or last))
        lam, rate = lam_at(settings.td, spent), learning_rate_at(settings.optim, spent) * ramp**0.5
        return RoundPlan(numbers, spent, lam, rate, is_last=numbers.stop == last_game)

    def _train_until(self, needs_pause: Callable[[], bool]) -> RoundPlan:
        """One round or more, of which it returns the last. No thread is at work afterwards."""
        progress, workers = self._progress, self._workers
        before, cpu_before, wall = progress.games, progress.cpu_seconds, time.perf_counter()
        self._state.pending = None  # which frees its samples
        with Stopwatch() as cpu:
            while True:
                plan = self._train_round()
                if self._settings.cpu_minutes is not None:  # no other budget needs this clock before the pause
                    progress.cpu_seconds = cpu_before + cpu.so_far() + workers.other_cpu_seconds
                if needs_pause():
                    break
            self._state.pending = workers.pending
        self._unreported.append((progress.games - before, time.perf_counter() - wall))
        progress.cpu_seconds = cpu_before + cpu.seconds + workers.other_cpu_seconds
        workers.other_cpu_seconds = 0.0
        return plan

    def _train_round(self) -> RoundPlan:
        plan = self._plan_from(self._progress.games)
        collected = self._workers.train(plan, self._plan_from(plan.numbers.stop))
        self._state.recent, self._state.tally = collected.samples, self._state.tally.plus(collected.tally)
        for name, values in self._runner.figures().items():
            self._figures[name] += values
        self._progress.games += collected.games
        self._progress.cut_off += collected.cut_off
        return plan

    def _learned(self, latest: RoundPlan) -> Learned:
        games, seconds = zip(*self._unreported, strict=True)
        figures = {name: fmean(values) for name, values in self._figures.items()}
        self._unreported.clear()
        self._figures.clear()
        return Learned(
            games=self._progress.games,
            spent=self._budget.spent,
            figures=figures,
            learning_rate=latest.rate,
            lam=latest.lam,
            games_per_second=sum(games) / sum(seconds),
            cpu_seconds=self._progress.cpu_seconds,
            wall_seconds=self._progress.wall_seconds,
            eval_wall_seconds=self._progress.eval_wall_seconds,
            slowest=max(self._eval_seconds, key=self._eval_seconds.__getitem__, default=None),
        )

    def _evaluate(self, report: Callable[[Event], None], stop: threading.Event) -> None:
        if not self._periodic.is_due:
            return
        started, progress, spent = time.perf_counter(), self._progress, self._budget.spent
        for measured in self._periodic.measure(stop):
            self._eval_seconds[Measure.of(measured)] += time.perf_counter() - started
            report(measured)
            started = time.perf_counter()
        if not self._periodic.is_due:  # or else it was stopped
            report(PointMeasured(progress.games, spent, progress.cpu_seconds))

    def _save(self, report: Callable[[Event], None]) -> None:
        self._runner.check(self._state.recent)
        if self._progress.games > self._examined:
            self._examine(report)
        checkpoint = self._state.save(self._folder, self._settings)
        report(Saved(self._progress.games, str(checkpoint.resolve())))

    def _examine(self, report: Callable[[Event], None]) -> None:
        """Note whether the run has collapsed, and say so when that is news."""
        history, self._examined = self._state.history, self._progress.games
        found, before = fall(history), history.collapse
        network, backend = self._runner.network, self._runner.backend
        may_be_flat = found is None and should_have_learnt(history, self._progress.games)
        needs_games = may_be_flat or backend.is_fused_on_trust(network)
        if needs_games and isinstance(evaluator := self._loaded.freeze(network), Evaluator):
            played = trial_games(self._loaded, evaluator)
            backend.require_agreement(network, played.afterstates)
            found = flatness(self._loaded, played) if may_be_flat else found
        history.collapse = None if found is None else f"{found}. {advice(self._settings)}"
        if history.collapse and not before and self._budget.spent < 1:
            report(Collapsed(self._progress.games, history.collapse))
