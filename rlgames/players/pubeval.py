"""Moved to `rlgames.players.simple`."""

from rlgames.players.simple import PubevalAgent as PubevalAgent
