"""The players that neither value outcomes nor search: random moves, pubeval, and a user's trained policy."""

from typing import TYPE_CHECKING

import numpy as np

from rlgames.arrays import Ints
from rlgames.games.batch import batch, moves_of
from rlgames.games.options import Options
from rlgames.games.stakes import StakesRows
from rlgames.models import pubeval
from rlgames.players.agent import Agent, Ranked, Turn

if TYPE_CHECKING:
    from rlgames.models.policy import PolicyNetwork


class RandomAgent(Agent):
    def choose(self, turn: Turn, stakes: StakesRows | None = None) -> Ints:
        return batch(self.game).random_moves(turn.states, turn.chances, turn.keys)


class PubevalAgent(Agent):
    def choose(self, turn: Turn, stakes: StakesRows | None = None) -> Ints:
        return pubeval.choose(turn.states, turn.chances)

    def rank(self, turn: Turn, stakes: StakesRows | None = None) -> list[Ranked]:
        moves = moves_of(self.game, turn.states[0], turn.chances[0])
        scores = pubeval.scores(turn.states[0], moves)
        return [Ranked(int(moves[i]), {"pubeval": float(scores[i])}) for i in np.argsort(-scores, kind="stable")]


class PolicyAgent(Agent):
    """Plays as the user's algorithm that trained a network chooses."""

    def __init__(self, network: "PolicyNetwork") -> None:
        super().__init__(network.game)
        self._network = network

    def choose(self, turn: Turn, stakes: StakesRows | None = None) -> Ints:
        options = Options.of(self.game, turn.states, turn.chances, turn.keys)
        return options.moves[options.rows(self._network.choices(options))]
