"""The CPU time that each trainer needs to reach a strength, which is fairer than games a second."""

import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from experiments.speed.works import ONLY_AVX2
from experiments.study import compile_training, run, seeds, sized, spread, table

_TARGET = 0.3  # points per game against pubeval
_FEWEST_GAMES, _GROWTH = 3_000, 2  # of the budgets that are tried
_MATCH_GAMES = 20_000
_SAGE_RATES = ((0.6, 0.6), (0.3, 0.2), (0.1, 0.05))  # shares of the games, each with its learning rate


class Trained(NamedTuple):
    """One finished run."""

    games: float
    cpu_seconds: float
    ppg: float


def _ours(words: tuple[str, ...], games: int, seed: int) -> Trained:
    last_match = ("eval.opponents=[pubeval]", "eval.points=2", f"eval.games={_MATCH_GAMES}", "eval.positions=null")
    trained = run(
        f"speed/{time.time_ns()}", "train", *words, f"games={games}", f"seed={seed}", "threads=1", *last_match
    )
    return Trained(games, trained["cpu_seconds"], trained["evaluations"]["pubeval"]["ppg"]["mean"])


def _open_sage(games: int, seed: int) -> Trained:
    import bgsage  # noqa: F401, I001 (it loads the module below)
    import bgbot_cpp

    with tempfile.TemporaryDirectory() as folder:
        started, weights = time.process_time(), ""
        for stage, (share, rate) in enumerate(_SAGE_RATES):
            part, dice = round(share * games), len(_SAGE_RATES) * seed + stage
            bgbot_cpp.td_train(
                part, rate, 80, seed=dice, benchmark_interval=part, models_dir=folder, resume_from=weights
            )
            weights = str(Path(folder, "td_test.weights"))
        seconds = time.process_time() - started
        match = bgbot_cpp.play_games_nn_vs_pubeval(weights, 80, sized(_MATCH_GAMES, 2), seed=1000 + seed)
    return Trained(games, seconds, match.avg_ppg())


def _at_target(train: Callable[[int, int], Trained], seed: int) -> Trained:
    """Between the first budget that reaches the target and the one before, on a log scale of games and time."""
    runs = []
    for step in count():
        runs.append(train(round(sized(_FEWEST_GAMES, 10) * _GROWTH**step), seed))
        if sized(runs[-1].ppg >= _TARGET, step == 1):
            break
    if len(runs) == 1:
        raise RuntimeError(f"the smallest budget, of {_FEWEST_GAMES:,} games, already reaches the target")
    games, seconds, points = np.array(runs[-2:]).T
    return Trained(*(float(np.exp(np.interp(_TARGET, points, np.log(each)))) for each in (games, seconds)), _TARGET)


def time_to_strength() -> str:
    """The CPU time from random weights to +0.3 ppg against pubeval, beside Open Sage."""
    trainers = {
        "Open Sage, 80 hidden units": _open_sage,
        "rlgames, 80 hidden units": partial(_ours, ("model.hidden=[80]",)),
        "rlgames, the default network": partial(_ours, ()),
    }
    with patch.dict(os.environ, ONLY_AVX2):
        compile_training()
        found = np.array([[_at_target(train, seed) for train in trainers.values()] for seed in seeds()])
    lines = [
        {
            "trainer": name,
            "games": spread(found[:, column, 0], ",.0f"),
            "CPU s": spread(found[:, column, 1], ".1f"),
            "times as fast": spread(found[:, 0, 1] / found[:, column, 1], ".1f"),
        }
        for column, name in enumerate(trainers)
    ]
    return (
        f"{table(lines)}\n\nMedians of {len(found)} seeds, in which the trainers take turns, with the range in "
        f"brackets. Each makes whole runs on one thread, from {_FEWEST_GAMES:,} games up by a factor of {_GROWTH}, "
        f"until one wins {_TARGET:+} ppg in {_MATCH_GAMES:,} games. The figures are interpolated between its last two. "
        "rlgames has its default settings, and is held to AVX2. Open Sage's learning rate falls in steps from "
        f"{_SAGE_RATES[0][1]} to {_SAGE_RATES[-1][1]}. That was the best of seven schedules on another seed, and "
        "learns far faster than its default of 0.1. It plays its own copy of pubeval."
    )
