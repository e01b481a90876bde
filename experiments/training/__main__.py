"""How strong short runs get. Run it while nothing else does."""

import json

from matplotlib.figure import Figure

import rlgames
from experiments.exhaustive import lost_lines
from experiments.study import RUNS, beside, judge, main, nothing_compiled, ppg, rate, run, seeds, table, three_seeds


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
    figure.savefig(beside(__file__, "curve.png"), dpi=110)


def default() -> str:
    """The default run, judged on 40,000 fresh games against pubeval."""
    text = three_seeds("training/default")
    _plot_curves()
    return f"{text}\n\n![Learning curves](curve.png)"


def minute() -> str:
    """One minute on one thread, judged on 40,000 fresh games against pubeval."""
    return three_seeds("training/minute", "minutes=1", "threads=1")


def shipped() -> str:
    """The shipped networks, on 40,000 fresh games against pubeval."""
    matches = {name: judge(f"training/{name}", name, 1000) for name in ("best", "novice")}
    lines = [
        {
            "network": name,
            "weights": match["checkpoints"][name]["weights"],
            "wins": rate(match["win_rate"]),
            "ppg": ppg(match["ppg"]),
        }
        for name, match in matches.items()
    ]
    return table(lines)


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


main(__file__, default, minute, shipped, tic_tac_toe, alphazero)
