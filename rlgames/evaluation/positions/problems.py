"""Files of positions in which the moves or the cube actions have known values, one JSON object to a line."""

import hashlib
import json
import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rlgames.arrays import States
from rlgames.errors import InputError
from rlgames.evaluation.shipped import file_named
from rlgames.games.batch import batch
from rlgames.games.checks import checked_positions
from rlgames.games.contract import ONGOING, Game
from rlgames.games.events import event_of
from rlgames.games.reading import read_rows, read_rows_together, read_situation
from rlgames.games.stakes import CENTRED, CUBE_LIMIT, CUBES, LONGEST_MATCH, MINE, Stakes

_PONS_LINE = re.compile(r"\s*[1-7]+\s+-?\d+\s*")
_NO_EVENT = "Neither the position nor `dice` names a chance event, so event 0 is taken."
_EQUITIES = ("no_double", "double_take")
_LARGEST_EQUITY, _LARGEST_WEIGHT = 1000, 1e9
_NUMBERS = (float, int)
_ROWS_AT_ONCE = 64  # more would keep the garbage collector busy


class Answer(NamedTuple):
    choice: str | int | dict[str, bool]  # as results name it
    loss: float


class Tags(NamedTuple):
    """How a row counts in a mean."""

    kind: str | None = None  # its class
    game: int | str | None = None  # the rows of one game are not independent
    weight: float = 1.0


class RowDecision(NamedTuple):
    state: States
    event: int
    notices: tuple[str, ...] = ()  # sentences on what its row holds that plays no part, or lacks


class Problem(NamedTuple):
    state: States
    chance: int
    moves: Sequence[int]  # every legal one
    choices: Sequence[str | int]  # the same, as results name them
    losses: Sequence[float]
    has_equities: bool  # or else a loss is 1 if the move spoils the true result, and 0 if not
    tags: Tags
    notices: tuple[str, ...] = ()

    @property
    def is_forced(self) -> bool:
        return len(self.moves) == 1

    def answer(self, move: int) -> Answer:
        place = self.moves.index(move)
        return Answer(self.choices[place], float(self.losses[place]))


class CubeProblem(NamedTuple):
    state: States
    stakes: Stakes
    no_double: float  # equities, with a pass worth 1
    double_take: float
    tags: Tags
    notices: tuple[str, ...] = ()


def count_of_rows(game: Game, name: str | Path, key: str) -> int:
    """It checks none of them."""
    return len(read_rows(key, file_named(game, name, key, "positions"), len))


def read_problems(game: Game, name: str | Path, key: str = "positions") -> list[Problem]:
    """Those of a file of moves."""
    return _read(game, name, key, may_be_cubes=False)


def read_moves_or_cubes(game: Game, name: str | Path) -> list[Problem | CubeProblem]:
    """The problems of a file of either kind. Its first row decides which."""
    return _read(game, name, "positions", may_be_cubes=True)


def _read(game: Game, name: str | Path, key: str, may_be_cubes: bool) -> list[Any]:
    first: dict[str, Any] | None = None

    def read(lines: list[str]) -> list[Any]:
        nonlocal first
        rows = [row if isinstance(row := row_of(line), dict) else {} for line in lines]
        first = rows[0] if first is None else first
        if may_be_cubes and any(key in first for key in _EQUITIES):
            return [cube_problem(game, row) for row in rows]
        if any(row and _has_equities(game, row) != _has_equities(game, first) for row in rows):
            raise InputError("a file has either rows with a state and losses, or rows with scores, and not both")
        return move_problems(game, rows)

    return read_rows_together(key, file_named(game, name, key, "positions"), read, _ROWS_AT_ONCE)


def digest_of_problems(problems: Sequence[Problem]) -> str:
    """Of all that a mean depends on. Training runs store it, so the text that it is taken of must keep its form."""

    def text(problem: Problem) -> str:
        moves = sorted(zip(problem.moves, problem.choices, problem.losses, strict=True))
        answers = ", ".join([f"({move}, Answer(choice={name!r}, loss={float(loss)}))" for move, name, loss in moves])
        weight = f", {problem.tags.weight}" * (problem.tags.weight != 1)
        return f"({problem.state.tolist()}, {problem.chance}, [{answers}]{weight})"

    return hashlib.sha256(f"[{', '.join(map(text, problems))}]".encode()).hexdigest()[:16]


def row_of(line: str) -> Any:
    if _PONS_LINE.fullmatch(line):
        raise InputError("it is not JSON, and Pons' one score is not enough: grading needs a score for each move")
    try:
        return json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not JSON: {getattr(error, 'msg', error)}") from None


