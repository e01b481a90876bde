from typing import TYPE_CHECKING

from rlgames.arrays import Ints
from rlgames.games.options import Options
from rlgames.games.stakes import StakesRows
from rlgames.players.agent import Agent, Turn

if TYPE_CHECKING:
    from rlgames.models.policy import PolicyNetwork


class PolicyAgent(Agent):
    """Plays as the user's algorithm that trained a network chooses."""

    def __init__(self, network: "PolicyNetwork") -> None:
        super().__init__(network.game)
        self._network = network

    def choose(self, turn: Turn, stakes: StakesRows | None = None) -> Ints:
        options = Options.of(self.game, turn.states, turn.chances, turn.keys)
        return options.moves[options.rows(self._network.choices(options))]
