"""The values that `resolve.py` chooses from, where a run's user gives none.

What suits one game or optimiser wrecks another.
The settings' own defaults are those for backgammon and SOAP. A game's file under configs/rules replaces some of them.
The rows below were tuned over 20,000 games of backgammon: see experiments/learning.
"""

from typing import Any

ANY_CLASS = "class"
BY_OPTIMISER: dict[str, dict[str, float]] = {
    "soap": {},
    "adam": {"lr": 0.003, "batch_size": 512},
    # Squared ReLUs start nearly flat and grow steep. Unclipped, a rate that gets SGD going later throws it off.
    "sgd": {"lr": 1.5, "batch_size": 128, "weight_decay": 2e-6, "clip": 0.1},
    ANY_CLASS: {"lr": 0.001, "batch_size": 256},
}
BY_ACTIVATION: dict[str, dict[str, dict[str, float]]] = {  # and then by optimiser
    "sigmoid": {  # whose slope is at most a quarter
        "soap": {"lr": 0.02, "batch_size": 1024},
        "adam": {"lr": 0.01, "batch_size": 256},
        "sgd": {"lr": 0.3, "batch_size": 32, "weight_decay": 1e-5, "clip": 0.0},
        ANY_CLASS: {"lr": 0.004},
    },
    "tanh": {"soap": {"batch_size": 1024}},
}
FOR_TRACES = {"optim.lr": 0.1, "optim.batch_size": 1, "optim.weight_decay": 0.0}
FOR_RESNET = {"model.hidden": (32, 32), "model.activation": "relu"}
POLICY_UNITS = 128  # of a policy over afterstates
# For the algorithms that learn from all of a turn's moves: in any game, and then in one with dice.
BY_ALGORITHM: dict[str, dict[str, Any]] = {
    "alphazero": {"model": {"policy": True}},
    "ppo": {
        "model": {"policy": True},
        "td": {"temperature": 0.0, "games_per_round": 200},
        "ppo": {"entropy": 0.2, "lam": 0.7},  # only the policy varies the games, and results hold no luck
        "optim": {"batch_size": 512},
    },
    "distill": {"td": {"games_per_round": 50}, "optim": {"batch_size": 128}},
}
WITH_DICE: dict[str, dict[str, Any]] = {
    "alphazero": {
        "td": {"lam": 0.8, "final_fraction": 0.25, "games_per_round": 50},
        "alphazero": {"root": "gumbel", "simulations": 2, "value_scale": 2.0},
        "optim": {"batch_size": 512},
    },
    "ppo": {"td": {"lam": 0.85, "final_fraction": 0.3, "games_per_round": 100}, "ppo": {"entropy": 0.05, "lam": 0.0}},
    "distill": {"td": {"lam": 0.9, "games_per_round": 20}, "distill": {"choice_weight": 0.5}},
}
LESS_LUCK = ("alphazero", "ppo")  # take `td.luck` in the backgammon games, where it costs them little more time
MOST_SLOW_GAMES = 100_000  # in their default budgets, since each game costs several of TD(λ)
EXPERT = {"name": "lookahead", "checkpoint": "student", "plies": 1}  # the teacher of `distill`, if it is given none
FOR_CUBE = {
    "games": 20_000,
    "model": {"cube": 64},
    "td": {"luck": False, "lam": 0.7, "final_fraction": 1.0, "games_per_round": 100},
    "optim": {"lr": 0.003, "betas": [0.8, 0.99], "weight_decay": 0.01, "batch_size": 512},
    "eval": {"opponents": []},  # cubeless matches would show no change
}
TRIAL_RUN = 2000  # games. A run with fewer is measured only at its ends, unless it is slow, and without a benchmark
SHORT_RUN = 5000  # games. A run with fewer has matches as large as this one
POINTS, MAX_SHARE = 25, 0.2  # of a curve, and of a long run's time for its matches
GPU_GAMES_AT_ONCE = 2048  # a run with so many is sized for a GPU, wherever it runs
GPU_SPEED = 20  # and counts as training so many times as fast
DEFAULT_GAMES = 600_000
