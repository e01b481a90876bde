"""λ-returns."""

import numpy as np

from rlgames.arrays import Floats, Ints
from rlgames.compiled.jit import kernel
from rlgames.models.outcomes import OUTCOMES


@kernel
def lambda_returns(values: Floats, luck: Floats, games: Ints, lam: float) -> Floats:
    """The target [m, 6] of each afterstate, from the network's `values` [m, 6] for them.

    `games` [m] numbers each row's game from 0. Games may interleave, but each is in order and ends with its exact
    outcomes, unless it was cut off. The players alternate, so a target is the next one turned round, less the `luck`
    [m, 6] of its roll:

        G[last] = V[last]        G[t] = reversed((1 − λ) V[t + 1] + λ G[t + 1] − luck[t + 1])
    """
    targets = values.copy()
    following = np.full(games.max() + 1, -1)
    for row in range(len(values) - 1, -1, -1):
        after = following[games[row]]
        if after >= 0:
            for outcome in range(OUTCOMES):
                mixed = (1 - lam) * values[after, outcome] + lam * targets[after, outcome]
                targets[row, OUTCOMES - 1 - outcome] = mixed - luck[after, outcome]
        following[games[row]] = row
    return targets
