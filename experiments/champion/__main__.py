"""How the shipped `best` was trained, and how strong it is.

RLGAMES_REFERENCE names a folder with larger files of the names in tests/data. RLGAMES_ROLLED_OUT names a JSON Lines
file for `values`. Each row has a `position`, its cubeless `equity` for the side on roll, and a `class`.
"""

import json
import os
import shlex
from pathlib import Path

import numpy as np
import yaml
from matplotlib.figure import Figure

import rlgames
from experiments.study import RUNS, main, ppg, rate, run, table
from rlgames.evaluation.history import Parent
from rlgames.games.backgammon import GAME, Position
from rlgames.models.checkpoint import checkpoints_of, digest_of, find_checkpoint, load_network, stored_weights
from rlgames.models.tensor_files import read_tensors
from rlgames.reporting.terminal import loss_text
from rlgames.stats import mean_estimate
from rlgames.training.schedules import learning_rate_at
from rlgames.training.settings import TrainSettings, learning_keys

POSITIONS = Path(os.environ.get("RLGAMES_REFERENCE", "tests/data")) / "move_quality.jsonl"
CURVE_GAMES = (50_000, 100_000, 200_000, 400_000, 700_000, 1_000_000, 1_200_000, 1_400_000)
AGAINST_FIRST = (
    "player.prune=true opponent=network opponent.checkpoint=best_1 opponent.prune=true luck=true judge=best_1 "
    "games=8000 seed=77"
)


def _progress(checkpoint: Path) -> dict[str, float]:
    return read_tensors(checkpoint, "checkpoint")[1]["progress"]


def record() -> str:
    """How `best` was trained."""
    _, records = read_tensors(find_checkpoint("best"), "checkpoint")
    network, progress = load_network("best"), records["progress"]
    line = {
        "weights": digest_of(network),
        "parameters": f"{sum(weights.numel() for weights in network.parameters()):,}",
        "games": f"{progress['games']:,}",
        "CPU minutes": f"{progress['cpu_seconds'] / 60:.0f}",
    }
    config = yaml.safe_dump(learning_keys(records["config"]), default_flow_style=None, sort_keys=False, width=110)
    return f"{table([line])}\n\nThese figures and settings are from the file's own metadata.\n\n```yaml\n{config}```"


def matches() -> str:
    """`best` against pubeval, and against GNU Backgammon at the same depth."""
    deep = ("player=lookahead", "opponent=gnubg")
    rows = {
        "pubeval": ("games=20000", "seed=3000"),
        "gnubg-0": ("opponent=gnubg", "games=24000", "seed=3001"),
        "gnubg-1": (*deep, "player.plies=1", "opponent.plies=1", "games=1000", "seed=3002"),
        "gnubg-2": (*deep, "player.plies=2", "player.prune=true", "opponent.plies=2", "games=192", "seed=3003"),
    }
    lines = []
    for name, words in rows.items():
        match = run(f"champion/{name}", "evaluate", *words, "luck=true")
        lines.append(
            {
                "rlgames evaluate luck=true": shlex.join(words),
                "luck-adjusted ppg": ppg(match["adjusted"]["ppg"]),
                "luck-adjusted wins": rate(match["adjusted"]["win_rate"]),
                "raw ppg": ppg(match["ppg"]),
                "raw wins": rate(match["win_rate"]),
            }
        )
    return f"{table(lines)}\n\nThese dice played no part in choosing the network. All play is cubeless."


def moves() -> str:
    """Mean equity lost in a decision, as GNU Backgammon judges it at 2 plies."""
    players = {"best": ("player=network",), "GNU Backgammon": ("player=gnubg",), "pubeval": ("player=pubeval",)}
    lines: dict[str, dict[str, str]] = {}
    for number, (name, words) in enumerate(players.items()):
        graded = run(f"champion/moves-{number}", "grade", *words, f"positions={POSITIONS}")
        for kind, marks in {**graded["classes"], "all": graded}.items():
            line = lines.setdefault(kind, {"class": kind, "decisions": f"{marks['decisions']:,}"})
            line[name] = "{mean:.4f} [{low:.4f}, {high:.4f}]".format(**marks["mean_loss"])
    return (
        f"{table(list(lines.values()))}\n\nAll at 0 plies, on the `move_quality.jsonl` that `RLGAMES_REFERENCE` names; "
        "`tests/data` holds a sample of it. The judge shares its network with GNU Backgammon's 0-ply player, and so "
        "flatters it. Only games can show who is stronger."
    )


