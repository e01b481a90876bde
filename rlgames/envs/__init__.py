"""Games as environments, for learning code of your own: many games at once, or one for PettingZoo or Gymnasium."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from rlgames.envs.vector import VectorEnv
from rlgames.errors import InputError
from rlgames.games import DEFAULT_GAME

if TYPE_CHECKING:
    from rlgames.envs.aec import AecEnv
    from rlgames.envs.gym import GymEnv
    from rlgames.games.contract import Game

__all__ = ["VectorEnv", "aec_env", "gym_env"]


def aec_env(game: "str | Game" = DEFAULT_GAME, *, render_mode: str | None = None) -> "AecEnv":
    """A PettingZoo environment for two agents, who take turns."""
    _require("pettingzoo")
    from rlgames.envs.aec import AecEnv

    return AecEnv(game, render_mode)


def gym_env(
    game: "str | Game" = DEFAULT_GAME, opponent: Any = "random", *, trust: Any = (), render_mode: str | None = None
) -> "GymEnv":
    """A Gymnasium environment for one agent. The `opponent` is a player, or the name of one."""
    _require("gymnasium")
    from rlgames.envs.gym import GymEnv

    return GymEnv(game, opponent, trust, render_mode)


def _require(extra: str) -> None:
    if find_spec(extra) is None:
        raise InputError(f"this environment needs {extra}. Install rlgames with its extra [{extra}].")
