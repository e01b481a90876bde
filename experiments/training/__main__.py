"""How strong short runs get. Run it while nothing else does."""

import json
from typing import Any

from matplotlib.figure import Figure

import rlgames
from experiments.exhaustive import lost_lines
from experiments.results_page import main, picture
from experiments.study import RUNS, compile_training, nothing_compiled, run, seeds, table, three_seeds
from rlgames.stats import Estimate


def _plot_curves() -> None:
    figure = Figure(figsize=(7, 3), layout="constrained")
    axes = figure.subplots()
    for seed in seeds():
        result = json.loads((RUNS / f"training/default-{seed}/result.json").read_bytes())
        matches = [match for match in result["matches"] if match["opponent"] == "pubeval"]
        steps = [match["step"] / 1000 for match in matches]
        mean, low, high = ([match["ppg"][end] for match in matches] for end in ("mean", "low", "high"))
        axes.plot(steps, mean, marker=".", label=f"seed {seed}")
        axes.fill_between(steps, low, high, alpha=0.15)
    axes.set(title="The default run against pubeval", xlabel="thousands of self-play games", ylim=(-0.1, 0.7))
    axes.set_ylabel("points per game, 95% interval")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(picture("default_run.png"), dpi=110)


def default() -> str:
    """The default run, judged on 40,000 fresh games against pubeval."""
    text = three_seeds("training/default")
    _plot_curves()
    return f"{text}\n\n![Learning curves](pictures/default_run.png)"


def minute() -> str:
    """One minute on one thread, judged on 40,000 fresh games against pubeval."""
    return three_seeds("training/minute", "minutes=1", "threads=1")


def _margins(points: list[dict[str, Any]]) -> str:
    margins = [Estimate.from_dict(point["ppg"]).margin for point in points]
    return f"{len(margins)}, ±{max(margins):.3f}, ±{margins[-1]:.3f}"


def curves() -> str:
    """The curves of `train games=30000`, and their share of the time."""
    compile_training()
    lines = []
    for seed in seeds(4):
        result = run(f"training/curves-{seed}", "train", "games=30000", "threads=1", f"seed={seed}")
        line = {"seed": seed}
        for label in result["opponents"]:
            line[label] = _margins([match for match in result["matches"] if match["opponent"] == label])
        grades, seconds = result["grades"], result["eval_cpu_seconds"]
        line["points of PR"] = len(grades)
        line["last PR"] = "{mean:.2f} [{low:.2f}, {high:.2f}]".format(**grades[-1]["pr"]) if grades else ""
        line["CPU s of training"], line["of evaluation"] = f"{result['cpu_seconds']:.1f}", f"{seconds:.1f}"
        line["share of wall time"] = f"{result['eval_wall_seconds'] / result['wall_seconds']:.0%}"
        lines.append(line)
    return (
        "Each run has one thread. An opponent's column has its number of points, the half width of the widest "
        f"95% interval of ppg, and that of the last.\n\n{table(lines)}"
    )


def tic_tac_toe() -> str:
    """`rlgames train game=tic_tac_toe`, and then the network alone against every line of play."""
    lines = []
    with nothing_compiled():
        for seed in seeds(5):
            trained = run(f"training/tic_tac_toe-{seed}", "train", "game=tic_tac_toe", f"seed={seed}")
            lines.append(
                {
                    "seed": seed,
                    "kernels": "cached" if seed else "compiled in this run",
                    "whole command, s": f"{trained['process_seconds']:.0f}",
                    "training CPU s": f"{trained['cpu_seconds']:.0f}",
                    "lines lost": lost_lines(rlgames.load(trained["checkpoint"])),
                }
            )
    return table(lines)


def alphazero() -> str:
    """`rlgames train game=tic_tac_toe algorithm=alphazero`, and then its policy alone against every line of play."""
    lines = []
    for seed in seeds():
        words = ("game=tic_tac_toe", "algorithm=alphazero", "threads=1", f"seed={seed}")
        trained = run(f"training/alphazero-{seed}", "train", *words)
        lost = lost_lines(rlgames.load(trained["checkpoint"]))
        lines.append({"seed": seed, "wall seconds on one thread": f"{trained['wall_seconds']:.0f}", "lines lost": lost})
    return table(lines)


main(__file__, default, minute, curves, tic_tac_toe, alphazero)
