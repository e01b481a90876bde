"""PUCT, the tree search of AlphaZero, for games without dice. Many trees grow together, and share each batch of leaves.

A simulation descends to the child with the highest  mean value + C · prior · sqrt(parent's visits) / (1 + visits),
and expands the first node that it has not met before. A network with a policy then values that node, and gives its
moves their priors. A network without one values all of those moves: the best value goes up the tree, and a softmax of
the values gives the priors.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Self, TypeAlias

import numpy as np

from rlgames.arrays import Floats, Ints, States
from rlgames.compiled.jit import inline, kernel
from rlgames.compiled.streams import random_bits
from rlgames.games.batch import leave
from rlgames.games.contract import ONGOING, Game
from rlgames.games.options import Options
from rlgames.models.evaluator import Evaluator
from rlgames.parallel import raise_if_stopped
from rlgames.search.mcts_kernels import Search, expander
from rlgames.search.playouts import Workspace, copy_state
from rlgames.search.tree import DRAW, GUIDED_NODE, LOSS, MAX_DEPTH, UNPROVEN, Nodes, back_up, value_of

ANY_MOVE = 0  # in place of a child of the root
PRIOR_TEMPERATURE = 0.2  # in points, of the softmax that turns values into priors

# Of the k leaves that wait for the network: their trees [k], their paths [k, MAX_DEPTH + 1] and depths [k], and where
# the afterstates of each start [k + 1].
_Waiting: TypeAlias = tuple[Ints, Ints, Ints, Ints]


@dataclass(frozen=True)
class Forest:
    """The trees of n positions."""

    evaluator: Evaluator
    nodes: Nodes  # [n, capacity]. A tree that is full is searched on, and does not grow
    used: Ints  # [n]: how many nodes each holds
    roots: States  # [n, size]
    keys: Ints  # [n]: they decide the order of each node's moves, and so break ties
    exploration: float
    solver: bool

    @classmethod
    def of(cls, evaluator: Evaluator, options: Options, simulations: int, exploration: float, solver: bool) -> Self:
        """New trees with room for so many simulations, after one that has given the roots their moves and priors."""
        game, count = options.game, len(options.states)
        assert options.keys is not None
        nodes = np.zeros((count, 1 + game.max_moves * (1 + simulations)), GUIDED_NODE)
        nodes["proof"][:, 0] = UNPROVEN
        proves = solver and game.max_points == 1
        forest = cls(evaluator, nodes, np.ones(count, np.int64), options.states, options.keys, exploration, proves)
        forest.simulate()
        return forest

    def places_of(self, options: Options) -> tuple[Ints, Ints]:
        """The index in `nodes` of each of the moves [m] that `of` was given."""
        moves = self.nodes["move"][options.owners, 1 : 1 + options.counts.max()]
        return options.owners, 1 + (moves == options.moves[:, None]).argmax(axis=1)

    def simulate(self, each: int = 1, first_moves: Ints | None = None) -> int:
        """Run so many simulations in each tree whose root is not proven. Returns how many ran in all.

        `first_moves` [n] are the children of the roots that they must go through.
        """
        raise_if_stopped()
        game, has_policy = self.evaluator.game, self.evaluator.has_policy
        firsts = np.full(len(self.roots), ANY_MOVE) if first_moves is None else first_moves
        trees = (self.nodes, self.used, self.roots, self.keys, self.exploration, self.solver)
        done, after, waiting = _leaf_finder(game)(*trees, has_policy, each, firsts)
        if len(after):
            outcomes, policy = self.evaluator.outcomes_and_policy(after)
            _back_up_leaves(self.nodes, waiting, outcomes, game.outcomes.points, policy, *_numbering(game))
        return done


@cache
def _numbering(game: Game) -> tuple[Ints, Ints]:
    """All moves in rising order, and the action of each."""
    moves = np.array(game.actions or (), np.int64)
    return np.sort(moves), np.argsort(moves)


@inline
def _select(nodes: Nodes, index: int, exploration: float) -> int:
    """A visit counts on the way down, so that a leaf whose value is still awaited looks like a loss meanwhile."""
    parent = nodes[index]
    weight = exploration * np.sqrt(parent.visits - 1)
    chosen, highest = parent.first, -np.inf
    for child in range(parent.first, parent.first + parent.children):
        node = nodes[np.uint64(child)]
        mean = node.total / node.visits if node.visits else node.guess
        mean = value_of(DRAW) if node.proof == DRAW else mean
        score = mean + weight * node.prior / (1 + node.visits)
        if node.proof != LOSS and score > highest:
            chosen, highest = child, score
    return int(chosen)


@inline
def _is_leaf(nodes: Nodes, index: int) -> bool:
    """Any node is one on its first visit: `shortener` expands nodes without showing them to the network."""
    node = nodes[index]
    return bool(node.visits == 1 or not node.children or node.proof != UNPROVEN)


@cache
def _descent(game: Game) -> Callable[[Search, Workspace, Ints, int], tuple[int, int]]:
    apply, result, expand, max_depth = game.apply, game.result, expander(game), min(MAX_DEPTH, game.max_turns)

    @inline
    def descend(search: Search, work: Workspace, path: Ints, first_move: int) -> tuple[int, int]:
        """Go down to a leaf, and leave its state in `work.state`. Returns its depth, and its points or else ONGOING."""
        nodes = search.nodes
        index = depth = path[0] = 0
        copy_state(work.state, search.root)
        nodes[0].visits += 1
        while not _is_leaf(nodes, index):
            index = first_move if depth == 0 and first_move != ANY_MOVE else _select(nodes, index, search.exploration)
            depth += 1
            path[depth] = index
            apply(work.state, nodes[index].move)
            nodes[index].visits += 1
        points = result(work.state)
        if points == ONGOING and nodes[index].proof == UNPROVEN and not nodes[index].children and depth < max_depth:
            bits = random_bits(search.key, np.int64(nodes[0].visits))  # type: ignore[arg-type]
            expand(search, work, index, 0, bits)
        return depth, points if nodes[index].proof == UNPROVEN else nodes[index].proof

    return descend


@cache
def _leaf_finder(game: Game) -> Callable[..., tuple[int, States, _Waiting]]:
    descend, apply, flip, max_moves = _descent(game), game.apply, game.flip or leave, game.max_moves

    @kernel
    def find_leaves(
        forest: Nodes,
        used: Ints,
        roots: States,
        keys: Ints,
        exploration: float,
        solver: bool,
        has_policy: bool,
        each: int,
        first_moves: Ints,
    ) -> tuple[int, States, _Waiting]:
        """The first half of the simulations, and all of those that need no network."""
        most, size = len(roots) * each, roots.shape[1]
        after = np.empty((most * (1 if has_policy else max_moves), size), roots.dtype)
        trees, depths, starts = np.empty(most, np.int64), np.empty(most, np.int64), np.zeros(most + 1, np.int64)
        paths, states = np.empty((most, MAX_DEPTH + 1), np.int64), np.empty((4, size), roots.dtype)
        moves = np.empty((2, max_moves), np.int64)
        work = Workspace(states[0], states[1], states[2], states[3], moves[0], moves[1])
        done = count = 0
        for tree in range(len(roots)):
            nodes = forest[tree]
            search = Search(nodes, used[tree : tree + 1], roots[tree], 0, keys[tree], exploration, solver)
            for _ in range(each):
                if nodes[0].proof != UNPROVEN:
                    break
                done += 1
                depth, points = descend(search, work, paths[count], first_moves[tree])
                leaf, row = nodes[paths[count, depth]], starts[count]
                for child in range(leaf.first, leaf.first + leaf.children):  # until the network answers, if it does
                    nodes[child].prior, nodes[child].guess = 1 / leaf.children, value_of(DRAW)
                if points != ONGOING:
                    back_up(nodes, paths[count], depth, value_of(points))
                    continue
                values_itself = has_policy or not leaf.children
                for i in range(1 if values_itself else leaf.children):
                    copy_state(after[row], work.state)
                    if not values_itself:
                        apply(after[row], nodes[leaf.first + i].move)
                    flip(after[row])
                    row += 1
                trees[count], depths[count], starts[count + 1] = tree, depth, row
                count += 1
        return done, after[: starts[count]], (trees[:count], paths[:count], depths[:count], starts[: count + 1])

    return find_leaves


@inline
def _equity(outcomes: Floats, points: Floats) -> float:
    total = 0.0
    for i in range(len(points)):
        total += outcomes[i] * points[i]
    return total


@inline
def _softmax_of_priors(nodes: Nodes, children: range) -> None:
    highest, total = -np.inf, 0.0
    for child in children:
        highest = max(highest, nodes[child].prior)
    for child in children:
        nodes[child].prior = np.exp(nodes[child].prior - highest)
        total += nodes[child].prior
    for child in children:
        nodes[child].prior /= total


@kernel
def _back_up_leaves(
    forest: Nodes, waiting: _Waiting, outcomes: Floats, points: Floats, policy: Floats, moves: Ints, actions: Ints
) -> None:
    """The second half. A proof overrules the network's value."""
    trees, paths, depths, starts = waiting
    for i in range(len(trees)):
        nodes, row = forest[trees[i]], starts[i]
        leaf = nodes[paths[i, depths[i]]]
        children = range(leaf.first, leaf.first + leaf.children)
        if policy.shape[1] or not leaf.children:
            equity = _equity(outcomes[row], points)
            for child in children:
                action = actions[min(np.searchsorted(moves, nodes[child].move), len(moves) - 1)]
                nodes[child].prior, nodes[child].guess = policy[row, action], value_of(-equity)
        else:
            equity = np.inf
            for child in children:
                proof = nodes[child].proof
                worth = _equity(outcomes[row + child - leaf.first], points) if proof == UNPROVEN else proof
                nodes[child].prior, nodes[child].guess = worth / PRIOR_TEMPERATURE, value_of(worth)
                equity = min(equity, -worth)
        _softmax_of_priors(nodes, children)
        back_up(nodes, paths[i], depths[i], value_of(equity if leaf.proof == UNPROVEN else leaf.proof))
