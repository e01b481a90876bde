"""The fused evaluator of games that list their active inputs, against torch."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch

import rlgames as library
from rlgames.errors import InputError
from rlgames.games import load_game
from rlgames.games.batch import batch, sample_afterstates
from rlgames.games.options import Options
from rlgames.games.reading import read_situation
from rlgames.models.backend import Backend
from rlgames.models.evaluator import NotFiniteError
from rlgames.models.network import ValueNetwork, new_encoding
from rlgames.models.settings import ModelSettings
from tests.support import position

slow = pytest.mark.slow
MODELS = [
    ("connect_four", {"hidden": [70, 20], "policy": True}),
    ("connect_four", {"hidden": [16], "activation": "tanh"}),
    pytest.param("tic_tac_toe", {"policy": True}, marks=slow),
    ("hypergammon_1", {}),
    pytest.param("hypergammon", {}, marks=slow),
]


def untrained(name, **model):
    network = ValueNetwork(ModelSettings(encoding="default", **model), 0, load_game(name))
    for weights in network.parameters():
        weights.data *= 3
    return network


def afterstates(game):
    """With those that end a game."""
    positions = batch(game).positions_after(sample_afterstates(game))
    return Options.of(game, positions, np.arange(len(positions)) % game.events).afterstates


@pytest.mark.parametrize(("name", "model"), MODELS)
def test_it_agrees_with_torch_whatever_the_batch(name, model):
    network = untrained(name, **model)
    after, (fused, plain) = (
        afterstates(network.game),
        (Backend("cpu", each).freeze(network) for each in ("fused", "torch")),
    )
    for ours, theirs in zip(fused.outcomes_and_policy(after), plain.outcomes_and_policy(after), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-4 + 1e-5 * abs(theirs).max(initial=0))  # odds can be large
    assert (fused.outcomes(after) == 1).any()
    assert np.array_equal(fused.outcomes(after) == 0, plain.outcomes(after) == 0)
    assert np.array_equal(pickle.loads(pickle.dumps(fused)).outcomes(after[5:8]), fused.outcomes(after)[5:8])


@pytest.mark.parametrize(("name", "model"), MODELS)
def test_learning_through_the_listed_inputs_gives_torchs_gradients(name, model):
    plain, fast = untrained(name, **model), untrained(name, **model)
    Backend().speed_up_learning(fast)
    after = torch.from_numpy(afterstates(plain.game))
    for network in (plain, fast):
        network.loss(after, torch.eye(network.head.size)[torch.arange(len(after)) % 2], 1).backward()
    assert fast.fast_first_layer is not None
    for ours, theirs in zip(fast.parameters(), plain.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad, atol=1e-4, rtol=1e-3)


def test_connect_fours_planes_show_discs_threats_and_who_moves_next():
    game = load_game("connect_four")
    after = batch(game).afterstates_of(read_situation(game, "27374").state[None])
    planes = new_encoding("threats", game)(torch.from_numpy(after)).reshape(6, 6, 7)
    cells = [[(6 - row, column + 1) for row, column in plane.nonzero().tolist()] for plane in planes]  # height, column
    assert cells[:5] == [[(1, 2), (1, 3), (1, 4)], [(2, 7), (1, 7)], [(1, 1), (1, 5)], [], []]
    assert sorted(cells[5]) == [(1, 1), (1, 5), (1, 6), (2, 2), (2, 3), (2, 4), (3, 7)]


def test_distances_are_those_from_each_checker_to_the_opposing_ones_ahead():
    game = load_game("hypergammon_2")
    state = position({20: 1, 3: 1}, {11: 1, 25: 1}).state_in(game)  # theirs: on our 14-point, and on the bar
    ahead = new_encoding("distances", game)(torch.from_numpy(state[None]))[0, 104:].reshape(4, 25)
    assert [(row.nonzero()[:, 0] + 1).tolist() for row in ahead] == [[3], [6, 20], [6], [3, 20]]


def test_a_broken_network_is_noticed():
    network = untrained("connect_four")
    network.body.layers[1].bias.data[0] = torch.nan
    with pytest.raises(NotFiniteError):
        Backend().freeze(network).outcomes(afterstates(network.game))


@pytest.mark.parametrize(
    ("model", "reason"),
    [({"encoding": "stones"}, "only the fixed encoding threats"), ({"body": "resnet"}, "convolutional")],
)
def test_other_models_run_through_torch_and_say_why(model, reason):
    route = Backend().route(library.new_model(game="connect_four", **model))
    assert route.evaluator == "torch"
    assert reason in route.reason


@slow
def test_inputs_that_are_not_those_of_the_encoding_are_not_trusted():
    game = replace(load_game("connect_four"), encoding=load_game("connect_four").other_encodings["stones"])
    assert "not those of its encoding" in Backend().route(ValueNetwork(ModelSettings("default"), 0, game)).reason


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"body": "resnet"}, "needs the game's `grid`"),
        ({"game": "tic_tac_toe", "body": "resnet", "encoding": "bits"}, "needs planes of 3 × 3"),
        ({"game": "tic_tac_toe", "body": "resnet", "hidden": [8, 16]}, "equally many channels"),
    ],
)
def test_a_residual_network_needs_planes(model, message):
    with pytest.raises(InputError, match=message):
        library.new_model(**model)
