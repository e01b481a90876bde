"""The fused evaluator: packs a network's weights for the CPU kernels."""

from functools import cache
from typing import Any

import numpy as np
import torch

from rlgames.arrays import Boards, Floats, Ints
from rlgames.games.backgammon.board import CHECKERS
from rlgames.models.encodings import ENCODINGS
from rlgames.models.evaluator import Choices, Evaluator, NotFiniteError, Pruning
from rlgames.models.fused import choice, kernels
from rlgames.models.fused.kernels import LANES, RELU, SIGMOID, SQUARED_RELU, STRIP, TANH, TILE, Fields, Packed
from rlgames.models.network import Mlp, ValueNetwork

_ACTIVATIONS = {"relu": RELU, "squared_relu": SQUARED_RELU, "sigmoid": SIGMOID, "tanh": TANH}
_NEVER = -1e30  # the score of a padding lane


class FusedEvaluator(Evaluator):
    def __init__(self, network: ValueNetwork) -> None:
        self._net = pack(network)
        self._pruner = None if network.pruner is None else _pack_pruner(network.pruner, network.settings.encoding)
        self._pruning = Pruning(0, 0.0)

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            if isinstance(value, Packed):
                state[name] = value._replace(rows=_aligned([value.rows]), layers=_aligned([value.layers]))
        vars(self).update(state)

    @property
    def can_prune(self) -> bool:
        return self._pruner is not None

    def pruned(self, pruning: Pruning) -> Evaluator:
        if not self.can_prune:
            return self
        view = object.__new__(FusedEvaluator)  # which shares the weights
        vars(view).update(vars(self), _pruning=pruning)
        return view

    def best(self, positions: Boards, rolls: Ints) -> Choices:
        return self._choose(positions, rolls, valued=True)

    def moves(self, positions: Boards, rolls: Ints) -> tuple[Ints, int]:
        choices = self._choose(positions, rolls, valued=False)
        return choices.moves, choices.leaves

    def kernel_arguments(self, valued: bool = True) -> tuple[Fields, Fields, int, float, bool]:
        """What `choice.best` takes before the positions and rolls."""
        return self._net[:], (self._pruner or self._net)[:], *self._pruning, valued

    def _choose(self, positions: Boards, rolls: Ints, valued: bool) -> Choices:
        choices = Choices(*choice.best(*self.kernel_arguments(valued), positions, rolls))
        if choices.leaves < 0:
            raise NotFiniteError
        return choices

    def outcomes(self, after: Boards) -> Floats:
        outcomes = kernels.outcomes_of(self._net[:], after)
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
    spare = np.empty(size + STRIP, np.float32)
    start = -(spare.ctypes.data // spare.itemsize) % STRIP
    return np.concatenate([part.ravel() for part in parts], out=spare[start : start + size])


def _matrices(mlp: torch.nn.Module) -> list[torch.Tensor]:
    """Each layer as [1 + input, output], biases first."""
    weights = [parameter.detach() for parameter in mlp.parameters()]
    return [torch.cat([bias[None], matrix.T]) for matrix, bias in zip(weights[::2], weights[1::2], strict=True)]


def _checker_rows(first: torch.Tensor, encoding: str, width: int) -> tuple[Floats, Ints]:
    inputs, row_numbers = checker_inputs(encoding)
    rows = inputs @ first[1:]
    rows[0] += first[0]
    return _aligned([_padded(rows, len(rows), width)]), row_numbers * width


def _pack_pruner(pruner: Mlp, encoding: str) -> Packed:
    """Its `layers` are just each unit's weight in the score."""
    first, last = _matrices(pruner)
    width = _round_up(first.shape[1], TILE)
    weights = _aligned([_padded(last[1:], width, 1)])
    return Packed(*_checker_rows(first, encoding, width), weights, np.array([width]), RELU, False)


def pack(network: ValueNetwork) -> Packed:
    first, *middle, last = _matrices(network.body)
    widths = [_round_up(size, TILE if middle else STRIP) for size in network.settings.hidden]
    layers = [
        _padded(layer, 1 + before, width).reshape(1 + before, -1, TILE).transpose(1, 0, 2)
        for layer, before, width in zip(middle, widths[:-1], widths[1:], strict=True)
    ]
    scores = _padded(last, 1 + _round_up(network.settings.hidden[-1], 4), LANES)
    scores[0, network.head.size :] = _NEVER
    return Packed(
        *_checker_rows(first, network.settings.encoding, widths[0]),
        _aligned([*layers, scores]),
        np.array(widths),
        _ACTIVATIONS[network.settings.activation],
        network.settings.head == "softmax",
    )
