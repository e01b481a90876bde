"""Learning curves: of one run, and of groups of runs."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from rlgames.arrays import Doubles
from rlgames.evaluation.history import PastMatch
from rlgames.reporting.figures import PPG, add_legend, colour, line_style, marker, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

Curve: TypeAlias = Sequence[dict[str, Any]]  # as `Group.points` gives it
_LABEL_WIDTH = 100
_AXES = {"games": "training (games of self-play)", "cpu_seconds": "training (CPU seconds)"}
_EARLY = 0.15  # of a run. An untrained network would take most of the scale, so this part may lie below it


def total(point: dict[str, Any], name: str) -> float:
    """Games or CPU seconds, with those behind `init` if they are known."""
    return float(point[f"total_{name}"] or point[name])


def course(point: dict[str, Any], name: str) -> str:
    """Where a schedule starts and ends."""
    start, end = point[f"{name}_start"], point[f"{name}_end"]
    return f"{start:g}" if start == end else f"{start:g} to {end:g}"


def run_figure(matches: Sequence[PastMatch]) -> "Figure":
    """One run's curve against each of its opponents."""
    figure, marks = new_figure(7, 4, "Learning curves, with 95% intervals"), []
    axes, labels = figure.subplots(), list(dict.fromkeys(match.opponent for match in matches))
    for number, label in enumerate(labels):
        points = ((each.step, each.ppg.mean, each.ppg.low, each.ppg.high) for each in matches if each.opponent == label)
        steps, means, lows, highs = zip(*points, strict=True)
        marks += axes.plot(steps, means, color=colour(number), marker=marker(number), markersize=3.5)
        axes.fill_between(steps, lows, highs, color=colour(number), alpha=0.12, linewidth=0)
    axes.set(xlabel="training (games of self-play)", ylabel=PPG)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.grid(alpha=0.3)
    add_legend(figure, marks, [f"against {label}" for label in labels], "outside lower center", min(len(labels), 3))
    return figure


def curves_figure(
    curves: Sequence[Curve], seed_curves: Sequence[Sequence[Curve]], have_bands: Sequence[bool], opponent: str
) -> "Figure":
    """A curve for each group and each of its seeds. `have_bands` says whose intervals are drawn."""
    labels = [_legend(curve[-1], has_band) for curve, has_band in zip(curves, have_bands, strict=True)]
    columns = max(min(_LABEL_WIDTH // (10 + max(map(len, labels))), 4), 1)
    height = 3.8 + 0.25 * sum(label.count("\n") + 1 for label in labels) / columns
    has_seeds = any(len(seeds) > 1 for seeds in seed_curves)
    if has_seeds:
        shows = f"with {'95% intervals and ' * any(have_bands)}a thin line for each seed"
    else:
        shows = "from one seed, with " + ("95% intervals for its matches alone" if any(have_bands) else "no intervals")
    figure = new_figure(9, height, f"Against {opponent}, {shows}")
    panels, marks = figure.subplots(1, 2, sharey=True), []
    for axes, (across, name) in zip(panels, _AXES.items(), strict=True):
        for number, (curve, seeds) in enumerate(zip(curves, seed_curves, strict=True)):
            marks.append(_draw(axes, curve, across, number, have_bands[number]))
            for seed in seeds if len(seeds) > 1 else ():
                axes.plot(*_columns(seed, across)[:2], color=colour(number), linewidth=0.5, alpha=0.6)
        axes.set_xlabel(name)
        axes.grid(alpha=0.3)
    panels[0].xaxis.set_major_formatter("{x:,.0f}")
    panels[0].locator_params("x", nbins=5)
    later = [point["ppg"] for curve in curves for point in curve if _is_late(point, curve[-1])]
    banded = [curve[-1] for curve, has_band in zip(curves, have_bands, strict=True) if has_band]
    shown = np.array([*later, *(end[key] for end in banded for key in ("ppg_low", "ppg_high"))])
    margin = max(0.15 * np.ptp(shown), 0.1)
    panels[0].set(ylabel=PPG, ylim=(shown.min() - margin, shown.max() + margin))
    add_legend(figure, marks[: len(curves)], labels, "outside lower center", columns)
    return figure


def _is_late(point: dict[str, Any], end: dict[str, Any]) -> bool:
    return total(point, "games") >= _EARLY * total(end, "games")


def _legend(end: dict[str, Any], has_band: bool) -> str:
    """A group's name, with the course of each schedule whose start it names, and why it has no band."""
    named = [(key, name) for key, name in (("td.lam", "lam"), ("optim.lr", "lr")) if key in end]
    courses = [f"{key} {course(end, name)}" for key, name in named if end[f"{name}_start"] != end[f"{name}_end"]]
    remarks = courses + ["one seed" if end["seeds"] == 1 else "all from one earlier run"] * (not has_band)
    return textwrap.fill(f"{end['group']} ({', '.join(remarks)})" if remarks else end["group"], _LABEL_WIDTH)


def _columns(points: Curve, across: str) -> list[Doubles]:
    rows = sorted((total(point, across), point["ppg"], point["ppg_low"], point["ppg_high"]) for point in points)
    return list(np.array(rows).reshape(-1, 4).T)


def _draw(axes: "Axes", curve: Curve, across: str, number: int, has_band: bool) -> "Line2D":
    """A line and a band through the matches of all seeds, and hollow marks for those that only some played."""
    style: dict[str, Any] = {"color": colour(number), "marker": marker(number), "markersize": 3.5}
    x, mean, low, high = _columns([point for point in curve if point["seeds"] == curve[-1]["seeds"]], across)
    (line,) = axes.plot(x, mean, linestyle=line_style(number), linewidth=1.8, zorder=3, **style)
    others = [point for point in curve if point["seeds"] < curve[-1]["seeds"]]
    axes.plot(*_columns(others, across)[:2], linestyle="", markerfacecolor="none", **style)
    if has_band:
        axes.fill_between(x, low, high, color=colour(number), alpha=0.12, linewidth=0)
        x, _, low, high = _columns([point for point in others if point["seeds"] > 1], across)
        axes.vlines(x, low, high, color=colour(number), alpha=0.3, linewidth=1)
    return line
