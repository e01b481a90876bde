"""What the fused evaluator's short cuts must not change: its integers, its groups, and its copies of boards."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest
import torch

from rlgames.compiled.jit import kernel
from rlgames.games.backgammon import GAME
from rlgames.games.backgammon.dice import roll_of
from rlgames.games.options import Options
from rlgames.models.backend import Backend
from rlgames.models.checkpoint import load_network
from rlgames.models.evaluator import QUICK, THOROUGH, NotFiniteError, Pruning
from rlgames.models.fused.form import plain_network
from rlgames.models.fused.kernels import estimate_moves, new_found
from rlgames.models.fused.layout import Packed, new_scratch
from rlgames.models.fused.packing import pack
from rlgames.models.fused.shallow_loss import is_shallow, shallow_loss
from rlgames.models.network import ValueNetwork
from rlgames.models.settings import ModelSettings
from tests.support import played_positions, position


def every_roll(step):
    positions = played_positions()[0][::step]
    return positions.repeat(21, axis=0), np.tile(np.arange(21), len(positions))


@pytest.mark.parametrize(("name", "pruning"), [("best", QUICK), ("best", THOROUGH), ("novice", QUICK)])
def test_a_board_has_the_very_same_value_by_any_way_and_in_any_batch(name, pruning):
    evaluator, (positions, rolls) = Backend().freeze(load_network(name)).pruned(pruning), every_roll(30)
    together, order = evaluator.best(positions, rolls), np.random.default_rng(0).permutation(len(rolls))
    assert np.array_equal(evaluator.outcomes(together.after), together.outcomes)
    shuffled = evaluator.best(positions[order], rolls[order])
    assert np.array_equal(shuffled.moves, together.moves[order])
    assert np.array_equal(shuffled.outcomes, together.outcomes[order])
    alone = [evaluator.outcomes(board[None])[0] for board in together.after[:50]]
    assert np.array_equal(alone, together.outcomes[:50])


@kernel
def rows_of_moves(fields, positions, moves, starts):
    net, found = Packed(*fields), new_found(len(moves))
    estimate_moves(net, new_scratch(net), positions, moves, starts, 1, found)
    return found.rows


def test_moves_share_a_value_only_with_those_to_the_same_board():
    options = Options.of(GAME, *every_roll(100))
    rows = rows_of_moves(pack(plain_network(load_network("best")))[:], options.states, options.moves, options.starts)
    firsts = np.unique(rows, return_index=True)[1]
    assert np.array_equal(options.afterstates[firsts][rows], options.afterstates)
    assert len(firsts) < 1.05 * len(np.unique(options.afterstates, axis=0)) < len(rows)


def test_a_batch_of_rolls_with_very_many_moves_has_them_all():
    positions = position(dict.fromkeys(range(8, 23), 1), {1: 15}).board[None].repeat(10, axis=0)
    rolls, evaluator = np.full(10, roll_of((1, 1))), Backend().freeze(load_network("best")).pruned(Pruning(9999, 1e9))
    expected = Options.of(GAME, positions, rolls).moves
    assert len(expected) > 5000
    assert np.array_equal(evaluator.options(positions, rolls).moves, expected)


@pytest.mark.parametrize("size", [1e-20, 1.0, 1e6])
def test_no_sum_overflows_its_integers(size):
    """Every weight pulls the same way, and the pruner's favourite has the most blots."""
    network = ValueNetwork(ModelSettings(hidden=(16,), pruner=200), seed=0)
    with torch.no_grad():
        for mlp in (network.body, network.pruner):
            mlp.layers[0].weight.fill_(0.9 * size)[:, :192:4] = size
            mlp.layers[0].bias.fill_(size)
            mlp.layers[1].weight.div_(30 * size)
        network.pruner.layers[1].weight.fill_(1 / size)
        start = position(dict.fromkeys(range(10, 25), 1), dict.fromkeys(range(16, 21), 3)).board[None]
        options, evaluator = Options.of(GAME, start, np.array([1])), Backend().freeze(network)
        after = options.afterstates
        np.testing.assert_allclose(evaluator.outcomes(after), network(after), atol=1e-6)
        scores = network.pruner(network.encoding(torch.from_numpy(after)))[:, 0].numpy()
    kept = evaluator.pruned(Pruning(100, 10.0)).options(options.states, options.events).moves
    assert kept.tolist() == options.moves[scores > scores.max() - 10].tolist()
    assert 1 < len(kept) < len(scores)


