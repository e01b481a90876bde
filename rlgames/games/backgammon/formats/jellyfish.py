"""Write a match or a money session in the Jellyfish match format (.mat)."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest

from rlgames.games.backgammon.board import flip
from rlgames.games.backgammon.dice import DICE
from rlgames.games.backgammon.formats.notation import steps_of
from rlgames.games.backgammon.game import GAME
from rlgames.games.backgammon.moves import play_step
from rlgames.games.records import Record
from rlgames.games.stakes import CUBE_LIMIT, Stakes

_COLUMN = 33  # wide enough for a roll and four steps that all hit
_NAME_LENGTH = 26


def session_lines(names: tuple[str, str], games: Iterable[Record], stakes: Stakes | None = None) -> Iterator[str]:
    """The file's lines, without their ends. It takes one game at a time. `stakes` are those at the start."""
    # The format has no quoting, and readers find a name by the colon after it.
    left, right = (re.sub(r"[^\w.=+-]+", "_", name, flags=re.ASCII)[:_NAME_LENGTH] for name in names)
    right += "_2" * (left.lower() == right.lower())
    length = stakes.away if stakes else 0
    yield '; [Crawford "On"]' if length else f'; [Jacoby "{"On" if stakes and stakes.jacoby else "Off"}"]'
    yield f'; [CubeLimit "{CUBE_LIMIT if stakes else 1}"]'
    for short, name in zip((left, right), names, strict=True):
        if len(name) > _NAME_LENGTH:
            yield f"; {short} stands for {json.dumps(name)}"
    yield from ("", f" {length} point match")
    scores = [0, 0]
    for number, game in enumerate(games, 1):
        yield from ("", f" Game {number}", f" {f'{left} : {scores[0]}':<{_COLUMN + 4}} {right} : {scores[1]}")
        cells = [""] * game.starter + list(_turns(game))
        rows = enumerate(zip_longest(cells[::2], cells[1::2], fillvalue=""), 1)
        lines = [f"{row:3}) {first:<{_COLUMN}} {second}".rstrip() for row, (first, second) in rows]
        if game.points:
            winner, points = int(game.points < 0), abs(game.points)
            scores[winner] += points
            ending = " and the match" * (0 < length <= scores[winner])
            # After a pass on the left it shares that line, or GNU Backgammon counts a file's last game twice.
            start = lines.pop() if winner and len(cells) % 2 else ""
            lines.append(f"{start:<{6 + winner * (_COLUMN + 1)}}Wins {points} point{'s' * (points > 1)}{ending}")
        yield from lines


def _turns(game: Record) -> Iterator[str]:
    """One step for each die, with 25 for the bar and 0 for off."""
    board = GAME.start.copy()
    for number, (roll, move) in enumerate(game.turns):
        if number in game.doubles:
            yield from (_double(game, number), " Takes")
        words = ["{}{}:".format(*DICE[roll])]
        for source, target in steps_of(move):
            words.append(f"{source}/{target}{'*' * int(board[target] < 0)}")
            play_step(board, source, target)
        flip(board)
        yield " ".join(words)
    if len(game.turns) in game.doubles:
        yield from (_double(game, len(game.turns)), " Drops")


def _double(game: Record, turn: int) -> str:
    return f" Doubles => {2 << game.doubles.index(turn)}"
