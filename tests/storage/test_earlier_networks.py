"""A folder goes on with the network that `best` stood for when it began, also after a release has replaced that."""

from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import pytest

from rlgames.games import game_config
from rlgames.models import checkpoint
from rlgames.upgrade import FIRST_NETWORKS
from tests.stopping import figures_of, stopped_after
from tests.support import TINY, full_disk, refused, result_of, succeeds, train, weights_in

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
        "evaluate games=8",
        "compare plies=[0] checkpoint=[best,novice] games=8 decision_games=0",
        "tournament best pubeval random games=8",
    ],
)
def test_a_series_goes_on_to_the_same_result(rlgames, small_chunks, words):
    command = words.split()[0]
    with shipping("best_1"):
        succeeds(rlgames(*words.split(), "out=whole"))
        with stopped_after(1):
            assert rlgames(*words.split(), "out=broken").status == 130
    with shipping("novice"):
        assert KEPT in succeeds(rlgames(command, "resume=broken"))
        assert KEPT in succeeds(rlgames(command, "resume=broken"))  # which has now finished
        assert KEPT not in succeeds(rlgames(*words.split(), "out=new"))
    assert figures("broken") == figures("whole") != figures("new")


def test_weights_that_are_no_longer_shipped_are_refused(rlgames, small_chunks):
    with shipping("novice"), stopped_after(1):
        rlgames("evaluate", "games=8", "out=broken")
    assert "network best" in refused(rlgames("evaluate", "resume=broken"))


@pytest.mark.parametrize(
    "words", ["eval.opponents=[best] eval.every=20 eval.games=4", "eval.opponents=[] td.opponent=network"]
)
def test_a_training_run_keeps_its_opponent(rlgames, words):
    run = (*TINY, "games=60", "checkpoint_every=20", *words.split())
    with shipping("best_1"):
        train(*run, "out=whole")
        with full_disk("state.safetensors", games=40), pytest.raises(OSError, match="No space"):
            train(*run, "out=broken")
    with shipping("novice"):
        assert KEPT in succeeds(rlgames("train", "resume=broken"))
        assert KEPT in succeeds(rlgames("train", "extend=whole", "games=20", "out=longer"))
    assert weights_in("broken") == weights_in("whole")
    curves = [[match["ppg"] for match in result_of(folder)["matches"]] for folder in ("broken", "whole")]
    assert curves[0] == curves[1]


SWEEPS = ["evaluate games=2", f"train {' '.join(TINY)} games=2 eval.opponents=[best] eval.games=2"]


@pytest.mark.parametrize("words", SWEEPS, ids=["evaluate", "train"])
def test_new_jobs_in_a_sweep_play_the_best_that_it_began_with(rlgames, words):
    with shipping("best_1"):
        succeeds(rlgames(*words.split(), "-m", "seed=0", "out=sweep"))
    with shipping("novice"):
        shown = succeeds(rlgames(*words.split(), "-m", "seed=0,1", "out=sweep"))
        assert (shown.count("Skipping"), shown.count(KEPT)) == (1, 1)
        assert KEPT not in succeeds(rlgames(*words.split(), "-m", "seed=0", "out=new"))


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
