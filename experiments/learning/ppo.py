"""An outside learner on our environments. It is a peer: `pip install sb3-contrib`."""

import time

import numpy as np
import torch

from experiments.study import sized, table
from rlgames.envs import gym_env
from rlgames.reporting.terminal import percent
from rlgames.stats import rate_estimate

PPO_STEPS, PPO_GAMES = 40_000, 500


def _wins(game: str, choose) -> str:
    env, won = gym_env(game, opponent="random"), []
    for seed in range(sized(PPO_GAMES, 2)):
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
        model.learn(sized(PPO_STEPS, 0))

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
