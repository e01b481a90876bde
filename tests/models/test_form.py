"""A user's own model runs fused when it truly fits, and otherwise through torch, with the reason."""

import shutil

import numpy as np
import pytest
import torch
from torch import nn

import rlgames as library
from rlgames.models.backend import Backend
from tests.support import (
    TINY,
    played_positions,
    result_of,
    succeeds,
)


def mlp(inputs, outputs, activation="ReLU", between="Identity", bias=True, **keys):
    def after(width):
        return getattr(nn, activation)(**keys), getattr(nn, between)(*[width] * between.endswith(("Norm", "Norm1d")))

    layers = nn.Linear(inputs, 70, bias), *after(70), nn.Linear(70, 20, bias), *after(20)
    return nn.Sequential(*layers, nn.Linear(20, outputs, bias))


class ByHand(nn.Module):
    def __init__(self, inputs, outputs, way="square"):
        super().__init__()
        self.last, self.middle, self.first = nn.Linear(9, outputs), nn.Linear(9, 9), nn.Linear(inputs, 9)
        self.way = way
        if way == "gate":
            self.gate = nn.Parameter(torch.ones(9))

    def forward(self, inputs):
        units = torch.relu(self.first(inputs * 2 if self.way == "scaled" else inputs))
        if self.way == "square":
            return self.last(self.middle(units**2).clamp(min=0).square())
        more = self.middle(units).tanh() if self.way == "mixed" else self.middle(units).relu()
        return self.last(more + units if self.way == "skip" else more * getattr(self, "gate", 1))


def counts(boards):
    pips = (boards[:, 1:26].clamp(min=0) * torch.arange(1, 26)).sum(dim=1, keepdim=True) / 100
    return torch.cat([boards / 5, boards == 0, boards == -1, boards >= 2, pips, 1 + 0 * pips], dim=1)


def one_hot(boards):
    off = nn.functional.one_hot(boards[:, 0].long(), 16)  # which fails on a count below 0
    return torch.cat([off, boards.clamp(-3, 3)], dim=1).float()


def with_prime(boards):
    made = (boards[:, 1:25] >= 2).unfold(1, 6, 1).all(dim=2).any(dim=1, keepdim=True)
    return torch.cat([boards / 5, made], dim=1)


def with_lead(boards):
    return torch.cat([boards / 5, (boards[:, :1] + boards[:, 27:] > 3) & (boards[:, 27:] < 0)], dim=1)


def with_opening_point(boards):
    """No board of random play, and none that is made up, has all of these."""
    return torch.cat([boards / 5, (boards[:, [5, 6, 7, 8, 13]] == torch.tensor([2, 4, 2, 3, 4])).all(1, True)], dim=1)


class Embedded(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(31, 2)

    def forward(self, boards):
        return self.table(boards.long() + 15).flatten(1)


FUSED = [
    *({"body": mlp, "options": {"activation": name}} for name in ("ReLU", "Tanh", "Sigmoid", "SiLU", "GELU")),
    {"body": mlp, "options": {"activation": "GELU", "approximate": "tanh"}},
    {"body": mlp, "options": {"activation": "LeakyReLU", "negative_slope": 0.2, "bias": False}},
    {"body": mlp, "options": {"between": "Dropout", "inplace": True}, "head": "sigmoid"},
    {"body": ByHand},
    {"encoding": counts},
    {"encoding": one_hot, "body": mlp},
    {"encoding": "bits"},
]
THROUGH_TORCH = [
    ({"body": mlp, "options": {"activation": "ReLU6"}}, "usual activations"),
    ({"body": mlp, "options": {"between": "LayerNorm"}}, "outside its linear layers"),
    ({"body": mlp, "options": {"between": "BatchNorm1d"}}, "outside its linear layers"),
    ({"body": ByHand, "options": {"way": "gate"}}, "outside its linear layers"),
    ({"body": ByHand, "options": {"way": "skip"}}, "usual activations"),
    ({"body": ByHand, "options": {"way": "mixed"}}, "usual activations"),
    ({"body": ByHand, "options": {"way": "scaled"}}, "does more than pass its inputs"),
    ({"encoding": with_prime}, "not a sum over the board's slots"),
    ({"encoding": with_lead}, "not a sum over the board's slots"),
    ({"encoding": Embedded}, "weights of its own"),
]


@pytest.mark.parametrize("model", FUSED)
def test_a_model_that_fits_runs_fused_with_its_own_values_and_gradients(model):
    network, (positions, rolls) = library.new_model(seed=0, **model).eval(), played_positions()
    assert Backend().route(network) == ("fused", "")
    for weights in network.parameters():
        weights.data *= 2
    choices = Backend().freeze(network).best(positions, rolls)
    boards, weights = torch.from_numpy(choices.after), list(network.parameters())
    np.testing.assert_allclose(choices.outcomes, network(boards).detach(), atol=2e-5)

    targets = torch.rand(len(boards), 6).softmax(dim=1)
    plain = torch.autograd.grad(network.loss(boards, targets), weights)
    Backend().speed_up_learning(network)
    torch.testing.assert_close(torch.autograd.grad(network.loss(boards, targets), weights), plain)


@pytest.mark.parametrize(("model", "reason"), THROUGH_TORCH)
def test_anything_else_runs_through_torch(model, reason):
    route = Backend().route(library.new_model(seed=0, **model))
    assert route.evaluator == "torch"
    assert reason in route.reason


def test_a_run_says_which_path_it_took_and_why(rlgames):
    shutil.copy(__file__, "mine.py")
    run = ("train", *TINY, "games=20")
    assert "Evaluator: fused" in succeeds(rlgames(*run, "model.encoding=mine.py:counts"))
    why = "the encoding is not a sum over the board's slots"
    assert f"runs through torch, since {why}" in succeeds(rlgames(*run, "model.encoding=mine.py:with_prime", "out=run"))
    assert (result_of("run")["evaluator"], result_of("run")["evaluator_reason"]) == ("torch", why)
    match = ("evaluate", "player.checkpoint=run", "trust=mine.py:with_prime", "games=2")
    assert f"run runs through torch, since {why}" in succeeds(rlgames(*match))
    assert why in rlgames(*match, "evaluator=fused").err


def test_a_model_that_only_seemed_to_fit_is_caught_on_the_boards_that_show_it():
    network = library.new_model(seed=0, encoding=with_opening_point, hidden=[8], activation="tanh")
    network.body.layers[0].weight.data[:, -1] = 1
    board = network.game.start.copy()
    board[[5, 6, 7, 8, 13, 24]] = 2, 4, 2, 3, 4, 0
    Backend().require_agreement(network, played_positions()[0])
    with pytest.raises(RuntimeError, match="Train with evaluator=torch"):
        Backend().require_agreement(network, board[None])
