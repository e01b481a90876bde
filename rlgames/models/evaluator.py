"""The one batched primitive that self-play, matches and searches are written on."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from rlgames.arrays import Boards, Floats, Ints
from rlgames.errors import RunError


class Choices(NamedTuple):
    """The best move of each position, seen by the player who makes it."""

    moves: Ints  # [n]
    after: Boards  # [n, 28]
    outcomes: Floats  # [n, 6]
    leaves: int  # how many afterstates were valued in all


class NotFiniteError(RunError):
    def __init__(self, message: str = "the network's outputs are not finite numbers") -> None:
        super().__init__(message)


class Evaluator(ABC):
    """A frozen copy of a network, which threads may share. Finished games get their exact outcomes."""

    @abstractmethod
    def best(self, positions: Boards, rolls: Ints) -> Choices:
        """The move of highest equity for each position [n, 28] and roll [n]. A tie goes to the first."""

    @abstractmethod
    def outcomes(self, after: Boards) -> Floats:
        """The outcomes [n, 6] of afterstates [n, 28]."""
