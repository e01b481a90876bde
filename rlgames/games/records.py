"""Games as they were played, with their cube actions."""

import hashlib
from typing import NamedTuple

from rlgames.arrays import States
from rlgames.games.stakes import Stakes


class Record(NamedTuple):
    """A game between two players of rlgames."""

    starter: int  # side 0 or 1
    turns: list[tuple[int, int]]  # the chance event and the move
    points: int  # for side 0, with the cube. A game that was cut off has 0
    doubles: tuple[int, ...] = ()  # the turns that began with a double. One after the last turn was passed


class PlayedTurn(NamedTuple):
    """One turn of a match that was read from a file. All is seen by the side on roll."""

    line: int  # in the file. In a format without lines, the number of the move in its game
    number: int  # among the turns of its game, from 0
    side: int
    state: States
    stakes: Stakes  # before any double
    is_opening: bool = False  # the game's first turn, unless its board was set up
    is_doubled: bool = False
    is_taken: bool | None = None  # None if there is no double, or no answer
    stakes_of_move: Stakes | None = None  # None if there is no roll
    event: int | None = None
    move: int | None = None  # None if the roll was not played, or not legally
    after: States | None = None  # the afterstate, also of an illegal play


class PlayedGame(NamedTuple):
    stakes: Stakes  # at its start, for side 0
    turns: list[PlayedTurn]  # as far as they could be followed
    points: int  # for side 0. An unfinished game has 0


class PlayedMatch(NamedTuple):
    names: tuple[str, str]
    length: int  # 0 in a money session
    games: list[PlayedGame]
    rolls: int  # without any last roll of a game that was never played
    score: tuple[int, int]
    comments: list[str]
    notes: list[str]  # sentences on what was out of the ordinary
    has_lines: bool = True

    @property
    def identity(self) -> str:
        """A digest of who played what, and won. It is the same in every format, and with either player named first."""
        plays = [
            (self.names[turn.side], turn.is_taken, None if turn.after is None else (turn.event, turn.after.tobytes()))
            for game in self.games
            for turn in game.turns
            if turn.is_doubled or turn.after is not None
        ]
        winners = [self.names[game.points < 0] if game.points else None for game in self.games]
        return hashlib.sha256(ascii((sorted(self.names), self.length, winners, plays)).encode()).hexdigest()
