"""λ-returns."""

import numpy as np

from rlgames.arrays import Doubles, Flags, Floats, States
from rlgames.compiled.jit import kernel
from rlgames.errors import InputError
from rlgames.training.selfplay.played import Played


def lambda_returns(
    played: Played, lam: float, values: Floats | Doubles | None = None, luck: Floats | Doubles | None = None
) -> Floats:
    """The target [turns, outcomes] of each afterstate. `values` are by default the network's, for each best move.

    The players alternate, so a target is the next one turned round, less the `luck` of its roll::

        G[last] = V[last]        G[t] = reversed((1 − λ) V[t + 1] + λ G[t + 1] − luck[t + 1])

    An exploring move has a λ of 0, as in Watkins' Q(λ): what follows it says nothing about best play. A move of a fixed
    opponent has a λ of 1, since the network values only its own moves.
    """
    values = played.best_outcomes if values is None else values
    if values is None or np.ndim(values) != 2 or len(values) != len(played.turn):
        raise InputError(f"λ-returns need values [{len(played.turn)}, outcomes]: a row for each turn that was played")
    if luck is not None and np.shape(luck) != np.shape(values):
        raise InputError(f"luck must have the shape of the values, {list(np.shape(values))}")
    values = np.ascontiguousarray(values, np.float32)
    luck = np.zeros_like(values) if luck is None else np.ascontiguousarray(luck, np.float32)
    lams = np.where(played.explored, 0.0, np.where(played.by_opponent, 1.0, lam))
    return _backwards(values, luck, lams, played.is_last)


def afterstates_of_returns(played: Played) -> States:
    """Those that `lambda_returns` are for. A game's last is the chosen move's, also if a random one was played."""
    after = played.afterstates.copy()
    after[played.is_last] = played.best_afterstates[played.is_last]
    return after


@kernel
def _backwards(values: Floats, luck: Floats, lams: Doubles, is_last: Flags) -> Floats:
    targets, count = values.copy(), values.shape[1]
    for row in range(len(values) - 2, -1, -1):
        if not is_last[row]:
            lam = lams[row + 1]
            for outcome in range(count):
                mixed = (1 - lam) * values[row + 1, outcome] + lam * targets[row + 1, outcome]
                targets[row, count - 1 - outcome] = mixed - luck[row + 1, outcome]
    return targets
