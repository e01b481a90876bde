"""What a user's own code costs, and what it gets. Run it while nothing else does."""

import random
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

import rlgames
from experiments.study import main, table
from rlgames import api
from rlgames.envs import gym_env
from rlgames.reporting.terminal import percent
from rlgames.stats import rate_estimate

ROUNDS = range(3)
GAMES = 6_000
BODIES = Path(__file__).with_name("bodies.py")
MODELS = {
    "built in, with ReLUs": {"activation": "relu"},
    "own body: a plain MLP with ReLUs": {"body": f"{BODIES}:mlp"},
    "own body: a plain MLP with GELUs": {"body": f"{BODIES}:mlp", "options": {"activation": "GELU"}},
    "own encoding: a sum over the slots": {"activation": "relu", "encoding": f"{BODIES}:counts"},
    "own body with layer norms": {"body": f"{BODIES}:mlp", "options": {"norm": True}},
}
PPO_STEPS, PPO_GAMES = 40_000, 500


def _spread(values: list[float]) -> str:
    return f"{statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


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
        result = api.train(api.TrainSettings(games=games, seed=seed, threads=1, device="cpu", **keys), quiet=True)
    return result.cpu_seconds / Counting.turns, result.evaluator


def own_models() -> str:
    """The cost of training a user's own model, beside the built-in one of the same size."""
    costs = {name: [] for name in MODELS}
    for seed in ROUNDS:
        for name, model in MODELS.items():
            costs[name].append(_cost_of_a_turn(model, seed, GAMES // 6 if "norms" in name else GAMES))
    built_in = np.array([cost for cost, _ in next(iter(costs.values()))])
    lines = [
        {
            "model": name,
            "evaluator": runs[0][1],
            "CPU µs a turn": f"{1e6 * statistics.median(cost for cost, _ in runs):.1f}",
            "times the built-in": _spread(list(np.array([cost for cost, _ in runs]) / built_in)),
        }
        for name, runs in costs.items()
    ]
    return (
        f"{table(lines)}\n\nSelf-play and learning on one thread, with layers of 128, 64 and 64 units. Medians of "
        f"{len(ROUNDS)} rounds, in which the models take turns; the ratios' range is in brackets. Each run has "
        f"{GAMES:,} games from random weights, and the one through torch a sixth of that."
    )


def _their_moves_per_second(seed: int) -> float:
    import pyspiel

    game, rng, moves, started = pyspiel.load_game("backgammon"), random.Random(seed), 0, time.process_time()
    while time.process_time() < started + 2:
        state = game.new_initial_state()
        while not state.is_terminal():
            if state.is_chance_node():
                state.apply_action(rng.choices(*zip(*state.chance_outcomes(), strict=True))[0])
            else:
                state.apply_action(rng.choice(state.legal_actions()))
                moves += 1
    return moves / (time.process_time() - started)


def _our_moves_per_second(seed: int) -> float:
    env, rng, moves = rlgames.VectorEnv("backgammon", size=4096, seed=seed), np.random.default_rng(seed), 0
    started = time.process_time()
    while time.process_time() < started + 2:
        options = env.options()
        assert len(options.afterstates)
        env.step(rng.integers(options.counts))
        moves += env.size
    return moves / (time.process_time() - started)


def vector_env() -> str:
    """Random backgammon moves per CPU second, beside OpenSpiel from Python."""
    _our_moves_per_second(0)  # compiles
    speeds = np.array([(_their_moves_per_second(seed), _our_moves_per_second(seed)) for seed in range(5)])
    theirs, ours = np.median(speeds, axis=0)
    line = {
        "OpenSpiel": f"{theirs:,.0f}",
        "VectorEnv": f"{ours:,.0f}",
        "ratio": _spread(list(speeds[:, 1] / speeds[:, 0])),
    }
    return (
        f"{table([line])}\n\nMedians of 5 rounds of 2 CPU seconds each, in turns; the ratios' range is in brackets. "
        "`VectorEnv` has 4,096 games, and also builds the afterstate of every legal move. OpenSpiel plays a double as "
        "two moves, and both count for it."
    )


def _wins(game: str, choose) -> str:
    env, won = gym_env(game, opponent="random"), []
    for seed in range(PPO_GAMES):
        (observation, _), is_over = env.reset(seed=10**6 + seed), False
        while not is_over:
            observation, reward, ended, cut_off, _ = env.step(choose(observation, env.action_masks()))
            is_over = ended or cut_off
        won.append(reward > 0)
    return percent(rate_estimate(won))


def ppo() -> str:
    """sb3-contrib's MaskablePPO, with its default settings, against `random` through `gym_env`."""
    from sb3_contrib import MaskablePPO

    torch.set_num_threads(1)
    lines, rng = [], np.random.default_rng(0)
    for game in ("connect_four", "backgammon"):
        model, started = MaskablePPO("MlpPolicy", gym_env(game, opponent="random"), seed=0), time.process_time()
        model.learn(PPO_STEPS)

        def learnt(observation, mask, model=model):
            return model.predict(observation, action_masks=mask, deterministic=True)[0]

        lines.append(
            {
                "game": game,
                "CPU s of training": f"{time.process_time() - started:.0f}",
                "wins of random actions": _wins(game, lambda _, mask: rng.choice(np.flatnonzero(mask))),
                "wins of PPO": _wins(game, learnt),
            }
        )
    return f"{table(lines)}\n\nOne seed, {PPO_STEPS:,} steps of training, and then {PPO_GAMES} games on other dice."


main(__file__, own_models, vector_env, ppo)
