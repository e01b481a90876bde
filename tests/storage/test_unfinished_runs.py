"""What the folder of a run stands for while it is unfinished, and what goes on when it has saved again."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest

import rlgames as library
from rlgames import folders
from rlgames.envs import gym_env
from rlgames.errors import InputError
from rlgames.evaluation import journal
from rlgames.folders import write_atomically
from rlgames.models import backend
from rlgames.models.checkpoint import checkpoint_path, checkpoints_of
from tests.stopping import figures_of, stopped_after
from tests.support import ROOT, TINY, fails, refused, result_of, succeeds, train

STORED = ROOT / "tests/stored/format_2_folders"
HOW_FAR = "The run run has not finished. It stands for its checkpoint after 200 games."
USES = [
    "evaluate player.checkpoint=run games=2",
    "tournament run random games=2",
    "train init=run games=2 eval.opponents=[]",
]


@pytest.fixture
def run():
    """One that was stopped after 200 of its 400 games."""
    return Path(shutil.copytree(STORED / "sweep/01_seed=1", "run"))


def saves_again(run):
    shutil.copy(checkpoint_path(STORED / "finished", 400), checkpoint_path(run, 400))


@pytest.mark.parametrize("words", USES)
def test_an_unfinished_run_says_how_far_it_got(rlgames, run, words):
    assert HOW_FAR in succeeds(rlgames(*words.split()))


def test_the_result_and_the_library_say_how_far_it_got(rlgames, run):
    (run / "result.json").unlink()  # as after kill -9
    succeeds(rlgames(*USES[0].split(), "out=match"))
    assert result_of("match")["checkpoints"]["run"]["unfinished"] == HOW_FAR
    with pytest.warns(UserWarning, match=HOW_FAR):
        library.load("run")
    with pytest.warns(UserWarning, match=HOW_FAR):
        gym_env("backgammon", opponent={"name": "network", "checkpoint": "run"})


def test_a_finished_run_and_a_file_need_no_notice(rlgames, run):
    for name in (STORED / "finished", checkpoint_path(run, 200)):
        assert "not finished" not in succeeds(rlgames("evaluate", f"player.checkpoint={name}", "games=2"))


@pytest.mark.parametrize("words", USES)
def test_a_run_that_has_learnt_nothing_is_refused_and_its_file_loads(rlgames, run, words):
    checkpoint_path(run, 200).unlink()
    assert f"name the file {checkpoint_path(run, 0)}" in refused(rlgames(*words.split()))
    succeeds(rlgames(*words.replace("run", str(checkpoint_path(run, 0))).split()))


@pytest.mark.slow
@pytest.mark.parametrize("start", ["model.hidden=[8]", f"extend={STORED / 'first_stage'}"], ids=["new", "extend"])
def test_a_run_that_diverged_at_once_is_refused(rlgames, start):
    fails(rlgames("train", start, "optim.lr=1e12", "games=200", "eval.opponents=[]", "out=run"))
    with pytest.raises(InputError, match="has saved nothing since it began"):
        library.load("run")
    library.load(*checkpoints_of(Path("run")))


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        "evaluate player.checkpoint=run games=8",
        "compare plies=[0] checkpoint=[run,novice] games=8 decision_games=0",
        "tournament run pubeval random games=4",
    ],
)
def test_a_series_keeps_its_checkpoint_when_the_run_saves_again(rlgames, small_chunks, run, words):
    command = words.split()[0]
    succeeds(rlgames(*words.split(), "out=whole"))
    with stopped_after(1):
        assert rlgames(*words.split(), "out=broken").status == 130
    saves_again(run)
    for _ in ("stopped", "finished"):
        assert f"run stands for {checkpoint_path(run, 200)} here" in succeeds(rlgames(command, "resume=broken"))
    assert figures_of("broken") | {"checkpoints": None} == figures_of("whole") | {"checkpoints": None}


@pytest.mark.slow
def test_a_training_run_keeps_the_checkpoint_that_it_learns_against(rlgames, run):
    train(*TINY, "games=2", "td.opponent.name=network", "td.opponent.checkpoint=run", "out=student")
    saves_again(run)
    assert f"run stands for {checkpoint_path(run, 200)} here" in succeeds(rlgames("train", "resume=student"))


@pytest.mark.slow
def test_a_series_stays_on_its_device_when_auto_finds_another(rlgames, monkeypatch):
    shutil.copytree(STORED / "sweep_of_matches/01_seed=1", "match")
    monkeypatch.setattr(backend, "_automatic", lambda: ("cuda", ""))
    succeeds(rlgames("evaluate", "resume=match"))
    assert (result_of("match")["device"], result_of("match")["matches"]) == ("cpu", 20)


@pytest.mark.slow
def test_a_series_leaves_a_device_that_is_gone(rlgames, small_chunks, monkeypatch):
    with monkeypatch.context() as elsewhere, stopped_after(1):
        elsewhere.setattr(journal, "_route_to_keep", lambda *_: {"device": "cuda:99", "evaluator": "torch"})
        assert rlgames("evaluate", "games=8", "out=match").status == 130
    assert json.loads(Path("match/chunks.jsonl").read_text().splitlines()[0])["device"] == "cuda:99"
    assert "played on cuda:99, which is not here" in succeeds(rlgames("evaluate", "resume=match"))
    assert (result_of("match")["earlier_device"], result_of("match")["games"]) == ("cuda:99", 8)


def hold_open(monkeypatch, attempts):
    """As Windows does while another program has a file open: so many attempts to replace or delete one fail."""
    monkeypatch.setattr(folders.time, "sleep", lambda _: None)
    for name in ("replace", "unlink"):

        def refusing(path, *others, usual=getattr(os, name), left=[attempts], **keywords):  # noqa: B006, B008
            if not Path((path, *others)[-1]).name.startswith(".") and left[0]:
                left[0] -= 1
                raise PermissionError(errno.EACCES, "Access is denied")
            return usual(path, *others, **keywords)

        monkeypatch.setattr(os, name, refusing)


@pytest.mark.slow
def test_a_run_waits_for_a_program_that_has_its_files_open(rlgames, run, monkeypatch):
    hold_open(monkeypatch, 5)
    succeeds(rlgames("train", "resume=run"))
    assert result_of(run)["games"] == 400


def test_a_file_that_stays_open_keeps_both_its_old_and_its_new_content(monkeypatch):
    write_atomically(path := Path("state"), "old")
    hold_open(monkeypatch, 1000)
    with pytest.raises(PermissionError, match=r"The new file is kept as \.state\.partial"):
        write_atomically(path, "new")
    assert (path.read_text(), Path(".state.partial").read_text()) == ("old", "new")
