"""The player that rolls its candidates out: with a network, or with a base player alone."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from rlgames.arrays import Doubles, Flags, Floats, Ints, States
from rlgames.errors import InputError
from rlgames.games.batch import batch
from rlgames.games.contract import ONGOING, Game
from rlgames.games.stakes import Offer, StakesRows
from rlgames.models.evaluator import Evaluator
from rlgames.players.agent import Agent, Ranked, Turn
from rlgames.players.network import LookaheadAgent, SearchingAgent
from rlgames.search.analysis import Analysis
from rlgames.search.cube.match_equities import MatchEquities
from rlgames.search.cube.model import AtStakes, CubeValues
from rlgames.search.rollout import Rollouts
from rlgames.search.trials import Arrays, Memo

_SEARCHED_CANDIDATES, _SEARCHED_WINDOW = 3, 0.05  # of a trial's searched turns


class RolloutAgent(SearchingAgent):
    _analysed = 2  # so that an analysis has rolled out the second move's loss
    _filtered: Memo | None = None

    def __init__(
        self,
        rollouts: Rollouts,
        candidates: int,
        windows: Sequence[float],
        base: Agent | None,
        table: MatchEquities | None,
    ) -> None:
        super().__init__(rollouts.trials.evaluator, candidates, windows, table)
        searcher = LookaheadAgent(self._evaluator, 1, _SEARCHED_CANDIDATES, [_SEARCHED_WINDOW], table)
        by_base = self._base_moves if base else None
        trials = replace(rollouts.trials, evaluator=self._evaluator, base=by_base, searcher=searcher.choose)
        self._base, self._rollouts = base, replace(rollouts, trials=trials)

    def share(self, filtered: Memo, played: Mapping[int | None, Memo]) -> None:
        """Take cubeless values from others with the same evaluator, and trials from others who play them alike."""
        self._filtered = filtered
        self._rollouts = replace(self._rollouts, trials=replace(self._rollouts.trials, shared=played))

    def position_outcomes(self, turn: Turn) -> Doubles:
        return self._of_positions(turn.states, turn.keys)

    def child_cpu_seconds(self) -> float:
        return self._base.child_cpu_seconds() if self._base else 0.0

    def close(self) -> None:
        if self._base:
            self._base.close()

    def _top(self, analysis: Analysis, turn: Turn) -> Ints:
        """A base's best moves. Of one that only chooses and ranks nothing, its choice or else all moves."""
        if self._base is None:
            return super()._top(analysis, turn)
        is_listed = analysis.finishes.copy()
        for i in range(len(turn.keys)):
            ranking = self._base.rank(_in_one_slot(turn.only(np.array([i]))))
            is_ranked = bool(ranking[0].figures) or self._candidates == 1
            best = [move for move, _ in (ranking[: self._candidates] if is_ranked else ranking)]
            rows = slice(analysis.starts[i], analysis.starts[i + 1])
            is_listed[rows] |= np.isin(analysis.moves[rows], best)
        return np.flatnonzero(is_listed)

    def _look_ahead(self, analysis: Analysis, listed: Ints, plies: int, deeper: Evaluator | None = None) -> None:
        search = partial(super()._look_ahead, deeper=deeper)
        if self._filtered is None or analysis.at is not None or not len(listed):
            search(analysis, listed, plies)
            return

        def answer(new: Ints) -> Arrays:
            search(analysis, listed[new], plies)
            return analysis.outcomes[listed[new]], analysis.haste[listed[new]]

        (outcomes, haste), rows = self._filtered.look_up((analysis.after[listed], np.full(len(listed), plies)), answer)
        analysis.outcomes[listed], analysis.haste[listed], analysis.plies[listed] = outcomes[rows], haste[rows], plies

    def _base_moves(self, turn: Turn, stakes: StakesRows | None) -> Ints:
        assert self._base
        moves = self._base.choose(_in_one_slot(turn), stakes)
        self.leaves, self._base.leaves = self.leaves + self._base.leaves, 0
        return moves

    def _search(self, analysis: Analysis, listed: Ints, turn: Turn, choice_only: bool) -> None:
        self.cut_off += self._rollouts.refine(analysis, listed, turn.keys, choice_only)
        self.simulations += int(analysis.trials[listed].sum())

    def _are_searched(self, analysis: Analysis) -> Flags:
        return analysis.trials > 0

    def _effort(self, analysis: Analysis, move: int) -> dict[str, int]:
        trials, plies = int(analysis.trials[move]), int(analysis.plies[move])
        return {"trials": trials, "plies": plies} if plies and not trials else {"trials": trials}

    def _search_offer(self, offer: Offer) -> CubeValues:
        """The trials with and without the double share their dice."""
        return self.model.of_searches(
            offer, lambda asked: self._of_positions(asked.states, asked.keys, AtStakes(self.model, asked.stakes))
        )

    def _of_positions(self, positions: States, keys: Ints, at: AtStakes | None = None) -> Doubles:
        values, cut_off = self._rollouts.of_positions(positions, keys, at)
        self.simulations, self.cut_off = self.simulations + self._rollouts.count * len(keys), self.cut_off + cut_off
        return values


def _in_one_slot(turn: Turn) -> Turn:
    """So that a base keeps one search tree, and not one for each trial."""
    return turn._replace(slots=np.zeros_like(turn.slots))


class ResultsOnly(Evaluator):
    """Knows how finished games ended, and takes every other for even."""

    def __init__(self, game: Game) -> None:
        self.game = game

    def outcomes(self, after: States) -> Floats:
        results, scale = batch(self.game).results_after(after), self.game.outcomes
        return np.where((results == ONGOING)[:, None], np.float32(1 / scale.count), scale.certain(results))


class BaseRolloutAgent(RolloutAgent):
    """Has no network. So it knows no cube, and values only the moves that it rolls out."""

    doubles, takes = Agent.doubles, Agent.takes

    def _counted(self, evaluator: Evaluator) -> Evaluator:
        return evaluator  # whose answers are no network's leaves

    def analyse(self, turn: Turn, stakes: StakesRows | None, choice_only: bool, made: Ints | None = None) -> Analysis:
        return super().analyse(turn, None, choice_only, made)

    def rank(self, turn: Turn, stakes: StakesRows | None = None) -> list[Ranked]:
        return [each if each.figures["trials"] else Ranked(each.move, {"trials": 0}) for each in super().rank(turn)]

    def cube_values(self, offer: Offer, choice_only: bool = False) -> CubeValues:
        raise InputError("a rollout without a network knows no cube")
