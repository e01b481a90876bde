"""The value network: an encoding, a body and a head, and perhaps a pruner beside them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice, pairwise
from typing import Any

import torch
from torch import Tensor, nn

from rlgames.errors import InputError
from rlgames.games.backgammon.board import START
from rlgames.models.encodings import ENCODINGS
from rlgames.models.fused.sparse_layer import sparse_layer
from rlgames.models.heads import HEADS
from rlgames.models.outcomes import POINTS
from rlgames.models.settings import ModelSettings
from rlgames.own_code import code_digest, is_own, load, user_code_errors, with_options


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


_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu_,
    "squared_relu": _SquaredRelu.apply,
    "sigmoid": torch.sigmoid_,
    "tanh": torch.tanh_,
}


class Mlp(nn.Module):
    def __init__(self, sizes: tuple[int, ...], activation: str) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(inputs, outputs) for inputs, outputs in pairwise(sizes))
        self.activate = _ACTIVATIONS[activation]

    def forward(self, values: Tensor) -> Tensor:
        return self.from_sums(self.layers[0](values))

    def from_sums(self, values: Tensor) -> Tensor:
        """The scores, given what the first layer makes."""
        for layer in islice(self.layers, 1, None):
            values = layer(self.activate(values))
        return values


class _Function(nn.Module):
    """An encoding that is written as a plain function."""

    def __init__(self, function: Callable[..., Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, boards: Tensor) -> Tensor:
        return self.function(boards)


class ValueNetwork(nn.Module):
    """Gives the outcomes [n, 6] of afterstates [n, 28], for the player who moved. Its first weights follow `seed`.

    It imports the own code that its settings name.
    """

    points: Tensor

    def __init__(self, settings: ModelSettings, seed: int = 0) -> None:
        super().__init__()
        self.register_buffer("points", torch.tensor(POINTS), persistent=False)
        self.settings = settings
        self.code_digest = code_digest(settings.own_code)  # taken now, since the user may edit the file meanwhile
        self.head = HEADS[settings.head]
        with seeded(seed):
            with torch.device("cpu"):  # also when only the shapes of the body are wanted
                self.encoding, sample = _encoding(settings.encoding)
            self.body = _body(settings, sample, self.head.size)
            self.pruner = Mlp((sample.shape[1], settings.pruner, 1), "relu") if settings.pruner else None

    def forward(self, after: Tensor) -> Tensor:
        return self.head.outcomes(self._scores(self.body, after))

    def loss(self, after: Tensor, targets: Tensor, equity_weight: float = 0.0) -> Tensor:
        """The head's loss, plus `equity_weight` times the mean squared error of the equity."""
        scores = self._learning_scores(self.body, after)
        loss = self.head.loss(scores, targets)
        if equity_weight:
            loss = loss + equity_weight * (self.points @ (self.head.outcomes(scores) - targets).T).square().mean()
        return loss

    def pruner_scores(self, after: Tensor) -> Tensor:
        """[n]: among the moves of one roll, the log odds of being the best."""
        assert self.pruner is not None
        return self._learning_scores(self.pruner, after)[:, 0]

    def is_finite(self) -> bool:
        """A buffer, such as an attention mask, may hold infinities."""
        has_nan = any(buffer.isnan().any() for buffer in self.buffers())
        return not has_nan and all(weights.isfinite().all() for weights in self.parameters())

    def _learning_scores(self, body: nn.Module, after: Tensor) -> Tensor:
        if isinstance(body, Mlp) and type(after) is Tensor and after.is_cpu and not self.settings.own_code:
            return body.from_sums(sparse_layer(body.layers[0], self.settings.encoding, after))
        return self._scores(body, after)

    def _scores(self, body: nn.Module, after: Tensor) -> Tensor:
        # The boards share memory with games in play, and a user's encoding might write to them.
        scores: Tensor = body(self.encoding(after.clone() if self.settings.own_code else after))
        return scores


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch's random numbers on the CPU, and put the caller's back afterwards."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def _tried(module: nn.Module, inputs: Tensor) -> Tensor:
    for batch in (inputs[:1], inputs):
        with torch.no_grad():
            outputs: Tensor = module.eval()(batch.clone())
        if not isinstance(outputs, Tensor) or outputs.dim() < 2 or len(outputs) != len(batch):
            raise TypeError("it must return a tensor with one row for each board, also for a single board")
    module.train()
    return outputs


def _encoding(name: str) -> tuple[nn.Module, Tensor]:
    """The encoding, and what it makes of two boards."""
    code = load(name) if is_own(name) else ENCODINGS[name]
    with user_code_errors(f"the encoding {name}", InputError):
        made = with_options(code, {})
        encoding = made if isinstance(made, nn.Module) else _Function(made)
        return encoding, _tried(encoding, torch.from_numpy(START).repeat(2, 1))


def _body(settings: ModelSettings, sample: Tensor, outputs: int) -> nn.Module:
    if not is_own(settings.body):
        if sample.dim() != 2 or sample.dtype != torch.float32:
            given = f"{sample.dtype} {['n', *sample.shape[1:]]}"
            raise InputError(f"the body mlp needs float32 [n, inputs], and {settings.encoding} gives {given}")
        return Mlp((sample.shape[1], *settings.hidden, outputs), settings.activation)
    code = load(settings.body)
    with user_code_errors(f"the body {settings.body}", InputError):
        body = code(sample.shape[1], outputs, **settings.options)
        if not isinstance(body, nn.Module):
            raise TypeError("it must make a torch.nn.Module")
        if (shape := _tried(body, sample).shape[1:]) != (outputs,):
            raise TypeError(f"it must return {outputs} scores for each board, not {list(shape)}")
    return body
