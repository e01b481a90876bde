"""Moved to `rlgames.players.simple`."""

from rlgames.players.simple import PolicyAgent as PolicyAgent
