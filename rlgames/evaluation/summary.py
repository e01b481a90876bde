"""The figures of a match. Intervals are taken over pairs, which are independent where games are not."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from rlgames.evaluation.match import Scores
from rlgames.evaluation.seat import Cost
from rlgames.stats import Estimate, mean_estimate, rate_estimate


@dataclass(frozen=True)
class Sides:
    player: float
    opponent: float


@dataclass(frozen=True)
class MatchResult:
    """Rates are shares of all games, for the player. A backgammon also counts as a gammon."""

    games: int
    win_rate: Estimate
    draw_rate: Estimate
    ppg: Estimate
    gammon_rate: Estimate
    backgammon_rate: Estimate
    gammon_loss_rate: Estimate
    backgammon_loss_rate: Estimate
    cpu_seconds: Sides
    decisions: Sides
    leaves: Sides


def join(chunks: Iterable[Scores]) -> Scores:
    parts = list(chunks)
    player, opponent = (sum((part.costs[side] for part in parts), Cost()) for side in range(2))
    return Scores(np.concatenate([part.points for part in parts]), (player, opponent))


def summarise(scores: Scores, max_points: int) -> MatchResult:
    points, (player, opponent) = scores.points, scores.costs
    return MatchResult(
        games=points.size,
        win_rate=rate_estimate((points > 0).mean(axis=1)),
        draw_rate=rate_estimate((points == 0).mean(axis=1)),
        ppg=mean_estimate(points.mean(axis=1), -max_points, max_points, spread=(1 + max_points) / 2),
        gammon_rate=rate_estimate((points >= 2).mean(axis=1)),
        backgammon_rate=rate_estimate((points >= 3).mean(axis=1)),
        gammon_loss_rate=rate_estimate((points <= -2).mean(axis=1)),
        backgammon_loss_rate=rate_estimate((points <= -3).mean(axis=1)),
        cpu_seconds=Sides(player.cpu_seconds, opponent.cpu_seconds),
        decisions=Sides(player.decisions, opponent.decisions),
        leaves=Sides(player.leaves, opponent.leaves),
    )
