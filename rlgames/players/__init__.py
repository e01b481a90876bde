"""Descriptions of players. They import their heavy machinery only when they are opened."""

from rlgames.players.catalogue import Gnubg, Network, Own, Perfect, Pubeval, Random, Sage
from rlgames.players.player import Player
from rlgames.players.searching import Lookahead, Rollout
from rlgames.players.simulating import Mcts, MonteCarlo

__all__ = [
    "Gnubg",
    "Lookahead",
    "Mcts",
    "MonteCarlo",
    "Network",
    "Own",
    "Perfect",
    "Player",
    "Pubeval",
    "Random",
    "Rollout",
    "Sage",
]
