import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.metadata import SESSION_START_INFO_TAG, parse_session_start_info_plugin_data

from rlgames import api
from rlgames.models.backend import Backend
from rlgames.models.checkpoint import load_network
from rlgames.training.monitoring.periodic import PeriodicEvaluation
from rlgames.training.returns import lambda_returns
from rlgames.training.schedules import lam_at, learning_rate_at
from rlgames.training.selfplay.played import Played
from tests import naive
from tests.support import TINY, curves_in, flipped, points_of, result_of, self_play, weights_in


def turns(games, explored=(), by_opponent=()):
    """A `Played` with just what λ-returns read."""
    rows, is_last = np.arange(len(games)), np.append(np.diff(games) != 0, True)
    flags = {"explored": np.isin(rows, explored), "by_opponent": np.isin(rows, by_opponent)}
    unread = dict.fromkeys(("states", "events", "moves", "afterstates", "best_afterstates", "points"))
    return Played(game=games, turn=rows, done=is_last, truncated=is_last & False, **flags, **unread)


def test_an_exploring_move_cuts_the_return_and_an_opponents_move_passes_it_on():
    values = np.array([[0.5, 0.5], [0.2, 0.8], [0.7, 0.3], [1, 0]])
    wins = [
        lambda_returns(turns([0] * 4, **marked), 0.5, values)[:, 0]
        for marked in ({}, {"explored": [2]}, {"by_opponent": [1, 3]})
    ]
    np.testing.assert_allclose(wins, [[0.575, 0.65, 0, 1], [0.75, 0.3, 0, 1], [0.35, 0.65, 0, 1]], atol=1e-6)


def test_lambda_returns_on_fixed_numbers():
    values = np.array([[0, 0, 0.5, 0.5, 0, 0], [0, 0, 0.2, 0.8, 0, 0], [0, 1, 0, 0, 0, 0]], np.float32)
    expected = [[0, 0.25, 0.6, 0.15, 0, 0], [0, 0, 0, 0, 1, 0], [0, 1, 0, 0, 0, 0]]
    np.testing.assert_allclose(lambda_returns(turns([0] * 3), 0.25, values), expected, atol=1e-6)
    luck = np.array([[0, 0, 0.3, -0.3, 0, 0], [0, 0, -0.1, 0.1, 0, 0], [0, 0.4, -0.4, 0, 0, 0]], np.float32)
    expected = [[0, 0.15, 0.6, 0.25, 0, 0], [0, 0, 0, 0.4, 0.6, 0], [0, 1, 0, 0, 0, 0]]
    np.testing.assert_allclose(lambda_returns(turns([0] * 3), 0.25, values, luck), expected, atol=1e-6)


@pytest.mark.parametrize("lam", [0.0, 0.7, 1.0])
def test_lambda_returns_of_several_games_agree_with_the_naive_twin(lam):
    rng = np.random.default_rng(0)
    values, games = rng.dirichlet(np.ones(6), 60).astype(np.float32), np.sort(rng.integers(4, size=60))
    targets = lambda_returns(turns(games), lam, values)
    for game in range(4):
        np.testing.assert_allclose(targets[games == game], naive.lambda_returns(values[games == game], lam), atol=1e-6)


def test_self_play_at_lambda_one_labels_each_board_with_the_result_for_its_mover():
    evaluator = Backend().freeze(load_network("best"))
    samples = self_play(evaluator, 3, range(1), 1.0)
    assert not points_of(samples.after).any()
    assert samples.targets[-1, 3:].sum() == 1  # the last to move before the winner lost
    assert flipped(samples.after)[-1, 0] >= 11
    assert np.array_equal(samples.targets[:-1], samples.targets[1:, ::-1])


@pytest.mark.parametrize(("name", "luck"), [("novice", False), ("best", True)])
def test_self_play_does_not_depend_on_how_games_are_shared_out(name, luck):
    evaluator = Backend().freeze(load_network(name))
    whole = self_play(evaluator, 3, range(10), 0.5, luck)
    parts = [self_play(evaluator, 3, numbers, 0.5, luck) for numbers in (range(3), range(3, 10))]
    assert np.array_equal(whole.after, np.concatenate([part.after for part in parts]))
    assert np.array_equal(whole.targets, np.concatenate([part.targets for part in parts]))


