"""Moved to `rlgames.evaluation.matches.play`."""

from rlgames.evaluation.matches.play import RESULTS as RESULTS
