"""Models as a user would write them, of the default network's size."""

import torch
from torch import nn


def mlp(inputs, outputs, activation="ReLU", norm=False):
    layers = []
    for before, width in ((inputs, 128), (128, 64), (64, 64)):
        layers += [nn.Linear(before, width), *[nn.LayerNorm(width)] * norm, getattr(nn, activation)()]
    return nn.Sequential(*layers, nn.Linear(64, outputs))


def counts(boards):
    """Seven inputs a slot, so 196 as in the built-in encoding."""
    kinds = [boards == 1, boards == -1, boards >= 2, boards <= -2, boards >= 3, boards <= -3]
    return torch.cat([boards / 5, *kinds], dim=1)
