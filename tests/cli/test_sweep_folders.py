"""A sweep that is given again goes on."""

import os
import shlex
import shutil
import signal
import time
from pathlib import Path
from unittest.mock import patch

import pytest

from rlgames.folders import read_config
from rlgames.models.checkpoint import checkpoints_of
from tests import own
from tests.processes import Process
from tests.support import DATA, TINY, fails, full_disk, refused, result_of, succeeds, weights_in

pytestmark = pytest.mark.slow

TRAIN = ("train", "-m", *TINY, "threads=1", "games=60", "checkpoint_every=20")
COMMANDS = {
    "train": TRAIN,
    "compare": ("compare", "-m", "players={a:{name:random},b:{name:pubeval}}", "games=4"),
    "evaluate": ("evaluate", "-m", "player=random", "games=4"),
    "grade": ("grade", "-m", "player=pubeval", f"positions={DATA}/move_quality.jsonl"),
    "analyze": ("analyze", "-m", "player=pubeval", "dice=31"),
}


def snapshot(*folders):
    """The time and the bytes of everything in some folders."""
    paths = [path for folder in map(Path, folders) for path in (folder, *folder.rglob("*"))]
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in paths}


def runs_in(sweep):
    return sorted(path.parent.name for path in Path(sweep).glob("*/config.yaml"))


@pytest.mark.parametrize("words", COMMANDS.values(), ids=COMMANDS)
def test_a_sweep_skips_what_is_finished_and_does_the_rest(rlgames, words):
    succeeds(rlgames(*words, "seed=0,1", "out=sweep"))
    Path("sweep/01_seed=1/result.json").unlink()
    finished = snapshot("sweep/00_seed=0")
    shown = succeeds(rlgames(*words, "seed=2,1,0", "threads=2", "out=./sweep/"))
    assert runs_in("sweep") == ["00_seed=0", "00_seed=2", "01_seed=1"]
    assert snapshot("sweep/00_seed=0") == finished
    assert len(list(Path("sweep").glob("*/result.json"))) == 3
    assert "Skipping sweep/00_seed=0, which has finished. There, threads is" in shown
    assert "Resuming sweep/01_seed=1" in shown or "Starting sweep/01_seed=1 again" in shown


@pytest.mark.parametrize(
    "words",
    [
        ("optim.name=mine.py:Plain", "model.encoding=mine.py:counts", "+eval.players.x.name=mine.py:any_move"),
        ("init=novice",),
    ],
)
def test_a_broken_run_resumes_exactly_with_own_code_or_the_model_of_init(rlgames, words):
    shutil.copy(own.__file__, "mine.py")
    words = (*(word for word in TRAIN if not word.startswith("model.")), *words)
    succeeds(rlgames(*words, "out=whole"))
    with full_disk("00/state.safetensors", games=40):
        fails(rlgames(*words, "out=sweep"))
    assert "resumed at 20 games" in succeeds(rlgames(*words, "seed=1,0", "out=sweep"))
    assert runs_in("sweep") == ["00", "00_seed=1"]
    assert weights_in("sweep/00") == weights_in("whole/00") != weights_in("sweep/00_seed=1")


def test_another_single_seed_gets_folders_of_its_own(rlgames):
    words = ("evaluate", "-m", "player=random,pubeval", "games=2", "out=sweep")
    for seed in ("0", "1", "1,0"):
        succeeds(rlgames(*words, f"seed={seed}"))
    assert {name: read_config(Path("sweep", name))["seed"] for name in runs_in("sweep")} == {
        "00_player=random": 0,
        "00_player=random_seed=1": 1,
        "01_player=pubeval": 0,
        "01_player=pubeval_seed=1": 1,
    }


def test_repeats_and_swept_threads_are_runs_of_their_own(rlgames):
    words = (*COMMANDS["evaluate"], "seed=0,0", "out=sweep")
    succeeds(rlgames(*words, "threads=1,2"))
    before = snapshot(*Path("sweep").glob("0*"))
    assert rlgames(*words, "threads=3,2,1").out.count("Skipping") == 4
    assert snapshot(*Path("sweep").glob("0*")).items() > before.items()
    assert sorted(result_of(run)["threads"] for run in Path("sweep").glob("0*")) == [1, 1, 2, 2, 3, 3]


def test_values_too_long_for_a_name_are_told_apart(rlgames):
    Path(long := "x" * 130).mkdir()
    for name in "abc":
        shutil.copy(own.__file__, f"{long}/{name}.py")
    for names in ("ab", "cab"):
        players = ",".join(f"{long}/{name}.py:any_move" for name in names)
        succeeds(rlgames("analyze", "-m", "dice=31", f"player={players}", "out=sweep"))
    assert sorted(result_of(run)["player"]["code"][131] for run in Path("sweep").glob("0*")) == ["a", "b", "c"]


