"""The players that use a value network, or a solved game's table: alone, or with look-ahead."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import softmax

from rlgames.arrays import Doubles, Flags, Floats, Ints
from rlgames.games.batch import batch
from rlgames.games.options import Options
from rlgames.games.stakes import Offer, StakesRows
from rlgames.models.evaluator import Evaluator
from rlgames.players.agent import Agent, Counted, Decided, Ranked, Turn
from rlgames.search.analysis import Analysis
from rlgames.search.cube.lookahead import moves_ahead, offer_ahead
from rlgames.search.cube.match_equities import MatchEquities
from rlgames.search.cube.model import AtStakes, CubeModel, CubeValues
from rlgames.search.endings import finishing_moves
from rlgames.search.lookahead import look_ahead, mean_over_rolls, minimax
from rlgames.search.tables import PerfectEvaluator


class NetworkAgent(Agent):
    _window: float | None = None  # a choice that is clearer than this at 0 plies needs no search

    def __init__(self, evaluator: Evaluator, table: MatchEquities | None = None) -> None:
        """It can play at stakes only if it has a `table`."""
        super().__init__(evaluator.game)
        self._evaluator, self._table = self._counted(evaluator), table

    @cached_property
    def model(self) -> CubeModel:
        assert self._table is not None
        return CubeModel(self._evaluator, self._table)

    def choose(self, turn: Turn, stakes: StakesRows | None = None) -> Ints:
        if stakes is None:
            return self._evaluator.moves(turn.states, turn.chances)[0]
        return self._evaluator.best(turn.states, turn.chances, self.model.utility(stakes)).moves

    def decide(self, turn: Turn, stakes: StakesRows | None = None) -> Decided:
        valued = self._evaluator.options(turn.states, turn.chances)
        outcomes = self._evaluator.outcomes(valued.afterstates)
        equities = self.game.outcomes.equity(outcomes)
        if stakes is not None:
            seen = stakes[valued.owners]
            equities = self.model.equities(self.model.of_moves(valued.afterstates, outcomes, seen), seen)
        options = Options.of(self.game, turn.states, turn.chances)
        return Decided.of(options, self.choose(turn, stakes), (valued.owners, valued.moves, equities))

    def doubles(self, offer: Offer) -> Flags:
        return self.cube_values(offer, choice_only=True).doubles

    def takes(self, offer: Offer) -> Flags:
        return self.cube_values(offer).takes

    def cube_values(self, offer: Offer, choice_only: bool = False) -> CubeValues:
        """The equities for the side on roll. With `choice_only`, it is enough that the doubler's choice is right."""
        values = CubeValues(*(self.model.equities(each, offer.stakes) for each in self.model.of_offer(offer)))
        rows = np.arange(len(offer.keys))
        if choice_only and self._window is not None:
            rows = np.flatnonzero(values.doubled >= values.no_double - self._window)
        if len(rows) and (searched := self._search_offer(offer.only(rows))):
            for column, found in zip(values, searched, strict=True):
                column[rows] = self.model.equities(found, offer.stakes[rows])
        return values

    def position_outcomes(self, turn: Turn) -> Doubles:
        """Cubeless, for the side to move before its chance event, which plays no part."""
        return self._evaluator.outcomes(batch(self.game).afterstates_of(turn.states))[:, ::-1].astype(np.float64)

    def rank(self, turn: Turn, stakes: StakesRows | None = None) -> list[Ranked]:
        analysis = self.analyse(turn, stakes, choice_only=False)
        order, equities, values = analysis.order(), analysis.equities, analysis.equities + analysis.shifts
        ranking = []
        for i in order:
            outcomes = analysis.outcomes[i].clip(min=0)  # subtracting luck from a few trials can overshoot
            figures: dict[str, Any] = {
                "equity": float(equities[i]),
                "loss": float(values[order[0]] - values[i]),
                "outcomes": (outcomes / outcomes.sum()).tolist(),
                **self._effort(analysis, i),
            }
            errors = {"standard_error": analysis.errors[i], "loss_error": analysis.loss_errors[i]}
            figures |= {name: float(error) for name, error in errors.items() if not math.isnan(error)}
            ranking.append(Ranked(int(analysis.moves[i]), figures))
        return ranking

    def analyse(self, turn: Turn, stakes: StakesRows | None, choice_only: bool, made: Ints | None = None) -> Analysis:
        """With `choice_only`, a move that has no rival is not searched.

        A review gives the moves [n] that were `made`. They are searched in any case, and as deep as the best.
        """
        at = None if stakes is None else AtStakes(self.model, stakes)
        return Analysis.at_zero_plies(self._evaluator, turn.states, turn.chances, at)

    def valued(self, turn: Turn, stakes: StakesRows | None = None) -> Analysis:
        """The analysis of play, in which the chosen move has had the full search even if it had no rival."""
        return self.analyse(turn, stakes, choice_only=True)

    def _counted(self, evaluator: Evaluator) -> Evaluator:
        return Counted(evaluator, self)

    def _effort(self, analysis: Analysis, move: int) -> dict[str, int]:
        return {"plies": int(analysis.plies[move])}

    def _search_offer(self, offer: Offer) -> CubeValues | None:
        return None


