"""Boards as text: GNU Backgammon's Position ID and eXtreme Gammon's XGID."""

import base64
import re
from collections.abc import Sequence

import numpy as np

from rlgames.arrays import Boards
from rlgames.errors import InputError
from rlgames.games.backgammon.board import BAR, CHECKERS, OFF, OPPONENT_BAR, OPPONENT_OFF, SLOTS
from rlgames.games.backgammon.dice import roll_of
from rlgames.games.contract import Situation

_POSITION_ID = re.compile(r"([A-Za-z0-9+/]{14})(?::([A-Za-z0-9+/]{12}))?")
_XGID = re.compile(r"(?i:XGID=)?([-A-Za-z]{26}):(\d+):(-?[01]):(-?1):([0-6]{2}|[DBR])((?::\d+){0,5})")
_ID_BITS = 80
_IGNORED = "The position's cube or match score is ignored: play is cubeless, for money."


def board_of(on_roll: Sequence[int], opponent: Sequence[int]) -> Boards:
    """The board from each side's counts on its own points 1 to 24 and its bar."""
    for side, counts in (("the player on roll", on_roll), ("the opponent", opponent)):
        if len(counts) != BAR or not all(isinstance(count, int | np.integer) and count >= 0 for count in counts):
            raise InputError(f"{side} needs {BAR} whole counts, none below 0")
        if sum(counts) > CHECKERS:
            raise InputError(f"{side} has {sum(counts)} checkers, and the most is {CHECKERS}")
    if not any(on_roll) and not any(opponent):
        raise InputError("the board is empty")
    board = np.zeros(SLOTS, np.int8)
    for point in range(1, BAR):
        own, opposing = on_roll[point - 1], opponent[BAR - 1 - point]
        if own and opposing:
            raise InputError(f"both sides are on point {point}")
        board[point] = own - opposing
    board[BAR], board[OPPONENT_BAR] = on_roll[-1], -opponent[-1]
    board[OFF], board[OPPONENT_OFF] = CHECKERS - sum(on_roll), sum(opponent) - CHECKERS
    return board


def counts_of(board: Boards) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The inverse of `board_of`."""
    slots: list[int] = board.tolist()
    on_roll = tuple(max(count, 0) for count in slots[1 : BAR + 1])
    return on_roll, tuple(max(-count, 0) for count in [*slots[BAR - 1 : 0 : -1], slots[OPPONENT_BAR]])


def pips(counts: Sequence[int]) -> int:
    return sum(point * count for point, count in enumerate(counts, 1))


def position_id(board: Boards) -> str:
    on_roll, opponent = counts_of(board)
    bits = "".join("1" * count + "0" for count in opponent + on_roll)
    return base64.b64encode(int(bits[::-1], 2).to_bytes(_ID_BITS // 8, "little")).decode().rstrip("=")


def xgid(board: Boards) -> str:
    """With the bottom player on roll, no dice, and a centred cube in a money game."""
    counts = [board[OPPONENT_BAR], *board[1 : BAR + 1]]
    letters = (chr(ord("A" if count > 0 else "a") + abs(int(count)) - 1) if count else "-" for count in counts)
    return f"XGID={''.join(letters)}:0:0:1:00:0:0:0:0:10"


def parse(text: str) -> Situation:
    """Read a Position ID, with or without `:MatchID`, or an XGID."""
    compact = "".join(str(text).split())
    try:
        if found := _POSITION_ID.fullmatch(compact):
            return _read_position_id(*found.groups())
        if found := _XGID.fullmatch(compact):
            return _read_xgid(*found.groups())
    except InputError as error:
        raise InputError(f"position {text!r} is impossible: {error}") from None
    raise InputError(f"position {text!r} is neither a Position ID (14 characters, as in 4HPwATDgc/ABMA) nor an XGID")


def _number(encoded: str) -> int:
    return int.from_bytes(base64.b64decode(encoded + "=="), "little")


def _read_position_id(encoded: str, match_id: str | None) -> Situation:
    counts = [len(run) for run in f"{_number(encoded):0{_ID_BITS}b}"[::-1].split("0")]
    if len(counts) <= 2 * BAR or any(counts[2 * BAR :]):
        raise InputError(f"it holds more than {CHECKERS} checkers a side, or checkers beyond the board")
    board = board_of(counts[BAR : 2 * BAR], counts[:BAR])
    if match_id is None:
        return Situation(board, None)
    fields = _number(match_id)
    cube, dice, length = fields & 15, (fields >> 15 & 7, fields >> 18 & 7), fields >> 21 & 0x7FFF
    return Situation(board, roll_of(dice) if any(dice) else None, _IGNORED if cube or length else "")


def _read_xgid(letters: str, cube: str, owner: str, turn: str, dice: str, rest: str) -> Situation:
    bottom = [ord(letter) - ord("A") + 1 if letter.isupper() else 0 for letter in letters]
    top = [ord(letter) - ord("a") + 1 if letter.islower() else 0 for letter in reversed(letters)]
    if bottom[0] or top[0]:
        raise InputError("a checker is on the other player's bar")
    board = board_of(bottom[1:], top[1:]) if turn == "1" else board_of(top[1:], bottom[1:])
    roll = roll_of([int(die) for die in dice]) if dice.isdigit() and dice != "00" else None
    score_and_length = [int(field) for number, field in enumerate(rest.split(":")) if number in (1, 2, 4)]
    return Situation(board, roll, _IGNORED if int(cube) or int(owner) or any(score_and_length) else "")
