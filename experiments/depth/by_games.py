"""Depth and move count in games against pubeval, and a ladder of players."""

import shlex

from experiments.study import RUNS, run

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


def _compare(name: str, tables: int, *words: str) -> str:
    """The command, and its first tables."""
    words += ("luck=true", "benchmark=null", "prune=false")
    run(f"depth/{name}", "compare", *words)
    found = (RUNS / "depth" / name / "table.md").read_text("utf-8").split("\n\n")[:tables]
    return "\n\n".join([f"```sh\nrlgames compare {shlex.join(words)}\n```", *found])


def games() -> str:
    """The hobby study's first four rows, with `novice`."""
    grid = ("checkpoint=novice", "plies=[0,2]", "candidates=[3,5,7]")
    return _compare("games", 3, *grid, "games=1000", "decision_games=250")


def ladder() -> str:
    """Players of every kind against pubeval."""
    players = ",".join(f"{label}:{{{settings}}}" for label, settings in LADDER.items())
    return _compare("ladder", 2, f"players={{{players}}}", "games=200")