@pytest.mark.parametrize(
    ("schedule", "rates"), [("linear", [1, 0.775, 0.1]), ("cosine", [1, 0.8682, 0.1]), ("constant", [1, 1, 1])]
)
def test_learning_rate_schedules(schedule, rates):
    settings = api.OptimSettings(lr=1, schedule=schedule, final_fraction=0.1)
    assert [learning_rate_at(settings, spent) for spent in (0, 0.25, 1)] == pytest.approx(rates, abs=1e-4)


def test_a_warm_up_rises_to_the_schedule():
    settings = api.OptimSettings(lr=1, final_fraction=0, warm_up=0.2)
    rates = [learning_rate_at(settings, spent) for spent in (0, 0.1, 0.2, 0.5)]
    assert rates == pytest.approx([0.01, 0.505 * 0.9, 0.8, 0.5])


def test_lambda_has_the_same_schedules():
    assert lam_at(api.TdSettings(lam=0.9, schedule="constant"), 0.75) == 0.9
    assert lam_at(api.TdSettings(lam=0.8, final_fraction=0.25), 0.5) == pytest.approx(0.5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("device", "evaluator"), [("cpu", "fused"), pytest.param("cuda", "torch", marks=pytest.mark.gpu)]
)
def test_training_learns(rlgames, device, evaluator):
    words = (
        "games=4000",
        "model.hidden=40",
        "eval.games=400",
        "eval.opponents=[pubeval]",
        "optim.batch_size=512",
        "td.games_per_round=50",
    )
    status, shown, _ = rlgames("train", *words, f"device={device}", f"evaluator={evaluator}", "out=run")
    first, last = curves_in("run")["eval/pubeval/win_rate"]
    assert status == 0
    assert f"Device: {device}. Evaluator: {evaluator}." in shown
    assert first[1] < 0.1 < 0.25 < last[1]


@pytest.mark.slow
def test_training_takes_the_same_course_on_both_evaluators(rlgames):
    for evaluator in ("fused", "torch"):
        words = ("init=novice", "optim.name=sgd", "optim.lr=0.1", "games=120", f"evaluator={evaluator}")
        status, shown, _ = rlgames("train", *TINY[1:], *words, f"out={evaluator}")
        assert (status, f"Evaluator: {evaluator}." in shown) == (0, True)
    start, fused, torch = (load_network(name).body.layers[0].weight for name in ("novice", "fused", "torch"))
    assert (fused - torch).norm() < 0.2 * (fused - start).norm()


def test_a_run_leaves_its_record(rlgames):
    words = (
        "games=210",
        "eval.every=100",
        "eval.opponents=[pubeval,random,mcts]",
        "eval.stride.mcts=2",
        "td.lam=0.8",
        "td.final_fraction=0",
    )
    status, shown, _ = rlgames("train", *TINY, *words, "checkpoint_every=100")
    (folder,) = Path("runs/train").iterdir()
    result, curves = result_of(folder), curves_in(folder)
    assert (status, result["games"], result["finished"]) == (0, 210, True)
    assert result["checkpoint"] in shown
    assert f"tensorboard --logdir {folder}" in shown
    assert weights_in(result["checkpoint"]) == weights_in(folder)
    assert [int(path.stem[6:]) for path in sorted(folder.glob("checkpoints/*"))] == [0, 100, 200, 210]
    assert yaml.safe_load((folder / "config.yaml").read_text())["td"]["lam"] == 0.8
    assert '"torch"' in (folder / "versions.json").read_text()

    for tag in ("pubeval/win_rate", "pubeval/ppg", "pubeval/ppg_low", "random/win_rate_high", "random/cpu_seconds"):
        assert [step for step, _ in curves[f"eval/{tag}"]] == [0, 100, 200, 210]
    for tag in ("win_rate", "ppg", "cpu_seconds", "opponent_cpu_seconds"):
        assert [step for step, _ in curves[f"eval/mcts/{tag}"]] == [0, 200, 210]
    for tag in ("time/cpu_seconds", "time/games_per_second", "train/loss", "train/learning_rate"):
        assert [step for step, _ in curves[tag]] == [40, 80, 120, 160, 200, 210]
    assert curves["time/cpu_seconds"][-1][1] == pytest.approx(result["cpu_seconds"])
    assert curves["train/lambda"][-1][1] == pytest.approx(0.8 * 10 / 210)
    record = EventAccumulator(str(folder)).Reload().PluginTagToContent("hparams")[SESSION_START_INFO_TAG]
    assert parse_session_start_info_plugin_data(record).hparams["td.lam"].number_value == 0.8


