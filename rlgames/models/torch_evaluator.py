"""The torch evaluator: moves are generated on the CPU, and valued and chosen on any device."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from rlgames.arrays import Boards, Floats, Ints
from rlgames.games.backgammon.game import GAME, afterstates, limits_of, points_of
from rlgames.games.batch import batch
from rlgames.models.evaluator import Choices, Evaluator, NotFiniteError
from rlgames.models.network import ValueNetwork
from rlgames.models.outcomes import CERTAIN, FINISHING_BONUS, POINTS

# Boards in one forward pass: a CPU wants them in its cache, and a GPU wants few launches.
_CPU_BOARDS = 2048
_DEVICE_BOARDS = 262_144


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Hold torch's CPU work in the calling thread to `count` threads."""
    before = torch.get_num_threads()
    if before == count:
        yield
        return
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def only_possible(outcomes: Tensor, limits: Tensor) -> Tensor:
    """Give the share of each outcome that can no longer happen to the next smaller result of the same side.

    `limits` [n, 2] holds the most points that the mover can still win, and can still lose.
    """
    shares = list(outcomes.unbind(dim=1))
    for side, points, larger, smaller in ((0, 3, 0, 1), (0, 2, 1, 2), (1, 3, 5, 4), (1, 2, 4, 3)):
        moved = shares[larger] * (limits[:, side] < points)
        shares[larger], shares[smaller] = shares[larger] - moved, shares[smaller] + moved
    return torch.stack(shares, dim=1)


class TorchEvaluator(Evaluator):
    def __init__(self, network: ValueNetwork, device: str) -> None:
        self._device = torch.device(device)
        # Hooks such as `weight_norm` keep tensors that are part of a graph, which torch refuses to copy.
        held = (value for module in network.modules() for value in vars(module).values() if isinstance(value, Tensor))
        detached = {id(tensor): tensor.detach().clone() for tensor in held}
        self._network = copy.deepcopy(network, detached).to(device).eval()
        self._certain = torch.from_numpy(CERTAIN).to(device)
        self._points = torch.from_numpy(POINTS).to(device)

    def best(self, positions: Boards, rolls: Ints) -> Choices:
        moves, starts = batch(GAME).expand(positions, rolls)
        after = afterstates(positions, moves, starts)
        with torch.inference_mode(), torch_threads(1):
            table = _fetch(self._choose(after, starts))
        chosen = starts[:-1] + table[:, 0].astype(np.int64)
        return Choices(moves[chosen], after[chosen], table[:, 1:].copy(), len(moves))

    def outcomes(self, after: Boards) -> Floats:
        with torch.inference_mode(), torch_threads(1):
            return _fetch(self._outcomes(after)[0])

    def _send(self, array: Boards | Ints) -> Tensor:
        return torch.from_numpy(array).to(self._device, non_blocking=self._device.type == "cuda")

    def _outcomes(self, after: Boards) -> tuple[Tensor, Tensor]:
        """The outcomes [n, 6], and which afterstates [n] end the game."""
        boards, facts = (
            self._send(after),
            self._send(np.column_stack([points_of(after), limits_of(after)]).astype(np.int8)),
        )
        points, limits = facts[:, 0].long(), facts[:, 1:]
        parts = boards.split(_CPU_BOARDS if self._device.type == "cpu" else _DEVICE_BOARDS)
        estimates = only_possible(torch.cat([self._network(part) for part in parts]), limits)
        finished = points > 0
        return torch.where(finished[:, None], self._certain.index_select(0, points), estimates), finished

    def _choose(self, after: Boards, starts: Ints) -> Tensor:
        """[n, 7]: the number of each position's best move among its own, then its outcomes. One array, one wait."""
        firsts = self._send(starts[:-1])
        owners = torch.repeat_interleave(self._send(np.diff(starts)), output_size=len(after))
        outcomes, finished = self._outcomes(after)
        equities = (outcomes * self._points).sum(dim=1) + FINISHING_BONUS * finished
        equities = equities.nan_to_num(nan=torch.inf)  # so that a NaN is chosen and seen
        highest = equities.new_zeros(len(firsts)).scatter_reduce(0, owners, equities, "amax", include_self=False)
        numbers = torch.arange(len(after), device=self._device).masked_fill(equities < highest[owners], len(after))
        chosen = firsts.scatter_reduce(0, owners, numbers, "amin", include_self=False)
        return torch.cat([(chosen - firsts)[:, None].float(), outcomes[chosen]], dim=1)


def _fetch(values: Tensor) -> Floats:
    array: Floats = values.cpu().numpy()
    if not np.isfinite(array).all():
        raise NotFiniteError
    return array
