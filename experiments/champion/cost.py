"""What strength costs: each stage of the champion, and short runs from random weights, against GNU Backgammon."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from experiments.results_page import picture
from experiments.study import compile_training, ppg, run, seeds, sized, table
from rlgames.evaluation.history import Parent
from rlgames.models.checkpoint import find_checkpoint, stored_weights
from rlgames.reporting.terminal import duration


def _stored(*numbers: int) -> dict[str, Path]:
    presets = (f"champion_{number}" for number in numbers)
    return {preset: Path(__file__).with_name("stages") / f"{preset}.safetensors" for preset in presets}


STAGES = {  # the weights that each preset made
    "champion": find_checkpoint("best_1"),
    **_stored(2, 3, 4),
    "champion_5": find_checkpoint("best_2"),
    "champion_cube": find_checkpoint("best_2_cube"),
    **_stored(6, 7, 8, 9),
}
_SPRINT = ("train", "experiment=sprint", "threads=2")
_MINUTES = (4, 5)
_MATCH = ("opponent=gnubg", "player.prune=true", "luck=true", "games=8000", "seed=3004")


def _against_gnubg(checkpoint: str | Path) -> dict[str, float]:
    weights, _ = stored_weights(Path(checkpoint))
    match = run(f"champion/{weights}", "evaluate", f"player.checkpoint={checkpoint}", *_MATCH, resumable=True)
    estimate: dict[str, float] = match["adjusted"]["ppg"]
    return estimate


def _sprint(minutes: int, seed: int) -> dict[str, Any]:
    return run(f"champion/sprint-{minutes}-{seed}", *_SPRINT, f"minutes={minutes}", f"seed={seed}")


def level() -> str:
    """The wall time from random weights to GNU Backgammon's strength at 0 plies."""
    compile_training(*_SPRINT)
    runs = {(minutes, seed): _sprint(minutes, seed) for minutes in sized(_MINUTES, _MINUTES[:1]) for seed in seeds()}
    lines = [
        {
            "minutes": minutes,
            "seed": seed,
            "whole command": duration(trained["process_seconds"]),
            "games": f"{trained['games']:,}",
            "ppg against GNU Backgammon": ppg(_against_gnubg(trained["checkpoint"])),
        }
        for (minutes, seed), trained in runs.items()
    ]
    return (
        f"{table(lines)}\n\nEach row is one finished run, while nothing else ran. The results are luck-adjusted, and "
        "the recipe was tuned on another seed. The first row is from:\n\n"
        f"```sh\nrlgames {' '.join(_SPRINT)} minutes={_MINUTES[0]} out=sprint\n"
        f"rlgames evaluate player.checkpoint=sprint {' '.join(_MATCH)}\n```"
    )


def curve() -> str:
    """Strength against CPU time."""
    compile_training(*_SPRINT)
    series = {
        "finished runs of sprint, with seed 0": {
            f"sprint minutes={minutes}": Path(_sprint(minutes, 0)["checkpoint"])
            for minutes in sized(_MINUTES, _MINUTES[:1])
        },
        "the champion's stages": {preset: path for preset, path in STAGES.items() if preset != "champion_cube"},
    }
    figure, lines = Figure(figsize=(7, 3), layout="constrained"), []
    axes = figure.subplots()
    for label, paths in series.items():
        hours = [Parent.of_checkpoint(*stored_weights(path)).cpu_seconds / 3600 for path in paths.values()]
        results = [_against_gnubg(path) for path in paths.values()]
        mean, low, high = ([result[key] for result in results] for key in ("mean", "low", "high"))
        axes.semilogx(hours, mean, marker=".", label=label)
        axes.fill_between(hours, low, high, alpha=0.15)
        lines += [
            {"preset": preset, "ppg against GNU Backgammon": ppg(result)}
            for preset, result in zip(paths, results, strict=True)
            if preset in STAGES
        ]
    axes.axhline(0, color="grey", linewidth=0.8)
    axes.set(title="Against GNU Backgammon at 0 plies", xlabel="CPU hours", ylabel="points per game, 95% interval")
    axes.grid(alpha=0.3, which="both")
    axes.legend()
    figure.savefig(picture("champion.png"), dpi=110)
    return (
        f"![Strength against CPU time](pictures/champion.png)\n\n{table(lines)}\n\nAll play the same match as the "
        "sprints above. The stages from the second to the fourth end with a high learning rate, and so are weaker than "
        "a finished run of their length. They ran on several kinds of CPU, so their hours compare only roughly."
    )
