"""What the commands do, as typed functions. Each joins a piece of work to its folder and its reporting."""

from rlgames.api.matches import evaluate
from rlgames.api.training import resume, train
from rlgames.evaluation.settings import EvaluateSettings
from rlgames.models.settings import ModelSettings
from rlgames.training.settings import EvalSettings, OptimSettings, TdSettings, TrainSettings

__all__ = [
    "EvalSettings",
    "EvaluateSettings",
    "ModelSettings",
    "OptimSettings",
    "TdSettings",
    "TrainSettings",
    "evaluate",
    "resume",
    "train",
]
