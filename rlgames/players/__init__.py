"""Descriptions of players. They import their heavy machinery only when they are opened."""

from rlgames.players.catalogue import Network, Pubeval, Random
from rlgames.players.player import Player

__all__ = ["Network", "Player", "Pubeval", "Random"]
