"""The peers' speeds, per CPU second on one thread."""

import re
import resource
import subprocess
import tempfile
import time

from rlgames.players.gnubg_process import gnubg_command

_ROLLOUT = """set threads 1
set jacoby off
set player 0 human
set player 1 human
new game
set board 4HPwATDgc/ABMA
set turn 1
set rollout trials {games}
set rollout seed {seed}
set rollout initial on
set rollout cubeful off
set rollout varredn off
set rollout truncation enable off
set rollout bearofftruncation exact off
set rollout bearofftruncation onesided off
set rollout chequerplay plies 0
set rollout chequerplay cubeful off
set rollout cubedecision plies 0
rollout
"""


def open_sage_training(games: int, seed: int) -> float:
    """Games, with 80 hidden units."""
    import bgsage  # noqa: F401, I001 (it loads the module below)
    import bgbot_cpp

    with tempfile.TemporaryDirectory() as folder:
        started = time.process_time()
        bgbot_cpp.td_train(games, 0.1, 80, seed=seed, benchmark_interval=games, models_dir=folder)
        return games / (time.process_time() - started)


def _rollout_seconds(games: int, seed: int) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    script = _ROLLOUT.format(games=games, seed=seed)
    with gnubg_command() as command:
        said = subprocess.run(command, input=script, capture_output=True, text=True, check=True).stdout
    if not re.search(rf"{games} games.*Rollout done", said, re.DOTALL):
        raise RuntimeError(f"GNU Backgammon did not finish the rollout:\n{said}")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def gnubg_rollout(games: int, seed: int) -> float:
    """Whole 0-ply games from the opening position. A rollout of two games is subtracted, for the start-up."""
    return games / (_rollout_seconds(games + 2, seed) - _rollout_seconds(2, seed))
