"""Runs in threads of one process, as under Optuna's `n_jobs`, get the weights that they get alone."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch import nn

import rlgames
from rlgames import api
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
