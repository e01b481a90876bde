"""What positions and moves are worth at some stakes, and the cube actions that follow.

Worth is defined in janowski.py. An *equity* is a worth on the scale where a single win and a single loss at the
present cube are +1 and −1. As everywhere, a position is given as the afterstate of the move that led to it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rlgames.arrays import Doubles, Flags, Floats, States
from rlgames.games.batch import batch
from rlgames.games.options import Options
from rlgames.games.stakes import CENTRED, CUBE_LIMIT, Offer, Stakes, StakesRows, may_double, taken, turned
from rlgames.models.evaluator import CubeColumn, Evaluator, Utility, points_utility
from rlgames.search.cube.bounds import within_bounds
from rlgames.search.cube.janowski import own_columns, payoffs, worths_by_column
from rlgames.search.cube.match_equities import MatchEquities

_TIE_BREAK = 1e-6  # of the cubeless equity, between moves that the stakes make equal
_ROUNDING = 1e-6  # by which a double may be behind and still be made. Equal values differ in their last bits


class CubeValues(NamedTuple):
    """Of n positions, for the side on roll: all as worths, or all as equities."""

    no_double: Doubles
    double_take: Doubles  # NaN where that side may not double
    double_pass: Doubles

    @property
    def doubled(self) -> Doubles:
        """With the opponent's best answer."""
        return np.minimum(self.double_take, self.double_pass)

    @property
    def best(self) -> Doubles:
        return np.fmax(self.no_double, self.doubled)

    @property
    def doubles(self) -> Flags:
        return self.doubled >= self.no_double - _ROUNDING

    @property
    def takes(self) -> Flags:
        return self.double_take < self.double_pass

    def doubler_losses(self, doubles: Flags) -> Doubles:
        return self.best - np.where(doubles, self.doubled, self.no_double)

    def taker_losses(self, takes: Flags) -> Doubles:
        return np.where(takes, self.double_take, self.double_pass) - self.doubled


