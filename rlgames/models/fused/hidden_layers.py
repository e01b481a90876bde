"""The hidden layers after the first, for a whole queue of afterstates, so that each block of weights is fetched once.

Nearly all the time of a large network goes into `_add_inputs`. It takes a group of afterstates, which share each
weight that it loads. It skips the inputs that are 0 in the whole group, which after a ReLU is most of them: neighbours
in the queue have nearly the same units at 0. Skipping a 0 changes no sum, so the group does not change a value.
"""

from typing import TypeAlias

import numpy as np

from rlgames.arrays import Floats
from rlgames.compiled import simd
from rlgames.compiled.bits import bit_count
from rlgames.compiled.jit import helper, inline
from rlgames.models.fused.layout import GROUP, SPAN, STRIP, TILE, Packed, Scratch, activate

# The floats in a register; and the inputs in a block, whose weights for four registers stay in the first-level cache.
_REGISTER, _BLOCK = (16, 128) if simd.HAS_WIDE_REGISTERS else (8, 320)
# Flat [mask of 8 bits, 8]: the places of the bits that are set, and then the others.
_SET_BITS = np.array([sorted(range(8), key=lambda bit: ~mask >> bit & 1) for mask in range(256)], np.int32).ravel()

# One item for each afterstate of a group. If GROUP is 3, the fourth is never stored, and the compiler drops its work.
Units: TypeAlias = tuple[Floats, Floats, Floats, Floats]
Sums: TypeAlias = tuple[simd.Vector, simd.Vector, simd.Vector, simd.Vector]


@inline
def groups(queued: int) -> range:
    return range((queued + GROUP - 1) // GROUP)


@inline
def units_of(scratch: Scratch, group: int, queued: int) -> Units:
    """The queue's last afterstate fills up its group."""
    units, first, last = scratch.units, group * GROUP, queued - 1
    second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
    return units[np.uint64(first)], units[np.uint64(second)], units[np.uint64(third)], units[np.uint64(fourth)]


@inline
def add_products(weights: simd.Vector, values: Sums, sums: Sums) -> Sums:
    return (
        simd.multiply_add(weights, values[0], sums[0]),
        simd.multiply_add(weights, values[1], sums[1]),
        simd.multiply_add(weights, values[2], sums[2]),
        simd.multiply_add(weights, values[3], sums[3]),
    )


@inline
def _load(units: Units, unit: int) -> Sums:
    first, second = simd.load(units[0], unit, _REGISTER), simd.load(units[1], unit, _REGISTER)
    return first, second, simd.load(units[2], unit, _REGISTER), simd.load(units[3], unit, _REGISTER)


@inline
def _store(units: Units, unit: int, sums: Sums) -> None:
    for i in range(GROUP):
        simd.store(units[i], unit, sums[i])


@inline
def _list_inputs(scratch: Scratch, group: int, queued: int, first: int, end: int) -> None:
    """List the units from `first` to `end` that are not 0 in the whole group."""
    units, listed, count = units_of(scratch, group, queued), scratch.inputs[group], 0
    for unit in range(first, end, 8):
        mask = 0
        for i in range(GROUP):
            mask |= simd.nonzero(simd.load(units[i], unit, 8))
        simd.store(listed, count, simd.add(simd.load(_SET_BITS, 8 * mask, 8), unit))
        count += bit_count(mask)
    scratch.input_counts[group] = count


@inline
def _add_inputs(net: Packed, scratch: Scratch, group: int, queued: int, unit: int, rows: int, span: int) -> None:
    """Add a group's listed inputs to four registers of its units, from `unit` on.

    An input's weights start at `rows + input * SPAN`, and go on `span` later. With AVX2, the sums, the inputs and one
    weight fill all 16 registers, so the order of the work is spelt out.
    """
    units, listed, weights = units_of(scratch, group, queued), scratch.inputs[group], net.layers
    third = 2 * _REGISTER if 2 * _REGISTER < SPAN else span  # the way to the third register's weights
    ahead = 4 * _REGISTER // SPAN * span + group // 2 % 2 * third + group % 2 * STRIP  # to a line of the next four's
    a, b = _load(units, unit), _load(units, unit + _REGISTER)
    c, d = _load(units, unit + 2 * _REGISTER), _load(units, unit + 3 * _REGISTER)
    for i in range(scratch.input_counts[group]):
        given = np.int64(np.uint32(listed[i]))
        row, values = rows + given * SPAN, (units[0][given], units[1][given], units[2][given], units[3][given])
        simd.prefetch(weights, row + ahead)  # a large network outgrows the cache
        a = add_products(simd.load(weights, row, _REGISTER), values, a)
        b = add_products(simd.load(weights, row + _REGISTER, _REGISTER), values, b)
        c = add_products(simd.load(weights, row + third, _REGISTER), values, c)
        d = add_products(simd.load(weights, row + third + _REGISTER, _REGISTER), values, d)
    _store(units, unit, a)
    _store(units, unit + _REGISTER, b)
    _store(units, unit + 2 * _REGISTER, c)
    _store(units, unit + 3 * _REGISTER, d)


@helper
def _layer(net: Packed, scratch: Scratch, queued: int, first: int, end: int, width: int, weights: int) -> None:
    """Its inputs are the units from `first` to `end`, and its own `width` units follow them."""
    span = (1 + end - first) * SPAN
    for place in range(queued):
        for unit in range(0, width, SPAN):
            simd.store(scratch.units[place], end + unit, simd.load(net.layers, weights + unit // SPAN * span, SPAN))
    for block in range(first, end, _BLOCK):
        for group in groups(queued):
            _list_inputs(scratch, group, queued, block, min(block + _BLOCK, end))
        for unit in range(0, width, 4 * _REGISTER):
            rows = weights + unit // SPAN * span + (1 - first) * SPAN
            for group in groups(queued):
                _add_inputs(net, scratch, group, queued, end + unit, rows, span)
    for place in range(queued):
        for unit in range(end, end + width, TILE):
            activate(net, scratch, place, unit, simd.load(scratch.units[place], unit, TILE))


@inline
def hidden_layers(net: Packed, scratch: Scratch, queued: int) -> tuple[int, int]:
    """Returns where the last one's units start, and the weights after it."""
    first = weights = 0
    for layer in range(1, len(net.widths)):
        inputs, width = net.widths[layer - 1], net.widths[layer]
        _layer(net, scratch, queued, first, first + inputs, width, weights)
        first, weights = first + inputs, weights + (1 + inputs) * width
    return first, weights
