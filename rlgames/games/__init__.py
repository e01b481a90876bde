"""Rules and notation. A game is a `Game`: in a user's own file, or in a module that a file under configs/rules names.

Importing this loads no numba, so that settings can be checked quickly.
"""

from copy import deepcopy
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import yaml

from rlgames import own_code
from rlgames.errors import InputError, suggest

if TYPE_CHECKING:
    from rlgames.games.contract import Game

DEFAULT_GAME = "backgammon"  # also that of a checkpoint which names none
_CONFIGS = files("rlgames._configs") / "rules"
_parsed = cache(yaml.safe_load)  # parsing takes longer than most decisions do


def game_names() -> list[str]:
    return sorted(path.name.removesuffix(".yaml") for path in _CONFIGS.iterdir() if path.name.endswith(".yaml"))


def game_config(name: str) -> dict[str, Any]:
    """A game's file under configs/rules. A user's own game has none, and so gets an empty one."""
    if own_code.is_own(name):
        return {}
    if name not in game_names():
        raise InputError(
            f"game: there is no game {name!r}. {suggest(name, game_names())} Name one of your own as FILE.py:NAME."
        )
    config: dict[str, Any] = deepcopy(_parsed((_CONFIGS / f"{name}.yaml").read_bytes()))
    return config


def load_game(name: "str | Game") -> "Game":
    """A built-in game by its name, or a user's own: as `FILE.py:NAME`, as `MODULE:NAME`, or itself."""
    from rlgames.games.loading import find_game, tried_out

    if not isinstance(name, str):
        return tried_out(name, "it", game_names())
    if own_code.is_own(name):
        return find_game(name, is_own=True, taken_names=game_names())
    config = game_config(name)
    return find_game(f"{config['module']}:{config.get('object', 'GAME')}", is_own=False)
