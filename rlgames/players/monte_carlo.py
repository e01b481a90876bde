"""The players that search by simulation: flat Monte Carlo and MCTS."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from rlgames.arrays import Ints
from rlgames.games.batch import batch, moves_of
from rlgames.games.contract import ONGOING, Game
from rlgames.games.options import Options
from rlgames.games.stakes import StakesRows
from rlgames.players.agent import Agent, Counted, Decided, Ranked, Turn
from rlgames.search.endings import best_endings
from rlgames.search.flat import PlayoutTotals, flat_monte_carlo
from rlgames.search.mcts import Tree, Uct
from rlgames.search.tree import DRAW, LOSS, WIN, Nodes

_PROOFS = {LOSS: "loss", DRAW: "draw", WIN: "win"}


class _OneAtATime(Agent):
    def choose(self, turn: Turn, stakes: StakesRows | None = None) -> Ints:
        return self._moves(turn, lambda i: self._best(turn, i))

    def decide(self, turn: Turn, stakes: StakesRows | None = None) -> Decided:
        """The equities are those of the moves that a search tried, and the points of a move that ends the game."""
        options = Options.of(self.game, turn.states, turn.chances)
        equities = np.full(len(options.moves), np.nan)

        def search(i: int) -> int:
            ranking, rows = self._ranking(turn, i, {}), slice(*options.starts[i : i + 2])
            figures = dict(ranking)
            equities[rows] = [self._equity(figures.get(move, {})) for move in options.moves[rows].tolist()]
            return ranking[0].move

        choices, results = (
            options.choices(self._moves(turn, search)),
            batch(self.game).results_after(options.afterstates),
        )
        return Decided(options, choices, np.where(results == ONGOING, equities, results))

    def _moves(self, turn: Turn, search: Callable[[int], int]) -> Ints:
        """A forced move is played without a search, as is one that ends the game with the best result possible."""
        moves, starts = batch(self.game).expand(turn.states, turn.chances)
        chosen = moves[starts[:-1]]
        for i in range(len(chosen)):
            if starts[i + 1] - starts[i] == 1:
                self._skip(turn, i)
            elif endings := best_endings(self.game, turn.states[i], moves[starts[i] : starts[i + 1]]):
                chosen[i] = min(endings)
            else:
                chosen[i] = search(i)
        return chosen

    def rank(self, turn: Turn, stakes: StakesRows | None = None) -> list[Ranked]:
        endings = best_endings(self.game, turn.states[0], moves_of(self.game, turn.states[0], turn.chances[0]))
        figures = dict(self._ranking(turn, 0, endings))
        moves = [*sorted(endings), *(move for move in figures if move not in endings)]
        return [Ranked(move, figures[move]) for move in moves]

    @abstractmethod
    def _best(self, turn: Turn, i: int) -> int: ...

    @abstractmethod
    def _equity(self, figures: dict[str, Any]) -> float | None:
        """Of a move, from its figures in `_ranking`."""

    @abstractmethod
    def _ranking(self, turn: Turn, i: int, endings: dict[int, int]) -> list[Ranked]:
        """In the search's own order. A move in `endings` shows its exact value, even if the search never tried it."""

    def _skip(self, turn: Turn, i: int) -> None:
        """Take note of a position whose move is forced."""


class MonteCarloAgent(_OneAtATime):
    def __init__(self, game: Game, games: int, playout: str) -> None:
        super().__init__(game)
        self._games, self._playout = games, playout

    def _equity(self, figures: dict[str, Any]) -> float | None:
        return figures.get("ppg")

    def _ranking(self, turn: Turn, i: int, endings: dict[int, int]) -> list[Ranked]:
        tally, ranking = self._tally(turn, i), []
        for row in tally.order():
            move, visits = int(tally.moves[row]), int(tally.games[row])
            games, wins, draws, points = visits, tally.wins[row], tally.draws[row], tally.points[row]
            if move in endings:
                games, wins, draws, points = 1, endings[move] > 0, endings[move] == 0, endings[move]
            totals = {"win_rate": wins, "draw_rate": draws, "ppg": points}
            if self.game.max_points == 1:
                totals = {"score": wins + draws / 2, **totals}
            shares = {name: float(total) / games if games else None for name, total in totals.items()}
            ranking.append(Ranked(move, {**shares, "visits": visits}))
        return ranking

    def _best(self, turn: Turn, i: int) -> int:
        tally = self._tally(turn, i)
        return int(tally.moves[tally.order()[0]])

    def _tally(self, turn: Turn, i: int) -> PlayoutTotals:
        games, policy = self._games, self._playout
        tally = flat_monte_carlo(self.game, turn.states[i], int(turn.chances[i]), int(turn.keys[i]), games, policy)
        self.simulations += games
        self.cut_off += int(tally.cut_off.sum())
        return tally


class MctsAgent(_OneAtATime):
    def __init__(self, uct: Uct, capacity: int) -> None:
        """`capacity` is the nodes of one tree."""
        super().__init__(uct.game)
        self._uct = replace(uct, evaluator=Counted(uct.evaluator, self)) if uct.evaluator else uct
        self._capacity = capacity
        self._trees: dict[int, Tree] = {}
        if uct.seconds is not None:  # compiling must not eat the first move's time
            Tree(replace(self._uct, simulations=1, seconds=None), 1 + self.game.max_moves).warm_up()
            self.leaves = 0

    def close(self) -> None:
        self._trees.clear()

    def _equity(self, figures: dict[str, Any]) -> float | None:
        score = figures.get("score")
        return figures.get("equity") if score is None else 2 * score - 1

    def _ranking(self, turn: Turn, i: int, endings: dict[int, int]) -> list[Ranked]:
        """`score` is the share of wins with a draw as half. A proven move shows its proven value."""
        ranking = []
        for node in self._search(turn, i):
            move, visits, proof = int(node["move"]), int(node["visits"]), int(node["proof"])
            points = proof if proof in _PROOFS else endings.get(move)
            value = (1 + points) / 2 if points is not None else self._mean_value(node)
            figures: dict[str, Any] = {"score": value, "visits": visits, "proven": _PROOFS.get(proof)}
            figures["within_turns"] = int(node["length"]) if proof in (WIN, LOSS) else None
            if self.game.max_points > 1:
                figures = {"equity": None if value is None else 2 * value - 1, "visits": visits}
            ranking.append(Ranked(move, figures))
        return ranking

    def _skip(self, turn: Turn, i: int) -> None:
        if tree := self._trees.get(int(turn.slots[i])):
            tree.follow(turn.states[i], int(turn.chances[i]))

    def _best(self, turn: Turn, i: int) -> int:
        return int(self._search(turn, i)[0]["move"])

    def _search(self, turn: Turn, i: int) -> Nodes:
        if (slot := int(turn.slots[i])) not in self._trees:
            self._trees[slot] = Tree(self._uct, self._capacity)
        tree = self._trees[slot]
        self.simulations += tree.search(turn.states[i], int(turn.chances[i]), int(turn.keys[i]))
        self.cut_off += tree.cut_off
        return tree.ranking()

    def _mean_value(self, node: Nodes) -> float | None:
        """Without a policy, PUCT has the network's value also of a move that it never visited."""
        if node["visits"]:
            return float(node["total"]) / int(node["visits"])
        has_guess = self._uct.is_puct and self._uct.evaluator and not self._uct.evaluator.has_policy
        return float(node["guess"]) if has_guess else None
