"""Every game learns and is searched with a network: those on a grid, and a user's own."""

from pathlib import Path

import pytest

import rlgames as library
from experiments.exhaustive import lost_lines
from rlgames import api
from rlgames.folders import read_config
from tests.support import (
    OWN_NIM,
    OWN_PIG,
    fails,
    full_disk,
    refused,
    result_of,
    succeeds,
    train,
    untrained,
    weights_in,
)

pytestmark = pytest.mark.slow

PIG, NIM = f"game={OWN_PIG}", f"game={OWN_NIM}"


def test_the_default_run_never_loses_at_tic_tac_toe(rlgames):
    train("game=tic_tac_toe", "out=run")
    assert lost_lines(library.load("run")) == 0 < lost_lines(library.load(untrained("tic_tac_toe")))
    assert result_of("run")["collapse"] is None
    assert "against random" in succeeds(rlgames("report", "run"))


def test_a_games_defaults_fill_only_the_keys_that_were_left_out(rlgames):
    plain, model, td = api.TrainSettings(game="tic_tac_toe"), api.ModelSettings(hidden=(128, 64, 64)), {"epsilon": 0}
    mixed = api.TrainSettings(game="tic_tac_toe", games=600_000, model=model, td=td)
    assert (plain.games, plain.model.hidden, plain.td.epsilon) == (40_000, (128, 64), 0.8)
    assert (mixed.games, mixed.model.hidden, mixed.td.epsilon) == (600_000, (128, 64, 64), 0)
    assert (mixed.model.encoding, mixed.td.lam) == (plain.model.encoding, plain.td.lam) == ("stones", 0.3)

    Path("mine.yaml").write_text("td: {lam: 0.7}\nlog_every: 2000")  # backgammon's defaults, given by a preset
    words = ("experiment=mine.yaml", "games=10", "eval.players.mcts.simulations=40", "~eval.max_games.mcts")
    succeeds(rlgames("train", "game=tic_tac_toe", *words, "eval.games=2", "eval.every=${games}", "out=run"))
    config = read_config(Path("run"))
    assert (config["td"]["lam"], config["log_every"], config["td"]["epsilon"]) == (0.7, 2000, 0.8)
    assert (config["eval"]["max_games"], config["eval"]["every"]) == ({}, 10)
    assert config["eval"]["players"]["mcts"].items() > {"simulations": 40, "checkpoint": None}.items()


def test_a_short_game_of_ones_own_gets_a_short_opening(rlgames):
    players = (f"player.checkpoint={untrained(OWN_NIM)}", "opponent=network", "opponent.checkpoint=untrained")
    succeeds(rlgames("evaluate", NIM, *players, "games=200", "out=run"))
    result = result_of("run")
    assert (result["random_turns"], result["different_games"]) == (2, 10)  # from 4 to 8 sticks are left, for each side


def test_a_game_with_only_the_first_fields_trains_with_no_config():
    train(NIM, "games=4000", "out=run")
    network = library.load("run", game=OWN_NIM)
    assert (network.equity([[sticks] for sticks in range(1, 9)]) > 0).tolist() == [True, True, True, False] * 2


def test_pig_learns_and_plays_with_every_search(rlgames):
    train(PIG, "games=6000", "eval.every=6000", "eval.opponents=[random]", "td.luck=true", "out=run")
    assert result_of("run")["evaluations"]["random"]["win_rate"]["low"] > 0.6
    for words in ("network", "lookahead", "rollout player.trials=12", "mcts player.simulations=50"):
        match = ("evaluate", PIG, *f"player={words}".split(), "player.checkpoint=run", "games=4")
        succeeds(rlgames(*match, "luck=true", "judge=run"))
    sampling = ("decision_games=4", "decision_trials=4")
    assert "verdict by decisions" in succeeds(rlgames("compare", PIG, "checkpoint=run", "games=8", *sampling))
    with pytest.raises(ValueError, match="which is not built in"):
        library.load("run")


def test_an_own_game_resumes_exactly_and_only_when_it_is_named_again(rlgames):
    words = (PIG, "games=100", "td.games_per_round=20", "checkpoint_every=20", "eval.opponents=[]")
    train(*words, "out=whole")
    with full_disk("broken/state.safetensors", games=60):
        fails(rlgames("train", *words, "out=broken"))
    assert "runs only if you name it" in refused(rlgames("train", "resume=broken"))
    assert "resumed at 40 games" in succeeds(rlgames("train", "resume=broken", f"trust={OWN_PIG}"))
    assert weights_in("broken") == weights_in("whole")
