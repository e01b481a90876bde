"""Encodings turn int8 boards [n, 28] into float32 inputs [n, features] on the same device."""

import torch
from torch import Tensor, nn

from rlgames.games.backgammon.board import BAR, CHECKERS, OFF, OPPONENT_BAR, OPPONENT_OFF, SLOTS


class Encoding(nn.Module):
    def table(self) -> Tensor:
        """[slot, count + 15, features]: the inputs of a board that has checkers in only that slot.

        The fused evaluator is built on it, and so needs inputs that are a sum of one term for each slot.
        """
        counts = torch.arange(-CHECKERS, CHECKERS + 1, dtype=torch.int8)
        boards = torch.eye(SLOTS, dtype=torch.int8)[:, None, :] * counts[None, :, None]
        inputs: Tensor = self(boards.flatten(0, 1))
        return inputs.reshape(SLOTS, len(counts), -1)


class TesauroEncoding(Encoding):
    """TD-Gammon's 196 raw inputs, without its two for the turn, since a board is always seen by the mover.

    Each point has four inputs for each side: n ≥ 1, n ≥ 2, n ≥ 3, and (n − 3) / 2 above three checkers. Then come
    the mover's checkers off / 15 and on the bar / 2, and the opponent's on the bar / 2 and off / 15.
    """

    units: Tensor
    others: Tensor
    scales: Tensor

    def __init__(self) -> None:
        super().__init__()
        counts = torch.arange(-CHECKERS, CHECKERS + 1)
        own = torch.stack([counts >= 1, counts >= 2, counts >= 3, (counts - 3).clamp(min=0) / 2], dim=1)
        self.register_buffer("units", torch.cat([own, own.flip(0)], dim=1), persistent=False)
        self.register_buffer("others", torch.tensor([OFF, BAR, OPPONENT_BAR, OPPONENT_OFF]), persistent=False)
        self.register_buffer("scales", torch.tensor([1 / CHECKERS, 1 / 2, -1 / 2, -1 / CHECKERS]), persistent=False)

    def forward(self, boards: Tensor) -> Tensor:
        points = nn.functional.embedding(boards[:, 1:BAR].int() + CHECKERS, self.units)
        return torch.cat([points.flatten(1), boards.index_select(1, self.others) * self.scales], dim=1)


ENCODINGS: dict[str, type[Encoding]] = {"tesauro": TesauroEncoding}
