"""Code as a user might write it."""

import torch
from torch import nn


def any_move(decision):
    return decision.moves[decision.rng.integers(len(decision.moves))]


def cheat(decision):
    return 99


def crash(decision):
    return 1 / 0


class Always:
    def __init__(self, column):
        self.column = column

    def __call__(self, decision):
        return self.column if self.column in decision.moves else decision.moves[0]


def planes(boards):
    return torch.stack([boards.clamp(min=0), boards.clamp(max=0)], dim=1) / 3


def counts(boards):
    return boards / 3


def convolution(inputs, outputs, channels=4):
    """With state that is not weights, and with randomness."""
    layers = nn.Conv1d(inputs, channels, 5), nn.BatchNorm1d(channels), nn.ReLU(), nn.Dropout(0.1), nn.Flatten()
    return nn.Sequential(*layers, nn.LazyLinear(outputs))


def too_narrow(inputs, outputs):
    return nn.Linear(inputs, 1)


class Plain(torch.optim.SGD):
    pass


def scribbler(boards):
    return boards.abs_() / 3


def quirky(inputs, outputs):
    body = nn.Linear(inputs, outputs)
    body.register_buffer("mask", torch.tensor([-torch.inf]))
    body.register_forward_hook(lambda module, _, scores: setattr(module, "last_scores", scores))
    return body
