"""Runs in threads of one process, as under Optuna's `n_jobs`, get the weights and the CPU time that they get alone."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch import nn

import rlgames
from rlgames import api, cpu_time
from rlgames.cpu_time import Stopwatch, own_account, with_helpers
from rlgames.models.checkpoint import digest_of
from rlgames.models.stored import seeded
from rlgames.parallel import map_chunks
from tests.support import weights_in


def with_dropout(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 8), nn.ReLU(), nn.Dropout(0.3), nn.Linear(8, outputs))


class Noisy(rlgames.Td):
    def loss(self, batch):
        time.sleep(0.001)  # which lets the other thread in
        return super().loss(batch) * (np.random.random() + random.random())


def trained(keys, out):
    small = {"games": 100, "threads": 1, "device": "cpu", "eval": {"opponents": []}, "optim": {"batch_size": 256}}
    api.train(api.TrainSettings.from_dict(small | keys | {"out": out}), quiet=True)
    return weights_in(out)


@pytest.mark.slow
def test_runs_side_by_side_get_the_weights_that_they_get_alone():
    runs = [{"seed": seed, "algorithm": Noisy, "model": {"body": with_dropout}} for seed in (0, 1)]
    runs.append({"model": {"hidden": [8]}})
    alone = list(map(trained, runs, "abc"))
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(trained, runs, "def")) == alone


@pytest.mark.parametrize("model", [{"pruner": 4}, {"game": "connect_four", "body": "resnet", "hidden": [4]}])
def test_a_built_in_network_neither_reads_nor_changes_the_global_generator(model, monkeypatch):
    expected, before = digest_of(rlgames.new_model(seed=1, **model)), torch.get_rng_state()
    assert torch.equal(torch.get_rng_state(), before)
    reset = nn.Linear.reset_parameters
    monkeypatch.setattr(nn.Linear, "reset_parameters", lambda layer: (torch.rand(1), reset(layer)))
    assert digest_of(rlgames.new_model(seed=1, **model)) == expected


def test_the_tasks_of_seeded_code_can_seed_too():
    def draw(seed):
        with seeded(seed):
            return torch.rand(1).item(), np.random.random(), random.random()

    with seeded(0):
        assert list(map_chunks(draw, [1, 2], 2)) == [draw(1), draw(2)]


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
