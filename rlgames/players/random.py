from rlgames.arrays import Ints
from rlgames.games.batch import batch
from rlgames.games.stakes import StakesRows
from rlgames.players.agent import Agent, Turn


class RandomAgent(Agent):
    def choose(self, turn: Turn, stakes: StakesRows | None = None) -> Ints:
        return batch(self.game).random_moves(turn.states, turn.chances, turn.keys)
