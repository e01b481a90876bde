"""The sweep of sizes and budgets. Its runs are kept in runs.csv, from which all is fitted and predicted."""

import csv
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

from experiments.study import RUNS, SIDE_BY_SIDE, command, compile_training, sized

GRID = ("cpu_minutes=20,8,3,1", "model.hidden=[32,16,16],[64,32,32],[128,64,64],[256,128,128],[512,256,256]")
RECIPE = ("td.games_per_round=100", "optim.batch_size=3072", "td.ramp_games=40000", "optim.lr=0.005")
CURVES = ("eval.opponents=[]", "eval.positions=shipped:benchmark", "eval.points=5")
_AXES = ("metric=grade/pr", "x=cpu_seconds")
_FOLDER, _FILE = RUNS / "scaling", Path(__file__).with_name("runs.csv")
REPORT = _FOLDER / "report"

COMMANDS = f"""rlgames train -m {shlex.join([*GRID, *RECIPE, *CURVES])} threads=1 out=sizes
rlgames report sizes {" ".join(_AXES)}"""


class Run(NamedTuple):
    hidden: str
    parameters: int
    cpu_minutes: int
    games: int
    pr: float


def sweep() -> dict[Run, str]:
    """Make the runs that are missing, and their report. Returns each run's folder."""
    compile_training()
    words = sized((*GRID, *SIDE_BY_SIDE), ("model.hidden=[8],[16]",))
    command("train", "-m", *words, *RECIPE, *CURVES, "threads=1", f"out={_FOLDER / 'sweep'}")
    shutil.rmtree(REPORT, ignore_errors=True)
    command("report", str(_FOLDER / "sweep"), *_AXES, f"out={REPORT}")
    rows = csv.DictReader((REPORT / "seeds.csv").read_text("utf-8").splitlines())
    return {_run_of(row): row["folder"] for row in rows}


def _run_of(row: dict[str, str]) -> Run:
    parameters, games, seconds, pr = (float(row[key]) for key in ("parameters", "games", "cpu_seconds", "grade/pr"))
    hidden, minutes = row["model.hidden"].replace(" ", ""), max(round(seconds / 60), 1)
    return Run(hidden, int(parameters), minutes, int(games), round(pr, 4))


def keep(runs: list[Run]) -> None:
    with sized(_FILE, Path(_FILE.name)).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([Run._fields, *runs])


def kept() -> list[Run]:
    _, *rows = csv.reader(_FILE.read_text("utf-8").splitlines())
    return [Run(hidden, *map(int, counts), float(pr)) for hidden, *counts, pr in rows]
