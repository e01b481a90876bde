import numpy as np

from rlgames.arrays import Ints
from rlgames.games.batch import moves_of
from rlgames.games.stakes import StakesRows
from rlgames.models import pubeval
from rlgames.players.agent import Agent, Ranked, Turn


class PubevalAgent(Agent):
    def choose(self, turn: Turn, stakes: StakesRows | None = None) -> Ints:
        return pubeval.choose(turn.states, turn.chances)

    def rank(self, turn: Turn, stakes: StakesRows | None = None) -> list[Ranked]:
        moves = moves_of(self.game, turn.states[0], turn.chances[0])
        scores = pubeval.scores(turn.states[0], moves)
        return [Ranked(int(moves[i]), {"pubeval": float(scores[i])}) for i in np.argsort(-scores, kind="stable")]
