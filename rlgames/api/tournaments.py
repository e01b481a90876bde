"""Moved to `rlgames.api.series`."""

from rlgames.api.series import resume_tournament as resume_tournament
from rlgames.api.series import tournament as tournament
