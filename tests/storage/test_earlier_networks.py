"""A folder goes on with the network that `best` stood for when it began, also after a release has replaced that."""

import shutil
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import pytest

from rlgames.games import game_config
from rlgames.models import checkpoint
from rlgames.training.recorded import networks_of_run
from rlgames.upgrade import FIRST_NETWORKS
from tests.stopping import figures_of, stopped_after
from tests.support import ROOT, TINY, fail_write, refused, result_of, succeeds, weights_in

KEPT = "best stands for best_1 here"


@contextmanager
def shipping(best, **others):
    """A release in which these names stand for other files."""

    def config(game):
        usual = game_config(game)
        return usual | {"networks": usual["networks"] | {"best": usual["networks"][best], **others}}

    with patch.object(checkpoint, "game_config", config):
        yield


def figures(folder):
    return {key: value for key, value in figures_of(folder).items() if key != "checkpoints"}


@pytest.mark.parametrize(
    "words",
    [
        "evaluate games=2200",
        "compare plies=[0] checkpoint=[best,novice] games=1100 decision_games=0",
        "tournament best pubeval random games=1100",
    ],
)
def test_a_series_goes_on_to_the_same_result(rlgames, words):
    command = words.split()[0]
    with shipping("best_1"):
        assert rlgames(*words.split(), "out=whole").status == 0
        with stopped_after(1):
            assert rlgames(*words.split(), "out=broken").status == 130
    with shipping("novice"):
        assert KEPT in rlgames(command, "resume=broken").out
        assert KEPT in rlgames(command, "resume=broken").out  # which has now finished
        assert KEPT not in rlgames(*words.split(), "out=new").out
    assert figures("broken") == figures("whole") != figures("new")


def test_weights_that_are_no_longer_shipped_are_refused(rlgames):
    with shipping("novice"), stopped_after(1):
        rlgames("evaluate", "games=2200", "out=broken")
    status, _, message = rlgames("evaluate", "resume=broken")
    assert (status, "network best" in message) == (2, True)


@pytest.mark.parametrize(
    "words", ["eval.opponents=[best] eval.every=20 eval.games=20", "eval.opponents=[] td.opponent=network"]
)
def test_a_training_run_keeps_its_opponent(rlgames, monkeypatch, words):
    run = ("train", *TINY, "games=100", "checkpoint_every=20", *words.split())
    with shipping("best_1"):
        assert rlgames(*run, "out=whole").status == 0
        fail_write(monkeypatch, 9)
        assert rlgames(*run, "out=broken").status == 1
    with shipping("novice"):
        assert KEPT in rlgames("train", "resume=broken").out
        assert KEPT in rlgames("train", "extend=whole", "games=20", "out=longer").out
    assert weights_in("broken") == weights_in("whole")
    curves = [[match["ppg"] for match in result_of(folder)["matches"]] for folder in ("broken", "whole")]
    assert curves[0] == curves[1]


def test_the_first_releases_runs_played_its_best(tmp_path):
    folder = shutil.copytree(ROOT / "tests/stored/format_1", tmp_path / "first")
    assert (
        networks_of_run(folder) == FIRST_NETWORKS == {"best": checkpoint.digest_of(checkpoint.load_network("best_1"))}
    )


SWEEPS = ["evaluate games=20", f"train {' '.join(TINY)} games=20 eval.opponents=[best] eval.every=20 eval.games=20"]


@pytest.mark.parametrize("words", SWEEPS, ids=["evaluate", "train"])
def test_new_jobs_in_a_sweep_play_the_best_that_it_began_with(rlgames, words):
    with shipping("best_1"):
        succeeds(rlgames(*words.split(), "-m", "seed=0,1", "out=sweep"))
    with shipping("novice"):
        shown = succeeds(rlgames(*words.split(), "-m", "seed=0,1,2", "out=sweep"))
        assert (shown.count("Skipping"), shown.count(KEPT)) == (2, 1)
        assert KEPT not in rlgames(*words.split(), "-m", "seed=0,1", "out=new").out


def test_a_sweep_keeps_its_init(rlgames):
    words = ("train", "-m", "init=best", "games=2", "eval.opponents=[]", "out=sweep")
    with shipping("best_1"):
        succeeds(rlgames(*words, "seed=0"))
    assert KEPT in succeeds(rlgames(*words, "seed=0,1"))
    parents = [result_of(path.parent)["parent"]["weights"] for path in Path("sweep").glob("*/result.json")]
    assert parents == [FIRST_NETWORKS["best"]] * 2


@pytest.mark.parametrize("words", [*SWEEPS, "train init=best games=2 eval.opponents=[]"], ids=lambda words: words[:10])
def test_a_sweep_without_a_record_starts_nothing_once_best_has_moved_on(rlgames, words):
    with shipping("best_1"):
        succeeds(rlgames(*words.split(), "-m", "seed=0", "out=sweep"))
    Path("sweep/.jobs/sweep.json").unlink()
    assert "best stood for other weights" in refused(rlgames(*words.split(), "-m", "seed=1,0", "out=sweep"))
    assert [path.name for path in Path("sweep").glob("0*")] == ["00"]


def test_a_command_that_spells_out_the_earlier_model_starts_from_it(rlgames):
    words = ("train", "experiment=champion", "games=2", "eval.opponents=[]")
    with shipping("novice"):
        status, shown, _ = rlgames(*words, "init=best", "out=run")
        assert (status, KEPT in shown) == (0, True)
        assert "has another model" in rlgames(*words, "init=novice").err
        assert "has another model" in rlgames(*words, "init=best", "model.hidden=[7]").err
        assert KEPT not in rlgames("train", "init=best", "games=2", "eval.opponents=[]").out
    assert result_of("run")["parent"]["weights"] == FIRST_NETWORKS["best"]
