"""Positions from text."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from rlgames.errors import InputError
from rlgames.games.batch import is_over, successors
from rlgames.games.contract import Game, Situation
from rlgames.games.stakes import StakesInText
from rlgames.inputs import RefusedFile, read_text
from rlgames.own_code import user_code_errors
from rlgames.paths import user_path

_FILE_MEGABYTES = 1000
_NO_EVENTS = "The moves played name no chance events, so event 0 is taken wherever none is given."

Row = TypeVar("Row")


def read_situation(game: Game, text: str | None) -> Situation:
    """A position in which there is a move to make. None is the start."""
    if text is None:
        return Situation(game.start, None)
    with user_code_errors(f"the `parse` of {game.name}", InputError, passing=(InputError,)):
        situation = game.parse(text) if game.parse else read_moves(game, text)
    if situation.chance is not None and not 0 <= situation.chance < game.events:
        raise InputError(
            f"position {text!r}: its chance event is {situation.chance}, and {game.name} has 0 to {game.events - 1}"
        )
    if is_over(game, situation.state):
        raise InputError(f"position {text!r}: the game is already over")
    return situation


def read_stakes(game: Game, text: str | None) -> StakesInText:
    """Those of a text that `read_situation` has taken."""
    rules = game.cube_rules("the cube")
    return StakesInText() if text is None else rules.read(text)


def read_moves(game: Game, text: str) -> Situation:
    """The position after the moves played, one digit each."""
    state = game.start
    for number, digit in enumerate("".join(text.split()), 1):
        if is_over(game, state):
            raise InputError(f"position {text!r}: the game is already over before move {number}")
        reached = {str(move): after for move, after in successors(game, state, 0)}
        if digit not in reached:
            raise InputError(f"position {text!r}: move {number} is {digit}, and only {', '.join(reached)} are free")
        state = reached[digit]
    return Situation(state, 0, _NO_EVENTS if game.has_dice else "")


def read_rows(key: str, path: str | Path, read: Callable[[str], Row]) -> list[Row]:
    """What `read` makes of each line of a file of positions that is not blank. An error names its line."""
    return read_rows_together(key, path, lambda lines: list(map(read, lines)), 1)


def read_rows_together(key: str, path: str | Path, read: Callable[[list[str]], list[Row]], size: int) -> list[Row]:
    """As `read_rows`, where `read` is quicker on `size` lines at a time. Lines that fail are read again singly."""
    try:
        text = read_text(user_path(path), _FILE_MEGABYTES)
    except OSError as error:
        raise InputError(f"{key}: cannot read {path}: {error.strerror}") from None
    except RefusedFile as error:
        raise InputError(f"{key}: cannot read {path}: {error.cause}") from None
    lines = enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1)
    if not (filled := [(number, line) for number, line in lines if line.strip()]):
        raise InputError(f"{key}: {path} holds no positions")

    def read_block(block: list[tuple[int, str]]) -> list[Row]:
        try:
            return read([line for _, line in block])
        except InputError as error:
            if len(block) == 1:
                raise InputError(f"{path}, line {block[0][0]}: {error}") from None
        return [row for line in block for row in read_block([line])]

    return [row for start in range(0, len(filled), size) for row in read_block(filled[start : start + size])]
