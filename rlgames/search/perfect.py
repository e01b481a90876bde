"""Moved to `rlgames.search.tables`."""

from rlgames.search.tables import PerfectEvaluator as PerfectEvaluator
