"""Hydra's own flags and keys, as its users type them."""

import runpy
from pathlib import Path

import pytest
import yaml

from rlgames.cli import sweep
from tests.support import ROOT, TINY, result_of, succeeds

RUN = ("train", *TINY, "games=20")
MATCH = ("evaluate", "player=random", "games=2")


def preset(text):
    Path("conf/experiment").mkdir(parents=True)
    Path("conf/experiment/mine.yaml").write_text(f"# @package _global_\n{text}\n")
    return "--config-dir", "conf", "experiment=mine"


def test_a_config_dir_holds_presets_which_may_name_the_folder(rlgames):
    words = preset("defaults: [novice, _self_]\ntd: {lam: 0.25}\nhydra: {run: {dir: 'here/${seed}'}}")
    config = yaml.safe_load(succeeds(rlgames(*RUN, *words, "seed=4", "--cfg", "job")))
    assert (config["out"], config["td"]["lam"], config["model"]["activation"]) == ("here/4", 0.25, "relu")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "results"),
    [
        (("hydra.run.dir=a b/${hydra.job.name}/${seed}",), ["a b/evaluate/0"]),
        (("hydra.run.dir=at/${now:%Y}", "hydra.sweep.dir=unused"), ["at/2*"]),
        (("-m", "seed=0,1", "hydra.sweep.dir=all"), ["all/00_seed=0", "all/01_seed=1"]),
        (("hydra.mode=MULTIRUN", "seed=0,1", "out=all"), ["all/00_seed=0", "all/01_seed=1"]),
    ],
)
def test_hydras_folders_and_mode(rlgames, words, results):
    succeeds(rlgames(*MATCH, *words))
    assert len(list(Path().rglob("result.json"))) == len(results)
    assert all(list(Path().glob(f"{folder}/result.json")) for folder in results)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "text", "advice"),
    [
        (("hydra.sweep.dir=x",), "", "Give hydra.run.dir, or out"),
        (("hydra.run.dir=x", "out=y"), "", "Give one of them"),
        (("hydra.job.chdir=true",), "", "Name its own folder with out"),
        (("-m", "hydra.sweep.subdir=x"), "", "Leave this key out"),
        ((), "hydra: {mode: MULTIRUN}", "Add --multirun"),
        (("-m",), "hydra: {sweep: {dir: there}}", "Give out=there"),
    ],
)
def test_what_cannot_work_says_what_to_type(rlgames, monkeypatch, words, text, advice):
    monkeypatch.setattr("rlgames.cli.commands._call", lambda *_: None)
    outcome = rlgames(*RUN, *preset(text), *words)
    assert outcome.status == 2 * ("MULTIRUN" in text), outcome
    assert advice in outcome.err


@pytest.mark.slow
@pytest.mark.parametrize("words", [("--info",), ("--info", "defaults"), ("--cfg", "hydra"), ("--hydra-help",)], ids=str)
def test_hydra_shows_itself_and_runs_nothing(rlgames, words):
    try:
        shown = rlgames("train", *words).out
    except SystemExit as ending:
        shown = "hydra" * (not ending.code)
    assert "hydra" in shown
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("rlgames t", ["train ", "tournament "]),
        ("rlgames train td.la", ["td.lam="]),
        ("rlgames train optim.name=s", ["soap ", "sgd "]),
        ("rlgames train experiment=td", ["td_gammon "]),
        ("rlgames evaluate player=mcts player.sim", ["player.simulations="]),
        ("rlgames evaluate game=con", ["connect_four "]),
        ("rlgames nothing x", [""]),
    ],
)
def test_tab_completion(rlgames, monkeypatch, line, offered):
    monkeypatch.setenv("COMP_LINE", f"{line} later")
    monkeypatch.setenv("COMP_POINT", str(len(line)))
    assert rlgames("--complete", "rlgames").out.splitlines() == offered
    assert "rlgames --complete" in rlgames("train", "-sc", "install=bash").out


def test_a_sweeper_is_given_each_runs_objective_also_of_a_finished_one(rlgames, monkeypatch):
    returned, job = [], sweep._job
    monkeypatch.setattr(sweep, "_job", lambda *arguments: returned.append(job(*arguments)))
    assert [rlgames(*RUN, "-m", "seed=0", "out=sweep").status for _ in range(2)] == [0, 0]
    assert returned == [result_of("sweep/00")["evaluations"]["pubeval"]["ppg"]["mean"]] * 2


def test_optuna_tunes_lambda_and_the_rate(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["tune.py", "--trials=2", "--games=20"])
    runpy.run_path(str(ROOT / "examples/tune.py"), run_name="__main__")
    best = max(result_of(folder)["objective"] for folder in Path("runs/train").iterdir())
    assert f"Its {best:+.3f} ppg" in capsys.readouterr().out
