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
from rlgames.compiled.jit import inline, kernel
from rlgames.games.backgammon.board import CHECKERS, occupied
from rlgames.games.contract import Game
from rlgames.models.fused.form import form_of
from rlgames.models.fused.layout import STRIP
from rlgames.models.fused.table import COUNTS, EVERY_BOARD, Terms
from rlgames.models.stored import StoredNetwork


class _Kernels(NamedTuple):
    """Their table has the row `common`, which every state has, after all others."""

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


@cache
def _kernels(list_rows: Callable[[States, Ints], int]) -> _Kernels:
    @kernel
    def forward(
        states: States, weights: Floats, bias: Floats, common: int, rows: Ints, inputs: Ints, values: Floats
    ) -> Floats:
        """`weights` is flat [input, unit]. Returns flat [state, unit]."""
        width, listed = len(bias), np.empty(common, np.int64)
        table, sums = np.zeros((common + 1) * width, np.float32), np.empty(len(states) * width, np.float32)
        _add_row(table, common * width, bias, 0, width, np.float32(1))
        for term in range(len(rows)):
            _add_row(table, rows[term] * width, weights, inputs[term] * width, width, values[term])
        for i in range(len(states)):
            count = list_rows(states[i], listed)
            for unit in range(0, width, STRIP):
                total = simd.load(table, common * width + unit, STRIP)
                for row in range(count):
                    total = simd.add(total, simd.load(table, listed[row] * width + unit, STRIP))
                simd.store(sums, i * width + unit, total)
        return sums

    @kernel
    def backward(
        states: States, slopes: Floats, size: int, common: int, rows: Ints, inputs: Ints, values: Floats
    ) -> Floats:
        """From the loss's flat `slopes` [state, unit], those of the weights and then the biases: [size + 1, unit]."""
        width, listed = len(slopes) // len(states), np.empty(common + 1, np.int64)
        table, gradient = np.zeros((common + 1) * width, np.float32), np.zeros((size + 1) * width, np.float32)
        for i in range(len(states)):
            count = list_rows(states[i], listed)
            listed[count] = common
            for unit in range(0, width, STRIP):
                strip = simd.load(slopes, i * width + unit, STRIP)
                for row in range(count + 1):
                    start = listed[row] * width + unit
                    simd.store(table, start, simd.add(strip, simd.load(table, start, STRIP)))
        for term in range(len(rows)):
            _add_row(gradient, inputs[term] * width, table, rows[term] * width, width, values[term])
        _add_row(gradient, size * width, table, common * width, width, np.float32(1))
        return gradient

    return _Kernels(forward, backward)


def _flat(values: Tensor) -> Floats:
    """With the last axis padded to whole strips."""
    if missing := -values.shape[-1] % STRIP:
        values = torch.nn.functional.pad(values, (0, missing))
    return values.detach().contiguous().numpy().ravel()


class _SparseLayer(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, weight: Tensor, bias: Tensor, states: States, kernels: _Kernels, table: Any) -> Tensor:
        context.given = states, kernels, table, weight.shape
        sums = kernels.forward(states, _flat(weight.T), _flat(bias), *table).reshape(len(states), -1)
        return torch.from_numpy(sums[:, : len(bias)])

    @staticmethod
    def backward(context: Any, slopes: Tensor) -> tuple[Tensor, Tensor, None, None, None]:
        states, kernels, table, (units, size) = context.given
        flat = kernels.backward(states, _flat(slopes), size, *table)
        gradient = torch.from_numpy(flat.reshape(size + 1, -1)[:, :units])
        return gradient[:-1].T, gradient[-1], None, None, None


def _sparse_layer(game: Game | None, common: int, terms: Terms, layer: torch.nn.Module, states: Tensor) -> Tensor:
    """By the `active_inputs` of a game, or with none by a board's slots."""
    kernels = _kernels(game.active_inputs if game else _occupied_rows)
    arguments = (layer.weight, layer.bias, states.contiguous().numpy(), kernels, (common, *terms))
    sums: Tensor = _SparseLayer.apply(*arguments)  # type: ignore[no-untyped-call]
    return sums


def sparse_layer_for(network: StoredNetwork) -> Callable[[torch.nn.Module, Tensor], Tensor]:
    """A function that gives what a linear layer makes of some states' inputs. The network must run fused."""
    table, mlp = form_of(network)
    if table is not None:
        return partial(_sparse_layer, None, EVERY_BOARD, table.terms)
    inputs = np.arange(mlp.layers[0].in_features)
    return partial(_sparse_layer, network.game, len(inputs), Terms(inputs, inputs, np.ones(len(inputs), np.float32)))
