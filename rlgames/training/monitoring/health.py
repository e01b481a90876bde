"""The figures that tell a healthy run from a sick one."""

import numpy as np
import torch
from torch import Tensor, nn

from rlgames.models.device_memory import memory_advice
from rlgames.models.evaluator import Evaluator
from rlgames.models.network import ValueNetwork
from rlgames.models.stored import torch_threads
from rlgames.players.loaded import LoadedPlayers
from rlgames.training.learner import norm_of
from rlgames.training.monitoring.collapse import trial_games
from rlgames.training.selfplay.tally import Tally
from rlgames.training.state import RunState

_SAMPLES = 256  # afterstates, on which units are tried
_STILL = 1e-4  # a unit whose output varies less is dead


def health_of(state: RunState, frozen: object, loaded: LoadedPlayers) -> dict[str, float]:
    """Of the network as it stands, which `frozen` is a copy of, and of the games in the state's tally."""
    network, tally = state.runner.network, state.tally
    figures = {"weight_norm": float(norm_of(list(network.parameters())))}
    if (gradient_norm := state.runner.learner.gradient_norm()) is not None:
        figures["gradient_norm"] = gradient_norm
    if isinstance(frozen, Evaluator) and isinstance(network, ValueNetwork):
        after = (state.recent or {}).get("afterstates", ())
        if not tally.games or not len(after):  # as at the start, in slots, and with traces
            played = trial_games(loaded, frozen)
            after, tally = played.afterstates, tally if tally.games else Tally.of(played, loaded.game)
        spread = after[:: -(-len(after) // _SAMPLES)]
        figures |= _dead_units(network, torch.as_tensor(spread, device=network.points.device))
        figures |= _opening_value(frozen)
    return figures | tally.figures(loaded.game)


def _dead_units(network: ValueNetwork, after: Tensor) -> dict[str, float]:
    """The hidden units of any body are what its linear layers take in, the first layer aside."""
    inputs: list[Tensor] = []
    layers = [layer for layer in network.body.modules() if isinstance(layer, nn.Linear)]
    hooks = [layer.register_forward_pre_hook(lambda _, given: inputs.extend(given[:1])) for layer in layers]
    was_training = network.training
    try:
        with (
            torch.no_grad(),
            torch_threads(1),
            network.seeded(0),
            memory_advice("in a check of health", "Use a smaller model."),
        ):
            network.eval().estimates(after)
            are_dead = [(each.amax(dim=0) - each.amin(dim=0) < _STILL).flatten() for each in inputs[1:]]
    finally:
        network.train(was_training)
        for hook in hooks:
            hook.remove()
    return {"dead_units": float(torch.cat(are_dead).float().mean())} if are_dead else {}


def _opening_value(evaluator: Evaluator) -> dict[str, float]:
    """The equity of the player who moves first, after the best move, over all first rolls."""
    game = evaluator.game
    if game.has_dice and game.probabilities is None:
        return {}
    weights = game.probabilities_on(0)
    events = np.flatnonzero(weights)
    choices = evaluator.best(np.tile(game.start, (len(events), 1)), events)
    return {"opening_value": float(weights[events] @ game.outcomes.equity(choices.outcomes))}
