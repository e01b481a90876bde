"""Nothing is lost: runs are stopped in every way, and must end as if they had not been."""

import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from rlgames.folders import fresh_folder, new_run
from rlgames.models.checkpoint import checkpoints_of
from rlgames.training.settings import TrainSettings
from tests.support import ROOT, TINY, curves_in, fail_write, result_of, weights_in

RUN = ("train", *TINY, "checkpoint_every=100", "eval.every=60", "threads=2")


def assert_same_run(first, second):
    assert weights_in(first) == weights_in(second)
    ours, theirs = curves_in(first), curves_in(second)
    assert ours["eval/pubeval/ppg"] == theirs["eval/pubeval/ppg"]
    assert [step for step, _ in ours["train/loss"]] == [step for step, _ in theirs["train/loss"]]
    seconds = [value for _, value in ours["time/cpu_seconds"]]
    assert seconds == sorted(seconds)


@pytest.mark.slow
def test_signals_and_kills(rlgames):
    words = (*RUN, "games=3000", "out=broken")
    for number in (signal.SIGINT, signal.SIGKILL, signal.SIGTERM):
        saved = len(checkpoints_of(Path("broken")))
        with subprocess.Popen([sys.executable, "-m", "rlgames", *words], stdout=subprocess.PIPE, text=True) as process:
            while len(checkpoints_of(Path("broken"))) < saved + 3:
                assert process.poll() is None
                time.sleep(0.005)
            process.send_signal(number)
            process.send_signal(number)  # as `timeout` does
            shown = process.communicate(timeout=60)[0]
        if number != signal.SIGKILL:
            assert process.returncode == 128 + number
            assert "rlgames train resume=broken" in shown
            assert not result_of("broken")["finished"]
            assert Path(result_of("broken")["checkpoint"]).name == checkpoints_of(Path("broken"))[-1].name
        words = ("train", "resume=broken")
    assert rlgames(*words).status == rlgames(*RUN, "games=3000", "out=whole").status == 0
    assert_same_run("broken", "whole")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("optimiser", "write"), [("soap", 4), ("soap", 5), ("soap", 10), ("soap", 11), ("adam", 8), ("sgd", 8)]
)
def test_a_full_disk(rlgames, monkeypatch, optimiser, write):
    words = (*RUN, "games=400", f"optim.name={optimiser}", "optim.batch_size=256")
    assert rlgames(*words, "out=whole").status == 0
    fail_write(monkeypatch, write)
    status, _, message = rlgames(*words, "out=broken")
    assert status == 1
    assert "No space left on device: 'broken/" in message
    assert not list(Path("broken").rglob("*.partial"))
    Path("broken").rename("moved")
    assert rlgames("train", "resume=moved").status == 0
    assert_same_run("moved", "whole")


@pytest.fixture
def finished(rlgames):
    assert rlgames(*RUN, "games=40", "td.lam=0.9", "out=run").status == 0
    return weights_in("run")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("word", "cause"),
    [
        ("td.lam=0.7", "td.lam is 0.9, not 0.7"),
        ("games=80", "games is 40, not 80"),
        ("minutes=1", "minutes is None, not 1.0"),
        ("experiment=gpu", "td.games_per_round is 20"),
        ("out=elsewhere", "its own folder"),
        ("+typo=1", "typo: there is no such key"),
    ],
)
def test_resume_refuses_changes(rlgames, finished, word, cause):
    status, _, message = rlgames("train", "resume=run", word)
    assert status == 2
    assert cause in message


def test_resuming_a_finished_run_changes_nothing(rlgames, finished):
    curves = curves_in("run")
    assert rlgames("train", "resume=run", "threads=1", "td.lam=0.9", "out=run").status == 0
    assert (weights_in("run"), curves_in("run"), result_of("run")["games"]) == (finished, curves, 40)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        ("config.yaml", lambda text: text.replace(b"lam: 0.9", b"lam: 0.1"), "td.lam is 0.9, not 0.1"),
        ("config.yaml", lambda text: b"!!python/object/apply:os.mkdir [made]", "not plain YAML"),
        ("config.yaml", lambda text: text.replace(b"name: soap", b"name: os.mkdir"), "only if you name it"),
        ("config.yaml", None, "no run's folder"),
        ("state.safetensors", lambda text: text[:-100], "truncated"),
        ("state.safetensors", None, "is missing"),
    ],
)
def test_a_damaged_folder_is_refused_and_left_alone(rlgames, finished, name, spoil, cause):
    path = Path("run", name)
    path.write_bytes(spoil(path.read_bytes())) if spoil else path.unlink()
    status, _, message = rlgames("train", "resume=run")
    assert status == 2
    assert cause in message
    assert not Path("made").exists()
    assert weights_in("run") == finished
    assert result_of("run")["finished"]


@pytest.mark.slow
@pytest.mark.parametrize("command", ["train", "evaluate"])
def test_a_run_never_overwrites_another(rlgames, finished, command):
    status, _, message = rlgames(command, "out=run")
    assert (status, weights_in("run")) == (2, finished)
    assert "not empty" in message


def test_two_runs_cannot_share_a_folder(rlgames):
    assert len({fresh_folder("train") for _ in range(3)}) == 3
    with new_run("train", "busy", {"games": 20}):
        status, _, message = rlgames("train", "resume=busy")
    assert status == 2
    assert "in use by another run" in message


@pytest.mark.slow
def test_a_run_of_format_1_opens_whole(rlgames):
    """These folders were cut off midway. They must never be made again."""
    shutil.copytree(ROOT / "tests/stored/format_1", "run")
    assert rlgames("analyze", "player.checkpoint=run", "dice=31", "out=analysis").status == 0
    assert result_of("analysis")["moves"][0]["equity"] == pytest.approx(-0.04154, abs=1e-4)
    before = curves_in("run")["train/loss"]
    assert rlgames("train", "resume=run").status == rlgames("report", "run").status == 0
    assert result_of("run")["games"] == 200 > before[-1][0]
    after = curves_in("run")["train/loss"]
    assert after[:2] == before[:2]
    assert after[2] == pytest.approx(before[2], rel=0.1)  # learnt again after the last save, perhaps on another CPU

    shutil.copytree(ROOT / "tests/stored/format_1_comparison", "comparison")
    assert rlgames("compare", "resume=comparison").status == 0
    assert [row["games"] for row in result_of("comparison")["rows"]] == [1024, 1024]


def test_format_1_settings_of_own_code_stay_valid():
    """Keys that own code ignores were stored at their defaults, and any other value is refused."""
    model = {"body": "mine.py:Body", "hidden": [128, 64, 64], "activation": "squared_relu"}
    optim = {"name": "torch.optim.RMSprop", "betas": [0.5, 0.99], "weight_decay": 0.03}
    assert TrainSettings.from_dict({"model": model, "optim": optim}).model.own_code == ("mine.py:Body",)
