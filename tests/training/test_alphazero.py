from functools import partial
from pathlib import Path

import numpy as np
import pytest

import rlgames as library
from experiments.exhaustive import lost_lines
from rlgames.errors import InputError
from rlgames.games import load_game
from rlgames.games.options import Options
from rlgames.search.puct import Forest
from rlgames.training.algorithms.td import luck_in
from rlgames.training.build import build_run
from rlgames.training.selfplay.rounds import RoundPlan
from rlgames.training.settings import TrainSettings
from rlgames.training.start import finished
from rlgames.training.state import RunState
from tests.processes import all_succeed
from tests.ranks import ranks
from tests.support import (
    DEVICES,
    OWN_PIG,
    curves_in,
    fails,
    full_disk,
    games_of,
    refused,
    result_of,
    settings_of,
    succeeds,
    train,
    weights_in,
)

pytestmark = pytest.mark.slow

GAME = load_game("connect_four")
SMALL = ("game=connect_four", "algorithm=alphazero", "model.hidden=[16]", "td.games_per_round=20", "eval.opponents=[]")


def test_a_policys_notes_come_back_row_by_row_and_games_open_with_random_moves():
    def first_column(options):
        return library.Noted(
            np.zeros(len(options.states), int), np.column_stack([options.states, options.counts * 0 + options.turn])
        )

    played = games_of(GAME, 0, range(300), random_turns=3).play(first_column)
    assert np.array_equal(played.notes, np.column_stack([played.states, played.turn]))
    shares = [played.explored[played.turn == turn].mean() for turn in range(4)]
    assert shares == pytest.approx(np.array([3, 2, 1, 0]) / 4 * 6 / 7, abs=0.08)


@pytest.mark.parametrize("root", ["puct", "gumbel"])
def test_it_never_loses_at_tic_tac_toe(root):
    train("game=tic_tac_toe", "algorithm=alphazero", f"alphazero.root={root}", "out=run")
    assert lost_lines(library.load("run")) == 0
    assert lost_lines(library.load("run/checkpoints/games-00000000000.safetensors")) > 0
    assert result_of("run")["exact"][-1]["loss"] == 0
    assert {"train/policy_loss", "train/value_loss"} <= curves_in("run").keys()


@pytest.mark.parametrize("root", ["puct", "gumbel"])
def test_it_learns_a_game_with_dice(root):
    words = ("game=hypergammon_2", "algorithm=alphazero", f"alphazero.root={root}", "alphazero.simulations=4")
    train(*words, "games=1000", "eval.exact=false", "eval.games=4000", "eval.points=2", "threads=1", "out=run")
    first, *_, last = result_of("run")["matches"]
    assert last["ppg"]["low"] > first["ppg"]["high"]


def test_in_a_users_game_with_dice_it_learns_to_roll_on_with_little_to_lose():
    train(f"game={OWN_PIG}", "algorithm=alphazero", "games=600", "eval.opponents=[]", "threads=1", "out=run")
    states = np.array([[score, 20, 0, 0] for score in (0, 10, 20)])
    options = Options.of(load_game(OWN_PIG), states, np.ones(3, np.int64))
    chances = options.softmax(library.load("run", game=OWN_PIG).log_odds(options))
    assert chances[options.moves == 2].min() > 0.8


@pytest.mark.parametrize(
    "words", [("alphazero.root=puct",), ("model.body=resnet", "model.hidden=[4]", "optim.name=adam")]
)
def test_it_resumes_exactly(rlgames, words):
    words = (*SMALL, *words, "games=60", "checkpoint_every=20", "threads=1")
    train(*words, "out=whole")
    with full_disk("state.safetensors", games=40):
        fails(rlgames("train", *words, "out=broken"))
    assert "resumed at 20 games" in succeeds(rlgames("train", "resume=broken"))
    assert weights_in("broken") == weights_in("whole")
    player = ("player=mcts", "player.simulations=9", "player.checkpoint=whole")
    succeeds(rlgames("evaluate", "game=connect_four", *player, "games=2"))


def test_threads_and_ranks_learn_what_one_thread_does():
    words = (*SMALL, "td.games_per_round=250", "games=750")
    train(*words, "threads=1", "out=one")
    train(*words, "threads=2", "out=two")
    with ranks(2, *words, "threads=1", "out=shared") as processes:
        all_succeed(processes)
    assert weights_in("one") == weights_in("two") == weights_in("shared")


