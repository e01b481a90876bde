"""`report`: finished training runs, grouped by their settings."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from rlgames.errors import InputError
from rlgames.folders import new_run
from rlgames.reporting.group_notes import notes_on, what_to_run
from rlgames.reporting.groups import CURVES, GroupReport
from rlgames.reporting.settings import ReportSettings
from rlgames.reporting.terminal import Terminal
from rlgames.storage.baseline import find_baseline
from rlgames.storage.finished_runs import read_run, training_folders, usual_opponent
from rlgames.storage.run_groups import group_runs

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


@dataclass(frozen=True)
class ReportResult:
    table: "DataFrame"  # one row for each group of runs, at their end
    curves: "DataFrame"  # the same columns, at every match
    left_out: dict[str, str]  # the cause, by folder
    figure: Path
    notes: tuple[str, ...]  # the sentences under the table: what was measured, weighed and kept apart
    seeds: "DataFrame"  # one row for each run, at its end
    folder: str
    plot: "Callable[[], Figure]" = field(repr=False)  # gives the figure as matplotlib's own object


def report(settings: ReportSettings, *, quiet: bool = False) -> ReportResult:
    """Turn the training runs in and below some folders into a table and learning curves."""
    from pandas import DataFrame  # slow to import

    runs, left_out, folders = [], {}, training_folders(settings.folders)
    against = settings.against or usual_opponent(folders)
    for run_folder in folders:
        try:
            runs.append(read_run(run_folder, against))
        except InputError as error:
            left_out[str(run_folder)] = str(error)
    if not runs:
        raise InputError("no run can be reported: " + "; ".join(f"{name}: {why}" for name, why in left_out.items()))
    groups, repeated = group_runs(runs)
    left_out |= {str(run.folder): "a later folder has the same settings and seed" for run in repeated}
    baseline, terminal = find_baseline(groups, settings.baseline), Terminal(quiet)
    found = GroupReport(groups, baseline, settings.target, against)
    notes = notes_on(groups, baseline, against, left_out) + what_to_run(groups, baseline, settings)
    with new_run("report", settings.out, settings.to_dict() | {"against": against}) as folder:
        found.write_and_show(terminal, folder, notes)
        terminal.say(f"Saved in {folder}")
    table, curves, seeds = map(DataFrame, (found.ends, found.points, found.seeds))
    return ReportResult(table, curves, left_out, folder / CURVES, tuple(notes), seeds, str(folder), found.figure)