def test_a_budget_in_minutes_drives_the_schedules(rlgames):
    assert rlgames("train", *TINY, "minutes=0.03", "out=run").status == 0
    rates = [rate for _, rate in curves_in("run")["train/learning_rate"]]
    assert result_of("run")["wall_seconds"] >= 1.8
    assert rates == sorted(rates, reverse=True)
    assert rates[-1] < rates[0] / 2


@pytest.mark.slow
def test_weights_follow_the_learning_settings_and_nothing_else(rlgames):
    def trained(*words):
        name = f"run{len(list(Path().iterdir()))}"
        assert rlgames("train", *TINY, "games=100", "threads=1", *words, f"out={name}").status == 0
        return weights_in(name)

    plain = trained()
    assert trained("eval.opponents=[]", "checkpoint_every=20", "threads=2") == plain
    for word in (
        "seed=1",
        "td.lam=0.1",
        "td.schedule=constant",
        "optim.betas=[0.5,0.9]",
        "td.games_per_round=10",
        "td.luck=true",
        "optim.equity_weight=1",
        "model.activation=tanh",
        "optim.name=adam",
        "optim.name=sgd",
        "optim.lr=0.001",
        "optim.schedule=cosine",
        "optim.weight_decay=0",
        "optim.batch_size=100",
    ):
        assert trained(word) != plain, word


@pytest.mark.parametrize("optimiser", ["soap", "adam", "sgd"])
def test_a_diverging_run_stops_and_keeps_a_good_checkpoint(rlgames, optimiser):
    words = ("games=2000", "optim.lr=1e9", f"optim.name={optimiser}", "checkpoint_every=20", "out=run")
    status, _, message = rlgames("train", *TINY, *words)
    assert status == 1
    assert "diverged" in message
    *earlier, last = sorted(Path("run/checkpoints").iterdir())
    assert (f"last good checkpoint is {last}" in message) == bool(earlier), message  # game 0's has learnt nothing
    assert max(weights.abs().max() for weights in load_network(str(last)).parameters()) < 10
    assert not Path("run/result.json").exists()


@pytest.mark.parametrize("seed", range(3))
def test_a_heavy_equity_term_is_no_divergence(rlgames, seed):
    words = ("optim.equity_weight=20", "td.lam=1", "td.schedule=constant", "td.games_per_round=10", "model.hidden=[16]")
    assert rlgames("train", *words, "games=200", "eval.opponents=[]", f"seed={seed}").status == 0


def test_minutes_that_run_out_during_a_match_still_end_the_run(rlgames, monkeypatch):
    play = PeriodicEvaluation._play

    def slow_second_match(self, label, learner, stop):
        time.sleep(1.5 * (self._progress.games == 20 and label == "pubeval"))
        return play(self, label, learner, stop)

    monkeypatch.setattr(PeriodicEvaluation, "_play", slow_second_match)
    words = ("minutes=0.025", "eval.every=20", "eval.opponents=[pubeval,random]", "+eval.stride.random=9", "out=run")
    status, shown, _ = rlgames("train", *TINY, *words)
    curves, games = curves_in("run"), result_of("run")["games"]
    assert (status, "Stopped" in shown) == (0, False)
    assert curves["train/loss"][-1][0] == curves["eval/random/ppg"][-1][0] == games


@pytest.mark.slow
def test_no_kernel_is_compiled_or_loaded_once_the_clock_runs():
    script = """
import sys
from numba.core import event
from rlgames.cli.main import run
from rlgames.training.trainer import Trainer

def timed(*args, loop=Trainer._loop):
    with event.install_recorder("numba:compiler_lock") as recorder:
        loop(*args)
    print("compiled:", len(recorder.buffer))

Trainer._loop = timed
run(sys.argv[1:])
"""
    command = [sys.executable, "-c", script, "train", *TINY, "games=4", "model.pruner=8", "td.luck=true"]
    assert "compiled: 0\n" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
