"""Depth and move count in games against pubeval, and a ladder of players."""

import json
import shlex
import shutil

from experiments.study import RUNS, beside, run
from rlgames.reporting.terminal import duration

BY_GAMES = ("benchmark=null", "prune=false")
LADDER = {
    "random": "name:random",
    "flat-300": "name:monte_carlo,simulations:300",
    "mcts-100": "name:mcts,simulations:100",
    "mcts-1000": "name:mcts,simulations:1000",
    "mcts-pubeval-100": "name:mcts,simulations:100,playout:pubeval",
    "mcts-pubeval-1000": "name:mcts,simulations:1000,playout:pubeval",
    "mcts-novice-40": "name:mcts,simulations:40,checkpoint:novice",
    "mcts-novice-400": "name:mcts,simulations:400,checkpoint:novice",
    "pubeval": "name:pubeval",
    "novice": "name:network,checkpoint:novice",
    "best": "name:network,checkpoint:best",
}


def _compare(name: str, *words: str, timed: bool = False) -> str:
    words += BY_GAMES
    result = run(f"depth/{name}", "compare", *words)
    folder = RUNS / "depth" / name
    shutil.copy(folder / "strength.png", beside(__file__, f"{name}.png"))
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
        "study",
        "checkpoint=novice",
        "plies=[0,2]",
        "candidates=[3,5,7]",
        "games=1000",
        "luck=true",
        "decision_games=250",
        timed=True,
    )


def direct() -> str:
    """A long direct match, as a check on differences by decisions."""
    words = ("checkpoint=novice", "plies=[0,2]", "candidates=[3,7]", "games=2400", "luck=true", "decision_games=0")
    return _compare("direct", *words, "seed=1")


def ladder() -> str:
    """A backgammon ladder against pubeval."""
    players = ",".join(f"{label}:{{{settings}}}" for label, settings in LADDER.items())
    words = (f"players={{{players}}}", "games=200", "luck=true", "decision_games=0", *BY_GAMES)
    run("depth/ladder", "compare", *words)
    shutil.copy(RUNS / "depth/ladder/strength.png", beside(__file__, "ladder.png"))
    strength, cost, *others = (RUNS / "depth/ladder/table.md").read_text("utf-8").strip().split("\n\n")
    notes = " ".join(note for note in others if note.startswith(("Against", "A row", "The judge")))
    command = f"```sh\nrlgames compare {shlex.join(words)}\n```"
    return "\n\n".join((command, strength, cost, notes, "![The ladder](ladder.png)"))
