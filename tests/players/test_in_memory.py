"""Players whose network is a module in memory."""

import copy
import gc
import pickle
import weakref
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml

import rlgames
from rlgames import api
from rlgames.envs import gym_env
from rlgames.errors import InputError
from rlgames.games.backgammon import GAME
from rlgames.models.checkpoint import digest_of, load_network
from rlgames.players import Lookahead, Mcts, Network, Player, Rollout
from rlgames.players.loaded import LoadedPlayers
from tests import own
from tests.shortcuts import unrendered_figures
from tests.stopping import stopped_after
from tests.support import TINY, played_positions, result_of, settings_of

__all__ = ["unrendered_figures"]


def small(seed=0, **keys):
    return rlgames.new_model(hidden=[8], seed=seed, **keys)


def learn(module):
    """As an optimiser does it, in place."""
    module.load_state_dict(small(seed=99, game=module.game).state_dict())


def equities(player):
    states, rolls = played_positions()
    return rlgames.decide(player, states[:60:20], events=rolls[:60:20]).equities


KINDS = {
    "network": Network,
    "lookahead": lambda checkpoint: Lookahead(checkpoint, plies=1),
    "rollout": lambda checkpoint: Rollout(checkpoint, 2, 4, 3, filter_plies=0),
    "base": lambda checkpoint: Rollout(base=Network(checkpoint), candidates=2, trials=4, truncate=3, filter_plies=0),
    "mcts": lambda checkpoint: Mcts(20, checkpoint=checkpoint),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_module_plays_as_its_file_does_also_after_it_has_learnt(kind):
    player = KINDS[kind](module := small())
    for file in ("before", "after"):
        rlgames.save(module, file)
        np.testing.assert_equal(equities(player), equities(KINDS[kind](file)))
        learn(module)
    assert not np.array_equal(equities(player), equities(KINDS[kind]("before")), equal_nan=True)


def test_a_loaded_network_has_the_very_weights_of_its_file():
    network = rlgames.load("novice")
    loaded = LoadedPlayers.prepare("backgammon", [Network(network), Lookahead(network.module), Network("novice")])
    assert list(loaded.digests.values()) == [digest_of(load_network("novice"))] * 2
    np.testing.assert_equal(equities(network), equities(Network("novice")))


def test_a_module_brings_its_game_and_keeps_its_mode():
    module = small(game="tic_tac_toe").train()
    assert rlgames.decide(Lookahead(module), ["1425"]).equities.max() == 1
    assert rlgames.self_play("random", 2, opponent=module).done.sum() == 2
    assert module.training
    with pytest.raises(InputError, match="the module is for tic_tac_toe, and the game is connect_four"):
        rlgames.decide(module, ["44"], game="connect_four")


def test_the_code_of_a_module_is_among_what_a_resumed_run_must_trust():
    loaded = LoadedPlayers.prepare("backgammon", [Network(small(encoding=own.counts))])
    assert loaded.named_code == ["tests.own:counts"]


def test_labels_tell_modules_apart_and_settings_keep_them():
    module = small()
    first_label, player = Lookahead(module).label, Lookahead(module)
    assert first_label == player.label != Lookahead(copy.deepcopy(module)).label
    for same in (Player.from_dict(player.to_dict()), copy.deepcopy(player), player.stand_in):
        assert same.checkpoint.network is module


def test_a_pickled_player_brings_a_copy_under_another_name():
    player = Network(module := small())
    twin, before = pickle.loads(pickle.dumps(player)), equities(player)
    learn(module)
    assert twin.label != player.label
    np.testing.assert_equal(equities(twin), before)


def test_a_name_keeps_no_module_alive_once_its_players_are_gone():
    module = weakref.ref(Network(small()).checkpoint.network)
    gc.collect()
    assert module() is None


def test_the_name_alone_is_refused_with_the_way_out():
    stored = yaml.safe_load(yaml.safe_dump(Network(module := small()).to_dict()))
    equities(module)  # which is now among the players that are kept loaded
    with pytest.raises(InputError, match=f"a module in another program's memory.*{stored['checkpoint']}.safetensors"):
        equities(stored)


def with_other_activation(module):
    module.body.forward = lambda inputs: module.body.layers[1](module.body.layers[0](inputs).sin())
    return module


def with_nan(module):
    module.body.layers[0].bias.data[0] = torch.nan
    return module


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda module: module.body, "not a Mlp. For layers of your own"),
        (lambda module: module.double(), "have been changed"),
        (with_other_activation, "have been changed"),
        (with_nan, "not all finite"),
    ],
)
def test_a_module_that_no_checkpoint_could_hold_is_refused(spoil, cause):
    with pytest.raises(InputError, match=cause):
        equities(Network(spoil(small())))


def test_a_gymnasium_opponent_follows_its_module_from_the_next_game():
    def game(env):
        seen = [env.reset(seed=0)[0], *(env.step(0)[0] for _ in range(5))]
        return np.array(seen)

    env = gym_env(opponent=(module := small()))
    before = game(env)
    learn(module)
    assert not np.array_equal(game(env), before)
    assert np.array_equal(game(env), game(gym_env(opponent=small(seed=99))))


def test_a_run_against_a_module_resumes_from_the_copy_in_its_folder():
    api.train(settings_of(*TINY, "games=20", "out=run").changed({"td.opponent": small()}), quiet=True)
    (kept,) = Path("run/networks").iterdir()
    assert digest_of(load_network(str(kept))) == digest_of(small())
    assert api.resume("run", quiet=True).games == 20


def test_a_match_records_the_weights_that_played_and_resumes_with_them():
    def evaluate(out):
        return api.evaluate(api.EvaluateSettings(player=player, games=1100, out=out), quiet=True)

    player = Network(module := small())
    whole = evaluate("whole")
    with stopped_after(1), pytest.raises(KeyboardInterrupt):
        evaluate("broken")
    learn(module)
    assert api.resume_match("broken", quiet=True).ppg == whole.ppg != evaluate("later").ppg
    assert api.resume_match("broken", {"player.checkpoint": module}, quiet=True).ppg == whole.ppg
    for folder, seed in (("broken", 0), ("later", 99)):
        source = result_of(folder)["checkpoints"][player.checkpoint]
        assert source["weights"] == digest_of(load_network(source["file"])) == digest_of(small(seed))


def test_the_other_commands_take_modules_and_keep_them_apart():
    modules = [small(0), small(1)]
    digests = sorted(map(digest_of, modules))
    results = [
        api.compare(api.CompareSettings(checkpoint=modules, plies=[0], games=2), quiet=True),
        api.compare(api.CompareSettings(players=modules, games=2, decision_games=0), quiet=True),
        api.tournament(api.TournamentSettings(players=modules, games=2), quiet=True),
        api.evaluate(api.EvaluateSettings(player=modules[0], luck=True, judge=modules[1], games=2), quiet=True),
    ]
    for result in results:
        assert (
            sorted(digest_of(load_network(str(file))) for file in Path(result.folder, "networks").iterdir()) == digests
        )
    analysis = api.analyze(api.AnalyzeSettings(player=modules[0], dice=(3, 1)), quiet=True)
    assert analysis.moves[0]["equity"] == pytest.approx(rlgames.decide(modules[0], [GAME.start], (3, 1)).equities.max())
