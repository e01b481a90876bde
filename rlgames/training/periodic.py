"""Matches played in the course of training."""

import re
import threading
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

from rlgames.errors import InputError
from rlgames.evaluation.history import History, PastMatch, with_version
from rlgames.evaluation.match import Match
from rlgames.evaluation.summary import join, summarise
from rlgames.models.evaluator import Evaluator
from rlgames.models.policy import PolicyNetwork
from rlgames.own_code import code_digest
from rlgames.players import Player
from rlgames.players.agent import Agent
from rlgames.players.arena import Arena
from rlgames.players.network import NetworkAgent
from rlgames.players.policy import PolicyAgent
from rlgames.settings import changes_between
from rlgames.training.reports import Evaluated
from rlgames.training.settings import TrainSettings
from rlgames.training.state import Progress

_CODE = "code_digest"


@dataclass(frozen=True)
class _InTraining(Player):
    """The network that is being trained, which has no file yet."""

    @property
    def label(self) -> str:
        return "in training"

    def open(self, arena: Arena) -> Agent:
        assert arena.learner is not None
        return NetworkAgent(arena.learner) if isinstance(arena.learner, Evaluator) else PolicyAgent(arena.learner)


class PeriodicEvaluation:
    def __init__(self, settings: TrainSettings, arena: Arena, threads: int, history: History) -> None:
        """Refuses an opponent that has changed under its label, since its matches would join those of the old one."""
        self._settings, self._seed = settings.eval, settings.seed
        self._arena, self._threads, self._history = arena, threads, history
        self._opponents = {label: self._description(label) for label in settings.eval.players}
        self.edited_code: list[str] = []  # of opponents, since they were last played
        for label in history.opponents.keys() & self._opponents.keys():
            before, now = history.opponents[label], self._opponents[label]
            if changes := _changes(before, now):
                raise InputError(
                    f"eval.players.{label}: the run has played this opponent, and its curve keeps its settings: "
                    f"{changes}. Give the new opponent a label of its own, and put that in eval.opponents."
                )
            if _CODE in before and _CODE in now:
                now[_CODE] = with_version(before[_CODE], now[_CODE])
                self.edited_code += [now["code"]] if now[_CODE] != before[_CODE] else []

    def due(self, progress: Progress, finished: bool) -> list[str]:
        """The opponents to play now: at the start, after each multiple of their interval, and at the end."""
        latest = {label: result["step"] for label, result in progress.evaluations.items()}
        intervals = {label: 1 if finished else self._settings.interval(label) for label in self._settings.opponents}
        return [label for label, every in intervals.items() if latest.get(label, -1) // every < progress.games // every]

    def play(
        self, labels: list[str], learner: Evaluator | PolicyNetwork, progress: Progress, stop: threading.Event
    ) -> Iterator[Evaluated]:
        """Play each opponent on fresh dice, and note the results and their cost in `progress` and the history."""
        for label in labels:
            started = time.perf_counter()
            match = self._match(label, learner, f"periodic/{progress.games}")
            scores = join(match.play(self._settings.games_against(label), self._threads, stop))
            result = summarise(scores, self._arena.game)
            progress.evaluations[label] = {"step": progress.games, **asdict(result)}
            self._history.opponents[label] = self._opponents[label]
            self._history.matches.append(
                PastMatch(label, progress.games, progress.cpu_seconds, result.games, result.win_rate, result.ppg)
            )
            progress.eval_cpu_seconds += result.cpu_seconds.player + result.cpu_seconds.opponent
            progress.eval_wall_seconds += time.perf_counter() - started
            yield Evaluated(progress.games, label, result)

    def warm_up(self, learner: Evaluator | PolicyNetwork) -> None:
        """Compile what the matches need."""
        for label in self._settings.opponents:
            self._match(label, learner, "warm-up").play_pairs(range(1))

    def _description(self, label: str) -> dict[str, Any]:
        """An opponent's settings and, if it is in play, digests of its weights and its own code."""
        player, digests = self._settings.players[label], {}
        if label in self._settings.opponents:
            digests["weights"] = "+".join(self._arena.sources[name]["weights"] for name in player.checkpoints)
            digests[_CODE] = code_digest(player.own_code) or ""
        return player.to_dict() | {key: digest for key, digest in digests.items() if digest}

    def _match(self, label: str, learner: Evaluator | PolicyNetwork, purpose: str) -> Match:
        arena = replace(self._arena, learner=learner)
        return Match(arena, _InTraining(), self._settings.players[label], self._seed, purpose)


def _changes(before: dict[str, Any], now: dict[str, Any]) -> str:
    """Files may have moved: a checkpoint counts by its weights where those are known, and own code by its name."""
    ignored = (_CODE, "checkpoint" if "weights" in before and "weights" in now else "weights")

    def essentials(description: dict[str, Any]) -> dict[str, Any]:
        kept = {key: value for key, value in description.items() if key not in ignored}
        return kept | {"code": re.split("[:.]", kept["code"])[-1]} if kept.get("code") else kept

    return changes_between(essentials(before), essentials(now))
