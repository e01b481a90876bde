import json
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from rlgames.errors import InputError
from rlgames.models.checkpoint import digest_of, load_network, save_network
from rlgames.models.network import ValueNetwork
from rlgames.models.settings import ModelSettings
from tests.support import (
    refused,
)


def network():
    return ValueNetwork(ModelSettings(hidden=(40, 24)), seed=1)


@pytest.fixture
def saved():
    save_network(Path("net.safetensors"), network(), {"seed": 5}, {"games": 7})
    return Path("net.safetensors")


def test_a_checkpoint_keeps_the_network_and_its_record(saved):
    assert digest_of(load_network(str(saved))) == digest_of(network())
    with safe_open(saved, "numpy") as file:
        metadata = file.metadata()
    assert metadata["format_version"] == "1"
    assert json.loads(metadata["config"]) == {"seed": 5}
    assert json.loads(metadata["architecture"])["hidden"] == [40, 24]


def rewrite(path, scale=1.0, **metadata):
    with safe_open(path, "numpy") as file:
        metadata = file.metadata() | metadata
    del metadata["checksum"]  # as in a file of the first release
    save_file({name: array * scale for name, array in load_file(path).items()}, path, metadata)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (Path.unlink, "does not exist"),
        (lambda path: (path.unlink(), path.mkdir()), "holds no run's checkpoints"),
        (lambda path: path.write_bytes(b""), "truncated"),
        (lambda path: path.write_bytes(path.read_bytes()[:-10]), "truncated"),
        (lambda path: path.write_bytes((2**40).to_bytes(8, "little") + b"{}"), "truncated"),
        (lambda path: torch.save({"weights": torch.ones(3)}, path), "not a safetensors file"),
        (lambda path: save_file({"weights": np.ones(3)}, path), "not an rlgames checkpoint"),
        (lambda path: rewrite(path, format_version="2"), "format version 2"),
        (lambda path: rewrite(path, architecture="{"), "damaged"),
        (lambda path: rewrite(path, architecture="[]"), "no architecture"),
        (lambda path: rewrite(path, architecture='{"body": "os.system"}'), "only if you name it"),
        (lambda path: rewrite(path, architecture='{"body": "conv"}'), "body: cannot be"),
        (lambda path: rewrite(path, architecture='{"hidden": [8192, 8192]}'), "do not fit"),
        (lambda path: rewrite(path, scale=np.nan), "not all finite"),
    ],
)
def test_a_bad_checkpoint_is_refused_with_its_cause(rlgames, saved, spoil, cause):
    spoil(saved)
    message = refused(rlgames("evaluate", f"player.checkpoint={saved}"))
    assert cause in message
    assert saved.name in message
    assert not Path("runs").exists()


def test_a_local_run_cannot_be_mistaken_for_a_shipped_network(saved):
    saved.rename("best")
    with pytest.raises(InputError, match="ambiguous"):
        load_network("best")
    assert load_network("./best").settings.hidden == (40, 24)
