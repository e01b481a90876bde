"""Start a wider network from a trained one, with the same values. Units that never fire make room for new ones."""

import numpy as np
import torch
from torch import Tensor, nn

from rlgames.errors import InputError
from rlgames.models.bodies import ACTIVATIONS, Mlp
from rlgames.models.network import ValueNetwork
from rlgames.models.settings import ModelSettings
from rlgames.models.stored import StoredNetwork
from rlgames.players.loaded import LoadedPlayers
from rlgames.search.trained import FrozenNetwork
from rlgames.training.selfplay.games import SelfPlay

_GAMES, _EPSILON = 400, 0.2  # of self-play, in which to watch the units. Random moves bring rare positions in


def grow(earlier: StoredNetwork, fresh: StoredNetwork, loaded: LoadedPlayers) -> None:
    """Give `fresh`, which is untrained, the values of `earlier`. Their models differ at most in their widths."""
    if not (isinstance(earlier, ValueNetwork) and isinstance(fresh, ValueNetwork) and earlier.settings.body == "mlp"):
        raise InputError("grow: is for a value network with the body mlp")
    if earlier.cube and fresh.cube:
        raise InputError("grow: is for a network with no learnt cube. Grow it first, and learn its cube last")
    _require_no_narrower(earlier.settings, fresh.settings)
    self_play = SelfPlay(loaded, seed=0, epsilon=_EPSILON)
    after = self_play.play(FrozenNetwork(loaded.backend.freeze(earlier)), range(_GAMES))[0].afterstates
    fresh.encoding.load_state_dict(earlier.encoding.state_dict())
    with torch.no_grad():
        inputs = earlier.eval().encoding(torch.from_numpy(np.ascontiguousarray(after)))
        for old, new in ((earlier.body, fresh.body), (earlier.pruner, fresh.pruner)):
            if isinstance(old, Mlp) and isinstance(new, Mlp):
                _widen(old, new, inputs)


def _require_no_narrower(old: ModelSettings, new: ModelSettings) -> None:
    if len(new.hidden) != len(old.hidden) or any(np.less(new.hidden, old.hidden)):
        raise InputError(f"grow: model.hidden needs layers at least as wide as {list(old.hidden)}, and as many")
    if new.pruner < old.pruner:
        raise InputError(f"grow: model.pruner must be at least {old.pruner}")


def _widen(old: Mlp, new: Mlp, inputs: Tensor) -> None:
    """In each layer the kept units come first. They give no weight to the new units of the layer before."""
    activation = ACTIVATIONS[old.activation]
    old_values, new_values, kept_inputs = inputs, inputs, torch.arange(inputs.shape[1])
    for old_layer, new_layer in zip(old.layers, new.layers, strict=True):
        assert isinstance(old_layer, nn.Linear)
        assert isinstance(new_layer, nn.Linear)
        sums = old_layer(old_values)
        old_values = activation(sums.clone())
        is_kept = old_values.any(dim=0) | (old_layer is old.layers[-1])
        kept = is_kept.nonzero()[:, 0]
        _standardise(new_layer, new_values, spread=float(sums.std(dim=0).median()))
        new_layer.weight[: len(kept)] = 0
        new_layer.weight[: len(kept), : len(kept_inputs)] = old_layer.weight[kept][:, kept_inputs]
        new_layer.bias[: len(kept)] = old_layer.bias[kept]
        new_values, kept_inputs = activation(new_layer(new_values)), kept


def _standardise(layer: nn.Linear, inputs: Tensor, spread: float) -> None:
    """Give each unit's sums a mean of 0 and this standard deviation, so that it starts out like a trained one."""
    layer.weight.mul_(spread / layer(inputs).std(dim=0)[:, None].clamp(min=1e-6))
    layer.bias.sub_(layer(inputs).mean(dim=0))
