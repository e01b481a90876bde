"""The grid of depths and candidates on the benchmark, for three networks, and their frontier beside other engines."""

import re
import shlex
import shutil
import subprocess
from importlib.metadata import version
from typing import Any, NamedTuple

from matplotlib.ticker import FormatStrFormatter

from experiments.benchmark.graded import STUDIED, benchmark
from experiments.results_page import picture
from experiments.study import RUNS, run, sized, table
from rlgames.players import Gnubg, Mcts, Player, Rollout, Sage
from rlgames.players.gnubg_process import find_gnubg
from rlgames.reporting.figures import colour, error_bars, marker, new_figure
from rlgames.reporting.terminal import duration, pr_text
from rlgames.stats import Estimate

GRID = ("truncate=[1,2,5,11]", "candidates=[2,3,5]", "trials=[36,144]", "plies=[0,1,2]")
_SMALL_GRID = ("truncate=[1,2]", "candidates=[2,3]", "trials=[2]", "plies=[0,1]")
_NETWORKS = {"best_2": "best", "a default run": "default_run", "novice": "novice"}  # by title, the name of its part
_STEPS = {  # from one row of the grid to another
    "look-ahead: 0 plies to 1": ("0-ply", "1-ply top 5"),
    "look-ahead: 1 ply to 2": ("1-ply top 5", "2-ply top 5"),
    "rollout: cut at 1 to 2": ("1-ply rollout top 5 x144", "2-ply rollout top 5 x144"),
    "rollout: cut at 2 to 5": ("2-ply rollout top 5 x144", "5-ply rollout top 5 x144"),
    "rollout: cut at 5 to 11": ("5-ply rollout top 5 x144", "11-ply rollout top 5 x144"),
    "the same, with 36 trials": ("5-ply rollout top 5 x36", "11-ply rollout top 5 x36"),
    "2 plies: 2 candidates to 3": ("2-ply top 2", "2-ply top 3"),
    "2 plies: 3 candidates to 5": ("2-ply top 3", "2-ply top 5"),
    "cut at 5: 2 candidates to 3": ("5-ply rollout top 2 x144", "5-ply rollout top 3 x144"),
    "cut at 5: 3 candidates to 5": ("5-ply rollout top 3 x144", "5-ply rollout top 5 x144"),
    "cut at 5: 36 trials to 144": ("5-ply rollout top 5 x36", "5-ply rollout top 5 x144"),
    "cut at 11: 36 trials to 144": ("11-ply rollout top 5 x36", "11-ply rollout top 5 x144"),
}
_SIMULATIONS = (100, 1000)
_SLOW_DECISIONS = 500  # of the benchmark, for an engine at 3 plies


class Point(NamedTuple):
    label: str
    milliseconds: float
    pr: Estimate


def _checkpoint(name: str) -> str:
    if name == "default_run":
        return str(run("depth/default-run", "train", "optim.lr=0.005", "eval.opponents=[]")["checkpoint"])
    return {"best": "best_2", "novice": "novice"}[name]


def _grid(name: str) -> dict[str, Any]:
    sheet = benchmark()
    words = (f"benchmark={sheet.path}", f"benchmark_decisions={len(sheet.rows)}")
    words += (f"checkpoint={_checkpoint(name)}", *sized(GRID, _SMALL_GRID))
    return run(f"depth/{name}-grid", "compare", *words) | {"folder": RUNS / f"depth/{name}-grid"}


def _graded(label: str, player: Player, decisions: int = STUDIED) -> Point:
    sheet = benchmark(decisions)
    graded = sheet.grade(player)
    return Point(label, graded.milliseconds, sheet.pr(sheet.losses(graded.choices)))


def _of_row(row: dict[str, Any]) -> Point:
    cost = row["benchmark_cost"]
    milliseconds = 1000 * cost["cpu_seconds"] / cost["decisions"]
    return Point(row["label"], milliseconds, Estimate.from_dict(row["pr"]))


def _points(name: str) -> list[Point]:
    """The grid's rows, and then the players that are graded beside it."""
    checkpoint = _checkpoint(name)
    trees = [_graded(f"MCTS x{n}", Mcts(simulations=sized(n, 2), checkpoint=checkpoint)) for n in _SIMULATIONS]
    return [*map(_of_row, _grid(name)["rows"]), _graded("the default rollout", Rollout(checkpoint)), *trees]


def _cells(point: Point, title: str = "PR", time: str = "CPU ms") -> dict[str, str]:
    return {title: pr_text(point.pr), time: f"{float(f'{point.milliseconds:.2g}'):g}"}


