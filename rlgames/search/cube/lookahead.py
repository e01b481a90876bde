"""Look-ahead at some stakes. It carries a worth for each state that the cube can reach, and doubles where it should.

Moves inside the search are chosen for the cube as it stands at the root.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from rlgames.arrays import Doubles, Floats, Ints, States
from rlgames.games.stakes import Offer, Stakes, StakesRows
from rlgames.models.evaluator import Evaluator, Utility
from rlgames.search.cube.model import CubeModel, CubeValues
from rlgames.search.lookahead import Level, look_ahead, mean_over_rolls


class _CubeLevel(Level):
    """Its values are the outcomes, and then a worth for each of `cubes`, all for the player who has moved."""

    def __init__(self, model: CubeModel, cubes: list[Stakes]) -> None:
        self._model, self._cubes, self._ways = model, cubes, model.evaluator.game.outcomes.count

    @cached_property
    def _deeper(self) -> "_CubeLevel":
        """The next player may double before moving."""
        seen = [each.turned for each in self._cubes]
        return _CubeLevel(self._model, list(dict.fromkeys([*seen, *(each.taken for each in seen if each.may_double)])))

    def deeper(self) -> Level:
        return self._deeper

    def utility(self, positions: int) -> Utility:
        return self._model.utility(self._cubes[0].rows(positions))

    def of_leaves(self, after: States, outcomes: Floats) -> Doubles:
        values_at = self._model.values_at(after, outcomes, has_money=not self._cubes[0].away)
        worths = (-values_at(each.turned.rows(len(after))).best for each in self._cubes)
        return np.column_stack([outcomes, *worths])

    def of_replies(self, means: Doubles) -> Doubles:
        worths = (-self._deeper._decision(means, each.turned).best for each in self._cubes)
        return np.column_stack([means[:, self._ways - 1 :: -1], *worths])

    def _decision(self, means: Doubles, stakes: Stakes) -> CubeValues:
        """Before the roll, from this level's values averaged over the rolls."""
        no_double, double_take = (
            means[:, self._ways + self._cubes.index(each)]
            for each in (stakes, stakes.taken if stakes.may_double else stakes)
        )
        return self._model.values_from(no_double, double_take, stakes.rows(len(means)))


def moves_ahead(
    model: CubeModel, after: States, stakes: StakesRows, plies: int, deeper: Evaluator | None = None
) -> tuple[Doubles, Doubles]:
    """The outcomes and worths of afterstates, `plies` turns ahead, for the mover who sees `stakes`."""
    values = np.empty((len(after), model.evaluator.game.outcomes.count + 1))
    for rows, shared in _groups(stakes):
        values[rows] = look_ahead(model.evaluator, after[rows], plies, _CubeLevel(model, [shared]), deeper)
    return values[:, :-1], values[:, -1]


def offer_ahead(model: CubeModel, offer: Offer, plies: int) -> CubeValues:
    """As `CubeModel.of_offer`, `plies` turns ahead."""

    def search(asked: Offer) -> Doubles:
        found = np.empty((len(asked.keys), model.evaluator.game.outcomes.count + 1))
        for rows, shared in _groups(asked.stakes):
            found[rows] = mean_over_rolls(model.evaluator, asked.states[rows], plies, _CubeLevel(model, [shared]))
        return found

    return model.of_searches(offer, search)


def _groups(stakes: StakesRows) -> Iterator[tuple[Ints, Stakes]]:
    distinct, places = np.unique(stakes, return_inverse=True)
    return ((np.flatnonzero(places == number), Stakes.of_row(row)) for number, row in enumerate(distinct))
