"""Grades and ranked moves, as tables."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from rlgames.evaluation.grading import GradeResult, Marks
from rlgames.evaluation.problems import Problem
from rlgames.games.contract import Game
from rlgames.reporting.terminal import Terminal, percent

_SHOWN_MOVES = 15


def _chances(outcomes: Sequence[float]) -> str:
    sides = ((sum(side), sum(side[:2]), side[0]) for side in (outcomes[:3], outcomes[:2:-1]))
    return "  ".join(" ".join(f"{100 * chance:z5.1f}" for chance in side) for side in sides)


_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "equity": ("equity", "{:+.3f}".format),
    "standard_error": ("std. error", "{:.3f}".format),
    "loss": ("loss", "{:z.3f}".format),
    "outcomes": ("% win, g, bg; lose, g, bg", _chances),
    "win_rate": ("wins", "{:.1%}".format),
    "draw_rate": ("draws", "{:.1%}".format),
    "ppg": ("ppg", "{:+.3f}".format),
    "score": ("wins, a draw as half", "{:.1%}".format),
    "pubeval": ("pubeval's score", "{:+.3f}".format),
    "within_turns": ("within turns", str),
    "visits": ("visits", "{:,}".format),
}


def show_notices(terminal: Terminal, problems: Sequence[Problem]) -> None:
    for notice, count in Counter(notice for problem in problems for notice in problem.notices).items():
        terminal.say(f"In {count:,} of {len(problems):,} rows: {notice}")


def show_cut_off(terminal: Terminal, game: Game, simulations: int) -> None:
    if simulations:
        terminal.say(
            f"{simulations:,} of the simulations reached the limit of {game.max_turns:,} turns, and were cut off."
        )


def show_grade(terminal: Terminal, result: GradeResult) -> None:
    def line(name: str, marks: Marks) -> list[str]:
        loss = marks.mean_loss
        losses = [f"{loss.mean:.4f} [{loss.low:.4f}, {loss.high:.4f}]"] if loss else []
        return [name, f"{marks.decisions:,}", *losses, percent(marks.accuracy)]

    measures = ["mean loss [95% interval]", "no loss"] if result.mean_loss else ["keeps the result [95% interval]"]
    lines = [line(name, marks) for name, marks in [*result.classes.items(), ("all", result)]]
    terminal.table(["class", "decisions", *measures], lines)
    terminal.say(f"{result.cpu_seconds:,.3f} CPU seconds.")


def show_ranking(terminal: Terminal, moves: Sequence[dict[str, Any]]) -> None:
    shown = moves[:_SHOWN_MOVES]
    keys = {key: None for move in shown for key, value in move.items() if value is not None}
    columns = {key: _COLUMNS.get(key, (key, str)) for key in keys}
    lines = [["" if move.get(key) is None else text(move[key]) for key, (_, text) in columns.items()] for move in shown]
    terminal.table([heading for heading, _ in columns.values()], lines)
    if len(moves) > len(shown):
        terminal.say(f"{len(moves) - len(shown)} more moves are in the result file.")
