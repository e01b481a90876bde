"""Moved to `rlgames.evaluation.series.journal`."""

from rlgames.evaluation.series.journal import Entry as Entry
