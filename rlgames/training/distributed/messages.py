"""A value as JSON, and one block of bytes that holds its arrays and tensors, so that those can stay on their GPUs.

Anyone on the network may have written what arrives. So it can only become plain data, or one of the types listed here.
"""

import json
import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from rlgames.errors import InputError, RunError
from rlgames.inputs import MEGABYTE
from rlgames.models.evaluator import NotFiniteError
from rlgames.training.distributed.protocol import PlayRound, Prepare, Ready, RoundDone
from rlgames.training.selfplay.rounds import Collected, RoundPlan
from rlgames.training.selfplay.tally import Tally

MOST_TEXT_BYTES, MOST_BLOCK_BYTES = 256 * MEGABYTE, 16_384 * MEGABYTE
_RECORDS: dict[str, Any] = {
    each.__name__: each for each in (Prepare, Ready, PlayRound, RoundDone, Collected, RoundPlan, Tally)
}
_ERRORS = {each.__name__: each for each in (NotFiniteError, InputError, RunError)}  # the narrowest first
_NUMBER_TYPES = {str(each): each for each in vars(torch).values() if isinstance(each, torch.dtype)}


class Message(NamedTuple):
    text: Tensor  # the bytes of the JSON, on the CPU
    block: Tensor

    @property
    def sizes(self) -> Tensor:
        return torch.tensor([len(self.text), len(self.block)])

    @classmethod
    def room_for(cls, sizes: Tensor, device: str) -> "Message":
        """One to receive into."""
        text, block = _within_limits(*sizes.tolist())
        return cls(torch.empty(text, dtype=torch.uint8), torch.empty(block, dtype=torch.uint8, device=device))


def _within_limits(text: int, block: int) -> tuple[int, int]:
    if not (0 < text <= MOST_TEXT_BYTES and 0 <= block <= MOST_BLOCK_BYTES):
        raise RunError(
            f"a message between ranks has {text:,} bytes of text and {block:,} of arrays, and the limits are "
            f"{MOST_TEXT_BYTES // MEGABYTE:,} MB and {MOST_BLOCK_BYTES // MEGABYTE:,} MB"
        )
    return text, block


def encode(value: Any, device: str) -> Message:
    parts = [torch.empty(0, dtype=torch.uint8)]
    text = bytearray(json.dumps(_described(value, parts)), "ascii")
    _within_limits(len(text), sum(map(len, parts)))
    return Message(torch.frombuffer(text, dtype=torch.uint8), torch.cat([part.to(device) for part in parts]))


def _described(value: Any, parts: list[Tensor]) -> Any:
    """A plain value, or else a list of its kind and its contents. The bytes of its arrays are added to `parts`."""
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        return ["array", _described(torch.from_numpy(np.require(value, requirements=["C", "W"])), parts)]
    if isinstance(value, Tensor):
        dense = value.detach().clone(memory_format=torch.contiguous_format)  # `contiguous` keeps one item's stride
        parts.append(dense.view(-1).view(torch.uint8))
        return ["tensor", str(value.dtype), value.is_cpu, *value.shape]
    if isinstance(value, InputError | RunError):
        return [next(name for name, kind in _ERRORS.items() if isinstance(value, kind)), str(value)]
    if isinstance(value, range):
        return ["range", value.start, value.stop, value.step]
    if isinstance(value, dict):
        return ["dict", *(_described(pair, parts) for pair in value.items())]
    if type(value) in (list, tuple, *_RECORDS.values()):
        return [type(value).__name__, *(_described(item, parts) for item in value)]
    raise TypeError(f"a {type(value).__name__} cannot go to another rank")


def decode(message: Message) -> Any:
    try:
        return _Reader(message.block).value(json.loads(message.text.numpy().tobytes()))
    except (ValueError, TypeError, KeyError, RuntimeError) as error:
        raise RunError(f"a message between ranks cannot be read ({type(error).__name__})") from None


class _Reader:
    """Each tensor takes the next bytes of the block, so that together they are no larger than it."""

    def __init__(self, block: Tensor) -> None:
        self._rest = block

    def value(self, described: Any) -> Any:
        if not isinstance(described, list):
            return described
        kind, *items = map(self.value, described)
        match kind, items:
            case "list", _:
                return items
            case "tuple", _:
                return tuple(items)
            case "dict", _:
                return dict(items)
            case "range", _:
                return range(*items)
            case "tensor", [number_type, is_on_cpu, *shape]:
                return self._tensor(_NUMBER_TYPES[number_type], is_on_cpu, shape)
            case "array", [Tensor() as tensor]:
                return tensor.numpy()
            case _, [str(text)] if kind in _ERRORS:
                return _ERRORS[kind](text)
        return _RECORDS[kind](*items)

    def _tensor(self, number_type: torch.dtype, is_on_cpu: bool, shape: list[int]) -> Tensor:
        if not all(type(length) is int and length >= 0 for length in shape):
            raise TypeError
        if (size := math.prod(shape) * number_type.itemsize) > len(self._rest):
            raise ValueError
        part, self._rest = self._rest[:size], self._rest[size:]
        tensor = torch.empty(shape, dtype=number_type, device="cpu" if is_on_cpu else part.device)
        tensor.view(-1).view(torch.uint8).copy_(part)
        return tensor
