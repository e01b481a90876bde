"""A comparison's figures: strength against CPU time, and a grid as heat maps."""

from collections.abc import Sequence
from itertools import product
from math import isfinite
from typing import TYPE_CHECKING, Any, NamedTuple

from rlgames.evaluation.series.differences import CompareResult, Leads, Row, frontier, tiers
from rlgames.reporting.figures import PPG, add_legend, colour, error_bars, marker, new_figure, plain
from rlgames.stats import Estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.colors import Colormap
    from matplotlib.figure import Figure

_GRID_KEYS = ("checkpoint", "plies", "truncate", "candidates", "trials")
_RING: dict[str, Any] = {"color": "black", "marker": "o", "markersize": 13, "markerfacecolor": "none"}
_DARKEST = 0.8  # the share of its colour map that a heat map uses, so that black text can be read on all of it


class _Strengths(NamedTuple):
    """One way to measure the rows, which a figure gives a panel."""

    name: str
    by_label: dict[str, Estimate]
    leads: Leads


def varying_settings(rows: Sequence[Row]) -> dict[str, list[str]]:
    """Each setting of a grid in which its rows differ, with every row's value. That is empty if it has no such key."""

    def value(row: Row, key: str) -> str:
        found = row.plies if key == "plies" else getattr(row.player, key, "")
        return ("none" if key == "truncate" else "") if found is None else str(found)

    columns = {key: [value(row, key) for row in rows] for key in _GRID_KEYS}
    return {key: values for key, values in columns.items() if len(set(values)) > 1}


def _measures(result: CompareResult) -> list[_Strengths]:
    first = result.rows[0].result
    name = "luck-adjusted " * bool(first.adjusted) + ("share of matches won" if first.matches else PPG)
    measures = [_Strengths(name, {row.label: row.result.strength for row in result.rows}, result.clear_leads("games"))]
    if sampled := [each for each in result.shown_differences if each.method == "decisions"]:
        base = sampled[0].b
        number = 1 + [row.label for row in result.rows].index(base)
        gains = {base: Estimate(0, 0, 0)} | {each.a: each.ppg for each in sampled if each.b == base}
        name = f"{PPG} more than row {number}, by decisions"
        measures.append(_Strengths(name, gains, result.clear_leads("decisions")))
    return measures


def strength_figure(result: CompareResult, opponent: str, is_grid: bool) -> "Figure":
    """Strength against CPU time, a numbered mark a row. In a grid, one setting sets the colour and one the shape."""
    from matplotlib.lines import Line2D
    from matplotlib.ticker import LogLocator

    rows, measures = result.rows, _measures(result)
    settings = varying_settings(rows) if is_grid else {}
    keys = sorted(settings, key=lambda key: -len(set(settings[key])))[:2] if len(settings) > 1 else []
    if keys:
        names = [[f"{key} {value}" if value else f"no {key}" for value in settings[key]] for key in keys]
        colours, shapes = ({name: number for number, name in enumerate(dict.fromkeys(each))} for each in names)
        styles = [{"color": colour(colours[a]), "marker": marker(shapes[b])} for a, b in zip(*names, strict=True)]
        legend = {name: {"color": colour(number), "marker": "o"} for name, number in colours.items()}
        legend |= {name: {"color": "grey", "marker": marker(number)} for name, number in shapes.items()}
    else:
        styles = [{"color": colour(number), "marker": marker(number)} for number in range(len(rows))]
        legend = {f"{number + 1}: {row.label}": styles[number] for number, row in enumerate(rows)}
    height = max(1 + 3.6 * len(measures), 1 + 0.24 * len(legend))
    figure = new_figure(9, height, f"The rows against {opponent}, by number, {_on_intervals(rows)}")
    panels = figure.subplots(len(measures), sharex=True, squeeze=False)[:, 0]
    for axes, measure in zip(panels, measures, strict=True):
        _draw_rows(axes, rows, measure, styles)
    cheapest, dearest = min(map(_cost, rows)), max(map(_cost, rows))
    are_timed = cheapest > 0  # a log axis has no place for 0
    panels[-1].set(xscale="log" if are_timed else "linear", xlabel="CPU time of the player (seconds per 100 games)")
    if are_timed:
        panels[-1].xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if dearest < 100 * cheapest else (1,)))
        panels[-1].xaxis.set_major_formatter("{x:,g}")
        panels[-1].xaxis.set_minor_formatter("{x:,g}" if dearest < 3 * cheapest else "")
    marks = [Line2D([], [], linestyle="", **style) for style in legend.values()]  # type: ignore[arg-type]
    marks.append(Line2D([], [], linestyle="--", linewidth=1, **_RING))
    add_legend(figure, marks, [*legend, "frontier: beats every\ncheaper row,\nbeyond noise"], "outside right center")
    return figure


def _on_intervals(rows: Sequence[Row]) -> str:
    return "with 95% intervals" if any(isfinite(row.result.strength.margin) for row in rows) else "with no intervals"