class FavouriteAgent(NetworkAgent):
    """Plays the move that the network's policy likes best, unless another ends the game as well as can be.

    A policy knows no stakes, so only its cube decisions follow them.
    """

    def choose(self, turn: Turn, stakes: StakesRows | None = None) -> Ints:
        options = Options.of(self.game, turn.states, turn.chances)
        return options.moves[options.rows(options.best(self._scores(options)[0]))]

    def rank(self, turn: Turn, stakes: StakesRows | None = None) -> list[Ranked]:
        options, figures = Options.of(self.game, turn.states, turn.chances), dict(super().rank(turn, stakes))
        scores, odds = self._scores(options)
        order = np.argsort(-scores, kind="stable")
        moves, chances = options.moves[order].tolist(), softmax(odds)[order].tolist()
        first = figures[moves[0]]["equity"]
        return [
            Ranked(move, figures[move] | {"loss": first - figures[move]["equity"], "policy": chance})
            for move, chance in zip(moves, chances, strict=True)
        ]

    def _scores(self, options: Options) -> tuple[Doubles, Floats]:
        """What the moves are ranked by, and their log odds."""
        odds = self._evaluator.log_odds(options)
        return np.where(finishing_moves(options), np.inf, odds.astype(np.float64)), odds


def network_agent(evaluator: Evaluator, table: MatchEquities | None = None) -> NetworkAgent:
    """The network alone."""
    return (FavouriteAgent if evaluator.has_policy else NetworkAgent)(evaluator, table)


class SearchingAgent(NetworkAgent):
    """Takes its candidates through some filters, and then searches those that are left.

    `windows` has one for each filter, from 0 plies on: a candidate goes on if it is that close to the best.
    """

    _analysed = 1  # moves of a position that no filter drops, unless only the choice matters

    def __init__(
        self, evaluator: Evaluator, candidates: int, windows: Sequence[float], table: MatchEquities | None
    ) -> None:
        super().__init__(evaluator, table)
        self._candidates, self._windows = candidates, windows
        self._window = windows[0] if windows else None

    def choose(self, turn: Turn, stakes: StakesRows | None = None) -> Ints:
        analysis = self.analyse(turn, stakes, choice_only=True)
        return analysis.moves[analysis.firsts()]

    def decide(self, turn: Turn, stakes: StakesRows | None = None) -> Decided:
        """It gives only the equities of its full search."""
        analysis = self.valued(turn, stakes)
        rows = self._are_searched(analysis)
        searched = analysis.owners[rows], analysis.moves[rows], analysis.equities[rows]
        return Decided.of(Options.of(self.game, turn.states, turn.chances), analysis.moves[analysis.firsts()], searched)

    def valued(self, turn: Turn, stakes: StakesRows | None = None) -> Analysis:
        analysis = super().valued(turn, stakes)
        firsts = analysis.firsts()
        with analysis.deepening(unrivalled := firsts[~self._are_searched(analysis)[firsts]]):
            self._search(analysis, unrivalled, turn, choice_only=True)
        return analysis

    def analyse(self, turn: Turn, stakes: StakesRows | None, choice_only: bool, made: Ints | None = None) -> Analysis:
        analysis = super().analyse(turn, stakes, choice_only)

        def going_on(listed: Ints, window: float | None) -> Ints:
            listed = analysis.with_moves(analysis.close(listed, window, 1 if choice_only else self._analysed), made)
            return analysis.contested(listed) if choice_only else listed

        first, *later = self._filters(is_play=choice_only and made is None) or [None]
        analysis.are_candidates[candidates := self._top(analysis, turn)] = True
        listed = going_on(candidates, first)
        for plies, window in enumerate(later, 1):
            with analysis.deepening(listed):
                self._look_ahead(analysis, listed, plies)
            listed = going_on(listed, window)
        with analysis.deepening(listed):
            self._search(analysis, listed, turn, choice_only)
        return analysis

    def _top(self, analysis: Analysis, turn: Turn) -> Ints:
        """The indices of the candidates."""
        return analysis.top(self._candidates)

    def _filters(self, is_play: bool) -> Sequence[float | None]:
        return self._windows

    @abstractmethod
    def _search(self, analysis: Analysis, listed: Ints, turn: Turn, choice_only: bool) -> None:
        """Refine the `listed` moves in place."""

    @abstractmethod
    def _are_searched(self, analysis: Analysis) -> Flags:
        """[m]: which moves `_search` has refined."""

    def _look_ahead(self, analysis: Analysis, listed: Ints, plies: int, deeper: Evaluator | None = None) -> None:
        after = analysis.after[listed]
        if analysis.at is not None and analysis.worths is not None:
            found = moves_ahead(self.model, after, analysis.at.stakes[listed], plies, deeper)
            analysis.outcomes[listed], analysis.worths[listed] = found
        elif self.game.has_dice:
            analysis.outcomes[listed] = look_ahead(self._evaluator, after, plies, deeper=deeper)
        else:
            analysis.outcomes[listed], analysis.haste[listed] = minimax(self._evaluator, after, plies)
        analysis.plies[listed] = plies


class LookaheadAgent(SearchingAgent):
    def __init__(
        self,
        evaluator: Evaluator,
        plies: int,
        candidates: int,
        windows: Sequence[float],
        table: MatchEquities | None,
        deeper: Evaluator | None = None,
    ) -> None:
        super().__init__(evaluator, candidates, windows[:plies], table)
        self._plies, self._deeper = plies, deeper and self._counted(deeper)

    def _filters(self, is_play: bool) -> Sequence[float]:
        """An analysis or a review filters only at 0 plies."""
        return self._windows if is_play else self._windows[:1]

    def _search(self, analysis: Analysis, listed: Ints, turn: Turn, choice_only: bool) -> None:
        """Hard pruning lowers all of a position's values alike, which matters only to an analysis."""
        self._look_ahead(analysis, listed, self._plies, self._deeper if choice_only else None)

    def _are_searched(self, analysis: Analysis) -> Flags:
        searched: Flags = analysis.plies == self._plies
        return searched

    def position_outcomes(self, turn: Turn) -> Doubles:
        return mean_over_rolls(self._evaluator, turn.states, self._plies)

    def _search_offer(self, offer: Offer) -> CubeValues:
        return offer_ahead(self.model, offer, self._plies)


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
