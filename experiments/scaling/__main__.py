"""A scaling law for backgammon: PR against the network's size and its training, and what a ply of search is worth."""

import shlex
import shutil
from functools import cache
from typing import Any

import numpy as np
from scipy.optimize import brentq

from experiments.benchmark.graded import benchmark
from experiments.results_page import main, picture
from experiments.scaling.law import NAMES, Law
from experiments.scaling.sweep import COMMANDS, CURVES, RECIPE, REPORT, Run, keep, kept, sweep
from experiments.study import RUNS, run, sized, table
from rlgames.players import Lookahead, Network
from rlgames.reporting.figures import colour, error_bars, marker, new_figure, set_scale
from rlgames.stats import Estimate

LONG_MINUTES = 120
_DECISIONS = 10_000  # the whole benchmark
_LAWS_RANGE = (1, 1200)  # the CPU minutes among which the worth of a ply is sought


def _text(pr: Estimate) -> str:
    return f"{pr.mean:.2f} [{pr.low:.2f}, {pr.high:.2f}]"


def _fit(runs: list[Run]) -> Law:
    return Law.fit(*([getattr(each, name) for each in runs] for name in ("parameters", "games", "pr")))


def _longest() -> list[Run]:
    """The longest run of each size."""
    most = max(each.cpu_minutes for each in kept())
    return [each for each in kept() if each.cpu_minutes == most]


@cache
def _law() -> Law:
    return _fit(kept())


def _best_run(minutes: float) -> Run:
    """By the law, of the sweep's sizes. Each plays as many games a minute as in its longest run."""
    games = {each: round(each.games * minutes / each.cpu_minutes, -2) for each in _longest()}
    prs = {each: float(_law().pr(each.parameters, count)) for each, count in games.items()}
    best = min(prs, key=prs.__getitem__)
    return best._replace(cpu_minutes=minutes, games=int(games[best]), pr=prs[best])


def law() -> str:
    """The sweep, the law that is fitted to it, and what that predicts."""
    keep(sorted(sweep(), key=lambda each: (each.parameters, each.cpu_minutes)))
    shutil.copy(REPORT / "final.png", picture("scaling.png"))
    lines: dict[str, dict[str, str]] = {}
    for each in kept():
        line = lines.setdefault(each.hidden, {"model.hidden": each.hidden, "parameters": f"{each.parameters:,}"})
        line[f"{each.cpu_minutes} CPU min"] = f"{each.pr:.2f} ({float(_law().pr(each.parameters, each.games)):.2f})"
    for each in _longest():
        lines[each.hidden]["games a CPU second"] = f"{each.games / each.cpu_minutes / 60:,.0f}"
    values = zip(NAMES, _law().values, _law().margins, strict=True)
    long = _best_run(LONG_MINUTES)
    return f"""```sh
{COMMANDS}
```

![PR against CPU time, for five sizes](pictures/scaling.png)

{table(list(lines.values()))}

Each cell has one run's PR, and in brackets the law's. The law is

PR = E + A (parameters / 10⁵)<sup>−α</sup> + B (games / 10⁶)<sup>−β</sup>,

with {", ".join(f"{name} = {value:.2f} ± {margin:.2f}" for name, value, margin in values)}.
It is fitted by least squares on log PR, and the runs scatter about it by {_law().scatter:.1%}. The margins are those of
95% intervals, if the law has this form, and they leave out the benchmark's own error, which all runs share.
Fitted without the {len(_longest())} longest runs, it has {_backtest()} of those within their intervals.

For {LONG_MINUTES} CPU minutes, at the pace of each size's longest run, it picks `model.hidden={long.hidden}` and
{long.games:,} games. It predicts a PR of **{_text(_law().predict(long.parameters, long.games))}**."""


def _backtest() -> int:
    """How many of the longest runs the others predict."""
    shorter = _fit([each for each in kept() if each not in _longest()])
    predictions = {each: shorter.predict(each.parameters, each.games) for each in _longest()}
    return sum(predicted.low < each.pr < predicted.high for each, predicted in predictions.items())


