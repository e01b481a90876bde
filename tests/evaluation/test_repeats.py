"""Without dice, openings vary by default, and a game that comes again is no new evidence."""

import json
from pathlib import Path

import numpy as np
import pytest

from rlgames import api
from rlgames.evaluation.matches.openings import opening_turns
from rlgames.evaluation.matches.play import Match
from rlgames.evaluation.matches.results import summarise
from rlgames.games import load_game
from rlgames.games.batch import Batch
from rlgames.games.contract import Game
from rlgames.players import Lookahead, Mcts, MonteCarlo, Network, Perfect, Player, Random, Rollout
from rlgames.players.loaded import LoadedPlayers
from tests.stopping import figures_of, stopped_after
from tests.support import ROOT, refused, result_of, succeeds

STORED = ROOT / "tests/stored/format_2_folders"
UNTRAINED, TRAINED = (str(STORED / f"connect_four/checkpoints/games-{games:011}.safetensors") for games in (0, 200))
OWN = "def first(decision):\n    return decision.moves[0]\n\ndef last(decision):\n    return decision.moves[-1]\n"
ALL_RATES, ALL_POINTS = (0, 1), (-1, 1)


@pytest.fixture(autouse=True)
def _own_players(_in_a_scratch_folder):
    Path("mine.py").write_text(OWN)


def ends(estimate):
    return (estimate["low"], estimate["high"]) if isinstance(estimate, dict) else (estimate.low, estimate.high)


def evaluate(game="tic_tac_toe", player="mine.py:first", opponent="mine.py:last", **keys):
    return api.evaluate(api.EvaluateSettings(game=game, player=player, opponent=opponent, **keys), quiet=True)


@pytest.mark.parametrize(
    ("game", "player", "opponent", "turns"),
    [
        ("connect_four", Network(), Lookahead(), 6),
        ("connect_four", Mcts(checkpoint="best"), Rollout(), 6),
        ("tic_tac_toe", Perfect(), "mine.py:first", 3),
        ("connect_four", Network(), Random(), 0),
        ("connect_four", Mcts(), Network(), 0),
        ("tic_tac_toe", MonteCarlo(), Perfect(), 0),
        ("backgammon", Network(), Network(), 0),
    ],
)
def test_openings_vary_where_nothing_else_would(game, player, opponent, turns):
    pairings = [(player, Player.from_value(opponent))]
    assert opening_turns(load_game(game), None, pairings) == turns
    assert opening_turns(load_game(game), 2, pairings) == 2


def test_a_network_that_wins_the_only_pair_is_not_called_a_certain_winner():
    players = {"game": "connect_four", "player": Network(UNTRAINED), "opponent": Network(TRAINED), "games": 1000}
    one_pair, varied = evaluate(**players, random_turns=0), evaluate(**players)
    assert (one_pair.win_rate.mean, one_pair.different_games) == (1, 2)
    assert (ends(one_pair.win_rate), ends(one_pair.ppg)) == (ALL_RATES, ALL_POINTS)
    assert varied.random_turns == 6
    assert varied.different_games > 950
    assert 0.4 < varied.win_rate.low < varied.win_rate.high < 0.6


def test_the_two_games_of_a_pair_share_their_opening():
    assert evaluate(opponent="mine.py:first", games=200).ppg.mean == 0


@pytest.mark.parametrize(("turns", "openings"), [(0, 1), (1, 9), (2, 72), (3, 252)])
def test_openings_that_lead_to_one_position_count_once(turns, openings):
    assert (
        evaluate(player="network", opponent="perfect", random_turns=turns, games=6000).different_games == 2 * openings
    )


def test_more_of_the_same_games_leave_the_interval_as_it_is():
    few, many = (evaluate(random_turns=1, games=games) for games in (400, 4000))
    assert many.ppg.margin == pytest.approx(few.ppg.margin, rel=0.15)
    assert many.win_rate.margin > 0.1


def test_a_player_that_could_sample_and_does_not_has_played_one_pair():
    result = evaluate(
        "connect_four",
        Mcts(checkpoint=TRAINED, simulations=4, solver=False),
        Network(UNTRAINED),
        games=20,
        random_turns=0,
    )
    assert (result.different_games, ends(result.ppg)) == (2, ALL_POINTS)


