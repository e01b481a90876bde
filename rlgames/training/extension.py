"""What an algorithm of the user's own takes along when `extend` gives it other settings."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from torch import Tensor

from rlgames.errors import InputError
from rlgames.models.tensor_files import bytes_of
from rlgames.own_code import is_own
from rlgames.players.loaded import LoadedPlayers
from rlgames.training.algorithm_runner import AlgorithmRunner, new_network
from rlgames.training.settings import TrainSettings


def carried_over(
    packed: Any,
    tensors: dict[str, Tensor],
    weights: Mapping[str, Tensor],
    earlier: TrainSettings,
    settings: TrainSettings,
    loaded: LoadedPlayers,
) -> Any:
    """The earlier run's `packed` state, in which each attribute that training left as it was follows the new settings.

    New options are refused if they decide an attribute that training has changed, since it cannot be both. `tensors`
    are those of the state, and get any new ones. `weights` are those of its network.
    """
    if not is_own(settings.algorithm):
        return packed

    def at_start(chosen: TrainSettings) -> dict[str, Any]:
        network = new_network(chosen, loaded.game)
        network.require_fit(weights)
        network.load_state_dict(weights)
        return dict(AlgorithmRunner(chosen, loaded, network).packed_state(tensors)["items"])

    def are_alike(one: Any, other: Any) -> bool:
        return bool(_with_bytes(one, tensors) == _with_bytes(other, tensors))

    before, now = at_start(earlier), at_start(settings)
    learnt = {
        name: value for name, value in packed["items"] if name not in before or not are_alike(value, before[name])
    }
    with_earlier_options = at_start(replace(settings, options=earlier.options))
    for name in learnt:
        if not are_alike(now.get(name), with_earlier_options.get(name)):
            raise InputError(
                f"options: they decide self.{name}, which that run has changed. Give init to start it anew."
            )
    return {"items": list((now | learnt).items())}


def _with_bytes(packed: Any, tensors: Mapping[str, Tensor]) -> Any:
    """With each tensor's content in place of its name."""
    if isinstance(packed, list):
        return [_with_bytes(item, tensors) for item in packed]
    if not isinstance(packed, dict):
        return packed
    if "tensor" in packed:
        return tensors[packed["tensor"]].shape, bytes_of(tensors[packed["tensor"]])
    return {key: _with_bytes(item, tensors) for key, item in packed.items()}
