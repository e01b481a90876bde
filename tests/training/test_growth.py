"""Starting a wider network from a trained one: `grow=true`."""

import numpy as np
import pytest
import torch

import rlgames as library
from rlgames.errors import InputError
from rlgames.games.backgammon import GAME
from rlgames.models.backend import Backend
from rlgames.models.checkpoint import checkpoints_of
from rlgames.models.network import ValueNetwork
from rlgames.models.settings import ModelSettings
from rlgames.players.loaded import LoadedPlayers
from rlgames.training.growth import grow
from tests.support import played_positions, refused, result_of, succeeds

RUN = ("train", "games=40", "td.games_per_round=20", "eval.opponents=[]", "out=run")


def silent_units(module, boards):
    return (module.body.layers[0](module.encoding(boards)) <= 0).all(dim=0).sum()


@pytest.mark.parametrize("activation", ["squared_relu", "tanh"])
def test_a_grown_network_has_the_same_values_and_no_silent_units(activation):
    earlier = library.new_model(hidden=[12, 10], pruner=4, activation=activation, seed=1)
    fresh = library.new_model(hidden=[20, 10], pruner=8, activation=activation, seed=2)
    boards = torch.from_numpy(played_positions()[0])
    with torch.no_grad():
        earlier.body.layers[0].bias[[2, 7]] = -100
        earlier.body.layers[2].weight *= 20  # so that the values differ among boards
        grow(earlier, fresh, LoadedPlayers(GAME, Backend()))
        assert earlier(boards).std(dim=0).max() > 1e-3
        assert torch.allclose(fresh(boards), earlier(boards), atol=1e-5)
        assert torch.allclose(fresh.pruner_scores(boards), earlier.pruner_scores(boards), atol=1e-5)
        if activation == "squared_relu":
            assert silent_units(earlier, boards) >= 2
            assert silent_units(fresh, boards) == 0


def test_a_run_grows_counts_its_parent_and_teaches_the_new_units(rlgames, tmp_path):
    shown = succeeds(rlgames(*RUN, "init=novice", "grow=true", "model.hidden=[96]", "model.activation=relu"))
    assert "grows from novice" in shown
    first, last = (library.load(path) for path in checkpoints_of(tmp_path / "run"))
    boards = played_positions()[0]
    assert np.allclose(first.after_outcomes(boards), library.load("novice").after_outcomes(boards), atol=1e-4)
    assert not first.module.body.layers[1].weight[:, 80:].any()
    assert last.module.body.layers[1].weight[:, 80:].all()
    assert result_of("run")["parent"]["games"] == 8500


@pytest.mark.parametrize(
    ("had", "wanted", "cause"),
    [
        ({"hidden": [8]}, {"hidden": [6]}, r"at least as wide as \[8\]"),
        ({"hidden": [8]}, {"hidden": [8, 8]}, "and as many"),
        ({"hidden": [8], "pruner": 4}, {"hidden": [8]}, "model.pruner must be at least 4"),
        ({"hidden": [8], "cube": 4}, {"hidden": [8], "cube": 4}, "no learnt cube"),
    ],
)
def test_a_network_does_not_grow_narrower_or_with_a_cube(had, wanted, cause):
    with pytest.raises(InputError, match=cause):
        grow(*(ValueNetwork(ModelSettings(**keys)) for keys in (had, wanted)), LoadedPlayers(GAME, Backend()))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "needs a trained network"),
        ("init=novice model.hidden=[96] model.activation=tanh", "activation"),
        ("init=best_cube algorithm=cube", "Grow it first, and learn its cube last"),
    ],
)
def test_what_cannot_grow_is_refused(rlgames, tmp_path, words, cause):
    assert cause in refused(rlgames(*RUN, "grow=true", *words.split()))
    assert not (tmp_path / "run").exists()
