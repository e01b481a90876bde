"""Any optimiser's state as JSON and a flat set of tensors, and back, bit for bit."""

from typing import Any

import numpy as np
import torch
from torch import Tensor


def pack_state(optimiser: torch.optim.Optimizer, tensors: dict[str, Tensor]) -> Any:
    """The part that fits JSON. The rest is added to `tensors`."""
    return _take_tensors(optimiser.state_dict(), tensors)


def restore_state(optimiser: torch.optim.Optimizer, packed: Any, tensors: dict[str, Tensor]) -> None:
    stored = _put_tensors(packed, tensors)
    optimiser.load_state_dict(stored)
    weights = [each for group in optimiser.param_groups for each in group["params"]]
    for number, state in stored.get("state", {}).items():
        if isinstance(number, int):
            optimiser.state[weights[number]] = _with_types_of(state, optimiser.state[weights[number]])


def _take_tensors(value: Any, tensors: dict[str, Tensor]) -> Any:
    """A matrix's layout is noted, as it affects rounding."""
    if isinstance(value, Tensor):
        name = f"optimiser/{len(tensors)}"
        tensors[name] = value
        return {"tensor": name, "by_columns": value.dim() == 2 and not value.is_contiguous()}
    if isinstance(value, dict):
        return {"items": [[key, _take_tensors(item, tensors)] for key, item in value.items()]}
    if isinstance(value, list | tuple):
        return [_take_tensors(item, tensors) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _put_tensors(value: Any, tensors: dict[str, Tensor]) -> Any:
    if isinstance(value, dict) and "tensor" in value:
        tensor = tensors[value["tensor"]]
        return tensor.T.contiguous().T if value["by_columns"] else tensor
    if isinstance(value, dict):
        return {key: _put_tensors(item, tensors) for key, item in value["items"]}
    return [_put_tensors(item, tensors) for item in value] if isinstance(value, list) else value


def _with_types_of(stored: Any, loaded: Any) -> Any:
    """Loading turns every tensor into the type of the weights, be it of bfloat16 or of whole numbers."""
    if isinstance(stored, Tensor) and isinstance(loaded, Tensor):
        return stored.to(loaded.device)
    if isinstance(stored, dict) and isinstance(loaded, dict):
        return {key: _with_types_of(stored.get(key), item) for key, item in loaded.items()}
    if isinstance(stored, list) and isinstance(loaded, list):
        return [_with_types_of(*pair) for pair in zip(stored, loaded, strict=True)]
    return loaded
