"""The one batched primitive that self-play, matches and searches are written on."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import IntEnum
from math import inf
from typing import NamedTuple, TypeAlias

import numpy as np

from rlgames.arrays import Doubles, Floats, Ints, States
from rlgames.errors import RunError
from rlgames.games.batch import batch
from rlgames.games.contract import ONGOING, Game
from rlgames.games.options import Options
from rlgames.games.outcomes import FINISHING_BONUS
from rlgames.games.turns import Columns, Deal, Turn, record_games

# What each of some moves is worth to its player: (the moves, their outcomes [m, outcomes]) -> [m]
Utility: TypeAlias = Callable[[Options, Floats], Doubles]


def points_utility(options: Options, outcomes: Floats) -> Doubles:
    """The equity, with a little more for a move that ends the game."""
    equities = (outcomes @ options.game.outcomes.points).astype(np.float64)
    certain = np.flatnonzero(equities == np.rint(equities))  # few enough to ask the rules about
    equities[certain] += FINISHING_BONUS * (batch(options.game).results_after(options.afterstates[certain]) != ONGOING)
    return equities


class Choices(NamedTuple):
    """The best move of each position, seen by the player who makes it."""

    moves: Ints  # [n]
    after: States  # [n, size]
    outcomes: Floats  # [n, outcomes]
    leaves: int  # how many afterstates were valued in all


class Pruning(NamedTuple):
    """Which of a roll's moves the pruner lets through. Its scores are the log odds of being the best move."""

    most: int
    margin: float  # how far a score may be behind the highest
    # A narrower margin for all but the first few moves, where few checkers are back. Only the fused evaluator has it.
    tail_margin: float = inf


THOROUGH = Pruning(64, 12.0, 4.75)  # for a player's own moves, where even a rare blunder matters
CAREFUL = Pruning(12, 5.0)  # for training
QUICK = Pruning(3, 1.0)  # for moves of which only a mean over many rolls counts


class CubeColumn(IntEnum):
    """The states of the cube in money play, as the side on roll sees them."""

    OWNED = 0
    CENTRED = 1
    CENTRED_JACOBY = 2
    OPPONENT_OWNS = 3


# A learnt cube also gets the chance of winning as so many ramps, since equities bend at the cash points.
CUBE_STEPS = 20


def cube_layers(inputs: int, outcomes: int, units: int) -> tuple[int, ...]:
    """The sizes of a learnt cube's layers, from its inputs to its outputs."""
    return inputs + outcomes + CUBE_STEPS, units, units, len(CubeColumn)


class NotFiniteError(RunError):
    def __init__(self, message: str = "the network's outputs are not finite numbers") -> None:
        super().__init__(message)


def finite(values: Floats) -> Floats:
    """The same outputs of a network, once they are checked."""
    if not np.isfinite(values).all():
        raise NotFiniteError
    return values


class Evaluator(ABC):
    """A frozen copy of a value network, which threads may share.

    Finished games get their exact outcomes, and an outcome that can no longer happen is 0.
    """

    game: Game
    has_policy = False  # its network has one
    has_actions = False  # and that scores numbered actions, in place of afterstates
    # A learnt cube: (afterstates, outcomes) -> [n, CubeColumn], to add to a formula's `cube_equities`
    cube_corrections: Callable[[States, Floats | Doubles], Floats] | None = None

    @property
    def can_prune(self) -> bool:
        """Whether `pruned` changes anything."""
        return False

    @abstractmethod
    def outcomes(self, after: States) -> Floats:
        """The outcomes [n, outcomes] of afterstates [n, size]."""

    def move_equities(self, positions: States, moves: Ints, starts: Ints) -> Doubles:
        """The equities [m] of some legal moves of one roll in each position. Position i's begin at `starts[i]`."""
        return self.game.outcomes.equity(self.outcomes(batch(self.game).afterstates(positions, moves, starts)))

    def outcomes_and_policy(self, after: States) -> tuple[Floats, Floats]:
        """Also the log odds [n, actions] of the next player's moves, legal or not. Unless `has_actions`, no columns."""
        return self.outcomes(after), np.empty((len(after), 0), np.float32)

    def log_odds(self, options: Options) -> Floats:
        """[m]: by a policy of either kind. Their softmax within each position gives the moves' probabilities."""
        if not self.has_actions:
            return self._afterstate_odds(options)
        policy = self.outcomes_and_policy(batch(self.game).afterstates_of(options.states))[1]
        return policy[options.owners, options.actions]

    def _afterstate_odds(self, options: Options) -> Floats:
        raise NotImplementedError

    def cube_equities(self, after: States) -> Floats | None:
        """[n, CubeColumn]: the next player's money equity for each unit of the cube, with no double on this turn.

        None leaves these to a formula.
        """
        return None

    def options(self, positions: States, events: Ints) -> Options:
        """The moves that it chooses among."""
        return Options.of(self.game, positions, events)

    def best_by_points(self, positions: States, events: Ints) -> Choices:
        """`best` with no utility. A tie goes to a move that ends the game, and otherwise to the first."""
        return self.best(positions, events, points_utility)

    def best(self, positions: States, events: Ints, utility: Utility | None = None) -> Choices:
        """The move of highest utility for each position [n, size] and chance event [n]: by default, of most equity."""
        if utility is None:
            return self.best_by_points(positions, events)
        options = self.options(positions, events)
        outcomes = self.outcomes(options.afterstates)
        rows = options.rows(options.best(utility(options, outcomes)))
        return Choices(options.moves[rows], options.afterstates[rows], outcomes[rows], len(options.moves))

    def moves(self, positions: States, events: Ints) -> tuple[Ints, int]:
        """The moves and leaves of `best`, for a caller that needs no value for a forced move."""
        choices = self.best(positions, events)
        return choices.moves, choices.leaves

    def whole_games(self, deal: Deal) -> Columns:
        """Play both sides with `best`. Returns the columns of `record_games`, with the `outcomes` of each move."""

        def choose(turn: Turn, _: int) -> Columns:
            choices = self.best(turn.states, turn.chances)
            return {"moves": choices.moves, "afterstates": choices.after, "outcomes": choices.outcomes}

        return record_games(self.game, deal, choose)

    def pruned(self, pruning: Pruning) -> "Evaluator":
        """An evaluator that may choose among only the moves that the network's pruner lets through."""
        return self
