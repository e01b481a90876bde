"""Nothing is lost: runs are stopped in every way, and must end as if they had not been."""

import shutil
import signal
import time
from pathlib import Path

import pytest

from rlgames.folders import fresh_folder, new_run
from rlgames.models.checkpoint import checkpoints_of
from tests.processes import Process
from tests.support import (
    TINY,
    curves_in,
    fails,
    full_disk,
    refused,
    result_of,
    succeeds,
    train,
    weights_in,
)

RUN = (*TINY, "checkpoint_every=100", "eval.every=60", "eval.games=4", "threads=2")


def assert_same_run(first, second):
    assert weights_in(first) == weights_in(second)
    ours, theirs = curves_in(first), curves_in(second)
    assert ours["eval/pubeval/ppg"] == theirs["eval/pubeval/ppg"]
    assert [step for step, _ in ours["train/loss"]] == [step for step, _ in theirs["train/loss"]]
    seconds = [value for _, value in ours["time/cpu_seconds"]]
    assert seconds == sorted(seconds)


@pytest.mark.slow
def test_signals_and_kills(rlgames):
    words = ("train", *RUN, "games=2000", "out=broken")
    for number in (signal.SIGINT, signal.SIGKILL, signal.SIGTERM):
        saved = len(checkpoints_of(Path("broken")))
        with Process(*words) as process:
            while len(checkpoints_of(Path("broken"))) < saved + 3:
                assert process.poll() is None
                time.sleep(0.005)
            process.send_signal(number)
            process.send_signal(number)  # as `timeout` does
            status = process.wait()
        if number != signal.SIGKILL:
            assert status == 128 + number
            assert "rlgames train resume=broken" in process.out
            assert not result_of("broken")["finished"]
            assert Path(result_of("broken")["checkpoint"]).name == checkpoints_of(Path("broken"))[-1].name
        words = ("train", "resume=broken")
    succeeds(rlgames(*words))
    train(*RUN, "games=2000", "out=whole")
    assert_same_run("broken", "whole")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("optimiser", "name", "games"),
    [
        ("soap", "state.safetensors", 0),
        ("soap", "games-*.safetensors", 0),
        ("soap", "state.safetensors", 8),
        ("soap", "games-*.safetensors", 8),
        ("adam", "state.safetensors", 8),
        ("sgd", "state.safetensors", 8),
    ],
)
def test_a_full_disk(rlgames, optimiser, name, games):
    words = (*RUN, "games=16", "td.games_per_round=2", "checkpoint_every=4", "log_every=2", "eval.every=6")
    words += (f"optim.name={optimiser}", "optim.batch_size=32")
    train(*words, "out=whole")
    with full_disk(name, games=games):
        assert "No space left on device: 'broken/" in fails(rlgames("train", *words, "out=broken"))
    assert not list(Path("broken").rglob("*.partial"))
    Path("broken").rename("moved")
    succeeds(rlgames("train", "resume=moved"))
    assert_same_run("moved", "whole")


@pytest.fixture(scope="module")
def _finished_run(tmp_path_factory):
    return train(*RUN, "games=40", "td.lam=0.9", f"out={tmp_path_factory.mktemp('finished')}").folder


@pytest.fixture
def finished(_finished_run):
    """The weights of a finished run in the folder `run`."""
    return weights_in(shutil.copytree(_finished_run, "run"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("word", "cause"),
    [
        ("td.lam=0.7", "td.lam is 0.9, not 0.7"),
        ("games=80", "games is 40, not 80"),
        ("minutes=1", "minutes is None, not 1.0"),
        ("experiment=champion", "td.games_per_round is 20"),
        ("out=elsewhere", "its own folder"),
        ("+typo=1", "typo: there is no such key"),
    ],
)
def test_resume_refuses_changes(rlgames, finished, word, cause):
    message = refused(rlgames("train", "resume=run", word))
    assert cause in message


def test_resuming_a_finished_run_changes_nothing(rlgames, finished):
    curves = curves_in("run")
    succeeds(rlgames("train", "resume=run", "threads=1", "td.lam=0.9", "out=run"))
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
    message = refused(rlgames("train", "resume=run"))
    assert cause in message
    assert not Path("made").exists()
    assert weights_in("run") == finished
    assert result_of("run")["finished"]


@pytest.mark.slow
@pytest.mark.parametrize("command", ["train", "evaluate"])
def test_a_run_never_overwrites_another(rlgames, finished, command):
    message = refused(rlgames(command, "out=run"))
    assert weights_in("run") == finished
    assert "not empty" in message


def test_two_runs_cannot_share_a_folder(rlgames):
    assert len({fresh_folder("train") for _ in range(3)}) == 3
    with new_run("train", "busy", {"games": 20}):
        assert "in use by another run" in refused(rlgames("train", "resume=busy"))
