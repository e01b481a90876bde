"""What a user's own model costs."""

import statistics
import tempfile
from pathlib import Path

import numpy as np

import rlgames
from experiments.study import seeds, sized, spread, table
from rlgames import api

GAMES = 6_000
BODIES = Path(__file__).with_name("bodies.py")
MODELS = {
    "built in, with ReLUs": {"activation": "relu"},
    "own body: a plain MLP with ReLUs": {"body": f"{BODIES}:mlp"},
    "own body: a plain MLP with GELUs": {"body": f"{BODIES}:mlp", "options": {"activation": "GELU"}},
    "own encoding: a sum over the slots": {"activation": "relu", "encoding": f"{BODIES}:counts"},
    "own body with layer norms": {"body": f"{BODIES}:mlp", "options": {"norm": True}},
}


class Counting(rlgames.Td):
    """Games from random weights differ in length, so the work is counted in turns."""

    turns = 0

    def learn(self, samples, games):
        Counting.turns += len(samples["targets"]) * (len(games.numbers) > 2)  # but not those of the warm-up
        super().learn(samples, games)


def _cost_of_a_turn(model: dict, seed: int, games: int) -> tuple[float, str]:
    Counting.turns = 0
    with tempfile.TemporaryDirectory() as out:
        keys = {"algorithm": Counting, "model": model, "eval": {"opponents": []}, "out": out}
        result = api.train(
            api.TrainSettings(games=sized(games, 10), seed=seed, threads=1, device="cpu", **keys), quiet=True
        )
    return result.cpu_seconds / Counting.turns, result.evaluator


def own_models() -> str:
    """The cost of training a user's own model, beside the built-in one of the same size."""
    costs = {name: [] for name in MODELS}
    for seed in seeds():
        for name, model in MODELS.items():
            costs[name].append(_cost_of_a_turn(model, seed, GAMES // 6 if "norms" in name else GAMES))
    built_in = np.array([cost for cost, _ in next(iter(costs.values()))])
    lines = [
        {
            "model": name,
            "evaluator": runs[0][1],
            "CPU µs a turn": f"{1e6 * statistics.median(cost for cost, _ in runs):.1f}",
            "times the built-in": spread(np.array([cost for cost, _ in runs]) / built_in, ".2f"),
        }
        for name, runs in costs.items()
    ]
    return (
        f"{table(lines)}\n\nSelf-play and learning on one thread, with layers of 128, 64 and 64 units. Medians of "
        f"{len(seeds())} rounds, in which the models take turns; the ratios' range is in brackets. Each run has "
        f"{GAMES:,} games from random weights, and the one through torch a sixth of that."
    )
