"""The moves of `lookahead`, from tables. Asking the player itself about every position would take hours."""

import numpy as np

from rlgames.evaluation.matches.exact import ByPlayer, NodeMover, by_scores, flow_between
from rlgames.games.batch import batch
from rlgames.games.options import Options
from rlgames.players import Lookahead
from rlgames.players.loaded import LoadedPlayers
from rlgames.search.graph import Nodes, graph

_CHECKED_NODES = 100


def _mover(loaded: LoadedPlayers, player: Lookahead) -> NodeMover:
    game, nodes = loaded.game, graph(loaded.game)
    live, values = nodes.live, loaded.table.solution.scores.copy()
    values[live] = game.outcomes.equity(loaded.evaluators[player.checkpoint].outcomes(nodes.states_of(live)))
    nodes.follow(live, values, replies := np.empty((len(live), game.events), np.int32))
    searched = values.astype(np.float64)
    for _ in range(player.plies):
        searched[live] = -searched[replies] @ game.probabilities_on(1)

    def move(asked: Nodes, out: Nodes) -> None:
        positions = np.repeat(batch(game).positions_after(nodes.states_of(asked)), game.events, axis=0)
        options = Options.of(game, positions, np.tile(np.arange(game.events), len(asked)))
        reached = nodes.nodes_of(options.afterstates)
        ranks = np.lexsort((-values[reached], options.owners)).argsort() - options.starts[options.owners]
        scores = np.where(ranks < player.candidates, searched[reached], -np.inf)
        out[:] = reached[options.rows(options.best(scores))].reshape(out.shape)

    return move


def against_perfect(loaded: LoadedPlayers, player: Lookahead) -> tuple[float, float]:
    """Its exact ppg, and the share of some sampled decisions in which the real player makes the tables' move."""
    game, mover = loaded.game, _mover(loaded, player)
    flow = flow_between(game, (mover, by_scores(game, loaded.table.solution.scores, 1)))
    odds = flow.visits / flow.visits.sum()
    sample = np.random.default_rng(0).choice(len(odds), _CHECKED_NODES, p=odds).astype(np.int32)
    ours, theirs = np.empty((2, len(sample), game.events), np.int32)
    mover(sample, ours)
    ByPlayer(loaded, player, 1)(sample, theirs)
    return flow.estimate(game.outcomes.points).mean, float((ours == theirs).mean())
