"""The layers after the first, for a whole queue of afterstates: the hidden ones, the last one, and the head."""

import numpy as np

from rlgames.arrays import Floats
from rlgames.compiled import simd
from rlgames.compiled.jit import helper, inline
from rlgames.models.fused.activations import sigmoid
from rlgames.models.fused.certainties import LANES
from rlgames.models.fused.hidden_layers import Sums, Units, add_products, groups, hidden_layers, units_of
from rlgames.models.fused.layout import GROUP, Packed, Scratch

BIAS = -2  # in place of a unit of the last hidden layer. The row after it is 0
_PAIR = 2 * LANES  # two units' weights in the last layer


@inline
def last_weight(unit: int, output: int) -> int:
    """Its place in the last layer, where each two units' weights alternate."""
    return (unit - BIAS) // 2 * _PAIR + 2 * output + unit % 2


@inline
def _pairs(units: Units, unit: int) -> Sums:
    first, second = simd.load_pair(units[0], unit, _PAIR), simd.load_pair(units[1], unit, _PAIR)
    return first, second, simd.load_pair(units[2], unit, _PAIR), simd.load_pair(units[3], unit, _PAIR)


@inline
def _last_layer(net: Packed, scratch: Scratch, group: int, queued: int, first: int, weights: int, out: Floats) -> None:
    """Put a group's scores in `out`. The layer is narrow, so each score runs as four independent sums."""
    units, biases = units_of(scratch, group, queued), simd.load(net.layers, weights, _PAIR)
    zeros = simd.multiply(biases, 0.0)
    some, others = (biases, biases, biases, biases), (zeros, zeros, zeros, zeros)
    for unit in range(0, (len(net.layers) - weights) // LANES - 2, 4):
        row = weights + (2 + unit) * LANES
        some = add_products(simd.load(net.layers, row, _PAIR), _pairs(units, first + unit), some)
        others = add_products(simd.load(net.layers, row + _PAIR, _PAIR), _pairs(units, first + unit + 2), others)
    for i in range(GROUP):
        simd.store(out, min(group * GROUP + i, queued - 1) * LANES, simd.pair_sums(simd.add(some[i], others[i])))


@inline
def _capped(scratch: Scratch, scores: simd.Vector) -> simd.Vector:
    """As `SigmoidHead.outcomes`."""
    chances, outcomes = scratch.chances, scratch.capped
    simd.store(chances, 0, sigmoid(scores))
    win, loss = chances[2], 1 - chances[2]
    gammon_win, gammon_loss = np.minimum(chances[1], win), np.minimum(chances[3], loss)
    outcomes[0], outcomes[5] = np.minimum(chances[0], gammon_win), np.minimum(chances[4], gammon_loss)
    outcomes[1], outcomes[4] = gammon_win - outcomes[0], gammon_loss - outcomes[5]
    outcomes[2], outcomes[3] = win - gammon_win, loss - gammon_loss
    return simd.load(outcomes, 0, LANES)


@inline
def _head(net: Packed, scratch: Scratch, scores: simd.Vector) -> simd.Vector:
    if not net.is_softmax:
        return _capped(scratch, scores)
    odds = simd.exp(simd.subtract(scores, simd.largest(scores)))
    return simd.divide(odds, simd.total(odds))


@helper
def later_layers(net: Packed, scratch: Scratch, queued: int, estimates: Floats) -> None:
    """Set the queue's `estimates`, flat [place, LANES]: the outcomes as the weights alone give them."""
    first, weights = hidden_layers(net, scratch, queued)
    for group in groups(queued):
        _last_layer(net, scratch, group, queued, first, weights, estimates)
    for place in range(queued):  # in a loop of its own, the CPU overlaps the long chains of several heads
        simd.store(estimates, place * LANES, _head(net, scratch, simd.load(estimates, place * LANES, LANES)))
