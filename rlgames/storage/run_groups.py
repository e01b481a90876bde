"""Training runs, grouped by the settings in which they differ, with intervals over their seeds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from rlgames.evaluation.history import History, Parent, PastMatch
from rlgames.models.checkpoint import shipped_networks
from rlgames.stats import Estimate, pooled_estimate

_HIDDEN_IF_NULL = ("games", "minutes", "init_weights", "tag", "extended_after")
_NO_PARENT = Parent(None, 0, 0.0)


@dataclass(frozen=True)
class FinishedRun:
    """A training run that has spent its budget, as a report sees it."""

    folder: Path
    seed: int
    keys: dict[str, Any]  # all that can set it apart from another run but its seed, by dotted name
    history: History
    matches: list[PastMatch]  # against one opponent, in order
    cut_off: int = 0  # games of self-play
    max_points: int = 3  # that one of its games can be worth
    schedules: dict[str, float] = field(default_factory=dict)  # where λ and the learning rate start and end

    def place_of(self, match: PastMatch) -> tuple[int, int]:
        """What makes matches of different seeds one point: their stage, and their games or share of the minutes."""
        stage = sum(each.games < match.step for each in self.history.stages)
        return stage, match.point if match.point is not None and self.keys.get("minutes") else match.step

    def origin_of(self, match: PastMatch) -> object:
        """The stage or run that played this match. It is the same for runs that have inherited it from one run."""
        return next((stage for stage in self.history.stages if match.step <= stage.games), id(self))

    @property
    def ancestors(self) -> tuple[object, ...]:
        """The earlier trainings that it goes on from, oldest first. Each had a seed, whose luck this run inherits.

        A shipped network is not among them: it is the same for everyone, like any other setting.
        """
        parent, init = self.history.parent, self.keys.get("init")
        if parent is None or (init is not None and init in shipped_networks(self.keys["game"])):
            return tuple(self.history.stages)
        return parent.weights or init, *self.history.stages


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


def family_results(matches: Sequence[Sequence[PastMatch]], measure: str) -> tuple[list[Estimate], list[int]]:
    """From each family's matches: its mean `ppg` or `win_rate` with the noise of those matches, and its games."""
    estimates = []
    for family in matches:
        means, lows, highs = np.array([astuple(getattr(match, measure)) for match in family]).T
        shares = np.array([match.games for match in family]) / sum(match.games for match in family)
        mean = float(shares @ means)
        below, above = (float(np.linalg.norm(shares * (ends - means))) for ends in (lows, highs))
        estimates.append(Estimate(mean, mean - below, mean + above) if family[1:] else getattr(family[0], measure))
    return estimates, [sum(match.games for match in family) for family in matches]


@dataclass(frozen=True)
class Group:
    settings: dict[str, Any]  # those in which the groups differ
    runs: list[FinishedRun]
    named_by: tuple[str, ...] | None = None  # the keys in its label, if its tag makes the others needless

    @property
    def label(self) -> str:
        keys = [key for key in (self.settings if self.named_by is None else self.named_by) if key in self.runs[0].keys]
        keys = [key for key in keys if key != "tag" and (self.settings[key] is not None or key not in _HIDDEN_IF_NULL)]
        shown = {key: self.settings[key] for key in keys}
        words = (f"{key}={'null' if value is None else value}".replace(", ", ",") for key, value in shown.items())
        return " ".join(filter(None, [self.runs[0].keys.get("tag"), *words])) or "all runs"

    def points(self) -> list[dict[str, Any]]:
        """Its curve: a record for each place at which any run played a match, and one for their last matches."""
        by_place: dict[tuple[int, int], dict[object, tuple[FinishedRun, PastMatch]]] = defaultdict(dict)
        for run in self.runs:
            for match in run.matches[:-1]:
                by_place[run.place_of(match)][run.origin_of(match)] = run, match
        earlier = [self._point(list(played.values())) for played in by_place.values()]
        last = self._point([(run, run.matches[-1]) for run in self.runs])
        return [*sorted(earlier, key=lambda point: point["games"]), last]

    def seed_curves(self) -> list[list[dict[str, Any]]]:
        """Each run's own points, with its `seed` and `folder`."""
        curves = []
        for run in sorted(self.runs, key=lambda run: run.seed):
            name = {"group": self.label, "seed": run.seed, "folder": str(run.folder)}
            curves.append([name | self._point([(run, match)]) for match in run.matches])
        return curves

    def _point(self, played: list[tuple[FinishedRun, PastMatch]]) -> dict[str, Any]:
        """The mean of one match from each of some runs."""
        match_of = {id(run): match for run, match in played}
        by_family = [[match_of[id(run)] for run in family] for family in families([run for run, _ in played])]
        matches = list(match_of.values())
        sizes = [match.games for match in matches]
        point: dict[str, Any] = {"group": self.label, **self.settings, "seeds": len(matches)}
        point["games"] = fmean([match.step for match in matches], sizes)
        point["cpu_seconds"] = fmean([match.cpu_seconds for match in matches], sizes)
        most = self.runs[0].max_points
        for name, limits in (("win_rate", (0, 1)), ("ppg", (-most, most))):
            point |= pooled_estimate(*family_results(by_family, name), *limits).columns(name)
        parent = self.runs[0].history.parent or _NO_PARENT  # the runs of a group have one parent, and one schedule
        for name in ("games", "cpu_seconds"):
            inherited = getattr(parent, name)
            point[f"init_{name}"] = inherited
            point[f"total_{name}"] = None if inherited is None else inherited + point[name]
        return point | self.runs[0].schedules | {"match_games": sum(sizes)}


def group_runs(runs: Sequence[FinishedRun]) -> tuple[list[Group], list[FinishedRun]]:
    """The groups, and the runs that are left out since a later one has the same settings and seed."""
    differing = _differing(runs)
    grouped: dict[str, dict[int, FinishedRun]] = defaultdict(dict)
    repeated = []
    for run in runs:
        by_seed = grouped[repr([run.keys.get(key) for key in differing])]
        repeated += [by_seed[run.seed]] if run.seed in by_seed else []
        by_seed[run.seed] = run
    groups = []
    for members in (list(by_seed.values()) for by_seed in grouped.values()):
        keys, named_by = members[0].keys, None
        if keys.get("tag") is not None:
            named_by = tuple(_differing([run for run in runs if run.keys.get("tag") == keys["tag"]]))
        groups.append(Group({key: keys.get(key) for key in differing}, members, named_by))
    return groups, repeated


def _differing(runs: Sequence[FinishedRun]) -> list[str]:
    keys = {key: None for run in runs for key in run.keys}
    return [key for key in keys if len({repr(run.keys.get(key)) for run in runs}) > 1]
