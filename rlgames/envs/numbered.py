"""One game with numbered actions and encoded observations, as PettingZoo and Gymnasium both want it."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray

from rlgames.arrays import Floats
from rlgames.envs.vector import Step, VectorEnv
from rlgames.errors import InputError
from rlgames.games.batch import batch
from rlgames.games.contract import Game
from rlgames.models.network import new_encoding

RENDER_MODES = ["ansi"]


class NumberedGame:
    """If the game has `actions`, an action is a place among those. Otherwise it is a place among the legal moves."""

    def __init__(self, game: str | Game, render_mode: str | None) -> None:
        if render_mode not in (None, *RENDER_MODES):
            raise InputError(f"render_mode must be None or {RENDER_MODES[0]!r}, not {render_mode!r}")
        self._env, self._renders = VectorEnv(game, size=1), render_mode is not None
        self.game = self._env.game
        self._encoding = new_encoding("default", self.game).eval()
        self.action_count = self.game.max_moves if self.game.actions is None else len(self.game.actions)
        self.start(0)

    def __getstate__(self) -> dict[str, Any]:
        """The encoding comes from the game, and so only its weights travel, if it has any."""
        return vars(self) | {"_encoding": self._encoding.state_dict()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _encoding=new_encoding("default", state["game"]).eval())
        self._encoding.load_state_dict(state["_encoding"])

    def action_space(self) -> "spaces.Discrete[Any]":
        return spaces.Discrete(self.action_count)

    def observation_space(self) -> spaces.Box:
        largest = float(np.finfo(np.float32).max)  # an encoding states no limits
        return spaces.Box(-largest, largest, self.observation(True).shape, np.float32)

    def start(self, seed: int) -> None:
        self._env.reset(seed=seed)
        self.is_over = False
        self._look()

    def observation(self, for_mover: bool) -> Floats:
        """The encoding of the position, and then the chance event as one 1 among 0s, if the game has dice.

        The player who is not to move sees the state turned round, if the game has `flip`, and no event.
        """
        states = self._position if for_mover else batch(self.game).afterstates_of(self._position)
        with torch.no_grad():
            inputs = self._encoding(torch.tensor(states)).flatten().numpy()
        event = np.zeros(self.game.events if self.game.has_dice else 0)
        if self.game.has_dice and for_mover and not self.is_over:
            event[self.options.events[0]] = 1
        return np.concatenate([inputs, event], dtype=np.float32)

    def mask(self, for_mover: bool = True) -> NDArray[np.int8]:
        mask = np.zeros(self.action_count, np.int8)
        mask[self._actions] = for_mover and not self.is_over
        return mask

    def details(self) -> dict[str, Any]:
        """For the player to move: the raw `state` and `event`, and the legal `actions` with their `afterstates`."""
        if self.is_over:
            return {"state": self._position[0].copy()}
        options = self.options
        state, event = options.states[0].copy(), int(options.events[0])
        # Lists, since Gymnasium's vector environments can stack only arrays of one shape.
        return {
            "state": state,
            "event": event,
            "actions": self._actions.tolist(),
            "afterstates": list(options.afterstates.copy()),
        }

    def choice_of(self, action: Any) -> int | None:
        """The place of an action among the legal moves, or None if the mask rules it out."""
        if self.is_over:
            raise InputError("the game is over: call reset")
        number = np.asarray(action)
        if number.shape or number.dtype.kind not in "iu" or not 0 <= number < self.action_count:
            raise InputError(f"an action must be a whole number from 0 to {self.action_count - 1}, not {action!r}")
        places = np.flatnonzero(self._actions == number)
        return int(places[0]) if len(places) else None

    def play(self, choice: int) -> Step:
        step = self._env.step([choice])
        self.is_over = bool(step.done[0] or step.truncated[0])
        if self.is_over:
            self._position = batch(self.game).positions_after(step.afterstates)
        else:
            self._look()
        return step

    def render(self) -> str | None:
        return self.game.draw(self._position[0]) if self._renders else None

    def _look(self) -> None:
        self.options = self._env.options()
        self._position = self.options.states.copy()  # which kernels take
        self._actions = np.arange(len(self.options.moves)) if self.game.actions is None else self.options.actions
