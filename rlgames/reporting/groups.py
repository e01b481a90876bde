"""Groups of training runs as a table and a figure."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from rlgames.arrays import Doubles
from rlgames.folders import write_atomically
from rlgames.reporting.files import csv_text, escaped, markdown, new_figure, png
from rlgames.reporting.terminal import Terminal, percent, points
from rlgames.stats import Estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

Curve: TypeAlias = Sequence[dict[str, Any]]  # as `Group.points` gives it
_LABEL_WIDTH = 110


def report_groups(terminal: Terminal, folder: Path, curves: Sequence[Curve], opponent: str, notes: list[str]) -> None:
    table = [_line(curve[-1]) for curve in curves]
    write_atomically(folder / "table.md", "\n\n".join([markdown(table), *map(escaped, notes)]) + "\n")
    write_atomically(folder / "table.csv", csv_text([curve[-1] for curve in curves]))
    write_atomically(folder / "curves.csv", csv_text([point for curve in curves for point in curve]))
    write_atomically(folder / "curves.png", _plot(curves, opponent))
    terminal.table(list(table[0]), [list(line.values()) for line in table])
    terminal.say("\n".join(notes))


def _total(point: dict[str, Any], name: str) -> float:
    """Games or CPU seconds, with those behind `init` if they are known."""
    return float(point[f"total_{name}"] or point[name])


def _course(point: dict[str, Any], name: str) -> str:
    """Where a schedule starts and ends."""
    start, end = point[f"{name}_start"], point[f"{name}_end"]
    return f"{start:g}" if start == end else f"{start:g} to {end:g}"


def _legend(end: dict[str, Any]) -> str:
    """A group's name, with the course of each schedule whose start it names."""
    named = [(key, name) for key, name in (("td.lam", "lam"), ("optim.lr", "lr")) if key in end]
    courses = [f"{key} {_course(end, name)}" for key, name in named if end[f"{name}_start"] != end[f"{name}_end"]]
    return f"{end['group']} ({', '.join(courses)})" if courses else str(end["group"])


def _line(end: dict[str, Any]) -> dict[str, str]:
    wins, ppg = (Estimate(end[name], end[f"{name}_low"], end[f"{name}_high"]) for name in ("win_rate", "ppg"))
    return {
        "settings": end["group"],
        "λ": _course(end, "lam"),
        "learning rate": _course(end, "lr"),
        "seeds": str(end["seeds"]),
        "games": f"{_total(end, 'games'):,.0f}",
        "CPU s": f"{_total(end, 'cpu_seconds'):,.1f}",
        "wins": percent(wins),
        "ppg": points(ppg) + (" (one seed)" if end["seeds"] == 1 else ""),
    }


def _draw(axes: "Axes", curve: Curve, across: str, line_style: str) -> "Line2D":
    """A line and a band through the matches of all seeds, and hollow marks for those that only some played."""

    def columns(chosen: Curve) -> list[Doubles]:
        rows = sorted((_total(point, across), point["ppg"], point["ppg_low"], point["ppg_high"]) for point in chosen)
        return list(np.array(rows).reshape(-1, 4).T)

    x, mean, low, high = columns([point for point in curve if point["seeds"] == curve[-1]["seeds"]])
    (line,) = axes.plot(x, mean, marker=".", linestyle=line_style)
    axes.fill_between(x, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    x, mean, low, high = columns([point for point in curve if point["seeds"] < curve[-1]["seeds"]])
    axes.plot(x, mean, "o", color=line.get_color(), markerfacecolor="none", markersize=4)
    axes.vlines(x, low, high, color=line.get_color(), alpha=0.3, linewidth=1)
    return line


def _plot(curves: Sequence[Curve], opponent: str) -> bytes:
    labels = [textwrap.fill(_legend(curve[-1]), _LABEL_WIDTH) for curve in curves]
    figure = new_figure(10, 4 + 0.25 * sum(label.count("\n") + 1 for label in labels))
    panels, marks = figure.subplots(1, 2, sharey=True), []
    for axes, across, name in zip(panels, ("games", "cpu_seconds"), ("self-play games", "CPU seconds"), strict=True):
        for number, curve in enumerate(curves):
            marks.append(_draw(axes, curve, across, ("-", "--", ":")[number // 10 % 3]))
        axes.set_xlabel(name)
        axes.grid(alpha=0.3)
    panels[0].xaxis.set_major_formatter("{x:,.0f}")
    panels[0].locator_params("x", nbins=6)
    panels[0].set_ylabel("points per game, with 95% interval")
    trained = np.array([point["ppg"] for curve in curves for point in curve if _total(point, "games")])
    ends = [curve[-1][key] for curve in curves for key in ("ppg_low", "ppg_high")]
    trained = np.append(trained, ends)
    margin = max(0.2 * np.ptp(trained), 0.1)  # the untrained network would take most of the scale
    panels[0].set_ylim(trained.min() - margin, trained.max() + margin)
    return png(figure, f"Against {opponent}", marks[: len(curves)], labels, "outside lower center")
