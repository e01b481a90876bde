"""A comparison's figures: strength against CPU time, and of a grid, against candidates and as heat maps."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple
from itertools import product
from math import isfinite
from typing import TYPE_CHECKING, Any, NamedTuple

from rlgames.evaluation.series.differences import CompareResult, Leads, Row, frontier, tiers
from rlgames.players import Rollout
from rlgames.reporting.figures import PPG, add_legend, colour, error_bars, line_style, marker, new_figure, plain
from rlgames.stats import Estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.colors import Colormap
    from matplotlib.figure import Figure

_GRID_KEYS = ("checkpoint", "plies", "truncate", "candidates", "trials")
_RING: dict[str, Any] = {"color": "black", "marker": "o", "markersize": 13, "markerfacecolor": "none"}
_PR = "PR (lower is better)"
_WEAK_PR, _WIDE_RATIO = 2, 10  # beside a weak row, PRs that are so far apart get a logarithmic axis
_DARKEST = 0.8  # the share of its colour map that a heat map uses, so that black text can be read on all of it


class _Strengths(NamedTuple):
    """One way to measure the rows, which a figure gives a panel."""

    name: str
    by_label: dict[str, Estimate]
    leads: Leads
    is_pr: bool = False  # where lower is better

    def text(self, label: str) -> str:
        return f"{self.by_label[label].mean:{'' if self.is_pr else '+'}.3f}"


def varying_settings(rows: Sequence[Row]) -> dict[str, list[str]]:
    """Each setting of a grid in which its rows differ, with every row's value. That is empty if it has no such key."""

    def value(row: Row, key: str) -> str:
        found = row.plies if key == "plies" else getattr(row.player, key, "")
        return ("none" if key == "truncate" else "") if found is None else str(found)

    columns = {key: [value(row, key) for row in rows] for key in _GRID_KEYS}
    return {key: values for key, values in columns.items() if len(set(values)) > 1}


def _measures(result: CompareResult) -> list[_Strengths]:
    """The one that ranks the rows, and then any by decisions."""
    first, name, is_pr = result.rows[0].result, _PR, result.ranked_by == "benchmark"
    if first and not is_pr:
        name = "luck-adjusted " * bool(first.adjusted) + ("share of matches won" if first.matches else PPG)
    measures = [_Strengths(name, result.figures, result.clear_leads(result.ranked_by), is_pr)]
    if sampled := [each for each in result.shown_differences if each.method == "decisions"]:
        base = sampled[0].b
        number = 1 + [row.label for row in result.rows].index(base)
        gains = {base: Estimate(0, 0, 0)} | {each.a: each.sharpest for each in sampled if each.b == base}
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
    figure = new_figure(9, height, f"The rows {_where(result, opponent)}, by number, {_on_intervals(result)}")
    panels = figure.subplots(len(measures), sharex=True, squeeze=False)[:, 0]
    factor, unit = (1000, "milliseconds a decision") if measures[0].is_pr else (100, "seconds per 100 games")
    costs = {label: factor * cost for label, cost in result.costs.items()}
    for axes, measure in zip(panels, measures, strict=True):
        _draw_rows(axes, costs, measure, styles)
    cheapest, dearest = min(costs.values()), max(costs.values())
    are_timed = cheapest > 0  # a log axis has no place for 0
    panels[-1].set(xscale="log" if are_timed else "linear", xlabel=f"CPU time of the player ({unit})")
    if are_timed:
        panels[-1].xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if dearest < 100 * cheapest else (1,)))
        panels[-1].xaxis.set_major_formatter("{x:,g}")
        panels[-1].xaxis.set_minor_formatter("{x:,g}" if dearest < 3 * cheapest else "")
    marks = [Line2D([], [], linestyle="", **style) for style in legend.values()]  # type: ignore[arg-type]
    marks.append(Line2D([], [], linestyle="--", linewidth=1, **_RING))
    add_legend(figure, marks, [*legend, "frontier: beats every\ncheaper row,\nbeyond noise"], "outside right center")
    return figure


def _where(result: CompareResult, opponent: str) -> str:
    use = result.benchmark
    return (
        f"on {use.decisions:,} graded decisions" if use and result.ranked_by == "benchmark" else f"against {opponent}"
    )


def _on_intervals(result: CompareResult) -> str:
    return "with 95% intervals" if any(each.is_bounded for each in result.figures.values()) else "with no intervals"


def _draw_rows(axes: "Axes", costs: Mapping[str, float], measure: _Strengths, styles: Sequence[dict[str, Any]]) -> None:
    """A mark for each row, with a bar if it has an interval, and a line through the frontier by this measure."""
    for number, ((label, cost), style) in enumerate(zip(costs.items(), styles, strict=True), 1):
        value = measure.by_label[label]
        bar = error_bars([value]) if isfinite(value.margin) else None
        axes.errorbar(cost, value.mean, bar, linestyle="", elinewidth=0.6, **style)
        axes.annotate(
            str(number), (cost, value.mean), (7, -10 if number % 2 else 5), textcoords="offset points", fontsize=8
        )
    ringed = frontier(costs, measure.leads)
    strengths = [measure.by_label[label].mean for label in ringed]
    axes.plot([costs[label] for label in ringed], strengths, linestyle="--", linewidth=1, label="frontier", **_RING)
    _label_strengths(axes, measure, list(measure.by_label.values()))


