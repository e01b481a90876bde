"""Minibatch steps towards the λ-returns."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from rlgames.models.evaluator import NotFiniteError
from rlgames.models.network import ValueNetwork
from rlgames.models.torch_evaluator import torch_threads
from rlgames.training.selfplay import Samples
from rlgames.training.settings import OptimSettings

MAX_LOSS = 100.0  # a network that knows nothing has a loss of ln 6, about 1.8
_CHECKED_SAMPLES = 4096


def _optimiser(network: ValueNetwork, settings: OptimSettings) -> torch.optim.Optimizer:
    weights, rate, decay, (momentum, memory) = network.parameters(), settings.lr, settings.weight_decay, settings.betas
    if settings.name == "soap":
        from pytorch_optimizer import SOAP

        soap: torch.optim.Optimizer = SOAP(weights, rate, (momentum, memory), weight_decay=decay)
        return soap
    if settings.name == "adam":
        return torch.optim.AdamW(weights, rate, (momentum, memory), weight_decay=decay)
    return torch.optim.SGD(weights, rate, momentum, weight_decay=decay)


@contextmanager
def _without_denormals() -> Iterator[None]:
    """The optimiser's averages for a silent unit decay into denormals, which a CPU handles very slowly."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


class Learner:
    def __init__(self, network: ValueNetwork, settings: OptimSettings, device: str, threads: int) -> None:
        self.network = network.to(device)
        self.optimiser = _optimiser(network, settings)
        self._batch_size = settings.batch_size
        self._device = device
        self._threads = threads

    def learn(self, samples: Samples, rate: float, shuffle_key: int) -> float:
        """Use each sample once, in equal batches of at most the batch size. Returns the mean loss."""
        for group in self.optimiser.param_groups:
            group["lr"] = rate
        order = np.random.default_rng(shuffle_key % 2**64).permutation(len(samples.after))
        with torch_threads(self._threads), _without_denormals():
            try:
                loss = self._descend(Samples(samples.after[order], samples.targets[order], samples.games))
            except torch.linalg.LinAlgError:  # type: ignore[attr-defined]
                raise NotFiniteError("the gradients are not finite numbers") from None
        return _checked(float(loss))

    def check(self, samples: Samples) -> None:
        """Raise if the last steps broke the network."""
        after, targets = self._send(samples)
        with torch.no_grad(), torch_threads(1):
            _checked(float(self.network.loss(after[:_CHECKED_SAMPLES], targets[:_CHECKED_SAMPLES])))
            if not all(weights.isfinite().all() for weights in self.network.parameters()):
                raise NotFiniteError("the weights are not finite numbers")

    def _send(self, samples: Samples) -> tuple[torch.Tensor, torch.Tensor]:
        return torch.from_numpy(samples.after).to(self._device), torch.from_numpy(samples.targets).to(self._device)

    def _descend(self, samples: Samples) -> torch.Tensor:
        after, targets = self._send(samples)
        steps = -(-len(after) // self._batch_size)
        losses = []
        for boards, wanted in zip(after.tensor_split(steps), targets.tensor_split(steps), strict=True):
            loss = self.network.loss(boards, wanted)
            loss.backward()
            self.optimiser.step()
            self.optimiser.zero_grad()
            losses.append(loss.detach())
        return torch.stack(losses).mean()


def _checked(loss: float) -> float:
    if not loss <= MAX_LOSS:
        raise NotFiniteError(f"the loss is {loss:.3g}")
    return loss
