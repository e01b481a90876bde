"""Our side of the comparisons with peers, per CPU second on one thread, and the vector instructions that it gets."""

import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache
from multiprocessing import get_context
from unittest.mock import patch

import numpy as np

from experiments.study import run
from rlgames.arrays import States
from rlgames.compiled.clock import work_time
from rlgames.evaluation.matches.play import Match
from rlgames.evaluation.matches.seat import Seat
from rlgames.evaluation.matches.two_seats import PLAYER, SideMoved
from rlgames.players import Lookahead, Network, Player
from rlgames.players.agent import Turn
from rlgames.players.loaded import LoadedPlayers

# What holds numba, torch and torch's BLAS to AVX2. Each reads it once, as it loads.
ONLY_AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2,+popcnt,+lzcnt",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}
_SMALL = ("model.hidden=[80]", "optim.batch_size=3072", "td.games_per_round=100", "eval.opponents=[]", "threads=1")

Work = Callable[[int, int], float]  # (games, seed) -> its speed


@contextmanager
def with_only_avx2() -> Iterator[Callable[[Work, int, int], float]]:
    """A function that does a work in another process, as a CPU without AVX-512 would."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        with patch.dict(os.environ, ONLY_AVX2):
            pool.submit(os.getpid).result()  # which starts the process
        yield lambda work, games, seed: pool.submit(work, games, seed).result()


@cache
def loaded() -> LoadedPlayers:
    return LoadedPlayers.prepare("backgammon", [Network("best"), Network("novice")])


def decisions(games: int, seed: int, opponent: Player | None = None, starts: States | None = None) -> list[Turn]:
    """The turns of some games, one Turn for each: best's against `opponent`, or all in self-play. None share dice."""
    turns: list[SideMoved] = []
    player = Network(prune=False)
    Match(loaded(), player, opponent or player, seed, starts=starts).play_pairs(range(games), turns.append)
    kept = [played.turn for played in turns if opponent is None or played.side == PLAYER]
    every = Turn(*(np.concatenate(column) for column in zip(*kept, strict=True)))
    return [Turn(*(column[every.slots == 2 * game] for column in every)) for game in range(games)]


def training(games: int, seed: int) -> float:
    trained = run(f"speed/{time.time_ns()}", "train", *_SMALL, f"games={games}", f"seed={seed}")
    return trained["games"] / trained["cpu_seconds"]


def zero_plies(games: int, seed: int) -> float:
    """Games. The whole match counts, and not only the players' calls."""
    match, started = Match(loaded(), Network(), Network(), seed), work_time()
    for pairs in match.chunks(games):
        match.play_pairs(pairs)
    return games / (work_time() - started)


def two_plies(games: int, seed: int, player: Player | None = None) -> float:
    """Decisions, by default of `lookahead`."""
    with Seat(player or Lookahead(plies=2), loaded()) as seat:
        for turn in decisions(games, seed):
            seat.play(turn)
        return seat.cost.decisions / seat.cost.cpu_seconds
