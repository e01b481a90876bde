"""A run from `init` keeps what its checkpoint knows, and still learns."""

import numpy as np
import pytest

import rlgames
from rlgames import api
from rlgames.training.start import finished
from rlgames.training.training_on import rate_for_init
from tests.support import equity

USUAL = api.OptimSettings().lr
OWN = "mine.py:Distil"


def trained_for(games, parent=None, **config):
    """A checkpoint's records."""
    return {"architecture": {}, "config": config, "progress": {"games": games, "parent": parent}}


@pytest.mark.parametrize(
    ("records", "games", "share"),
    [
        (trained_for(30_000), 1500, 0.05),
        (trained_for(30_000), 30_000, 1),
        (trained_for(30_000), 100_000, 1),
        (trained_for(0), 20, 1),
        (trained_for(1500, {"games": 598_500}, init="long"), 1500, 1 / 400),
        (trained_for(1500, {"games": None}, init="bare"), 1500, 0.015),
        (trained_for(1500, {"games": 8000}, init="short"), 1500, 0.015),
        (trained_for(8000, td={"luck": True}), 1500, 0.015),
        (trained_for(2000, algorithm=OWN), 1500, 0.015),
        (trained_for(300_000, algorithm=OWN), 1500, 0.005),
        ({"architecture": {}, "config": {}, "progress": {}}, 1500, 0.015),
        ({"architecture": {}}, 100_000, 1),
    ],
)
def test_the_rate_is_the_share_that_the_budget_has_of_the_games_before_it(records, games, share):
    assert rate_for_init(api.TrainSettings(games=games), records) == pytest.approx(share * USUAL)


def test_a_budget_in_minutes_counts_by_an_estimate_of_its_games():
    short, long = (rate_for_init(api.TrainSettings(minutes=each), trained_for(30_000)) for each in (0.015, 1))
    assert short == pytest.approx(0.05 * USUAL, rel=0.2)
    assert long == USUAL
    assert rate_for_init(api.TrainSettings(minutes=0.015, td={"games_at_once": 4096}), trained_for(30_000)) == short


@pytest.mark.parametrize(
    ("keys", "rate"),
    [
        ({"init": "best", "games": 1500}, 1.63e-6),
        ({"init": "best", "games": 1500, "optim": {"lr": 0.002}}, 0.002),
        ({"init": "best", "game": "tic_tac_toe", "games": 1500}, 0.000375),
        ({"init": "novice", "games": 1700, "optim": {"name": "sgd"}}, 0.3),
        ({"init": "novice", "games": 20_000, "grow": True, "model": {"hidden": [160], "activation": "relu"}}, USUAL),
        ({"init": "best", "algorithm": "cube"}, 0.003),
        ({"init": "best_cube", "algorithm": "cube", "games": 1500}, 4.5e-5),
        ({"experiment": "champion_2"}, 0.0015),
    ],
    ids=str,
)
def test_a_run_takes_that_rate_unless_it_is_given_one(keys, rate):
    assert finished(api.TrainSettings(device="cpu", **keys)).settings.optim.lr == rate


@pytest.mark.slow
def test_1500_games_do_not_damage_a_strong_network_that_records_nothing():
    """That is the worst case, since its own count of games would give it a rate that is 14 times lower."""
    before = rlgames.load("best_1")
    rlgames.save(before.module, "bare.safetensors")
    settings = api.TrainSettings(init="bare.safetensors", games=1500, threads=1, eval={"opponents": []})
    after = rlgames.load(api.train(settings, quiet=True).checkpoint)
    played = rlgames.self_play(before, games=300, seed=5, threads=1)
    old, new = played.afterstates, after.best(played.states, played.events).after
    changed = np.flatnonzero((old != new).any(axis=1))
    judge = rlgames.load("best")
    lost = equity(judge.look_ahead(old[changed], 1)) - equity(judge.look_ahead(new[changed], 1))
    assert len(changed) > 0
    assert lost.sum() / (2 * 300) < 0.01  # points per game, for one side


@pytest.mark.parametrize(("init", "is_whole"), [("novice", True), ("best", False)])
def test_a_new_policy_takes_the_whole_rate_and_a_pruner_that_becomes_one_does_not(init, is_whole):
    keys = {"algorithm": "ppo", "games": 100}
    new, later = (finished(api.TrainSettings(**keys, **more)).settings.optim.lr for more in ({}, {"init": init}))
    assert (later > new / 2) == is_whole
