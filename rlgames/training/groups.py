"""Training runs, grouped by the settings in which they differ, with intervals over their seeds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from rlgames.stats import pooled_estimate
from rlgames.training.history import History, Parent, PastMatch
from rlgames.training.schedules import lam_at, learning_rate_at
from rlgames.training.settings import TrainSettings

MEASURES = {"win_rate": (0, 1), "ppg": (-3, 3)}  # with their limits
_HIDDEN_IF_NULL = ("games", "minutes", "init_weights")
_NO_PARENT = Parent(None, 0, 0.0)


@dataclass(frozen=True)
class Run:
    """A finished run."""

    folder: Path
    settings: TrainSettings
    keys: dict[str, Any]  # all that can set it apart from another run but its seed, by dotted name
    history: History
    matches: list[PastMatch]  # against one opponent, in order
    cut_off: int = 0  # games of self-play


@dataclass(frozen=True)
class Group:
    settings: dict[str, Any]  # those in which the groups differ
    runs: list[Run]

    @property
    def label(self) -> str:
        shown = {key: value for key, value in self.settings.items() if value is not None or key not in _HIDDEN_IF_NULL}
        words = (f"{key}={'null' if value is None else value}".replace(", ", ",") for key, value in shown.items())
        return " ".join(words) or "all runs"

    def points(self) -> list[dict[str, Any]]:
        """One for each number of games after which any run played a match, and then one for the runs' last matches.

        Only with a budget in minutes do the last matches come after different numbers of games.
        """
        by_step = defaultdict(list)
        for run in self.runs:
            for match in run.matches[:-1]:
                by_step[match.step].append(match)
        last = [run.matches[-1] for run in self.runs]
        return [self._point(matches) for matches in [*(by_step[step] for step in sorted(by_step)), last]]

    def _point(self, matches: list[PastMatch]) -> dict[str, Any]:
        sizes = [match.games for match in matches]
        point: dict[str, Any] = {"group": self.label, **self.settings, "seeds": len(matches)}
        point["games"] = fmean([match.step for match in matches], sizes)
        point["cpu_seconds"] = fmean([match.cpu_seconds for match in matches], sizes)
        for name, limits in MEASURES.items():
            estimate = pooled_estimate([getattr(match, name) for match in matches], sizes, *limits)
            point |= {name: estimate.mean, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
        parent = self.runs[0].history.parent or _NO_PARENT  # the runs of a group have one parent, and one schedule
        for name in ("games", "cpu_seconds"):
            inherited = getattr(parent, name)
            point |= {
                f"init_{name}": inherited,
                f"total_{name}": None if inherited is None else inherited + point[name],
            }
        td, optim = self.runs[0].settings.td, self.runs[0].settings.optim
        for name, spent in (("start", 0), ("end", 1)):
            point |= {f"lam_{name}": lam_at(td, spent), f"lr_{name}": learning_rate_at(optim, spent)}
        return point | {"match_games": sum(sizes)}


def group_runs(runs: Sequence[Run]) -> tuple[list[Group], list[Run]]:
    """The groups, and the runs that are left out since a later one has the same settings and seed."""
    keys = {key: None for run in runs for key in run.keys}
    differing = [key for key in keys if len({repr(run.keys.get(key)) for run in runs}) > 1]
    grouped: dict[str, dict[int, Run]] = defaultdict(dict)
    repeated = []
    for run in runs:
        by_seed = grouped[repr([run.keys.get(key) for key in differing])]
        repeated += [by_seed[run.settings.seed]] if run.settings.seed in by_seed else []
        by_seed[run.settings.seed] = run
    members = [list(by_seed.values()) for by_seed in grouped.values()]
    return [Group({key: runs[0].keys.get(key) for key in differing}, runs) for runs in members], repeated
