"""A game against a fixed player, as a Gymnasium environment."""

import warnings
from typing import Any

import gymnasium
import numpy as np

from rlgames.arrays import Flags, Floats
from rlgames.envs.numbered import RENDER_MODES, NumberedGame
from rlgames.envs.vector import Step
from rlgames.errors import RunError
from rlgames.games.contract import Game
from rlgames.games.turns import Turn
from rlgames.own_code import Portable
from rlgames.players import Player
from rlgames.players.agent import Agent
from rlgames.players.cache import current_players
from rlgames.players.engine import EngineAgent
from rlgames.players.in_memory import InMemory
from rlgames.settings import RunSettings


class GymEnv(gymnasium.Env[Any, int]):
    """Who starts is decided by lot. The reward is the agent's points, when the game ends.

    Gymnasium requires every action of the space to be taken. So one that the mask rules out loses the game with the
    worst result, and gives a warning.
    """

    def __init__(self, game: str | Game, opponent: Any, trust: Any, render_mode: str | None) -> None:
        self._game, self.render_mode = NumberedGame(game, render_mode), render_mode
        self.metadata = {"render_modes": RENDER_MODES, "render_fps": 1}
        self.action_space, self.observation_space = self._game.action_space(), self._game.observation_space()
        self._opponent = Player.from_value(opponent)
        self._trusted = RunSettings(trust=trust).trust
        self._loaded = current_players(self._game.game, [self._opponent], trusted=self._trusted)
        self._own_code = [Portable.of(name) for name in (*self._opponent.own_code, *self._trusted)]
        self._is_agents_turn = True
        self._agent: Agent | None = None  # of the opponent, with what it remembers

    def __reduce__(self) -> tuple[Any, ...]:
        """A user's files are loaded before what they define. Another program remembers nothing, and is started anew."""
        state = vars(self) | ({"_agent": None} if isinstance(self._agent, EngineAgent) else {})
        return _with_code, (type(self), self._own_code), state

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self.close()  # a search remembers its earlier games
        if any(isinstance(name, InMemory) for name in self._opponent.checkpoints):
            self._follow_modules()
        while True:  # again only if the opponent's first move ends the game
            self._game.start(int(self.np_random.integers(2**62)))
            self._is_agents_turn = True
            if self.np_random.integers(2):
                self._reply()
            if not self._game.is_over:
                return self._game.observation(True), self._info()

    def step(self, action: int) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        if (choice := self._game.choice_of(action)) is None:
            warnings.warn("An action that the mask rules out loses the game. See action_masks().", stacklevel=2)
            self._game.is_over = True
            worst = float(-self._game.game.max_points)
            return self._game.observation(True), worst, True, False, self._info() | {"illegal_action": True}
        step, self._is_agents_turn = self._game.play(choice), False
        if not self._game.is_over:
            step = self._reply()
        points = float(-step.points[0] if self._is_agents_turn else step.points[0])
        observation = self._game.observation(self._is_agents_turn)
        return observation, points, bool(step.done[0]), bool(step.truncated[0]), self._info()

    def action_masks(self) -> Flags:
        """As sb3-contrib asks for it. Each `info` holds it too, as `action_mask`."""
        return self._game.mask().astype(np.bool_)

    def render(self) -> Any:
        return self._game.render()

    def close(self) -> None:
        if self._agent is not None:
            self._agent.close()
        self._agent = None

    def _follow_modules(self) -> None:
        """An opponent whose module has learnt meanwhile plays with the new weights."""
        loaded = current_players(self._game.game, [self._opponent], trusted=self._trusted)
        if loaded.digests != self._loaded.digests:
            self._loaded = loaded
            self.close()

    def _reply(self) -> Step:
        if self._agent is None:
            self._agent = self._opponent.open(self._loaded)
        options = self._game.options
        assert options.keys is not None
        (move,) = self._agent.choose(Turn(*map(np.array, (options.states, options.events, options.keys, [0]))))
        if move not in options.moves:
            raise RunError(f"the player {self._opponent.label} made an illegal move")
        self._is_agents_turn = True
        return self._game.play(options.moves.tolist().index(move))

    def _info(self) -> dict[str, Any]:
        return self._game.details() | {"action_mask": self._game.mask()}


def _with_code(kind: type[GymEnv], code: list[Portable]) -> GymEnv:
    for each in code:
        each.find()
    return kind.__new__(kind)
