"""Files of positions in which the moves or the cube actions have known values, one JSON object to a line."""

import json
import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rlgames.arrays import States
from rlgames.errors import InputError
from rlgames.games.batch import is_over, successors
from rlgames.games.contract import Game
from rlgames.games.events import event_of
from rlgames.games.reading import read_rows, read_situation
from rlgames.games.stakes import CENTRED, CUBE_LIMIT, CUBES, LONGEST_MATCH, MINE, Stakes

_PONS_LINE = re.compile(r"\s*[1-7]+\s+-?\d+\s*")
_NO_EVENT = "Neither the position nor `dice` names a chance event, so event 0 is taken."
_EQUITIES = ("no_double", "double_take")
_LARGEST_EQUITY = 1000


class Answer(NamedTuple):
    choice: str | int | dict[str, bool]  # as results name it
    loss: float  # equity where positions have IDs; otherwise 1 if the move spoils the true result, and 0 if not


class RowDecision(NamedTuple):
    state: States
    event: int
    notices: tuple[str, ...] = ()  # sentences on what its row holds that plays no part, or lacks


class Problem(NamedTuple):
    state: States
    chance: int
    answers: dict[int, Answer]  # for every legal move
    kind: str | None
    notices: tuple[str, ...] = ()  # sentences on what its row holds that plays no part, or lacks


class CubeProblem(NamedTuple):
    state: States
    stakes: Stakes
    no_double: float  # equities, with a pass worth 1
    double_take: float
    kind: str | None
    notices: tuple[str, ...] = ()


def read_problems(game: Game, path: Path, key: str = "positions") -> list[Problem]:
    return read_rows(key, path, lambda line: move_problem(game, row_of(line)))


def read_moves_or_cubes(game: Game, path: Path) -> list[Problem | CubeProblem]:
    """The problems of a file of either kind. Its first row decides which."""
    is_of_cubes = None

    def read(line: str) -> Problem | CubeProblem:
        nonlocal is_of_cubes
        row = row_of(line)
        if is_of_cubes is None:
            is_of_cubes = isinstance(row, dict) and any(key in row for key in _EQUITIES)
        return cube_problem(game, row) if is_of_cubes else move_problem(game, row)

    return read_rows("positions", path, read)


def row_of(line: str) -> Any:
    if _PONS_LINE.fullmatch(line):
        raise InputError("it is not JSON, and Pons' one score is not enough: grading needs a score for each move")
    try:
        return json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not JSON: {getattr(error, 'msg', error)}") from None


def _kind_of(row: dict[str, Any]) -> str | None:
    return None if row.get("class") is None else str(row["class"]).strip() or None


def decision_of(game: Game, row: Any) -> RowDecision:
    """The decision that a row poses, in any of its forms. The values of its moves play no part."""
    row = row if isinstance(row, dict) else {}
    if game.identify:
        _require_keys(game, row, "position", *["dice"] * game.has_dice)
        state, _, ignored = read_situation(game, str(row["position"]))
        return RowDecision(state, event_of(game, row["dice"]) if game.has_dice else 0, (ignored,) if ignored else ())
    if "state" in row:
        _require_keys(game, row, "state", *["event"] * game.has_dice)
        if type(event := row.get("event", 0)) is not int or not 0 <= event < game.events:
            raise InputError(f"event must be a whole number from 0 to {game.events - 1}, not {event!r}")
        return RowDecision(_state_of(game, row["state"]), event)
    if "moves" not in row:
        raise InputError(f"a {game.name} row must be an object with state, or with the moves played")
    state, chance, ignored = read_situation(game, str(row["moves"]))
    notices = [ignored] if ignored else []
    if game.has_dice and row.get("dice") is not None:
        chance = event_of(game, row["dice"])
    elif game.has_dice and chance is None:
        notices.append(_NO_EVENT)
    return RowDecision(state, chance or 0, tuple(notices))


def _require_keys(game: Game, row: Any, *keys: str) -> None:
    if not isinstance(row, dict) or any(key not in row for key in keys):
        raise InputError(f"a {game.name} row must be an object with {', '.join(keys)}")


def _state_of(game: Game, numbers: Any) -> States:
    size, limits = len(game.start), np.iinfo(game.start.dtype)
    is_list = isinstance(numbers, list) and len(numbers) == size
    if not is_list or not all(type(each) is int and limits.min <= each <= limits.max for each in numbers):
        raise InputError(f"state must be a list of {size} whole numbers that fit {game.start.dtype}")
    state = np.array(numbers, game.start.dtype)
    if game.are_possible and not game.are_possible(state[None])[0]:
        raise InputError(f"state {numbers} is no position of {game.name}")
    if is_over(game, state):
        raise InputError(f"state {numbers}: the game is already over")
    return state


