"""Matches whose truth is known, under the rules that end them early."""

from collections.abc import Callable, Iterator

import numpy as np

from rlgames.evaluation.matches.results import PairValues, raw_spread
from rlgames.evaluation.series.stopping import SequentialTest, is_time_to_look, width_progress
from rlgames.stats import Estimate, mean_estimate

POINTS = np.array([3, 2, 1, -1, -2, -3])
_KINDS = np.array([0.02, 0.26, 0.72])  # of a side's wins: backgammons, gammons and single games
SPREAD = raw_spread(3)


def _samples(points: np.ndarray) -> PairValues:
    return PairValues(points, -3, 3, SPREAD, len(points))


def _stopped(lead: float, block: int, progress: Callable[[np.ndarray], float], rng: np.random.Generator) -> np.ndarray:
    """The points per game of each pair, up to the stop. A rule may look after each `block` of pairs."""
    wins = (1 + lead / (_KINDS @ POINTS[:3])) / 2
    chances, points, pairs = np.concatenate([wins * _KINDS, (1 - wins) * _KINDS[::-1]]), np.zeros(0), 0
    while True:
        pairs += block
        if pairs > len(points):
            points = np.append(points, rng.choice(POINTS, (pairs, 2), p=chances).mean(axis=1))
        if is_time_to_look(pairs - block, pairs) and progress(points[:pairs]) >= 1:
            return points[:pairs]


def by_width(lead: float, half_width: float, block: int, count: int) -> Iterator[tuple[int, Estimate]]:
    """The games and the interval of each of `count` matches."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        points = _stopped(
            lead, block, lambda x: width_progress(mean_estimate(x, -3, 3, SPREAD).margin, half_width), rng
        )
        yield 2 * len(points), mean_estimate(points, -3, 3, SPREAD)


def by_test(lead: float, test: SequentialTest, block: int, count: int) -> Iterator[tuple[int, str, Estimate, Estimate]]:
    """The games, the verdict, the interval that is reported, and an ordinary one."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        leads = _samples(_stopped(lead, block, lambda x: test.progress(_samples(x)), rng))
        yield 2 * leads.evidence, test.result(leads).verdict, leads.estimate(test.level(leads)), leads.estimate()


def coverage(estimates: list[Estimate], truth: float) -> float:
    return float(np.mean([each.low <= truth <= each.high for each in estimates]))
