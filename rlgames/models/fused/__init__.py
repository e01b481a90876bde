"""The fused evaluator: backgammon's moves and a plain MLP, in one compiled kernel on the CPU."""

from rlgames.models.fused.evaluator import FusedEvaluator

__all__ = ["FusedEvaluator"]
