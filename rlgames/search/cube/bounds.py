"""What the rules say of a position's worth with no double on this turn, whatever estimates it.

Each bound is what one side gets from a simple plan that is always open to it. Worth is defined in janowski.py.

- An owner who never doubles gets the *dead* cube's worth, that of the cubeless outcomes. So owning the cube is worth at
  least that, and the opponent's owning it at most. Where the owner has no use for it, it is worth exactly that.
- A side that never doubles, and passes every double, loses one cube or else a gammon that is played out. So with no
  gammon to win, no double is worth no more than a pass.
- A side that never doubles, and takes every double, does no worse than if it were doubled in just the games it loses.
- Access to the cube never hurts, so a centred cube lies between the two owned ones.
- The Jacoby rule costs a side at most its gammons, and while the cube is centred no side can lose more than a pass.
- On a game's last roll, nobody will have a use for the cube again.
"""

from typing import Any

import numpy as np

from rlgames.arrays import Doubles, Flags
from rlgames.compiled.jit import helper, inline, kernel
from rlgames.games.stakes import StakesRows
from rlgames.search.cube.janowski import Columns, chance_and_shares, column_of, is_of_use, mean_payoff, payoff

# Gammons that add less equity than this are no reason to play on. A network gives a trace of them where there are none.
_TRACE = 1e-3


@inline
def _between(worth: float, low: float, high: float) -> float:
    return min(max(worth, low), high)


@helper
def _bounded(table: Doubles, stakes: Any, outcomes: Doubles, is_last_roll: bool, worths: Doubles) -> Columns:
    cube, (chance, won, lost) = stakes.cube, chance_and_shares(outcomes)
    chance = min(chance, 1.0)  # rounding can lift it
    cashed, passed = payoff(table, stakes, cube), payoff(table, stakes, -cube)
    win, loss = mean_payoff(table, stakes, cube, won), mean_payoff(table, stakes, -cube, lost)
    gammons_won, gammons_lost = chance * (win - cashed), (1 - chance) * (passed - loss)
    dead, trace = loss + chance * (win - loss), _TRACE * (cashed - passed) / 2

    highest = lowest = dead
    i_may_double = not is_last_roll and is_of_use(stakes, stakes.away, cube)
    they_may_double = not is_last_roll and is_of_use(stakes, stakes.opponent_away, cube)
    if i_may_double:
        if_they_pass = cashed + (gammons_won if gammons_won > trace else 0.0)
        if_they_take = dead + chance * (mean_payoff(table, stakes, 2 * cube, won) - win)
        highest = max(min(if_they_pass, if_they_take), dead)
    if they_may_double:
        if_i_pass = passed - (gammons_lost if gammons_lost > trace else 0.0)
        if_i_take = dead + (1 - chance) * (mean_payoff(table, stakes, -2 * cube, lost) - loss)
        lowest = min(max(if_i_pass, if_i_take), dead)

    owned, centred, jacoby, opponent_owns = worths
    owned, opponent_owns = _between(owned, dead, highest), _between(opponent_owns, lowest, dead)
    centred = _between(centred, opponent_owns, owned)
    if i_may_double or they_may_double:
        jacoby = _between(_between(jacoby, centred - gammons_won, centred + gammons_lost), passed, cashed)
    else:
        jacoby = passed + chance * (cashed - passed)
    return owned, centred, jacoby, opponent_owns


@kernel
def within_bounds(table: Doubles, stakes: StakesRows, outcomes: Doubles, last_rolls: Flags, worths: Doubles) -> Doubles:
    """[n]: each estimate for its stakes, moved to the nearest worth that the rules allow.

    All is for the side on roll: the cubeless outcomes [n, 6], and the estimates `worths` [n, CubeColumn] at the stakes'
    cube and score. A worth that is within the bounds stays as it is.
    """
    bounded = np.empty(len(stakes))
    for i in range(len(stakes)):
        bounded[i] = _bounded(table, stakes[i], outcomes[i], last_rolls[i], worths[i])[column_of(stakes[i])]
    return bounded
