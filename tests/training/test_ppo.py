from types import SimpleNamespace

import numpy as np
import pytest
import torch

from rlgames.games.options import Options
from rlgames.training.build import build_run
from rlgames.training.samples import as_tensors
from rlgames.training.selfplay.rounds import RoundPlan
from rlgames.training.state import RunState
from tests.support import OWN_PIG, curves_in, refused, result_of, settings_of, succeeds, train

SMALL = ("algorithm=ppo", "model.hidden=[8]", "eval.opponents=[]")


def first_round(*words, games=4):
    """The algorithm, its actor, the samples of some games, and those games."""
    settings = settings_of(*SMALL, *words)
    self_play = build_run(settings).self_play
    runner, plan = RunState.fresh(settings, self_play.loaded).runner, RoundPlan(range(games), 0, 0.5, 0)
    actor = runner.freeze()
    played = self_play.round(plan, "test").play(lambda options: options.sample(actor.log_odds(options)))
    samples = runner.collect(self_play, actor, plan).samples
    learning = self_play.round(plan, "learn")
    return SimpleNamespace(ppo=runner.algorithm, actor=actor, samples=samples, played=played, games=learning)


@pytest.mark.parametrize("algorithm", ["ppo", "alphazero"])
def test_policies_learn_from_returns_less_luck_only_in_the_backgammon_games(algorithm):
    games = ("backgammon", "nackgammon", "hypergammon_2", "connect_four", OWN_PIG)
    takes_luck = [settings_of(f"algorithm={algorithm}", f"game={game}").td.luck for game in games]
    assert takes_luck == [True, True, True, False, False]


@pytest.mark.parametrize("lam", [0, 1])
def test_an_advantage_is_the_moves_gain_less_the_policys_mean_value(lam):
    run = first_round(f"ppo.lam={lam}", "td.luck=false")
    options = Options.of(run.actor.game, run.played.states, run.played.events)
    equities, chances = run.actor.after_equity(options.afterstates), options.softmax(run.actor.log_odds(options))
    gains = run.played.points if lam else run.actor.after_equity(run.played.afterstates)
    np.testing.assert_allclose(
        run.samples["advantages"], gains - np.bincount(options.owners, chances * equities), atol=1e-5
    )


@pytest.mark.parametrize(
    ("log_ratio", "advantage", "moves"), [(0, 1, True), (1, 1, False), (1, -1, True), (-1, -1, False), (-1, 1, True)]
)
def test_the_policy_is_pushed_only_until_its_ratio_is_clipped(log_ratio, advantage, moves):
    run = first_round("ppo.entropy=0")
    batch = as_tensors(run.samples, "cpu")
    batch |= {
        "log_chances": batch["log_chances"] - log_ratio,
        "advantages": torch.full_like(batch["advantages"], advantage),
    }
    run.ppo.loss(batch).backward()
    assert bool(run.ppo.module.pruner.layers[0].weight.grad.any()) == moves


def test_with_unchanged_weights_every_ratio_is_one_in_a_game_with_mirror_images(monkeypatch):
    run, shown = first_round("game=connect_four"), []
    monkeypatch.setattr(run.ppo, "descend", lambda samples, games: shown.append(as_tensors(samples, "cpu")))
    run.ppo.learn(run.samples, run.games)
    counts = shown[0]["options"]
    log_chances = run.ppo.log_policy(shown[0])[counts.cumsum(0) - counts + shown[0]["choices"]]
    np.testing.assert_allclose(log_chances.detach(), shown[0]["log_chances"], atol=1e-5)
    assert (shown[0]["afterstates"].numpy() != run.samples["afterstates"]).any()


def test_a_games_last_target_is_that_of_its_afterstate_also_after_a_random_move():
    run = first_round("game=tic_tac_toe", "td.epsilon=1", games=40)
    last = run.played.is_last
    assert (last & run.played.explored).any()
    values = run.actor.after_outcomes(run.samples["afterstates"][last])
    np.testing.assert_allclose(run.samples["targets"][last], values, atol=1e-5)


@pytest.mark.slow
def test_in_pig_it_beats_its_untrained_self(rlgames):
    """Against `random` that would hardly show, since an untrained policy that always holds does well there."""
    train(f"game={OWN_PIG}", "algorithm=ppo", "games=6000", "eval.opponents=[]", "threads=1", "out=run")
    untrained = ("opponent=network", "opponent.checkpoint=run/checkpoints/games-00000000000.safetensors")
    succeeds(rlgames("evaluate", f"game={OWN_PIG}", "player.checkpoint=run", *untrained, "games=8000", "out=match"))
    assert result_of("match")["ppg"]["low"] > 0


@pytest.mark.slow
def test_it_learns_with_its_defaults():
    train(
        "game=tic_tac_toe",
        "algorithm=ppo",
        "games=10000",
        "eval.opponents=[random]",
        "eval.games=4000",
        "eval.points=2",
        "threads=1",
        "out=run",
    )
    first, *_, last = result_of("run")["matches"]
    assert last["ppg"]["low"] > first["ppg"]["high"]
    assert {"train/entropy", "train/clipped"} <= curves_in("run").keys()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("ppo.clip=0.1",), "is for algorithm=ppo"),
        ((*SMALL, "td.temperature=0.1"), "ppo draws from its policy"),
        ((*SMALL, "model.policy=false"), "needs a network with a policy"),
    ],
)
def test_what_does_not_fit_is_refused_by_name(rlgames, words, message):
    assert message in refused(rlgames("train", *words))
