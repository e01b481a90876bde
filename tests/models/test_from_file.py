import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import rlgames
from rlgames.errors import InputError
from rlgames.games import load_game
from rlgames.games.backgammon import GAME
from rlgames.games.backgammon.tensors import TesauroEncoding
from rlgames.games.backgammon.tesauro import tesauro_inputs
from rlgames.games.batch import sample_afterstates
from rlgames.games.options import Options
from rlgames.models.backend import Backend
from rlgames.models.checkpoint import digest_of, find_checkpoint, load_network
from rlgames.models.fused.from_file import open_fused
from rlgames.models.tensor_files import CHECKPOINT, read_tensors, write_tensors
from rlgames.players import Network
from rlgames.players.loaded import LoadedPlayers

PATH = Path("net.safetensors")


def test_tesauros_inputs_are_the_same_in_numpy_and_torch():
    boards = sample_afterstates(GAME)
    assert np.array_equal(tesauro_inputs(boards), TesauroEncoding()(torch.tensor(boards)).numpy())


@pytest.mark.parametrize(
    "model",
    [
        "best",
        "best_2_cube",
        "novice",
        {"hidden": [8], "head": "sigmoid", "activation": "sigmoid"},
        {"hidden": [8] * 11, "activation": "tanh", "extra_outputs": 3},
        {"hidden": [8], "policy": True, "pruner": 4},
        {"game": "hypergammon_2", "encoding": "tesauro", "hidden": [8]},
    ],
    ids=str,
)
def test_it_gives_the_digest_values_and_odds_of_the_module(model):
    if isinstance(model, dict):
        rlgames.save(rlgames.new_model(**model, seed=1), PATH)
    path = find_checkpoint(model) if isinstance(model, str) else PATH
    network = load_network(str(path))
    (found, digest), wanted = open_fused(path, network.game), Backend().freeze(network)
    assert digest == digest_of(network)
    boards = sample_afterstates(network.game)
    assert np.array_equal(found.outcomes(boards), wanted.outcomes(boards))
    assert (found.can_prune, found.has_policy) == (wanted.can_prune, wanted.has_policy)
    if wanted.can_prune:
        options = Options.of(GAME, GAME.start[None].copy(), np.array([3]))
        assert np.array_equal(found.log_odds(options), wanted.log_odds(options))


@pytest.mark.parametrize(("name", "game"), [("best_cube", "backgammon"), ("best", "connect_four")])
def test_other_models_are_left_to_torch(name, game):
    assert open_fused(find_checkpoint(name, game), load_game(game), for_money=True) is None


@pytest.mark.parametrize(
    ("change", "records", "cause"),
    [
        (lambda weights: weights[:, :-1], {}, "do not fit"),
        (lambda weights: weights.double(), {}, "do not fit"),
        (lambda weights: weights.bfloat16(), {}, "do not fit"),
        (lambda weights: weights.to(torch.float8_e4m3fn), {}, "do not fit"),
        (lambda weights: weights / 0, {}, "not all finite"),
        (torch.clone, {"game": "nackgammon"}, "it is for nackgammon"),
        (torch.clone, {"architecture": None}, "names no architecture"),
        (torch.clone, {"progress": {"games": -1}}, "no possible number"),
    ],
)
def test_a_file_that_is_wrong_is_refused_with_its_cause(change, records, cause):
    rlgames.save(rlgames.new_model(hidden=[8], seed=1), PATH)
    tensors, stored = read_tensors(PATH, CHECKPOINT)
    del stored["format_version"]
    tensors["body.layers.0.weight"] = change(tensors["body.layers.0.weight"])
    write_tensors(PATH, CHECKPOINT, tensors, stored | records)
    with pytest.raises(InputError, match=cause):
        LoadedPlayers.prepare(GAME, [Network(str(PATH))])


@pytest.mark.slow
def test_commands_that_only_play_a_fused_network_import_no_torch():
    script = """
import sys
from rlgames.cli.main import run
for line in ("analyze dice=31", "evaluate games=2 luck=true", "label decisions=2 player=network out=labels",
             "grade positions=labels/labels.jsonl", "tournament best_cube novice games=2"):
    assert run(line.split()) == 0
    assert "torch" not in sys.modules, line
"""
    subprocess.run([sys.executable, "-c", script], check=True)
