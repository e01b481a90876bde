"""Rules and notation. A game is a module that defines `GAME`, with a config under configs/rules that names it."""

from importlib import import_module
from importlib.resources import files
from typing import TYPE_CHECKING

import yaml

from rlgames.errors import InputError, suggest

if TYPE_CHECKING:
    from rlgames.games.contract import Game

_CONFIGS = files("rlgames._configs") / "rules"


def game_names() -> list[str]:
    return sorted(path.name.removesuffix(".yaml") for path in _CONFIGS.iterdir() if path.name.endswith(".yaml"))


def load_game(name: str) -> "Game":
    if name not in game_names():
        raise InputError(f"game: there is no game {name!r}. {suggest(name, game_names())}")
    config = yaml.safe_load((_CONFIGS / f"{name}.yaml").read_bytes())
    game: Game = import_module(config["module"]).GAME
    return game
