"""Check a torch device against the CPU, and measure its speed: `python -m experiments.gpu [DEVICE]`.

It needs no Hydra. The device `cpu` runs the same code without a GPU.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from experiments.study import machine, table
from rlgames import api
from rlgames.errors import InputError
from rlgames.games.backgammon import GAME
from rlgames.games.backgammon.dice import ROLLS
from rlgames.games.turns import Deal
from rlgames.models.backend import Backend
from rlgames.models.checkpoint import load_network
from rlgames.models.evaluator import Evaluator
from rlgames.models.network import ValueNetwork
from rlgames.reporting.terminal import percent
from rlgames.stats import Estimate

ROUNDING = 1e-4  # of equity
LEARNT = 0.3  # the win rate against pubeval that a short run must pass; an untrained network has about 0.03
NETWORKS = {"small": (80,), "large": (512, 256, 128)}


def _positions(evaluator: Evaluator, games: int) -> np.ndarray:
    """Those of some games of self-play."""
    return evaluator.whole_games(Deal(np.tile(GAME.start, (games, 1)), np.arange(games), np.arange(games)))["states"]


def _same_moves(backend: Backend) -> tuple[bool, str]:
    network = load_network("best")
    fused = Backend().freeze(network)
    positions = _positions(fused, 400)
    equity = GAME.outcomes.equity
    rolls = np.random.default_rng(0).integers(ROLLS, size=len(positions))
    ours, theirs = fused.best(positions, rolls), backend.freeze(network).best(positions, rolls)
    lost = np.abs(equity(ours.outcomes) - equity(fused.outcomes(theirs.after))).max()
    error = np.abs(equity(ours.outcomes) - equity(theirs.outcomes)).max()
    return max(lost, error) < ROUNDING, (
        f"Of {len(rolls):,} moves by `best`, {(ours.moves != theirs.moves).sum()} differ from the fused evaluator's. "
        f"The worst loses {lost:.1e} equity, and values differ by at most {error:.1e}."
    )


def _train(backend: Backend, **settings: object) -> object:
    with tempfile.TemporaryDirectory() as out:
        place = {"device": backend.device, "evaluator": backend.evaluator, "out": out}
        return api.train(api.TrainSettings.from_dict(place | settings), quiet=True)


def _learns(backend: Backend) -> tuple[bool, str]:
    words = {"model": {"hidden": [80]}, "optim": {"batch_size": 512}, "eval": {"opponents": ["pubeval"], "games": 1000}}
    wins = Estimate(**_train(backend, games=8000, **words).evaluations["pubeval"]["win_rate"])
    return wins.low > LEARNT, f"After 8,000 games of training, 80 units win {percent(wins)} against pubeval."


def _speeds(backend: Backend, games: int) -> str:
    lines = []
    for size, hidden in NETWORKS.items():
        line = {"network": f"{size} {list(hidden)}"}
        for name, each in (("fused", Backend()), (f"torch on {backend.device}", backend)):
            evaluator = each.freeze(ValueNetwork(api.ModelSettings(hidden=hidden)))
            _positions(evaluator, 8)
            started = time.perf_counter()
            _positions(evaluator, games)
            line[f"self-play, {name}"] = f"{games / (time.perf_counter() - started):,.0f}"
            sizes = {"model": {"hidden": hidden}, "td": {"games_per_round": games}, "optim": {"batch_size": 8192}}
            trained = _train(each, games=4 * games, eval={"opponents": []}, **sizes)
            line[f"training, {name}"] = f"{trained.games / trained.wall_seconds:,.0f}"
        lines.append(line)
    return (
        f"Games per second of wall time from random weights, whose games are long, in rounds of {games:,}. "
        f"Self-play has one thread, and training all.\n\n{table(lines)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="?", default="cuda")
    try:
        backend = Backend.choose(parser.parse_args().device, "torch")
    except InputError as error:
        parser.error(str(error))
    name = torch.cuda.get_device_name(backend.device) if backend.device.startswith("cuda") else backend.device
    passed, findings = zip(_same_moves(backend), _learns(backend), strict=True)
    parts = [
        f"# The torch evaluator on {name}",
        f"Written by `python -m experiments.gpu {backend.device}`, with {machine()}.",
        *(f"**{'Passed' if ok else 'Failed'}.** {finding}" for ok, finding in zip(passed, findings, strict=True)),
        _speeds(backend, 128 if backend.device == "cpu" else 4096),
    ]
    print(text := "\n\n".join(parts))
    Path(__file__).with_name(f"{backend.device.partition(':')[0]}.md").write_text(text + "\n", "utf-8")
    sys.exit(not all(passed))


main()
