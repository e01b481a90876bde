"""The value network: an encoding, a body and a head."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from rlgames.models.encodings import ENCODINGS
from rlgames.models.outcomes import OUTCOMES
from rlgames.models.settings import ModelSettings

_ACTIVATIONS = {"relu": torch.relu_, "sigmoid": torch.sigmoid_, "tanh": torch.tanh_}


class Mlp(nn.Module):
    def __init__(self, sizes: tuple[int, ...], activation: str) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(inputs, outputs) for inputs, outputs in pairwise(sizes))
        self.activate = _ACTIVATIONS[activation]

    def forward(self, values: Tensor) -> Tensor:
        *hidden, last = self.layers
        for layer in hidden:
            values = self.activate(layer(values))
        scores: Tensor = last(values)
        return scores


class SoftmaxHead:
    """One score for each outcome, trained by cross-entropy."""

    size = OUTCOMES

    def outcomes(self, scores: Tensor) -> Tensor:
        return scores.softmax(dim=1)

    def loss(self, scores: Tensor, targets: Tensor) -> Tensor:
        # With the batch as the last axis, torch vectorises over it, and not over six outcomes.
        return -(scores.T.log_softmax(dim=0) * targets.T).sum() / len(scores)


class ValueNetwork(nn.Module):
    """Gives the outcomes [n, 6] of afterstates [n, 28], for the player who moved. Its first weights follow `seed`."""

    def __init__(self, settings: ModelSettings, seed: int = 0) -> None:
        super().__init__()
        self.settings = settings
        self.encoding = ENCODINGS[settings.encoding]()
        self.head = SoftmaxHead()
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.body = Mlp((self.encoding.features, *settings.hidden, self.head.size), settings.activation)

    def forward(self, after: Tensor) -> Tensor:
        return self.head.outcomes(self.body(self.encoding(after)))

    def loss(self, after: Tensor, targets: Tensor) -> Tensor:
        return self.head.loss(self.body(self.encoding(after)), targets)
