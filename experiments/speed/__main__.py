"""How fast rlgames is. Run it while nothing else does."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache
from multiprocessing import get_context
from typing import Any

import numpy as np
import torch

from experiments.speed.peers import gnubg_rollout, open_sage_training
from experiments.speed.timed import wall_seconds
from experiments.study import compile_training, main, run, spread, table
from rlgames.compiled.clock import work_time
from rlgames.evaluation.matches.play import Match
from rlgames.evaluation.matches.seat import Seat
from rlgames.evaluation.matches.two_seats import PLAYER, SideMoved
from rlgames.games.backgammon import GAME
from rlgames.games.batch import batch
from rlgames.models.bodies import ACTIVATIONS
from rlgames.models.checkpoint import load_network
from rlgames.players import Gnubg, Lookahead, Network, Player, Pubeval, Random
from rlgames.players.agent import Turn
from rlgames.players.loaded import LoadedPlayers
from rlgames.search.lookahead import look_ahead
from rlgames.stats import mean_estimate

ROUNDS = range(3)
TRAINED = 40_000  # games
SMALL = ("train", "model.hidden=[80]", "eval.opponents=[]")
_NUMPY_PRODUCT = f"""
import numpy, timeit
square = numpy.ones((1024, 1024), "float32")
print(min(timeit.repeat(lambda: square @ square, number=1, repeat={len(ROUNDS)})))
"""


@cache
def _loaded() -> LoadedPlayers:
    return LoadedPlayers.prepare("backgammon", [Network("best"), Network("novice")])


def _decisions(games: int, seed: int, opponent: Player | None = None) -> list[Turn]:
    """The turns of some games, one Turn for each: best's against `opponent`, or all in self-play. None share dice."""
    turns: list[SideMoved] = []
    Match(_loaded(), Network(), opponent or Network(), seed).play_pairs(range(games), turns.append)
    kept = [played.turn for played in turns if opponent is None or played.side == PLAYER]
    every = Turn(*(np.concatenate(column) for column in zip(*kept, strict=True)))
    return [Turn(*(column[every.slots == 2 * game] for column in every)) for game in range(games)]


def _fresh(*words: str) -> dict[str, Any]:
    return run(f"speed/{time.time_ns()}", *words)


def _training(seed: int) -> float:
    trained = _fresh(*SMALL, f"games={TRAINED}", "threads=1", f"seed={seed}")
    return trained["games"] / trained["cpu_seconds"]


def _games(prune: bool, games: int, seed: int) -> float:
    """The whole match counts, and not only the players' calls."""
    player, started = Network(prune=prune), work_time()
    match = Match(_loaded(), player, player, seed)
    for pairs in match.chunks(games):
        match.play_pairs(pairs)
    return games / (work_time() - started)


def _two_plies(player: Player, games: int, seed: int) -> float:
    with Seat(player, _loaded()) as seat:
        for turn in _decisions(games, seed):
            seat.play(turn)
        return seat.cost.decisions / seat.cost.cpu_seconds


def peers() -> str:
    """Work per CPU second on one thread, beside peers."""
    compile_training()
    works: dict[tuple[str, str, int], tuple[Callable[[int], float], dict[str, Callable[[int], float]]]] = {
        ("training games, 80 hidden units", "Open Sage's td_train", 3): (
            lambda seed: open_sage_training(TRAINED, seed),
            {"": _training},
        ),
        ("0-ply games of best against itself", "GNU Backgammon's 0-ply rollout", 11): (
            lambda seed: gnubg_rollout(800, seed),
            {", prune=true": lambda seed: _games(True, 6_000, seed), "": lambda seed: _games(False, 2_000, seed)},
        ),
        ("2-ply decisions of best, 5 candidates", "GNU Backgammon at 2 plies", 3): (
            lambda seed: _two_plies(Gnubg(plies=2), 4, seed),
            {
                ", prune=true": lambda seed: _two_plies(Lookahead(prune=True), 4, seed),
                "": lambda seed: _two_plies(Lookahead(), 4, seed),
            },
        ),
    }
    lines = []
    for (work, peer, rounds), (theirs, ours) in works.items():
        speeds = np.array([[measure(seed) for measure in (theirs, *ours.values())] for seed in range(rounds)])
        lines += [
            {
                "work": work + variant,
                "peer": peer,
                "rounds": rounds,
                "the peer": f"{np.median(speeds[:, 0]):,.0f}",
                "rlgames": f"{np.median(speeds[:, column]):,.0f}",
                "ratio": spread(list(speeds[:, column] / speeds[:, 0]), ".1f"),
            }
            for column, variant in enumerate(ours, 1)
        ]
    return (
        f"{table(lines)}\n\nMedians of the rounds, in which the programs take turns; the ratios' range is in "
        f"brackets. Both trainers play {TRAINED:,} games from random weights. "
        "The 2-ply players get the same decisions, of four games a round. GNU Backgammon is Debian's build, cubeless, "
        "with its default pruning, move filter and cache; a build for one CPU may be faster."
    )


