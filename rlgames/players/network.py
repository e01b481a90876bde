"""The players that use a value network: alone, with look-ahead, or with rollouts."""

import math
from typing import Any

from rlgames.arrays import Boards, Floats, Ints
from rlgames.games.backgammon import GAME
from rlgames.models.evaluator import QUICK, Choices, Evaluator
from rlgames.models.outcomes import equity
from rlgames.players.agent import Agent, Ranked, Turn
from rlgames.players.catalogue import Lookahead, Rollout
from rlgames.search.analysis import Analysis
from rlgames.search.lookahead import look_ahead
from rlgames.search.rollout import Rollouts


class _Counted(Evaluator):
    """Adds what it evaluates to an agent's count of leaves."""

    def __init__(self, evaluator: Evaluator, agent: Agent) -> None:
        self._evaluator, self._agent = evaluator, agent

    def best(self, positions: Boards, rolls: Ints) -> Choices:
        choices = self._evaluator.best(positions, rolls)
        self._agent.leaves += choices.leaves
        return choices

    def moves(self, positions: Boards, rolls: Ints) -> tuple[Ints, int]:
        moves, leaves = self._evaluator.moves(positions, rolls)
        self._agent.leaves += leaves
        return moves, leaves

    def outcomes(self, after: Boards) -> Floats:
        self._agent.leaves += len(after)
        return self._evaluator.outcomes(after)


class NetworkAgent(Agent):
    _effort = "plies"

    def __init__(self, evaluator: Evaluator) -> None:
        super().__init__(GAME)
        self._evaluator = _Counted(evaluator, self)

    def choose(self, turn: Turn) -> Ints:
        return self._evaluator.moves(turn.states, turn.chances)[0]

    def rank(self, turn: Turn) -> list[Ranked]:
        analysis = self._analyse(turn, choice_only=False)
        order, equities = analysis.order(), equity(analysis.outcomes)
        ranking = []
        for i in order:
            outcomes = analysis.outcomes[i].clip(min=0)  # subtracting luck from a few trials can overshoot
            figures: dict[str, Any] = {
                "equity": float(equities[i]),
                "loss": float(equities[order[0]] - equities[i]),
                "outcomes": (outcomes / outcomes.sum()).tolist(),
                self._effort: int(analysis.effort[i]),
            }
            if not math.isnan(analysis.errors[i]):
                figures["standard_error"] = float(analysis.errors[i])
            ranking.append(Ranked(int(analysis.moves[i]), figures))
        return ranking

    def _analyse(self, turn: Turn, choice_only: bool) -> Analysis:
        return Analysis.at_zero_plies(self._evaluator, turn.states, turn.chances)


class _SearchingAgent(NetworkAgent):
    def choose(self, turn: Turn) -> Ints:
        analysis = self._analyse(turn, choice_only=True)
        return analysis.moves[analysis.order()[analysis.starts[:-1]]]


class LookaheadAgent(_SearchingAgent):
    def __init__(self, evaluator: Evaluator, settings: Lookahead) -> None:
        super().__init__(evaluator.pruned(QUICK) if settings.prune else evaluator)
        self._settings = settings

    def _analyse(self, turn: Turn, choice_only: bool) -> Analysis:
        analysis, settings = super()._analyse(turn, choice_only), self._settings
        listed = analysis.shortlist(settings.candidates, settings.equity_window, choice_only)
        analysis.outcomes[listed] = look_ahead(self._evaluator, analysis.after[listed], settings.plies)
        analysis.effort[listed] = settings.plies
        return analysis


class RolloutAgent(_SearchingAgent):
    _effort = "trials"

    def __init__(self, evaluator: Evaluator, settings: Rollout) -> None:
        super().__init__(evaluator)
        self._candidates = settings.candidates
        self._rollouts = Rollouts(self._evaluator, settings.trials, settings.truncate, settings.luck, settings.drop)

    def _analyse(self, turn: Turn, choice_only: bool) -> Analysis:
        analysis = super()._analyse(turn, choice_only)
        listed = analysis.shortlist(self._candidates, None, choice_only)
        self.cut_off += self._rollouts.refine(analysis, listed, turn.keys, choice_only)
        self.simulations += int(analysis.effort.sum())
        return analysis
