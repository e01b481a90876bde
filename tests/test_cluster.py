"""With a real scheduler and workers, on loopback."""

import shutil
import socket
from pathlib import Path

import pytest

from experiments.loopback import HOST, LoopbackCluster
from rlgames import api, new_model
from rlgames import cluster as module
from rlgames.evaluation.journal import Journal
from tests import own
from tests.stopping import figures_of
from tests.support import (
    OWN_PIG,
    ROOT,
    TINY,
    fails,
    refused,
    succeeds,
    train,
    untrained,
)

pytestmark = pytest.mark.slow


def after_chunks(monkeypatch, count, action):
    add = Journal.add

    def counting(journal, entry):
        add(journal, entry)
        if len(journal.entries) == count:
            action()

    monkeypatch.setattr(Journal, "add", counting)


COMPARE = (
    "compare",
    "checkpoint=novice",
    "plies=[0,1]",
    "candidates=[2]",
    "games=600",
    "decision_games=80",
    "decision_trials=4",
)


def test_results_equal_the_local_ones_whatever_befalls_the_cluster(rlgames, monkeypatch):
    shutil.copy(own.__file__, "mine.py")
    train(*TINY, "games=20", "model.encoding=mine.py:counts", "out=net")
    match = (
        "evaluate",
        "player.checkpoint=net",
        "trust=mine.py:counts",
        "opponent=mine.py:any_move",
        "games=40",
        "luck=true",
    )
    succeeds(rlgames(*match, "out=match", "export=here.mat"))
    succeeds(rlgames(*COMPARE, "out=here"))

    with LoopbackCluster(workers=2) as machines:
        address = f"cluster={machines.address}"
        succeeds(rlgames(*match, address, "out=far match", "export=there.mat"))
        assert figures_of("far match") == figures_of("match")
        assert Path("here.mat").read_text() == Path("there.mat").read_text()

        in_memory = {"player": new_model(hidden=[8]), "starts": "shipped:rare", "games": 20}
        far, near = (
            api.evaluate(api.EvaluateSettings(**in_memory, cluster=place), quiet=True)
            for place in (machines.address, None)
        )
        assert (far.ppg, far.leaves) == (near.ppg, near.leaves)

        for place, words in {"labels": (), "far labels": (address,)}.items():
            succeeds(rlgames("label", "decisions=20", "player.trials=4", *words, f"out={place}"))
        assert Path("labels/labels.jsonl").read_text() == Path("far labels/labels.jsonl").read_text()

        for words in (("tournament", "random", "pubeval", "novice", "games=40"), ("evaluate", "better_by=0.2")):
            succeeds(rlgames(*words, f"out={words[0]}"))
            succeeds(rlgames(*words, address, f"out=far {words[0]}"))
            assert figures_of(f"far {words[0]}") == figures_of(words[0])

        with monkeypatch.context() as patch:
            patch.setattr(module, "source_digest", lambda: b"other")
            assert "another version" in rlgames(*match, address).err

        with monkeypatch.context() as patch:
            after_chunks(patch, 2, machines.workers[0].kill)
            succeeds(rlgames(*COMPARE, address, "out=there"))
        assert machines.workers[0].poll() is not None
        assert figures_of("there") == figures_of("here")

        with monkeypatch.context() as patch:
            after_chunks(patch, 2, machines.workers[1].kill)
            patch.setattr(module, "PATIENCE_SECONDS", 2)
            assert "has had no worker" in fails(rlgames(*COMPARE, address, "out=stopped"))
    succeeds(rlgames("compare", "resume=stopped"))
    assert figures_of("stopped") == figures_of("here")


@pytest.mark.parametrize("address", ["tcp://{}:{}", "pigeon://{}:{}"])
def test_a_scheduler_that_is_not_there_is_a_mistake(rlgames, monkeypatch, address):
    monkeypatch.setattr(module, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind((HOST, 0))
        assert "no Dask scheduler answers" in refused(
            rlgames("evaluate", "player=random", f"cluster={address.format(*unused.getsockname())}")
        )
    assert not Path("runs").exists()


def test_the_digest_follows_the_code_and_not_how_it_was_copied():
    def digest_after(change):
        copy = Path(f"copy{len(list(Path().iterdir()))}").resolve()
        change(Path(shutil.copytree(ROOT / "rlgames", copy, ignore=shutil.ignore_patterns("__pycache__"))))
        return module.source_digest(copy)

    def with_crlf(package):
        for path in (*package.rglob("*.py"), *package.rglob("*.json")):
            path.write_bytes(path.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))

    ours = module.source_digest()
    assert digest_after(with_crlf) == ours
    assert digest_after(lambda package: shutil.copytree(ROOT / "configs", package / "_configs")) == ours
    assert digest_after(lambda package: shutil.copytree(package / "api", package / ".ipynb_checkpoints")) == ours
    assert digest_after(lambda package: (package / "stats.py").write_text("")) != ours
    assert digest_after(lambda package: (package / "models/pubeval_weights.json").write_text("{}")) != ours


def test_an_own_game_travels_to_a_cluster(rlgames):
    match = ("evaluate", f"game={OWN_PIG}", f"player.checkpoint={untrained(OWN_PIG)}", "games=40")
    succeeds(rlgames(*match, "out=here"))
    with LoopbackCluster(workers=1) as machines:
        succeeds(rlgames(*match, f"cluster={machines.address}", "out=there"))
    assert figures_of("there") == figures_of("here")