def tags_of(row: dict[str, Any]) -> Tags:
    kind, game, weight = row.get("class"), row.get("game"), 1 if row.get("weight") is None else row["weight"]
    if game is not None and type(game) not in (int, str):
        raise InputError(f"game must be a whole number or a name, not {game!r}")
    if not _is_number(weight) or not 1 / _LARGEST_WEIGHT <= weight <= _LARGEST_WEIGHT:
        raise InputError(f"weight must be a number from {1 / _LARGEST_WEIGHT:g} to {_LARGEST_WEIGHT:g}, not {weight!r}")
    return Tags(None if kind is None else str(kind).strip() or None, game, float(weight))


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
        return RowDecision(checked_positions(game, [row["state"]], "state", in_play=True)[0], event)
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


def move_problems(game: Game, rows: Sequence[Any]) -> list[Problem]:
    """The rules and the IDs of all the rows are worked out together, which is many times quicker."""
    where = ("position", *["dice"] * game.has_dice) if game.identify else ()
    for row in rows:
        _require_keys(game, row, *where, "moves", *["scores"] * (not _has_equities(game, row)))
    decisions, rules = _decisions_of(game, rows), batch(game)
    states = np.array([each.state for each in decisions], game.start.dtype)
    found, starts = rules.expand(states, np.array([each.event for each in decisions]))
    moves = names = found.tolist()
    if game.identify:
        after = rules.positions_after(rules.afterstates(states, found, starts))
        names = game.many_ids.identify(after) if game.many_ids else list(map(game.identify, after))
    problems = []
    for row, (state, event, notices), (start, stop) in zip(rows, decisions, pairwise(starts.tolist()), strict=True):
        legal, choices, has_equities = moves[start:stop], names[start:stop], _has_equities(game, row)
        losses = _losses(game, choices, row["moves"]) if has_equities else _spoilers(legal, row["scores"])
        problems.append(Problem(state, event, legal, choices, losses, has_equities, tags_of(row), notices))
    return problems


def _has_equities(game: Game, row: Any) -> bool:
    return bool(game.identify) or (isinstance(row, dict) and "state" in row)


def _decisions_of(game: Game, rows: Sequence[Any]) -> list[RowDecision]:
    if not (game.identify and game.many_ids):
        return [decision_of(game, row) for row in rows]
    states, are_plain = game.many_ids.parse([str(row["position"]) for row in rows])
    are_plain[are_plain] = batch(game).results(states[are_plain]) == ONGOING
    return [
        RowDecision(state, event_of(game, row["dice"]) if game.has_dice else 0) if is_plain else decision_of(game, row)
        for row, state, is_plain in zip(rows, states, are_plain.tolist(), strict=True)
    ]


def _is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _losses(game: Game, choices: Sequence[str | int], listed: Any) -> list[float]:
    """In the order of the legal moves' `choices`."""
    has_ids, most = bool(game.identify), 2 * game.max_points
    given: dict[Any, Any] = {}
    with suppress(TypeError, ValueError):
        given = dict(listed)
    if not given or not isinstance(listed, list):
        named = "Position ID after the move" if has_ids else "number of the move"
        raise InputError(f"moves must be a list of [{named}, loss]")
    losses = list(map(given.get, choices))
    if len(listed) != len(choices) or None in losses:
        names = [str(name).strip() if has_ids else name for name, _ in listed]
        _require_each_once(names, choices, has_ids)
        losses = list(map(dict(zip(names, given.values(), strict=True)).get, choices))
    return _checked_losses(choices, losses, most)


def _checked_losses(choices: Sequence[str | int], losses: list[Any], most: int) -> list[float]:
    """Most rows pass a check of the whole list, which is several times quicker. A NaN shows in their sum."""
    if not (set(map(type, losses)) == {float} and min(losses) >= 0 and max(losses) <= most and sum(losses) >= 0):
        for choice, loss in zip(choices, losses, strict=True):
            if type(loss) not in _NUMBERS or not 0 <= loss <= most:
                raise InputError(f"the loss of {choice} must be a number from 0 to {most}, not {loss!r}")
    return losses


def _require_each_once(names: list[Any], choices: Sequence[str | int], are_ids: bool) -> None:
    counts = Counter(names)
    for name, count in counts.items():
        if name not in choices:
            raise InputError(f"{name!r} {'does not follow from' if are_ids else 'is not'} a legal move")
        if count > 1:
            raise InputError(f"{name} is listed twice")
    if missing := [choice for choice in choices if choice not in counts]:
        raise InputError(f"the legal move {'to ' * are_ids}{missing[0]} has no loss")


def _spoilers(legal: list[int], scores: Any) -> list[float]:
    if not isinstance(scores, list) or [move for move, score in enumerate(scores, 1) if _is_number(score)] != legal:
        raise InputError(f"scores must hold a number for each legal move ({legal}), and null for the others")
    results = [(scores[move - 1] > 0) - (scores[move - 1] < 0) for move in legal]
    return [float(result < max(results)) for result in results]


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
    return CubeProblem(state, stakes, row["no_double"], row["double_take"], tags_of(row), (ignored,) if ignored else ())