@pytest.mark.parametrize(("opponent", "turns"), [(Perfect(), 2), (Random(), 0)])
def test_the_intervals_cover_the_mean_over_all_openings(opponent, turns):
    game = load_game("tic_tac_toe")
    player = Player.from_value("mine.py:first")
    loaded = LoadedPlayers.prepare(game, [player, opponent])
    scores = Match(loaded, player, opponent, 0, random_turns=turns).play_pairs(range(6000))
    parts = [
        scores._replace(points=scores.points[pairs], fingerprints=scores.fingerprints[pairs])
        for pairs in np.split(np.arange(6000), 200)
    ]
    estimates = [summarise(part, game).ppg for part in parts]
    assert np.mean([each.low <= scores.points.mean() <= each.high for each in estimates]) >= 0.92


@pytest.mark.parametrize("rule", ["better_by=0.2", "half_width=0.05"])
def test_a_rule_gets_no_answer_from_repeats_and_gives_up(rlgames, rule):
    words = ("game=tic_tac_toe", "player=perfect", "opponent=mine.py:first", "random_turns=1", rule)
    shown = succeeds(rlgames("evaluate", *words, "out=run"))
    result = result_of("run")
    assert "Play ended because the games repeat" in shown
    assert "A larger random_turns gives more different games" in shown
    assert result["different_games"] == 18
    assert result["games"] < 1000
    assert not result["is_narrow_enough"]
    assert result["test"] is None or result["test"]["verdict"] == "undecided"


def test_the_test_decides_from_varied_openings():
    assert evaluate(player="perfect", better_by=0.2).test.verdict == "better"


def compare(**keys):
    rows = {"game": "tic_tac_toe", "players": ["random", "perfect", "mine.py:first"], "opponent": "mine.py:last"}
    return api.compare(api.CompareSettings(**rows, **keys), quiet=True)


def test_all_rows_get_the_openings_that_one_of_them_needs():
    result = compare(games=200)
    assert [row.result.random_turns for row in result.rows] == [3] * 3
    assert result.rows[0].result.ppg == evaluate(player="random", games=200, random_turns=3).ppg


def test_a_difference_rests_on_the_row_with_fewer_different_games():
    result = compare(random_turns=0, half_width=0.2)
    assert [ends(each.ppg) for each in result.differences] == [(-2, 2)] * 3
    assert result.rows[0].result.ppg.margin <= 0.2
    assert result.rows[0].result.games < 1000


def test_a_stopped_match_counts_its_repeats_across_chunks(rlgames, small_chunks):
    words = ("evaluate", "game=tic_tac_toe", "opponent=perfect", "games=40")
    succeeds(rlgames(*words, "out=whole"))
    with stopped_after(2):
        assert rlgames(*words, "threads=2", "out=broken").status == 130
    assert "random_turns is None, not 0" in refused(rlgames("evaluate", "resume=broken", "random_turns=0"))
    succeeds(rlgames("evaluate", "resume=broken"))
    assert figures_of("broken") == figures_of("whole")


def test_an_exact_match_starts_from_the_start():
    for keys in ({}, {"random_turns": 0}):
        assert evaluate(player="network", opponent="perfect", exact=True, **keys).draw_rate.mean == 1


def test_a_stored_result_that_counted_repeats_is_corrected(rlgames):
    result = evaluate(player="network", opponent="perfect", games=100, random_turns=0, out="run")
    stored = result_of("run") | {"win_rate": {"mean": 0.0, "low": 0.0, "high": 0.075}}
    del stored["different_games"]
    Path("run/result.json").write_text(json.dumps(stored))
    assert api.resume_match("run", quiet=True) == result
    assert ends(result_of("run")["win_rate"]) == ALL_RATES


@pytest.mark.slow
def test_a_curve_has_varied_openings_against_an_opponent_that_uses_no_chance(rlgames):
    opponents = ("+eval.players.best.name=network", "eval.opponents=[best,random]", "eval.games=100")
    succeeds(rlgames("train", "game=connect_four", "games=20", "model.hidden=[8]", *opponents, "out=run"))
    last = result_of("run")["evaluations"]
    assert (last["best"]["random_turns"], last["random"]["random_turns"]) == (6, 0)
    assert last["best"]["different_games"] > 90
    assert "random_turns is 6, not 2" in refused(rlgames("train", "resume=run", "eval.random_turns=2"))


@pytest.mark.parametrize("keys", [{"cube": True, "games": 20}, {"match_length": 1, "matches": 20}])
def test_repeats_count_once_with_the_cube_too(monkeypatch, keys):
    """Backgammon, in which every roll is the same, stands in for a game with a cube and no dice."""
    monkeypatch.setattr(Batch, "chances", lambda _, dice, turn: np.full(len(dice), 1))
    monkeypatch.setattr(Game, "has_dice", False)
    result = evaluate("backgammon", "pubeval", "pubeval", random_turns=0, **keys)
    assert (result.different_games, ends(result.match_win_rate or result.win_rate)) == (2, ALL_RATES)
