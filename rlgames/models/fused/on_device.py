"""Backgammon's device evaluator, with one kernel each for the pruner and for the rules that outcomes obey.

With luck, the pruner scores some 20,000 moves a game. In torch, their inputs and units would be most of all the bytes
that a GPU moves. The kernel starts from the position's sums, and swaps the terms of the few slots that a move changes.
"""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from rlgames.arrays import Boards, Floats, Ints
from rlgames.compiled import simd
from rlgames.compiled.bits import differing, lowest_bit
from rlgames.compiled.on_tensors import ForEachRow
from rlgames.games.backgammon import GAME, Backgammon
from rlgames.games.backgammon.board import CHECKERS, SLOTS
from rlgames.games.backgammon.tensors import TesauroEncoding
from rlgames.games.tensor_play import Moves
from rlgames.models.device_evaluator import DeviceEvaluator
from rlgames.models.fused.certainties import LANES, OUTCOMES, equity_at, obey_rules, stage_of
from rlgames.models.fused.form import as_plain
from rlgames.models.fused.table import COUNTS
from rlgames.models.network import ValueNetwork

_WIDTH = 16  # units that a thread sums at a time


@ForEachRow
def score_moves(
    i: int, after: Boards, owners: Ints, positions: Boards, sums: Floats, terms: Floats, last: Floats, scores: Floats
) -> None:
    """`sums` are flat [position, unit], and `terms` flat [slot, count + 15, unit]. It leaves out the last bias."""
    owner, units, score = owners[i], len(last), np.float32(0)
    board, position = after[i], positions[owner]
    changed = differing(board, position, SLOTS)
    for unit in range(0, units, _WIDTH):
        total, slots = simd.load_aligned(sums, owner * units + unit, _WIDTH), changed
        while slots:
            slot = lowest_bit(slots)
            slots &= slots - 1
            empty = (slot * COUNTS + CHECKERS) * units + unit
            total = simd.add(total, simd.load_aligned(terms, empty + board[slot] * units, _WIDTH))
            total = simd.subtract(total, simd.load_aligned(terms, empty + position[slot] * units, _WIDTH))
        score += simd.total(simd.multiply(simd.maximum(total, 0.0), simd.load_aligned(last, unit, _WIDTH)))
    scores[i] = score


@ForEachRow
def settle_outcomes(i: int, after: Boards, outcomes: Floats, equities: Floats) -> None:
    """`outcomes` are flat [afterstate, LANES], and come as the network's estimates."""
    equity = equity_at(stage_of(after[i]), simd.load(outcomes, i * LANES, LANES))
    equities[i] = equity if equity == equity else np.inf
    obey_rules(outcomes, i * LANES, after[i])


class FusedDeviceEvaluator(DeviceEvaluator):
    def pruner_scores(self, positions: Tensor, moves: Moves) -> Tensor:
        if type(self.network.encoding) is not TesauroEncoding:
            return super().pruner_scores(positions, moves)
        assert self.network.pruner is not None
        last, scores = as_plain(self.network.pruner).layers[1], self.network.points.new_empty(len(moves.after))
        numbers = (self._first_sums(positions), self._terms, _flat(last.weight))
        score_moves(len(scores), moves.after, moves.owners, positions.contiguous(), *numbers, scores)
        return scores.add_(last.bias)

    @cached_property
    def _terms(self) -> Tensor:
        """The sums of each board that has a single stack. Only their differences within a slot count."""
        counts = torch.arange(-CHECKERS, CHECKERS + 1, dtype=torch.int8, device=self.device)
        slots = torch.eye(SLOTS, dtype=torch.int8, device=self.device)
        return self._first_sums((slots[:, None] * counts[:, None]).flatten(0, 1))

    def _first_sums(self, boards: Tensor) -> Tensor:
        assert self.network.pruner is not None
        return _flat(self.network.pruner.layers[0](self.network.encoding(boards)))

    def _within_rules(self, estimates: Tensor, after: Tensor) -> tuple[Tensor, Tensor]:
        outcomes, equities = pad(estimates, (0, LANES - OUTCOMES)).contiguous(), estimates.new_empty(len(after))
        settle_outcomes(len(after), after, outcomes.view(-1), equities)
        return outcomes[:, :OUTCOMES], equities


def _flat(values: Tensor) -> Tensor:
    """With the units on its last axis padded to a multiple of `_WIDTH`."""
    missing = -values.shape[-1] % _WIDTH
    return (pad(values, (0, missing)) if missing else values).detach().flatten()


def device_evaluator(network: ValueNetwork) -> DeviceEvaluator:
    is_fused = isinstance(network.game, Backgammon) and network.game.tensor_play == GAME.tensor_play
    return FusedDeviceEvaluator(network) if is_fused else DeviceEvaluator(network)
