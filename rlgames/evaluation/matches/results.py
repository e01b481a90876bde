"""The figures of a match. Intervals are taken over pairs, which are independent where games are not."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlgames.arrays import Flags, Ints
from rlgames.evaluation.matches.cube_scores import CubeScores
from rlgames.evaluation.matches.measures import (
    ADJUSTED_SPREAD,
    for_each_game,
    games_with,
    is_match_play,
    match_wins,
    points_a_game,
)
from rlgames.evaluation.matches.play import Scores
from rlgames.evaluation.matches.seat import Cost
from rlgames.games.contract import Game
from rlgames.stats import LEVEL, Estimate, mean_estimate, rate_estimate

RATES: dict[str, Callable[[Any], Flags]] = {  # which results, in points for the player, each rate counts
    "win_rate": lambda points: points > 0,
    "draw_rate": lambda points: points == 0,
    "gammon_rate": lambda points: points >= 2,
    "backgammon_rate": lambda points: points >= 3,
    "gammon_loss_rate": lambda points: points <= -2,
    "backgammon_loss_rate": lambda points: points <= -3,
}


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
