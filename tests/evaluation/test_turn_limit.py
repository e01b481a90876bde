"""A game that reaches its turn limit is a draw, and is counted."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rlgames import api
from rlgames.compiled.streams import stream
from rlgames.evaluation.matches.play import Match
from rlgames.evaluation.matches.results import points_a_game
from rlgames.games.backgammon import GAME
from rlgames.models.backend import Backend
from rlgames.models.network import ValueNetwork
from rlgames.models.settings import ModelSettings
from rlgames.players import Network, Pubeval, Random
from rlgames.players.loaded import LoadedPlayers
from rlgames.players.simple import RandomAgent
from tests.stopping import figures_of, stopped_after
from tests.support import result_of, succeeds


@pytest.fixture
def limit(monkeypatch):
    return lambda turns: monkeypatch.setitem(vars(GAME), "max_turns", turns)


def test_only_the_games_that_pass_the_limit_are_draws(limit):
    match = Match(LoadedPlayers.prepare("backgammon", []), Pubeval(), Random(), 0, record=True)
    whole = match.play_pairs(range(100))
    lengths = np.array([len(turns) for turns in whole.turns]).reshape(-1, 2)
    limit(turns := int(np.sort(lengths.ravel())[100]))  # some games end on the very last turn
    cut = match.play_pairs(range(100))
    assert np.array_equal(cut.points, np.where(lengths > turns, 0, whole.points))
    assert (whole.cut_off, cut.cut_off) == (0, (lengths > turns).sum())
    assert cut.turns == [each[:turns] for each in whole.turns]


def test_a_real_draw_is_not_cut_off():
    settings = api.EvaluateSettings(game="tic_tac_toe", player=Random(), opponent=Random(), games=100)
    result = api.evaluate(settings, quiet=True)
    assert result.draw_rate.mean > result.cut_off == 0


def test_untrained_networks_that_would_play_for_ever_are_stopped():
    network = ValueNetwork(ModelSettings(hidden=(80,), activation="sigmoid"), stream(45, "weights"))
    loaded = replace(LoadedPlayers.prepare("backgammon", []), evaluators={"new": Backend().freeze(network)})
    scores = Match(loaded, Network("new"), Network("new"), 0, record=True).play_pairs(range(10))
    assert scores.cut_off == sum(len(turns) == GAME.max_turns for turns in scores.turns) > 0


@pytest.mark.slow
def test_luck_adjustment_stays_unbiased(limit):
    """Unequal players make the games that are cut off unlucky ones, so their luck must be kept."""
    limit(50)
    loaded = LoadedPlayers.prepare("backgammon", [Network("novice")])
    truth = Match(loaded, Pubeval(), Random(), 0, "truth").play_pairs(range(5000))
    scores = Match(loaded, Pubeval(), Random(), 0, judge="novice").play_pairs(range(1000))
    assert 0.3 < scores.cut_off / 2000 < 0.7
    assert points_a_game(scores, GAME, adjusted=True).values.mean() == pytest.approx(truth.points.mean(), abs=0.07)
    limit(5)
    assert np.abs(Match(loaded, Pubeval(), Random(), 0, judge="novice").play_pairs(range(9)).luck).sum(axis=2).all()


def test_evaluate_reports_cut_off_games_and_simulations(rlgames, small_chunks, limit, monkeypatch):
    words = ("evaluate", "player=pubeval", "opponent=random", "games=12")
    assert "cut off" not in succeeds(rlgames(*words))
    limit(60)
    monkeypatch.setattr(RandomAgent, "cut_off", 7)  # in each of the three chunks
    with stopped_after(2):
        rlgames(*words, "out=run")
    shown, result = " ".join(rlgames("evaluate", "resume=run").out.split()), result_of("run")
    assert result["cut_off"] == round(12 * result["draw_rate"]["mean"]) > 0
    assert result["simulations_cut_off"] == {"player": 0, "opponent": 21}
    assert f"games cut off {result['cut_off']} simulations cut off, opponent 21" in shown
    assert "after 60 turns is cut off, and counts as a draw" in shown


@pytest.mark.slow
def test_compare_reports_them_for_its_rows_and_its_sample(rlgames, limit, monkeypatch):
    words = (
        "compare",
        "players={a:{name:network},b:{name:random}}",
        "games=6",
        "decision_games=4",
        "decision_trials=2",
    )
    assert "cut off" not in succeeds(rlgames(*words))
    limit(10)  # too few for any game to end
    monkeypatch.setattr(RandomAgent, "cut_off", 7)
    shown, result = succeeds(rlgames(*words, "out=run")), figures_of("run")
    assert [(row["cut_off"], row["simulations_cut_off"]) for row in result["rows"]] == [(6, 0), (6, 7)]
    sample = result["differences"][1]["sample"]
    assert sample["cut_off"] == 4
    assert 0 < sample["trials_cut_off"] <= 4 * 5 * 2 * 2  # games, turns, moves, trials
    for text in (shown, Path("run/table.md").read_text()):
        assert all(part in text for part in ("games cut off", "simulations cut off", "after 10 turns"))
        assert f"4 of those games and {sample['trials_cut_off']} of the trials were cut off" in text
