"""One number for each pair of games or matches, whose mean is a figure of a result."""

import math
from collections.abc import Callable
from typing import NamedTuple

from rlgames.arrays import Doubles, Flags, Ints
from rlgames.evaluation.matches.cube_scores import RESULTS
from rlgames.evaluation.matches.play import Scores
from rlgames.evaluation.matches.runaway import FinalCubes
from rlgames.games.contract import Game
from rlgames.games.stakes import CUBE_LIMIT
from rlgames.stats import LEVEL, Estimate, mean_estimate

ADJUSTED_SPREAD = 0.3  # see `mean_estimate`
_LEAST_RAW_SPREAD = 1.5
_CUBE_SPREAD = 4  # times a cubeless one: a short series often lacks the few games that end on a high cube


class PairValues(NamedTuple):
    """What `mean_estimate` takes."""

    values: Doubles  # [pairs]
    low: float
    high: float
    spread: float
    evidence: int  # how many pairs they are worth: fewer than there are, where games repeat
    has_interval: bool = True  # or else a few games on a high cube, seen or not, may decide their mean

    def estimate(self, level: float = LEVEL) -> Estimate:
        found = mean_estimate(self.values, self.low, self.high, self.spread, level, self.evidence)
        return found if self.has_interval else Estimate(found.mean, -math.inf, math.inf)

    def minus(self, other: "PairValues") -> "PairValues":
        """The differences between these values and the other's, pair by pair."""
        return PairValues(
            self.values - other.values,
            self.low - other.high,
            self.high - other.low,
            max(self.spread, other.spread),
            min(self.evidence, other.evidence),
            self.has_interval and other.has_interval,
        )


def raw_spread(max_points: int) -> float:
    """The spread that `mean_estimate` assumes for raw points. With less, a run of wins gets too narrow an interval."""
    return max((1 + max_points) / 2, _LEAST_RAW_SPREAD)


def is_match_play(scores: Scores) -> bool:
    return scores.cube is not None and scores.cube.is_match_play


def money_cubes(scores: Scores) -> FinalCubes | None:
    """The cubes that the games ended on, or None if the cube cannot run away: in a match, or if one never doubles."""
    if scores.cube is None or scores.cube.is_match_play or not scores.may_redouble:
        return None
    return FinalCubes(scores.cube.games_by_cube)


def games_with(scores: Scores, counts: Callable[[Ints], Flags]) -> Ints:
    """[pairs, 2]: how many games had a result that `counts`, before the cube."""
    games: Ints = scores.cube.results @ counts(RESULTS) if scores.cube else counts(scores.points) * 1
    return games


def for_each_game(totals: Ints | Doubles, scores: Scores) -> Doubles:
    """Each pair's mean for a game, from totals [pairs, 2]. For matches, it is a linearised ratio (the delta method)."""
    if scores.cube is None or not scores.cube.is_match_play:
        means: Doubles = totals.mean(axis=1)
        return means
    sums, games = totals.sum(axis=1), scores.cube.results.sum(axis=(1, 2))
    ratio = sums.sum() / games.sum()
    linearised: Doubles = ratio + (sums - ratio * games) / games.mean()
    return linearised


def points_a_game(scores: Scores, game: Game, adjusted: bool = False) -> PairValues:
    points: Ints | Doubles = scores.points
    if adjusted:
        assert scores.luck is not None
        is_worth_in_points = scores.cube is not None and not scores.cube.is_match_play
        luck = (
            scores.luck[..., -1]
            if is_worth_in_points
            else game.outcomes.equity(scores.luck[..., : game.outcomes.count])
        )
        points = points - luck
    spread, limit = ADJUSTED_SPREAD if adjusted else raw_spread(game.max_points), game.max_points
    has_interval = True
    if scores.cube:
        spread, limit = spread * _CUBE_SPREAD, limit * CUBE_LIMIT
    if cubes := money_cubes(scores):
        has_interval = cubes.allow_interval
        spread = limit / 2 if cubes.have_sampled_limit else spread  # of a pair with the largest game that there can be
    return PairValues(for_each_game(points, scores), -limit, limit, spread, scores.evidence, has_interval)


def match_wins(scores: Scores, adjusted: bool = False) -> PairValues:
    """The share of a pair's matches that the player won."""
    assert scores.cube
    worths = scores.cube.match_results - (scores.luck[..., -1] if adjusted and scores.luck is not None else 0)
    return PairValues((1 + worths.mean(axis=1)) / 2, 0, 1, ADJUSTED_SPREAD / 2 if adjusted else 0.5, scores.evidence)


def strengths(scores: Scores, game: Game, adjusted: bool) -> PairValues:
    """Each pair's value of the figure that ranks players: the share of matches won, or else points per game."""
    return match_wins(scores, adjusted) if is_match_play(scores) else points_a_game(scores, game, adjusted)


def sharpest_leads(scores: Scores, game: Game) -> PairValues:
    """By how much that figure is above level play, without luck if that was judged."""
    samples = strengths(scores, game, adjusted=scores.luck is not None)
    level = (samples.low + samples.high) / 2
    return samples._replace(values=samples.values - level, low=samples.low - level, high=samples.high - level)
