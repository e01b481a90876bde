"""Depth and move count against pubeval."""

import json
import shlex
import shutil
from pathlib import Path

from experiments.study import RUNS, main, run
from rlgames.reporting.terminal import duration


def _compare(name: str, *words: str, timed: bool = False) -> str:
    result = run(f"lookahead/{name}", "compare", *words)
    folder = RUNS / "lookahead" / name
    shutil.copy(folder / "strength.png", Path(__file__).with_name(f"{name}.png"))
    chunks = [json.loads(line) for line in (folder / "chunks.jsonl").read_text().splitlines()[1:]]
    minutes = sum(chunk["seconds"] for chunk in chunks) / 60
    wall = f", or {duration(result['process_seconds'])} on {result['threads']} threads" * timed
    return (
        f"```sh\nrlgames compare {shlex.join(words)}\n```\n\n{(folder / 'table.md').read_text('utf-8')}\n"
        f"In all it took {minutes:.1f} CPU minutes{wall}.\n\n![Strength against CPU time]({name}.png)"
    )


def study() -> str:
    """The hobby study's first four rows, with `novice`."""
    return _compare(
        "study", "checkpoint=novice", "plies=[0,2]", "candidates=[3,5,7]", "games=1000", "luck=true", timed=True
    )


def candidates() -> str:
    """Three, five and seven candidates, told apart by decisions."""
    words = ("checkpoint=novice", "plies=[2]", "candidates=[3,5,7]", "games=100", "decision_games=640")
    return _compare("candidates", *words, "seed=5")


def direct() -> str:
    """A long direct match, as a check on differences by decisions."""
    words = ("checkpoint=novice", "plies=[0,2]", "candidates=[3,7]", "games=2400", "luck=true", "decision_games=0")
    return _compare("direct", *words, "seed=1")


def four_plies() -> str:
    """Four plies against two, with `novice`."""
    words = ("checkpoint=novice", "plies=[2,4]", "candidates=[4]", "games=100", "luck=true", "judge=best_1")
    return _compare("four_plies", *words, "decision_games=110", "decision_trials=3000", "seed=2")


def rollouts() -> str:
    """Rollouts beside look-ahead at equal CPU time, with `novice`."""
    players = (
        "lookahead:{name:lookahead,plies:2,candidates:4}",
        "truncated:{name:rollout,candidates:3,truncate:5,trials:72}",
        "full:{name:rollout,candidates:3,trials:10}",
    )
    words = ("checkpoint=novice", f"players={{{','.join(players)}}}", "games=600", "luck=true", "decision_games=100")
    return _compare("rollouts", *words, "seed=3")


def best() -> str:
    """Zero, one and two plies with `best`."""
    words = ("checkpoint=best", "plies=[0,1,2]", "candidates=[4]", "games=600", "luck=true", "decision_games=100")
    return _compare("best", *words, "seed=4")


main(__file__, study, candidates, direct, four_plies, rollouts, best)
