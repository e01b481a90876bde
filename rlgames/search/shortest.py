"""Once MCTS has proven who wins, find how soon: iterative deepening in the same tree.

The first proof that MCTS finds need not be the shortest. So each pass asks whether the winner can force the end
within `limit` turns of the root, for a limit of 1, 2 and so on. What it proves stays in the tree, so the next move
starts from a proof that is two turns shorter, however small its budget.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from rlgames.compiled.jit import inline, kernel
from rlgames.compiled.streams import random_bits
from rlgames.games.contract import Game
from rlgames.search.mcts_kernels import Search, expander
from rlgames.search.playouts import Workspace, copy_state
from rlgames.search.tree import LOSS, MAX_DEPTH, UNPROVEN, Nodes, prove

_NO_CHILD = -1


@inline
def _open_child(nodes: Nodes, failed_at: NDArray[np.uint8], index: int, depth: int, limit: int) -> int:
    """The most visited child for which this pass has no answer yet, unless the node itself has failed.

    One move of the loser's that holds out fails a node. At the root all moves are examined, so as to rank them.
    """
    wanted = nodes[0].proof if depth % 2 else -nodes[0].proof
    turns_left, chosen, most = limit - depth, _NO_CHILD, -1
    for child in range(nodes[index].first, nodes[index].first + nodes[index].children):
        node = nodes[child]
        if node.proof == wanted and node.length <= turns_left:
            continue
        if turns_left == 1 or failed_at[child] == limit or (node.proof != wanted and node.proof != UNPROVEN):
            if wanted == LOSS and depth > 0:
                return _NO_CHILD
        elif node.visits > most:
            chosen, most = child, node.visits
    return chosen


@cache
def shortener(game: Game) -> Callable[[Search, Workspace, NDArray[np.uint8], int, int], bool]:
    expand, apply = expander(game), game.apply

    @kernel
    def shorten(search: Search, work: Workspace, failed_at: NDArray[np.uint8], first: int, last: int) -> bool:
        """Expand one leaf for each of these numbers. Returns whether to go on: not if done, or if the tree is full.

        `failed_at` starts as zeros, and holds for each node the last limit within which no win was found below it.
        """
        nodes, path = search.nodes, np.zeros(MAX_DEPTH + 1, np.int64)
        number, depth = first, 0
        while number < last:
            index, limit = path[depth], failed_at[0] + 1
            if limit >= nodes[0].length - 1:  # the length of the root's best move
                return False
            if not nodes[index].children:
                copy_state(work.state, search.root)
                for level in range(1, depth + 1):
                    apply(work.state, nodes[path[level]].move)
                if not expand(search, work, index, 0, random_bits(search.key, number)):
                    return False
                for level in range(depth - 1, -1, -1):
                    prove(nodes, path[level])
                number, depth = number + 1, 0
                continue
            child = _open_child(nodes, failed_at, index, depth, limit)
            if child != _NO_CHILD:
                depth += 1
                path[depth] = child
            else:
                failed_at[index] = limit
                depth = max(depth - 1, 0)
        return True

    return shorten
