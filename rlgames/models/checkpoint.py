"""Find, read and write the files of trained networks."""

import hashlib
from collections.abc import Collection, Mapping
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlgames.errors import InputError
from rlgames.models.settings import ModelSettings
from rlgames.models.tensor_files import bytes_of, read_tensors, write_tensors
from rlgames.own_code import is_own
from rlgames.paths import user_path

if TYPE_CHECKING:
    from torch import Tensor

    from rlgames.models.network import ValueNetwork

SHIPPED = ("best", "novice")
_KIND = "checkpoint"
_FOLDER = "checkpoints"


def checkpoint_path(run: Path, games: int) -> Path:
    return run / _FOLDER / f"games-{games:011d}.safetensors"


def checkpoints_of(run: Path) -> list[Path]:
    """A run's checkpoints, oldest first."""
    return sorted((run / _FOLDER).glob("games-*.safetensors"))


def find_checkpoint(name: str) -> Path:
    """The file that a shipped name, a file name or a run's folder stands for."""
    path = user_path(name)
    if name in SHIPPED:
        if path.is_file() or checkpoints_of(path):
            raise InputError(
                f"checkpoint {name} is ambiguous: write ./{name} for the one here, or {_shipped(name)} for ours"
            )
        return _shipped(name)
    if path.is_dir():
        if found := checkpoints_of(path):
            return found[-1]
        raise InputError(f"checkpoint {name} is a folder that holds no run's checkpoints")
    if not path.is_file():
        raise InputError(f"checkpoint {name} does not exist. Give a file, a run's folder, {' or '.join(SHIPPED)}.")
    return path


def _shipped(name: str) -> Path:
    return Path(str(files("rlgames._checkpoints") / f"{name}.safetensors"))


def _digest(weights: Mapping[str, "Tensor"]) -> str:
    return hashlib.sha256(b"".join(map(bytes_of, weights.values()))).hexdigest()[:16]


def digest_of(network: "ValueNetwork") -> str:
    """A short fingerprint of the weights."""
    return _digest(network.state_dict())


def stored_weights(path: Path) -> tuple[str, dict[str, Any]]:
    """A digest of a checkpoint's tensors in the order of their names, and its records. It needs no own code."""
    weights, records = read_tensors(path, _KIND)
    return _digest(dict(sorted(weights.items()))), records


def code_records(network: "ValueNetwork") -> dict[str, Any]:
    """What a file keeps about a user's own model, so that `network_from` can notice an edit."""
    if not network.settings.own_code:
        return {}
    from rlgames.models.fingerprints import fingerprint

    return {"code": fingerprint(network)}


def save_network(path: Path, network: "ValueNetwork", config: Mapping[str, Any], progress: Mapping[str, Any]) -> None:
    path.parent.mkdir(exist_ok=True)
    records = {"architecture": network.settings.to_dict(), "config": config, "progress": progress}
    write_tensors(path, _KIND, network.state_dict(), records | code_records(network))


def load_network(name: str, trusted: Collection[str] = ()) -> "ValueNetwork":
    """A network that is made of a user's own code loads only if that code is `trusted`."""
    return read_checkpoint(name, trusted)[0]


def read_checkpoint(name: str, trusted: Collection[str] = ()) -> tuple["ValueNetwork", dict[str, Any]]:
    """The network, and the records that are stored with it."""
    path = find_checkpoint(name)
    weights, records = read_tensors(path, _KIND)
    try:
        if not isinstance(architecture := records.get("architecture"), dict):
            raise InputError("it names no architecture")
        return network_from(ModelSettings.from_dict(architecture).with_trusted_code(trusted), weights, records), records
    except InputError as error:
        raise InputError(f"checkpoint {path} cannot be used: {error}") from None


def network_from(
    settings: ModelSettings, weights: Mapping[str, "Tensor"], records: Mapping[str, Any] | None = None
) -> "ValueNetwork":
    """On the CPU. `records` are those of the file that the weights come from."""
    import torch

    from rlgames.models.fingerprints import require_same_model
    from rlgames.models.network import ValueNetwork

    # The meta device takes no memory, whatever size the file claims. Not every user's body can be made on it.
    with torch.device("cpu" if is_own(settings.body) else "meta"):
        expected = {name: (tensor.shape, tensor.dtype) for name, tensor in ValueNetwork(settings).state_dict().items()}
    if {name: (tensor.shape, tensor.dtype) for name, tensor in weights.items()} != expected:
        raise InputError("its weights do not fit its architecture")
    network = ValueNetwork(settings)
    network.load_state_dict(weights)
    if not network.is_finite():
        raise InputError("its weights are not all finite numbers")
    if records and "code" in records:
        require_same_model(network, records["code"])
    return network
