"""Rollouts, after Tesauro and Galperin (1996): value moves by playing on from them at 0 plies."""

from dataclasses import dataclass
from itertools import count

import numpy as np

from rlgames.arrays import Boards, Doubles, Ints
from rlgames.compiled.jit import kernel
from rlgames.compiled.streams import below, random_bits
from rlgames.games.backgammon.dice import ROLL_OF_THROW, THROWS, throw
from rlgames.games.backgammon.game import GAME, flipped, points_of
from rlgames.models.evaluator import Evaluator
from rlgames.models.outcomes import OUTCOMES, equity
from rlgames.parallel import raise_if_stopped, ranges
from rlgames.search.analysis import Analysis
from rlgames.search.luck import judge_rolls

_ROUND = THROWS  # trials between two chances to drop a candidate
_TRIALS_BEFORE_DROPPING = 2 * THROWS


@kernel
def trial_rolls(keys: Ints, trials: Ints, turn: int) -> Ints:
    """The roll of each trial on one turn. Candidates with one key share their dice.

    Every 36 trials hold each first and each second throw once, and every 1,296 each pair of them. The throws come in
    random order, so that any number of trials is unbiased, and varies no more than independent ones would.
    """
    rolls, shuffled = np.empty_like(trials), np.empty(THROWS, np.int64)
    for i, trial in enumerate(trials):
        bits = random_bits(keys[i], turn)
        if turn < 2:
            for place in range(THROWS if i == 0 or keys[i] != keys[i - 1] else 0):
                other = below(random_bits(bits, place), place + 1)
                shuffled[place] = shuffled[other]
                shuffled[other] = ROLL_OF_THROW[place]
            rolls[i] = shuffled[(trial + turn * (trial // THROWS)) % THROWS]
        else:
            rolls[i] = throw(random_bits(bits, trial), False)
    return rolls


@dataclass(frozen=True)
class Rollouts:
    evaluator: Evaluator
    trials: int
    truncate: int | None = None  # plies, after which the network's value stands for the result
    luck: bool = False
    drop: float | None = None  # standard errors behind the leader at which a candidate is dropped

    def play(self, after: Boards, keys: Ints, trials: Ints) -> tuple[Doubles, int]:
        """One trial from each afterstate [n, 28], in lockstep.

        Returns the outcomes [n, 6] for its mover, and how many trials were cut off at the game's turn limit. Like a
        truncated trial, such a one takes the network's value.
        """
        results, cut_off = np.zeros((len(after), OUTCOMES)), 0
        live, values = np.arange(len(after)), self.evaluator.outcomes(after)
        for turn in count():
            raise_if_stopped()
            view = slice(None, None, -1 if turn % 2 else 1)  # `values` are for the last player to move
            over = (points_of(after) > 0) | (turn == self.truncate)
            if turn == GAME.max_turns:
                cut_off, over = int((~over).sum()), np.ones_like(over)
            results[live[over]] += values[over, view]
            live, after = live[~over], after[~over]
            if not len(live):
                break
            rolls = trial_rolls(keys[live], trials[live], turn)
            if self.luck:
                choices, luck = judge_rolls(self.evaluator, flipped(after), rolls)
                results[live] -= luck[:, ::-1][:, view]
            else:
                choices = self.evaluator.best(flipped(after), rolls)
            after, values = choices.after, choices.outcomes
        return results, cut_off

    def refine(self, analysis: Analysis, listed: Ints, keys: Ints, choice_only: bool) -> int:
        """Roll out the `listed` moves, with a key [n] for each position's dice. Returns how many trials were cut off.

        With `choice_only`, a position is left as soon as it has one candidate.
        """
        owners, places = analysis.owners[listed], listed - analysis.starts[analysis.owners[listed]]
        shape = (len(keys), int(places.max(initial=0)) + 1)
        alive, played = np.zeros(shape, bool), np.zeros(shape, np.int64)
        alive[owners, places] = True
        sums, products = np.zeros((*shape, OUTCOMES)), np.zeros((*shape, shape[1]))
        cut_off = 0
        for trials in ranges(self.trials, _ROUND):
            rows, columns = np.nonzero(alive)
            if not len(rows):
                break
            after = np.repeat(analysis.after[analysis.starts[rows] + columns], len(trials), axis=0)
            results = np.zeros((*shape, len(trials), OUTCOMES))
            outcomes, endless = self.play(after, np.repeat(keys[rows], len(trials)), np.tile(trials, len(rows)))
            results[alive] = outcomes.reshape(len(rows), -1, OUTCOMES)
            cut_off += endless
            equities = equity(results)
            sums += results.sum(axis=2)
            products += np.einsum("nat,nbt->nab", equities, equities)
            played[alive] = trials.stop
            if self.drop is not None and trials.stop >= _TRIALS_BEFORE_DROPPING:
                alive &= ~_clearly_behind(equity(sums), products, alive, trials.stop, self.drop)
                if choice_only:
                    alive &= alive.sum(axis=1, keepdims=True) > 1

        done, totals = played[owners, places], sums[owners, places]
        analysis.effort[listed] = done
        analysis.outcomes[listed] = totals / done[:, None]
        analysis.errors[listed] = _standard_error(equity(totals), products[owners, places, places], done)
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
