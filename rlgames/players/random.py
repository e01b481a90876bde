from rlgames.arrays import Ints
from rlgames.games.batch import batch, moves_of
from rlgames.games.contract import Game
from rlgames.players.agent import Agent, Ranked, Turn


class RandomAgent(Agent):
    def __init__(self, game: Game) -> None:
        self._game = game

    def choose(self, turn: Turn) -> Ints:
        return batch(self._game).random_moves(turn.states, turn.chances, turn.keys)

    def rank(self, turn: Turn) -> list[Ranked]:
        chosen = self.choose(turn)[0]
        moves = moves_of(self._game, turn.states[0], turn.chances[0]).tolist()
        return [Ranked(move, {}) for move in sorted(moves, key=lambda move: move != chosen)]
