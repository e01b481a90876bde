"""Loaded players for a program that asks again and again. They are loaded anew only when their source has changed."""

import threading
import warnings
from collections.abc import Hashable, Sequence
from contextlib import suppress

from rlgames import own_code
from rlgames.errors import InputError
from rlgames.games.contract import Game
from rlgames.models.checkpoint import digest_of, find_checkpoint
from rlgames.players.in_memory import InMemory
from rlgames.players.loaded import LoadedPlayers
from rlgames.players.player import Player

_MOST_KEPT = 8
_kept: dict[Hashable, tuple[list[object], LoadedPlayers]] = {}  # with their stamps. The last was used most recently
_LOCK = threading.Lock()


def current_players(
    game: Game, players: Sequence[Player], device: str = "cpu", trusted: tuple[str, ...] = ()
) -> LoadedPlayers:
    """As `LoadedPlayers.prepare`, with the weights and code of this moment. It warns of a run that is unfinished."""
    for player in players:
        player.require_ready(game)
    key = (game, device, trusted, *((each.checkpoints, each.needs_values, each.own_code) for each in players))
    stamps = [_stamp(name, game) for player in players for name in player.checkpoints]
    stamps += [_code(name) for player in players for name in (*player.own_code, *trusted)]
    with _LOCK:
        known = _kept.pop(key, None)
    if known and known[0] == stamps:
        loaded = known[1]
    else:
        loaded = LoadedPlayers.prepare(game, players, device, trusted=trusted)
        for notice in filter(None, (source.get("unfinished") for source in loaded.sources.values())):
            warnings.warn(notice, stacklevel=3)
    with _LOCK:
        _kept[key] = stamps, loaded
        if len(_kept) > _MOST_KEPT:
            del _kept[next(iter(_kept))]
    return loaded


def _code(name: str) -> object:
    """It is another object once its file has been edited."""
    with suppress(InputError):  # loading tells what is wrong, if it needs this code
        return own_code.find(name)
    return None


def _stamp(name: str, game: Game) -> object:
    """What changes with the weights behind a checkpoint's name. It is None for a solved game's table."""
    if isinstance(name, InMemory):
        return digest_of(name.network)
    with suppress(InputError, OSError):  # loading tells what is wrong
        status = (path := find_checkpoint(name, game.name).resolve()).stat()
        return path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None
