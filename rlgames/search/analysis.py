"""All moves of some positions with their values, which a search then refines."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rlgames.arrays import Boards, Doubles, Ints
from rlgames.games.backgammon.game import GAME, afterstates, limits_of, points_of
from rlgames.games.batch import batch
from rlgames.models.evaluator import Evaluator
from rlgames.models.outcomes import equity


@dataclass(frozen=True)
class Analysis:
    """The moves of n positions, m in all. Each position's are together, in the order of their 0-ply equity."""

    starts: Ints  # [n + 1]: where each position's moves start
    owners: Ints  # [m]: the position of each move
    moves: Ints  # [m]
    after: Boards  # [m, 28]
    finishes: NDArray[np.bool_]  # [m]: it ends the game, and no other move can lead to more points
    outcomes: Doubles  # [m, 6], for the mover
    effort: Ints  # [m]: the plies or trials behind the outcomes; 0 is the network alone
    errors: Doubles  # [m]: the standard error of a sampled equity, else NaN

    @classmethod
    def at_zero_plies(cls, evaluator: Evaluator, positions: Boards, rolls: Ints) -> "Analysis":
        moves, starts = batch(GAME).expand(positions, rolls)
        owners = np.repeat(np.arange(len(positions)), np.diff(starts))
        after = afterstates(positions, moves, starts)
        outcomes = evaluator.outcomes(after).astype(np.float64)
        most_points = np.zeros(len(positions), np.int64)
        np.maximum.at(most_points, owners, limits_of(after)[:, 0])
        finishes = points_of(after) == most_points[owners]
        order = np.lexsort((-equity(outcomes), ~finishes, owners))
        effort, errors = np.zeros(len(moves), np.int64), np.full(len(moves), np.nan)
        return cls(starts, owners, moves[order], after[order], finishes[order], outcomes[order], effort, errors)

    def shortlist(self, candidates: int, window: float | None, skip_forced: bool) -> Ints:
        """The indices of each position's top moves, within `window` of its best if that is given.

        `skip_forced` leaves out the positions with only one such move, where a search would change nothing.
        """
        firsts, equities = self.starts[self.owners], equity(self.outcomes)
        listed = np.arange(len(self.moves)) - firsts < candidates
        if window is not None:
            listed &= equities >= equities[firsts] - window
        if skip_forced:
            listed &= np.bincount(self.owners, listed)[self.owners] > 1
        return np.flatnonzero(listed)

    def order(self) -> Ints:
        """Indices that put each position's moves best first.

        A move that `finishes` leads. Among the others, one with less effort never outranks one with more.
        """
        return np.lexsort((-equity(self.outcomes), -self.effort, ~self.finishes, self.owners))
