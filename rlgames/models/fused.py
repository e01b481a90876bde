"""The fused evaluator: packs a network's weights for the CPU kernels."""

from functools import cache

import numpy as np
import torch

from rlgames.arrays import Boards, Floats, Ints
from rlgames.games.backgammon.board import CHECKERS
from rlgames.models import fused_kernels
from rlgames.models.encodings import ENCODINGS
from rlgames.models.evaluator import Choices, Evaluator, NotFiniteError
from rlgames.models.fused_kernels import LANES, RELU, SIGMOID, TANH, TILE, Packed
from rlgames.models.network import ValueNetwork

_ACTIVATIONS = {"relu": RELU, "sigmoid": SIGMOID, "tanh": TANH}
_CACHE_LINE = 16  # floats
_NEVER = -1e30  # the score of a padding lane


class FusedEvaluator(Evaluator):
    def __init__(self, network: ValueNetwork) -> None:
        self._net = pack(network)

    def __setstate__(self, state: dict[str, Packed]) -> None:
        net = state["_net"]
        self._net = net._replace(rows=_aligned([net.rows]), layers=_aligned([net.layers]))

    def best(self, positions: Boards, rolls: Ints) -> Choices:
        choices = Choices(*fused_kernels.best(self._net[:], positions, rolls))
        if choices.leaves < 0:
            raise NotFiniteError
        return choices

    def outcomes(self, after: Boards) -> Floats:
        outcomes = fused_kernels.outcomes_of(self._net[:], after)
        if not np.isfinite(outcomes).all():
            raise NotFiniteError
        return outcomes


@cache
def checker_inputs(encoding: str) -> tuple[torch.Tensor, Ints]:
    """The empty board's inputs and the distinct changes that one more checker makes, with each checker's row."""
    table = ENCODINGS[encoding]().table()
    steps = torch.zeros_like(table)
    steps[:, :CHECKERS] = table[:, :CHECKERS] - table[:, 1 : CHECKERS + 1]
    steps[:, CHECKERS + 1 :] = table[:, CHECKERS + 1 :] - table[:, CHECKERS:-1]
    distinct, rows = steps.flatten(0, 1).unique(dim=0, return_inverse=True)
    return torch.cat([table[:1, CHECKERS], distinct]), rows.reshape(table.shape[:2]).numpy() + 1


def _round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def _padded(matrix: torch.Tensor, rows: int, columns: int) -> Floats:
    padded = np.zeros((rows, columns), np.float32)
    padded[: matrix.shape[0], : matrix.shape[1]] = matrix.numpy()
    return padded


def _aligned(parts: list[Floats]) -> Floats:
    """The parts, flat and end to end, from the start of a cache line."""
    size = sum(part.size for part in parts)
    spare = np.empty(size + _CACHE_LINE, np.float32)
    start = -(spare.ctypes.data // spare.itemsize) % _CACHE_LINE
    return np.concatenate([part.ravel() for part in parts], out=spare[start : start + size])


def pack(network: ValueNetwork) -> Packed:
    weights = [parameter.detach() for parameter in network.body.parameters()]
    first, *middle, last = (
        torch.cat([bias[None], matrix.T]) for matrix, bias in zip(weights[::2], weights[1::2], strict=True)
    )
    widths = [_round_up(size, TILE) for size in network.settings.hidden]

    inputs, row_numbers = checker_inputs(network.settings.encoding)
    rows = inputs @ first[1:]
    rows[0] += first[0]

    layers = [
        _padded(layer, 1 + before, width).reshape(1 + before, -1, TILE).transpose(1, 0, 2)
        for layer, before, width in zip(middle, widths[:-1], widths[1:], strict=True)
    ]
    scores = _padded(last, 1 + _round_up(network.settings.hidden[-1], 4), LANES)
    scores[0, network.head.size :] = _NEVER
    return Packed(
        _aligned([_padded(rows, len(rows), widths[0])]),
        row_numbers * widths[0],
        _aligned([*layers, scores]),
        np.array(widths),
        _ACTIVATIONS[network.settings.activation],
        network.settings.head == "softmax",
    )
