"""With a real scheduler and workers, on loopback."""

import shutil
import socket
from pathlib import Path

import pytest

from experiments.cluster.loopback import HOST, LoopbackCluster
from rlgames import cluster as module
from rlgames.evaluation.series.journal import Journal
from tests import own
from tests.support import ROOT, TINY, result_of

pytestmark = pytest.mark.slow

TIMES = ("cpu_seconds", "opponent_cpu_seconds", "wall_seconds", "threads")


def figures(value):
    if isinstance(value, dict):
        return {key: figures(item) for key, item in value.items() if key not in TIMES}
    return list(map(figures, value)) if isinstance(value, list) else value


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
    assert rlgames("train", *TINY, "games=20", "model.encoding=mine.py:counts", "out=net").status == 0
    match = (
        "evaluate",
        "player.checkpoint=net",
        "trust=mine.py:counts",
        "opponent=mine.py:any_move",
        "games=40",
        "luck=true",
    )
    assert rlgames(*match, "out=match", "export=here.mat").status == rlgames(*COMPARE, "out=here").status == 0

    with LoopbackCluster(workers=2) as machines:
        address = f"cluster={machines.address}"
        assert rlgames(*match, address, "out=far match", "export=there.mat").status == 0
        assert figures(result_of("far match")) == figures(result_of("match"))
        assert Path("here.mat").read_text() == Path("there.mat").read_text()

        for words in (("tournament", "random", "pubeval", "novice", "games=40"), ("evaluate", "better_by=0.2")):
            assert (
                rlgames(*words, f"out={words[0]}").status == rlgames(*words, address, f"out=far {words[0]}").status == 0
            )
            assert figures(result_of(f"far {words[0]}")) == figures(result_of(words[0]))

        with monkeypatch.context() as patch:
            patch.setattr(module, "source_digest", lambda: b"other")
            assert "another version" in rlgames(*match, address).err

        with monkeypatch.context() as patch:
            after_chunks(patch, 2, machines.workers[0].kill)
            assert rlgames(*COMPARE, address, "out=there").status == 0
        assert machines.workers[0].poll() is not None
        assert figures(result_of("there")) == figures(result_of("here"))

        with monkeypatch.context() as patch:
            after_chunks(patch, 2, machines.workers[1].kill)
            patch.setattr(module, "PATIENCE_SECONDS", 2)
            status, _, message = rlgames(*COMPARE, address, "out=stopped")
        assert (status, "has had no worker" in message) == (1, True)
    assert rlgames("compare", "resume=stopped").status == 0
    assert figures(result_of("stopped")) == figures(result_of("here"))


@pytest.mark.parametrize("address", ["tcp://{}:{}", "pigeon://{}:{}"])
def test_a_scheduler_that_is_not_there_is_a_mistake(rlgames, monkeypatch, address):
    monkeypatch.setattr(module, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind((HOST, 0))
        status, _, message = rlgames("evaluate", "player=random", f"cluster={address.format(*unused.getsockname())}")
    assert (status, "no Dask scheduler answers" in message) == (2, True)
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