def values() -> str:
    """Mean absolute error in cubeless equity, against Open Sage's rollouts."""
    rows = list(map(json.loads, Path(os.environ["RLGAMES_ROLLED_OUT"]).read_bytes().splitlines()))
    lines = []
    for kind in dict.fromkeys(row["class"] for row in rows):
        wanted = [row for row in rows if row["class"] == kind]
        positions, true = [Position.parse(row["position"]) for row in wanted], [row["equity"] for row in wanted]
        line = {"class": kind, "positions": f"{len(wanted):,}"}
        for name in ("best", "best_1"):
            errors = np.abs(rlgames.load(name).equity(positions) - true)
            line[name] = loss_text(mean_estimate(errors, 0, 2 * GAME.max_points))
        lines.append(line)
    return (
        f"{table(lines)}\n\nAll at 0 plies. The rollouts are from the Open Sage project, and are good to about "
        "0.006. They are not in this repository, and played no part in training or choosing a network. Many positions "
        "come from the same game, so the intervals, which take them as independent, are too narrow."
    )


def curve() -> str:
    """Strength against CPU time, in `rlgames train experiment=champion`."""
    run("champion/run", "train", "experiment=champion", resumable=True)
    minutes, results = [], []
    for games in CURVE_GAMES:
        path = next(path for path in checkpoints_of(RUNS / "champion/run") if _progress(path)["games"] >= games)
        minutes.append(_progress(path)["cpu_seconds"] / 60)
        words = (f"player.checkpoint={path}", "player.prune=true", "games=50000", "seed=3004")
        results.append(run(f"champion/curve-{games}", "evaluate", *words)["ppg"])
    figure = Figure(figsize=(7, 3), layout="constrained")
    axes = figure.subplots()
    mean, low, high = ([result[key] for result in results] for key in ("mean", "low", "high"))
    axes.semilogx(minutes, mean, marker=".")
    axes.fill_between(minutes, low, high, alpha=0.15)
    axes.set(title="The champion's run against pubeval", xlabel="CPU minutes", ylabel="points per game, 95% interval")
    axes.grid(alpha=0.3, which="both")
    figure.savefig(Path(__file__).with_name("curve.png"), dpi=110)
    lines = [
        {"thousands of games": f"{games // 1000:,}", "CPU minutes": f"{spent:.0f}", "ppg": ppg(result)}
        for games, spent, result in zip(CURVE_GAMES, minutes, results, strict=True)
    ]
    return (
        f"{table(lines)}\n\nEach checkpoint plays the same 50,000 games against pubeval, with `prune=true`. The early "
        "ones still have a high learning rate, and so are weaker than a finished run of their length.\n\n"
        "![Strength against CPU time](curve.png)"
    )


def stages() -> str:
    """The stages of the larger champion."""
    lines = []
    for path in (find_checkpoint("best_1"), *sorted(Path(__file__).with_name("stages").glob("*.safetensors"))):
        weights, records = stored_weights(path)
        total, settings = Parent.of_checkpoint(weights, records), TrainSettings.from_stored(records["config"])
        games, is_first = records["progress"]["games"], settings.init is None
        last_rate = learning_rate_at(settings.optim, games / settings.games)  # a stage may have been stopped early
        line = {
            "preset": "champion" if is_first else path.stem,
            "games": f"{games:,}",
            "learning rate": f"{settings.optim.lr:.5f} to {last_rate:.5f}",
            "games in all": f"{total.games:,}",
            "CPU hours in all": f"{total.cpu_seconds / 3600:.1f}",
            "ppg against best_1": "",
        }
        if not is_first:
            match = run(f"champion/{weights}", "evaluate", f"player.checkpoint={path}", *AGAINST_FIRST.split())
            line["ppg against best_1"] = ppg(match["adjusted"]["ppg"])
        lines.append(line)
    return (
        f"{table(lines)}\n\nThe first stage's weights are `best_1`, and the others' are in [stages](stages). "
        "The counts and rates are from each file's own metadata. The results are luck-adjusted:\n\n"
        f"```sh\nrlgames evaluate player.checkpoint=FILE {AGAINST_FIRST}\n```"
    )


main(__file__, record, matches, moves, values, curve, stages)
