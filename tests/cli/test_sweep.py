"""Sweeps, their launchers, and reports on them."""

import shutil
import signal
import subprocess
import sys
import time
from itertools import product
from pathlib import Path

import numpy as np
import psutil
import pytest

from rlgames import api
from rlgames.models.checkpoint import checkpoints_of
from rlgames.players import Mcts
from tests.processes import Process
from tests.stopping import contents_of
from tests.support import TINY, refused, result_of, succeeds, train, weights_in

SWEEP = ("train", "-m", *TINY, "threads=1")
LIGHT = ("optim.name=sgd", "eval.opponents=[]")  # so that a new process has less to load


@pytest.mark.slow
def test_a_report_groups_runs_and_takes_intervals_over_seeds(rlgames):
    succeeds(rlgames(*SWEEP, "td.lam=0,0.9", "seed=0,1", "games=40", "eval.every=20", "out=sweep"))
    shutil.copytree("sweep/00_td.lam=0_seed=0", "sweep/copy")
    shutil.copytree("sweep/00_td.lam=0_seed=0", "sweep/stopped", ignore=shutil.ignore_patterns("result.json"))
    report = api.report(api.ReportSettings(folders=["sweep", "sweep/copy"]), quiet=True)
    assert report.table[["group", "td.lam", "seeds", "games"]].to_numpy().tolist() == [
        ["td.lam=0.0", 0, 2, 40],
        ["td.lam=0.9", 0.9, 2, 40],
    ]
    assert report.curves["games"].tolist() == [0, 20, 40] * 2
    assert set(report.left_out) == {"sweep/00_td.lam=0_seed=0", "sweep/stopped"}
    results = [result_of(folder) for folder in Path("sweep").glob("*0.9*")]
    ppg = np.mean([result["evaluations"]["pubeval"]["ppg"]["mean"] for result in results])
    assert report.table["ppg"][1] == pytest.approx(ppg)
    assert report.table["cpu_seconds"][1] == pytest.approx(np.mean([result["cpu_seconds"] for result in results]))

    shown = succeeds(rlgames("report", "sweep/02_td.lam=0.9_seed=0", "sweep/stopped", "out=report"))
    assert "(one seed)" in shown
    assert "sweep/stopped: it has not finished" in shown
    assert {"table.md", "table.csv", "curves.csv", "curves.png"} < {path.name for path in Path("report").iterdir()}
    for words, cause in [
        ((), "name at least one"),
        (("nowhere",), "not a folder"),
        (("report",), "no training run"),
        (("sweep", "against=mcts"), "no final match against mcts"),
        (("sweep", "opponent=mcts"), "Did you mean against?"),
        (("sweep/09_seed=9",), "not a folder"),
    ]:
        assert cause in refused(rlgames("report", *words))


def test_a_sweep_never_takes_over_the_folder_of_another(rlgames):
    succeeds(rlgames(*SWEEP, "seed=0,1", "games=20", "out=sweep"))
    message = refused(rlgames(*SWEEP, "seed=0,1,2", "games=40", "out=sweep"))
    assert "not empty, and its run has other settings: games is 20, not 40" in message
    assert [result_of(folder)["games"] for folder in Path("sweep").glob("0*")] == [20, 20]


@pytest.fixture
def started(monkeypatch):
    """The settings of the jobs that a sweep starts. None of them runs."""
    jobs = []
    monkeypatch.setattr("rlgames.cli.commands._call", lambda _, settings: jobs.append(settings))
    return jobs


@pytest.mark.parametrize("simulations", ["20", "20,30"])
def test_a_sweep_over_players_takes_a_key_that_all_of_them_have(rlgames, started, simulations):
    succeeds(rlgames("evaluate", "-m", "player=monte_carlo,mcts", f"player.simulations={simulations}", "opponent=mcts"))
    played = [(job.player.name, job.player.simulations) for job in started]
    assert played == [(name, int(n)) for name in ("monte_carlo", "mcts") for n in simulations.split(",")]


def test_a_sweep_over_players_passes_on_values_of_every_kind(rlgames, started):
    words = ("player=mcts,mcts", "player.seconds=1e-3", "player.exploration=null", "player.playout='random'")
    succeeds(rlgames("analyze", "-m", *words, "player.solver=false", "out=null"))
    assert [job.player for job in started] == [Mcts(seconds=0.001, playout="random", solver=False)] * 2
    assert all(Path(job.out).parts[:2] == ("runs", "analyze") for job in started)


