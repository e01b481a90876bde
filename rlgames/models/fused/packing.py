"""Lay out a network's weights for the kernels."""

from typing import Any

import numpy as np
import torch

from rlgames.arrays import Floats, Ints
from rlgames.models.fused.activations import ACTIVATIONS, RELU
from rlgames.models.fused.certainties import LANES
from rlgames.models.fused.form import PlainMlp, as_plain, form_of
from rlgames.models.fused.layout import STRIP, TILE, Packed
from rlgames.models.fused.table import EncodingTable
from rlgames.models.network import ValueNetwork

_NEVER = -1e30  # the score of a padding lane


def _round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def _padded(matrix: torch.Tensor, rows: int, columns: int) -> Floats:
    padded = np.zeros((rows, columns), np.float32)
    padded[: matrix.shape[0], : matrix.shape[1]] = matrix.numpy()
    return padded


def _aligned(parts: list[Floats]) -> Floats:
    """The parts, flat and end to end, from the start of a cache line."""
    size = sum(part.size for part in parts)
    spare = np.empty(size + STRIP, np.float32)
    start = -(spare.ctypes.data // spare.itemsize) % STRIP
    return np.concatenate([part.ravel() for part in parts], out=spare[start : start + size])


def realigned(state: dict[str, Any]) -> dict[str, Any]:
    """An evaluator's attributes, as they come from another process."""
    networks = {name: value for name, value in state.items() if isinstance(value, Packed)}
    return state | {
        name: net._replace(rows=_aligned([net.rows]), layers=_aligned([net.layers])) for name, net in networks.items()
    }


def _matrices(mlp: PlainMlp) -> list[torch.Tensor]:
    """Each layer as [1 + input, output], biases first."""
    biases = [torch.zeros(layer.out_features) if layer.bias is None else layer.bias for layer in mlp.layers]
    return [torch.cat([bias[None], layer.weight.T]).detach() for layer, bias in zip(mlp.layers, biases, strict=True)]


def _checker_rows(first: torch.Tensor, table: EncodingTable, width: int) -> tuple[Floats, Ints]:
    rows = table.steps @ first[1:]
    rows[0] += first[0]
    return _aligned([_padded(rows, len(rows), width)]), table.step_rows * width


def _tiled(middle: list[torch.Tensor], widths: list[int]) -> list[Floats]:
    return [
        _padded(layer, 1 + before, width).reshape(1 + before, -1, TILE).transpose(1, 0, 2)
        for layer, before, width in zip(middle, widths[:-1], widths[1:], strict=True)
    ]


def pack_pruner(network: ValueNetwork) -> Packed:
    """Its `layers` are just each unit's weight in the score."""
    table = form_of(network).table
    assert table is not None
    assert network.pruner is not None
    first, last = _matrices(as_plain(network.pruner))
    width = _round_up(first.shape[1], TILE)
    weights = _aligned([_padded(last[1:], width, 1)])
    return Packed(*_checker_rows(first, table, width), weights, np.array([width]), RELU, 0.0, False)


def pack(network: ValueNetwork) -> Packed:
    """One for backgammon."""
    table, mlp = form_of(network)
    assert table is not None
    first, *middle, last = _matrices(mlp)
    hidden = [layer.out_features for layer in mlp.layers[:-1]]
    widths = [_round_up(size, TILE if middle else STRIP) for size in hidden]
    scores = np.insert(_padded(last, 1 + _round_up(hidden[-1], 8), LANES), 1, 0, axis=0)
    scores[0, network.head.size :] = _NEVER
    return Packed(
        *_checker_rows(first, table, widths[0]),
        _aligned([*_tiled(middle, widths), scores.reshape(-1, 2, LANES).transpose(0, 2, 1)]),
        np.array(widths),
        ACTIVATIONS.index(mlp.activation),
        mlp.leak,
        network.settings.head == "softmax",
    )


def pack_by_input(network: ValueNetwork) -> Packed:
    """One for a game with `active_inputs`. Its `rows` are the biases and then one for each input.

    The last layer is flat [strip, 1 + unit, STRIP], biases first.
    """
    mlp = form_of(network).mlp
    first, *middle, last = _matrices(mlp)
    widths = [_round_up(layer.out_features, TILE) for layer in mlp.layers[:-1]]
    scores = _padded(last, 1 + widths[-1], _round_up(last.shape[1], STRIP)).reshape(1 + widths[-1], -1, STRIP)
    return Packed(
        _aligned([_padded(first, len(first), widths[0])]),
        np.zeros((0, 0), np.int64),
        _aligned([*_tiled(middle, widths), scores.transpose(1, 0, 2)]),
        np.array(widths),
        ACTIVATIONS.index(mlp.activation),
        mlp.leak,
        is_softmax=True,
    )
