"""Backgammon players from random to `best`."""

import shlex
import shutil
from pathlib import Path

from experiments.study import RUNS, main, run

PLAYERS = {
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


def ladder() -> str:
    """A backgammon ladder against pubeval."""
    players = ",".join(f"{label}:{{{settings}}}" for label, settings in PLAYERS.items())
    words = (f"players={{{players}}}", "games=200", "luck=true", "decision_games=0")
    run("ladder", "compare", *words)
    shutil.copy(RUNS / "ladder/strength.png", Path(__file__).with_name("ladder.png"))
    strength, cost, *others = (RUNS / "ladder/table.md").read_text("utf-8").strip().split("\n\n")
    notes = " ".join(note for note in others if note.startswith(("Against", "A row", "The judge")))
    command = f"```sh\nrlgames compare {shlex.join(words)}\n```"
    return "\n\n".join((command, strength, cost, notes, "![The ladder](ladder.png)"))


main(__file__, ladder)
