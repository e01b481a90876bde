"""Rollouts, after Tesauro and Galperin (1996): value moves by playing on from them at 0 plies."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from rlgames.arrays import Doubles, Flags, Floats, Ints, States
from rlgames.compiled.jit import kernel
from rlgames.compiled.streams import below, random_bits
from rlgames.games.batch import batch, bits_by_key
from rlgames.games.contract import ONGOING, Game
from rlgames.games.stakes import Offer, taken, turned
from rlgames.games.turns import Deal, Turn, play_turns
from rlgames.models.evaluator import Evaluator
from rlgames.parallel import ranges
from rlgames.search.analysis import Analysis
from rlgames.search.cube.model import AtStakes, CubeModel, CubeValues
from rlgames.search.luck import for_opponent, judge_rolls

_ROUND = 36  # trials between two chances to drop a candidate
_TRIALS_BEFORE_DROPPING = 2 * _ROUND
_SIDE_BY_SIDE = 2048  # trials of all candidates
_STRATIFIED_TURNS = 2


@cache
def _throws(game: Game) -> Ints | None:
    """A short list of equally likely chance events, such as the 36 throws of two dice, if the game has one."""
    if game.probabilities is None:
        return None
    for count in range(1, _ROUND + 1):
        shares = count * game.probabilities_on(1)
        if np.allclose(shares, shares.round(), 0, 1e-9):
            return np.repeat(np.arange(game.events), shares.round().astype(int))
    return None


@kernel
def _stratified(throws: Ints, bits: Ints, trials: Ints, turn: int) -> Ints:
    events, shuffled = np.empty_like(trials), np.empty_like(throws)
    for i, trial in enumerate(trials):
        for place in range(len(throws) if i == 0 or bits[i] != bits[i - 1] else 0):
            other = below(random_bits(bits[i], place), place + 1)
            shuffled[place] = shuffled[other]
            shuffled[other] = throws[place]
        events[i] = shuffled[(trial + turn * (trial // len(throws))) % len(throws)]
    return events


def trial_events(game: Game, keys: Ints, trials: Ints, turn: int) -> Ints:
    """The chance event of each trial on one turn, counted from 0. Candidates with one key share their dice.

    With two dice, every 36 trials hold each first and each second throw once, and every 1,296 each pair of them. The
    throws come in random order, so that any number of trials is unbiased, and varies no more than independent ones.
    """
    bits, throws = bits_by_key(keys, turn), _throws(game)
    if turn < _STRATIFIED_TURNS and throws is not None:
        return _stratified(throws, bits, trials, turn)
    return batch(game).chances(bits + trials, 1)


@dataclass(frozen=True)
class Rollouts:
    evaluator: Evaluator
    trials: int
    truncate: int | None = None  # plies, after which the network's value stands for the result
    luck: bool = False
    drop: float | None = None  # standard errors behind the leader at which a candidate is dropped

    def play(
        self, after: States, keys: Ints, trials: Ints, at: AtStakes | None = None, may_open: bool = True
    ) -> tuple[Doubles, int]:
        """One trial from each afterstate [n, size], side by side.

        Returns the outcomes [n, outcomes] for its mover, and how many trials were cut off at the game's turn limit.
        Like a truncated trial, such a one takes the network's value.

        With the mover's stakes, both sides use the cube, and the outcomes have a last column for the worth. A trial
        that ends in a pass keeps the network's outcomes. Unless `may_open`, the first roll comes with no double.
        """
        game, rules, ways = self.evaluator.game, batch(self.evaluator.game), self.evaluator.game.outcomes.count
        # Each trial's latest afterstate, with its outcomes and stakes for the player who made it:
        latest, values = after.copy(), self.evaluator.outcomes(after)
        at = None if at is None else AtStakes(at.model, at.stakes.copy())
        luck = np.zeros((len(after), ways + (at is not None)))

        def passes(states: States, slots: Ints, number: int) -> Flags:
            assert at is not None
            stakes = turned(at.stakes[slots])
            decision = at.model.values(latest[slots], values[slots], stakes)
            doubles = decision.doubles & (may_open or number > 0)
            passed = doubles & ~decision.takes
            at.stakes[slots[~passed]] = np.where(doubles, taken(stakes), stakes)[~passed]
            return passed

        def play_best(turn: Turn, number: int) -> States:
            now = None if at is None else at.only(turn.slots)
            if self.luck:
                choices, gains = judge_rolls(self.evaluator, turn.states, turn.chances, at=now)
                luck[turn.slots] += gains if number % 2 else for_opponent(gains, ways)
            else:
                choices = self.evaluator.best(turn.states, turn.chances, now.model.utility(now.stakes) if now else None)
            values[turn.slots] = choices.outcomes
            if now:
                latest[turn.slots] = choices.after
            return rules.positions_after(choices.after)

        def events(slots: Ints, number: int) -> Ints:
            return trial_events(game, keys[slots], trials[slots], number)

        deal = Deal(rules.positions_after(after), keys, keys)
        ends = play_turns(game, deal, play_best, self.truncate, events, passes if at else None)
        found: Floats | Doubles = values
        if at:
            # The next player may double where a trial stops, unless that is still before a first roll with no double.
            decision = at.model.values(latest, values, turned(at.stakes))
            worths = np.where(may_open | (ends.turns > 0), decision.best, decision.no_double)
            found = np.column_stack([values, -worths])
        found = np.where(ends.turns[:, None] % 2, for_opponent(found, ways), found)
        return found - luck, int(((ends.results == ONGOING) & (ends.turns == game.max_turns)).sum())

    def of_offer(self, model: CubeModel, offer: Offer) -> CubeValues:
        """As `CubeModel.of_offer`. The trials with and without the double share their dice."""

        def search(asked: Offer) -> Doubles:
            game, count = self.evaluator.game, len(asked.keys)
            after, at = batch(game).afterstates_of(asked.states), AtStakes(model, turned(asked.stakes))
            totals = np.zeros((count, game.outcomes.count + 1))
            for trials in ranges(self.trials, max(_SIDE_BY_SIDE // count, 1)):
                rows = np.arange(count).repeat(len(trials))
                found, _ = self.play(after[rows], asked.keys[rows], np.tile(trials, count), at.only(rows), False)
                totals += found.reshape(count, len(trials), -1).sum(axis=1)
            return for_opponent(totals / self.trials, game.outcomes.count).astype(np.float64)

        return model.of_searches(offer, search)

    def _rounds(self, candidates: int) -> Iterator[range]:
        """Trials that no drop can come between are played side by side, which spreads the cost of each turn."""
        total = self.trials if self.evaluator.game.has_dice else 1
        together = total if self.drop is None else min(total, _TRIALS_BEFORE_DROPPING)
        yield from ranges(together, _ROUND * max(_SIDE_BY_SIDE // (_ROUND * max(candidates, 1)), 1))
        yield from ranges(total, _ROUND, together)

    def refine(self, analysis: Analysis, listed: Ints, keys: Ints, choice_only: bool) -> int:
        """Roll out the `listed` moves, with a key [n] for each position's dice. Returns how many trials were cut off.

        With `choice_only`, a position is left as soon as it has one candidate. Without dice all trials would be
        the same game, so only one is played.
        """
        scale, at = self.evaluator.game.outcomes, analysis.at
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
            found, endless = self.play(analysis.after[moves], dice, np.tile(trials, len(rows)), now)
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
                alive &= ~_clearly_behind(equity(sums), products, alive, trials.stop, self.drop)
                if choice_only:
                    alive &= alive.sum(axis=1, keepdims=True) > 1

        done, totals = played[owners, places], sums[owners, places]
        analysis.effort[listed] = done
        analysis.outcomes[listed] = totals[:, : scale.count] / done[:, None]
        if at is not None and analysis.worths is not None:
            replies = for_opponent(totals[:, : scale.count + 1] / done[:, None], scale.count).astype(np.float64)
            analysis.worths[listed] = -at.model.bounded(replies, turned(at.stakes[listed]))
        analysis.errors[listed] = _standard_error(equity(totals), products[owners, places, places], done)
        if not choice_only:
            # Means over m and n trials, of which the fewer are common, have 1 / max(m, n) of one trial's covariance.
            firsts = (analysis.order()[analysis.starts[:-1]] - analysis.starts[:-1])[owners]
            fewer, more = np.sort([done, played[owners, firsts]], axis=0)
            means = shared_sums[owners, places, firsts] * shared_sums[owners, firsts, places] / fewer
            covariances = (products[owners, places, firsts] - means) / np.maximum(fewer - 1, 1) / more
            variances = analysis.errors[listed] ** 2 + analysis.errors[analysis.starts[owners] + firsts] ** 2
            analysis.loss_errors[listed] = np.where(
                places == firsts, np.nan, (variances - 2 * covariances).clip(0) ** 0.5
            )
        return cut_off


def _standard_error(total: Doubles, squares: Doubles, trials: Ints | int) -> Doubles:
    """As for independent trials. Stratified ones vary less, so it errs on the high side. One trial gives NaN."""
    spread = np.maximum(squares - total**2 / trials, 0)
    error: Doubles = np.sqrt(spread / np.where(trials > 1, trials * (trials - 1), np.nan))
    return error


def _clearly_behind(totals: Doubles, products: Doubles, alive: np.ndarray, trials: int, limit: float) -> np.ndarray:
    """Which candidates [n, c] trail their leader by over `limit` standard errors of the paired difference."""
    rows, leaders = np.arange(len(totals)), np.where(alive, totals, -np.inf).argmax(axis=1)
    squares = np.einsum("naa->na", products)
    deficits = totals[rows, leaders, None] - totals
    deficit_squares = squares[rows, leaders, None] + squares - 2 * products[rows, leaders]
    behind: np.ndarray = deficits / trials > limit * _standard_error(deficits, deficit_squares, trials)
    return behind
