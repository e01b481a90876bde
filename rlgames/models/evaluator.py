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


class Pruning(NamedTuple):
    """Which of a roll's moves the pruner lets through. Its scores are the log odds of being the best move."""

    most: int
    margin: float  # how far a score may be behind the highest


CAREFUL = Pruning(12, 5.0)  # for moves that are played
QUICK = Pruning(3, 1.0)  # for moves of which only a mean over many rolls counts


class NotFiniteError(RunError):
    def __init__(self, message: str = "the network's outputs are not finite numbers") -> None:
        super().__init__(message)


class Evaluator(ABC):
    """A frozen copy of a network, which threads may share.

    Finished games get their exact outcomes, and an outcome that can no longer happen is 0.
    """

    @property
    def can_prune(self) -> bool:
        """Whether `pruned` changes anything."""
        return False

    @abstractmethod
    def best(self, positions: Boards, rolls: Ints) -> Choices:
        """The move of highest equity for each position [n, 28] and roll [n].

        A tie goes to a move that ends the game, and otherwise to the first.
        """

    @abstractmethod
    def outcomes(self, after: Boards) -> Floats:
        """The outcomes [n, 6] of afterstates [n, 28]."""

    def moves(self, positions: Boards, rolls: Ints) -> tuple[Ints, int]:
        """The moves and leaves of `best`, for a caller that needs no value for a forced move."""
        choices = self.best(positions, rolls)
        return choices.moves, choices.leaves

    def pruned(self, pruning: Pruning) -> "Evaluator":
        """An evaluator that may choose among only the moves that the network's pruner lets through."""
        return self
