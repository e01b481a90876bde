"""The decisions that `label` is asked about: those of a file, or a sample from games."""

import hashlib
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from rlgames.arrays import Ints, States
from rlgames.compiled.streams import stream
from rlgames.errors import InputError
from rlgames.evaluation.matches.seat import Seat
from rlgames.evaluation.positions.problems import decision_of, row_of, tags_of
from rlgames.evaluation.shipped import file_named
from rlgames.games.batch import batch, bits_by_key, bits_by_number
from rlgames.games.contract import Game
from rlgames.games.options import Options
from rlgames.games.reading import read_rows, read_situation
from rlgames.games.turns import Columns, Deal, Turn, record_games
from rlgames.players import Player
from rlgames.players.loaded import LoadedPlayers

_CARRIED = ("class", "game", "weight")  # from a file's rows to their labelled rows
_NO_DICE = "The position has no dice, so the seed throws them."
_ONE_IN = 8  # of the decisions of a game that are drawn. Its decisions are alike, so many games make a better sample
_GAMES_AT_ONCE = 64


class Question(NamedTuple):
    """A decision whose moves are to be valued."""

    state: States
    event: int
    carried: Mapping[str, Any]  # keys for its row in the labelled file
    notices: tuple[str, ...] = ()


def read_questions(game: Game, name: str, seed: int) -> list[Question]:
    """Each line is a row of a file for `grade`, a position as `analyze` takes it, or a comment after a #."""
    keys = (bits_by_number(stream(seed, "label/dice"), np.array([number])) for number in count())

    def from_text(text: str, carried: Mapping[str, Any]) -> Question:
        state, event, ignored = read_situation(game, text)
        notices: tuple[str, ...] = (ignored,) if ignored else ()
        if event is None and game.has_dice:
            event, notices = int(batch(game).chances(next(keys), 1)[0]), (*notices, _NO_DICE)
        return Question(state, event or 0, carried, notices)

    def read(line: str) -> Question | None:
        if not line.lstrip().startswith("{"):
            return from_text(text, {}) if (text := line.partition("#")[0].strip()) else None
        row = row_of(line)
        tags_of(row)  # which refuses what `grade` would refuse, before any work is spent
        carried = {key: row[key] for key in _CARRIED if row.get(key) is not None}
        if "position" in row and row.get("dice") is None:
            return from_text(str(row["position"]), carried)
        state, event, notices = decision_of(game, row)
        return Question(state, event, carried, notices)

    lines = read_rows("positions", file_named(game, name, "positions", "positions"), read)
    if not (questions := [each for each in lines if each is not None]):
        raise InputError(f"positions: {name} holds no positions")
    return questions


def draw_questions(loaded: LoadedPlayers, players: tuple[Player, Player], decisions: int, seed: int) -> list[Question]:
    """A random sample, in random order, of both players' decisions that are not forced."""
    found: list[Question] = []
    for first in count(0, _GAMES_AT_ONCE):
        played = _games(loaded, players, np.arange(first, first + _GAMES_AT_ONCE), seed)
        is_open = Options.of(loaded.game, played["states"], played["events"]).counts > 1
        if not found and not is_open.any():
            raise InputError(f"decisions: in {_GAMES_AT_ONCE} games of {loaded.game.name}, every move was forced")
        for row in np.flatnonzero(is_open & (played["lots"] % _ONE_IN == 0)):
            number = first + int(played["slots"][row])
            found.append(Question(played["states"][row], int(played["events"][row]), {"game": number}))
        if len(found) >= decisions:
            break
    order = np.argsort(bits_by_number(stream(seed, "label/order"), np.arange(len(found))))
    return [found[number] for number in order[:decisions]]


def _games(loaded: LoadedPlayers, players: tuple[Player, Player], numbers: Ints, seed: int) -> Columns:
    """The columns of `record_games`, with random bits for each turn as `lots`. The players take turns to start."""
    game = loaded.game
    dice, keys, lots = (bits_by_number(stream(seed, f"label/{use}"), numbers) for use in ("games", "players", "lots"))

    with Seat(players[0], loaded) as first, Seat(players[1], loaded) as second:

        def choose(turn: Turn, number: int) -> Columns:
            moves, reached = np.empty_like(turn.keys), turn.states.copy()
            for side, seat in enumerate((first, second)):
                if len(rows := np.flatnonzero((turn.slots + number) % 2 == side)):
                    moves[rows], reached[rows] = seat.play(turn.only(rows))
            after = batch(game).afterstates_of(reached)
            return {"moves": moves, "afterstates": after, "lots": bits_by_key(lots[turn.slots], number)}

        return record_games(game, Deal(np.tile(game.start, (len(numbers), 1)), dice, keys), choose)


def digest_of_questions(questions: Sequence[Question]) -> str:
    digest = hashlib.sha256()
    for state, event, carried, _ in questions:
        digest.update(repr((state.tolist(), event, carried)).encode())
    return digest.hexdigest()[:16]
