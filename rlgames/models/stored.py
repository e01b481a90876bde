"""What all networks that a checkpoint can hold have in common."""

import copy
import random
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, Self, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from rlgames.arrays import States
from rlgames.errors import InputError
from rlgames.games.batch import sample_afterstates
from rlgames.games.contract import Game
from rlgames.models.settings import ModelSettings
from rlgames.own_code import code_digest

Module = TypeVar("Module", bound=nn.Module)

_FINGERPRINT_STATES = 16
_TOLERANCE = 1e-3  # of a probability in a fingerprint, which leaves room for the rounding of another device
_FIRST_TURN = threading.Lock()
_turn = ContextVar("turn", default=_FIRST_TURN)  # at the global random generators


class StoredNetwork(nn.Module):
    """A value network, or the network of a user's algorithm that chooses its own moves."""

    def __init__(self, game: Game, settings: ModelSettings, algorithm: tuple[str, ...] = ()) -> None:
        super().__init__()
        self.game, self.settings = game, settings
        self.own_code = (*game.own_code, *settings.own_code, *algorithm)
        self.code_digest = code_digest(self.own_code)  # taken now, since the user may edit the files meanwhile

    def records(self) -> dict[str, Any]:
        """What a file must hold beside the weights, for the network to be made again."""
        return {"architecture": self.settings.to_dict(), "game": self.game.name}

    def answers(self, after: States) -> Tensor:
        """Numbers on the CPU that show what the network makes of some afterstates, and so of its code."""
        raise NotImplementedError

    def fingerprint(self) -> dict[str, Any]:
        """A digest of its own code, and what it makes of a few states, so that a later edit can be noticed."""
        samples = sample_afterstates(self.game)
        states = samples[np.linspace(0, len(samples) - 1, _FINGERPRINT_STATES).astype(int)]
        return {"digest": self.code_digest, "states": states.tolist(), "answers": self.answers(states).tolist()}

    def require_fingerprint(self, stored: Mapping[str, Any]) -> None:
        """An edit that leaves the stored answers alone, such as a comment or a new player in the same file, passes."""
        if stored["digest"] == self.code_digest:
            return
        states, answers = np.array(stored["states"], self.game.start.dtype), torch.tensor(stored["answers"]).double()
        is_same_size = states.shape[1:] == self.game.start.shape
        if not (is_same_size and torch.allclose(self.answers(states).double(), answers, 0, _TOLERANCE)):
            raise InputError(
                f"{' or '.join(self.own_code)} has been edited, and now gives other values from the same "
                "weights. Name the version that trained them."
            )

    def seeded(self, seed: int) -> AbstractContextManager[object]:
        """For making or trying its layers. Built-in ones leave the global generators to other threads."""
        return seeded(seed) if self.own_code else _FirstWeights(seed)

    def is_finite(self) -> bool:
        """A buffer, such as an attention mask, may hold infinities."""
        has_nan = any(buffer.isnan().any() for buffer in self.buffers())
        return not has_nan and all(weights.isfinite().all() for weights in self.parameters())

    def require_fit(self, weights: Mapping[str, Tensor]) -> None:
        ours, theirs = ({name: (t.shape, t.dtype) for name, t in each.items()} for each in (self.state_dict(), weights))
        if ours != theirs:
            raise InputError("its weights do not fit its architecture")

    def frozen(self, device: str) -> Self:
        """A copy that is ready to play."""
        return copy_of(self).to(device).eval()


def copy_of(module: Module) -> Module:
    """Hooks such as `weight_norm` keep tensors that are part of a graph, which torch by itself refuses to copy."""
    held = (value for part in module.modules() for value in vars(part).values() if isinstance(value, Tensor))
    return copy.deepcopy(module, {id(tensor): tensor.detach().clone() for tensor in held})


class _FirstWeights(TorchFunctionMode):
    """Gives the functions of `torch.nn.init` a generator of their own, in this thread."""

    def __init__(self, seed: int) -> None:
        self._generator = torch.Generator().manual_seed(seed)

    def __torch_function__(self, call: Callable[..., Any], _: Any, arguments: Any = (), keywords: Any = None) -> Any:
        keywords = dict(keywords or {})
        if "generator" in keywords:
            keywords["generator"] = self._generator
        return call(*arguments, **keywords)


@contextmanager
def turn_at_generators() -> Iterator[None]:
    """All threads share the global random generators, so they take turns. The tasks that one starts share its turn."""
    with _turn.get():
        token = _turn.set(threading.Lock())
        try:
            yield
        finally:
            _turn.reset(token)


@contextmanager
def seeded(seed: int, device: str = "cpu") -> Iterator[None]:
    """For a user's code: seed the global generators of torch, numpy and Python, and put them back afterwards."""
    gpus = [torch.device(device).index or 0] if device.startswith("cuda") else []
    with turn_at_generators(), torch.random.fork_rng(devices=gpus, device_type="cuda"):
        numpys, pythons = np.random.get_state(legacy=False), random.getstate()
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            torch.cuda.default_generators[gpu].manual_seed(seed)
        np.random.seed(seed % 2**32)
        random.seed(seed)
        try:
            yield
        finally:
            np.random.set_state(numpys)
            random.setstate(pythons)


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Hold torch's CPU work in the calling thread to `count` threads."""
    before = torch.get_num_threads()
    if before == count:
        yield
        return
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