@dataclass(frozen=True)
class CubeModel:
    """It uses Janowski's formula. For money, a solved game's table replaces that, and a learnt cube corrects it.

    Every estimate is kept within the bounds of bounds.py.
    """

    evaluator: Evaluator
    match_equities: MatchEquities

    def payoffs(self, stakes: StakesRows, result: int) -> Doubles:
        return payoffs(self.match_equities.table, stakes, np.full(len(stakes), result))

    def equities(self, worths: Doubles, stakes: StakesRows) -> Doubles:
        win, loss = self.payoffs(stakes, 1), self.payoffs(stakes, -1)
        return (2 * worths - win - loss) / (win - loss)

    def values(self, after: States, outcomes: Floats | Doubles, stakes: StakesRows) -> CubeValues:
        """The worths for the side on roll, which sees `stakes`. The `outcomes` are for the side that has moved."""
        return self.values_at(after, outcomes, has_money=bool((stakes["away"] == 0).any()))(stakes)

    def values_at(
        self, after: States, outcomes: Floats | Doubles, has_money: bool
    ) -> Callable[[StakesRows], CubeValues]:
        """`values` as a function of the stakes, for a caller that needs several."""
        no_double = self.no_double(after, outcomes, has_money)
        return lambda stakes: self.values_from(no_double(stakes), no_double(taken(stakes)), stakes)

    def no_double(self, after: States, outcomes: Floats | Doubles, has_money: bool) -> Callable[[StakesRows], Doubles]:
        """The first of `values`, as a function of the stakes."""
        evaluator, table, chances = self.evaluator, self.match_equities.table, _for_next_player(outcomes)
        efficiencies = self._efficiencies(after)
        solved = evaluator.cube_equities(after) if has_money else None
        learnt = evaluator.cube_corrections(after, outcomes) if has_money and evaluator.cube_corrections else None

        def at(stakes: StakesRows) -> Doubles:
            is_money = stakes["away"] == 0
            estimates = worths_by_column(table, stakes, chances, efficiencies)
            if learnt is not None:
                estimates += (is_money * stakes["cube"])[:, None] * learnt
            worths: Doubles = within_bounds(table, stakes, chances, efficiencies == 0, estimates)
            if solved is None:
                return worths
            is_solved = is_money & (stakes["cube"] < CUBE_LIMIT) & ~stakes["crawford"]
            return np.where(is_solved, stakes["cube"] * own_columns(solved, stakes), worths)

        return at

    def by_formula(self, after: States, outcomes: Floats | Doubles) -> Doubles:
        """[n, CubeColumn]: the next player's money equities with no double, to which a learnt cube is added."""
        stakes, chances = Stakes().rows(len(after)), _for_next_player(outcomes)
        equities: Doubles = worths_by_column(self.match_equities.table, stakes, chances, self._efficiencies(after))
        return equities

    def _efficiencies(self, after: States) -> Doubles:
        game = self.evaluator.game
        return game.cube_rules("the cube").efficiency(batch(game).positions_after(after))

    def bounded(self, found: Doubles, stakes: StakesRows) -> Doubles:
        """The worths [n] of a search, within the bounds that its own outcomes give.

        `found` has the outcomes and then the worth, for the side on roll. That side may have doubled in the search.
        """
        chances = found[:, :-1].clip(min=0)  # subtracting luck from a few trials can overshoot
        chances /= chances.sum(axis=1, keepdims=True)
        estimates = found[:, -1:].repeat(len(CubeColumn), axis=1)
        last_rolls = np.zeros(len(found), bool)  # a search plays those out
        worths: Doubles = within_bounds(self.match_equities.table, stakes, chances, last_rolls, estimates)
        return worths

    def of_searches(self, offer: Offer, search: Callable[[Offer], Doubles]) -> CubeValues:
        """As `of_offer`. A take can change the best moves, so it has a search of its own.

        `search` gives, for the side on roll if it does not double now, the outcomes and then the worth.
        """
        stakes, count, asked = offer.stakes, len(offer.keys), np.flatnonzero(may_double(offer.stakes))
        both = offer.only(np.append(np.arange(count), asked))._replace(stakes=np.append(stakes, taken(stakes[asked])))
        found = search(both)
        worths, double_take = self.bounded(found, both.stakes), np.zeros(count)
        no_double, double_take[asked] = worths[:count], worths[count:]
        # For money, a take doubles what the position is worth once the cube is given away, and giving it away gains
        # nothing but the gammons that the Jacoby rule held back. Two searches can disagree on that.
        gammons = found[:count, :-1].clip(min=0) @ (self.evaluator.game.outcomes.points - 1).clip(min=0)
        most = 2 * (no_double + stakes["cube"] * gammons * (stakes["jacoby"] & (stakes["owner"] == CENTRED)))
        is_in_proportion = (stakes["away"] == 0) & (2 * stakes["cube"] < CUBE_LIMIT)
        return self.values_from(no_double, np.where(is_in_proportion, double_take.clip(max=most), double_take), stakes)

    def values_from(self, no_double: Doubles, double_take: Doubles, stakes: StakesRows) -> CubeValues:
        return CubeValues(no_double, np.where(may_double(stakes), double_take, np.nan), self.payoffs(stakes, 1))

    def of_offer(self, offer: Offer) -> CubeValues:
        """The worths for the doubler, with no search."""
        after = batch(self.evaluator.game).afterstates_of(offer.states)
        return self.values(after, self.evaluator.outcomes(after), offer.stakes)

    def of_moves(self, after: States, outcomes: Floats | Doubles, stakes: StakesRows) -> Doubles:
        """The worths for the side that has moved, which sees `stakes`. The opponent then doubles if that is right."""
        return -self.values(after, outcomes, turned(stakes)).best

    def utility(self, stakes: StakesRows) -> Utility:
        """For `Evaluator.best`, with the stakes [n] of its positions."""

        def ranking(options: Options, outcomes: Floats) -> Doubles:
            seen, cubeless = stakes[options.owners], options.game.outcomes.equity(outcomes)
            finishing = points_utility(options, outcomes) - outcomes @ options.game.outcomes.points
            equities = self.equities(self.of_moves(options.afterstates, outcomes, seen), seen)
            return ranked_by(equities, cubeless) + finishing

        return ranking


class AtStakes(NamedTuple):
    """The stakes of n positions, each for its side on roll, and the model that values them."""

    model: CubeModel
    stakes: StakesRows

    def only(self, chosen: np.ndarray) -> "AtStakes":
        return AtStakes(self.model, self.stakes[chosen])


def ranked_by(equities: Doubles, cubeless: Doubles) -> Doubles:
    """Where every move loses the match, or lets the opponent cash, a player still makes a sensible one."""
    return equities + _TIE_BREAK * cubeless


def _for_next_player(outcomes: Floats | Doubles) -> Doubles:
    return np.ascontiguousarray(outcomes[:, ::-1], np.float64)
