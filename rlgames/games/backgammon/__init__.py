"""Backgammon without the cube."""

from rlgames.games.backgammon.game import GAME as GAME
from rlgames.games.backgammon.position import Move, Position

__all__ = ["Move", "Position"]
