"""Rules and notation. A game is a module here that defines `GAME`, a `contract.Game`."""

from importlib import import_module
from typing import TYPE_CHECKING

from rlgames.errors import InputError, suggest

if TYPE_CHECKING:
    from rlgames.games.contract import Game

GAMES = ("backgammon",)


def load_game(name: str) -> "Game":
    if name not in GAMES:
        raise InputError(f"game: there is no game {name!r}. {suggest(name, GAMES)}")
    game: Game = import_module(f"{__name__}.{name}").GAME
    return game
