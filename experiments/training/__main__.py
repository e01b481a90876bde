"""How strong short runs get. Run it while nothing else does."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

from matplotlib.figure import Figure

from experiments.study import RUNS, SEEDS, judge, main, ppg, rate, table, three_seeds
from rlgames.training.first_release import read_scalars


def _plot_curves() -> None:
    figure = Figure(figsize=(7, 3), layout="constrained")
    axes = figure.subplots()
    for seed in SEEDS:
        events = read_scalars(RUNS / f"training/default-{seed}")
        steps = [step / 1000 for step in events["eval/pubeval/ppg"]]
        mean, low, high = (list(events[f"eval/pubeval/ppg{end}"].values()) for end in ("", "_low", "_high"))
        axes.plot(steps, mean, marker=".", label=f"seed {seed}")
        axes.fill_between(steps, low, high, alpha=0.15)
    axes.set(title="The default run against pubeval", xlabel="thousands of self-play games", ylim=(-0.1, 0.7))
    axes.set_ylabel("points per game, 95% interval")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(Path(__file__).with_name("curve.png"), dpi=110)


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


def start_up() -> str:
    """Seconds to an answer, as the median of five."""

    def seconds(line: str) -> float:
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", "rlgames", *line.split()], capture_output=True, check=False)
        return time.perf_counter() - started

    commands = ("--help", "train --help", "train td.lam=2", "train gmaes=5", "evaluate player.checkpoint=missing")
    medians = {line: statistics.median(seconds(line) for _ in range(5)) for line in commands}
    return table([{"command": f"rlgames {line}", "seconds": f"{median:.2f}"} for line, median in medians.items()])


main(__file__, default, minute, shipped, start_up)
