"""`rlgames review` beside GNU Backgammon's own analysis."""

import re
import subprocess
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from experiments.study import RUNS, outside, run, sized, table
from rlgames.parallel import map_chunks, thread_count
from rlgames.players.gnubg_process import gnubg_command

_FEWEST_MOVES = 20
_RATES = {"moves": "move_error_rate", "the cube": "cube_error_rate", "both": "error_rate"}  # in GNU Backgammon's order


def _analysis(file: Path) -> str:
    """At its default level, which is 2 plies."""
    if not (kept := RUNS / "cube/gnubg" / f"{file.name}.txt").exists():
        script = f'set threads 1\nset jacoby off\nimport mat "{file}"\nanalyse match\nshow statistics match\n'
        with gnubg_command() as command:
            said = subprocess.run(command, input=script, capture_output=True, text=True, check=True).stdout
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(said)
    return kept.read_text()


def _their_rates(said: str) -> np.ndarray:
    """[3, 2]. It prints no line for a kind of decision that neither player had."""
    rates = np.full((3, 2), np.nan)
    for row, section in enumerate(("Chequerplay", "Cube", "Overall")):
        text = re.split(r"\n\w+ statistics", said.partition(f"{section} statistics")[2])[0]
        if found := re.search(r"Error rate mEMG \(\w+\)(.*)", text):
            cells = re.findall(r"n/a|[-+][\d.]+(?= +\()", found[1])
            rates[row] = [np.nan if cell == "n/a" else abs(float(cell)) for cell in cells]
    return rates


def review() -> str:
    """The error rates of `rlgames review`, beside GNU Backgammon's."""
    folder = outside("RLGAMES_MATCHES", "a folder of match files")
    files = sorted(file for file in folder.iterdir() if file.suffix in (".mat", ".txt"))
    analyses = list(map_chunks(_analysis, files, thread_count(None)))
    matches = run("cube/reviews", "review", *map(str, files))["matches"]
    ours, theirs = [], []
    for match, said in zip(matches, analyses, strict=True):
        for side, player in enumerate(match["players"]):
            if player["moves"] >= sized(_FEWEST_MOVES, 1) and not match["notes"]:
                ours.append([player[key] or 0.0 for key in _RATES.values()])
                theirs.append(_their_rates(said)[:, side])
    lines = []
    for name, our, their in zip(_RATES, np.transpose(ours), np.transpose(theirs), strict=True):
        our, their = our[~np.isnan(their)], their[~np.isnan(their)]
        lines.append(
            {
                "error rate for": name,
                "players": len(our),
                "our mean": f"{our.mean():.1f}",
                "its mean": f"{their.mean():.1f}",
                "median difference": f"{np.median(abs(our - their)):.1f}",
                "largest": f"{abs(our - their).max():.1f}",
                "correlation": f"{np.corrcoef(our, their)[0, 1]:.3f}",
                "of ranks": f"{spearmanr(our, their).statistic:.3f}",
            }
        )
    return f"""Both programs judge {len(files)} real match files at 2 plies.
The table has each player with {_FEWEST_MOVES} or more moves that were not forced.
It leaves out the files with a note, such as of an illegal play, a copy, or an assumed Jacoby rule.

{table(lines)}"""
