"""The state of an optimiser or an algorithm as JSON and a flat set of tensors, and back, bit for bit.

Nothing is pickled. An object with a state of its own, such as a module, is restored in place.
"""

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlgames.models.stored import copy_of

_SEQUENCES: dict[str, Any] = {"tuple": tuple, "set": set}


def pack_optimiser(optimiser: torch.optim.Optimizer, tensors: dict[str, Tensor]) -> Any:
    """The part that fits JSON. The rest is added to `tensors`."""
    return pack(optimiser.state_dict(), tensors)


def restore_optimiser(optimiser: torch.optim.Optimizer, packed: Any, tensors: dict[str, Tensor]) -> None:
    stored = unpack(packed, tensors)
    optimiser.load_state_dict(stored)
    weights = [each for group in optimiser.param_groups for each in group["params"]]
    for number, state in stored.get("state", {}).items():
        if isinstance(number, int):
            optimiser.state[weights[number]] = _with_types_of(state, optimiser.state[weights[number]])


def pack(value: Any, tensors: dict[str, Tensor]) -> Any:
    """Raises a `TypeError` for what cannot be stored."""
    if isinstance(value, np.generic):
        return {"scalar": value.item(), "type": value.dtype.name}
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, np.ndarray):
        return {"array": pack(torch.from_numpy(value.copy()), tensors)}
    if isinstance(value, Tensor):  # a matrix's layout is noted, as it affects rounding
        name = f"packed/{len(tensors)}"
        tensors[name] = value
        return {"tensor": name, "by_columns": value.dim() == 2 and not value.is_contiguous(), "is_cpu": value.is_cpu}
    if isinstance(value, dict):
        return {"items": [[pack(key, tensors), _pack_item(key, item, tensors)] for key, item in value.items()]}
    if isinstance(value, list):
        return [pack(item, tensors) for item in value]
    if isinstance(value, deque):
        return {"deque": pack(list(value), tensors), "most": value.maxlen}
    if type(value) in (tuple, set, torch.Size):
        return {"sequence": pack(list(value), tensors), "kind": "set" if isinstance(value, set) else "tuple"}
    if isinstance(value, np.random.Generator):
        return {"generator": pack(value.bit_generator.state, tensors), "made_of": "Generator"}
    if hasattr(value, "state_dict") and not isinstance(value, type):
        mode = {"training": value.training} if isinstance(value, torch.nn.Module) else {}
        return {"object": pack(value.state_dict(), tensors), "made_of": type(value).__name__, **mode}
    if callable(value):
        return {"made_of": "function"}  # which is not state
    raise TypeError(f"a {type(value).__name__} cannot be stored")


def _pack_item(key: Any, item: Any, tensors: dict[str, Tensor]) -> Any:
    try:
        return pack(item, tensors)
    except TypeError as error:
        raise TypeError(f"{key}: {error}") from None


def objects_in(packed: Any) -> Iterator[str]:
    """The type of each thing in it that `unpack` cannot make, but only restore."""
    if isinstance(packed, dict) and "made_of" in packed:
        yield packed["made_of"]
    elif isinstance(packed, dict | list):
        for item in packed.values() if isinstance(packed, dict) else packed:
            yield from objects_in(item)


def unpack(packed: Any, tensors: dict[str, Tensor], fresh: Any = None, module: torch.nn.Module | None = None) -> Any:
    """What `pack` was given. `fresh` is that value in a run that has just started, whose objects are restored.

    Where it lacks one of the type of `module`, as in a growing pool of earlier networks, a copy of that is restored.
    """
    if isinstance(packed, list):
        known = list(fresh) if isinstance(fresh, list | tuple | deque) else []
        return [unpack(item, tensors, known[i] if i < len(known) else None, module) for i, item in enumerate(packed)]
    if not isinstance(packed, dict):
        return packed
    if "tensor" in packed:
        if not isinstance(fresh, Tensor) and module is not None and not packed.get("is_cpu", True):
            fresh = next((weights.detach() for weights in module.parameters()), None)  # for its device
        return _tensor(packed, tensors, fresh)
    if "items" in packed:
        earlier = fresh if isinstance(fresh, dict) else {}
        keys = [unpack(key, tensors) for key, _ in packed["items"]]
        items = {
            key: unpack(item, tensors, earlier.get(key), module)
            for key, (_, item) in zip(keys, packed["items"], strict=True)
        }
        if type(earlier) is dict:
            return items
        earlier.clear()  # such as a defaultdict, which must stay one
        earlier.update(items)
        return earlier
    if "scalar" in packed:
        return np.dtype(packed["type"]).type(packed["scalar"])
    if "array" in packed:
        return unpack(packed["array"], tensors).numpy()
    if "deque" in packed:
        return deque(unpack(packed["deque"], tensors, fresh, module), packed["most"])
    if "sequence" in packed:
        return _SEQUENCES[packed["kind"]](unpack(packed["sequence"], tensors, fresh, module))
    if fresh is None and module is not None and packed["made_of"] == type(module).__name__:
        fresh = copy_of(module)
    return _restored(packed, tensors, fresh)


def _tensor(packed: dict[str, Any], tensors: dict[str, Tensor], fresh: Any) -> Tensor:
    tensor = tensors[packed["tensor"]]
    tensor = tensor.T.contiguous().T if packed["by_columns"] else tensor
    if not isinstance(fresh, Tensor):
        return tensor
    if fresh.requires_grad and fresh.is_leaf:  # an optimiser may hold it
        fresh.data.copy_(tensor)
        return fresh
    return tensor.to(fresh.device)


def _restored(packed: dict[str, Any], tensors: dict[str, Tensor], fresh: Any) -> Any:
    if fresh is None:
        raise TypeError("a module, optimiser, generator or function must already be there when `start` has run")
    if "generator" in packed:
        fresh.bit_generator.state = unpack(packed["generator"], tensors)
    elif isinstance(fresh, torch.optim.Optimizer):
        restore_optimiser(fresh, packed["object"], tensors)
    elif "object" in packed:
        fresh.load_state_dict(unpack(packed["object"], tensors))
    if "training" in packed and fresh.training != packed["training"]:
        fresh.train(packed["training"])
    return fresh


def _with_types_of(stored: Any, loaded: Any) -> Any:
    """Loading turns every tensor into the type of the weights, be it of bfloat16 or of whole numbers."""
    if isinstance(stored, Tensor) and isinstance(loaded, Tensor):
        return stored.to(loaded.device)
    if isinstance(stored, dict) and isinstance(loaded, dict):
        return {key: _with_types_of(stored.get(key), item) for key, item in loaded.items()}
    if isinstance(stored, list) and isinstance(loaded, list):
        return [_with_types_of(*pair) for pair in zip(stored, loaded, strict=True)]
    return loaded