@pytest.mark.parametrize("weight", [torch.nan, torch.inf])
def test_a_first_layer_that_has_no_integers_is_an_error(weight):
    network = ValueNetwork(ModelSettings(hidden=(16,)))
    network.body.layers[0].weight.data[3, 7] = weight
    with pytest.raises(NotFiniteError):
        Backend().freeze(network).best(GAME.start[None], np.array([0]))


@pytest.mark.parametrize(("units", "equity_weight", "factor"), [(80, 5, 1.0), (7, 0, 0.5)])
def test_the_shallow_loss_and_its_gradients_are_those_of_the_plain_network(units, equity_weight, factor):
    network, boards = ValueNetwork(ModelSettings(hidden=(units,)), seed=1), torch.from_numpy(played_positions()[0])
    targets = torch.rand(len(boards), 6, generator=torch.Generator().manual_seed(0)) / 2 - 0.05  # as if less luck
    plain, weights = network.loss(boards, targets, equity_weight), list(network.parameters())
    Backend().speed_up_learning(network)
    assert is_shallow(network)
    fused = shallow_loss(network, boards, targets, equity_weight)
    torch.testing.assert_close(fused, plain)
    found, expected = (torch.autograd.grad(factor * loss, weights) for loss in (fused, plain))
    torch.testing.assert_close(found, expected, rtol=1e-5, atol=1e-5)
    with pytest.raises(ValueError, match="the targets must be"):
        shallow_loss(network, boards, targets[:, :5], equity_weight)


@pytest.mark.parametrize("loss_of", [ValueNetwork.loss, shallow_loss])
@pytest.mark.parametrize(("score", "target", "slope"), [(-5, -0.1, 0.1), (-500, -0.1, 0.0), (-500, 0.1, -0.1)])
def test_a_target_below_zero_pushes_a_chance_down_only_to_a_floor(loss_of, score, target, slope):
    network, boards = ValueNetwork(ModelSettings(hidden=(8,))), torch.from_numpy(played_positions()[0][:4])
    last = network.body.layers[-1]
    with torch.no_grad():
        last.weight.zero_()
        last.bias.copy_(torch.tensor([score, 0, 0, 0, 0, 0]))
    Backend().speed_up_learning(network)
    loss = loss_of(network, boards, torch.tensor([[target, 0, 1 - target, 0, 0, 0]] * 4), 0)
    (slopes,) = torch.autograd.grad(loss, last.bias)
    assert loss > 0
    assert slopes[0] == pytest.approx(slope, abs=0.002)
    assert slopes.sum() == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("model", [{"hidden": (8, 8)}, {"activation": "tanh"}, {"head": "sigmoid"}])
def test_other_networks_keep_the_plain_loss(model):
    Backend().speed_up_learning(network := ValueNetwork(ModelSettings(**{"hidden": (8,)} | model)))
    assert not is_shallow(network)


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="these are kinds of x86")
@pytest.mark.parametrize(("cpu", "features"), [("haswell", "+avx,+avx2,+fma,+bmi,+bmi2"), ("x86-64", "+sse2")])
def test_the_kernels_for_older_cpus_give_the_same_choices(cpu, features):
    script = """
import numpy as np
from rlgames.compiled import simd
from rlgames.models.backend import Backend
from rlgames.models.checkpoint import load_network
from rlgames.models.evaluator import QUICK
assert not simd.HAS_WIDE_REGISTERS
np.save("outcomes.npy", Backend().freeze(load_network("best")).pruned(QUICK).best(**np.load("turns.npz")).outcomes)
"""
    positions, rolls = every_roll(30)
    np.savez("turns.npz", positions=positions, events=rolls)
    older_cpu = {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features}
    subprocess.run([sys.executable, "-c", script], env=os.environ | older_cpu, check=True)
    expected = Backend().freeze(load_network("best")).pruned(QUICK).best(positions, rolls).outcomes
    np.testing.assert_allclose(np.load("outcomes.npy"), expected, atol=1e-4)
