"""Moved to `rlgames.api.series`."""

from rlgames.api.series import compare as compare
from rlgames.api.series import resume_comparison as resume_comparison
