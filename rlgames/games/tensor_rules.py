"""A game's compiled rules on tensors of afterstates [n, size], for a game that has no twins of them in torch."""

import numpy as np
import torch
from torch import Tensor

from rlgames.arrays import States
from rlgames.games.batch import batch
from rlgames.games.checks import checked_afterstates
from rlgames.games.contract import ONGOING, Game
from rlgames.games.options import Options


def compiled_results_and_limits(game: Game, after: Tensor) -> tuple[Tensor, Tensor]:
    """As `Game.tensor_rules`."""
    rules, states = batch(game), _states(game, after)
    return torch.tensor(rules.results_after(states)).to(after.device), torch.tensor(rules.limits(states)).to(
        after.device
    )


def compiled_legal_actions(game: Game, after: Tensor) -> Tensor:
    """As `Game.tensor_actions`."""
    positions = batch(game).positions_after(_states(game, after))
    live = np.flatnonzero(batch(game).results(positions) == ONGOING)
    options = Options.of(game, positions[live], np.zeros_like(live))
    are_legal = np.zeros((len(positions), len(game.actions or ())), bool)
    are_legal[live[options.owners], options.actions] = True
    return torch.from_numpy(are_legal).to(after.device)


def _states(game: Game, after: Tensor) -> States:
    return checked_afterstates(game, (after.long() if after.is_floating_point() else after).cpu().numpy())
