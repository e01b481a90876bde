"""All moves of some positions with their values, which a search then refines."""

from collections.abc import Iterator
from contextlib import contextmanager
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
    are_candidates: Flags  # [m]: a search took it up, also if there was no rival to search it against
    plies: Ints  # [m]: how far each was searched ahead; 0 is the network alone
    trials: Ints  # [m]: how many trials gave the outcomes, if any did
    shifts: Doubles  # [m]: what `deepening` adds to an equity, to set it beside those of deeper searches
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
        count = len(order)
        return cls(
            options.starts,
            owners,
            options.moves[order],
            after[order],
            finishes[order],
            outcomes[order],
            are_candidates=np.zeros(count, bool),
            plies=np.zeros(count, np.int64),
            trials=np.zeros(count, np.int64),
            shifts=np.zeros(count),
            errors=np.full(count, np.nan),
            loss_errors=np.full(count, np.nan),
            haste=np.zeros(count),
            scale=scale,
            worths=None if worths is None else worths[order],
            at=at,
        )

    @property
    def equities(self) -> Doubles:
        """Cubeless, unless there are stakes."""
        if self.at is None or self.worths is None:
            return self.scale.equity(self.outcomes)
        return self.at.model.equities(self.worths, self.at.stakes)

    @property
    def effort(self) -> Ints:
        """[m]: higher for a move that was searched more. A trial counts for more than any look-ahead."""
        return np.where(self.trials > 0, self.trials + self.plies.max(initial=0), self.plies)

    def top(self, candidates: int) -> Ints:
        """The indices of each position's best moves at 0 plies."""
        return np.flatnonzero(np.arange(len(self.moves)) - self.starts[self.owners] < candidates)

    def close(self, listed: Ints, window: float | None, least: int = 1) -> Ints:
        """Those of the `listed` moves within `window` of their position's best, and its best `least` in any case."""
        if window is None:
            return listed
        owners, equities = self.owners[listed], self.equities[listed]
        order, firsts = np.lexsort((-equities, owners)), np.searchsorted(owners, owners)
        is_close = equities[order] >= equities[order[firsts]] - window
        return np.sort(listed[order[is_close | (np.arange(len(listed)) - firsts < least)]])

    def with_moves(self, listed: Ints, moves: Ints | None) -> Ints:
        """Add one move [n] of each position to the `listed` ones."""
        return listed if moves is None else np.union1d(listed, np.flatnonzero(self.moves == moves[self.owners]))

    def contested(self, listed: Ints) -> Ints:
        """Leave out each move that is the only one listed of its position, where a search would change no choice."""
        owners = self.owners[listed]
        return listed.compress(np.bincount(owners)[owners] > 1)

    @contextmanager
    def deepening(self, listed: Ints) -> Iterator[None]:
        """Around a search of the `listed` moves. The others are shifted by as much as those change on average.

        A search moves all of a position's values up or down together, and that is no loss of the moves that it skips.
        """
        before = (self.equities + self.shifts)[listed]
        yield
        owners, count = self.owners[listed], len(self.starts) - 1
        changes = np.bincount(owners, self.equities[listed] - before, count)
        self.shifts[:] += (changes / np.bincount(owners, minlength=count).clip(min=1))[self.owners]
        self.shifts[listed] = 0

    def order(self) -> Ints:
        """Indices that put each position's moves best first.

        A move that `finishes` leads. Among the others, one with less effort never outranks one with more, nor a move
        that is no candidate one that is.
        """
        ranking = self.equities if self.at is None else ranked_by(self.equities, self.scale.equity(self.outcomes))
        return np.lexsort((-(ranking + self.haste), ~self.are_candidates, -self.effort, ~self.finishes, self.owners))

    def firsts(self) -> Ints:
        """[n]: the index of each position's best move."""
        return self.order()[self.starts[:-1]]
