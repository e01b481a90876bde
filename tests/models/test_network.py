import pickle
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode

from rlgames.errors import InputError
from rlgames.games.backgammon import GAME
from rlgames.games.backgammon.formats.identifiers import counts_of
from rlgames.games.backgammon.tensors import TesauroEncoding
from rlgames.games.batch import batch
from rlgames.models.backend import Backend
from rlgames.models.bodies import ACTIVATIONS
from rlgames.models.evaluator import NotFiniteError
from rlgames.models.heads import SigmoidHead, SoftmaxHead
from rlgames.models.network import ValueNetwork
from rlgames.models.settings import ModelSettings
from rlgames.models.torch_evaluator import TorchEvaluator
from rlgames.training import learner, samples
from rlgames.training.pruner_batch import PrunerBatch
from rlgames.training.settings import OptimSettings
from tests import naive
from tests.models.test_certainties import only_possible
from tests.support import (
    afterstates,
    equity,
    played_positions,
    points_of,
    position,
)

BACKENDS = [
    pytest.param(Backend("cpu", "fused"), id="fused"),
    pytest.param(Backend("cpu", "torch"), id="torch"),
    pytest.param(Backend("cuda", "torch"), id="cuda", marks=pytest.mark.gpu),
]


def lively_network(hidden=(40, 24), activation="relu", head="softmax"):
    """Random weights, large enough that moves differ clearly."""
    network = ValueNetwork(ModelSettings(hidden=hidden, activation=activation, head=head), seed=1)
    for weights in network.parameters():
        weights.data *= 3
    return network


def test_encoding_agrees_with_the_naive_twin():
    boards = played_positions()[0]
    expected = [naive.tesauro_inputs(*counts_of(board)) for board in boards]
    np.testing.assert_allclose(TesauroEncoding()(torch.from_numpy(boards)), expected, atol=1e-6)


def test_the_loss_is_cross_entropy():
    scores, targets = torch.randn(50, 6), torch.randn(50, 6).softmax(dim=1)
    torch.testing.assert_close(SoftmaxHead(6).loss(scores, targets), torch.nn.functional.cross_entropy(scores, targets))


def test_the_equity_term_of_the_loss():
    network, boards = lively_network(), torch.from_numpy(played_positions()[0])
    targets = torch.randn(len(boards), 6).softmax(dim=1)
    errors = equity(network.estimates(boards).detach().numpy()) - equity(targets.numpy())
    added = network.loss(boards, targets, 3) - network.loss(boards, targets)
    assert added.item() == pytest.approx(3 * np.mean(errors**2), rel=1e-4)


@pytest.mark.parametrize("hidden", [(1,), (80,), (70, 20)])
def test_learning_gives_the_loss_and_gradients_of_the_plain_network(hidden):
    network, boards = lively_network(hidden, "tanh"), torch.from_numpy(played_positions()[0])
    Backend().speed_up_learning(network)
    assert network.fast_first_layer
    targets, weights = torch.randn(len(boards), 6).softmax(dim=1), list(network.parameters())
    plain, sparse = network.head.loss(network.body(network.encoding(boards)), targets), network.loss(boards, targets)
    torch.testing.assert_close(sparse, plain)
    torch.testing.assert_close(torch.autograd.grad(sparse, weights), torch.autograd.grad(plain, weights))


def test_the_gradient_of_the_squared_relu():
    activate = ACTIVATIONS["squared_relu"]
    assert activate(torch.tensor([-2.0, 3.0])).tolist() == [0, 9]
    assert torch.autograd.gradcheck(activate, torch.linspace(-2, 2, 8, dtype=torch.float64, requires_grad=True))


def test_the_sigmoid_head_on_fixed_numbers():
    scores = torch.tensor([[0.1, 0.3, 0.6, 0.15, 0.05], [0.9, 0.8, 0.7, 0.5, 0.1]]).logit()
    outcomes = torch.tensor([[0.1, 0.2, 0.3, 0.25, 0.1, 0.05], [0.7, 0, 0, 0, 0.2, 0.1]])
    torch.testing.assert_close(SigmoidHead().outcomes(scores), outcomes)
    assert SigmoidHead().loss(scores, outcomes).item() == pytest.approx((0.2**2 + 0.1**2 + 0.2**2) / 4)


