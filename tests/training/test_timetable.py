"""When a run's matches are played, and how large they are."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from rlgames import api
from rlgames.evaluation.history import History
from rlgames.games import load_game
from rlgames.training.budget import Budget
from rlgames.training.monitoring.timetable import exact_stride, match_schedule
from rlgames.training.state import Progress


def matches_of(label="pubeval", seconds_a_game=0.001, **keys):
    """The steps and sizes of a run's matches with one opponent. No game is played."""
    settings, progress, latest, matches = api.TrainSettings(**keys), Progress(), None, []
    budget = Budget(settings, SimpleNamespace(progress=progress, history=History()))
    schedule = match_schedule(settings, label)
    while True:
        if budget.is_point_due(latest, schedule.stride):
            latest = budget.place()
            matches.append((progress.games, schedule.last_games if budget.spent == 1 else schedule.games))
        if budget.spent == 1:
            return matches
        progress.games = min(progress.games + settings.td.games_per_round, settings.games or 10**9)
        progress.wall_seconds = progress.games * seconds_a_game


def steps_of(**keys):
    return [step for step, _ in matches_of(**keys)]


@pytest.mark.parametrize(
    "keys",
    [
        {"games": 5000},
        {"games": 30_000},
        {"games": 5_000_000},
        {"minutes": 0.34},
        {"games": 5000, "game": "tic_tac_toe", "label": "random"},
        {"games": 3000, "td": {"luck": True}, "model": {"hidden": [384, 192]}},
        {"games": 30_000, "eval": {"games": 100}},
    ],
    ids=str,
)
def test_a_run_of_5000_games_or_20_seconds_gets_25_points(keys):
    assert len(matches_of(**keys)) == 25


def test_a_brief_run_is_measured_at_its_ends_unless_it_is_given_other_points():
    assert steps_of(games=1000) == [0, 1000]
    assert steps_of(games=1000, eval={"points": 3}) == [0, 500, 1000]


def test_given_keys_keep_their_meaning():
    assert matches_of(games=30_000, eval={"every": 25_000}) == [(0, 4000), (25_000, 4000), (30_000, 4000)]
    assert [games for _, games in matches_of(games=30_000, eval={"games": 4000})] == [4000] * 4
    assert steps_of(games=400, eval={"points": 3, "games": 2}) == [0, 200, 400]
    copied = replace(settings := api.TrainSettings(games=400), eval=replace(settings.eval, every=100))
    assert (copied.eval.points, copied.eval.max_share) == (None, None)


def test_matches_follow_the_budget_and_the_share():
    assert matches_of() == [(step, 4000) for step in range(0, 600_001, 25_000)]
    assert [games for _, games in matches_of(games=60_000)] == [400] * 24 + [4000]
    assert [games for _, games in matches_of(games=60_000, eval={"max_share": 0.1})] == [200] * 24 + [3000]


def test_matches_are_smaller_beside_the_self_play_of_a_gpu():
    assert [games for _, games in matches_of(td={"games_at_once": 16_384})] == [200] * 24 + [3000]


def test_a_budget_in_minutes_has_the_same_sizes_on_a_slower_machine():
    quick, slow = (matches_of(minutes=1, seconds_a_game=seconds) for seconds in (0.001, 0.01))
    assert quick[-1][0] == 10 * slow[-1][0]
    assert [games for _, games in quick] == [games for _, games in slow]


def test_a_slow_opponent_is_played_as_often_as_the_budget_affords():
    assert matches_of("mcts", games=5000) == [(5000, 4)]
    assert matches_of("mcts", games=30_000) == [(0, 10), (15_000, 10), (30_000, 20)]


def test_the_first_opponent_has_a_full_curve_even_if_it_is_slow():
    assert len(matches_of("mcts", game="tic_tac_toe", games=8000, eval={"opponents": ["mcts"]})) == 25


@pytest.mark.parametrize(
    ("game", "keys", "stride"),
    [
        ("hypergammon_1", {}, 1),
        ("hypergammon_2", {}, 4),
        ("hypergammon_2", {"games": 800_000}, 1),
        ("hypergammon_2", {"games": 5000, "eval": {"games": 2}}, 1),
        ("hypergammon", {}, None),
        ("tic_tac_toe", {}, 4),
    ],
)
def test_a_run_passes_over_the_exact_points_that_it_cannot_afford(game, keys, stride):
    assert exact_stride(api.TrainSettings(game=game, **keys), load_game(game)) == stride
