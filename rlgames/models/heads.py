"""A head turns a body's scores into outcomes, and supplies the loss."""

from itertools import accumulate

import torch
from torch import Tensor

from rlgames.errors import InputError
from rlgames.games.contract import Game
from rlgames.models.settings import SIGMOID_EVENTS

LEAST_LOG_CHANCE = -14.0  # about one in a million


class SoftmaxHead:
    """One score for each outcome, trained by cross-entropy."""

    def __init__(self, size: int) -> None:
        self.size = size

    def outcomes(self, scores: Tensor) -> Tensor:
        # With the batch as the last axis, torch vectorises over it, and not over the few outcomes.
        return scores.T.softmax(dim=0).T

    def loss(self, scores: Tensor, targets: Tensor) -> Tensor:
        """A target less luck can be below 0. It pushes a chance down only to a floor, or the scores would run away."""
        log_chances = scores.T.log_softmax(dim=0)
        floored = torch.where(targets.T < 0, log_chances.clamp(min=LEAST_LOG_CHANCE), log_chances)
        return -(floored * targets.T).sum() / len(scores)


class SigmoidHead:
    """One sigmoid for each of `SIGMOID_EVENTS`, trained by half the squared error."""

    size = SIGMOID_EVENTS

    def outcomes(self, scores: Tensor) -> Tensor:
        """The chance of each event is first capped by that of the event which includes it."""
        chances = scores.sigmoid()
        win = chances[:, 2:3]
        sides = []
        for side in (torch.cat([win, chances[:, :2].flip(1)], dim=1), torch.cat([1 - win, chances[:, 3:]], dim=1)):
            at_least = torch.stack(list(accumulate(side.unbind(dim=1), torch.minimum)), dim=1)  # 1, 2 and 3 points
            sides.append(at_least - torch.nn.functional.pad(at_least[:, 1:], (0, 1)))
        return torch.cat([sides[0].flip(1), sides[1]], dim=1)

    def loss(self, scores: Tensor, targets: Tensor) -> Tensor:
        chances = torch.cat([targets[:, :3].cumsum(dim=1), targets[:, 4:].flip(1).cumsum(dim=1).flip(1)], dim=1)
        return (scores.sigmoid() - chances).square().sum() / (2 * len(scores))


def head_for(name: str, game: Game) -> SoftmaxHead | SigmoidHead:
    if name == "softmax":
        return SoftmaxHead(game.outcomes.count)
    if game.outcomes.count != SIGMOID_EVENTS + 1:
        raise InputError(f"model.head: sigmoid needs three ways to win and no draw. Use softmax for {game.name}.")
    return SigmoidHead()
