"""The loss of a network with one hidden layer of squared ReLUs and a softmax, as the default one has, on the CPU.

For so small a network, torch spends more on starting its thirty operations than on their arithmetic. So one pass
finds both the loss and its gradient.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlgames.arrays import Floats
from rlgames.compiled import simd
from rlgames.compiled.jit import helper, inline, kernel
from rlgames.models.bodies import Mlp
from rlgames.models.fused.form import as_plain
from rlgames.models.fused.layout import STRIP
from rlgames.models.fused.sparse_layer import in_strips
from rlgames.models.heads import LEAST_LOG_CHANCE
from rlgames.models.network import ValueNetwork


@inline
def _score(sums: Floats, weights: Floats, bias: Floats, scores: Floats) -> None:
    for outcome in range(len(scores)):
        total = simd.multiply(simd.load(sums, 0, STRIP), 0.0)
        for unit in range(0, len(sums), STRIP):
            rectified = simd.maximum(simd.load(sums, unit, STRIP), 0.0)
            total = simd.multiply_add(
                simd.multiply(rectified, rectified), simd.load(weights[outcome], unit, STRIP), total
            )
        scores[outcome] = bias[outcome] + simd.total(total)


@inline
def _is_floored(target: np.float32, log_chance: np.float32) -> bool:
    """Whether this term of the cross-entropy has reached the floor of `SoftmaxHead.loss`, and so has no slope."""
    return bool(target < 0 and log_chance < LEAST_LOG_CHANCE)


@inline
def _loss(scores: Floats, targets: Floats, points: Floats, equity_weight: np.float32, slopes: Floats) -> float:
    """That of one afterstate. It also sets the loss's `slopes` in the scores."""
    highest = scores[0]
    odds = equity = wanted = mass = loss = np.float32(0)
    for i in range(len(scores)):
        highest = max(highest, scores[i])
    for i in range(len(scores)):
        slopes[i] = np.exp(scores[i] - highest)
        odds, equity = odds + slopes[i], equity + slopes[i] * points[i]
        wanted += targets[i] * points[i]
    equity /= odds
    log_total, pull = np.log(odds), equity_weight * (equity - wanted)
    for i in range(len(scores)):
        log_chance = scores[i] - highest - log_total
        if _is_floored(targets[i], log_chance):
            loss -= targets[i] * np.float32(LEAST_LOG_CHANCE)
        else:
            loss, mass = loss - targets[i] * log_chance, mass + targets[i]
    for i in range(len(scores)):
        slopes[i] = slopes[i] / odds * (mass + (pull + pull) * (points[i] - equity))
        if not _is_floored(targets[i], scores[i] - highest - log_total):
            slopes[i] -= targets[i]
    return float(loss + pull * (equity - wanted))


@inline
def _pass_back(slopes: Floats, weights: Floats, weight_slopes: Floats, sums: Floats) -> None:
    """Add to the `weight_slopes`, and replace the `sums` by their slopes."""
    for unit in range(0, len(sums), STRIP):
        rectified = simd.maximum(simd.load(sums, unit, STRIP), 0.0)
        units, total = simd.multiply(rectified, rectified), simd.multiply(rectified, 0.0)
        for outcome in range(len(slopes)):
            slope, row = slopes[outcome], weight_slopes[outcome]
            total = simd.multiply_add(simd.load(weights[outcome], unit, STRIP), slope, total)
            simd.store(row, unit, simd.multiply_add(units, slope, simd.load(row, unit, STRIP)))
        simd.store(sums, unit, simd.multiply(simd.add(rectified, rectified), total))


@helper
def _each_state(given: tuple[Any, ...], found: tuple[Floats, Floats], scores: Floats, slopes: Floats) -> float:
    (sums, weights, bias, targets, points, equity_weight), (weight_slopes, bias_slopes) = given, found
    total, share = 0.0, np.float32(1 / len(sums))
    for i in range(len(sums)):
        _score(sums[i], weights, bias, scores)
        total += _loss(scores, targets[i], points, np.float32(equity_weight), slopes)
        for outcome in range(len(slopes)):
            slopes[outcome] *= share
            bias_slopes[outcome] += slopes[outcome]
        _pass_back(slopes, weights, weight_slopes, sums[i])
    return total / len(sums)


@kernel
def _loss_and_slopes(
    sums: Floats, weights: Floats, bias: Floats, targets: Floats, points: Floats, equity_weight: float
) -> tuple[float, Floats, Floats]:
    """The mean loss, and its slopes in the weights [outcome, unit] and the bias. The `sums` [n, unit] become theirs."""
    given, found = (sums, weights, bias, targets, points, equity_weight), (np.zeros_like(weights), np.zeros_like(bias))
    return _each_state(given, found, np.empty_like(bias), np.empty_like(bias)), found[0], found[1]


class _LossOfSums(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, sums: Tensor, weight: Tensor, bias: Tensor, others: tuple[Any, ...]) -> Tensor:
        spent, units = in_strips(sums), sums.shape[1]
        loss, weight_slopes, bias_slopes = _loss_and_slopes(spent, in_strips(weight), bias.detach().numpy(), *others)
        context.slopes = [torch.from_numpy(each) for each in (spent[:, :units], weight_slopes[:, :units], bias_slopes)]
        return sums.new_tensor(loss)

    @staticmethod
    def backward(context: Any, factor: Tensor) -> tuple[Tensor | None, ...]:
        return *(context.slopes if factor.item() == 1 else (each * factor for each in context.slopes)), None


def is_shallow(network: torch.nn.Module) -> bool:
    """Whether `shallow_loss` can stand in for its `loss`."""
    if type(network) is not ValueNetwork or not network.fast_first_layer or type(network.body) is not Mlp:
        return False
    is_plain = network.settings.head == "softmax" and not (network.actions or network.settings.extra_outputs)
    return is_plain and network.body.activation == "squared_relu" and len(network.body.layers) == 2


def shallow_loss(network: ValueNetwork, after: Tensor, targets: Tensor, equity_weight: float) -> Tensor:
    """As `ValueNetwork.loss`."""
    assert network.fast_first_layer
    first, last = as_plain(network.body).layers
    sums, wanted = network.fast_first_layer(first, after), targets.detach().float().contiguous().numpy()
    if wanted.shape != (len(sums), len(last.bias)):
        raise ValueError(f"the targets must be {[len(sums), len(last.bias)]}, not {list(wanted.shape)}")
    others = wanted, network.points.numpy(), float(equity_weight)
    loss: Tensor = _LossOfSums.apply(sums, last.weight, last.bias, others)  # type: ignore[no-untyped-call]
    return loss
