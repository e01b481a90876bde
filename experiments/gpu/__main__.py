"""Check a torch device against the CPU, and measure training on it: `python -m experiments.gpu [DEVICE]`.

It needs no Hydra, and is meant to take under ten minutes on a card. The device `cpu` rehearses it at small sizes.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch.profiler import ProfilerActivity, profile

from experiments.gpu.recipes import Recipe, Values, fused_speed, recipes, shrunk, train
from experiments.gpu.rounds import FILLING_ROUNDS, steady_round
from experiments.study import machine, table
from rlgames import api
from rlgames.errors import InputError
from rlgames.games.backgammon import GAME
from rlgames.games.backgammon.dice import ROLLS
from rlgames.games.turns import Deal
from rlgames.models.backend import Backend
from rlgames.models.checkpoint import load_network
from rlgames.models.evaluator import Evaluator
from rlgames.reporting.terminal import percent, points
from rlgames.settings import merged
from rlgames.stats import Estimate

ROUNDING = 3e-4  # of equity. In 32 bits, `best` is up to about 1e-4 from its values in 64
LEARNT = 0.3  # the win rate against pubeval that a short run must pass; an untrained network has about 0.03
STRONG = 0.55  # ppg against pubeval
_BUDGETS, _JUDGED_GAMES = (600_000, 750_000, 900_000, 1_200_000, 1_800_000), 40_000
_TIMED_ROUNDS, _PROFILED_ROUNDS = 20, 4
_REHEARSAL = 1024  # the CPU divides sizes and budgets by this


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


def _learns(backend: Backend) -> tuple[bool, str]:
    sizes = {"model.hidden": [80], "optim.batch_size": 512, "td.games_at_once": 200, "games": 8000}
    result = train(_place(backend), sizes | {"eval": {"opponents": ["pubeval"], "games": 1000}})
    wins = Estimate(**result.evaluations["pubeval"]["win_rate"])
    return wins.low > LEARNT and result.self_play == "device", (
        f"After 8,000 games of self-play on the {result.self_play}, 80 units win {percent(wins)} against pubeval."
    )


def _place(backend: Backend) -> Values:
    return {"device": backend.device, "evaluator": "torch"}


def _busy_seconds(values: Values, backend: Backend) -> float:
    """That the device works in a round. The profiler slows the host, so the round's own time comes from another run."""
    profiler = profile(activities=[ProfilerActivity.CUDA if backend.kind == "cuda" else ProfilerActivity.CPU])
    switches = {FILLING_ROUNDS: profiler.start, FILLING_ROUNDS + _PROFILED_ROUNDS: profiler.stop}
    steady_round(values, _PROFILED_ROUNDS, lambda number: switches.get(number, lambda: None)())
    return sum(each.self_device_time_total for each in profiler.key_averages()) / 1e6 / _PROFILED_ROUNDS


def _speed(recipe: Recipe, backend: Backend, divisor: int) -> dict[str, str]:
    values = merged(shrunk(recipe.on_gpu, divisor), _place(backend))
    seconds, fused = steady_round(values, _TIMED_ROUNDS).seconds, fused_speed(recipe, 0)
    speed = values["td"]["games_per_round"] / seconds
    busy = _busy_seconds(values, backend) / seconds
    return {
        "recipe": recipe.name,
        "games at once": f"{values['td']['games_at_once']:,}",
        "games a second": f"{speed:,.0f}",
        "one fused thread": f"{fused:,.0f}",
        "ratio": f"{speed / fused:.2f}",
        "the card is busy": f"{busy:.0%}" if backend.kind == "cuda" else "no card",
    }


def _runs_until_strong(default: Recipe, backend: Backend, divisor: int) -> Iterator[dict[str, str]]:
    values = merged(shrunk(default.on_gpu, divisor), _place(backend) | {"init": None})
    for budget in _BUDGETS if divisor == 1 else _BUDGETS[:1]:
        with tempfile.TemporaryDirectory() as out:
            trained = train(values, {"games": budget // divisor, "checkpoint_every": budget, "out": f"{out}/run"})
            player = {"name": "network", "checkpoint": trained.checkpoint}
            match = api.EvaluateSettings(
                player=player, games=_JUDGED_GAMES, seed=1000, device="cpu", out=f"{out}/match"
            )
            strength = api.evaluate(match, quiet=True).ppg
        yield {"games": f"{trained.games:,}", "wall seconds": f"{trained.wall_seconds:.0f}", "ppg": points(strength)}
        if strength.mean >= STRONG:
            return


def _findings(backend: Backend, failures: list[str]) -> Iterator[str]:
    for passed, finding in (check(backend) for check in (_same_moves, _learns)):
        if not passed:
            failures.append(finding)
        yield f"**{'Passed' if passed else 'Failed'}.** {finding}"
    divisor = _REHEARSAL if backend.kind == "cpu" else 1
    if divisor > 1:
        yield f"The rest is a rehearsal, with sizes and budgets divided by {divisor:,}. It says nothing of a GPU."
    with tempfile.TemporaryDirectory() as folder:
        default, _, champion = recipes(folder)
        yield f"Training, over {_TIMED_ROUNDS} rounds with full slots, and with no matches or saves:"
        yield table([_speed(default, backend, divisor)])
        yield f"The default recipe from random weights, in longer runs until one has {STRONG:+} ppg against pubeval:"
        yield table(list(_runs_until_strong(default, backend, divisor)))
    yield "The champion's recipe at a card's sizes, timed as above. It needs the most memory:"
    yield table([_speed(champion, backend, divisor)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="?", default="cuda")
    try:
        backend = Backend.choose(parser.parse_args().device, "torch")
    except InputError as error:
        parser.error(str(error))
    name = torch.cuda.get_device_name(backend.device) if backend.kind == "cuda" else backend.device
    failures: list[str] = []
    parts = [f"# Training on {name}", f"Written by `python -m experiments.gpu {backend.device}`, with {machine()}."]
    for part in _findings(backend, failures):  # written as they come, since time on a card can run out
        print(part, end="\n\n", flush=True)
        parts.append(part)
        Path(__file__).with_name(f"{backend.kind}.md").write_text("\n\n".join(parts) + "\n", "utf-8")
    sys.exit(bool(failures))


main()
