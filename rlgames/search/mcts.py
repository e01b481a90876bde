"""Monte Carlo tree search for any game, with an optional solver: UCT, or PUCT if a network guides it."""

import time
from dataclasses import dataclass

import numpy as np

from rlgames.arrays import States
from rlgames.games.batch import batch
from rlgames.games.contract import Game
from rlgames.models.evaluator import Evaluator
from rlgames.parallel import raise_if_stopped
from rlgames.search.budget import slices
from rlgames.search.mcts_kernels import Search, back_up_leaves, leaf_finder, node_finder, shortener, simulator
from rlgames.search.playouts import Workspace
from rlgames.search.puct import Forest
from rlgames.search.tree import GUIDED_NODE, LOSS, MAX_VISITS, NODE, UNPROVEN, WIN, Nodes, keep_subtree

_FINISHED_PER_WAITING = 32  # simulations. PUCT's batches grow with its tree, since a waiting leaf misleads the others


@dataclass(frozen=True)
class Uct:
    """How to search."""

    game: Game
    simulations: int | None  # new ones for each move
    seconds: float | None
    exploration: float
    solver: bool
    playout: str
    evaluator: Evaluator | None = None  # it values the leaves, in place of playouts
    batch: int = 1  # simulations whose leaves it gets at a time

    @property
    def is_puct(self) -> bool:
        return self.evaluator is not None and not self.game.has_dice


class Tree:
    """The tree of one game. When it is full, the search goes on without growing it."""

    def __init__(self, uct: Uct, capacity: int) -> None:
        self.cut_off = 0  # simulations of the last search that reached the turn limit
        self._uct = uct
        self._work = Workspace.for_game(uct.game)
        nodes = np.zeros(capacity, GUIDED_NODE if uct.is_puct else NODE)  # the system supplies memory as it is used
        nodes[0]["proof"] = UNPROVEN
        solver = uct.solver and uct.game.max_points == 1 and not uct.game.has_dice
        self._search = Search(nodes, np.ones(1, np.int64), uct.game.start.copy(), 0, 0, uct.exploration, solver)

    @property
    def size(self) -> int:
        return int(self._search.used[0])

    def search(self, state: States, event: int, key: int) -> int:
        """Search a position, keeping what the last search found below it. Returns how many simulations ran."""
        uct, self.cut_off = self._uct, 0
        deadline = None if uct.seconds is None else time.perf_counter() + uct.seconds
        search = self._re_root(state, event, key)
        simulations = min(uct.simulations or MAX_VISITS, MAX_VISITS - int(search.nodes[0]["visits"]))
        if uct.evaluator:
            done = self._search_in_batches(uct.evaluator, simulations, deadline)
        else:
            done = self._search_by_playouts(simulations, deadline)
        if search.nodes[0]["proof"] in (WIN, LOSS):
            self._shorten(simulations - done, deadline)
        return done

    def follow(self, state: States, event: int) -> None:
        """Keep a proof through a position that is not searched."""
        if self._search.nodes[0]["proof"] != UNPROVEN:
            self._re_root(state, event, 0)

    def warm_up(self) -> None:
        """Compile all that a search needs."""
        self.search(self._uct.game.start, 0, 0)
        keep_subtree(self._search.nodes, self._search.used[0], 0)
        if self._search.solver:
            shortener(self._uct.game)(self._search, self._work, np.zeros(1, np.uint8), 0, 0)

    def ranking(self) -> Nodes:
        """The root's children, best first.

        Proven wins lead, shortest first, and proven losses come last, longest first. Then visits decide, then value,
        and then PUCT's prior.
        """
        root = self._search.nodes[0]
        children = self._search.nodes[root["first"] : root["first"] + root["children"]]
        standing = (children["proof"] == LOSS).astype(int) - (children["proof"] == WIN)
        visits, lengths = children["visits"].astype(np.int64), children["length"]
        priors = children["prior"] if self._uct.is_puct else np.zeros(len(children))
        return children[np.lexsort((-priors, -children["total"], -visits, -standing * lengths, standing))]

    def _shorten(self, expansions: int, deadline: float | None) -> None:
        shorten, failed_at = shortener(self._uct.game), np.zeros(len(self._search.nodes), np.uint8)
        for numbers in slices(expansions, deadline):
            if not shorten(self._search, self._work, failed_at, numbers.start, numbers.stop):
                return

    def _re_root(self, state: States, event: int, key: int) -> Search:
        nodes, used = self._search.nodes, self._search.used
        found = node_finder(self._uct.game)(self._search, self._work, state, event)
        if found >= 0 and nodes[found]["children"]:
            used[0] = keep_subtree(nodes, used[0], found)
        else:
            used[0], nodes[0]["visits"], nodes[0]["children"], nodes[0]["proof"] = 1, 0, 0, UNPROVEN
        self._search = self._search._replace(root=state.copy(), event=event, key=key)
        return self._search

    def _search_by_playouts(self, simulations: int, deadline: float | None) -> int:
        done, simulate = 0, simulator(self._uct.game, self._uct.playout)
        for numbers in slices(simulations, deadline):
            ran, cut_off = simulate(self._search, self._work, numbers.start, numbers.stop)
            done, self.cut_off = done + ran, self.cut_off + cut_off
            if done < numbers.stop:
                break
        return done

    def _search_in_batches(self, evaluator: Evaluator, simulations: int, deadline: float | None) -> int:
        done, simulate = 0, self._puct_batch if self._uct.is_puct else self._uct_batch
        while done < simulations and (not done or deadline is None or time.perf_counter() < deadline):
            if self._search.nodes[0]["proof"] != UNPROVEN:
                break
            done += simulate(evaluator, done, min(self._uct.batch, simulations - done))
        return done

    def _puct_batch(self, evaluator: Evaluator, done: int, most: int) -> int:
        nodes, used, root, _, key, exploration, solver = self._search
        forest = Forest(evaluator, nodes[None], used, root[None], np.array([key]), exploration, solver)
        return forest.simulate(min(most, 1 + int(nodes[0]["visits"]) // _FINISHED_PER_WAITING))

    def _uct_batch(self, evaluator: Evaluator, done: int, most: int) -> int:
        raise_if_stopped()
        game, count = self._uct.game, most if self._search.nodes[0]["children"] else 1  # the root's moves come first
        leaves = leaf_finder(game)(self._search, self._work, done, done + count)
        outcomes = evaluator.outcomes(batch(game).afterstates_of(leaves.states))
        back_up_leaves(self._search.nodes, leaves, game.outcomes.equity(outcomes))
        return count
