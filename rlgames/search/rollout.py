"""Rollouts, after Tesauro and Galperin (1996): value moves by the mean of trials, until the best is clear."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rlgames.arrays import Doubles, Flags, Ints, States
from rlgames.games.batch import batch
from rlgames.games.stakes import turned
from rlgames.parallel import ranges
from rlgames.search.analysis import Analysis
from rlgames.search.cube.model import AtStakes
from rlgames.search.luck import for_opponent
from rlgames.search.trials import CYCLE, Trials

_TRIALS_BEFORE_DROPPING = 2 * CYCLE
_SIDE_BY_SIDE = 2048  # trials of all candidates


@dataclass(frozen=True)
class Rollouts:
    trials: Trials
    count: int  # of the trials of a move that is never dropped
    drop: float | None = None  # standard errors behind the leader at which a candidate is dropped
    tolerance: float = 0.0  # a lead over the leader that is too small to look for

    def of_positions(self, positions: States, keys: Ints, at: AtStakes | None = None) -> tuple[Doubles, int]:
        """The outcomes [n, outcomes] for the side on roll, and how many trials were cut off.

        At stakes, that side does not double before its first roll, and a last column holds the worth.
        """
        game, trials, cut_off = self.trials.evaluator.game, replace(self.trials), 0
        after, movers = batch(game).afterstates_of(positions), at and AtStakes(at.model, turned(at.stakes))
        totals = np.zeros((len(keys), game.outcomes.count + (at is not None)))
        for numbers in ranges(self.count, max(_SIDE_BY_SIDE // len(keys), 1)):
            rows = np.arange(len(keys)).repeat(len(numbers))
            now = movers.only(rows) if movers else None
            found, endless = trials.play(after[rows], keys[rows], np.tile(numbers, len(keys)), now, may_open=False)
            totals += found.reshape(len(keys), len(numbers), -1).sum(axis=1)
            cut_off += endless
        return for_opponent(totals / self.count, game.outcomes.count).astype(np.float64), cut_off

    def _rounds(self, candidates: int) -> Iterator[range]:
        """Trials that no drop can come between are played side by side, which spreads the cost of each turn."""
        together = self.count if self.drop is None else min(self.count, _TRIALS_BEFORE_DROPPING)
        yield from ranges(together, CYCLE * max(_SIDE_BY_SIDE // (CYCLE * max(candidates, 1)), 1))
        yield from ranges(self.count, CYCLE, together)

    def refine(self, analysis: Analysis, listed: Ints, keys: Ints, choice_only: bool) -> int:
        """Roll out the `listed` moves, with a key [n] for each position's dice. Returns how many trials were cut off.

        With `choice_only`, a position is left as soon as it has one candidate. Otherwise its best two play all trials.
        """
        scale, at, player = analysis.scale, analysis.at, replace(self.trials)
        columns_of_trial = scale.count + 2 * (at is not None)  # at stakes, the worth and the equity follow the outcomes

        def equity(values: Doubles) -> Doubles:
            return scale.equity(values) if at is None else values[..., -1]

        owners, places = analysis.owners[listed], listed - analysis.starts[analysis.owners[listed]]
        shape = (len(keys), int(places.max(initial=0)) + 1)
        alive, played = np.zeros(shape, bool), np.zeros(shape, np.int64)
        alive[owners, places] = True
        sums, products = np.zeros((*shape, columns_of_trial)), np.zeros((*shape, shape[1]))
        shared_sums, cut_off = np.zeros_like(products), 0  # [n, a, b]: a's equities, in the trials that b played too
        for trials in self._rounds(len(listed)):
            rows, columns = np.nonzero(alive)
            if not len(rows):
                break
            moves = np.repeat(analysis.starts[rows] + columns, len(trials))
            dice, now = np.repeat(keys[rows], len(trials)), None if at is None else at.only(moves)
            found, endless = player.play(analysis.after[moves], dice, np.tile(trials, len(rows)), now)
            if now:
                found = np.column_stack([found, now.model.equities(found[:, -1].copy(), now.stakes)])
            results = np.zeros((*shape, len(trials), columns_of_trial))
            results[alive] = found.reshape(len(rows), -1, columns_of_trial)
            cut_off += endless
            equities = equity(results)
            sums += results.sum(axis=2)
            products += np.einsum("nat,nbt->nab", equities, equities)
            shared_sums += equities.sum(axis=2)[:, :, None] * alive[:, None, :]
            played[alive] = trials.stop
            if self.drop is not None and trials.stop >= _TRIALS_BEFORE_DROPPING:
                staying = alive & ~self._are_behind(equity(sums), products, alive, trials.stop)
                if choice_only:
                    alive = staying & (staying.sum(axis=1, keepdims=True) > 1)
                else:
                    places_by_mean = np.where(alive, -equity(sums), np.inf).argsort(axis=1).argsort(axis=1)
                    alive &= staying | (places_by_mean < 2)

        done, totals = played[owners, places], sums[owners, places]
        analysis.trials[listed] = done
        analysis.outcomes[listed] = totals[:, : scale.count] / done[:, None]
        if at is not None and analysis.worths is not None:
            replies = for_opponent(totals[:, : scale.count + 1] / done[:, None], scale.count).astype(np.float64)
            analysis.worths[listed] = -at.model.bounded(replies, turned(at.stakes[listed]))
        analysis.errors[listed] = _standard_error(equity(totals), products[owners, places, places], done)
        # Means over m and n trials, of which the fewer are common, have 1 / max(m, n) of one trial's covariance.
        firsts = (analysis.firsts() - analysis.starts[:-1])[owners]
        fewer, more = np.sort([done, played[owners, firsts]], axis=0)
        means = shared_sums[owners, places, firsts] * shared_sums[owners, firsts, places] / fewer
        covariances = (products[owners, places, firsts] - means) / np.maximum(fewer - 1, 1) / more
        variances = analysis.errors[listed] ** 2 + analysis.errors[analysis.starts[owners] + firsts] ** 2
        analysis.loss_errors[listed] = np.where(places == firsts, np.nan, (variances - 2 * covariances).clip(0) ** 0.5)
        return cut_off

    def _are_behind(self, totals: Doubles, products: Doubles, alive: Flags, trials: int) -> Flags:
        """Which candidates [n, c] are over `drop` standard errors short of leading their leader by `tolerance`."""
        assert self.drop is not None
        rows, leaders = np.arange(len(totals)), np.where(alive, totals, -np.inf).argmax(axis=1)
        squares = np.einsum("naa->na", products)
        deficits = totals[rows, leaders, None] - totals
        deficit_squares = squares[rows, leaders, None] + squares - 2 * products[rows, leaders]
        errors = _standard_error(deficits, deficit_squares, trials)
        behind: Flags = deficits / trials + self.tolerance > self.drop * errors
        behind[rows, leaders] = False
        return behind


def _standard_error(total: Doubles, squares: Doubles, trials: Ints | int) -> Doubles:
    """As for independent trials. Stratified ones vary less, so it errs on the high side. One trial gives NaN."""
    spread = np.maximum(squares - total**2 / trials, 0)
    error: Doubles = np.sqrt(spread / np.where(trials > 1, trials * (trials - 1), np.nan))
    return error
