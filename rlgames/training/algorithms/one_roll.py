"""One-roll targets: an afterstate is given the exact mean, over all chance events, of the opponent's best reply.

All else is as in `Td`. Without dice, this is TD(0) on the best reply.
"""

from rlgames.arrays import Doubles
from rlgames.models.evaluator import CAREFUL
from rlgames.search.lookahead import look_ahead
from rlgames.search.trained import FrozenNetwork
from rlgames.training.algorithms.td import Td
from rlgames.training.selfplay.games import Round
from rlgames.training.selfplay.played import Played


class OneRoll(Td):
    def start(self) -> None:
        self.game.probabilities_on(1, "td.target=one_roll")

    def describe(self) -> list[str]:
        return ["Targets: one_roll. λ plays no part."]

    def targets(self, actor: FrozenNetwork, played: Played, games: Round) -> Doubles:
        return look_ahead(actor.evaluator.pruned(CAREFUL), played.afterstates, 1)
