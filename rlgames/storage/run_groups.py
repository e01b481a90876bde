"""Training runs, grouped by the settings in which they differ, with intervals over their seeds."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np

from rlgames.evaluation.history import Parent
from rlgames.own_code import is_own
from rlgames.stats import Estimate, pooled_estimate
from rlgames.storage.finished_runs import FinishedRun
from rlgames.storage.metrics import Metric, Point, at_equal_shares
from rlgames.training.resolve import BUDGETS
from rlgames.training.unused_keys import LAMBDA

_HIDDEN_IF_NULL = (*BUDGETS, "init_weights", "extended_after")
_NO_PARENT = Parent(None, 0, 0.0)


def families(runs: Sequence[FinishedRun], beside: Sequence[FinishedRun] = ()) -> list[list[FinishedRun]]:
    """The runs as independent samples of training: those that go on from one earlier run are a single sample.

    An ancestor that all of `runs` and `beside` have is given, and its luck is no part of a difference between them.
    """
    shared = 0
    for generation in zip(*(run.ancestors for run in (*runs, *beside)), strict=False):
        if len(set(generation)) > 1:
            break
        shared += 1
    by_founder: dict[object, list[FinishedRun]] = defaultdict(list)
    for run in runs:
        by_founder[(*run.ancestors, id(run))[shared]].append(run)
    return list(by_founder.values())


def family_results(points: Sequence[Sequence[Point]], column: str) -> tuple[list[Estimate], list[int]]:
    """From each family's points: its mean of one column with the noise of those measurements, and its weight."""
    estimates = []
    for family in points:
        means, lows, highs = np.array([astuple(point.values[column]) for point in family]).T
        shares = np.array([point.weight for point in family]) / sum(point.weight for point in family)
        mean = float(shares @ means)
        below, above = (float(np.linalg.norm(shares * (ends - means))) for ends in (lows, highs))
        estimates.append(Estimate(mean, mean - below, mean + above) if family[1:] else family[0].values[column])
    return estimates, [sum(point.weight for point in family) for family in points]


def _over_seeds(by_family: Sequence[Sequence[Point]], metric: Metric) -> Estimate:
    """The mean of some runs' measurements. With one seed of a figure that has no interval, the ends are NaN."""
    estimates, weights = family_results(by_family, metric.column)
    if len(estimates) == 1 and not estimates[0].margin:
        return Estimate(estimates[0].mean, math.nan, math.nan)
    if not metric.is_graded:
        return pooled_estimate(estimates, weights, *metric.limits)
    # All seeds answer the same positions, so more seeds do not lessen the noise of having chosen those.
    own = [point.values[metric.column] for family in by_family for point in family]
    bare = [Estimate(each.mean, each.mean, each.mean) for each in estimates]
    seeds = pooled_estimate(bare, weights, -math.inf, math.inf)
    below = math.hypot(seeds.margin, fmean(each.mean - each.low for each in own))
    above = math.hypot(seeds.margin, fmean(each.high - each.mean for each in own))
    return Estimate(seeds.mean, max(seeds.mean - below, metric.limits[0]), min(seeds.mean + above, metric.limits[1]))


def shown_value(value: Any) -> str:
    """A setting as it is typed."""
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return (f"{value:.6g}" if isinstance(value, float) and len(str(value)) > 12 else str(value)).replace(", ", ",")


