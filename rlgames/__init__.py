"""Reinforcement learning and search on backgammon and other games.

Each name below is imported when it is first used, so that importing rlgames loads neither torch nor numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rlgames.api.library import export_onnx, load, new_model, save
    from rlgames.api.players import decide, self_play
    from rlgames.envs.vector import VectorEnv
    from rlgames.training.algorithms import Algorithm, Td
    from rlgames.training.returns import lambda_returns
    from rlgames.training.selfplay.games import Noted

__all__ = [
    "Algorithm",
    "Noted",
    "Td",
    "VectorEnv",
    "decide",
    "export_onnx",
    "lambda_returns",
    "load",
    "new_model",
    "save",
    "self_play",
]

_ELSEWHERE = {
    "Algorithm": "training.algorithms",
    "Noted": "training.selfplay.games",
    "Td": "training.algorithms",
    "decide": "api.players",
    "lambda_returns": "training.returns",
    "self_play": "api.players",
    "VectorEnv": "envs.vector",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'rlgames' has no attribute {name!r}")
    return getattr(import_module(f"rlgames.{_ELSEWHERE.get(name, 'api.library')}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
