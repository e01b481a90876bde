"""Games in the Jellyfish match format (.mat), as one money session."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import NamedTuple

from rlgames.games.backgammon.board import flip
from rlgames.games.backgammon.dice import DICE
from rlgames.games.backgammon.formats.notation import steps_of
from rlgames.games.backgammon.game import GAME
from rlgames.games.backgammon.moves import play_step

_COLUMN = 33  # wide enough for a roll and four steps that all hit
_NAME_LENGTH = 26


class Record(NamedTuple):
    starter: int  # side 0 or 1
    turns: list[tuple[int, int]]  # the roll and the move
    points: int  # for side 0. A game that was cut off has 0, and is written without a result


def session_lines(names: tuple[str, str], games: Iterable[Record]) -> Iterator[str]:
    """The file's lines, without their ends. It takes one game at a time."""
    # The format has no quoting, and readers find a name by the colon after it.
    left, right = (re.sub(r"[^\w.=+-]+", "_", name, flags=re.ASCII)[:_NAME_LENGTH] for name in names)
    right += "_2" * (left.lower() == right.lower())
    yield '; [Jacoby "Off"]'
    for short, name in zip((left, right), names, strict=True):
        if len(name) > _NAME_LENGTH:
            yield f"; {short} stands for {json.dumps(name)}"
    yield from ("", " 0 point match")
    scores = [0, 0]
    for number, game in enumerate(games, 1):
        yield from ("", f" Game {number}", f" {f'{left} : {scores[0]}':<{_COLUMN + 4}} {right} : {scores[1]}")
        cells = [""] * game.starter + list(_turns(game))
        for row, (first, second) in enumerate(zip_longest(cells[::2], cells[1::2], fillvalue=""), 1):
            yield f"{row:3}) {first:<{_COLUMN}} {second}".rstrip()
        if game.points:
            winner, points = int(game.points < 0), abs(game.points)
            yield f"{'':{6 + winner * (_COLUMN + 1)}}Wins {points} point{'s' * (points > 1)}"
            scores[winner] += points


def _turns(game: Record) -> Iterator[str]:
    """One step for each die, with 25 for the bar and 0 for off."""
    board = GAME.start.copy()
    for roll, move in game.turns:
        words = ["{}{}:".format(*DICE[roll])]
        for source, target in steps_of(move):
            words.append(f"{source}/{target}{'*' * int(board[target] < 0)}")
            play_step(board, source, target)
        flip(board)
        yield " ".join(words)
