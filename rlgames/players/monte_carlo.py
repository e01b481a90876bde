"""The players that search by simulation: flat Monte Carlo and MCTS."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np

from rlgames.arrays import Doubles, Ints, States
from rlgames.games.backgammon.game import flipped
from rlgames.games.batch import batch
from rlgames.games.contract import Game
from rlgames.models.outcomes import equity
from rlgames.players.agent import Agent, Ranked, Turn
from rlgames.players.arena import Arena
from rlgames.players.simulating import Mcts, MonteCarlo
from rlgames.search.flat import Tally, flat_monte_carlo
from rlgames.search.mcts import Tree, Uct
from rlgames.search.tree import DRAW, LOSS, NODE_BYTES, WIN, Nodes

_PROOFS = {LOSS: "loss", DRAW: "draw", WIN: "win"}
_MEGABYTE = 2**20
_TYPICAL_MOVES = 64  # more than a backgammon roll has on average


class _OneAtATime(Agent):
    def choose(self, turn: Turn) -> Ints:
        """A forced move is played without a search."""
        moves, starts = batch(self.game).expand(turn.states, turn.chances)
        chosen = moves[starts[:-1]]
        for i in np.flatnonzero(np.diff(starts) > 1).tolist():
            chosen[i] = self._best(turn, i)
        return chosen

    @abstractmethod
    def _best(self, turn: Turn, i: int) -> int: ...


class MonteCarloAgent(_OneAtATime):
    def __init__(self, game: Game, settings: MonteCarlo) -> None:
        super().__init__(game)
        self._settings = settings

    def rank(self, turn: Turn) -> list[Ranked]:
        tally, ranking = self._tally(turn, 0), []
        for i in tally.order():
            games = int(tally.games[i])
            totals = {"win_rate": tally.wins[i], "draw_rate": tally.draws[i], "ppg": tally.points[i]}
            if self.game.max_points == 1:
                totals = {"score": tally.wins[i] + tally.draws[i] / 2, **totals}
            shares = {name: float(total) / games if games else None for name, total in totals.items()}
            ranking.append(Ranked(int(tally.moves[i]), {**shares, "visits": games}))
        return ranking

    def _best(self, turn: Turn, i: int) -> int:
        tally = self._tally(turn, i)
        return int(tally.moves[tally.order()[0]])

    def _tally(self, turn: Turn, i: int) -> Tally:
        games, policy = self._settings.simulations, self._settings.playout_for(self.game)
        self.simulations += games
        return flat_monte_carlo(self.game, turn.states[i], int(turn.chances[i]), int(turn.keys[i]), games, policy)


def tree_capacity(game: Game, settings: Mcts) -> int:
    """The nodes of one tree: its share of memory, or less if the budget cannot fill that."""
    limit = int(min(settings.tree_mb, settings.memory_mb / settings.chunk_size) * _MEGABYTE) // NODE_BYTES
    if settings.simulations is None:
        return limit
    growth = min(game.max_moves, _TYPICAL_MOVES) + game.events
    return min(limit, 1 + game.max_moves + 2 * growth * settings.simulations)


def live_chunks(game: Game, settings: Mcts) -> int:
    chunk_bytes = settings.chunk_size * tree_capacity(game, settings) * NODE_BYTES
    return max(int(settings.memory_mb * _MEGABYTE) // chunk_bytes, 1)


class MctsAgent(_OneAtATime):
    def __init__(self, arena: Arena, settings: Mcts) -> None:
        super().__init__(game := arena.game)
        self._evaluator = arena.evaluators[settings.checkpoint] if settings.checkpoint else None
        self._uct = Uct(
            game,
            settings.simulations,
            settings.seconds,
            settings.exploration_for(game),
            settings.solver,
            settings.playout_for(game),
            self._leaf_values if self._evaluator else None,
            settings.batch,
        )
        self._capacity = tree_capacity(game, settings)
        self._trees: dict[int, Tree] = {}
        if settings.seconds is not None:  # compiling must not eat the first move's time
            Tree(replace(self._uct, simulations=1, seconds=None), 1 + game.max_moves).warm_up()
            self.leaves = 0

    def rank(self, turn: Turn) -> list[Ranked]:
        """`score` is the share of wins with a draw as half. A proven move shows its proven value."""
        ranking = []
        for node in self._search(turn, 0):
            visits, proof = int(node["visits"]), int(node["proof"])
            value = (1 + proof) / 2 if proof in _PROOFS else float(node["total"]) / visits if visits else None
            figures: dict[str, Any] = {"score": value, "visits": visits, "proven": _PROOFS.get(proof)}
            if self.game.max_points > 1:
                figures = {"equity": None if value is None else 2 * value - 1, "visits": visits}
            ranking.append(Ranked(int(node["move"]), figures))
        return ranking

    def close(self) -> None:
        self._trees.clear()

    def _best(self, turn: Turn, i: int) -> int:
        return int(self._search(turn, i)[0]["move"])

    def _search(self, turn: Turn, i: int) -> Nodes:
        if (slot := int(turn.slots[i])) not in self._trees:
            self._trees[slot] = Tree(self._uct, self._capacity)
        self.simulations += self._trees[slot].search(turn.states[i], int(turn.chances[i]), int(turn.keys[i]))
        return self._trees[slot].ranking()

    def _leaf_values(self, positions: States) -> Doubles:
        assert self._evaluator
        self.leaves += len(positions)
        return equity(self._evaluator.outcomes(flipped(positions)))
