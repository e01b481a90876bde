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
    def __init__(self, settings: TrainSettings, arena: Arena, threads: int, stop: threading.Event) -> None:
        self._settings, self._seed = settings.eval, settings.seed
        self._arena = arena
        self._threads = threads
        self._stop = stop

    def due(self, progress: Progress, finished: bool) -> list[str]:
        """The opponents to play now: at the start, after each multiple of `eval.every`, and at the end."""
        every = 1 if finished else self._settings.every
        return [
            label
            for label in dict.fromkeys(self._settings.opponents)
            if label not in progress.evaluations or progress.evaluations[label]["step"] // every < progress.games // every
        ]

    def play(self, labels: list[str], evaluator: Evaluator, progress: Progress) -> Iterator[Evaluated]:
        """Play each opponent on fresh dice, and note the results and their cost in `progress`."""
        arena = replace(self._arena, evaluators={**self._arena.evaluators, _LEARNER.checkpoint: evaluator})
        for label in labels:
            started = time.perf_counter()
            match = Match(arena, _LEARNER, self._settings.players[label], self._seed, f"periodic/{progress.games}")
            result = summarise(join(match.play(self._settings.games, self._threads, self._stop)), arena.game.max_points)
            progress.evaluations[label] = {"step": progress.games, **asdict(result)}
            progress.eval_cpu_seconds += result.cpu_seconds.player + result.cpu_seconds.opponent
            progress.eval_wall_seconds += time.perf_counter() - started
            yield Evaluated(progress.games, label, result)

    def warm_up(self, evaluator: Evaluator) -> None:
        """Compile what the matches need, off the clock."""
        arena = replace(self._arena, evaluators={**self._arena.evaluators, _LEARNER.checkpoint: evaluator})
        for label in self._settings.opponents:
            join(Match(arena, _LEARNER, self._settings.players[label], self._seed, "warm-up").play(2, 1, self._stop))
