"""Short studies of how a network learns, made with sweeps and `rlgames report`."""

import json
import math
import shlex
from statistics import fmean, stdev
from typing import Any

from experiments.learning.algorithms import algorithms, algorithms_exactly, alphazero_long
from experiments.learning.sweep_report import report, shell
from experiments.learning.teacher import teacher
from experiments.learning.training_on import training_on
from experiments.results_page import main
from experiments.study import RUNS, command, compile_training, ppg, run, seeds, sized, table, three_seeds
from rlgames.api import TrainSettings
from rlgames.settings import flatten
from rlgames.stats import student_quantile
from rlgames.training.start import finished

SHARED = ("threads=1", "eval.opponents=[pubeval]")
SAME_NETWORK = ("model.hidden=[80]", "model.activation=sigmoid", "model.head=sigmoid", "optim.equity_weight=0")
OVERRIDES = (
    "optim.name=soap",
    "optim.name=adam",
    "optim.name=sgd",
    "model.activation=relu",
    "model.activation=tanh",
    "model.activation=sigmoid",
)


def _study(name: str, sweeps: dict[str, tuple[str, ...]]) -> str:
    folder, lines = RUNS / "learning" / name, []
    for part, words in sweeps.items():
        words = ("train", "-m", *words, f"seed={','.join(map(str, seeds()))}", *SHARED)
        lines.append(f"rlgames {shlex.join(words)} out={name}/{part}")
        compile_training(*words)
        command(*words, f"out={folder / part}")
    reporting, tables = report(name, figure=f"{name}.png")
    return "\n\n".join([shell(*lines, reporting), f"![Learning curves](pictures/{name}.png)", *tables[:3]])


def _on_seeds(words: tuple[str, ...], count: int) -> list[dict[str, Any]]:
    """The results of a sweep over so many seeds."""
    folder, numbers = RUNS / "learning/short_runs" / "-".join(words).replace("=", "_"), ",".join(map(str, seeds(count)))
    last_match = ("eval.points=2", "eval.games=10000", "eval.positions=null")
    command("train", "-m", *words, f"seed={numbers}", *SHARED, *last_match, f"out={folder}")
    return [json.loads(path.read_bytes()) for path in folder.glob("*/result.json")]


def short_runs() -> str:
    """Short runs of the default recipe, on many seeds."""
    full_sizes = ("td.games_per_round=100", "optim.batch_size=3072")
    rows = [
        (("games=3000",), 20),
        (("games=10000",), 20),
        (("games=10000", "td.ramp_games=null"), 5),
        (("games=10000", *full_sizes), 5),
        (("games=5000", "td.target=one_roll"), 3),
    ]
    lines = []
    for words, count in rows:
        results = _on_seeds(words, count)
        points, seconds = ([each[key] for each in results] for key in ("objective", "cpu_seconds"))
        half = student_quantile(len(points) - 1) * stdev(points) / len(points) ** 0.5 if len(points) > 1 else math.inf
        lines.append(
            {
                "overrides": " ".join(words),
                "seeds": len(points),
                "mean ppg": f"{fmean(points):+.3f} ± {half:.3f}",
                "worst": f"{min(points):+.3f}",
                "best": f"{max(points):+.3f}",
                "CPU s": f"{fmean(seconds):.0f}",
            }
        )
    return (
        f"{table(lines)}\n\nEach network plays 10,000 games against pubeval, which are good to ±0.03 ppg. The mean's "
        "95% interval is over the seeds, which count from 0. The recipe was tuned on seeds 1001 to 1003."
    )


def lam() -> str:
    """The effect of λ, held constant, on the default network over 30,000 games."""
    words = ("td.lam=0,0.4,0.7,0.9", "games=30000", "eval.points=13", "eval.games=4000")
    return _study("lam", {"runs": words})


def targets() -> str:
    """Traces, λ-returns and one-roll targets, each for 40 CPU seconds with 80 sigmoid units."""
    budget = ("cpu_minutes=0.67", "eval.points=13", "eval.games=4000")
    sweeps = {
        "traces": ("experiment=td_gammon", *budget),
        "returns": (*SAME_NETWORK, *budget),
        "one_roll": (*SAME_NETWORK, "td.target=one_roll", *budget),
    }
    return _study("targets", sweeps)


def td_gammon() -> str:
    """`experiment=td_gammon` on one thread, judged on 40,000 fresh games against pubeval."""
    return three_seeds("learning/td_gammon", "experiment=td_gammon", "threads=1")


def overrides() -> str:
    """Each optimiser and activation, given alone, after 10,000 games."""
    lines, last_match = [], ("eval.opponents=[pubeval]", "eval.every=10000", "eval.games=4000")
    for word in OVERRIDES:
        line, words = {"override": word}, ("train", word, "games=10000", "threads=1", *last_match)
        for seed in seeds():
            trained = run(f"learning/overrides/{word}-{seed}", *words, f"seed={seed}")
            line[f"seed {seed}"] = ppg(trained["evaluations"]["pubeval"]["ppg"])
        lines.append(line)
    return f"Points per game against pubeval, in 4,000 games. The settings were tuned on other seeds.\n\n{table(lines)}"


def gpu_sizes() -> str:
    """The default run at the sizes that a GPU picks, on the CPU, judged on 40,000 fresh games against pubeval."""
    cpu, gpu = (flatten(finished(TrainSettings(), on_gpu).settings.to_dict()) for on_gpu in (False, True))
    words = [f"{key}={value}" for key, value in gpu.items() if value not in (cpu[key], None)]  # slots have no ramp
    words = sized(words, [*words, "td.games_at_once=8"])
    return (
        f"With `{' '.join(words)}`. Seeds and dice are those of [the default run](#the-default-run)."
        f"\n\n{three_seeds('learning/gpu_sizes', *words, 'threads=1', 'eval.opponents=[]')}"
    )


def champion_gpu() -> str:
    """`champion_gpu` on the CPU, with as many games as `champion` has, against the network that `champion` made."""
    training = ("train", "experiment=champion_gpu", "games=1400000", "checkpoint_every=100000", "threads=1")
    match = ("opponent=network", "opponent.checkpoint=best_1", "luck=true", "games=8000", "seed=3007")
    trained = run("learning/champion_gpu", *training, *sized((), ("td.games_at_once=8",)), resumable=True)
    judged = run("learning/champion_gpu-judged", "evaluate", f"player.checkpoint={trained['checkpoint']}", *match)
    line = {
        "games": f"{trained['games']:,}",
        "CPU hours": f"{trained['cpu_seconds'] / 3600:.1f}",
        "luck-adjusted ppg against best_1": ppg(judged["adjusted"]["ppg"]),
    }
    return (
        f"{table([line])}\n\nThis is one run, with seed 0, so the interval leaves out the noise of training.\n\n"
        f"```sh\nrlgames {' '.join(training)} out=large_batches\n"
        f"rlgames evaluate player.checkpoint=large_batches {' '.join(match)}\n```"
    )


main(
    __file__,
    short_runs,
    algorithms,
    algorithms_exactly,
    alphazero_long,
    teacher,
    lam,
    targets,
    td_gammon,
    overrides,
    training_on,
    gpu_sizes,
    champion_gpu,
)
