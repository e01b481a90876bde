"""A network held to the solution of its game."""

from typing import NamedTuple

import numpy as np

from rlgames.arrays import Floats
from rlgames.evaluation.matches.exact import ByPlayer, Flow, NodeMover, by_scores, flow_between
from rlgames.games.contract import Game
from rlgames.models.evaluator import Evaluator
from rlgames.parallel import map_chunks, ranges
from rlgames.players import Player
from rlgames.players.loaded import LoadedPlayers
from rlgames.search.graph import graph
from rlgames.training.algorithms import Algorithm, algorithm_class
from rlgames.training.settings import TrainSettings

_QUICKLY_SOLVED = 10**6  # nodes
_NODES_AT_ONCE = 16_384


class ExactFigures(NamedTuple):
    """See `ExactPoint`."""

    loss: float
    value_error: float | None = None
    value_error_anywhere: float | None = None
    endless: float = 0.0
    loss_from_openings: float | None = None


def is_small(game: Game) -> bool:
    """Whether it is solved, and a network held to that, in seconds."""
    return game.numbering is not None and game.numbering.size <= _QUICKLY_SOLVED


def wants_truth(settings: TrainSettings, game: Game) -> bool:
    """Unless it is asked, a run passes over a large game, and an algorithm that may choose its moves at random."""
    if settings.eval.exact is not None:
        return settings.eval.exact
    has_odds = not game.has_dice or game.probabilities is not None
    has_values = algorithm_class(settings).choose is Algorithm.choose
    return is_small(game) and has_odds and has_values and bool(settings.eval.opponents)


def truth_of(loaded: LoadedPlayers, learner: Player, threads: int, random_turns: int = 0) -> ExactFigures:
    """`learner` plays `loaded.learner`. A value network is quicker to follow as a table of all its values."""
    game, network, solution = loaded.game, loaded.learner, loaded.table.solution
    perfect, live = by_scores(game, solution.scores, threads), graph(game).live
    ours: NodeMover = ByPlayer(loaded, learner, threads)
    scores = solution.scores.copy()  # whose finished games are right for any player
    if isinstance(network, Evaluator):
        scores[live] = _equities(network, threads)
        ours = ours if network.has_policy else by_scores(game, scores, threads)
    flow = flow_between(game, (ours, perfect))
    truth = ExactFigures(_loss(game, flow), endless=flow.endless)
    if random_turns and not game.has_dice:
        varied = flow_between(game, (ours, perfect), random_turns=random_turns)
        truth = truth._replace(loss_from_openings=_loss(game, varied))
    if not isinstance(network, Evaluator):
        return truth
    errors = np.square(scores[live] - (solution.outcomes @ game.outcomes.points)[live], dtype=np.float64)
    in_play = np.average(errors, weights=flow.visits[live])
    return truth._replace(value_error=float(in_play**0.5), value_error_anywhere=float(errors.mean() ** 0.5))


def _loss(game: Game, flow: Flow) -> float:
    return 0.0 - flow.estimate(game.outcomes.points).mean  # and never -0.0


def _equities(network: Evaluator, threads: int) -> Floats:
    """Of all the nodes where the game goes on."""
    game, live = network.game, graph(network.game).live

    def of_part(part: range) -> Floats:
        return network.outcomes(graph(game).states_of(live[part.start : part.stop])) @ game.outcomes.points

    return np.concatenate(list(map_chunks(of_part, ranges(len(live), _NODES_AT_ONCE), threads)))
