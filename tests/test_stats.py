from dataclasses import astuple

import numpy as np
import pytest

from rlgames.evaluation.matches.play import Scores
from rlgames.evaluation.matches.results import summarise
from rlgames.evaluation.matches.seat import Cost
from rlgames.games.backgammon import GAME
from rlgames.stats import Clusters, Estimate, mean_estimate, rate_estimate

POINTS = np.array([3, 2, 1, -1, -2, -3])
SHARES = np.array([0.01, 0.2, 0.45, 0.27, 0.065, 0.005])


def summary(points):
    return summarise(Scores(np.array(points), (Cost(), Cost())), GAME)


def test_large_samples_get_the_textbook_intervals():
    assert mean_estimate([-1, 1] * 5000, -3, 3).margin == pytest.approx(1.96 / 100, rel=1e-3)
    rate = rate_estimate([1] * 8100 + [0] * 1900)
    assert (rate.low, rate.high) == pytest.approx((0.8022, 0.8176), abs=1e-4)


@pytest.mark.parametrize("echo", [0.0, 0.7], ids=["independent", "correlated"])
@pytest.mark.parametrize(("pairs", "most"), [(3, 1.0), (20, 1.0), (400, 0.975)])
def test_intervals_cover_the_truth(pairs, most, echo):
    """`echo` is how often the second game of a pair repeats the first."""
    rng, trials = np.random.default_rng(0), 1000
    truth = {"ppg": SHARES @ POINTS, "win_rate": SHARES[:3].sum(), "gammon_rate": SHARES[:2].sum()}
    covered = dict.fromkeys(truth, 0)
    for _ in range(trials):
        points = rng.choice(POINTS, (pairs, 2), p=SHARES)
        points[:, 1] = np.where(rng.random(pairs) < echo, points[:, 0], points[:, 1])
        result = summary(points)
        for name, value in truth.items():
            covered[name] += getattr(result, name).low <= value <= getattr(result, name).high
    assert all(0.93 <= count / trials <= most for count in covered.values()), covered


@pytest.mark.parametrize("pairs", [1, 2, 10, 1000])
def test_winning_every_game_still_leaves_doubt(pairs):
    result = summary([[1, 1]] * pairs)
    assert result.win_rate.low < 0.05 ** (1 / (2 * pairs)) < result.win_rate.mean == result.win_rate.high == 1
    assert -3 <= result.ppg.low < result.ppg.mean == 1 < result.ppg.high <= 3
    assert result.gammon_rate.low == 0 < result.gammon_rate.high


def test_rates_count_the_right_games():
    result = summary([[3, 2], [1, 1], [0, -1], [-2, -3], [-2, 1]])
    names = ("win", "draw", "gammon", "backgammon", "gammon_loss", "backgammon_loss")
    assert [getattr(result, f"{name}_rate").mean for name in names] == pytest.approx([0.5, 0.1, 0.2, 0.1, 0.3, 0.1])
    assert result.ppg.mean == 0


def test_clusters_of_one_give_the_ordinary_intervals():
    values, singles = np.random.default_rng(0).exponential(size=30), Clusters(np.arange(30), np.full(30, 2.0))
    assert astuple(singles.mean_estimate(values, 0, 9, 0.5)) == pytest.approx(astuple(mean_estimate(values, 0, 9, 0.5)))
    assert astuple(singles.rate_estimate(values > 1)) == pytest.approx(astuple(rate_estimate(values > 1)))
    assert Clusters([7, 7], [1, 3]).mean_estimate([4, 0], 0, 9, 0.5) == Estimate(1, 0, 9)


@pytest.mark.parametrize("games", [40, 300])
def test_clustered_intervals_cover_the_mean_of_skewed_losses(games):
    """Nine decisions in ten lose nothing, some games are far harder than others, and those weigh less."""
    rng, clustered, plain = np.random.default_rng(0), [], []
    truth = (0.8 * 1 * 0.03 + 0.2 * 0.5 * 0.4) / (0.8 * 1 + 0.2 * 0.5) * 0.02
    for _ in range(500):
        groups = np.arange(games).repeat(rng.integers(1, 30, games))
        are_hard = (rng.random(games) < 0.2)[groups]
        losses = (rng.random(len(groups)) < np.where(are_hard, 0.4, 0.03)) * rng.exponential(0.02, len(groups))
        for found, labels in ((clustered, groups), (plain, np.arange(len(groups)))):
            estimate = Clusters(labels, np.where(are_hard, 0.5, 1)).mean_estimate(losses, 0, 6, 0.05)
            found.append(estimate.low <= truth <= estimate.high)
    assert 0.93 <= np.mean(clustered) <= 0.99
    assert np.mean(plain) < np.mean(clustered) - 0.03