@pytest.mark.slow
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    "model",
    [
        ((1,),),
        ((80,), "sigmoid"),
        ((130, 70, 9),),
        ((64, 128), "tanh"),
        ((30,), "relu", "sigmoid"),
        ((70, 20), "squared_relu"),
    ],
)
def test_evaluators_agree_with_the_plain_network(backend, model):
    network = lively_network(*model)
    evaluator, (positions, rolls) = backend.freeze(network), played_positions()
    moves, starts = batch(GAME).expand(positions, rolls)
    after = afterstates(positions, moves, starts)
    expected, points = network.estimates(torch.from_numpy(after)).detach().numpy(), points_of(after)
    expected = np.array(
        [only_possible(*counts_of(board), shares) for board, shares in zip(after, expected, strict=True)]
    )
    expected[points > 0] = np.eye(6)[3 - points[points > 0]]
    assert points.any()

    np.testing.assert_allclose(evaluator.outcomes(after), expected, atol=2e-5)
    np.testing.assert_allclose(network(torch.from_numpy(after)).detach(), expected, atol=2e-5)
    choices = evaluator.best(positions, rolls)
    assert choices.leaves == len(moves)
    np.testing.assert_allclose(equity(choices.outcomes), np.maximum.reduceat(equity(expected), starts[:-1]), atol=1e-4)
    np.testing.assert_allclose(choices.outcomes, evaluator.outcomes(choices.after), atol=2e-5)
    assert np.array_equal(choices.after, afterstates(positions, choices.moves, np.arange(len(positions) + 1)))
    assert np.array_equal(evaluator.moves(positions, rolls)[0], choices.moves)


@pytest.mark.parametrize("backend", BACKENDS)
def test_an_evaluator_is_a_frozen_picklable_copy(backend):
    network, (positions, rolls) = lively_network(), played_positions()
    evaluator = backend.freeze(network)
    before = evaluator.best(positions, rolls).outcomes
    for weights in network.parameters():
        weights.data.zero_()
    assert np.array_equal(pickle.loads(pickle.dumps(evaluator)).best(positions, rolls).outcomes, before)
    assert evaluator.best(positions[:0], rolls[:0]).outcomes.shape == evaluator.outcomes(positions[:0]).shape == (0, 6)


def test_forced_moves_are_not_valued():
    positions, rolls = played_positions()
    counts = np.diff(batch(GAME).expand(positions, rolls)[1])
    assert Backend().freeze(lively_network()).moves(positions, rolls)[1] == counts[counts > 1].sum() < counts.sum()


def test_fused_values_do_not_depend_on_the_batch():
    evaluator, (positions, rolls) = Backend().freeze(lively_network()), played_positions()
    together = evaluator.best(positions, rolls).outcomes
    assert np.array_equal(evaluator.best(positions[5::7].copy(), rolls[5::7].copy()).outcomes, together[5::7])


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("layer", range(3))
@pytest.mark.parametrize("head", ["softmax", "sigmoid"])
def test_a_broken_network_is_an_error(backend, layer, head):
    network, board = lively_network(head=head), position({8: 2, 6: 2}, {1: 2}).board[None]
    network.body.layers[layer].bias.data[0] = torch.nan
    with pytest.raises(NotFiniteError):
        backend.freeze(network).best(board, np.array([0]))
    with pytest.raises(NotFiniteError):
        backend.freeze(network).outcomes(board)


def test_the_torch_evaluator_keeps_all_its_work_on_the_device():
    """Fake tensors hold no data, and refuse to mix devices or to wait for a value."""
    positions, rolls = played_positions()
    moves, starts = batch(GAME).expand(positions, rolls)
    evaluator = TorchEvaluator(lively_network(), "meta")
    with FakeTensorMode(allow_non_fake_inputs=True):
        table = evaluator._choose(afterstates(positions, moves, starts), starts)
    assert (table.device.type, table.shape) == ("meta", (len(positions), 7))


@pytest.mark.parametrize("head", ["softmax", "sigmoid"])
def test_the_learner_sends_a_round_once_and_keeps_all_its_work_on_the_device(monkeypatch, head):
    boards = played_positions()[0]
    network = ValueNetwork(ModelSettings(head=head, pruner=8))
    teacher, random = Backend().freeze(network), np.random.default_rng(0)
    stepper = learner.Learner(network.to("meta"), OptimSettings(name="sgd", batch_size=300), "meta")
    monkeypatch.setattr(samples, "as_tensor", send := Mock(wraps=samples.as_tensor))
    with FakeTensorMode(allow_non_fake_inputs=True):
        loss = stepper.descend(
            {"after": boards, "targets": np.zeros((len(boards), 6), np.float32)},
            lambda batch: network.loss(batch["after"], batch["targets"]),
            random,
            lambda batch: PrunerBatch.of_replies(batch["after"], teacher, random, "meta").loss(network),
        )
    assert (loss.device.type, loss.shape) == ("meta", ())
    assert send.call_count == 2 < len(boards) / 300  # once for each array


@pytest.mark.parametrize("device", ["cuda:99", "meta", "abacus"])
def test_a_device_that_is_not_there_is_refused(device):
    with pytest.raises(InputError, match=f"device: {device} is not available"):
        Backend.choose(device, "auto")
