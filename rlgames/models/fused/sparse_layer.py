"""A network's first layer, straight from states, for learning on the CPU.

Few of an encoding's inputs are not 0. So this adds up one row of a table for each occupied slot or active input, where
a matrix product would go through them all, and it hands the gradients back the same way.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from rlgames.arrays import Boards, Floats, Ints, States
from rlgames.compiled import simd
from rlgames.compiled.bits import lowest_bit
from rlgames.compiled.jit import helper, inline, kernel
from rlgames.games.backgammon.board import CHECKERS, occupied
from rlgames.games.contract import Game
from rlgames.models.fused.form import form_of
from rlgames.models.fused.kernels import summed_strip, summed_tile
from rlgames.models.fused.layout import STRIP, TILE
from rlgames.models.fused.table import COUNTS, EVERY_BOARD
from rlgames.models.stored import StoredNetwork


class _Kernels(NamedTuple):
    """Their table has `height` rows, of which the first is the one that every state has."""

    forward: Callable[..., Floats]
    backward: Callable[..., Floats]


@inline
def _occupied_rows(board: Boards, out: Ints) -> int:
    slots, count = occupied(board), 0
    while slots:
        slot = lowest_bit(slots)
        slots &= slots - 1
        out[count] = slot * COUNTS + CHECKERS + board[slot]
        count += 1
    return count


@inline
def _add_row(target: Floats, to: int, source: Floats, start: int, width: int, factor: np.float32) -> None:
    for unit in range(0, width, STRIP):
        row = simd.load(source, start + unit, STRIP)
        simd.store(target, to + unit, simd.multiply_add(row, factor, simd.load(target, to + unit, STRIP)))


def _adding(width: int) -> Callable[..., None]:
    @inline
    def add_to_rows(table: Floats, unit: int, starts: Ints, values: simd.Vector) -> None:
        for start in starts:
            simd.store(table, start + unit, simd.add(values, simd.load(table, start + unit, width)))

    return add_to_rows


_add_to_tiles, _add_to_strips = _adding(TILE), _adding(STRIP)


@cache
def _kernels(list_rows: Callable[[States, Ints], int]) -> _Kernels:
    @inline
    def list_starts(state: States, width: int, out: Ints) -> int:
        count = list_rows(state, out)
        for i in range(count):
            out[i] = (1 + out[i]) * width
        return count

    @helper
    def sum_rows(table: Floats, width: int, states: States, starts: Ints, sums: Floats) -> None:
        for i in range(len(states)):
            count = list_starts(states[i], width, starts)
            for unit in range(0, width & -TILE, TILE):
                simd.store(sums, i * width + unit, summed_tile(table, unit, starts, count))
            for unit in range(width & -TILE, width, STRIP):
                simd.store(sums, i * width + unit, summed_strip(table, unit, starts, count))

    @helper
    def spread_slopes(table: Floats, width: int, states: States, starts: Ints, slopes: Floats) -> None:
        for i in range(len(states)):
            count = list_starts(states[i], width, starts)
            starts[count] = 0
            for unit in range(0, width & -TILE, TILE):
                _add_to_tiles(table, unit, starts[: count + 1], simd.load(slopes, i * width + unit, TILE))
            for unit in range(width & -TILE, width, STRIP):
                _add_to_strips(table, unit, starts[: count + 1], simd.load(slopes, i * width + unit, STRIP))

    @kernel
    def forward(
        states: States, weights: Floats, bias: Floats, height: int, rows: Ints, inputs: Ints, values: Floats
    ) -> Floats:
        """`weights` is flat [input, unit]. Returns flat [state, unit]."""
        width = len(bias)
        table, sums = np.zeros(height * width, np.float32), np.empty(len(states) * width, np.float32)
        _add_row(table, 0, bias, 0, width, np.float32(1))
        for term in range(len(rows)):
            _add_row(table, rows[term] * width, weights, inputs[term] * width, width, values[term])
        sum_rows(table, width, states, np.empty(height, np.int64), sums)
        return sums

    @kernel
    def backward(
        states: States, slopes: Floats, size: int, height: int, rows: Ints, inputs: Ints, values: Floats
    ) -> Floats:
        """From the loss's flat `slopes` [state, unit], those of the weights and then the biases: [size + 1, unit]."""
        width = len(slopes) // len(states)
        table, gradient = np.zeros(height * width, np.float32), np.zeros((size + 1) * width, np.float32)
        spread_slopes(table, width, states, np.empty(height, np.int64), slopes)
        for term in range(len(rows)):
            _add_row(gradient, inputs[term] * width, table, rows[term] * width, width, values[term])
        _add_row(gradient, size * width, table, 0, width, np.float32(1))
        return gradient

    return _Kernels(forward, backward)


def in_strips(values: Tensor) -> Floats:
    """With the last axis padded to whole strips."""
    if missing := -values.shape[-1] % STRIP:
        values = torch.nn.functional.pad(values, (0, missing))
    return values.detach().contiguous().numpy()


class _SparseLayer(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, weight: Tensor, bias: Tensor, states: States, kernels: _Kernels, table: Any) -> Tensor:
        context.given = states, kernels, table, weight.shape
        sums = kernels.forward(states, in_strips(weight.T).ravel(), in_strips(bias), *table)
        return torch.from_numpy(sums.reshape(len(states), -1)[:, : len(bias)])

    @staticmethod
    def backward(context: Any, slopes: Tensor) -> tuple[Tensor, Tensor, None, None, None]:
        states, kernels, table, (units, size) = context.given
        flat = kernels.backward(states, in_strips(slopes).ravel(), size, *table)
        gradient = torch.from_numpy(flat.reshape(size + 1, -1)[:, :units])
        return gradient[:-1].T, gradient[-1], None, None, None


def _sparse_layer(game: Game | None, table: tuple[Any, ...], layer: torch.nn.Module, states: Tensor) -> Tensor:
    """By the `active_inputs` of a game, or with none by a board's slots."""
    kernels = _kernels(game.active_inputs if game else _occupied_rows)
    arguments = (layer.weight, layer.bias, states.contiguous().numpy(), kernels, table)
    sums: Tensor = _SparseLayer.apply(*arguments)  # type: ignore[no-untyped-call]
    return sums


def sparse_layer_for(network: StoredNetwork) -> Callable[[torch.nn.Module, Tensor], Tensor]:
    """A function that gives what a linear layer makes of some states' inputs. The network must run fused."""
    table, mlp = form_of(network)
    if table is not None:
        rows, inputs, values = table.terms
        return partial(_sparse_layer, None, (1 + EVERY_BOARD, (1 + rows) % (1 + EVERY_BOARD), inputs, values))
    inputs = np.arange(mlp.layers[0].in_features)
    return partial(_sparse_layer, network.game, (1 + len(inputs), 1 + inputs, inputs, np.ones(len(inputs), np.float32)))