def test_a_run_that_cannot_resume_keeps_the_users_files(rlgames):
    words = (*COMMANDS["analyze"], "out=sweep")
    succeeds(rlgames(*words))
    Path("sweep/00/result.json").rename("sweep/00/notes.json")
    before = snapshot("sweep/00")
    succeeds(rlgames(*words))
    assert "Skipping sweep/00_2" in rlgames(*words).out
    assert snapshot("sweep/00") == before


def test_the_folder_of_another_command_is_refused(rlgames):
    succeeds(rlgames(*COMMANDS["analyze"], "out=sweep"))
    assert "holds no run of this command" in refused(rlgames(*COMMANDS["evaluate"], "out=sweep"))


def test_a_skipped_run_names_the_files_that_changed_after_it(rlgames):
    shutil.copy(own.__file__, "mine.py")
    words = ("analyze", "-m", "dice=31", "player=mine.py:any_move", "out=sweep")
    succeeds(rlgames(*words))
    assert rlgames(*words).out == "Skipping sweep/00, which has finished.\n"
    os.utime("mine.py", (time.time() + 10,) * 2)
    assert "Changed since then: mine.py." in rlgames(*words).out


@pytest.mark.parametrize("is_of_earlier_release", [False, True])
def test_a_tournament_that_was_stopped_before_its_tables_is_not_skipped(rlgames, is_of_earlier_release):
    words = ("tournament", "-m", "random", "pubeval", "games=4", "out=sweep")
    if is_of_earlier_release:  # which wrote result.json first
        succeeds(rlgames(*words))
        for path in Path("sweep/00").glob("*.*"):
            if path.stem in ("table", "ratings", "pairs"):
                path.unlink()
    else:
        with patch("rlgames.reporting.tournaments.write_tables", side_effect=KeyboardInterrupt):
            assert rlgames(*words).status == 130
        assert not Path("sweep/00/result.json").exists()
    assert "Resuming sweep/00" in succeeds(rlgames(*words))
    assert all(Path("sweep/00", name).exists() for name in ("table.md", "ratings.csv", "ratings.png", "result.json"))
    assert "Skipping sweep/00" in succeeds(rlgames(*words))


def test_a_sweep_that_took_a_gpus_sizes_can_be_given_again_without_one(rlgames):
    words = ("train", "-m", *TINY[:1], "games=30", "eval.opponents=[]", "out=sweep")
    with patch("rlgames.training.devices.self_play_stays_on_gpu", return_value=True):
        assert "For the GPU, this run takes td.games_at_once=" in succeeds(rlgames(*words, "seed=0"))
    assert read_config(Path("sweep/00"))["td"]["games_at_once"]
    assert "Skipping sweep/00" in succeeds(rlgames(*words, "seed=0"))


@pytest.mark.parametrize(
    ("launcher", "seeds", "running", "send", "name"),
    [
        ((), "0,1", 1, "kill", "SIGINT"),
        (("hydra/launcher=joblib", "hydra.launcher.n_jobs=2"), "0,1,2", 2, "kill", "SIGTERM"),  # one job waits
        (("hydra/launcher=joblib", "hydra.launcher.n_jobs=2"), "0", 1, "killpg", "SIGHUP"),  # one worker is idle
    ],
)
def test_a_stopped_sweep_saves_and_tells_the_command_that_goes_on(rlgames, launcher, seeds, running, send, name):
    number = getattr(signal, name)
    light = ("threads=1", "optim.name=sgd", "eval.opponents=[]", "games=2000", "checkpoint_every=200")
    words = ("train", "-m", *TINY, *light, f"seed={seeds}", *launcher)
    with Process(*words) as process:
        while sum(len(checkpoints_of(run)) > 1 for run in Path().glob("runs/train/*/0*")) < running:
            assert process.poll() is None
            time.sleep(0.01)
        getattr(os, send)(process.pid, number)
        assert process.wait() == 128 + number
    (sweep,), shown = Path("runs/train").iterdir(), process.out
    assert process.err.replace("rlgames: interrupted\n", "") == ""
    finished = [result_of(run)["finished"] for run in sweep.glob("0*") if len(checkpoints_of(run)) > 1]
    assert False in finished

    again = shlex.split(shown.splitlines()[-1].removeprefix("Go on with the whole sweep: "))
    assert again[1:] == [*words, f"out={sweep}"]
    succeeds(rlgames(*(word for word in again[1:] if word not in launcher)))
    assert [result_of(run)["games"] for run in sweep.glob("0*")] == [2000] * len(seeds.split(","))


def test_submitit_runs_only_the_seed_that_was_added(rlgames):
    succeeds(rlgames(*COMMANDS["analyze"], "out=sweep"))
    finished = snapshot("sweep/00")
    with Process(*COMMANDS["analyze"], "seed=1,0", "hydra/launcher=submitit_local", "out=sweep") as process:
        assert process.wait() == 0, process.err
    assert (runs_in("sweep"), snapshot("sweep/00")) == (["00", "00_seed=1"], finished)