def _label_strengths(axes: "Axes", measure: _Strengths, shown: Sequence[Estimate]) -> None:
    """Stronger is higher up."""
    from matplotlib.ticker import LogLocator

    axes.set_ylabel(measure.name.replace(" more", "\nmore"))
    axes.grid(alpha=0.3)
    means = [each.mean for each in shown]
    if measure.is_pr and min(means) > 0 and max(means) > max(_WIDE_RATIO * min(means), _WEAK_PR):
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter("{x:,g}")
        axes.yaxis.set_minor_formatter("")
    axes.yaxis.set_inverted(measure.is_pr)


def candidates_figure(result: CompareResult, opponent: str) -> "Figure | None":
    """A grid's strength against candidates, a line for each depth. None if it has only one number of candidates.

    Each network has a row of panels, and each number of trials a column. A bar is the interval of the difference from
    the best row, which is paired. So it reaches that row's line unless the row is measurably worse.
    """
    from matplotlib.lines import Line2D

    searching = [row for row in result.rows if row.plies != 0]
    if len(counts := sorted({row.candidates or 0 for row in searching})) < 2:
        return None
    measure, depths = _measures(result)[0], list(dict.fromkeys(map(_depth, result.rows)))
    best = measure.by_label[result.best.label].mean
    shown = {row: Estimate(*(best + end for end in astuple(gap))) for row, gap in result.against_best().items()}
    networks = list(dict.fromkeys(getattr(row.player, "checkpoint", "") for row in result.rows))
    trials = list(dict.fromkeys(row.player.trials for row in searching if isinstance(row.player, Rollout))) or [0]
    title = f"The rows {_where(result, opponent)}.\nBars are 95% intervals of the difference from the best row"
    figure = new_figure(3.5 + 3.5 * len(trials), 1.2 + 3.6 * len(networks), title)
    panels = figure.subplots(len(networks), len(trials), sharex=True, sharey=True, squeeze=False)
    styles: list[dict[str, Any]] = [
        {"color": colour(number), "marker": marker(number), "linestyle": line_style(number)}
        for number in range(len(depths))
    ]
    for axes, (network, count) in zip(panels.flat, product(networks, trials), strict=True):
        ours = [row for row in result.rows if getattr(row.player, "checkpoint", "") == network]
        ours = [row for row in ours if getattr(row.player, "trials", count) == count]
        for number, (depth, style) in enumerate(zip(depths, styles, strict=True)):
            line = sorted((row.candidates or 0, row.label) for row in ours if _depth(row) == depth)
            shift = 0.25 * (number - (len(depths) - 1) / 2) / len(depths)  # so that no bar hides another
            places = [counts.index(top) + shift if top in counts else -1 for top, _ in line]
            values = [shown[label] for _, label in line]
            bars = error_bars(values) if all(each.is_bounded for each in values) else None
            axes.errorbar(places, [each.mean for each in values], bars, elinewidth=0.6, label=depth, **style)
        axes.axhline(best, color="black", linestyle="--", linewidth=0.8)
        ticks = {-1: 1} if len(searching) < len(result.rows) and 1 not in counts else {}
        ticks |= dict(enumerate(counts))
        axes.set_xticks(list(ticks), list(map(str, ticks.values())))
        names = [network] * (len(networks) > 1) + [f"{count:,} trials"] * bool(count)
        axes.set(xlabel=_with_unit("candidates"), title=plain(", ".join(names)))
        _label_strengths(axes, measure, list(shown.values()))
        axes.label_outer()
    marks = [
        *(Line2D([], [], **style) for style in styles),
        Line2D([], [], color="black", linestyle="--", linewidth=0.8),
    ]
    add_legend(figure, marks, [*depths, "the best row"], "outside right center")
    return figure


def _depth(row: Row) -> str:
    if isinstance(row.player, Rollout):
        return "rollout to the end" if row.player.truncate is None else f"rollout cut at {row.player.truncate}"
    return f"{row.plies}-ply look-ahead" if row.plies else "no search"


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
    title = f"The rows {_where(result, opponent)}, {_on_intervals(result)}.\n"
    title += "The colour changes only across a gap that is beyond noise"
    figure = new_figure(max(2.4 + width * len(choices), 7), 0.7 + max(height, 3) * len(measures), title)
    for panels, measure in zip(figure.subplots(len(measures), len(choices), squeeze=False), measures, strict=True):
        sign = -1 if measure.is_pr else 1
        ranked = tiers({row.label: sign * measure.by_label[row.label].mean for row in rows}, measure.leads)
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
    return " to\n".join(dict.fromkeys(map(measure.text, (tier[0], tier[-1]))))


def _with_unit(key: str) -> str:
    return {"truncate": "truncate (plies)", "candidates": "candidates (moves)"}.get(key, key)


def _draw_cells(
    axes: "Axes", cells: list[list[str]], measure: _Strengths, tier_of: dict[str, int], colours: "Colormap"
) -> Any:
    """`cells` holds the rows' labels. Returns the image."""
    for y, line in enumerate(cells):
        for x, label in enumerate(line):
            value = measure.by_label[label]
            reach = value.high - value.mean if measure.is_pr else value.margin  # a PR's other side may end at 0
            margin = f"\n±{reach:.3f}" if isfinite(value.margin) else ""
            axes.text(x, y, measure.text(label) + margin, ha="center", va="center", fontsize=8)
    numbers = [[tier_of[label] for label in line] for line in cells]
    return axes.imshow(numbers, cmap=colours, vmin=-0.5, vmax=colours.N - 0.5, aspect="auto")
