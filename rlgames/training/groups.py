"""Training runs, grouped by the settings in which they differ, with intervals over their seeds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from rlgames.arrays import Doubles
from rlgames.stats import mean_estimate

MEASURES = {"win_rate": (0, 1), "ppg": (-3, 3)}  # with their limits
_BUDGETS = ("games", "minutes")


@dataclass(frozen=True)
class Run:
    """A finished run, with one point for each of its matches against one opponent."""

    folder: Path
    seed: int
    settings: dict[str, Any]  # by dotted key, without the seed
    curves: dict[str, Doubles]  # games, cpu_seconds and the MEASURES


@dataclass(frozen=True)
class Group:
    settings: dict[str, Any]  # those in which the groups differ
    runs: list[Run]

    @property
    def label(self) -> str:
        shown = {key: value for key, value in self.settings.items() if value is not None or key not in _BUDGETS}
        words = (f"{key}={'null' if value is None else value}".replace(", ", ",") for key, value in shown.items())
        return " ".join(words) or "all runs"

    def points(self) -> list[dict[str, Any]]:
        """The mean over seeds at each match, with Student's interval, which is NaN for a single seed.

        With a budget in games, those are the matches that all runs played. Runs with a budget in minutes play theirs
        at different times, so they are interpolated at equal shares of their games. The last point is exact.
        """
        shares = [run.curves["games"] / run.curves["games"][-1] for run in self.runs]
        grid = reduce(np.intersect1d, shares) if self.runs[0].settings.get("games") else min(shares, key=len)
        values = {
            name: np.array([np.interp(grid, own, run.curves[name]) for own, run in zip(shares, self.runs, strict=True)])
            for name in self.runs[0].curves
        }
        points = []
        for i in range(len(grid)):
            point = {"group": self.label, **self.settings, "seeds": len(self.runs)}
            point |= {name: float(values[name][:, i].mean()) for name in ("games", "cpu_seconds")}
            for name, limits in MEASURES.items():
                estimate = mean_estimate(values[name][:, i], *limits)
                low, high = (estimate.low, estimate.high) if len(self.runs) > 1 else (np.nan, np.nan)
                point |= {name: estimate.mean, f"{name}_low": low, f"{name}_high": high}
            points.append(point)
        return points


def group_runs(runs: Sequence[Run]) -> tuple[list[Group], list[Run]]:
    """The groups, and the runs that are left out since a later one has the same settings and seed."""
    keys = {key: None for run in runs for key in run.settings}
    differing = [key for key in keys if len({repr(run.settings.get(key)) for run in runs}) > 1]
    grouped: dict[str, dict[int, Run]] = defaultdict(dict)
    repeated = []
    for run in runs:
        by_seed = grouped[repr([run.settings.get(key) for key in differing])]
        repeated += [by_seed[run.seed]] if run.seed in by_seed else []
        by_seed[run.seed] = run
    members = [list(by_seed.values()) for by_seed in grouped.values()]
    return [Group({key: runs[0].settings.get(key) for key in differing}, runs) for runs in members], repeated
