"""What the commands do, as typed functions. Each joins a piece of work to its folder and its reporting."""

from rlgames.api.matches import compare, evaluate, resume_comparison
from rlgames.api.positions import analyze, grade
from rlgames.api.training import resume, train
from rlgames.evaluation.settings import AnalyzeSettings, CompareSettings, EvaluateSettings, GradeSettings
from rlgames.models.settings import ModelSettings
from rlgames.training.settings import EvalSettings, OptimSettings, TdSettings, TrainSettings

__all__ = [
    "AnalyzeSettings",
    "CompareSettings",
    "EvalSettings",
    "EvaluateSettings",
    "GradeSettings",
    "ModelSettings",
    "OptimSettings",
    "TdSettings",
    "TrainSettings",
    "analyze",
    "compare",
    "evaluate",
    "grade",
    "resume",
    "resume_comparison",
    "train",
]
