"""What a run does with a GPU, on a stand-in that keeps CUDA's rules."""

import numpy as np
import pytest
import torch

from rlgames import api, new_model, save
from rlgames.models.checkpoint import load_network
from rlgames.models.stored import seeded
from rlgames.settings import merged
from rlgames.training.algorithm_runner import AlgorithmRunner
from rlgames.training.build import build_run
from rlgames.training.devices import backend_for
from rlgames.training.selfplay.rounds import RoundPlan
from rlgames.training.start import finished
from tests.stand_in_gpu import stand_in_gpu
from tests.support import fails, result_of, succeeds

SMALL = ("model.hidden=[8]", "games=12", "td.games_per_round=4", "eval.games=4", "eval.opponents=[pubeval]")
LARGE_ROUNDS = {"td.games_per_round": 2048, "td.games_at_once": 16_384}
CHAMPION = {"model.hidden": [384, 192, 128], "model.pruner": 64, "td.luck": True}


@pytest.fixture
def counts():
    with stand_in_gpu() as counts:
        yield counts


def settings_of(keys):
    return finished(api.TrainSettings.from_dict(merged({"eval": {"opponents": []}}, keys))).settings


def test_the_stand_in_refuses_what_cuda_does(counts):
    on_gpu = torch.ones(3, device="cuda")
    with pytest.raises(RuntimeError, match="both cuda:0 and cpu"):
        on_gpu + torch.ones(3)
    with pytest.raises(TypeError, match="numpy cannot see"):
        np.asarray(on_gpu * 2)
    counts.clear()
    assert (on_gpu + on_gpu).cpu().tolist() == [2, 2, 2]
    assert counts == {"launches": 1, "bytes": 36, "waits": 1}


@pytest.mark.usefixtures("counts")
@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({}, None),
        ({"experiment": "sprint"}, None),
        (LARGE_ROUNDS | {"td.luck": True, "td.rivals": 60}, None),
        ({"game": "connect_four", "model.body": "resnet"}, None),
        ({"evaluator": "torch"}, None),
        ({"games": 20_000, "model.hidden": [2048, 2048]}, None),
        ({"td.games_per_round": 100}, "slower at this run's sizes"),
        ({"games": 20_000}, "slower at this run's sizes"),
        ({"games": 20_000, "evaluator": "torch"}, "slower at this run's sizes"),
        ({"td.games_per_round": 100, "td.games_at_once": 800}, "slower at this run's sizes"),
        (LARGE_ROUNDS | {"minutes": 0.1}, "so short a run"),
        ({"cpu_minutes": 60}, "cpu_minutes would not count a GPU's time"),
        ({"cpu_minutes": 60, "evaluator": "torch"}, "cpu_minutes would not count a GPU's time"),
        ({"experiment": "td_gammon"}, "this algorithm runs only there"),
        ({"game": "rlgames.examples.pig:PIG"}, "has no moves in torch"),
        ({"game": "tic_tac_toe", "algorithm": "rlgames.examples.q_learning:QLearning"}, "cannot stay on the GPU"),
        ({"td.epsilon": 0.1}, "td.epsilon needs whole games"),
        ({"game": "connect_four"}, "connect_four has no moves in torch"),
    ],
)
def test_auto_takes_the_gpu_only_for_work_that_it_wins(keys, cause):
    backend = backend_for(settings_of(keys))
    assert backend.device == ("cpu" if cause else "cuda")
    assert cause in backend.notice if cause else not backend.notice


@pytest.mark.usefixtures("counts")
def test_auto_names_the_missing_compiler(monkeypatch):
    with monkeypatch.context() as patches:
        patches.setattr("rlgames.training.selfplay.ways.has_gpu_compiler", lambda: False)
        assert "need numba-cuda" in backend_for(settings_of(LARGE_ROUNDS)).notice


@pytest.mark.parametrize(
    ("words", "place"),
    [
        (("td.games_at_once=6",), "device"),
        (("td.games_at_once=6", "td.luck=true", "td.rivals=60", "model.pruner=8", "td.replay=2", "games=8"), "device"),
        (("td.epsilon=0.1", "games=4"), "host"),
    ],
)
@pytest.mark.slow
def test_a_whole_run_keeps_cudas_rules_and_plays_its_matches_on_the_cpu(rlgames, counts, monkeypatch, words, place):
    monkeypatch.setitem(vars(load_network("novice").game), "max_turns", 12)
    monkeypatch.setattr("rlgames.models.torch_evaluator.TorchEvaluator.best_by_points", None)  # as matches would call
    assert "Its matches play on the CPU" in succeeds(rlgames("train", *SMALL, "device=cuda", *words, "out=run"))
    result = result_of("run")
    assert [result[key] for key in ("device", "evaluator", "self_play")] == ["cuda", "torch", place]
    assert result["matches"]
    assert counts["launches"] > 100


