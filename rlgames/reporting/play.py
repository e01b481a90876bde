"""A game against a person. The boards read without colour too."""

import re
from collections.abc import Sequence

from rlgames.arrays import States
from rlgames.games.backgammon.board import BAR
from rlgames.games.backgammon.dice import DICE
from rlgames.games.contract import Game
from rlgames.players.agent import Ranked
from rlgames.reporting.terminal import Terminal

_GAUGE = 20
_CELL = 5
_KINDS = {1: "", 2: " a gammon", 3: " a backgammon"}


def dice_text(roll: int) -> str:
    return "{}-{}".format(*DICE[roll])


def with_your_numbers(move: str) -> str:
    """An opponent's backgammon move, and the same in the numbers of the board that is shown."""
    turned = re.sub(r"(?<![(\d])\d+", lambda point: str(BAR - int(point[0])), move)
    return move if turned == move else f"{move}, which on this board is {turned}"


def show_grid(terminal: Terminal, game: Game, state: States, ranking: Sequence[Ranked]) -> None:
    """The board, with what the opponent's last search found for each of its moves."""
    lines = [line for line in game.draw(state).splitlines() if not line.endswith(" to move")]
    columns = lines[-1].split()
    lines = ["".join(f"{cell:>{_CELL}}" for cell in line.split()) for line in lines]
    scores = {str(move): figures["score"] for move, figures in ranking if figures.get("score") is not None}
    if scores:
        if set(scores) <= set(columns):
            shown = "".join(f"{f'{scores[move]:.0%}' if move in scores else '-':>{_CELL}}" for move in columns)
        else:
            shown = "  ".join(f"{move}: {scores[move]:.0%}" for move in sorted(scores))
        theirs = next(iter(scores.values()))
        gauge = "#" * round(_GAUGE * (1 - theirs))
        lines += [f"{shown}   its chance to win with each move, a draw as half", ""]
        lines.append(f"you {1 - theirs:.0%} [{gauge:-<{_GAUGE}}] {theirs:.0%} computer")
    terminal.board("\n".join(lines))


def ending(points: int, game: Game) -> str:
    if points == 0:
        return "It is a draw."
    worth = f"{_KINDS.get(abs(points), '')}: {abs(points)} point{'s' * (abs(points) > 1)}" * (game.max_points > 1)
    return f"{'You win' if points > 0 else 'The computer wins'}{worth}."
