"""The algorithms side by side, each with its defaults and the same CPU time."""

import json
import shlex

from experiments.learning.sweep_report import report, shell
from experiments.study import RUNS, SIDE_BY_SIDE, command, compile_training, ppg, run, seeds, sized, table
from rlgames.reporting.terminal import pr_text
from rlgames.stats import Estimate

_ALGORITHMS = {"td": "TD", "distill": "expert iteration", "alphazero": "AlphaZero", "ppo": "PPO"}
_LABELS = f"labels=[{','.join(_ALGORITHMS.values())}]"
_BUDGET = "cpu_minutes=20"
_BACKGAMMON_CURVES = (
    "eval.opponents=[pubeval]",
    "eval.games=10000",
    "eval.points=11",
    "eval.positions=shipped:benchmark",
)
_LONG_RECIPE = ("model.hidden=[256,128,64]", "model.pruner=256", "eval.opponents=[pubeval]")
_WAYS_TO_PLAY = {
    "policy": ("player=network",),
    "shortest-search": ("player=mcts", "player.simulations=1"),
    "one-ply": ("player=lookahead", "player.plies=1"),
}
_AGAINST_GNUBG = ("opponent=gnubg", "luck=true", "games=8000", "seed=3012")


def _sweep(name: str, *words: str) -> str:
    """Make the runs that are missing. Returns the command, as a user would give it."""
    words = ("train", "-m", f"seed={','.join(map(str, seeds()))}", *words, "threads=1")
    compile_training()
    command(*words, *sized(SIDE_BY_SIDE, ()), f"out={RUNS / 'learning' / name}")
    return f"rlgames {shlex.join(words)} out={name}"


def _each_seed() -> str:
    """The last match against pubeval of each run in backgammon."""
    runs = [json.loads(path.read_bytes()) for path in sorted(RUNS.glob("learning/algorithms/*/result.json"))]
    lines = []
    for algorithm, label in _ALGORITHMS.items():
        points = [ppg(run["evaluations"]["pubeval"]["ppg"]) for run in runs if run["algorithm"] == algorithm]
        lines.append({"settings": label} | {f"ppg of seed {seed}": each for seed, each in enumerate(points)})
    return table(lines)


def algorithms() -> str:
    """TD(λ), expert iteration, AlphaZero and PPO in backgammon, by ppg against pubeval and by PR."""
    train = _sweep("algorithms", f"algorithm={','.join(_ALGORITHMS)}", _BUDGET, *_BACKGAMMON_CURVES)
    by_ppg, ppg_tables = report("algorithms", _LABELS)
    by_pr, pr_tables = report("algorithms", _LABELS, "metric=grade/pr", figure="algorithms.png")
    figure = "![PR against games and CPU time](pictures/algorithms.png)"
    return "\n\n".join([shell(train, by_ppg, by_pr), figure, pr_tables[0], *ppg_tables[:2], _each_seed()])


def algorithms_exactly() -> str:
    """The same four in hypergammon with two checkers, by their exact loss against perfect play."""
    curves = ("eval.opponents=[]", "eval.exact=true", "eval.points=11")
    game = sized("game=hypergammon_2", "game=hypergammon_1")
    train = _sweep("exactly", f"algorithm={','.join(_ALGORITHMS)}", game, _BUDGET, *curves)
    by_loss, tables = report("exactly", _LABELS, "metric=exact/loss", figure="algorithms_exactly.png")
    figure = "![Exact loss against games and CPU time](pictures/algorithms_exactly.png)"
    return "\n\n".join([shell(train, by_loss), figure, *tables[:2]])


def alphazero_long() -> str:
    """One run of AlphaZero for four CPU hours, against GNU Backgammon's 0 plies."""
    train = ("train", "algorithm=alphazero", "cpu_minutes=240", *_LONG_RECIPE, "threads=1")
    trained = run("learning/alphazero_long", *train, resumable=True)
    lines = []
    for name, words in _WAYS_TO_PLAY.items():
        player = (*words, f"player.checkpoint={trained['checkpoint']}")
        match = run(f"learning/alphazero_long-{name}", "evaluate", *player, *_AGAINST_GNUBG, resumable=True)
        grade = run(f"learning/alphazero_long-{name}-graded", "grade", *player)
        lines.append(
            {
                "overrides": " ".join(words),
                "PR": pr_text(Estimate.from_dict(grade["pr"])),
                "luck-adjusted ppg against GNU Backgammon": ppg(match["adjusted"]["ppg"]),
            }
        )
    judge = f"rlgames evaluate player.checkpoint=long {shlex.join(_AGAINST_GNUBG)}"
    commands = shell(f"rlgames {shlex.join(train)} out=long", judge)
    return f"{commands}\n\n{table(lines)}\n\nThe run has seed 0, and played {trained['games']:,} games."
