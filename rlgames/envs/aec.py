"""A game as a PettingZoo environment."""

from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from rlgames.envs.numbered import RENDER_MODES, NumberedGame
from rlgames.errors import InputError
from rlgames.games.contract import Game

_AGENTS = ("player_0", "player_1")


class AecEnv(AECEnv):  # type: ignore[misc]
    """`player_0` starts. Each agent's reward is its points, when the game ends."""

    def __init__(self, game: str | Game, render_mode: str | None) -> None:
        super().__init__()
        self._game, self.render_mode = NumberedGame(game, render_mode), render_mode
        self.metadata = {"name": f"{self._game.game.name}_v0", "render_modes": RENDER_MODES, "is_parallelizable": False}
        self.possible_agents, self._seeds = list(_AGENTS), np.random.default_rng()
        self.action_spaces = {agent: self._game.action_space() for agent in _AGENTS}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=self._game.observation_space(),
                action_mask=spaces.Box(0, 1, (self._game.action_count,), np.int8),
            )
            for agent in _AGENTS
        }
        self.reset()

    def action_space(self, agent: str) -> "spaces.Discrete[Any]":
        return self.action_spaces[agent]

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if seed is not None:
            self._seeds = np.random.default_rng(seed)
        self._game.start(int(self._seeds.integers(2**62)))
        self.agents = list(_AGENTS)
        self.rewards, self._cumulative_rewards = dict.fromkeys(_AGENTS, 0.0), dict.fromkeys(_AGENTS, 0.0)
        self.terminations, self.truncations = dict.fromkeys(_AGENTS, False), dict.fromkeys(_AGENTS, False)
        self._hand_to(_AGENTS[0])

    def observe(self, agent: str) -> dict[str, Any]:
        is_to_move = agent == self._mover
        return {"observation": self._game.observation(is_to_move), "action_mask": self._game.mask(is_to_move)}

    def step(self, action: Any) -> None:
        if self._game.is_over:
            self._was_dead_step(action)
            return
        if (choice := self._game.choice_of(action)) is None:
            raise InputError(f"action {action} is not legal now. The observation's action_mask shows those that are.")
        step, mover = self._game.play(choice), self._mover
        other = _AGENTS[1 - _AGENTS.index(mover)]
        self._cumulative_rewards[mover] = 0.0
        self.rewards = {mover: float(step.points[0]), other: float(-step.points[0])}
        self.terminations = dict.fromkeys(_AGENTS, bool(step.done[0]))
        self.truncations = dict.fromkeys(_AGENTS, bool(step.truncated[0]))
        self._accumulate_rewards()
        self._hand_to(other)

    def render(self) -> str | None:
        return self._game.render()

    def close(self) -> None:
        """It holds nothing that needs closing."""

    def _hand_to(self, mover: str) -> None:
        self.agent_selection = self._mover = mover
        self.infos = {agent: self._game.details() if agent == mover else {} for agent in _AGENTS}
