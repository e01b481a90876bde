"""Moved to `rlgames.players.network`."""

from rlgames.players.network import PerfectAgent as PerfectAgent
