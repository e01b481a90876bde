"""What the commands do, as typed functions. Each joins a piece of work to its folder and its reporting."""

from rlgames.api.labels import label, resume_labelling
from rlgames.api.playing import play
from rlgames.api.positions import analyze, grade
from rlgames.api.ranks import across_ranks
from rlgames.api.reports import report
from rlgames.api.reviews import resume_review, resume_review_or_fail, review, review_or_fail
from rlgames.api.series import compare, evaluate, resume_comparison, resume_match, resume_tournament, tournament
from rlgames.api.training import resume, train
from rlgames.evaluation.positions.label_settings import LabelSettings
from rlgames.evaluation.positions.settings import AnalyzeSettings, GradeSettings, ReviewSettings
from rlgames.evaluation.series.settings import CompareSettings, TournamentSettings
from rlgames.evaluation.settings import EvaluateSettings, PlaySettings
from rlgames.models.settings import ModelSettings
from rlgames.reporting.settings import ReportSettings
from rlgames.training.settings import EvalSettings, OptimSettings, TdSettings, TrainSettings

__all__ = [
    "AnalyzeSettings",
    "CompareSettings",
    "EvalSettings",
    "EvaluateSettings",
    "GradeSettings",
    "LabelSettings",
    "ModelSettings",
    "OptimSettings",
    "PlaySettings",
    "ReportSettings",
    "ReviewSettings",
    "TdSettings",
    "TournamentSettings",
    "TrainSettings",
    "across_ranks",
    "analyze",
    "compare",
    "evaluate",
    "grade",
    "label",
    "play",
    "report",
    "resume",
    "resume_comparison",
    "resume_labelling",
    "resume_match",
    "resume_review",
    "resume_review_or_fail",
    "resume_tournament",
    "review",
    "review_or_fail",
    "tournament",
    "train",
]
