"""The built-in bodies, which turn a network's inputs into scores."""

from collections.abc import Callable
from itertools import islice, pairwise
from typing import Any, cast

import torch
from torch import Tensor, nn

_HEAD_CHANNELS = 8


class _SquaredRelu(torch.autograd.Function):
    """Left to itself, autograd makes five passes over the units on the way back, where two will do."""

    @staticmethod
    def forward(context: Any, sums: Tensor) -> Tensor:
        context.save_for_backward(rectified := sums.relu())
        return rectified.square()

    @staticmethod
    def backward(context: Any, slopes: Tensor) -> Tensor:
        rectified: Tensor = context.saved_tensors[0]
        return (slopes * rectified).mul_(2)


def _squared_relu(sums: Tensor) -> Tensor:
    if not sums.requires_grad:
        return sums.relu_().square_()
    units: Tensor = _SquaredRelu.apply(sums)  # type: ignore[no-untyped-call]
    return units


ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu_,
    "squared_relu": _squared_relu,
    "sigmoid": torch.sigmoid_,
    "tanh": torch.tanh_,
}


class Mlp(nn.Module):
    def __init__(self, sizes: tuple[int, ...], activation: str) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(inputs, outputs) for inputs, outputs in pairwise(sizes))
        self.activation = activation

    def forward(self, values: Tensor) -> Tensor:
        return self.from_sums(self.layers[0](values))

    def from_sums(self, values: Tensor, batch_last: bool = False) -> Tensor:
        """The scores [n, outputs], given what the first layer makes.

        With `batch_last` they lie transposed in memory. The narrow last product is then twice as fast on a CPU, and a
        head reads them without a copy.
        """
        for layer in islice(self.layers, 1, None):
            units = ACTIVATIONS[self.activation](values)
            if batch_last and layer is self.layers[-1]:
                last = cast(nn.Linear, layer)
                values = torch.addmm(last.bias[:, None], last.weight, units.T).T
            else:
                values = layer(units)
        return values


class ResNet(nn.Module):
    """Residual blocks of two 3 × 3 convolutions over a grid, as in AlphaZero, and then one dense layer.

    It has no batch normalisation, so that a state's scores never depend on its batch. Each block's last convolution
    starts at 0 instead, as in Fixup (Zhang, Dauphin and Ma, 2019).
    """

    def __init__(self, shape: tuple[int, int, int], hidden: tuple[int, ...], outputs: int, activation: str) -> None:
        """`shape` is the planes, rows and columns of the inputs, and `hidden` the channels of each block."""
        super().__init__()
        planes, rows, columns = self.shape = shape
        channels, self.activation = hidden[0], activation
        self.stem = nn.Conv2d(planes, channels, 3, padding=1)
        self.firsts = nn.ModuleList(nn.Conv2d(channels, channels, 3, padding=1) for _ in hidden)
        self.seconds = nn.ModuleList(nn.Conv2d(channels, channels, 3, padding=1) for _ in hidden)
        for weights in self.seconds.parameters():
            nn.init.zeros_(weights)
        self.narrowing = nn.Conv2d(channels, _HEAD_CHANNELS, 1)
        self.head = Mlp((_HEAD_CHANNELS * rows * columns, 2 * channels, outputs), activation)

    def forward(self, inputs: Tensor) -> Tensor:
        activate = ACTIVATIONS[self.activation]
        values = activate(self.stem(inputs.unflatten(1, self.shape)))
        for first, second in zip(self.firsts, self.seconds, strict=True):
            values = activate(values + second(activate(first(values))))
        scores: Tensor = self.head(activate(self.narrowing(values)).flatten(1))
        return scores
