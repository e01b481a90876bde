"""All moves of some positions with their values, which a search then refines."""

from dataclasses import dataclass

import numpy as np

from rlgames.arrays import Doubles, Flags, Ints, States
from rlgames.games.options import Options
from rlgames.games.outcomes import Outcomes
from rlgames.models.evaluator import Evaluator
from rlgames.search.cube.model import AtStakes, ranked_by
from rlgames.search.endings import finishing_moves


@dataclass(frozen=True)
class Analysis:
    """The moves of n positions, m in all. Each position's are together, in the order of their 0-ply equity."""

    starts: Ints  # [n + 1]: where each position's moves start
    owners: Ints  # [m]: the position of each move
    moves: Ints  # [m]
    after: States  # [m, size]
    finishes: Flags  # [m]: it ends the game, and no other move can lead to more points
    outcomes: Doubles  # [m, outcomes], for the mover
    effort: Ints  # [m]: the plies or trials behind the outcomes; 0 is the network alone
    errors: Doubles  # [m]: the standard error of a sampled equity, else NaN
    loss_errors: Doubles  # [m]: and that of its difference from its position's first move
    haste: Doubles  # [m]: a tiny bonus for a win that a search has proven to come soon, or a loss late
    scale: Outcomes
    worths: Doubles | None = None  # [m], at stakes
    at: AtStakes | None = None  # [m]

    @classmethod
    def at_zero_plies(
        cls, evaluator: Evaluator, positions: States, events: Ints, at: AtStakes | None = None
    ) -> "Analysis":
        options = Options.of(evaluator.game, positions, events)
        owners, after, scale = options.owners, options.afterstates, evaluator.game.outcomes
        outcomes = evaluator.outcomes(after).astype(np.float64)
        finishes, ranking, worths = finishing_moves(options), scale.equity(outcomes), None
        if at is not None:
            at = at.only(owners)
            worths = at.model.of_moves(after, outcomes, at.stakes)
            ranking = ranked_by(at.model.equities(worths, at.stakes), ranking)
        order = np.lexsort((-ranking, ~finishes, owners))
        ordered = options.moves[order], after[order], finishes[order], outcomes[order]
        effort, errors, haste = np.zeros(len(order), np.int64), np.full(len(order), np.nan), np.zeros(len(order))
        worths = None if worths is None else worths[order]
        return cls(options.starts, owners, *ordered, effort, errors, errors.copy(), haste, scale, worths, at)

    @property
    def equities(self) -> Doubles:
        """Cubeless, unless there are stakes."""
        if self.at is None or self.worths is None:
            return self.scale.equity(self.outcomes)
        return self.at.model.equities(self.worths, self.at.stakes)

    def shortlist(self, candidates: int, window: float | None, skip_forced: bool, also: Ints | None = None) -> Ints:
        """The indices of each position's top moves, within `window` of its best if that is given.

        `skip_forced` leaves out the positions with only one such move, where a search would change nothing.
        `also` [n] has a move of each position that is listed in any case.
        """
        firsts, equities = self.starts[self.owners], self.equities
        listed = np.arange(len(self.moves)) - firsts < candidates
        if window is not None:
            listed &= equities >= equities[firsts] - window
        if also is not None:
            listed |= self.moves == also[self.owners]
        rows = np.flatnonzero(listed)
        return self._without_forced(rows) if skip_forced else rows

    def contenders(self, listed: Ints, window: float) -> Ints:
        """Those of the `listed` moves that are within `window` of their position's best, where it has several such."""
        owners, equities = self.owners[listed], self.equities[listed]
        best = np.full(len(self.starts) - 1, -np.inf)
        np.maximum.at(best, owners, equities)
        return self._without_forced(listed[equities >= best[owners] - window])

    def _without_forced(self, listed: Ints) -> Ints:
        """Leave out each move that is the only one listed of its position."""
        owners = self.owners[listed]
        return listed.compress(np.bincount(owners)[owners] > 1)

    def order(self) -> Ints:
        """Indices that put each position's moves best first.

        A move that `finishes` leads. Among the others, one with less effort never outranks one with more.
        """
        ranking = self.equities if self.at is None else ranked_by(self.equities, self.scale.equity(self.outcomes))
        return np.lexsort((-(ranking + self.haste), -self.effort, ~self.finishes, self.owners))
