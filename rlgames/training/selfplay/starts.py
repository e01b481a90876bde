"""A file of positions for self-play to start from."""

import json
from functools import partial
from pathlib import Path

import numpy as np

from rlgames.arrays import States
from rlgames.errors import InputError
from rlgames.games.contract import Game
from rlgames.games.reading import read_rows, read_situation
from rlgames.models.checkpoint import shipped_files

_SHIPPED = "shipped:"


def read_starts(game: Game, path: str | Path) -> States:
    """Each line is a position as `analyze` takes it, a row of a file for `grade`, or a comment after a #."""
    file = _shipped_file(game, str(path).removeprefix(_SHIPPED)) if str(path).startswith(_SHIPPED) else path
    states = [state for state in read_rows("td.starts", file, partial(_start, game)) if state is not None]
    if not states:
        raise InputError(f"td.starts: {path} holds no positions")
    return np.array(states, game.start.dtype)


def _shipped_file(game: Game, name: str) -> Path:
    shipped = shipped_files(game.name, "starts")
    if name not in shipped:
        others = ", ".join(_SHIPPED + other for other in shipped) or "none"
        raise InputError(f"td.starts: rlgames ships no starts `{name}` for {game.name}. It has {others}.")
    return shipped[name]


def _start(game: Game, line: str) -> States | None:
    text = line.partition("#")[0].strip()
    if text.startswith("{"):
        key = "position" if game.identify else "moves"
        try:
            text = str(json.loads(line)[key])
        except (ValueError, KeyError, RecursionError):
            raise InputError(f"it is not a JSON object with the key {key}") from None
    elif not text:
        return None
    return read_situation(game, text).state