def test_players_that_can_run_fused_stay_on_the_cpu_unless_the_gpu_is_named(rlgames, counts):
    shown = succeeds(rlgames("analyze", "dice=31", "out=auto"))
    assert "device=auto uses the CPU, since the fused evaluator is faster there than the GPU." in shown
    assert not counts.total()
    succeeds(rlgames("analyze", "dice=31", "device=cuda", "out=named"))
    assert counts["launches"]
    assert [result_of(folder)["device"] for folder in ("auto", "named")] == ["cpu", "cuda"]


@pytest.mark.usefixtures("counts")
def test_a_small_player_that_needs_torch_stays_on_the_cpu(rlgames):
    save(new_model(game="tic_tac_toe", body="resnet", hidden=[4], seed=0), "resnet.safetensors")
    shown = succeeds(rlgames("analyze", "game=tic_tac_toe", "player=network", "player.checkpoint=resnet.safetensors"))
    assert "device=auto uses the CPU, since a GPU would be slower with so small a network." in shown


@pytest.mark.usefixtures("counts")
def test_a_users_code_has_the_gpus_generator_seeded():
    generator = torch.cuda.default_generators[0].manual_seed(1)
    with seeded(2, "cuda"):
        assert generator.initial_seed() == 2
    assert generator.initial_seed() == 1


@pytest.mark.slow
def test_a_series_that_auto_has_split_between_devices_resumes_so(rlgames):
    save(new_model(game="tic_tac_toe", body="resnet", hidden=[64], seed=0), "resnet.safetensors")
    words = ("game=tic_tac_toe", "opponent=network", "opponent.checkpoint=resnet.safetensors", "games=4")
    with stand_in_gpu():
        for shown in (succeeds(rlgames("evaluate", *words, "out=run")), succeeds(rlgames("evaluate", "resume=run"))):
            assert "Device: cuda. Evaluator: fused and torch." in shown


@pytest.mark.usefixtures("counts")
@pytest.mark.parametrize("wrong", [0, np.nan])
def test_a_gpu_whose_values_are_not_the_cpus_stops_the_run_before_it_begins(rlgames, monkeypatch, tmp_path, wrong):
    monkeypatch.setattr("rlgames.models.fused.on_device.settle_outcomes", lambda *given: given[-2].fill_(wrong))
    message = fails(rlgames("train", *SMALL, "td.games_at_once=6", "device=cuda", "out=run"))
    assert "the values of backgammon on cuda:0 are not those of the CPU" in message
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_the_champions_recipe_moves_under_60_megabytes_a_game(counts):
    """With few slots, the weights that every turn reads count for more than on a GPU. The optimiser is left out."""
    sizes = {"td.games_at_once": 64, "optim.batch_size": 2**20, "optim.name": "sgd", "optim.lr": 1e-9}
    settings, self_play, _ = build_run(settings_of(CHAMPION | sizes | {"device": "cuda"}))
    runner = AlgorithmRunner(settings, self_play.loaded, load_network("best_1"))
    actor, plan = runner.freeze(), RoundPlan(range(64), 0.0, 0.7, 1e-9, is_last=True)
    counts.clear()
    collected = runner.collect(self_play, actor, plan)
    runner.learn(self_play, collected.samples, plan)
    assert 20e6 < counts["bytes"] / 64 < 60e6


@pytest.mark.parametrize(("keys", "launches", "waits"), [({}, 110, 3), (CHAMPION, 240, 7)])
def test_a_turn_takes_few_launches_and_waits(counts, keys, launches, waits):
    """A GPU does a turn of 16,384 games in a few milliseconds, and each launch costs the host some microseconds."""
    settings, self_play, _ = build_run(settings_of(keys | {"td.games_at_once": 2, "device": "cuda"}))
    runner = AlgorithmRunner(settings, self_play.loaded, load_network("best_1" if keys else "novice"))
    actor = runner.freeze()
    counts.clear()
    turns = len(runner.collect(self_play, actor, RoundPlan(range(1), 0.0, 0.7, 0.0, is_last=True)).samples["targets"])
    assert turns > 30
    assert counts["launches"] / turns < launches
    assert counts["waits"] / turns < waits
