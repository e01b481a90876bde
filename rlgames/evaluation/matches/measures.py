"""Moved to `rlgames.evaluation.matches.results`."""

from rlgames.evaluation.matches.results import PairValues as PairValues
from rlgames.evaluation.matches.results import money_cubes as money_cubes
from rlgames.evaluation.matches.results import points_a_game as points_a_game
from rlgames.evaluation.matches.results import raw_spread as raw_spread
