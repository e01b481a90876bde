"""Runs in threads of one process are each charged their own CPU time."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from rlgames import cpu_time
from rlgames.cpu_time import Stopwatch, own_account, with_helpers
from rlgames.models.stored import seeded
from rlgames.parallel import map_chunks


@pytest.fixture
def spend(monkeypatch):
    """Clocks that move only when a thread says so: for itself, or for one that Python does not know."""
    spent = {}
    monkeypatch.setattr(time, "thread_time", lambda: spent.get(threading.get_native_id(), 0))
    monkeypatch.setattr(time, "process_time", lambda: sum(spent.values()))
    monkeypatch.setattr(cpu_time, "_seconds_by_thread", lambda: {key: spent[key] for key in spent.keys() & alive()})

    def alive():
        return {-1, *(thread.native_id for thread in threading.enumerate())}

    def call(seconds, thread=None):
        thread = thread or threading.get_native_id()
        spent[thread] = spent.get(thread, 0) + seconds

    return call


def test_a_run_that_is_alone_gets_the_time_of_all_threads_but_those_from_before_it(spend):
    with ThreadPoolExecutor(1) as bystander, ThreadPoolExecutor(1) as users_own:
        bystander.submit(spend, 0).result()
        with own_account(), Stopwatch() as cpu:
            spend(1)
            list(map_chunks(spend, [10, 10], 2))
            spend(100, thread=-1)
            users_own.submit(spend, 1000).result()
            bystander.submit(spend, 10_000).result()
    assert cpu.seconds == 1121


def test_runs_side_by_side_get_their_own_threads_time_and_their_part_of_torchs(spend):
    together = threading.Barrier(2)

    def run(scale):
        with own_account(), Stopwatch() as cpu:
            together.wait()
            list(map_chunks(spend, [10 * scale] * 2, 2))
            with with_helpers(1):
                spend(scale)
                with seeded(0):  # in turns
                    spend(scale, thread=-1)
            together.wait()
        return cpu.seconds

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, [1, 100])) == [22, 2200]


def test_a_run_does_not_count_another_commands_chunks(spend):
    with ThreadPoolExecutor(1) as other, own_account(), Stopwatch() as cpu:
        spend(1)
        other.submit(lambda: list(map_chunks(spend, [10], 1))).result()
    assert cpu.seconds == 1
