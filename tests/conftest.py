import gc
import os
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, settings

from rlgames.cli.main import run
from rlgames.errors import InputError
from rlgames.players.gnubg_process import find_gnubg
from tests.shortcuts import short_benchmark
from tests.support import Outcome

__all__ = ["short_benchmark"]

torch.set_num_threads(1)  # torch's threads spin while they wait for a core that another test holds
os.environ["OMP_NUM_THREADS"] = "1"  # the same for the processes that tests start
os.environ["RLGAMES_CACHE_DIR"] = str(Path(__file__).parents[1] / ".pytest_cache/tables")  # and not the user's own
# The same examples in every run. A first example may have to compile, and all of a test's share one scratch folder.
settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("gpu") and not torch.cuda.is_available():
            item.add_marker(pytest.mark.skip(reason="needs a CUDA device"))
        if item.get_closest_marker("gnubg") and not _has_gnubg() and not os.environ.get("CI"):
            item.add_marker(pytest.mark.skip(reason="needs GNU Backgammon"))


def pytest_collection_finish():
    """Spare the garbage collector the million objects of torch and numba, which cost a tenth of each compilation."""
    gc.freeze()
    gc.set_threshold(20_000)


def _has_gnubg():
    try:
        return bool(find_gnubg("gnubg"))
    except InputError:
        return False


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _without_hypothesis_timing_garbage_collection():
    """A Ctrl-C that arrives within its callback is lost, and many tests send one."""
    gc.callbacks[:] = [each for each in gc.callbacks if not each.__module__.startswith("hypothesis")]


@pytest.fixture
def rlgames(capsys):
    """Run a command line in this process."""

    def call(*words):
        status = run([str(word) for word in words])
        return Outcome(status, *capsys.readouterr())

    return call
