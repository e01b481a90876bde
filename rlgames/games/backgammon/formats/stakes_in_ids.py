"""Moved to `rlgames.games.backgammon.formats.identifiers`."""

from rlgames.games.backgammon.formats.identifiers import read_stakes as read_stakes
from rlgames.games.backgammon.formats.identifiers import xgid_with_stakes as xgid_with_stakes
