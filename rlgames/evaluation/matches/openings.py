"""The random moves that open each pair of games, where nothing else would make the pairs differ."""

import math
from collections.abc import Iterable
from functools import cache

import numpy as np

from rlgames.arrays import States
from rlgames.games.batch import batch, bits_by_number
from rlgames.games.contract import Game
from rlgames.games.turns import Deal, Turn, play_turns
from rlgames.players.player import Player

_LONGEST = 6  # turns. More would leave too many games decided before the players begin
_SHARE = 1 / 3  # of the turns of a random game
_TRIAL_GAMES, _TRIAL_TURNS = 256, 64


def uses_chance(player: Player) -> bool:
    """Whether it is known to vary its moves without dice. A search that a network guides draws lots only for ties."""
    return player.samples and not player.checkpoints


def opening_turns(
    game: Game, given: int | None, pairings: Iterable[tuple[Player, Player]], has_starts: bool = False
) -> int:
    """The number of random moves that open every pair of all these pairings, so that their results can be compared.

    Unless it is `given`, there are none if dice or a player make the games of each pairing differ, or if they
    start from given positions.
    """
    if given is not None:
        return given
    if (
        has_starts
        or game.has_dice
        or all(uses_chance(player) or uses_chance(opponent) for player, opponent in pairings)
    ):
        return 0
    return _usual_opening(game)


@cache
def _usual_opening(game: Game) -> int:
    """A third of the mean length of a random game, up to a limit: 3 turns in tic-tac-toe, and 6 in Connect Four."""
    rules, keys = batch(game), bits_by_number(0, np.arange(_TRIAL_GAMES))

    def play(turn: Turn, _: int) -> States:
        states = turn.states.copy()
        rules.advance(states, turn.chances, rules.random_moves(states, turn.chances, turn.keys))
        return states

    lengths = play_turns(game, Deal(np.tile(game.start, (len(keys), 1)), keys, keys), play, _TRIAL_TURNS).turns
    return min(math.ceil(_SHARE * lengths.mean()), _LONGEST)
