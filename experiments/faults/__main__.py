"""Training under `kill -9`."""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rlgames.training.first_release import read_scalars

from experiments.study import command, main, table
from rlgames.folders import CONFIG, RESULT
from rlgames.models.checkpoint import digest_of, load_network

RUN = ("model.hidden=[32]", "checkpoint_every=100", "eval.every=1000", "eval.games=50", "eval.opponents=[pubeval]")
LONGEST_LIFE = 0.6  # seconds of training


def _killed_again_and_again(folder: Path, words: tuple[str, ...], rng: random.Random) -> int:
    kills = 0
    while not (folder / RESULT).exists():
        line = (f"resume={folder}",) if (folder / CONFIG).exists() else (*words, f"out={folder}")
        with subprocess.Popen([sys.executable, "-m", "rlgames", "train", *line], stdout=subprocess.PIPE) as process:
            if not any(shown.startswith(b"Training for") for shown in process.stdout):
                sys.exit("it did not resume")
            time.sleep(rng.uniform(0, LONGEST_LIFE))
            process.kill()
        kills += process.returncode != 0
    return kills


def kills() -> str:
    """Runs that are killed at random moments and resumed until they end, beside runs that are left alone."""
    lines, rng = [], random.Random(0)
    for words in (("games=12000",), ("games=3000", "experiment=td_gammon")):
        with tempfile.TemporaryDirectory() as name:
            whole, broken = Path(name, "whole"), Path(name, "broken")
            command("train", *RUN, *words, f"out={whole}")
            count = _killed_again_and_again(broken, (*RUN, *words), rng)
            weights = digest_of(load_network(str(whole))) == digest_of(load_network(str(broken)))
            curves = read_scalars(whole)["eval/pubeval/ppg"] == read_scalars(broken)["eval/pubeval/ppg"]
        lines.append({"run": " ".join(words), "kills": count, "same weights": weights, "same curve": curves})
    return f"Each run has `{' '.join(RUN)}`, so that many kills fall inside a save.\n\n{table(lines)}"


main(__file__, kills)
