"""Minibatch steps towards the targets."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Literal, TypeAlias

import numpy as np
import torch

from rlgames.errors import InputError, RunError
from rlgames.models.evaluator import Evaluator, NotFiniteError
from rlgames.models.network import ValueNetwork, seeded
from rlgames.models.torch_evaluator import torch_threads
from rlgames.own_code import is_own, load, user_code_errors
from rlgames.training.pruner_batch import PrunerBatch
from rlgames.training.selfplay import Samples
from rlgames.training.settings import OptimSettings

MAX_LOSS = 100.0  # a network that knows nothing has a loss of ln 6, about 1.8
_WORST_SQUARED_ERROR = 36  # of an equity
_CHECKED_SAMPLES = 4096

Batch: TypeAlias = tuple[torch.Tensor, torch.Tensor]  # afterstates and targets, on the device


def _optimiser(network: ValueNetwork, settings: OptimSettings) -> torch.optim.Optimizer:
    weights, (momentum, memory) = network.parameters(), settings.betas
    rate, decay = settings.used.lr, settings.used.weight_decay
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


class Learner:
    def __init__(self, network: ValueNetwork, settings: OptimSettings, device: str, threads: int) -> None:
        _keep_freed_memory()
        self.network = network.to(device)
        self.optimiser = _optimiser(network, settings)
        self._batch_size, self._clip = settings.used.batch_size, settings.used.clip
        self._equity_weight = settings.equity_weight
        self._device = device
        self.threads = max(threads // 2, 1)  # the others are for self-play
        self._own_code = " or ".join(filter(is_own, (*network.settings.own_code, settings.name)))
        closure = inspect.signature(self.optimiser.step).parameters.get("closure")
        self._needs_closure = closure is not None and closure.default is closure.empty

    def learn(self, samples: Samples, rate: float, shuffle_key: int, teacher: Evaluator) -> float:
        """Use each sample once, in equal batches of at most the batch size. Returns the mean loss.

        `teacher` is the network as it stands, frozen, which a pruner learns to follow.
        """
        for group in self.optimiser.param_groups:
            group["lr"] = rate
        random = np.random.default_rng(shuffle_key % 2**64)
        with torch_threads(self.threads), without_denormals(), seeded(shuffle_key):  # a model may have dropout
            try:
                with user_code_errors(self._own_code, RunError) if self._own_code else nullcontext():
                    self.set_mode("train")
                    loss = self._descend(samples, teacher, random)
                    self.set_mode("eval")
            except torch.linalg.LinAlgError:  # type: ignore[attr-defined]
                raise NotFiniteError("the gradients are not finite numbers") from None
        return _checked(float(loss), MAX_LOSS + self._equity_weight * _WORST_SQUARED_ERROR)

    def set_mode(self, mode: Literal["train", "eval"]) -> None:
        """A schedule-free optimiser learns on other weights than those that it means to be played and saved."""
        if callable(getattr(self.optimiser, "train", None)) and callable(getattr(self.optimiser, "eval", None)):
            getattr(self.optimiser, mode)()

    def warm_up(self, samples: Samples) -> None:
        """Compile the kernels that learning uses, and change nothing. A user's own model uses none."""
        if not self.network.settings.own_code:
            with torch_threads(1):
                self._gradients(self._send(samples), None)
            self.optimiser.zero_grad()

    def check(self, samples: Samples | None) -> None:
        """Raise if the last steps broke the network."""
        with torch.no_grad(), torch_threads(1):
            if samples:
                after, targets = self._send(samples)
                _checked(float(self.network.eval().loss(after[:_CHECKED_SAMPLES], targets[:_CHECKED_SAMPLES])))
            if not self.network.is_finite():
                raise NotFiniteError("the weights are not finite numbers")

    def _send(self, samples: Samples) -> Batch:
        return torch.from_numpy(samples.after).to(self._device), torch.from_numpy(samples.targets).to(self._device)

    def _descend(self, samples: Samples, teacher: Evaluator, random: np.random.Generator) -> torch.Tensor:
        """The round goes to the device in one piece, since each copy waits for the steps before it."""
        self.network.train()
        order, count = random.permutation(len(samples.after)), -(-len(samples.after) // self._batch_size)
        samples = Samples(samples.after.take(order, axis=0), samples.targets.take(order, axis=0), samples.games)
        batches = zip(*(column.tensor_split(count) for column in self._send(samples)), strict=True)
        losses = []
        for (after, targets), boards in zip(batches, np.array_split(samples.after, count), strict=True):
            batch, pruner_batch = (after, targets), None
            if self.network.pruner is not None:
                pruner_batch = PrunerBatch.of_replies(boards, teacher, random, self._device)
            losses.append(self._gradients(batch, pruner_batch)[0])
            if self._needs_closure:
                self.optimiser.step(partial(self._total_loss, batch, pruner_batch))  # type: ignore[arg-type]
            else:
                self.optimiser.step()
        self.optimiser.zero_grad()
        return torch.stack(losses).mean()

    def _gradients(self, batch: Batch, pruner_batch: PrunerBatch | None) -> list[torch.Tensor]:
        """Set them anew, and return the network's loss and then any pruner's."""
        self.optimiser.zero_grad()
        losses = [self.network.loss(*batch, self._equity_weight)]
        if pruner_batch:
            losses.append(pruner_batch.loss(self.network))
        torch.autograd.backward(losses)
        if self._clip:
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), self._clip, foreach=self._device == "cpu" or None)
        return [loss.detach() for loss in losses]

    def _total_loss(self, batch: Batch, pruner_batch: PrunerBatch | None) -> torch.Tensor:
        return torch.stack(self._gradients(batch, pruner_batch)).sum()


def _checked(loss: float, limit: float = MAX_LOSS) -> float:
    if not abs(loss) <= limit:  # targets less luck can be below 0, and so can their cross-entropy
        raise NotFiniteError(f"the loss is {loss:.3g}")
    return loss
