"""Rounds and batches that follow the budget, and their ramp."""

from itertools import pairwise

import pytest

from rlgames import api
from rlgames.games import game_names
from rlgames.training.learner import Learner
from rlgames.training.schedules import ramp_at, round_end
from rlgames.training.start import finished
from tests.support import curves_in, settings_of, succeeds, train, weights_in

QUIET = ("eval.opponents=[]", "threads=1", "device=cpu")


def sizes_of(words):
    settings = finished(settings_of(*words.split()), on_gpu=False).settings
    return settings.td.games_per_round, settings.optim.batch_size, settings.td.ramp_games


@pytest.mark.parametrize(
    ("words", "sizes"),
    [
        ("", (100, 3072, 40_000)),
        ("games=10000", (20, 613, 4000)),
        ("games=3000", (10, 264, 1200)),
        ("cpu_minutes=0.1", (20, 629, 4146)),
        ("cpu_minutes=0.25 evaluator=torch", (10, 256, 864)),
        ("games=10000 optim.name=sgd", (20, 128, 4000)),
        ("games=3000 td.target=one_roll", (1, 32, 1200)),
        ("games=10000 algorithm=mine.py:Mine", (20, 613, 4000)),
        ("game=connect_four", (500, 2048, None)),
        ("game=connect_four games=10000", (100, 409, None)),
        ("game=hypergammon_2 minutes=1", (300, 768, None)),
        # What is given holds.
        ("games=3000 optim.batch_size=3072", (100, 3072, None)),
        ("games=3000 td.games_per_round=100", (100, 264, None)),
        ("games=3000 optim.schedule=constant", (10, 264, None)),
        ("games=3000 td.games_per_round=50 td.ramp_games=500", (50, 264, 500)),
        ("experiment=novice", (100, 2048, None)),
        # These have no flat start to leave.
        ("games=3000 init=novice", (100, 3072, None)),
        ("games=3000 game=connect_four algorithm=alphazero", (500, 2048, None)),
    ],
)
def test_sizes_follow_the_budget(words, sizes):
    assert sizes_of(words) == sizes


@pytest.mark.parametrize(
    ("words", "rate"),
    [
        ("", 0.0025),
        ("games=150000", 0.005),
        ("games=15000000", 0.0005),
        ("cpu_minutes=20", 0.0013),
        ("optim.batch_size=1024", 0.0025),
        ("optim.batch_size=12288", 0.005),
        ("init=novice", 0.0025),
        ("algorithm=ppo", 0.005),
        ("algorithm=ppo cpu_minutes=20", 0.0027),
        ("algorithm=alphazero cpu_minutes=20", 0.0033),
        ("algorithm=distill games=5000", 0.005),
        ("algorithm=distill cpu_minutes=5", 0.002),
        ("algorithm=distill cpu_minutes=20", 0.002),
        ("optim.lr=0.005", 0.005),
        ("optim.name=adam", 0.003),
        ("model.activation=sigmoid", 0.02),
        ("game=hypergammon games=600000", 0.012),
        ("game=hypergammon algorithm=distill", 0.005),
        ("game=hypergammon_2", 0.012),
        ("game=hypergammon_2 games=800000", 0.006),
        ("experiment=champion", 0.003),
    ],
)
def test_a_long_run_takes_a_lower_rate(words, rate):
    assert finished(settings_of(*words.split()), on_gpu=False).settings.optim.lr == rate


@pytest.mark.parametrize("game", game_names())
def test_a_longer_budget_never_gets_smaller_sizes(game):
    found = [sizes_of(f"game={game} games={games}")[:2] for games in (1, 300, 4999, 10_000, 10**5, 10**7)]
    assert all(shorter[0] <= longer[0] and shorter[1] <= longer[1] for shorter, longer in pairwise(found))
    assert found[0][0] < found[-1][0]


@pytest.mark.parametrize(("full", "ramp"), [(100, 40_000), (10, 1200), (60, 7), (1, 50), (7, 1000)])
def test_rounds_grow_and_end_wherever_full_ones_would(full, ramp):
    settings, ends = api.TdSettings(games_per_round=full, ramp_games=ramp), [0]
    while ends[-1] < ramp + 2 * full:
        ends.append(round_end(settings, ends[-1]))
    assert set(range(0, ends[-1], full)) <= set(ends)
    assert ends[1] <= 2
    assert ends[-1] - ends[-2] == full
    assert all(0.4 <= (end - first) / (full * ramp_at(settings, first)) <= 2 for first, end in pairwise(ends))


def test_a_ramp_scales_the_batches_and_the_rate(monkeypatch):
    batches, descend = [], Learner.descend
    monkeypatch.setattr(
        Learner, "descend", lambda self, *given: batches.append(self.batch_size) or descend(self, *given)
    )
    words = ("model.hidden=[8]", "td.games_per_round=20", "optim.batch_size=1000", "optim.schedule=constant")
    train(*QUIET, *words, "td.ramp_games=80", "games=120", "log_every=1", "out=run")
    rates = dict(curves_in("run")["train/learning_rate"])
    assert (batches[0], batches[-1]) == (100, 1000)
    assert (rates[30], rates[120]) == pytest.approx((0.005 * (20 / 80) ** 0.25, 0.005))


def test_a_run_resumes_within_its_ramp_to_the_same_weights():
    words = (*QUIET, "model.hidden=[8]", "games=60", "td.ramp_games=200", "log_every=1")
    train(*words, "out=whole")
    stopped = api.train(settings_of(*words, "out=parts"), callbacks=[lambda event: event.games >= 13], quiet=True)
    assert 13 <= stopped.games < 20
    api.resume("parts", quiet=True)
    assert weights_in("parts") == weights_in("whole")


@pytest.mark.parametrize(
    ("given", "further", "sizes"),
    [((), 10**6, (100, 3072)), ((), 10, (10, 256)), (("td.games_per_round=5", "optim.batch_size=64"), 10**6, (5, 64))],
)
def test_a_longer_extension_outgrows_fitted_sizes_and_keeps_given_ones(given, further, sizes):
    train(*QUIET, "model.hidden=[8]", "games=20", *given, "out=short")
    assert sizes_of(f"extend=short games={further}")[:2] == sizes


def test_a_timed_run_says_if_it_ends_within_its_ramp(rlgames):
    shown = succeeds(rlgames("train", *QUIET, "model.hidden=[8]", "cpu_minutes=0.002", "td.ramp_games=100000"))
    assert "ended within its ramp" in shown


def test_a_second_extension_outgrows_them_too():
    train(*QUIET, "model.hidden=[8]", "games=20", "td.games_per_round=20", "td.ramp_games=10", "out=short")
    train("extend=short", "games=20", "out=more")
    assert sizes_of("extend=more games=1000000")[:2] == (100, 3072)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "least"),
    [
        (("games=3000", "eval.opponents=[pubeval]"), -0.2),
        (("games=2500", "td.target=one_roll", "model.hidden=[32]", "eval.opponents=[pubeval]"), -1.2),
        (("games=10000", "game=connect_four", "eval.opponents=[random]"), 0.9),
    ],
    ids=["backgammon", "one_roll", "connect_four"],
)
def test_a_short_default_run_learns(words, least):
    result = train(*words, "eval.points=2", "eval.games=600", "eval.positions=null", "threads=1", "out=run")
    assert result.objective > least
    assert result.collapse is None