def move_problem(game: Game, row: Any) -> Problem:
    has_losses = bool(game.identify) or (isinstance(row, dict) and "state" in row)
    where = ("position", *["dice"] * game.has_dice) if game.identify else ()
    _require_keys(game, row, *where, "moves", *["scores"] * (not has_losses))
    state, event, notices = decision_of(game, row)
    answers = _losses(game, state, event, row["moves"]) if has_losses else _spoilers(game, state, event, row["scores"])
    return Problem(state, event, answers, _kind_of(row), notices)


def _is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _losses(game: Game, position: States, event: int, listed: Any) -> dict[int, Answer]:
    if not isinstance(listed, list) or not all(isinstance(pair, list) and len(pair) == 2 for pair in listed):
        raise InputError("moves must be a list of [Position ID after the move, loss]")
    legal = {
        game.identify(state) if game.identify else str(move): move for move, state in successors(game, position, event)
    }
    answers = {}
    for after, loss in listed:
        if (choice := str(after).strip()) not in legal:
            raise InputError(f"{after!r} does not follow from a legal move")
        if not _is_number(loss) or not 0 <= loss <= 2 * game.max_points:
            raise InputError(f"the loss of {choice} must be a number from 0 to {2 * game.max_points}, not {loss!r}")
        if legal[choice] in answers:
            raise InputError(f"{choice} is listed twice")
        answers[legal[choice]] = Answer(choice if game.identify else legal[choice], float(loss))
    if missing := [choice for choice, move in legal.items() if move not in answers]:
        raise InputError(f"the legal move to {missing[0]} has no loss")
    return answers


def _spoilers(game: Game, state: States, chance: int, scores: Any) -> dict[int, Answer]:
    legal = [move for move, _ in successors(game, state, chance)]
    if not isinstance(scores, list) or [move for move, score in enumerate(scores, 1) if _is_number(score)] != legal:
        raise InputError(f"scores must hold a number for each legal move ({legal}), and null for the others")
    results = {move: (scores[move - 1] > 0) - (scores[move - 1] < 0) for move in legal}
    return {move: Answer(move, float(result < max(results.values()))) for move, result in results.items()}


def cube_problem(game: Game, row: Any) -> CubeProblem:
    """The keys `cube`, `away` and `jacoby` take the place of what the position's ID says."""
    if not isinstance(row, dict) or "position" not in row or not all(_is_number(row.get(key)) for key in _EQUITIES):
        raise InputError(
            "in a file of cube decisions, each row needs a position and the numbers no_double and double_take"
        )
    if any(abs(row[key]) > _LARGEST_EQUITY for key in _EQUITIES):
        raise InputError(f"no_double and double_take must be within ±{_LARGEST_EQUITY:,}, with a pass worth 1")
    state = read_situation(game, str(row["position"])).state
    stakes, ignored = game.cube_rules("a cube decision").read(row["position"])
    if "cube" in row:
        if not _is_number(cube := row["cube"]) or cube not in CUBES:
            raise InputError(f"cube must be a power of 2, up to {CUBE_LIMIT:,}, and not {cube!r}")
        stakes = stakes._replace(cube=int(cube), owner=CENTRED if cube == 1 else MINE)
    if "away" in row:
        away = row["away"]
        is_pair = isinstance(away, list) and len(away) == 2
        if away is not None and not (is_pair and all(each in range(1, LONGEST_MATCH + 1) for each in away)):
            raise InputError(f"away must be null, or two numbers from 1 to {LONGEST_MATCH}, and not {away!r}")
        ours, theirs = map(int, away or (0, 0))
        stakes = Stakes(stakes.cube, stakes.owner, ours, theirs, jacoby=stakes.jacoby and not away)
    if not isinstance(jacoby := row.get("jacoby", stakes.jacoby), bool) or (jacoby and stakes.away):
        raise InputError(f"jacoby must be true or false, and false in a match, and not {jacoby!r}")
    if not (stakes := stakes._replace(jacoby=jacoby)).may_double:
        raise InputError(f"the side on roll cannot double, or cannot gain by it. {stakes}")
    return CubeProblem(
        state, stakes, row["no_double"], row["double_take"], _kind_of(row), (ignored,) if ignored else ()
    )
