from rlgames.games.options import Options
from rlgames.games.stakes import StakesRows
from rlgames.players.agent import Ranked, Turn
from rlgames.players.network import NetworkAgent
from rlgames.search.cube.match_equities import MatchEquities
from rlgames.search.perfect import PerfectEvaluator


class PerfectAgent(NetworkAgent):
    def __init__(self, perfect: PerfectEvaluator, table: MatchEquities | None) -> None:
        super().__init__(perfect, table)
        self._perfect = perfect

    def rank(self, turn: Turn, stakes: StakesRows | None = None) -> list[Ranked]:
        """Cubeless moves come in the table's own order, which also tells a sooner win from a later one."""
        if stakes is not None:
            return super().rank(turn, stakes)
        options = Options.of(self.game, turn.states, turn.chances)
        scores = dict(zip(options.moves.tolist(), self._perfect.scores(options.afterstates), strict=True))
        figures = {move: {key: each[key] for key in each if key != "plies"} for move, each in super().rank(turn)}
        return [Ranked(move, figures[move]) for move in sorted(scores, key=lambda move: -scores[move])]
