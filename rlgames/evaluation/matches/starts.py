"""A file of positions for games to start from, in a match or in self-play."""

import hashlib
import json
from functools import partial
from pathlib import Path

import numpy as np

from rlgames.arrays import States
from rlgames.compiled.streams import stream
from rlgames.errors import InputError
from rlgames.evaluation.shipped import file_named
from rlgames.games.batch import bits_by_number
from rlgames.games.checks import checked_positions
from rlgames.games.contract import Game
from rlgames.games.reading import read_rows, read_situation


def read_starts(game: Game, path: str | Path, key: str) -> States:
    """Each line is a position as `analyze` takes it, a row of a file for `grade`, or a comment after a #.

    Errors name the setting `key`.
    """
    file = file_named(game, path, key, "starts")
    states = [state for state in read_rows(key, file, partial(_start, game)) if state is not None]
    if not states:
        raise InputError(f"{key}: {path} holds no positions")
    return np.array(states, game.start.dtype)


def shuffled(starts: States, seed: int) -> States:
    """In the order in which the pairs of a match take them, so that a match that ends early has a fair sample."""
    return starts[np.argsort(bits_by_number(stream(seed, "starts"), np.arange(len(starts))), kind="stable")]


def starts_digest(starts: States) -> str:
    """A short fingerprint of the positions, in their order."""
    return hashlib.sha256(starts.tobytes()).hexdigest()[:16]


def _start(game: Game, line: str) -> States | None:
    text = line.partition("#")[0].strip()
    if not text.startswith("{"):
        return read_situation(game, text).state if text else None
    keys = ("position",) if game.identify else ("state", "moves")
    try:
        row = json.loads(line)
        key = next(key for key in keys if key in row)
    except (ValueError, StopIteration, RecursionError):
        raise InputError(f"it is not a JSON object with the key {' or '.join(keys)}") from None
    if key != "state":
        return read_situation(game, str(row[key])).state
    state: States = checked_positions(game, [row[key]], key, in_play=True)[0]
    return state