def pruning() -> str:
    """What `prune=true` costs `best`, in equity a decision."""
    evaluator, lines = _loaded().evaluators["best"], []
    for plies, games, opponent in ((0, 2_000, None), (2, 60, None), (0, 2_000, Pubeval()), (0, 2_000, Random())):
        losses, changed, count = [], 0, 0
        with (
            Seat(Lookahead(plies=plies), _loaded()) as exact,
            Seat(Lookahead(plies=plies, prune=True), _loaded()) as fast,
        ):
            for turn in _decisions(games, 200 + plies, opponent):
                moves = np.stack([seat.play(turn)[0] for seat in (exact, fast)], axis=1)
                differ = moves[:, 0] != moves[:, 1]
                after = batch(GAME).afterstates(
                    turn.states[differ], moves[differ].ravel(), 2 * np.arange(differ.sum() + 1)
                )
                values = GAME.outcomes.equity(
                    look_ahead(evaluator, after, plies) if plies else evaluator.outcomes(after)
                )
                losses.append(values[::2] - values[1::2])
                changed += differ.sum()
                count += (np.diff(batch(GAME).expand(turn.states, turn.chances)[1]) > 1).sum()
        by_game, each = np.array([game.sum() for game in losses]), np.hstack(losses)
        loss = mean_estimate(by_game * games / count, 0, 6)
        cost = f"{loss.mean:.6f} [{loss.low:.6f}, {loss.high:.6f}]"
        line = {"plies": plies, "games against": opponent.name if opponent else "itself"}
        line |= {"decisions": f"{count:,}", "changed": f"{changed / count:.2%}"}
        lines.append(
            line | {"mean loss": cost, "over 0.1": (each > 0.1).sum(), "worst loss": f"{each.max(initial=0):.3f}"}
        )
    return f"{table(lines)}\n\nThe judge is the same search without pruning. Forced moves are not counted."


def _best_rate(work: Callable[[], object], amount: float) -> float:
    seconds = []
    for _ in ROUNDS:
        started = time.thread_time()
        work()
        seconds.append(time.thread_time() - started)
    return amount / min(seconds)


def kernel() -> str:
    """The fused evaluator beside the core's matrix-multiply rate."""
    torch.set_num_threads(1)
    square, one_thread = torch.randn(1024, 1024), os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    numpy_seconds = float(subprocess.check_output([sys.executable, "-c", _NUMPY_PRODUCT], env=one_thread))
    peak = max(_best_rate(lambda: square @ square, 1024**3), 1024**3 / numpy_seconds)
    turn = Turn(*(np.concatenate(column) for column in zip(*_decisions(200, 0), strict=True)))
    moves, starts = batch(GAME).expand(turn.states, turn.chances)
    lines = []
    for name, evaluator in _loaded().evaluators.items():
        network = load_network(name)
        first, *later = network.body.layers
        values, needed = (
            first(network.encoding(torch.from_numpy(batch(GAME).afterstates(turn.states, moves, starts)[::10]))),
            0.0,
        )
        for layer in later:
            values = ACTIVATIONS[network.settings.activation](values)
            needed += (values != 0).float().mean().item() * layer.weight.numel()
            values = layer(values)
        leaves = _best_rate(lambda evaluator=evaluator: evaluator.best(turn.states, turn.chances), len(moves))
        dense = sum(layer.weight.numel() for layer in network.body.layers)
        lines.append(
            {
                "network": name,
                "ns a leaf": f"{1e9 / leaves:,.0f}",
                "counting every weight": f"{leaves * dense / peak:.0%}",
                "counting only the later layers' inputs that are not 0": f"{leaves * needed / peak:.0%}",
            }
        )
    return (
        f"{table(lines)}\n\nThe shares are of {peak / 1e9:.0f} billion multiply-adds a second, the better of torch and "
        "numpy on 1,024 × 1,024 float32 matrices. The first share passes 100% because the evaluator skips most "
        "weights. The second can too, on a CPU whose widest instructions those libraries do not use. "
        "A leaf's time includes generating its move. Each rate is the best of three."
    )


def threads() -> str:
    """The gain from a second thread, beside that from a second process."""
    champion = ("train", "experiment=champion", "init=best_1", "games=1200", "eval.opponents=[]")
    works = {
        "the default training": (15, ("train", "games=20000", "eval.opponents=[]")),
        "experiment=champion": (3, champion),
        "best against pubeval": (3, ("evaluate", "games=8192")),
    }
    lines = []
    for name, (repeats, words) in works.items():
        gains, single = [], (*words, "threads=1")
        with get_context("spawn").Pool(2) as pool:
            for _ in range(repeats):
                alone, threaded = (pool.apply(wall_seconds, [each]) for each in (single, (*words, "threads=2")))
                gains.append((alone / threaded, sum(alone / each for each in pool.map(wall_seconds, [single] * 2, 1))))
        threaded, processes = np.array(gains).T
        lines.append(
            {
                "work": name,
                "repeats": repeats,
                "two threads": spread(list(threaded), ".2f"),
                "two processes": spread(list(processes), ".2f"),
                "threads' share": spread(list(threaded / processes), ".0%"),
            }
        )
    return f"{table(lines)}\n\nGames per second of wall time, over those of one thread. Medians, and the range."


def scale() -> str:
    """Time and memory at ten times the size."""
    compile_training()
    lines = []
    for words, games in ((SMALL, 40_000), (("evaluate",), 10_000)):
        for size in (games, 10 * games):
            result = _fresh(*words, f"games={size}")
            lines.append(
                {
                    "command": f"rlgames {' '.join(words)} games={size}",
                    "wall ms a game": f"{1000 * result['wall_seconds'] / size:.3f}",
                    "peak MB": f"{result['peak_megabytes']:.0f}",
                }
            )
    return table(lines)


main(__file__, peers, pruning, kernel, threads, scale)
