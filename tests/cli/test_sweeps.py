"""Sweeps, their launchers, and reports on them."""

import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from rlgames import api
from rlgames.folders import read_config
from rlgames.models.checkpoint import checkpoints_of
from tests.support import TINY, result_of, weights_in

SWEEP = ("train", "-m", *TINY, "threads=1")


@pytest.mark.slow
def test_a_report_groups_runs_and_takes_intervals_over_seeds(rlgames):
    assert rlgames(*SWEEP, "td.lam=0,0.9", "seed=0,1", "games=80", "eval.every=40", "out=sweep").status == 0
    shutil.copytree("sweep/00_td.lam=0_seed=0", "sweep/copy")
    shutil.copytree("sweep/00_td.lam=0_seed=0", "sweep/stopped", ignore=shutil.ignore_patterns("result.json"))
    report = api.report(api.ReportSettings(folders=["sweep", "sweep/copy"]), quiet=True)
    assert report.table[["group", "td.lam", "seeds", "games"]].to_numpy().tolist() == [
        ["td.lam=0.0", 0, 2, 80],
        ["td.lam=0.9", 0.9, 2, 80],
    ]
    assert report.curves["games"].tolist() == [0, 40, 80] * 2
    assert set(report.left_out) == {"sweep/00_td.lam=0_seed=0", "sweep/stopped"}
    results = [result_of(folder) for folder in Path("sweep").glob("*0.9*")]
    ppg = np.mean([result["evaluations"]["pubeval"]["ppg"]["mean"] for result in results])
    assert report.table["ppg"][1] == pytest.approx(ppg)
    assert report.table["cpu_seconds"][1] == pytest.approx(np.mean([result["cpu_seconds"] for result in results]))

    status, shown, _ = rlgames("report", "sweep/02_td.lam=0.9_seed=0", "sweep/stopped", "out=report")
    assert (status, "(one seed)" in shown, "sweep/stopped: it has not finished" in shown) == (0, True, True)
    assert {"table.md", "table.csv", "curves.csv", "curves.png"} < {path.name for path in Path("report").iterdir()}
    for words, cause in [
        ((), "name at least one"),
        (("nowhere",), "not a folder"),
        (("report",), "no training run"),
        (("sweep", "against=mcts"), "no final match against mcts"),
        (("sweep", "opponent=mcts"), "Did you mean against?"),
        (("sweep/09_seed=9",), "not a folder"),
    ]:
        status, _, message = rlgames("report", *words)
        assert (status, cause in message) == (2, True)


def test_a_sweep_never_takes_over_the_folder_of_another(rlgames):
    assert rlgames(*SWEEP, "seed=0,1", "games=20", "out=sweep").status == 0
    status, _, message = rlgames(*SWEEP, "seed=0,1,2", "games=40", "out=sweep")
    assert (status, "not empty, and its run has other settings: games is 20, not 40" in message) == (2, True)
    assert [result_of(folder)["games"] for folder in Path("sweep").glob("0*")] == [20, 20]


@pytest.mark.slow
@pytest.mark.parametrize("simulations", ["20", "20,30"])
def test_a_sweep_over_players_takes_a_key_that_all_of_them_have(rlgames, simulations):
    players = ("player=monte_carlo,mcts", f"player.simulations={simulations}", "opponent=random,mcts")
    assert rlgames("evaluate", "-m", "game=tic_tac_toe", *players, "games=2", "out=sweep").status == 0
    played = {(each["player"]["name"], each["player"]["simulations"]) for each in map(result_of, Path().glob("*/0*"))}
    assert played == {(name, int(n)) for name in ("monte_carlo", "mcts") for n in simulations.split(",")}


def test_a_sweep_over_players_passes_on_values_of_every_kind(rlgames):
    words = ("player=mcts,mcts", "player.seconds=1e-3", "player.exploration=null", "player.playout='random'")
    assert rlgames("analyze", "-m", "game=tic_tac_toe", *words, "player.solver=false", "out=null").status == 0
    wanted = {"seconds": 0.001, "simulations": None, "exploration": None, "playout": "random", "solver": False}
    assert [result_of(run)["player"].items() > wanted.items() for run in Path().glob("runs/*/*/0*")] == [True] * 2


