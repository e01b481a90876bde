"""How often intervals hold a truth that is known."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from rlgames.arrays import Ints
from rlgames.evaluation.matches.play import RESULTS, Scores
from rlgames.evaluation.matches.results import points_a_game
from rlgames.evaluation.series.ratings import elo_ratings
from rlgames.games.contract import Game
from rlgames.games.stakes import CUBES
from rlgames.stats import Estimate


def elo_coverage(truth: Sequence[float], pairs: int, shared_luck: float, tournaments: int) -> float:
    """The share of intervals that hold the true ratings. In `shared_luck` of the games, all pairings get one throw."""
    rng, ratings, covered = np.random.default_rng(0), np.array(truth) - np.mean(truth), []
    for _ in range(tournaments):
        common, scores = rng.random((pairs, 2)), {}
        for a, b in combinations(range(len(ratings)), 2):
            luck = np.where(rng.random((pairs, 2)) < shared_luck, common, rng.random((pairs, 2)))
            scores[a, b] = (luck < 1 / (1 + 10 ** ((ratings[b] - ratings[a]) / 400))).sum(axis=1)
        covered += [each.low <= true <= each.high for each, true in zip(elo_ratings(scores), ratings, strict=True)]
    return float(np.mean(covered))


def series_from(scores: Scores, pairs: Ints) -> Scores:
    """Some pairs of a long series, as a series of their own. A money game shows its cube by its points."""
    luck, prints = (None if each is None else each[pairs] for each in (scores.luck, scores.fingerprints))
    part = scores._replace(points=scores.points[pairs], luck=luck, fingerprints=prints)
    if scores.cube is None:
        return part
    results = scores.cube.results[pairs]
    units = results @ RESULTS  # 0 for a game that was cut off
    cubes = np.where(units, part.points // np.where(units, units, 1), 1)
    return part._replace(
        cube=scores.cube._replace(results=results, final_cubes=(cubes[..., None] == CUBES).sum(axis=(0, 1)))
    )


def short_estimates(scores: Scores, game: Game, games: int, count: int, adjusted: bool = False) -> list[Estimate]:
    """The ppg of `count` series of so many games, each drawn from the pairs of a long one."""
    rng = np.random.default_rng(0)
    draws = (series_from(scores, rng.integers(len(scores.points), size=games // 2)) for _ in range(count))
    return [points_a_game(each, game, adjusted).estimate() for each in draws]


def share_missing(estimates: Sequence[Estimate], truth: float) -> float:
    """The share of series that get an interval which lacks the truth."""
    return float(np.mean([not each.low <= truth <= each.high for each in estimates]))
