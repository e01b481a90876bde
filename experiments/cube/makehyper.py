"""Our solver, with a fault of GNU Backgammon's `makehyper` put in, to show that nothing else sets the two apart.

After a roll that cannot be played, `makehyper` takes minus the opponent's equity in the same column. So an owned cube
changes sides, and the opponent may not double on that turn. It takes a made point to block a roll, so one checker a
side is not affected.
"""

import numpy as np

from rlgames.games.batch import batch
from rlgames.search.cube.solver import _sweep, scores_of
from rlgames.search.graph import graph
from rlgames.search.solver import SolverProgress, iterate


def equities_with_its_fault(game, start, threads=1):
    """[nodes, CubeColumn], from the true equities `start`. A blocked roll leads to a second copy of its node."""
    count, live = len(graph(game).results), graph(game).live
    equities, scores, standing = start.copy(), np.tile(scores_of(start), 2), np.zeros(count, np.int32)
    standing[live] = graph(game).nodes_of(batch(game).positions_after(graph(game).states_of(live)))

    def sweep(nodes, successors):
        scores[:, count + standing[nodes]] = -equities[standing[nodes]].T
        moves = tuple(np.where(each == standing[nodes, None], each + count, each) for each in successors)
        return _sweep(nodes, moves, game.probabilities_on(1), scores, equities)

    iterate(game, threads, SolverProgress(scores), sweep, lambda _: None, lambda _: None)
    return equities