@pytest.mark.parametrize("device", DEVICES)
def test_it_runs_on_a_device_and_against_an_opponent(rlgames, device):
    words = (*SMALL, "games=40", f"device={device}", "evaluator=torch", "td.opponent=random", "out=run")
    assert "takes the host loop" in succeeds(rlgames("train", *words))
    assert weights_in("run") != weights_in("run/checkpoints/games-00000000000.safetensors")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("algorithm=alphazero", f"game={OWN_PIG}", "model.pruner=0"), "a policy in pig scores afterstates"),
        ((*SMALL, "alphazero.root=puct", "alphazero.value_scale=1"), "is for root=gumbel"),
        (("algorithm=alphazero", f"game={OWN_PIG}", "alphazero.reuse=3"), "needs td.replay"),
        (("algorithm=alphazero", "td.opponent=random"), "td.opponent: with dice"),
        (("algorithm=alphazero", "alphazero.solver=false"), "proves nothing in a game with dice"),
        (("algorithm=alphazero", "alphazero.exploration=3"), "only with over 2 simulations"),
        ((*SMALL, "td.temperature=0.1"), "Give alphazero.temperature"),
        ((*SMALL, "alphazero.noise=0.5"), "alphazero.noise: is for root=puct"),
        ((*SMALL, "td.games_at_once=8"), "algorithm=alphazero needs whole games"),
        ((*SMALL, "model.policy=false"), "needs a network with a policy"),
        (("game=connect_four", "model.policy=true"), "td learns no policy"),
        (("game=connect_four", "alphazero.simulations=5"), "is for algorithm=alphazero"),
    ],
)
def test_what_does_not_fit_is_refused_by_name(rlgames, words, message):
    assert message in refused(rlgames("train", *words))
    assert not Path("runs").exists()


def test_a_value_network_has_no_policy_to_give():
    with pytest.raises(InputError, match="has no policy"):
        library.load("best", game="tic_tac_toe").policy(load_game("tic_tac_toe").start[None])


def test_another_root_changes_only_the_simulations():
    usual, other = (
        TrainSettings(game="connect_four", algorithm="alphazero", alphazero=given).alphazero.to_dict()
        for given in ({}, {"root": "puct"})
    )
    assert {key for key in usual if usual[key] != other[key]} == {"root", "simulations"}


def searched_by_gumbel(simulations, *words):
    """The options of some early positions, the roots' children after the search, and the log odds to be learnt."""
    words = ("algorithm=alphazero", "model.hidden=[8]", f"alphazero.simulations={simulations}", *words)
    settings = finished(settings_of(*words, "eval.opponents=[]")).settings
    loaded = build_run(settings).self_play.loaded
    runner, played = RunState.fresh(settings, loaded).runner, library.self_play("random", 20, game=settings.game)
    states, events = played.states[played.turn == 2], played.events[played.turn == 2]
    options = Options.of(loaded.game, states, events, np.arange(len(states)))
    forest = Forest.of(runner.freeze().evaluator, options, simulations, 1.25, solver=False)
    _, odds = runner.algorithm._gumbel(forest, options)
    return options, forest.nodes[forest.places_of(options)], odds


def test_sequential_halving_gives_each_phase_a_third_of_the_simulations():
    """Seven moves take three phases: 7 moves share 28 simulations, then 4 do, and then 2."""
    _, moves, _ = searched_by_gumbel(84, "game=connect_four", "alphazero.root=gumbel")
    assert (np.sort(moves["visits"].reshape(-1, 7)) == [4, 4, 4, 11, 11, 25, 25]).all()


def test_a_positions_target_is_free_of_its_own_rolls_luck():
    """At a game's last turn, no later luck is left to subtract."""
    words = ("game=hypergammon_1", "algorithm=alphazero", "model.hidden=[8]", "td.epsilon=0", "eval.opponents=[]")
    plan, targets = RoundPlan(range(6), 0, 0.5, 0), {}
    for luck in ("false", "true"):
        settings = finished(settings_of(*words, f"td.luck={luck}")).settings
        self_play = build_run(settings).self_play
        runner = RunState.fresh(settings, self_play.loaded).runner
        actor, games = runner.freeze(), self_play.round(plan, "collect")
        played = games.record(partial(runner.algorithm._search, actor.evaluator))[0]
        targets[luck] = runner.collect(self_play, actor, plan).samples["targets"][played.is_last]
    own_luck = luck_in(played, actor, settings.td)[played.is_last]
    assert abs(own_luck).max() > 0.01
    np.testing.assert_allclose(targets["false"] - targets["true"], own_luck[:, ::-1], atol=1e-5)