def _long_run() -> dict[str, Any]:
    """Its budget is in games, so that the prediction holds on any machine."""
    trained = run("scaling/long", "train", *_long_words(), *CURVES, resumable=True)
    if sized(trained["games"] != _best_run(LONG_MINUTES).games, False):
        raise SystemExit(f"{RUNS}/scaling/long was made for another prediction. Delete it.")
    return trained


def _long_words() -> tuple[str, ...]:
    long = _best_run(LONG_MINUTES)
    return f"model.hidden={long.hidden}", f"games={long.games}", *RECIPE, "threads=1", "seed=1"


def prediction() -> str:
    """The run of two CPU hours, beside its prediction."""
    long, trained = _best_run(LONG_MINUTES), _long_run()
    measured = Estimate.from_dict(trained["grades"][-1]["pr"])
    lines = [
        {"": "predicted", "CPU minutes": LONG_MINUTES, "PR": _text(_law().predict(long.parameters, long.games))},
        {"": "measured", "CPU minutes": f"{trained['cpu_seconds'] / 60:.0f}", "PR": _text(measured)},
    ]
    return f"```sh\nrlgames train {shlex.join(_long_words())}\n```\n\n{table(lines)}"


def _times_the_training(pr: float, minutes: float) -> str:
    """How many times these minutes the law needs for this PR."""
    shortest, longest = map(_best_run, _LAWS_RANGE)
    if pr < longest.pr:
        return f"over {longest.cpu_minutes / minutes:,.0f} (extrapolated)"
    if pr > shortest.pr:
        return f"under {shortest.cpu_minutes / minutes:.2g}"
    needed = brentq(lambda tried: _best_run(tried).pr - pr, *_LAWS_RANGE)
    return f"{needed / minutes:.0f}" + " (extrapolated)" * (needed > _longest()[0].cpu_minutes)


def plies() -> str:
    """The best network of each budget with 0, 1 and 2 plies, and the training that would do as well without them."""
    folders, sheet = sweep(), benchmark(_DECISIONS)
    best = {each.cpu_minutes: each for each in sorted(folders, key=lambda each: -each.pr)}
    networks = {minutes: (each.hidden, folders[each]) for minutes, each in sorted(best.items())}
    long = _long_run()
    networks[max(round(long["cpu_seconds"] / 60), 1)] = _best_run(LONG_MINUTES).hidden, long["checkpoint"]
    lines, prs = [], {}
    for minutes, (hidden, checkpoint) in networks.items():
        players = [Network(checkpoint), *(Lookahead(checkpoint, plies=depth) for depth in (1, 2))]
        prs[minutes] = alone, one, two = [sheet.pr(sheet.losses_of(player)) for player in players]
        line = {"CPU minutes": minutes, "model.hidden": hidden, "0 plies": _text(alone), "1 ply": _text(one)}
        worth = _times_the_training(one.mean, minutes)
        lines.append(line | {"2 plies": _text(two), "times the training, for 0 plies to match 1": worth})
    _draw(prs)
    return f"![PR against training, at each depth](pictures/scaling_plies.png)\n\n{table(lines)}"


def _draw(prs: dict[int, list[Estimate]]) -> None:
    figure = new_figure(7, 4.2, "The best size for each budget, with and without search")
    axes, long = figure.subplots(), _best_run(LONG_MINUTES)
    minutes = np.geomspace(1, LONG_MINUTES)
    axes.plot(minutes, [_best_run(each).pr for each in minutes], "--", color="grey", label="the law, at 0 plies")
    predicted = _law().predict(long.parameters, long.games)
    axes.vlines(max(prs), predicted.low, predicted.high, "grey", linewidth=9, alpha=0.3, label="its prediction")
    for depth, label in enumerate(("0 plies", "1 ply", "2 plies")):
        found = [each[depth] for each in prs.values()]
        look = {"color": colour(depth), "marker": marker(depth), "label": label, "elinewidth": 0.6}
        axes.errorbar(list(prs), [each.mean for each in found], error_bars(found), **look)
    axes.set(xlabel="CPU minutes of training", ylabel="PR, with 95% interval (lower is better)")
    for axis in (axes.xaxis, axes.yaxis):
        set_scale(axis, is_log=True)
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(picture("scaling_plies.png"), dpi=130)


main(__file__, law, prediction, plies)