def grid() -> str:
    """The grid for each network."""
    lines, figures = {}, ""
    for title, name in _NETWORKS.items():
        for point in _points(name):
            line = lines.setdefault(point.label, {"player": point.label})
            line |= _cells(point, f"PR with {title}", f"CPU ms with {title}")
        shutil.copy(RUNS / f"depth/{name}-grid/candidates.png", picture(f"depth_{name}.png"))
        figures += f"![PR against candidates, with {title}](pictures/depth_{name}.png)\n\n"
    best = _grid("best")
    return f"""```sh
rlgames compare {shlex.join(["checkpoint=best_2", *GRID])}
```

{figures}{table(list(lines.values()))}

The benchmark's first {len(benchmark().rows):,} decisions were given as `benchmark`, and the last three rows were graded
apart. Times are of one decision, and are good to about a third. Those of the grid's rollouts come from a sample of
{min(row["benchmark_cost"]["decisions"] for row in best["rows"])}. With `best_2`, the command took \
{duration(best["process_seconds"])} on {best["threads"]} threads."""


def steps() -> str:
    """What each step of depth, candidates and trials gains."""
    gains = {title: _gains(_grid(name)) for title, name in _NETWORKS.items()}
    lines = [
        {"step": step} | {title: pr_text(found[rows], "+") for title, found in gains.items()}
        for step, rows in sized(_STEPS, {"0 plies to 1": ("0-ply", "1-ply top 2")}).items()
    ]
    return f"""{table(lines)}

Each figure is the fall in PR from one row of the network's grid to another, paired over the benchmark's first
{len(benchmark().rows):,} decisions. Unless a step says otherwise, there are 5 candidates and 144 trials. The intervals
are not corrected for their number."""


def _gains(grid: dict[str, Any]) -> dict[tuple[str, str], Estimate]:
    """By two rows' labels, the PR of the first less that of the second."""
    graded = [each for each in grid["differences"] if each["method"] == "benchmark"]
    found = {(each["a"], each["b"]): Estimate.from_dict(each["pr"]) for each in graded}
    return found | {(b, a): -estimate for (a, b), estimate in found.items()}


def _cheapest(points: list[Point]) -> list[Point]:
    """Those whose mean PR is below that of every cheaper one."""
    kept: list[Point] = []
    for point in sorted(points, key=lambda each: each.milliseconds):
        kept += [point] * (not kept or point.pr.mean < kept[-1].pr.mean)
    return kept


def gnubg_version() -> str:
    said = subprocess.run([find_gnubg("gnubg"), "--version"], capture_output=True, text=True, check=True).stdout
    return re.findall(r"\d+\.\d+\.\d+", said)[0]


def frontier() -> str:
    """PR against CPU time, beside GNU Backgammon and Open Sage."""
    every = {title: _points(name) for title, name in _NETWORKS.items()}
    joined = {title: _cheapest(points) for title, points in every.items()}
    lines = []
    for title, kind in {f"GNU Backgammon {gnubg_version()}": Gnubg, f"Open Sage {version('bgsage')}": Sage}.items():
        depths = sized(range(4), range(1))
        joined[title] = [_graded(f"{n}-ply", kind(n), _SLOW_DECISIONS if n == 3 else STUDIED) for n in depths]
        lines += [{"engine": title, "player": point.label} | _cells(point) for point in joined[title]]
    _draw(every, joined)
    return f"""![PR against CPU time](pictures/frontier.png)

{table(lines)}

On the benchmark's first {len(benchmark().rows):,} decisions, and for the engines' 3 plies on its first
{_SLOW_DECISIONS}. A line joins the players whose mean PR is below that of every cheaper one, and faint marks are the
others. Plies count from 0, so ours are one less than Open Sage's. Both engines have their default filters. Open Sage
reports that a newer build searches 4 to 9 times faster than this September wheel."""


def _draw(every: dict[str, list[Point]], joined: dict[str, list[Point]]) -> None:
    figure = new_figure(8, 5, "Strength against time, on the benchmark")
    axes = figure.subplots()
    for number, (title, points) in enumerate(joined.items()):
        style, others = {"color": colour(number), "marker": marker(number)}, every.get(title, [])
        axes.scatter([each.milliseconds for each in others], [each.pr.mean for each in others], 14, alpha=0.25, **style)
        times, ratings = [each.milliseconds for each in points], [each.pr for each in points]
        means = [each.mean for each in ratings]
        axes.errorbar(times, means, error_bars(ratings), label=title, markersize=5, elinewidth=0.6, **style)
    axes.set(xscale="log", yscale="log", xlabel="CPU ms a decision", ylabel="PR, with 95% interval (lower is better)")
    axes.set_ylim(bottom=0.02)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FormatStrFormatter("%g"))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(picture("frontier.png"), dpi=130)
