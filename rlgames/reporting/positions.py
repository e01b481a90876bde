"""Grades and ranked moves, as tables."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rlgames.arrays import States
from rlgames.evaluation.positions.grade import GradeResult, Marks
from rlgames.evaluation.positions.label_sources import Question
from rlgames.evaluation.positions.problems import CubeProblem, Problem
from rlgames.games.backgammon import Backgammon
from rlgames.games.contract import Game
from rlgames.players.agent import Ranked
from rlgames.reporting.terminal import Terminal, loss_text, percent, pr_text
from rlgames.search.cube.model import CubeValues

PR_MEANING = "PR is 500 times the mean equity lost in a decision that is not forced, so lower is better."
_SHOWN_MOVES = 15
_FIRST = ("equity", "standard_error", "loss", "loss_error")  # among the columns


def _chances(outcomes: Sequence[float], game: Game) -> dict[str, float]:
    """The probability of each way to end, by heading. In backgammon, a gammon includes the backgammons."""
    half = len(outcomes) // 2
    wins, losses = outcomes[:half], outcomes[: -half - 1 : -1]  # each from the most points down
    if not isinstance(game, Backgammon):
        draw = {"draw %": outcomes[half]} if len(outcomes) % 2 else {}
        return {"win %": sum(wins), **draw, "lose %": sum(losses)}
    return {
        f"{verb}{kind} %": sum(side[:count])
        for verb, side in (("win", wins), ("lose", losses))
        for kind, count in (("", 3), (" gammon", 2), (" backgammon", 1))
    }


_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "equity": ("equity", "{:+.3f}".format),
    "standard_error": ("std. error of equity", "{:.3f}".format),
    "loss": ("loss", "{:z.3f}".format),
    "loss_error": ("std. error of loss", "{:.3f}".format),
    "win_rate": ("wins", "{:.1%}".format),
    "draw_rate": ("draws", "{:.1%}".format),
    "ppg": ("ppg", "{:+.3f}".format),
    "score": ("wins, a draw as half", "{:.1%}".format),
    "policy": ("policy", "{:.1%}".format),
    "pubeval": ("pubeval's score", "{:+.3f}".format),
    "within_turns": ("within turns", str),
    "visits": ("visits", "{:,}".format),
}


def show_notices(terminal: Terminal, problems: Sequence[Problem | CubeProblem | Question]) -> None:
    for notice, count in Counter(notice for problem in problems for notice in problem.notices).items():
        terminal.say(f"In {count:,} of {len(problems):,} rows: {notice}")


def _show_cut_off(terminal: Terminal, game: Game, simulations: int) -> None:
    if simulations:
        terminal.say(
            f"{simulations:,} of the simulations reached the limit of {game.max_turns:,} turns, and were cut off."
        )


def show_grade(terminal: Terminal, game: Game, result: GradeResult) -> None:
    def line(name: str, marks: Marks) -> dict[str, str]:
        cells = {"class": name, "decisions": f"{marks.decisions:,}"}
        if marks.mean_loss is None:
            return cells | {"keeps the result [95% interval]": percent(marks.accuracy)}
        cells |= {"PR": pr_text(marks.pr) if marks.pr else ""} if result.pr else {}
        return cells | {"mean loss [95% interval]": loss_text(marks.mean_loss), "no loss": percent(marks.accuracy)}

    terminal.lines([line(name, marks) for name, marks in [*result.classes.items(), ("all", result)]])
    if result.pr:
        terminal.say(PR_MEANING)
    terminal.say(f"{result.cpu_seconds:,.3f} CPU seconds.")
    _show_cut_off(terminal, game, result.simulations_cut_off)


def move_records(game: Game, state: States, ranking: Sequence[Ranked]) -> list[dict[str, Any]]:
    """Each ranked move's name as `move`, with the player's figures."""
    return [{"move": game.move_name(state, move), **figures} for move, figures in ranking]


def show_ranking(terminal: Terminal, game: Game, moves: Sequence[dict[str, Any]]) -> None:
    shown = moves[:_SHOWN_MOVES]
    keys = ["move", *_FIRST, *(key for move in shown for key in move if key != "outcomes")]
    columns = {key: _COLUMNS.get(key, (key, str)) for key in keys if any(move.get(key) is not None for move in shown)}
    lines = [["" if move.get(key) is None else text(move[key]) for key, (_, text) in columns.items()] for move in shown]
    terminal.table([heading for heading, _ in columns.values()], lines)
    if chances := [(move["move"], _chances(move["outcomes"], game)) for move in shown if move.get("outcomes")]:
        lines = [[str(name), *(f"{100 * chance:z.1f}" for chance in each.values())] for name, each in chances]
        terminal.table(["move", *chances[0][1]], lines)
    if len(moves) > len(shown):
        terminal.say(f"{len(moves) - len(shown)} more moves are in the result file.")


def show_analysis(terminal: Terminal, game: Game, result: Mapping[str, Any]) -> None:
    """Show the ranked moves of a result of `analyze`, or else the value of its position."""
    if "outcomes" in result:
        rows = [(heading, f"{100 * chance:z.1f}") for heading, chance in _chances(result["outcomes"], game).items()]
        headings = ("for the side to move", "cubeless" * bool(game.cube))
        terminal.table(headings, [("equity", f"{result['equity']:+.3f}"), *rows])
    else:
        show_ranking(terminal, game, result["moves"])
    if "cube" in result:
        show_cube(terminal, result["cube"])
    simulations = f"{result['simulations']:,} simulations, " if "simulations" in result else ""
    terminal.say(f"{simulations}{result['cpu_seconds']:,.3f} CPU seconds.")
    _show_cut_off(terminal, game, result["simulations_cut_off"])


def cube_record(values: CubeValues) -> dict[str, Any]:
    """One position's cube equities and best action. A side with no use for the cube has only `no_double`."""
    no_double, double_take, double_pass = (float(each[0]) for each in values)
    if math.isnan(double_take):
        return {"no_double": no_double, "double_take": None, "double_pass": None, "action": "cannot double"}
    choice = "double" if values.doubles[0] else "too good to double" if no_double > double_pass else "no double"
    action = f"{choice}, {'take' if values.takes[0] else 'pass'}"
    return {"no_double": no_double, "double_take": double_take, "double_pass": double_pass, "action": action}


def show_cube(terminal: Terminal, record: dict[str, Any]) -> None:
    names = {"no_double": "no double", "double_take": "double, take", "double_pass": "double, pass"}
    rows = [(name, f"{record[key]:+.3f}") for key, name in names.items() if record[key] is not None]
    terminal.table(("cube action", "equity"), rows)
    terminal.say(f"Best: {record['action']}.")
