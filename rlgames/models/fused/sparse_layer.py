"""A network's first layer, straight from boards, for learning on the CPU.

Of a per-point encoding's inputs few are not 0. So this adds up one row for each occupied slot, where a matrix
product would go through them all, and it hands the gradients back the same way.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlgames.arrays import Boards, Floats, Ints
from rlgames.compiled import simd
from rlgames.compiled.bits import lowest_bit
from rlgames.compiled.jit import inline, kernel
from rlgames.games.backgammon.board import CHECKERS, SLOTS, occupied
from rlgames.models.fused.kernels import STRIP
from rlgames.models.fused.table import COUNTS, EVERY_BOARD, Terms


@inline
def _list_rows(board: Boards, width: int, starts: Ints) -> int:
    slots, count = occupied(board), 1
    starts[0] = EVERY_BOARD * width
    while slots:
        slot = lowest_bit(slots)
        slots &= slots - 1
        starts[count] = (slot * COUNTS + CHECKERS + board[slot]) * width
        count += 1
    return count


@inline
def _add_row(target: Floats, to: int, source: Floats, start: int, width: int, factor: np.float32) -> None:
    for unit in range(0, width, STRIP):
        row = simd.load(source, start + unit, STRIP)
        simd.store(target, to + unit, simd.multiply_add(row, factor, simd.load(target, to + unit, STRIP)))


@kernel
def _forward(boards: Boards, weights: Floats, bias: Floats, rows: Ints, inputs: Ints, values: Floats) -> Floats:
    """`weights` is flat [input, unit]. Returns flat [board, unit]."""
    width, starts = len(bias), np.empty(1 + SLOTS, np.int64)
    table, sums = np.zeros((EVERY_BOARD + 1) * width, np.float32), np.empty(len(boards) * width, np.float32)
    _add_row(table, EVERY_BOARD * width, bias, 0, width, np.float32(1))
    for term in range(len(rows)):
        _add_row(table, rows[term] * width, weights, inputs[term] * width, width, values[term])
    for i in range(len(boards)):
        count = _list_rows(boards[i], width, starts)
        for unit in range(0, width, STRIP):
            total = simd.load(table, starts[0] + unit, STRIP)
            for row in range(1, count):
                total = simd.add(total, simd.load(table, starts[row] + unit, STRIP))
            simd.store(sums, i * width + unit, total)
    return sums


@kernel
def _backward(boards: Boards, slopes: Floats, size: int, rows: Ints, inputs: Ints, values: Floats) -> Floats:
    """From the loss's flat `slopes` [board, unit], those of the weights and then the biases: flat [size + 1, unit]."""
    width, starts = len(slopes) // len(boards), np.empty(1 + SLOTS, np.int64)
    table, gradient = np.zeros((EVERY_BOARD + 1) * width, np.float32), np.zeros((size + 1) * width, np.float32)
    for i in range(len(boards)):
        for row in range(_list_rows(boards[i], width, starts)):
            _add_row(table, starts[row], slopes, i * width, width, np.float32(1))
    for term in range(len(rows)):
        _add_row(gradient, inputs[term] * width, table, rows[term] * width, width, values[term])
    _add_row(gradient, size * width, table, EVERY_BOARD * width, width, np.float32(1))
    return gradient


def _flat(values: Tensor) -> Floats:
    """With the last axis padded to whole strips."""
    if missing := -values.shape[-1] % STRIP:
        values = torch.nn.functional.pad(values, (0, missing))
    return values.detach().contiguous().numpy().ravel()


class _SparseLayer(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, weight: Tensor, bias: Tensor, boards: Boards, terms: Terms) -> Tensor:
        context.given = boards, terms, weight.shape
        sums = _forward(boards, _flat(weight.T), _flat(bias), *terms).reshape(len(boards), -1)
        return torch.from_numpy(sums[:, : len(bias)])

    @staticmethod
    def backward(context: Any, slopes: Tensor) -> tuple[Tensor, Tensor, None, None]:
        boards, terms, (units, size) = context.given
        gradient = torch.from_numpy(_backward(boards, _flat(slopes), size, *terms).reshape(size + 1, -1)[:, :units])
        return gradient[:-1].T, gradient[-1], None, None


def sparse_layer(terms: Terms, layer: torch.nn.Module, boards: Tensor) -> Tensor:
    """What the linear `layer` makes of the boards' inputs."""
    arguments = (layer.weight, layer.bias, boards.contiguous().numpy(), terms)
    sums: Tensor = _SparseLayer.apply(*arguments)  # type: ignore[no-untyped-call]
    return sums
