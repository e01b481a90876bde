import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rlgames.errors import InputError
from rlgames.folders import CONFIG, RESULT, new_run, read_config
from rlgames.paths import user_path
from rlgames.reporting.events import read_scalars
from rlgames.reporting.groups import report_groups
from rlgames.reporting.terminal import Terminal
from rlgames.settings import flatten
from rlgames.training.groups import MEASURES, Run, group_runs
from rlgames.training.settings import ReportSettings, TrainSettings

if TYPE_CHECKING:
    from pandas import DataFrame

_CIRCUMSTANCES = ("device", "evaluator", "threads", "code")  # which tell runs apart, besides their settings
_PATHS = ("init", "model.encoding", "model.body", "optim.name")


@dataclass(frozen=True)
class ReportResult:
    table: "DataFrame"  # one row for each group of runs, at their end
    curves: "DataFrame"  # the same columns, at every match
    left_out: dict[str, str]  # the cause, by folder
    figure: Path


def report(settings: ReportSettings, *, quiet: bool = False) -> ReportResult:
    """Turn the training runs in and below some folders into a table and learning curves."""
    from pandas import DataFrame  # slow to import

    runs, left_out = [], {}
    for run_folder in _training_folders(settings.folders):
        try:
            runs.append(_read(run_folder, settings.against))
        except InputError as error:
            left_out[str(run_folder)] = str(error)
    if not runs:
        raise InputError("no run can be reported: " + "; ".join(f"{name}: {why}" for name, why in left_out.items()))
    groups, repeated = group_runs(runs)
    left_out |= {str(run.folder): "a later folder has the same settings and seed" for run in repeated}
    curves, terminal = [group.points() for group in groups], Terminal(quiet)
    with new_run("report", settings.out, settings.to_dict()) as folder:
        report_groups(terminal, folder, curves, settings.against, [f"Left out {n}: {w}." for n, w in left_out.items()])
        terminal.say(f"Saved in {folder}")
    table, every = DataFrame([curve[-1] for curve in curves]), DataFrame([point for c in curves for point in c])
    return ReportResult(table, every, left_out, folder / "curves.png")


def _training_folders(names: Iterable[str]) -> list[Path]:
    found: dict[Path, Path] = {}
    for name in names:
        if (root := user_path(name)).name == "multirun.yaml":  # as `SWEEP/*` gives it
            continue
        if not root.is_dir():
            raise InputError(f"folders: {name} is not a folder")
        runs = [path.parent for path in sorted(root.rglob(CONFIG)) if b"\ntd:" in b"\n" + path.read_bytes()]
        if not runs:
            raise InputError(f"folders: {name} holds no training run")
        found |= {run.resolve(): run for run in runs}
    return list(found.values())


def _read(folder: Path, opponent: str) -> Run:
    settings = TrainSettings.from_dict(read_config(folder))
    try:
        result = json.loads((folder / RESULT).read_bytes())
        finished, games, where = result["finished"], result["games"], {key: result[key] for key in _CIRCUMSTANCES}
    except (OSError, ValueError, KeyError, TypeError):
        finished = False
    if not finished:
        raise InputError("it has not finished")
    logged = read_scalars(folder)
    matches = {name: logged.get(f"eval/{opponent}/{name}", {}) for name in MEASURES}
    if opponent not in settings.eval.players or games not in matches["ppg"] or "time/cpu_seconds" not in logged:
        raise InputError(f"its log holds no final match against {opponent}")
    steps, clock = np.array(list(matches["ppg"]), float), {0: 0.0, **logged["time/cpu_seconds"]}
    curves = {"games": steps, "cpu_seconds": np.interp(steps, list(clock), list(clock.values()))}
    curves |= {name: np.array(list(values.values())) for name, values in matches.items()}
    keys = settings.learning() | where | flatten({"opponent": settings.eval.players[opponent].to_dict()})
    keys |= {key: keys[key].removeprefix("./").rstrip("/") for key in _PATHS if keys[key]}
    return Run(folder, keys.pop("seed"), keys, curves)
