"""How well a cube can be used in a position: the efficiency x of Janowski's model.

The figures for contact, races and bear-offs are GNU Backgammon's.
"""

import numpy as np

from rlgames.arrays import Boards, Doubles
from rlgames.compiled.jit import inline, kernel
from rlgames.games.backgammon.board import BAR, has_contact

_CONTACT = 0.68
_RACE, _RACE_A_PIP, _LEAST, _MOST = 0.55, 0.00125, 0.6, 0.7


@inline
def _are_off_with_any_roll(checkers: int, pips: int) -> bool:
    return checkers <= 2 and pips <= 3


@inline
def _in_race(position: Boards) -> float:
    pips = checkers = opposing_pips = opposing = 0
    for point in range(1, BAR + 1):
        pips += point * max(position[point], 0)
        checkers += max(position[point], 0)
        opposing_pips += (BAR - point) * max(-position[point], 0)
        opposing += max(-position[point], 0)
    if _are_off_with_any_roll(checkers, pips) or _are_off_with_any_roll(opposing, opposing_pips):
        return 0.0  # this roll decides the game
    return min(max(_RACE + _RACE_A_PIP * pips, _LEAST), _MOST)


@kernel
def efficiency(positions: Boards) -> Doubles:
    found = np.empty(len(positions))
    for i in range(len(positions)):
        found[i] = _CONTACT if has_contact(positions[i]) else _in_race(positions[i])
    return found
