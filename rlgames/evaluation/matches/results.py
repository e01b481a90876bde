"""The figures of a match.

Each is the mean of one number for each pair of games or matches. Intervals are taken over pairs, which are independent
where games are not.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rlgames.arrays import Doubles, Flags, Ints
from rlgames.evaluation.matches.play import RESULTS, CubeScores, Scores
from rlgames.evaluation.matches.runaway import FinalCubes
from rlgames.evaluation.matches.seat import Cost
from rlgames.games.contract import Game
from rlgames.games.stakes import CUBE_LIMIT
from rlgames.stats import LEVEL, Estimate, mean_estimate, rate_estimate

ADJUSTED_SPREAD = 0.3  # see `mean_estimate`
_LEAST_RAW_SPREAD = 1.5
_CUBE_SPREAD = 4  # times a cubeless one: a short series often lacks the few games that end on a high cube
RATES: dict[str, Callable[[Any], Flags]] = {  # which results, in points for the player, each rate counts
    "win_rate": lambda points: points > 0,
    "draw_rate": lambda points: points == 0,
    "gammon_rate": lambda points: points >= 2,
    "backgammon_rate": lambda points: points >= 3,
    "gammon_loss_rate": lambda points: points <= -2,
    "backgammon_loss_rate": lambda points: points <= -3,
}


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
        if scores.cube and not scores.cube.is_match_play:  # the worth is in points
            points = points - scores.luck[..., -1]
        else:
            points = points - game.outcomes.equity(scores.luck[..., : game.outcomes.count])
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


@dataclass(frozen=True)
class Adjusted:
    """A match's figures with the luck of the dice taken out."""

    win_rate: Estimate
    ppg: Estimate
    match_win_rate: Estimate | None = None


@dataclass(frozen=True)
class Sides:
    player: float
    opponent: float


@dataclass(frozen=True)
class CubeUse:
    doubles: Sides
    passes: Sides
    final_cubes: dict[str, int]  # by its value: how many games ended on it


@dataclass(frozen=True)
class MatchResult:
    """Rates are shares of all games, for the player. A backgammon also counts as a gammon, a pass as a single."""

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
    simulations: Sides
    adjusted: Adjusted | None
    simulations_cut_off: Sides = Sides(0, 0)
    cut_off: int = 0  # games that reached the turn limit, and count as draws
    cube: CubeUse | None = None
    matches: int | None = None  # in match play
    match_win_rate: Estimate | None = None
    different_games: int | None = None  # without dice. The intervals count only these
    random_turns: int = 0  # that opened each game

    @property
    def sharpest_ppg(self) -> Estimate:
        """Points per game, luck-adjusted if luck was judged."""
        return (self.adjusted or self).ppg

    @property
    def strength(self) -> Estimate:
        """The figure that ranks players: that one, or in match play the share of matches won."""
        return (self.adjusted or self).match_win_rate or self.sharpest_ppg

    @property
    def measure(self) -> str:
        """The name of `strength`."""
        return "match win rate" if self.matches else "ppg"


def join(chunks: Iterable[Scores]) -> Scores:
    """The scores of these chunks as one, without any recorded moves."""
    parts = list(chunks)
    player, opponent = (sum((part.costs[side] for part in parts), Cost()) for side in range(2))
    lucks = [part.luck for part in parts if part.luck is not None]
    points = np.concatenate([part.points for part in parts])
    luck = np.concatenate(lucks) if lucks else None
    cubes = [part.cube for part in parts if part.cube]
    cube = CubeScores.joined(cubes) if cubes else None
    prints = [part.fingerprints for part in parts if part.fingerprints is not None]
    cut_off, fingerprints = sum(part.cut_off for part in parts), np.concatenate(prints) if prints else None
    rules = (parts[0].random_turns, parts[0].may_redouble)
    return Scores(points, (player, opponent), luck, None, cut_off, cube, fingerprints, *rules)


def _adjusted(scores: Scores, game: Game, level: float) -> Adjusted | None:
    if scores.luck is None:
        return None
    lucky_wins = game.outcomes.win_chance(scores.luck[..., : game.outcomes.count])
    wins = for_each_game(games_with(scores, RATES["win_rate"]) - lucky_wins, scores)
    return Adjusted(
        mean_estimate(wins, 0, 1, ADJUSTED_SPREAD / 2, level),
        points_a_game(scores, game, adjusted=True).estimate(level),
        match_wins(scores, adjusted=True).estimate(level) if is_match_play(scores) else None,
    )


def _cube_use(cube: CubeScores) -> CubeUse:
    final_cubes = {str(value): games for value, games in cube.games_by_cube.items()}
    return CubeUse(Sides(*cube.doubles.tolist()), Sides(*cube.passes.tolist()), final_cubes)


def costs_by_side(player: Cost, opponent: Cost) -> dict[str, Any]:
    """The fields of a `MatchResult` that hold its costs."""
    sides = {name: Sides(cost, getattr(opponent, name)) for name, cost in vars(player).items()}
    return {"simulations_cut_off": sides.pop("cut_off")} | sides


def summarise(scores: Scores, game: Game, level: float = LEVEL) -> MatchResult:
    """The figures of these games, with intervals at this `level` of confidence."""
    has_matches, evidence = is_match_play(scores), scores.evidence

    def rate(counts: Callable[[Ints], Flags]) -> Any:
        shares = for_each_game(games_with(scores, counts), scores)
        if has_matches:
            return mean_estimate(shares, 0, 1, 0.5, level, evidence)
        return rate_estimate(shares, level, evidence)

    return MatchResult(
        games=int(scores.cube.results.sum()) if scores.cube else scores.points.size,
        ppg=points_a_game(scores, game).estimate(level),
        **{name: rate(counts) for name, counts in RATES.items()},
        **costs_by_side(*scores.costs),
        adjusted=_adjusted(scores, game, level),
        cut_off=scores.cut_off,
        cube=_cube_use(scores.cube) if scores.cube else None,
        matches=scores.points.size if has_matches else None,
        match_win_rate=rate_estimate(match_wins(scores).values, level, evidence) if has_matches else None,
        different_games=scores.different_games,
        random_turns=scores.random_turns,
    )
