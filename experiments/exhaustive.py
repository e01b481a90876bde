"""Play a network against every line of play in a small game without dice."""

import numpy as np

from rlgames.games.batch import batch
from rlgames.games.contract import ONGOING
from rlgames.games.options import Options
from rlgames.search.trained import FrozenNetwork


def _chosen(network: FrozenNetwork, options: Options) -> np.ndarray:
    """The afterstates of its moves: by its policy, if it has one."""
    if not network.evaluator.has_policy:
        return network.best(options.states, options.events).after
    chances = network.policy(options.states)[options.owners, options.actions]
    return options.afterstates[options.rows(options.best(chances))]


def lost_lines(network: FrozenNetwork) -> int:
    """How many final positions it can be made to lose in, as first and as second player, with no search."""
    game, rules, lost = network.game, batch(network.game), 0
    for is_its_turn in (True, False):
        states = game.start[None].copy()
        while len(states):
            options = Options.of(game, states, np.zeros(len(states), np.int64))
            after = _chosen(network, options) if is_its_turn else options.afterstates
            states = np.unique(rules.positions_after(after), axis=0)
            results = rules.results(states)
            lost += 0 if is_its_turn else int((results > 0).sum())
            states, is_its_turn = states[results == ONGOING], not is_its_turn
    return lost
