"""λ-returns and one-roll targets, on fixed numbers and in self-play."""

import numpy as np
import pytest

from rlgames.models.backend import Backend
from rlgames.models.checkpoint import load_network
from rlgames.training.returns import lambda_returns
from rlgames.training.selfplay.played import Played
from tests import naive
from tests.support import (
    TINY,
    equity,
    flipped,
    points_of,
    refused,
    self_play,
)


def turns(games, explored=(), by_opponent=()):
    """A `Played` with just what λ-returns read."""
    rows, is_last = np.arange(len(games)), np.append(np.diff(games) != 0, True)
    flags = {"explored": np.isin(rows, explored), "by_opponent": np.isin(rows, by_opponent)}
    unread = dict.fromkeys(("states", "events", "moves", "afterstates", "best_afterstates", "points"))
    return Played(game=games, turn=rows, done=is_last, truncated=is_last & False, **flags, **unread)


def test_an_exploring_move_cuts_the_return_and_an_opponents_move_passes_it_on():
    values = np.array([[0.5, 0.5], [0.2, 0.8], [0.7, 0.3], [1, 0]])
    wins = [
        lambda_returns(turns([0] * 4, **marked), 0.5, values)[:, 0]
        for marked in ({}, {"explored": [2]}, {"by_opponent": [1, 3]})
    ]
    np.testing.assert_allclose(wins, [[0.575, 0.65, 0, 1], [0.75, 0.3, 0, 1], [0.35, 0.65, 0, 1]], atol=1e-6)


def test_lambda_returns_on_fixed_numbers():
    values = np.array([[0, 0, 0.5, 0.5, 0, 0], [0, 0, 0.2, 0.8, 0, 0], [0, 1, 0, 0, 0, 0]], np.float32)
    expected = [[0, 0.25, 0.6, 0.15, 0, 0], [0, 0, 0, 0, 1, 0], [0, 1, 0, 0, 0, 0]]
    np.testing.assert_allclose(lambda_returns(turns([0] * 3), 0.25, values), expected, atol=1e-6)
    luck = np.array([[0, 0, 0.3, -0.3, 0, 0], [0, 0, -0.1, 0.1, 0, 0], [0, 0.4, -0.4, 0, 0, 0]], np.float32)
    expected = [[0, 0.15, 0.6, 0.25, 0, 0], [0, 0, 0, 0.4, 0.6, 0], [0, 1, 0, 0, 0, 0]]
    np.testing.assert_allclose(lambda_returns(turns([0] * 3), 0.25, values, luck), expected, atol=1e-6)


@pytest.mark.parametrize("lam", [0.0, 0.7, 1.0])
def test_lambda_returns_of_several_games_agree_with_the_naive_twin(lam):
    rng = np.random.default_rng(0)
    values, games = rng.dirichlet(np.ones(6), 60).astype(np.float32), np.sort(rng.integers(4, size=60))
    targets = lambda_returns(turns(games), lam, values)
    for game in range(4):
        np.testing.assert_allclose(targets[games == game], naive.lambda_returns(values[games == game], lam), atol=1e-6)


def test_self_play_at_lambda_one_labels_each_board_with_the_result_for_its_mover():
    evaluator = Backend().freeze(load_network("best"))
    samples = self_play(evaluator, 3, range(1), 1.0)
    assert not points_of(samples.after).any()
    assert samples.targets[-1, 3:].sum() == 1  # the last to move before the winner lost
    assert flipped(samples.after)[-1, 0] >= 11
    assert np.array_equal(samples.targets[:-1], samples.targets[1:, ::-1])


@pytest.mark.parametrize(("name", "luck"), [("novice", False), ("best", True)])
def test_self_play_does_not_depend_on_how_games_are_shared_out(name, luck):
    evaluator = Backend().freeze(load_network(name))
    whole = self_play(evaluator, 3, range(10), 0.5, luck)
    parts = [self_play(evaluator, 3, numbers, 0.5, luck) for numbers in (range(3), range(3, 10))]
    assert np.array_equal(whole.after, np.concatenate([part.after for part in parts]))
    assert np.array_equal(whole.targets, np.concatenate([part.targets for part in parts]))


def test_one_roll_targets_are_the_mean_over_all_rolls():
    evaluator = Backend().freeze(load_network("novice"))
    samples = self_play(evaluator, 3, range(1), None)
    assert not points_of(samples.after).any()
    np.testing.assert_allclose(
        samples.targets, [naive.look_ahead(evaluator, board, 1) for board in samples.after], atol=1e-5
    )


def test_returns_without_luck_are_one_roll_targets_at_lambda_zero():
    evaluator = Backend().freeze(load_network("novice"))
    exact, free = self_play(evaluator, 3, range(12), None), self_play(evaluator, 3, range(12), 0.0, luck=True)
    assert len(exact.after) > 512  # which takes several blocks
    np.testing.assert_allclose(free.targets, exact.targets, atol=1e-5)


def test_subtracting_luck_with_a_pruner_keeps_the_mean_and_removes_most_noise():
    evaluator = Backend().freeze(load_network("best"))
    exact, raw, free = (
        equity(self_play(evaluator, 3, range(40), *target).targets) for target in ((None,), (0.0,), (0.0, True))
    )
    assert 0 < (free - exact).std() < (raw - exact).std() / 5
    assert abs((free - exact).mean()) < 3 * (free - exact).std() / len(exact) ** 0.5


@pytest.mark.parametrize("word", ["experiment=td_gammon", "td.target=one_roll"])
def test_only_returns_have_luck_to_subtract(rlgames, word):
    assert "td.luck: is for td.target=returns" in refused(rlgames("train", *TINY, word, "td.luck=true"))
