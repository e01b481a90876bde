import numpy as np

from rlgames.arrays import Ints
from rlgames.games.backgammon.game import GAME, afterstates
from rlgames.games.batch import batch
from rlgames.models.evaluator import Evaluator
from rlgames.models.outcomes import equity
from rlgames.players.agent import Agent, Ranked, Turn


class NetworkAgent(Agent):
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator

    def choose(self, turn: Turn) -> Ints:
        choices = self._evaluator.best(turn.states, turn.chances)
        self.leaves += choices.leaves
        return choices.moves

    def rank(self, turn: Turn) -> list[Ranked]:
        moves, starts = batch(GAME).expand(turn.states, turn.chances)
        outcomes = self._evaluator.outcomes(afterstates(turn.states, moves, starts))
        equities = equity(outcomes)
        return [
            Ranked(int(moves[i]), {"equity": float(equities[i]), "outcomes": outcomes[i].tolist()})
            for i in np.argsort(-equities, kind="stable")
        ]
