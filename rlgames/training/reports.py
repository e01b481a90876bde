"""What training tells its listeners."""

from dataclasses import dataclass
from typing import Any, TypeAlias

from rlgames.evaluation.summary import MatchResult


@dataclass(frozen=True)
class Started:
    resumed: bool
    games: int
    spent: float  # the share of the budget
    device: str
    evaluator: str
    threads: int


@dataclass(frozen=True)
class Learned:
    """The rounds since the last such report."""

    games: int
    spent: float
    loss: float
    learning_rate: float
    lam: float
    games_per_second: float  # of wall time, evaluation aside
    cpu_seconds: float  # since the run began
    wall_seconds: float


@dataclass(frozen=True)
class Evaluated:
    games: int
    opponent: str
    result: MatchResult


Report: TypeAlias = Started | Learned | Evaluated


@dataclass(frozen=True)
class TrainResult:
    finished: bool  # False if it was stopped before its budget was spent
    games: int
    cpu_seconds: float
    wall_seconds: float
    eval_cpu_seconds: float
    eval_wall_seconds: float
    evaluations: dict[str, Any]
    device: str
    evaluator: str
    threads: int
    code: str | None  # a fingerprint of the files of any own model or optimiser
    checkpoint: str
    folder: str
    cut_off: int = 0  # games of self-play that reached the turn limit
