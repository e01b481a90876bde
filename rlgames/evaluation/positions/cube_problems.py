"""Moved to `rlgames.evaluation.positions.problems`."""

from rlgames.evaluation.positions.problems import cube_problem as cube_problem