def test_a_sweep_over_presets_takes_a_key_that_all_of_them_add(rlgames, started):
    for name, lam in (("é", 0.1), ("è", 0.2)):  # whose names are alike but for their accents
        Path(f"{name}.yaml").write_text(f"td.lam: {lam}\neval.players.mine: {{name: network, checkpoint: best}}")
    succeeds(rlgames(*SWEEP, "experiment=é.yaml,è.yaml", "eval.players.mine.checkpoint=novice", "eval.stride={mcts:2}"))
    assert [(job.td.lam, job.eval.players["mine"].checkpoint) for job in started] == [(0.1, "novice"), (0.2, "novice")]


def test_each_job_of_a_sweep_drops_only_the_tuning_that_is_not_for_it(rlgames, started):
    succeeds(rlgames(*SWEEP, "experiment=novice,champion", "optim.name=soap,sgd"))
    assert [job.optim.batch_size for job in started] == [2048, 128, 1536, 128]
    assert Path(started[1].out).name == "01_experiment=novice_optim.name=sgd"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("player=mcts,pubeval player.simulations=20", "with player=pubeval, player.simulations: there is no such key"),
        ("opponent=mcts,monte_carlo opponent.simulation=20", "Did you mean simulations?"),
    ],
)
def test_a_sweep_over_players_refuses_at_once_a_key_that_one_lacks(rlgames, words, cause):
    message = refused(rlgames("evaluate", "-m", *words.split(), "games=2", "out=sweep"))
    assert message.count("\n") == 1
    assert cause in message
    assert not list(Path().glob("sweep/0*"))


@pytest.mark.slow
def test_joblib_outlives_a_failure_and_runs_only_what_has_not_finished(rlgames):
    words = (*SWEEP, *LIGHT, "games=40", "out=sweep")
    succeeds(rlgames(*words, "td.lam=0.1,0.2"))
    before = contents_of("sweep/00_td.lam=0.1")
    again = (*words, "td.lam=7,0.5,0.1", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2")
    # A `Process` would wait at its end for joblib's idle workers.
    process = subprocess.run([sys.executable, "-m", "rlgames", *again], capture_output=True, text=True, check=False)
    assert process.returncode == 2, process.stderr
    assert "Traceback" not in process.stderr
    assert (len(list(Path("sweep").glob("*/config.yaml"))), contents_of("sweep/00_td.lam=0.1")) == (3, before)
    assert weights_in("sweep/01_td.lam=0.5") == weights_in(train(*SWEEP[2:], *LIGHT, "td.lam=0.5", "games=40").folder)


@pytest.mark.slow
def test_a_job_that_submitit_requeues_resumes_by_itself():
    run = (*LIGHT, "games=1000", "checkpoint_every=100")
    launcher = ("hydra/launcher=submitit_local", "hydra.launcher.timeout_min=100")
    with Process(*SWEEP, *run, *launcher, "out=sweep") as process:
        for number, saves in ((signal.SIGTERM, 2), (signal.SIGUSR2, 4)):  # as Slurm does; submitit ignores the first
            while len(checkpoints_of(Path("sweep/00"))) < saves:
                assert process.poll() is None
                time.sleep(0.01)
            children = psutil.Process(process.pid).children(recursive=True)
            next(child for child in children if "submitit.core._submit" in child.cmdline()).send_signal(number)
        assert process.wait() == 0, process.err
    log = "".join(path.read_text() for path in Path("sweep/.submitit").rglob("*.out"))
    assert "resumed at" in log.partition("Requeued job")[2]
    assert weights_in("sweep/00") == weights_in(train(*SWEEP[2:], *run).folder)


@pytest.mark.slow
def test_a_report_keeps_unlike_runs_apart_and_invents_no_points():
    small = (
        *TINY,
        "threads=1",
        "games=2",
        "eval.games=2",
        "model.hidden=80",
        "model.activation=relu",
        "optim.lr=0.001",
    )
    for init, evaluator in product(("null", "novice"), ("fused", "torch")):
        train(*small, f"init={init}", f"evaluator={evaluator}", f"out=a/{init}_{evaluator}")
    table = api.report(api.ReportSettings(folders=list(Path("a").iterdir())), quiet=True).table
    assert set(zip(table["init"].fillna("null"), table["evaluator"], strict=True)) == {
        (init, evaluator) for init in ("null", "novice") for evaluator in ("fused", "torch")
    }
    for seed, every in enumerate((20, 40)):
        train(*SWEEP[2:], "games=80", f"seed={seed}", f"eval.every={every}", f"out=b/{seed}")
    curves = api.report(api.ReportSettings(folders=["b"]), quiet=True).curves
    assert curves[["games", "seeds"]].to_numpy().tolist() == [[0, 2], [20, 1], [40, 2], [60, 1], [80, 2]]
