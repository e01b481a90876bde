"""The optimiser, and its steps on minibatches."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Literal

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from rlgames.errors import InputError
from rlgames.games.turns import Columns
from rlgames.own_code import is_own, load, user_code_errors
from rlgames.training.settings import OptimSettings


def _optimiser(weights: list[nn.Parameter], settings: OptimSettings) -> torch.optim.Optimizer:
    rate, decay, (momentum, memory) = settings.lr, settings.weight_decay, settings.betas
    if is_own(settings.name):
        kind = load(settings.name)
        if not (isinstance(kind, type) and issubclass(kind, torch.optim.Optimizer)):
            raise InputError(f"optim.name: {settings.name} is not a subclass of torch.optim.Optimizer")
        with user_code_errors(f"the optimiser {settings.name}", InputError):
            return kind(weights, lr=rate, **settings.options)  # type: ignore[call-arg]
    if settings.name == "soap":
        from pytorch_optimizer import SOAP

        soap: torch.optim.Optimizer = SOAP(weights, rate, (momentum, memory), weight_decay=decay)
        return soap
    if settings.name == "adam":
        return torch.optim.AdamW(weights, rate, (momentum, memory), weight_decay=decay)
    return torch.optim.SGD(weights, rate, momentum, weight_decay=decay)


@contextmanager
def without_denormals() -> Iterator[None]:
    """The optimiser's averages for a silent unit decay into denormals, which a CPU handles very slowly."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def _keep_freed_memory() -> None:
    """glibc gives freed tensors back to the system, for each step to fault in anew, until it frees a larger block."""
    np.empty(31 << 20, np.uint8)  # it ignores those of 32 MB


def rows_of(samples: Columns) -> int:
    return len(next(iter(samples.values())))


def as_tensor(values: ArrayLike, device: str) -> Tensor:
    array = np.asarray(values)
    return torch.from_numpy(np.asarray(array, np.float32 if array.dtype.kind == "f" else None, order="C")).to(device)


class Learner:
    def __init__(self, module: nn.Module, settings: OptimSettings, device: str) -> None:
        """The module is on the device."""
        _keep_freed_memory()
        self._weights, self._settings, self._device = list(module.parameters()), settings, device
        self.optimiser = _optimiser(self._weights, settings) if self._weights else None
        closure = inspect.signature(self.optimiser.step).parameters.get("closure") if self.optimiser else None
        self._needs_closure = closure is not None and closure.default is closure.empty

    def set_rate(self, rate: float) -> None:
        for group in self.optimiser.param_groups if self.optimiser else ():
            group["lr"] = rate

    def set_mode(self, mode: Literal["train", "eval"]) -> None:
        """A schedule-free optimiser learns on other weights than those that it means to be played and saved."""
        if callable(getattr(self.optimiser, "train", None)) and callable(getattr(self.optimiser, "eval", None)):
            getattr(self.optimiser, mode)()

    def descend(
        self,
        samples: Columns,
        loss: Callable[[dict[str, Tensor]], Tensor],
        random: np.random.Generator,
        extra_loss: Callable[[Columns], Tensor] | None = None,
    ) -> Tensor:
        """Use each sample once. Returns the mean of `loss`.

        The samples go to the device in one piece, since each copy waits for the steps before it.
        """
        if (optimiser := self.optimiser) is None:
            raise InputError("its module has no weights for `loss` to change. Give it the method learn.")

        def set_gradients(batch: dict[str, Tensor], arrays: Columns) -> Tensor:
            optimiser.zero_grad()
            losses = [loss(batch), *([extra_loss(arrays)] if extra_loss else [])]
            if not isinstance(losses[0], Tensor) or losses[0].dim() or not losses[0].requires_grad:
                raise TypeError("`loss` must return one number, as a tensor that depends on the module's weights")
            torch.autograd.backward(losses)
            if self._settings.clip:
                nn.utils.clip_grad_norm_(self._weights, self._settings.clip, foreach=self._device == "cpu" or None)
            return torch.stack(losses).detach()

        def total_loss(batch: dict[str, Tensor], arrays: Columns) -> Tensor:
            return set_gradients(batch, arrays).sum()

        order = random.permutation(rows_of(samples))
        shuffled = {name: column.take(order, axis=0) for name, column in samples.items()}
        sent = {name: as_tensor(column, self._device) for name, column in shuffled.items()}
        count, seen = -(-len(order) // self._settings.batch_size), []
        for number in range(count):
            rows = slice(number * len(order) // count, (number + 1) * len(order) // count)
            batch, arrays = {name: sent[name][rows] for name in sent}, {name: shuffled[name][rows] for name in sent}
            seen.append(set_gradients(batch, arrays)[0])
            if self._needs_closure:
                optimiser.step(partial(total_loss, batch, arrays))  # type: ignore[arg-type]
            else:
                optimiser.step()
        optimiser.zero_grad()
        return torch.stack(seen).mean()