@dataclass(frozen=True)
class Group:
    """Runs that differ only in their seed."""

    settings: dict[str, Any]  # those in which the groups differ, without any that its runs ignore
    runs: list[FinishedRun]
    named_by: tuple[str, ...] | None = None  # the keys in its label. None is all of `settings`
    name: str | None = None  # a tag or the user's own label, which comes before those

    @property
    def metric(self) -> Metric:
        return self.runs[0].metric

    @property
    def label(self) -> str:
        return self.label_without(()) or "all runs"

    def label_without(self, left_out: Sequence[str]) -> str:
        keys = [key for key in (self.settings if self.named_by is None else self.named_by) if key not in left_out]
        shown = {key: self.settings[key] for key in keys if key in self.settings}
        telling = {key: value for key, value in shown.items() if value is not None or key not in _HIDDEN_IF_NULL}
        words = (f"{key}={shown_value(value)}" for key, value in (telling if telling or self.name else shown).items())
        return " ".join(filter(None, [self.name, *words]))

    @property
    def is_interpolated(self) -> bool:
        """Whether its seeds logged a curve after different numbers of games, as they do with a budget in time."""
        return self.metric.is_only_logged and len({tuple(point.step for point in run.curve) for run in self.runs}) > 1

    def points(self) -> list[dict[str, Any]]:
        """Its curve: a record for each place at which any run was measured, and one for their last measurements."""
        by_place: dict[object, dict[object, tuple[FinishedRun, Point]]] = defaultdict(dict)
        fewest, is_interpolated = min(len(run.curve) for run in self.runs), self.is_interpolated
        for run in self.runs:
            for point in (at_equal_shares(run.curve, fewest) if is_interpolated else run.curve)[:-1]:
                by_place[run.place_of(point)][run.origin_of(point)] = run, point
        earlier = [self._record(list(measured.values())) for measured in by_place.values()]
        last = self._record([(run, run.curve[-1]) for run in self.runs])
        return [*sorted(earlier, key=lambda point: point["games"]), last]

    def seed_ends(self) -> list[dict[str, Any]]:
        """Each run's own last record, with its `seed` and `folder`."""
        return [
            {"group": self.label, "seed": run.seed, "folder": str(run.folder)} | self._record([(run, run.curve[-1])])
            for run in sorted(self.runs, key=lambda run: run.seed)
        ]

    def _record(self, measured: list[tuple[FinishedRun, Point]]) -> dict[str, Any]:
        """The mean of one point from each of some runs."""
        point_of, first = {id(run): point for run, point in measured}, self.runs[0]
        by_family = [[point_of[id(run)] for run in family] for family in families([run for run, _ in measured])]
        points = list(point_of.values())
        weights = [point.weight for point in points]
        record: dict[str, Any] = {"group": self.label, **self.settings, "seeds": len(points)}
        record["games"] = fmean([point.step for point in points], weights)
        record["cpu_seconds"] = fmean([point.cpu_seconds for point in points], weights)
        record["parameters"] = next((run.parameters for run in self.runs if run.parameters), None)
        for metric in self.metric.with_columns_beside(first.max_points):
            record |= _over_seeds(by_family, metric).columns(metric.column)
        values = [run.value_of(point) for run, point in measured]
        record |= {f"{self.metric.column}_min": min(values), f"{self.metric.column}_max": max(values)}
        parent = first.history.parent or _NO_PARENT  # the runs of a group have one parent, and one schedule
        for name in ("games", "cpu_seconds"):
            inherited = getattr(parent, name)
            record[f"init_{name}"] = inherited
            record[f"total_{name}"] = None if inherited is None else inherited + record[name]
        has_lambda = "td.lam" not in first.ignored
        record |= {key: value if has_lambda or "lam" not in key else None for key, value in first.schedules.items()}
        return record | ({"match_games": sum(weights)} if self.metric.is_of_matches else {})


def total(record: dict[str, Any], name: str) -> float:
    """A record's `games` or `cpu_seconds`, with those behind `init` if they are known."""
    return float(record[f"total_{name}"] or record[name])


def group_runs(runs: Sequence[FinishedRun]) -> tuple[list[Group], list[FinishedRun]]:
    """The groups, and the runs that are left out since a later one has the same settings and seed."""
    runs = [replace(run, ignored=run.ignored.union(LAMBDA)) if _shows_no_lambda(run, runs) else run for run in runs]
    differing = _differing(runs)
    grouped: dict[str, dict[int, FinishedRun]] = defaultdict(dict)
    repeated = []
    for run in runs:
        by_seed = grouped[repr([(key, run.keys.get(key)) for key in differing if key not in run.ignored])]
        repeated += [by_seed[run.seed]] if run.seed in by_seed else []
        by_seed[run.seed] = run
    groups = []
    for members in (list(by_seed.values()) for by_seed in grouped.values()):
        keys, ignored = members[0].keys, members[0].ignored
        groups.append(Group({key: keys.get(key) for key in differing if key not in ignored}, members))
    return groups, repeated


def _shows_no_lambda(run: FinishedRun, runs: Sequence[FinishedRun]) -> bool:
    """Nothing tells whether an own algorithm has a λ. It is taken to have one only if its runs differ in that."""
    if not is_own(algorithm := run.keys.get("algorithm", "")):
        return False
    return not set(LAMBDA) & set(_differing([other for other in runs if other.keys["algorithm"] == algorithm]))


def _differing(runs: Sequence[FinishedRun]) -> list[str]:
    keys = {key: None for run in runs for key in run.keys}
    return [key for key in keys if len({repr(run.keys.get(key)) for run in runs if key not in run.ignored}) > 1]
