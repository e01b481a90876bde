"""Matches played in the course of training."""

import threading
import time
from collections.abc import Iterator
from dataclasses import asdict, replace

from rlgames.evaluation.match import Match
from rlgames.evaluation.summary import join, summarise
from rlgames.models.evaluator import Evaluator
from rlgames.players import Network
from rlgames.players.arena import Arena
from rlgames.training.reports import Evaluated
from rlgames.training.settings import TrainSettings
from rlgames.training.state import Progress

_LEARNER = Network("\0learner")  # no file can have this name


class PeriodicEvaluation:
    def __init__(self, settings: TrainSettings, arena: Arena, threads: int) -> None:
        self._settings, self._seed = settings.eval, settings.seed
        self._arena = arena
        self._threads = threads

    def due(self, progress: Progress, finished: bool) -> list[str]:
        """The opponents to play now: at the start, after each multiple of their interval, and at the end."""
        latest = {label: result["step"] for label, result in progress.evaluations.items()}
        intervals = {label: 1 if finished else self._settings.interval(label) for label in self._settings.opponents}
        return [label for label, every in intervals.items() if latest.get(label, -1) // every < progress.games // every]

    def play(
        self, labels: list[str], learner: Evaluator, progress: Progress, stop: threading.Event
    ) -> Iterator[Evaluated]:
        """Play each opponent on fresh dice, and note the results and their cost in `progress`."""
        for label in labels:
            started = time.perf_counter()
            match = self._match(label, learner, f"periodic/{progress.games}")
            scores = join(match.play(self._settings.games_against(label), self._threads, stop))
            result = summarise(scores, self._arena.game.max_points)
            progress.evaluations[label] = {"step": progress.games, **asdict(result)}
            progress.eval_cpu_seconds += result.cpu_seconds.player + result.cpu_seconds.opponent
            progress.eval_wall_seconds += time.perf_counter() - started
            yield Evaluated(progress.games, label, result)

    def warm_up(self, learner: Evaluator) -> None:
        """Compile what the matches need."""
        for label in self._settings.opponents:
            self._match(label, learner, "warm-up").play_pairs(range(1))

    def _match(self, label: str, learner: Evaluator, purpose: str) -> Match:
        arena = replace(self._arena, evaluators={**self._arena.evaluators, _LEARNER.checkpoint: learner})
        return Match(arena, _LEARNER, self._settings.players[label], self._seed, purpose)
