"""Groups of training runs as a table and a figure."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from rlgames.folders import write_atomically
from rlgames.reporting.files import csv_text, escaped, markdown, new_figure, png
from rlgames.reporting.terminal import Terminal, percent, points
from rlgames.stats import Estimate

Curve: TypeAlias = Sequence[dict[str, Any]]  # as `Group.points` gives it
_LABEL_WIDTH = 110


def report_groups(terminal: Terminal, folder: Path, curves: Sequence[Curve], opponent: str, notes: list[str]) -> None:
    table = [_line(curve[-1]) for curve in curves]
    notes = [f"The last match of each run, against {opponent}. Brackets hold 95% intervals over seeds.", *notes]
    terminal.table(list(table[0]), [list(line.values()) for line in table])
    terminal.say("\n".join(notes))
    write_atomically(folder / "table.md", "\n\n".join([markdown(table), *map(escaped, notes)]) + "\n")
    write_atomically(folder / "table.csv", csv_text([curve[-1] for curve in curves]))
    write_atomically(folder / "curves.csv", csv_text([point for curve in curves for point in curve]))
    write_atomically(folder / "curves.png", _plot(curves, opponent))


def _line(end: dict[str, Any]) -> dict[str, str]:
    wins, ppg = (Estimate(end[name], end[f"{name}_low"], end[f"{name}_high"]) for name in ("win_rate", "ppg"))
    return {
        "settings": end["group"],
        "seeds": str(end["seeds"]),
        "games": f"{end['games']:,.0f}",
        "CPU s": f"{end['cpu_seconds']:,.1f}",
        "wins": percent(wins) if end["seeds"] > 1 else f"{wins.mean:.1%} (one seed)",
        "ppg": points(ppg) if end["seeds"] > 1 else f"{ppg.mean:+.3f} (one seed)",
    }


def _plot(curves: Sequence[Curve], opponent: str) -> bytes:
    labels = [textwrap.fill(curve[0]["group"], _LABEL_WIDTH) for curve in curves]
    figure = new_figure(10, 4 + 0.25 * sum(label.count("\n") + 1 for label in labels))
    panels, marks = figure.subplots(1, 2, sharey=True), []
    for axes, across, name in zip(panels, ("games", "cpu_seconds"), ("self-play games", "CPU seconds"), strict=True):
        for number, curve in enumerate(curves):
            x, mean, low, high = ([point[key] for point in curve] for key in (across, "ppg", "ppg_low", "ppg_high"))
            marks += axes.plot(x, mean, marker=".", linestyle=("-", "--", ":")[number // 10 % 3])
            axes.fill_between(x, low, high, color=marks[-1].get_color(), alpha=0.15, linewidth=0)
        axes.set_xlabel(name)
        axes.grid(alpha=0.3)
    panels[0].xaxis.set_major_formatter("{x:,.0f}")
    panels[0].locator_params("x", nbins=6)
    panels[0].set_ylabel("points per game, with 95% interval over seeds")
    trained = np.array([point["ppg"] for curve in curves for point in curve if point["games"]])
    ends = [curve[-1][key] for curve in curves for key in ("ppg_low", "ppg_high") if curve[-1]["seeds"] > 1]
    trained = np.append(trained, ends)
    margin = max(0.2 * np.ptp(trained), 0.1)  # the untrained network would take most of the scale
    panels[0].set_ylim(trained.min() - margin, trained.max() + margin)
    return png(figure, f"Against {opponent}", marks[: len(curves)], labels, "outside lower center")
