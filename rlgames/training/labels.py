"""A file that `label` wrote, as samples to learn from."""

import hashlib
from typing import Any, NamedTuple

import numpy as np

from rlgames.errors import InputError
from rlgames.evaluation.positions.problems import Problem, move_problems, row_of
from rlgames.games.contract import Game
from rlgames.games.reading import read_rows_together
from rlgames.games.turns import Columns

_ROWS_AT_ONCE = 128
_ROOM = 2  # times the most that a value can be. One from a few trials less their luck can be beyond that


class _Lesson(NamedTuple):
    problem: Problem
    equity: float  # of its best move, like the next two
    outcomes: list[float]
    choice: int


def read_labels(game: Game, path: str) -> Columns:
    """Each decision's `states` and `events`, its moves and their equities, and the outcomes of the best."""

    def read(lines: list[str]) -> list[_Lesson]:
        rows = list(map(row_of, lines))
        return [_lesson(game, problem, row) for problem, row in zip(move_problems(game, rows), rows, strict=True)]

    rows = read_rows_together("distill.labels", path, read, _ROWS_AT_ONCE)
    return {
        "states": np.array([each.problem.state for each in rows], game.start.dtype),
        "events": np.array([each.problem.chance for each in rows], np.int64),
        "choices": np.array([each.choice for each in rows], np.int64),
        "targets": np.array([each.outcomes for each in rows], np.float32),
        "options": np.array([len(each.problem.moves) for each in rows], np.int64),
        "options/moves": np.array([move for each in rows for move in each.problem.moves], np.int64),
        "options/equities": np.array([each.equity - loss for each in rows for loss in each.problem.losses], np.float32),
    }


def _lesson(game: Game, problem: Problem, row: dict[str, Any]) -> _Lesson:
    equity, outcomes = row.get("equity"), row.get("outcomes")
    has_outcomes = isinstance(outcomes, list) and len(outcomes) == game.outcomes.count
    has_outcomes = has_outcomes and all(_is_within(share, _ROOM) for share in row["outcomes"])
    if not (problem.has_equities and _is_within(equity, _ROOM * game.max_points) and has_outcomes):
        raise InputError(
            "to be learnt from, a row needs its moves' losses, its `equity` and its `outcomes`, as `label` writes"
        )
    best, _ = min(row["moves"], key=lambda pair: pair[1])  # of equal ones, the first is the judge's own
    choice = problem.choices.index(str(best).strip() if game.identify else best)
    return _Lesson(problem, row["equity"], row["outcomes"], choice)


def _is_within(number: Any, most: float) -> bool:
    return type(number) in (int, float) and abs(number) <= most


def labels_digest(labels: Columns) -> str:
    """Of what is learnt from them, and so not of a file's other keys or its spacing."""
    return hashlib.sha256(b"".join(column.tobytes() for column in labels.values())).hexdigest()[:16]
