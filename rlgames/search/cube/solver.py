"""Solve money play with a cube that has no limit, by the value iteration of solver.py.

Equities are for each unit of the cube, and for the player who is on roll at a node. That player has one for each
`CubeColumn` if there is no double on this turn: the mean, over the rolls, of the best *score* among the moves. A
move's score is minus what the opponent then has after the right cube action.
"""

from collections.abc import Callable, Sequence

import numpy as np

from rlgames.arrays import Doubles, Floats
from rlgames.compiled.jit import inline, kernel
from rlgames.games.contract import ONGOING, Game
from rlgames.models.evaluator import CubeColumn
from rlgames.search.graph import NO_STATE, Nodes, graph
from rlgames.search.solver import SolverProgress, iterate

_OWNED, _CENTRED, _JACOBY, _OPPONENT_OWNS = map(int, CubeColumn)
_COLUMNS = len(CubeColumn)


def at_the_ends(game: Game) -> Floats:
    """[nodes, CubeColumn]: the equities of finished games, and 0 for the others."""
    results = graph(game).results
    equities = np.where((results == ONGOING) | (results == NO_STATE), 0, -results).astype(np.float32)
    equities = equities[:, None].repeat(_COLUMNS, axis=1)
    equities[:, _JACOBY] = np.sign(equities[:, _JACOBY])
    return equities


def cube_start(game: Game) -> SolverProgress:
    return SolverProgress(scores_of(at_the_ends(game)))


def solve_cube(
    game: Game,
    threads: int,
    progress: SolverProgress,
    save: Callable[[SolverProgress], None],
    advance: Callable[[float], None],
) -> Floats:
    """The equities [nodes, CubeColumn]. The arguments are those of `solve`."""
    equities, weights = at_the_ends(game), game.probabilities_on(1)

    def sweep(nodes: Nodes, successors: Sequence[Nodes]) -> float:
        return _sweep(nodes, tuple(successors), weights, progress.values, equities)

    iterate(game, threads, progress, sweep, save, advance)
    return equities


@inline
def _score(equities: Floats | Doubles, column: int) -> float:
    """For the player who moved, and who sees the cube as `column`."""
    if column == _OWNED:
        return float(-equities[_OPPONENT_OWNS])
    no_double = equities[_OWNED if column == _OPPONENT_OWNS else column]
    return float(-max(no_double, min(2 * equities[_OPPONENT_OWNS], 1)))


@kernel
def scores_of(equities: Floats) -> Doubles:
    """[CubeColumn, nodes]"""
    scores = np.empty((_COLUMNS, len(equities)))
    for node in range(len(equities)):
        for column in range(_COLUMNS):
            scores[column, node] = _score(equities[node], column)
    return scores


@kernel
def _sweep(nodes: Nodes, successors: tuple[Nodes, ...], weights: Doubles, scores: Doubles, equities: Floats) -> float:
    """Returns the largest change of a score."""
    change, means = 0.0, np.empty(_COLUMNS)
    for i, node in enumerate(nodes):
        for column in range(_COLUMNS):
            moves, mean = successors[column], 0.0
            for event, weight in enumerate(weights):
                mean += weight * scores[column, np.uint32(moves[i, event])]
            means[column] = equities[node, column] = mean
        for column in range(_COLUMNS):
            score = _score(means, column)
            change, scores[column, node] = max(change, abs(score - scores[column, node])), score
    return change
