"""Safetensors files that say what they are. Reading one runs no code from it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from rlgames.errors import InputError
from rlgames.folders import write_atomically

FORMAT_VERSION = 1


def write_tensors(path: Path, kind: str, tensors: Mapping[str, NDArray[Any]], records: Mapping[str, Any]) -> None:
    """`records` go into the metadata, each as JSON."""
    metadata = {"format": f"rlgames.{kind}", "format_version": str(FORMAT_VERSION)}
    metadata |= {name: json.dumps(record) for name, record in records.items()}
    write_atomically(path, save({name: np.array(array, order="C") for name, array in tensors.items()}, metadata))


def read_tensors(path: Path, kind: str) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """The tensors and records that `write_tensors` stored."""
    try:
        with safe_open(path, "numpy") as file:
            metadata = dict(file.metadata() or {})
            if metadata.pop("format", None) != f"rlgames.{kind}":
                raise InputError(f"{path} is a safetensors file, but not an rlgames {kind}")
            if (found := metadata.pop("format_version", None)) != str(FORMAT_VERSION):
                raise InputError(f"{path} has format version {found}, and this rlgames reads version {FORMAT_VERSION}")
            names = file.keys()
            tensors = {name: file.get_tensor(name) for name in names}
        return tensors, {name: json.loads(record) for name, record in metadata.items()}
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error}") from None
    except (SafetensorError, json.JSONDecodeError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is truncated, damaged or not a safetensors file: {error}") from None
