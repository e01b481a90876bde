"""What training tells its listeners."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

from rlgames.evaluation.summary import MatchResult
from rlgames.training.history import Parent, PastMatch


@dataclass(frozen=True)
class Started:
    resumed: bool
    games: int
    spent: float  # the share of the budget
    device: str
    evaluator: str
    threads: int
    parent: Parent | None
    edited_code: tuple[str, ...]  # the own code whose file has changed since the run was last saved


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


@dataclass(frozen=True)
class Collapsed:
    games: int
    message: str  # what shows it, and what to try


Report: TypeAlias = Started | Learned | Evaluated | Collapsed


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
    code: str | None  # a fingerprint of the files of any own model or optimiser; one for each version, joined by +
    checkpoint: str
    folder: str
    cut_off: int = 0  # games of self-play that reached the turn limit
    collapse: str | None = None  # if the network is broken: what shows it, and what to try
    parent: Parent | None = None  # of a run from `init`. Its games and CPU time are not in those above
    opponents: dict[str, dict[str, Any]] = field(default_factory=dict)  # by label: the settings it was played with
    matches: list[PastMatch] = field(default_factory=list)
