"""Sums over games of self-play, which show how those go and how well the network foresees them."""

from typing import NamedTuple

import numpy as np

from rlgames.arrays import Flags, Floats, Ints
from rlgames.compiled.jit import kernel
from rlgames.games.contract import Game
from rlgames.training.selfplay.played import Played


class Tally(NamedTuple):
    games: float = 0.0
    turns: float = 0.0
    gammons: float = 0.0  # games that were worth more than a point
    steps: float = 0.0  # from one of the network's moves to the next
    squared_errors: float = 0.0  # of those steps, in equity
    # Over the network's moves, for the side that it then takes to be ahead:
    forecasts: float = 0.0
    predicted_points: float = 0.0
    actual_points: float = 0.0
    predicted_wins: float = 0.0
    actual_wins: float = 0.0

    @classmethod
    def of(cls, played: Played, game: Game) -> "Tally":
        is_last = played.is_last
        results = played.points[is_last]
        counts = (len(results), len(is_last), int(np.count_nonzero(abs(results) > 1)))
        if played.outcomes is None or played.best_outcomes is None:
            return cls(*counts)
        outcomes, best = (np.ascontiguousarray(each, np.float32) for each in (played.outcomes, played.best_outcomes))
        return cls(*counts, *_sums(outcomes, best, game.outcomes.points, played.points, is_last, played.by_opponent))

    def plus(self, other: "Tally") -> "Tally":
        return Tally(*(ours + theirs for ours, theirs in zip(self, other, strict=True)))

    def figures(self, game: Game) -> dict[str, float]:
        figures = {"game_length": self.turns / self.games} if self.games else {}
        if self.games and game.max_points > 1:
            figures["gammon_rate"] = self.gammons / self.games
        if self.steps:
            figures["td_error"] = (self.squared_errors / self.steps) ** 0.5
        if self.forecasts:
            names = ("predicted_points", "actual_points", "predicted_wins", "actual_wins")
            figures |= {name: getattr(self, name) / self.forecasts for name in names}
        return figures


@kernel
def _sums(
    outcomes: Floats, best: Floats, points: Floats, results: Ints, is_last: Flags, by_opponent: Flags
) -> tuple[float, float, float, float, float, float, float]:
    steps = squared_errors = forecasts = predicted_points = actual_points = predicted_wins = actual_wins = 0.0
    for row in range(len(outcomes)):
        if by_opponent[row] or is_last[row]:
            continue
        equity = reply = 0.0
        for outcome, worth in enumerate(points):
            equity += worth * outcomes[row, outcome]
            reply += worth * best[row + 1, outcome]
        if not by_opponent[row + 1]:
            steps += 1
            squared_errors += (equity + reply) ** 2
        side = 1 if equity >= 0 else -1
        forecasts += 1
        predicted_points += side * equity
        actual_points += side * results[row]
        actual_wins += side * results[row] > 0
        for outcome, worth in enumerate(points):
            predicted_wins += outcomes[row, outcome] * (side * worth > 0)
    return steps, squared_errors, forecasts, predicted_points, actual_points, predicted_wins, actual_wins
