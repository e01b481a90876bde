"""In money play, ppg has an interval only where the cube lets that cover."""

import math
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom

from rlgames import api
from rlgames.evaluation.matches.play import RESULTS, CubeScores, Scores
from rlgames.evaluation.matches.results import points_a_game
from rlgames.evaluation.matches.runaway import FinalCubes
from rlgames.games.backgammon import GAME
from rlgames.games.stakes import CUBES
from tests.support import position, result_of, succeeds

SOUND = (0.4, 0.48, 0.1, 0.017, 0.0025, 0.0004, 0.0001, 0, 0, 0, 0)  # the shares of games that end on each cube
RUNAWAY = (0.18, 0.51, 0.21, 0.045, 0.025, 0.008, 0.008, 0.004, 0.004, 0.001, 0.005)
RARELY = (0.02, 0.96, 0.0125, 0.006, 0.0005, 0.0005, 0.0001, 0.0001, 0.0001, 0, 0.0002)  # but then it runs far
OF_RESULTS = [0.01, 0.15, 0.54, 0, 0.25, 0.05, 0]
# It redoubles until the cube is at 32, and so never shows how far that could go.
BOLD = """
class Bold:
    def __call__(self, decision):
        return decision.moves[0]

    def double(self, decision):
        return decision.stakes.cube < 32
"""
NO_INTERVAL = {"low": None, "high": None}


@pytest.fixture(autouse=True)
def _own_player(_in_a_scratch_folder):
    Path("mine.py").write_text(BOLD + "\nclass Twin(Bold):\n    pass\n")


@pytest.fixture
def short_games(monkeypatch):
    """A race that is just long enough for five doubles, since players in Python are slow."""
    monkeypatch.setitem(vars(GAME), "start", position({12: 4}, {12: 4}).board)


def drawn(random, values, shares, shape):
    return np.asarray(values)[np.searchsorted(np.cumsum(shares)[:-1], random.random(shape))]


@cache
def estimates(of_cubes, games):
    """Of 1,000 series of games that end on each cube in these shares."""
    random, found = np.random.default_rng(0), []
    for _ in range(1000):
        counts = random.multinomial(games, of_cubes)
        points = random.permutation(CUBES.repeat(counts)) * drawn(random, RESULTS, OF_RESULTS, games)
        tally = CubeScores.empty(0, False)._replace(final_cubes=counts)
        found.append(points_a_game(Scores(points.reshape(-1, 2), None, cube=tally), GAME).estimate())
    return found


@pytest.mark.parametrize("games", [20, 100, 200, 500, 10_000])
@pytest.mark.parametrize("of_cubes", [SOUND, RUNAWAY, RARELY])
def test_the_intervals_that_are_given_cover(of_cubes, games):
    found, truth = estimates(of_cubes, games), (CUBES @ of_cubes) * (RESULTS @ OF_RESULTS)
    given = [each for each in found if each.is_bounded]
    misses = sum(not each.low <= truth <= each.high for each in given)
    assert misses <= binom.ppf(0.999, len(given), 0.05), f"{misses} of {len(given)} miss"
    assert all(each.margin < 10 for each in given)


@pytest.mark.parametrize(("of_cubes", "games"), [(SOUND, 5000), (RUNAWAY, 10_000), ((0.5, 0.5, *[0] * 9), 2000)])
def test_a_series_that_is_long_enough_gets_an_interval(of_cubes, games):
    assert np.mean([each.is_bounded for each in estimates(of_cubes, games)]) > 0.95


def test_the_advice_is_a_series_that_gets_an_interval():
    assert FinalCubes({1: 5, 2: 5}).games_needed == 2000
    assert not FinalCubes({2: 195, 4: 4, 8: 1}).allow_interval
    assert FinalCubes({2: 195, 4: 4, 8: 1}).games_needed == 10_000
    assert FinalCubes({2: 9750, 4: 200, 8: 50}).allow_interval
    assert FinalCubes({2: 180, 4: 10, 8: 10}).games_needed is None


def test_a_short_series_says_how_many_games_to_play(rlgames):
    words = ("player.checkpoint=novice", "opponent=network", "opponent.checkpoint=novice")
    shown = succeeds(rlgames("evaluate", *words, "cube=true", "games=20", "out=short"))
    assert "[no interval]" in shown
    assert "match_length=7" in shown
    assert "games or more" in shown or "More games may" in shown
    assert NO_INTERVAL.items() <= result_of("short")["ppg"].items()
    assert 0 < result_of("short")["win_rate"]["high"] < 1
    assert api.resume_match("short", quiet=True).ppg.high == math.inf


def test_a_player_that_never_doubles_keeps_the_cube_low():
    assert api.evaluate(
        api.EvaluateSettings(player={"name": "network", "checkpoint": "novice"}, cube=True, games=20)
    ).ppg.is_bounded


@pytest.mark.parametrize("rule", ["half_width=5", "better_by=1"])
def test_a_rule_gives_up_on_a_runaway_cube(rlgames, short_games, rule):
    shown = succeeds(rlgames("evaluate", "player=mine.py:Bold", "opponent=mine.py:Twin", "cube=true", rule, "out=run"))
    result = result_of("run")
    assert "Play ended because the cube runs away" in shown
    assert "Play matches, as with match_length=7" in shown
    assert result["games"] < 1000
    assert not result["is_narrow_enough"]
    assert result["test"] is None or result["test"]["verdict"] == "undecided"


def test_a_row_without_an_interval_leaves_its_differences_without_one(rlgames, rendered_figures):
    words = ("players=[random,pubeval,mine.py:Twin]", "opponent=mine.py:Bold", "cube=true", "games=100")
    succeeds(rlgames("compare", *words, "benchmark=null", "out=run"))
    result = result_of("run")
    assert [row["ppg"]["low"] is None for row in result["rows"]] == [False, False, True]
    assert [each["ppg"]["low"] is None for each in result["differences"]] == [False, True, True]
    assert [each["within_noise"] for each in result["differences"]] == [False, None, None]
    assert "have no interval, and so no verdict" in Path("run/table.md").read_text("utf-8")


def test_a_tournament_keeps_its_ratings_and_match_play_its_intervals(rlgames, short_games):
    field = ("tournament", "mine.py:Bold", "mine.py:Twin")
    assert "match_length=7" in succeeds(rlgames(*field, "cube=true", "games=20", "out=money"))
    assert NO_INTERVAL.items() <= result_of("money")["pairs"][0]["ppg"].items()
    assert None not in result_of("money")["ratings"][0]["elo"].values()
    succeeds(rlgames(*field, "match_length=3", "matches=20", "out=matches"))
    assert None not in result_of("matches")["pairs"][0]["ppg"].values()