def test_a_sweep_over_presets_takes_a_key_that_all_of_them_add(rlgames):
    for name in "ab":
        Path(f"{name}.yaml").write_text("eval.players.mine: {name: network, checkpoint: best}")
    words = ("experiment=a.yaml,b.yaml", "eval.players.mine.checkpoint=novice", "eval.stride={mcts:2}", "games=20")
    assert rlgames(*SWEEP, *words, "out=sweep").status == 0
    assert [read_config(run)["eval"]["players"]["mine"]["checkpoint"] for run in Path().glob("*/0*")] == ["novice"] * 2


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("player=mcts,pubeval player.simulations=20", "with player=pubeval, player.simulations: there is no such key"),
        ("opponent=mcts,monte_carlo opponent.simulation=20", "Did you mean simulations?"),
    ],
)
def test_a_sweep_over_players_refuses_at_once_a_key_that_one_lacks(rlgames, words, cause):
    status, _, message = rlgames("evaluate", "-m", *words.split(), "games=2", "out=sweep")
    assert (status, message.count("\n")) == (2, 1)
    assert cause in message
    assert not list(Path().glob("sweep/0*"))


@pytest.mark.slow
def test_joblib_runs_a_sweep_and_outlives_a_failure(rlgames):
    words = (*SWEEP, "td.lam=7,0.5", "games=40", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "out=sweep")
    process = subprocess.run([sys.executable, "-m", "rlgames", *words], capture_output=True, text=True, check=False)
    assert (process.returncode, "Traceback" in process.stderr) == (2, False)
    assert rlgames("train", *TINY, "threads=1", "td.lam=0.5", "games=40", "out=alone").status == 0
    assert weights_in("sweep/01_td.lam=0.5") == weights_in("alone")


@pytest.mark.slow
def test_a_job_that_submitit_requeues_resumes_by_itself(rlgames):
    run = ("games=2000", "checkpoint_every=200")
    launcher = ("hydra/launcher=submitit_local", "hydra.launcher.timeout_min=100")
    with subprocess.Popen([sys.executable, "-m", "rlgames", *SWEEP, *run, *launcher, "out=sweep"]) as process:
        for number, saves in ((signal.SIGTERM, 2), (signal.SIGUSR2, 4)):  # as Slurm does; submitit ignores the first
            while len(checkpoints_of(Path("sweep/00"))) < saves:
                assert process.poll() is None
                time.sleep(0.005)
            children = psutil.Process(process.pid).children(recursive=True)
            next(child for child in children if "submitit.core._submit" in child.cmdline()).send_signal(number)
    assert process.returncode == rlgames("train", *TINY, "threads=1", *run, "out=alone").status == 0
    log = "".join(path.read_text() for path in Path("sweep/.submitit").rglob("*.out"))
    assert "resumed at" in log.partition("Requeued job")[2]
    assert weights_in("sweep/00") == weights_in("alone")


@pytest.mark.slow
def test_a_report_keeps_unlike_runs_apart_and_invents_no_points(rlgames):
    small = ("train", "-m", *TINY[1:], "threads=1", "games=60")
    assert (
        rlgames(
            *small, "model.hidden=80", "model.activation=relu", "init=null,novice", "evaluator=fused,torch", "out=a"
        ).status
        == 0
    )
    table = api.report(api.ReportSettings(folders=list(Path("a").glob("[!.]*"))), quiet=True).table
    assert set(zip(table["init"].fillna("null"), table["evaluator"], strict=True)) == {
        (init, evaluator) for init in ("null", "novice") for evaluator in ("fused", "torch")
    }
    for seed, every in enumerate((20, 40)):
        assert rlgames(*SWEEP, "games=80", f"seed={seed}", f"eval.every={every}", f"out=b/{seed}").status == 0
    curves = api.report(api.ReportSettings(folders=["b"]), quiet=True).curves
    assert curves[["games", "seeds"]].to_numpy().tolist() == [[0, 2], [20, 1], [40, 2], [60, 1], [80, 2]]
