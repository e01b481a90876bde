"""Moved to `rlgames.players.simple`."""

from rlgames.players.simple import RandomAgent as RandomAgent
