"""Names for the array types that cross the kernel boundary."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Boards: TypeAlias = NDArray[np.int8]  # [28] or [n, 28], laid out as in games/backgammon/board.py
States: TypeAlias = NDArray[Any]  # [size] or [n, size], in the integer type of their game
Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