def _cost(row: Row) -> float:
    return 100 * row.cpu_seconds_a_game


def _draw_rows(axes: "Axes", rows: Sequence[Row], measure: _Strengths, styles: Sequence[dict[str, Any]]) -> None:
    """A mark for each row, with a bar if it has an interval, and a line through the frontier by this measure."""
    costs = {row.label: _cost(row) for row in rows}
    for number, ((label, cost), style) in enumerate(zip(costs.items(), styles, strict=True), 1):
        value = measure.by_label[label]
        bar = error_bars([value]) if isfinite(value.margin) else None
        axes.errorbar(cost, value.mean, bar, linestyle="", elinewidth=0.6, **style)
        axes.annotate(str(number), (cost, value.mean), (7, -10), textcoords="offset points", fontsize=8)
    ringed = frontier(costs, measure.leads)
    strengths = [measure.by_label[label].mean for label in ringed]
    axes.plot([costs[label] for label in ringed], strengths, linestyle="--", linewidth=1, label="frontier", **_RING)
    axes.set_ylabel(measure.name.replace(" more", "\nmore"))
    axes.grid(alpha=0.3)


def heat_maps(result: CompareResult, opponent: str) -> "Figure | None":
    """Strength over the two settings with the most values, a panel for each choice of the others. None if fewer vary.

    A cell's colour is that of its tier, so rows that are within noise of each other have the same.
    """
    from matplotlib import colormaps
    from matplotlib.colors import ListedColormap

    kinds = [type(row.player) for row in result.rows]
    rows = [row for row in result.rows if type(row.player) is max(kinds[::-1], key=kinds.count)]
    settings = varying_settings(rows)
    if len(settings) < 2:
        return None
    levels = {key: list(dict.fromkeys(values)) for key, values in settings.items()}
    down, across, *others = sorted(levels, key=lambda key: -len(levels[key]))
    places = zip(*(settings[key] for key in (down, across, *others)), strict=True)
    label_at = {place: row.label for place, row in zip(places, rows, strict=True)}
    choices, measures = list(product(*(levels[key] for key in others))), _measures(result)
    width, height = 1.2 + 0.8 * len(levels[across]), 1.2 + 0.55 * len(levels[down])
    title = f"Against {opponent}, {_on_intervals(rows)}.\nThe colour changes only across a gap that is beyond noise"
    figure = new_figure(max(2.4 + width * len(choices), 6), 0.7 + max(height, 3) * len(measures), title)
    for panels, measure in zip(figure.subplots(len(measures), len(choices), squeeze=False), measures, strict=True):
        ranked = tiers({row.label: measure.by_label[row.label].mean for row in rows}, measure.leads)
        tier_of = {label: number for number, tier in enumerate(ranked) for label in tier}
        shades = [_DARKEST * (number + 1) / (len(ranked) + 1) for number in range(len(ranked))]
        colours = ListedColormap(colormaps["Blues"](shades))
        for axes, choice in zip(panels, choices, strict=True):
            cells = [[label_at[a, b, *choice] for b in levels[across]] for a in levels[down]]
            image = _draw_cells(axes, cells, measure, tier_of, colours)
            axes.set_xticks(range(len(levels[across])), list(map(plain, levels[across])))
            axes.set_yticks(range(len(levels[down])), list(map(plain, levels[down])))
            title = ", ".join(f"{key} {value}" for key, value in zip(others, choice, strict=True))
            axes.set(xlabel=_with_unit(across), ylabel=_with_unit(down), title=plain(title))
        key = figure.colorbar(image, ax=list(panels), label=measure.name.replace(" more", "\nmore"))
        key.set_ticks(range(len(ranked)), labels=[_span(tier, measure) for tier in ranked])
    return figure


def _span(tier: Sequence[str], measure: _Strengths) -> str:
    """The means of its weakest and its strongest row."""
    return " to\n".join(dict.fromkeys(f"{measure.by_label[label].mean:+.3f}" for label in (tier[0], tier[-1])))


def _with_unit(key: str) -> str:
    return {"truncate": "truncate (plies)", "candidates": "candidates (moves)"}.get(key, key)


def _draw_cells(
    axes: "Axes", cells: list[list[str]], measure: _Strengths, tier_of: dict[str, int], colours: "Colormap"
) -> Any:
    """`cells` holds the rows' labels. Returns the image."""
    for y, line in enumerate(cells):
        for x, label in enumerate(line):
            value = measure.by_label[label]
            margin = f"\n±{value.margin:.3f}" if isfinite(value.margin) else ""
            axes.text(x, y, f"{value.mean:+.3f}{margin}", ha="center", va="center", fontsize=8)
    numbers = [[tier_of[label] for label in line] for line in cells]
    return axes.imshow(numbers, cmap=colours, vmin=-0.5, vmax=colours.N - 0.5, aspect="auto")
