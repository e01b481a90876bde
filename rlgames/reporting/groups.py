"""Groups of training runs as tables and files."""

from collections.abc import Callable, Sequence
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlgames.folders import write_atomically
from rlgames.reporting.curve_figures import course, curves_figure, total
from rlgames.reporting.figures import save_figure
from rlgames.reporting.tables import Table, csv_text, without_empty_columns, write_tables
from rlgames.reporting.terminal import Terminal, count_cell, percent, points
from rlgames.stats import Estimate
from rlgames.storage.baseline import MOST_SEEDS, difference_columns, rests_on_one_seed, target_columns
from rlgames.storage.run_groups import Group

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CURVES = "curves.png"
Record = dict[str, Any]


class GroupReport:
    """The records of a report: `ends` has one for each group, `points` one for each match, and `seeds` for each run."""

    def __init__(self, groups: Sequence[Group], baseline: Group, target: float, opponent: str) -> None:
        self._curves = [group.points() for group in groups]
        self._seed_curves = [group.seed_curves() for group in groups]
        self._opponent = opponent
        # Bands that lie apart read as a verdict. A run that stands alone has that of its matches.
        self._have_bands = [len(groups) == 1 or not rests_on_one_seed(group, groups) for group in groups]
        self.points = [point for curve in self._curves for point in curve]
        self.ends = [
            curve[-1] | difference_columns(group, baseline) | target_columns(group.runs, target)
            for group, curve in zip(groups, self._curves, strict=True)
        ]
        runs = {str(run.folder): run for group in groups for run in group.runs}
        lasts = (curve[-1] for seeds in self._seed_curves for curve in seeds)
        self.seeds = [last | target_columns([runs[last["folder"]]], target) for last in lasts]

    def figure(self) -> "Figure":
        return curves_figure(self._curves, self._seed_curves, self._have_bands, self._opponent)

    def write_and_show(self, terminal: Terminal, folder: Path, notes: list[str]) -> None:
        tables = [_table(self.ends, _result_cells), _table(self.ends, _training_cells)]
        if others := [end for end in self.ends if "baseline" in end]:
            tables.insert(1, _table(others, _difference_cells))
        if len(self.seeds) > len(self.ends):
            tables.append(_table(self.seeds, _seed_cells))
        write_tables(folder, tables, notes)
        for name, records in {"table": self.ends, "curves": self.points, "seeds": self.seeds}.items():
            write_atomically(folder / f"{name}.csv", csv_text([_without_nan(record) for record in records]))
        save_figure(self.figure(), folder / CURVES)
        for table in tables:
            terminal.lines(table, keys=1 + ("seed" in table[0]))
        terminal.say("\n".join(notes))


def _without_nan(record: Record) -> Record:
    """An empty cell stands for what is not known."""
    return {key: "" if isinstance(value, float) and isnan(value) else value for key, value in record.items()}


def _table(records: Sequence[Record], cells: Callable[[Record], dict[str, str]]) -> Table:
    return without_empty_columns([{"settings": record["group"], **cells(record)} for record in records])


def _estimate(record: Record, name: str) -> Estimate:
    return Estimate(record[name], record[f"{name}_low"], record[f"{name}_high"])


def _result_cells(end: Record) -> dict[str, str]:
    return {
        "seeds": str(end["seeds"]),
        "games": f"{total(end, 'games'):,.0f}",
        "CPU s": f"{total(end, 'cpu_seconds'):,.1f}",
        "wins": percent(_estimate(end, "win_rate")),
        "ppg": points(_estimate(end, "ppg")) + (" (one seed)" if end["seeds"] == 1 else ""),
    }


def _seed_cells(last: Record) -> dict[str, str]:
    cells = {"seed": str(last["seed"])} | _result_cells(last) | {"ppg": points(_estimate(last, "ppg"))}
    return cells | {"seeds": ""}


def _difference_cells(end: Record) -> dict[str, str]:
    if end["has_one_seed"]:
        difference, verdict = f"{end['difference']:+.3f}", "none: needs more seeds"
    else:
        difference = points(_estimate(end, "difference"))
        verdict = "within noise" if end["within_noise"] else "better" if end["difference"] > 0 else "worse"
    needed = end.get("seeds_needed", 0)
    seeds = f"over {MOST_SEEDS:,}" if needed > MOST_SEEDS else count_cell(needed)
    return {"ppg − the baseline's": difference, "verdict": verdict, "seeds needed (80% power)": seeds}


def _training_cells(end: Record) -> dict[str, str]:
    cells = {"λ": course(end, "lam"), "learning rate": course(end, "lr")}
    for name, heading, style in (("games", "games", ",.0f"), ("cpu_seconds", "CPU s", ",.1f")):
        key, reached = f"{name}_to_target", end["seeds_at_target"]
        if key not in end:
            text = f"reached by {reached} of {end['seeds']}" if reached else "not reached"
        elif f"{key}_low" in end:
            text = f"{end[key]:{style}} [{end[f'{key}_low']:{style}}, {end[f'{key}_high']:{style}}]"
        else:
            text = f"{end[key]:{style}} (no interval)"
        cells[f"{heading} to {end['target']:+g} ppg"] = text
    return cells
