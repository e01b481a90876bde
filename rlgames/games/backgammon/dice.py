"""The 21 distinct rolls. A roll is an index into `DICE`."""

import numpy as np

from rlgames.compiled.jit import inline
from rlgames.compiled.streams import below
from rlgames.errors import InputError

ROLLS = 21
MIXED_ROLLS = 15  # these come first, and the doubles follow
THROWS = 36

_PAIRS = [(high, low) for high in range(2, 7) for low in range(1, high)] + [(die, die) for die in range(1, 7)]
DICE = np.array(_PAIRS)  # [21, 2]: the higher die, then the lower
ROLL_OF_THROW = np.array([*range(ROLLS), *range(MIXED_ROLLS)])  # [36]: equally likely throws
ROLL_PROBABILITY = np.bincount(ROLL_OF_THROW) / THROWS  # [21]
OPENING_PROBABILITY = (np.arange(ROLLS) < MIXED_ROLLS) / MIXED_ROLLS  # [21]


def roll_of(dice: object) -> int:
    """The roll that two dice show, in either order."""
    try:
        first, second = dice  # type: ignore[misc]
        return _PAIRS.index((max(first, second), min(first, second)))  # type: ignore[has-type]
    except (TypeError, ValueError):
        raise InputError(f"dice must be two numbers from 1 to 6, not {dice!r}") from None


@inline
def throw(bits: int, opening: bool) -> int:
    """The roll that some random bits stand for. An opening roll is never a double."""
    return int(ROLL_OF_THROW[below(bits, MIXED_ROLLS if opening else THROWS)])
